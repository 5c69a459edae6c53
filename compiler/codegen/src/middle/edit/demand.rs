//! Finds which bits of each value matter, and removes what has none.

use amdc_ir::flow::Cfg;
use amdc_ir::{Block, Function, Node, Op, Terminator, Type, Value};
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

use crate::middle::analysis::{Facts, edges_into, low_bits};

/// What each value is needed for. Values that are made later count as wholly needed.
pub struct Demand(Vec<Need>);

#[derive(Clone, Copy)]
struct Need {
    /// The bits that matter; for a value of more than 64 bits, the dwords.
    mask: u64,
    /// For a parameter: its place in [`Marker::params`].
    param: u32,
    uses: u8,
    visit: Visit,
}

impl Demand {
    /// The bits of `value` that matter, or its dwords if it has more than 64 bits.
    pub fn bits(&self, value: Value) -> u64 {
        self.0.get(value.index()).map_or(u64::MAX, |need| need.mask)
    }

    /// How often `value` is used, up to 255.
    pub fn uses(&self, value: Value) -> u8 {
        self.0.get(value.index()).map_or(u8::MAX, |need| need.uses)
    }

    /// Copies the number of each value's uses.
    pub fn count_uses(&self, facts: &mut PrimaryMap<Value, Facts>) {
        facts.values_mut().zip(&self.0).for_each(|(facts, need)| facts.uses = need.uses);
    }

    /// Whether all of `value`, whose type is `ty`, matters.
    pub fn is_whole(&self, value: Value, ty: Type) -> bool {
        !self.bits(value) & everything(ty) == 0
    }
}

/// The mask that stands for all of a value of `ty`.
#[inline]
pub fn everything(ty: Type) -> u64 {
    low_bits(if ty.bits() > 64 { ty.bits().div_ceil(32) } else { ty.bits() }) | 1
}

pub fn is_packed_f32(op: Op, ty: Type) -> bool {
    ty == Type::F32.with_lanes(2) && matches!(op, Op::Fadd | Op::Fsub | Op::Fmul | Op::Fma | Op::Fmuladd)
}

/// What `node` needs of its operand number `index`, to give the `wanted` part of its result.
#[inline(always)]
fn needed(function: &Function, node: &Node, index: usize, wanted: u64) -> u64 {
    let ty = function.ty(node.args[index]);
    let constant = || node.args.get(1).and_then(|&arg| function.as_const(arg));
    let up_to_highest = low_bits(64 - wanted.leading_zeros());
    match (node.op, index) {
        (Op::Bitcast | Op::Freeze, _) | (Op::Select, 1..) => wanted,
        (Op::Extract, 0) => match constant().map(|lane| lane as u32 * ty.lane_bits()) {
            Some(offset) if ty.bits() > 64 => low_bits(ty.lane_bits().div_ceil(32)) << (offset / 32),
            Some(offset) => wanted << offset,
            None => u64::MAX,
        },
        _ if is_packed_f32(node.op, node.ty) => {
            u64::from(wanted as u32 != 0) * low_bits(32) + u64::from(wanted >> 32 != 0) * !low_bits(32)
        }
        _ if ty.is_vector() => u64::MAX,
        (Op::And, 0) => wanted & constant().unwrap_or(u64::MAX),
        (Op::And | Op::Or | Op::Xor | Op::Trunc | Op::Zext, _) => wanted,
        (Op::Iadd | Op::Isub | Op::Imul, _) => up_to_highest,
        (Op::Shl, 0) => constant().map_or(up_to_highest, |count| wanted >> (count % u64::from(ty.bits()))),
        (Op::Ushr, 0) => constant().map_or(u64::MAX, |count| wanted << (count % u64::from(ty.bits()))),
        _ => u64::MAX,
    }
}

/// How far the search has got with a value.
#[derive(Clone, Copy, PartialEq)]
enum Visit {
    /// The backward pass has yet to reach it.
    Ahead,
    /// It was passed while nothing needed it.
    Skipped,
    /// Its operands' uses are counted.
    Counted,
}

