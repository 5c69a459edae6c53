//! The parser's state, its scopes, and the small pieces of grammar that all its parts use.

use std::borrow::Cow;
use std::fmt::Display;

use rustc_hash::FxHashMap;

use super::lexer::{Kind, Lexer};
use super::linker::{Item, Linker};
use super::term::Term;
use crate::construct::{Body, OpenLoop, Variable};
use crate::{Block, Error, Function, Pos, Result, SourceFile, Type, limits};

/// What a name inside a function or a compile-time loop stands for.
#[derive(Clone)]
pub(super) enum Local {
    Term(Term),
    Variable(Variable),
}

/// Where a brace in a string opens a constant's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Braces {
    Always,
    UnlessAfterDollar,
    Never,
}

/// Reads the declarations of a file, or the body of one function.
pub(super) struct Parser<'t, 'a> {
    pub(super) linker: &'t mut Linker<'a>,
    pub(super) unit: usize,
    pub(super) source: &'t str,
    pub(super) lexer: Lexer<'t>,
    /// Among declarations it has no blocks, and no instruction may be written.
    pub(super) body: Body,
    pub(super) locals: FxHashMap<&'t str, Local>,
    /// The names defined inside braces, which go when those close.
    scoped: Vec<&'t str>,
    scopes: u32,
    /// Each label's block and its number in the text.
    pub(super) labels: FxHashMap<&'t str, (Block, usize)>,
    /// The numbers of the labels that branches have named since the last look.
    pub(super) targets: Vec<usize>,
    /// The loops around here; `None` for one that is expanded at compile time.
    pub(super) loops: Vec<Option<OpenLoop>>,
    /// An initial value is being read, which may hold addresses.
    pub(super) takes_addresses: bool,
}

/// Adds the nearest of `known` to `error`, if one is near.
pub(super) fn suggest<'n>(error: Error, word: &str, known: impl Iterator<Item = &'n str>) -> Error {
    let near = (word.len() / 3).clamp(1, 3);
    let candidates = known.filter(|name| word.len() < 64 && name.len().abs_diff(word.len()) <= near);
    match candidates.map(|name| (strsim::osa_distance(word, name), name)).min() {
        Some((distance, name)) if (1..=near).contains(&distance) && distance < word.len() => {
            error.with_help(format!("did you mean `{name}`?"))
        }
        _ => error,
    }
}

impl<'t, 'a> Parser<'t, 'a> {
    pub(super) fn new(
        linker: &'t mut Linker<'a>,
        unit: usize,
        file: &'t SourceFile,
        at: usize,
        start: Function,
    ) -> Self {
        let (locals, scoped, labels, targets, loops) = Default::default();
        let (source, lexer, body) = (file.text(), Lexer::new(file, at), Body::new(start));
        Parser {
            linker,
            unit,
            source,
            lexer,
            body,
            locals,
            scoped,
            scopes: 0,
            labels,
            targets,
            loops,
            takes_addresses: false,
        }
    }

    pub(super) fn in_function(&self) -> bool {
        !self.body.function.blocks.is_empty()
    }

    /// The function, ready for something that was written at `pos`.
    pub(super) fn at(&mut self, pos: Pos) -> &mut Body {
        self.body.pos = pos;
        &mut self.body
    }

