//! What must come before what within each block. Any order that respects the edges means the same.
//!
//! A node is one instruction, or a write of SCC with everything up to its last reader. Nodes are numbered in the order
//! that they came in, so every edge leads to a higher number.

use std::ops::Range;

use amdc_isa::{self as isa, Unit};
use cranelift_entity::EntityRef;

use super::lives::Lives;
use super::memory::MemoryOrder;
use super::timing::Timing;
use crate::abi::Mode;
use crate::machine::mir::{Bank, Block, InstId, InstRef, Kernel, Kind, Operand, Reg, Terminator, Test};

/// A number of registers of each bank.
pub type Pressure = [i32; 2];

/// The bank as scheduling counts it, where AGPRs are VGPRs.
pub fn counted_bank(kernel: &Kernel, reg: Reg) -> Bank {
    if kernel.bank(reg) == Bank::Scalar { Bank::Scalar } else { Bank::Vector }
}

pub const SCALAR: usize = Bank::Scalar as usize;
pub const VECTOR: usize = Bank::Vector as usize;

pub const NONE: u32 = u32::MAX;

fn range((start, end): (u32, u32)) -> Range<usize> {
    start as usize..end as usize
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    insts: (u32, u32),
    reads: (u32, u32),
    before: (u32, u32),
    after: (u32, u32),
    /// Its results that something reads.
    pub makes: Pressure,
    pub timing: Timing,
    pub is_scalar_load: bool,
    /// Whether it does more than make its results.
    pub has_effect: bool,
    /// A value whose register it takes over, which costs a copy while anything else has yet to read that.
    pub replaces: u32,
}

impl Node {
    /// Its places in the block's list.
    pub fn insts(&self) -> Range<usize> {
        range(self.insts)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub node: u32,
    /// Whether a result passes along it.
    pub is_data: bool,
}

/// A register, within one block.
#[derive(Clone, Copy)]
pub struct Value {
    pub bank: Bank,
    /// The node that makes it, or [`NONE`].
    pub maker: u32,
    /// The nodes that read it, and one more if it outlives the block.
    pub readers: u32,
    /// The exclusive or of their numbers, with [`NONE`] for the one more: the last reader, once the others are taken out.
    pub reader_sum: u32,
    last_reader: u32,
}

pub struct Span {
    nodes: (u32, u32),
    values: (u32, u32),
    pub at_entry: Pressure,
    /// How often it runs, at a guess.
    pub weight: f32,
}

impl Span {
    pub fn nodes(&self) -> Range<usize> {
        range(self.nodes)
    }

    pub fn values(&self) -> Range<usize> {
        range(self.values)
    }
}

#[derive(Default)]
pub struct Graph {
    /// Whether arithmetic has a latency that other arithmetic can hide.
    pub is_pipelined: bool,
    pub blocks: Vec<Span>,
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
    reads: Vec<u32>,
    before: Vec<Edge>,
    after: Vec<Edge>,
    /// For each node, the place in `before` of the last edge from it.
    last_edge: Vec<u32>,
    /// For each register, its latest value.
    value_of: Vec<u32>,
    lives: Lives,
    memory: MemoryOrder,
}

impl Graph {
    #[inline]
    pub fn reads(&self, node: u32) -> &[u32] {
        &self.reads[range(self.nodes[node as usize].reads)]
    }

    /// The edges into `node`, each with the node that it comes from.
    #[inline]
    pub fn before(&self, node: u32) -> &[Edge] {
        &self.before[range(self.nodes[node as usize].before)]
    }

    #[inline]
    pub fn after(&self, node: u32) -> &[Edge] {
        &self.after[range(self.nodes[node as usize].after)]
    }

