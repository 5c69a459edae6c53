//! Simplifies a specialised kernel and leaves it in the form that selection takes (see [`super::expand`]).
//!
//! Most of the work is done by the rewriting walk, which [`super::specialise`] has run once already. Between that and
//! the late walk come the passes that need to see all of a value's uses; after it, instructions only move.

mod atomics;
mod flatten;
mod hoist;
mod merge;
mod stride;

use amdc_ir::flow::Cfg;
use amdc_ir::{Module, Result};

use crate::abi::Mode;
use crate::middle::analysis::{Flow, Simplified, have_same_graph};
use crate::middle::edit::{sink, sweep};
use crate::middle::expand::{expand_atomics, first_illegal, has_atomics};
use crate::middle::rewrite::{Pool, Stage, rewrite};
use crate::middle::rules::RULES;

/// Simplifies and expands what [`specialise`](crate::middle::specialise::specialise) made.
///
/// Every block of the result is reachable, and only back edges lead to a block with a lower number. Its graph comes with it.
pub fn simplify(specialised: Simplified, module: &Module, mode: &Mode, pool: &mut Pool) -> Result<(Simplified, Cfg)> {
    let Simplified { mut function, facts } = specialised;
    let cfg = Cfg::new(&function);
    let mut demand = sweep(&mut function, &cfg, true);
    merge::merge_accesses(&mut function, &facts);
    let has_atomics = has_atomics(&function);
    let combined =
        has_atomics && mode.max_group_size > 1 && atomics::combine_atomics(&mut function, &facts, &cfg, &demand);
    let cfg = if combined { Cfg::new(&function) } else { cfg };
    let flattened = flatten::flatten_branches(&mut function, &cfg);
    let expanded = has_atomics && expand_atomics(&mut function, mode.target);
    let mut flow = if combined || flattened || expanded {
        let flow = Flow::new(&function);
        demand = sweep(&mut function, &flow.cfg, true);
        flow
    } else {
        Flow::of(cfg)
    };

    stride::step_pointers(&mut function, &facts, &flow);

    let mut result = rewrite(&function, &flow, module, mode, &RULES, Stage::Late(&demand, &facts), pool)?;
    if !have_same_graph(&function, &result.function) {
        flow = Flow::new(&result.function);
    }
    pool.recycle(Simplified { function, facts });
    let demand = sweep(&mut result.function, &flow.cfg, false);
    demand.count_uses(&mut result.facts);
    if result.function.blocks.len() > 1 {
        hoist::hoist(&mut result, &flow);
        sink(&mut result.function, &flow);
    }
    debug_assert_eq!(first_illegal(&result.function, mode), None);
    Ok((result, flow.cfg))
}
