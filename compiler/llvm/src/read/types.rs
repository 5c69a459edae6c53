//! The syntax of types.

use amdc_ir::{Result, Space, Type};
use smallvec::SmallVec;

use super::Reader;
use super::cursor::decimal;
use crate::types::{BUFFER_POINTER_SPACE, BUFFER_SPACE, MAX_DEPTH, MAX_MEMBERS, SPACES, Shape, Ty};

const FLAT: Ty = Ty::Plain(Type::ptr(Space::Flat));

/// The type that a word names, `ptr` without its address space.
fn named(word: &[u8]) -> Option<Ty> {
    Some(match word {
        b"ptr" => FLAT,
        b"void" => Ty::VOID,
        b"half" => Ty::Plain(Type::F16),
        b"bfloat" => Ty::Plain(Type::BF16),
        b"float" => Ty::Plain(Type::F32),
        b"double" => Ty::Plain(Type::F64),
        // A code generator takes the byte types for integers.
        [b'i' | b'b', digits @ ..] => Ty::int(decimal(digits)?)?,
        _ => return None,
    })
}

/// The scalar type that starts `text` in its usual spelling, and its length.
#[inline(always)]
fn usual_scalar(text: &[u8]) -> Option<(Type, usize)> {
    Some(match text.first_chunk::<16>()? {
        [b'i', b'3', b'2', ..] => (Type::I32, 3),
        [b'i', b'6', b'4', ..] => (Type::I64, 3),
        [b'i', b'1', b'6', ..] => (Type::I16, 3),
        [b'i', b'1', ..] => (Type::BOOL, 2),
        [b'i', b'8', ..] => (Type::I8, 2),
        chunk @ [b'p', .., digit, b')'] if chunk.first_chunk() == Some(b"ptr addrspace(") => {
            (Type::ptr(SPACES.iter().find(|(number, _)| *number as u8 + b'0' == *digit)?.1), 16)
        }
        [b'f', b'l', b'o', b'a', b't', ..] => (Type::F32, 5),
        [b'h', b'a', b'l', b'f', ..] => (Type::F16, 4),
        [b'd', b'o', b'u', b'b', b'l', b'e', ..] => (Type::F64, 6),
        _ => return None,
    })
}

fn usual_vector(text: &[u8]) -> Option<(Type, usize)> {
    let [b'<', lanes @ b'2'..=b'9', b' ', b'x', b' ', rest @ ..] = text else { return None };
    let (lane, length) = usual_scalar(rest)?;
    (rest.get(length) == Some(&b'>')).then(|| (lane.with_lanes((lanes - b'0').into()), length + 6))
}

