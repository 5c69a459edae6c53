//! Moves between lanes in a pattern that is known at compile time, which need not go through the LDS unit.

use amdc_ir::{self as ir, Node, Result, Value};
use amdc_isa::{self as isa, Dpp, Form, Mods, Op};
use smallvec::smallvec;

use super::Selector;
use super::emitter::Emitter;
use super::values::{Words, one_word};
use super::word::Word;
use crate::machine::mir::{Bank, Constraint, Draft, Operand};
use crate::middle::analysis::fold;
use crate::middle::expand::{dpp_control, swap_instruction};

/// The most operations that are followed back from a lane's number.
const MOST_STEPS: u32 = 24;

/// A number for each lane.
type Table = [u64; 64];

impl Selector<'_> {
    #[inline(never)]
    pub fn select_fixed_move(&mut self, node: &Node) -> Result<Words> {
        let (words, target) = (self.words(node.args[0]), self.e.target);
        let result = match node.op {
            ir::Op::Dpp(dpp) => {
                let word = self.word(node.args[1]);
                self.e.dpp(dpp, words[0], word).map(one_word)
            }
            ir::Op::SwapRows(lanes) => swap_instruction(lanes, target).map(|op| self.e.swap_rows(op, &words)),
            _ => None,
        };
        result.map_or_else(|| self.unsupported(node), Ok)
    }

    /// A `shuffle`, if each lane's source follows from its own number, in a pattern that the target has.
    pub fn fixed_shuffle(&mut self, node: &Node) -> Option<Words> {
        let (size, words) = (self.e.wave.lanes(), self.words(node.args[0]));
        let sources = self.table_of(node.args[1], &mut { MOST_STEPS })?.map(|lane| lane as u32 % size);
        let follows =
            |source: &dyn Fn(u32) -> Option<u32>| (0..size).all(|lane| source(lane) == Some(sources[lane as usize]));
        let (first, quad) = (sources[0] as u16 & 15, (0..4).map(|lane| (sources[lane] as u16 & 3) << (2 * lane)).sum());
        let mut patterns = [quad, 0x120 + (16 - first) % 16, 0x140, 0x141, 0x150 + first, 0x160 + first]
            .into_iter()
            .filter(|&control| dpp_control(control, self.e.target).is_some())
            .map(|control| ir::Dpp { control, rows: 15, banks: 15, zero: true });
        if let Some(dpp) = patterns.find(|dpp| follows(&|lane| dpp.source(lane, size))) {
            let moved =
                |&word: &Word| if self.e.is_scalar(word) { Some(word) } else { self.e.dpp(dpp, Word::Undef, word) };
            return words.iter().map(moved).collect();
        }
        let in_other_row = sources[0] & 16;
        let (op, selectors) = if self.e.has(Op::v_permlane64_b32) && follows(&|lane| Some(lane ^ 32)) {
            (Op::v_permlane64_b32, [Operand::None; 2])
        } else if self.e.target.has_permlane16()
            && follows(&|lane| Some((lane & !15) ^ in_other_row | sources[lane as usize % 16] & 15))
        {
            let selector = |first: usize| (0..8).map(|at| (sources[first + at] & 15) << (4 * at)).sum();
            let op = if in_other_row == 0 { Op::v_permlane16_b32 } else { Op::v_permlanex16_b32 };
            (op, [0, 8].map(|first| self.e.inline_or_sgpr(Word::Const(selector(first)))))
        } else {
            return None;
        };
        let moved = |&word: &Word| {
            let (source, result) = (self.e.vgprs(&[word]), self.e.kernel.new_operand(Bank::Vector, 1));
            let form = if op == Op::v_permlane64_b32 { Form::Native } else { Form::Vop3 };
            self.e.push(Draft { form, ..Draft::new(op, &[result], &[source, selectors[0], selectors[1]]) });
            self.e.word_of(result)
        };
        Some(words.iter().map(moved).collect())
    }

    /// What each lane has for `value`, if that depends on nothing but its number.
    fn table_of(&self, value: Value, steps: &mut u32) -> Option<Table> {
        let node = &self.function[value];
        match node.op {
            ir::Op::Const(bits) => return Some([bits; 64]),
            ir::Op::LaneId => return Some(std::array::from_fn(|lane| lane as u64)),
            op if op.is_pure() && !node.ty.is_vector() && (1..=3).contains(&node.args.len()) => {}
            _ => return None,
        }
        *steps = steps.checked_sub(1)?;
        let (mut operands, from) = ([[0; 64]; 3], self.function.ty(node.args[0]));
        for (operand, &arg) in operands.iter_mut().zip(&node.args) {
            *operand = self.table_of(arg, steps)?;
        }
        let mut table = [0; 64];
        for (lane, number) in table.iter_mut().enumerate() {
            let args = [0, 1, 2].map(|at| operands[at][lane]);
            *number = fold::evaluate(node.op, node.ty, from, &args[..node.args.len()], self.job.mode.floats)?;
        }
        Some(table)
    }
}

impl Emitter<'_> {
    /// A scalar operand that is no literal.
    pub fn inline_or_sgpr(&mut self, word: Word) -> Operand {
        let constant = word.constant().and_then(|bits| isa::Operand::constant(bits.into(), isa::Type::B32));
        constant.map(Operand::Fixed).filter(|constant| !constant.is_literal()).unwrap_or_else(|| self.sgprs(&[word]))
    }

    fn dpp(&mut self, pattern: ir::Dpp, old: Word, word: Word) -> Option<Word> {
        let bound_ctrl = pattern.zero || old.constant() == Some(0);
        let (control, rows_off, banks_off) =
            (dpp_control(pattern.control, self.target)?, !pattern.rows & 15, !pattern.banks & 15);
        let mods =
            Mods { dpp: Dpp { control, rows_off, banks_off, bound_ctrl, fetch_inactive: false }, ..Mods::default() };
        let (source, result) = (self.vgprs(&[word]), self.kernel.new_operand(Bank::Vector, 1));
        let old = if bound_ctrl && rows_off | banks_off == 0 { Operand::None } else { self.vgprs(&[old]) };
        self.push(Draft { form: Form::Dpp, mods, old, ..Draft::new(Op::v_mov_b32, &[result], &[source]) });
        Some(self.word_of(result))
    }

    fn swap_rows(&mut self, op: Op, pair: &[Word]) -> Words {
        let first = self.vgprs(&pair[..1]);
        let second =
            if pair[0] == pair[1] { self.fresh_copy(Bank::Vector, pair[1]).into() } else { self.vgprs(&pair[1..]) };
        let results = [(); 2].map(|()| self.kernel.new_reg(Bank::Vector));
        self.push(Draft::new(op, &results.map(Operand::from), &[second, first, first, second]));
        let id = self.definition(results[0]).expect("it has just been pushed");
        (0..2).for_each(|result| self.kernel.constrain(id, 4 + usize::from(result), Constraint::Tied(result)));
        smallvec![Word::Reg(results[0]), Word::Reg(results[1])]
    }
}
