//! The machine IR: hardware instructions on virtual 32-bit registers, in SSA form with block parameters.
//!
//! There are no wide values: a wide operand is a list of registers that the allocator makes consecutive. The blocks
//! first form the lane's graph, which is the path of one work-item, and VGPRs are allocated on it. `mask` then turns it
//! into the wave's graph, on which SGPRs are allocated. Both graphs keep these invariants:
//! - Blocks are in layout order, which is topological apart from back edges, and each loop's blocks are contiguous.
//! - No edge is critical, and only a `Jump` has arguments.
//! - A result in SCC is read directly after it is made: by the next instructions, or by the block's terminator.

mod assembly;
mod dead_code;
mod draft;
mod inst;
mod legal;
mod operand;
mod print;
#[cfg(test)]
pub mod random;
mod validate;

use std::ops::{Index, IndexMut};

use amdc_ir::{Dim, Pos, Symbol};
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::abi::Interface;
pub use crate::middle::shape::Block;
pub use assembly::{Assembly, Binding};
pub use dead_code::DeadCode;
pub use draft::Draft;
pub use inst::{Details, Inst, InstRef, Kind, Memory};
pub use legal::Illegal;
pub use operand::{Constraint, Operand, Tuple};
pub use validate::validate;

/// A virtual register: 32 bits of the wave, or of each lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);
entity_impl!(Reg, "%");

impl Reg {
    /// In a tuple that is read, or as a block's argument: whatever the register holds will do.
    pub const UNDEF: Reg = Reg(0);
}

/// An instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId, "i");

/// An operand's place in the pool.
#[derive(Clone, Copy)]
pub struct Place(u32);

/// A short list of registers.
pub type Regs = SmallVec<[Reg; 4]>;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Scalar,
    Vector,
    /// The AGPRs of CDNA. From gfx90a they share a file with the VGPRs, and lie above them.
    Accumulator,
}

impl Bank {
    pub const COUNT: usize = 3;
}

/// What a branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// SCC is set.
    Scc,
    /// A lane mask that is clear in inactive lanes, and the same in all active ones, is not zero. It must be in VCC.
    Vcc(Operand),
    /// Only in the lane's graph: each lane tests its own bit of the mask.
    Lanes(Operand),
    /// Only in the wave's graph: some lane is active.
    Exec,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    /// Goes to the block, with a register of the same bank for each of its parameters.
    Jump(Block, Regs),
    /// Goes to the first block if the test holds, else to the second.
    Branch(Test, [Block; 2]),
    /// Ends the kernel. Only the last block does.
    #[default]
    Return,
}

impl Terminator {
    pub fn successors(&self) -> &[Block] {
        match self {
            Terminator::Jump(block, _) => std::slice::from_ref(block),
            Terminator::Branch(_, blocks) => blocks,
            Terminator::Return => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [Block] {
        match self {
            Terminator::Jump(block, _) => std::slice::from_mut(block),
            Terminator::Branch(_, blocks) => blocks,
            Terminator::Return => &mut [],
        }
    }

    /// The lane mask that it tests, if any.
    pub fn mask(&self) -> Option<&Operand> {
        match self {
            Terminator::Branch(Test::Vcc(mask) | Test::Lanes(mask), _) => Some(mask),
            _ => None,
        }
    }

    pub fn mask_mut(&mut self) -> Option<&mut Operand> {
        match self {
            Terminator::Branch(Test::Vcc(mask) | Test::Lanes(mask), _) => Some(mask),
            _ => None,
        }
    }
}

/// The contents of a block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Regs,
    pub insts: Vec<InstId>,
    pub terminator: Terminator,
    /// The number of loops around it.
    pub loop_depth: u32,
    /// For a loop's header: the loop's last block. In the lane's graph that one alone jumps back to the header, and the
    /// block before the header alone enters it.
    pub latch: Option<Block>,
}

/// A dword that the hardware puts in a register before the kernel starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Half of the kernarg segment's address.
    KernargPtr(u8),
    /// Half of the dispatch packet's address.
    DispatchPtr(u8),
    /// A preloaded dword of the kernarg segment.
    Argument(u8),
    /// A workgroup id, on targets that pass it in an SGPR.
    GroupId(Dim),
    /// VGPR 0, 1 or 2: a work-item id, or all three where they are packed into the first.
    LocalId(Dim),
    /// This VGPR, with a dword of a function's arguments.
    Parameter(u8),
}

