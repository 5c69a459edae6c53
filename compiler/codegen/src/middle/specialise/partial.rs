//! Partial unrolling: several iterations of a counted loop become one, with one test, and so their loads can go out together.
//!
//! The new loop runs for as long as that many iterations are certainly left, and the old one takes the rest.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Edge, Function, IntCond, Node, Op, Space, Terminator, Type, Unroll, Value, Values};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::middle::analysis::{Flow, exits, innermost_loops, is_surely_uniform, loop_nodes, loop_size};

/// The most instructions that an unmarked loop grows to, and the most iterations that it takes at once.
const SMALL: usize = 48;
const MOST_UNASKED: usize = 4;
/// The most instructions that marks may add to a kernel.
const REQUESTED: usize = 100_000;
/// No count times a step below this overflows.
const LARGEST_STEP: u64 = 1 << 22;

/// A loop that ends in its only exit, and goes round while `tested cond limit`, where `tested` grows by `step`.
#[derive(Clone, Copy)]
struct Counted {
    preheader: Block,
    header: Block,
    latch: Block,
    /// Which of the latch's edges goes back.
    back: usize,
    cond: IntCond,
    tested: Value,
    limit: Value,
    step: Value,
    /// What the counter starts as, and whether it is tested after its step.
    start: Value,
    is_stepped: bool,
}

/// Which loops may be unrolled.
#[derive(Clone, Copy, PartialEq)]
pub enum Loops {
    /// Those with a count. Whoever optimised the input has weighed the others.
    Marked,
    /// Also small ones that wait for a load.
    AlsoSmall,
}

/// A quick look at a rewritten function: whether some branch goes back to a loop that may be unrolled.
pub fn may_unroll(function: &Function, loops: Loops) -> bool {
    let is_candidate = |from: Block, to: Block| match function[to].unroll {
        Unroll::By(_) => to <= from,
        mark => mark != Unroll::Never && to == from && loops == Loops::AlsoSmall,
    };
    function
        .blocks
        .iter()
        .any(|(block, data)| data.terminator.edges().iter().any(|edge| is_candidate(block, edge.block)))
}

fn is_slow_load(function: &Function, node: &Node) -> bool {
    let is_far =
        || matches!(function.ty(node.args[0]).space(), None | Some(Space::Global | Space::Constant | Space::Flat));
    matches!(node.op, Op::Load(access) | Op::BufferLoad(access) if access.is_plain()) && is_far()
}

/// Unrolls the loops that ask for it or gain by it, and says whether there were any.
pub fn unroll_partly(function: &mut Function, flow: &Flow, loops: Loops) -> bool {
    let (homes, mut room) = (flow.homes(function), REQUESTED);
    let mut choose = |of: Loop| {
        let counted = Counted::of(function, flow, &homes, of)?;
        let count = counted.count(function, flow, of, loops)?;
        room = room.checked_sub(count * (loop_nodes(function, flow, of).count() + flow.loops.blocks(of).len()))?;
        Some((of, counted, count))
    };
    let chosen: Vec<_> = innermost_loops(flow).filter_map(&mut choose).collect();
    if chosen.is_empty() {
        return false;
    }
    let params = close(function, flow, &homes, chosen.iter().map(|&(of, ..)| of));
    let mut copier = Copier { function, values: SecondaryMap::new(), blocks: SecondaryMap::new() };
    for (of, mut counted, count) in chosen {
        for value in [&mut counted.start, &mut counted.limit, &mut counted.step] {
            *value = params[*value].expand().unwrap_or(*value);
        }
        copier.unroll(counted, flow.loops.blocks(of), count);
    }
    true
}

impl Counted {
    fn of(function: &Function, flow: &Flow, homes: &SecondaryMap<Value, Block>, of: Loop) -> Option<Counted> {
        let (header, is_inside) = (flow.loops.header(of), |value: Value| flow.loops.contains(of, homes[value]));
        let &[preheader, latch] = flow.cfg.predecessors(header) else { return None };
        let (Terminator::Jump(entry), Terminator::Branch(condition, edges)) =
            (&function[preheader].terminator, &function[latch].terminator)
        else {
            return None;
        };
        let back = edges.iter().position(|edge| edge.block == header)?;
        let (Op::Icmp(cond), &[a, b]) = (function[*condition].op, &function[*condition].args[..]) else { return None };
        let cond = if back == 0 { cond } else { cond.negated() };
        let (cond, tested, limit) = if is_inside(a) { (cond, a, b) } else { (cond.swapped(), b, a) };
        let (params, nexts) = (&function[header].params, &edges[back].args);
        let index = (0..params.len()).find(|&index| params[index] == tested || nexts[index] == tested)?;
        let step = match (function[nexts[index]].op, &function[nexts[index]].args[..]) {
            (Op::Iadd, &[counter, step] | &[step, counter]) if counter == params[index] && !is_inside(step) => step,
            _ => return None,
        };
        let ty = function.ty(tested);
        let is_step_sound = match (cond, function.as_const(step).map(|bits| ty.signed(bits))) {
            (IntCond::Ne, Some(step)) => step.unsigned_abs() < LARGEST_STEP,
            (IntCond::Ult | IntCond::Slt, step) => step.is_none_or(|step| (1..LARGEST_STEP as i64).contains(&step)),
            _ => false,
        };
        let has_one_exit = exits(function, flow, of).map(|exit| exit.0).eq([latch]);
        let (start, is_stepped) = (entry.args[index], params[index] != tested);
        (is_step_sound && matches!(ty, Type::I32 | Type::I64) && !is_inside(limit) && has_one_exit).then_some(Counted {
            preheader,
            header,
            latch,
            back,
            cond,
            tested,
            limit,
            step,
            start,
            is_stepped,
        })
    }

