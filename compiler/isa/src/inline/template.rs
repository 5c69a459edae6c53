//! Puts the operands into a template, and reads the text that this makes. Offsets are given back as the template's.

use std::fmt::Write;

use crate::parse::refuse;
use crate::{Operand, ParseError, Parsed, Target, WaveSize, parse};

/// What `$0` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// Registers.
    Register(Operand),
    /// A constant.
    Integer(i64),
}

/// A run of the text: a copy of the template's, or what one `$` became.
struct Piece {
    text: usize,
    template: usize,
    is_copy: bool,
}

/// Reads `template`. [`Parsed::registers`] has only those that the template names itself.
pub fn assemble(template: &str, arguments: &[Argument], target: Target, wave: WaveSize) -> Result<Parsed, ParseError> {
    let (mut text, mut pieces, mut at) = (String::with_capacity(template.len() + 32), Vec::new(), 0);
    loop {
        pieces.push(Piece { text: text.len(), template: at, is_copy: true });
        let end = template[at..].find('$').map_or(template.len(), |found| at + found);
        text += &template[at..end];
        if end == template.len() {
            break;
        }
        pieces.push(Piece { text: text.len(), template: end, is_copy: false });
        at = substitute(template, end, arguments, &mut text)?;
    }
    let piece = |offset: usize| &pieces[pieces.partition_point(|piece| piece.text <= offset) - 1];
    let original = |offset: usize| {
        let piece = piece(offset);
        piece.template + if piece.is_copy { offset - piece.text } else { 0 }
    };
    let mut parsed =
        parse(&text, target, wave).map_err(|error| ParseError { offset: original(error.offset), ..error })?;
    parsed.registers.retain(|&(offset, _)| piece(offset).is_copy);
    parsed.registers.iter_mut().for_each(|(offset, _)| *offset = original(*offset));
    parsed.statements.iter_mut().for_each(|(offset, _)| *offset = original(*offset));
    Ok(parsed)
}

/// Appends what the `$` at `at` stands for, and returns where the template goes on.
fn substitute(template: &str, at: usize, arguments: &[Argument], text: &mut String) -> Result<usize, ParseError> {
    let rest = &template[at + 1..];
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let (name, length) = match rest.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
        Some((inside, _)) => (inside, inside.len() + 2),
        None if rest.starts_with(['$', '|']) => (&rest[..1], 1),
        None => (&rest[..digits], digits),
    };
    let (number, modifier) = name.split_once(':').unwrap_or((name, ""));
    // Writing to a string cannot fail.
    _ = match (number.parse::<usize>().map(|index| arguments.get(index)), modifier) {
        _ if matches!(name, "$" | "|") => text.write_str(name),
        // Labels belong to one copy of the assembly in any case.
        _ if name == ":uid" => text.write_str("0"),
        _ if name == ":comment" => text.write_str(";"),
        _ if name == ":private" => text.write_str(".L"),
        (Err(_), _) => return refuse(at, "`$` is followed by an operand's number, or by another `$`"),
        (Ok(None), _) => {
            return refuse(at, format!("there is no operand {number}: this assembly has {}", arguments.len()));
        }
        (Ok(Some(Argument::Register(register))), "" | "r") => write!(text, "{register}"),
        (Ok(Some(Argument::Integer(value))), "" | "r" | "c") => write!(text, "{value}"),
        (Ok(Some(Argument::Integer(value))), "n") => write!(text, "{}", value.wrapping_neg()),
        _ => return refuse(at, format!("the modifier `{modifier}` does not apply to operand {number}")),
    };
    Ok(at + 1 + length)
}
