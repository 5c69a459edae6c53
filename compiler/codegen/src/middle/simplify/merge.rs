//! Merges a block's loads, or its stores, of neighbouring addresses into accesses of up to 16 bytes.
//!
//! A merged load takes the place of its first member and a merged store that of its last, so members are collected only
//! while nothing in between could tell the difference.

use amdc_ir::{Access, Block, Function, Op, Space, Value, Values};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::middle::analysis::{Facts, Place};
use crate::middle::edit::{Splicer, bits_type};

/// Limits that bound the time per access.
const MOST_GROUPS: usize = 16;
const MOST_MEMBERS: usize = 64;
const MOST_OBSTACLES: usize = 16;

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    place: Place,
    access: Access,
    /// Its position in the block.
    at: usize,
}

/// Accesses of one kind at constant distances from one base.
struct Group {
    stores: bool,
    members: SmallVec<[Member; 1]>,
    /// Stores that follow the first load, which a later load must not overlap.
    obstacles: SmallVec<[Place; 1]>,
}

type Run = SmallVec<[Member; 4]>;

/// Merges accesses in every block.
pub fn merge_accesses(function: &mut Function, facts: &PrimaryMap<Value, Facts>) {
    for block in function.blocks.keys() {
        if function[block]
            .insts
            .iter()
            .filter(|&&value| matches!(function[value].op, Op::Load(_) | Op::Store(_)))
            .nth(1)
            .is_none()
        {
            continue;
        }
        let runs = find_runs(function, facts, block);
        if !runs.is_empty() {
            replace(function, block, &runs);
        }
    }
}

fn find_runs(function: &Function, facts: &PrimaryMap<Value, Facts>, block: Block) -> Vec<Run> {
    let (mut groups, mut runs) = (Vec::<Group>::new(), Vec::new());
    for (at, &value) in function[block].insts.iter().enumerate() {
        let node = &function[value];
        let (access, ty) = match node.op {
            Op::Load(access) if access.is_plain() => (access, node.ty),
            Op::Store(access) if access.is_plain() => (access, function.ty(node.args[1])),
            op if op.has_effect() || op.reads_memory() => {
                groups.drain(..).for_each(|group| group.close(&mut runs));
                continue;
            }
            _ => continue,
        };
        let place = Place::new(function, facts, node.args[0], ty.bytes());
        let (member, stores) = (Member { value, place, access, at }, node.op.writes_memory());
        groups
            .extract_if(.., |group| !group.survives(function, member, stores))
            .for_each(|group| group.close(&mut runs));
        if ty.bytes() >= 16 || place.space == Space::Flat {
            continue;
        }
        if let Some(group) = groups.iter_mut().find(|group| group.takes(member, stores)) {
            group.members.push(member);
            continue;
        }
        // A store that is still open may come to lie after this load, and so after the later ones that join it.
        let shares =
            |group: &&Group| group.stores && !stores && group.members[0].place.may_share_object(place, function);
        let obstacles =
            groups.iter().filter(shares).flat_map(|group| &group.members).map(|member| member.place).collect();
        groups.push(Group { stores, members: SmallVec::from_elem(member, 1), obstacles });
        if groups.len() > MOST_GROUPS {
            groups.remove(0).close(&mut runs);
        }
    }
    groups.into_iter().for_each(|group| group.close(&mut runs));
    runs
}

impl Group {
    fn takes(&self, new: Member, stores: bool) -> bool {
        let first = self.members[0];
        let same_kind = Access { align_log2: 0, ..first.access } == Access { align_log2: 0, ..new.access };
        self.stores == stores && first.place.base == new.place.base && same_kind
    }

    /// Takes note of another access, and says whether the group can go on growing.
    fn survives(&mut self, function: &Function, new: Member, stores: bool) -> bool {
        let first = self.members[0];
        if self.takes(new, stores)
            && (self.members.len() == MOST_MEMBERS
                || self.obstacles.iter().any(|place| place.may_alias(new.place, function)))
        {
            return false;
        }
        if first.access.invariant || new.access.invariant || !first.place.may_share_object(new.place, function) {
            return true;
        }
        if self.stores {
            return !self.members.iter().any(|member| member.place.may_alias(new.place, function));
        }
        if stores {
            self.obstacles.push(new.place);
        }
        self.obstacles.len() <= MOST_OBSTACLES
    }

    /// Cuts the members into the longest runs that one instruction can move.
    fn close(mut self, runs: &mut Vec<Run>) {
        if self.members.len() < 2 {
            return;
        }
        self.members.sort_by_key(|member| member.place.offset);
        let mut rest = &self.members[..];
        while let [first, _, ..] = rest {
            let (mut bytes, mut length) = (0, 1);
            for (count, member) in (1..).zip(rest) {
                if member.place.offset.wrapping_sub(first.place.offset) != bytes.into()
                    || bytes + member.place.bytes > 16
                {
                    break;
                }
                bytes += member.place.bytes;
                if is_one_access(first.place.space, bytes, first.access.align()) {
                    length = count;
                }
            }
            if length > 1 {
                runs.push(Run::from_slice(&rest[..length]));
            }
            rest = &rest[length..];
        }
    }
}

fn is_one_access(space: Space, bytes: u32, align: u32) -> bool {
    match bytes {
        2 => align >= 2,
        4 | 8 | 12 | 16 => align >= if space == Space::Local { bytes.next_power_of_two() } else { 4 },
        _ => false,
    }
}

#[inline(never)]
fn replace(function: &mut Function, block: Block, runs: &[Run]) {
    let run_of: FxHashMap<Value, &Run> =
        runs.iter().flat_map(|run| run.iter().map(move |member| (member.value, run))).collect();
    let old = std::mem::take(&mut function[block].insts);
    let mut insts = Vec::with_capacity(2 * old.len());
    for (at, value) in old.into_iter().enumerate() {
        let Some(run) = run_of.get(&value) else {
            insts.push(value);
            continue;
        };
        let stores = function[value].op.writes_memory();
        if run.iter().all(|member| if stores { member.at <= at } else { member.at >= at }) {
            let pos = function[value].pos;
            merge(&mut Splicer { function, insts: &mut insts, pos }, run, stores);
        }
    }
    function[block].insts = insts;
}

fn merge(splicer: &mut Splicer, run: &Run, stores: bool) {
    let Member { place, access, .. } = run[0];
    let unit = 1 << run.iter().fold(4, |sizes, member| sizes | member.place.bytes).trailing_zeros();
    let ty = bits_type(8 * unit).with_lanes(run.iter().map(|member| member.place.bytes / unit).sum());
    let pointer_type = splicer.function.ty(place.base);
    let offset = splicer.function.constant(pointer_type.as_int(), place.offset as u64);
    let pointer = splicer.push(Op::PtrAdd, pointer_type, &[place.base, offset]);
    let mut parts = Values::new();
    if stores {
        run.iter().for_each(|member| splicer.split(splicer.function[member.value].args[1], unit, &mut parts));
        let whole = splicer.join(ty, &parts);
        splicer.push(Op::Store(access), amdc_ir::Type::VOID, &[pointer, whole]);
        return;
    }
    let whole = splicer.push(Op::Load(access), ty, &[pointer]);
    splicer.split(whole, unit, &mut parts);
    for member in run {
        let first = (member.place.offset - place.offset) as usize / unit as usize;
        let value =
            splicer.join(splicer.function.ty(member.value), &parts[first..][..(member.place.bytes / unit) as usize]);
        splicer.redefine(member.value, value);
    }
}
