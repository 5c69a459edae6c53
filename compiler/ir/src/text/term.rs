//! What an expression stands for while the text is read. A literal has no type until its place gives it one.

use std::fmt;
use std::rc::Rc;

use crate::typing::Checked;
use crate::{Pos, Type, Value, float};

#[derive(Clone, Debug)]
pub(crate) enum Term {
    Value(Value),
    Int(i128),
    Float(f64),
    Bool(bool),
    /// `bits(n)`: one lane of any type.
    Bits(u64),
    Null,
    Undef,
    Type(Type),
    Text(Rc<String>),
    List(Rc<List>),
    /// `pointer[index]`, which waits for the type of the access.
    Element(Value, Value),
    /// Only in the initial value of a global.
    Address(Rc<Reference>),
}

/// An address, by a name that may be declared later.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(super) name: String,
    pub(super) pos: Pos,
    pub(super) addend: i64,
}

#[derive(Debug)]
pub(crate) struct List {
    pub(super) items: Vec<Term>,
    depth: u32,
    /// Whether it holds a value of the function.
    varies: bool,
}

/// Bounds the recursion over lists.
const LIST_DEPTH: u32 = 4;

impl Term {
    pub(super) fn text(text: impl Into<String>) -> Term {
        Term::Text(Rc::new(text.into()))
    }

    pub(super) fn list(items: Vec<Term>) -> Checked<Term> {
        let depth =
            1 + items.iter().map(|item| if let Term::List(list) = item { list.depth } else { 0 }).max().unwrap_or(0);
        if depth > LIST_DEPTH {
            return Err(format!("lists nest at most {LIST_DEPTH} deep"));
        }
        Ok(Term::List(Rc::new(List { varies: !items.iter().all(Term::is_constant), items, depth })))
    }

    pub(super) fn is_constant(&self) -> bool {
        match self {
            Term::Value(_) | Term::Element(..) => false,
            Term::List(list) => !list.varies,
            _ => true,
        }
    }

    pub(super) fn as_float(&self) -> Option<f64> {
        match *self {
            Term::Int(number) => Some(number as f64),
            Term::Float(number) => Some(number),
            _ => None,
        }
    }

    /// Whether two constants are equal, if they are of one kind.
    pub(super) fn equals(&self, other: &Term) -> Option<bool> {
        Some(match (self, other) {
            (Term::Int(a), Term::Int(b)) => a == b,
            (Term::Bool(a), Term::Bool(b)) => a == b,
            (Term::Type(a), Term::Type(b)) => a == b,
            (Term::Text(a), Term::Text(b)) => a == b,
            _ => self.as_float()? == other.as_float()?,
        })
    }

    /// This literal's bits as one lane of `ty`.
    pub(crate) fn lane_bits(&self, ty: Type) -> Checked<u64> {
        let ty = ty.lane();
        let (bits, fits) = match (self, ty.space()) {
            (&Term::Int(number), _) if ty.is_int() => {
                (number as u64 & ty.lane_mask(), (-1 << (ty.bits() - 1)..1 << ty.bits()).contains(&number))
            }
            (&Term::Int(number), _) if ty.is_float() => {
                let bits = float::encode_integer(ty, number);
                (bits, float::decode(ty, bits).is_finite())
            }
            (&Term::Float(number), _) if ty.is_float() => {
                let bits = float::encode(ty, number);
                (bits, float::decode(ty, bits).is_finite() == number.is_finite())
            }
            (&Term::Bool(truth), _) if ty.is_bool() => (truth.into(), true),
            (&Term::Bits(bits), _) if ty.bits() <= 64 => (bits, bits <= ty.lane_mask()),
            (Term::Null, Some(space)) => (space.null(), true),
            _ => return Err(format!("expected {ty}, found {}", self.described())),
        };
        if fits { Ok(bits) } else { Err(format!("{self} does not fit in {ty}")) }
    }

    pub(super) fn described(&self) -> String {
        match self {
            Term::Value(_) | Term::Element(..) | Term::Address(_) => self.to_string(),
            Term::Type(ty) => format!("the type {ty}"),
            Term::Text(_) => "a string".into(),
            Term::List(list) => format!("a list of {}", list.items.len()),
            _ => format!("`{self}`"),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Term::Value(_) => f.write_str("a value that is known only at run time"),
            Term::Element(..) => f.write_str("an indexed pointer, which only a load, store or atomic takes"),
            Term::Address(reference) => write!(f, "the address of `{}`", reference.name),
            Term::Int(number) => write!(f, "{number}"),
            Term::Float(number) if number.is_nan() => f.write_str("nan"),
            Term::Float(number) => write!(f, "{number:?}"),
            Term::Bool(truth) => write!(f, "{truth}"),
            Term::Bits(bits) => write!(f, "bits({bits:#x})"),
            Term::Null => f.write_str("null"),
            Term::Undef => f.write_str("undef"),
            Term::Type(ty) => write!(f, "{ty}"),
            Term::Text(text) => f.write_str(text),
            Term::List(list) => list.items.iter().enumerate().try_for_each(|(number, item)| {
                f.write_str(if number == 0 { "" } else { "," })?;
                if let Term::List(_) = item { f.write_str("[...]") } else { item.fmt(f) }
            }),
        }
    }
}

/// The literal that `word` is.
pub(super) fn named_literal(word: &str) -> Option<Term> {
    Some(match word {
        "true" => Term::Bool(true),
        "false" => Term::Bool(false),
        "null" => Term::Null,
        "undef" => Term::Undef,
        "inf" => Term::Float(f64::INFINITY),
        "nan" => Term::Float(f64::NAN),
        _ => return None,
    })
}

/// Reads a number without a sign: decimal, `0x` or `0b`, with underscores anywhere.
pub(super) fn number(text: &str) -> Option<Term> {
    if let Ok(small) = text.parse::<u64>() {
        return Some(Term::Int(small.into()));
    }
    let bare = if text.contains('_') { &text.replace('_', "") } else { text };
    let integer = |digits: &str, radix| Some(Term::Int(u128::from_str_radix(digits, radix).ok()?.try_into().ok()?));
    match bare.split_at_checked(2) {
        Some(("0x", digits)) if digits.contains(['p', 'P']) => hex_float(digits).map(Term::Float),
        Some(("0x", digits)) => integer(digits, 16),
        Some(("0b", digits)) => integer(digits, 2),
        _ if bare.contains(['.', 'e', 'E']) => bare.parse().ok().filter(|x: &f64| x.is_finite()).map(Term::Float),
        _ => integer(bare, 10),
    }
}

/// Reads a hexadecimal float that `f64` holds exactly.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let significand = (whole.chars().chain(fraction.chars()))
        .try_fold(0u64, |sum, digit| sum.checked_mul(16)?.checked_add(digit.to_digit(16)?.into()))?;
    if significand == 0 {
        return Some(0.0);
    }
    let zeros = significand.trailing_zeros();
    let (odd, width) = (significand >> zeros, i64::from(significand.ilog2() + 1 - zeros));
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64 + i64::from(zeros);
    let (first, second) = ((exponent / 2) as i32, (exponent - exponent / 2) as i32);
    (width <= 53 && exponent >= -1074 && exponent + width <= 1024)
        .then(|| odd as f64 * float::power_of_two(first) * float::power_of_two(second))
}
