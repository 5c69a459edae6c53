//! Instructions that are being made, and how they enter a kernel.

use amdc_ir::Pos;
use amdc_isa::{Form, Mods, Op, OpInfo};

use super::inst::changes_state;
use super::{Block, Constraint, Details, Inst, InstId, InstRef, Kernel, Kind, Memory, Operand};

/// A hardware instruction, or one like it, outside any kernel. Its operands stand in the slots of [`amdc_isa::Inst`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draft {
    pub kind: Kind,
    pub form: Form,
    pub mods: Mods,
    pub defs: [Operand; 2],
    pub srcs: [Operand; 4],
    /// The source that is [tied](Constraint::Tied) to `defs[0]`. If the encoding has it, it is in `srcs` too.
    pub old: Operand,
    /// The results may share no register with a source.
    pub early_clobber: bool,
    pub memory: Option<Memory>,
}

#[inline]
fn padded<const N: usize>(given: &[Operand]) -> [Operand; N] {
    debug_assert!(given.len() <= N);
    std::array::from_fn(|index| given.get(index).copied().unwrap_or_default())
}

#[inline]
fn trimmed(mut operands: &[Operand]) -> &[Operand] {
    while let [rest @ .., Operand::None] = operands {
        operands = rest;
    }
    operands
}

impl Draft {
    /// An instruction in its native form, without modifiers.
    #[inline]
    pub fn new(op: Op, defs: &[Operand], srcs: &[Operand]) -> Draft {
        Draft::of_kind(Kind::Op(op), defs, srcs)
    }

    #[inline]
    pub fn of_kind(kind: Kind, defs: &[Operand], srcs: &[Operand]) -> Draft {
        Draft {
            kind,
            form: Form::Native,
            mods: Mods::default(),
            defs: padded(defs),
            srcs: padded(srcs),
            old: Operand::None,
            early_clobber: false,
            memory: None,
        }
    }

    /// The hardware instruction, unless it is a pseudo-instruction.
    pub fn op(&self) -> Option<Op> {
        if let Kind::Op(op) = self.kind { Some(op) } else { None }
    }

    pub fn info(&self) -> Option<&'static OpInfo> {
        self.op().map(Op::info)
    }
}

impl InstRef<'_> {
    /// A copy to be changed, of an instruction that was made from a draft.
    #[inline]
    pub fn draft(self) -> Draft {
        Draft {
            kind: self.kind,
            form: self.form,
            mods: *self.mods(),
            defs: padded(self.defs),
            srcs: padded(self.encoded_srcs()),
            old: self.tied_to(0),
            early_clobber: !self.defs.is_empty() && self.def_constraint(0) == Constraint::EarlyClobber,
            memory: self.memory(),
        }
    }
}

impl Kernel {
    /// Adds an instruction that is in no block yet.
    #[inline]
    pub fn add(&mut self, draft: &Draft, pos: Pos) -> InstId {
        let inst = self.store(draft, pos);
        self.insts.push(inst)
    }

    /// Adds an instruction at the end of `block`.
    #[inline]
    pub fn append(&mut self, block: Block, draft: &Draft, pos: Pos) -> InstId {
        let id = self.add(draft, pos);
        self.blocks[block].insts.push(id);
        id
    }

    /// Puts another instruction in the place of `id`.
    pub fn replace(&mut self, id: InstId, draft: &Draft) {
        self.insts[id] = self.store(draft, self.insts[id].pos);
    }

    /// Gives an operand a constraint. Results count first, and then sources.
    pub fn constrain(&mut self, id: InstId, operand: usize, constraint: Constraint) {
        let inst = &mut self.insts[id];
        constrain(&mut self.constraints, inst, operand, constraint);
    }

    /// Adds an instruction with any number of operands, that is in no block yet.
    pub fn add_operands(&mut self, kind: Kind, defs: &[Operand], srcs: &[Operand], pos: Pos) -> InstId {
        let inst = self.pool_operands(kind, defs, srcs, pos);
        self.insts.push(inst)
    }

    #[inline(always)]
    fn pool_operands(&mut self, kind: Kind, defs: &[Operand], srcs: &[Operand], pos: Pos) -> Inst {
        let operands = self.operands.len() as u32;
        defs.iter().chain(srcs).for_each(|&operand| self.operands.push(operand));
        Inst {
            kind,
            form: Form::Native,
            pos,
            operands,
            defs: defs.len() as u8,
            srcs: srcs.len() as u8,
            is_constrained: false,
            changes_state: changes_state(kind, defs, srcs),
            details: 0,
        }
    }

    fn store(&mut self, draft: &Draft, pos: Pos) -> Inst {
        let mut inst = self.pool_operands(draft.kind, trimmed(&draft.defs), trimmed(&draft.srcs), pos);
        inst.form = draft.form;
        if draft.memory.is_some() || !draft.mods.is_none() {
            inst.details = self.details.len() as u32;
            self.details.push(Details { mods: draft.mods, memory: draft.memory });
        }
        if !draft.old.is_none() {
            self.operands.push(draft.old);
            inst.srcs += 1;
            let last = usize::from(inst.defs + inst.srcs - 1);
            constrain(&mut self.constraints, &mut inst, last, Constraint::Tied(0));
        }
        for slot in 0..if draft.early_clobber { inst.defs.into() } else { 0 } {
            constrain(&mut self.constraints, &mut inst, slot, Constraint::EarlyClobber);
        }
        inst
    }
}

/// The pool of constraints runs beside that of operands, but only as far as the last instruction that has any.
fn constrain(pool: &mut Vec<Constraint>, inst: &mut Inst, operand: usize, constraint: Constraint) {
    let first = inst.operands as usize;
    pool.resize(pool.len().max(first + usize::from(inst.defs) + usize::from(inst.srcs)), Constraint::Any);
    pool[first + operand] = constraint;
    inst.is_constrained = true;
}
