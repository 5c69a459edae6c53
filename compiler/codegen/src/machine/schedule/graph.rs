//! What must come before what within each block. Any order that respects the edges means the same.
//!
//! A node is one instruction, or a write of SCC with everything up to its last reader. Nodes are numbered in the order
//! that they came in, so every edge leads to a higher number.

use std::ops::Range;

use cranelift_entity::EntityRef;

use super::barriers::{self, Barriers, Class};
use super::latency::Cost;
use super::lives::Lives;
use super::memory::MemoryOrder;
use crate::abi::Mode;
use crate::machine::mir::{Bank, Block, InstId, Kernel, Reg, Terminator, Test};

/// A number of registers of each bank.
pub type Pressure = [i32; Bank::COUNT];

pub const SCALAR: usize = Bank::Scalar as usize;
pub const VECTOR: usize = Bank::Vector as usize;
pub const ACCUMULATOR: usize = Bank::Accumulator as usize;

pub const NONE: u32 = u32::MAX;

fn range((start, end): (u32, u32)) -> Range<usize> {
    start as usize..end as usize
}

#[derive(Clone, Copy)]
pub struct Node {
    insts: (u32, u32),
    reads: (u32, u32),
    replaces: (u32, u32),
    before: (u32, u32),
    after: (u32, u32),
    /// Its results that something reads.
    pub makes: Pressure,
    pub cost: Cost,
    class: Class,
    /// Whether it does more than make its results.
    pub has_effect: bool,
    /// Whether it reads what the loop's last iteration has loaded.
    pub reads_prefetched: bool,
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
    /// The least cycles between the two issues. It is 0 unless a result passes along the edge.
    pub latency: u16,
}

impl Edge {
    pub fn is_data(self) -> bool {
        self.latency > 0
    }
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
    pub blocks: Vec<Span>,
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
    reads: Vec<u32>,
    replaced: Vec<u32>,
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

    /// The values whose registers `node` takes over, by a tie or round a loop. Each costs a copy if it is still needed.
    #[inline]
    pub fn replaces(&self, node: u32) -> &[u32] {
        &self.replaced[range(self.nodes[node as usize].replaces)]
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
        self.lives.find(kernel);
        self.blocks.clear();
        self.nodes.clear();
        self.values.clear();
        self.reads.clear();
        self.replaced.clear();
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
        let (mut start, mut barriers) = (0, Barriers::new(first_node));
        while start < data.insts.len() {
            let (length, is_tested) = glued(kernel, &data.insts[start..], tests_scc);
            let node = self.open_node(start..start + length);
            let mut mask = is_tested.then_some(0);
            for &id in &data.insts[start..][..length] {
                self.add_inst(kernel, mode, block, id);
                mask = barriers::mask_of(kernel.inst(id)).map(|own| own & mask.unwrap_or(own)).or(mask);
            }
            if let Some(mask) = mask {
                (self.nodes[node as usize].class, self.nodes[node as usize].has_effect) = (Class::Other, true);
                let (first, stops) = barriers.add(node, mask);
                for earlier in first..node {
                    if stops(earlier, self.nodes[earlier as usize].class) {
                        self.follow(earlier, 0);
                    }
                }
            } else if let Some(barrier) = barriers.last(self.nodes[node as usize].class) {
                self.follow(barrier, 0);
            }
            let node = &mut self.nodes[node as usize];
            (node.reads.1, node.replaces.1) = (self.reads.len() as u32, self.replaced.len() as u32);
            node.before.1 = self.before.len() as u32;
            start += length;
        }
        for value in self.values[first_value as usize..].iter().filter(|value| value.maker != NONE && value.readers > 0)
        {
            self.nodes[value.maker as usize].makes[value.bank as usize] += 1;
        }
        let span = &mut self.blocks[block.index()];
        (span.nodes.1, span.values.1) = (self.nodes.len() as u32, self.values.len() as u32);
    }

