//! The assembler: text in LLVM's syntax to instructions of the table. It is the inverse of the printer.
//!
//! A line is read in two steps. `line` splits it into a mnemonic, operands and modifiers, whatever the instruction. The
//! files for the units then put those into the slots of an [`Inst`], and the encoder judges the result.

mod constants;
mod control;
mod cursor;
mod line;
mod memory;
mod mnemonics;
mod registers;
mod vector;

use std::collections::HashMap;

use self::cursor::Cursor;
use self::line::{Binder, Line};
use crate::{Decoder, Flags, Form, Inst, Op, Operand, Problem, Target, Unit, WaveSize, can_dual, encode, encode_dual};

pub(crate) use registers::register_named;

/// A mistake in assembly text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The byte of the text at which it is.
    pub offset: usize,
    /// The cause.
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

#[cold]
pub(crate) fn refuse<T>(offset: usize, message: impl Into<String>) -> Result<T> {
    Err(ParseError { offset, message: message.into() })
}

/// One step of a piece of assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    /// The place of the label with this number.
    Label(u32),
    /// An instruction that has an encoding.
    Inst(Inst),
    /// A dual-issue pair that is safe.
    Dual(Inst, Inst),
    /// An instruction whose immediate is the distance to a label.
    Branch(Inst, u32),
}

/// A piece of assembly that has been read.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    /// Each with its offset in the text.
    pub statements: Vec<(usize, Statement)>,
    /// The number of labels. Each is defined once.
    pub labels: u32,
    /// Each register that the text names, with its offset.
    pub registers: Vec<(usize, Operand)>,
}

/// Reads instructions, one to a line, with labels, comments and `.long` directives that hold whole instructions.
pub fn parse(text: &str, target: Target, wave: WaveSize) -> Result<Parsed> {
    let mut parser = Parser { cursor: Cursor::new(text), target, wave, out: Parsed::default(), labels: HashMap::new() };
    while parser.cursor.next_statement()? {
        parser.statement()?;
    }
    let missing = parser.labels.iter().filter_map(|(name, label)| Some((label.awaited_at?, *name))).min();
    match missing {
        Some((offset, name)) => refuse(offset, format!("this branch finds no label `{name}` in its own assembly")),
        None => Ok(parser.out),
    }
}

/// What is known of a name. One of digits may be defined again and again, and `1b` and `1f` mean the nearest.
#[derive(Default)]
struct Label {
    defined: Option<u32>,
    /// The number that its next definition gets, and where a branch first asked for that.
    next: Option<u32>,
    awaited_at: Option<usize>,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    target: Target,
    wave: WaveSize,
    out: Parsed,
    labels: HashMap<&'a str, Label>,
}

