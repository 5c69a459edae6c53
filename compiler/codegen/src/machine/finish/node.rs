//! The list that the passes work on: instructions with the registers that they touch, and what must come before each.

use std::ops::{BitOr, BitOrAssign};

use amdc_isa::{AluWait, Delay, DstUnused, Flags, Form, Format, Inst, Op, OpInfo, Operand, Target, Unit, Wait};
use smallvec::SmallVec;

use crate::abi::Mode;

// The bits of `RegSet::scalar` above the numbered SGPRs. `flat_scratch` is named only on targets that stop at s101.
const FLAT_SCRATCH: u128 = 3 << 102;
pub const VCC: u128 = 3 << 106;
const FIRST_TTMP: u8 = 108;
pub const M0: u128 = 1 << 124;
pub const SCC: u128 = 1 << 125;
pub const EXEC: u128 = 3 << 126;
/// The numbered SGPRs and VCC.
pub const GENERAL: u128 = (1 << FIRST_TTMP) - 1;
const EVEN: u128 = u128::MAX / 3;

/// The whole of each aligned pair that `scalar` has a register of.
pub fn pairs(scalar: u128) -> u128 {
    ((scalar | scalar >> 1) & EVEN) * 3
}

/// A set of registers. AGPRs that are 128 apart share a bit, which at worst costs a needless wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet {
    pub scalar: u128,
    pub vector: [u128; 2],
    pub accumulator: u128,
}

impl RegSet {
    pub const ALL: RegSet = RegSet { scalar: !0, vector: [!0; 2], accumulator: !0 };

    pub fn of(operand: Operand) -> RegSet {
        let mut set = RegSet::default();
        set.insert(operand);
        set
    }

    #[inline]
    pub fn insert(&mut self, operand: Operand) {
        match operand {
            Operand::None | Operand::Int(_) => {}
            // A shift of 128 bits takes several times as long.
            Operand::Vgpr(first @ ..32, count) => self.vector[0] |= u128::from(((1u64 << count) - 1) << first),
            Operand::Sgpr(first @ ..32, count) => self.scalar |= u128::from(((1u64 << count) - 1) << first),
            _ => self.insert_any(operand),
        }
    }

    #[inline(never)]
    fn insert_any(&mut self, operand: Operand) {
        let ones = |count: u8| u128::from((1u64 << count) - 1);
        self.scalar |= match operand {
            Operand::Agpr(first, count) => return self.accumulator |= ones(count).rotate_left(first.into()),
            Operand::Vgpr(first, count) => {
                self.vector[usize::from(first / 128)] |= ones(count) << (first % 128);
                if first < 128 && count > 128 - first {
                    self.vector[1] |= ones(count) >> (128 - first);
                }
                return;
            }
            Operand::Sgpr(first, count) => ones(count) << first,
            Operand::Ttmp(first, count) => ones(count) << (FIRST_TTMP + first),
            Operand::Vcc => VCC,
            Operand::VccLo => VCC & EVEN,
            Operand::VccHi => VCC & !EVEN,
            Operand::Exec => EXEC,
            Operand::ExecLo => EXEC & EVEN,
            Operand::ExecHi => EXEC & !EVEN,
            Operand::FlatScratch => FLAT_SCRATCH,
            Operand::FlatScratchLo => FLAT_SCRATCH & EVEN,
            Operand::FlatScratchHi => FLAT_SCRATCH & !EVEN,
            Operand::M0 => M0,
            Operand::Scc => SCC,
            _ => return,
        };
    }

    pub fn meets(&self, other: &RegSet) -> bool {
        self.scalar & other.scalar != 0 || self.meets_in_vgprs(other)
    }

    /// AGPRs count too.
    pub fn meets_in_vgprs(&self, other: &RegSet) -> bool {
        self.vector[0] & other.vector[0] | self.vector[1] & other.vector[1] | self.accumulator & other.accumulator != 0
    }

    pub fn without(self, other: RegSet) -> RegSet {
        let vector = [self.vector[0] & !other.vector[0], self.vector[1] & !other.vector[1]];
        RegSet { scalar: self.scalar & !other.scalar, vector, accumulator: self.accumulator & !other.accumulator }
    }

