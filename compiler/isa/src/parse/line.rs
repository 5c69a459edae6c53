//! What follows a mnemonic, as operands and modifiers, and how an instruction takes them.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use super::{Result, constants, control, refuse};
use crate::{Inst, Op, Operand, Problem, Target, WaveSize};

/// More operands, modifiers or elements of a list than any instruction has.
const MOST_ITEMS: usize = 16;

#[derive(Clone, Debug)]
pub enum Value {
    Register(Operand),
    /// In square brackets.
    List(Vec<Operand>),
    Integer(i64),
    Float(f64),
    /// In `lit()`: never an inline constant.
    Literal(i64),
    Off,
}

/// An operand as it is written.
#[derive(Clone, Debug)]
pub struct Argument {
    pub at: usize,
    pub value: Value,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// Whether `.h` or `.l` follows.
    pub is_high: Option<bool>,
}

/// What follows a modifier's name.
#[derive(Clone, Debug)]
pub enum Setting<'a> {
    Nothing,
    Integer(i64),
    Word(&'a str),
    /// In square brackets after a colon.
    List(Vec<i64>),
    /// In parentheses, as in `vmcnt(0)`.
    Call(Vec<Setting<'a>>),
}

#[derive(Clone, Debug)]
pub struct Modifier<'a> {
    pub at: usize,
    pub name: &'a str,
    pub setting: Setting<'a>,
}

#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub at: usize,
    pub end: usize,
    pub mnemonic: &'a str,
    pub arguments: Vec<Argument>,
    pub modifiers: Vec<Modifier<'a>>,
    pub label: Option<(usize, &'a str)>,
}

impl<'a> Line<'a> {
    /// Reads to the end of the line, or to the second half of a pair.
    pub fn read(cursor: &mut Cursor<'a>, at: usize, mnemonic: &'a str, branches: bool) -> Result<Line<'a>> {
        let mut line = Line { at, end: at, mnemonic, arguments: Vec::new(), modifiers: Vec::new(), label: None };
        while !cursor.at_line_end() && !cursor.is_at("::") {
            let (at, word) = (cursor.offset(), cursor.peek_word());
            let is_name = word.starts_with(|c: char| !c.is_ascii_digit());
            let is_operand =
                matches!(word, "off" | "lit" | "neg" | "abs" | "sext") || { *cursor }.register()?.is_some();
            let is_numeric_label = word.ends_with(['b', 'f']) && super::is_number(&word[..word.len() - 1]);
            if branches && !is_operand && (is_name || is_numeric_label) && line.label.is_none() {
                line.label = Some((at, cursor.word()));
            } else if (is_name && !is_operand && { *cursor }.float().is_none()) || cursor.is_at("neg:") {
                line.modifiers.push(modifier(cursor)?);
                // Counters may be joined by these.
                _ = cursor.eat("&") || cursor.eat("|");
            } else {
                line.arguments.push(argument(cursor)?);
            }
            if line.arguments.len().max(line.modifiers.len()) > MOST_ITEMS {
                return refuse(at, format!("`{mnemonic}` does not take so many operands"));
            }
            cursor.eat(",");
        }
        line.end = cursor.offset();
        Ok(line)
    }

    /// The registers that it names, with their offsets.
    pub fn registers(&self) -> impl Iterator<Item = (usize, Operand)> {
        self.arguments.iter().flat_map(|argument| {
            let registers = match &argument.value {
                Value::Register(register) => std::slice::from_ref(register),
                Value::List(registers) => registers,
                _ => &[],
            };
            registers.iter().map(|&register| (argument.at, register))
        })
    }

    pub fn without(&self, modifier: usize) -> Line<'a> {
        let mut line = self.clone();
        line.modifiers.remove(modifier);
        line
    }
}

/// The elements of a list whose opening bracket has been read.
fn list<'a, T>(cursor: &mut Cursor<'a>, close: &str, element: fn(&mut Cursor<'a>) -> Result<T>) -> Result<Vec<T>> {
    let mut elements = vec![element(cursor)?];
    while elements.len() < MOST_ITEMS && cursor.eat(",") {
        elements.push(element(cursor)?);
    }
    cursor.expect(close).map(|()| elements)
}

