//! Prefix and infix operators: folded on constants, and else turned into the operation that the types choose.
//!
//! Integers have no signedness, so operators that would need one are refused on integer values.

use super::lexer::Kind;
use super::operand::{Operand, untyped};
use super::parser::Parser;
use super::term::{Reference, Term};
use crate::typing::{Checked, Class};
use crate::{Error, FloatCond, IntCond, Op, Pos, Result};

/// How tightly an infix operator binds, as in Rust; 0 for any other token.
pub(super) fn precedence(token: Kind) -> u8 {
    match token {
        Kind::Pair([b'|', b'|']) => 1,
        Kind::Pair([b'&', b'&']) => 2,
        Kind::Mark(b'<' | b'>') | Kind::Pair([b'=' | b'!' | b'<' | b'>', b'=']) => 3,
        Kind::Mark(b'|') => 4,
        Kind::Mark(b'^') => 5,
        Kind::Mark(b'&') => 6,
        Kind::Pair([b'<', b'<'] | [b'>', b'>']) => 7,
        Kind::Mark(b'+' | b'-') => 8,
        Kind::Mark(b'*' | b'/' | b'%') => 9,
        _ => 0,
    }
}

impl Parser<'_, '_> {
    pub(super) fn unary(&mut self, operator: u8, operand: Operand) -> Result<Term> {
        Ok(match (operator, &operand.term) {
            (b'-', Term::Int(number)) => {
                Term::Int(number.checked_neg().ok_or_else(|| Error::new(operand.pos, OVERFLOW))?)
            }
            (b'-', Term::Float(number)) => Term::Float(-number),
            (b'!', Term::Int(number)) => Term::Int(!number),
            (b'!', Term::Bool(truth)) => Term::Bool(!truth),
            _ => {
                let value = self.typed(&operand)?;
                let body = self.at(operand.pos);
                Term::Value(match operator {
                    b'!' => body.not(value)?,
                    _ if body.ty(value).is_float() => body.plain(Op::Fneg, &[value])?,
                    _ => body.ineg(value)?,
                })
            }
        })
    }

    pub(super) fn binary(&mut self, operator: Kind, pos: Pos, left: Operand, right: Operand) -> Result<Term> {
        let symbol = match &operator {
            Kind::Mark(mark) => std::slice::from_ref(mark),
            Kind::Pair(pair) => pair,
            _ => &[],
        };
        let symbol = std::str::from_utf8(symbol).unwrap_or_default();
        if left.term.is_constant() && right.term.is_constant() {
            return fold(symbol, &left.term, &right.term).map_err(|cause| Error::new(pos, cause));
        }
        let ty = self.common_type([&left.term, &right.term].into_iter(), Class::Any).ok_or_else(|| untyped(&left))?;
        // A list keeps its lanes beside a scalar value.
        let listed = |term: &Term| if let Term::List(list) = term { Some(list.items.len() as u32) } else { None };
        let ty = listed(&left.term)
            .or(listed(&right.term))
            .filter(|_| !ty.is_vector())
            .map_or(ty, |lanes| ty.with_lanes(lanes));
        let is_pointer = ty.space().is_some();
        let op = match symbol {
            "+" if is_pointer => Op::PtrAdd,
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" if ty.is_float() => float_operation(symbol),
            "==" => Op::Icmp(IntCond::Eq),
            "!=" => Op::Icmp(IntCond::Ne),
            "&&" if ty.is_bool() => Op::And,
            "||" if ty.is_bool() => Op::Or,
            "&" => Op::And,
            "|" => Op::Or,
            "^" => Op::Xor,
            "+" => Op::Iadd,
            "-" => Op::Isub,
            "*" => Op::Imul,
            "<<" => Op::Shl,
            _ if ty.is_float() || matches!(symbol, "&&" | "||") => {
                return Err(Error::new(pos, format!("`{symbol}` does not apply to {ty}")));
            }
            _ => return Err(needs_signedness(symbol, pos)),
        };
        let mut args = [self.coerce(&left, ty)?, self.coerce(&right, if op == Op::PtrAdd { ty.as_int() } else { ty })?];
        // Beside a vector, a scalar stands for each lane.
        let lanes = (self.body.ty(args[0]).lanes(), self.body.ty(args[1]).lanes());
        if let (1, lanes @ 2..) | (lanes @ 2.., 1) = lanes {
            let scalar = usize::from(self.body.ty(args[0]).is_vector());
            args[scalar] = self.at(pos).vector(&vec![args[scalar]; lanes as usize])?;
        }
        self.at(pos).plain(op, &args).map(Term::Value)
    }
}

