//! A function's header, its parameters, and the sequence of its blocks.

use amdc_ir::{Access, FuncId, Function, Inlining, Kernel, Parameter, Passing, Pos, Result, Space, Type, Value};

use super::attributes::{Traits, unsupported};
use super::cursor::{Cursor, Name, decimal};
use super::metadata::Item;
use super::outline::Symbol;
use super::settings::Settings;
use super::{Reached, Reader, dropped};
use crate::layout::usual_align;
use crate::lower::{Operand, Region};
use crate::types::Ty;

/// About how much text makes one value, for sizing a function's tables.
const BYTES_PER_VALUE: usize = 32;

/// Room for this many instructions spares most blocks from growing.
const USUAL_BLOCK: usize = 24;

const CONSTANT: Type = Type::ptr(Space::Constant);

#[derive(Default)]
pub(super) struct Convention<'a> {
    is_kernel: bool,
    /// Where a call's `addrspace` stands, if it has one.
    pub space: Option<Cursor<'a>>,
}

impl<'a> Reader<'a> {
    /// The id of the function that the text defines as `name`. It will be read in its turn.
    pub(super) fn function_id(&mut self, name: Name<'a>, call: Option<Pos>) -> Option<FuncId> {
        let Some(Symbol::Function { start, id, .. }) = self.outline.symbols.get_mut(&name) else { return None };
        Some(*id.get_or_insert_with(|| {
            let id = self.module.functions.push(Function::default());
            let caller = call.map(|pos| (self.current, pos));
            self.reached.push(Reached { id, name, start: *start, caller });
            id
        }))
    }

    /// Reads all that follows `define`.
    pub(super) fn function(&mut self, id: FuncId) -> Result<()> {
        let is_kernel = self.calling_convention()?.is_kernel;
        self.builder.pos = self.text.pos();
        let result = self.any_type()?;
        let result = self.check_value_type(result)?;
        let pos = self.text.pos();
        let name = self.text.name(b'@')?;
        let bytes = match self.outline.symbols.get(&name) {
            Some(&Symbol::Function { bytes, .. }) => bytes,
            _ => 0,
        };
        self.builder.start(Function::new(name.spelled()));
        self.builder.function.pos = pos;
        self.builder.function.values.reserve(bytes / BYTES_PER_VALUE);

        self.locals.reset(bytes);
        self.control.reset(result);
        self.builder.function.results = self.builder.part_types(result).collect();
        let mut kernel = is_kernel.then(Kernel::default);
        self.parameters(&mut kernel)?;
        self.function_attributes(id, &mut kernel)?;
        self.builder.function.kernel = kernel;
        self.body()?;
        self.check_growth()?;
        self.values_left -= self.values_made();
        // A module of many functions then touches fewer pages.
        self.builder.function.values.shrink_to_fit();
        self.module.functions[id] = std::mem::take(&mut self.builder.function);
        Ok(())
    }

