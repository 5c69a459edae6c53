//! The values that are in registers at one point of the walk.

use cranelift_entity::SecondaryMap;

use super::next_use::NextUse;
use crate::machine::mir::Reg;

#[derive(Clone, Copy)]
pub struct Resident {
    /// As the kernel knew it before spilling.
    pub value: Reg,
    /// The register that holds it now.
    pub name: Reg,
    /// Whether its slot holds it too.
    pub is_stored: bool,
    pub next_use: NextUse,
}

#[derive(Default)]
pub struct Residents {
    all: Vec<Resident>,
    /// One more than each value's place in `all`, or 0.
    places: SecondaryMap<Reg, u16>,
}

impl std::ops::Deref for Residents {
    type Target = [Resident];

    fn deref(&self) -> &[Resident] {
        &self.all
    }
}

impl Residents {
    pub fn get(&self, value: Reg) -> Option<Resident> {
        Some(self.all[usize::from(self.places[value].checked_sub(1)?)])
    }

    pub fn get_mut(&mut self, value: Reg) -> Option<&mut Resident> {
        Some(&mut self.all[usize::from(self.places[value].checked_sub(1)?)])
    }

    pub fn contains(&self, value: Reg) -> bool {
        self.places[value] > 0
    }

    pub fn insert(&mut self, resident: Resident) {
        self.all.push(resident);
        self.places[resident.value] = self.all.len() as u16;
    }

    pub fn remove(&mut self, value: Reg) -> Option<Resident> {
        let place = usize::from(std::mem::take(&mut self.places[value]).checked_sub(1)?);
        let removed = self.all.swap_remove(place);
        if let Some(moved) = self.all.get(place) {
            self.places[moved.value] = place as u16 + 1;
        }
        Some(removed)
    }

    /// Leaves none.
    pub fn take(&mut self) -> Vec<Resident> {
        self.all.iter().for_each(|resident| self.places[resident.value] = 0);
        std::mem::take(&mut self.all)
    }
}
