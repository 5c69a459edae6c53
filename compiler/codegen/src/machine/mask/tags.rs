//! Lets lanes wait at any number of blocks without a mask for each.
//!
//! A lane that goes to wait at a tagged block notes the block's tag in a VGPR that serves nothing else. The block
//! compares that register in all lanes. Only a lane that waits at a block has its tag, if the wave can still get there.

use amdc_ir::Pos;
use amdc_isa::{self as isa, Form, Op};

use super::route::Rejoin;
use super::{MOV, Masker, OR, OR_SAVE};
use crate::machine::mir::{Block, Draft, Kernel, Operand};
use crate::middle::shape::Shape;

/// The most blocks ahead of the wave that have a mask of their own. They fit in SGPRs, and cost no VGPR.
pub const MOST_MASKS: usize = 16;

/// The tag of a lane that waits at no tagged block.
const NO_TAG: u32 = 0;

const ALL_LANES: Operand = Operand::Fixed(isa::Operand::Int(-1));

pub fn are_reserved(shape: &Shape) -> bool {
    shape.waiting.most_ahead() > MOST_MASKS
}

/// Before VGPRs are allocated: sets the last whole-wave temporary aside for tags, if they may be needed.
pub fn reserve_tags(kernel: &mut Kernel, shape: &Shape) {
    kernel.wave_temps += u8::from(are_reserved(shape));
}

impl Masker<'_> {
    pub(super) fn clear_all_tags(&mut self) {
        let active = self.compute(OR_SAVE, &[ALL_LANES]);
        self.write_tags(Op::v_mov_b32, Form::Native, &[constant(NO_TAG)]);
        self.emit(MOV, self.exec, &[active]);
    }

    /// The active lanes go to wait at `target`.
    pub(super) fn tag_active_lanes(&mut self, target: Block) {
        if let Rejoin::Tagged(tag) = self.route[target].rejoin {
            self.write_tags(Op::v_mov_b32, Form::Native, &[constant(tag)]);
        }
    }

    /// The active lanes part by `mask`, and those that are not bound for `next` go to wait.
    pub(super) fn tag_lanes(&mut self, mask: Operand, successors: [Block; 2], next: Block) {
        let [if_set, if_clear] = successors.map(|successor| match self.route[successor].rejoin {
            Rejoin::Tagged(tag) if successor != next => tag,
            _ => NO_TAG,
        });
        if if_set == NO_TAG && if_clear == NO_TAG {
            return;
        }
        let mask = if self.kernel.bank_of(mask).is_some() { mask } else { self.compute(MOV, &[mask]) };
        let literals = [if_set, if_clear].into_iter().filter(|&tag| constant(tag).is_literal()).count();
        if literals <= usize::from(self.mode.target.has_vop3_literal()) {
            return self.write_tags(Op::v_cndmask_b32, Form::Vop3, &[constant(if_clear), constant(if_set), mask]);
        }
        let (tags, none) = (self.tags(), constant(NO_TAG));
        self.write_tags(Op::v_mov_b32, Form::Native, &[constant(if_set ^ if_clear)]);
        let sources = if if_set == NO_TAG { [tags, none, mask] } else { [none, tags, mask] };
        self.write_tags(Op::v_cndmask_b32, Form::Vop3, &sources);
        if if_set != NO_TAG && if_clear != NO_TAG {
            self.write_tags(Op::v_xor_b32, Form::Native, &[constant(if_clear), tags]);
        }
    }

    /// Turns on the lanes that have `tag`.
    pub(super) fn wake(&mut self, tag: u32, keeps_active_lanes: bool, is_in_loop: bool) {
        let active = keeps_active_lanes.then(|| self.compute(OR_SAVE, &[ALL_LANES]));
        if active.is_none() {
            self.emit(MOV, self.exec, &[ALL_LANES]);
        }
        let waiting = self.new_mask();
        self.append(Op::v_cmp_eq_u32, Form::Native, waiting, &[constant(tag), self.tags()]);
        match active {
            Some(active) => self.emit(OR, self.exec, &[active, waiting]),
            None => self.emit(MOV, self.exec, &[waiting]),
        };
        if is_in_loop {
            self.write_tags(Op::v_mov_b32, Form::Native, &[constant(NO_TAG)]);
        }
    }

    fn tags(&self) -> Operand {
        isa::Operand::Vgpr((self.kernel.first_wave_temp + u16::from(self.kernel.wave_temps) - 1) as u8, 1).into()
    }

    fn write_tags(&mut self, op: Op, form: Form, sources: &[Operand]) {
        self.append(op, form, self.tags(), sources);
    }

    fn append(&mut self, op: Op, form: Form, result: Operand, sources: &[Operand]) {
        self.kernel.append(self.current, &Draft { form, ..Draft::new(op, &[result], sources) }, Pos::NONE);
    }
}

fn constant(tag: u32) -> Operand {
    isa::Operand::inline(tag.into(), isa::Type::B32).unwrap_or(isa::Operand::Literal(tag)).into()
}
