//! Which object a pointer points into, and whether two accesses can touch the same memory.

use amdc_ir::{Contents, Function, GlobalId, Module, Op, Passing, Slot, Space, Value};
use cranelift_entity::PrimaryMap;

use super::facts::Facts;

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// What the kernel's parameter with this number points into.
    Parameter(u32),
    /// Constant data, or an LDS variable with a size.
    Global(GlobalId),
    /// The LDS that the launch adds. Every variable without a size names it, and `ptr.local` parameters point into it.
    DynamicLds,
    /// A stack slot.
    Slot(Slot),
    /// Anything in its address space.
    Unknown,
}

impl Object {
    /// The object that a global names.
    pub fn of_global(module: &Module, id: GlobalId) -> Object {
        match module.globals[id].contents {
            Contents::Lds(0) => Object::DynamicLds,
            // The host may pass its address to a kernel.
            Contents::Variable(_) => Object::Unknown,
            _ => Object::Global(id),
        }
    }

    /// The object of a pointer that is either.
    pub fn either(self, other: Object) -> Object {
        if self == other { self } else { Object::Unknown }
    }
}

/// The memory that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Its address space.
    pub space: Space,
    /// The object that it lies in.
    pub object: Object,
    /// The address, less `offset`.
    pub base: Value,
    /// The address's constant part.
    pub offset: i64,
    /// Its size.
    pub bytes: u32,
}

impl Place {
    /// The `bytes` at `pointer`.
    pub fn new(function: &Function, facts: &PrimaryMap<Value, Facts>, pointer: Value, bytes: u32) -> Place {
        let node = &function[pointer];
        let constant = if node.op == Op::PtrAdd { function.as_const(node.args[1]) } else { None };
        let (base, offset) = constant.map_or((pointer, 0), |bits| (node.args[0], node.ty.signed(bits)));
        Place { space: node.ty.space().unwrap_or(Space::Flat), object: facts[pointer].object, base, offset, bytes }
    }

    /// Whether some work-item's write to one place can change what some work-item finds at the other.
    pub fn may_share_object(self, other: Place, function: &Function) -> bool {
        let spaces_meet = self.space == other.space || self.space == Space::Flat || other.space == Space::Flat;
        let is_noalias =
            |index: u32| function.kernel.as_ref().is_some_and(|kernel| kernel.parameters[index as usize].noalias);
        let objects_meet = match (self.object, other.object) {
            (Object::Unknown, _) | (_, Object::Unknown) => true,
            (Object::Parameter(a), Object::Parameter(b)) => a == b || !is_noalias(a) && !is_noalias(b),
            (a, b) => a == b,
        };
        spaces_meet && objects_meet && self.space != Space::Constant && other.space != Space::Constant
    }

    /// Whether one work-item's two accesses can overlap, in one iteration of every loop around them.
    pub fn may_alias(self, other: Place, function: &Function) -> bool {
        if self.base != other.base {
            return self.may_share_object(other, function);
        }
        let distance = function.ty(self.base).signed(other.offset.wrapping_sub(self.offset) as u64);
        -i64::from(other.bytes) < distance && distance < self.bytes.into()
    }
}

/// If `pointer` is a fixed place in the kernarg segment: what it is derived from, and its distance from that.
pub fn kernarg_offset(function: &Function, pointer: Value) -> Option<(Value, u32)> {
    let node = &function[pointer];
    if node.ty.space() != Some(Space::Constant) {
        return None;
    }
    let (base, offset) = match node.op {
        Op::PtrAdd => (node.args[0], u16::try_from(function.as_const(node.args[1])?).ok()?.into()),
        _ => (pointer, 0),
    };
    let is_by_value = || {
        let index = function.params().iter().position(|&param| param == base)?;
        Some(matches!(function.kernel.as_ref()?.parameters[index].passing, Passing::Bytes { .. }))
    };
    match function[base].op {
        Op::KernargPtr | Op::HiddenArgsPtr => Some((base, offset)),
        Op::Param => is_by_value()?.then_some((base, offset)),
        _ => None,
    }
}
