//! Brings the pressure on a file under its size, before anything is placed. The method is that of Braun and Hack,
//! "Register Spilling and Live-Range Splitting for SSA-Form Programs".
//!
//! One walk over the layout knows which values are in registers. Where too many are, those whose next use is farthest
//! leave. A live value that is in no register is in its slot, and a reload gives it a new name, so the result is in SSA
//! form again. VGPRs are spilled on the lane's graph, so their spill code runs under the EXEC of its block.

mod block;
mod edges;
mod entry;
mod exit_edges;
mod expand;
mod homes;
mod next_use;
mod residents;
mod slots;

use amdc_ir::{Result, limits};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use self::entry::OpenLoop;
use self::next_use::Uses;
use self::residents::{Resident, Residents};
use self::slots::Slots;
use super::file::File;
use super::liveness::Liveness;
use super::problem::Problem;
use crate::machine::mir::{Block, InstId, Kernel, Operand, Reg, Terminator};

pub use exit_edges::sink_exit_edges;
pub use expand::expand;
pub use homes::Homes;

/// Spills from a file that has `size` registers for values, and returns how many of them are left for those.
#[inline(never)]
pub fn run(
    kernel: &mut Kernel,
    file: File,
    size: u16,
    (problem, liveness): (&Problem, &mut Liveness),
    homes: &mut Homes,
) -> Result<u16> {
    let uses = Uses::new(kernel, file, problem, liveness);
    if uses.demand + homes.reserved(kernel) <= size.into() {
        return Ok(size);
    }
    let size = homes.size_while_spilling(size);
    let limit = usize::from(size).saturating_sub(homes.most_reserved());
    let policy = homes.policy(limit, uses.demand);
    let mut spiller = Spiller {
        slots: Slots::new(kernel, problem, &uses),
        predecessors: SecondaryMap::new(),
        kernel,
        file,
        problem,
        uses: &uses,
        policy,
        limit,
        goal: limit - policy.slack,
        residents: Residents::default(),
        exits: SecondaryMap::new(),
        loops: Vec::new(),
        aliases: SecondaryMap::new(),
    };
    spiller.walk()?;
    spiller.slots.assign(kernel, problem, homes);
    Ok(size)
}

/// Each edge may move a whole file, so spill code has a limit of its own.
fn check_size(kernel: &Kernel) -> Result<()> {
    limits::check(kernel.insts.len(), limits::SPILLED_INSTRUCTIONS, "machine instructions with spill code", kernel.pos)
}

/// How to spill, which depends on how far away the slots are.
#[derive(Clone, Copy)]
pub struct Policy {
    /// The registers that are kept free, so that reloads can be issued early.
    slack: usize,
    /// How many instructions before its use a reload is worth issuing.
    lead: usize,
    /// Whether one access moves several registers, so that unrelated values had better leave together.
    is_wide: bool,
}

struct Spiller<'a> {
    kernel: &'a mut Kernel,
    file: File,
    problem: &'a Problem,
    uses: &'a Uses,
    policy: Policy,
    /// The registers that no step may exceed, and those that values may fill.
    limit: usize,
    goal: usize,
    slots: Slots,
    residents: Residents,
    /// The blocks that have been walked, and lead to each block.
    predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// What is in registers at the end of each block, until its successors have been entered.
    exits: SecondaryMap<Block, Vec<Resident>>,
    /// The loops around the block, outermost first.
    loops: Vec<OpenLoop>,
    /// For a name that a value got at a loop's header and turned out not to need: the one that it had.
    aliases: SecondaryMap<Reg, PackedOption<Reg>>,
}

impl Spiller<'_> {
    fn walk(&mut self) -> Result<()> {
        for block in self.kernel.blocks.keys() {
            self.enter(block)?;
            self.block(block)?;
            match self.kernel[block].terminator {
                Terminator::Jump(header, _) if header <= block => self.close_loop(block),
                ref terminator => {
                    terminator.successors().iter().for_each(|&next| self.predecessors[next].push(block));
                    self.exits[block] = self.residents.take();
                }
            }
        }
        for block in self.kernel.blocks.keys() {
            self.rename_block(block);
        }
        Ok(())
    }

    fn rename_block(&mut self, block: Block) {
        for index in 0..self.kernel[block].insts.len() {
            self.rename_sources(self.kernel[block].insts[index], Self::resolve);
        }
        let mut terminator = std::mem::take(&mut self.kernel[block].terminator);
        if let Terminator::Jump(_, args) = &mut terminator {
            args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
        } else if let Some(mask) = terminator.mask_mut() {
            *mask = self.renamed(*mask, Self::resolve);
        }
        self.kernel[block].terminator = terminator;
    }

    fn resolve(&mut self, name: Reg) -> Reg {
        let root = std::iter::successors(Some(name), |&name| self.aliases[name].expand()).last().unwrap_or(name);
        let mut next = name;
        while next != root {
            next = std::mem::replace(&mut self.aliases[next], root.into()).unwrap();
        }
        root
    }

    fn rename_sources(&mut self, id: InstId, name: fn(&mut Self, Reg) -> Reg) {
        for place in self.kernel.operand_places(id).1 {
            self.kernel[place] = self.renamed(self.kernel[place], name);
        }
    }

    fn renamed(&mut self, operand: Operand, name: fn(&mut Self, Reg) -> Reg) -> Operand {
        if !self.file.holds(self.kernel, operand) {
            return operand;
        }
        let mut regs: SmallVec<[Reg; 16]> = self.kernel.regs(&operand).into();
        regs.iter_mut().filter(|reg| **reg != Reg::UNDEF).for_each(|reg| *reg = name(self, *reg));
        if regs[..] == *self.kernel.regs(&operand) { operand } else { self.kernel.operand_of(self.file.bank, &regs) }
    }

    /// The bits of a value that is made anew rather than stored.
    fn constant(&self, value: Reg) -> Option<u32> {
        self.problem.values[self.problem.value(value)?].constant
    }
}