    pub fn vgpr_count(&self) -> u32 {
        self.vector[0].count_ones() + self.vector[1].count_ones()
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    fn bitor(self, other: RegSet) -> RegSet {
        let vector = [self.vector[0] | other.vector[0], self.vector[1] | other.vector[1]];
        RegSet { scalar: self.scalar | other.scalar, vector, accumulator: self.accumulator | other.accumulator }
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}

/// What a node is, beyond its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// No instruction: the start of a block. What comes before it runs only when control falls in.
    Label(u32),
    Branch(u32),
    /// No instruction: waits for those of these counters that have something outstanding.
    Drain(Wait),
    /// A flat access that may reach LDS.
    Generic,
    /// A scalar load of memory that the kernel may write later.
    MutableLoad,
    /// The first half of a dual-issue pair, with the index of the second. The node's registers are those of both.
    Dual(u32),
    /// See [`Line::Data`](super::Line::Data).
    Data {
        offset: u32,
        high: bool,
    },
    /// Nothing, until [`Program::sweep`] removes it.
    Gone,
}

/// What is emitted before a node, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Before {
    pub wait: Wait,
    /// Gives the VGPRs back, so that another wave can start while this one's stores finish.
    pub free_vgprs: bool,
    /// `s_waitcnt_vscnt null, 0`, for a hazard.
    pub drain_stores: bool,
    /// An SALU instruction that does nothing.
    pub scalar_filler: bool,
    /// A VALU instruction that does nothing.
    pub vector_filler: bool,
    /// Writes VCC to itself.
    pub refresh_vcc: bool,
    pub alu: AluWait,
    /// Wait states.
    pub nops: u8,
    /// The length of the clause that the node starts, or 0.
    pub clause: u8,
    pub delay: Delay,
}

impl Before {
    /// How many instructions `wait` takes.
    pub fn wait_count(&self, target: Target) -> u8 {
        if self.wait.is_none() { 0 } else { self.wait.inst_count(target) as u8 }
    }

    #[inline]
    pub fn is_nothing(&self) -> bool {
        let Before {
            wait,
            free_vgprs,
            drain_stores,
            scalar_filler,
            vector_filler,
            refresh_vcc,
            alu,
            nops,
            clause,
            delay,
        } = self;
        let any_switch = free_vgprs | drain_stores | scalar_filler | vector_filler | refresh_vcc;
        wait.is_none() && !any_switch && nops | clause == 0 && *alu == AluWait::default() && *delay == Delay::default()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub inst: Inst,
    pub role: Role,
    pub unit: Unit,
    /// With the old value of a result that is kept in part. A load only merges into its registers, and does not read them.
    pub reads: RegSet,
    pub writes: RegSet,
    /// At least the scalar registers that are live after it.
    pub live_after: u128,
    pub before: Before,
}

impl Node {
    #[inline]
    pub fn new(inst: Inst, role: Role, mode: &Mode) -> Node {
        let info = inst.op.info();
        let (mut reads, mut writes) = (RegSet::default(), RegSet::default());
        inst.srcs.iter().for_each(|&src| reads.insert(src));
        inst.defs.iter().for_each(|&def| writes.insert(def));
        let (unit, lanes) = (info.unit(), if mode.wave.mask_dwords() == 1 { EVEN } else { !0 });
        let flag = |flag, bits| if info.has(flag) { bits } else { 0 };
        reads.scalar |= flag(Flags::READS_SCC, SCC) | flag(Flags::READS_M0, M0);
        reads.scalar |= (flag(Flags::READS_EXEC, EXEC) | flag(Flags::READS_VCC, VCC)) & lanes;
        writes.scalar |=
            flag(Flags::WRITES_SCC, SCC) | flag(Flags::WRITES_M0, M0) | flag(Flags::WRITES_EXEC, EXEC & lanes);
        match unit {
            Unit::Valu if keeps_part_of_result(&inst, info, mode.target) => reads.insert(inst.defs[0]),
            Unit::Ds | Unit::Vmem => read_by_memory(&inst, role, mode.target, &mut reads),
            _ => {}
        }
        Node { inst, role, unit, reads, writes, live_after: !0, before: Before::default() }
    }

    /// A node that is no instruction.
    pub fn mark(role: Role) -> Node {
        let (inst, nothing) = (Inst::with_imm(Op::s_nop, 0), RegSet::default());
        Node {
            inst,
            role,
            unit: Unit::Control,
            reads: nothing,
            writes: nothing,
            live_after: !0,
            before: Before::default(),
        }
    }

