//! The alignments of a data layout. AMDGPU's usual one needs no table: see [`usual_align`].

use crate::types::{SPACES, Ty};

/// The most entries that a layout has, so that looking one up stays quick.
const MAX_ENTRIES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Int,
    Float,
    Vector,
    Pointer,
    Struct,
}

#[derive(Clone, Copy)]
struct Entry {
    kind: Kind,
    /// The width in bits, or a pointer's address space.
    subject: u32,
    align: u32,
}

pub(crate) struct Layout(Vec<Entry>);

/// What LLVM assumes of all that a layout leaves out.
impl Default for Layout {
    fn default() -> Layout {
        let mut entries = Vec::with_capacity(32);
        let ints = [(8, 1), (16, 2), (32, 4), (64, 4)];
        entries.extend(ints.map(|(subject, align)| Entry { kind: Kind::Int, subject, align }));
        Layout(entries)
    }
}

fn natural_align(bits: u32) -> u32 {
    bits.div_ceil(8).next_power_of_two()
}

/// The alignment on AMDGPU of anything but an aggregate.
pub(crate) fn usual_align(ty: Ty) -> u32 {
    if let Ty::Wide(_) = ty { 8 } else { natural_align(ty.bits()) }
}

impl Layout {
    /// `None` if there are too many entries.
    pub fn set(&mut self, kind: Kind, subject: u32, align: u32) -> Option<()> {
        self.0.retain(|entry| (entry.kind, entry.subject) != (kind, subject));
        self.0.push(Entry { kind, subject, align });
        (self.0.len() <= MAX_ENTRIES).then_some(())
    }

    pub fn is_usual(&self) -> bool {
        self.0.iter().all(|&Entry { kind, subject, align }| match kind {
            Kind::Int => align == natural_align(subject).min(8),
            Kind::Float | Kind::Vector => align == natural_align(subject),
            Kind::Pointer => {
                SPACES.iter().any(|space| space.0 == subject.into() && space.1.pointer_bits() == 8 * align)
            }
            Kind::Struct => align == 1,
        })
    }

    fn exact(&self, kind: Kind, subject: u32) -> Option<u32> {
        self.0.iter().find(|entry| (entry.kind, entry.subject) == (kind, subject)).map(|entry| entry.align)
    }

    /// The least alignment of a struct that is not packed.
    pub fn struct_align(&self) -> u32 {
        self.exact(Kind::Struct, 0).unwrap_or(1)
    }

    /// The alignment of anything but an aggregate.
    pub fn align(&self, ty: Ty) -> u32 {
        let stated = if ty.lanes() > 1 {
            self.exact(Kind::Vector, ty.bits())
        } else if ty.is_int() {
            // An integer takes after the next wider one that is listed, or else the widest.
            let ints = self.0.iter().filter(|entry| entry.kind == Kind::Int);
            let wider = ints.clone().filter(|entry| entry.subject >= ty.bits()).min_by_key(|entry| entry.subject);
            wider.or_else(|| ints.max_by_key(|entry| entry.subject)).map(|entry| entry.align)
        } else if let Some(&(number, _)) = SPACES.iter().find(|(_, space)| Some(*space) == ty.space()) {
            self.exact(Kind::Pointer, number as u32)
        } else {
            self.exact(Kind::Float, ty.bits()).filter(|_| ty.is_float())
        };
        stated.unwrap_or_else(|| natural_align(ty.bits()))
    }
}
