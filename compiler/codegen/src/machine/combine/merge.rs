//! Makes one instruction of two: neighbouring scalar loads, and LDS accesses through the same register.

use amdc_ir::Space;
use amdc_isa::{self as isa, Format, Kind as Meaning, Op, Transfer, slot};
use smallvec::SmallVec;

use super::Combiner;
use crate::machine::mir::{Bank, Draft, InstId, InstRef, Kind, Operand, Reg};

/// How many earlier accesses are kept in view.
const WINDOW: usize = 24;
/// The largest offset of a two-address access, in its units.
const PAIR_REACH: i32 = 255;

/// The format of a plain access that may have a partner, whether it loads, and its size.
fn candidate(inst: InstRef) -> Option<(Format, bool, i32)> {
    let info = inst.info().filter(|_| inst.memory().is_some_and(|memory| memory.access.is_plain()))?;
    let (Meaning::Load(transfer) | Meaning::Store(transfer)) = info.kind else { return None };
    let fits = match info.format {
        Format::Ds => matches!(transfer.bytes, 4 | 8) && transfer.pair_stride == 0,
        Format::Smem => matches!(transfer.bytes, 4 | 8 | 16 | 32),
        _ => false,
    };
    fits.then_some((info.format, info.loads(), transfer.bytes.into()))
}

/// What the merging of one block keeps.
#[derive(Default)]
struct Merging {
    /// The instructions so far, each after the addition that it needs, if any.
    insts: Vec<[Option<InstId>; 2]>,
    /// The places in `insts` of the accesses that can still take a partner.
    open: Vec<usize>,
    /// Addresses that have been moved, by how much, the result, and the place where it is made.
    bases: Vec<(Operand, i32, Operand, usize)>,
}

