//! How many registers a kernel may fill to hide latency.
//!
//! Occupancy falls in steps, so first a step is chosen, by the throughput of the waves that it leaves. Within the step
//! registers are taken for as long as they shorten a wave's time. Both come from an estimate that looks at loads alone.

use amdc_isa::Usage;

use super::graph::{ACCUMULATOR, Graph, NONE, Pressure, SCALAR, VECTOR};
use super::profile::{BlockProfile, Load, Profile};
use crate::abi::Mode;
use crate::machine::mir::Kernel;

/// A wave is given up only for this much more throughput.
const STEP_GAIN: f32 = 1.1;

/// Within a step, a tenth more VGPRs must save this many tenths of a wave's time. The first few count for less.
const REGISTER_PRICE: f32 = 0.35;
const FEW_VGPRS: i32 = 16;

/// About how many spare VGPRs let one more chain of arithmetic run beside the others.
const CHAIN_VGPRS: f32 = 2.0;

/// What the address of a load takes while it moves up, which the estimate leaves out.
const ADDRESS_VGPRS: i32 = 1;

/// This many SGPRs, with gaps, saved masks and the special ones, cost no occupancy.
const SGPRS: i32 = 64;

/// What a block that spills anyway may add for its loads: more spills cost less than a wait for each load.
const SPILLING_VGPRS: i32 = 16;

/// The most registers that nodes may fill by going early.
#[derive(Clone, Copy)]
pub struct Limits {
    /// For loads, and what they wait for.
    pub loads: Pressure,
    /// The VGPRs for the rest.
    pub arithmetic: i32,
}

#[derive(Clone, Copy)]
pub struct Budget {
    limits: Limits,
    /// With more VGPRs live than this, the allocator spills.
    file: i32,
}

impl Budget {
    pub fn limits(&self, block: &BlockProfile) -> Limits {
        let (mut limits, peak) = (self.limits, block.peak[VECTOR]);
        if peak > self.file {
            limits.loads[VECTOR] = peak + SPILLING_VGPRS.min(self.file / 8);
            limits.arithmetic = peak;
        }
        limits
    }
}

/// The steps of one kernel's occupancy.
struct Occupancy<'a> {
    mode: &'a Mode,
    /// The waves that its LDS, its workgroups and its options allow.
    most_waves: u32,
    /// The AGPRs that take from the same file.
    shared: i32,
    file: i32,
}

impl<'a> Occupancy<'a> {
    fn new(kernel: &Kernel, mode: &'a Mode, agprs: i32) -> Self {
        let (target, wave) = (mode.target, mode.wave);
        let usage =
            Usage { vgprs: agprs as u32, sgprs: 0, lds_bytes: kernel.lds_bytes, group_size: mode.max_group_size, wave };
        let is_bounded = kernel.lds_bytes > 0 || mode.group_size.is_some();
        let most_waves = if is_bounded { target.occupancy(usage) } else { target.waves_with_vgprs(usage.vgprs, wave) };
        let shared = if target.has_unified_agprs() { agprs } else { 0 };
        let file = mode.max_vgprs as i32 - i32::from(kernel.wave_temps);
        Occupancy { mode, most_waves: most_waves.clamp(1, mode.max_waves), shared, file }
    }

    fn waves(&self, vgprs: i32) -> u32 {
        self.mode.target.waves_with_vgprs((vgprs + self.shared) as u32, self.mode.wave).clamp(1, self.most_waves)
    }

    /// The most VGPRs that may be live with that many waves. Results, copies and the gaps between tuples need a few.
    fn top(&self, waves: u32) -> i32 {
        let share = (self.mode.target.vgpr_share(waves, self.mode.wave) as i32 - self.shared).min(self.file);
        share - 2 - share / 32
    }
}

/// Estimates a kernel's time for a number of VGPRs.
#[derive(Default)]
pub struct Estimator {
    /// For each load of a block: when the wave gets to its place, and when its result is there.
    times: Vec<(i32, i32)>,
    /// The stretches before recent loads that a later one could fail to pass: the load, and the VGPRs that are live
    /// there less those of all loads so far. The latter fall along the list.
    narrows: Vec<(usize, i32)>,
}

/// Cycles of one wave, in which blocks in loops count more.
#[derive(Clone, Copy, Default)]
struct Time {
    busy: f32,
    stalls: f32,
    /// Whether more VGPRs would have let a load go earlier.
    is_cramped: bool,
}

impl Time {
    fn alone(self) -> f32 {
        self.busy + self.stalls
    }

