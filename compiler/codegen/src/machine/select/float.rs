//! Floating-point operations of the IR, on scalars. Negations and absolute values fold into their users.

use amdc_ir::{self as ir, Denormals, Node, Result, Scalar, Type, Value};
use amdc_isa::{Cond, Mods, Number, Op};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::condition::{Bool, Holder, Recipe};
use super::values::Words;
use super::word::{Origin, Source, Word, pair_of};
use crate::machine::mir::Operand;

/// The instructions for `f16`, `f32` and `f64`.
fn vector_ops(op: ir::Op) -> [Option<Op>; 3] {
    use Op::*;
    let all = |ops: [Op; 3]| ops.map(Some);
    match op {
        ir::Op::Fadd => all([v_add_f16, v_add_f32, v_add_f64]),
        ir::Op::Fsub => all([v_sub_f16, v_sub_f32, v_add_f64]),
        ir::Op::Fmul => all([v_mul_f16, v_mul_f32, v_mul_f64]),
        ir::Op::Fma | ir::Op::Fmuladd => all([v_fma_f16, v_fma_f32, v_fma_f64]),
        ir::Op::Fmin => all([v_min_f16, v_min_f32, v_min_f64]),
        ir::Op::Fmax | ir::Op::Canonicalize => all([v_max_f16, v_max_f32, v_max_f64]),
        ir::Op::Fmedian => [Some(v_med3_f16), Some(v_med3_f32), None],
        ir::Op::Floor => all([v_floor_f16, v_floor_f32, v_floor_f64]),
        ir::Op::Ceil => all([v_ceil_f16, v_ceil_f32, v_ceil_f64]),
        ir::Op::Ftrunc => all([v_trunc_f16, v_trunc_f32, v_trunc_f64]),
        ir::Op::Nearest => all([v_rndne_f16, v_rndne_f32, v_rndne_f64]),
        ir::Op::Ldexp => all([v_ldexp_f16, v_ldexp_f32, v_ldexp_f64]),
        ir::Op::FrexpMant => all([v_frexp_mant_f16, v_frexp_mant_f32, v_frexp_mant_f64]),
        ir::Op::FrexpExp => all([v_frexp_exp_i16_f16, v_frexp_exp_i32_f32, v_frexp_exp_i32_f64]),
        ir::Op::Fract => all([v_fract_f16, v_fract_f32, v_fract_f64]),
        ir::Op::Fclass => all([v_cmp_class_f16, v_cmp_class_f32, v_cmp_class_f64]),
        ir::Op::NativeRcp => all([v_rcp_f16, v_rcp_f32, v_rcp_f64]),
        ir::Op::NativeRsqrt => all([v_rsq_f16, v_rsq_f32, v_rsq_f64]),
        ir::Op::NativeSqrt => all([v_sqrt_f16, v_sqrt_f32, v_sqrt_f64]),
        ir::Op::NativeExp2 => [Some(v_exp_f16), Some(v_exp_f32), None],
        ir::Op::NativeLog2 => [Some(v_log_f16), Some(v_log_f32), None],
        ir::Op::NativeSin => [Some(v_sin_f16), Some(v_sin_f32), None],
        ir::Op::NativeCos => [Some(v_cos_f16), Some(v_cos_f32), None],
        ir::Op::TrigPreop => [None, None, Some(v_trig_preop_f64)],
        _ => [None; 3],
    }
}

fn conversion(op: ir::Op, from: Scalar, to: Scalar) -> Option<Op> {
    use Scalar::*;
    let signed = matches!(op, ir::Op::Sitofp | ir::Op::Fptosi);
    let by_sign = |unsigned_op, signed_op| Some(if signed { signed_op } else { unsigned_op });
    match (from, to) {
        (F32, F16) => Some(Op::v_cvt_f16_f32),
        (F16, F32) => Some(Op::v_cvt_f32_f16),
        (F64, F32) => Some(Op::v_cvt_f32_f64),
        (F32, F64) => Some(Op::v_cvt_f64_f32),
        (I16, F16) => by_sign(Op::v_cvt_f16_u16, Op::v_cvt_f16_i16),
        (I32, F32) => by_sign(Op::v_cvt_f32_u32, Op::v_cvt_f32_i32),
        (I32, F64) => by_sign(Op::v_cvt_f64_u32, Op::v_cvt_f64_i32),
        (F16, I16) => by_sign(Op::v_cvt_u16_f16, Op::v_cvt_i16_f16),
        (F32, I32) => by_sign(Op::v_cvt_u32_f32, Op::v_cvt_i32_f32),
        (F64, I32) => by_sign(Op::v_cvt_u32_f64, Op::v_cvt_i32_f64),
        _ => None,
    }
}

