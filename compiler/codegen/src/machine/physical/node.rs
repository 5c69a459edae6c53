//! One step of physical code: an instruction, the registers that it touches, and what must come before it.

use amdc_ir::Pos;
use amdc_isa::{DstUnused, Flags, Form, Format, Inst, Kind, Op, OpInfo, Operand, Target, Unit, Wait};

use super::before::Before;
use super::registers::{EVEN, EXEC, FLAT_SCRATCH, M0, SCC, Touched, VCC};
use crate::abi::Mode;

/// What a node is, beyond its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing more.
    Plain,
    /// A branch to this label. The encoder fills in its offset.
    Branch(u32),
    /// A call of the function with this number. While `finish` runs, it is a [`Role::Branch`] there.
    Call(u32),
    /// A flat access that may reach LDS.
    Generic,
    /// A scalar load of memory that the kernel may write later.
    MutableLoad,
    /// A load into LDS that only [`Role::AwaitMarks`] waits for.
    AsyncLoad,
    /// The first half of a dual-issue pair, with the index of the second. The node's registers are those of both.
    Dual(u32),
    /// Its literal is to be half of the distance from the end of the last `s_getpc_b64` to data.
    Data {
        /// Its place among the code's symbols.
        to: u32,
        /// Whether it takes the high half.
        high: bool,
    },
    /// No instruction: the start of a block. What comes before it runs only when control falls in.
    Label(u32),
    /// No instruction: waits for those of these counters that have something outstanding.
    Drain(Wait),
    /// No instruction: a [`Role::Drain`] that also waits for the loads into LDS that are not asynchronous.
    ReleaseLds(Wait),
    /// No instruction: waits for these counts, whatever is outstanding.
    Wait(Wait),
    /// No instruction: closes a group of asynchronous loads.
    Mark,
    /// No instruction: waits for all groups of asynchronous loads but this many of the last.
    AwaitMarks(u8),
    /// Nothing, until the code is swept.
    Gone,
}

/// One step of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// `s_nop`, where the role has none.
    pub inst: Inst,
    /// What else it is.
    pub role: Role,
    /// Where the source has the operation that it belongs to.
    pub pos: Pos,
    pub(crate) unit: Unit,
    /// It is from inline assembly, and so stays as it is.
    pub(crate) is_verbatim: bool,
    /// With the old value of a result that is kept in part. A load only merges into its registers, and does not read them.
    pub(crate) reads: Touched,
    pub(crate) writes: Touched,
    pub(crate) before: Before,
}

impl Node {
    #[inline]
    pub(crate) fn new(inst: Inst, role: Role, pos: Pos, mode: &Mode) -> Node {
        let mut node = Node { inst, ..Node::without_inst(role, pos) };
        node.survey(mode);
        node
    }

    #[inline]
    pub(crate) fn without_inst(role: Role, pos: Pos) -> Node {
        let (inst, before) = (Inst::new(Op::s_nop, &[], &[]), Before::default());
        Node {
            inst,
            role,
            pos,
            unit: Unit::Control,
            is_verbatim: false,
            reads: Touched::NONE,
            writes: Touched::NONE,
            before,
        }
    }

    /// Finds the unit and the registers of the instruction, which is new or has changed.
    pub(crate) fn survey(&mut self, mode: &Mode) {
        let Node { inst, role, unit, reads, writes, .. } = self;
        let info = inst.op.info();
        (*unit, *reads, *writes) = (info.unit(), Touched::NONE, Touched::NONE);
        let lanes = if mode.wave.mask_dwords() == 1 { EVEN } else { !0 };
        let flag = |flag, bits| if info.has(flag) { bits } else { 0 };
        reads.scalar = flag(Flags::READS_SCC, SCC) | flag(Flags::READS_M0, M0);
        reads.scalar |= (flag(Flags::READS_EXEC, EXEC) | flag(Flags::READS_VCC, VCC)) & lanes;
        writes.scalar =
            flag(Flags::WRITES_SCC, SCC) | flag(Flags::WRITES_M0, M0) | flag(Flags::WRITES_EXEC, EXEC & lanes);
        for &source in &inst.srcs {
            reads.insert(source);
        }
        for &result in &inst.defs {
            writes.insert(result);
        }
        match unit {
            Unit::Valu if keeps_part_of_result(inst, info, mode.target) => reads.insert(inst.defs[0]),
            Unit::Ds | Unit::Vmem => read_by_memory(inst, *role, mode.target, reads),
            _ => {}
        }
    }

