//! Instructions: their opcodes and flags, and those that only compute.

use amdc_ir::{Flags, IntCond, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::Reader;
use super::cursor::Name;
use crate::lower::{Cast, Operand};
use crate::types::Ty;

/// The opcodes that constant expressions have too.
#[derive(Clone, Copy)]
pub(super) enum Opcode {
    Binary(Op),
    Cast(Cast),
    Address,
}

impl Opcode {
    #[inline]
    pub fn of(word: &[u8]) -> Option<Opcode> {
        let cast = |op| Opcode::Cast(Cast::Like(op));
        Some(match word {
            b"getelementptr" => Opcode::Address,
            b"add" => Opcode::Binary(Op::Iadd),
            b"sub" => Opcode::Binary(Op::Isub),
            b"mul" => Opcode::Binary(Op::Imul),
            b"udiv" => Opcode::Binary(Op::Udiv),
            b"sdiv" => Opcode::Binary(Op::Sdiv),
            b"urem" => Opcode::Binary(Op::Urem),
            b"srem" => Opcode::Binary(Op::Srem),
            b"and" => Opcode::Binary(Op::And),
            b"or" => Opcode::Binary(Op::Or),
            b"xor" => Opcode::Binary(Op::Xor),
            b"shl" => Opcode::Binary(Op::Shl),
            b"lshr" => Opcode::Binary(Op::Ushr),
            b"ashr" => Opcode::Binary(Op::Sshr),
            b"fadd" => Opcode::Binary(Op::Fadd),
            b"fsub" => Opcode::Binary(Op::Fsub),
            b"fmul" => Opcode::Binary(Op::Fmul),
            b"fdiv" => Opcode::Binary(Op::Fdiv),
            b"zext" => cast(Op::Zext),
            b"sext" => cast(Op::Sext),
            b"trunc" => cast(Op::Trunc),
            b"fpext" | b"fptrunc" => cast(Op::Fconvert),
            b"uitofp" => cast(Op::Uitofp),
            b"sitofp" => cast(Op::Sitofp),
            b"fptoui" => cast(Op::Fptoui),
            b"fptosi" => cast(Op::Fptosi),
            b"bitcast" => cast(Op::Bitcast),
            b"addrspacecast" => cast(Op::SpaceCast),
            b"ptrtoint" | b"ptrtoaddr" => Opcode::Cast(Cast::ToInt),
            b"inttoptr" => Opcode::Cast(Cast::ToPointer),
            _ => return None,
        })
    }
}

fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nsw" | b"nusw" => Flags::NSW,
        b"nuw" => Flags::NUW,
        b"inbounds" => Flags::INBOUNDS | Flags::NSW,
        b"exact" => Flags::EXACT,
        b"disjoint" => Flags::DISJOINT,
        b"nneg" => Flags::NNEG,
        b"samesign" => Flags::NONE,
        b"nnan" => Flags::NNAN,
        b"ninf" => Flags::NINF,
        b"nsz" => Flags::NSZ,
        b"arcp" => Flags::ARCP,
        b"contract" => Flags::CONTRACT,
        b"reassoc" => Flags::REASSOC,
        b"afn" => Flags::APPROX,
        b"fast" => {
            Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::REASSOC | Flags::APPROX
        }
        _ => return None,
    })
}

fn int_predicate(word: &[u8]) -> Option<IntCond> {
    Some(match word {
        b"eq" => IntCond::Eq,
        b"ne" => IntCond::Ne,
        b"ult" => IntCond::Ult,
        b"ule" => IntCond::Ule,
        b"ugt" => IntCond::Ugt,
        b"uge" => IntCond::Uge,
        b"slt" => IntCond::Slt,
        b"sle" => IntCond::Sle,
        b"sgt" => IntCond::Sgt,
        b"sge" => IntCond::Sge,
        _ => return None,
    })
}

/// The predicates of `fcmp`, each at the place of its set of outcomes: less 1, equal 2, greater 4, unordered 8.
pub(crate) const FLOAT_PREDICATES: [&str; 16] =
    ["false", "olt", "oeq", "ole", "ogt", "one", "oge", "ord", "uno", "ult", "ueq", "ule", "ugt", "une", "uge", "true"];

