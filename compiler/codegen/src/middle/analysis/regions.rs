//! Numbers the parts of memory that cannot overlap.

use amdc_ir::{Function, Value};
use cranelift_entity::{EntityRef, PrimaryMap};

use super::alias::Object;
use super::facts::Facts;

/// The region that overlaps all others.
pub const ANYWHERE: u16 = 0;
/// All that the arguments without `noalias` point to.
const SHARED_ARGUMENTS: u16 = 1;

pub struct Regions<'a> {
    facts: &'a PrimaryMap<Value, Facts>,
    /// For each argument: whether it is `noalias`, and whether it is `readonly`.
    arguments: Vec<(bool, bool)>,
    slots: usize,
}

impl<'a> Regions<'a> {
    pub fn new(function: &Function, facts: &'a PrimaryMap<Value, Facts>) -> Regions<'a> {
        let parameters = function.kernel.iter().flat_map(|kernel| &kernel.parameters);
        let arguments = parameters.map(|parameter| (parameter.noalias, parameter.readonly)).collect();
        Regions { facts, arguments, slots: function.slots.len() }
    }

    /// The region that `pointer` points into.
    pub fn of(&self, pointer: Value) -> u16 {
        let index = match self.facts.get(pointer).map_or(Object::Unknown, |facts| facts.object) {
            Object::Unknown => return ANYWHERE,
            Object::Parameter(index) if !self.arguments[index as usize].0 => return SHARED_ARGUMENTS,
            Object::Parameter(index) => index as usize,
            Object::DynamicLds => self.arguments.len(),
            Object::Slot(slot) => self.arguments.len() + 1 + slot.index(),
            Object::Global(global) => self.arguments.len() + 1 + self.slots + global.index(),
        };
        u16::try_from(index + usize::from(SHARED_ARGUMENTS) + 1).unwrap_or(ANYWHERE)
    }

    /// Whether the region is a `noalias` argument's.
    pub fn is_exclusive(&self, region: u16) -> bool {
        self.argument(region).is_some()
    }

    /// Whether the region is that of an argument that is both `noalias` and `readonly`.
    pub fn is_read_only(&self, region: u16) -> bool {
        self.argument(region).is_some_and(|&(_, readonly)| readonly)
    }

    fn argument(&self, region: u16) -> Option<&(bool, bool)> {
        self.arguments.get(usize::from(region.checked_sub(SHARED_ARGUMENTS + 1)?))
    }
}