fn float_operation(symbol: &str) -> Op {
    match symbol {
        "+" => Op::Fadd,
        "-" => Op::Fsub,
        "*" => Op::Fmul,
        "/" => Op::Fdiv,
        "==" => Op::Fcmp(FloatCond::Eq),
        "!=" => Op::Fcmp(FloatCond::Ne),
        "<" => Op::Fcmp(FloatCond::Lt),
        "<=" => Op::Fcmp(FloatCond::Le),
        ">" => Op::Fcmp(FloatCond::Gt),
        _ => Op::Fcmp(FloatCond::Ge),
    }
}

fn needs_signedness(symbol: &str, pos: Pos) -> Error {
    let (prefix, stem) = match symbol {
        "/" => ("", "div"),
        "%" => ("", "rem"),
        ">>" => ("", "shr"),
        "<" => ("icmp ", "lt"),
        "<=" => ("icmp ", "le"),
        ">" => ("icmp ", "gt"),
        _ => ("icmp ", "ge"),
    };
    Error::new(pos, format!("`{symbol}` does not say whether these integers are signed"))
        .with_help(format!("write `{prefix}u{stem} a, b` or `{prefix}s{stem} a, b`"))
}

const OVERFLOW: &str = "this constant does not fit in 128 bits";

fn fold(symbol: &str, left: &Term, right: &Term) -> Checked<Term> {
    let folded = match (symbol, left, right) {
        ("==" | "!=", ..) => left.equals(right).map(|equal| Term::Bool(equal == (symbol == "=="))),
        ("&" | "&&", Term::Bool(a), Term::Bool(b)) => Some(Term::Bool(a & b)),
        ("|" | "||", Term::Bool(a), Term::Bool(b)) => Some(Term::Bool(a | b)),
        ("^", Term::Bool(a), Term::Bool(b)) => Some(Term::Bool(a ^ b)),
        ("/" | "%", Term::Int(_), Term::Int(0)) => return Err("this divides by zero".into()),
        ("<" | "<=" | ">" | ">=", Term::Int(a), Term::Int(b)) => compare(symbol, a, b),
        ("&&" | "||", ..) => None,
        ("+" | "-", Term::Address(base), &Term::Int(bytes)) => {
            let addend = fold_integers(symbol, base.addend.into(), bytes).and_then(|sum| sum.try_into().ok());
            let addend = addend.ok_or("this offset does not fit in 64 bits")?;
            Some(Term::Address(Reference { addend, ..(**base).clone() }.into()))
        }
        (_, &Term::Int(a), &Term::Int(b)) => Some(Term::Int(fold_integers(symbol, a, b).ok_or(OVERFLOW)?)),
        _ => left.as_float().zip(right.as_float()).and_then(|(a, b)| match symbol {
            "+" => Some(Term::Float(a + b)),
            "-" => Some(Term::Float(a - b)),
            "*" => Some(Term::Float(a * b)),
            "/" => Some(Term::Float(a / b)),
            _ => compare(symbol, a, b),
        }),
    };
    folded.ok_or_else(|| format!("`{symbol}` does not apply to {} and {}", left.described(), right.described()))
}

fn compare<T: PartialOrd>(symbol: &str, a: T, b: T) -> Option<Term> {
    Some(Term::Bool(match symbol {
        "<" => a < b,
        "<=" => a <= b,
        ">" => a > b,
        ">=" => a >= b,
        _ => return None,
    }))
}

fn fold_integers(symbol: &str, a: i128, b: i128) -> Option<i128> {
    match symbol {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        _ => a.checked_shr(b.try_into().ok()?),
    }
}