fn is_number(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Result<()> {
        let (at, word) = (self.cursor.offset(), self.cursor.word());
        match word {
            "" => return self.cursor.expected("an instruction or a label"),
            _ if self.cursor.eat(":") => return self.define(at, word),
            ".long" | ".int" => self.dwords()?,
            _ if word.starts_with('.') => return refuse(at, format!("the directive `{word}` is not supported")),
            _ => {
                let statement = self.instruction(at, word)?;
                self.out.statements.push((at, statement));
            }
        }
        if self.cursor.at_line_end() { Ok(()) } else { self.cursor.expected("the end of the line") }
    }

    fn new_label(count: &mut u32) -> u32 {
        *count += 1;
        *count - 1
    }

    fn define(&mut self, at: usize, name: &'a str) -> Result<()> {
        let label = self.labels.entry(name).or_default();
        if label.defined.is_some() && !is_number(name) {
            return refuse(at, format!("the label `{name}` is defined twice"));
        }
        let number = label.next.unwrap_or_else(|| Self::new_label(&mut self.out.labels));
        *label = Label { defined: Some(number), ..Label::default() };
        self.out.statements.push((at, Statement::Label(number)));
        Ok(())
    }

    fn refer(&mut self, at: usize, word: &'a str) -> Result<u32> {
        let numeric = |direction| word.strip_suffix(direction).filter(|digits| is_number(digits));
        let (backward, forward) = (numeric('b'), numeric('f'));
        let label = self.labels.entry(backward.or(forward).unwrap_or(word)).or_default();
        match (label.defined, backward) {
            (Some(number), _) if forward.is_none() => Ok(number),
            (None, Some(name)) => refuse(at, format!("this branch finds no label `{name}` before it")),
            _ => {
                label.awaited_at.get_or_insert(at);
                Ok(*label.next.get_or_insert_with(|| Self::new_label(&mut self.out.labels)))
            }
        }
    }

    fn dwords(&mut self) -> Result<()> {
        let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
        while offsets.is_empty() || self.cursor.eat(",") {
            let at = self.cursor.offset();
            bytes.extend(constants::fitted(at, self.cursor.expression()?, 32)?.to_le_bytes());
            offsets.push(at);
        }
        let (decoder, mut done) = (Decoder::new(self.target, self.wave), 0);
        while done < bytes.len() {
            let at = offsets[done / 4];
            let decoded = decoder.decode(&bytes[done..]).or_else(|error| refuse(at, error.to_string()))?;
            for inst in [Some(decoded.inst), decoded.dual].into_iter().flatten() {
                let operands = inst.defs.into_iter().chain(inst.srcs).filter(|operand| operand.dwords() > 0);
                self.out.registers.extend(operands.map(|operand| (at, operand)));
            }
            let statement = decoded.dual.map_or(Ok(Statement::Inst(decoded.inst)), |y| self.pair(at, decoded.inst, y));
            self.out.statements.push((at, statement?));
            done += decoded.size;
        }
        Ok(())
    }

    fn instruction(&mut self, at: usize, word: &'a str) -> Result<Statement> {
        let (inst, label) = self.single(at, word, Form::DualX)?;
        if inst.form != Form::DualX {
            return Ok(match label {
                Some((at, name)) => Statement::Branch(inst, self.refer(at, name)?),
                None => Statement::Inst(inst),
            });
        }
        self.cursor.expect("::")?;
        let (second_at, word) = (self.cursor.offset(), self.cursor.word());
        let (second, _) = self.single(second_at, word, Form::DualY)?;
        self.pair(at, inst, second)
    }

    fn pair(&self, at: usize, x: Inst, y: Inst) -> Result<Statement> {
        let problem = match encode_dual(&x, &y, self.target, &mut Vec::new()) {
            _ if self.wave != WaveSize::Wave32 => return refuse(at, "dual issue needs waves of 32 lanes"),
            Ok(()) if can_dual(&x, &y, self.target) => return Ok(Statement::Dual(x, y)),
            Ok(()) => Problem::Banks,
            Err(error) => error.problem,
        };
        refuse(at, format!("these two cannot be issued together: {problem}"))
    }

    /// One instruction, with the label that it names. If it is half of a pair, it gets the form `half`.
    fn single(&mut self, at: usize, word: &'a str, half: Form) -> Result<(Inst, Option<(usize, &'a str)>)> {
        let mnemonic = mnemonics::look_up(at, word, self.target, half)?;
        let line = Line::read(&mut self.cursor, at, word, mnemonic.ops[0].info().has(Flags::BRANCH))?;
        self.out.registers.extend(line.registers());
        // One name may stand for several rows. The one that was read furthest has the best account of a mistake.
        let mut furthest: Option<ParseError> = None;
        for &op in mnemonic.ops.iter() {
            match self.bind(op, mnemonic.form, &line) {
                Ok(inst) => return Ok((inst, line.label)),
                Err(error) => furthest = furthest.filter(|other| other.offset >= error.offset).or(Some(error)),
            }
        }
        Err(furthest.expect("a mnemonic has a row"))
    }

    fn bind(&self, op: Op, form: Option<Form>, line: &Line) -> Result<Inst> {
        let (binder, problem) = self.attempt(op, form, line)?;
        let Some(problem) = problem else { return Ok(binder.inst) };
        let name = line.mnemonic;
        let (at, message) = match problem {
            Problem::Def(slot) => (binder.def_places[slot], format!("`{name}` cannot have its result here")),
            Problem::Source(slot) => (binder.source_places[slot], format!("`{name}` cannot take this operand here")),
            Problem::Form => (line.at, format!("`{name}` has no such form on {}", self.target.name())),
            Problem::Modifier | Problem::Offset => {
                let is_needless =
                    |index: &usize| matches!(self.attempt(op, form, &line.without(*index)), Ok((_, None)));
                let culprit = (0..line.modifiers.len()).rev().find(is_needless).map(|index| &line.modifiers[index]);
                let place = culprit.map_or_else(|| binder.likely_culprit(problem), |modifier| modifier.at);
                (place, format!("`{name}` cannot be encoded for {}: {problem}", self.target.name()))
            }
            _ => (line.at, format!("`{name}` cannot be encoded for {}: {problem}", self.target.name())),
        };
        let slot_type = match problem {
            Problem::Def(slot) => Some((op.info().defs[slot], binder.inst.defs[slot])),
            Problem::Source(slot) => Some((op.info().srcs[slot], binder.inst.srcs[slot])),
            _ => None,
        };
        match slot_type.map(|(ty, operand)| (ty.dwords(self.wave), operand.dwords())) {
            Some((wanted @ 1.., given @ 1..)) if wanted != given => refuse(
                at,
                format!(
                    "`{name}` takes {} bits here, and this operand has {}",
                    32 * u32::from(wanted),
                    32 * u32::from(given)
                ),
            ),
            _ => refuse(at, message),
        }
    }

    /// Fills the slots of `op` from the line, and asks the encoder about each form that the line allows.
    fn attempt<'l>(&self, op: Op, form: Option<Form>, line: &'l Line) -> Result<(Binder<'l>, Option<Problem>)> {
        let mut binder = Binder::new(op, line, self.target, self.wave);
        let forms = match op.info().unit() {
            Unit::Valu => binder.vector(form)?,
            Unit::Salu | Unit::Control => binder.scalar().map(|()| [Form::Native; 2])?,
            Unit::Smem | Unit::Ds | Unit::Vmem => binder.memory().map(|()| [binder.inst.form; 2])?,
        };
        binder.finish()?;
        let (mut problem, mut bytes) = (Problem::Form, Vec::new());
        for form in forms.into_iter().filter(|&form| op.has_form(form, self.target)) {
            binder.inst.form = form;
            match encode(&binder.inst, self.target, self.wave, &mut bytes) {
                Err(error) if !matches!(form, Form::DualX | Form::DualY) => problem = error.problem,
                _ => return Ok((binder, None)),
            }
        }
        Ok((binder, Some(problem)))
    }
}
