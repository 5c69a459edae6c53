//! One instruction of the machine IR.

use amdc_ir::{Access, Fence, Space};
use amdc_isa::{self as isa, Flags, Form, Mods, Op, OpInfo, Unit};

use super::{Bank, Reg};

/// Registers that must be consecutive; [`Kernel::regs`](super::Kernel::regs) lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuple {
    /// As bytes, so that an [`Operand`] has room for it in eight.
    start: [u8; 4],
    pub len: u8,
    pub bank: Bank,
}

impl Tuple {
    pub(super) fn new(start: usize, len: usize, bank: Bank) -> Tuple {
        Tuple { start: (start as u32).to_ne_bytes(), len: len as u8, bank }
    }

    #[inline]
    pub(super) fn places(self) -> std::ops::Range<usize> {
        let start = u32::from_ne_bytes(self.start) as usize;
        start..start + usize::from(self.len)
    }
}

/// What an instruction reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    #[default]
    None,
    Reg(Reg),
    Tuple(Tuple),
    /// A constant that is legal where it stands, a special register, or registers that have been allocated.
    Fixed(isa::Operand),
    /// A VGPR for code that runs in all lanes, whatever EXEC was. It is not in SSA form, and nothing else may use it.
    WaveTemp(u8),
}

impl Operand {
    #[inline]
    pub fn is_none(self) -> bool {
        matches!(self, Operand::None)
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<isa::Operand> for Operand {
    fn from(operand: isa::Operand) -> Operand {
        Operand::Fixed(operand)
    }
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A hardware instruction. `v_div_fmas_*` names the mask that it reads from VCC in `srcs[3]`.
    Op(Op),
    Fence(Fence),
    Barrier,
    /// Puts the address of this byte of the module's constant data in the SGPR pair `defs[0]`. Clobbers SCC.
    DataAddress(u32),
    /// Sets global-wave-sync resource 0 to the VGPR `srcs[0]`. Clobbers M0 and SCC.
    GwsInit,
    /// Ends the launch. `srcs[0]` is the address of the queue, on targets whose trap handler needs it.
    Trap,
    /// Within allocation: stores `srcs[0]` in this slot.
    Spill(u32),
    /// Within allocation: loads `defs[0]` from this slot.
    Reload(u32),
    /// Within allocation: `defs[0]` is the undefined argument for this parameter.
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
    pub const ANYWHERE: u16 = 0;

    /// Whether a write through one may change what the other sees.
    pub fn may_overlap(self, other: Memory) -> bool {
        let spaces_meet = self.space == other.space || self.space == Space::Flat || other.space == Space::Flat;
        let regions_meet = self.region == other.region || self.region.min(other.region) == Memory::ANYWHERE;
        spaces_meet && regions_meet && !self.access.invariant && !other.access.invariant
    }
}

/// An instruction. Its operands stand in the slots of [`isa::Inst`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub kind: Kind,
    pub form: Form,
    pub mods: Mods,
    pub defs: [Operand; 2],
    pub srcs: [Operand; 4],
    /// The value that `defs[0]`'s registers must hold beforehand. If the encoding has it as a source, it is that too.
    /// A buffer atomic's result may be narrower, and is then its first registers.
    pub old: Operand,
    /// The results may share no register with a source.
    pub early_clobber: bool,
    pub memory: Option<Memory>,
}

// Beyond this, every copy of one calls `memcpy`.
const _: () = assert!(size_of::<Inst>() <= 128);

impl Inst {
    /// An instruction in its native form, without modifiers.
    #[inline]
    pub fn new(op: Op, defs: &[Operand], srcs: &[Operand]) -> Inst {
        Inst::of_kind(Kind::Op(op), defs, srcs)
    }

    #[inline]
    pub fn of_kind(kind: Kind, defs: &[Operand], srcs: &[Operand]) -> Inst {
        fn padded<const N: usize>(given: &[Operand]) -> [Operand; N] {
            debug_assert!(given.len() <= N);
            std::array::from_fn(|index| given.get(index).copied().unwrap_or_default())
        }
        Inst {
            kind,
            form: Form::Native,
            mods: Mods::default(),
            defs: padded(defs),
            srcs: padded(srcs),
            old: Operand::None,
            early_clobber: false,
            memory: None,
        }
    }

    /// The hardware instruction, unless it is a pseudo-instruction.
    pub fn op(&self) -> Option<Op> {
        if let Kind::Op(op) = self.kind { Some(op) } else { None }
    }

    pub fn info(&self) -> Option<&'static OpInfo> {
        self.op().map(Op::info)
    }

    pub fn unit(&self) -> Option<Unit> {
        self.info().map(OpInfo::unit)
    }

    fn has(&self, flags: Flags) -> bool {
        self.info().is_some_and(|info| info.has(flags))
    }

    pub fn reads_scc(&self) -> bool {
        self.has(Flags::READS_SCC)
    }

    pub fn writes_scc(&self) -> bool {
        self.has(Flags::WRITES_SCC) || matches!(self.kind, Kind::DataAddress(_) | Kind::GwsInit)
    }

    /// Whether its encoding has no room to name a lane mask, so that those it reads and writes must be in VCC.
    #[inline]
    pub fn needs_vcc(&self) -> bool {
        let has_mask = |info: &OpInfo| info.mask_source.is_some() || info.mask_result.is_some();
        self.info().is_some_and(|info| has_mask(info) && (self.form != Form::Vop3 || info.has(Flags::READS_VCC)))
    }

    /// Whether it changes EXEC, M0 or the mode, waits, or works on a [`Operand::WaveTemp`]: nothing may move across it.
    #[inline]
    pub fn changes_state(&self) -> bool {
        // Most instructions only compute one virtual register.
        let only_computes = matches!(self.defs, [Operand::Reg(_) | Operand::Tuple(_), Operand::None])
            && !matches!(self.srcs[0], Operand::WaveTemp(_))
            && self.info().is_some_and(|info| info.unit() == Unit::Valu && !info.has(Flags::WRITES_EXEC));
        !only_computes && self.changes_state_in_some_way()
    }

    fn changes_state_in_some_way(&self) -> bool {
        let is_special = |def: &Operand| {
            use isa::Operand::*;
            matches!(def, Operand::WaveTemp(_) | Operand::Fixed(Exec | ExecLo | ExecHi | M0))
        };
        match self.kind {
            Kind::Op(op) => {
                let info = op.info();
                let sets_mode = info.format == isa::Format::Sopk && self.defs[0].is_none();
                let reads_time =
                    matches!(op, Op::s_memtime | Op::s_memrealtime | Op::s_getreg_b32 | Op::s_sendmsg_rtn_b64);
                info.unit() == Unit::Control
                    || info.has(Flags::WRITES_EXEC)
                    || sets_mode
                    || reads_time
                    || self.defs.iter().any(is_special)
                    || matches!(self.srcs[0], Operand::WaveTemp(_))
            }
            Kind::Fence(_) | Kind::Barrier | Kind::GwsInit | Kind::Trap => true,
            Kind::DataAddress(_) | Kind::Spill(_) | Kind::Reload(_) | Kind::Undefined(_) => false,
        }
    }

    /// Whether it may change memory.
    pub fn writes_memory(&self) -> bool {
        self.memory.is_some() && !self.srcs[isa::slot::DATA].is_none()
    }

    /// Whether it must run even if nothing reads its results.
    pub fn has_effect(&self) -> bool {
        match self.memory {
            Some(memory) => self.writes_memory() || !memory.access.is_plain(),
            None => self.changes_state(),
        }
    }
}