/// How many lists are kept that a kernel had no use for.
const SPARE_LISTS: usize = 16;

/// A kernel in machine IR, or a function that it calls.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Also holds instructions that are in no block any more.
    pub insts: PrimaryMap<InstId, Inst>,
    /// The pools that instructions point into.
    operands: Vec<Operand>,
    constraints: Vec<Constraint>,
    details: Vec<Details>,
    banks: PrimaryMap<Reg, Bank>,
    tuples: Vec<Reg>,
    /// The registers that are defined on entry, if anything uses them.
    pub inputs: Vec<(Reg, Input)>,
    /// Present if it is a function.
    pub interface: Option<Interface>,
    /// The kernel's inputs that a function loads from scratch.
    pub recorded: Vec<Input>,
    /// The workgroup ids that the hardware must provide, in SGPRs or in trap registers.
    pub group_ids: [bool; 3],
    /// The number of work-item ids that the hardware must provide, from 1 to 3.
    pub local_id_dims: u32,
    /// Private bytes for each lane: stack slots, then spills.
    pub scratch_bytes: u32,
    /// Whether a flat pointer may point into scratch.
    pub flat_scratch: bool,
    /// The LDS that its variables take.
    pub lds_bytes: u32,
    /// The dwords of the hidden arguments that it may read, one bit each.
    pub hidden_dwords: u64,
    /// How many leading dwords of the arguments arrive in SGPRs.
    pub preload_dwords: u32,
    /// The number of [`Operand::WaveTemp`]s.
    pub wave_temps: u8,
    /// The AGPRs that are set aside for an [`Operand::WaveSum`].
    pub accumulator_temps: u8,
    /// The VGPR of the first, once VGPRs are allocated.
    pub first_wave_temp: u16,
    /// The data and the functions whose addresses it takes.
    pub symbols: Vec<Symbol>,
    /// Its inline assembly.
    pub assemblies: Vec<Assembly>,
    /// For each bank: one more than the last register that assembly names, and where it does.
    pub named_registers: [(u16, Pos); Bank::COUNT],
    /// Where the kernel was written.
    pub pos: Pos,
    /// Empty lists of instructions that earlier blocks have left.
    spare_lists: Vec<Vec<InstId>>,
}

impl Kernel {
    /// Empties it, keeping its memory.
    pub fn reset(&mut self, pos: Pos) {
        let mut old = std::mem::take(self);
        old.spare_lists.truncate(SPARE_LISTS);
        let lists = old.blocks.values_mut().rev().map(|block| std::mem::take(&mut block.insts));
        old.spare_lists.extend(lists.filter(|list| list.capacity() > 0));
        macro_rules! keep_emptied {
            ($($table:ident),*) => { $(old.$table.clear(); self.$table = old.$table;)* };
        }
        keep_emptied!(blocks, insts, operands, constraints, details, banks, tuples, inputs);
        (self.spare_lists, self.local_id_dims, self.pos) = (old.spare_lists, 1, pos);
        self.banks.push(Bank::Vector);
        self.details.push(Details::default());
    }

