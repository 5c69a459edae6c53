//! Reads structured control flow. What is constant is decided or repeated here, and leaves no branch behind.

use super::lexer::Kind;
use super::operand::Operand;
use super::parser::{Parser, as_integer};
use super::term::Term;
use crate::construct::{Count, OpenLoop};
use crate::{Block, Error, Pos, Result, Type};

impl<'t> Parser<'t, '_> {
    /// Reads what follows `if`, with `each` for the lines in its braces. An arm that cannot be taken is not read.
    pub(super) fn conditional(&mut self, each: fn(&mut Self) -> Result<()>) -> Result<()> {
        let mut join = None;
        loop {
            let condition = self.whole_operand()?;
            let mut otherwise = None;
            match condition.term {
                Term::Bool(true) => {
                    self.braces(None, each)?;
                    self.skip_other_arms()?;
                }
                Term::Bool(false) => self.skip_braces()?,
                _ => {
                    let value = self.coerce_exactly(&condition, Type::BOOL)?;
                    let block = *otherwise.insert(self.body.function.add_block());
                    self.at(condition.pos).proceed_if(value, block);
                    self.braces(None, each)?;
                }
            }
            let has_else = self.lexer.eat_word("else");
            if let Some(otherwise) = otherwise {
                let after =
                    if has_else { *join.get_or_insert_with(|| self.body.function.add_block()) } else { otherwise };
                self.at(condition.pos).leave_for(after);
                self.body.switch_to(otherwise);
            }
            if has_else && self.lexer.eat_word("if") {
                continue;
            }
            if has_else {
                self.braces(None, each)?;
            }
            if let Some(join) = join {
                self.at(condition.pos).fall_into(join);
            }
            return Ok(());
        }
    }

    fn skip_other_arms(&mut self) -> Result<()> {
        while self.lexer.eat_word("else") {
            while !self.lexer.at(b'{') && !self.lexer.at_statement_end() {
                self.lexer.advance();
            }
            self.skip_braces()?;
        }
        Ok(())
    }

    /// Reads what follows `for`. Loops over lists, loops outside functions and `for const` are expanded.
    pub(super) fn for_loop(&mut self, pos: Pos, each: fn(&mut Self) -> Result<()>) -> Result<()> {
        let expanded = self.lexer.eat_word("const") || !self.in_function();
        let name = (self.lexer.word("a name")?, pos);
        if !self.lexer.eat_word("in") {
            return Err(self.lexer.expected("`in`"));
        }
        let start = self.operand()?;
        if let (Term::List(list), Kind::Mark(b'{')) = (&start.term, self.lexer.kind) {
            return self.expand(name, list.items.iter().cloned(), each);
        }
        if !self.lexer.eat_pair(b"..") {
            return Err(self.lexer.expected("`..`"));
        }
        let end = self.operand()?;
        let step = if self.lexer.eat_word("step") { self.operand()? } else { Operand { pos, term: Term::Int(1) } };
        if expanded {
            let (start, end): (i128, i128) = (as_integer(&start.term, start.pos)?, as_integer(&end.term, end.pos)?);
            let step = Some(as_integer(&step.term, step.pos)?).filter(|&step| step > 0);
            let step = step.ok_or_else(|| Error::new(pos, "a loop's step must be positive"))?;
            return self.expand(name, (start..end).step_by(step).map(Term::Int), each);
        }
        let ty = [&start, &end, &step].into_iter().find_map(|bound| self.type_of(&bound.term)).unwrap_or(Type::I32);
        let (start, end, step) = (self.coerce(&start, ty)?, self.coerce(&end, ty)?, self.coerce(&step, ty)?);
        let (signed, unroll) = (!self.lexer.eat_word("unsigned"), self.unroll_mark()?);
        let (open, counter) = self.at(pos).begin_count(Count { start, end, step, signed }, unroll)?;
        self.loop_body(pos, open, Some((name.0, pos, Term::Value(counter))))
    }

    fn expand(
        &mut self,
        (name, pos): (&'t str, Pos),
        items: impl Iterator<Item = Term>,
        each: fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let start = self.lexer.start;
        self.skip_braces()?;
        let end = self.lexer.start;
        self.loops.push(None);
        for item in items {
            // Even an empty body costs something.
            self.linker.expand((end - start).max(16), pos)?;
            self.lexer.seek(start);
            self.braces(Some((name, pos, item)), each)?;
        }
        self.loops.pop();
        self.lexer.seek(end);
        Ok(())
    }

    pub(super) fn while_loop(&mut self, pos: Pos) -> Result<()> {
        let open = self.at(pos).begin_loop(Default::default());
        let condition = self.whole_operand()?;
        let condition = self.coerce_exactly(&condition, Type::BOOL)?;
        self.body.function.blocks[open.header].unroll = self.unroll_mark()?;
        self.at(pos).proceed_if(condition, open.exit);
        self.loop_body(pos, open, None)
    }

    pub(super) fn endless_loop(&mut self, pos: Pos) -> Result<()> {
        let unroll = self.unroll_mark()?;
        let open = self.at(pos).begin_loop(unroll);
        self.loop_body(pos, open, None)
    }

    fn loop_body(&mut self, pos: Pos, open: OpenLoop, counter: Option<(&'t str, Pos, Term)>) -> Result<()> {
        self.loops.push(Some(open));
        self.braces(counter, Self::statement)?;
        self.loops.pop();
        self.at(pos).end_loop(open);
        Ok(())
    }

    pub(super) fn leave_iteration(&mut self, pos: Pos, target: fn(OpenLoop) -> Block) -> Result<()> {
        let open = self.loops.last().copied().flatten();
        let open =
            open.ok_or_else(|| Error::new(pos, "`break` and `continue` belong in a loop that runs at run time"))?;
        self.at(pos).leave_for(target(open));
        Ok(())
    }
}
