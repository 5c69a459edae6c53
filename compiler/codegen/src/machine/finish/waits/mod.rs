//! Inserts the weakest waits on the memory counters that are right on every path.
//!
//! Accesses of one counter complete in order, so a result is there once no more than the later ones are outstanding.
//! Scalar loads, and flat accesses that may go to LDS, complete in any order and need a count of zero. The rules are those
//! of LLVM's SIInsertWaitcnts.cpp.

mod loops;
mod state;

use amdc_isa::{CacheScope, Format, Kind, Op, Target, Unit, Wait};
use smallvec::SmallVec;

use self::loops::{Loop, loops};
use self::state::{
    Counter, LDS, LOAD, LOAD_TO_LDS, MUTABLE_SCALAR, NEAR_INVALIDATION, Pending, Place, SAMPLE, SCALAR, SCRATCH_STORE,
    STORE, State, UNORDERED_LDS, UNORDERED_VECTOR,
};
use super::flow::{self, Analysis, grow};
use crate::abi::Mode;
use crate::machine::physical::{Code, Cures, EVERYTHING, Node, RegSet, Role};

/// A wait is merged into an earlier one if at most this many ALU instructions, and nothing else, lie between.
const MERGE_DISTANCE: usize = 8;
/// With this many later loads in flight, a wait takes in an eighth of them too, which saves the next few waits.
const LONG_QUEUE: u8 = 16;
/// Beyond this many, what is pending at a label is waited for as one, which bounds the work for each label.
const MAX_PENDING_AT_LABEL: usize = 256;

pub fn run(mode: &Mode, code: &mut Code, vgprs: u32, wait_always: bool) {
    let target = mode.target;
    // Where wave slots run out before VGPRs do, the message only costs time.
    let frees_vgprs = target.can_free_vgprs_early() && target.waves_with_vgprs(vgprs, mode.wave) < target.max_waves();
    flow::solve(&Waits { target, loops: loops(code), most_marks: code.most_marks, frees_vgprs, wait_always }, code);
}

struct Waits {
    target: Target,
    loops: Vec<(usize, Loop)>,
    most_marks: u8,
    frees_vgprs: bool,
    wait_always: bool,
}

impl Analysis for Waits {
    type State = State;

    fn join(into: &mut State, from: &State) -> bool {
        let mut changed = grow(&mut into.outstanding, from.outstanding);
        if into.pending.is_empty() && from.pending.len() <= MAX_PENDING_AT_LABEL {
            (into.pending, into.registers) = (SmallVec::from_slice(&from.pending), from.registers);
            return changed || !from.pending.is_empty();
        }
        for &new in &from.pending {
            let is_known = |old: &Pending| old.place == new.place && old.counter == new.counter;
            let has_room = into.pending.len() < MAX_PENDING_AT_LABEL || into.pending.iter().any(is_known);
            changed |= into.absorb(if has_room { new } else { Pending { place: Place::Anywhere, ..new } });
        }
        changed
    }

    /// Such an invalidation serves only this wave, whose accesses stay in order with it; other waves make their own. So,
    /// as in LLVM, the next iteration's release does not wait for it.
    fn join_backwards(into: &mut State, from: &State) -> bool {
        if from.outstanding & NEAR_INVALIDATION == 0 {
            return Self::join(into, from);
        }
        Self::join(into, &State { outstanding: from.outstanding & !NEAR_INVALIDATION, ..from.clone() })
    }

    fn worst() -> State {
        let all = |counter| Pending { place: Place::Anywhere, counter, later: 0 };
        let pending = [Counter::Vector, Counter::Lds, Counter::Scalar, Counter::Sample].into_iter().map(all).collect();
        State { pending, registers: RegSet::ALL, outstanding: !0, open_wait: None }
    }

    fn step(&self, state: &mut State, nodes: &mut [Node], at: usize) {
        let node = &mut nodes[at];
        node.before.wait = Wait::default();
        if node.unit == Unit::Valu && !self.wait_always && !state.is_awaited_by(node) {
            return;
        }
        if let Role::Wait(wait) = node.role {
            node.before.wait = if self.wait_always { wait.and(outstanding_part(state, EVERYTHING)) } else { wait };
            self.apply(state, node.before.wait);
            state.open_wait = Some(at);
        } else if state.outstanding != 0 {
            let wait = self.needed(state, &nodes[at], at);
            if !wait.is_none() {
                self.apply(state, wait);
                self.place(state, wait, nodes, at);
            }
        }
        let node = &mut nodes[at];
        match node.unit {
            Unit::Valu => return,
            Unit::Salu if !node.is_fixed() => return,
            _ if matches!(node.role, Role::Mark) => return state.mark(self.most_marks),
            _ if node.only_waits() => return,
            _ => state.open_wait = None,
        }
        self.issue(state, node);
        if node.inst.op == Op::s_endpgm {
            node.before
                .set(Cures::FREE_VGPRS, self.frees_vgprs && state.outstanding & (STORE | SCRATCH_STORE) == STORE);
        }
    }
}

