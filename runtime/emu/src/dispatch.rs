//! A running launch: workgroups come and go on one compute unit, and the wave that is ready first issues next.
//!
//! So the waves interleave as the cycle model has it, always in the same way, and none can starve another.

use std::collections::BinaryHeap;
use std::fmt::Write;
use std::sync::Arc;

use amdc_isa::Target;
use amdc_isa::code_object::Kernel;

use crate::alu::Lanes;
use crate::effects::{Effects, bits, row_name, sgpr_name};
use crate::exec::{Context, Flow, Workgroup};
use crate::fault::{Outcome, fault};
use crate::hardware::Hardware;
use crate::memory::Buffer;
use crate::program::Program;
use crate::setup::Setup;
use crate::spaces::{Footprint, Global};
use crate::timing::{ComputeUnit, TAKEN_BRANCH};
use crate::wave::{State, Wave, lanes};
use crate::{Fault, Launch, Memory, Site, TracedWave};

/// After this many polls without a change to memory, the resident workgroups are taken to wait for another.
const PATIENCE: u32 = 2000;
/// The most waves that are resident even then.
const MAX_WAVES: usize = 4096;
/// The instructions that a launch runs before the next gets its turn.
const TURN: u64 = 1000;

/// What a launch cost. These are the figures of a model, not timings of hardware.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Wave instructions executed, less issue hints and alignment padding. A dual-issue pair is one.
    pub instructions: u64,
    /// The launch's time on one compute unit.
    pub cycles: u64,
    /// The waves that ran.
    pub waves: u64,
    /// The resource and the value of the last `ds_gws_init`.
    pub gws_init: Option<(u32, u32)>,
}

/// A wave's turn: the cycle at which it is ready, its workgroup's slot and its place there. They share one word
/// because comparing turns is much of the emulator's work. The earlier turn is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn(u64);

impl Turn {
    const INDEX_BITS: u32 = 5;
    const WAVE_BITS: u32 = Self::INDEX_BITS + MAX_WAVES.ilog2();

    fn new(cycle: u64, slot: usize, index: usize) -> Self {
        Self(!(cycle << Self::WAVE_BITS | (slot << Self::INDEX_BITS | index) as u64))
    }

    fn parts(self) -> (u64, usize, usize) {
        let wave = (!self.0 % (1 << Self::WAVE_BITS)) as usize;
        (!self.0 >> Self::WAVE_BITS, wave >> Self::INDEX_BITS, wave % (1 << Self::INDEX_BITS))
    }
}

struct Resident {
    id: [u32; 3],
    waves: Vec<Wave>,
    shared: Workgroup,
}

/// A launch that has been set up, and may have run for a while.
pub struct Dispatch {
    hardware: Hardware,
    setup: Setup,
    program: Program,
    unit: ComputeUnit,
    /// A workgroup whose waves have all ended leaves its slot to the next.
    slots: Vec<Resident>,
    turns: BinaryHeap<Turn>,
    next_group: Option<[u32; 3]>,
    footprint: Footprint,
    lanes: Box<Lanes>,
    steps_left: u64,
    step_limit: u64,
    traced: Option<TracedWave>,
    trace: String,
    interrupts_host: bool,
    stats: Stats,
    fault: Option<Fault>,
}

/// Runs launches side by side until all have ended, so that one may wait for what another writes.
pub fn run_together(memory: &mut Memory, mut launches: Vec<Dispatch>) -> Result<Vec<Stats>, Fault> {
    loop {
        let ended: Vec<_> = launches.iter_mut().map(|launch| launch.advance(memory, TURN)).collect::<Outcome<_>>()?;
        if let Some(stats) = ended.into_iter().collect() {
            return Ok(stats);
        }
    }
}

impl Dispatch {
    pub(crate) fn new(target: Target, kernel: &Kernel, base: u64, code: Arc<Buffer>, launch: &Launch) -> Outcome<Self> {
        let hardware = Hardware::new(target, kernel.descriptor, launch.newer_errata);
        let setup = Setup::new(&hardware, kernel, base, launch)?;
        let unit = ComputeUnit::new(&hardware);
        let resident = unit.resident_groups(&hardware, setup.waves_per_group(&hardware), setup.lds_bytes);
        let mut dispatch = Self {
            program: Program::new(code, base, &hardware),
            next_group: (!setup.groups.contains(&0)).then_some([0; 3]),
            hardware,
            setup,
            unit,
            slots: Vec::new(),
            turns: BinaryHeap::new(),
            footprint: Footprint::default(),
            lanes: Box::default(),
            steps_left: launch.step_limit,
            step_limit: launch.step_limit,
            traced: launch.trace,
            trace: String::new(),
            interrupts_host: false,
            stats: Stats::default(),
            fault: None,
        };
        (0..resident).for_each(|slot| dispatch.admit(slot, 0));
        Ok(dispatch)
    }

