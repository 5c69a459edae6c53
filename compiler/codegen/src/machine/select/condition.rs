//! The forms that a `bool` takes, and the instructions that make, combine and use them.

use amdc_ir::IntCond;
use amdc_isa::{self as isa, Cond, Mods, Number, Op};
use smallvec::SmallVec;

use super::emitter::Emitter;
use super::word::{Pair, Source, Word};
use crate::machine::mir::{Draft, Operand, Test};

/// How to put a uniform condition in SCC. It is done again for each reader, so SCC never has to be kept.
#[derive(Clone, Copy, Debug)]
pub enum Recipe {
    /// One instruction: a compare, or logic that sets SCC if its result is not zero.
    One(Op, [Source; 2]),
    /// The borrow of a 64-bit subtraction.
    Below(Pair, Pair),
}

#[derive(Clone, Copy, Debug)]
pub enum Holder {
    False,
    /// Uniform. The mask has all bits set or none.
    Scalar(Recipe, Operand),
    /// A lane mask. Its bits mean nothing in lanes that were inactive.
    Mask(Operand),
    /// A VGPR with 0 or 1, for a value that lanes set at different times.
    Lane(Word),
}

#[derive(Clone, Copy, Debug)]
pub struct Bool {
    pub holder: Holder,
    pub negated: bool,
}

impl Bool {
    pub fn constant(value: bool) -> Bool {
        Bool { holder: Holder::False, negated: value }
    }

    pub fn negated_if(self, flip: bool) -> Bool {
        Bool { negated: self.negated != flip, ..self }
    }
}

impl From<Holder> for Bool {
    fn from(holder: Holder) -> Bool {
        Bool { holder, negated: false }
    }
}

impl std::ops::Not for Bool {
    type Output = Bool;

    fn not(self) -> Bool {
        self.negated_if(true)
    }
}