    /// How many iterations are to become one.
    fn count(self, function: &Function, flow: &Flow, of: Loop, loops: Loops) -> Option<usize> {
        let nodes = || loop_nodes(function, flow, of);
        match function[self.header].unroll {
            Unroll::Never => None,
            // Lanes with different counts would part between the two loops.
            Unroll::By(count) => {
                let stay_together =
                    || [self.start, self.limit, self.step].iter().all(|&it| is_surely_uniform(function, it));
                let has_wave_operation = nodes().any(|node| node.op.is_convergent() || matches!(node.op, Op::Call(_)));
                (!has_wave_operation || stay_together()).then_some(count.into())
            }
            _ if loops == Loops::Marked => None,
            _ => {
                let is_plain = |node: &Node| {
                    !node.op.has_effect() && !node.op.is_convergent()
                        || matches!(node.op, Op::Store(access) if access.is_plain())
                };
                let stores = nodes().any(|node| node.op.has_effect());
                // A load that a store may change cannot go before it.
                let gains = |node: &Node| {
                    is_slow_load(function, node) && (!stores || node.op.access().is_some_and(|it| it.invariant))
                };
                let count = (SMALL / loop_size(function, flow, of)).min(MOST_UNASKED);
                let is_worth_it = self.header == self.latch && nodes().all(is_plain) && nodes().any(gains);
                // A step that is no constant is most often the whole grid, and leaves each lane few iterations.
                (is_worth_it && count >= 2 && function.as_const(self.step).is_some()).then(|| 1 << count.ilog2())
            }
        }
    }

    /// The number of iterations, where constants give it simply.
    fn trips(self, function: &Function) -> Option<u64> {
        let small = |value| function.as_const(value).filter(|&number| number < 1 << 30);
        let (step, limit) = (small(self.step)?, small(self.limit)?);
        let distance = limit.checked_sub(small(self.start)? + if self.is_stepped { step } else { 0 })?;
        (step > 0 && (self.cond != IntCond::Ne || distance.is_multiple_of(step))).then(|| distance.div_ceil(step) + 1)
    }
}

/// Gives each of the loops a block of its own to leave to, whose parameters are all that is used of it afterwards. Returns
/// the parameter for each such value.
fn close(
    function: &mut Function,
    flow: &Flow,
    homes: &SecondaryMap<Value, Block>,
    loops: impl Iterator<Item = Loop>,
) -> SecondaryMap<Value, PackedOption<Value>> {
    let first_join = function.blocks.next_key();
    let mut ways_out: SecondaryMap<Loop, Option<(Block, usize)>> = SecondaryMap::new();
    for of in loops {
        let (latch, target) = exits(function, flow, of).next().expect("it has one");
        let join = function.add_block();
        let edges = function[latch].terminator.edges_mut();
        let index = usize::from(edges[0].block != target);
        function[join].terminator = Terminator::Jump(std::mem::replace(&mut edges[index], Edge::new(join, &[])));
        ways_out[of] = Some((latch, index));
    }
    let mut params: SecondaryMap<Value, PackedOption<Value>> = SecondaryMap::new();
    let mut seen_from = |function: &mut Function, user: Block, value: Value| {
        let left =
            flow.loops.innermost(homes[value]).filter(|&of| user >= first_join || !flow.loops.contains(of, user));
        let Some((latch, index)) = left.and_then(|of| ways_out[of]) else { return value };
        params[value].expand().unwrap_or_else(|| {
            let edge = &mut function[latch].terminator.edges_mut()[index];
            edge.args.push(value);
            let join = edge.block;
            let param = function.add_param(join, function.ty(value));
            params[value] = param.into();
            param
        })
    };
    for block in function.blocks.keys() {
        for at in 0..function[block].insts.len() {
            let inst = function[block].insts[at];
            for slot in 0..function[inst].args.len() {
                let arg = function[inst].args[slot];
                function[inst].args[slot] = seen_from(function, block, arg);
            }
        }
        // A latch uses nothing of its own loop from outside, so its edges do not grow meanwhile.
        let mut terminator = std::mem::take(&mut function[block].terminator);
        terminator.map_uses(|value| seen_from(function, block, value));
        function[block].terminator = terminator;
    }
    params
}

