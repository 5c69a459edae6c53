//! Orders the instructions of each block, before allocation. `docs/allocation.md` gives the reasons.
//!
//! First comes an order that needs few registers. From what it would cost follows the kernel's budget of registers. One
//! pass of a list scheduler then spends that budget on hiding latency.

mod barriers;
mod budget;
mod graph;
mod latency;
mod list;
mod lives;
mod memory;
mod pressure;
mod profile;
mod ready;
#[cfg(test)]
mod tests;

use self::budget::Estimator;
use self::graph::Graph;
use self::list::{Job, ListScheduler};
use self::pressure::PressureScheduler;
use self::profile::Profile;
use crate::abi::Mode;
use crate::machine::mir::{InstId, Kernel};

/// The scheduler's buffers.
#[derive(Default)]
pub struct Scheduler {
    graph: Graph,
    pressure: PressureScheduler,
    /// The nodes of all blocks, in the order that needs few registers.
    order: Vec<u32>,
    profile: Profile,
    estimator: Estimator,
    list: ListScheduler,
    insts: Vec<InstId>,
}

impl Scheduler {
    pub fn run(&mut self, kernel: &mut Kernel, mode: &Mode) {
        let Scheduler { graph, pressure, order, profile, estimator, list, insts } = self;
        graph.build(kernel, mode);
        pressure.order(graph, order);
        profile.measure(graph, order);
        let budget = estimator.budget(kernel, mode, graph, profile);
        list.peak_vgprs = 0;
        for ((data, span), block) in kernel.blocks.values_mut().zip(&graph.blocks).zip(&profile.blocks) {
            if span.nodes().len() < 2 {
                continue;
            }
            insts.clear();
            let mut emit = |node: u32| graph.nodes[node as usize].insts().for_each(|at| insts.push(data.insts[at]));
            if span.nodes().len() > 2 && (block.has_loads || block.stalls > 0) {
                list.run(&Job { graph, profile, span, block, limits: budget.limits(block) }, emit);
            } else {
                order[span.nodes()].iter().for_each(|&node| emit(node));
            }
            data.insts.copy_from_slice(insts);
        }
    }
}