impl Reader<'_> {
    /// Reads an instruction, and tells whether its block goes on.
    pub(super) fn instruction(&mut self) -> Result<bool> {
        self.builder.pos = self.text.pos();
        let name = match self.text.peek() {
            b'%' => {
                let name = match self.text.peek_numbered() {
                    Some((number, length)) => {
                        self.text.advance(length);
                        Name::Number(number)
                    }
                    None => self.text.name(b'%')?,
                };
                if !self.text.eat_exactly(b"= ") {
                    self.text.expect(b'=')?;
                }
                Some(name)
            }
            b'#' if self.text.is_at(b"#dbg_") => {
                return self.text.skip_brackets(b'(', b')').map(|()| true);
            }
            _ => None,
        };
        let start = self.text;
        let word: &[u8] = if self.text.eat_exactly(b"tail call ") { b"call" } else { self.text.word() };
        let result = match Opcode::of(word) {
            Some(Opcode::Binary(op)) => self.binary(op)?,
            Some(Opcode::Cast(cast)) => self.cast(cast)?,
            Some(Opcode::Address) => self.address(false)?,
            None => match word {
                b"load" => self.load()?,
                b"tail" | b"notail" | b"musttail" => self.text.expect_word(b"call").and_then(|()| self.call())?,
                b"call" => self.call()?,
                b"phi" => self.phi()?,
                b"icmp" => self.compare_ints(Self::pair)?,
                b"fcmp" => self.compare_floats(Self::pair)?,
                b"select" => self.select()?,
                b"extractelement" => self.extract_element()?,
                b"insertelement" => self.insert_element()?,
                b"shufflevector" => self.shuffle_vector()?,
                b"extractvalue" | b"insertvalue" => self.member(word == b"insertvalue")?,
                b"fneg" | b"frem" => self.negate_or_remainder(word == b"frem")?,
                b"freeze" => self.typed_operand().map(|a| Operand { value: self.builder.freeze(a), ..a })?,
                b"alloca" => self.alloca()?,
                b"atomicrmw" => self.atomic()?,
                b"cmpxchg" => self.compare_and_swap()?,
                b"store" => self.store()?,
                b"fence" => self.fence()?,
                b"br" | b"switch" | b"ret" | b"unreachable" if name.is_none() => {
                    return self.terminator(word).map(|()| false);
                }
                b"invoke" | b"landingpad" | b"resume" | b"indirectbr" | b"callbr" | b"va_arg" => {
                    return start.refuse(format!("the instruction `{}` is not supported", word.escape_ascii()));
                }
                _ => return start.expected("an instruction"),
            },
        };
        if self.text.peek() == b',' {
            self.trailer()?;
        }
        if result.ty != Ty::VOID {
            self.define(name, result)?;
        } else if name.is_some() {
            return self.builder.refuse("this instruction has no result to name");
        }
        Ok(true)
    }

    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        // The usual ones, in the order that LLVM prints them.
        if self.text.eat_exactly(b"inbounds ") {
            flags = Flags::INBOUNDS | Flags::NSW;
        }
        if self.text.eat_exactly(b"nuw ") {
            flags |= Flags::NUW;
        }
        if self.text.eat_exactly(b"nsw ") {
            flags |= Flags::NSW;
        }
        while !matches!(self.text.rest(), [b'i', b'0'..=b'9', ..] | [b'<' | b'p' | b'h' | b'[', ..] | [b'f', b'l', ..])
            && let Some(more) = self.text.keyword(flag)
        {
            flags |= more;
        }
        flags
    }

    /// Reads a trailer, and gives `LOOSE` if it lets an operation on `ty` be off by `ulps`.
    pub(super) fn looseness(&mut self, ty: Ty, ulps: f64) -> Result<Flags> {
        let node = self.trailer()?.node.filter(|_| ty.lane() == Ty::Plain(Type::F32));
        Ok(if node.is_some_and(|node| self.allows_error(node, ulps)) { Flags::LOOSE } else { Flags::NONE })
    }

    /// A type, and two values of it.
    #[inline(always)]
    fn pair(&mut self) -> Result<(Operand, Operand)> {
        let ty = self.value_type()?;
        let a = self.operand(ty)?;
        self.text.expect(b',')?;
        Ok((a, self.operand(ty)?))
    }

    fn binary(&mut self, op: Op) -> Result<Operand> {
        let mut flags = self.flags();
        let (a, b) = self.pair()?;
        if op == Op::Fdiv {
            flags |= self.looseness(a.ty, 2.5)?;
        }
        Ok(Operand { value: self.builder.arithmetic(op, flags, a, b)?, ty: a.ty })
    }

    pub(super) fn negate_or_remainder(&mut self, remainder: bool) -> Result<Operand> {
        let flags = self.flags();
        let (a, b) = if remainder { self.pair()? } else { self.typed_operand().map(|a| (a, a))? };
        let value = match a.ty {
            _ if !a.ty.is_float() => return self.builder.refuse("this instruction needs floats"),
            _ if remainder => self.builder.remainder(flags, a, b)?,
            Ty::Plain(ty) => self.builder.flagged(Op::Fneg, flags, ty, &[a.value]),
            _ => self.builder.per_lane(a.ty, &[a], |builder, x| Ok(builder.unary(Op::Fneg, x[0].value)))?,
        };
        Ok(Operand { value, ty: a.ty })
    }

    pub(super) fn cast(&mut self, cast: Cast) -> Result<Operand> {
        let flags = self.flags();
        let a = self.typed_operand()?;
        self.text.expect_word(b"to")?;
        let ty = self.value_type()?;
        Ok(Operand { value: self.builder.cast(cast, flags, a, ty)?, ty })
    }

    pub(super) fn compare_ints(
        &mut self,
        pair: impl FnOnce(&mut Self) -> Result<(Operand, Operand)>,
    ) -> Result<Operand> {
        self.text.eat_word(b"samesign");
        let Some(cond) = self.text.keyword(int_predicate) else {
            return self.text.expected("a comparison of integers");
        };
        let (a, b) = pair(self)?;
        Ok(Operand { value: self.builder.compare_ints(cond, a, b)?, ty: a.ty.compared() })
    }

    pub(super) fn compare_floats(
        &mut self,
        pair: impl FnOnce(&mut Self) -> Result<(Operand, Operand)>,
    ) -> Result<Operand> {
        let flags = self.flags();
        let Some(outcomes) = self.text.keyword(|word| FLOAT_PREDICATES.iter().position(|name| name.as_bytes() == word))
        else {
            return self.text.expected("a comparison of floats");
        };
        let (a, b) = pair(self)?;
        Ok(Operand { value: self.builder.compare_floats(outcomes as u8, flags, a, b)?, ty: a.ty.compared() })
    }

    pub(super) fn select(&mut self) -> Result<Operand> {
        let flags = self.flags();
        let condition = self.typed_operand()?;
        self.text.expect(b',')?;
        let a = self.typed_operand()?;
        let b = self.next_operand_of(a.ty)?;
        Ok(Operand { value: self.builder.choose(flags, condition, a, b)?, ty: a.ty })
    }

    /// A comma and the number of a lane, as an `i32`.
    fn lane_index(&mut self) -> Result<Value> {
        self.text.expect(b',')?;
        let ty = self.value_type()?;
        if !ty.is_int() || ty.lanes() > 1 {
            return self.builder.refuse("a lane's number must be an integer");
        }
        match self.scalar_literal(ty) {
            Some(index) => Ok(self.builder.int(Type::I32, index)),
            None => self.operand(ty).map(|index| self.builder.cast_int(Op::Zext, index, Ty::I32)),
        }
    }

    pub(super) fn extract_element(&mut self) -> Result<Operand> {
        let vector = self.typed_operand()?;
        let index = self.lane_index()?;
        Ok(Operand { value: self.builder.extract(vector, index), ty: vector.ty.lane() })
    }

    pub(super) fn insert_element(&mut self) -> Result<Operand> {
        let vector = self.typed_operand()?;
        let lane = self.next_operand_of(vector.ty.lane())?;
        let index = self.lane_index()?;
        Ok(Operand { value: self.builder.insert(vector, lane.value, index), ty: vector.ty })
    }

    pub(super) fn shuffle_vector(&mut self) -> Result<Operand> {
        let a = self.typed_operand()?;
        let b = self.next_operand_of(a.ty)?;
        self.text.expect(b',')?;
        let mask = self.typed_operand()?;
        match a.ty.lane().vector(mask.ty.lanes().into()) {
            Some(ty) => Ok(Operand { value: self.builder.shuffle(a, b, mask)?, ty }),
            None => self.builder.refuse("this shuffle makes a vector of a type that is not supported"),
        }
    }

    /// `extractvalue` or `insertvalue`.
    fn member(&mut self, insert: bool) -> Result<Operand> {
        let whole = self.typed_operand()?;
        let new = if insert { Some(self.text.expect(b',').and_then(|()| self.typed_operand())?) } else { None };
        let (mut member, mut path) = (whole, SmallVec::<[(Value, usize); 4]>::new());
        while self.text.eat_operand_comma() {
            let (start, index) = (self.text, self.text.number()?);
            if !matches!(member.ty, Ty::Aggregate(_)) || index >= self.builder.types.count(member.ty) {
                return start.refuse("the value has no such member");
            }
            path.push((member.value, index as usize));
            let value = self.builder.function[member.value].args[index as usize];
            member = Operand { value, ty: self.builder.types.member(member.ty, index).0 };
        }
        let Some(new) = new else { return Ok(member) };
        if new.ty != member.ty {
            return self.builder.refuse("the new member does not have the old one's type");
        }
        let value = path.into_iter().rfold(new.value, |inner, (outer, index)| {
            let mut members = self.builder.function[outer].args.clone();
            members[index] = inner;
            self.builder.bundle(&members)
        });
        Ok(Operand { value, ty: whole.ty })
    }
}
