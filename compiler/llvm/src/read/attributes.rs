//! The syntax of attributes. Each is honoured, refused, or listed in [`dropped`].

use amdc_ir::Result;

use super::cursor::Cursor;
use super::settings::{Settings, denormals};
use super::{Reader, dropped};
use crate::types::Ty;

/// What the attributes of a parameter or an argument say.
#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub align: Option<u32>,
    pub noalias: bool,
    pub readonly: bool,
    pub inreg: bool,
    /// The type in `byref(...)` or `byval(...)`.
    pub pointee: Option<Ty>,
    /// It is `byval`: the function works on a copy.
    pub copied: bool,
}

/// Refuses the keyword at `place`.
#[cold]
pub(super) fn unsupported<T>(place: Cursor) -> Result<T> {
    let cause = match place.peek_word() {
        [] => return place.expected("an attribute"),
        b"inalloca" | b"preallocated" => "there is no stack of arguments",
        b"naked" | b"prologue" | b"prefix" => "machine code cannot be put into or before a function",
        b"returns_twice" => "a function returns once",
        b"presplitcoroutine" | b"coro_only_destroy_when_complete" | b"coro_elide_safe" => "there are no coroutines",
        b"gc" => "there is no garbage collector",
        b"thread_local" => "work-items have no variables of their own, but on the stack",
        b"ifunc" => "no loader for GPUs chooses between functions",
        _ => "it is not known, and may change what the program means",
    };
    place.refuse(format!("`{}` is not supported: {cause}", place.peek_word().escape_ascii()))
}

impl<'a> Reader<'a> {
    /// Reads the attributes after the type of a parameter or an argument.
    #[inline]
    pub(super) fn traits(&mut self) -> Result<Traits> {
        let mut traits = Traits::default();
        while self.text.eat_exactly(b"noundef ")
            || matches!(self.text.peek(), b'a'..=b'z' | b'"') && self.one_trait(&mut traits)?
        {}
        Ok(traits)
    }

    /// Reads an attribute of a value, if one is here.
    #[inline(never)]
    pub(super) fn one_trait(&mut self, traits: &mut Traits) -> Result<bool> {
        let word = self.text.peek_word();
        match word {
            b"align" => {
                self.text.word();
                let bracketed = self.text.eat(b'(');
                traits.align = Some(self.text.alignment()?);
                return if bracketed { self.text.expect(b')').map(|()| true) } else { Ok(true) };
            }
            b"byref" | b"byval" => {
                self.text.word();
                self.text.expect(b'(')?;
                (traits.pointee, traits.copied) = (Some(self.sized_type()?), word == b"byval");
                return self.text.expect(b')').map(|()| true);
            }
            [] => {
                let start = self.text;
                if self.string_attribute()?.0 == b"amdgpu-hidden-argument" {
                    return start.refuse("LLVM's back end has already made a parameter of this hidden argument");
                }
                return Ok(true);
            }
            b"noalias" => traits.noalias = true,
            b"readonly" | b"readnone" => traits.readonly = true,
            b"inreg" => traits.inreg = true,
            b"inalloca" | b"preallocated" => return unsupported(self.text),
            _ if dropped::is_value_attribute(word) => {}
            _ => return Ok(false),
        }
        self.text.advance(word.len());
        self.text.skip_arguments().map(|()| true)
    }

    /// `"key"` or `"key"="value"`.
    pub(super) fn string_attribute(&mut self) -> Result<(&'a [u8], &'a [u8])> {
        let key = self.text.string()?;
        Ok((key, if self.text.eat(b'=') { self.text.string()? } else { b"" }))
    }

    /// Passes a word of [`dropped::is_linking`], with its argument.
    pub(super) fn skip_linking(&mut self) -> Result<()> {
        if matches!(self.text.word(), b"section" | b"partition" | b"code_model") {
            self.text.string()?;
        }
        self.text.skip_arguments()
    }

    /// Reads one attribute of a function, or the number of a group of them.
    pub(super) fn function_attribute(&mut self, settings: &mut Settings<'a>) -> Result<()> {
        let start = self.text;
        match self.text.peek_word() {
            [] if self.text.peek() == b'#' => {
                self.attribute_group().map(|group| group.into_iter().for_each(|group| settings.merge(group)))
            }
            [] if self.text.peek() == b'"' => {
                let (key, value) = self.string_attribute()?;
                let refusal = |cause| {
                    format!("`\"{}\"=\"{}\"` is not supported: {cause}", key.escape_ascii(), value.escape_ascii())
                };
                settings.set(key, value).or_else(|cause| start.refuse(refusal(cause)))
            }
            b"denormal_fpenv" => self.denormal_environment(settings),
            b"noinline" => {
                settings.noinline = true;
                self.text.skip_attribute()
            }
            word if word == b"align" || dropped::is_function_attribute(word) => {
                self.text.skip_attribute()?;
                if self.text.eat(b'=') || word == b"align" {
                    self.text.number()?;
                }
                Ok(())
            }
            // Only an `invoke`, which is refused, would call it.
            b"personality" => {
                self.text.word();
                self.sized_type()?;
                self.text.eat(b'@');
                self.text.bare_name().map(drop)
            }
            b"addrspace" => self.text.skip_attribute(),
            word if dropped::is_linking(word) => self.skip_linking(),
            _ => unsupported(start),
        }
    }

    /// `denormal_fpenv(RESULTS|OPERANDS, float: RESULTS|OPERANDS)`, of which much may be left out.
    fn denormal_environment(&mut self, settings: &mut Settings) -> Result<()> {
        self.text.word();
        self.text.expect(b'(')?;
        loop {
            let is_f32 = self.text.eat_word(b"float");
            if is_f32 {
                self.text.expect(b':')?;
            }
            let (start, results) = (self.text, self.text.word());
            let operands = self.text.eat(b'|').then(|| self.text.word());
            let mode = denormals(results, operands)
                .or_else(|cause| start.refuse(format!("this `denormal_fpenv` is not supported: {cause}")))?;
            *(if is_f32 { &mut settings.flushing_f32 } else { &mut settings.flushing }) = Some(mode);
            if !self.text.eat(b',') {
                return self.text.expect(b')');
            }
        }
    }

    /// Reads `#7`, and gives what that group says. LLVM too takes a group that is not defined as empty.
    pub(super) fn attribute_group(&mut self) -> Result<Option<&Settings<'a>>> {
        let name = self.text.name(b'#')?;
        if let Some(place) = self.outline.attributes.remove(&name) {
            let group = self.visit(place, |reader| {
                let mut settings = Settings::default();
                reader.text.expect(b'{')?;
                while !reader.text.eat(b'}') {
                    reader.function_attribute(&mut settings)?;
                }
                Ok(settings)
            })?;
            self.settings.insert(name, group);
        }
        Ok(self.settings.get(&name))
    }
}
