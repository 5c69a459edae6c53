//! The passes in their order.

mod calls;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use amdc_ir::flow::Cfg;
use amdc_ir::{Error, FuncId, Function, KernelOptions, Lines, Module, Result, Symbol};
use amdc_isa::Target;
use amdc_isa::code_object::{Data, DataSymbol, KernelImage};

use crate::abi::Mode;
use crate::machine::allocate::Allocator;
use crate::machine::emit::{self, ModuleWriter};
use crate::machine::finish::finish;
use crate::machine::mir::{DeadCode, Kernel};
use crate::machine::schedule::Scheduler;
use crate::machine::select::{Family, Job, ModuleData, Selection};
use crate::machine::{combine, mask, physical};
use crate::middle::analysis::{Regions, Simplified, asks_for_agprs};
use crate::middle::calls::{Outlining, callees, make_calls_direct};
use crate::middle::rewrite::Pool;
use crate::middle::simplify::simplify;
use crate::middle::specialise::specialise;
use crate::middle::{dot, shape};
use crate::observe::{Observer, Pass};
use crate::settings::{kernel_mode, missing_feature};

/// How a module is compiled, and what is reported about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What holds for each kernel that does not say otherwise.
    pub kernel: KernelOptions,
    /// Also write assembly text.
    pub listing: bool,
    /// Also draw each kernel's control flow.
    pub dot: bool,
    /// Also print each kernel as this pass leaves it.
    pub print_after: Option<Pass>,
    /// Also time the passes.
    pub time_passes: bool,
    /// Check the machine IR and the register allocation.
    pub validate: bool,
    /// Wait for every memory access at once, and leave out the optional finishing passes.
    pub cautious: bool,
    /// If given, the code object gets a line table, and the listing shows the source.
    pub lines: Option<Arc<Lines>>,
}

/// A compiled module, and whatever else the options asked for.
#[derive(Clone, Debug)]
pub struct Output {
    /// The code object.
    pub bytes: Vec<u8>,
    /// What it says about each kernel.
    pub kernels: Vec<KernelImage>,
    /// Its assembly text.
    pub listing: Option<String>,
    /// A Graphviz graph for each kernel.
    pub dot: Option<String>,
    /// Each kernel after one pass.
    pub dump: Option<String>,
    /// A line for each kernel that was left out.
    pub notes: Vec<String>,
    /// The time that each pass took.
    pub times: Vec<(&'static str, Duration)>,
}

/// The passes, with the memory that they reuse from kernel to kernel.
#[derive(Default)]
pub struct Compiler {
    pool: Pool,
    kernel: Kernel,
    selection: Selection,
    dead_code: DeadCode,
    scheduler: Scheduler,
    allocator: Allocator,
    code: physical::Code,
}

/// What the kernels of one module add to.
struct Unit<'a> {
    module: &'a Module,
    data: ModuleData,
    object: ModuleWriter,
    listing: Option<ModuleWriter>,
    dot: Option<String>,
    observer: Observer,
    cautious: bool,
}

impl Unit<'_> {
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

impl Compiler {
    /// Compiles every kernel of a verified module that `target` can have.
    pub fn compile(&mut self, module: &Module, target: Target, options: &Options) -> Result<Output> {
        let module = &*make_calls_direct(module);
        self.allocator.validate = options.validate;
        let lists = options.listing || options.print_after == Some(Pass::Emit);
        let mut notes = Vec::new();
        let mut unit = Unit {
            module,
            data: ModuleData::default(),
            object: ModuleWriter::new(target, emit::Output::Object).with_lines(options.lines.clone()),
            listing: lists.then(|| ModuleWriter::new(target, emit::Output::Assembly).with_lines(options.lines.clone())),
            dot: options.dot.then(String::new),
            observer: Observer::new(options),
            cautious: options.cautious,
        };
        for (id, function) in module.kernels() {
            if let Some(mode) = kernel_mode(function, target, &options.kernel)? {
                self.compile_kernel(&mut unit, id, &mode).map_err(|error| error.or_at(function.pos))?;
            } else if let Some(feature) = missing_feature(function, target)? {
                notes.push(format!(
                    "`{}` is left out: it requires `{feature}`, which {} lacks",
                    function.name,
                    target.name()
                ));
            }
        }
        let symbols = unit.export_data()?;
        let Unit { data, object, listing, dot, mut observer, .. } = unit;
        let mut data = data.finish(module)?;
        data.symbols = symbols;
        let (bytes, kernels) = object.finish_with_kernels(&data);
        let listing = listing.map(|listing| String::from_utf8_lossy(&listing.finish(&data)).into_owned());
        observer.after(Pass::Emit, &listing.as_deref().unwrap_or_default());
        Ok(Output { bytes, kernels, listing, dot, notes, times: observer.times(), dump: observer.dump })
    }