/// The scalar unit's form of a vector instruction, on targets with scalar floats.
fn scalar_twin(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        v_add_f32 => s_add_f32,
        v_sub_f32 => s_sub_f32,
        v_mul_f32 => s_mul_f32,
        v_fma_f32 => s_fmac_f32,
        v_min_f32 => s_min_f32,
        v_max_f32 => s_max_f32,
        v_floor_f32 => s_floor_f32,
        v_ceil_f32 => s_ceil_f32,
        v_trunc_f32 => s_trunc_f32,
        v_rndne_f32 => s_rndne_f32,
        v_cvt_f16_f32 => s_cvt_f16_f32,
        v_cvt_f32_f16 => s_cvt_f32_f16,
        v_cvt_f32_u32 => s_cvt_f32_u32,
        v_cvt_f32_i32 => s_cvt_f32_i32,
        v_cvt_u32_f32 => s_cvt_u32_f32,
        v_cvt_i32_f32 => s_cvt_i32_f32,
        _ => return None,
    })
}

fn size_index(ty: Type) -> Option<usize> {
    [Type::F16, Type::F32, Type::F64].iter().position(|&float| float == ty)
}

/// Sources with their modifiers.
#[derive(Clone, Default)]
pub struct Signed {
    pub sources: SmallVec<[Source; 3]>,
    pub mods: Mods,
}

