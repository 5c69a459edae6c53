//! Gives a function its memory: stack slots, LDS, constant data and variables in device memory.

use super::{FunctionBuilder, Type, Value};
use crate::typing::natural_alignment;
use crate::{Address, Contents, Global, GlobalId, Op, Result, Symbol, Variable, limits, verify};

/// Enough for any type.
const ALIGNMENT: u32 = 16;

impl FunctionBuilder<'_, '_> {
    /// The size and alignment of an array.
    fn array(&self, element: Type, count: u32) -> Result<(u64, u32)> {
        if self.valid(element)?.is_bool() {
            return Err(self.body.error("bool has no form in memory"));
        }
        Ok((u64::from(element.bytes()) * u64::from(count), natural_alignment(element.0)))
    }

    fn add_global(&mut self, name: &str, align: u32, contents: Contents) -> GlobalId {
        self.module.linker.module.globals.push(Global { name: name.into(), pos: self.body.pos, align, contents })
    }

    fn address_of(&mut self, id: GlobalId) -> Result<crate::Value> {
        self.body.address(self.module.linker.module, Symbol::Global(id))
    }

    #[track_caller]
    fn named_global(&mut self, name: &str, contents: Contents) -> Value {
        Value(self.make(|it| {
            let id = match it.module.globals.get(name) {
                Some(&id) if it.module.linker.module.globals[id].contents == contents => id,
                Some(_) => return Err(it.body.error(format!("there are two symbols named `{name}`"))),
                None => it.add_global(name, ALIGNMENT, contents),
            };
            it.module.globals.insert(name.into(), id);
            it.address_of(id)
        }))
    }

    /// The `ptr.private` address of a new array on the work-item's stack.
    #[track_caller]
    pub fn stack(&mut self, element: Type, count: u32) -> Value {
        Value(self.make(|it| it.array(element, count).and_then(|(bytes, align)| it.body.stack(bytes, align))))
    }

    /// The `ptr.local` address of a new array in the workgroup's LDS.
    #[track_caller]
    pub fn lds(&mut self, element: Type, count: u32) -> Value {
        Value(self.make(|it| {
            let (bytes, align) = it.array(element, count)?;
            verify::check_size(bytes, limits::VARIABLE_BYTES, "bytes of LDS variables", it.body.pos)?;
            let id = it.add_global("lds", align, Contents::Lds(bytes as u32));
            it.address_of(id)
        }))
    }

    /// The `ptr.constant` address of a copy of `bytes`, aligned for any type.
    #[track_caller]
    pub fn data(&mut self, bytes: &[u8]) -> Value {
        Value(self.make(|it| {
            let id = it.add_global("data", ALIGNMENT, Contents::Data(bytes.into()));
            it.address_of(id)
        }))
    }

    /// As [`data`](Self::data), but the host may change the bytes between launches, and finds them by `name`.
    ///
    /// Each use of one name in a module must give the same bytes, and gets the same address.
    #[track_caller]
    pub fn extern_data(&mut self, name: &str, bytes: &[u8]) -> Value {
        self.named_global(name, Contents::Extern(bytes.into()))
    }

    /// The `ptr.global` address of `size` bytes that start as `initial` and then zeros, and keep their value between
    /// launches. The host finds them by `name`.
    ///
    /// Each use of one name in a module must give the same size and bytes, and gets the same address.
    #[track_caller]
    pub fn device_variable(&mut self, name: &str, size: u32, initial: &[u8]) -> Value {
        self.named_global(name, Contents::Variable(Variable { size, initial: initial.into(), is_private: false }))
    }

    /// As [`device_variable`](Self::device_variable), but the host cannot find it.
    #[track_caller]
    pub fn private_device_variable(&mut self, name: &str, size: u32, initial: &[u8]) -> Value {
        self.named_global(name, Contents::Variable(Variable { size, initial: initial.into(), is_private: true }))
    }

    /// Makes the eight bytes at `offset` in `holder` start as `target` plus `addend`. Both are addresses as this builder
    /// gave them: of data or of a device variable, and `target` also of a function.
    #[track_caller]
    pub fn set_initial_address(&mut self, holder: Value, offset: u32, target: Value, addend: i64) {
        self.attempt(|it| {
            let function = &it.body.function;
            let (holder, target) = match (function[it.operand(holder)?].op, function[it.operand(target)?].op) {
                (Op::Global(holder), Op::Global(target)) => (holder, Symbol::Global(target)),
                (Op::Global(holder), Op::FunctionAddress(target)) => (holder, Symbol::Function(target)),
                _ => return Err(it.body.error("an initial address is that of data, a device variable or a function")),
            };
            let (addresses, address) =
                (&mut it.module.linker.module.addresses[holder], Address { offset, target, addend });
            match addresses.binary_search_by_key(&offset, |address| address.offset) {
                Ok(at) => addresses[at] = address,
                Err(at) => addresses.insert(at, address),
            }
            Ok(())
        });
    }
}
