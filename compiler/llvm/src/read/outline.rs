//! The first pass: where each top-level entity starts. It passes over bodies and metadata without reading them.

use amdc_ir::{FuncId, GlobalId, Result};
use memchr::memchr;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Name};
use super::target::{self, Subarchitecture};
use crate::layout::Layout;

/// A function or a variable.
#[derive(Clone, Copy)]
pub(super) enum Symbol<'a> {
    /// It starts after `define`.
    Function { start: Cursor<'a>, bytes: usize, id: Option<FuncId> },
    /// It starts after the `=`.
    Variable { start: Cursor<'a>, id: Option<GlobalId> },
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub symbols: FxHashMap<Name<'a>, Symbol<'a>>,
    pub types: FxHashMap<Name<'a>, Cursor<'a>>,
    pub attributes: FxHashMap<Name<'a>, Cursor<'a>>,
    pub metadata: FxHashMap<Name<'a>, Cursor<'a>>,
    pub subarchitecture: Option<Subarchitecture>,
    pub layout: Option<Box<Layout>>,
    /// The variables that are `externally_initialized`.
    pub host_filled: Vec<Name<'a>>,
    /// Each function, and whether it is a kernel.
    functions: Vec<(Name<'a>, bool)>,
}

impl<'a> Outline<'a> {
    pub fn of(mut text: Cursor<'a>) -> Result<Outline<'a>> {
        let (mut outline, whole) = (Outline::default(), text.rest());
        while !text.rest().is_empty() {
            let start = text;
            match text.peek() {
                b'!' => {
                    outline.metadata.insert(defined(&mut text, b'!')?, text);
                    text.skip_node_definition();
                }
                b'%' => {
                    let name = defined(&mut text, b'%')?;
                    text.expect_word(b"type")?;
                    outline.types.insert(name, text);
                    text.skip_statement();
                }
                b'@' => {
                    let name = defined(&mut text, b'@')?;
                    refuse_constructors(name, text)?;
                    outline.host_filled.extend(is_host_filled(text).then_some(name));
                    outline.add(name, Symbol::Variable { start: text, id: None }, start)?;
                    text.skip_statement();
                }
                b'$' | b'^' => text.skip_line(),
                _ => match text.word() {
                    b"define" => outline.function(&mut text)?,
                    b"attributes" => {
                        outline.attributes.insert(defined(&mut text, b'#')?, text);
                        text.skip_brackets(b'{', b'}')?;
                    }
                    b"target" if text.eat_word(b"triple") => {
                        text.expect(b'=')?;
                        outline.subarchitecture = target::triple(&mut text)?;
                    }
                    b"target" if text.eat_word(b"datalayout") => {
                        text.expect(b'=')?;
                        outline.layout = target::data_layout(&mut text, whole)?;
                    }
                    b"declare" | b"source_filename" | b"uselistorder" | b"uselistorder_bb" => {
                        text.skip_statement();
                    }
                    b"module" => return start.refuse("assembly outside a function is not supported"),
                    _ => return start.expected("a function, a variable, a type, attributes or metadata"),
                },
            }
        }
        Ok(outline)
    }

    fn add(&mut self, name: Name<'a>, symbol: Symbol<'a>, place: Cursor) -> Result<()> {
        match self.symbols.insert(name, symbol) {
            Some(_) => place.refuse(format!("`@{}` is defined twice", name.spelled())),
            None => Ok(()),
        }
    }

    fn function(&mut self, text: &mut Cursor<'a>) -> Result<()> {
        let start = *text;
        let Some(lead) = memchr(b'@', text.rest()) else { return text.refuse("this function has no name") };
        let is_kernel = text.rest()[..lead].split(u8::is_ascii_whitespace).any(|word| word == b"amdgpu_kernel");
        text.advance(lead);
        let place = *text;
        let name = text.name(b'@')?;
        text.skip_brackets(b'(', b')')?;
        // Metadata may be written out before the body.
        while memchr(b'{', text.rest()).is_some_and(|brace| text.rest()[..brace].ends_with(b"!")) {
            text.skip_brackets(b'{', b'}')?;
        }
        text.skip_brackets(b'{', b'}')?;
        self.functions.push((name, is_kernel));
        self.add(name, Symbol::Function { start, bytes: start.rest().len() - text.rest().len(), id: None }, place)
    }

    /// The functions that are read whether or not anything calls them.
    pub fn roots(&self) -> Vec<Name<'a>> {
        let any_kernel = self.functions.iter().any(|&(_, is_kernel)| is_kernel);
        self.functions.iter().filter(|&&(_, is_kernel)| is_kernel == any_kernel).map(|&(name, _)| name).collect()
    }
}

/// The name before an `=`.
fn defined<'a>(text: &mut Cursor<'a>, sigil: u8) -> Result<Name<'a>> {
    let name = text.name(sigil)?;
    text.expect(b'=')?;
    Ok(name)
}

/// Nothing would run the functions that these lists name.
fn refuse_constructors(name: Name, mut text: Cursor) -> Result<()> {
    let start = text;
    if !matches!(name, Name::Text(b"llvm.global_ctors" | b"llvm.global_dtors")) {
        return Ok(());
    }
    while text.peek() != b'[' {
        text.skip_attribute()?;
    }
    if text.eat(b'[') && text.number()? == 0 {
        return Ok(());
    }
    start.refuse("constructors and destructors of variables on the device are not supported")
}

fn is_host_filled(mut text: Cursor) -> bool {
    loop {
        match text.peek_word() {
            b"externally_initialized" => return true,
            b"global" | b"constant" | b"alias" | b"ifunc" => return false,
            _ if text.skip_attribute().is_err() => return false,
            _ => {}
        }
    }
}
