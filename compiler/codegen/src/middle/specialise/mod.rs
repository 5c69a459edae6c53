//! Makes one self-contained function of a kernel: only real calls, reducible control flow, marked loops unrolled, stack
//! slots in values wherever they can be, and the other loops testing at their end.

mod demote;
mod inline;
mod partial;
mod promote;
mod reducible;
mod rotate;
mod slots;
mod spaces;
mod unroll;

use std::borrow::Cow;

use amdc_ir::{Block, FuncId, Function, Module, Result};

use crate::abi::Mode;
use crate::middle::analysis::{Flow, Simplified};
use crate::middle::calls::{Outlining, pass_dwords};
use crate::middle::rewrite::{Pool, Stage, rewrite};
use crate::middle::rules::RULES;
use slots::Indexing;
use spaces::{has_flat_parameters, infer_spaces};

/// How often promotion and rewriting may follow each other. Only a slot that holds another's address needs a second go.
const MOST_ROUNDS: usize = 8;

/// Specialises `id`, which is a kernel or a function that stays a call, and simplifies it for a first time.
pub fn specialise(
    module: &Module,
    id: FuncId,
    outlining: &Outlining,
    mode: &Mode,
    pool: &mut Pool,
) -> Result<Simplified> {
    let mut function = inline::inline_calls(module, id, outlining);
    if outlining.keeps_calls() {
        pass_dwords(function.to_mut(), module, mode);
    }
    let mut flow = Flow::new(&function);
    if flow.loops.is_irreducible() {
        reducible::make_reducible(function.to_mut(), &flow.cfg)?;
        flow = Flow::new(&function);
    }
    promote_slots(&mut function, &flow, &[])?;
    unroll::limit_nests(&mut function, &flow)?;
    unroll::close_marked_loops(&mut function, &flow)?;
    let mut result = rewrite(&function, &flow, module, mode, &RULES, Stage::Early, pool)?;
    let mut walk_again = |Simplified { function, facts }: Simplified, flow: &Flow| {
        let mut function = Cow::Owned(function);
        unroll::close_marked_loops(&mut function, flow)?;
        let result = rewrite(&function, flow, module, mode, &RULES, Stage::Early, pool);
        pool.recycle(Simplified { function: function.into_owned(), facts });
        result
    };

    for _ in 0..MOST_ROUNDS {
        if result.function.slots.is_empty() && !has_flat_parameters(&result.function) {
            break;
        }
        let function = &mut result.function;
        let flow = &Flow::new(function);
        let plan = slots::Plan::new(function, flow, Indexing::Selects);
        plan.iter().try_for_each(|plan| promote::promote(function, flow, plan, &[]))?;
        if !infer_spaces(function, &flow.cfg) && plan.is_none() {
            break;
        }
        result = walk_again(result, flow)?;
    }
    let mut loops = partial::Loops::Marked;
    if let Some(flow) = rotate::rotate_loops(&mut result.function)? {
        // An optimiser would have rotated them.
        loops = partial::Loops::AlsoSmall;
        result = walk_again(result, &flow)?;
    }
    if partial::may_unroll(&result.function, loops) {
        let flow = Flow::new(&result.function);
        if partial::unroll_partly(&mut result.function, &flow, loops) {
            let flow = Flow::new(&result.function);
            result = walk_again(result, &flow)?;
        }
    }
    Ok(result)
}

fn promote_slots(function: &mut Cow<Function>, flow: &Flow, joins: &[(Block, Block)]) -> Result<()> {
    let plan = slots::Plan::new(function, flow, Indexing::Constant);
    plan.map_or(Ok(()), |plan| promote::promote(function.to_mut(), flow, &plan, joins))
}
