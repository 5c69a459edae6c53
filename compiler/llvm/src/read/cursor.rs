//! A place in the text, and the tokens that start there. It always rests on a token or at the end, never on blanks.

use amdc_ir::{Error, Pos, Result, SourceFile};
use memchr::{memchr, memchr3, memrchr2};

/// What follows `%` or `@`, or stands before a label's colon.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    /// With its escapes still in it.
    Text(&'a [u8]),
}

impl Name<'_> {
    pub fn spelled(self) -> String {
        match self {
            Name::Number(number) => number.to_string(),
            Name::Text(text) => String::from_utf8_lossy(&unescape(text)).into_owned(),
        }
    }
}

/// The bytes that a string stands for.
pub(super) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((&first, rest)) = text.split_first() {
        let (byte, used) = match (first, rest) {
            (b'\\', [b'\\', ..]) => (first, 2),
            (b'\\', [high, low, ..]) => hexadecimal(&[*high, *low]).map_or((first, 1), |byte| (byte as u8, 3)),
            _ => (first, 1),
        };
        bytes.push(byte);
        text = &text[used..];
    }
    bytes
}

/// How many bytes the escape that starts `text` has. A backslash before anything else stands for itself.
pub(super) fn escape_length(text: &[u8]) -> usize {
    match text {
        [_, b'\\', ..] => 2,
        [_, high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
        _ => 1,
    }
}

pub(super) fn hexadecimal(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, digit: &u8| Some(sum.checked_mul(16)? + u64::from(char::from(*digit).to_digit(16)?));
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

#[inline]
pub(super) fn decimal(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// The bytes of words, names and integers.
const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    file: &'a SourceFile,
    /// The text from here on.
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// `text` is as long as the file's own.
    pub fn new(file: &'a SourceFile, text: &'a [u8]) -> Cursor<'a> {
        let mut cursor = Cursor { file, rest: text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text) };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn pos(&self) -> Pos {
        self.file.pos(self.file.text().len() - self.rest.len())
    }

    /// The position that lies `bytes` further on.
    pub fn pos_ahead(&self, bytes: usize) -> Pos {
        self.file.pos(self.file.text().len() - self.rest.len() + bytes)
    }

    #[cold]
    pub fn refuse<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.pos(), message))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let token = &self.rest[..self.peek_word().len().clamp(1, 40).min(self.rest.len())];
        match token {
            [] => self.refuse(format!("expected {what}, but the text ends")),
            _ => self.refuse(format!("expected {what}, found `{}`", token.escape_ascii())),
        }
    }

    /// A cursor on no more than the next `bytes`. It is for peeking: its positions are wrong.
    pub fn limited(self, bytes: usize) -> Cursor<'a> {
        Cursor { rest: &self.rest[..bytes.min(self.rest.len())], ..self }
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.rest.first().copied().unwrap_or(0)
    }

    /// Passes `count` bytes, and the blanks and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        let rest = &self.rest[count..];
        self.rest = match *rest {
            [first, second, _, _, ..] if starts_token(first) | ((first == b' ') & starts_token(second)) => {
                &rest[usize::from(first == b' ')..]
            }
            _ => without_blanks(rest),
        };
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected_byte(byte) }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Result<()> {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    /// Passes a comma, unless metadata follows it.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut after = *self;
        let found = after.eat(b',') && after.peek() != b'!';
        if found {
            *self = after;
        }
        found
    }

    /// The word, unquoted name or integer that starts here; empty if none does.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let ends = |&byte: &u8| !IN_WORD[usize::from(byte)];
        // In a chunk of a fixed size, no byte needs a check of its index.
        let short = self.rest.first_chunk::<32>().and_then(|chunk| chunk.iter().position(ends));
        &self.rest[..short.or_else(|| self.rest.iter().position(ends)).unwrap_or(self.rest.len())]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let found = self.is_at(word) && !self.rest.get(N).is_some_and(|&byte| IN_WORD[usize::from(byte)]);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word<const N: usize>(&mut self, word: &[u8; N]) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{}`", word.escape_ascii())) }
    }

    /// Passes the next word, if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        self.keyword(decimal).map_or_else(|| self.expected("a number"), Ok)
    }

    /// Passes an integer that fits 64 bits, if one is here.
    #[inline]
    pub fn integer(&mut self) -> Option<u64> {
        if let Some((number, digits)) = leading_number(self.rest) {
            self.advance(digits);
            return Some(number.into());
        }
        self.keyword(|word| match word {
            [b'-', digits @ ..] => decimal(digits).map(u64::wrapping_neg),
            _ => decimal(word),
        })
    }

    /// The number after `align`.
    pub fn alignment(&mut self) -> Result<u32> {
        let valid = |word| decimal(word).filter(|bytes| bytes.is_power_of_two());
        self.keyword(valid)
            .map_or_else(|| self.expected("an alignment that is a power of two"), |bytes| Ok(bytes.min(1 << 31) as u32))
    }

    /// What stands between quotes.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        let [b'"', inside @ ..] = self.rest else { return self.expected("a string") };
        let Some(length) = memchr(b'"', inside) else { return self.refuse("this string never ends") };
        self.advance(length + 2);
        Ok(&inside[..length])
    }

    /// The name after `sigil`.
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        match self.rest {
            [first, after @ ..] if *first == sigil => self.rest = after,
            _ => self.expected_byte(sigil)?,
        }
        self.bare_name()
    }

    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        let Some((number, digits)) = leading_number(self.rest) else { return self.textual_name() };
        self.advance(digits);
        Ok(Name::Number(number))
    }

    /// The number of the `%7` that is here, if one is, and how many bytes it takes.
    #[inline(always)]
    pub fn peek_numbered(&self) -> Option<(u32, usize)> {
        leading_number(self.rest.strip_prefix(b"%")?).map(|(number, digits)| (number, digits + 1))
    }

    #[inline(always)]
    pub fn is_at<const N: usize>(&self, text: &[u8; N]) -> bool {
        self.rest.first_chunk() == Some(text)
    }

    /// Passes `text`, if it is here.
    #[inline(always)]
    pub fn eat_exactly<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let found = self.is_at(text);
        if found {
            self.advance(text.len());
        }
        found
    }

    fn textual_name(&mut self) -> Result<Name<'a>> {
        match self.word() {
            [] if self.peek() == b'"' => self.string().map(Name::Text),
            [] => self.expected("a name"),
            word => Ok(Name::Text(word)),
        }
    }

    pub fn skip_line(&mut self) {
        self.rest = line_end(self.rest);
        self.advance(0);
    }

    /// Passes a metadata node. Nearly all fill one line, and then no bracket needs counting.
    pub fn skip_node_definition(&mut self) {
        let mut after = *self;
        after.skip_line();
        match after.rest {
            // The line break was between two items of a list, unless a definition follows.
            [b'!', name @ ..]
                if name.iter().find(|&&byte| !IN_WORD[usize::from(byte)] && byte != b' ') == Some(&b'=') =>
            {
                *self = after
            }
            _ => self.skip_statement(),
        }
    }

    /// Passes the next `open` and all up to its `close`. Brackets in strings and comments do not count.
    pub fn skip_brackets(&mut self, open: u8, close: u8) -> Result<()> {
        let (mut rest, mut depth) = (self.rest, 0usize);
        while let Some(found) = memchr3(open, close, b'"', rest) {
            let commented = memrchr2(b';', b'\n', &rest[..found]).is_some_and(|last| rest[last] == b';');
            let byte = rest[found];
            rest = &rest[found + 1..];
            if commented {
                rest = line_end(rest);
            } else if byte == b'"' {
                rest = memchr(b'"', rest).map_or(&[], |end| &rest[end + 1..]);
            } else if byte == open {
                depth += 1;
            } else if depth > 1 {
                depth -= 1;
            } else {
                self.advance(self.rest.len() - rest.len());
                return Ok(());
            }
        }
        self.refuse(format!("this lacks its closing `{}`", char::from(close)))
    }

    /// Passes all up to the first end of a line that is outside brackets and strings.
    pub fn skip_statement(&mut self) {
        let (mut rest, mut depth) = (self.rest, 0isize);
        while let [byte, after @ ..] = rest {
            rest = after;
            match byte {
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                b'"' => rest = memchr(b'"', rest).map_or(&[], |end| &rest[end + 1..]),
                b';' => rest = line_end(rest),
                b'\n' if depth <= 0 => break,
                _ => {}
            }
        }
        self.advance(self.rest.len() - rest.len());
    }

    /// Passes a word, and its arguments in parentheses if it has some.
    pub fn skip_attribute(&mut self) -> Result<()> {
        if self.word().is_empty() {
            return self.expected("an attribute");
        }
        self.skip_arguments()
    }

    /// Passes a list in parentheses, if one is here.
    #[inline]
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip_brackets(b'(', b')') } else { Ok(()) }
    }
}

/// The word that starts `text` as a number, and its length, if it is one of at most nine digits.
#[inline(always)]
fn leading_number(text: &[u8]) -> Option<(u32, usize)> {
    let mut number = 0;
    for (digits, &byte) in text.iter().enumerate().take(10) {
        if !byte.is_ascii_digit() {
            return (digits > 0 && !IN_WORD[usize::from(byte)]).then_some((number as u32, digits));
        }
        number = number * 10 + u64::from(byte - b'0');
    }
    None
}

#[inline(always)]
fn starts_token(byte: u8) -> bool {
    static STARTS_TOKEN: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], b' ' as usize + 1);
        while byte < table.len() {
            table[byte] = byte != b';' as usize;
            byte += 1;
        }
        table
    };
    STARTS_TOKEN[usize::from(byte)]
}

#[inline(never)]
fn without_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b'\n', b' ', b' ', byte, ..] if starts_token(*byte) => return &text[3..],
            // Labels are padded with a long run of these.
            _ if text.starts_with(b"        ") => &text[8..],
            [b' ' | b'\n' | b'\t' | b'\r', after @ ..] => after,
            [b';', ..] => line_end(text),
            _ => return text,
        };
    }
}

fn line_end(text: &[u8]) -> &[u8] {
    &text[memchr(b'\n', text).unwrap_or(text.len())..]
}
