//! Finds the loads that may go through the scalar cache.
//!
//! That cache sees no vector store and no fence invalidates it. So a load qualifies only if no store, atomic or acquire
//! that can run before it may have changed its memory.

use amdc_ir::{Function, Op, Space, Value};
use cranelift_entity::{EntityRef, EntitySet};

use super::{Block, Layout};
use crate::middle::analysis::{ANYWHERE, Regions};

/// The global memory that some instructions may change.
#[derive(Default)]
struct Writes {
    regions: Vec<bool>,
    acquires: bool,
}

impl Writes {
    /// What may have been written before `function` starts.
    fn before(function: &Function) -> Writes {
        let mut writes = Writes::default();
        if function.kernel.is_none() {
            writes.acquires = true;
            writes.write(ANYWHERE);
        }
        writes
    }

    fn add(&mut self, function: &Function, regions: &Regions, inst: Value) {
        let node = &function[inst];
        if !node.op.has_effect() {
            return;
        }
        // As in LLVM, assembly with any effect may write anywhere, whatever its clobbers say.
        if node.op.has_results() {
            self.acquires = true;
            return self.write(ANYWHERE);
        }
        let sync = if let Op::Fence(fence) = node.op {
            Some(fence.sync)
        } else {
            node.op.access().and_then(|access| access.sync)
        };
        self.acquires |= sync.is_some_and(|sync| sync.ordering.acquires());
        if node.op.writes_memory()
            && node.op.lds_copy().is_none()
            && !matches!(function.ty(node.args[0]).space(), Some(Space::Local | Space::Private))
        {
            self.write(regions.of(node.args[0]));
        }
    }

    fn write(&mut self, region: u16) {
        self.regions.resize(self.regions.len().max(usize::from(region) + 1), false);
        self.regions[usize::from(region)] = true;
    }

    fn touch(&self, region: u16) -> bool {
        let is_written = |region: u16| self.regions.get(usize::from(region)) == Some(&true);
        is_written(region) || is_written(ANYWHERE) || (region == ANYWHERE && !self.regions.is_empty())
    }
}

/// The loads that see memory as it was when the launch began.
pub struct StableLoads {
    /// Nothing that runs before them writes there.
    pub so_far: EntitySet<Value>,
    /// Nothing in the kernel writes there.
    pub for_good: EntitySet<Value>,
}

pub fn find(function: &Function, regions: &Regions, layout: &Layout) -> StableLoads {
    let mut accesses: Vec<(Block, Value)> = Vec::with_capacity(function.values.len() / 4);
    for (block, place) in &layout.places {
        let touches_memory = |&&inst: &&Value| function[inst].op.reads_memory() || function[inst].op.has_effect();
        accesses.extend(function[place.source].insts.iter().filter(touches_memory).map(|&inst| (block, inst)));
    }
    let insts = |block: usize| {
        let rest = &accesses[accesses.partition_point(|access| access.0.index() < block)..];
        rest.iter().take_while(move |access| access.0.index() == block).map(|access| access.1)
    };
    let mut ever = Writes::before(function);
    accesses.iter().for_each(|&(_, inst)| ever.add(function, regions, inst));
    let mut earlier = Writes::before(function);
    let [so_far, for_good] = [(); 2].map(|()| EntitySet::with_capacity(function.values.len()));
    let mut stable = StableLoads { so_far, for_good };
    for (block, place) in &layout.places {
        if let Some(latch) = place.latch.filter(|_| place.loop_depth == 1) {
            (block.index()..=latch.index()).flat_map(insts).for_each(|inst| earlier.add(function, regions, inst));
        }
        for inst in insts(block.index()) {
            earlier.add(function, regions, inst);
            let Op::Load(access) = function[inst].op else { continue };
            let pointer = function[inst].args[0];
            let (space, region) = (function.ty(pointer).space(), regions.of(pointer));
            if !access.is_plain() || !matches!(space, Some(Space::Global | Space::Constant)) {
                continue;
            }
            // Others can publish nothing through memory that this kernel alone reaches, and never writes.
            let is_private = regions.is_read_only(region) || (regions.is_exclusive(region) && !ever.touch(region));
            let is_constant = space == Some(Space::Constant) || access.invariant || is_private;
            if is_constant || !(earlier.touch(region) || earlier.acquires) {
                stable.so_far.insert(inst);
            }
            if is_constant || !(ever.touch(region) || ever.acquires) {
                stable.for_good.insert(inst);
            }
        }
    }
    stable
}