    /// Bounds the parser's recursion.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.linker.depth == limits::NESTING {
            return Err(self.lexer.error(format!("too deep: the limit is {} levels of nesting", limits::NESTING)));
        }
        self.linker.depth += 1;
        let result = read(self);
        self.linker.depth -= 1;
        result
    }

    /// Reads `{ ... }` with `each` for every line. `binding` and all names defined inside end with it.
    pub(super) fn braces(
        &mut self,
        binding: Option<(&'t str, Pos, Term)>,
        each: fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let outer = self.scoped.len();
        self.scopes += 1;
        if let Some((name, pos, term)) = binding {
            self.define(name, pos, Local::Term(term))?;
        }
        self.lexer.expect(b'{')?;
        self.lexer.skip_newlines();
        while !self.lexer.eat(b'}') {
            self.nested(each)?;
            self.lexer.end_statement()?;
        }
        self.scopes -= 1;
        for name in self.scoped.drain(outer..) {
            self.locals.remove(name);
        }
        Ok(())
    }

    pub(super) fn skip_braces(&mut self) -> Result<()> {
        self.lexer.skip_braces(&mut Vec::new())
    }

    pub(super) fn define(&mut self, name: &'t str, pos: Pos, local: Local) -> Result<()> {
        if name == "_" {
            return Ok(());
        }
        if self.locals.insert(name, local).is_some() {
            let error = Error::new(pos, format!("`{name}` is defined twice"));
            return Err(error.with_help("choose another name, or declare a variable with `var`"));
        }
        self.scoped.extend((self.scopes > 0).then_some(name));
        Ok(())
    }

    /// Reads `a, b, c` up to and including `close`. A comma may trail.
    pub(super) fn separated(&mut self, close: u8, mut each: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.lexer.eat(close) {
            each(self)?;
            if !self.lexer.at(close) && !self.lexer.eat(b',') {
                return Err(self.lexer.expected(&format!("`,` or `{}`", char::from(close))));
            }
        }
        Ok(())
    }

    /// Reads one of the words `all`.
    pub(super) fn keyword<T: Display>(&mut self, from_name: fn(&str) -> Option<T>, all: &[T]) -> Result<T> {
        self.lexer.eat_keyword(from_name).ok_or_else(|| {
            let words: Vec<_> = all.iter().map(T::to_string).collect();
            self.lexer.expected(&format!("one of {}", words.join(", ")))
        })
    }

    /// The constant called `name`, declared outside functions or bound inside one.
    pub(super) fn named_constant(&self, name: &str, pos: Pos) -> Result<Option<Term>> {
        if let Some(Local::Term(term)) =
            self.locals.get(name).filter(|it| matches!(it, Local::Term(t) if t.is_constant()))
        {
            return Ok(Some(term.clone()));
        }
        Ok(if let Some(Item::Constant(term)) = self.linker.find(self.unit, name, pos)? { Some(term) } else { None })
    }

    pub(super) fn named_type(&self, name: &str, pos: Pos) -> Result<Type> {
        let built_in = Type::from_name(name);
        // A constant may take the name of a descriptor type, and of no other.
        if built_in.is_none_or(|ty| ty.lane_bits() > 64)
            && let Some(Term::Type(ty)) = self.named_constant(name, pos)?
        {
            return Ok(ty);
        }
        built_in.ok_or_else(|| {
            let error = Error::new(pos, format!("`{name}` is no type"))
                .with_help("types look like bool, i8, i64, f16, bf16, f32x4, ptr.global, buffer and image");
            suggest(error, name, self.linker.visible_names(self.unit))
        })
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        let pos = self.lexer.pos();
        if self.lexer.kind == Kind::Word && self.lexer.peek() != b'(' {
            let name = self.lexer.word("a type")?;
            return self.named_type(name, pos);
        }
        if self.lexer.kind != Kind::Word && !self.lexer.at(b'(') {
            return Err(self.lexer.expected("a type"));
        }
        match self.primary()? {
            Term::Type(ty) => Ok(ty),
            other => Err(Error::new(pos, format!("expected a type, found {}", other.described()))),
        }
    }

    /// Reads a constant expression whose value `N` can hold.
    pub(super) fn integer<N: TryFrom<i128>>(&mut self) -> Result<N> {
        let pos = self.lexer.pos();
        as_integer(&self.expression()?, pos)
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        let (pos, align) = (self.lexer.pos(), self.integer()?);
        crate::verify::check_alignment(align, pos).map(|()| align)
    }

    /// Reads `: f32[64] align 16`, where count and alignment are optional.
    pub(super) fn array(&mut self) -> Result<(Type, Option<u64>, u32)> {
        self.lexer.expect(b':')?;
        let (pos, ty) = (self.lexer.pos(), self.ty()?);
        if ty.is_bool() {
            return Err(Error::new(pos, "bool has no form in memory"));
        }
        let mut count = None;
        if self.lexer.eat(b'[') {
            count = Some(self.integer::<u32>()?.into());
            self.lexer.expect(b']')?;
        }
        let align = if self.lexer.eat_word("align") { self.alignment()? } else { crate::typing::natural_alignment(ty) };
        Ok((ty, count, align))
    }

    /// Reads the name of a function, kernel or global: a word or a string.
    pub(super) fn symbol(&mut self) -> Result<Cow<'t, str>> {
        if self.lexer.kind == Kind::Quoted {
            self.string().map(Cow::Owned)
        } else {
            self.lexer.word("a name").map(Cow::Borrowed)
        }
    }

    /// Reads a string, with its escapes and the constants that it names in braces.
    pub(super) fn string(&mut self) -> Result<String> {
        let mut string = String::new();
        self.append_string(Braces::Always, &mut string, None).map(|()| string)
    }

    /// Likewise, onto the end of `string`. `anchors` gets the position of each run of plain text.
    pub(super) fn append_string(
        &mut self,
        braces: Braces,
        string: &mut String,
        mut anchors: Option<&mut Vec<(u32, Pos)>>,
    ) -> Result<()> {
        if self.lexer.kind != Kind::Quoted {
            return Err(self.lexer.expected("a string"));
        }
        let (pos, quoted) = (self.lexer.pos(), self.lexer.text());
        let mut rest = &quoted[1..quoted.len() - 1];
        loop {
            if let Some(anchors) = &mut anchors {
                anchors.push((string.len() as u32, pos.after(quoted.len() - 1 - rest.len())));
            }
            let Some(at) = rest.find(['\\', '{']) else { break };
            *string += &rest[..at];
            rest = &rest[at..];
            let is_literal = braces == Braces::Never || (braces == Braces::UnlessAfterDollar && string.ends_with('$'));
            if let Some(after) = rest.strip_prefix('{').filter(|_| is_literal) {
                string.push('{');
                rest = after;
            } else if let Some((name, after)) = rest.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
                let unknown =
                    || Error::new(pos, format!("`{name}` is no constant")).with_help("write a brace as `\\{`");
                *string += &self.spell(&self.named_constant(name, pos)?.ok_or_else(unknown)?, pos)?;
                rest = after;
            } else {
                let help = r#"the escapes are \\, \", \{, \n, \t and \u{HEX}"#;
                let (character, after) = escape(rest).ok_or_else(|| Error::new(pos, "a bad escape").with_help(help))?;
                string.push(character);
                rest = after;
            }
        }
        self.lexer.advance();
        *string += rest;
        Ok(())
    }

    /// A constant as text, counted against the limit on expansion.
    pub(super) fn spell(&mut self, term: &Term, pos: Pos) -> Result<String> {
        if let Term::List(list) = term {
            let length = |item: &Term| if let Term::Text(text) = item { text.len() } else { 1 };
            self.linker.expand(list.items.iter().map(length).sum(), pos)?;
        }
        let text = term.to_string();
        self.linker.expand(text.len(), pos).map(|()| text)
    }
}

fn escape(text: &str) -> Option<(char, &str)> {
    let (kind, after) = text.strip_prefix('\\')?.split_at_checked(1)?;
    match kind {
        "\\" | "\"" | "{" => Some((kind.chars().next()?, after)),
        "n" => Some(('\n', after)),
        "t" => Some(('\t', after)),
        "u" => {
            let (digits, after) = after.strip_prefix('{')?.split_once('}')?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after))
        }
        _ => None,
    }
}

pub(super) fn as_integer<N: TryFrom<i128>>(term: &Term, pos: Pos) -> Result<N> {
    match *term {
        Term::Int(number) => N::try_from(number).map_err(|_| Error::new(pos, format!("{number} is out of range here"))),
        _ => Err(Error::new(pos, format!("expected a constant integer, found {}", term.described()))),
    }
}