impl Emitter<'_> {
    fn set_scc(&mut self, recipe: Recipe) {
        let steps: SmallVec<[(Op, [Source; 2]); 2]> = match recipe {
            Recipe::One(op, sources) => [(op, sources)].into_iter().collect(),
            Recipe::Below(a, b) => {
                [(Op::s_sub_u32, [a[0].into(), b[0].into()]), (Op::s_subb_u32, [a[1].into(), b[1].into()])].into()
            }
        };
        let insts: SmallVec<[Draft; 2]> =
            steps.iter().map(|(op, sources)| self.prepare(*op, sources, Mods::default())).collect();
        insts.into_iter().for_each(|inst| _ = self.push(inst));
    }

    pub fn scalar_bool(&mut self, recipe: Recipe) -> Bool {
        let op = self.for_mask(Op::s_cselect_b32, Op::s_cselect_b64);
        let select = self.prepare(op, &[isa::Operand::Int(-1).into(), isa::Operand::Int(0).into()], Mods::default());
        self.set_scc(recipe);
        Holder::Scalar(recipe, self.push(select)).into()
    }

    /// The uniform condition that a mask of all ones or all zeros stands for.
    pub fn bool_of_full_mask(&mut self, mask: Operand) -> Bool {
        Holder::Scalar(Recipe::One(Op::s_cmp_lg_u32, [self.word_of(mask).into(), 0.into()]), mask).into()
    }

    /// A uniform `value` in its scalar form.
    pub fn scalar_form(&mut self, value: Bool) -> Bool {
        if matches!(value.holder, Holder::False | Holder::Scalar(..)) {
            return value;
        }
        let active = self.ballot(value);
        let op = self.for_mask(Op::s_cmp_lg_u32, Op::s_cmp_lg_u64);
        self.scalar_bool(Recipe::One(op, [active.into(), isa::Operand::Int(0).into()]))
    }

    /// The mask of `value`, leaving aside whether it is negated.
    fn raw_mask(&mut self, value: Bool) -> Operand {
        match value.holder {
            Holder::False => self.alu(self.for_mask(Op::s_mov_b32, Op::s_mov_b64), &[isa::Operand::Int(0).into()]),
            Holder::Scalar(_, mask) | Holder::Mask(mask) => mask,
            Holder::Lane(word) => self.alu(Op::v_cmp_ne_u32, &[0.into(), word.into()]),
        }
    }

    /// A lane mask that is set where `value` is true.
    pub fn mask(&mut self, value: Bool) -> Operand {
        if let Holder::False = value.holder {
            let bits = isa::Operand::Int(-i8::from(value.negated));
            return self.alu_with(self.for_mask(Op::s_mov_b32, Op::s_mov_b64), &[bits.into()], Mods::default())[0];
        }
        let mask = self.raw_mask(value);
        if value.negated { self.alu(self.for_mask(Op::s_not_b32, Op::s_not_b64), &[mask.into()]) } else { mask }
    }

    fn is_compare(&self, mask: Operand) -> bool {
        let definition = self.definition(self.kernel.regs(&mask)[0]);
        definition.and_then(|id| self.kernel[id].info()).is_some_and(|info| info.defs[0] == isa::Type::Mask)
    }

    /// A lane mask that is set in the active lanes where `value` is true, and in no other.
    pub fn ballot(&mut self, value: Bool) -> Operand {
        if let Holder::False = value.holder {
            let bits = if value.negated { self.exec() } else { isa::Operand::Int(0).into() };
            return self.alu_with(self.for_mask(Op::s_mov_b32, Op::s_mov_b64), &[bits.into()], Mods::default())[0];
        }
        let mask = self.raw_mask(value);
        if !value.negated && self.is_compare(mask) && self.tables.facts[self.kernel.regs(&mask)[0]].block == self.block
        {
            return mask;
        }
        let op = match value.negated {
            false => self.for_mask(Op::s_and_b32, Op::s_and_b64),
            true => self.for_mask(Op::s_and_not1_b32, Op::s_and_not1_b64),
        };
        self.alu_with(op, &[self.exec().into(), mask.into()], Mods::default())[0]
    }

    /// What a branch on `value` tests, and whether the branch is taken when the test fails.
    pub fn branch_test(&mut self, value: Bool, diverges: bool) -> (Test, bool) {
        let test = match value.holder {
            _ if diverges => Test::Lanes(self.raw_mask(value)),
            Holder::Scalar(recipe, _) => {
                self.set_scc(recipe);
                Test::Scc
            }
            Holder::Mask(mask) if self.is_compare(mask) => Test::Vcc(mask),
            _ => {
                let mask = self.raw_mask(value);
                self.set_scc(Recipe::One(
                    self.for_mask(Op::s_and_b32, Op::s_and_b64),
                    [self.exec().into(), mask.into()],
                ));
                Test::Scc
            }
        };
        (test, value.negated)
    }

    pub fn and_bools(&mut self, a: Bool, b: Bool) -> Bool {
        match (a.holder, b.holder) {
            (Holder::False, _) => {
                if a.negated {
                    b
                } else {
                    a
                }
            }
            (_, Holder::False) => {
                if b.negated {
                    a
                } else {
                    b
                }
            }
            _ => match (a.negated, b.negated) {
                (false, false) => self.logic(Op::s_and_b32, Op::s_and_b64, a, b),
                (false, true) => self.logic(Op::s_and_not1_b32, Op::s_and_not1_b64, a, b),
                (true, false) => self.logic(Op::s_and_not1_b32, Op::s_and_not1_b64, b, a),
                (true, true) => !self.logic(Op::s_or_b32, Op::s_or_b64, a, b),
            },
        }
    }

    pub fn or_bools(&mut self, a: Bool, b: Bool) -> Bool {
        !self.and_bools(!a, !b)
    }

    pub fn xor_bools(&mut self, a: Bool, b: Bool) -> Bool {
        match (a.holder, b.holder) {
            (Holder::False, _) => b.negated_if(a.negated),
            (_, Holder::False) => a.negated_if(b.negated),
            _ => self.logic(Op::s_xor_b32, Op::s_xor_b64, a, b).negated_if(a.negated != b.negated),
        }
    }

    /// Combines the raw masks.
    fn logic(&mut self, narrow: Op, wide: Op, a: Bool, b: Bool) -> Bool {
        let op = self.for_mask(narrow, wide);
        let sources = [self.raw_mask(a).into(), self.raw_mask(b).into()];
        let mask = self.alu(op, &sources);
        match (a.holder, b.holder) {
            (Holder::Scalar(..), Holder::Scalar(..)) => Holder::Scalar(Recipe::One(op, sources), mask).into(),
            _ => Holder::Mask(mask).into(),
        }
    }

    /// `yes` where `condition` holds and `no` elsewhere, word by word.
    pub fn choose(&mut self, condition: Bool, yes: &[Word], no: &[Word]) -> SmallVec<[Word; 4]> {
        let (yes, no) = if condition.negated { (no, yes) } else { (yes, no) };
        match condition.holder {
            Holder::False => return no.into(),
            Holder::Lane(word) if yes == [Word::Const(1)] && no == [Word::ZERO] => return [word].into_iter().collect(),
            Holder::Scalar(recipe, _) if self.all_scalar(yes) && self.all_scalar(no) => {
                return self.choose_scalar(recipe, yes, no);
            }
            _ => {}
        }
        let mask = self.raw_mask(condition);
        let choose = |(&yes, &no): (&Word, &Word)| {
            if yes == no {
                return yes;
            }
            let result = self.word(Op::v_cndmask_b32, &[no.into(), yes.into(), mask.into()]);
            self.note(result, self.zeros(yes) & self.zeros(no), self.sign_bits(yes).min(self.sign_bits(no)))
        };
        yes.iter().zip(no).map(choose).collect()
    }

    fn choose_scalar(&mut self, recipe: Recipe, yes: &[Word], no: &[Word]) -> SmallVec<[Word; 4]> {
        let mut result: SmallVec<[Word; 4]> = yes.into();
        let mut selects: SmallVec<[Draft; 2]> = SmallVec::new();
        for (word, &no) in result.iter_mut().zip(no).filter(|(yes, no)| yes != no) {
            let select = self.prepare(Op::s_cselect_b32, &[(*word).into(), no.into()], Mods::default());
            *word = self.word_of(select.defs[0]);
            selects.push(select);
        }
        self.set_scc(recipe);
        selects.into_iter().for_each(|select| _ = self.push(select));
        result
    }

    /// A VGPR, an SGPR or a constant with 0 or 1.
    pub fn bool_to_word(&mut self, value: Bool) -> Word {
        self.choose(value, &[Word::Const(1)], &[Word::ZERO])[0]
    }

    /// Compares two words whose lowest `bits` count: 16 or 32.
    pub fn compare(&mut self, cond: IntCond, a: Word, b: Word, bits: u32) -> Bool {
        let (op, signed) = (condition_of(cond), cond.is_signed());
        if bits == 16 && !self.all_scalar(&[a, b]) {
            let number = if signed { Number::I16 } else { Number::U16 };
            return self.vector_compare(
                op,
                number,
                [self.low_bits_source(a, 16).into(), self.low_bits_source(b, 16).into()],
            );
        }
        let (a, b) = (self.extend(a, bits, signed), self.extend(b, bits, signed));
        let number = if signed { Number::I32 } else { Number::U32 };
        match Op::s_cmp(op, number).filter(|_| self.all_scalar(&[a, b])) {
            Some(op) => self.scalar_bool(Recipe::One(op, [a.into(), b.into()])),
            None => self.vector_compare(op, number, [a.into(), b.into()]),
        }
    }

    pub fn compare_wide(&mut self, cond: IntCond, a: Pair, b: Pair) -> Bool {
        use IntCond::*;
        if a[1] == b[1] {
            let unsigned = if cond.is_signed() { IntCond::ALL[cond as usize - 4] } else { cond };
            return self.compare(unsigned, a[0], b[0], 32);
        } else if matches!(
            (cond, b[0]),
            (Slt | Sge | Ult | Uge, Word::ZERO) | (Sgt | Sle | Ugt | Ule, Word::Const(u32::MAX))
        ) {
            return self.compare(cond, a[1], b[1], 32);
        } else if !self.all_scalar(&[a[0], a[1], b[0], b[1]]) {
            let number = if cond.is_signed() { Number::I64 } else { Number::U64 };
            return self.vector_compare(condition_of(cond), number, [a.into(), b.into()]);
        }
        let flip = Word::Const(u32::from(cond.is_signed()) << 31);
        let (a, b) = ([a[0], self.xor(a[1], flip)], [b[0], self.xor(b[1], flip)]);
        let recipe = match cond {
            Eq | Ne => Recipe::One(Op::s_cmp_eq_u64, [a.into(), b.into()]),
            Ult | Slt | Uge | Sge => Recipe::Below(a, b),
            Ugt | Sgt | Ule | Sle => Recipe::Below(b, a),
        };
        self.scalar_bool(recipe).negated_if(matches!(cond, Ne | Uge | Sge | Ule | Sle))
    }

    fn vector_compare(&mut self, cond: Cond, number: Number, sources: [Source; 2]) -> Bool {
        let op = Op::v_cmp(cond, number).expect("every integer compare exists");
        Holder::Mask(self.alu(op, &sources)).into()
    }
}

fn condition_of(cond: IntCond) -> Cond {
    match cond {
        IntCond::Eq => Cond::Eq,
        IntCond::Ne => Cond::Lg,
        IntCond::Ult | IntCond::Slt => Cond::Lt,
        IntCond::Ule | IntCond::Sle => Cond::Le,
        IntCond::Ugt | IntCond::Sgt => Cond::Gt,
        IntCond::Uge | IntCond::Sge => Cond::Ge,
    }
}
