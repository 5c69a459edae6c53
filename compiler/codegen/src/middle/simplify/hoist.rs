//! Moves what a loop does not change to just before it, while the registers that this ties up are few.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Function, Node, Op, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::middle::analysis::{Facts, Flow, Place, Simplified, exits, loop_nodes};

/// The most dwords, uniform and varying, that hoisting may add to what lives through a nest of loops.
const MOST_DWORDS: [i32; 2] = [32, 24];

/// Whether selection makes `node` part of its users, so that it gains nothing from moving without them.
pub fn is_free(function: &Function, node: &Node) -> bool {
    match node.op {
        Op::Bitcast | Op::Extract | Op::Trunc | Op::Fneg | Op::Fabs | Op::SpaceCast => true,
        Op::Zext => !function.ty(node.args[0]).is_bool(),
        Op::PtrAdd => function.as_const(node.args[1]).is_some(),
        _ => false,
    }
}

/// The most stores, and the most exits, in a loop that a load is to leave.
const MOST_OBSTACLES: usize = 16;

/// What stands in the way of moving a load out of an innermost loop.
struct Effects {
    stores: SmallVec<[Place; 4]>,
    /// The blocks at which an iteration may end.
    ends: SmallVec<[Block; 2]>,
}

impl Effects {
    /// Nothing, if the loop does more than plain stores, or too many.
    fn of(function: &Function, facts: &PrimaryMap<Value, Facts>, flow: &Flow, of: Loop) -> Option<Effects> {
        let (loops, mut stores) = (&flow.loops, SmallVec::new());
        if loops.blocks(of).iter().any(|&block| loops.innermost(block) != Some(of)) {
            return None;
        }
        for node in loop_nodes(function, flow, of).filter(|node| node.op.has_effect()) {
            if !matches!(node.op, Op::Store(access) if access.is_plain()) || stores.len() == MOST_OBSTACLES {
                return None;
            }
            stores.push(Place::new(function, facts, node.args[0], function.ty(node.args[1]).bytes()));
        }
        let latches = flow.cfg.predecessors(loops.header(of)).iter().copied().filter(|&from| loops.contains(of, from));
        let ends: SmallVec<_> = exits(function, flow, of).map(|exit| exit.0).chain(latches).collect();
        (ends.len() <= MOST_OBSTACLES).then_some(Effects { stores, ends })
    }

    /// Whether `load` runs in the first iteration, and finds the same in every other.
    fn spare(
        &self,
        function: &Function,
        facts: &PrimaryMap<Value, Facts>,
        flow: &Flow,
        block: Block,
        load: &Node,
    ) -> bool {
        let place = Place::new(function, facts, load.args[0], load.ty.bytes());
        let is_unchanged = load.op.access().is_some_and(|access| access.invariant)
            || !self.stores.iter().any(|store| store.may_share_object(place, function));
        is_unchanged && self.ends.iter().all(|&end| flow.dominators.dominates(block, end))
    }
}

/// Hoists out of every loop. Each has a block that only jumps to its header, and dominates it.
#[inline(never)]
pub fn hoist(simplified: &mut Simplified, flow: &Flow) {
    let Simplified { function, facts } = simplified;
    let loops = &flow.loops;
    if loops.iter().len() == 0 {
        return;
    }
    let mut homes = flow.homes(function);
    let mut open: SmallVec<[Loop; 4]> = SmallVec::new();
    let (mut chosen, mut spent, mut effects) = (Vec::new(), [0; 2], FxHashMap::default());
    for &block in loops.order() {
        while open.last().is_some_and(|&of| !loops.contains(of, block)) {
            open.pop();
        }
        if open.is_empty() {
            spent = [0; 2];
        }
        open.extend(loops.headed_by(block));
        let Some(&innermost) = open.last() else { continue };
        for &value in &function[block].insts {
            let node = &function[value];
            let is_load = matches!(node.op, Op::Load(access) if access.is_plain());
            if !is_load && !node.op.is_pure() {
                continue;
            }
            let latest = node.args.iter().map(|&arg| loops.position(homes[arg])).max().unwrap_or(0);
            if latest >= loops.position(loops.header(innermost)) {
                continue;
            }
            if is_load {
                let effects = effects.entry(innermost).or_insert_with(|| Effects::of(function, facts, flow, innermost));
                if !effects.as_ref().is_some_and(|effects| effects.spare(function, facts, flow, block, node)) {
                    continue;
                }
            }
            if !is_free(function, node) {
                // An operand with no other use gives its registers up.
                let size = |value: Value| function.ty(value).bits().div_ceil(32) as i32;
                let dying =
                    node.args.iter().filter(|&&arg| facts[arg].uses == 1 && facts[arg].varying == facts[value].varying);
                let cost = size(value)
                    - dying.filter(|&&arg| !function[arg].op.is_floating()).map(|&arg| size(arg)).sum::<i32>();
                let class = usize::from(facts[value].varying && !node.ty.is_bool());
                if spent[class] + cost > MOST_DWORDS[class] {
                    continue;
                }
                spent[class] += cost;
            }
            let outermost = open[open.partition_point(|&of| loops.position(loops.header(of)) <= latest)];
            let left = if is_load { innermost } else { outermost };
            homes[value] = flow.dominators.idom(loops.header(left)).expect("the entry heads no loop");
            chosen.push((value, block));
        }
    }
    // A free instruction moves only as far as a user that moves.
    let mut needed_by: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    for &(value, block) in chosen.iter().rev() {
        if is_free(function, &function[value]) {
            homes[value] =
                needed_by[value].filter(|&user| loops.position(user) < loops.position(block)).unwrap_or(block);
        }
        for &arg in &function[value].args {
            needed_by[arg] = needed_by[arg].into_iter().chain([homes[value]]).min_by_key(|&user| loops.position(user));
        }
    }
    for run in chosen.chunk_by(|a, b| a.1 == b.1) {
        let block = run[0].1;
        function[block].insts.retain(|&value| homes[value] == block);
        run.iter()
            .filter(|&&(value, _)| homes[value] != block)
            .for_each(|&(value, _)| function[homes[value]].insts.push(value));
    }
}
