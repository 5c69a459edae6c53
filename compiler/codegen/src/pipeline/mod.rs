//! The passes in their order.

mod calls;
mod parallel;
mod unit;

use std::sync::Arc;
use std::time::Duration;

use amdc_ir::flow::Cfg;
use amdc_ir::{FuncId, KernelOptions, Lines, Module, Result};
use amdc_isa::Target;
use amdc_isa::code_object::KernelImage;

use self::unit::Unit;
use crate::abi::Mode;
use crate::machine::allocate::Allocator;
use crate::machine::finish::finish;
use crate::machine::mir::{DeadCode, Kernel};
use crate::machine::schedule::Scheduler;
use crate::machine::select::{Family, Job, Selection};
use crate::machine::{combine, mask, physical};
use crate::middle::analysis::{Regions, Simplified, asks_for_agprs};
use crate::middle::calls::{Outlining, callees, make_calls_direct};
use crate::middle::rewrite::Pool;
use crate::middle::simplify::simplify;
use crate::middle::specialise::specialise;
use crate::middle::{dot, shape};
use crate::observe::{Observer, Pass};
use crate::settings::kernel_mode;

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
    /// The most threads that compile kernels, if that is more than one.
    pub threads: usize,
}

/// A compiled module, and whatever else the options asked for.
#[derive(Clone, Debug, Default)]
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
    /// Those of the other threads.
    helpers: Vec<Compiler>,
}

/// What one thread compiles, and what it reports about the passes.
struct Task<'a> {
    module: &'a Module,
    target: Target,
    options: &'a Options,
    dot: Option<String>,
    observer: Observer,
}

impl<'a> Task<'a> {
    fn new(module: &'a Module, target: Target, options: &'a Options) -> Task<'a> {
        Task { module, target, options, dot: options.dot.then(String::new), observer: Observer::new(options) }
    }
}

/// A kernel that is ready to be emitted.
struct Finished {
    ir: Simplified,
    physical: physical::Kernel,
}

impl Compiler {
    /// Compiles every kernel of a verified module that `target` can have.
    pub fn compile(&mut self, module: &Module, target: Target, options: &Options) -> Result<Output> {
        let module = &*make_calls_direct(module);
        let (mut task, mut unit) = (Task::new(module, target, options), Unit::new(module, target, options));
        match parallel::threads(module, options) {
            1 => {
                for (id, _) in module.kernels() {
                    let finished = self.compile_kernel(&mut task, id)?;
                    self.emit(&mut unit, id, finished, &mut task.observer)?;
                }
            }
            threads => self.compile_in_parallel(&task, &mut unit, threads)?,
        }
        let mut output = unit.finish()?;
        task.observer.after(Pass::Emit, &output.listing.as_deref().unwrap_or_default());
        (output.dot, output.times, output.dump) = (task.dot, task.observer.times(), task.observer.dump);
        Ok(output)
    }

    /// Gives nothing for a kernel that is left out on the target.
    fn compile_kernel(&mut self, task: &mut Task, id: FuncId) -> Result<Option<Finished>> {
        let function = &task.module.functions[id];
        let mode = kernel_mode(function, task.target, &task.options.kernel)?;
        mode.map(|mode| self.run_passes(task, id, &mode).map_err(|error| error.or_at(function.pos))).transpose()
    }

    fn run_passes(&mut self, task: &mut Task, id: FuncId, mode: &Mode) -> Result<Finished> {
        self.allocator.validate = task.options.validate;
        let outlining = Outlining::new(task.module, id)?;
        let (mut ir, cfg) = self.optimise(task, id, &outlining, mode)?;
        let mut physical = if outlining.keeps_calls() && callees(&ir.function).next().is_some() {
            self.lower_with_functions(task, &mut ir, &cfg, &outlining, mode)?
        } else {
            let mode = if asks_for_agprs(task.module, &ir.function) { mode.with_agprs() } else { *mode };
            self.lower(task, &mut ir, &cfg, None, &mode)?
        };
        finish(&mut physical, task.options.cautious);
        Ok(Finished { ir, physical })
    }

    /// Adds the kernel `id` to `unit`, and keeps its memory for another.
    fn emit(&mut self, unit: &mut Unit, id: FuncId, finished: Option<Finished>, observer: &mut Observer) -> Result<()> {
        let Some(Finished { ir, physical }) = finished else { return unit.leave_out(id) };
        unit.add(&ir.function, &physical, observer)?;
        self.code = physical.code;
        self.pool.recycle(ir);
        Ok(())
    }

    /// From a kernel or a function of the module to legal IR.
    fn optimise(
        &mut self,
        task: &mut Task,
        id: FuncId,
        outlining: &Outlining,
        mode: &Mode,
    ) -> Result<(Simplified, Cfg)> {
        let specialised = specialise(task.module, id, outlining, mode, &mut self.pool)?;
        task.observer.after(Pass::Specialise, &specialised.function);
        let (simplified, cfg) = simplify(specialised, task.module, mode, &mut self.pool)?;
        task.observer.after(Pass::Simplify, &simplified.function);
        Ok((simplified, cfg))
    }

    /// From legal IR to physical code.
    fn lower(
        &mut self,
        task: &mut Task,
        Simplified { function, facts }: &mut Simplified,
        cfg: &Cfg,
        family: Option<&Family>,
        mode: &Mode,
    ) -> Result<physical::Kernel> {
        let Compiler { kernel, selection, dead_code, scheduler, allocator, code, .. } = self;
        let Task { module, observer, .. } = task;

        let regions = Regions::new(function, facts);
        let mut shape = shape::shape(function, module, cfg, &regions, mode);
        task.dot.iter_mut().for_each(|text| *text += &dot::draw(function, &shape));
        observer.after(Pass::Shape, function);

        let job = Job { module, function, facts, regions: &regions, shape: &shape, mode, family };
        selection.run(job, dead_code, kernel)?;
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
