//! The names of registers.

use super::cursor::Cursor;
use super::{Result, refuse};
use crate::Operand;

/// The most registers of one operand.
const LONGEST_RANGE: i64 = 32;

type File = fn(u8, u8) -> Operand;

/// Each file, with how many registers it has at most.
const FILES: [(&str, File, i64); 5] = [
    ("v", Operand::Vgpr, 256),
    ("s", Operand::Sgpr, 106),
    ("a", Operand::Agpr, 256),
    ("acc", Operand::Agpr, 256),
    ("ttmp", Operand::Ttmp, 16),
];

fn special(name: &str) -> Option<Operand> {
    Some(match name {
        "vcc" => Operand::Vcc,
        "vcc_lo" => Operand::VccLo,
        "vcc_hi" => Operand::VccHi,
        "exec" => Operand::Exec,
        "exec_lo" => Operand::ExecLo,
        "exec_hi" => Operand::ExecHi,
        "flat_scratch" => Operand::FlatScratch,
        "flat_scratch_lo" => Operand::FlatScratchLo,
        "flat_scratch_hi" => Operand::FlatScratchHi,
        "m0" => Operand::M0,
        "null" => Operand::Null,
        "scc" | "src_scc" => Operand::Scc,
        "shared_base" | "src_shared_base" => Operand::SharedBase,
        "shared_limit" | "src_shared_limit" => Operand::SharedLimit,
        "private_base" | "src_private_base" => Operand::PrivateBase,
        "private_limit" | "src_private_limit" => Operand::PrivateLimit,
        _ => return None,
    })
}

/// The register that all of `name` stands for.
pub(crate) fn register_named(name: &str) -> Option<Operand> {
    let mut cursor = Cursor::new(name);
    let (register, half) = cursor.register().ok()??;
    (half.is_none() && cursor.peek().is_none()).then_some(register)
}

impl Cursor<'_> {
    /// The register here, if any, and whether `.h` or `.l` follows it.
    pub fn register(&mut self) -> Result<Option<(Operand, Option<bool>)>> {
        let (at, mut after) = (self.offset(), *self);
        let word = after.word();
        if let Some(register) = special(word) {
            *self = after;
            return Ok(Some((register, None)));
        }
        let (name, half) = match word.rsplit_once('.') {
            Some((name, half @ ("l" | "h"))) => (name, Some(half == "h")),
            _ => (word, None),
        };
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let Some(&(_, file, size)) = FILES.iter().find(|file| file.0 == prefix) else { return Ok(None) };
        let (first, last) = match &name[prefix.len()..] {
            "" if after.eat("[") => {
                let first = after.expression()?;
                let last = if after.eat(":") { after.expression()? } else { first };
                after.expect("]").map(|()| (first, last))?
            }
            "" => return Ok(None),
            digits => digits.parse().map_or((size, size), |number| (number, number)),
        };
        if first < 0 || last >= size {
            return refuse(at, format!("the registers are {prefix}0 to {prefix}{}", size - 1));
        }
        if first > last || last - first >= LONGEST_RANGE {
            return refuse(at, format!("a range has 1 to {LONGEST_RANGE} registers, the lowest first"));
        }
        *self = after;
        Ok(Some((file(first as u8, (last - first + 1) as u8), half)))
    }
}
