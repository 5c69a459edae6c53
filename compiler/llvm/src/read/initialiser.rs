//! The initial value of a variable: its bytes, and the addresses among them that the loader fills in.

use amdc_ir::{Op, Result, Space};

use super::Reader;
use super::cursor::{Cursor, Name};
use super::instruction::Opcode;
use crate::lower::{Cast, low_mask};
use crate::types::Ty;

/// A symbol that is named in a constant, and where.
pub(super) type Mention<'a> = (Name<'a>, Cursor<'a>);

/// A constant that is known once the code is loaded: a number, plus the address of at most one symbol.
#[derive(Clone, Copy)]
pub(super) struct Sum<'a> {
    pub symbol: Option<Mention<'a>>,
    pub number: u64,
}

impl Sum<'_> {
    fn of(number: u64) -> Self {
        Sum { symbol: None, number }
    }
}

/// Each has its offset, its symbol and what is added to that.
pub(super) type Addresses<'a> = Vec<(u32, Mention<'a>, u64)>;

#[derive(Default)]
pub(super) struct Initial<'a> {
    pub bytes: Vec<u8>,
    /// The offset of each address, its symbol and its addend.
    pub addresses: Addresses<'a>,
}

const ONLY_SUMS: &str = "an initial value can only hold an address of 64 bits, plus or minus a number";

impl<'a> Reader<'a> {
    /// Passes a constant that leaves all bytes zero, if one is here.
    pub(super) fn eat_empty_initialiser(&mut self) -> bool {
        self.text.keyword(|word| matches!(word, b"zeroinitializer" | b"undef" | b"poison").then_some(())).is_some()
    }

    /// Writes a constant at `offset`, where `initial` has room for its type and holds zeros.
    pub(super) fn initialiser(&mut self, ty: Ty, initial: &mut Initial<'a>, offset: usize) -> Result<()> {
        let (size, bytes) = (ty.bits().div_ceil(8) as usize, &mut initial.bytes[offset..]);
        if let Some(bits) = self.scalar_literal(ty) {
            bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            return Ok(());
        }
        match self.text.peek_word() {
            _ if self.eat_empty_initialiser() => {}
            _ if ty.lanes() > 1 && !ty.lane_bits().is_multiple_of(8) => {
                return self.text.refuse("an initial value cannot hold vectors whose lanes are not whole bytes");
            }
            b"c" => {
                let string = self.byte_string(ty)?;
                bytes[..string.len()].copy_from_slice(&string);
            }
            b"splat" if size > 0 => {
                self.text.word();
                self.text.expect(b'(')?;
                self.expect_type(ty.lane())?;
                let (lane, known) = (size / ty.lanes() as usize, initial.addresses.len());
                self.nested(|reader| reader.initialiser(ty.lane(), initial, offset))?;
                let address = initial.addresses.get(known).copied();
                for copy in (offset + lane..offset + size).step_by(lane) {
                    initial.bytes.copy_within(offset..offset + lane, copy);
                    initial.addresses.extend(address.map(|(_, symbol, addend)| (copy as u32, symbol, addend)));
                }
                self.text.expect(b')')?;
            }
            _ if matches!(ty, Ty::Wide(_)) => {
                let limbs = self.wide_literal(ty)?;
                let literal = limbs.iter().flat_map(|limb| limb.to_le_bytes());
                bytes[..size].iter_mut().zip(literal).for_each(|(to, byte)| *to = byte);
            }
            _ if matches!(self.text.peek(), b'<' | b'[' | b'{') => {
                self.members(ty, |reader, member, at| reader.initialiser(member, initial, offset + at as usize))?;
            }
            _ => match self.sum(ty)? {
                Sum { symbol: Some(symbol), number } => initial.addresses.push((offset as u32, symbol, number)),
                Sum { number, .. } => bytes[..size].copy_from_slice(&number.to_le_bytes()[..size]),
            },
        }
        Ok(())
    }

    fn typed_sum(&mut self) -> Result<(Ty, Sum<'a>)> {
        let ty = self.value_type()?;
        Ok((ty, self.nested(|reader| reader.sum(ty))?))
    }

