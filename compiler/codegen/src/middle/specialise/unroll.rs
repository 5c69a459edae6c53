//! Prepares marked loops for the rewriting walk, which unrolls them.

use std::borrow::Cow;

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Error, Function, Result, Unroll};
use cranelift_entity::SecondaryMap;

use super::{demote, promote_slots};
use crate::middle::analysis::{Flow, exits};

/// The deepest nest of marked loops. Each is searched whole for its exits, so the time grows with this.
const DEEPEST_NEST: u32 = 64;

/// Refuses a nest of marked loops that is too deep, or lets its outer loops be if they only ask for an attempt.
pub fn limit_nests(function: &mut Cow<Function>, flow: &Flow) -> Result<()> {
    let loops = &flow.loops;
    if loops.iter().len() <= DEEPEST_NEST as usize {
        return Ok(());
    }
    let mut marked_inside: SecondaryMap<Loop, u32> = SecondaryMap::new();
    for of in loops.iter() {
        let header = loops.header(of);
        let mark = function[header].unroll;
        let depth = marked_inside[of] + u32::from(matches!(mark, Unroll::Full | Unroll::IfPossible));
        if depth > DEEPEST_NEST && mark == Unroll::Full {
            let message = format!("loops that are marked for unrolling nest more than {DEEPEST_NEST} deep here");
            return Err(Error::new(function[header].end_pos, message));
        }
        if depth > DEEPEST_NEST {
            function.to_mut()[header].unroll = Unroll::Never;
        }
        if let Some(parent) = loops.parent(of) {
            marked_inside[parent] = marked_inside[parent].max(depth);
        }
    }
    Ok(())
}

/// Makes values leave marked loops through block parameters, since unrolling copies their definitions.
pub fn close_marked_loops(function: &mut Cow<Function>, flow: &Flow) -> Result<()> {
    let loops = &flow.loops;
    // The innermost loop to close around each. With a single exit, only the last copy is ever seen from outside.
    let mut closing: SecondaryMap<Loop, Option<Loop>> = SecondaryMap::new();
    let mut joins = Vec::new();
    for of in loops.iter().rev() {
        let header = loops.header(of);
        closing[of] = loops.parent(of).and_then(|parent| closing[parent]);
        if matches!(function[header].unroll, Unroll::Full | Unroll::IfPossible)
            && exits(function, flow, of).nth(1).is_some()
        {
            closing[of] = Some(of);
            joins.extend(exits(function, flow, of).map(|(_, target)| (header, target)));
        }
    }
    let escapes = |home: Block, user: Block| {
        loops.innermost(home).and_then(|of| closing[of]).is_some_and(|of| !loops.contains(of, user))
    };
    if joins.len() > demote::FEW_EXITS {
        demote::pass_through_sole_exits(function.to_mut(), flow, escapes);
    }
    if !joins.is_empty() && demote::demote(function.to_mut(), flow, escapes) {
        promote_slots(function, flow, &joins)?;
    }
    Ok(())
}
