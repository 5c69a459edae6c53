//! The immediates of the instructions that wait: for memory counters, for ALU dependencies, and as a hint.
//!
//! Packing never weakens a wait: a count too large for its field is one that the counter cannot exceed.

use crate::{Generation, Inst, Op, Operand, Target};

/// For each memory counter, how many operations may stay outstanding. The default waits for nothing.
///
/// The fields are gfx12's counters. Before gfx12, `ds` and `km` are both `lgkmcnt`, and `load` and `sample` are both
/// `vmcnt`; before gfx10, so is `store`. Packing takes the smallest, and unpacking sets them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wait {
    /// Vector memory loads, and atomics that return.
    pub load: Option<u8>,
    /// Vector memory stores, and atomics that do not return.
    pub store: Option<u8>,
    /// Loads through a sampler.
    pub sample: Option<u8>,
    /// LDS and GDS.
    pub ds: Option<u8>,
    /// Scalar memory and messages.
    pub km: Option<u8>,
    /// Exports, and GDS reading its data.
    pub exp: Option<u8>,
}

fn stricter(a: Option<u8>, b: Option<u8>) -> Option<u8> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}

/// A count in a field whose largest value waits for nothing.
fn to_field(count: Option<u8>, limit: u8) -> u16 {
    count.map_or(limit, |count| count.min(limit)).into()
}

fn from_field(bits: u16, limit: u8) -> Option<u8> {
    Some(bits as u8 & limit).filter(|&count| count < limit)
}

impl Wait {
    /// The most that `load`, `store` and `sample` count to.
    pub const fn vector_limit(target: Target) -> u8 {
        if matches!(target.generation(), Generation::Gfx8) { 15 } else { 63 }
    }

    /// The most that `ds` counts to.
    pub const fn ds_limit(target: Target) -> u8 {
        if target.has_store_counter() { 63 } else { 15 }
    }

    /// The most that `km` counts to.
    pub const fn km_limit(target: Target) -> u8 {
        if target.has_split_counters() { 31 } else { Wait::ds_limit(target) }
    }

    /// The most that `exp` counts to.
    pub const EXP_LIMIT: u8 = 7;

    /// Waits for what either does.
    pub fn and(self, other: Wait) -> Wait {
        Wait {
            load: stricter(self.load, other.load),
            store: stricter(self.store, other.store),
            sample: stricter(self.sample, other.sample),
            ds: stricter(self.ds, other.ds),
            km: stricter(self.km, other.km),
            exp: stricter(self.exp, other.exp),
        }
    }

    /// The immediate of `s_waitcnt`, which from gfx10 leaves `store` out.
    pub fn pack(self, target: Target) -> u16 {
        let loads = stricter(self.load, self.sample);
        let vm = if target.has_store_counter() { loads } else { stricter(loads, self.store) };
        let vm = to_field(vm, Wait::vector_limit(target));
        let lgkm = to_field(stricter(self.ds, self.km), Wait::ds_limit(target));
        let exp = to_field(self.exp, Wait::EXP_LIMIT);
        if target.generation() >= Generation::Gfx11 {
            vm << 10 | lgkm << 4 | exp
        } else {
            vm >> 4 << 14 | lgkm << 8 | exp << 4 | vm & 15
        }
    }

    /// The inverse of [`Wait::pack`].
    pub fn unpack(imm: u16, target: Target) -> Wait {
        let (vm, lgkm, exp) = if target.generation() >= Generation::Gfx11 {
            (imm >> 10, imm >> 4, imm)
        } else {
            (imm >> 14 << 4 | imm & 15, imm >> 8, imm >> 4)
        };
        let (load, ds) = (from_field(vm, Wait::vector_limit(target)), from_field(lgkm, Wait::ds_limit(target)));
        let store = load.filter(|_| !target.has_store_counter());
        Wait { load, store, sample: load, ds, km: ds, exp: from_field(exp, Wait::EXP_LIMIT) }
    }

