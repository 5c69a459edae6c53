//! Correctly rounded floating-point division, by the sequence that the `v_div_*` instructions were made for.

use amdc_ir::{Denormals, FloatMode, Node, Type};
use amdc_isa::{self as isa, Mods, Op};

use super::Selector;
use super::values::Words;
use super::word::{Source, pair_of};
use crate::abi::denormal_mode;
use crate::machine::mir::{Draft, Operand};

/// `s_setreg`'s names for the pairs of bits in MODE that control denormals.
const F32_DENORMAL_BITS: u16 = 1 | 4 << 6 | 1 << 11;
const F64_DENORMAL_BITS: u16 = 1 | 6 << 6 | 1 << 11;

impl Selector<'_> {
    #[inline(never)]
    pub fn divide(&mut self, node: &Node) -> Words {
        let is_double = node.ty == Type::F64;
        let pick = |single: Op, double: Op| if is_double { double } else { single };
        let mut source = |index: usize| match is_double {
            true => Source::Pair(self.pair(node.args[index])),
            false => Source::Word(self.word(node.args[index])),
        };
        let (mut a, mut b) = (source(0), source(1));
        let one = if is_double { pair_of(1f64.to_bits()).into() } else { 1f32.to_bits().into() };
        let denormals = self.job.mode.floats.denormals(node.ty);
        let flushed = |this: &mut Self, number: Source| {
            this.e.alu_with(pick(Op::v_mul_f32, Op::v_mul_f64), &[one, number], Mods::default())[0]
        };
        // The errors can be denormal, so a kernel that flushes must stop doing so meanwhile. The first and last steps
        // are made for flushing `f32` both ways; in the other modes they keep denormals too, and we flush around them.
        let pauses_inside = denormals == Denormals::Flush && !is_double;
        let pauses_throughout = denormals != Denormals::Keep && !pauses_inside;
        if pauses_throughout {
            if denormals.flushes_inputs() {
                (a, b) = (flushed(self, a).into(), flushed(self, b).into());
            }
            self.set_denormals(node.ty, Denormals::Keep);
        }
        let scale = pick(Op::v_div_scale_f32, Op::v_div_scale_f64);
        let [divisor, _] = self.e.alu_with(scale, &[b, b, a], Mods::default());
        let [dividend, was_scaled] = self.e.alu_with(scale, &[a, b, a], Mods::default());
        let mut inverse = self.e.alu_with(pick(Op::v_rcp_f32, Op::v_rcp_f64), &[divisor.into()], Mods::default())[0];

        if pauses_inside {
            self.set_denormals(node.ty, Denormals::Keep);
        }
        let fma = pick(Op::v_fma_f32, Op::v_fma_f64);
        // What is left of `whole` after `divisor * factor`.
        let error = |this: &mut Self, factor: Operand, whole: Source| {
            this.e.alu_with(fma, &[divisor.into(), factor.into(), whole], Mods { neg: 1, ..Mods::default() })[0]
        };
        let correct = |this: &mut Self, error: Operand, inverse: Operand, estimate: Operand| {
            this.e.alu_with(fma, &[error.into(), inverse.into(), estimate.into()], Mods::default())[0]
        };
        for _ in 0..1 + usize::from(is_double) {
            let left = error(self, inverse, one);
            inverse = correct(self, left, inverse, inverse);
        }
        let product = [dividend.into(), inverse.into()];
        let mut quotient = self.e.alu_with(pick(Op::v_mul_f32, Op::v_mul_f64), &product, Mods::default())[0];
        if !is_double {
            let left = error(self, quotient, dividend.into());
            quotient = correct(self, left, inverse, quotient);
        }
        let left = error(self, quotient, dividend.into());
        if pauses_inside {
            self.set_denormals(node.ty, denormals);
        }

        let sources = [left.into(), inverse.into(), quotient.into()];
        let mut last = self.e.prepare(pick(Op::v_div_fmas_f32, Op::v_div_fmas_f64), &sources, Mods::default());
        last.srcs[3] = was_scaled;
        let quotient = self.e.push(last);
        let fixup = pick(Op::v_div_fixup_f32, Op::v_div_fixup_f64);
        let [mut result, _] = self.e.alu_with(fixup, &[quotient.into(), b, a], Mods::default());
        if pauses_throughout {
            self.set_denormals(node.ty, denormals);
            if denormals.flushes_outputs() {
                result = flushed(self, result.into());
            }
        }
        self.e.words_of(result)
    }

    /// Changes what the hardware does with denormals of `ty`.
    fn set_denormals(&mut self, ty: Type, denormals: Denormals) {
        let own = self.job.mode.floats;
        let (floats, field) = match ty {
            Type::F32 => (FloatMode { f32: denormals, ..own }, F32_DENORMAL_BITS),
            _ => (FloatMode { f16_f64: denormals, ..own }, F64_DENORMAL_BITS),
        };
        let bits = |denormals| denormal_mode(denormals) as u16;
        let (op, srcs, imm) = if self.e.has(Op::s_denorm_mode) {
            (Op::s_denorm_mode, Operand::None, bits(floats.f16_f64) << 2 | bits(floats.f32))
        } else {
            (Op::s_setreg_imm32_b32, isa::Operand::Literal(bits(denormals).into()).into(), field)
        };
        self.e.push(Draft { mods: Mods { imm, ..Mods::default() }, ..Draft::new(op, &[], &[srcs]) });
    }
}
