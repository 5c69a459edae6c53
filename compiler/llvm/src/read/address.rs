//! `getelementptr`: the indices known only at run time come first, and all constant ones make one last addition.

use amdc_ir::{Flags, Result};
use smallvec::SmallVec;

use super::Reader;
use crate::lower::{Operand, Step};
use crate::types::Ty;

impl Reader<'_> {
    /// Reads all after the opcode; of a constant expression, all but its last parenthesis.
    pub(super) fn address(&mut self, is_constant: bool) -> Result<Operand> {
        let mut flags = self.flags();
        if is_constant {
            self.skip_range_promise()?;
            self.text.expect(b'(')?;
        }
        let mut outer = self.sized_type()?;
        self.text.expect(b',')?;
        let base = self.typed_operand()?;
        let (mut steps, mut constant, mut lanes) = (SmallVec::<[Step; 4]>::new(), 0u64, base.ty.lanes());
        let mut element = Some(outer);
        while self.text.eat_operand_comma() {
            if is_constant {
                self.skip_range_promise()?;
            }
            let start = self.text;
            let ty = self.value_type()?;
            if !ty.is_int() {
                return start.refuse("an index must be an integer");
            }
            lanes = lanes.max(ty.lanes());
            let index = self.index(ty)?;
            let types = &self.builder.types;
            match (element, index) {
                (Some(inner), Ok(index)) => {
                    (outer, constant) = (inner, constant.wrapping_add(index.wrapping_mul(types.bytes(inner))));
                }
                (Some(inner), Err(index)) => {
                    // Without a constant that came before it, a negative index could leave the object.
                    if constant != 0 && !flags.has(Flags::NUW) {
                        flags = Flags::NONE;
                    }
                    outer = inner;
                    steps.push(Step { index, stride: types.bytes(inner) });
                }
                (None, Ok(index)) if index < types.count(outer) => {
                    let (member, offset) = types.member(outer, index);
                    (outer, constant) = (member, constant.wrapping_add(offset));
                }
                (None, _) => return start.refuse("the struct has no such member"),
            }
            element = types.element(outer);
        }
        let ty = match base.ty {
            ty if lanes == 1 && self.builder.types.is_buffer_pointer(ty) => Some(ty),
            ty => ty.lane().vector(lanes.into()).filter(|ty| ty.space().is_some()),
        };
        let Some(ty) = ty else {
            return self.builder.refuse("`getelementptr` needs a pointer into memory");
        };
        if lanes == 1 {
            return Ok(Operand { value: self.builder.address(flags, base.value, &steps, constant), ty });
        }
        let operands: Vec<Operand> = steps.iter().map(|step| step.index).chain([base]).collect();
        let value = self.builder.per_lane(ty, &operands, |builder, scalars| {
            steps.iter_mut().zip(scalars).for_each(|(step, &index)| step.index = index);
            Ok(builder.address(flags, scalars[steps.len()].value, &steps, constant))
        })?;
        Ok(Operand { value, ty })
    }

    /// `inrange` stands before an index up to LLVM 18, and then among the flags.
    pub(super) fn skip_range_promise(&mut self) -> Result<()> {
        if self.text.eat_word(b"inrange") { self.text.skip_arguments() } else { Ok(()) }
    }

    /// An index: its number with the sign extended, or else the value that holds it.
    fn index(&mut self, ty: Ty) -> Result<std::result::Result<u64, Operand>> {
        let spare = 64u32.saturating_sub(ty.lane_bits());
        let signed = |bits: u64| ((bits << spare) as i64 >> spare) as u64;
        if self.text.peek() != b'%'
            && let Some(bits) = self.scalar_literal(ty)
        {
            return Ok(Ok(signed(bits)));
        }
        let index = self.operand(ty)?;
        // A struct's member may be named by a vector with one number in all lanes.
        let function = &self.builder.function;
        let node = &function[index.value];
        let splat = node.op == amdc_ir::Op::ConstVector && node.args.iter().all(|&lane| lane == node.args[0]);
        Ok(function.as_const(if splat { node.args[0] } else { index.value }).map(signed).ok_or(index))
    }
}
