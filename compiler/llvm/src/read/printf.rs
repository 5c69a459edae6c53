//! The table of formats, and calls of OpenCL's `printf` that LLVM has not yet bound to it.

use amdc_ir::{Contents, Flags, Op, Result, Type, Value};

use super::Reader;
use super::cursor::{Name, unescape};
use crate::lower::{Cast, Operand};
use crate::types::Ty;

/// The letter of each conversion in `format`.
fn conversions(mut format: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    while let Some(start) = memchr::memchr(b'%', format) {
        format = &format[start + 1..];
        let Some(end) = format.iter().position(|byte| b"%cdieEfFgGaAosuxXp".contains(byte)) else { break };
        letters.extend(Some(format[end]).filter(|&letter| letter != b'%'));
        format = &format[end + 1..];
    }
    letters
}

/// A format as the table has it, where a colon ends a field.
fn escaped(format: &str) -> String {
    const ESCAPES: [(char, &str); 7] = [
        ('\x07', "\\a"),
        ('\x08', "\\b"),
        ('\x0c', "\\f"),
        ('\n', "\\n"),
        ('\r', "\\r"),
        ('\x0b', "\\v"),
        (':', "\\72"),
    ];
    ESCAPES.iter().fold(format.to_owned(), |text, (plain, escape)| text.replace(*plain, escape))
}

const NOT_TEXT: &str = "a format of `printf` must be UTF-8";

impl Reader<'_> {
    /// Copies the formats that LLVM has bound to the module.
    pub(super) fn printf_formats(&mut self) -> Result<()> {
        let Some(&place) = self.outline.metadata.get(&Name::Text(b"llvm.printf.fmts")) else { return Ok(()) };
        for format in self.strings_of_children(place) {
            let format = String::from_utf8(unescape(format)).or_else(|_| place.refuse(NOT_TEXT))?;
            let number = format.split(':').next().and_then(|number| number.parse().ok());
            self.last_format = self.last_format.max(number.unwrap_or(0));
            self.module.printf_formats.push(format);
        }
        Ok(())
    }

    /// A call of `printf` or `__printf_alloc` that the text does not define. `None` if `name` is neither.
    pub(super) fn printing_call(&mut self, name: Name, args: &[Operand], result: Ty) -> Result<Option<Value>> {
        Ok(match (name, args) {
            (Name::Text(b"printf"), [format, args @ ..]) if result == Ty::I32 => Some(self.printf(*format, args)?),
            (Name::Text(b"__printf_alloc"), &[Operand { value: bytes, ty: Ty::I32 }])
                if result == Ty::Plain(crate::lower::RECORD) =>
            {
                Some(self.builder.allocate_record(bytes))
            }
            _ => None,
        })
    }

    fn printf(&mut self, format: Operand, args: &[Operand]) -> Result<Value> {
        let format = self.constant_string(format, "the format of `printf`")?;
        let format = String::from_utf8(format).or_else(|_| self.builder.refuse(NOT_TEXT))?;
        let letters = conversions(format.as_bytes());
        if args.len() < letters.len() {
            return self.builder.refuse(format!("this format needs {} arguments, not {}", letters.len(), args.len()));
        }
        let number = self.last_format.checked_add(1);
        self.last_format = number.map_or_else(|| self.builder.refuse("the formats' numbers are used up"), Ok)?;
        let mut entry = format!("{}:{}:", self.last_format, letters.len());
        let mut fields = vec![Operand { value: self.builder.int(Type::I32, self.last_format.into()), ty: Ty::I32 }];
        for (&letter, &arg) in letters.iter().zip(args) {
            let known = fields.len();
            if letter == b's' {
                let mut string = self.constant_string(arg, "what `printf` prints with `%s`")?;
                string.resize((string.len() + 1).next_multiple_of(4), 0);
                let word = |&bytes| Operand {
                    value: self.builder.int(Type::I32, u32::from_le_bytes(bytes).into()),
                    ty: Ty::I32,
                };
                fields.extend(string.as_chunks().0.iter().map(word));
            } else {
                fields.push(self.in_whole_words(arg, b"uoxX".contains(&letter))?);
            }
            entry +=
                &format!("{}:", fields[known..].iter().map(|field| self.builder.types.bytes(field.ty)).sum::<u64>());
        }
        self.module.printf_formats.push(entry + &escaped(&format));
        self.builder.write_record(&fields)
    }

    /// An argument whose size is a multiple of four bytes.
    fn in_whole_words(&mut self, arg: Operand, is_unsigned: bool) -> Result<Operand> {
        let (op, lane) = match arg.ty {
            _ if arg.ty.single().is_none() => return self.builder.refuse("`printf` cannot print a value of this type"),
            _ if self.builder.types.bytes(arg.ty).is_multiple_of(4) => return Ok(arg),
            _ if arg.ty.is_float() => (Op::Fconvert, Type::F32),
            _ => (if is_unsigned { Op::Zext } else { Op::Sext }, Type::I32),
        };
        let ty = Ty::Plain(lane.with_lanes(arg.ty.lanes()));
        Ok(Operand { value: self.builder.cast(Cast::Like(op), Flags::NONE, arg, ty)?, ty })
    }

    /// The string in constant data that `pointer` points to, without its NUL.
    fn constant_string(&mut self, pointer: Operand, what: &str) -> Result<Vec<u8>> {
        let (function, mut pointer, mut offset) = (&self.builder.function, pointer.value, 0u64);
        let string = loop {
            let node = &function[pointer];
            // The copies, and the walks to them, count towards the limit on growth.
            self.builder.members += 1;
            match (node.op, node.args.get(1).and_then(|&distance| function.as_const(distance))) {
                (Op::SpaceCast, _) => pointer = node.args[0],
                (Op::PtrAdd, Some(distance)) => (pointer, offset) = (node.args[0], offset.wrapping_add(distance)),
                (Op::Global(id), _) if self.module.addresses[id].is_empty() => {
                    let Contents::Data(bytes) = &self.module.globals[id].contents else { break None };
                    break bytes.get(offset as usize..).and_then(|rest| Some(&rest[..memchr::memchr(0, rest)?]));
                }
                _ => break None,
            }
        };
        let Some(string) = string else { return self.builder.refuse(format!("{what} must be a string literal")) };
        self.builder.members += string.len() / 4;
        self.check_growth()?;
        Ok(string.to_vec())
    }
}
