//! From a mnemonic to its rows. A target's own names come first; it also takes the others that a row has had.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Result, refuse};
use crate::{AtomicOp, Form, Format, Kind, Op, Target, Unit};

/// The longest first.
const SUFFIXES: [(&str, Form); 5] = [
    ("_e64_dpp", Form::Vop3Dpp),
    ("_sdwa", Form::Sdwa),
    ("_dpp", Form::Dpp),
    ("_e32", Form::Native),
    ("_e64", Form::Vop3),
];

/// Names that LLVM's assembler takes, and never prints.
const ALIASES: [(&str, Op); 2] =
    [("v_accvgpr_read", Op::v_accvgpr_read_b32), ("v_accvgpr_write", Op::v_accvgpr_write_b32)];

/// A misspelt name is no further than this from what was meant.
const NEAR: usize = 2;
const LONGEST_NAME: usize = 64;

static ROWS: LazyLock<HashMap<&'static str, Vec<Op>>> = LazyLock::new(|| {
    let mut rows = HashMap::<_, Vec<Op>>::with_capacity(2 * Op::ALL.len());
    let names =
        |&op: &Op| op.info().spans.iter().map(|span| span.mnemonic).chain([op.info().name]).map(move |name| (name, op));
    for (name, op) in Op::ALL.iter().flat_map(names).chain(ALIASES).filter(|(name, _)| !name.is_empty()) {
        let ops = rows.entry(name).or_default();
        if !ops.contains(&op) {
            ops.push(op);
        }
    }
    rows
});

pub struct Mnemonic {
    /// At least one.
    pub ops: Vec<Op>,
    /// The form that it asks for.
    pub form: Option<Form>,
}

/// `half` is the form of what starts with `v_dual_`.
pub fn look_up(at: usize, word: &str, target: Target, half: Form) -> Result<Mnemonic> {
    let lower = word.to_ascii_lowercase();
    let suffixed =
        SUFFIXES.into_iter().find_map(|(suffix, form)| Some((lower.strip_suffix(suffix)?.into(), Some(form))));
    let (name, form) = match lower.strip_prefix("v_dual_") {
        Some(rest) => (format!("v_{rest}"), Some(half)),
        None => suffixed.unwrap_or((lower, None)),
    };
    let Some(rows) = ROWS.get(&name[..]) else { return unknown(at, word, &name, target) };
    let is_here = |op: &&Op| if form == Some(half) { op.has_form(half, target) } else { op.is_on(target) };
    let mut ops: Vec<Op> = rows.iter().filter(is_here).copied().collect();
    if ops.iter().any(|op| op.mnemonic(target) == name) {
        ops.retain(|op| op.mnemonic(target) == name);
    } else {
        // These exchanged their operands along with their names.
        ops.retain(|op| {
            !matches!((op.info().format, op.info().kind), (Format::Ds, Kind::Atomic(AtomicOp::CompareSwap, _)))
        });
    }
    match ops.first() {
        None => refuse(at, format!("{} has no `{word}`", target.name())),
        Some(op) if op.info().unit() != Unit::Valu && form.is_some_and(|form| form != Form::Native) => {
            refuse(at, format!("`{name}` has only one form"))
        }
        Some(_) => Ok(Mnemonic { ops, form }),
    }
}

fn unknown<T>(at: usize, word: &str, name: &str, target: Target) -> Result<T> {
    let names =
        Op::ALL.iter().filter(|op| op.is_on(target) && name.len() <= LONGEST_NAME).map(|op| op.mnemonic(target));
    let message = format!("`{word}` is not an instruction that amdc knows");
    match names.map(|known| (strsim::osa_distance(name, known), known)).min() {
        Some((..=NEAR, known)) => refuse(at, format!("{message}; did you mean `{known}`?")),
        _ => refuse(at, message),
    }
}
