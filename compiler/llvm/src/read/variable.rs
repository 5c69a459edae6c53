//! Global variables: constant data, device memory and LDS. Each is read when it is first used.

use amdc_ir::{Address, Contents, Error, FuncId, Global, GlobalId, Op, Result, Space, Type, Value, Variable};
use rustc_hash::FxHashMap;

use super::attributes::unsupported;
use super::cursor::{Cursor, Name};
use super::initialiser::{Addresses, Initial, Mention};
use super::outline::Symbol;
use super::{Reader, dropped};
use crate::types::{MAX_DEPTH, Ty};

/// The most constant data and initial values in a module.
const MAX_DATA_BYTES: u64 = 64 << 20;

impl<'a> Reader<'a> {
    /// Where the type of `name` starts, if it is an alias.
    pub(super) fn alias(&self, name: Name<'a>) -> Option<Cursor<'a>> {
        let &Symbol::Variable { start: mut text, id: None } = self.outline.symbols.get(&name)? else { return None };
        while text.keyword(|word| dropped::is_linking(word).then_some(())).is_some() {}
        text.eat_word(b"alias").then_some(text)
    }

    /// Nothing is linked in later, so a weak declaration stays without an address.
    pub(super) fn is_absent(&self, name: Name<'a>) -> bool {
        matches!(self.outline.symbols.get(&name), Some(Symbol::Variable { start, .. }) if start.peek_word() == b"extern_weak")
    }

    /// The name that `name` stands for in the end, if it is an alias of a function.
    pub(super) fn aliased_function(&mut self, mut name: Name<'a>) -> Result<Name<'a>> {
        for _ in 0..MAX_DEPTH {
            let Some(Symbol::Variable { .. }) = self.outline.symbols.get(&name) else { return Ok(name) };
            let Some(place) = self.alias(name) else { break };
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

    /// Reads from after `alias` up to the constant that it names, which is a pointer of type `ty`.
    pub(super) fn aliasee(&mut self, ty: Ty) -> Result<()> {
        self.any_type()?;
        self.text.skip_arguments()?;
        self.text.expect(b',')?;
        // An expression comes without its type.
        if self.at_type() { self.expect_type(ty) } else { Ok(()) }
    }

    /// Reads `@name` as a pointer of type `ty`.
    pub(super) fn symbol_address(&mut self, ty: Ty) -> Result<Value> {
        let place = self.text;
        let name = self.text.name(b'@')?;
        let far =
            ty.single().filter(|pointer| pointer.space().is_some() && !pointer.is_vector() && pointer.bits() == 64);
        let (op, home) = match self.outline.symbols.get(&name) {
            Some(&Symbol::Variable { id: Some(id), .. }) => (Op::Global(id), self.module.globals[id].space()),
            Some(&Symbol::Variable { start, id: None }) => {
                if let Some(alias) = self.alias(name) {
                    return self.visit(alias, |reader| reader.aliasee(ty).and_then(|()| reader.constant(ty)));
                }
                if far.is_some() && self.is_absent(name) {
                    return Ok(self.builder.zero(ty));
                }
                let id = self.variables(name, start, true)?;
                (Op::Global(id), self.module.globals[id].space())
            }
            _ => (Op::FunctionAddress(self.addressed_function((name, place))?), Space::Flat),
        };
        let address = self.builder.function.floating(op, Type::ptr(home), &[]);
        match far {
            _ if ty == Ty::Plain(Type::ptr(home)) => Ok(address),
            // All but LDS may be declared in any space that can reach it.
            Some(pointer) if home != Space::Local => Ok(self.builder.space_cast(address, pointer)),
            _ => place.refuse(format!("`@{}` is used with a type that it does not have", name.spelled())),
        }
    }

    fn addressed_function(&mut self, (name, place): Mention<'a>) -> Result<FuncId> {
        self.function_id(name, Some(place.pos()))
            .map_or_else(|| place.refuse(format!("`@{}` is not defined", name.spelled())), Ok)
    }

    /// The host may use a variable that no kernel does, so each gets its symbol.
    pub(super) fn declare_host_filled(&mut self) {
        // The host can hand a function's address to a kernel, but only one that calls through a pointer has a use for it.
        let with_functions = !self.module.signatures.is_empty();
        for name in std::mem::take(&mut self.outline.host_filled) {
            if let Some(&Symbol::Variable { start, id: None }) = self.outline.symbols.get(&name) {
                // What no kernel uses causes no error: the host is told of the missing symbol if it asks.
                _ = self.variables(name, start, with_functions);
            }
        }
        self.reached[self.current..].iter_mut().for_each(|function| function.caller = None);
    }

    /// Adds a variable to the module, with those that its initial value leads to. An error adds none.
    fn variables(&mut self, name: Name<'a>, start: Cursor<'a>, with_functions: bool) -> Result<GlobalId> {
        let first = self.module.globals.next_key();
        let (mut wanted, mut read) = (vec![(name, start)], Vec::new());
        let mut ids = FxHashMap::from_iter([(name, first)]);
        while let Some(&(name, start)) = wanted.get(read.len()) {
            let (global, mentions) = self.visit(start, |reader| reader.variable(name))?;
            let mut addresses = Vec::new();
            for (offset, (name, place), addend) in mentions {
                let target = match self.outline.symbols.get(&name) {
                    Some(&Symbol::Variable { id: Some(id), .. }) => amdc_ir::Symbol::Global(id),
                    Some(&Symbol::Variable { start, .. }) => {
                        amdc_ir::Symbol::Global(*ids.entry(name).or_insert_with(|| {
                            wanted.push((name, start));
                            GlobalId::from_u32(first.as_u32() + wanted.len() as u32 - 1)
                        }))
                    }
                    _ if with_functions => amdc_ir::Symbol::Function(self.addressed_function((name, place))?),
                    _ => return place.refuse("no kernel can call this function"),
                };
                addresses.push(Address { offset, target, addend: addend as i64 });
            }
            read.push((global, addresses));
        }
        for ((name, start), (global, addresses)) in wanted.into_iter().zip(read) {
            let id = self.module.globals.push(global);
            if !addresses.is_empty() {
                self.module.addresses[id] = addresses;
            }
            self.outline.symbols.insert(name, Symbol::Variable { start, id: Some(id) });
        }
        Ok(first)
    }

    /// Reads all after the `=`. Gives the addresses of the initial value as well.
    fn variable(&mut self, name: Name) -> Result<(Global, Addresses<'a>)> {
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
        let size = u32::try_from(self.builder.types.bytes(ty)).or_else(|_| start.refuse("this is more than 4 GiB"))?;
        let mut initial = Initial::default();
        let contents = match space {
            Some(Space::Local) => {
                if !external && !self.text.eat_word(b"undef") && !self.text.eat_word(b"poison") {
                    return self.text.refuse("LDS cannot have an initial value");
                }
                Contents::Lds(size)
            }
            _ if external => {
                let error = Error::new(start.pos(), format!("`@{name}` is declared but not defined"));
                return Err(error.with_help("link its definition in first, as with `llvm-link`"));
            }
            _ if is_constant || space == Some(Space::Constant) => {
                // Kernels cannot write the constant address space, but the host can write a `global` there that it sees.
                let may_change = host_filled || !(is_constant || internal);
                let bytes = self.initial_bytes(ty, &mut initial)?;
                if may_change { Contents::Extern(bytes) } else { Contents::Data(bytes) }
            }
            Some(Space::Flat | Space::Global) => {
                let mut bytes =
                    if self.eat_empty_initialiser() { Vec::new() } else { self.initial_bytes(ty, &mut initial)? };
                bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
                Contents::Variable(Variable { size, initial: bytes, is_private: internal })
            }
            _ => return start.refuse(format!("`@{name}` is a writable global outside global memory and LDS")),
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
        // Wide accesses to LDS need the alignment, and a size that is a multiple of it leaves no gap.
        if let Contents::Lds(size @ 1..) = contents {
            align = align.max(1 << size.trailing_zeros().min(4));
        }
        Ok((Global { name, pos: start.pos(), align, contents }, initial.addresses))
    }

    /// The bytes of an initial value. Its addresses stay in `initial`.
    fn initial_bytes(&mut self, ty: Ty, initial: &mut Initial<'a>) -> Result<Vec<u8>> {
        let size = self.builder.types.bytes(ty);
        self.data_bytes = self.data_bytes.saturating_add(size);
        if self.data_bytes > MAX_DATA_BYTES {
            let most = MAX_DATA_BYTES >> 20;
            return self
                .text
                .refuse(format!("a module may have at most {most} MiB of constant data and initial values"));
        }
        initial.bytes = vec![0; size as usize];
        self.initialiser(ty, initial, 0)?;
        Ok(std::mem::take(&mut initial.bytes))
    }
}
