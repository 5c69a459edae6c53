//! Combines a wave's atomics on one address into one, which its first active lane makes. The memory would take them one by one.

use amdc_ir::flow::Cfg;
use amdc_ir::{Block, Combine, Edge, Function, IntCond, Node, Op, Space, Terminator, Type, Value};
use cranelift_entity::PrimaryMap;

use crate::middle::analysis::{Facts, is_surely_uniform};
use crate::middle::edit::{Demand, Splicer};

/// How many blocks back a test for one lane is looked for.
const FURTHEST: usize = 4;

/// Combines what it can, and says whether it changed the graph.
pub fn combine_atomics(function: &mut Function, facts: &PrimaryMap<Value, Facts>, cfg: &Cfg, demand: &Demand) -> bool {
    let is_combinable = |function: &Function, value: Value| {
        let (node, is_read) = (&function[value], demand.uses(value) > 0);
        let Op::Atomic(rmw) = node.op else { return false };
        let has_way = match rmw.combine {
            Combine::Add | Combine::Sub => true,
            Combine::And
            | Combine::Or
            | Combine::Xor
            | Combine::Smin
            | Combine::Smax
            | Combine::Umin
            | Combine::Umax => !is_read,
            _ => false,
        };
        let is_shared = matches!(function.ty(node.args[0]).space(), Some(Space::Global | Space::Local));
        has_way
            && node.ty == Type::I32
            && is_shared
            && !rmw.access.volatile
            && is_surely_uniform(function, node.args[0])
    };
    let is_wanted = |&block: &Block| {
        function[block].insts.iter().any(|&value| is_combinable(function, value))
            && !is_for_one_lane(function, facts, cfg, block)
    };
    let blocks: Vec<Block> = cfg.order().iter().copied().filter(is_wanted).collect();
    for mut block in blocks.iter().copied() {
        let mut insts = Vec::new();
        for value in std::mem::take(&mut function[block].insts) {
            if is_combinable(function, value) {
                block = combine(
                    &mut Splicer { pos: function[value].pos, function, insts: &mut insts },
                    block,
                    value,
                    demand.uses(value) > 0,
                );
            } else {
                insts.push(value);
            }
        }
        function[block].insts = insts;
    }
    !blocks.is_empty()
}

/// A guess that the author has chosen one lane already, as in `if (local_id x) == 0`.
fn is_for_one_lane(function: &Function, facts: &PrimaryMap<Value, Facts>, cfg: &Cfg, block: Block) -> bool {
    let compares =
        |value: Value, cond| function[value].op == Op::Icmp(cond) && facts.get(value).is_some_and(|it| it.varying);
    let chooses = |from: Block, to: Block| {
        let Terminator::Branch(condition, edges) = &function[from].terminator else { return false };
        let (cond, both) = if edges[0].block == to { (IntCond::Eq, Op::And) } else { (IntCond::Ne, Op::Or) };
        let node = &function[*condition];
        compares(*condition, cond) || node.op == both && node.args.iter().any(|&part| compares(part, cond))
    };
    let edge_into = |to: Block| <[Block; 1]>::try_from(cfg.predecessors(to)).ok().map(|[from]| (from, to));
    std::iter::successors(edge_into(block), |&(from, _)| edge_into(from))
        .take(FURTHEST)
        .any(|(from, to)| chooses(from, to))
}

/// Ends `block` with a branch around the one atomic that stands for `value`, and returns the block that follows.
fn combine(splicer: &mut Splicer, block: Block, value: Value, is_read: bool) -> Block {
    let node @ Node { op: Op::Atomic(rmw), .. } = splicer.function[value].clone() else {
        unreachable!("it is an atomic")
    };
    let (pointer, operand, ty) = (node.args[0], node.args[1], node.ty);
    let across = if rmw.combine == Combine::Sub { Combine::Add } else { rmw.combine };
    let (is_uniform, lane) = (is_surely_uniform(splicer.function, operand), splicer.push(Op::LaneId, Type::I32, &[]));
    let total = match across {
        Combine::Add if is_uniform => times_lanes(splicer, operand, None),
        _ if is_uniform && across != Combine::Xor => operand,
        _ => splicer.push(Op::Reduce(across), ty, &[operand]),
    };
    let first = splicer.push(Op::BroadcastFirst, Type::I32, &[lane]);
    let is_first = splicer.push(Op::Icmp(IntCond::Eq), Type::BOOL, &[lane, first]);

    let function = &mut *splicer.function;
    let (alone, done, nothing) = (function.add_block(), function.add_block(), function.constant(ty, 0));
    let branch = Terminator::Branch(is_first, [Edge::new(alone, &[]), Edge::new(done, &[nothing])]);
    function[block].insts = std::mem::take(splicer.insts);
    function[done].terminator = std::mem::replace(&mut function[block].terminator, branch);
    function[done].end_pos = function[block].end_pos;
    let found = function.append(alone, Node { args: [pointer, total][..].into(), ..node });
    function[alone].terminator = Terminator::Jump(Edge::new(done, &[found]));

    let found = function.add_param(done, ty);
    if !is_read {
        return done;
    }

    // Each lane finds what the lanes before it would have left.
    let found = splicer.push(Op::BroadcastFirst, ty, &[found]);
    let before = if is_uniform {
        times_lanes(splicer, operand, Some(lane))
    } else {
        let so_far = splicer.push(Op::Scan(Combine::Add), ty, &[operand]);
        splicer.push(Op::Isub, ty, &[so_far, operand])
    };
    let own = splicer.push(if rmw.combine == Combine::Sub { Op::Isub } else { Op::Iadd }, ty, &[found, before]);
    splicer.redefine(value, own);
    done
}

/// `operand` times the number of active lanes, or of those `before` a lane.
fn times_lanes(splicer: &mut Splicer, operand: Value, before: Option<Value>) -> Value {
    let yes = splicer.function.constant(Type::BOOL, 1);
    let mut lanes = splicer.push(Op::Ballot, Type::I64, &[yes]);
    if let Some(lane) = before {
        let (one, lane) = (splicer.function.constant(Type::I64, 1), splicer.push(Op::Zext, Type::I64, &[lane]));
        let own = splicer.push(Op::Shl, Type::I64, &[one, lane]);
        let below = splicer.push(Op::Isub, Type::I64, &[own, one]);
        lanes = splicer.push(Op::And, Type::I64, &[lanes, below]);
    }
    let count = splicer.push(Op::Popcount, Type::I64, &[lanes]);
    let count = splicer.push(Op::Trunc, Type::I32, &[count]);
    splicer.push(Op::Imul, Type::I32, &[operand, count])
}
