//! Register allocation: AGPRs and VGPRs on the lane's graph, then SGPRs on the wave's. `docs/allocation.md` gives the
//! reasons.
//!
//! Each file goes the same way. We find the lives, and coalesce values into cells and rows. If more are live than the
//! file holds, the spiller brings the pressure down. We then place the rows, and regalloc2 assigns the single registers
//! around them. Whatever still lies beyond the file moves others aside, as the registers are written into the code.

mod check;
mod coalesce;
mod colour;
mod copies;
mod evict;
mod file;
mod flow;
mod liveness;
mod lower;
mod matrix;
mod place;
mod problem;
mod rewrite;
mod rows;
mod scan;
mod segments;
mod spill;
#[cfg(test)]
mod tests;
mod vcc;

use amdc_ir::{Error, Pos, Result};

use self::evict::Evictor;
use self::file::File;
use self::liveness::Liveness;
use self::place::{Placer, Pressure};
use self::problem::Problem;
use self::spill::Homes;
use self::vcc::VccChooser;
use crate::abi::Mode;
use crate::machine::mir::{Bank, Kernel};
use crate::machine::physical;

/// This many SGPRs, with the special ones, cost no occupancy on any target.
const FREE_SGPRS: u16 = 72;

/// What one file's allocation took.
#[derive(Clone, Copy, Default)]
struct Usage {
    registers: u16,
    slots: u32,
}

/// The allocator's buffers, and what one step of a kernel tells the next.
#[derive(Default)]
pub struct Allocator {
    /// Whether to validate the machine IR, and to prove each allocation with regalloc2's checker.
    pub validate: bool,
    problem: Problem,
    liveness: Liveness,
    vcc: VccChooser,
    placer: Placer,
    usage: [Usage; Bank::COUNT],
}

impl Allocator {
    /// Allocates the AGPRs and VGPRs of a kernel whose blocks form the lane's graph.
    pub fn vectors(&mut self, kernel: &mut Kernel, mode: &Mode) -> Result<()> {
        self.usage = Default::default();
        if mode.target.has_agprs() && kernel.has_registers_of(Bank::Accumulator) {
            self.allocate(kernel, mode, Bank::Accumulator, mode.max_agprs)?;
        }
        self.allocate(kernel, mode, Bank::Vector, mode.max_vgprs)
    }

    /// Allocates the SGPRs of the same kernel, once its blocks form the wave's graph.
    pub fn scalars(&mut self, kernel: &mut Kernel, mode: &Mode) -> Result<()> {
        self.allocate(kernel, mode, Bank::Scalar, mode.max_sgprs())
    }

    /// The same kernel as a flat list, in the memory of `spare`.
    pub fn lower(&self, kernel: &Kernel, mode: &Mode, spare: physical::Code) -> Result<physical::Kernel> {
        let [scalar, vector, accumulator] = self.usage.map(|usage| usage.slots);
        Ok(physical::Kernel {
            vgpr_spills: vector + accumulator,
            sgpr_spills: scalar,
            ..lower::lower(kernel, mode, spare)?
        })
    }

    fn allocate(&mut self, kernel: &mut Kernel, mode: &Mode, bank: Bank, size: u32) -> Result<()> {
        let (file, size) = (File { bank, target: mode.target, wave: mode.wave }, size as u16);
        if self.validate {
            crate::machine::mir::validate(kernel, mode.wave)?;
        }
        let above = above_top(kernel, file);
        let mut limit = size.saturating_sub(above);
        let mut pressure = self.analyse(kernel, mode, file, false);
        let is_crowded = pressure.demand > limit.into();
        if is_crowded && spill::sink_exit_edges(kernel) {
            self.analyse(kernel, mode, file, false);
        }
        let original = self.validate.then(|| kernel.clone());
        let mut homes = Homes::new(mode, file, self.usage.map(|usage| usage.registers));
        if is_crowded {
            limit = spill::run(kernel, file, limit, (&self.problem, &mut self.liveness), &mut homes)?;
            pressure = self.analyse(kernel, mode, file, true);
        }
        if let (end, pos) = kernel.named_registers[bank as usize]
            && end > limit
        {
            return Err(too_few_registers(kernel, file, pos, limit));
        }
        if pressure.demand > limit.into() {
            return Err(internal_error(kernel, format_args!("{} {} are live", pressure.demand, file.name())));
        }

        let entry = lower::entry(kernel, mode, bank);
        let enough = if bank == Bank::Scalar { FREE_SGPRS } else { 0 };
        let mut top = self.placer.place(&mut self.problem.rows, pressure.peak as u16, enough);
        let mut evictor = None;
        if top > limit || self.problem.named > 0 {
            top = top.max(self.problem.named + pressure.demand as u16).min(limit);
            evictor = Some(Evictor::new(&self.problem, self.placer.placed(&self.problem.rows), entry.reserved..top));
        }
        if bank == Bank::Vector {
            kernel.first_wave_temp = top;
        }
        rewrite::rewrite(kernel, file, &mut self.problem, top, evictor, self.validate)?;
        if let Some(original) = original {
            check::check(&original, kernel, file, &entry, size)?;
        }
        if is_crowded || self.validate || bank == Bank::Accumulator {
            spill::expand(kernel, file, &homes)?;
        }
        self.usage[bank as usize] = Usage { registers: top + above, slots: homes.slots };
        Ok(())
    }

    /// Finds the lives and coalesces them. In a file that `is_crowded`, nothing lives longer than it must.
    fn analyse(&mut self, kernel: &Kernel, mode: &Mode, file: File, is_crowded: bool) -> Pressure {
        self.problem.reset(kernel, is_crowded);
        scan::scan(kernel, file, &lower::entry(kernel, mode, file.bank), &mut self.problem, &mut self.liveness);
        coalesce::coalesce(kernel, &mut self.problem);
        self.vcc.choose(kernel, file, &mut self.problem);
        self.placer.survey(&self.problem)
    }
}

/// The registers that follow the cells: those of whole-wave code, or the one that breaks cycles of copies.
fn above_top(kernel: &Kernel, file: File) -> u16 {
    match file.bank {
        Bank::Vector => kernel.wave_temps.into(),
        Bank::Accumulator => kernel.accumulator_temps.max(1).into(),
        Bank::Scalar => 1,
    }
}

/// One instruction's operands do not fit the file.
#[cold]
fn too_few_registers(kernel: &Kernel, file: File, pos: Pos, size: u16) -> Error {
    let error = Error::new(pos, format!("this needs more than the {size} {} that are left for it", file.name()));
    let error = error.or_at(kernel.pos);
    if file.bank == Bank::Scalar {
        error
    } else {
        error.with_help(format!("raise the kernel's budget of {}", file.name()))
    }
}

/// A fault of the compiler's own.
#[cold]
fn internal_error(kernel: &Kernel, what: impl std::fmt::Display) -> Error {
    Error::new(kernel.pos, format!("internal error in register allocation: {what}"))
}
