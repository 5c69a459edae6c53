//! Inline assembly, in LLVM's syntax. The IR only counts its constraints; the back end reads them and the template.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use crate::typing::{Checked, counted};
use crate::{Module, Op, Pos, Type};

/// A piece of a module's inline assembly.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AsmId(u32);
entity_impl!(AsmId, "asm");

/// The details of `asm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Asm {
    /// Its text.
    pub id: AsmId,
    /// It runs even if nothing uses its results.
    pub has_effect: bool,
    /// It may read and write any memory.
    pub touches_memory: bool,
}

/// The text of an `asm`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    /// Instructions and labels, with `$0` for the first result or operand.
    pub template: String,
    /// Such as `=v,s,~{vcc}`: one for each result, one for each operand, and the clobbers.
    pub constraints: String,
    /// The types that it gives.
    pub results: SmallVec<[Type; 2]>,
    /// Offsets in the template, ascending, each with its position. Between two, the source is the template byte for byte.
    pub anchors: Vec<(u32, Pos)>,
}

impl Assembly {
    /// One without positions.
    pub fn new(template: impl Into<String>, constraints: impl Into<String>, results: &[Type]) -> Assembly {
        Assembly {
            template: template.into(),
            constraints: constraints.into(),
            results: results.into(),
            anchors: Vec::new(),
        }
    }

    /// Where the template's byte at `offset` was written, or [`Pos::NONE`].
    pub fn position_of(&self, offset: usize) -> Pos {
        let before = &self.anchors[..self.anchors.partition_point(|&(start, _)| start as usize <= offset)];
        before.last().map_or(Pos::NONE, |&(start, pos)| pos.after(offset - start as usize))
    }

    fn each_constraint(&self) -> impl Iterator<Item = &str> {
        self.constraints.split(',').map(str::trim).filter(|_| !self.constraints.is_empty())
    }

    fn clobbers_memory(&self) -> bool {
        self.each_constraint().any(|constraint| constraint == "~{memory}")
    }

    /// Checks it against an `asm` with this many operands.
    pub(crate) fn check(&self, asm: Asm, operands: usize) -> Checked<()> {
        let (mut outputs, mut inputs) = (0, 0);
        for constraint in self.each_constraint() {
            match constraint.as_bytes() {
                [] => return Err("a constraint is empty".into()),
                [b'~', ..] => {}
                [b'*', ..] | [b'=', b'*', ..] => {
                    return Err(format!("the indirect constraint `{constraint}` is not supported"));
                }
                [b'+', ..] => {
                    return Err(format!("write `{constraint}` as a result and an operand tied to it, as in `=v,0`"));
                }
                [b'=', ..] if inputs > 0 => {
                    return Err("the constraints of results come before those of operands".into());
                }
                [b'=', ..] => outputs += 1,
                _ => inputs += 1,
            }
        }
        for (named, given, noun) in [(outputs, self.results.len(), "result"), (inputs, operands, "operand")] {
            if named != given {
                return Err(format!("the constraints are for {}, but this `asm` has {given}", counted(named, noun)));
            }
        }
        if self.clobbers_memory() && !asm.touches_memory {
            return Err("an `asm` that clobbers memory must be marked as touching it".into());
        }
        Ok(())
    }
}

impl Module {
    /// Keeps `assembly`, and gives the operation that runs it.
    pub fn add_assembly(&mut self, assembly: Assembly, has_effect: bool) -> Op {
        let touches_memory = assembly.clobbers_memory();
        Op::Asm(Asm { id: self.assembly.push(assembly), has_effect, touches_memory })
    }
}
