//! The reader of LLVM IR text.
//!
//! A first pass only notes where each top-level entity starts. Then each kernel is read straight into our IR, and with
//! it the functions, variables, types, attributes and metadata that it needs. What no kernel needs is never parsed.

mod address;
mod assembly;
mod attributes;
mod call;
mod comments;
mod constant;
mod control;
mod cursor;
mod dropped;
mod function;
mod initialiser;
mod instruction;
mod lines;
mod literal;
mod locals;
mod memory;
mod metadata;
mod outline;
mod printf;
mod refusal;
mod settings;
mod target;
mod types;
mod variable;

use std::cell::OnceCell;

use amdc_ir::{Error, FuncId, Module, Pos, Resolver, Result, SourceFile, Sources, Value};
use rustc_hash::FxHashMap;

use self::cursor::{Cursor, Name};
pub(crate) use self::instruction::FLOAT_PREDICATES;
pub use self::lines::add_lines;
use crate::lower::{Builder, Family};
use crate::types::{MAX_DEPTH, Ty};

/// Reads LLVM IR text for AMDGPU: its kernels and all that they use, or every function if it has no kernel.
///
/// `resolver` is asked only if the text calls one of HIP's functions that the standard library defines. The result has
/// yet to be verified.
pub fn import(sources: &mut Sources, file: &SourceFile, resolver: &dyn Resolver) -> Result<Module> {
    refuse_bitcode(file.name(), file.text().as_bytes())?;
    let text = comments::without_block_comments(file)?;
    let text = Cursor::new(file, &text);
    let mut reader = Reader {
        text,
        outline: outline::Outline::of(text)?,
        sources,
        resolver,
        module: Module::default(),
        builder: Builder::new(),
        locals: locals::Locals::default(),
        control: control::Control::default(),
        named_types: FxHashMap::default(),
        settings: FxHashMap::default(),
        linked: FxHashMap::default(),
        reached: Vec::new(),
        current: 0,
        family: None,
        wave_sizes: Vec::new(),
        depth: 0,
        data_bytes: 0,
        last_format: 0,
        records: Vec::new(),
        old_hidden_arguments: OnceCell::new(),
        values_left: (SPARE_VALUES + file.text().len()).min(amdc_ir::limits::VALUES),
    };
    reader.builder.types.layout = reader.outline.layout.take();
    reader.family = reader.outline.subarchitecture.as_ref().map(|gpu| Family::of(gpu.name.as_bytes()));
    reader.printf_formats()?;
    for name in reader.outline.roots() {
        reader.function_id(name, None);
    }
    reader.reached_functions()?;
    reader.declare_host_filled();
    reader.reached_functions()?;
    if reader.builder.sees_waves {
        for (id, size) in reader.wave_sizes {
            reader.module.functions[id].kernel.iter_mut().for_each(|kernel| kernel.options.wave_size = Some(size));
        }
    }
    Ok(reader.module)
}

/// Fails, and names the cure, if the contents of the file called `name` are LLVM bitcode.
pub fn refuse_bitcode(name: &str, bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
        let error = Error::new(Pos::NONE, format!("{name} is LLVM bitcode, and only LLVM IR text can be read"));
        return Err(error.with_help("turn it into text with `llvm-dis`, or give clang `-S -emit-llvm`"));
    }
    Ok(())
}

/// A module may grow to this many values, and one more for each byte of its text, up to the limit of the IR.
const SPARE_VALUES: usize = 1 << 20;

/// A function that has been read, or will be.
#[derive(Clone, Copy)]
struct Reached<'a> {
    id: FuncId,
    name: Name<'a>,
    start: Cursor<'a>,
    /// The first use of it: the user's place in `Reader::reached`, and that of the use in the text.
    caller: Option<(usize, Pos)>,
}

struct Reader<'a> {
    text: Cursor<'a>,
    outline: outline::Outline<'a>,
    sources: &'a mut Sources,
    resolver: &'a dyn Resolver,
    module: Module,
    builder: Builder,
    locals: locals::Locals<'a>,
    control: control::Control<'a>,
    named_types: FxHashMap<Name<'a>, Ty>,
    /// The attribute groups that have been read.
    settings: FxHashMap<Name<'a>, settings::Settings<'a>>,
    /// The functions of `std:half` that are in the module.
    linked: FxHashMap<Name<'a>, FuncId>,
    /// Every function that has an id, and the place among them of the one being read.
    reached: Vec<Reached<'a>>,
    current: usize,
    /// What the triple, or else the first function that names a GPU, is for.
    family: Option<Family>,
    /// The wave size that each kernel was compiled for. It binds only if the module can tell.
    wave_sizes: Vec<(FuncId, u32)>,
    /// How deep the type or constant being read lies in others.
    depth: u32,
    data_bytes: u64,
    /// The highest number in the table of formats.
    last_format: u32,
    /// What `__printf_alloc` gives in the function being read.
    records: Vec<Value>,
    values_left: usize,
    /// Whether the hidden arguments lie as before code object version 5, once something has asked.
    old_hidden_arguments: OnceCell<bool>,
}

impl<'a> Reader<'a> {
    /// Reads the functions that have an id and no body yet, and those that they reach.
    fn reached_functions(&mut self) -> Result<()> {
        while let Some(&Reached { id, start, .. }) = self.reached.get(self.current) {
            self.text = start;
            self.function(id).map_err(|error| self.as_the_user_wrote_it(error))?;
            self.current += 1;
        }
        Ok(())
    }

    /// Reads something that is part of a type or a constant.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self.text.refuse(format!("types and constants may nest at most {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads something elsewhere in the text, and comes back.
    fn visit<T>(&mut self, place: Cursor<'a>, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let here = std::mem::replace(&mut self.text, place);
        let result = self.nested(read);
        self.text = here;
        result
    }

    fn values_made(&self) -> usize {
        self.builder.function.values.len() + self.builder.members
    }

    /// Keeps a short text from asking for a huge module.
    #[inline]
    fn check_growth(&self) -> Result<()> {
        if self.values_made() > self.values_left {
            return self
                .builder
                .refuse("the program grows too large when its structs, arrays and long vectors are split");
        }
        Ok(())
    }
}
