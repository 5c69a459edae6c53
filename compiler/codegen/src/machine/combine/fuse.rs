//! Two or three ALU instructions that one can stand for.

use amdc_isa::{self as isa, Form, Op};

use super::Combiner;
use crate::machine::mir::{Bank, Draft, InstId, InstRef, Kind, Operand, Reg};

/// An instruction that reads `x` and another value, where `x` comes from a second; and what does the work of both,
/// reading the second's two sources and then the other value.
const THREE_OPERANDS: &[(Op, Op, Op)] = {
    use Op::*;
    &[
        (v_add_nc_u32, v_mul_u32_u24, v_mad_u32_u24),
        (v_add_nc_u32, v_mul_i32_i24, v_mad_i32_i24),
        (v_add_nc_u32, v_lshlrev_b32, v_lshl_add_u32),
        (v_add_nc_u32, v_add_nc_u32, v_add3_u32),
        (v_add_nc_u32, v_xor_b32, v_xad_u32),
        (v_or_b32, v_lshlrev_b32, v_lshl_or_b32),
        (v_or_b32, v_and_b32, v_and_or_b32),
        (v_or_b32, v_or_b32, v_or3_b32),
        (v_xor_b32, v_xor_b32, v_xor3_b32),
        (v_lshlrev_b32, v_add_nc_u32, v_add_lshl_u32),
        (v_min_u32, v_min_u32, v_min3_u32),
        (v_min_i32, v_min_i32, v_min3_i32),
        (v_min_f32, v_min_f32, v_min3_f32),
        (v_max_u32, v_max_u32, v_max3_u32),
        (v_max_i32, v_max_i32, v_max3_i32),
        (v_max_f32, v_max_f32, v_max3_f32),
        (v_min_u32, v_max_u32, v_maxmin_u32),
        (v_min_i32, v_max_i32, v_maxmin_i32),
        (v_max_u32, v_min_u32, v_minmax_u32),
        (v_max_i32, v_min_i32, v_minmax_i32),
    ]
};

const ZERO: Operand = Operand::Fixed(isa::Operand::Int(0));

fn constant(operand: Operand) -> Option<u32> {
    let Operand::Fixed(fixed) = operand else { return None };
    fixed.value(isa::Type::B32).map(|bits| bits as u32)
}

/// The operation of an instruction without modifiers. Its carry, if it has one, must be unused.
fn plain_op(inst: &Draft) -> Option<Op> {
    let op = inst.op().filter(|_| matches!(inst.form, Form::Native | Form::Vop3) && inst.mods.is_none())?;
    Some(if op == Op::v_add_co_u32 { Op::v_add_nc_u32 } else { op })
}

/// Whether some rule could have `inst` as the outer instruction.
#[inline]
pub fn may_absorb(inst: InstRef) -> bool {
    use Op::*;
    static IS_OUTER: [bool; Op::ALL.len()] = {
        let (mut table, mut rule) = ([false; _], 0);
        while rule < THREE_OPERANDS.len() {
            table[THREE_OPERANDS[rule].0 as usize] = true;
            rule += 1;
        }
        table
    };
    let is_outer = |op| IS_OUTER[op as usize] || matches!(op, v_add_co_u32 | v_and_b32 | v_not_b32);
    inst.op().is_some_and(is_outer) && inst.src(2).is_none()
}

/// An instruction's two sources, both ways round.
fn both_orders(inst: &Draft) -> [(Operand, Operand); 2] {
    [(inst.srcs[1], inst.srcs[0]), (inst.srcs[0], inst.srcs[1])]
}