impl Combiner<'_> {
    #[inline(never)]
    pub(super) fn merge_accesses(&mut self, mut insts: Vec<InstId>) -> Vec<InstId> {
        if insts.iter().filter(|&&id| candidate(self.kernel.inst(id)).is_some()).nth(1).is_none() {
            return insts;
        }
        let mut merging = Merging::default();
        merging.insts.reserve(insts.len());
        for id in insts.drain(..) {
            let mut place = merging.insts.len();
            merging.insts.push([None, Some(id)]);
            while let Some(merged) = self.merge_with_open(&mut merging, place) {
                place = merged;
            }
            let inst = self.kernel.inst(id);
            let conflicts = |earlier: InstRef| {
                let overlaps =
                    inst.memory().zip(earlier.memory()).is_some_and(|(a, b)| a.may_overlap(b) || !a.access.is_plain());
                let is_constant = earlier.memory().is_some_and(|memory| memory.access.invariant);
                !is_constant
                    && (inst.changes_state()
                        || overlaps && (inst.writes_memory() || earlier.writes_memory() || inst.has_effect()))
            };
            if inst.memory().is_some() || inst.changes_state() {
                merging.open.retain(|&open| {
                    merging.insts[open][1].is_some_and(|earlier| !conflicts(self.kernel.inst(earlier)))
                });
            }
            if merging.insts[place][1].is_some_and(|id| candidate(self.kernel.inst(id)).is_some()) {
                merging.open.drain(..(merging.open.len() + 1).saturating_sub(WINDOW));
                merging.open.push(place);
            }
        }
        insts.extend(merging.insts.as_flattened().iter().flatten());
        insts
    }

    /// Merges the access at `place` with an open one, and returns where the result is. A load moves up, a store down.
    fn merge_with_open(&mut self, merging: &mut Merging, place: usize) -> Option<usize> {
        let id = merging.insts[place][1]?;
        let ((format, loads, bytes), inst) = (candidate(self.kernel.inst(id))?, self.kernel.inst(id).draft());
        let same =
            |other: InstRef, slot: usize| self.kernel.regs(&other.src(slot)) == self.kernel.regs(&inst.srcs[slot]);
        let is_partner = |other: InstRef| {
            let distance = (other.mods().offset - inst.mods.offset).abs();
            let in_reach = match format {
                Format::Smem => distance == bytes,
                _ => distance > 0 && inst.mods.offset % bytes == 0 && pair_stride(0, distance, bytes).is_some(),
            };
            other.kind == inst.kind
                && in_reach
                && [slot::ADDRESS, slot::BASE, slot::OFFSET].into_iter().all(|slot| same(other, slot))
        };
        let index = merging
            .open
            .iter()
            .rposition(|&open| merging.insts[open][1].is_some_and(|other| is_partner(self.kernel.inst(other))))?;
        let other_place = merging.open.remove(index);
        let (kept, emptied) = if loads == (other_place < place) { (other_place, place) } else { (place, other_place) };
        let mut both = [self.kernel.inst(merging.insts[other_place][1]?).draft(), inst];
        both.sort_by_key(|inst| inst.mods.offset);
        let merged = match format {
            Format::Smem => self.joined(Format::Smem, Meaning::Load(Transfer::of(2 * bytes as u8)), both),
            _ => self.paired(merging, kept, both, bytes),
        };
        self.kernel.replace(merging.insts[kept][1]?, &merged);
        merging.insts[emptied][1] = None;
        Some(kept)
    }

    /// The first of `both` as an access with this meaning, which loads what they both did.
    fn joined(&mut self, format: Format, meaning: Meaning, both: [Draft; 2]) -> Draft {
        let mut inst = both[0];
        inst.kind = Kind::Op(Op::memory(format, meaning).expect("every target has it"));
        if let Some(bank) = self.kernel.bank_of(inst.defs[0]) {
            let regs: SmallVec<[Reg; 16]> = both.iter().flat_map(|inst| self.kernel.all_regs(&inst.defs)).collect();
            inst.defs[0] = self.kernel.operand_of(bank, &regs);
        }
        if let (Some(memory), Some(other)) = (&mut inst.memory, both[1].memory) {
            memory.access.invariant &= other.access.invariant;
            memory.region =
                if memory.region == other.region { memory.region } else { crate::machine::mir::Memory::ANYWHERE };
            memory.space = if memory.space == other.space { memory.space } else { Space::Global };
        }
        inst
    }

    fn paired(&mut self, merging: &mut Merging, place: usize, both: [Draft; 2], bytes: i32) -> Draft {
        let (address, [low, high]) = (both[0].srcs[slot::ADDRESS], both.map(|inst| inst.mods.offset));
        let fits = |moved: i32| pair_stride(low - moved, high - moved, bytes);
        let earlier = merging
            .bases
            .iter()
            .rev()
            .take(WINDOW)
            .find(|base| base.0 == address && base.3 <= place && fits(base.1).is_some());
        let (moved, address) = match earlier {
            _ if fits(0).is_some() => (0, address),
            Some(base) => (base.1, base.2),
            None => {
                let (add, sum) = self.moved_address(address, low);
                merging.insts[place][0] = Some(add);
                merging.bases.push((address, low, sum, place));
                (low, sum)
            }
        };
        let stride = fits(moved).expect("the distance is within reach");
        let transfer = Transfer::of(bytes as u8).pair(stride as u8);
        let meaning = if both[0].defs[0].is_none() { Meaning::Store(transfer) } else { Meaning::Load(transfer) };
        let mut inst = self.joined(Format::Ds, meaning, both);
        (inst.srcs[slot::ADDRESS], inst.srcs[slot::DATA2]) = (address, both[1].srcs[slot::DATA]);
        (inst.mods.offset, inst.mods.offset1) =
            ((low - moved) / bytes / stride, ((high - moved) / bytes / stride) as u8);
        inst
    }

    fn moved_address(&mut self, address: Operand, distance: i32) -> (InstId, Operand) {
        let sum = self.kernel.new_operand(Bank::Vector, 1);
        let distance = isa::Operand::constant(distance as u64, isa::Type::B32).unwrap_or_default().into();
        let add = match self.target.has_add_without_carry() {
            true => Draft::new(Op::v_add_nc_u32, &[sum], &[distance, address]),
            false => {
                Draft::new(Op::v_add_co_u32, &[sum, self.kernel.new_operand(Bank::Scalar, 2)], &[distance, address])
            }
        };
        (self.kernel.add(&add, self.pos), sum)
    }
}

/// The elements in a unit of the offsets, if a two-address access can reach both of these.
fn pair_stride(low: i32, high: i32, bytes: i32) -> Option<i32> {
    [1, 64].into_iter().find(|stride| {
        low >= 0 && low % (stride * bytes) == 0 && high % (stride * bytes) == 0 && high / (stride * bytes) <= PAIR_REACH
    })
}
