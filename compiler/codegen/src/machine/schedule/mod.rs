//! Orders the instructions of each block, before allocation. `docs/allocation.md` gives the reasons.
//!
//! First comes an order that needs few registers. Then instructions move up from it to hide latency, loads first, as far
//! as a cap on VGPRs allows. A few caps are tried, and the one that best trades cycles against registers is kept.

mod graph;
mod hoist;
mod lives;
mod memory;
#[cfg(test)]
mod tests;
mod thrift;
mod timing;

use self::graph::Graph;
use self::hoist::{Caps, Hoister, Outcome};
use self::thrift::Thrift;
use crate::abi::Mode;
use crate::machine::mir::{InstId, Kernel};

/// The most caps that are tried after the first.
const TRIALS: usize = 4;

/// A lower cap is tried only above this many VGPRs, and a higher one only if it could gain this share of the cost.
const FEW_VGPRS: i32 = 16;
const LEAST_GAIN: f32 = 0.05;

/// The scheduler's buffers.
#[derive(Default)]
pub struct Scheduler {
    graph: Graph,
    thrift: Thrift,
    hoister: Hoister,
    /// The nodes of all blocks, in the order that needs few registers.
    base: Vec<u32>,
    best: Plan,
    trial: Plan,
    insts: Vec<InstId>,
}

/// An order for the whole kernel.
#[derive(Default)]
struct Plan {
    order: Vec<u32>,
    /// One for each block.
    outcomes: Vec<Outcome>,
    vgprs: i32,
    /// Estimates, in which blocks in loops count more.
    cycles: f32,
    stalls: f32,
}

impl Plan {
    fn cost(&self) -> f32 {
        cost(self.cycles, self.vgprs)
    }
}

/// Twice the registers must save about a sixth of the time. The first few cost no occupancy, so they count for less.
fn cost(cycles: f32, vgprs: i32) -> f32 {
    cycles * (vgprs as f32 + 8.0).sqrt().sqrt()
}

impl Scheduler {
    pub fn run(&mut self, kernel: &mut Kernel, mode: &Mode) {
        self.graph.build(kernel, mode);
        let least = self.thrift.order(&self.graph, &mut self.base);
        // Tuples leave gaps, so not every register can be used.
        let most = (mode.max_vgprs - mode.max_vgprs / 8) as i32 - i32::from(kernel.wave_temps);
        self.best.outcomes.clear();
        self.attempt(Caps { loads: most.max(least), others: least });
        std::mem::swap(&mut self.best, &mut self.trial);
        if !self.search(|vgprs| Some((vgprs + vgprs / 3 + 2).min(most)).filter(|&cap| cap > vgprs)) {
            self.search(|vgprs| {
                Some((vgprs - vgprs / 4).max(least)).filter(|&cap| cap + 1 < vgprs && vgprs > FEW_VGPRS)
            });
        }
        for (data, span) in kernel.blocks.values_mut().zip(&self.graph.blocks) {
            self.insts.clear();
            for &node in &self.best.order[span.nodes()] {
                self.insts.extend_from_slice(&data.insts[self.graph.nodes[node as usize].insts()]);
            }
            data.insts.copy_from_slice(&self.insts);
        }
    }

    /// Moves the cap by `next` for as long as that pays, and returns whether it ever did.
    fn search(&mut self, next: impl Fn(i32) -> Option<i32>) -> bool {
        for trial in 0..TRIALS {
            let best = &self.best;
            let could_pay = |&cap: &i32| {
                cap < best.vgprs || cost(best.cycles - best.stalls, best.vgprs + 1) < (1.0 - LEAST_GAIN) * best.cost()
            };
            let Some(cap) = next(best.vgprs).filter(could_pay) else { return trial > 0 };
            self.attempt(Caps { loads: cap, others: cap });
            if self.trial.cost() >= self.best.cost() {
                return trial > 0;
            }
            std::mem::swap(&mut self.best, &mut self.trial);
        }
        true
    }

    /// Makes `trial`. A block keeps its best order if the new caps cannot change it.
    fn attempt(&mut self, caps: Caps) {
        let plan = &mut self.trial;
        plan.order.clear();
        plan.outcomes.clear();
        (plan.vgprs, plan.cycles, plan.stalls) = (0, 0.0, 0.0);
        for (index, span) in self.graph.blocks.iter().enumerate() {
            let outcome = match self.best.outcomes.get(index) {
                Some(&outcome) if outcome.vgprs <= caps.loads && caps.loads < outcome.wanted => {
                    plan.order.extend_from_slice(&self.best.order[span.nodes()]);
                    outcome
                }
                _ => {
                    let base = (&self.base[span.nodes()], self.thrift.peaks[index]);
                    self.hoister.run(&self.graph, span, base, caps, &mut plan.order)
                }
            };
            plan.outcomes.push(outcome);
            plan.vgprs = plan.vgprs.max(outcome.vgprs);
            plan.cycles += span.weight * outcome.cycles as f32;
            plan.stalls += if outcome.wanted < i32::MAX { span.weight * outcome.stalls as f32 } else { 0.0 };
        }
    }
}
