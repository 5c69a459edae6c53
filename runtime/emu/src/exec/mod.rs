//! Executes one instruction, which has passed the checks, for one wave.

mod address;
mod atomic;
mod bulk;
mod control;
mod cross_lane;
mod formatted;
mod image;
mod memory;
mod narrow;
mod scalar;
mod shortcut;
mod tiles;

use amdc_isa::{Flags, Kind, Op};

pub(crate) use self::shortcut::Shortcut;
use crate::alu::{Lanes, Plan, Relative};
use crate::check::races::Races;
use crate::effects::{M0, Unit};
use crate::fault::{Outcome, fault};
use crate::hardware::Hardware;
use crate::memory::grow_with_junk;
use crate::program::Step;
use crate::spaces::Global;
use crate::wave::{Mode, Wave};

/// What the waves of a workgroup share.
pub(crate) struct Workgroup {
    lds: Vec<u8>,
    waves: usize,
    /// The barriers that have completed.
    pub barriers: u64,
    pub races: Races,
}

impl Workgroup {
    pub fn new(lds_bytes: u32, waves: usize) -> Self {
        let mut lds = Vec::new();
        grow_with_junk(&mut lds, lds_bytes as usize);
        lds.truncate(lds_bytes as usize);
        Self { lds, waves, barriers: 0, races: Races::default() }
    }
}

/// How a wave goes on.
pub(crate) enum Flow {
    Next,
    /// With the next instruction, but not before this cycle.
    Stall(u64),
    Jump(u64),
    /// It may have signalled the barrier, and perhaps waits for it.
    Barrier {
        wait: bool,
    },
    /// With the next instruction, once the host has seen its interrupt.
    Interrupt,
    End,
}

/// All that an instruction can reach. The wave's program counter is already past it.
pub(crate) struct Context<'a> {
    pub wave: &'a mut Wave,
    pub group: &'a mut Workgroup,
    pub global: Global<'a>,
    pub hardware: &'a Hardware,
    pub step: &'a Step,
    pub lanes: &'a mut Lanes,
    /// The cycle at which it issues.
    pub now: u64,
    pub gws_init: &'a mut Option<(u32, u32)>,
}

impl Context<'_> {
    /// The general way, for an instruction that has no [`Shortcut`] or has been turned away by it.
    #[inline(never)]
    pub fn interpret(&mut self) -> Outcome<Flow> {
        let step = self.step;
        match (step.effects.unit, step.inst.op.info().kind) {
            _ if !step.plans.is_empty() => {
                let relative = self.relative();
                Plan::run(&step.plans, self.wave, self.lanes, relative, self.hardware)?;
            }
            (Unit::Salu | Unit::Control, _) => return self.control(),
            (Unit::Valu, Kind::Matrix(_)) => {
                step.product.iter().for_each(|product| product.run(self.wave, &mut self.lanes.matrices));
            }
            (Unit::Valu, Kind::Convert(conversion)) => self.narrow_conversion(conversion)?,
            (Unit::Valu, _) if step.inst.op.info().has(Flags::DOT) => self.narrow_dot()?,
            (Unit::Valu, _) => self.cross_lane()?,
            (Unit::Smem, _) => self.scalar_memory()?,
            (Unit::Lds, Kind::Other) => self.crossbar()?,
            _ => self.vector_memory()?,
        }
        Ok(Flow::Next)
    }

    /// What M0 adds to the VGPRs of this instruction.
    #[inline]
    fn relative(&self) -> Relative {
        let m0 = self.wave.sgprs[M0] as usize;
        match self.step.inst.op {
            Op::v_movreld_b32 => [0, 0, 0, m0],
            Op::v_movrels_b32 => [m0, 0, 0, 0],
            Op::v_movrelsd_b32 => [m0, 0, 0, m0],
            _ if self.wave.mode.has(Mode::GPR_INDEX) => [12, 13, 14, 15].map(|bit| (m0 >> bit & 1) * (m0 & 0xff)),
            _ => [0; 4],
        }
    }

    /// The active lanes.
    fn exec(&self) -> u64 {
        self.wave.exec(self.hardware)
    }

    /// The value of a scalar source.
    fn source(&self, index: usize) -> u64 {
        self.wave.get(self.step.operands.srcs[index])
    }

    /// Writes a scalar result.
    fn set_result(&mut self, value: u64) {
        self.wave.set(self.step.operands.defs[0], value);
    }
}

fn unsupported<T>() -> Outcome<T> {
    fault!(Unsupported, "the emulator does not have this instruction")
}