fn argument(cursor: &mut Cursor) -> Result<Argument> {
    let at = cursor.offset();
    let mut closers = Vec::new();
    let mut opens = |cursor: &mut Cursor, name: &str| -> Result<bool> {
        let is_there = cursor.peek_word() == name;
        if is_there {
            cursor.word();
            cursor.expect("(")?;
            closers.push(")");
        }
        Ok(is_there)
    };
    // Before a number, a minus is its sign.
    let mut after = *cursor;
    let minus = after.eat("-") && (after.is_at("|") || after.peek_word() == "abs" || { after }.register()?.is_some());
    if minus {
        *cursor = after;
    }
    let (sext, neg, abs) = (opens(cursor, "sext")?, minus || opens(cursor, "neg")?, opens(cursor, "abs")?);
    let has_bars = !abs && cursor.eat("|");
    let is_literal = opens(cursor, "lit")?;
    if has_bars {
        closers.insert(closers.len() - usize::from(is_literal), "|");
    }
    let (place, mut is_high) = (cursor.offset(), None);
    let value = if is_literal {
        Value::Literal(cursor.expression()?)
    } else if let Some((register, half)) = cursor.register()? {
        is_high = half;
        Value::Register(register)
    } else if cursor.eat("[") {
        Value::List(list(cursor, "]", |cursor| {
            cursor.register()?.map_or_else(|| cursor.expected("a register"), |found| Ok(found.0))
        })?)
    } else if let Some(value) = cursor.float() {
        Value::Float(value)
    } else if cursor.peek_word() == "off" {
        cursor.word();
        Value::Off
    } else if matches!(cursor.peek(), Some(b'0'..=b'9' | b'-' | b'+' | b'~' | b'!' | b'(')) {
        Value::Integer(if has_bars { cursor.term()? } else { cursor.expression()? })
    } else {
        return cursor.expected("an operand");
    };
    closers.into_iter().rev().try_for_each(|closer| cursor.expect(closer))?;
    let at = if matches!(value, Value::Register(_)) { place } else { at };
    Ok(Argument { at, value, neg, abs: abs || has_bars, sext, is_high })
}

fn plain_setting<'a>(cursor: &mut Cursor<'a>) -> Result<Setting<'a>> {
    match cursor.peek() {
        Some(b'"') => cursor.string().map(Setting::Word),
        Some(b'A'..=b'Z' | b'a'..=b'z' | b'_') => Ok(Setting::Word(cursor.word())),
        _ => cursor.expression().map(Setting::Integer),
    }
}

fn modifier<'a>(cursor: &mut Cursor<'a>) -> Result<Modifier<'a>> {
    let (at, name) = (cursor.offset(), cursor.word());
    let setting = if cursor.eat("(") {
        Setting::Call(list(cursor, ")", plain_setting)?)
    } else if !cursor.eat(":") {
        Setting::Nothing
    } else if cursor.eat("[") {
        Setting::List(list(cursor, "]", Cursor::expression)?)
    } else if name == "dim" {
        Setting::Word(cursor.word())
    } else if cursor.peek_word() == "swizzle" {
        cursor.word();
        cursor.expect("(")?;
        Setting::Integer(control::swizzle(at, &list(cursor, ")", plain_setting)?)?.into())
    } else {
        plain_setting(cursor)?
    };
    Ok(Modifier { at, name, setting })
}

/// An instruction while it takes the operands and modifiers of a line. None may be left in the end.
pub struct Binder<'a> {
    pub inst: Inst,
    pub target: Target,
    pub wave: WaveSize,
    pub line: &'a Line<'a>,
    /// Where each result and each source was written.
    pub def_places: [usize; 2],
    pub source_places: [usize; 4],
    /// The arguments that have been taken.
    taken: usize,
    /// A bit for each modifier that has been.
    used: u32,
}

impl<'a> Binder<'a> {
    pub fn new(op: Op, line: &'a Line<'a>, target: Target, wave: WaveSize) -> Self {
        let (inst, def_places, source_places) = (Inst::new(op, &[], &[]), [line.at; 2], [line.at; 4]);
        Binder { inst, target, wave, line, def_places, source_places, taken: 0, used: 0 }
    }

    pub fn arguments_left(&self) -> usize {
        self.line.arguments.len() - self.taken
    }

