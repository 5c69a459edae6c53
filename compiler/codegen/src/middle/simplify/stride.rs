//! Gives a uniform address that moves by a fixed stride a loop parameter of its own.
//!
//! Stepping it takes two scalar instructions, where widening, scaling and adding a counter takes four or more.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Flags, Function, Node, Op, Type, Value, Values};
use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::middle::analysis::{Facts, Flow};

/// The most pointers that one loop gains, and how deep an offset's expression may be.
const MOST_POINTERS: u8 = 8;
const DEEPEST: u32 = 5;

/// A loop with one way in and one way round.
#[derive(Clone, Copy)]
struct Round<'a> {
    flow: &'a Flow,
    facts: &'a PrimaryMap<Value, Facts>,
    homes: &'a SecondaryMap<Value, Block>,
    of: Loop,
    preheader: Block,
    latch: Block,
}

/// Rewrites such addresses in every loop.
#[inline(never)]
pub fn step_pointers(function: &mut Function, facts: &PrimaryMap<Value, Facts>, flow: &Flow) {
    if flow.loops.iter().len() == 0 {
        return;
    }
    let (homes, mut gained) = (flow.homes(function), SecondaryMap::<Loop, u8>::new());
    for &block in flow.cfg.order() {
        let Some(of) = flow.loops.innermost(block) else { continue };
        let &[preheader, latch] = flow.cfg.predecessors(flow.loops.header(of)) else { continue };
        let round = Round { flow, facts, homes: &homes, of, preheader, latch };
        for at in 0..function[block].insts.len() {
            let value = function[block].insts[at];
            if gained[of] < MOST_POINTERS
                && let Some(stride) = round.pointer_stride(function, value)
                && flow.dominators.dominates(block, latch)
            {
                round.carry(function, value, stride);
                gained[of] += 1;
            }
        }
    }
}

impl Round<'_> {
    fn header(self) -> Block {
        self.flow.loops.header(self.of)
    }

    fn is_invariant(self, value: Value) -> bool {
        !self.flow.loops.contains(self.of, self.homes[value])
    }

    /// What the edge from `block` brings to the header's `param`.
    fn brought(self, function: &Function, block: Block, param: Value) -> Option<Value> {
        let index = function[self.header()].params.iter().position(|&other| other == param)?;
        function[block].terminator.edges().iter().find(|edge| edge.block == self.header()).map(|edge| edge.args[index])
    }

    fn pointer_stride(self, function: &Function, value: Value) -> Option<i64> {
        let node = &function[value];
        let is_candidate = node.op == Op::PtrAdd && node.ty.bits() == 64 && !self.facts.get(value)?.varying;
        // An offset of 32 bits has its own place in an instruction.
        let offset = node.args.last().filter(|&&offset| is_candidate && function[offset].op != Op::Zext)?;
        self.stride(function, *offset, None, DEEPEST).filter(|&stride| stride != 0 && self.is_invariant(node.args[0]))
    }

    /// How much `value` grows in each iteration. Below an extension, `exact` is the promise that every step needs.
    fn stride(self, function: &Function, value: Value, exact: Option<Flags>, depth: u32) -> Option<i64> {
        if self.is_invariant(value) {
            return Some(0);
        }
        let (node, depth) = (&function[value], depth.checked_sub(1)?);
        let constant =
            |value: Value| function.as_const(value).map(|bits| node.ty.signed(bits)).filter(|&number| number >= 0);
        let of = |index: usize, exact| self.stride(function, node.args[index], exact, depth);
        match node.op {
            Op::Zext if node.ty == Type::I64 => of(0, Some(Flags::NUW)),
            Op::Sext if node.ty == Type::I64 => of(0, Some(Flags::NSW)),
            Op::Param => {
                let next = self.brought(function, self.latch, value)?;
                let counts = function[next].op == Op::Iadd && function[next].args[0] == value;
                (counts && self.is_exact(function, next, exact)).then(|| constant(function[next].args[1]))?
            }
            Op::Iadd | Op::Imul | Op::Shl if !self.is_exact(function, value, exact) => None,
            Op::Iadd => of(0, exact)?.checked_add(of(1, exact)?),
            Op::Imul => of(0, exact)?.checked_mul(constant(node.args[1])?),
            Op::Shl => of(0, exact)?.checked_mul(1 << constant(node.args[1]).filter(|&count| count < 31)?),
            _ => None,
        }
    }

    /// Whether a sum, product or shift has `promise`, or operands too small to break it.
    fn is_exact(self, function: &Function, value: Value, promise: Option<Flags>) -> bool {
        let node = &function[value];
        let largest = |index: usize| self.facts.get(node.args[index]).map_or(u64::MAX, |facts| facts.known.max());
        let bound = match node.op {
            Op::Iadd => largest(0).saturating_add(largest(1)),
            Op::Imul => largest(0).saturating_mul(largest(1)),
            _ => largest(0).saturating_mul(1 << largest(1).min(63)),
        };
        promise.is_none_or(|promise| node.flags.has(promise) || bound <= node.ty.lane_mask() >> 1)
    }

    /// Computes in the preheader what `value` is in the first iteration, widened by `extension`.
    ///
    /// The narrow arithmetic may overflow in that iteration, and keep its promise in later ones. So it is done in 64 bits.
    fn first(self, function: &mut Function, value: Value, extension: Option<Op>) -> Value {
        let node = function[value].clone();
        let leaf = match node.op {
            _ if self.is_invariant(value) => value,
            Op::Param => self.brought(function, self.preheader, value).expect("a counter"),
            Op::Zext | Op::Sext => return self.first(function, node.args[0], Some(node.op)),
            _ => {
                let args: Values = node.args.iter().map(|&arg| self.first(function, arg, extension)).collect();
                let ty = function.ty(args[0]);
                return function.append(self.preheader, Node { args, ty, flags: Flags::NONE, ..node });
            }
        };
        extension.map_or(leaf, |op| function.append(self.preheader, Node::new(op, Type::I64, &[leaf])))
    }

    fn carry(self, function: &mut Function, pointer: Value, stride: i64) {
        let (ty, first) = (function.ty(pointer), self.first(function, pointer, None));
        let (param, stride) = (function.add_param(self.header(), ty), function.constant(Type::I64, stride as u64));
        let next = function.append(self.latch, Node::new(Op::PtrAdd, ty, &[param, stride]));
        for (block, arg) in [(self.preheader, first), (self.latch, next)] {
            let edges = function[block].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == self.header()).for_each(|edge| edge.args.push(arg));
        }
        function[pointer] = Node::new(Op::Bitcast, ty, &[param]);
    }
}
