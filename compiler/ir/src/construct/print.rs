//! Expands `print` and `check` to messages for the `printf` service of ROCclr's host calls.
//!
//! A message is a list of 64-bit words: the stream, the format with its NUL, and one for each conversion. It goes in
//! packets of up to seven words, each behind a descriptor.

use std::iter::Peekable;
use std::str::Chars;

use super::Body;
use crate::text::Linker;
use crate::typing::counted;
use crate::{Access, Edge, Flags, Op, Result, Space, Terminator, Type, Value, limits};

const LIBRARY: (&str, &str) = ("<hostcall>", include_str!("hostcall.ir"));
/// The buffer's place among the hidden arguments.
const HOSTCALL_BUFFER: u64 = 80;
const PACKET_WORDS: usize = 7;

// The fields of a descriptor. The rest is the host's, which names the message in its answer.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
const LENGTH_SHIFT: u32 = 5;

#[derive(Clone, Copy)]
enum Stream {
    Output = 0,
    Errors = 1,
}

/// A conversion without its length: what stands between `%` and that, and its letter.
fn conversion(rest: &mut Peekable<Chars>) -> (String, Option<char>) {
    let mut details = String::new();
    details.extend(std::iter::from_fn(|| rest.next_if(|it| "-+ #0".contains(*it))));
    details.extend(std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)));
    if let Some(point) = rest.next_if_eq(&'.') {
        details.push(point);
        details.extend(std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)));
    }
    (details, rest.find(|it| !"hlzjt".contains(*it)))
}

impl Body {
    pub(crate) fn print(&mut self, linker: &mut Linker, format: &str, args: &[Value]) -> Result<()> {
        self.send(linker, Stream::Output, format, args)
    }

    /// Where `condition` is false, prints a line to the stream for errors, and traps.
    pub(crate) fn check(&mut self, linker: &mut Linker, condition: Value, format: &str, args: &[Value]) -> Result<()> {
        if self.ty(condition) != Type::BOOL {
            return Err(self.error(format!("a condition must be bool, not {}", self.ty(condition))));
        }
        let [holds, fails] = [(); 2].map(|()| self.function.add_block());
        self.terminate(Terminator::Branch(condition, [Edge::new(holds, &[]), Edge::new(fails, &[])]));
        self.switch_to(fails);
        self.send(linker, Stream::Errors, &format!("{}\n", format.strip_suffix('\n').unwrap_or(format)), args)?;
        self.plain(Op::Trap, &[])?;
        self.fall_into(holds);
        Ok(())
    }

    fn send(&mut self, linker: &mut Linker, stream: Stream, format: &str, args: &[Value]) -> Result<()> {
        limits::check(format.len(), limits::FORMAT_BYTES, "bytes in a format", self.pos)?;
        let (format, converted) = self.apply_format(format, args)?;
        let mut text = format.into_bytes();
        text.resize((text.len() + 1).next_multiple_of(8), 0);
        let fixed =
            std::iter::once(stream as u64).chain(text.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)));
        let words: Vec<_> = fixed.map(|bits| self.function.constant(Type::I64, bits)).chain(converted).collect();

        let id = linker.place_built_in(LIBRARY, "hostcall_printf")?;
        let (hidden, offset) =
            (self.plain(Op::HiddenArgsPtr, &[])?, self.function.constant(Type::I64, HOSTCALL_BUFFER));
        let place = self.plain(Op::PtrAdd, &[hidden, offset])?;
        let buffer = self.emit(Op::Load(Access::aligned(8)), Flags::NONE, &[place], Type::ptr(Space::Global))?;
        let (zero, mut answer) = (self.function.constant(Type::I64, 0), None);
        for (number, packet) in words.chunks(PACKET_WORDS).enumerate() {
            let is_last = (number + 1) * PACKET_WORDS >= words.len();
            let fields = (packet.len() as u64) << LENGTH_SHIFT | if is_last { ENDS } else { 0 };
            let descriptor = match answer {
                None => self.function.constant(Type::I64, fields | BEGINS),
                Some(answer) => {
                    let [mask, fields] = [!0xff, fields].map(|bits| self.function.constant(Type::I64, bits));
                    let name = self.plain(Op::And, &[answer, mask])?;
                    self.plain(Op::Or, &[name, fields])?
                }
            };
            let mut args = [&[buffer, descriptor], packet].concat();
            args.resize(2 + PACKET_WORDS, zero);
            answer = self.call(id, &linker.module.functions[id], &args)?.first().copied();
        }
        Ok(())
    }

    /// The format as C has it, with the lengths that the types ask for, and a word for each of its conversions.
    fn apply_format(&mut self, format: &str, args: &[Value]) -> Result<(String, Vec<Value>)> {
        let (mut text, mut words, mut used, mut rest) = (String::new(), Vec::new(), 0, format.chars().peekable());
        while let Some(character) = rest.next() {
            if character == '\0' {
                return Err(self.error("a format cannot hold a NUL"));
            } else if character != '%' {
                text.push(character);
                continue;
            } else if rest.next_if_eq(&'%').is_some() {
                text += "%%";
                continue;
            }
            let (
                details,
                Some(
                    letter @ ('d' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' | 'p' | 'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a'
                    | 'A'),
                ),
            ) = conversion(&mut rest)
            else {
                let error = self.error(format!("conversion {} of this format is unknown", used + 1));
                return Err(
                    error.with_help("there are %d, %i, %u, %x, %o, %c, %p, %f, %e, %g and %a; write a `%` as `%%`")
                );
            };
            used += 1;
            let Some(&value) = args.get(used - 1) else { continue };
            let (ty, mut lanes) = (self.ty(value), Vec::new());
            for lane in 0..ty.lanes() {
                let lane = self.swizzle(&[value], &[lane])?;
                words.push(self.as_word(lane, letter)?);
                let is_long = ty.lane() == Type::I64 && letter != 'c';
                lanes.push(format!("%{details}{}{letter}", if is_long { "ll" } else { "" }));
            }
            text += &if ty.is_vector() { format!("[{}]", lanes.join(", ")) } else { lanes.concat() };
        }
        if used != args.len() {
            return Err(self.error(format!("this format takes {}, not {}", counted(used, "value"), args.len())));
        }
        Ok((text, words))
    }

    fn as_word(&mut self, value: Value, letter: char) -> Result<Value> {
        let ty = self.ty(value);
        let (op, through) = match letter {
            'd' | 'i' if ty.is_int() => (Op::Sext, Type::I64),
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c' if ty.is_int() || ty.is_bool() => (Op::Zext, Type::I64),
            'p' if ty.space().is_some() => (Op::Bitcast, ty.as_int()),
            _ if ty.is_float() && "fega".contains(letter.to_ascii_lowercase()) => (Op::Fconvert, Type::F64),
            _ => return Err(self.error(format!("`%{letter}` cannot print {ty}"))),
        };
        let value = self.convert(op, Flags::NONE, value, through)?;
        self.convert(if through.is_float() { Op::Bitcast } else { Op::Zext }, Flags::NONE, value, Type::I64)
    }
}