    /// The next operand, with any signs and halves.
    pub fn any_argument(&mut self) -> Result<&'a Argument> {
        let Some(argument) = self.line.arguments.get(self.taken) else {
            // A misspelt register reads as a modifier.
            return match self.unused().find(|modifier| matches!(modifier.setting, Setting::Nothing)) {
                Some(Modifier { at, name, .. }) => refuse(*at, format!("expected an operand, found `{name}`")),
                None => refuse(self.line.end, format!("`{}` takes more operands", self.line.mnemonic)),
            };
        };
        self.taken += 1;
        Ok(argument)
    }

    /// The next operand, which may have neither.
    pub fn argument(&mut self) -> Result<&'a Argument> {
        match self.any_argument()? {
            argument @ Argument { neg: false, abs: false, sext: false, is_high: None, .. } => Ok(argument),
            other => refuse(other.at, "this operand takes no modifier"),
        }
    }

    pub fn set_def(&mut self, slot: usize, argument: &Argument) -> Result<()> {
        let Value::Register(register) = argument.value else { return refuse(argument.at, "a result is a register") };
        (self.inst.defs[slot], self.def_places[slot]) = (register, argument.at);
        Ok(())
    }

    pub fn set_source(&mut self, slot: usize, argument: &Argument) -> Result<()> {
        (self.inst.srcs[slot], self.source_places[slot]) =
            (constants::source(&self.inst, slot, argument)?, argument.at);
        Ok(())
    }

    pub fn def(&mut self, slot: usize) -> Result<()> {
        self.argument().and_then(|argument| self.set_def(slot, argument))
    }

    pub fn source(&mut self, slot: usize) -> Result<()> {
        self.argument().and_then(|argument| self.set_source(slot, argument))
    }

    fn unused(&self) -> impl Iterator<Item = &'a Modifier<'a>> + use<'a> {
        let used = self.used;
        self.line.modifiers.iter().enumerate().filter(move |(index, _)| used >> index & 1 == 0).map(|(_, it)| it)
    }

    pub fn modifier(&mut self, name: &str) -> Option<&'a Modifier<'a>> {
        let index = self.line.modifiers.iter().position(|modifier| modifier.name == name)?;
        self.used |= 1 << index;
        Some(&self.line.modifiers[index])
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        match self.modifier(name) {
            None => Ok(false),
            Some(Modifier { setting: Setting::Nothing, .. }) => Ok(true),
            Some(other) => refuse(other.at, format!("`{name}` takes no value")),
        }
    }

    /// The value of `name:N`, or of `name(N)`.
    pub fn number(&mut self, name: &str, range: RangeInclusive<i64>) -> Result<Option<i64>> {
        let Some(modifier) = self.modifier(name) else { return Ok(None) };
        match modifier.setting.only() {
            Setting::Integer(value) if range.contains(value) => Ok(Some(*value)),
            _ => refuse(modifier.at, format!("`{name}` takes a number from {} to {}", range.start(), range.end())),
        }
    }

    pub fn byte(&mut self, name: &str, range: RangeInclusive<u8>) -> Result<Option<u8>> {
        Ok(self.number(name, (*range.start()).into()..=(*range.end()).into())?.map(|value| value as u8))
    }

    /// The index of the word that follows `name`. Each of `words` is written after `prefix`.
    pub fn choice(&mut self, name: &str, prefix: &str, words: &[&str]) -> Result<Option<usize>> {
        let Some(modifier) = self.modifier(name) else { return Ok(None) };
        let word = if let Setting::Word(word) = modifier.setting.only() { word } else { "" };
        match words.iter().position(|known| !known.is_empty() && word.strip_prefix(prefix).unwrap_or(word) == *known) {
            Some(index) => Ok(Some(index)),
            None => {
                let known: Vec<_> =
                    words.iter().filter(|it| !it.is_empty()).map(|it| format!("{prefix}{it}")).collect();
                refuse(modifier.at, format!("`{name}` is one of {}", known.join(", ")))
            }
        }
    }

    /// The elements of `name:[a,b,...]`, packed with `width` bits for each, the first lowest.
    pub fn packed(&mut self, name: &str, width: u32, count: RangeInclusive<usize>) -> Result<Option<u32>> {
        let Some(modifier) = self.modifier(name) else { return Ok(None) };
        match &modifier.setting {
            Setting::List(all) if count.contains(&all.len()) && all.iter().all(|element| element >> width == 0) => {
                Ok(Some(all.iter().rfold(0, |bits, &element| bits << width | element as u32)))
            }
            _ => refuse(
                modifier.at,
                format!("`{name}` takes a list of {} numbers from 0 to {}", count.end(), (1 << width) - 1),
            ),
        }
    }

    /// Ties the accumulator, and refuses what has not been taken.
    pub fn finish(&mut self) -> Result<()> {
        let Line { mnemonic, arguments, modifiers, .. } = self.line;
        if let Some(tied) = self.inst.op.info().tied_source() {
            self.inst.srcs[tied] = self.inst.defs[0];
        }
        if let Some(extra) = arguments.get(self.taken) {
            return refuse(extra.at, format!("`{mnemonic}` takes no more operands"));
        }
        match self.unused().next() {
            Some(&Modifier { at, name, .. }) if modifiers.iter().any(|other| other.name == name && other.at < at) => {
                refuse(at, format!("`{name}` is given twice"))
            }
            Some(Modifier { at, name, .. }) => refuse(*at, format!("`{mnemonic}` takes no `{name}` here")),
            None => Ok(()),
        }
    }

    /// Where a problem lies that no one modifier is to blame for.
    pub fn likely_culprit(&self, problem: Problem) -> usize {
        let is_suspect = |argument: &&Argument| match problem {
            Problem::Offset => matches!(argument.value, Value::Integer(_)),
            _ => argument.neg || argument.abs || argument.sext || argument.is_high.is_some(),
        };
        self.line.arguments.iter().find(is_suspect).map_or(self.line.at, |argument| argument.at)
    }
}

impl Setting<'_> {
    /// What is between its parentheses, if that is one thing.
    pub fn only(&self) -> &Self {
        match self {
            Setting::Call(all) if all.len() == 1 => &all[0],
            _ => self,
        }
    }
}
