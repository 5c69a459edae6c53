//! The launch's sizes: constants where the kernel fixes them, and otherwise hidden arguments of code object version 5.

use amdc_ir::{Access, Dim, Flags, IntCond, Op, Space, Type, Value};

use crate::middle::simplify::{Builder, Inst, Known, Place};

/// Three `i32` counts of whole workgroups.
const WHOLE_GROUPS: i64 = 0;
/// Three `i16` sizes of a whole workgroup.
const GROUP_SIZES: i64 = 12;
/// Three `i16` sizes of the last, partial workgroup.
const REMAINDERS: i64 = 18;
/// Three `i16` sizes of a whole workgroup, in the dispatch packet.
const PACKET_GROUP_SIZES: i64 = 4;
/// The size of all hidden arguments.
const HIDDEN_BYTES: u64 = 256;

impl Builder<'_> {
    pub(crate) fn launch_rule(&mut self, inst: Inst) -> Option<Value> {
        Some(match inst.op {
            Op::WaveSize => self.int(self.mode.wave.lanes() as i32),
            Op::WaveId if self.mode.is_one_wave() => self.int(0),
            Op::WaveId if !self.mode.target.has_workgroup_ids_in_ttmps() => self.wave_id(),
            Op::GroupSize(dim) => self.hidden(GROUP_SIZES, dim, Type::I16),
            Op::GlobalId(dim) => {
                let [group, local] = [Op::GroupId(dim), Op::LocalId(dim)].map(|op| self.emit(op, Type::I32, &[]));
                self.whole_groups_and(dim, group, local)
            }
            Op::GridSize(dim) => {
                let (whole, rest) =
                    (self.hidden(WHOLE_GROUPS, dim, Type::I32), self.hidden(REMAINDERS, dim, Type::I16));
                self.whole_groups_and(dim, whole, rest)
            }
            Op::GroupCount(dim) => {
                let (whole, rest) =
                    (self.hidden(WHOLE_GROUPS, dim, Type::I32), self.hidden(REMAINDERS, dim, Type::I16));
                let partial = self.immediate(Op::Umin, rest, 1);
                self.binary(Op::Iadd, whole, partial)
            }
            _ => return None,
        })
    }

    /// Work-items fill waves in order, by the size that their workgroup really has.
    fn wave_id(&mut self) -> Value {
        let mut item = self.emit(Op::LocalId(Dim::Z), Type::I32, &[]);
        for dim in [Dim::Y, Dim::X] {
            let [group, local] = [Op::GroupId(dim), Op::LocalId(dim)].map(|op| self.emit(op, Type::I32, &[]));
            let count = self.hidden(WHOLE_GROUPS, dim, Type::I32);
            let is_whole = self.emit(Op::Icmp(IntCond::Ult), Type::BOOL, &[group, count]);
            let [whole, partial] = [GROUP_SIZES, REMAINDERS].map(|start| self.hidden(start, dim, Type::I16));
            let size = self.select(is_whole, whole, partial);
            let before = self.binary(Op::Imul, item, size);
            item = self.binary(Op::Iadd, before, local);
        }
        let first = self.unary(Op::BroadcastFirst, item);
        self.immediate(Op::Ushr, first, self.mode.wave.lanes().ilog2().into())
    }

    /// The work-items in `groups` whole workgroups, and `rest` more. No grid is too large for 32 bits.
    fn whole_groups_and(&mut self, dim: Dim, groups: Value, rest: Value) -> Value {
        let size = self.hidden(GROUP_SIZES, dim, Type::I16);
        let whole = self.flagged(Op::Imul, Flags::NUW, &[groups, size]);
        self.flagged(Op::Iadd, Flags::NUW, &[whole, rest])
    }

    /// The entry for `dim` in the three hidden arguments at `start`, as an `i32`.
    fn hidden(&mut self, start: i64, dim: Dim, ty: Type) -> Value {
        let base = self.emit(Op::HiddenArgsPtr, Type::ptr(Space::Constant), &[]);
        let value = self.load_field(base, start + dim as i64 * i64::from(ty.bytes()), ty);
        self.resize(Op::Zext, Type::I32, value)
    }

    fn load_field(&mut self, base: Value, offset: i64, ty: Type) -> Value {
        let pointer = self.immediate(Op::PtrAdd, base, offset as u64);
        self.emit(Op::Load(Access::aligned(ty.bytes())), ty, &[pointer])
    }

    /// The most work-items that a workgroup has along `dim`.
    pub(crate) fn largest_group(&self, dim: Dim) -> u32 {
        self.mode.group_size.map_or(self.mode.max_group_size, |sizes| sizes[dim as usize]).max(1)
    }

    /// The offset of the hidden argument that `pointer` points at.
    pub(crate) fn launch_field(&self, pointer: Value) -> Option<i64> {
        let (base, offset) = self.as_immediate(pointer, Op::PtrAdd).unwrap_or((pointer, 0));
        (self.op(base) == Op::HiddenArgsPtr && offset < HIDDEN_BYTES).then_some(offset as i64)
    }

    /// A small load of launch data: a constant, or a part of a dword, which the scalar unit can load.
    pub(crate) fn launch_load(&mut self, place: Place, ty: Type) -> Option<Value> {
        let sizes = match self.op(place.base) {
            Op::HiddenArgsPtr => GROUP_SIZES,
            Op::DispatchPtr => PACKET_GROUP_SIZES,
            _ => return None,
        };
        if ty != Type::I16 || place.offset % 2 != 0 {
            return None;
        }
        let index = |start: i64| usize::try_from(place.offset.wrapping_sub(start) / 2).ok().filter(|&index| index < 3);
        if let Some((index, required)) = index(sizes).zip(self.mode.group_size) {
            return Some(self.constant(ty, required[index].into()));
        }
        if sizes == GROUP_SIZES && index(REMAINDERS).is_some() && self.mode.whole_groups {
            return Some(self.constant(ty, 0));
        }
        let dword = self.load_field(place.base, place.offset & !3, Type::I32);
        let half = self.immediate(Op::Ushr, dword, 8 * (place.offset as u64 & 2));
        Some(self.cast(Op::Trunc, ty, half))
    }

    /// Adds what is known of a dword that is loaded from `pointer`: sizes and remainders are at most the largest group.
    pub(crate) fn infer_launch_field(&self, pointer: Value, any: Known) -> Known {
        if any != Known::any(Type::I32) || !matches!(self.launch_field(pointer), Some(12 | 16 | 20)) {
            return any;
        }
        let half = Known::any(Type::I16).at_most(self.mode.max_group_size.into()).max();
        any.with_bits(!(half << 16 | half), 0)
    }

    /// Whether `group` is a workgroup's id and `count` the number of whole workgroups, in a launch with no other kind.
    pub(crate) fn is_group_within_count(&self, group: Value, count: Value) -> bool {
        let (Op::GroupId(dim), Op::Load(_)) = (self.op(group), self.op(count)) else { return false };
        self.mode.whole_groups && self.launch_field(self.arg(count, 0)) == Some(WHOLE_GROUPS + 4 * dim as i64)
    }
}