struct Marker<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// Whether to tell bits apart, or only what is needed from what is not.
    by_bits: bool,
    needs: &'a mut [Need],
    /// Values that a back edge needs more of after they were passed.
    again: Vec<Value>,
    /// The block and the number of each parameter that has been met.
    params: SmallVec<[(Block, u32); 16]>,
}

impl Marker<'_> {
    #[inline(always)]
    fn want(&mut self, value: Value, mask: u64, counts: bool) {
        let need = &mut self.needs[value.index()];
        let old = need.mask;
        (need.mask, need.uses) = (old | mask.max(1), need.uses.saturating_add(counts.into()));
        if need.visit != Visit::Ahead && need.mask != old {
            self.again.push(value);
        }
    }

    /// Passes what is wanted of `value` on to what it is made from.
    fn visit(&mut self, value: Value) {
        let (node, need) = (&self.function[value], &mut self.needs[value.index()]);
        if need.mask == 0 && !node.op.has_effect() {
            need.visit = Visit::Skipped;
            return;
        }
        let (wanted, counts) = (need.mask, std::mem::replace(&mut need.visit, Visit::Counted) != Visit::Counted);
        if let Op::Param = node.op {
            return self.visit_param(value, counts);
        }
        need.mask = if wanted == 0 { u64::MAX } else { wanted };
        if !self.by_bits {
            return node.args.iter().for_each(|&arg| self.want(arg, u64::MAX, counts));
        }
        let wanted = wanted & everything(node.ty);
        for (at, &arg) in node.args.iter().enumerate() {
            self.want(arg, needed(self.function, node, at, wanted), counts);
        }
    }

    #[inline(never)]
    fn visit_param(&mut self, param: Value, counts: bool) {
        let Need { mask, param: place, .. } = self.needs[param.index()];
        // Parameters grow in large steps, so that going round a loop ends soon.
        let wanted = if mask >> 32 == 0 && self.function.ty(param) == Type::I64 { low_bits(32) } else { u64::MAX };
        let (block, at) = self.params[place as usize];
        self.needs[param.index()].mask = wanted;
        for (_, edge) in edges_into(self.function, self.cfg, block) {
            self.want(edge.args[at as usize], wanted, counts);
        }
    }
}

/// Removes the instructions and block parameters that nothing needs. Unless it goes `by_bits`, values count as wholes.
pub fn sweep(function: &mut Function, cfg: &Cfg, by_bits: bool) -> Demand {
    let demand = mark(function, cfg, by_bits);
    let is_live = |value: &Value| demand.0[value.index()].mask != 0;
    for &block in cfg.order() {
        function[block].insts.retain(is_live);
        if block == Function::ENTRY || function[block].params.iter().all(is_live) {
            continue;
        }
        let params = function[block].params.clone();
        function[block].params.retain(|param| is_live(param));
        for &from in cfg.predecessors(block) {
            let is_untouched = |edge: &&mut amdc_ir::Edge| edge.block == block && edge.args.len() == params.len();
            for edge in function[from].terminator.edges_mut().iter_mut().filter(is_untouched) {
                edge.args =
                    edge.args.iter().zip(&params).filter(|(_, param)| is_live(param)).map(|(&arg, _)| arg).collect();
            }
        }
    }
    demand
}

fn mark(function: &Function, cfg: &Cfg, by_bits: bool) -> Demand {
    let mut demand = Demand(vec![Need { mask: 0, param: 0, uses: 0, visit: Visit::Ahead }; function.values.len()]);
    let mut marker =
        Marker { function, cfg, by_bits, needs: &mut demand.0, again: Vec::new(), params: SmallVec::new() };
    for &block in cfg.order().iter().rev() {
        let data = &function[block];
        match &data.terminator {
            Terminator::Branch(condition, _) => marker.want(*condition, u64::MAX, true),
            Terminator::Return(results) => results.iter().for_each(|&value| marker.want(value, u64::MAX, true)),
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        data.insts.iter().rev().for_each(|&value| marker.visit(value));
        for (at, &param) in (0..).zip(&data.params) {
            marker.needs[param.index()].param = marker.params.len() as u32;
            marker.params.push((block, at));
            marker.visit(param);
        }
    }
    while let Some(value) = marker.again.pop() {
        marker.visit(value);
    }
    drop(marker);
    demand
}
