//! Operands: names, literals and constant expressions.

use amdc_ir::{Op, Result, Type, Value, Values};

use super::Reader;
use super::cursor::unescape;
use super::instruction::Opcode;
use crate::lower::Operand;
use crate::types::Ty;

impl Reader<'_> {
    /// A type, and a value of that type.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Operand> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// A comma, a type that must be `ty`, and a value.
    pub(super) fn next_operand_of(&mut self, ty: Ty) -> Result<Operand> {
        self.text.expect(b',')?;
        self.expect_type(ty)?;
        self.operand(ty)
    }

    pub(super) fn expect_type(&mut self, ty: Ty) -> Result<()> {
        let start = self.text;
        if self.any_type()? == ty { Ok(()) } else { start.refuse("this is not the type that is needed here") }
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<Operand> {
        if let Some((number, length)) = self.text.peek_numbered()
            && let Some(value) = self.locals.numbered_value(number, ty)
        {
            self.text.advance(length);
            return Ok(Operand { value, ty });
        }
        self.other_operand(ty).map(|value| Operand { value, ty })
    }

    #[inline(never)]
    fn other_operand(&mut self, ty: Ty) -> Result<Value> {
        if let Ty::Plain(int @ (Type::I32 | Type::I64)) = ty
            && let Some(bits) = self.text.integer()
        {
            return Ok(self.builder.int(int, bits));
        }
        if self.text.peek() != b'%' {
            return self.constant(ty);
        }
        let pos = self.text.pos();
        let name = self.text.name(b'%')?;
        self.local(name, ty, pos)
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Result<Value> {
        if let Some(single) = ty.single()
            && let Some(bits) = self.scalar_literal(ty)
        {
            return Ok(self.builder.int(single, bits));
        }
        self.check_growth()?;
        match self.text.peek() {
            b'@' => self.symbol_address(ty),
            b'<' | b'[' | b'{' => {
                let mut members = Values::new();
                self.members(ty, |reader, member, _| reader.constant(member).map(|value| members.push(value)))?;
                Ok(if let Ty::Aggregate(_) = ty {
                    self.builder.bundle(&members)
                } else {
                    self.builder.vector(&members)
                })
            }
            _ if matches!(ty, Ty::Wide(_)) && self.at_integer() => {
                let limbs = self
                    .wide_literal(ty)?
                    .into_iter()
                    .map(|limb| self.builder.int(Type::I64, limb))
                    .collect::<Values>();
                Ok(self.builder.bundle(&limbs))
            }
            b'c' if self.text.is_at(b"c\"") => {
                let bytes: Values =
                    self.byte_string(ty)?.iter().map(|&byte| self.builder.int(Type::I8, byte.into())).collect();
                Ok(self.builder.bundle(&bytes))
            }
            _ => self.nested(|reader| reader.worded_constant(ty)),
        }
    }

    fn worded_constant(&mut self, ty: Ty) -> Result<Value> {
        let start = self.text;
        let result = match self.text.word() {
            b"undef" | b"poison" => return Ok(self.builder.undef(ty)),
            b"zeroinitializer" => return Ok(self.builder.zero(ty)),
            b"null" if ty == Ty::Plain(Type::BUFFER) || self.builder.types.is_buffer_pointer(ty) => {
                return Ok(self.builder.zero(ty));
            }
            b"splat" => {
                self.text.expect(b'(')?;
                self.expect_type(ty.lane())?;
                let lane = self.constant(ty.lane())?;
                Operand { value: self.builder.vector(&vec![lane; ty.lanes() as usize]), ty }
            }
            word => match self.expression(word)? {
                Some(result) => result,
                None => return start.expected("a value of the type before it"),
            },
        };
        self.text.expect(b')')?;
        if result.ty == ty { Ok(result.value) } else { start.refuse("this constant does not have the type before it") }
    }

    /// Reads a constant expression from after its opcode up to its last parenthesis. Most left LLVM by release 19.
    pub(super) fn expression(&mut self, opcode: &[u8]) -> Result<Option<Operand>> {
        let plain: fn(&mut Self) -> Result<Operand> = match (Opcode::of(opcode), opcode) {
            (Some(Opcode::Address), _) => return self.address(true).map(Some),
            (Some(Opcode::Cast(cast)), _) => return self.text.expect(b'(').and_then(|()| self.cast(cast)).map(Some),
            // These were gone before LLVM 15, and may need a loop, for which a constant has no place.
            (Some(Opcode::Binary(Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem)), _) => return Ok(None),
            (Some(Opcode::Binary(op)), _) => {
                let flags = self.flags();
                let (a, b) = self.bracketed_pair()?;
                return Ok(Some(Operand { value: self.builder.arithmetic(op, flags, a, b)?, ty: a.ty }));
            }
            (_, b"icmp") => return self.compare_ints(Self::bracketed_pair).map(Some),
            (_, b"fcmp") => return self.compare_floats(Self::bracketed_pair).map(Some),
            (_, b"select") => Self::select,
            (_, b"extractelement") => Self::extract_element,
            (_, b"insertelement") => Self::insert_element,
            (_, b"shufflevector") => Self::shuffle_vector,
            (_, b"fneg") => |reader| reader.negate_or_remainder(false),
            _ => return Ok(None),
        };
        self.text.expect(b'(')?;
        plain(self).map(Some)
    }

    fn bracketed_pair(&mut self) -> Result<(Operand, Operand)> {
        self.text.expect(b'(')?;
        let a = self.typed_operand()?;
        Ok((a, self.next_operand_of(a.ty)?))
    }

    /// `c"..."`, as an array of type `ty`.
    pub(super) fn byte_string(&mut self, ty: Ty) -> Result<Vec<u8>> {
        let start = self.text;
        self.text.advance(1);
        let (bytes, types) = (unescape(self.text.string()?), &self.builder.types);
        match (ty, types.element(ty)) {
            (Ty::Aggregate(_), Some(Ty::Plain(Type::I8))) if types.count(ty) == bytes.len() as u64 => Ok(bytes),
            _ => start.refuse("this string does not have the type before it"),
        }
    }

    /// Reads a vector, an array or a struct in brackets. `read` gets each member's type and offset, at its value.
    pub(super) fn members(&mut self, ty: Ty, mut read: impl FnMut(&mut Self, Ty, u64) -> Result<()>) -> Result<()> {
        let types = &self.builder.types;
        let (brackets, count): (&[u8], _) = match ty {
            Ty::Aggregate(_) if types.element(ty).is_some() => (b"[]", types.count(ty)),
            Ty::Aggregate(_) => (if self.text.peek() == b'<' { b"<{}>" } else { b"{}" }, types.count(ty)),
            Ty::Wide(_) => return self.text.expected("an integer"),
            _ => (b"<>", ty.lanes().into()),
        };
        let (open, close) = brackets.split_at(brackets.len() / 2);
        open.iter().try_for_each(|&bracket| self.text.expect(bracket))?;
        for index in 0..count {
            if index > 0 {
                self.text.expect(b',')?;
            }
            let (member, offset) = self.builder.types.member(ty, index);
            self.expect_type(member)?;
            self.nested(|reader| read(reader, member, offset))?;
        }
        close.iter().try_for_each(|&bracket| self.text.expect(bracket))
    }
}