impl Waits {
    fn needed(&self, state: &State, node: &Node, at: usize) -> Wait {
        let mut wait = match node.role {
            _ if self.wait_always => return outstanding_part(state, EVERYTHING),
            Role::Drain(wait) | Role::ReleaseLds(wait) => outstanding_part(state, wait),
            Role::Label(_) => return self.before_loop(state, at),
            _ => Wait::default(),
        };
        // The scalar cache is no party to the order of vector accesses, so a load through it could see a later store.
        if state.outstanding & MUTABLE_SCALAR != 0
            && (matches!(node.role, Role::Drain(_) | Role::ReleaseLds(_))
                || (node.unit == Unit::Vmem && node.info().stores()))
        {
            wait.km = Some(0);
        }
        if state.outstanding & LOAD_TO_LDS != 0 {
            wait = wait.and(self.for_loads_to_lds(state, node));
        }
        if !state.is_awaited_by(node) {
            return wait;
        }
        // Before gfx12, loads write their registers in order, so one may overwrite another without waiting. Those
        // through a sampler only count in order.
        let in_order = node.unit == Unit::Vmem
            && node.role != Role::Generic
            && node.info().kind != Kind::Sample
            && state.outstanding & (UNORDERED_VECTOR | SAMPLE) == 0
            && !self.target.has_split_counters();
        for pending in &state.pending {
            let may_overwrite = in_order && pending.counter == Counter::Vector;
            if pending.place.meets(&node.reads) || (!may_overwrite && pending.place.meets(&node.writes)) {
                wait = wait.and(self.wait_for(state, pending));
            }
        }
        wait
    }

    /// The hardware does not order a load into LDS with the wave's own accesses to LDS, of which any may alias it.
    fn for_loads_to_lds(&self, state: &State, node: &Node) -> Wait {
        let is_lds_access = node.unit == Unit::Ds && (node.info().loads() || node.info().stores());
        let orders_lds = is_lds_access || matches!(node.role, Role::Generic | Role::ReleaseLds(_));
        let is_awaited = |pending: &&Pending| match (pending.place, node.role) {
            (Place::Async { marks }, Role::AwaitMarks(outstanding)) => marks > outstanding,
            (Place::Anywhere, Role::AwaitMarks(_)) => true,
            (Place::Lds | Place::Anywhere, _) => orders_lds,
            _ => false,
        };
        let awaited = state.pending.iter().filter(|pending| pending.counter == Counter::Vector).filter(is_awaited);
        awaited.fold(Wait::default(), |wait, pending| wait.and(self.wait_for(state, pending)))
    }

    fn before_loop(&self, state: &State, at: usize) -> Wait {
        let Ok(index) = self.loops.binary_search_by_key(&at, |&(start, _)| start) else { return Wait::default() };
        let Loop { early, loaded, .. } = &self.loops[index].1;
        let early = [0, 1].map(|class| early[class].without(loaded));
        let used =
            |pending: &&Pending| pending.place.is_among(&early[usize::from(!pending.counter.is_vector_memory())]);
        state.pending.iter().filter(used).fold(Wait::default(), |wait, pending| wait.and(self.wait_for(state, pending)))
    }

    fn is_ordered(&self, state: &State, counter: Counter) -> bool {
        let shared = if self.target.has_split_counters() { 0 } else { SCALAR };
        match counter {
            Counter::Vector => state.outstanding & UNORDERED_VECTOR == 0,
            Counter::Lds => state.outstanding & (UNORDERED_LDS | shared) == 0,
            Counter::Scalar => false,
            Counter::Sample => true,
        }
    }

    fn wait_for(&self, state: &State, pending: &Pending) -> Wait {
        let later = if self.is_ordered(state, pending.counter) { pending.later } else { 0 };
        let has_neighbours = matches!(pending.place, Place::Vector(_));
        let later = if later >= LONG_QUEUE && has_neighbours { later - later / 8 } else { later };
        // A counter's largest value means "do not wait".
        let count = |limit: u8| Some(later.min(limit - 1));
        match pending.counter {
            Counter::Vector => Wait { load: count(Wait::vector_limit(self.target)), ..Wait::default() },
            Counter::Lds => Wait { ds: count(Wait::ds_limit(self.target)), ..Wait::default() },
            Counter::Scalar => Wait { km: Some(0), ..Wait::default() },
            // Only the worst state has this counter on a target that does not.
            Counter::Sample => Wait { sample: count(Wait::vector_limit(self.target)), ..Wait::default() },
        }
    }

