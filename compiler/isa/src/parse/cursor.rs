//! The words, numbers and constant expressions of assembly text.

use super::{Result, refuse};

/// The deepest nest of parentheses and signs.
const MAX_DEPTH: u32 = 32;

/// The binary operators by rising precedence, which is that of the GNU assembler and not that of C.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];

/// A place in the text. It never stands on a blank or on a comment within a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Cursor { text, at: 0 };
        cursor.advance(0);
        cursor
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        loop {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b' ' | b'\t', ..] => 1,
                [b';', ..] | [b'/', b'/', ..] => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                [b'/', b'*', ..] if let Some(end) = rest[2..].find("*/") => end + 4,
                _ => return,
            };
        }
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().bytes().next()
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b'\r'))
    }

    pub fn is_at(&self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    /// Skips empty lines, and returns whether anything is left.
    pub fn next_statement(&mut self) -> Result<bool> {
        loop {
            match self.peek() {
                Some(b'\n' | b'\r') => self.advance(1),
                Some(b'#') => self.advance(self.rest().find('\n').unwrap_or(self.rest().len())),
                _ if self.is_at("/*") => return refuse(self.at, "this comment does not end"),
                next => return Ok(next.is_some()),
            }
        }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        // `::` parts the halves of a pair, and `/*` here is a comment without an end.
        let is_there = self.is_at(token)
            && !matches!((token, self.rest().as_bytes()), (":", [_, b':', ..]) | ("/", [_, b'*', ..]));
        if is_there {
            self.advance(token.len());
        }
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match (self.peek_word(), self.rest().chars().next().filter(|_| !self.at_line_end())) {
            (_, None) => refuse(self.at, format!("expected {what} before the end of the line")),
            ("", Some(other)) => refuse(self.at, format!("expected {what}, found `{}`", other.escape_debug())),
            (word, _) => refuse(self.at, format!("expected {what}, found `{word}`")),
        }
    }

    /// The name or number here, or nothing.
    pub fn peek_word(&self) -> &'a str {
        &self.rest()[..self.rest().bytes().take_while(|&byte| is_in_word(byte)).count()]
    }

    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// The text between quotes.
    pub fn string(&mut self) -> Result<&'a str> {
        let Some((text, _)) = self.rest().strip_prefix('"').and_then(|rest| rest.split_once('"')) else {
            return self.expected("a string");
        };
        self.advance(text.len() + 2);
        Ok(text)
    }

    /// A number with a point or an exponent, and any sign, if one is here.
    pub fn float(&mut self) -> Option<f64> {
        let bytes = self.rest().as_bytes();
        let sign = usize::from(bytes.first() == Some(&b'-'));
        let is_part = |&at: &usize| match bytes[at] {
            b'+' | b'-' => at > 0 && bytes[at - 1] | 0x20 == b'e',
            byte => is_in_word(byte),
        };
        let text = &self.rest()[..sign + (sign..bytes.len()).take_while(is_part).count()];
        let looks_right =
            text[sign..].starts_with(|c: char| c.is_ascii_digit() || c == '.') && text.contains(['.', 'e', 'E']);
        let value = text.parse().ok().filter(|_| looks_right)?;
        self.advance(text.len());
        Some(value)
    }

    /// An integer expression, which wraps at 64 bits.
    pub fn expression(&mut self) -> Result<i64> {
        self.binary(0, 0)
    }

    /// One that has no operator outside parentheses, so that a bar may follow.
    pub fn term(&mut self) -> Result<i64> {
        self.unary(0)
    }

    fn binary(&mut self, level: usize, depth: u32) -> Result<i64> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        loop {
            let at = self.at;
            let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) else { return Ok(left) };
            let right = self.binary(level + 1, depth)?;
            left = match operator {
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "|" => left | right,
                "&" => left & right,
                "^" => left ^ right,
                "*" => left.wrapping_mul(right),
                "/" | "%" if right == 0 => return refuse(at, "this divides by zero"),
                "/" => left.wrapping_div(right),
                "%" => left.wrapping_rem(right),
                _ if !(0..64).contains(&right) => return refuse(at, "a shift is by 0 to 63 bits"),
                "<<" => left << right,
                _ => (left as u64 >> right) as i64,
            };
        }
    }

    fn unary(&mut self, depth: u32) -> Result<i64> {
        if depth > MAX_DEPTH {
            return refuse(self.at, format!("an expression is nested at most {MAX_DEPTH} deep"));
        }
        match ["-", "+", "~", "!", "("].into_iter().find(|token| self.eat(token)) {
            Some("-") => Ok(self.unary(depth + 1)?.wrapping_neg()),
            Some("+") => self.unary(depth + 1),
            Some("~") => Ok(!self.unary(depth + 1)?),
            Some("!") => Ok((self.unary(depth + 1)? == 0).into()),
            Some(_) => {
                let value = self.binary(0, depth + 1)?;
                self.expect(")").map(|()| value)
            }
            None => self.integer(),
        }
    }

    fn integer(&mut self) -> Result<i64> {
        let word = self.peek_word();
        let (digits, radix) = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&word[2..], 16),
            [b'0', b'b' | b'B', ..] => (&word[2..], 2),
            [b'0', ..] => (word, 8),
            _ => (word, 10),
        };
        let Ok(value) = u64::from_str_radix(digits, radix) else { return self.expected("an integer") };
        self.advance(word.len());
        Ok(value as i64)
    }
}
