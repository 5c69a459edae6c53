//! Dot products, byte permutes, and conversions that pack their results.

use amdc_ir::{self as ir, Node, Result, Type, Value};
use amdc_isa::{Form, Mods, Op};
use smallvec::SmallVec;

use super::Selector;
use super::matrix::signs;
use super::values::{Words, one_word};
use super::word::{Source, Word};
use crate::machine::mir::{Bank, Draft};
use crate::middle::expand::{dot_instruction, fp8_instruction};

impl Selector<'_> {
    #[inline(never)]
    pub fn select_elements(&mut self, node: &Node) -> Result<Words> {
        let words: SmallVec<[Word; 3]> = node.args.iter().map(|&arg| self.word(arg)).collect();
        let mut sources: SmallVec<[Source; 3]> = words.iter().map(|&word| word.into()).collect();
        let op = match node.op {
            ir::Op::DotAdd(dot) => dot_instruction(dot, node.ty, self.e.target),
            ir::Op::PermuteBytes => Some(Op::v_perm_b32),
            op => fp8_instruction(op, self.e.target),
        };
        let Some(op) = op else { return self.unsupported(node) };
        let result = match node.op {
            ir::Op::DotAdd(dot) => {
                // Targets differ in how they spread an inline constant over the elements.
                let is_packed = |slot: &usize| *slot < 2 || node.ty.bits() < 32;
                for slot in (0..3).filter(is_packed).filter(|&slot| words[slot].constant().is_some()) {
                    sources[slot] = Word::Reg(self.e.reg_in(Bank::Scalar, words[slot])).into();
                }
                let takes_signs = matches!(op, Op::v_dot4_i32_iu8 | Op::v_dot8_i32_iu4);
                let neg = if takes_signs { signs(dot.a, dot.b) } else { 0 };
                self.e.alu_with(op, &sources, Mods { neg, clamp: dot.clamp, ..Mods::default() })[0]
            }
            ir::Op::FromFp8(_) => {
                let (word, byte) = self.e.byte_source(words[0], 8);
                let Some((form, mods)) = op.with_field(byte as u8, self.e.target) else {
                    return self.unsupported(node);
                };
                let (source, result) = (self.e.vgprs(&[word]), self.e.kernel.new_operand(Bank::Vector, 1));
                self.e.push(Draft { form, mods, ..Draft::new(op, &[result], &[source]) })
            }
            ir::Op::ToFp8(_) => {
                let signed = self.signed_sources(&node.args);
                self.e.alu_with(op, &signed.sources, signed.mods)[0]
            }
            _ => self.e.alu(op, &sources),
        };
        Ok(one_word(self.e.word_of(result)))
    }

    /// Two `f32` as a pair of `bf16`.
    pub fn round_to_bf16(&mut self, singles: [Value; 2]) -> Word {
        let signed = self.signed_sources(&singles);
        let inst = self.e.prepare(Op::v_cvt_pk_bf16_f32, &signed.sources, signed.mods);
        let result = self.e.push(Draft { form: Form::Vop3, ..inst });
        self.e.word_of(result)
    }

    /// The dword of two lanes, if one instruction converts both.
    pub fn converted_pair(&mut self, lanes: &[Value]) -> Option<Word> {
        let single = |lane: Value| {
            let node = &self.function[lane];
            let node = if node.op == ir::Op::Bitcast { &self.function[node.args[0]] } else { node };
            (node.op == ir::Op::Fconvert && node.ty == Type::BF16).then(|| node.args[0])
        };
        let &[low, high] = lanes else { return None };
        Some(self.round_to_bf16([single(low)?, single(high)?]))
    }
}
