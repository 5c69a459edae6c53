//! Casts between address spaces, and buffer descriptors.

use amdc_ir::{self as ir, IntCond, Node, Space, Value};
use amdc_isa::{self as isa, Generation, Op};
use smallvec::smallvec;

use super::Selector;
use super::condition::Bool;
use super::nulls::nullable;
use super::values::Words;
use super::word::{Word, pair_of};

/// Where the hidden arguments hold the apertures, for targets that have no registers for them.
const HIDDEN_PRIVATE_BASE: u32 = 192;
const HIDDEN_SHARED_BASE: u32 = 196;

impl Selector<'_> {
    #[inline(never)]
    pub fn select_resource(&mut self, node: &Node) -> Words {
        if node.op == ir::Op::SpaceCast {
            return self.cast_pointer(node);
        }
        let ([low, high], bytes) = (self.pair(node.args[0]), self.word(node.args[1]));
        // A format of 32-bit data; from gfx10, also the range check of a raw buffer.
        let format = match self.e.target.generation() {
            Generation::Gfx8 | Generation::Gfx9 => 0x0002_0000,
            Generation::Gfx10 => 0x3101_4000,
            Generation::Gfx11 | Generation::Gfx12 => 0x3100_4000,
        };
        smallvec![low, self.e.extend(high, 16, false), bytes, Word::Const(format)]
    }

    /// The high dword of the flat addresses that stand for `space`.
    fn aperture(&mut self, space: Space) -> Word {
        let is_local = space == Space::Local;
        if !self.e.target.has_aperture_registers() {
            return self.hidden_dword(if is_local { HIDDEN_SHARED_BASE } else { HIDDEN_PRIVATE_BASE });
        }
        let base = if is_local { isa::Operand::SharedBase } else { isa::Operand::PrivateBase };
        self.e.pair(Op::s_mov_b64, &[base.into()])[1]
    }

    pub fn is_in_space(&mut self, pointer: Value, space: Space) -> Bool {
        let ([_, high], aperture) = (self.pair(pointer), self.aperture(space));
        self.e.compare(IntCond::Eq, high, aperture, 32)
    }

    fn may_be_null(&mut self, pointer: Value) -> bool {
        self.nullable.get_or_insert_with(|| nullable(self.function, &self.job.shape.layout)).contains(pointer)
    }

    fn cast_pointer(&mut self, node: &Node) -> Words {
        let words = self.words(node.args[0]);
        let small_null = Word::Const(u32::MAX);
        match (self.function.ty(node.args[0]).space(), &words[..], node.ty.bits()) {
            (Some(from), &[offset], 64) => {
                self.e.kernel.flat_scratch |= from == Space::Private;
                // Offsets are signed, so that a pointer just before an object at 0 is just below it as a flat one too.
                let (aperture, borrow) = (self.aperture(from), self.e.sign_of(offset));
                let flat = [offset, self.e.add(aperture, borrow)];
                let is_null = match self.e.zeros(offset) == 0 && self.may_be_null(node.args[0]) {
                    true => self.e.compare(IntCond::Eq, offset, small_null, 32),
                    false => Bool::constant(false),
                };
                self.e.choose(is_null, &pair_of(0), &flat)
            }
            (_, &[low, high], 32) => {
                let is_null = self.e.compare_wide(IntCond::Eq, [low, high], pair_of(0));
                self.e.choose(is_null, &[small_null], &[low])
            }
            _ => words,
        }
    }
}
