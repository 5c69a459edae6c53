//! Lays out a module's constants and variables. Beside those that the host can name, only those in use get a place.

use amdc_ir::{Contents, Error, FuncId, GlobalId, Module, Pos, Result, Symbol};
use amdc_isa::code_object::{Area, Data, Place, StoredAddress};
use cranelift_entity::SecondaryMap;

use crate::machine::physical::Code;

/// Scalar loads read whole dwords, and an atomic on a byte works on the dword around it.
const DWORD: usize = 4;

/// The data that a module's kernels use.
#[derive(Default)]
pub struct ModuleData {
    data: Data,
    places: SecondaryMap<GlobalId, Option<Place>>,
    /// A byte for each function. No code jumps to a function's address, which only tells it from the others.
    functions: Option<Place>,
    /// The globals that hold addresses, in the order of their places.
    holders: Vec<GlobalId>,
}

impl ModuleData {
    /// The place of a function, or of a global that is not in LDS.
    pub fn place(&mut self, module: &Module, symbol: Symbol) -> Result<Place> {
        match symbol {
            Symbol::Global(id) => self.place_global(module, id),
            Symbol::Function(id) => self.place_function(module, id),
        }
    }

    /// Places all that `code` refers to.
    pub fn place_all(&mut self, module: &Module, code: &Code) -> Result<()> {
        code.symbols.iter().try_for_each(|&symbol| self.place(module, symbol).map(drop))
    }

    /// The place that `symbol` has been given.
    pub fn placed(&self, symbol: Symbol) -> Place {
        let place = match symbol {
            Symbol::Global(id) => self.places[id],
            Symbol::Function(id) => {
                self.functions.map(|first| Place::new(Area::Constants, first.offset() + id.as_u32()))
            }
        };
        place.expect("a kernel's symbols are placed before it is emitted")
    }

    fn place_global(&mut self, module: &Module, id: GlobalId) -> Result<Place> {
        if let Some(place) = self.places[id] {
            return Ok(place);
        }
        let (global, holds_addresses) = (&module.globals[id], !module.addresses[id].is_empty());
        let area = match global.contents {
            _ if holds_addresses => Area::Variables,
            Contents::Variable(_) if global.initial().iter().all(|&byte| byte == 0) => Area::Zeros,
            Contents::Variable(_) => Area::Variables,
            _ => Area::Constants,
        };
        let place = self.add(area, global.initial(), global.size() as usize, global.align as usize, global.pos)?;
        self.places[id] = Some(place);
        self.holders.extend(holds_addresses.then_some(id));
        Ok(place)
    }

    fn place_function(&mut self, module: &Module, id: FuncId) -> Result<Place> {
        if self.functions.is_none() {
            self.functions =
                Some(self.add(Area::Constants, &[], module.functions.len(), 1, module.functions[id].pos)?);
        }
        Ok(self.placed(Symbol::Function(id)))
    }

    fn add(&mut self, area: Area, initial: &[u8], size: usize, align: usize, pos: Pos) -> Result<Place> {
        self.data.add(area, initial, size.next_multiple_of(DWORD).max(DWORD), align.max(DWORD)).ok_or_else(|| {
            Error::new(pos, format!("a module has at most {} MiB of data and variables", Data::MAX_BYTES >> 20))
        })
    }

    /// All that has been placed, and whatever the addresses in it lead to.
    pub fn finish(mut self, module: &Module) -> Result<Data> {
        let mut done = 0;
        while let Some(&id) = self.holders.get(done) {
            let start = self.place_global(module, id)?.offset() as usize;
            for address in &module.addresses[id] {
                let (offset, to) = (start + address.offset as usize, self.place(module, address.target)?);
                self.data.addresses.push(StoredAddress { offset, to, addend: address.addend });
            }
            done += 1;
        }
        self.data.printf.clone_from(&module.printf_formats);
        Ok(self.data)
    }
}