    pub fn build(&mut self, kernel: &Kernel, mode: &Mode) {
        self.is_pipelined = mode.target.has_wave32();
        self.lives.find(kernel);
        self.blocks.clear();
        self.nodes.clear();
        self.values.clear();
        self.reads.clear();
        self.before.clear();
        self.last_edge.clear();
        // Growing them step by step would touch twice the memory.
        let insts = kernel.insts.len();
        self.nodes.reserve(insts);
        self.values.reserve(kernel.reg_count());
        self.reads.reserve(2 * insts);
        self.before.reserve(2 * insts);
        self.last_edge.reserve(insts);
        self.value_of.clear();
        self.value_of.resize(kernel.reg_count(), NONE);
        for block in kernel.blocks.keys() {
            self.add_block(kernel, mode, block);
        }
        self.reverse_edges();
    }

    fn add_block(&mut self, kernel: &Kernel, mode: &Mode, block: Block) {
        let data = &kernel[block];
        let (first_node, first_value) = (self.nodes.len() as u32, self.values.len() as u32);
        let (at_entry, weight) = (self.lives.at_entry(block), (1 << (3 * data.loop_depth).min(12)) as f32);
        self.blocks.push(Span { nodes: (first_node, 0), values: (first_value, 0), at_entry, weight });
        self.memory.clear();
        let tests_scc = matches!(data.terminator, Terminator::Branch(Test::Scc, _));
        let (mut start, mut wall) = (0, None);
        while start < data.insts.len() {
            let (length, is_tested) = glued(kernel, &data.insts[start..], tests_scc);
            let (insts, node) = (&data.insts[start..][..length], self.nodes.len() as u32);
            let (reads, before) = ((self.reads.len() as u32, 0), (self.before.len() as u32, 0));
            let places = (start as u32, (start + length) as u32);
            self.nodes.push(Node { insts: places, reads, before, replaces: NONE, ..Node::default() });
            self.last_edge.push(NONE);
            let is_wall =
                insts.iter().fold(is_tested, |is_wall, &inst| self.add_inst(kernel, mode, block, inst) | is_wall);
            if is_wall {
                (wall.replace(node).unwrap_or(first_node)..node).for_each(|earlier| self.follow(earlier, false));
                self.nodes[node as usize].has_effect = true;
            } else if let Some(wall) = wall {
                self.follow(wall, false);
            }
            self.nodes[node as usize].reads.1 = self.reads.len() as u32;
            self.nodes[node as usize].before.1 = self.before.len() as u32;
            start += length;
        }
        for value in self.values[first_value as usize..].iter().filter(|value| value.maker != NONE && value.readers > 0)
        {
            self.nodes[value.maker as usize].makes[value.bank as usize] += 1;
        }
        let span = &mut self.blocks[block.index()];
        (span.nodes.1, span.values.1) = (self.nodes.len() as u32, self.values.len() as u32);
    }

    /// Adds an instruction to the last node, and returns whether nothing may move across it.
    #[inline]
    fn add_inst(&mut self, kernel: &Kernel, mode: &Mode, block: Block, id: InstId) -> bool {
        let (inst, node) = (kernel.inst(id), self.nodes.len() as u32 - 1);
        let first_value = self.blocks[block.index()].values.0;
        kernel.for_each_reg(inst.srcs, |reg| self.read(kernel, reg, block, first_value));
        let mut replaced = kernel.regs(&inst.tied_to(0)).first().copied();
        kernel.for_each_reg(inst.defs, |reg| {
            self.new_value(kernel, reg, block, node);
            replaced = replaced.or(self.lives.replaces(reg));
        });
        if inst.memory().is_some() || inst.op().is_none() {
            let mut memory = std::mem::take(&mut self.memory);
            memory.add(kernel, node, id, |earlier| self.follow(earlier, false));
            self.memory = memory;
        }
        let (timing, changes_state) = (Timing::of(inst, mode), inst.changes_state());
        let replaces = replaced.and_then(|reg| self.value(reg, first_value));
        let node = &mut self.nodes[node as usize];
        node.timing =
            Timing { issue: node.timing.issue + timing.issue, latency: node.timing.issue + timing.latency, ..timing };
        node.is_scalar_load = inst.unit() == Some(Unit::Smem);
        node.has_effect |= if inst.memory().is_some() { inst.has_effect() } else { changes_state };
        node.replaces = replaces.unwrap_or(node.replaces);
        // Fences and barriers stop only memory accesses.
        uses_fixed_registers(inst) || changes_state && !matches!(inst.kind, Kind::Fence(_) | Kind::Barrier)
    }

