//! Memory accesses: their true address space and alignment, loads from constant data, and loads of what is at hand.

use amdc_ir::{Access, Contents, Op, Space, Type, Value, Values};
use smallvec::SmallVec;

use super::alias::{Object, Place};
use super::builder::{Builder, Inst};

/// How many places are remembered. It bounds the time per access, and how far a value's life is stretched.
const MOST_RECENT: usize = 16;

/// What memory is known to hold, along the straight path to the current instruction.
#[derive(Default)]
pub struct Recent(SmallVec<[(Place, Value); MOST_RECENT]>);

impl Recent {
    /// Forgets everything.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn remember(&mut self, place: Place, value: Value) {
        if self.0.len() == MOST_RECENT {
            self.0.remove(0);
        }
        self.0.push((place, value));
    }
}

impl Builder<'_> {
    pub(super) fn memory_rule(&mut self, inst: Inst) -> Option<Value> {
        match inst.op {
            Op::Load(access) if access.is_plain() => Some(self.load(inst, access)),
            Op::Store(access) if access.is_plain() => Some(self.store(inst, access)),
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::Cmpxchg(_) => {
                self.recent.clear();
                let mut args = Values::from_slice(inst.args);
                args[0] = self.true_pointer(args[0], inst.op.writes_memory());
                Some(self.keep(Inst { args: &args, ..inst }))
            }
            op => {
                if op.has_effect() {
                    self.recent.clear();
                }
                None
            }
        }
    }

    /// `pointer` in the narrowest address space that it is known to lie in.
    fn true_pointer(&self, pointer: Value, writes: bool) -> Value {
        self.before_cast(pointer)
            .filter(|&origin| !writes || self.ty(origin).space() != Some(Space::Constant))
            .unwrap_or(pointer)
    }

    fn with_known_alignment(&self, access: Access, pointer: Value) -> Access {
        Access { align_log2: access.align_log2.max(self.known(pointer).trailing_zeros().min(4) as u8), ..access }
    }

    fn load(&mut self, inst: Inst, access: Access) -> Value {
        let pointer = self.true_pointer(inst.args[0], false);
        let place = Place::new(&self.function, &self.facts, pointer, inst.ty.bytes());
        if let Some(value) = self.constant_data(place, inst.ty).or_else(|| self.launch_load(place, inst.ty)) {
            return value;
        }
        let invariant = access.invariant || self.is_never_written(place);
        if !invariant && let Some(value) = self.at_hand(place, inst.ty) {
            return value;
        }
        let access = Access { invariant, ..self.with_known_alignment(access, pointer) };
        let value = self.keep(Inst { op: Op::Load(access), args: &[pointer], ..inst });
        if !invariant {
            self.recent.remember(place, value);
        }
        value
    }

    fn store(&mut self, inst: Inst, access: Access) -> Value {
        let (pointer, value) = (self.true_pointer(inst.args[0], true), inst.args[1]);
        let place = Place::new(&self.function, &self.facts, pointer, self.ty(value).bytes());
        if self.op(value) == Op::Undef {
            return value;
        }
        self.recent.0.retain(|(old, _)| !old.may_alias(place, &self.function));
        self.recent.remember(place, value);
        let op = Op::Store(self.with_known_alignment(access, pointer));
        self.keep(Inst { op, args: &[pointer, value], ..inst })
    }

    fn is_never_written(&self, place: Place) -> bool {
        match (place.object, &self.function.kernel) {
            _ if place.space == Space::Constant => true,
            (Object::Parameter(index), Some(kernel)) => {
                let parameter = &kernel.parameters[index as usize];
                parameter.noalias && parameter.readonly
            }
            _ => false,
        }
    }

    fn at_hand(&mut self, place: Place, ty: Type) -> Option<Value> {
        let (offset, value) = self.recent.0.iter().rev().find_map(|&(old, value)| {
            let offset =
                u32::try_from(place.offset.wrapping_sub(old.offset)).ok().filter(|_| old.base == place.base)?;
            let inside = offset.checked_add(place.bytes)? <= old.bytes;
            let simple = old.bytes == place.bytes
                || old.bytes.is_power_of_two() && ty.lane_bits().max(self.ty(value).lane_bits()) <= 64;
            (inside && simple && offset.is_multiple_of(ty.lane().bytes())).then_some((offset, value))
        })?;
        Some(self.part(value, 8 * offset, ty))
    }

    fn constant_data(&mut self, place: Place, ty: Type) -> Option<Value> {
        let Op::Global(global) = self.op(place.base) else { return None };
        let Contents::Data(data) = &self.module.globals[global].contents else { return None };
        let bytes = data
            .get(usize::try_from(place.offset).ok()?..)?
            .get(..place.bytes as usize)
            .filter(|_| ty.lane_bits() <= 64)?;
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let lanes: Values =
            bytes.chunks(ty.lane().bytes() as usize).map(|lane| self.constant(ty.lane(), number(lane))).collect();
        Some(self.join(ty, &lanes))
    }
}