    /// Passes all that stands before the type of a function or a call.
    pub(super) fn calling_convention(&mut self) -> Result<Convention<'a>> {
        let mut convention = Convention::default();
        self.text.eat_exactly(b"noundef ");
        while !self.at_type() || self.text.peek() == b'"' {
            match self.text.peek_word() {
                b"amdgpu_kernel" => convention.is_kernel = true,
                b"addrspace" => convention.space = Some(self.text),
                word if dropped::is_linking(word) || dropped::is_calling_convention(word) => {}
                word if word.starts_with(b"amdgpu_") || matches!(word, b"spir_kernel" | b"ptx_kernel" | b"cc") => {
                    return self.text.refuse("this calling convention is not supported: kernels are `amdgpu_kernel`");
                }
                _ if self.one_trait(&mut Traits::default())? => continue,
                _ => return unsupported(self.text),
            }
            self.text.skip_attribute()?;
        }
        Ok(convention)
    }

    fn parameters(&mut self, kernel: &mut Option<Kernel>) -> Result<()> {
        self.text.expect(b'(')?;
        let mut count = 0;
        while !self.text.eat(b')') {
            if count > 0 {
                self.text.expect(b',')?;
            }
            self.builder.pos = self.text.pos();
            if self.text.peek_word() == b"..." {
                return self.text.refuse("functions with a variable number of arguments are not supported");
            }
            let ty = self.value_type()?;
            let traits = self.traits()?;
            if self.text.peek().is_ascii_alphabetic() {
                return unsupported(self.text);
            }
            let name = if self.text.peek() == b'%' { Some(self.text.name(b'%')?) } else { None };
            let mut value = match kernel {
                Some(kernel) => {
                    if traits.inreg && kernel.options.preload.unwrap_or(0) == count {
                        kernel.options.preload = Some(count + 1);
                    }
                    let (mut parameter, value) = self.kernel_parameter(ty, traits)?;
                    parameter.name =
                        name.filter(|name| matches!(name, Name::Text(_))).map(Name::spelled).unwrap_or_default();
                    kernel.parameters.push(parameter);
                    value
                }
                None => self.builder.parameter(Function::ENTRY, ty),
            };
            if let (true, Some(pointee)) = (traits.copied, traits.pointee) {
                value = self.own_copy(value, pointee, traits.align, ty)?;
            }
            self.define(name, Operand { value, ty })?;
            self.check_growth()?;
            count += 1;
        }
        Ok(())
    }

    /// Adds exactly one parameter to the kernel.
    fn kernel_parameter(&mut self, ty: Ty, traits: Traits) -> Result<(Parameter, Value)> {
        let builder = &mut self.builder;
        let mut parameter = Parameter::default();
        let is_usual = builder.types.align(ty) == usual_align(ty).into();
        let value = match (ty, traits.pointee) {
            (Ty::Plain(plain), None) if plain.space().is_some() && !plain.is_vector() => {
                parameter =
                    Parameter { noalias: traits.noalias, readonly: traits.readonly, align: traits.align, ..parameter };
                // The host has no address in LDS or on a stack to pass.
                let passed = if plain.space() == Some(Space::Flat) { Type::ptr(Space::Global) } else { plain };
                let pointer = builder.parameter(Function::ENTRY, Ty::Plain(passed));
                builder.space_cast(pointer, plain)
            }
            (Ty::Plain(plain), None) if !plain.is_bool() && is_usual => builder.parameter(Function::ENTRY, ty),
            (Ty::Plain(held) | Ty::Odd(held, _), None) if !held.is_vector() && is_usual => {
                let passed =
                    builder.parameter(Function::ENTRY, Ty::Plain(if held.is_bool() { Type::I8 } else { held }));
                builder.narrowed(passed, ty)
            }
            _ => {
                let content = traits.pointee.unwrap_or(ty);
                let align = traits.align.unwrap_or(builder.types.align(content) as u32);
                let bytes = u32::try_from(builder.types.bytes(content))
                    .or_else(|_| builder.refuse("this argument is too large"))?;
                parameter.passing = Passing::Bytes { bytes, align };
                let pointer = builder.parameter(Function::ENTRY, Ty::Plain(CONSTANT));
                match (traits.pointee, ty) {
                    (None, _) => builder.load(Region { pointer, access: Access::aligned(align) }, ty),
                    _ if traits.copied => pointer,
                    (_, Ty::Plain(plain)) if plain.space().is_some() => builder.space_cast(pointer, plain),
                    _ => return builder.refuse("only a pointer can be `byref`"),
                }
            }
        };
        Ok((parameter, value))
    }

    /// A pointer of type `ty` to a copy of the `pointee` at `pointer`.
    fn own_copy(&mut self, pointer: Value, pointee: Ty, align: Option<u32>, ty: Ty) -> Result<Value> {
        let builder = &mut self.builder;
        let Ty::Plain(plain) = ty else { return builder.refuse("only a pointer can be `byval`") };
        let (bytes, align) = (builder.types.bytes(pointee), align.unwrap_or(builder.types.align(pointee) as u32));
        let copy = builder.stack_slot(bytes, align)?;
        let copy = builder.space_cast(copy, plain);
        let (length, access) = (builder.int(Type::I32, bytes), Access::aligned(align));
        builder.copy(Region { pointer: copy, access }, Region { pointer, access }, length);
        Ok(copy)
    }

    /// Reads all between the parameters and the body.
    fn function_attributes(&mut self, id: FuncId, kernel: &mut Option<Kernel>) -> Result<()> {
        let mut settings = Settings::default();
        while !self.text.eat(b'{') {
            if !self.text.eat(b'!') {
                self.function_attribute(&mut settings)?;
                continue;
            }
            let kind = self.text.word();
            if let Some(kernel) = kernel {
                self.kernel_metadata(kind, kernel)?;
            }
            self.skip_node()?;
        }
        let mut origin = settings.origin(self.family);
        // The device libraries choose such a sample for gfx90a, in a branch that is still there without optimisation.
        origin.samples_first_level |=
            ["__ockl_image_", "__llvm_amdgcn_image_"].iter().any(|start| self.builder.function.name.starts_with(start));
        // Without optimisation clang marks every function so, which is then no wish of its author.
        if settings.noinline && kernel.is_none() {
            self.builder.function.inlining = Inlining::UnlessLarge;
        }
        (self.builder.origin, self.family) = (origin, self.family.or(origin.family));
        if self.module.target.is_none() && settings.target(self.outline.subarchitecture.as_ref()).is_some() {
            let switch = |name| self.module_flag(&[name]).map(|value| value != 0);
            settings.xnack = switch(b"amdgpu.xnack").or(settings.xnack);
            settings.sramecc = switch(b"amdgpu.sramecc").or(settings.sramecc);
            self.module.target = settings.target(self.outline.subarchitecture.as_ref());
        }
        if let Some(kernel) = kernel {
            settings.apply(origin, kernel);
            self.wave_sizes.extend(origin.wave_size.map(|size| (id, size)));
        }
        Ok(())
    }

    fn kernel_metadata(&mut self, kind: &[u8], kernel: &mut Kernel) -> Result<()> {
        let function = &self.builder.function;
        match kind {
            b"reqd_work_group_size" => {
                let size = |word| u32::try_from(decimal(word)?).ok();
                kernel.options.group_size = match self.peek_list()[..] {
                    [Item::Literal(x), Item::Literal(y), Item::Literal(z)] => {
                        (|| Some([size(x)?, size(y)?, size(z)?]))()
                    }
                    _ => None,
                };
                if kernel.options.group_size.is_none() {
                    return self.text.refuse("a required workgroup size is three numbers");
                }
            }
            b"kernel_arg_name" => {
                for (parameter, item) in kernel.parameters.iter_mut().zip(self.peek_list()) {
                    if let Item::Text(name) = item {
                        parameter.name = Name::Text(name).spelled();
                    }
                }
            }
            b"kernel_arg_base_type" if function.params().iter().any(|&param| function.ty(param) == CONSTANT) => {
                for (parameter, item) in kernel.parameters.iter_mut().zip(self.peek_list()) {
                    if let Item::Text([b'i', b'm', b'a', b'g', b'e', b'1'..=b'3', b'd', .., b'_', b't']) = item {
                        parameter.passing = Passing::Image;
                    } else if let Item::Text(b"sampler_t") = item {
                        parameter.passing = Passing::Sampler;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn body(&mut self) -> Result<()> {
        let mut is_entry = true;
        while is_entry || !self.text.eat(b'}') {
            self.builder.pos = self.text.pos();
            let mut after = self.text;
            let label = (after.peek() != b'%').then(|| after.bare_name().ok()).flatten().filter(|_| after.eat(b':'));
            if label.is_some() {
                self.text = after;
            } else if !is_entry && self.text.eat_word(b"uselistorder") {
                self.text.skip_statement();
                continue;
            }
            let block = self.define_block(label, is_entry)?;
            self.control.enter(block);
            // Copying a parameter may have taken a loop, which the entry block then follows.
            if !is_entry {
                self.builder.block = block;
            }
            self.builder.function[block].insts.reserve(USUAL_BLOCK);
            while self.instruction()? {
                self.check_growth()?;
            }
            is_entry = false;
        }
        self.connect_phis()?;
        self.resolve_locals()?;
        if !self.records.is_empty() {
            self.builder.realign_stores(&std::mem::take(&mut self.records));
        }
        self.builder.finish_stack()
    }
}
