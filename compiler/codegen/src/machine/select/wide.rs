//! Integer arithmetic on two dwords.

use amdc_isa::{self as isa, Mods, Op};

use super::emitter::Emitter;
use super::word::{Pair, Word, pair_constant, pair_of};

/// A 64-bit value that is the product of two 32-bit ones.
#[derive(Clone, Copy)]
pub struct Product {
    pub factors: [Word; 2],
    pub signed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right { signed: bool },
}

impl Emitter<'_> {
    /// 0 or -1, after the sign of `word`.
    pub fn sign_of(&mut self, word: Word) -> Word {
        if self.sign_bits(word) == 32 { word } else { self.field(word, 31, 1, true) }
    }

    pub fn add_wide(&mut self, a: Pair, b: Pair) -> Pair {
        let (a, b) = if a[0].constant().is_some() { (b, a) } else { (a, b) };
        if let Some((a, b)) = pair_constant(a).zip(pair_constant(b)) {
            return pair_of(a.wrapping_add(b));
        } else if b[0] == Word::ZERO {
            return [a[0], self.add(a[1], b[1])];
        }
        let is_whole = |pair: Pair| pair_constant(pair).is_some() || pair.iter().all(|&word| word.constant().is_none());
        let is_unmixed = |pair: Pair| is_whole(pair) && self.is_scalar(pair[0]) == self.is_scalar(pair[1]);
        match self.all_scalar(&[a[0], a[1], b[0], b[1]]) {
            true if self.has(Op::s_add_nc_u64) && is_whole(a) && is_whole(b) => {
                self.pair(Op::s_add_nc_u64, &[a.into(), b.into()])
            }
            false if self.has(Op::v_lshl_add_u64) && is_unmixed(a) && is_unmixed(b) => {
                self.pair(Op::v_lshl_add_u64, &[a.into(), 0.into(), b.into()])
            }
            _ => self.carry_chain([Op::s_add_u32, Op::s_addc_u32], [Op::v_add_co_u32, Op::v_add_co_ci_u32], b, a),
        }
    }

    pub fn sub_wide(&mut self, a: Pair, b: Pair) -> Pair {
        match pair_constant(b) {
            Some(b) => self.add_wide(a, pair_of(b.wrapping_neg())),
            None if b[0] == Word::ZERO => [a[0], self.sub(a[1], b[1])],
            None => self.carry_chain([Op::s_sub_u32, Op::s_subb_u32], [Op::v_sub_co_u32, Op::v_sub_co_ci_u32], a, b),
        }
    }

    fn carry_chain(&mut self, scalar: [Op; 2], vector: [Op; 2], a: Pair, b: Pair) -> Pair {
        let halves = if self.all_scalar(&[a[0], a[1], b[0], b[1]]) {
            // Both are prepared first, so that no copy comes between them.
            let insts =
                [0, 1].map(|half| self.prepare(scalar[half], &[a[half].into(), b[half].into()], Mods::default()));
            insts.map(|inst| self.push(inst))
        } else {
            let low = self.alu(vector[0], &[a[0].into(), b[0].into()]);
            let definition = self.definition(self.kernel.regs(&low)[0]).expect("an instruction defines it");
            let carry = self.kernel.inst(definition).def(1);
            [low, self.alu(vector[1], &[a[1].into(), b[1].into(), carry.into()])]
        };
        halves.map(|half| self.word_of(half))
    }

    /// `product + addend`.
    pub fn multiply_add(&mut self, product: Product, addend: Pair) -> Pair {
        let Product { factors: [a, b], signed } = product;
        if self.all_scalar(&[a, b]) && self.has(Op::s_mul_hi_u32) {
            let product = [self.mul(a, b, 32), self.mul_high(a, b, signed)];
            return self.add_wide(product, addend);
        }
        let op = if signed { Op::v_mad_i64_i32 } else { Op::v_mad_u64_u32 };
        let mut inst = self.prepare(op, &[a.into(), b.into(), addend.into()], Mods::default());
        // On gfx11 the instruction reads its sources again after it has written the low dword.
        inst.early_clobber = self.target.has_mad64_overlap_bug();
        if self.target.has_null() {
            inst.defs[1] = isa::Operand::Null.into();
        }
        let result = self.push(inst);
        self.pair_of(result)
    }

    /// `a * b + addend`.
    pub fn mul_wide(&mut self, a: Pair, b: Pair, addend: Pair) -> Pair {
        let is_scalar = self.all_scalar(&[a[0], a[1], b[0], b[1]]);
        if is_scalar && self.has(Op::s_mul_u64) {
            let product = self.pair(Op::s_mul_u64, &[a.into(), b.into()]);
            return self.add_wide(product, addend);
        }
        let [low, mut high] = self.multiply_add(Product { factors: [a[0], b[0]], signed: false }, addend);
        for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
            let cross = self.mul(x, y, 32);
            high = self.add(high, cross);
        }
        [low, high]
    }

    /// Shifts count modulo 64. With `by_halves`, a constant count gives an instruction for each half, of which the
    /// caller needs only one.
    pub fn shift_wide(&mut self, shift: Shift, a: Pair, count: Word, by_halves: bool) -> Pair {
        let [low, high] = a;
        let by_halves =
            by_halves || a.iter().any(|word| word.constant().is_some()) || self.is_scalar(low) != self.is_scalar(high);
        let signed = shift == Shift::Right { signed: true };
        match (count.constant().map(|count| count % 64), shift) {
            (Some(0), _) => return a,
            (Some(count @ 32..), Shift::Left) => return [Word::ZERO, self.shl(low, Word::Const(count - 32))],
            (Some(count @ 32..), _) => {
                let fill = if signed { self.sign_of(high) } else { Word::ZERO };
                return [self.shr(high, Word::Const(count - 32), signed), fill];
            }
            (Some(bits), Shift::Left) if by_halves => {
                return [self.shl(low, count), self.funnel_shift(high, low, Word::Const(32 - bits))];
            }
            (Some(_), _) if by_halves => return [self.funnel_shift(high, low, count), self.shr(high, count, signed)],
            _ => {}
        }
        let (scalar, reversed) = match shift {
            Shift::Left => (Op::s_lshl_b64, Op::v_lshlrev_b64),
            Shift::Right { signed: false } => (Op::s_lshr_b64, Op::v_lshrrev_b64),
            Shift::Right { signed: true } => (Op::s_ashr_i64, Op::v_ashrrev_i64),
        };
        let count = self.low_bits_source(count, 6);
        if self.all_scalar(&[low, high, count]) {
            self.pair(scalar, &[a.into(), count.into()])
        } else {
            self.pair(reversed, &[count.into(), a.into()])
        }
    }
}
