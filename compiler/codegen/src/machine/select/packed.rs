//! Operations on two lanes at once. Swizzles, splats and negations fold into `op_sel` and `neg`.

use amdc_ir::{self as ir, Node, Result, Scalar, Value};
use amdc_isa::{self as isa, Mods, Op};

use super::Selector;
use super::float::Signed;
use super::values::Words;
use super::word::{Origin, Source, Word};

fn packed_op(op: ir::Op, lane: Scalar) -> Option<Op> {
    use ir::Op::*;
    Some(match (op, lane) {
        (Fadd | Fsub, Scalar::F16) => Op::v_pk_add_f16,
        (Fmul, Scalar::F16) => Op::v_pk_mul_f16,
        (Fma | Fmuladd, Scalar::F16) => Op::v_pk_fma_f16,
        (Fmin, Scalar::F16) => Op::v_pk_min_f16,
        (Fmax | Canonicalize, Scalar::F16) => Op::v_pk_max_f16,
        (Fadd | Fsub, Scalar::F32) => Op::v_pk_add_f32,
        (Fmul, Scalar::F32) => Op::v_pk_mul_f32,
        (Fma | Fmuladd, Scalar::F32) => Op::v_pk_fma_f32,
        (Iadd | UaddSat, Scalar::I16) => Op::v_pk_add_u16,
        (Isub | UsubSat, Scalar::I16) => Op::v_pk_sub_u16,
        (SaddSat, Scalar::I16) => Op::v_pk_add_i16,
        (SsubSat, Scalar::I16) => Op::v_pk_sub_i16,
        (Imul, Scalar::I16) => Op::v_pk_mul_lo_u16,
        (Shl, Scalar::I16) => Op::v_pk_lshlrev_b16,
        (Ushr, Scalar::I16) => Op::v_pk_lshrrev_b16,
        (Sshr, Scalar::I16) => Op::v_pk_ashrrev_i16,
        (Umin, Scalar::I16) => Op::v_pk_min_u16,
        (Umax, Scalar::I16) => Op::v_pk_max_u16,
        (Smin, Scalar::I16) => Op::v_pk_min_i16,
        (Smax, Scalar::I16) => Op::v_pk_max_i16,
        _ => return None,
    })
}

/// A source, and which of its halves each lane reads.
type Swizzled = (Source, [bool; 2]);

impl Selector<'_> {
    #[inline(never)]
    pub fn select_packed(&mut self, node: &Node) -> Result<Words> {
        use ir::Op::*;
        let op = packed_op(node.op, node.ty.scalar()).filter(|&op| node.ty.lanes() == 2 && self.e.has(op));
        let Some(op) = op else { return self.unsupported(node) };
        let mut args = node.args.clone();
        match node.op {
            Canonicalize => args.push(args[0]),
            Shl | Ushr | Sshr => args.reverse(),
            _ => {}
        }
        let clamp = matches!(node.op, UaddSat | UsubSat | SaddSat | SsubSat);
        let mut signed = Signed { mods: Mods { clamp, ..Mods::default() }, ..Signed::default() };
        for (slot, &arg) in args.iter().enumerate() {
            let is_negated = self.function[arg].op == Fneg;
            let value = if is_negated { self.function[arg].args[0] } else { arg };
            let (source, [low, high]) = match node.ty.lane_bits() {
                16 => self.swizzled_halves(value, op.info().srcs[slot]),
                _ => self.swizzled_pair(value),
            };
            signed.sources.push(source);
            signed.mods.neg |= u8::from(is_negated != (node.op == Fsub && slot == 1)) << slot;
            signed.mods.op_sel |= u8::from(low) << slot;
            signed.mods.hi_from_lo |= u8::from(!high) << slot;
        }
        signed.mods.neg_hi = signed.mods.neg;
        let [result, _] = self.e.alu_with(op, &signed.sources, signed.mods);
        Ok(self.e.words_of(result))
    }

    fn swizzled_halves(&mut self, value: Value, ty: isa::Type) -> Swizzled {
        let word = self.word(value);
        if let Some(bits) = word.constant().filter(|bits| bits >> 16 == bits & 0xffff) {
            let lane = if ty.is_float() { isa::Type::F16 } else { isa::Type::B16 };
            if let Some(inline) = isa::Operand::inline(bits.into(), lane) {
                return (inline.into(), [false, false]);
            }
        }
        if let Origin::Insert { into, value, offset: 16, bits: 16 } = self.e.origin(word) {
            let ((low, low_half), (high, high_half)) = (self.half_source(into), self.half_source(value));
            if low == high {
                return (low.into(), [low_half, high_half]);
            }
        }
        (word.into(), [false, true])
    }

    fn swizzled_pair(&mut self, value: Value) -> Swizzled {
        let [low, high] = self.pair(value);
        if low != high {
            return match (self.is_odd_lane(low), self.is_odd_lane(high)) {
                (true, false) => ([high, low].into(), [true, false]),
                // Two constants never make one inline constant, whatever their 64 bits read as.
                _ if low.constant().is_some() && high.constant().is_some() => {
                    (self.constant_pair([low, high]), [false, true])
                }
                _ => ([low, high].into(), [false, true]),
            };
        }
        match low.constant().map(|bits| isa::Operand::inline(bits.into(), isa::Type::F32)) {
            Some(Some(inline)) => (inline.into(), [false, false]),
            Some(None) => (self.constant_pair([low, Word::Undef]), [false, false]),
            None if self.is_odd_lane(low) => ([Word::Undef, low].into(), [true, true]),
            None => ([low, Word::Undef].into(), [false, false]),
        }
    }

    fn constant_pair(&mut self, words: [Word; 2]) -> Source {
        Source::Pair(words.map(|word| match word {
            Word::Undef => word,
            _ => Word::Reg(self.e.reg_in(crate::machine::mir::Bank::Scalar, word)),
        }))
    }

    /// Whether `word` is an odd register of the tuple that defines it, so that a pair cannot start there.
    fn is_odd_lane(&self, word: Word) -> bool {
        let Word::Reg(reg) = word else { return false };
        let lane = |id: crate::machine::mir::InstId| {
            self.e.kernel.regs(&self.e.kernel.inst(id).def(0)).iter().position(|&other| other == reg)
        };
        self.e.definition(reg).and_then(lane).or_else(|| self.arguments.dword_of(reg)).is_some_and(|lane| lane % 2 == 1)
    }
}
