//! Hazards that time cures: some number of other instructions, or of no-ops, must lie between two instructions.
//! Nearly all are on GCN and CDNA.

use amdc_isa::{Element, Flags, Form, Format, HazardClass, Inst, Kind, Mods, Op, Operand, Sel, Target, Unit, slot};
use smallvec::SmallVec;

use super::mfma::{self, Mfma};
use crate::machine::finish::flow::{Analysis, grow};
use crate::machine::physical::{Cures, EXEC, M0, Node, RegSet, Span, VCC, scalar_bits};

/// The most wait states that any rule asks for, but those after an MFMA.
const LONGEST: u8 = 5;
/// Where more instructions than this may be recent, as after a join of very many paths, any is assumed.
const MAX_RECENT: usize = 64;

pub struct Hazards {
    pub target: Target,
    /// Whether any instruction of the kernel may have to wait for a VGPR that has just been written.
    pub minds_fresh_vgprs: bool,
    pub has_mfma: bool,
}

/// An instruction that a later one may still have to wait for.
#[derive(Clone, Copy)]
struct Recent {
    node: u32,
    /// The fewest wait states since.
    gap: u8,
    /// The gap after which it is harmless.
    reach: u8,
}

/// A run of scalar or of vector memory instructions, which the hardware replays as a whole after a page fault.
#[derive(Clone, Copy, Default, PartialEq)]
struct Clause {
    reads: RegSet,
    writes: RegSet,
    /// Whether the two sets meet.
    overwrites: bool,
}

#[derive(Clone, Default)]
pub struct State {
    recent: SmallVec<[Recent; 8]>,
    /// Any instruction at all may have been the last.
    unknown: bool,
    /// The open clause of scalar, or of vector, memory instructions.
    clause: Option<(Unit, Clause)>,
    /// Only half of VCC was written last, which leaves VCCZ stale before gfx10 (`partialVCCWritesUpdateVCCZ`).
    stale_vccz: bool,
}

impl Analysis for Hazards {
    type State = State;

    fn join(into: &mut State, from: &State) -> bool {
        let mut changed = grow(&mut into.unknown, from.unknown) | grow(&mut into.stale_vccz, from.stale_vccz);
        // A branch ends a clause, so only the code that falls into a label can have one open.
        match (&mut into.clause, &from.clause) {
            (Some((_, into)), Some((_, from))) => {
                changed |= grow(&mut into.reads, from.reads)
                    | grow(&mut into.writes, from.writes)
                    | grow(&mut into.overwrites, from.overwrites)
            }
            (into @ None, Some(_)) => (*into, changed) = (from.clause, true),
            (_, None) => {}
        }
        for &new in &from.recent {
            let full = into.recent.len() == MAX_RECENT;
            match into.recent.iter_mut().find(|old| old.node == new.node) {
                Some(old) if old.gap <= new.gap => {}
                Some(old) => (old.gap, changed) = (new.gap, true),
                None if full => changed |= grow(&mut into.unknown, true),
                None => {
                    into.recent.push(new);
                    changed = true;
                }
            }
        }
        changed
    }

    fn worst() -> State {
        State { unknown: true, stale_vccz: true, ..State::default() }
    }

