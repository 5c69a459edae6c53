//! A kernel's real control flow as regalloc2 reads it, with instructions that the caller describes.

use std::ops::Range;

use cranelift_entity::EntityRef;
use regalloc2::{Block, Function, Inst, InstRange, Operand, PRegSet, RegClass, VReg};

use super::colour::CLASS;
use crate::machine::mir::{Kernel, Reg};

pub fn vreg(reg: Reg) -> VReg {
    VReg::new(reg.index(), CLASS)
}

#[derive(Default)]
struct FlowBlock {
    insts: Range<usize>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    params: Vec<VReg>,
    args: Vec<VReg>,
}

/// Built block by block, in order. The last instruction of each block is its terminator.
pub struct Flow {
    blocks: Vec<FlowBlock>,
    current: usize,
    operands: Vec<Operand>,
    /// Where each instruction's operands start, and where the last one's end.
    bounds: Vec<u32>,
    /// For each instruction, the number of its block's successors if it is a terminator.
    exits: Vec<Option<usize>>,
    values: usize,
}

impl Flow {
    pub fn new(kernel: &Kernel) -> Flow {
        let mut blocks: Vec<FlowBlock> = kernel.blocks.values().map(|_| FlowBlock::default()).collect();
        for (block, data) in kernel.blocks.iter() {
            for next in data.terminator.successors() {
                blocks[block.index()].successors.push(Block::new(next.index()));
                blocks[next.index()].predecessors.push(Block::new(block.index()));
            }
        }
        Flow {
            blocks,
            current: 0,
            operands: Vec::new(),
            bounds: vec![0],
            exits: Vec::new(),
            values: kernel.reg_count(),
        }
    }

    /// A value that is none of the kernel's registers.
    pub fn new_value(&mut self) -> VReg {
        self.values += 1;
        VReg::new(self.values - 1, CLASS)
    }

    /// The instruction that is being described.
    pub fn next_inst(&self) -> Inst {
        Inst::new(self.exits.len())
    }

    pub fn add_operand(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    pub fn end_inst(&mut self) {
        self.bounds.push(self.operands.len() as u32);
        self.exits.push(None);
    }

    /// Ends the terminator, and so the block.
    pub fn end_block(&mut self, params: Vec<VReg>, args: Vec<VReg>) {
        let start = self.current.checked_sub(1).map_or(0, |previous| self.blocks[previous].insts.end);
        let block = &mut self.blocks[self.current];
        self.bounds.push(self.operands.len() as u32);
        self.exits.push(Some(block.successors.len()));
        (block.insts, block.params, block.args) = (start..self.exits.len(), params, args);
        self.current += 1;
    }

    /// Where each instruction's operands start.
    pub fn operand_offsets(&self) -> &[u32] {
        &self.bounds[..self.exits.len()]
    }
}

impl Function for Flow {
    fn num_insts(&self) -> usize {
        self.exits.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.exits[inst.index()] == Some(0)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.exits[inst.index()].is_some_and(|successors| successors > 0)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.bounds[inst.index()] as usize..self.bounds[inst.index() + 1] as usize]
    }

    fn inst_clobbers(&self, _: Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.values
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
