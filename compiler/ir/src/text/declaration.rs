//! Reads what stands outside functions, and the headers of functions and kernels.

use super::global::Storage;
use super::lexer::Kind;
use super::linker::{Header, Item};
use super::parser::{Local, Parser, suggest};
use crate::{Denormals, Error, HiddenArgument, Kernel, Parameter, Passing, Pos, Result};

/// The version of the text that this parser reads.
const VERSION: u32 = 1;

const DECLARATIONS: &[&str] = &[
    "kernel",
    "func",
    "import",
    "param",
    "const",
    "data",
    "extern",
    "global",
    "lds",
    "printf_format",
    "private",
    "assert",
    "if",
    "for",
    "target",
    "version",
];

const OPTIONS: &[&str] = &[
    "wave_size",
    "cumode",
    "tgsplit",
    "preload",
    "flush_denormals",
    "f32_denormals",
    "f16_f64_denormals",
    "saturate_f16",
    "group_size",
    "max_group_size",
    "max_vgprs",
    "registers_per_bank",
    "min_agprs",
    "max_agprs",
    "min_waves",
    "max_waves",
    "whole_groups",
    "hints",
    "stack_size",
    "requires",
    "never_reads",
];

impl Parser<'_, '_> {
    pub(super) fn file(&mut self) -> Result<()> {
        self.lexer.skip_newlines();
        while self.lexer.kind != Kind::End {
            self.declaration()?;
            self.lexer.end_statement()?;
        }
        Ok(())
    }

    fn declaration(&mut self) -> Result<()> {
        let exported = !self.lexer.eat_word("private");
        let pos = self.lexer.pos();
        match self.lexer.word("a declaration, such as `kernel` or `func`")? {
            "func" => self.header(None, exported),
            "const" => {
                let (pos, name, term) = self.constant_definition()?;
                self.linker.declare(self.unit, name, Item::Constant(term), exported, pos)
            }
            "data" => self.global(Storage::Data, exported),
            "extern" if self.lexer.eat_word("data") => self.global(Storage::Extern, exported),
            "extern" => Err(self.lexer.expected("`data`")),
            "lds" => self.global(Storage::Lds, exported),
            "global" => self.global(Storage::Device, exported),
            _ if !exported => Err(Error::new(pos, "only `func`, `const`, `data`, `global` and `lds` can be private")),
            "kernel" => self.header(Some(Kernel::default()), false),
            "printf_format" => self.string().map(|format| self.linker.module.printf_formats.push(format)),
            "param" => self.parameter(),
            "import" => {
                let (pos, path) = (self.lexer.pos(), self.path()?);
                self.nested(|parser| parser.linker.add_import(parser.unit, &path, pos))
            }
            "target" => {
                let target = self.path()?;
                match self.linker.module.target.take() {
                    Some(other) if other != target => Err(Error::new(pos, format!("the target is already {other}"))),
                    _ => {
                        self.linker.module.target = Some(target);
                        Ok(())
                    }
                }
            }
            "version" => match self.integer::<u32>()? {
                VERSION => Ok(()),
                other => Err(Error::new(pos, format!("this is IR version {other}, and only {VERSION} is known"))),
            },
            "assert" => self.assertion(pos),
            "if" => self.conditional(Self::declaration),
            "for" => self.for_loop(pos, Self::declaration),
            word => {
                let error =
                    Error::new(pos, format!("expected a declaration, such as `kernel` or `func`, found `{word}`"));
                Err(suggest(error, word, DECLARATIONS.iter().copied()))
            }
        }
    }

    /// Reads a string, or a run of characters without blanks such as `std:half` or `gfx90a:xnack-`.
    fn path(&mut self) -> Result<String> {
        if self.lexer.kind != Kind::Word {
            return if self.lexer.kind == Kind::Quoted { self.string() } else { Err(self.lexer.expected("a name")) };
        }
        let rest = &self.source[self.lexer.start..];
        let length = rest.find([' ', '\t', '\r', '\n', ';', '}']).unwrap_or(rest.len());
        self.lexer.seek(self.lexer.start + length);
        Ok(rest[..length].into())
    }

    fn header(&mut self, kernel: Option<Kernel>, exported: bool) -> Result<()> {
        let mut header =
            Header { pos: self.lexer.pos(), name: self.symbol()?.into_owned(), kernel, ..Header::default() };
        self.lexer.expect(b'(')?;
        self.separated(b')', |parser| {
            let (start, name) = (parser.lexer.start, parser.lexer.word("a parameter's name")?);
            parser.lexer.expect(b':')?;
            header.params.push((start..start + name.len(), parser.ty()?));
            if let Some(kernel) = &mut header.kernel {
                kernel.parameters.push(parser.kernel_parameter(name)?);
            }
            Ok(())
        })?;
        header.results = self.result_types()?;
        self.lexer.skip_newlines();
        let mark = |word: &str| super::print::INLINING_MARKS.iter().find(|it| it.1 == word).map(|it| it.0);
        header.inlining =
            self.lexer.eat_keyword(|word| mark(word).filter(|_| header.kernel.is_none())).unwrap_or_default();
        self.lexer.skip_newlines();
        while let (Kind::Word, Some(kernel)) = (self.lexer.kind, &mut header.kernel) {
            self.kernel_option(kernel)?;
            self.lexer.skip_newlines();
        }
        header.body.start = self.lexer.start;
        self.lexer.skip_braces(&mut header.labels)?;
        header.body.end = self.lexer.start;
        for (&name, local) in &self.locals {
            if let Local::Term(term) = local {
                header.bindings.push((name.into(), term.clone()));
            }
        }
        self.linker.declare_function(self.unit, header, exported)
    }