    fn step(&self, state: &mut State, nodes: &mut [Node], at: usize) {
        let node = &nodes[at];
        let refresh_vcc = state.stale_vccz && matches!(node.inst.op, Op::s_cbranch_vccz | Op::s_cbranch_vccnz);
        let fillers = node.before.wait_count(self.target) + u8::from(refresh_vcc);
        let mut needed = 0;
        if node.is_inst() {
            let wait = |recent: &Recent| self.between(&nodes[recent.node as usize], node).saturating_sub(recent.gap);
            needed = state.recent.iter().map(wait).max().unwrap_or(0);
            if node.is_memory() && self.target.has_agprs() && !self.target.has_forwarding_hazards() {
                needed = needed.max(self.is_used_across_one(&state.recent, nodes, node).into());
            }
            if std::mem::take(&mut state.unknown) {
                needed = if self.has_mfma { mfma::LONGEST } else { LONGEST };
            }
        }
        if self.target.xnack().may_be_on() {
            needed = needed.max(extend_clause(&mut state.clause, node, needed + fillers > 0).into());
        }

        // Every target takes three bits of a no-op's count.
        let own = if node.is_verbatim && node.inst.op == Op::s_nop {
            1 + (node.inst.mods.imm & 7) as u8
        } else {
            node.is_inst().into()
        };
        let elapsed = needed.max(fillers) + own;
        state.recent.retain(|recent| {
            recent.gap += elapsed;
            recent.gap < recent.reach
        });
        let reach = self.reach(node);
        if reach > 0 {
            state.recent.push(Recent { node: at as u32, gap: 0, reach });
        }
        if refresh_vcc || (node.writes.scalar & VCC != 0 && self.target.has_stale_vccz()) {
            state.stale_vccz = !refresh_vcc && node.writes.scalar & VCC != VCC;
        }
        let before = &mut nodes[at].before;
        before.nops = needed.saturating_sub(fillers);
        before.set(Cures::REFRESH_VCC, refresh_vcc);
    }
}

/// `checkSoftClauseHazards`: no instruction of a clause may overwrite what any of them reads, and no store may follow a
/// load. Returns whether the clause must be broken before `node`.
fn extend_clause(open: &mut Option<(Unit, Clause)>, node: &Node, broken: bool) -> bool {
    if broken || (node.is_inst() && open.as_ref().is_some_and(|(unit, _)| *unit != node.unit)) {
        *open = None;
    }
    if !matches!(node.unit, Unit::Smem | Unit::Vmem) {
        return false;
    }
    let (_, clause) = open.get_or_insert_with(|| (node.unit, Clause::default()));
    let overwrites = clause.overwrites
        || node.writes.meets(&node.reads)
        || clause.writes.meets(&node.reads)
        || clause.reads.meets(&node.writes);
    let must_break = !clause.writes.is_empty() && (node.info().stores() || node.loads_to_lds() || overwrites);
    if must_break {
        *clause = Clause::default();
    }
    clause.overwrites = if must_break { node.writes.meets(&node.reads) } else { overwrites };
    clause.reads.insert(&node.reads);
    clause.writes.insert(&node.writes);
    must_break
}

impl Hazards {
    /// A move to or from an AGPR on gfx908 (`checkMAILdStHazards`), or a DGEMM on gfx90a (`checkMAIVALUHazards`), is not
    /// enough between a VALU result and an access that reads it.
    fn is_used_across_one(&self, recent: &[Recent], nodes: &[Node], access: &Node) -> bool {
        let at = |gap| recent.iter().filter(move |recent| recent.gap == gap).map(|recent| &nodes[recent.node as usize]);
        let hides = |last: &Node| match self.target.has_agpr_move_hazards() {
            true => last.info().has(Flags::AGPR_MOVE),
            false => last.inst.op.hazard_class(self.target) == HazardClass::Dgemm,
        };
        at(0).any(hides)
            && at(1).any(|earlier| earlier.unit == Unit::Valu && earlier.writes.meets_in_vectors(&access.reads))
    }

    #[inline]
    fn mfma(&self, node: &Node) -> Option<Mfma> {
        if self.has_mfma { Mfma::of(node, self.target) } else { None }
    }

