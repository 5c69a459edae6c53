//! Simplifies a specialised kernel and leaves it in the form that selection takes (see [`crate::middle::expand`]).
//!
//! Most of the work is done by the rewriting walk, which [`crate::middle::specialise`] has run once already. Between that and
//! the late walk come the passes that need to see all of a value's uses; after it, instructions only move.

mod address;
mod alias;
mod builder;
mod compare;
mod demand;
mod flatten;
mod float;
mod flow;
mod fold;
mod hoist;
mod induction;
mod integer;
mod known;
mod lanes;
mod memory;
mod merge;
mod poison;
mod rewrite;
mod shorthand;
mod sink;
mod spaces;
mod spares;
mod splice;
mod stride;
mod tree;
mod width;

use amdc_ir::flow::Cfg;
use amdc_ir::{Module, Result};

pub use alias::{Object, Place};
pub use builder::Facts;
pub(crate) use builder::{Builder, Inst};
pub(crate) use demand::sweep;
pub(crate) use flow::Flow;
pub(crate) use fold::{evaluate, power_of_two, sign_bit};
pub use known::Known;
pub(crate) use lanes::{bits_type, lanes_at_once, moves_whole_vectors};
pub use rewrite::Simplified;
pub(crate) use rewrite::{Stage, Walk, rewrite};
pub(crate) use sink::sink;
pub(crate) use spaces::{has_flat_parameters, infer_spaces};
pub use spares::Spares;
pub(crate) use splice::Splicer;

use crate::abi::Mode;
use crate::middle::expand;

/// Simplifies and expands what [`specialise`](crate::middle::specialise::specialise) made.
///
/// Every block of the result is reachable, and only back edges lead to a block with a lower number. Its graph comes with it.
pub fn simplify(
    specialised: Simplified,
    module: &Module,
    mode: &Mode,
    spares: &mut Spares,
) -> Result<(Simplified, Cfg)> {
    let Simplified { mut function, facts } = specialised;
    let cfg = Cfg::new(&function);
    let mut demand = demand::sweep(&mut function, &cfg, true);
    merge::merge_accesses(&mut function, &facts);
    let flattened = flatten::flatten_branches(&mut function, &cfg);
    let mut flow = if expand::expand_atomics(&mut function, mode.target) | flattened {
        let flow = Flow::new(&function);
        demand = demand::sweep(&mut function, &flow.cfg, true);
        flow
    } else {
        Flow::of(cfg)
    };

    stride::step_pointers(&mut function, &facts, &flow);

    let mut result = rewrite(&function, &flow, module, mode, Stage::Late(&demand, &facts), spares)?;
    if !flow::have_same_graph(&function, &result.function) {
        flow = Flow::new(&result.function);
    }
    spares.recycle(Simplified { function, facts });
    let demand = demand::sweep(&mut result.function, &flow.cfg, false);
    demand.count_uses(&mut result.facts);
    if result.function.blocks.len() > 1 {
        hoist::hoist(&mut result, &flow);
        sink::sink(&mut result.function, &flow);
    }
    debug_assert_eq!(expand::first_illegal(&result.function, mode), None);
    Ok((result, flow.cfg))
}

#[cfg(test)]
mod tests;
