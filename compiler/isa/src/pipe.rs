//! The columns of the table that say where an instruction runs, for how long, and by which rules others wait for it.
//!
//! The figures of the vector ALU are those of LLVM's `SISchedule.td`. Those of matrix instructions are AMD's.

use crate::{Element, Flags, Kind, Matrix, Op, Revision, Target, Type, Unit, WaveSize};

/// What an instruction keeps busy. The first four exist once for each SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pipe {
    /// The vector ALU.
    Valu,
    /// From RDNA, the unit for f16 and f32 transcendentals.
    Transcendental,
    /// The matrix core.
    Matrix,
    /// The scalar ALU.
    Salu,
    /// Branches, waits and hints, which wait for no pipe.
    Control,
    /// Scalar memory.
    Smem,
    /// The local data share.
    Lds,
    /// Vector memory.
    Vmem,
}

impl Pipe {
    /// How many there are.
    pub const COUNT: usize = Pipe::Vmem as usize + 1;
}

/// The vector ALU instructions that take the same time as each other on every target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rate {
    Plain,
    Convert,
    Wide,
    IntMul,
    Trans,
    Double,
    DoubleAdd,
    DoubleConvert,
    DoubleTrans,
}

impl Rate {
    pub(crate) const fn of(op: Op, flags: Flags, def: Type, source: Type) -> Rate {
        let is_f64 = matches!(def, Type::F64) || matches!(source, Type::F64);
        let (converts, is_trans) = (flags.intersects(Flags::CONVERTS), flags.intersects(Flags::TRANSCENDENTAL));
        match op {
            _ if is_trans && is_f64 => Rate::DoubleTrans,
            _ if is_trans => Rate::Trans,
            _ if flags.intersects(Flags::QUARTER_RATE) => Rate::IntMul,
            Op::v_fma_f64 | Op::v_fmac_f64 | Op::v_mul_f64 | Op::v_trig_preop_f64 => Rate::Double,
            Op::v_div_scale_f64 | Op::v_div_fmas_f64 | Op::v_div_fixup_f64 => Rate::Double,
            _ if is_f64 && converts => Rate::DoubleConvert,
            _ if is_f64 => Rate::DoubleAdd,
            _ if converts && !def.is_packed() => Rate::Convert,
            _ if matches!(def, Type::B64 | Type::I64) || matches!(source, Type::B64 | Type::I64) => Rate::Wide,
            _ => Rate::Plain,
        }
    }

    /// Before RDNA, how many times four cycles it takes; from RDNA, its latency in cycles.
    const fn figure(self, target: Target) -> u16 {
        use Revision::*;
        let figures: &[u8; 9] = match target.revision() {
            Gfx803 | Gfx900 | Gfx906 | Gfx908 => &[1, 4, 2, 4, 4, 16, 8, 4, 16],
            Gfx90a | Gfx942 | Gfx950 => &[1, 4, 1, 1, 4, 1, 1, 1, 4],
            Gfx1010 | Gfx1030 => &[5, 5, 6, 8, 10, 22, 22, 22, 24],
            Gfx1100 | Gfx1150 => &[5, 5, 6, 8, 10, 38, 38, 38, 40],
            Gfx1200 => &[5, 5, 6, 8, 9, 38, 38, 38, 40],
        };
        figures[self as usize] as u16
    }
}

/// The kinds of instruction that the hardware's rules on wait states tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HazardClass {
    /// Its [`Unit`] says it all.
    Plain,
    /// A transcendental.
    Transcendental,
    /// A dot product.
    Dot,
    /// An MFMA on the matrix core proper: all but the next two.
    Xdl,
    /// From gfx942, an MFMA on f32.
    Sgemm,
    /// An MFMA on f64.
    Dgemm,
    /// A WMMA.
    Wmma,
}

/// The time that an ALU instruction takes, in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// For how long its pipe takes nothing else.
    pub busy: u16,
    /// For how long a matrix instruction also keeps the vector ALU from others. Otherwise 0.
    pub holds_valu: u16,
    /// Until the wave may issue again.
    pub issue: u16,
    /// Until the result is there.
    pub latency: u16,
}