    /// Notes that the last node reads `reg`.
    #[inline(never)]
    fn read(&mut self, kernel: &Kernel, reg: Reg, block: Block, first_value: u32) {
        if reg == Reg::UNDEF {
            return;
        }
        let node = self.nodes.len() as u32 - 1;
        let index = self.value(reg, first_value).unwrap_or_else(|| self.new_value(kernel, reg, block, NONE));
        let value = &mut self.values[index as usize];
        if value.last_reader != node && value.maker != node {
            (value.readers, value.reader_sum, value.last_reader) = (value.readers + 1, value.reader_sum ^ node, node);
            self.reads.push(index);
            let maker = value.maker;
            if maker != NONE {
                self.follow(maker, true);
            }
        }
    }

    /// The value of `reg` in the block whose values start at `first_value`.
    fn value(&self, reg: Reg, first_value: u32) -> Option<u32> {
        Some(self.value_of[reg.index()]).filter(|value| (first_value..NONE).contains(value))
    }

    fn new_value(&mut self, kernel: &Kernel, reg: Reg, block: Block, maker: u32) -> u32 {
        let (readers, reader_sum) = if self.lives.outlives(reg, block) { (1, NONE) } else { (0, 0) };
        let index = self.values.len() as u32;
        self.value_of[reg.index()] = index;
        self.values.push(Value { bank: counted_bank(kernel, reg), maker, readers, reader_sum, last_reader: NONE });
        index
    }

    /// Makes the last node follow `earlier`.
    fn follow(&mut self, earlier: u32, is_data: bool) {
        let last = self.nodes.len() - 1;
        let known = self.last_edge[earlier as usize];
        if (self.nodes[last].before.0..NONE).contains(&known) {
            self.before[known as usize].is_data |= is_data;
        } else if earlier as usize != last {
            self.last_edge[earlier as usize] = self.before.len() as u32;
            self.before.push(Edge { node: earlier, is_data });
            self.nodes[earlier as usize].after.1 += 1;
        }
    }

    fn reverse_edges(&mut self) {
        let mut start = 0;
        for node in &mut self.nodes {
            (node.after, start) = ((start, start), start + node.after.1);
        }
        self.after.clear();
        self.after.resize(self.before.len(), Edge::default());
        for node in 0..self.nodes.len() {
            for edge in &self.before[range(self.nodes[node].before)] {
                let end = &mut self.nodes[edge.node as usize].after.1;
                self.after[*end as usize] = Edge { node: node as u32, ..*edge };
                *end += 1;
            }
        }
    }
}

/// How many of `insts` make the next node, and whether the block's branch tests its SCC.
fn glued(kernel: &Kernel, insts: &[InstId], branch_tests_scc: bool) -> (usize, bool) {
    if !kernel[insts[0]].writes_scc() {
        return (1, false);
    }
    let mut length = 1;
    for (index, inst) in insts.iter().map(|&inst| &kernel[inst]).enumerate().skip(1) {
        if inst.reads_scc() {
            length = index + 1;
        } else if inst.writes_scc() {
            return (length, false);
        }
    }
    if branch_tests_scc { (insts.len(), true) } else { (length, false) }
}

fn uses_fixed_registers(inst: InstRef) -> bool {
    let is_fixed = |def: &Operand| matches!(def, Operand::Fixed(fixed) if !matches!(fixed, isa::Operand::Null));
    inst.defs.iter().any(is_fixed) || inst.srcs.iter().any(|source| matches!(source, Operand::WaveTemp(_)))
}