    /// Reads a pointer or an integer of type `ty`.
    pub(super) fn sum(&mut self, ty: Ty) -> Result<Sum<'a>> {
        let start = self.text;
        if ty.single().is_none() || ty.lanes() > 1 || !(ty.is_int() || ty.space().is_some()) {
            return start.expected("a literal of the type before it");
        }
        let sum = match self.scalar_literal(ty) {
            Some(bits) => Sum::of(bits),
            None if self.eat_empty_initialiser() => Sum::of(0),
            None if start.peek() == b'@' => self.symbol_sum(ty)?,
            None => {
                let Some(opcode) = self.text.keyword(Opcode::of) else {
                    return start.expected("a literal of the type before it");
                };
                self.flags();
                self.skip_range_promise()?;
                self.text.expect(b'(')?;
                let Some(sum) = self.expression_sum(opcode, ty)? else { return start.refuse(ONLY_SUMS) };
                self.text.expect(b')')?;
                sum
            }
        };
        if sum.symbol.is_some() && ty.bits() != 64 {
            return start.refuse(ONLY_SUMS);
        }
        Ok(Sum { number: sum.number & low_mask(ty.bits()), ..sum })
    }

    fn symbol_sum(&mut self, ty: Ty) -> Result<Sum<'a>> {
        let place = self.text;
        let name = self.text.name(b'@')?;
        match self.alias(name) {
            Some(alias) => self.visit(alias, |reader| reader.aliasee(ty).and_then(|()| reader.sum(ty))),
            None if self.is_absent(name) => Ok(Sum::of(0)),
            None => Ok(Sum { symbol: Some((name, place)), number: 0 }),
        }
    }

    /// Reads what an expression has between its parentheses. `None` if no loader could work it out.
    fn expression_sum(&mut self, opcode: Opcode, ty: Ty) -> Result<Option<Sum<'a>>> {
        if let Opcode::Address = opcode {
            return self.element_sum();
        }
        let (from, a) = self.typed_sum()?;
        if let Opcode::Binary(op) = opcode {
            self.text.expect(b',')?;
            let b = self.typed_sum()?.1;
            return Ok(match (op, a.symbol, b.symbol) {
                (Op::Iadd, symbol, None) | (Op::Iadd, None, symbol) => {
                    Some(Sum { symbol, number: a.number.wrapping_add(b.number) })
                }
                (Op::Isub, symbol, None) => Some(Sum { symbol, number: a.number.wrapping_sub(b.number) }),
                _ => None,
            });
        }
        self.text.expect_word(b"to")?;
        self.expect_type(ty)?;
        let is_null = |space: Space| a.symbol.is_none() && a.number == space.null();
        Ok(match (opcode, from.space(), ty.space()) {
            (Opcode::Cast(Cast::Like(Op::SpaceCast)), Some(from), Some(to)) if is_null(from) => {
                Some(Sum::of(to.null()))
            }
            (Opcode::Cast(Cast::Like(Op::SpaceCast | Op::Bitcast)), ..) if from.bits() == ty.bits() => Some(a),
            (Opcode::Cast(Cast::ToInt | Cast::ToPointer | Cast::Like(Op::Trunc | Op::Zext)), ..) => Some(a),
            _ => None,
        })
    }

    /// `getelementptr`.
    fn element_sum(&mut self) -> Result<Option<Sum<'a>>> {
        let mut outer = self.sized_type()?;
        self.text.expect(b',')?;
        let (mut sum, mut element) = (self.typed_sum()?.1, Some(outer));
        while self.text.eat(b',') {
            self.skip_range_promise()?;
            let start = self.text;
            let (ty, Sum { symbol: None, number: index }) = self.typed_sum()? else { return Ok(None) };
            let (types, spare) = (&self.builder.types, 64 - ty.bits());
            let offset;
            (outer, offset) = match element {
                Some(inner) => (inner, (((index << spare) as i64 >> spare) as u64).wrapping_mul(types.bytes(inner))),
                None if index < types.count(outer) => types.member(outer, index),
                None => return start.refuse("the struct has no such member"),
            };
            (sum.number, element) = (sum.number.wrapping_add(offset), types.element(outer));
        }
        Ok(Some(sum))
    }
}
