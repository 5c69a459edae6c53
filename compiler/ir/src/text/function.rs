//! Reads the body of a function: labelled blocks, assignments and terminators.
//!
//! A block is read only after one that branches to it. Its dominators have then been read, so every value that it may
//! use has its type, wherever in the text it is defined.

use smallvec::SmallVec;

use super::lexer::Kind;
use super::linker::Header;
use super::operand::Operand;
use super::parser::{Local, Parser, suggest};
use super::term::Term;
use crate::construct::Variable;
use crate::typing::counted;
use crate::{Block, Edge, Error, Function, IntCond, Op, Pos, Result, Terminator, Type, Unroll, Values};

/// The statements between two labels.
#[derive(Clone, Copy)]
struct Section {
    block: Block,
    start: usize,
    end: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unnamed,
    Named,
    Read,
}

/// About how much text makes one value, to size the tables once.
const BYTES_PER_VALUE: usize = 20;

impl<'t> Parser<'t, '_> {
    pub(super) fn body(mut self, header: &'t Header) -> Result<Function> {
        let values = (header.body.len() / BYTES_PER_VALUE).min(1 << 16);
        self.body.function.values.reserve(values);
        self.body.function.blocks.reserve(header.labels.len());
        self.locals.reserve(values + header.params.len());
        self.locals.extend(header.bindings.iter().map(|(name, term)| (name.as_str(), Local::Term(term.clone()))));
        for (number, (name, _)) in header.params.iter().enumerate() {
            let param = Term::Value(self.body.function.params()[number]);
            self.define(&self.source[name.clone()], header.pos, Local::Term(param))?;
        }
        self.lexer.expect(b'{')?;
        self.lexer.skip_newlines();
        let mut sections = self.sections(&header.labels)?;
        let last = self.read_sections(&mut sections)?;
        if let Some(block) = last.0 {
            self.body.switch_to(block);
        }
        self.body.pos = last.1;
        self.body.finish()
    }

    /// Reads every label, so that branches know their targets' parameters.
    fn sections(&mut self, labels: &[usize]) -> Result<Vec<Section>> {
        let ends = |number: usize| labels.get(number).copied().unwrap_or(usize::MAX);
        let mut sections = Vec::with_capacity(labels.len() + 1);
        if self.lexer.start != ends(0) {
            sections.push(Section {
                block: Function::ENTRY,
                start: self.lexer.start,
                end: ends(0),
                state: State::Named,
            });
        }
        for (number, &offset) in labels.iter().enumerate() {
            self.lexer.seek(offset);
            let block = if sections.is_empty() { Function::ENTRY } else { self.body.function.add_block() };
            self.label(block, sections.len())?;
            let state = if sections.is_empty() { State::Named } else { State::Unnamed };
            sections.push(Section { block, start: self.lexer.start, end: ends(number + 1), state });
        }
        Ok(sections)
    }

    fn label(&mut self, block: Block, number: usize) -> Result<()> {
        let (pos, name) = (self.lexer.pos(), self.lexer.word("a label")?);
        if self.labels.insert(name, (block, number)).is_some() {
            return Err(Error::new(pos, format!("there are two blocks named `{name}`")));
        }
        if block == Function::ENTRY && self.lexer.at(b'(') {
            return Err(self.lexer.error("the entry block has no parameters of its own"));
        }
        if self.lexer.eat(b'(') {
            self.separated(b')', |parser| {
                let (pos, name) = (parser.lexer.pos(), parser.lexer.word("a parameter's name")?);
                parser.lexer.expect(b':')?;
                let ty = parser.ty()?;
                let param = parser.body.function.add_param(block, ty);
                parser.body.function[param].pos = pos;
                parser.define(name, pos, Local::Term(Term::Value(param)))
            })?;
        }
        self.body.function.blocks[block].unroll = self.unroll_mark()?;
        self.lexer.expect(b':')
    }

    pub(super) fn unroll_mark(&mut self) -> Result<Unroll> {
        let mark = |word: &str| super::print::UNROLL_MARKS.iter().find(|it| it.1 == word).map(|it| it.0);
        let (pos, mark) = (self.lexer.pos(), self.lexer.eat_keyword(mark).unwrap_or_default());
        if mark != Unroll::Full || !self.lexer.at(b'(') {
            return Ok(mark);
        }
        let [count] = self.option_numbers([None], pos)?;
        Unroll::by(count).ok_or_else(|| Error::new(pos, Unroll::COUNTS))
    }

    /// Gives the block that is open at the closing brace, if any, and where that brace is.
    fn read_sections(&mut self, sections: &mut [Section]) -> Result<(Option<Block>, Pos)> {
        let mut last = (None, Pos::NONE);
        let mut ready = Vec::new();
        // The second round takes the blocks that nothing names.
        for state in [State::Named, State::Unnamed] {
            for cursor in 0..sections.len() {
                ready.extend((sections[cursor].state == state).then_some(cursor));
                while let Some(number) = ready.pop() {
                    sections[number].state = State::Read;
                    let open = self.section(sections[number])?;
                    if number + 1 == sections.len() {
                        last = (open, self.lexer.pos());
                    }
                    for target in self.targets.drain(..) {
                        if sections[target].state == State::Unnamed {
                            sections[target].state = State::Named;
                            ready.extend((target < cursor || state == State::Unnamed).then_some(target));
                        }
                    }
                }
            }
        }
        Ok(last)
    }

    fn section(&mut self, section: Section) -> Result<Option<Block>> {
        self.lexer.seek(section.start);
        self.lexer.skip_newlines();
        self.body.switch_to(section.block);
        while self.lexer.start < section.end && !self.lexer.at(b'}') {
            self.statement()?;
            self.lexer.end_statement()?;
        }
        Ok(self.body.suspend(self.lexer.pos()))
    }

    pub(super) fn statement(&mut self) -> Result<()> {
        let (pos, word) = (self.lexer.pos(), self.lexer.text());
        self.body.pos = pos;
        if self.lexer.kind != Kind::Word {
            return Err(self.lexer.expected("a statement"));
        }
        if self.lexer.is_assigned() {
            return self.assignment();
        }
        if self.lexer.peek() == b'['
            && let Some(&Local::Variable(variable)) = self.locals.get(word)
            && self.body.variable_type(variable).is_vector()
        {
            return self.lane_assignment(variable);
        }
        if self.lexer.peek() == b':' {
            return Err(self.lexer.error("a label stands alone on its line, and in no braces but its function's"));
        }
        let read: fn(&mut Self, Pos) -> Result<()> = match word {
            "jump" => Self::jump,
            "brif" => Self::brif,
            "switch" => Self::switch,
            "return" => Self::return_statement,
            "unreachable" => |parser, pos| parser.end_block(pos, Terminator::Unreachable),
            "var" => Self::variable,
            "stack" => Self::stack,
            "const" => |parser, _| {
                let (pos, name, term) = parser.constant_definition()?;
                parser.define(name, pos, Local::Term(term))
            },
            "assert" => Self::assertion,
            "if" => |parser, _| parser.conditional(Self::statement),
            "for" => |parser, pos| parser.for_loop(pos, Self::statement),
            "while" => Self::while_loop,
            "loop" => Self::endless_loop,
            "break" => |parser, pos| parser.leave_iteration(pos, |open| open.exit),
            "continue" => |parser, pos| parser.leave_iteration(pos, |open| open.next),
            _ => return self.effect(),
        };
        self.lexer.advance();
        read(self, pos)
    }

    fn assignment(&mut self) -> Result<()> {
        let mut names = SmallVec::<[_; 2]>::new();
        while names.is_empty() || self.lexer.eat(b',') {
            names.push((self.lexer.pos(), self.lexer.word("a name")?));
        }
        let (pos, operator) = (self.lexer.pos(), self.lexer.kind);
        if let (Kind::Pair([operator @ (b'+' | b'-' | b'*'), b'=']), &[(name_pos, name)]) = (operator, &names[..]) {
            let Some(&Local::Variable(variable)) = self.locals.get(name) else {
                return Err(Error::new(name_pos, format!("`{name}` is no variable")).with_help("declare it with `var`"));
            };
            self.lexer.advance();
            let right = self.whole_operand()?;
            let left = Operand { pos: name_pos, term: Term::Value(self.at(name_pos).read(variable)) };
            let term = self.binary(Kind::Mark(operator), pos, left, right)?;
            return self.assign(name_pos, name, term);
        }
        self.lexer.expect(b'=')?;
        let term = self.value()?;
        match (&names[..], &term) {
            (&[(pos, name)], _) => self.assign(pos, name, term),
            (_, Term::List(list)) if list.items.len() == names.len() => {
                names.iter().zip(&list.items).try_for_each(|(&(pos, name), item)| self.assign(pos, name, item.clone()))
            }
            _ => {
                let found = if let Term::List(list) = &term { list.items.len() } else { 1 };
                Err(Error::new(pos, format!("there are {} names, but {}", names.len(), counted(found, "value"))))
            }
        }
    }

    /// Reads `v[i] = x` or `v[i] += x`.
    fn lane_assignment(&mut self, variable: Variable) -> Result<()> {
        let (pos, ty) = (self.lexer.pos(), self.body.variable_type(variable));
        self.lexer.advance();
        self.lexer.expect(b'[')?;
        let index = self.nested(Self::whole_operand)?;
        let at = self.lane_index(&index, ty)?;
        self.lexer.expect(b']')?;
        let (operator_pos, operator) = (self.lexer.pos(), self.lexer.kind);
        if !matches!(operator, Kind::Mark(b'=') | Kind::Pair([b'+' | b'-' | b'*', b'='])) {
            return Err(self.lexer.expected("`=`"));
        }
        self.lexer.advance();
        let mut right = self.whole_operand()?;
        let old = self.at(pos).read(variable);
        if let Kind::Pair([operator, _]) = operator {
            let left = Operand { pos, term: Term::Value(self.body.plain(Op::Extract, &[old, at])?) };
            right = Operand { pos: right.pos, term: self.binary(Kind::Mark(operator), operator_pos, left, right)? };
        }
        let lane = self.coerce_exactly(&right, ty.lane())?;
        let new = self.at(pos).plain(Op::Insert, &[old, lane, at])?;
        self.body.write(variable, new)
    }

    fn assign(&mut self, pos: Pos, name: &'t str, term: Term) -> Result<()> {
        if self.body.has_variables()
            && let Some(&Local::Variable(variable)) = self.locals.get(name)
        {
            let value = self.coerce(&Operand { pos, term }, self.body.variable_type(variable))?;
            return self.at(pos).write(variable, value);
        }
        self.define(name, pos, Local::Term(term))
    }

    fn variable(&mut self, _: Pos) -> Result<()> {
        let (pos, name) = (self.lexer.pos(), self.lexer.word("a name")?);
        let stated = if self.lexer.eat(b':') { Some(self.ty()?) } else { None };
        self.lexer.expect(b'=')?;
        let initial = self.whole_operand()?;
        let value = match stated {
            Some(ty) => self.coerce_exactly(&initial, ty)?,
            None => self.typed(&initial)?,
        };
        let variable = self.body.declare(value);
        self.define(name, pos, Local::Variable(variable))
    }

    fn stack(&mut self, _: Pos) -> Result<()> {
        let (pos, name) = (self.lexer.pos(), self.lexer.word("a name")?);
        let (ty, count, align) = self.array()?;
        let address = self.at(pos).stack(count.unwrap_or(1) * u64::from(ty.bytes()), align)?;
        self.define(name, pos, Local::Term(Term::Value(address)))
    }

    fn end_block(&mut self, pos: Pos, terminator: Terminator) -> Result<()> {
        self.at(pos).terminate(terminator);
        Ok(())
    }

    fn edge(&mut self) -> Result<Edge> {
        let (pos, name) = (self.lexer.pos(), self.lexer.word("a label")?);
        let Some(&(block, number)) = self.labels.get(name) else {
            return Err(suggest(
                Error::new(pos, format!("there is no block `{name}`")),
                name,
                self.labels.keys().copied(),
            ));
        };
        if block == Function::ENTRY {
            return Err(Error::new(pos, "no branch may lead to the entry block"));
        }
        self.targets.push(number);
        let operands = if self.lexer.at(b'(') { self.arguments()? } else { SmallVec::new() };
        let types: SmallVec<[Type; 8]> =
            self.body.function.blocks[block].params.iter().map(|&it| self.body.ty(it)).collect();
        Ok(Edge { block, args: self.coerce_all(&operands, &types, pos, "argument")? })
    }

    fn jump(&mut self, pos: Pos) -> Result<()> {
        let edge = self.edge()?;
        self.end_block(pos, Terminator::Jump(edge))
    }

    fn brif(&mut self, pos: Pos) -> Result<()> {
        let condition = self.operand()?;
        let condition = self.coerce_exactly(&condition, Type::BOOL)?;
        self.lexer.expect(b',')?;
        let taken = self.edge()?;
        self.lexer.expect(b',')?;
        let edges = [taken, self.edge()?];
        self.end_block(pos, Terminator::Branch(condition, edges))
    }

    /// Reads `value, default [0: a, 1: b]`, and compares with each case in turn.
    fn switch(&mut self, pos: Pos) -> Result<()> {
        let subject = self.operand()?;
        let subject = self.typed(&subject)?;
        self.lexer.expect(b',')?;
        let default = self.edge()?;
        self.lexer.expect(b'[')?;
        self.separated(b']', |parser| {
            let case = parser.operand()?;
            let case = parser.coerce_exactly(&case, parser.body.ty(subject))?;
            parser.lexer.expect(b':')?;
            let (edge, next) = (parser.edge()?, parser.body.function.add_block());
            let matches = parser.at(pos).plain(Op::Icmp(IntCond::Eq), &[subject, case])?;
            parser.body.terminate(Terminator::Branch(matches, [edge, Edge::new(next, &[])]));
            parser.body.switch_to(next);
            Ok(())
        })?;
        self.end_block(pos, Terminator::Jump(default))
    }

    fn return_statement(&mut self, pos: Pos) -> Result<()> {
        let mut operands = SmallVec::<[_; 2]>::new();
        while if operands.is_empty() { !self.lexer.at_statement_end() } else { self.lexer.eat(b',') } {
            operands.push(self.whole_operand()?);
        }
        let types = self.body.function.results.clone();
        if let ([Operand { pos, term: Term::List(list) }], 2..) = (&operands[..], types.len()) {
            self.linker.expand(list.items.len(), *pos)?;
            operands = list.items.iter().map(|term| Operand { pos: *pos, term: term.clone() }).collect();
        }
        let results: Values = self.coerce_all(&operands, &types, pos, "result")?;
        self.end_block(pos, Terminator::Return(results))
    }
}