impl Combiner<'_> {
    /// A 64-bit sum whose high half went unused needs no carry.
    pub(super) fn drop_carry(&mut self, id: InstId) {
        let op = match self.kernel[id].op() {
            Some(Op::v_add_co_u32) => Op::v_add_nc_u32,
            Some(Op::v_sub_co_u32) => Op::v_sub_nc_u32,
            Some(Op::v_subrev_co_u32) => Op::v_subrev_nc_u32,
            _ => return,
        };
        if op.is_on(self.target) && self.is_unused(self.kernel.inst(id).def(1)) {
            self.kernel[id].kind = Kind::Op(op);
            self.kernel.operands_mut(id).0[1..].fill(Operand::None);
        }
    }

    pub(super) fn fuse_vector(&mut self, outer: &Draft) -> Option<Draft> {
        if !outer.srcs[..2].iter().any(|&src| self.is_only_use(src)) {
            return None;
        }
        let outer_op = plain_op(outer).filter(|_| self.is_unused(outer.defs[1]))?;
        let orders = both_orders(outer);
        let orders = &orders[..if outer_op == Op::v_lshlrev_b32 { 1 } else { 2 }];
        let mut candidates = orders.iter().filter_map(|&(folded, other)| {
            let inner = self.foldable(folded)?;
            Some((inner, plain_op(&inner.draft())?, other))
        });
        let candidates = [candidates.next(), candidates.next()].into_iter().flatten();
        // A special case may absorb both sources, so those go first.
        let special =
            candidates.clone().filter_map(|(inner, op, other)| self.special_case(outer_op, op, &inner.draft(), other));
        let tabled = candidates.filter_map(|(inner, inner_op, other)| {
            let &(_, _, op) = THREE_OPERANDS.iter().find(|rule| (rule.0, rule.1) == (outer_op, inner_op))?;
            let (a, b) = (inner.src(0), inner.src(1));
            Some((op, if inner_op == Op::v_lshlrev_b32 { [b, a, other] } else { [a, b, other] }))
        });
        let fused = special.chain(tabled).find_map(|(op, srcs)| self.legal(op, outer, srcs));
        fused.or_else(|| if outer_op == Op::v_add_nc_u32 { self.multiply_add(outer) } else { None })
    }

    fn special_case(&self, outer_op: Op, inner_op: Op, inner: &Draft, other: Operand) -> Option<(Op, [Operand; 3])> {
        use Op::*;
        let [a, b, c, _] = inner.srcs;
        let made_by = |operand, op| self.movable(operand).map(InstRef::draft).filter(|inst| plain_op(inst) == Some(op));
        match (outer_op, inner_op) {
            (v_and_b32, v_not_b32) => Some((v_bfi_b32, [a, ZERO, other])),
            (v_not_b32, v_xor_b32) => Some((v_xnor_b32, [a, b, Operand::None])),
            (v_add_nc_u32, v_bcnt_u32_b32) if b == ZERO => Some((v_bcnt_u32_b32, [a, other, Operand::None])),
            // ((x ^ y) & mask) ^ y
            (v_xor_b32, v_and_b32) => both_orders(inner).into_iter().find_map(|(difference, mask)| {
                let (x, _) = both_orders(&made_by(difference, v_xor_b32)?).into_iter().find(|&(_, y)| y == other)?;
                Some((v_bfi_b32, [mask, x, other]))
            }),
            // (x & mask) | (y & !mask)
            (v_or_b32 | v_xor_b32, v_bfi_b32) if b == ZERO => {
                let (x, _) = both_orders(&made_by(other, v_and_b32)?).into_iter().find(|&(_, mask)| mask == a)?;
                Some((v_bfi_b32, [a, x, c]))
            }
            (v_add_nc_u32, v_lshlrev_b32) if !v_lshl_add_u32.is_on(self.target) => {
                let is_narrow = matches!(b, Operand::Reg(reg) if self.facts[reg].zeros >> 24 == 0xff);
                let factor = constant(a).filter(|&count| count <= 6 && is_narrow)?;
                Some((v_mad_u32_u24, [b, isa::Operand::Int(1 << factor).into(), other]))
            }
            (v_min_u32, v_max_u32) | (v_max_u32, v_min_u32) | (v_min_i32, v_max_i32) | (v_max_i32, v_min_i32) => {
                let (x, bound) = both_orders(inner).into_iter().find(|&(_, bound)| constant(bound).is_some())?;
                let (low, high) =
                    if matches!(outer_op, v_min_u32 | v_min_i32) { (bound, other) } else { (other, bound) };
                let (op, flip) =
                    if matches!(outer_op, v_min_i32 | v_max_i32) { (v_med3_i32, 1 << 31) } else { (v_med3_u32, 0) };
                (constant(low)? ^ flip <= constant(high)? ^ flip).then_some((op, [x, low, high]))
            }
            _ => None,
        }
    }

    fn legal(&self, op: Op, outer: &Draft, srcs: [Operand; 3]) -> Option<Draft> {
        let mut inst = Draft::new(op, &outer.defs[..1], &srcs);
        (op.is_on(self.target) && self.kernel.choose_form(&mut inst, self.target).is_ok()).then_some(inst)
    }

    /// A 32-bit multiply and add, as the low half of a 64-bit one.
    fn multiply_add(&mut self, outer: &Draft) -> Option<Draft> {
        let Operand::Reg(result) = outer.defs[0] else { return None };
        let (factors, addend) = both_orders(outer).into_iter().find_map(|(product, addend)| {
            let inner =
                self.foldable(product).map(InstRef::draft).filter(|inner| plain_op(inner) == Some(Op::v_mul_lo_u32))?;
            // A scalar addend would take a pair of its own, and so a copy.
            let Operand::Reg(addend) = addend else { return None };
            (self.target.has_null() && self.kernel.bank(addend) == Bank::Vector).then_some((inner.srcs, addend))
        })?;
        // There the result may share no register with a source, which costs more registers than the instruction is worth.
        if self.target.has_mad64_overlap_bug() {
            return None;
        }
        let high = self.kernel.new_reg(Bank::Vector);
        let defs = [self.kernel.operand_of(Bank::Vector, &[result, high]), isa::Operand::Null.into()];
        let srcs = [factors[0], factors[1], self.kernel.operand_of(Bank::Vector, &[addend, Reg::UNDEF])];
        let mut inst = Draft::new(Op::v_mad_u64_u32, &defs, &srcs);
        self.kernel.choose_form(&mut inst, self.target).ok().map(|()| inst)
    }

    /// Each rule sets SCC as the outer instruction does, or replaces one whose SCC is never read.
    pub(super) fn fuse_scalar(&self, outer: InstRef) -> Option<Draft> {
        use Op::*;
        let outer_op = outer.op().filter(|op| matches!(op, s_add_i32 | s_and_b32 | s_or_b32))?;
        both_orders(&outer.draft()).into_iter().find_map(|(folded, other)| {
            let inner = self.foldable(folded)?;
            let (a, b) = (inner.src(0), inner.src(1));
            let (op, srcs) = match (outer_op, inner.op()?) {
                (s_add_i32, s_lshl_b32) => {
                    let ops = [s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32];
                    (*ops.get(constant(b)?.wrapping_sub(1) as usize)?, [a, other])
                }
                (s_and_b32, s_not_b32) => (s_and_not1_b32, [other, a]),
                (s_or_b32, s_not_b32) => (s_or_not1_b32, [other, a]),
                _ => return None,
            };
            (op.is_on(self.target) && !a.is_literal()).then(|| Draft::new(op, &outer.defs[..1], &srcs))
        })
    }
}
