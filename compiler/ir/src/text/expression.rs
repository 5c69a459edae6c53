//! Reads expressions: literals, names, lists, indexing, calls and the built-in functions of constants.

use smallvec::SmallVec;

use super::instruction::{self, Mnemonic};
use super::lexer::{Kind, in_word};
use super::linker::Item;
use super::operand::Operand;
use super::operator::precedence;
use super::parser::{Local, Parser, as_integer, suggest};
use super::term::{self, Reference, Term};
use crate::{Error, Op, Pos, Result, Type, Value};

const BUILT_IN: &[&str] =
    &["sizeof", "lanes", "lane", "vec", "typeof", "is_int", "is_float", "len", "min", "max", "bits"];

fn beyond(index: &Operand, count: usize) -> Error {
    Error::new(index.pos, format!("index {} is beyond the last of {count}", index.term))
}

impl Parser<'_, '_> {
    /// Reads an instruction or an expression.
    pub(super) fn value(&mut self) -> Result<Term> {
        match self.mnemonic() {
            Some(mnemonic) if mnemonic.has_operands() => self.instruction_value(mnemonic),
            _ => self.expression(),
        }
    }

    /// Reads an instruction or a call, for its effect.
    pub(super) fn effect(&mut self) -> Result<()> {
        if let Some(mnemonic) = self.mnemonic() {
            return self.instruction(mnemonic).map(drop);
        }
        let (pos, word) = (self.lexer.pos(), self.lexer.text());
        match self.linker.find(self.unit, word, pos)? {
            Some(Item::Function(_)) => self.call().map(drop),
            _ if self.locals.contains_key(word) => {
                self.lexer.advance();
                let help = match self.locals.get(word) {
                    Some(Local::Term(term)) if self.type_of(term).is_some_and(Type::is_vector) => {
                        format!("only a variable's lanes change: declare `{word}` with `var`")
                    }
                    _ => "memory is written as in `store p[i], x`".into(),
                };
                Err(self.lexer.expected("`=`").with_help(help))
            }
            _ => Err(self.unknown_name(word, pos)),
        }
    }

    /// The operation that the token names. A name of the author's hides it, unless an operand follows a value's.
    fn mnemonic(&self) -> Option<Mnemonic> {
        if self.lexer.kind != Kind::Word {
            return None;
        }
        let (word, next) = (self.lexer.text(), self.lexer.peek());
        let mnemonic = Mnemonic::from_word(word)?;
        let item = || self.linker.find(self.unit, word, Pos::NONE).ok().flatten();
        let hidden = match next {
            _ if mnemonic.gives_way() && self.locals.contains_key(word) => true,
            _ if mnemonic.gives_way() => match item() {
                Some(Item::Function(_)) => next == b'(',
                Some(Item::Global(_)) => !in_word(next) && next != b'@',
                other => other.is_some(),
            },
            b'(' => matches!(item(), Some(Item::Function(_))),
            _ if in_word(next) || next == b'@' => false,
            _ => self.locals.contains_key(word) || matches!(item(), Some(Item::Constant(_))),
        };
        (!hidden).then_some(mnemonic)
    }

    fn instruction_value(&mut self, mnemonic: Mnemonic) -> Result<Term> {
        let (pos, word) = (self.lexer.pos(), self.lexer.text());
        self.instruction(mnemonic)?.ok_or_else(|| Error::new(pos, format!("this `{word}` has no result")))
    }

    pub(super) fn expression(&mut self) -> Result<Term> {
        self.operators(1)
    }

