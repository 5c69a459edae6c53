//! Integer operations of the IR, on scalars of 8 to 64 bits.

use amdc_ir::{self as ir, Flags, IntCond, Node, Result, Value};
use amdc_isa::{Mods, Op};
use smallvec::smallvec;

use super::Selector;
use super::condition::{Bool, Holder};
use super::values::Words;
use super::wide::{Product, Shift};
use super::word::{Origin, Pair, Word};

impl Selector<'_> {
    pub fn select_integer(&mut self, value: Value, node: &Node) -> Result<Words> {
        match node.op {
            ir::Op::And | ir::Op::Or | ir::Op::Xor => {
                let (a, b) = (self.words(node.args[0]), self.words(node.args[1]));
                let combine = |(a, b)| match node.op {
                    ir::Op::And => self.e.and(a, b),
                    ir::Op::Or => self.e.or(a, b),
                    _ => self.e.xor(a, b),
                };
                Ok(a.into_iter().zip(b).map(combine).collect())
            }
            _ if node.ty.is_vector() => self.unsupported(node),
            ir::Op::Zext | ir::Op::Sext => Ok(self.extension(node)),
            ir::Op::Clz | ir::Op::Ctz | ir::Op::Popcount if node.ty.bits() >= 32 => Ok(self.count_bits(node)),
            _ if node.ty.bits() == 64 => {
                self.wide_integer(value, node).map(|[low, high]| Words::from_buf_and_len([low, high, low, high], 2))
            }
            _ => Ok(super::values::one_word(self.narrow_integer(node)?)),
        }
    }

    fn extension(&mut self, node: &Node) -> Words {
        let (from, signed) = (self.function.ty(node.args[0]), node.op == ir::Op::Sext);
        let low = if from.is_bool() {
            let condition = self.bool(node.args[0]);
            self.e.choose(condition, &[Word::Const(if signed { u32::MAX } else { 1 })], &[Word::ZERO])[0]
        } else {
            let word = self.word(node.args[0]);
            self.e.extend(word, from.bits(), signed)
        };
        match node.ty.bits() {
            64 => smallvec![low, if signed { self.e.sign_of(low) } else { Word::ZERO }],
            _ => smallvec![low],
        }
    }

    fn count_bits(&mut self, node: &Node) -> Words {
        let mut words = self.words(node.args[0]);
        let count = if node.op != ir::Op::Popcount {
            let found = self.e.find_bit(&words, node.op == ir::Op::Clz);
            if node.flags.has(Flags::NONZERO) { found } else { self.e.umin(found, Word::Const(node.ty.bits())) }
        } else if let [low @ Word::Reg(_), high @ Word::Reg(_)] = words[..]
            && self.e.all_scalar(&words)
        {
            self.e.word(Op::s_bcnt1_i32_b64, &[[low, high].into()])
        } else {
            words.iter().fold(Word::ZERO, |sum, &word| self.e.popcount(word, sum))
        };
        words.fill(Word::ZERO);
        words[0] = count;
        words
    }

    fn narrow_integer(&mut self, node: &Node) -> Result<Word> {
        use ir::Op::*;
        let bits = node.ty.bits();
        let a = self.word(node.args[0]);
        let b = node.args.get(1).map_or(Word::Undef, |&arg| self.word(arg));
        // A constant with its sign extended is more often an inline one.
        let small = if b.constant().is_some() { self.e.extend(b, bits, true) } else { b };
        Ok(match node.op {
            Iadd | Isub if let Some(sum) = self.add_condition(node) => sum,
            Imul if let Some(product) = self.multiply_by_condition(node) => product,
            Iadd | PtrAdd => self.e.add(a, small),
            Isub => self.e.sub(a, small),
            Imul => self.e.mul(a, small, bits),
            Shl | Ushr | Sshr => self.narrow_shift(node, a, b),
            Umin | Umax | Smin | Smax => self.narrow_extreme(node, a, b),
            _ if bits != 32 => return self.unsupported(node),
            Umulhi | Smulhi => self.e.mul_high(a, b, node.op == Smulhi),
            Fshr => {
                let count = self.word(node.args[2]);
                self.e.funnel_shift(a, b, count)
            }
            Iabs => self.e.abs(a),
            Bitreverse => self.e.either(Op::s_brev_b32, Op::v_bfrev_b32, &[a]),
            Bswap => self.e.word(Op::v_perm_b32, &[0.into(), a.into(), 0x0001_0203.into()]),
            _ => {
                let op = match node.op {
                    UaddSat => Op::v_add_nc_u32,
                    UsubSat => Op::v_sub_nc_u32,
                    SaddSat => Op::v_add_nc_i32,
                    _ => Op::v_sub_nc_i32,
                };
                if !self.e.has(op) {
                    return self.unsupported(node);
                }
                let [result, _] = self.e.alu_with(op, &[a.into(), b.into()], Mods { clamp: true, ..Mods::default() });
                self.e.word_of(result)
            }
        })
    }

    /// Adds or subtracts an extended `bool` as a carry.
    fn add_condition(&mut self, node: &Node) -> Option<Word> {
        let is_condition = |&slot: &usize| {
            let operand = &self.function[node.args[slot]];
            matches!(operand.op, ir::Op::Zext | ir::Op::Sext) && self.function.ty(operand.args[0]).is_bool()
        };
        let slot = (usize::from(node.op == ir::Op::Isub)..2).find(is_condition)?;
        let extension = &self.function[node.args[slot]];
        let Bool { holder: Holder::Mask(mask), negated } = self.bool(extension.args[0]) else { return None };
        let adds = (node.op == ir::Op::Iadd) == (extension.op == ir::Op::Zext);
        // x + !c is x - (-1) - c, and x - !c is x + (-1) + c.
        let op = if adds != negated { Op::v_add_co_ci_u32 } else { Op::v_sub_co_ci_u32 };
        let other = self.word(node.args[1 - slot]);
        Some(self.e.word(op, &[other.into(), if negated { u32::MAX } else { 0 }.into(), mask.into()]))
    }

    fn multiply_by_condition(&mut self, node: &Node) -> Option<Word> {
        let is_condition = |operand: &Node| operand.op == ir::Op::Zext && self.function.ty(operand.args[0]).is_bool();
        let slot = (0..2).find(|&slot| is_condition(&self.function[node.args[slot]]))?;
        let (condition, other) = (self.bool(self.function[node.args[slot]].args[0]), self.word(node.args[1 - slot]));
        Some(self.e.choose(condition, &[other], &[Word::ZERO])[0])
    }

    fn narrow_shift(&mut self, node: &Node, a: Word, count: Word) -> Word {
        let (bits, signed) = (node.ty.bits(), node.op == ir::Op::Sshr);
        match (node.op, count.constant().map(|count| count % bits)) {
            (ir::Op::Shl, Some(count)) => {
                return self.e.shl(self.e.low_bits_source(a, bits - count), Word::Const(count));
            }
            (_, Some(count)) => return self.e.field(a, count, bits - count, signed),
            (op, None) if bits == 16 && !self.e.all_scalar(&[a, count]) => {
                let op = match op {
                    ir::Op::Shl => Op::v_lshlrev_b16,
                    ir::Op::Ushr => Op::v_lshrrev_b16,
                    _ => Op::v_ashrrev_i16,
                };
                return self.half_result(op, [self.e.low_bits_source(count, 4), a]);
            }
            _ => {}
        }
        let count = if bits == 32 { count } else { self.e.extend(count, bits.ilog2(), false) };
        if node.op == ir::Op::Shl {
            return self.e.shl(a, count);
        }
        let a = self.e.extend(a, bits, signed);
        self.e.shr(a, count, signed)
    }

    fn narrow_extreme(&mut self, node: &Node, a: Word, b: Word) -> Word {
        let (scalar, vector, half) = match node.op {
            ir::Op::Umin => (Op::s_min_u32, Op::v_min_u32, Op::v_min_u16),
            ir::Op::Umax => (Op::s_max_u32, Op::v_max_u32, Op::v_max_u16),
            ir::Op::Smin => (Op::s_min_i32, Op::v_min_i32, Op::v_min_i16),
            _ => (Op::s_max_i32, Op::v_max_i32, Op::v_max_i16),
        };
        let (bits, signed) = (node.ty.bits(), matches!(node.op, ir::Op::Smin | ir::Op::Smax));
        if bits == 16 && !self.e.all_scalar(&[a, b]) {
            return self.half_result(half, [b, a]);
        }
        let (a, b) = (self.e.extend(a, bits, signed), self.e.extend(b, bits, signed));
        let result = self.e.either(scalar, vector, &[b, a]);
        let zeros = !super::word::low_mask(32 - (self.e.zeros(a) & self.e.zeros(b)).leading_ones());
        self.e.note(result, zeros, self.e.sign_bits(a).min(self.e.sign_bits(b)))
    }

    fn half_result(&mut self, op: Op, words: [Word; 2]) -> Word {
        let result = self.e.word(op, &words.map(|word| self.e.low_bits_source(word, 16).into()));
        self.e.note(result, if op.zeroes_high_half(self.e.target) { 0xffff_0000 } else { 0 }, 1)
    }

    fn wide_integer(&mut self, value: Value, node: &Node) -> Result<Pair> {
        use ir::Op::*;
        let &[left, right] = &node.args[..] else { return self.unsupported(node) };
        let (a, b) = (self.pair(left), self.pair(right));
        let known_high =
            self.job.facts.get(value).is_some_and(|facts| (facts.known.zero | facts.known.one) >> 32 == 0xffff_ffff);
        let only_low = known_high || !self.values.high_is_used(value);
        Ok(match node.op {
            Iadd | PtrAdd if only_low => [self.e.add(a[0], b[0]), Word::Undef],
            Isub if only_low => [self.e.sub(a[0], b[0]), Word::Undef],
            Imul if only_low => [self.e.mul(a[0], b[0], 32), Word::Undef],
            Iadd | PtrAdd => self.sum(left, right),
            Isub => self.e.sub_wide(a, b),
            Imul => self.wide_product(value, [Word::ZERO; 2]),
            Shl => self.e.shift_wide(Shift::Left, a, b[0], only_low),
            Ushr | Sshr => self.e.shift_wide(Shift::Right { signed: node.op == Sshr }, a, b[0], only_low),
            Umin | Umax | Smin | Smax => {
                let cond = if matches!(node.op, Umin | Umax) { IntCond::Ult } else { IntCond::Slt };
                let take_first = self.compare_integers(cond, left, right).negated_if(matches!(node.op, Umax | Smax));
                let result = self.e.choose(take_first, &a, &b);
                [result[0], result[1]]
            }
            _ => return self.unsupported(node),
        })
    }

    /// A 64-bit sum. One multiply-add does the work of extending an index, scaling it and adding it to a base.
    fn sum(&mut self, left: Value, right: Value) -> Pair {
        for (term, other) in [(right, left), (left, right)] {
            let (node, term_words, addend) = (&self.function[term], self.pair(term), self.pair(other));
            if self.e.all_scalar(&term_words) || term_words[1] == Word::ZERO && !self.adds_by_multiplying(addend) {
                continue;
            }
            let is_only_use = self.values.uses(term) == 1 && self.is_in_this_loop(term_words[0]);
            if node.op == ir::Op::Imul && is_only_use {
                return self.wide_product(term, addend);
            } else if let Some(product) = self.as_scaled_index(term) {
                return self.e.multiply_add(product, addend);
            } else if let (ir::Op::Shl, Some(count @ 1..=4)) =
                (node.op, node.args.last().and_then(|&count| self.function.as_const(count)))
                && self.e.has(Op::v_lshl_add_u64)
            {
                let shifted = self.pair(node.args[0]);
                return self.e.pair(Op::v_lshl_add_u64, &[shifted.into(), (count as u32).into(), addend.into()]);
            }
        }
        let (a, b) = (self.pair(left), self.pair(right));
        self.e.add_wide(a, b)
    }

    /// Whether adding a dword to `addend` by a carry chain would first need its high half copied to a VGPR.
    fn adds_by_multiplying(&self, addend: Pair) -> bool {
        matches!(addend[1], Word::Reg(_)) && self.e.all_scalar(&addend) && !self.e.target.has_vop3_literal()
    }

    fn is_in_this_loop(&self, word: Word) -> bool {
        let layout = self.e.layout;
        matches!(word, Word::Reg(reg) if layout[self.e.tables.facts[reg].block].header == layout[self.e.block].header)
    }

    /// The low dword of a 64-bit value, if extending that gives the value; and whether the extension is signed.
    fn as_extended(&mut self, value: Value) -> Option<(Word, bool)> {
        let [low, high] = self.pair(value);
        (high == Word::ZERO || self.fits_i32(value)).then_some((low, high != Word::ZERO))
    }

    fn as_scaled_index(&mut self, value: Value) -> Option<Product> {
        let node = &self.function[value];
        let count = node.args.last().and_then(|&count| self.function.as_const(count));
        let (index, scale) = match (node.op, count) {
            (ir::Op::Shl, Some(count @ 0..31)) if self.pair(value)[1] != Word::ZERO => (node.args[0], 1 << count),
            _ => (value, 1),
        };
        let (index, signed) = self.as_extended(index)?;
        let factors = match self.e.origin(index) {
            Origin::Shifted(of, count @ ..=6)
                if scale == 1 && !signed && self.e.fits_unsigned(of, 32 - u32::from(count)) =>
            {
                [of, Word::Const(1 << count)]
            }
            _ => [index, Word::Const(scale)],
        };
        Some(Product { factors, signed })
    }

    fn wide_product(&mut self, product: Value, addend: Pair) -> Pair {
        let factors = [0, 1].map(|slot| self.function[product].args[slot]);
        let [a, b] = factors.map(|factor| self.pair(factor));
        let is_unsigned = a[1] == Word::ZERO && b[1] == Word::ZERO;
        if is_unsigned || factors.iter().all(|&factor| self.fits_i32(factor)) {
            return self.e.multiply_add(Product { factors: [a[0], b[0]], signed: !is_unsigned }, addend);
        }
        self.e.mul_wide(a, b, addend)
    }

    pub fn compare_integers(&mut self, cond: IntCond, left: Value, right: Value) -> Bool {
        let bits = self.function.ty(left).bits();
        if bits == 64 && !(self.fits_i32(left) && self.fits_i32(right)) {
            let (a, b) = (self.pair(left), self.pair(right));
            return self.e.compare_wide(cond, a, b);
        }
        let (a, b) = (self.word(left), self.word(right));
        self.e.compare(cond, a, b, bits.min(32))
    }
}