    /// At least the most wait states that any later instruction needs after this one.
    fn reach(&self, first: &Node) -> u8 {
        match first.unit {
            _ if !self.target.needs_wait_states() => 3 * u8::from(is_float_atomic(first)),
            Unit::Valu if first.writes.scalar != 0 => LONGEST,
            Unit::Valu if let Some(mfma) = self.mfma(first) => mfma.reach(),
            Unit::Valu if self.is_slow_dot(first) => 3,
            Unit::Valu | Unit::Ds if !self.minds_fresh_vgprs => 0,
            Unit::Valu if first.inst.op == Op::v_accvgpr_write_b32 => 3,
            Unit::Valu | Unit::Vmem | Unit::Ds => 2,
            Unit::Salu if first.writes.scalar & M0 != 0 || is_setreg(&first.inst) => 2,
            _ => 0,
        }
    }

    /// The wait states that must lie between two instructions.
    fn between(&self, first: &Node, second: &Node) -> u8 {
        let rule = |applies: bool, states: u8| if applies { states } else { 0 };
        if !self.target.needs_wait_states() {
            // `checkFPAtomicToDenormModeHazard`
            return rule(second.inst.op == Op::s_denorm_mode, 3);
        }
        if let Some(mfma) = self.mfma(first) {
            return mfma.before(first, second);
        }
        // `checkDPPHazards`
        let dpp = rule(second.inst.form == Form::Dpp && first.writes.meets_in_vectors(&second.reads), 2);
        dpp.max(match first.unit {
            Unit::Valu => self.after_scalar_result(first, second).max(self.after_vector_result(first, second)),
            // `createsVALUHazard`: a store of more than 8 bytes reads its data late.
            Unit::Vmem if second.unit == Unit::Valu && first.info().format != Format::Image => {
                let data = first.inst.srcs[slot::DATA];
                rule(
                    data.dwords() > 2 && second.writes.meets_span(Span::of(data)),
                    1 + u8::from(self.target.has_forwarding_hazards()),
                )
            }
            // `checkGetRegHazards` and `checkSetRegHazards`
            Unit::Salu if is_setreg(&first.inst) => {
                let same_register = (first.inst.mods.imm ^ second.inst.mods.imm) & 63 == 0;
                rule(same_register && (is_setreg(&second.inst) || second.inst.op == Op::s_getreg_b32), 2)
            }
            // `checkReadM0Hazards`
            Unit::Salu => rule(second.info().has(Flags::READS_M0), 1),
            _ => 0,
        })
    }

    /// After the VALU has written an SGPR.
    fn after_scalar_result(&self, first: &Node, second: &Node) -> u8 {
        let written = first.writes.scalar;
        if written == 0 {
            return 0;
        }
        let names = |operand: &Operand| scalar_bits(*operand) & written != 0;
        let (inst, info) = (&second.inst, second.info());
        match second.unit {
            // `checkVMEMHazards`
            Unit::Vmem if second.reads.scalar & written != 0 => 5,
            // `checkDPPHazards`
            Unit::Valu if inst.form == Form::Dpp && written & EXEC != 0 => 5,
            // `checkMAIHazards908`, `checkMAIHazards90A` and `checkPermlaneHazards`
            Unit::Valu if written & EXEC != 0 && (second.is_matrix() || info.has(Flags::PERMLANE)) => 4,
            // `checkMAIHazards908`
            Unit::Valu
                if inst.op == Op::v_accvgpr_write_b32 && self.target.has_agpr_move_hazards() && written & EXEC != 0 =>
            {
                4
            }
            // `checkDivFMasHazards`
            Unit::Valu if info.has(Flags::READS_VCC) && written & VCC != 0 => 4,
            // `checkRWLaneHazards`
            Unit::Valu if info.has(Flags::ANY_LANE) && names(&inst.srcs[1]) => 4,
            // `hasVDecCoExecHazard`, this and the next
            Unit::Valu
                if self.target.has_forwarding_hazards()
                    && info.has(Flags::ANY_LANE | Flags::SCALAR_RESULT)
                    && written & EXEC != 0 =>
            {
                4
            }
            Unit::Valu if self.target.has_forwarding_hazards() && inst.srcs.iter().any(names) => 2,
            _ => 0,
        }
    }

