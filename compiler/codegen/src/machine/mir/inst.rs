//! One instruction of the machine IR, as a kernel stores it and as passes see it.

use amdc_ir::{Access, Fence, Pos, Space, Wait};
use amdc_isa::{self as isa, Flags, Form, Mods, Op, OpInfo, Unit};

use super::{Constraint, Operand, Reg};

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A hardware instruction. `v_div_fmas_*` names the mask that it reads from VCC in source 3.
    /// A load into LDS names its place there as its data, and is asynchronous if its `imm` is 1. A tied source may be
    /// left out if its value does not matter.
    Op(Op),
    Fence(Fence),
    Barrier,
    /// The program's own wait. Like a fence it keeps accesses on their sides.
    Wait(Wait),
    /// Closes a group of asynchronous loads into LDS.
    AsyncMark,
    /// No instruction. Only the kinds in this mask of LLVM's `sched.barrier` are moved across it.
    SchedulingBarrier(u16),
    /// Puts the address of one of [`Kernel::symbols`](super::Kernel::symbols) in an SGPR pair. Clobbers SCC.
    DataAddress(u32),
    /// Sends this message with an SGPR's value, which goes through M0.
    SendMessage(u16),
    /// Sets global-wave-sync resource 0 to a VGPR. Clobbers M0 and SCC.
    GwsInit,
    /// Inline assembly. Clobbers SCC and VCC.
    Assembly {
        /// Its place in [`Kernel::assemblies`](super::Kernel::assemblies).
        index: u32,
        /// It does more than compute its results.
        has_effect: bool,
    },
    /// Ends the launch. Its source is the address of the queue, on targets whose trap handler needs it.
    Trap,
    /// Calls the kernel's function of this number. Its arguments and its results are tuples from v0. Clobbers SCC.
    Call(u32),
    /// No instruction: a function's results, as a tuple from v0.
    Results,
    /// Puts the place of this byte of a function's frame in the SGPR that is kept for that.
    FarFramePlace(u32),
    /// Within allocation: copies registers to slots.
    Spill,
    /// Within allocation: copies slots to registers.
    Reload,
    /// Within allocation: its result is the place of the undefined argument for this parameter.
    Undefined(Reg),
}

/// What a load, a store or an atomic touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    /// `invariant` is set whenever nothing in the kernel can write there.
    pub access: Access,
    pub space: Space,
    /// Accesses of different regions never overlap, unless one is [`Memory::ANYWHERE`].
    pub region: u16,
}

impl Memory {
    pub const ANYWHERE: u16 = crate::middle::analysis::ANYWHERE;

    /// Whether a write through one may change what the other sees.
    pub fn may_overlap(self, other: Memory) -> bool {
        let spaces_meet = self.space == other.space || self.space == Space::Flat || other.space == Space::Flat;
        let regions_meet = self.region == other.region || self.region.min(other.region) == Memory::ANYWHERE;
        spaces_meet && regions_meet && !self.access.invariant && !other.access.invariant
    }
}

/// What most instructions do without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub mods: Mods,
    pub memory: Option<Memory>,
}

/// An instruction as it is stored. Its operands and details lie in the kernel's pools.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub form: Form,
    /// Where the user wrote what it was made from.
    pub pos: Pos,
    /// The place of its first result in the pool. The others follow, and then the sources.
    pub(super) operands: u32,
    pub(super) defs: u8,
    pub(super) srcs: u8,
    /// Whether any operand has a constraint.
    pub(super) is_constrained: bool,
    pub(super) changes_state: bool,
    /// 0 for none.
    pub(super) details: u32,
}

const _: () = assert!(size_of::<Inst>() <= 28);

impl Inst {
    /// The hardware instruction, unless it is a pseudo-instruction.
    #[inline]
    pub fn op(&self) -> Option<Op> {
        if let Kind::Op(op) = self.kind { Some(op) } else { None }
    }

    #[inline]
    pub fn info(&self) -> Option<&'static OpInfo> {
        self.op().map(Op::info)
    }

    #[inline]
    pub fn unit(&self) -> Option<Unit> {
        self.info().map(OpInfo::unit)
    }

    #[inline]
    pub fn has(&self, flags: Flags) -> bool {
        self.info().is_some_and(|info| info.has(flags))
    }

    #[inline]
    pub fn reads_scc(&self) -> bool {
        self.has(Flags::READS_SCC)
    }

    #[inline]
    pub fn writes_scc(&self) -> bool {
        self.has(Flags::WRITES_SCC)
            || matches!(self.kind, Kind::DataAddress(_) | Kind::GwsInit | Kind::Assembly { .. } | Kind::Call(_))
    }

    /// Whether its encoding has no room to name a lane mask, so that those it reads and writes must be in VCC.
    #[inline]
    pub fn needs_vcc(&self) -> bool {
        let has_mask = |info: &OpInfo| info.mask_source.is_some() || info.mask_result.is_some();
        self.info().is_some_and(|info| has_mask(info) && (self.form != Form::Vop3 || info.has(Flags::READS_VCC)))
    }

    /// The lane mask that it reads, as a slot of its sources, and the one that it writes, as a slot of its results.
    #[inline]
    pub fn mask_slots(&self) -> (Option<usize>, Option<usize>) {
        self.info().map_or((None, None), |info| (info.mask_source.map(usize::from), info.mask_result.map(usize::from)))
    }

    /// Whether it changes EXEC, M0 or the mode, waits, or works on a [`Operand::WaveTemp`]: nothing may move across it.
    #[inline]
    pub fn changes_state(&self) -> bool {
        self.changes_state
    }

    /// Whether any of its operands has a [`Constraint`].
    #[inline]
    pub fn is_constrained(&self) -> bool {
        self.is_constrained
    }
}