    fn open_node(&mut self, places: Range<usize>) -> u32 {
        self.last_edge.push(NONE);
        self.nodes.push(Node {
            insts: (places.start as u32, places.end as u32),
            reads: (self.reads.len() as u32, 0),
            replaces: (self.replaced.len() as u32, 0),
            before: (self.before.len() as u32, 0),
            after: (0, 0),
            makes: Pressure::default(),
            cost: Cost::FREE,
            class: Class::Other,
            has_effect: false,
            reads_prefetched: false,
        });
        self.nodes.len() as u32 - 1
    }

    /// Adds an instruction to the last node.
    #[inline]
    fn add_inst(&mut self, kernel: &Kernel, mode: &Mode, block: Block, id: InstId) {
        let (inst, node) = (kernel.inst(id), self.nodes.len() as u32 - 1);
        let first_value = self.blocks[block.index()].values.0;
        kernel.for_each_reg(inst.srcs, |reg| {
            if let Some(Value { maker, bank, .. }) = self.read(kernel, reg, block, first_value) {
                let latency = self.nodes[maker as usize].cost.until(inst, bank, mode.target);
                self.follow(maker, latency.max(1));
            }
        });
        for (_, source) in inst.ties() {
            let tied = kernel.regs(&source).first().and_then(|&reg| self.value(reg, first_value));
            self.replaced.extend(tied);
        }
        kernel.for_each_reg(inst.defs, |reg| {
            self.new_value(kernel, reg, block, node);
            if let Some(param) = self.lives.replaces(reg) {
                let value =
                    self.value(param, first_value).unwrap_or_else(|| self.new_value(kernel, param, block, NONE));
                self.replaced.push(value);
            }
        });
        if inst.memory().is_some() || inst.op().is_none() {
            let mut memory = std::mem::take(&mut self.memory);
            memory.add(kernel, node, id, |earlier| self.follow(earlier, 0));
            self.memory = memory;
        }
        let (node, class) = (&mut self.nodes[node as usize], Class::of(inst, mode.target));
        let is_first = id == kernel[block].insts[node.insts.0 as usize];
        node.class = if is_first || node.class == class { class } else { Class::Other };
        node.cost = node.cost.then(Cost::of(kernel, inst, mode));
        node.has_effect |= inst.has_effect();
    }

    /// Notes that the last node reads `reg`. Returns its value, if that is news and an earlier node makes it.
    #[inline]
    fn read(&mut self, kernel: &Kernel, reg: Reg, block: Block, first_value: u32) -> Option<Value> {
        if reg == Reg::UNDEF {
            return None;
        }
        let node = self.nodes.len() as u32 - 1;
        let index = self.value(reg, first_value).unwrap_or_else(|| self.new_value(kernel, reg, block, NONE));
        let value = &mut self.values[index as usize];
        if value.last_reader == node || value.maker == node {
            return None;
        }
        (value.readers, value.reader_sum, value.last_reader) = (value.readers + 1, value.reader_sum ^ node, node);
        self.reads.push(index);
        if value.maker == NONE {
            self.nodes[node as usize].reads_prefetched |= self.lives.is_prefetched(reg, block);
            return None;
        }
        Some(*value)
    }

    /// The value of `reg` in the block whose values start at `first_value`.
    fn value(&self, reg: Reg, first_value: u32) -> Option<u32> {
        Some(self.value_of[reg.index()]).filter(|value| (first_value..NONE).contains(value))
    }

    fn new_value(&mut self, kernel: &Kernel, reg: Reg, block: Block, maker: u32) -> u32 {
        let (readers, reader_sum) = if self.lives.outlives(reg, block) { (1, NONE) } else { (0, 0) };
        let index = self.values.len() as u32;
        self.value_of[reg.index()] = index;
        self.values.push(Value { bank: kernel.bank(reg), maker, readers, reader_sum, last_reader: NONE });
        index
    }

    /// Makes the last node follow `earlier`.
    fn follow(&mut self, earlier: u32, latency: u16) {
        let last = self.nodes.len() - 1;
        let known = self.last_edge[earlier as usize];
        if (self.nodes[last].before.0..NONE).contains(&known) {
            let edge = &mut self.before[known as usize];
            edge.latency = edge.latency.max(latency);
        } else if earlier as usize != last {
            self.last_edge[earlier as usize] = self.before.len() as u32;
            self.before.push(Edge { node: earlier, latency });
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
