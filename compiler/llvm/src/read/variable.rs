//! Global variables: constant data and LDS. Each is read when it is first used.

use amdc_ir::{Contents, Error, Global, GlobalId, Op, Result, Space, Type, Value};

use super::attributes::unsupported;
use super::cursor::{Cursor, Name};
use super::outline::Symbol;
use super::{Reader, dropped};
use crate::types::{MAX_DEPTH, Ty};

/// The most constant data in a module.
const MAX_DATA_BYTES: u64 = 64 << 20;

/// Where the type of an alias starts, if the definition at `text` is one.
fn as_alias(mut text: Cursor) -> Option<Cursor> {
    while text.keyword(|word| dropped::is_linking(word).then_some(())).is_some() {}
    text.eat_word(b"alias").then_some(text)
}

impl<'a> Reader<'a> {
    /// The name that `name` stands for in the end, if it is an alias of a function.
    pub(super) fn aliased_function(&mut self, mut name: Name<'a>) -> Result<Name<'a>> {
        for _ in 0..MAX_DEPTH {
            let Some(&Symbol::Variable { start, .. }) = self.outline.symbols.get(&name) else { return Ok(name) };
            let Some(place) = as_alias(start) else { break };
            name = self.visit(place, |reader| {
                reader.any_type()?;
                reader.text.skip_arguments()?;
                reader.text.expect(b',')?;
                reader.sized_type()?;
                reader.text.name(b'@')
            })?;
        }
        self.builder.refuse(format!("`@{}` is called, but is not a function", name.spelled()))
    }

    /// Reads all after `alias`, as a pointer of type `ty`.
    fn aliased_address(&mut self, ty: Ty) -> Result<Value> {
        self.any_type()?;
        self.text.skip_arguments()?;
        self.text.expect(b',')?;
        // An expression comes without its type.
        if self.at_type() {
            self.expect_type(ty)?;
        }
        self.constant(ty)
    }

    /// Reads `@name` as a pointer of type `ty`.
    pub(super) fn variable_address(&mut self, ty: Ty) -> Result<Value> {
        let place = self.text;
        let name = self.text.name(b'@')?;
        let id = match self.outline.symbols.get(&name) {
            Some(&Symbol::Variable { id: Some(id), .. }) => id,
            Some(&Symbol::Variable { start, id: None }) => {
                if let Some(alias) = as_alias(start) {
                    return self.visit(alias, |reader| reader.aliased_address(ty));
                }
                // Nothing is linked in later, so a weak declaration stays without an address.
                if start.peek_word() == b"extern_weak"
                    && matches!(ty, Ty::Plain(pointer) if pointer.space().is_some() && pointer.bits() == 64)
                {
                    return Ok(self.builder.zero(ty));
                }
                let id = self.visit(start, |reader| reader.variable(name))?;
                self.outline.symbols.insert(name, Symbol::Variable { start, id: Some(id) });
                id
            }
            Some(Symbol::Function { .. }) => return place.refuse("pointers to functions are not supported"),
            None => return place.refuse(format!("the variable `@{}` is not defined", name.spelled())),
        };
        let home = self.module.globals[id].space();
        let address = self.builder.function.floating(Op::Global(id), Type::ptr(home), &[]);
        match ty {
            Ty::Plain(pointer) if pointer == Type::ptr(home) => Ok(address),
            // Constant data may be declared in any space that can reach it.
            Ty::Plain(pointer) if home == Space::Constant && pointer.space().is_some() && pointer.bits() == 64 => {
                Ok(self.builder.space_cast(address, pointer))
            }
            _ => place.refuse(format!("`@{}` is used with a type that it does not have", name.spelled())),
        }
    }

    /// The host may fill a constant that no kernel reads, so each gets its symbol.
    pub(super) fn declare_host_filled(&mut self) {
        for name in std::mem::take(&mut self.outline.host_filled) {
            if let Some(&Symbol::Variable { start, id: None }) = self.outline.symbols.get(&name) {
                // What no kernel uses causes no error: the host is told of the missing symbol if it asks.
                _ = self.visit(start, |reader| reader.variable(name));
            }
        }
    }

    fn variable(&mut self, name: Name) -> Result<GlobalId> {
        let (start, name) = (self.text, name.spelled());
        let (mut space, mut external, mut internal, mut host_filled) = (Some(Space::Flat), false, false, false);
        let is_constant = loop {
            match self.text.peek_word() {
                b"addrspace" => space = self.pointer_type()?.space(),
                b"global" | b"constant" => break self.text.word() == b"constant",
                word if word == b"extern_weak" || word == b"externally_initialized" || dropped::is_linking(word) => {
                    external |= matches!(word, b"external" | b"extern_weak");
                    internal |= matches!(word, b"internal" | b"private");
                    host_filled |= self.text.word() == b"externally_initialized";
                }
                _ => return unsupported(self.text),
            }
        };
        let ty = self.sized_type()?;
        let bytes = self.builder.types.bytes(ty);
        let contents = match space {
            Some(Space::Local) => {
                if !external && !self.text.eat_word(b"undef") && !self.text.eat_word(b"poison") {
                    return self.text.refuse("LDS cannot have an initial value");
                }
                Contents::Lds(u32::try_from(bytes).or_else(|_| start.refuse("this is more than 4 GiB of LDS"))?)
            }
            _ if external => return start.refuse(format!("`@{name}` is declared but not defined")),
            _ if is_constant || space == Some(Space::Constant) => {
                // Kernels cannot write the constant address space, but the host can write a `global` there that it sees.
                let may_change = host_filled || !(is_constant || internal);
                if may_change { Contents::Extern(self.data(ty)?) } else { Contents::Data(self.data(ty)?) }
            }
            _ => {
                let error = Error::new(start.pos(), format!("`@{name}` is a writable global, which is not supported"));
                return Err(error.with_help("make it constant, or pass the kernel a buffer"));
            }
        };
        let mut align = self.builder.types.align(ty) as u32;
        while self.text.eat(b',') {
            if self.text.eat_word(b"align") {
                align = self.text.alignment()?;
            } else if self.text.is_at(b"!absolute_symbol") {
                return self.text.refuse(format!("`@{name}` cannot be given a fixed address"));
            } else if self.text.peek() == b'!' {
                self.attachment(&mut Default::default())?;
            } else if dropped::is_linking(self.text.peek_word()) {
                self.skip_linking()?;
            } else {
                return unsupported(self.text);
            }
        }
        Ok(self.module.globals.push(Global { name, pos: start.pos(), align, contents }))
    }

    fn data(&mut self, ty: Ty) -> Result<Vec<u8>> {
        let size = self.builder.types.bytes(ty);
        self.data_bytes = self.data_bytes.saturating_add(size);
        if self.data_bytes > MAX_DATA_BYTES {
            return self
                .text
                .refuse(format!("a module may have at most {} MiB of constant data", MAX_DATA_BYTES >> 20));
        }
        let mut bytes = vec![0; size as usize];
        self.initialiser(ty, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes a constant to the start of `bytes`, which are zero and at least as many as its type has.
    fn initialiser(&mut self, ty: Ty, bytes: &mut [u8]) -> Result<()> {
        let size = ty.bits().div_ceil(8) as usize;
        if let Some(bits) = self.scalar_literal(ty) {
            bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            return Ok(());
        }
        match self.text.peek_word() {
            b"zeroinitializer" | b"undef" | b"poison" => _ = self.text.word(),
            _ if ty.lanes() > 1 && !ty.lane_bits().is_multiple_of(8) => {
                return self.text.refuse("constant data cannot hold vectors whose lanes are not whole bytes");
            }
            b"c" => {
                let string = self.byte_string(ty)?;
                bytes[..string.len()].copy_from_slice(&string);
            }
            b"splat" if size > 0 => {
                self.text.word();
                self.text.expect(b'(')?;
                self.expect_type(ty.lane())?;
                self.nested(|reader| reader.initialiser(ty.lane(), bytes))?;
                let lane = size / ty.lanes() as usize;
                (lane..size).step_by(lane).for_each(|offset| bytes.copy_within(..lane, offset));
                self.text.expect(b')')?;
            }
            _ if matches!(ty, Ty::Wide(_)) => {
                let limbs = self.wide_literal(ty)?;
                bytes
                    .iter_mut()
                    .zip(limbs.iter().flat_map(|limb| limb.to_le_bytes()))
                    .for_each(|(to, byte)| *to = byte);
            }
            _ if matches!(self.text.peek(), b'<' | b'[' | b'{') => {
                self.members(ty, |reader, member, offset| reader.initialiser(member, &mut bytes[offset as usize..]))?;
            }
            _ if ty.space().is_some() => return self.text.refuse("constant data cannot hold addresses"),
            _ => return self.text.expected("a literal of the type before it"),
        }
        Ok(())
    }
}
