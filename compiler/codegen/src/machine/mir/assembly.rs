//! Inline assembly in the machine IR: one instruction with any number of operands, whose text is read again once they
//! have their registers.

use amdc_ir::{self as ir, Error, Pos, Result};
use amdc_isa::{self as isa, Parsed, inline};

use crate::abi::Mode;

/// How much of a template an error quotes, where it has no source to point into.
const QUOTED: usize = 40;

/// Where an operand of the template is.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// In the instruction's result with this index.
    Result(u8),
    /// In its source with this index.
    Source(u8),
    /// In the text: a constant, or a special register.
    Text(inline::Argument),
}

/// What a [`Kind::Assembly`](super::Kind::Assembly) stands for.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub source: ir::Assembly,
    /// One for each of the template's operands.
    pub bindings: Vec<Binding>,
    /// Special registers hold no values, so those pass through SGPRs: the sources that are moved to one first.
    pub moved_in: Vec<(isa::Operand, u8)>,
    /// The results that are moved from one afterwards.
    pub moved_out: Vec<(isa::Operand, u8)>,
}

impl Assembly {
    /// Its instructions, with these registers for its results and sources.
    pub fn read(&self, defs: &[isa::Operand], srcs: &[isa::Operand], mode: &Mode, pos: Pos) -> Result<Parsed> {
        let argument = |binding: &Binding| match *binding {
            Binding::Result(slot) => inline::Argument::Register(defs[usize::from(slot)]),
            Binding::Source(slot) => inline::Argument::Register(srcs[usize::from(slot)]),
            Binding::Text(argument) => argument,
        };
        let arguments: Vec<_> = self.bindings.iter().map(argument).collect();
        inline::assemble(&self.source.template, &arguments, mode.target, mode.wave)
            .map_err(|error| self.error(error.offset, error.message, pos))
    }

    /// The position of a byte of the template, or else `whole`.
    pub fn position(&self, offset: usize, whole: Pos) -> Pos {
        Some(self.source.position_of(offset)).filter(|&pos| pos != Pos::NONE).unwrap_or(whole)
    }

    #[cold]
    pub fn error(&self, offset: usize, mut message: String, whole: Pos) -> Error {
        if self.source.position_of(offset) == Pos::NONE {
            let rest = self.source.template.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default();
            let quoted: String = rest.chars().take(QUOTED).collect();
            message += &format!(" (at byte {offset} of the assembly: {quoted:?})");
        }
        Error::new(self.position(offset, whole), message)
    }
}