/// From RDNA, by how many cycles the vector ALU's latency exceeds the time for which it is held.
const DEPTH: u16 = 4;

impl Matrix {
    /// Its time on a target that has it.
    pub const fn timing(self, target: Target, wave: WaveSize) -> Timing {
        let busy = self.cycles(target);
        if target.has_pipelined_valu() {
            return Timing { busy, holds_valu: busy, issue: wave.mask_dwords() as u16, latency: busy + DEPTH };
        }
        let holds_valu = match self.hazard_class(target) {
            HazardClass::Xdl if matches!(target.revision(), Revision::Gfx908) => 8,
            HazardClass::Xdl => 4,
            _ => busy,
        };
        Timing { busy, holds_valu, issue: 4, latency: busy }
    }

    const fn hazard_class(self, target: Target) -> HazardClass {
        match (self.a, target.revision()) {
            _ if !target.has_agprs() => HazardClass::Wmma,
            (Element::F64, _) => HazardClass::Dgemm,
            (Element::F32, Revision::Gfx942 | Revision::Gfx950) => HazardClass::Sgemm,
            _ => HazardClass::Xdl,
        }
    }
}

impl Op {
    /// The pipe that runs it.
    #[inline]
    pub const fn pipe(self, target: Target) -> Pipe {
        match self.info().pipe {
            Pipe::Transcendental if !target.has_pipelined_valu() => Pipe::Valu,
            pipe => pipe,
        }
    }

    /// The turns for which it holds its pipe: of four cycles before RDNA, and from RDNA of one, for 32 lanes. Memory
    /// instructions count one. For `F8F6F4` this is the most; ask [`Matrix::resolved`] for the rest.
    #[inline]
    pub const fn passes(self, target: Target) -> u16 {
        self.timing(target, WaveSize::Wave32).busy / if target.has_pipelined_valu() { 1 } else { 4 }
    }

    /// Its time. A memory or control instruction gets that of its issue alone.
    #[inline]
    pub const fn timing(self, target: Target, wave: WaveSize) -> Timing {
        let info = self.info();
        let (busy, issue, latency) = match (info.kind, info.unit, target.has_pipelined_valu()) {
            (Kind::Matrix(matrix), ..) => return matrix.timing(target, wave),
            (_, Unit::Valu, false) => {
                let cycles = 4 * info.rate.figure(target);
                (cycles, cycles, cycles)
            }
            (_, Unit::Valu, true) => {
                let (figure, halves) = (info.rate.figure(target), wave.mask_dwords() as u16);
                match info.pipe {
                    Pipe::Transcendental => (4 * halves, halves, figure),
                    _ => ((figure - DEPTH) * halves, (figure - DEPTH) * halves, figure),
                }
            }
            (.., false) => (4, 4, 4),
            (.., true) => (1, 1, if info.defs[0].is_float() || info.srcs[0].is_float() { 4 } else { 2 }),
        };
        Timing { busy, holds_valu: 0, issue, latency }
    }

    /// Its class in the rules on wait states.
    #[inline]
    pub const fn hazard_class(self, target: Target) -> HazardClass {
        let info = self.info();
        match info.kind {
            Kind::Matrix(matrix) => matrix.hazard_class(target),
            _ if info.has(Flags::TRANSCENDENTAL) => HazardClass::Transcendental,
            _ if info.has(Flags::DOT) => HazardClass::Dot,
            _ => HazardClass::Plain,
        }
    }
}

pub(crate) const fn pipe_of(unit: Unit, kind: Kind, rate: Rate) -> Pipe {
    match (unit, kind, rate) {
        (_, Kind::Matrix(_), _) => Pipe::Matrix,
        (Unit::Valu, _, Rate::Trans) => Pipe::Transcendental,
        (Unit::Valu, ..) => Pipe::Valu,
        (Unit::Salu, ..) => Pipe::Salu,
        (Unit::Control, ..) => Pipe::Control,
        (Unit::Smem, ..) => Pipe::Smem,
        (Unit::Ds, ..) => Pipe::Lds,
        (Unit::Vmem, ..) => Pipe::Vmem,
    }
}
