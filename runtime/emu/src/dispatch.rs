//! A running launch: workgroups come and go on one compute unit, and the wave that is ready first issues next.
//!
//! So the waves interleave as the cycle model has it, always in the same way, and none can starve another. Most
//! instructions concern their own wave alone. Those run ahead in bursts, which is quicker, and have their turns later.

use std::sync::Arc;

use amdc_isa::Target;
use amdc_isa::code_object::Kernel;

use crate::alu::Lanes;
use crate::check::history::Histories;
use crate::effects::{Effects, bits, row_name, sgpr_name};
use crate::exec::{Context, Flow, Workgroup};
use crate::fault::{Outcome, fault};
use crate::hardware::Hardware;
use crate::memory::Buffer;
use crate::program::Program;
use crate::setup::Setup;
use crate::spaces::{Footprint, Global};
use crate::timing::{ComputeUnit, Pending, RUN_AHEAD, TAKEN_BRANCH};
use crate::turns::{MAX_WAVES, Turns};
use crate::wave::{State, Wave, lanes};
use crate::{Fault, Launch, Memory, Site, TracedWave};

/// After this many polls without a change to memory, the resident workgroups are taken to wait for another.
const PATIENCE: u32 = 2000;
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
    turns: Turns,
    histories: Histories,
    /// Of the instruction that is running.
    pc: u64,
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
            turns: Turns::new(setup.waves_per_group(&hardware)),
            hardware,
            setup,
            unit,
            slots: Vec::new(),
            histories: Histories::new(),
            pc: 0,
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
        self.histories.collect(self.slots.iter_mut().flat_map(|group| &mut group.waves).map(|wave| &mut wave.history));
        self.interrupts_host = false;
        while self.fault.is_none() && !self.interrupts_host && pause.is_none_or(|pause| self.steps_left > pause) {
            let Some((ready, slot, index)) = self.catch_up() else {
                self.fault = self.deadlock();
                return self.fault.clone().map_or_else(|| Ok(Some(self.stats.clone())), Err);
            };
            if let Err(fault) = self.take_turn(memory, slot, index, ready) {
                self.fault = Some(self.locate(fault, slot, index, self.pc));
            }
            if self.footprint.polls > PATIENCE {
                // A real GPU has more compute units, where the workgroup that these wait for would be running.
                self.footprint.polls = 0;
                if self.slots.len() * self.setup.waves_per_group(&self.hardware) < MAX_WAVES {
                    self.admit(self.slots.len(), ready);
                }
            }
        }
        self.fault.clone().map_or(Ok(None), Err)
    }

    /// Gives the instructions that have run ahead their turns, until it is that of one that has not.
    #[inline(never)]
    fn catch_up(&mut self) -> Option<(u64, usize, usize)> {
        let (slots, usages) = (&mut self.slots[..], &self.program.usages[..]);
        loop {
            let (ready, slot, index) = self.turns.first()?;
            let agenda = &mut slots[slot].waves[index].agenda;
            if agenda.is_done() {
                return Some((ready, slot, index));
            }
            self.turns.set(slot, index, Some(agenda.advance(ready, true, usages, &mut self.unit)));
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
        self.turns.reach(slot);
        for wave in &mut waves {
            wave.agenda.simd = self.unit.add_wave();
            self.turns.set(slot, wave.index as usize, Some(now));
        }
        self.stats.waves += waves.len() as u64;
        let group = Resident { id, shared: Workgroup::new(self.setup.lds_bytes, waves.len()), waves };
        match self.slots.get_mut(slot) {
            Some(free) => *free = group,
            None => self.slots.push(group),
        }
    }

    /// Runs a wave's next instruction, if its operands are there, and then the private ones that follow it.
    #[inline(never)]
    fn take_turn(&mut self, memory: &mut Memory, slot: usize, index: usize, ready: u64) -> Outcome {
        let Resident { id, waves, shared } = &mut self.slots[slot];
        let (wave, hardware) = (&mut waves[index], &self.hardware);
        self.pc = wave.pc;
        let mut number = self.program.fetch(wave.pc, hardware)?;
        let operands_at = wave.agenda.operands_at(&self.program.usages[number as usize]);
        if operands_at > ready {
            self.turns.set(slot, index, Some(operands_at));
            return Ok(());
        }
        let is_traced = self.traced == Some(TracedWave { workgroup: *id, wave: wave.index });
        let now = wave.agenda.issue(&self.program.usages[number as usize], ready, &mut self.unit);
        wave.agenda.clear();
        let mut next = now;
        for ahead in 0..RUN_AHEAD {
            let (steps, pc) = (&self.program.steps, wave.pc);
            let step = &steps[number as usize];
            if ahead > 0 && !step.is_private {
                break;
            }
            if self.steps_left == 0 {
                return fault!(StepLimit, "the launch is still running after {} instructions", self.step_limit);
            }
            self.steps_left -= 1;
            self.stats.instructions += u64::from(step.counted);
            if wave.counters.concerns(step.files) {
                wave.counters.check(&step.effects)?;
            }
            self.histories.step(&mut wave.history, steps, number, hardware)?;

            wave.pc += u64::from(step.size);
            let flow = match step.shortcut.run(wave, &mut self.lanes, hardware) {
                Some(flow) => flow,
                None => {
                    let global = Global { memory, own: &self.setup.buffers, footprint: &mut self.footprint };
                    let (lanes, gws_init) = (&mut *self.lanes, &mut self.stats.gws_init);
                    Context { wave, group: shared, global, hardware, step, lanes, now, gws_init }.interpret()?
                }
            };
            if is_traced {
                self.trace += &trace_line(&self.program, pc, wave, &step.effects, hardware);
            }
            let (mut delay, mut until) = (u32::from(step.cost.issue), 0);
            match flow {
                Flow::Next => {}
                Flow::Stall(end) => until = end,
                Flow::Jump(target) => (wave.pc, delay) = (target, TAKEN_BRANCH),
                Flow::Interrupt => self.interrupts_host = true,
                Flow::Barrier { wait } => {
                    if wait {
                        wave.state = State::Blocked(pc);
                    }
                    self.turns.set(slot, index, (!wait).then_some(now + u64::from(delay)));
                    self.release(slot, now + u64::from(delay));
                    return Ok(());
                }
                Flow::End => {
                    self.turns.set(slot, index, None);
                    self.end(slot, index, now + u64::from(delay));
                    return Ok(());
                }
            }
            if ahead == 0 {
                next = until.max(now + u64::from(delay));
            } else if step.counted {
                wave.agenda.push(Pending { number, delay, until });
            }
            self.pc = wave.pc;
            number = self.program.fetch(wave.pc, hardware)?;
        }
        self.turns.set(slot, index, Some(wave.agenda.advance(next, false, &self.program.usages, &mut self.unit)));
        Ok(())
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
                self.turns.set(slot, wave.index as usize, Some(now));
            }
        }
    }

    fn end(&mut self, slot: usize, index: usize, now: u64) {
        let waves = &mut self.slots[slot].waves;
        waves[index].state = State::Ended;
        self.stats.cycles = self.stats.cycles.max(now).max(waves[index].counters.drained_at());
        self.unit.remove_wave(waves[index].agenda.simd);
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

#[cold]
fn trace_line(program: &Program, pc: u64, wave: &Wave, effects: &Effects, hardware: &Hardware) -> String {
    let text = program.text(pc, hardware).unwrap_or_default();
    format!("{:6x}  {text}{}\n", effects.address, results(wave, effects, hardware))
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