    fn compile_kernel(&mut self, unit: &mut Unit, id: FuncId, mode: &Mode) -> Result<()> {
        let outlining = Outlining::new(unit.module, id)?;
        let (mut root, cfg) = self.optimise(unit, id, &outlining, mode)?;
        let mut physical = if outlining.keeps_calls() && callees(&root.function).next().is_some() {
            self.lower_with_functions(unit, &mut root, &cfg, &outlining, mode)?
        } else {
            let mode = if asks_for_agprs(unit.module, &root.function) { mode.with_agprs() } else { *mode };
            self.lower(unit, &mut root, &cfg, None, &mode)?
        };

        let function = &root.function;
        finish(&mut physical, unit.cautious);
        unit.observer.after(Pass::Finish, &fmt::from_fn(|f| f.write_str(&listing_of(function, &physical))));
        for emitter in std::iter::once(&mut unit.object).chain(&mut unit.listing) {
            emitter.add(function, &physical).map_err(|error| Error::new(function.pos, error.to_string()))?;
        }
        self.code = physical.code;
        self.pool.recycle(root);
        unit.observer.after(Pass::Emit, &"");
        Ok(())
    }

    /// From a kernel or a function of the module to legal IR.
    fn optimise(
        &mut self,
        unit: &mut Unit,
        id: FuncId,
        outlining: &Outlining,
        mode: &Mode,
    ) -> Result<(Simplified, Cfg)> {
        let specialised = specialise(unit.module, id, outlining, mode, &mut self.pool)?;
        unit.observer.after(Pass::Specialise, &specialised.function);
        let (simplified, cfg) = simplify(specialised, unit.module, mode, &mut self.pool)?;
        unit.observer.after(Pass::Simplify, &simplified.function);
        Ok((simplified, cfg))
    }

    /// From legal IR to physical code.
    fn lower(
        &mut self,
        unit: &mut Unit,
        Simplified { function, facts }: &mut Simplified,
        cfg: &Cfg,
        family: Option<&Family>,
        mode: &Mode,
    ) -> Result<physical::Kernel> {
        let Compiler { kernel, selection, dead_code, scheduler, allocator, code, .. } = self;
        let Unit { module, data, observer, .. } = unit;

        let regions = Regions::new(function, facts);
        let mut shape = shape::shape(function, module, cfg, &regions, mode);
        unit.dot.iter_mut().for_each(|text| *text += &dot::draw(function, &shape));
        observer.after(Pass::Shape, function);

        let job = Job { module, function, facts, regions: &regions, shape: &shape, mode, family };
        selection.run(job, data, dead_code, kernel)?;
        observer.after(Pass::Select, kernel);
        combine::combine(kernel, selection, &mut dead_code.uses, &shape.layout, mode.target);
        observer.after(Pass::Combine, kernel);
        mask::reserve_tags(kernel, &shape);
        scheduler.run(kernel, mode);
        observer.after(Pass::Schedule, kernel);
        allocator.vectors(kernel, mode)?;
        observer.after(Pass::AllocateVectors, kernel);
        mask::insert_masks(kernel, &mut shape, &dead_code.uses, mode);
        observer.after(Pass::Mask, kernel);
        allocator.scalars(kernel, mode)?;
        observer.after(Pass::AllocateScalars, kernel);
        allocator.lower(kernel, mode, std::mem::take(code))
    }
}

/// One kernel's assembly text by itself, or why there is none.
fn listing_of(function: &Function, kernel: &physical::Kernel) -> String {
    let mut emitter = ModuleWriter::new(kernel.mode.target, emit::Output::Assembly);
    match emitter.add(function, kernel) {
        Ok(_) => String::from_utf8_lossy(&emitter.finish(&Data::NONE)).into_owned(),
        Err(error) => format!("; {error}\n"),
    }
}
