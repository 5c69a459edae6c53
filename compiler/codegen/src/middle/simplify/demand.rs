//! Finds which bits of each value matter, removes what has none, and lets the late walk compute only the rest.

use amdc_ir::flow::Cfg;
use amdc_ir::{Access, Block, Flags, Function, Node, Op, Terminator, Type, Value, Values};
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

use super::builder::{Facts, Inst};
use super::flow::edges_into;
use super::known::low_bits;
use super::rewrite::Walk;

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

    /// Copies the number of each value's uses.
    pub fn count_uses(&self, facts: &mut PrimaryMap<Value, Facts>) {
        facts.values_mut().zip(&self.0).for_each(|(facts, need)| facts.uses = need.uses);
    }

    /// Whether all of `value`, whose type is `ty`, matters.
    pub fn is_whole(&self, value: Value, ty: Type) -> bool {
        !self.bits(value) & everything(ty) == 0
    }
}

#[inline]
fn everything(ty: Type) -> u64 {
    low_bits(if ty.bits() > 64 { ty.bits().div_ceil(32) } else { ty.bits() }) | 1
}

fn is_packed_f32(op: Op, ty: Type) -> bool {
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

/// How a value of the late walk's result compares with the source's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// It is a plain copy, so no rule has anything new to say about its users.
    #[default]
    None,
    /// It has the same bits, but is computed in another way.
    Form,
    /// It may differ in bits that nothing uses.
    UnusedBits,
}

impl Walk<'_> {
    /// Builds what is needed of the source's `value`, of which the early walk found `facts`.
    pub(super) fn build_demanded(
        &mut self,
        value: Value,
        mut inst: Inst,
        demand: &Demand,
        facts: Option<&Facts>,
    ) -> Value {
        let operands = self.source[value].args.iter().fold(Change::None, |most, &arg| most.max(self.changes[arg]));
        // Promises were made about the operands as they were.
        if operands == Change::UnusedBits {
            inst.flags = inst.flags.without(Flags::NSW | Flags::NUW | Flags::EXACT | Flags::DISJOINT | Flags::NNEG);
        }
        let wanted = (demand.bits(value) & everything(inst.ty)).max(1);
        let is_whole = wanted == everything(inst.ty);
        let (result, change) = match (if is_whole { None } else { self.build_partly(inst, wanted) }, facts) {
            (Some(partial), _) => (partial, Change::UnusedBits),
            (None, Some(facts)) if operands == Change::None && self.is_settled(inst) => {
                // What stands in for it may lack a flag, and then its users must not keep what followed from that.
                let result = self.builder.place(inst, facts.known);
                (result, if self.builder.known(result) == facts.known { Change::None } else { Change::Form })
            }
            _ => {
                let result = self.builder.build(inst);
                let same_load = matches!(inst.op, Op::Load(_))
                    && self.builder.op(result) == inst.op
                    && facts.is_some_and(|facts| facts.known == self.builder.known(result));
                let change = if same_load { Change::None } else { Change::Form };
                (result, if operands == Change::UnusedBits && !is_whole { operands } else { change })
            }
        };
        self.changes[value] = change;
        let uses = &mut self.builder.facts[result].uses;
        *uses = uses.saturating_add(demand.0.get(value.index()).map_or(u8::MAX, |need| need.uses));
        result
    }

    /// Whether the early walk has had the last word on `inst`, as long as its operands are the same.
    fn is_settled(&self, inst: Inst) -> bool {
        match inst.op {
            Op::Bitcast => self.builder.ty(inst.args[0]) != inst.ty,
            Op::Freeze | Op::Opaque => false,
            Op::Fadd | Op::Fsub if inst.flags.has(Flags::CONTRACT) => false,
            op => op.is_pure() && !self.builder.needs_expanding(inst),
        }
    }

    fn build_partly(&mut self, inst: Inst, wanted: u64) -> Option<Value> {
        let builder = &mut self.builder;
        match (inst.op, inst.args) {
            (Op::And, &[a, mask]) if builder.as_const(mask).is_some_and(|mask| wanted & !mask == 0) => Some(a),
            (Op::Load(access), &[pointer]) if access.is_plain() => self.shorten_load(inst.ty, access, pointer, wanted),
            _ if is_packed_f32(inst.op, inst.ty) && (wanted as u32 == 0 || wanted >> 32 == 0) => {
                let lane = u32::from(wanted as u32 == 0);
                let args: Values = inst.args.iter().map(|&arg| builder.piece(arg, lane, 1)).collect();
                let result = builder.build(Inst { ty: Type::F32, args: &args, ..inst });
                Some(builder.join(inst.ty, &[result, result]))
            }
            _ if inst.ty == Type::I64 && wanted >> 32 == 0 => {
                let low = builder.low_half_of(inst)?;
                Some(builder.cast(Op::Zext, inst.ty, low))
            }
            _ => None,
        }
    }

    /// Loads only from the first to the last dword that is wanted.
    fn shorten_load(&mut self, ty: Type, access: Access, pointer: Value, wanted: u64) -> Option<Value> {
        let (builder, dwords) = (&mut self.builder, ty.bits() / 32);
        let wanted =
            if dwords > 2 { wanted } else { u64::from(wanted as u32 != 0) | u64::from(wanted >> 32 != 0) << 1 };
        let (first, end) = (wanted.trailing_zeros(), 64 - wanted.leading_zeros());
        if !ty.bits().is_multiple_of(32) || ty.lane_bits() > 64 || dwords > Type::MAX_LANES || end - first == dwords {
            return None;
        }
        let access = Access { align_log2: access.align_log2.min((4 * first).trailing_zeros() as u8), ..access };
        let pointer = builder.immediate(Op::PtrAdd, pointer, u64::from(4 * first));
        let loaded = builder.emit(Op::Load(access), Type::I32.with_lanes(end - first), &[pointer]);
        let dword = |at: u32| {
            if (first..end).contains(&at) { builder.piece(loaded, at - first, 1) } else { builder.undef(Type::I32) }
        };
        let parts: Values = (0..dwords).map(dword).collect();
        Some(builder.join(ty, &parts))
    }
}