    /// After the VALU has written a VGPR.
    fn after_vector_result(&self, first: &Node, second: &Node) -> u8 {
        if !first.writes.meets_in_vectors(&second.reads) && !first.writes.meets_in_vectors(&second.writes) {
            return 0;
        }
        let feeds = first.writes.meets_in_vectors(&second.reads);
        let shifted =
            u8::from(self.target.has_forwarding_hazards() && second.unit == Unit::Valu && shifts_result(&first.inst));
        // `checkMAIVALUHazards`: only the same dot product gets the result forwarded, and only as its addend. The MI300
        // manual makes no exception for an MFMA, as LLVM 22 does.
        if self.is_slow_dot(first) {
            let as_factor = second.inst.srcs[..2].iter().any(|&source| first.writes.meets_span(Span::of(source)));
            return if second.inst.op != first.inst.op || as_factor { 3 } else { shifted };
        }
        if second.is_matrix() {
            return if feeds { mfma::after_feeder(first, second, self.target) } else { shifted };
        }
        if self.target.has_agpr_move_hazards() {
            return around_agpr_move(first, second);
        }
        if !self.target.has_forwarding_hazards() || second.unit != Unit::Valu || !feeds {
            return shifted;
        }
        // `checkPermlaneHazards`
        if second.info().has(Flags::PERMLANE) {
            return 2;
        }
        // `hasTransForwardingHazard` and `hasVDecCoExecHazard`
        let unforwarded =
            (first.is_transcendental() && !second.is_transcendental()) || second.info().has(Flags::SCALAR_RESULT);
        shifted.max(unforwarded.into())
    }

    fn is_slow_dot(&self, node: &Node) -> bool {
        self.target.has_dot_hazards() && node.info().has(Flags::DOT)
    }
}

/// `checkMAIHazards908` and `checkMAILdStHazards`, where `second` touches the result of `first`.
fn around_agpr_move(first: &Node, second: &Node) -> u8 {
    let feeds = first.writes.meets_in_vectors(&second.reads);
    match (first.inst.op, second.inst.op) {
        (Op::v_accvgpr_write_b32, _) => 3,
        (_, Op::v_accvgpr_write_b32) if feeds => 2,
        (Op::v_accvgpr_read_b32, _) if feeds && second.is_memory() => 2,
        _ => 0,
    }
}

/// `hasDstSelForwardingHazard`: whether the result goes to a field of its register. LLVM also counts a packed instruction whose high lane reads the
/// high half of source 0, as the two share a bit, and we do not know that the hardware tells them apart.
fn shifts_result(inst: &Inst) -> bool {
    let info = inst.op.info();
    match (inst.form, info.format) {
        _ if info.has(Flags::AGPR_MOVE) => false,
        (Form::Sdwa, _) => inst.mods.dst_sel != Sel::Dword,
        // Any field but the first, and that too when rounding to 4 bits at random.
        _ if let Kind::Convert(conversion) = info.kind
            && conversion.narrows() =>
        {
            inst.mods.op_sel & 0b1100 != 0 || (conversion.stochastic && conversion.to == Element::Fp4)
        }
        (_, Format::Vop3p) if info.has(Flags::MIX) => info.has(Flags::WRITES_HALF) || inst.mods.mix_f16 & 1 != 0,
        // Dot products of bytes and of nibbles have no `op_sel` on these targets.
        (_, Format::Vop3p) if info.has(Flags::DOT) && !info.srcs[0].is_packed() => false,
        (_, Format::Vop3p) => inst.mods.hi_from_lo & 1 == 0,
        _ => inst.mods.op_sel & Mods::DST_HI != 0,
    }
}

fn is_setreg(inst: &Inst) -> bool {
    matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32)
}

fn is_float_atomic(node: &Node) -> bool {
    node.unit == Unit::Vmem && matches!(node.info().kind, Kind::Atomic(_, number) if number.is_float())
}