    /// What a wave costs its SIMD, where others run while it waits.
    fn among(self, waves: u32) -> f32 {
        self.busy + self.stalls / waves as f32
    }
}

impl Estimator {
    pub fn budget(&mut self, kernel: &Kernel, mode: &Mode, graph: &Graph, profile: &Profile) -> Budget {
        let peak = |bank: usize| profile.blocks.iter().map(|block| block.peak[bank]).max().unwrap_or(0);
        let (least, occupancy) = (peak(VECTOR), Occupancy::new(kernel, mode, peak(ACCUMULATOR)));
        let mut time = |vgprs| self.time(graph, profile, vgprs);

        let first = occupancy.waves(least);
        let mut top = occupancy.top(first).max(if least <= occupancy.file { least } else { 0 });
        let mut at_top = time(top);
        let mut cost = at_top.among(first);
        for waves in (1..first).rev().filter(|&waves| occupancy.top(waves) > occupancy.top(waves + 1)) {
            if at_top.busy * STEP_GAIN >= cost {
                break;
            }
            let wider = time(occupancy.top(waves));
            if wider.among(waves) * STEP_GAIN < cost {
                (top, at_top, cost) = (occupancy.top(waves), wider, wider.among(waves));
            }
            if !wider.is_cramped {
                break;
            }
        }

        let price = REGISTER_PRICE / (least + FEW_VGPRS) as f32;
        let priced = |time: Time, vgprs: i32| time.alone() * (1.0 + price * (vgprs - least).max(0) as f32);
        let (mut vgprs, mut chosen, mut next) = (top, at_top, least);
        while next < top && priced(at_top, next) < priced(chosen, vgprs) {
            let trial = time(next);
            if priced(trial, next) < priced(chosen, vgprs) {
                (vgprs, chosen) = (next, trial);
            }
            next += 1 + (next - least) / 4;
        }

        let mut loads = Pressure::default();
        (loads[SCALAR], loads[ACCUMULATOR]) = (SGPRS, peak(ACCUMULATOR));
        loads[VECTOR] = if chosen.is_cramped { (vgprs + ADDRESS_VGPRS).min(top) } else { top };
        Budget { limits: Limits { loads, arithmetic: vgprs }, file: occupancy.file }
    }

    fn time(&mut self, graph: &Graph, profile: &Profile, vgprs: i32) -> Time {
        let mut time = Time::default();
        for (span, block) in graph.blocks.iter().zip(&profile.blocks) {
            let (vgprs, loads) = (vgprs.max(block.peak[VECTOR]), profile.loads(block));
            // Chains fill each other's stalls, but the longest takes its time.
            let unavoidable = block.critical_path.saturating_sub(block.busy).min(block.stalls);
            let chains = 1.0 + (vgprs - block.peak[VECTOR]) as f32 / CHAIN_VGPRS;
            let mut stalls = unavoidable as f32 + (block.stalls - unavoidable) as f32 / chains;
            if !loads.is_empty() {
                stalls += self.load_stalls(loads, vgprs, &mut time.is_cramped) as f32;
            }
            time.busy += span.weight * block.busy as f32;
            time.stalls += span.weight * stalls;
        }
        time
    }

    /// The cycles that a block waits for its loads, if each goes as early as `vgprs` allow, and none passes another.
    fn load_stalls(&mut self, loads: &[Load], vgprs: i32, is_cramped: &mut bool) -> i32 {
        self.times.clear();
        self.narrows.clear();
        let (mut stalls, mut loaded, mut first_narrow, mut earliest) = (0, 0, 0, 0);
        for (index, load) in loads.iter().enumerate() {
            let (reached, narrowness) = (load.due + stalls, load.pressure_before - loaded);
            self.times.push((reached, 0));
            while self.narrows[first_narrow..].last().is_some_and(|&(_, other)| other <= narrowness) {
                self.narrows.pop();
            }
            self.narrows.push((index, narrowness));
            loaded += load.width;
            while let Some(&(after, _)) = self.narrows.get(first_narrow).filter(|narrow| narrow.1 + loaded > vgprs) {
                (earliest, first_narrow) = (self.times[after].0, first_narrow + 1);
            }
            let ready = if load.awaits == NONE { 0 } else { self.times[load.awaits as usize].1 };
            *is_cramped |= earliest > ready.max(reached - load.source.lead());
            let issue = earliest.max(ready).max(reached - load.source.lead());
            let back = issue + i32::from(load.source.latency());
            self.times[index].1 = back;
            stalls += (back - reached).max(0);
        }
        stalls
    }
}