    /// Reads operators that bind at least as tightly as `least`.
    fn operators(&mut self, least: u8) -> Result<Term> {
        let pos = self.lexer.pos();
        let mut left = self.prefixed()?;
        while precedence(self.lexer.kind) >= least {
            let (operator, operator_pos) = (self.lexer.kind, self.lexer.pos());
            self.lexer.advance();
            self.lexer.skip_newlines();
            let (right_pos, before) = (self.lexer.pos(), self.body.function.values.len());
            let right = Operand { pos: right_pos, term: self.nested(|it| it.operators(precedence(operator) + 1))? };
            let mut made = self.body.function.values.values().skip(before);
            if matches!(operator, Kind::Pair([b'&' | b'|', _])) && made.any(|it| it.op != Op::Param && !it.op.is_pure())
            {
                let error =
                    Error::new(right_pos, "`&&` and `||` evaluate both sides, so this may not call or touch memory");
                return Err(error.with_help("nest two `if`s, or give the value a name first"));
            }
            left = self.binary(operator, operator_pos, Operand { pos, term: left }, right)?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Term> {
        let pos = self.lexer.pos();
        if let Kind::Mark(operator @ (b'-' | b'!')) = self.lexer.kind {
            self.lexer.advance();
            let term = self.nested(Self::prefixed)?;
            return self.unary(operator, Operand { pos, term });
        }
        let mut term = self.primary()?;
        while self.lexer.eat(b'[') {
            let index = self.nested(Self::whole_operand)?;
            self.lexer.expect(b']')?;
            term = self.indexed(Operand { pos, term }, index)?;
        }
        Ok(term)
    }

    fn indexed(&mut self, base: Operand, index: Operand) -> Result<Term> {
        if let (Term::List(list), Term::Int(_)) = (&base.term, &index.term) {
            let item = list.items.get(as_integer::<usize>(&index.term, index.pos)?);
            return item.cloned().ok_or_else(|| beyond(&index, list.items.len()));
        }
        let value = self.typed(&base)?;
        let ty = self.body.ty(value);
        if ty.is_vector() {
            let at = self.lane_index(&index, ty)?;
            return self.at(base.pos).plain(Op::Extract, &[value, at]).map(Term::Value);
        }
        if ty.space().is_none() {
            return Err(Error::new(base.pos, format!("only lists, vectors and pointers have elements, not {ty}")));
        }
        Ok(Term::Element(value, self.coerce(&index, Type::I64)?))
    }

    pub(super) fn lane_index(&mut self, index: &Operand, vector: Type) -> Result<Value> {
        if matches!(index.term, Term::Int(at) if !(0..vector.lanes().into()).contains(&at)) {
            return Err(beyond(index, vector.lanes() as usize));
        }
        self.coerce_exactly(index, Type::I32)
    }

    pub(super) fn primary(&mut self) -> Result<Term> {
        let pos = self.lexer.pos();
        match self.lexer.kind {
            Kind::Word => self.name(pos),
            Kind::Number => {
                let number = term::number(self.lexer.text()).ok_or_else(|| {
                    self.lexer
                        .expected("a number")
                        .with_help("numbers look like 12, 0xff, 1.5e-3 and 0x1.8p1, and are finite")
                })?;
                self.lexer.advance();
                Ok(number)
            }
            Kind::Quoted => self.string().map(Term::text),
            Kind::Mark(b'(') => {
                self.lexer.advance();
                let term = self.nested(Self::value)?;
                self.lexer.expect(b')').map(|()| term)
            }
            Kind::Mark(b'[') => {
                self.lexer.advance();
                let mut items = Vec::new();
                self.nested(|parser| parser.separated(b']', |parser| parser.value().map(|item| items.push(item))))?;
                Term::list(items).map_err(|cause| Error::new(pos, cause))
            }
            Kind::Mark(b'@') => {
                self.lexer.advance();
                let name = self.symbol()?;
                let item = self.linker.find(self.unit, &name, pos)?;
                self.address_or_constant(item, &name, pos)
            }
            _ => Err(self.lexer.expected("an operand")),
        }
    }

    /// Reads what starts with a word. The author's values and constants come before what is built in, and what the
    /// printer writes comes before functions and globals.
    fn name(&mut self, pos: Pos) -> Result<Term> {
        let word = self.lexer.text();
        let term = match self.locals.get(word).cloned() {
            Some(Local::Variable(variable)) => Term::Value(self.at(pos).read(variable)),
            Some(Local::Term(term)) => term,
            None => {
                let item = self.linker.find(self.unit, word, pos)?;
                let is_called = self.lexer.peek() == b'(';
                if let Some(Item::Constant(term)) = item {
                    term
                } else if let Some(term) = term::named_literal(word).or_else(|| Type::from_name(word).map(Term::Type)) {
                    term
                } else if is_called && BUILT_IN.contains(&word) && (item.is_none() || word == "bits") {
                    self.lexer.advance();
                    let operands = self.arguments()?;
                    return self.built_in(word, pos, &operands);
                } else if is_called && matches!(item, Some(Item::Function(_))) {
                    return self.call()?.ok_or_else(|| Error::new(pos, format!("`{word}` has no result")));
                } else if let (None | Some(Item::Function(_)), Some(mnemonic)) = (&item, Mnemonic::from_word(word)) {
                    if mnemonic.has_operands() {
                        let error = Error::new(pos, "an instruction needs brackets to be an operand");
                        return Err(error.with_help(format!("write `({word} ...)`")));
                    }
                    return self.instruction_value(mnemonic);
                } else {
                    self.address_or_constant(item, word, pos)?
                }
            }
        };
        self.lexer.advance();
        match term {
            Term::Type(ty) if self.lexer.at(b'(') => self.typed_literal(ty, pos),
            _ => Ok(term),
        }
    }

    /// Reads the brackets of `i64(0)` or `f32x2(a, 1.0)`.
    fn typed_literal(&mut self, ty: Type, pos: Pos) -> Result<Term> {
        let operands = self.arguments()?;
        let term = match &operands[..] {
            [only] => only.term.clone(),
            all => {
                Term::list(all.iter().map(|it| it.term.clone()).collect()).map_err(|cause| Error::new(pos, cause))?
            }
        };
        self.coerce_exactly(&Operand { pos, term }, ty).map(Term::Value)
    }

    fn address_or_constant(&mut self, item: Option<Item>, name: &str, pos: Pos) -> Result<Term> {
        match item {
            Some(Item::Constant(term)) => Ok(term),
            _ if self.takes_addresses => Ok(Term::Address(Reference { name: name.into(), pos, addend: 0 }.into())),
            Some(item) => match self.in_function().then(|| self.linker.place(&item)).flatten() {
                Some(symbol) => {
                    self.body.pos = pos;
                    self.body.address(self.linker.module, symbol).map(Term::Value)
                }
                None => Err(Error::new(pos, format!("the address of `{name}` is no constant"))),
            },
            None => Err(self.unknown_name(name, pos)),
        }
    }

    #[cold]
    fn unknown_name(&self, word: &str, pos: Pos) -> Error {
        let stem = word.split('.').next().unwrap_or(word);
        let error = Error::new(pos, format!("`{word}` is not defined here"));
        let own = self.locals.keys().copied().chain(self.linker.visible_names(self.unit));
        let error = suggest(error, stem, own.chain(instruction::words()).chain(BUILT_IN.iter().copied()));
        self.linker.suggest_import(error, word)
    }

    fn built_in(&mut self, name: &str, pos: Pos, operands: &[Operand]) -> Result<Term> {
        let terms: SmallVec<[&Term; 2]> = operands.iter().map(|operand| &operand.term).collect();
        let result = match (name, &terms[..]) {
            ("sizeof", [Term::Type(ty)]) if !ty.is_bool() => Some(Term::Int(ty.bytes().into())),
            ("lanes", [Term::Type(ty)]) => Some(Term::Int(ty.lanes().into())),
            ("lane", [Term::Type(ty)]) => Some(Term::Type(ty.lane())),
            ("is_int", [Term::Type(ty)]) => Some(Term::Bool(ty.is_int())),
            ("is_float", [Term::Type(ty)]) => Some(Term::Bool(ty.is_float())),
            ("vec", [Term::Type(ty), Term::Int(lanes @ 1..=16)]) if !ty.is_vector() => {
                Some(ty.with_lanes(*lanes as u32)).filter(|ty| ty.is_valid()).map(Term::Type)
            }
            ("typeof", [Term::Value(value)]) => Some(Term::Type(self.body.ty(*value))),
            ("len", [Term::List(list)]) => Some(Term::Int(list.items.len() as i128)),
            ("bits", [Term::Int(bits)]) => u64::try_from(*bits).ok().map(Term::Bits),
            ("min", [Term::Int(a), Term::Int(b)]) => Some(Term::Int(*a.min(b))),
            ("max", [Term::Int(a), Term::Int(b)]) => Some(Term::Int(*a.max(b))),
            _ => None,
        };
        result.ok_or_else(|| {
            let takes = match name {
                "vec" => "a scalar type and 1 to 16 lanes",
                "typeof" => "a value",
                "len" => "a list",
                "bits" => "a constant of at most 64 bits",
                "min" | "max" => "two constant integers; for values there are `smin`, `umin`, `fmin` and the like",
                "sizeof" => "a type that has a form in memory",
                _ => "a type",
            };
            Error::new(pos, format!("`{name}` takes {takes}"))
        })
    }
}