    /// Makes it [`Role::Gone`].
    pub fn remove(&mut self) {
        (self.inst.op, self.role, self.unit) = (Op::s_nop, Role::Gone, Unit::Control);
        (self.reads, self.writes) = Default::default();
    }

    pub fn label(&self) -> Option<u32> {
        if let Role::Label(label) = self.role { Some(label) } else { None }
    }

    pub fn is_inst(&self) -> bool {
        !matches!(self.role, Role::Label(_) | Role::Drain(_) | Role::Gone)
    }

    pub fn info(&self) -> &'static OpInfo {
        self.inst.op.info()
    }

    pub fn touches(&self) -> RegSet {
        self.reads | self.writes
    }

    /// Whether control never goes on to the next node.
    pub fn ends_path(&self) -> bool {
        matches!(self.inst.op, Op::s_branch | Op::s_endpgm)
    }

    pub fn is_memory(&self) -> bool {
        matches!(self.unit, Unit::Smem | Unit::Ds | Unit::Vmem)
    }

    pub fn is_transcendental(&self) -> bool {
        self.info().has(Flags::TRANSCENDENTAL)
    }

    /// Whether it does something that its registers do not show, so that no arithmetic may cross it.
    pub fn is_fixed(&self) -> bool {
        use Op::{s_getpc_b64, s_getreg_b32, s_memrealtime, s_memtime, s_sendmsg_rtn_b32, s_sendmsg_rtn_b64};
        let reads_state = matches!(
            self.inst.op,
            s_getpc_b64 | s_getreg_b32 | s_memrealtime | s_memtime | s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64
        );
        self.unit == Unit::Control || reads_state || (self.unit == Unit::Salu && self.writes.scalar == 0)
    }

    /// Whether it may change places with instructions that read and write these registers.
    pub fn may_cross(&self, reads: &RegSet, writes: &RegSet) -> bool {
        !self.writes.meets(reads) && !self.touches().meets(writes)
    }
}

fn keeps_part_of_result(inst: &Inst, info: &OpInfo, target: Target) -> bool {
    match inst.form {
        Form::Dpp | Form::Vop3Dpp => inst.defs[0].is_vector(),
        Form::Sdwa => inst.mods.dst_unused == DstUnused::Preserve,
        _ => info.has(Flags::WRITES_HALF) || (info.defs[0].is_16_bit() && !inst.op.zeroes_high_half(target)),
    }
}

fn read_by_memory(inst: &Inst, role: Role, target: Target, reads: &mut RegSet) {
    let info = inst.op.info();
    let reaches_lds = role == Role::Generic || (info.format == Format::Ds && (info.loads() || info.stores()));
    if reaches_lds && target.lds_needs_m0() {
        reads.scalar |= M0;
    }
    if matches!(info.format, Format::Flat | Format::Scratch) && target.has_flat_scratch_sgprs() {
        reads.scalar |= FLAT_SCRATCH;
    }
    if inst.form == Form::ScatteredAddress {
        let more = inst.mods.more_addresses.iter().take(usize::from(inst.mods.dim.coordinates()) - 1);
        more.for_each(|&vgpr| reads.insert(Operand::Vgpr(vgpr, 1)));
    }
}

/// A kernel while it is being finished.
#[derive(Debug, Default)]
pub struct Program {
    pub nodes: Vec<Node>,
    /// The second halves of dual-issue pairs.
    pub duals: Vec<Inst>,
    /// One more than the largest label.
    pub labels: usize,
}

impl Program {
    /// Removes the nodes that are gone.
    pub fn sweep(&mut self) {
        self.nodes.retain(|node| !matches!(node.role, Role::Gone));
    }

    /// For each label that heads a loop, the index of the last branch back to it. Empty if there is no loop.
    pub fn loop_ends(&self) -> Vec<Option<usize>> {
        let (mut seen, mut ends) = (SmallVec::<[bool; 64]>::from_elem(false, self.labels), Vec::new());
        for (at, node) in self.nodes.iter().enumerate() {
            match node.role {
                Role::Label(label) => seen[label as usize] = true,
                Role::Branch(label) if seen[label as usize] => {
                    ends.resize(self.labels, None);
                    ends[label as usize] = Some(at);
                }
                _ => {}
            }
        }
        ends
    }
}