/// See [`Inst::changes_state`].
#[inline]
pub(super) fn changes_state(kind: Kind, defs: &[Operand], srcs: &[Operand]) -> bool {
    let is_special = |def: &Operand| {
        use isa::Operand::*;
        matches!(def, Operand::WaveTemp(_) | Operand::WaveSum { .. } | Operand::Fixed(Exec | ExecLo | ExecHi | M0))
    };
    match kind {
        Kind::Op(op) => {
            let info = op.info();
            let sets_mode = info.format == isa::Format::Sopk && defs.is_empty();
            let reads_time = matches!(op, Op::s_memtime | Op::s_memrealtime | Op::s_getreg_b32 | Op::s_sendmsg_rtn_b64);
            info.unit() == Unit::Control
                || info.has(Flags::WRITES_EXEC)
                || sets_mode
                || reads_time
                || defs.iter().any(is_special)
                || matches!(srcs, [Operand::WaveTemp(_) | Operand::WaveSum { .. }, ..])
        }
        Kind::Fence(_)
        | Kind::Barrier
        | Kind::Wait(_)
        | Kind::AsyncMark
        | Kind::SchedulingBarrier(_)
        | Kind::GwsInit
        | Kind::SendMessage(_)
        | Kind::Call(_)
        | Kind::Results
        | Kind::FarFramePlace(_)
        | Kind::Trap => true,
        Kind::Assembly { has_effect, .. } => has_effect,
        Kind::DataAddress(_) | Kind::Spill | Kind::Reload | Kind::Undefined(_) => false,
    }
}

/// An instruction with its operands. They stand in the slots of [`isa::Inst`], and a tied source comes after those.
#[derive(Clone, Copy)]
pub struct InstRef<'a> {
    pub(super) inst: &'a Inst,
    pub defs: &'a [Operand],
    pub srcs: &'a [Operand],
    pub(super) constraints: &'a [Constraint],
    pub(super) details: &'a [Details],
}

impl std::ops::Deref for InstRef<'_> {
    type Target = Inst;

    #[inline]
    fn deref(&self) -> &Inst {
        self.inst
    }
}

impl<'a> InstRef<'a> {
    #[inline]
    pub fn def(self, slot: usize) -> Operand {
        self.defs.get(slot).copied().unwrap_or_default()
    }

    /// The source in a slot of the encoding.
    #[inline]
    pub fn src(self, slot: usize) -> Operand {
        self.encoded_srcs().get(slot).copied().unwrap_or_default()
    }

    /// The sources before the tied ones.
    #[inline]
    pub fn encoded_srcs(self) -> &'a [Operand] {
        &self.srcs[..self.srcs.len() - if self.is_constrained { self.ties().count() } else { 0 }]
    }

    #[inline]
    pub fn def_constraint(self, slot: usize) -> Constraint {
        if self.is_constrained { self.constraints[self.operands as usize + slot] } else { Constraint::Any }
    }

    #[inline]
    pub fn src_constraint(self, slot: usize) -> Constraint {
        self.def_constraint(self.defs.len() + slot)
    }

    /// The slot of each result that is tied, with the value that its registers must hold beforehand.
    #[inline]
    pub fn ties(self) -> impl Iterator<Item = (usize, Operand)> + 'a {
        let slots = 0..if self.is_constrained { self.srcs.len() } else { 0 };
        slots.filter_map(move |slot| match self.src_constraint(slot) {
            Constraint::Tied(def) => Some((def.into(), self.srcs[slot])),
            _ => None,
        })
    }

    /// What is tied to the result in `slot`, if anything.
    #[inline]
    pub fn tied_to(self, slot: usize) -> Operand {
        self.ties().find(|&(def, _)| def == slot).map_or(Operand::None, |(_, source)| source)
    }

    #[inline]
    pub fn mods(self) -> &'a Mods {
        &self.details[self.inst.details as usize].mods
    }

    #[inline]
    pub fn memory(self) -> Option<Memory> {
        if self.inst.details == 0 { None } else { self.details[self.inst.details as usize].memory }
    }

    /// Whether it may change memory.
    #[inline]
    pub fn writes_memory(self) -> bool {
        self.memory().is_some() && !self.src(isa::slot::DATA).is_none()
    }

    /// Whether it must run even if nothing reads its results.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self.memory() {
            Some(memory) => self.writes_memory() || !memory.access.is_plain(),
            None => self.changes_state(),
        }
    }

    /// The dwords that it makes, if all that it does is to move a constant.
    #[inline]
    pub fn constant(self) -> Option<[u32; 2]> {
        let [Operand::Fixed(source)] = *self.srcs else { return None };
        let ty = match self.kind {
            Kind::Op(Op::v_mov_b32 | Op::s_mov_b32 | Op::v_accvgpr_write_b32) => isa::Type::B32,
            Kind::Op(Op::v_mov_b64 | Op::s_mov_b64) => isa::Type::B64,
            _ => return None,
        };
        let is_plain = matches!(self.form, Form::Native | Form::Vop3) && self.mods().neg | self.mods().abs == 0;
        let bits = source.value(ty).filter(|_| is_plain && !self.is_constrained)?;
        Some([bits as u32, (bits >> 32) as u32])
    }

    /// In the lane's graph: whether it starts whole-wave code (true) or ends it (false).
    #[inline]
    pub fn switches_all_lanes(self) -> Option<bool> {
        let restores = matches!(self.def(0), Operand::Fixed(isa::Operand::Exec | isa::Operand::ExecLo));
        (restores || self.has(Flags::WRITES_EXEC)).then_some(!restores)
    }
}