    fn kernel_parameter(&mut self, name: &str) -> Result<Parameter> {
        let mut parameter = Parameter { name: name.into(), ..Parameter::default() };
        while self.lexer.kind == Kind::Word {
            let pos = self.lexer.pos();
            match self.lexer.word("an attribute")? {
                "noalias" => parameter.noalias = true,
                "readonly" => parameter.readonly = true,
                "align" => parameter.align = Some(self.alignment()?),
                "name" => parameter.name = self.string()?,
                "image" => parameter.passing = Passing::Image,
                "sampler" => parameter.passing = Passing::Sampler,
                "bytes" => {
                    let [bytes, align] = self.option_numbers([None, None], pos)?;
                    parameter.passing = Passing::Bytes { bytes, align };
                }
                word => {
                    let known = ["noalias", "readonly", "align", "name", "image", "sampler", "bytes"];
                    return Err(unknown(pos, "attribute of a parameter", word, &known));
                }
            }
        }
        Ok(parameter)
    }

    fn kernel_option(&mut self, kernel: &mut Kernel) -> Result<()> {
        let (pos, options) = (self.lexer.pos(), &mut kernel.options);
        match self.lexer.word("an option")? {
            "wave_size" => options.wave_size = Some(self.option_numbers([None], pos)?[0]),
            "preload" => options.preload = Some(self.option_numbers([None], pos)?[0]),
            "max_group_size" => options.max_group_size = Some(self.option_numbers([None], pos)?[0]),
            "registers_per_bank" => options.registers_per_bank = Some(self.option_numbers([None], pos)?[0]),
            "min_agprs" => options.min_agprs = Some(self.option_numbers([None], pos)?[0]),
            "max_agprs" => options.max_agprs = Some(self.option_numbers([None], pos)?[0]),
            "min_waves" => options.min_waves = Some(self.option_numbers([None], pos)?[0]),
            "max_waves" => options.max_waves = Some(self.option_numbers([None], pos)?[0]),
            "stack_size" => options.stack_size = Some(self.option_numbers([None], pos)?[0]),
            "max_vgprs" => options.max_vgprs = Some(self.option_numbers([None], pos)?[0]),
            "group_size" => options.group_size = Some(self.option_numbers([None, Some(1), Some(1)], pos)?),
            "cumode" => options.cumode = Some(self.option_switch()?),
            "tgsplit" => options.tgsplit = Some(self.option_switch()?),
            "flush_denormals" => options.flush_denormals = Some(self.option_switch()?),
            "f32_denormals" => options.f32_denormals = Some(self.option_denormals()?),
            "f16_f64_denormals" => options.f16_f64_denormals = Some(self.option_denormals()?),
            "saturate_f16" => options.saturate_f16 = Some(self.option_switch()?),
            "hints" => options.hints = Some(self.option_switch()?),
            "whole_groups" => options.whole_groups = Some(self.option_switch()?),
            "requires" => {
                self.lexer.expect(b'(')?;
                self.separated(b')', |parser| parser.symbol().map(|feature| kernel.requires.push(feature.into())))?;
            }
            "never_reads" => {
                self.lexer.expect(b'(')?;
                self.separated(b')', |parser| {
                    parser.keyword(HiddenArgument::from_name, HiddenArgument::ALL).map(|it| kernel.never_reads.push(it))
                })?;
            }
            word => return Err(unknown(pos, "option of a kernel", word, OPTIONS)),
        }
        Ok(())
    }

    /// Reads numbers in brackets. Those left out take their `defaults`.
    pub(super) fn option_numbers<const N: usize>(&mut self, defaults: [Option<u32>; N], pos: Pos) -> Result<[u32; N]> {
        let mut numbers = Vec::new();
        self.lexer.expect(b'(')?;
        self.separated(b')', |parser| parser.integer().map(|number| numbers.push(number)))?;
        numbers.extend(defaults.iter().skip(numbers.len()).map_while(|&default| default));
        let wanted = || crate::typing::counted(N, "number");
        numbers.try_into().map_err(|_| Error::new(pos, format!("this takes {}", wanted())))
    }

    fn option_denormals(&mut self) -> Result<Denormals> {
        self.lexer.expect(b'(')?;
        let denormals = self.keyword(Denormals::from_name, Denormals::ALL)?;
        self.lexer.expect(b')').map(|()| denormals)
    }

    fn option_switch(&mut self) -> Result<bool> {
        if self.lexer.at(b'(') { self.constant_condition() } else { Ok(true) }
    }
}

fn unknown(pos: Pos, what: &str, word: &str, known: &[&str]) -> Error {
    let error = Error::new(pos, format!("`{word}` is no {what}")).with_help(format!("there are: {}", known.join(", ")));
    suggest(error, word, known.iter().copied())
}
