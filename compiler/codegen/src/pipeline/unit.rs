//! What the kernels of one module add to, in their order: its data, its code object and its listing.

use std::fmt;

use amdc_ir::{Error, FuncId, Function, Module, Result, Symbol};
use amdc_isa::Target;
use amdc_isa::code_object::{Data, DataSymbol, Place};

use super::{Options, Output};
use crate::machine::emit::{self, ModuleData, ModuleWriter};
use crate::machine::physical::Kernel;
use crate::observe::{Observer, Pass};
use crate::settings::missing_feature;

pub struct Unit<'a> {
    module: &'a Module,
    target: Target,
    data: ModuleData,
    object: ModuleWriter,
    listing: Option<ModuleWriter>,
    notes: Vec<String>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, target: Target, options: &Options) -> Unit<'a> {
        let writer = |output| ModuleWriter::new(target, output).with_lines(options.lines.clone());
        let lists = options.listing || options.print_after == Some(Pass::Emit);
        let (object, listing) = (writer(emit::Output::Object), lists.then(|| writer(emit::Output::Assembly)));
        Unit { module, target, data: ModuleData::default(), object, listing, notes: Vec::new() }
    }

    pub fn add(&mut self, function: &Function, kernel: &Kernel, observer: &mut Observer) -> Result<()> {
        self.data.place_all(self.module, &kernel.code)?;
        let place = |symbol| self.data.placed(symbol);
        observer.after(Pass::Finish, &fmt::from_fn(|f| f.write_str(&listing_of(function, kernel, &place))));
        for writer in std::iter::once(&mut self.object).chain(&mut self.listing) {
            writer.add(function, kernel, &place).map_err(|error| Error::new(function.pos, error.to_string()))?;
        }
        observer.after(Pass::Emit, &"");
        Ok(())
    }

    /// Notes why the target cannot have this kernel.
    pub fn leave_out(&mut self, id: FuncId) -> Result<()> {
        let (function, target) = (&self.module.functions[id], self.target.name());
        let note = |feature| format!("`{}` is left out: it requires `{feature}`, which {target} lacks", function.name);
        self.notes.extend(missing_feature(function, self.target)?.map(note));
        Ok(())
    }

    /// The output, without the reports on the passes.
    pub fn finish(mut self) -> Result<Output> {
        let symbols = self.export_data()?;
        let mut data = self.data.finish(self.module)?;
        data.symbols = symbols;
        let (bytes, kernels) = self.object.finish_with_kernels(&data);
        let listing = self.listing.map(|listing| String::from_utf8_lossy(&listing.finish(&data)).into_owned());
        Ok(Output { bytes, kernels, listing, notes: self.notes, ..Output::default() })
    }

    /// Places all that the host can name, used or not.
    fn export_data(&mut self) -> Result<Vec<DataSymbol>> {
        let mut symbols = Vec::new();
        for (id, global) in self.module.globals.iter().filter(|(_, global)| global.is_exported()) {
            for writer in std::iter::once(&mut self.object).chain(&mut self.listing) {
                writer.export(&global.name).map_err(|error| Error::new(global.pos, error.to_string()))?;
            }
            let place = self.data.place(self.module, Symbol::Global(id))?;
            symbols.push(DataSymbol { name: global.name.clone(), place, size: global.size() as usize });
        }
        Ok(symbols)
    }
}

/// One kernel's assembly text by itself, or why there is none.
fn listing_of(function: &Function, kernel: &Kernel, place: &dyn Fn(Symbol) -> Place) -> String {
    let mut writer = ModuleWriter::new(kernel.mode.target, emit::Output::Assembly);
    match writer.add(function, kernel, place) {
        Ok(()) => String::from_utf8_lossy(&writer.finish(&Data::NONE)).into_owned(),
        Err(error) => format!("; {error}\n"),
    }
}
