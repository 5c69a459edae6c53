//! Reads constants, compile-time parameters and static checks. A parameter's default says what kind of value it takes.

use super::ParameterOutline;
use super::linker::Item;
use super::parser::Parser;
use super::term::{self, Term};
use crate::{Error, Pos, Result, Type};

impl<'t> Parser<'t, '_> {
    /// Reads `name = expression`.
    pub(super) fn constant_definition(&mut self) -> Result<(Pos, &'t str, Term)> {
        let (pos, name) = (self.lexer.pos(), self.lexer.word("a name")?);
        if Type::from_name(name).is_some_and(|ty| ty.lane_bits() <= 64) || term::named_literal(name).is_some() {
            return Err(Error::new(pos, format!("`{name}` is built in, and cannot name a constant")));
        }
        self.lexer.expect(b'=')?;
        let (value_pos, term) = (self.lexer.pos(), self.value()?);
        if !term.is_constant() {
            return Err(Error::new(value_pos, format!("expected a constant, found {}", term.described())));
        }
        Ok((pos, name, term))
    }

    /// Reads `name = default in [allowed, ...]`.
    pub(super) fn parameter(&mut self) -> Result<()> {
        let (pos, name, default) = self.constant_definition()?;
        let mut allowed = Vec::new();
        if self.lexer.eat_word("in") {
            let list_pos = self.lexer.pos();
            let Term::List(list) = self.expression()? else {
                return Err(Error::new(list_pos, "expected a list of the allowed values"));
            };
            allowed.clone_from(&list.items);
        }
        let spelled = allowed.iter().map(|term| self.spell(term, pos)).collect::<Result<Vec<_>>>()?;
        let outline = ParameterOutline { name: name.into(), default: self.spell(&default, pos)?, allowed: spelled };
        let choices = outline.allowed.join(", ");
        let value = match self.linker.declare_parameter(self.unit, outline) {
            Some(text) => read_like(text, &default, allowed.first())
                .ok_or_else(|| Error::new(pos, format!("`{name}` takes {}, not `{text}`", kind(&default))))?,
            None => default,
        };
        let items = if let Term::List(list) = &value { &list.items[..] } else { std::slice::from_ref(&value) };
        self.linker.expand(items.len() * allowed.len(), pos)?;
        let is_allowed = |item: &Term| allowed.is_empty() || allowed.iter().any(|it| it.equals(item) == Some(true));
        if let Some(item) = items.iter().find(|item| !is_allowed(item)) {
            let error = Error::new(pos, format!("`{name}` cannot be {item}"));
            return Err(error.with_help(format!("choose from: {choices}")));
        }
        self.linker.declare(self.unit, name, Item::Constant(value), false, pos)
    }

    pub(super) fn constant_condition(&mut self) -> Result<bool> {
        let pos = self.lexer.pos();
        match self.expression()? {
            Term::Bool(truth) => Ok(truth),
            other => Err(Error::new(pos, format!("expected a constant condition, found {}", other.described()))),
        }
    }

    /// Reads `condition, "message"`.
    pub(super) fn assertion(&mut self, pos: Pos) -> Result<()> {
        let holds = self.constant_condition().map_err(|error| match self.in_function() && error.help().is_none() {
            true => error.with_help("`assert` is for constants, and `check` for what is known at run time"),
            false => error,
        })?;
        let message = if self.lexer.eat(b',') { self.string()? } else { "this assertion fails".into() };
        if holds { Ok(()) } else { Err(Error::new(pos, message)) }
    }
}

fn kind(model: &Term) -> &'static str {
    match model {
        Term::Int(_) => "an integer",
        Term::Float(_) => "a number",
        Term::Bool(_) => "true or false",
        Term::Type(_) => "a type",
        _ => "values like its default, with commas between them",
    }
}

/// Reads the text of `-D` as a value of the same kind as `model`.
fn read_like(text: &str, model: &Term, allowed: Option<&Term>) -> Option<Term> {
    let (negative, magnitude) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let number = || match term::named_literal(magnitude).or_else(|| term::number(magnitude))? {
        _ if magnitude.starts_with(['-', '+']) => None,
        Term::Int(number) if negative => Some(Term::Int(-number)),
        Term::Float(number) if negative => Some(Term::Float(-number)),
        other => Some(other),
    };
    match model {
        Term::Int(_) => number().filter(|term| matches!(term, Term::Int(_))),
        Term::Float(_) => number()?.as_float().map(Term::Float),
        Term::Bool(_) if matches!(text, "true" | "1") => Some(Term::Bool(true)),
        Term::Bool(_) if matches!(text, "false" | "0") => Some(Term::Bool(false)),
        Term::Type(_) => Type::from_name(text).map(Term::Type),
        Term::Text(_) => Some(Term::text(text)),
        Term::List(list) => {
            let model = list.items.first().or(allowed).unwrap_or(&Term::Float(0.0));
            let items = text.split_terminator(',').map(|item| read_like(item.trim(), model, None));
            Term::list(items.collect::<Option<_>>()?).ok()
        }
        _ => None,
    }
}