    /// Runs about `steps` more instructions, or up to an interrupt for the host. Gives the launch's figures once it has
    /// ended, and a fault ever after.
    pub fn advance(&mut self, memory: &mut Memory, steps: u64) -> Result<Option<Stats>, Fault> {
        let pause = self.steps_left.checked_sub(steps);
        // The next turn of the wave that has just had one.
        let mut again = None;
        self.interrupts_host = false;
        while self.fault.is_none() && !self.interrupts_host && pause.is_none_or(|pause| self.steps_left > pause) {
            let Some((ready, slot, index)) = self.earliest(again.take()).map(Turn::parts) else {
                self.fault = self.deadlock();
                return self.fault.clone().map_or_else(|| Ok(Some(self.stats.clone())), Err);
            };
            let pc = self.slots[slot].waves[index].pc;
            match self.step(memory, slot, index, ready) {
                Ok(cycle) => again = cycle.map(|cycle| Turn::new(cycle, slot, index)),
                Err(fault) => self.fault = Some(self.locate(fault, slot, index, pc)),
            }
            if self.footprint.polls > PATIENCE {
                // A real GPU has more compute units, where the workgroup that these wait for would be running.
                self.footprint.polls = 0;
                if self.slots.len() * self.setup.waves_per_group(&self.hardware) < MAX_WAVES {
                    self.admit(self.slots.len(), ready);
                }
            }
        }
        self.turns.extend(again);
        self.fault.clone().map_or(Ok(None), Err)
    }

    /// Adds a turn and takes the earliest, in one pass over the heap or none.
    #[inline]
    fn earliest(&mut self, added: Option<Turn>) -> Option<Turn> {
        let Some(added) = added else { return self.turns.pop() };
        match self.turns.peek_mut() {
            Some(mut first) if *first > added => Some(std::mem::replace(&mut *first, added)),
            _ => Some(added),
        }
    }

    /// Whether it has stopped at an interrupt, which asks the [`Host`](crate::Host) to serve it.
    pub fn interrupts_host(&self) -> bool {
        self.interrupts_host
    }

    /// The lines that the traced wave has added since the last call: each instruction, with what it wrote.
    pub fn take_trace(&mut self) -> String {
        std::mem::take(&mut self.trace)
    }

    /// Starts the next workgroup, if there is one, in a free or new slot.
    fn admit(&mut self, slot: usize, now: u64) {
        let Some(id @ [x, y, z]) = self.next_group else { return };
        let next = [[x + 1, y, z], [0, y + 1, z], [0, 0, z + 1]];
        self.next_group = (0..3).find(|&axis| next[axis][axis] < self.setup.groups[axis]).map(|axis| next[axis]);
        let mut waves = self.setup.waves(&self.hardware, id, slot);
        for wave in &mut waves {
            wave.simd = self.unit.add_wave();
            self.turns.push(Turn::new(now, slot, wave.index as usize));
        }
        self.stats.waves += waves.len() as u64;
        let group = Resident { id, shared: Workgroup::new(self.setup.lds_bytes, waves.len()), waves };
        match self.slots.get_mut(slot) {
            Some(free) => *free = group,
            None => self.slots.push(group),
        }
    }