    /// The fewest instructions that wait for this on the target; none if it waits for nothing.
    pub fn insts(self, target: Target) -> impl Iterator<Item = Inst> {
        self.steps(target).into_iter().flatten().map(|(op, imm)| {
            let mut inst = Inst::with_imm(op, imm);
            inst.srcs[0] = if op == Op::s_waitcnt_vscnt { Operand::Null } else { Operand::None };
            inst
        })
    }

    /// The number of [`Wait::insts`].
    pub fn inst_count(self, target: Target) -> usize {
        self.steps(target).iter().flatten().count()
    }

    /// Each instruction, with its immediate.
    fn steps(self, target: Target) -> [Option<(Op, u16)>; 6] {
        let single =
            |op, count: Option<u8>, limit| count.filter(|&count| count < limit).map(|count| (op, u16::from(count)));
        let limit = Wait::vector_limit(target);
        if !target.has_split_counters() {
            let imm = self.pack(target);
            let store = single(Op::s_waitcnt_vscnt, self.store.filter(|_| target.has_store_counter()), limit);
            return [
                (imm != Wait::default().pack(target)).then_some((Op::s_waitcnt, imm)),
                store,
                None,
                None,
                None,
                None,
            ];
        }
        let mut load = single(Op::s_wait_loadcnt, self.load, limit);
        let mut store = single(Op::s_wait_storecnt, self.store, limit);
        let mut ds = single(Op::s_wait_dscnt, self.ds, Wait::ds_limit(target));
        for (step, op) in [(&mut load, Op::s_wait_loadcnt_dscnt), (&mut store, Op::s_wait_storecnt_dscnt)] {
            if let Some(step) = step
                && let Some((_, ds)) = ds.take()
            {
                *step = (op, step.1 << 8 | ds);
            }
        }
        let km = single(Op::s_wait_kmcnt, self.km, Wait::km_limit(target));
        let sample = single(Op::s_wait_samplecnt, self.sample, limit);
        [load, store, sample, ds, km, single(Op::s_wait_expcnt, self.exp, Wait::EXP_LIMIT)]
    }

    /// Whether it waits for nothing.
    #[inline]
    pub fn is_none(&self) -> bool {
        self.load.is_none()
            & self.store.is_none()
            & self.sample.is_none()
            & self.ds.is_none()
            & self.km.is_none()
            & self.exp.is_none()
    }

    /// What an instruction waits for, if it is a wait on these counters with a constant count.
    pub fn of(inst: &Inst, target: Target) -> Option<Wait> {
        let (imm, nothing) = (inst.mods.imm, Wait::default());
        let vector = |bits| from_field(bits, Wait::vector_limit(target));
        let ds = from_field(imm, Wait::ds_limit(target));
        Some(match inst.op {
            _ if !matches!(inst.srcs[0], Operand::None | Operand::Null) => return None,
            Op::s_waitcnt => Wait::unpack(imm, target),
            Op::s_waitcnt_vmcnt => Wait { load: vector(imm), sample: vector(imm), ..nothing },
            Op::s_wait_loadcnt => Wait { load: vector(imm), ..nothing },
            Op::s_wait_samplecnt => Wait { sample: vector(imm), ..nothing },
            Op::s_waitcnt_vscnt | Op::s_wait_storecnt => Wait { store: vector(imm), ..nothing },
            Op::s_waitcnt_expcnt | Op::s_wait_expcnt => Wait { exp: from_field(imm, Wait::EXP_LIMIT), ..nothing },
            Op::s_waitcnt_lgkmcnt => Wait { ds, km: ds, ..nothing },
            Op::s_wait_dscnt => Wait { ds, ..nothing },
            Op::s_wait_kmcnt => Wait { km: from_field(imm, Wait::km_limit(target)), ..nothing },
            Op::s_wait_loadcnt_dscnt => Wait { load: vector(imm >> 8), ds, ..nothing },
            Op::s_wait_storecnt_dscnt => Wait { store: vector(imm >> 8), ds, ..nothing },
            Op::s_wait_idle => {
                Wait { load: Some(0), store: Some(0), sample: Some(0), ds: Some(0), km: Some(0), exp: Some(0) }
            }
            _ => return None,
        })
    }
}

