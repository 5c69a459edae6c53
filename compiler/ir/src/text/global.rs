//! Reads constant data and variables, with their initial values.

use super::parser::Parser;
use super::term::{Reference, Term};
use crate::verify::check_size;
use crate::{Contents, Error, Global, Result, Type, Variable, limits};

/// The word that declares a global.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    Data,
    Extern,
    Device,
    Lds,
}

/// The addresses in a global, each with its offset.
pub(super) type References = Vec<(u32, Reference)>;

impl Parser<'_, '_> {
    pub(super) fn global(&mut self, storage: Storage, exported: bool) -> Result<()> {
        let (pos, name) = (self.lexer.pos(), self.symbol()?.into_owned());
        let (ty, count, align) = self.array()?;
        let mut size = count.unwrap_or(1) * u64::from(ty.bytes());
        let mut references = References::new();
        if storage == Storage::Lds {
            check_size(size, limits::VARIABLE_BYTES, "bytes of LDS variables", pos)?;
            let global = Global { name, pos, align, contents: Contents::Lds(size as u32) };
            return self.linker.declare_global(self.unit, global, references, exported);
        }
        let given = if self.lexer.eat(b'=') { Some(self.initialiser(ty, &mut references)?) } else { None };
        if self.lexer.eat_word("addresses") {
            self.placed_addresses(&mut references)?;
        }
        let stored =
            given.as_ref().map_or(if storage == Storage::Device { 0 } else { size }, |bytes| bytes.len() as u64);
        self.linker.data_bytes += stored;
        check_size(self.linker.data_bytes, limits::DATA_BYTES, "bytes of constant data", pos)?;
        if count.is_none() {
            size = size.max(stored);
        } else if stored > size || (stored < size && storage != Storage::Device) {
            return Err(Error::new(pos, format!("`{name}` has {size} bytes, but {stored} are given")));
        }
        let mut bytes = given.unwrap_or_else(|| vec![0; stored as usize]);
        let contents = match storage {
            Storage::Device => {
                check_size(size, limits::DEVICE_BYTES, "bytes of variables in device memory", pos)?;
                bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
                Contents::Variable(Variable { size: size as u32, initial: bytes, is_private: !exported })
            }
            Storage::Extern => Contents::Extern(bytes),
            Storage::Data | Storage::Lds => Contents::Data(bytes),
        };
        self.linker.declare_global(self.unit, Global { name, pos, align, contents }, references, exported)
    }

    /// Reads a term in which the names of functions and globals, even of later ones, stand for their addresses.
    fn term_with_addresses(&mut self) -> Result<Term> {
        self.takes_addresses = true;
        let term = self.value();
        self.takes_addresses = false;
        term
    }

    /// Reads `[8: f, 16: table + 4]`.
    fn placed_addresses(&mut self, references: &mut References) -> Result<()> {
        self.lexer.expect(b'[')?;
        self.separated(b']', |parser| {
            let offset = parser.integer()?;
            parser.lexer.expect(b':')?;
            let (pos, term) = (parser.lexer.pos(), parser.term_with_addresses()?);
            let Term::Address(reference) = term else {
                return Err(Error::new(pos, format!("expected an address, found {}", term.described())));
            };
            references.push((offset, (*reference).clone()));
            Ok(())
        })?;
        references.sort_by_key(|&(offset, _)| offset);
        Ok(())
    }

    fn initialiser(&mut self, ty: Type, references: &mut References) -> Result<Vec<u8>> {
        let pos = self.lexer.pos();
        if self.lexer.peek() == b'"' && self.lexer.eat_word("hex") {
            let digits = self.string()?;
            let digit = |byte: u8| char::from(byte).to_digit(16);
            let byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8);
            let bytes: Option<_> = digits.as_bytes().chunks(2).map(byte).collect();
            return bytes.ok_or_else(|| Error::new(pos, "expected two hexadecimal digits for each byte"));
        }
        let holds_addresses = ty.space().is_some() && ty.lane_bits() == 64;
        let term = if holds_addresses { self.term_with_addresses()? } else { self.value()? };
        let elements = match &term {
            Term::Text(text) if ty == Type::I8 => return Ok(text.as_bytes().to_vec()),
            Term::List(list) => &list.items[..],
            one => std::slice::from_ref(one),
        };
        check_size(elements.len() as u64 * u64::from(ty.bytes()), limits::DATA_BYTES, "bytes of constant data", pos)?;
        let mut bytes = Vec::new();
        for element in elements {
            for at in 0..ty.lanes() as usize {
                let lane = match element {
                    Term::List(lanes) if ty.is_vector() && lanes.items.len() == ty.lanes() as usize => &lanes.items[at],
                    _ => element,
                };
                let bits = if let Term::Address(reference) = lane {
                    references.push((bytes.len() as u32, (**reference).clone()));
                    0
                } else {
                    lane.lane_bits(ty).map_err(|cause| Error::new(pos, cause))?
                };
                bytes.extend(&bits.to_le_bytes()[..ty.lane().bytes() as usize]);
            }
        }
        Ok(bytes)
    }
}