    /// Gives a wave its turn: one instruction, if its operands are there. Returns the cycle of its next turn, unless
    /// it has ended or waits at a barrier.
    fn step(&mut self, memory: &mut Memory, slot: usize, index: usize, ready: u64) -> Outcome<Option<u64>> {
        let Resident { id, waves, shared } = &mut self.slots[slot];
        let (wave, hardware) = (&mut waves[index], &self.hardware);
        let number = self.program.fetch(wave.pc, hardware)?;
        let steps = &self.program.steps;
        let step = &steps[number as usize];
        let mut ready = ready;
        let operands_at = wave.scoreboard.operands_at(&step.registers);
        if operands_at > ready {
            if self.turns.peek().is_some_and(|next| *next > Turn::new(operands_at, slot, index)) {
                return Ok(Some(operands_at));
            }
            ready = operands_at;
        }
        if self.steps_left == 0 {
            return fault!(StepLimit, "the launch is still running after {} instructions", self.step_limit);
        }
        self.steps_left -= 1;
        self.stats.instructions += u64::from(step.counted);
        crate::check::before(wave, steps, number, hardware)?;

        let (pc, now) = (wave.pc, self.unit.issue(wave.simd, step.cost, ready));
        wave.pc += step.size;
        wave.scoreboard.record(&step.registers, now + u64::from(step.cost.latency));
        let global = Global { memory, own: &self.setup.buffers, footprint: &mut self.footprint };
        let (lanes, gws_init) = (&mut *self.lanes, &mut self.stats.gws_init);
        let flow = Context { wave, group: shared, global, hardware, step, lanes, now, gws_init }.execute()?;
        if self.traced == Some(TracedWave { workgroup: *id, wave: wave.index }) {
            let text = self.program.text(pc, hardware).unwrap_or_default();
            writeln!(self.trace, "{:6x}  {text}{}", step.effects.address, results(wave, &step.effects, hardware)).ok();
        }
        let next = now + u64::from(step.cost.issue);
        Ok(match flow {
            Flow::Next => Some(next),
            Flow::Interrupt => {
                self.interrupts_host = true;
                Some(next)
            }
            Flow::Stall(until) => Some(next.max(until)),
            Flow::Jump(target) => {
                wave.pc = target;
                Some(now + TAKEN_BRANCH)
            }
            Flow::Barrier { wait } => {
                if wait {
                    wave.state = State::Blocked(pc);
                }
                self.release(slot, next);
                (!wait).then_some(next)
            }
            Flow::End => {
                self.end(slot, index, next);
                None
            }
        })
    }

    /// Completes the workgroup's barrier if all its waves have signalled, and wakes those whose barrier is complete.
    fn release(&mut self, slot: usize, now: u64) {
        let Resident { waves, shared, .. } = &mut self.slots[slot];
        if waves.iter().all(|wave| wave.state == State::Ended || wave.signalled > shared.barriers) {
            shared.barriers += 1;
            shared.races.complete_barrier();
        }
        // A wave that is alone in its workgroup has no barrier to wait for.
        let alone = waves.len() == 1;
        for wave in waves.iter_mut().filter(|wave| matches!(wave.state, State::Blocked(_))) {
            if wave.passed < shared.barriers || alone {
                (wave.state, wave.passed) = (State::Running, wave.passed + 1);
                self.turns.push(Turn::new(now, slot, wave.index as usize));
            }
        }
    }

    fn end(&mut self, slot: usize, index: usize, now: u64) {
        let waves = &mut self.slots[slot].waves;
        waves[index].state = State::Ended;
        self.stats.cycles = self.stats.cycles.max(now).max(waves[index].counters.drained_at());
        self.unit.remove_wave(waves[index].simd);
        self.footprint.polls = 0;
        if waves.iter().all(|wave| wave.state == State::Ended) {
            self.admit(slot, now);
        } else {
            self.release(slot, now);
        }
    }

    /// With no wave left to run, the fault of one that has not ended.
    fn deadlock(&self) -> Option<Fault> {
        let mut waves =
            self.slots.iter().enumerate().flat_map(|(slot, group)| group.waves.iter().map(move |wave| (slot, wave)));
        waves.find_map(|(slot, wave)| {
            let State::Blocked(pc) = wave.state else { return None };
            let outcome: Outcome = fault!(Barrier, "the barrier cannot complete: no wave is left to signal it");
            outcome.err().map(|fault| self.locate(fault, slot, wave.index as usize, pc))
        })
    }

    fn locate(&self, fault: Fault, slot: usize, index: usize, pc: u64) -> Fault {
        let (address, instruction) = (self.program.address(pc), self.program.text(pc, &self.hardware));
        // Every call is one dword.
        let returns = self.slots[slot].waves[index].returns.iter();
        let callers = returns.rev().map(|&after| self.program.address(after - 4)).collect();
        let site = Site { address, instruction, callers, workgroup: self.slots[slot].id, wave: index as u32 };
        Fault { site: Some(Box::new(site)), ..fault }
    }
}

/// What an instruction has written: each SGPR, and the active lanes of each VGPR, just once if they are all the same.
fn results(wave: &Wave, effects: &Effects, hardware: &Hardware) -> String {
    let sgprs = bits(effects.sgpr_writes).map(|sgpr| format!("{}={:x}", sgpr_name(sgpr), wave.sgprs[sgpr]));
    let vgprs = effects.vgpr_writes.iter().flat_map(|span| span.rows()).map(|row| {
        let mut values: Vec<_> =
            lanes(wave.exec(hardware)).map(|lane| format!("{:x}", wave.vgprs[row][lane])).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
        format!("{}=[{}]", row_name(row, hardware.vgprs), values.join(" "))
    });
    let all: Vec<_> = sgprs.chain(vgprs).collect();
    if all.is_empty() { String::new() } else { format!("  ; {}", all.join(" ")) }
}
