//! What the hazard checks remember of a wave's past instructions.
//!
//! Their verdict on an instruction, and what they remember after it, depend on nothing but that and the instruction.
//! Waves pass the same way again and again, so each history is numbered, and each step from it is checked once.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::hazard;
use super::matrix::Running;
use super::rdna::Hazards;
use super::wait_states::Recent;
use crate::effects::Role;
use crate::fault::Outcome;
use crate::hardware::Hardware;
use crate::program::Step;

/// With more histories than this, those that no wave has are forgotten.
const CAPACITY: usize = 1 << 16;

#[derive(Default, Clone, PartialEq, Eq, Hash)]
struct History {
    recent: Recent,
    running: Running,
    hazards: Hazards,
    /// The role and address of the instruction before.
    previous: (Role, u32),
}

impl History {
    fn step(&mut self, steps: &[Step], number: u32, hardware: &Hardware) -> Outcome {
        let Step { effects, places, .. } = &steps[number as usize];
        self.recent.step(number, *places, |number| &steps[number as usize].effects, hardware)?;
        self.running.step(effects, hardware)?;
        self.hazards.step(effects, hardware)?;
        let (previous, address) = std::mem::replace(&mut self.previous, (effects.role, effects.address));
        match (previous, effects.role) {
            (Role::Gws, Role::Wait { all: true, .. }) | (Role::Nop, Role::DeallocVgprs) => Ok(()),
            (Role::Gws, _) => {
                hazard(format_args!("s_waitcnt 0 must follow a GWS instruction"), address, "bundleInstWithWaitcnt")
            }
            (_, Role::DeallocVgprs) => {
                hazard(format_args!("s_nop must precede the release of the VGPRs"), address, "SIInsertWaitcnts")
            }
            _ => Ok(()),
        }
    }
}

/// The number of a history. The default is that of a wave that has yet to start.
#[derive(Clone, Copy, Default)]
pub(crate) struct HistoryId(u32);

/// The histories of one launch.
pub(crate) struct Histories {
    all: Vec<Arc<History>>,
    ids: FxHashMap<Arc<History>, HistoryId>,
    /// For each, the last two steps that have passed from it, with where they lead. A branch has two ways.
    passed: Vec<[(u32, HistoryId); 2]>,
}

impl Histories {
    pub fn new() -> Self {
        let mut histories = Self { all: Vec::new(), ids: FxHashMap::default(), passed: Vec::new() };
        histories.number(Arc::default());
        histories
    }

    /// Checks that step `number` may follow the history, and adds it.
    #[inline]
    pub fn step(&mut self, id: &mut HistoryId, steps: &[Step], number: u32, hardware: &Hardware) -> Outcome {
        *id = match self.passed[id.0 as usize] {
            [(passed, next), _] | [_, (passed, next)] if passed == number => next,
            _ => self.check(*id, steps, number, hardware)?,
        };
        Ok(())
    }

    /// Bounds their memory, given all that are in use.
    pub fn collect<'a>(&mut self, live: impl Iterator<Item = &'a mut HistoryId>) {
        if self.all.len() > CAPACITY {
            let old = std::mem::replace(self, Self::new());
            live.for_each(|id| *id = self.number(old.all[id.0 as usize].clone()));
        }
    }

    #[cold]
    fn check(&mut self, id: HistoryId, steps: &[Step], number: u32, hardware: &Hardware) -> Outcome<HistoryId> {
        let mut history = History::clone(&self.all[id.0 as usize]);
        history.step(steps, number, hardware)?;
        let next = self.number(Arc::new(history));
        let passed = &mut self.passed[id.0 as usize];
        *passed = [(number, next), passed[0]];
        Ok(next)
    }

    fn number(&mut self, history: Arc<History>) -> HistoryId {
        *self.ids.entry(history).or_insert_with_key(|history| {
            self.all.push(history.clone());
            self.passed.push([(u32::MAX, HistoryId(0)); 2]);
            HistoryId(self.all.len() as u32 - 1)
        })
    }
}
