//! Which memory accesses of a block must keep their order. Each is compared with a bounded number of others.

use std::ops::Range;

use amdc_ir::Ordering;
use amdc_isa::{self as isa, Format, Unit, slot};

use crate::machine::mir::{InstId, InstRef, Kernel, Kind};

/// A store that would have to be compared with more accesses than this is ordered after all of them.
const MOST_COMPARED: usize = 64;

#[derive(Default)]
pub struct MemoryOrder {
    /// The node that all later accesses follow, and the accesses since.
    wall: Option<u32>,
    loads: Vec<(u32, InstId)>,
    stores: Vec<(u32, InstId)>,
    /// The last fence or barrier.
    fence: Option<u32>,
}

impl MemoryOrder {
    pub fn clear(&mut self) {
        (self.wall, self.fence) = (None, None);
        self.loads.clear();
        self.stores.clear();
    }

    /// Adds an instruction of `node`, and calls `follow` with each node that must come before it.
    pub fn add(&mut self, kernel: &Kernel, node: u32, id: InstId, mut follow: impl FnMut(u32)) {
        let inst = kernel.inst(id);
        let (writes, is_wall) = match (inst.kind, inst.memory()) {
            (Kind::Fence(_) | Kind::Barrier | Kind::Wait(_) | Kind::AsyncMark, _) => {
                self.fence = Some(node);
                (true, true)
            }
            (_, Some(memory)) if inst.has_effect() => {
                let orders = memory.access.sync.is_some_and(|sync| sync.ordering != Ordering::Relaxed);
                (true, orders || memory.access.volatile || self.loads.len() + self.stores.len() > MOST_COMPARED)
            }
            (_, Some(memory)) if !memory.access.invariant => (false, false),
            // It could go before a fence, but that would wait for it with nothing else to do.
            (_, Some(_)) if inst.unit() == Some(Unit::Vmem) => return self.fence.into_iter().for_each(follow),
            _ => return,
        };
        self.wall.into_iter().for_each(&mut follow);
        let earlier = self.stores.iter().chain(if writes { &self.loads[..] } else { &[] });
        earlier
            .filter(|&&(_, other)| is_wall || may_overlap(kernel, inst, kernel.inst(other)))
            .for_each(|&(node, _)| follow(node));
        if is_wall {
            self.loads.clear();
            self.stores.clear();
            self.wall = Some(node);
        } else if writes {
            self.stores.push((node, id));
        } else {
            self.loads.push((node, id));
        }
    }
}

fn may_overlap(kernel: &Kernel, a: InstRef, b: InstRef) -> bool {
    if a.memory().zip(b.memory()).is_some_and(|(a, b)| !a.may_overlap(b)) {
        return false;
    }
    let (Some((format, x)), Some((other_format, y))) = (bytes(a), bytes(b)) else { return true };
    let is_same = |slot: usize| {
        let (a, b) = (a.src(slot), b.src(slot));
        a == b || (!kernel.regs(&a).is_empty() && kernel.regs(&a) == kernel.regs(&b))
    };
    let slots: &[usize] =
        if format == Format::Ds { &[slot::ADDRESS] } else { &[slot::ADDRESS, slot::BASE, slot::OFFSET] };
    let has_same_base = format == other_format
        && (a.mods().offen, a.mods().idxen) == (b.mods().offen, b.mods().idxen)
        && slots.iter().copied().all(is_same);
    !has_same_base || (x.start < y.end && y.start < x.end)
}

/// The bytes beyond its address registers that a plain load or store may touch.
fn bytes(inst: InstRef) -> Option<(Format, Range<i32>)> {
    let info = inst.info()?;
    let (isa::Kind::Load(transfer) | isa::Kind::Store(transfer)) = info.kind else { return None };
    let (size, first) = (i32::from(transfer.bytes), inst.mods().offset);
    if transfer.pair_stride == 0 {
        return Some((info.format, first..first + size));
    }
    let (unit, second) = (size * i32::from(transfer.pair_stride), i32::from(inst.mods().offset1));
    Some((info.format, first.min(second) * unit..first.max(second) * unit + size))
}
