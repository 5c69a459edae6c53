//! Register allocation: VGPRs on the lane's graph, then SGPRs on the wave's. `docs/allocation.md` gives the reasons.
//!
//! Each file goes the same way. We find the lives, coalesce values into cells and rows, and place the rows; regalloc2
//! assigns the single registers around them. If the file is too small, regalloc2 first splits and spills enough values,
//! and the rest goes that way again.

mod board;
mod check;
mod coalesce;
mod colour;
mod copies;
mod flow;
mod liveness;
mod lower;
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

use amdc_ir::{Error, Result};

use self::liveness::Liveness;
use self::place::Placer;
use self::problem::{File, Problem};
use self::scan::Entry;
use self::vcc::VccChooser;
use crate::abi::Mode;
use crate::mir::{Bank, Kernel};
use crate::physical;

pub use scan::constant_of;

/// This many SGPRs, with the special ones, cost no occupancy on any target.
const FREE_SGPRS: u16 = 72;

/// The allocator's buffers, and what one step of a kernel tells the next.
#[derive(Default)]
pub struct Allocator {
    /// Whether to validate the machine IR, and to prove each allocation with regalloc2's checker.
    pub validate: bool,
    problem: Problem,
    liveness: Liveness,
    vcc: VccChooser,
    placer: Placer,
    vgprs: u16,
    vgpr_slots: u32,
    sgpr_slots: u32,
}

impl Allocator {
    /// Allocates the VGPRs of a kernel whose blocks form the lane's graph.
    pub fn vectors(&mut self, kernel: &mut Kernel, mode: &Mode) -> Result<()> {
        (self.vgprs, self.vgpr_slots) = self.allocate(kernel, mode, Bank::Vector)?;
        Ok(())
    }

    /// Allocates the SGPRs of the same kernel, once its blocks form the wave's graph.
    pub fn scalars(&mut self, kernel: &mut Kernel, mode: &Mode) -> Result<()> {
        (_, self.sgpr_slots) = self.allocate(kernel, mode, Bank::Scalar)?;
        Ok(())
    }

    /// The same kernel as a flat list.
    pub fn lower(&self, kernel: &Kernel, mode: &Mode) -> Result<physical::Kernel> {
        let lowered = lower::lower(kernel, mode)?;
        Ok(physical::Kernel { vgpr_spills: self.vgpr_slots, sgpr_spills: self.sgpr_slots, ..lowered })
    }

    /// Returns the number of registers and of spill slots.
    fn allocate(&mut self, kernel: &mut Kernel, mode: &Mode, bank: Bank) -> Result<(u16, u32)> {
        let file = File { bank, target: mode.target, wave: mode.wave };
        let size = if bank == Bank::Vector { mode.max_vgprs } else { mode.max_sgprs() } as u16;
        let original = self.validate.then(|| kernel.clone());
        if self.validate {
            crate::mir::validate(kernel, mode.wave)?;
        }
        let (top, count, slots) = match self.attempt(kernel, mode, file, size) {
            Some(top) => (top, top + above_top(kernel, file), None),
            None => self.spill(kernel, mode, file, size)?,
        };
        if bank == Bank::Vector {
            kernel.first_wave_temp = top;
        }
        rewrite::rewrite(kernel, file, &mut self.problem, top, self.validate);
        if let Some(mut original) = original {
            original.scratch_bytes = kernel.scratch_bytes;
            check::check(&original, kernel, file, &lower::entry(&original, mode, bank), size)?;
        }
        if slots.is_some() || self.validate {
            spill::expand(kernel, file, slots.unwrap_or_default());
        }
        Ok((count, slots.map_or(0, |slots| slots.count)))
    }

    /// Finds a register below `size` for every value, if it can, and returns how many the cells take.
    fn attempt(&mut self, kernel: &Kernel, mode: &Mode, file: File, size: u16) -> Option<u16> {
        let limit = size.saturating_sub(above_top(kernel, file));
        let entry: Entry = lower::entry(kernel, mode, file.bank);
        scan::scan(kernel, file, &entry, &mut self.problem, &mut self.liveness);
        coalesce::coalesce(kernel, &mut self.problem);
        self.vcc.choose(kernel, file, &mut self.problem);
        let peak = self.placer.survey(&self.problem.rows, self.problem.points());
        let peak = u16::try_from(peak).ok().filter(|&peak| peak <= limit)?;
        let enough = if file.bank == Bank::Scalar { FREE_SGPRS } else { 0 };
        Some(self.placer.place(&mut self.problem.rows, peak, enough)).filter(|&top| top <= limit)
    }

    /// Spills ever more of `kernel` until the rest fits, after an attempt has failed.
    #[inline(never)]
    fn spill(
        &mut self,
        kernel: &mut Kernel,
        mode: &Mode,
        file: File,
        size: u16,
    ) -> Result<(u16, u16, Option<spill::Slots>)> {
        let candidates = spill::Candidates::new(kernel, &mut self.problem);
        let layout = spill::Layout::new(file, size);
        let room = layout.first_split.saturating_sub(above_top(kernel, file));
        let goals = [2, 6, room / 4 + 8, room / 2 + 8, room].map(|slack| room.saturating_sub(slack));
        for (index, &goal) in goals.iter().enumerate() {
            if goals[..index].contains(&goal) {
                continue;
            }
            let mut spilled = kernel.clone();
            let (count, splits) = spill::spill(&mut spilled, file, &candidates.choose(goal), layout)?;
            let slots = spill::Slots::new(&mut spilled, mode, file, count, self.vgprs);
            if let Some(top) = self.attempt(&spilled, mode, file, layout.first_split) {
                *kernel = spilled;
                let used = if splits { layout.end_split } else { top + above_top(kernel, file) };
                return Ok((top, used, Some(slots)));
            }
        }
        let name = if file.bank == Bank::Vector { "VGPRs" } else { "SGPRs" };
        let error = Error::new(kernel.pos, format!("an instruction of this kernel needs more than {size} {name}"));
        Err(if file.bank == Bank::Vector { error.with_help("raise its budget of VGPRs") } else { error })
    }
}

/// The registers that follow the cells: those of whole-wave code, or the SGPR that breaks cycles of copies.
fn above_top(kernel: &Kernel, file: File) -> u16 {
    if file.bank == Bank::Vector { kernel.wave_temps.into() } else { 1 }
}

/// A fault of the compiler's own.
#[cold]
fn internal_error(kernel: &Kernel, what: impl std::fmt::Display) -> Error {
    Error::new(kernel.pos, format!("internal error in register allocation: {what}"))
}
