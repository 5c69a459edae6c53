//! The memory model: the cache bits, write-backs, invalidations and waits of fences and of atomic, volatile,
//! coherent and non-temporal accesses.
//!
//! The sequences are those of "Memory Model" in `AMDGPUUsage`, as LLVM 22 emits them. A wait here only names counters;
//! `waits` drops it where nothing can be outstanding on them.

use amdc_ir::{Access, Fence, Ordering, Scope, Space, Sync};
use amdc_isa::{Cache, CacheScope, Format, Generation, Inst, Kind, Mods, Op, Unit, Wait};

use super::Writer;
use super::node::Role;
use crate::abi::Mode;

/// The memory that something reaches or orders.
#[derive(Clone, Copy)]
struct Spaces {
    global: bool,
    local: bool,
}

const LOADS: Wait = Wait { load: Some(0), store: None, sample: Some(0), ds: None, km: None, exp: None };
const STORES: Wait = Wait { load: None, store: Some(0), sample: None, ..LOADS };
const LOADS_AND_STORES: Wait = Wait { store: Some(0), ..LOADS };

pub fn fence(out: &mut Writer, Fence { sync, global, local }: Fence) {
    let spaces = Spaces { global, local };
    if sync.ordering.releases() {
        release(out, sync, spaces);
    } else if sync.ordering.acquires() {
        // The atomic that it pairs with may be one that returns nothing, and so counts as a store.
        complete(out, sync, spaces, LOADS_AND_STORES);
    }
    if sync.ordering.acquires() && global {
        invalidate(out, sync.scope);
    }
}

pub fn access(out: &mut Writer, inst: Inst, access: Access, space: Space) {
    let info = inst.op.info();
    let role = match info.format {
        Format::Smem if !access.invariant && space != Space::Constant => Role::MutableLoad,
        Format::Flat if space == Space::Flat => Role::Generic,
        _ => Role::Plain,
    };
    match access.sync {
        Some(sync) if space != Space::Private => atomic(out, inst, role, sync, space),
        None if info.unit() == Unit::Vmem => hinted(out, inst, role, access),
        _ => out.push(inst, role),
    }
}

fn atomic(out: &mut Writer, mut inst: Inst, role: Role, mut sync: Sync, space: Space) {
    let reached = Spaces { global: space != Space::Local, local: matches!(space, Space::Local | Space::Flat) };
    let ordered = if sync.one_space { reached } else { Spaces { global: true, local: true } };
    let kind = inst.op.info().kind;
    if reached.global {
        inst.mods.cache = coherent(&out.mode, kind, sync.scope);
    } else {
        sync.scope = sync.scope.min(Scope::Workgroup);
    }
    match kind {
        Kind::Load(_) if sync.ordering == Ordering::SeqCst => complete(out, sync, ordered, LOADS_AND_STORES),
        Kind::Store(_) | Kind::Atomic(..) if sync.ordering.releases() => release(out, sync, ordered),
        _ => {}
    }
    out.push(inst, role);
    if sync.ordering.acquires() && !matches!(kind, Kind::Store(_)) {
        complete(out, sync, reached, if inst.defs[0].is_none() { STORES } else { LOADS });
        if ordered.global {
            invalidate(out, sync.scope);
        }
    }
}

/// A vector memory access that is not atomic.
pub fn hinted(out: &mut Writer, mut inst: Inst, role: Role, access: Access) {
    let (target, loads) = (out.mode.target, inst.op.info().loads());
    inst.mods.cache = policy(&out.mode, inst.op.info().kind, access);
    // A store at system scope could overtake earlier accesses (`waits-before-system-scope-stores` in LLVM).
    if !loads && inst.mods.cache.scope == CacheScope::System && target.has_temporal_hints() {
        out.mark(Role::Drain(Wait { km: Some(0), ..LOADS_AND_STORES }));
    }
    out.push(inst, role);
    if access.volatile {
        out.mark(Role::Drain(if loads { LOADS } else { STORES }));
    }
}

/// The cache bits of an access that is not atomic. A coherent one has those of a relaxed atomic at its scope.
fn policy(mode: &Mode, kind: Kind, access: Access) -> Cache {
    let (target, loads) = (mode.target, is_load(kind));
    let generation = target.generation();
    let scope = if access.volatile { Some(Scope::System) } else { access.coherent };
    let mut cache = scope.map_or(Cache::default(), |scope| coherent(mode, kind, scope));
    if target.has_temporal_hints() {
        cache.th = access.nontemporal.into();
    } else if access.volatile {
        cache.dlc |= generation == Generation::Gfx11;
    } else if access.nontemporal {
        cache.slc = true;
        cache.glc |= !target.has_scope_cache_bits() && (generation < Generation::Gfx10 || !loads);
        cache.dlc |= generation == Generation::Gfx11;
    }
    cache
}

