//! Reads calls, direct and indirect, and what is like them: inline assembly, `print` and `check`.

use smallvec::SmallVec;

use super::lexer::Kind;
use super::linker::Item;
use super::operand::Operand;
use super::parser::{Braces, Parser, suggest};
use super::term::Term;
use crate::{Assembly, Error, Pos, Result, Space, Type, Values};

/// Several results make a list.
fn as_term(results: Values) -> Option<Term> {
    match results[..] {
        [] => None,
        [only] => Some(Term::Value(only)),
        _ => Term::list(results.into_iter().map(Term::Value).collect()).ok(),
    }
}

impl Parser<'_, '_> {
    /// Reads `-> T` or `-> (T, U)`, if that is there.
    pub(super) fn result_types(&mut self) -> Result<Vec<Type>> {
        let mut types = Vec::new();
        if self.lexer.eat_pair(b"->") {
            if self.lexer.eat(b'(') {
                self.separated(b')', |parser| parser.ty().map(|ty| types.push(ty)))?;
            } else {
                types.push(self.ty()?);
            }
        }
        Ok(types)
    }

    /// Reads `name(arguments)`.
    pub(super) fn call(&mut self) -> Result<Option<Term>> {
        let (pos, name) = (self.lexer.pos(), self.symbol()?);
        let Some(Item::Function(index)) = self.linker.find(self.unit, &name, pos)? else {
            let error = Error::new(pos, format!("there is no function `{name}`"));
            return Err(self.linker.suggest_import(suggest(error, &name, self.linker.visible_names(self.unit)), &name));
        };
        if !self.in_function() {
            return Err(Error::new(pos, "a function is not called at compile time"));
        }
        let (id, operands) = (self.linker.place_function(index), self.arguments()?);
        let callee = &self.linker.module.functions[id];
        let mut types: SmallVec<[Type; 8]> = callee.params().iter().map(|&param| callee.ty(param)).collect();
        self.linker.expand(callee.results.len().saturating_sub(1), pos)?;
        // A vector may stand for a scalar, and the function is then called on each lane.
        for (ty, operand) in types.iter_mut().zip(&operands) {
            *ty = self.type_of(&operand.term).filter(|own| own.lane() == *ty).unwrap_or(*ty);
        }
        let args = self.coerce_all(&operands, &types, pos, "argument")?;
        self.body.pos = pos;
        self.body.call(id, &self.linker.module.functions[id], &args).map(as_term)
    }

    /// Reads `(a, b) -> T`, where each operand has a type of its own.
    fn operands_and_results(&mut self) -> Result<(Values, Vec<Type>)> {
        let operands = if self.lexer.at(b'(') { self.arguments()? } else { SmallVec::new() };
        let args = operands.iter().map(|operand| self.typed(operand)).collect::<Result<_>>()?;
        Ok((args, self.result_types()?))
    }

    /// Reads `address(arguments) -> T`.
    pub(super) fn call_indirect(&mut self, pos: Pos) -> Result<Option<Term>> {
        let address = Operand { pos: self.lexer.pos(), term: self.nested(Self::primary)? };
        let address = self.coerce_exactly(&address, Type::ptr(Space::Flat))?;
        if !self.lexer.at(b'(') {
            return Err(self.lexer.expected("`(`").with_help("write this as in `call_indirect f(a, b) -> i32`"));
        }
        let (args, results) = self.operands_and_results()?;
        self.body.pos = pos;
        self.body.call_indirect(self.linker.module, address, &args, &results).map(as_term)
    }

    /// Reads `"format", a, b`.
    fn message(&mut self) -> Result<(String, Values)> {
        let (format, mut args) = (self.string()?, Values::new());
        while self.lexer.eat(b',') {
            self.lexer.skip_newlines();
            let operand = self.operand()?;
            args.push(self.typed(&operand)?);
        }
        Ok((format, args))
    }

    pub(super) fn print(&mut self, pos: Pos) -> Result<()> {
        let (format, args) = self.message()?;
        self.body.pos = pos;
        self.body.print(self.linker, &format, &args)
    }

    /// Reads `condition, "format", a, b`.
    pub(super) fn check(&mut self, pos: Pos) -> Result<()> {
        let condition = self.nested(Self::whole_operand)?;
        let condition = self.coerce_exactly(&condition, Type::BOOL)?;
        let (format, args) =
            if self.lexer.eat(b',') { self.message()? } else { ("a check failed".into(), Values::new()) };
        self.body.pos = pos;
        self.body.check(self.linker, condition, &format, &args)
    }

    /// Reads `volatile "template", "constraints" (operands) -> T`. The template may be a list of its lines.
    pub(super) fn asm(&mut self, pos: Pos) -> Result<Option<Term>> {
        let (has_effect, mut assembly) = (self.lexer.eat_word("volatile"), Assembly::default());
        let is_bracketed = self.lexer.eat(b'[');
        loop {
            self.append_string(Braces::UnlessAfterDollar, &mut assembly.template, Some(&mut assembly.anchors))?;
            if !is_bracketed || !self.lexer.eat(b',') || self.lexer.kind != Kind::Quoted {
                break;
            }
            assembly.template.push('\n');
        }
        if is_bracketed {
            self.lexer.expect(b']')?;
        }
        if self.lexer.eat(b',') {
            self.lexer.skip_newlines();
            self.append_string(Braces::Never, &mut assembly.constraints, None)?;
        }
        let (args, results) = self.operands_and_results()?;
        assembly.results = results.into();
        self.body.pos = pos;
        Ok(as_term(self.body.asm(self.linker.module, assembly, has_effect, &args)))
    }
}