    /// Makes it [`Role::Gone`].
    pub(crate) fn remove(&mut self) {
        (self.inst.op, self.role, self.unit) = (Op::s_nop, Role::Gone, Unit::Control);
        (self.reads, self.writes) = (Touched::NONE, Touched::NONE);
    }

    #[inline]
    pub(crate) fn label(&self) -> Option<u32> {
        if let Role::Label(label) = self.role { Some(label) } else { None }
    }

    #[inline]
    pub(crate) fn is_inst(&self) -> bool {
        !matches!(self.role, Role::Label(_) | Role::Gone) && !self.only_waits()
    }

    /// Whether it is no instruction, and is there for the sake of the waits.
    #[inline]
    pub(crate) fn only_waits(&self) -> bool {
        matches!(self.role, Role::Drain(_) | Role::ReleaseLds(_) | Role::Wait(_) | Role::Mark | Role::AwaitMarks(_))
    }

    #[inline]
    pub(crate) fn info(&self) -> &'static OpInfo {
        self.inst.op.info()
    }

    /// Whether it reads or writes any of these.
    #[inline]
    pub(crate) fn touches(&self, registers: &Touched) -> bool {
        self.reads.meets(registers) || self.writes.meets(registers)
    }

    /// Whether control never goes on to the next node.
    #[inline]
    pub(crate) fn ends_path(&self) -> bool {
        matches!(self.inst.op, Op::s_branch | Op::s_endpgm | Op::s_setpc_b64)
    }

    #[inline]
    pub(crate) fn is_call(&self) -> bool {
        self.inst.op == Op::s_swappc_b64
    }

    #[inline]
    pub(crate) fn is_memory(&self) -> bool {
        matches!(self.unit, Unit::Smem | Unit::Ds | Unit::Vmem)
    }

    #[inline]
    pub(crate) fn is_transcendental(&self) -> bool {
        self.info().has(Flags::TRANSCENDENTAL)
    }

    #[inline]
    pub(crate) fn is_matrix(&self) -> bool {
        matches!(self.info().kind, Kind::Matrix(_))
    }

    #[inline]
    pub(crate) fn loads_to_lds(&self) -> bool {
        matches!(self.info().kind, Kind::LoadToLds(_))
    }

    /// Whether it does something that its registers do not show, so that no arithmetic may cross it.
    #[inline]
    pub(crate) fn is_fixed(&self) -> bool {
        use Op::{s_getpc_b64, s_getreg_b32, s_memrealtime, s_memtime, s_sendmsg_rtn_b32, s_sendmsg_rtn_b64};
        let reads_state = matches!(
            self.inst.op,
            s_getpc_b64 | s_getreg_b32 | s_memrealtime | s_memtime | s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64
        );
        self.unit == Unit::Control
            || self.is_verbatim
            || self.is_call()
            || reads_state
            || (self.unit == Unit::Salu && self.writes.scalar == 0)
    }

    /// Whether the two may change places, as far as their registers go.
    #[inline]
    pub(crate) fn may_cross(&self, other: &Node) -> bool {
        !self.writes.meets(&other.reads) && !self.touches(&other.writes)
    }
}

fn keeps_part_of_result(inst: &Inst, info: &OpInfo, target: Target) -> bool {
    match inst.form {
        Form::Dpp | Form::Vop3Dpp => inst.defs[0].is_vector(),
        Form::Sdwa => inst.mods.dst_unused == DstUnused::Preserve,
        _ => info.has(Flags::WRITES_HALF) || (info.defs[0].is_16_bit() && !inst.op.zeroes_high_half(target)),
    }
}

fn read_by_memory(inst: &Inst, role: Role, target: Target, reads: &mut Touched) {
    let info = inst.op.info();
    let reaches_lds = role == Role::Generic || (info.format == Format::Ds && (info.loads() || info.stores()));
    if reaches_lds && target.lds_needs_m0() {
        reads.scalar |= M0;
    }
    if matches!(info.format, Format::Flat | Format::Scratch) && target.has_flat_scratch_sgprs() {
        reads.scalar |= FLAT_SCRATCH;
    }
    if inst.form == Form::ScatteredAddress {
        let more = inst.mods.more_addresses.iter().take(usize::from(inst.image_addresses()) - 1);
        more.for_each(|&vgpr| reads.insert(Operand::Vgpr(vgpr, 1)));
    }
}
