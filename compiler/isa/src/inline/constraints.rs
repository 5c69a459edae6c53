//! The constraint string: one entry for each result, then one for each operand, and the clobbers.

use crate::parse::register_named;
use crate::{Operand, Type};

/// The clobbers that name no register which holds a value. Clang adds the last three for any target.
const HARMLESS: [&str; 6] = ["memory", "cc", "mode", "dirflag", "fpsr", "flags"];

/// Which registers an operand takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `s`
    Scalar,
    /// `v`
    Vector,
    /// `a`
    Accumulator,
    /// `{v3}`, `{s[4:5]}` or `{vcc}`: those that start here.
    Named(Operand),
}

impl Class {
    /// Whether its registers hold one value for the wave.
    pub fn is_scalar(self) -> bool {
        match self {
            Class::Named(register) => !register.is_vector(),
            _ => self == Class::Scalar,
        }
    }

    /// Whether its registers are AGPRs.
    pub fn is_accumulator(self) -> bool {
        matches!(self, Class::Accumulator | Class::Named(Operand::Agpr(..)))
    }
}

/// Which constants an operand takes as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// `i`, `n` and `DB`.
    Any,
    /// `I`: -16 to 64.
    InlineInteger,
    /// `J`
    Signed16,
    /// `A`: an inline constant, integer or float.
    Inline,
    /// `B`
    Signed32,
    /// `C`: 32 bits without a sign, or an inline integer.
    Unsigned32,
    /// `DA`: both halves of 64 bits are inline constants.
    InlineHalves,
}

impl Immediate {
    /// Whether it takes a value of this many bits, which has been extended by its sign.
    pub fn takes(self, value: i64, bits: u32) -> bool {
        let is_inline = |value: i64, ty| Operand::inline(value as u64, ty).is_some();
        match self {
            Immediate::Any => true,
            Immediate::InlineInteger => (-16..=64).contains(&value),
            Immediate::Signed16 => i16::try_from(value).is_ok(),
            Immediate::Inline if bits <= 16 => is_inline(value, Type::F16),
            Immediate::Inline => is_inline(value, if bits <= 32 { Type::F32 } else { Type::F64 }),
            Immediate::Signed32 => i32::try_from(value).is_ok(),
            Immediate::Unsigned32 => bits <= 32 || (-16..=u32::MAX.into()).contains(&value),
            Immediate::InlineHalves => is_inline(value, Type::F32) && is_inline(value >> 32, Type::F32),
        }
    }
}

/// What is asked of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    /// Its registers.
    pub class: Class,
    /// `&`: it is written before all operands have been read.
    pub is_early: bool,
}

/// What is asked of an operand. It has a tie, or a class, or constants, or both of those.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// The result whose registers it is in.
    pub tie: Option<usize>,
    /// Its registers, unless it is one of the constants.
    pub class: Option<Class>,
    /// The constants that become text.
    pub immediates: Vec<Immediate>,
}

/// A constraint string that has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    /// One for each result.
    pub outputs: Vec<Output>,
    /// One for each operand.
    pub inputs: Vec<Input>,
    /// The registers that it overwrites besides.
    pub clobbers: Vec<Operand>,
}

impl Constraints {
    /// The most results and operands together.
    pub const MAX_OPERANDS: usize = 120;

    /// Reads a string such as `=&v,0,s,~{vcc}`, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Constraints, String> {
        let mut all = Constraints::default();
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let unknown = || {
                let known = "v, s, a, a register in braces, a result's number, and i, n, I, J, A, B, C, DA and DB";
                format!("the constraint `{entry}` is not supported; these are: {known}")
            };
            if let Some(clobber) = entry.strip_prefix('~') {
                let name = clobber.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(clobber);
                if !HARMLESS.contains(&name) {
                    all.clobbers
                        .push(register_named(name).ok_or_else(|| format!("the clobber `{name}` is no register"))?);
                }
            } else if let Some(codes) = entry.strip_prefix('=') {
                all.outputs.push(output(codes).ok_or_else(unknown)?);
            } else if let Ok(tie) = entry.parse::<usize>() {
                if tie >= all.outputs.len() {
                    return Err(format!("an operand is tied to result {tie}, and there is none of that number"));
                }
                if all.inputs.iter().any(|other| other.tie == Some(tie)) {
                    return Err(format!("two operands are tied to result {tie}"));
                }
                all.inputs.push(Input { tie: Some(tie), ..Input::default() });
            } else {
                all.inputs.push(alternatives(entry).ok_or_else(unknown)?);
            }
            if all.outputs.len() + all.inputs.len() > Constraints::MAX_OPERANDS {
                return Err(format!("inline assembly has at most {} results and operands", Constraints::MAX_OPERANDS));
            }
        }
        Ok(all)
    }

    /// The constraint of one result, without reading the others.
    pub fn output(text: &str, index: usize) -> Option<Output> {
        output(text.split(',').filter_map(|entry| entry.trim().strip_prefix('=')).nth(index)?)
    }
}

fn output(codes: &str) -> Option<Output> {
    let (is_early, codes) = codes.strip_prefix('&').map_or((false, codes), |codes| (true, codes));
    Some(Output { class: alternatives(codes)?.class?, is_early })
}

/// Codes of which any may be met. The first class of registers counts.
fn alternatives(mut codes: &str) -> Option<Input> {
    let mut input = Input::default();
    while !codes.is_empty() {
        let length = match codes.as_bytes()[0] {
            b'{' => codes.find('}')? + 1,
            b'^' => 3,
            _ => 1,
        };
        let code;
        (code, codes) = codes.split_at_checked(length)?;
        let mut takes = |class| _ = input.class.get_or_insert(class);
        match code {
            "s" | "r" => takes(Class::Scalar),
            "v" | "^VA" => takes(Class::Vector),
            "a" => takes(Class::Accumulator),
            "i" | "n" | "^DB" => input.immediates.push(Immediate::Any),
            "I" => input.immediates.push(Immediate::InlineInteger),
            "J" => input.immediates.push(Immediate::Signed16),
            "A" => input.immediates.push(Immediate::Inline),
            "B" => input.immediates.push(Immediate::Signed32),
            "C" => input.immediates.push(Immediate::Unsigned32),
            "^DA" => input.immediates.push(Immediate::InlineHalves),
            // That operands commute is only a hint.
            "%" | "|" => {}
            _ => takes(Class::Named(register_named(code.strip_prefix('{')?.strip_suffix('}')?)?)),
        }
    }
    (input != Input::default()).then_some(input)
}