/// The immediate of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`. The default waits for nothing.
///
/// Waits combine by the smaller count and by "or" of the flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AluWait {
    /// VALU writes of VGPRs that may stay outstanding.
    pub va_vdst: Option<u8>,
    /// VALU writes of SGPRs that may stay outstanding.
    pub va_sdst: Option<u8>,
    /// Vector memory instructions that may still have registers to read.
    pub vm_vsrc: Option<u8>,
    /// Waits for VALU reads of SGPRs.
    pub va_ssrc: bool,
    /// Waits for VALU writes of VCC.
    pub va_vcc: bool,
    /// Waits for SALU writes of SGPRs.
    pub sa_sdst: bool,
}

/// The bit of a counter that we never wait for.
pub(crate) const HOLD_COUNT: u16 = 0x80;

impl AluWait {
    /// The immediate.
    pub fn pack(self) -> u16 {
        let counts = to_field(self.va_vdst, 15) << 12 | to_field(self.va_sdst, 7) << 9 | to_field(self.vm_vsrc, 7) << 2;
        counts | u16::from(!self.va_ssrc) << 8 | HOLD_COUNT | u16::from(!self.va_vcc) << 1 | u16::from(!self.sa_sdst)
    }

    /// The inverse of [`AluWait::pack`].
    pub fn unpack(imm: u16) -> AluWait {
        AluWait {
            va_vdst: from_field(imm >> 12, 15),
            va_sdst: from_field(imm >> 9, 7),
            vm_vsrc: from_field(imm >> 2, 7),
            va_ssrc: imm >> 8 & 1 == 0,
            va_vcc: imm >> 1 & 1 == 0,
            sa_sdst: imm & 1 == 0,
        }
    }
}

/// What `s_delay_alu` tells an instruction to wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dependency {
    /// Nothing.
    #[default]
    None,
    /// The VALU instruction that many back, 1 to 4.
    Valu(u8),
    /// The transcendental instruction that many back, 1 to 3.
    Transcendental(u8),
    /// One cycle, for an accumulating multiply-add.
    Accumulator,
    /// That many cycles for the SALU, 1 to 3.
    Salu(u8),
}

impl Dependency {
    /// Its code. A dependency further back than any code reaches has been met.
    fn pack(self) -> u16 {
        u16::from(match self {
            Dependency::Valu(back @ 1..=4) => back,
            Dependency::Transcendental(back @ 1..=3) => 4 + back,
            Dependency::Accumulator => 8,
            Dependency::Salu(cycles @ 1..) => 8 + cycles.min(3),
            _ => 0,
        })
    }

    fn unpack(bits: u16) -> Dependency {
        match bits as u8 & 15 {
            code @ 1..=4 => Dependency::Valu(code),
            code @ 5..=7 => Dependency::Transcendental(code - 4),
            8 => Dependency::Accumulator,
            code @ 9..=11 => Dependency::Salu(code - 8),
            _ => Dependency::None,
        }
    }
}

/// The immediate of `s_delay_alu`, a hint that changes no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Delay {
    /// What the next instruction waits for.
    pub first: Dependency,
    /// How many instructions after that one `second` applies to, 0 to 5.
    pub skip: u8,
    /// What that instruction waits for.
    pub second: Dependency,
}

impl Delay {
    /// The immediate. A `second` that is out of reach is left out.
    pub fn pack(self) -> u16 {
        self.first.pack() | if self.skip <= 5 { u16::from(self.skip) << 4 | self.second.pack() << 7 } else { 0 }
    }

    /// The inverse of [`Delay::pack`].
    pub fn unpack(imm: u16) -> Delay {
        Delay { first: Dependency::unpack(imm), skip: imm as u8 >> 4 & 7, second: Dependency::unpack(imm >> 7) }
    }
}