    /// Makes room for about this many instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.operands.reserve(4 * insts);
    }

    /// An empty list with room for `count` instructions.
    pub fn new_list(&mut self, count: usize) -> Vec<InstId> {
        let mut list = self.spare_lists.pop().unwrap_or_default();
        list.clear();
        list.reserve(count);
        list
    }

    pub fn new_reg(&mut self, bank: Bank) -> Reg {
        self.banks.push(bank)
    }

    /// The number of registers, [`Reg::UNDEF`] included.
    pub fn reg_count(&self) -> usize {
        self.banks.len()
    }

    #[inline]
    pub fn bank(&self, reg: Reg) -> Bank {
        self.banks[reg]
    }

    pub fn has_registers_of(&self, bank: Bank) -> bool {
        self.banks.values().as_slice().contains(&bank)
    }

    /// An operand of `count` new registers.
    pub fn new_operand(&mut self, bank: Bank, count: u32) -> Operand {
        if count == 1 {
            return Operand::Reg(self.new_reg(bank));
        }
        let tuple = Tuple::new(self.tuples.len(), count as usize, bank);
        (0..count).for_each(|_| self.tuples.push(self.banks.push(bank)));
        Operand::Tuple(tuple)
    }

    /// The operand that `regs` make, which are of one bank or undefined.
    pub fn operand_of(&mut self, bank: Bank, regs: &[Reg]) -> Operand {
        if let [reg] = *regs {
            return Operand::Reg(reg);
        }
        let tuple = Tuple::new(self.tuples.len(), regs.len(), bank);
        self.tuples.extend_from_slice(regs);
        Operand::Tuple(tuple)
    }

    /// The virtual registers of `operand`. Several operands may share one list, so lists never change.
    #[inline]
    pub fn regs<'a>(&'a self, operand: &'a Operand) -> &'a [Reg] {
        match operand {
            Operand::Reg(reg) => std::slice::from_ref(reg),
            Operand::Tuple(tuple) => &self.tuples[tuple.places()],
            _ => &[],
        }
    }

    /// The bank of a virtual operand.
    #[inline]
    pub fn bank_of(&self, operand: Operand) -> Option<Bank> {
        match operand {
            Operand::Reg(reg) => Some(self.banks[reg]),
            Operand::Tuple(tuple) => Some(tuple.bank),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn inst(&self, id: InstId) -> InstRef<'_> {
        let inst = &self.insts[id];
        let operands = &self.operands[inst.operands as usize..][..usize::from(inst.defs) + usize::from(inst.srcs)];
        let (defs, srcs) = operands.split_at(inst.defs.into());
        InstRef { inst, defs, srcs, constraints: &self.constraints, details: &self.details }
    }

    /// The results and the sources of an instruction.
    #[inline]
    pub fn operands_mut(&mut self, id: InstId) -> (&mut [Operand], &mut [Operand]) {
        let inst = &self.insts[id];
        let operands = &mut self.operands[inst.operands as usize..][..usize::from(inst.defs) + usize::from(inst.srcs)];
        operands.split_at_mut(inst.defs.into())
    }

    /// Where the results and the sources of an instruction lie in the pool, for a pass that changes them one by one.
    #[inline]
    pub fn operand_places(
        &self,
        id: InstId,
    ) -> (impl Iterator<Item = Place> + use<>, impl Iterator<Item = Place> + use<>) {
        let inst = &self.insts[id];
        let (defs, srcs) = (inst.operands, inst.operands + u32::from(inst.defs));
        ((defs..srcs).map(Place), (srcs..srcs + u32::from(inst.srcs)).map(Place))
    }

    /// The virtual registers of `operands`.
    #[inline]
    pub fn all_regs<'a>(&'a self, operands: &'a [Operand]) -> impl Iterator<Item = Reg> {
        operands.iter().flat_map(|operand| self.regs(operand)).copied()
    }

    /// Calls `visit` with each virtual register of `operands`. It is for the passes that see every instruction, as it
    /// takes half the time of an iterator.
    #[inline(always)]
    pub fn for_each_reg(&self, operands: &[Operand], mut visit: impl FnMut(Reg)) {
        for operand in operands {
            match *operand {
                Operand::Reg(reg) => visit(reg),
                Operand::Tuple(tuple) => self.tuples[tuple.places()].iter().copied().for_each(&mut visit),
                _ => {}
            }
        }
    }

    /// The virtual registers that `terminator` reads.
    pub fn terminator_uses<'a>(&'a self, terminator: &'a Terminator) -> &'a [Reg] {
        match terminator {
            Terminator::Jump(_, args) => args,
            _ => terminator.mask().map_or(&[], |mask| self.regs(mask)),
        }
    }
}

impl Index<InstId> for Kernel {
    type Output = Inst;

    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id]
    }
}

impl IndexMut<InstId> for Kernel {
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        &mut self.insts[id]
    }
}

impl Index<Place> for Kernel {
    type Output = Operand;

    fn index(&self, place: Place) -> &Operand {
        &self.operands[place.0 as usize]
    }
}

impl IndexMut<Place> for Kernel {
    fn index_mut(&mut self, place: Place) -> &mut Operand {
        &mut self.operands[place.0 as usize]
    }
}

impl Index<Block> for Kernel {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Kernel {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