impl Reader<'_> {
    /// Passes one of the types that nearly every instruction has, if it is spelled as LLVM prints it.
    #[inline]
    pub(super) fn usual_type(&mut self) -> Option<Type> {
        let text = self.text.rest();
        let (ty, length) = if self.text.peek() == b'<' { usual_vector(text) } else { usual_scalar(text) }?;
        match text[length..] {
            // `*` and `addrspace` would make it a typed pointer.
            [b' ', b'*' | b';' | ..=b' ', ..] | [b' ', b'a', b'd', b'd', b'r', ..] => return None,
            [b' ' | b',', ..] | [b'\n', b' ', b' ', b'%', ..] => self.text.advance(length),
            _ => return None,
        }
        Some(ty)
    }

    /// Whether a type starts here, and not an attribute.
    pub(super) fn at_type(&self) -> bool {
        usual_scalar(self.text.rest()).is_some()
            || match self.text.peek_word() {
                []
                | [b'i' | b'b', b'0'..=b'9', ..]
                | b"fp128"
                | b"ppc_fp128"
                | b"metadata"
                | b"x86_fp80"
                | b"token"
                | b"target" => true,
                word => named(word).is_some(),
            }
    }

    /// Any type, `void` included.
    #[inline]
    pub(super) fn any_type(&mut self) -> Result<Ty> {
        self.usual_type().map_or_else(|| self.general_type(), |ty| Ok(Ty::Plain(ty)))
    }

    /// The type of something in memory.
    #[inline]
    pub(super) fn sized_type(&mut self) -> Result<Ty> {
        let start = self.text;
        match self.any_type()? {
            Ty::VOID => start.expected("a type with a size"),
            ty => Ok(ty),
        }
    }

    /// The type of a value.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Ty> {
        self.usual_type().map_or_else(|| self.unusual_value_type(), |ty| Ok(Ty::Plain(ty)))
    }

    #[inline(never)]
    fn unusual_value_type(&mut self) -> Result<Ty> {
        let ty = self.sized_type()?;
        self.check_value_type(ty)
    }

    #[inline]
    pub(super) fn check_value_type(&self, ty: Ty) -> Result<Ty> {
        if matches!(ty, Ty::Aggregate(_)) && self.builder.types.weight(ty) > MAX_MEMBERS.into() {
            return self
                .builder
                .refuse(format!("a struct or array that is a value may have at most {MAX_MEMBERS} members"));
        }
        Ok(ty)
    }

    fn general_type(&mut self) -> Result<Ty> {
        let mut ty = match self.text.peek() {
            b'<' | b'[' | b'{' => self.nested(Self::composite_type)?,
            b'%' => self.named_type()?,
            b'p' if self.text.eat_word(b"ptr") => return self.pointer_type(),
            _ => match self.text.keyword(named) {
                Some(ty) => ty,
                None if self.at_type() && !self.text.peek_word().is_empty() => {
                    return self
                        .text
                        .refuse(format!("the type `{}` is not supported", self.text.peek_word().escape_ascii()));
                }
                None => return self.text.expected("a type"),
            },
        };
        while self.at_pointer_suffix() {
            ty = self.pointer_type()?;
            self.text.expect(b'*')?;
        }
        Ok(ty)
    }

    fn at_pointer_suffix(&self) -> bool {
        self.text.peek() == b'*' || self.text.is_at(b"addrspace(")
    }

    /// The pointer into the `addrspace(N)` that follows; a flat one if none does.
    pub(super) fn pointer_type(&mut self) -> Result<Ty> {
        let start = self.text;
        if !self.text.eat_word(b"addrspace") {
            return Ok(FLAT);
        }
        self.text.expect(b'(')?;
        let number = match self.text.rest() {
            // The spaces of the stack, of variables and of code.
            [b'"', letter @ (b'A' | b'G' | b'P'), b'"', ..] => {
                self.text.advance(3);
                if *letter == b'A' { 5 } else { u64::from(*letter == b'G') }
            }
            _ => self.text.number()?,
        };
        self.text.expect(b')')?;
        match SPACES.iter().find(|(known, _)| *known == number) {
            Some(&(_, space)) => Ok(Ty::Plain(Type::ptr(space))),
            None if number == BUFFER_SPACE => Ok(Ty::Plain(Type::BUFFER)),
            None if number == BUFFER_POINTER_SPACE => Ok(self.builder.types.buffer_pointer()),
            None => start.refuse(format!("address space {number} is not supported")),
        }
    }

    fn named_type(&mut self) -> Result<Ty> {
        let start = self.text;
        let name = self.text.name(b'%')?;
        // What a typed pointer points to does not matter, and may be the struct being read.
        if self.at_pointer_suffix() {
            return Ok(Ty::VOID);
        }
        if let Some(&ty) = self.named_types.get(&name) {
            return Ok(ty);
        }
        let Some(&place) = self.outline.types.get(&name) else {
            return start.refuse(format!("the type `%{}` is not defined", name.spelled()));
        };
        let ty = self.visit(place, Self::sized_type)?;
        self.named_types.insert(name, ty);
        Ok(ty)
    }

    fn composite_type(&mut self) -> Result<Ty> {
        let start = self.text;
        let angled = self.text.eat(b'<');
        let shape = if self.text.eat(b'{') {
            let mut members = SmallVec::new();
            while !self.text.eat(b'}') {
                if !members.is_empty() {
                    self.text.expect(b',')?;
                }
                members.push(self.sized_type()?);
            }
            Shape::Struct { members, packed: angled }
        } else {
            if !angled {
                self.text.expect(b'[')?;
            }
            if self.text.peek_word() == b"vscale" {
                return start.refuse("scalable vectors are not supported");
            }
            let count = self.text.number()?;
            self.text.expect_word(b"x")?;
            let element = self.sized_type()?;
            self.text.expect(if angled { b'>' } else { b']' })?;
            if angled {
                return element.vector(count).map_or_else(|| start.refuse("this vector type is not supported"), Ok);
            }
            Shape::Array(element, count)
        };
        if angled {
            self.text.expect(b'>')?;
        }
        let refusal = || start.refuse(format!("this type is too large, or nests more than {MAX_DEPTH} deep"));
        self.builder.types.aggregate(shape).map_or_else(refusal, Ok)
    }
}