struct Copier<'a> {
    function: &'a mut Function,
    /// The latest copy of each.
    values: SecondaryMap<Value, PackedOption<Value>>,
    blocks: SecondaryMap<Block, PackedOption<Block>>,
}

impl Copier<'_> {
    fn unroll(&mut self, counted: Counted, blocks: &[Block], count: usize) {
        let Counted { preheader, header, latch, back, .. } = counted;
        self.function[header].unroll = Unroll::Never;
        let first = self.copy(blocks);
        for _ in 1..count {
            let end = self.blocks[latch].unwrap();
            let args = self.function[end].terminator.edges()[back].args.clone();
            self.function[end].terminator = Terminator::Jump(Edge { block: self.copy(blocks), args });
        }
        let end = self.blocks[latch].unwrap();
        let entry = self.function[preheader].terminator.edges()[0].clone();
        let unrolled = |edge: &Edge| Edge { block: first, args: edge.args.clone() };
        if counted.trips(self.function).is_some_and(|trips| trips.is_multiple_of(count as u64)) {
            self.function[preheader].terminator = Terminator::Jump(unrolled(&entry));
            self.function[end].terminator.edges_mut()[back].block = first;
            return;
        }

        let mut tested = counted.start;
        if counted.is_stepped {
            tested = self.append(preheader, Op::Iadd, &[tested, counted.step]);
        }
        let has_enough = self.passes(counted, preheader, tested, count - 1);
        self.function[preheader].terminator = Terminator::Branch(has_enough, [unrolled(&entry), entry]);
        let has_enough = self.passes(counted, end, self.values[counted.tested].unwrap(), count);
        let (after, again) = (self.function.add_block(), unrolled(&self.function[end].terminator.edges()[back]));
        let test = Terminator::Branch(has_enough, [again, Edge::new(after, &[])]);
        self.function[after].terminator = std::mem::replace(&mut self.function[end].terminator, test);
        self.function[after].end_pos = self.function[end].end_pos;
        self.function[after].terminator.edges_mut()[back].block = header;
    }

    /// Copies an iteration, and returns its first block.
    fn copy(&mut self, blocks: &[Block]) -> Block {
        blocks.iter().for_each(|&block| self.blocks[block] = self.function.add_block().into());
        for &block in blocks {
            let mut data = self.function[block].clone();
            for value in data.params.iter_mut().chain(&mut data.insts) {
                let node = &self.function[*value];
                let args: Values = node.args.iter().map(|&arg| self.values[arg].expand().unwrap_or(arg)).collect();
                let copy = self.function.values.push(Node { args, ..*node });
                self.values[std::mem::replace(value, copy)] = copy.into();
            }
            data.terminator.map_uses(|value| self.values[value].expand().unwrap_or(value));
            for edge in data.terminator.edges_mut() {
                edge.block = self.blocks[edge.block].expand().unwrap_or(edge.block);
            }
            self.function[self.blocks[block].unwrap()] = data;
        }
        self.blocks[blocks[0]].unwrap()
    }

    /// A condition, at the end of `block`, under which the loop's test passes `times` in a row from `tested` on.
    fn passes(&mut self, counted: Counted, block: Block, tested: Value, times: usize) -> Value {
        let (Counted { preheader, cond, limit, step, .. }, ty) = (counted, self.function.ty(tested));
        let steps = self.function.constant(ty, times as u64 - 1);
        if cond == IntCond::Ne {
            let stride = ty.signed(self.function.as_const(step).expect("only such a step is taken"));
            let distance = self.append(block, Op::Isub, &if stride > 0 { [limit, tested] } else { [tested, limit] });
            let reach = self.function.constant(ty, stride.unsigned_abs() * (times as u64 - 1));
            return self.append(block, Op::Icmp(IntCond::Ugt), &[distance, reach]);
        }
        let reach = self.append(preheader, Op::Imul, &[step, steps]);
        let near = self.append(preheader, if cond.is_signed() { Op::SsubSat } else { Op::UsubSat }, &[limit, reach]);
        let largest = self.function.constant(ty, LARGEST_STEP);
        let is_sound = self.append(preheader, Op::Icmp(IntCond::Ult), &[step, largest]);
        let is_before = self.append(block, Op::Icmp(cond), &[tested, near]);
        self.append(block, Op::And, &[is_before, is_sound])
    }

    fn append(&mut self, block: Block, op: Op, args: &[Value]) -> Value {
        let ty = if matches!(op, Op::Icmp(_)) { Type::BOOL } else { self.function.ty(args[0]) };
        self.function.append(block, Node { pos: self.function[block].end_pos, ..Node::new(op, ty, args) })
    }
}