fn is_load(kind: Kind) -> bool {
    matches!(kind, Kind::Load(_) | Kind::LoadTransposed(_) | Kind::LoadToLds(_) | Kind::FormatLoad | Kind::Sample)
}

/// Whether the waves within `scope` may have different first-level caches.
fn spans_caches(mode: &Mode, scope: Scope) -> bool {
    scope >= Scope::Agent || (scope == Scope::Workgroup && (mode.tgsplit || mode.wgp_mode()))
}

/// gfx942's `sc0` and `sc1`.
fn scope_bits(scope: Scope) -> Cache {
    Cache { glc: matches!(scope, Scope::Workgroup | Scope::System), sc1: scope >= Scope::Agent, ..Cache::default() }
}

/// gfx12's scope field.
fn scope_field(mode: &Mode, scope: Scope) -> Cache {
    let scope = match scope {
        Scope::System => CacheScope::System,
        Scope::Agent => CacheScope::Device,
        _ if spans_caches(mode, scope) => CacheScope::Se,
        _ => CacheScope::Cu,
    };
    Cache { scope, ..Cache::default() }
}

/// The cache bits that make an atomic access coherent within `scope`.
fn coherent(mode: &Mode, kind: Kind, scope: Scope) -> Cache {
    let target = mode.target;
    match kind {
        _ if target.has_temporal_hints() => scope_field(mode, scope),
        Kind::Atomic(..) if target.has_scope_cache_bits() => Cache { sc1: scope == Scope::System, ..Cache::default() },
        _ if target.has_scope_cache_bits() => scope_bits(scope),
        _ if is_load(kind) => {
            let dlc = target.generation() == Generation::Gfx10 && scope >= Scope::Agent;
            Cache { glc: spans_caches(mode, scope), dlc, ..Cache::default() }
        }
        _ => Cache::default(),
    }
}

/// Waits until earlier accesses have happened for all within the scope. `vector` says which global ones.
fn complete(out: &mut Writer, sync: Sync, spaces: Spaces, vector: Wait) {
    // From gfx10, even on one compute unit, a later release by another wave does not cover this wave's accesses.
    let hands_over = sync.scope == Scope::Workgroup && sync.ordering.releases() && out.mode.target.has_wgp_mode();
    let mut wait =
        if spaces.global && (spans_caches(&out.mode, sync.scope) || hands_over) { vector } else { Wait::default() };
    // LDS accesses happen in one order for the whole workgroup, so only their order against other memory needs a wait.
    if spaces.local && sync.scope >= Scope::Workgroup && !sync.one_space {
        wait.ds = Some(0);
    }
    if sync.scope >= Scope::Workgroup {
        out.mark(if spaces.local && sync.ordering.releases() { Role::ReleaseLds(wait) } else { Role::Drain(wait) });
    }
}

fn release(out: &mut Writer, sync: Sync, spaces: Spaces) {
    let (target, scope) = (out.mode.target, sync.scope);
    match scope {
        _ if !spaces.global => {}
        Scope::System if target.has_temporal_hints() => control(out, Op::global_wb, scope_field(&out.mode, scope)),
        Scope::System | Scope::Agent if target.has_scope_cache_bits() => {
            control(out, Op::buffer_wbl2, scope_bits(scope))
        }
        Scope::System if target.has_incoherent_l2() => control(out, Op::buffer_wbl2, Cache::default()),
        _ => {}
    }
    complete(out, sync, spaces, LOADS_AND_STORES);
}

/// Drops what the caches within `scope` may hold of global memory.
fn invalidate(out: &mut Writer, scope: Scope) {
    let target = out.mode.target;
    if !spans_caches(&out.mode, scope) {
        return;
    }
    if target.has_temporal_hints() {
        return control(out, Op::global_inv, scope_field(&out.mode, scope));
    }
    if target.has_scope_cache_bits() {
        return control(out, Op::buffer_inv, scope_bits(scope));
    }
    // A load that is under way could bring a stale line back.
    out.mark(Role::Drain(LOADS));
    let (outer, inner) = match target.has_wgp_mode() {
        true => ((scope >= Scope::Agent).then_some(Op::buffer_gl1_inv), Op::buffer_gl0_inv),
        false => {
            ((scope == Scope::System && target.has_incoherent_l2()).then_some(Op::buffer_invl2), Op::buffer_wbinvl1_vol)
        }
    };
    outer.into_iter().chain([inner]).for_each(|op| control(out, op, Cache::default()));
}

fn control(out: &mut Writer, op: Op, cache: Cache) {
    out.push(Inst { mods: Mods { cache, ..Mods::default() }, ..Inst::new(op, &[], &[]) }, Role::Plain);
}
