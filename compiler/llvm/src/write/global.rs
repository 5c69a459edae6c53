//! Data and variables.

use amdc_ir::{Address, Contents, GlobalId, Symbol, Type};

use super::Unit;
use super::term::{listed, quoted, spelled};

/// The type and the value of `size` bytes that start with `bytes`, and are zero after them.
fn bytes_and_zeros(bytes: &[u8], size: usize) -> impl Iterator<Item = (String, String)> {
    let parts = [(bytes.len(), format!("c{}", quoted(bytes))), (size - bytes.len(), "zeroinitializer".into())];
    parts.into_iter().filter(|(size, _)| *size > 0).map(|(size, value)| (format!("[{size} x i8]"), value))
}

impl Unit<'_> {
    pub(super) fn global(&self, id: GlobalId) -> String {
        let global = &self.module.globals[id];
        let definition = match &global.contents {
            Contents::Lds(0) => "external addrspace(3) global [0 x i8]".into(),
            Contents::Lds(bytes) => format!("internal addrspace(3) global [{bytes} x i8] poison"),
            contents => {
                let kind = match contents {
                    Contents::Data(_) => "internal addrspace(4) constant",
                    Contents::Extern(_) => "protected addrspace(4) externally_initialized constant",
                    _ if global.is_exported() => "protected addrspace(1) externally_initialized global",
                    _ => "internal addrspace(1) global",
                };
                format!("{kind} {}", self.initial_value(id))
            }
        };
        format!("{} = {definition}, align {}\n", self.global_name(id), global.align)
    }

    /// An array of bytes, or a packed struct of such arrays and the addresses between them.
    fn initial_value(&self, id: GlobalId) -> String {
        let global = &self.module.globals[id];
        let known = |offset: u32| global.initial().len().min(offset as usize);
        let between = |from, to| bytes_and_zeros(&global.initial()[known(from)..known(to)], (to - from) as usize);
        let (mut members, mut done) = (Vec::new(), 0);
        for address in &self.module.addresses[id] {
            members.extend(between(done, address.offset).chain([self.address(address)]));
            done = address.offset + 8;
        }
        members.extend(between(done, global.size()));
        if let [(ty, value)] = &members[..] {
            return format!("{ty} {value}");
        }
        let types = listed(members.iter().map(|(ty, _)| ty));
        format!("<{{ {types} }}> <{{ {} }}>", listed(members.iter().map(|(ty, value)| format!("{ty} {value}"))))
    }

    fn address(&self, &Address { target, addend, .. }: &Address) -> (String, String) {
        let (ty, name) = match target {
            Symbol::Global(id) => (spelled(Type::ptr(self.module.globals[id].space())), self.global_name(id)),
            Symbol::Function(id) => ("ptr".into(), self.function_name(id)),
        };
        let value = if addend == 0 { name } else { format!("getelementptr (i8, {ty} {name}, i64 {addend})") };
        (ty, value)
    }
}