    /// Forgets what has completed after `wait`.
    fn apply(&self, state: &mut State, mut wait: Wait) {
        if !self.target.has_store_counter() {
            wait = wait.and(Wait { load: wait.store, store: wait.load, ..Wait::default() });
        }
        if !self.target.has_split_counters() {
            wait = wait.and(Wait { ds: wait.km, km: wait.ds, load: wait.sample, sample: wait.load, ..Wait::default() });
        }
        let counts = [
            (Counter::Vector, wait.load),
            (Counter::Lds, wait.ds),
            (Counter::Scalar, wait.km),
            (Counter::Sample, wait.sample),
        ];
        let counts =
            counts.map(|(counter, count)| count.filter(|&count| count == 0 || self.is_ordered(state, counter)));
        state.pending.retain(|pending| counts[pending.counter as usize].is_none_or(|count| pending.later < count));
        state.registers = RegSet::NONE;
        state.pending.iter().for_each(|pending| pending.place.add_to(&mut state.registers));
        let done = |count: Option<u8>, kinds: u16| if count == Some(0) { kinds } else { 0 };
        state.outstanding &= !(done(wait.load, LOAD | LOAD_TO_LDS | UNORDERED_VECTOR | NEAR_INVALIDATION)
            | done(wait.store, STORE | SCRATCH_STORE)
            | done(wait.sample, SAMPLE)
            | done(wait.ds, LDS | UNORDERED_LDS)
            | done(wait.km, SCALAR | MUTABLE_SCALAR));
    }

    /// Nothing has been issued since the open wait, so the same counts are right there.
    fn place(&self, state: &mut State, wait: Wait, nodes: &mut [Node], at: usize) {
        // A matrix instruction is long enough to hide a load behind.
        let is_near = |&open: &usize| at - open <= MERGE_DISTANCE && !nodes[open..at].iter().any(Node::is_matrix);
        if let Some(open) = state.open_wait.filter(is_near) {
            let earlier = &mut nodes[open].before.wait;
            let (merged, count) = (earlier.and(wait), |wait: Wait| wait.inst_count(self.target));
            if count(merged) < count(*earlier) + count(wait) {
                *earlier = merged;
                return;
            }
        }
        nodes[at].before.wait = wait;
        state.open_wait = Some(at);
    }

    fn issue(&self, state: &mut State, node: &Node) {
        match (node.unit, node.inst.op) {
            (Unit::Smem, _) | (_, Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64) => {
                state.issue(Counter::Scalar, Place::of_result(node));
                state.outstanding |= SCALAR | if node.role == Role::MutableLoad { MUTABLE_SCALAR } else { 0 };
            }
            // A message counts with the scalar loads, and in any order.
            (_, Op::s_sendmsg | Op::s_sendmsghalt) => state.outstanding |= SCALAR,
            (Unit::Ds, _) => {
                state.issue(Counter::Lds, Place::of_result(node));
                state.outstanding |= LDS;
            }
            // Cache operations add to no result's count, which is safe whether or not they complete in order.
            (Unit::Vmem, Op::buffer_wbl2 | Op::global_wb) => {
                state.outstanding |= if self.target.has_store_counter() { STORE } else { LOAD | STORE };
            }
            (Unit::Vmem, Op::global_inv) => {
                state.outstanding |= if node.inst.mods.cache.scope > CacheScope::Se { LOAD } else { NEAR_INVALIDATION };
            }
            (Unit::Vmem, _) if node.info().kind != Kind::CacheControl => self.issue_vector(state, node),
            _ => {
                if let Some(wait) = Wait::of(&node.inst, self.target) {
                    self.apply(state, wait);
                }
            }
        }
    }

    fn issue_vector(&self, state: &mut State, node: &Node) {
        if node.info().kind == Kind::Sample {
            state.outstanding |= SAMPLE;
            if self.target.has_split_counters() {
                return state.issue(Counter::Sample, Place::of_result(node));
            }
        }
        let (to_lds, generic) = (node.loads_to_lds(), node.role == Role::Generic);
        let returns = to_lds || !node.inst.defs[0].is_none();
        state.outstanding |= if to_lds { LOAD_TO_LDS } else { 0 };
        if !self.target.has_store_counter() {
            state.outstanding |= LOAD | STORE;
        }
        if returns || !self.target.has_store_counter() {
            state.issue(Counter::Vector, Place::of_result(node));
            state.outstanding |= LOAD | if generic { UNORDERED_VECTOR } else { 0 };
        } else {
            state.outstanding |=
                STORE | if generic || node.info().format == Format::Scratch { SCRATCH_STORE } else { 0 };
        }
        if generic {
            state.issue(Counter::Lds, Place::of_result(node));
            state.outstanding |= LDS | UNORDERED_LDS;
        }
    }
}

/// The part of a wait whose counters may have something outstanding.
fn outstanding_part(state: &State, wait: Wait) -> Wait {
    let part = |count: Option<u8>, kind: u16| count.filter(|_| state.outstanding & kind != 0);
    let (load, store) = (part(wait.load, LOAD | NEAR_INVALIDATION), part(wait.store, STORE));
    Wait {
        load,
        store,
        sample: part(wait.sample, SAMPLE),
        ds: part(wait.ds, LDS),
        km: part(wait.km, SCALAR),
        exp: None,
    }
}