impl Selector<'_> {
    #[inline(never)]
    pub fn select_float(&mut self, node: &Node) -> Result<Words> {
        let Some(from) = node.args.first().map(|&arg| self.function.ty(arg)) else { return self.unsupported(node) };
        let op = match node.op {
            ir::Op::Fneg | ir::Op::Fabs | ir::Op::Copysign => return Ok(self.change_sign(node)),
            _ if from.is_vector() => None,
            ir::Op::Fconvert if node.ty == Type::BF16 => return Ok(smallvec![self.round_to_bf16([node.args[0]; 2])]),
            ir::Op::Fdiv if from.bits() >= 32 => return Ok(self.divide(node)),
            ir::Op::Fconvert | ir::Op::Uitofp | ir::Op::Sitofp | ir::Op::Fptoui | ir::Op::Fptosi => {
                conversion(node.op, from.scalar(), node.ty.scalar())
            }
            op => size_index(from).and_then(|index| vector_ops(op)[index]),
        };
        let Some(op) = op else { return self.unsupported(node) };
        let twin = scalar_twin(op).filter(|&twin| self.e.has(twin) && node.op != ir::Op::Canonicalize);
        let special = match twin.and_then(|twin| Some((twin, self.scalar_sources(node)?))) {
            Some((twin, sources)) => Some(self.e.word(twin, &sources)),
            None => self.mixed_precision(node).or_else(|| self.convert_byte(op, node)),
        };
        Ok(special.map_or_else(|| self.vector_float(op, node), |word| smallvec![word]))
    }

    fn vector_float(&mut self, mut op: Op, node: &Node) -> Words {
        let mut signed = match node.op {
            ir::Op::Canonicalize => self.signed_sources(&[node.args[0]; 2]),
            _ => self.signed_sources(&node.args),
        };
        if self.extremes_need_flushing(node.ty) {
            op = self.flush_for_extremes(op, node, &mut signed);
        }
        match (op, signed.sources.get(1)) {
            (Op::v_add_f64, _) if node.op == ir::Op::Fsub => signed.mods.neg ^= 2,
            (Op::v_ldexp_f16, Some(&Source::Word(power))) if !self.e.fits_signed(power, 16) => {
                signed.sources[1] =
                    self.e.word(Op::v_med3_i32, &[power.into(), (-64i32 as u32).into(), 64.into()]).into();
            }
            // It rounds twice and flushes denormals, and where `fma` is slow that is worth having.
            (Op::v_fma_f32, _)
                if node.op == ir::Op::Fmuladd
                    && self.job.mode.floats.f32 == Denormals::Flush
                    && !self.e.target.has_fast_fma_f32() =>
            {
                op = Op::v_mad_f32;
            }
            _ => {}
        }
        let result = self.float_result(op, &signed);
        let mut words = self.e.words_of(result);
        if op.zeroes_high_half(self.e.target) {
            self.e.note(words[0], 0xffff_0000, 1);
        }
        if op == Op::v_med3_f32 && self.extremes_need_flushing(Type::F32) {
            words[0] = self.e.word(Op::v_mul_f32, &[1f32.to_bits().into(), words[0].into()]);
        }
        if op == Op::v_frexp_exp_i16_f16 {
            words[0] = self.e.extend(words[0], 16, true);
        }
        words
    }

    /// gfx8's minimum, maximum and median ignore the denormal mode, so a multiplication by 1 has to do the flushing.
    pub fn extremes_need_flushing(&self, ty: Type) -> bool {
        !self.e.target.min_max_flush_denormals() && self.job.mode.floats.denormals(ty) != Denormals::Keep
    }

    fn flush_for_extremes(&mut self, op: Op, node: &Node, signed: &mut Signed) -> Op {
        use ir::Op::*;
        let (multiply, one) = match node.ty {
            Type::F16 => (Op::v_mul_f16, Source::from(0x3c00)),
            Type::F32 => (Op::v_mul_f32, 1f32.to_bits().into()),
            _ => (Op::v_mul_f64, pair_of(1f64.to_bits()).into()),
        };
        let flushes_results = self.job.mode.floats.denormals(node.ty).flushes_outputs();
        if node.op == Canonicalize {
            signed.sources[0] = one;
            (signed.mods.neg, signed.mods.abs) = (signed.mods.neg & 2, signed.mods.abs & 2);
            return multiply;
        }
        for (slot, &arg) in node.args.iter().enumerate().filter(|_| matches!(node.op, Fmin | Fmax)) {
            let is_flushed = match (signed.sources[slot], self.function[self.strip_signs(arg).0].op) {
                (Source::Word(Word::Const(bits)), _) if node.ty == Type::F32 => !f32::from_bits(bits).is_subnormal(),
                (
                    _,
                    Fadd | Fsub | Fmul | Fdiv | Fma | Fmuladd | Fmin | Fmax | Canonicalize | Fconvert | Uitofp | Sitofp,
                ) => flushes_results,
                _ => false,
            };
            if !is_flushed {
                signed.sources[slot] = self.e.alu(multiply, &[one, signed.sources[slot]]).into();
            }
        }
        op
    }

    fn float_result(&mut self, op: Op, signed: &Signed) -> Operand {
        self.e.alu_with(op, &signed.sources, signed.mods)[0]
    }

    fn scalar_sources(&mut self, node: &Node) -> Option<SmallVec<[Source; 3]>> {
        let words: SmallVec<[Word; 3]> = node.args.iter().map(|&arg| self.word(arg)).collect();
        self.e.all_scalar(&words).then(|| words.into_iter().map(Source::Word).collect())
    }

    /// `value` without the negations and absolute values around it, and whether they amount to each.
    fn strip_signs(&self, mut value: Value) -> (Value, bool, bool) {
        let (mut neg, mut abs) = (false, false);
        loop {
            match self.function[value].op {
                ir::Op::Fneg => neg ^= !abs,
                ir::Op::Fabs => abs = true,
                _ => return (value, neg, abs),
            }
            value = self.function[value].args[0];
        }
    }

    pub fn signed_sources(&mut self, args: &[Value]) -> Signed {
        let mut signed = Signed::default();
        for (slot, &arg) in args.iter().enumerate() {
            let (value, neg, abs) = self.strip_signs(arg);
            signed.mods.neg |= u8::from(neg) << slot;
            signed.mods.abs |= u8::from(abs) << slot;
            signed.sources.push(match self.function.ty(value).bits() {
                64 => self.pair(value).into(),
                bits => {
                    let word = self.word(value);
                    self.e.low_bits_source(word, bits).into()
                }
            });
        }
        signed
    }

    fn change_sign(&mut self, node: &Node) -> Words {
        let bits = node.ty.lane_bits();
        let sign = Word::Const(if bits == 16 && node.ty.is_vector() { 0x8000_8000 } else { 1 << ((bits - 1) % 32) });
        let sign_bits = sign.constant().unwrap_or(0);
        let (value, neg, abs) = self.strip_signs(node.args[0]);
        let mut words = self.words(value);
        let signs = node.args.get(1).map(|&arg| self.words(arg));
        for index in (0..words.len()).filter(|index| bits < 64 || index % 2 == 1) {
            let word = words[index];
            words[index] = match (&signs, node.op, neg, abs) {
                (Some(signs), ..) => self.e.blend(!sign_bits, word, signs[index]),
                (_, ir::Op::Fneg, false, false) => self.e.xor(word, sign),
                (_, ir::Op::Fneg, false, true) => self.e.or(word, sign),
                (_, ir::Op::Fneg, true, false) => word,
                _ => self.e.and(word, Word::Const(!sign_bits)),
            };
        }
        words
    }

    /// `f32` arithmetic that widens its `f16` operands itself.
    fn mixed_precision(&mut self, node: &Node) -> Option<Word> {
        let op = match node.op {
            // The manuals do not say that these instructions flush what they widen.
            _ if node.ty != Type::F32 || self.job.mode.floats.f16_f64.flushes_inputs() => return None,
            ir::Op::Fadd | ir::Op::Fsub | ir::Op::Fmul | ir::Op::Fma | ir::Op::Fmuladd
                if self.e.target.has_fma_mix() =>
            {
                Op::v_fma_mix_f32
            }
            ir::Op::Fmuladd if self.e.target.has_mad_mix() && self.job.mode.floats.f32 == Denormals::Flush => {
                Op::v_mad_mix_f32
            }
            _ => return None,
        };
        let widened = |&arg: &Value| {
            let operand = &self.function[self.strip_signs(arg).0];
            operand
                .args
                .first()
                .copied()
                .filter(|&half| operand.op == ir::Op::Fconvert && self.function.ty(half) == Type::F16)
        };
        let halves: SmallVec<[Option<Value>; 3]> = node.args.iter().map(widened).collect();
        halves.iter().flatten().next()?;
        let mut signed = self.signed_sources(&node.args);
        for (slot, half) in halves.into_iter().enumerate().filter_map(|(slot, half)| Some((slot, half?))) {
            let word = self.word(half);
            let (word, is_high) = self.half_source(word);
            signed.sources[slot] = word.into();
            signed.mods.mix_f16 |= 1 << slot;
            signed.mods.op_sel |= u8::from(is_high) << slot;
        }
        // A constant in an f16 source would be read by other rules than it was encoded by.
        if (0..node.args.len()).any(|slot| {
            signed.mods.mix_f16 >> slot & 1 == 1 && !matches!(signed.sources[slot], Source::Word(Word::Reg(_)))
        }) {
            return None;
        }
        match node.op {
            // Adding -0 keeps the sign of a zero product.
            ir::Op::Fmul => {
                signed.sources.push(0.into());
                signed.mods.neg |= 4;
            }
            ir::Op::Fadd | ir::Op::Fsub => {
                signed.sources.insert(1, 1f32.to_bits().into());
                let Mods { neg, abs, mix_f16, op_sel, .. } = &mut signed.mods;
                [neg, abs, mix_f16, op_sel].into_iter().for_each(|mask| *mask = *mask & 1 | (*mask & 2) << 1);
                signed.mods.neg ^= u8::from(node.op == ir::Op::Fsub) << 2;
            }
            _ => {}
        }
        let result = self.float_result(op, &signed);
        Some(self.e.word_of(result))
    }

    /// The register that holds the low half of `word`, and whether it is the high half there.
    pub fn half_source(&self, word: Word) -> (Word, bool) {
        match self.e.byte_source(word, 16) {
            (source, byte @ (0 | 2)) => (source, byte == 2),
            _ => (word, false),
        }
    }

    fn convert_byte(&mut self, op: Op, node: &Node) -> Option<Word> {
        let word = matches!(op, Op::v_cvt_f32_u32 | Op::v_cvt_f32_i32).then(|| self.word(node.args[0]))?;
        let Origin::Field(field) = self.e.origin(word) else { return None };
        let ops = [Op::v_cvt_f32_ubyte0, Op::v_cvt_f32_ubyte1, Op::v_cvt_f32_ubyte2, Op::v_cvt_f32_ubyte3];
        let is_byte = field.bits == 8 && field.offset % 8 == 0 && !field.signed;
        is_byte.then(|| self.e.word(ops[usize::from(field.offset / 8)], &[field.of.into()]))
    }

    pub fn compare_floats(&mut self, node: &Node) -> Result<Bool> {
        let Some(size) = size_index(self.function.ty(node.args[0])) else { return self.unsupported(node) };
        let op = match node.op {
            ir::Op::Fcmp(cond) => {
                let (cond, number) = (Cond::ALL[cond as usize], [Number::F16, Number::F32, Number::F64][size]);
                if let Some(op) = Op::s_cmp(cond, number).filter(|&op| self.e.has(op) && number == Number::F32)
                    && let Some(sources) = self.scalar_sources(node)
                {
                    return Ok(self.e.scalar_bool(Recipe::One(op, [sources[0], sources[1]])));
                }
                Op::v_cmp(cond, number)
            }
            op => vector_ops(op)[size],
        };
        let Some(op) = op else { return self.unsupported(node) };
        let signed = self.signed_sources(&node.args);
        Ok(Holder::Mask(self.float_result(op, &signed)).into())
    }
}
