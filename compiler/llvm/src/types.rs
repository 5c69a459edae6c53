//! LLVM's types: how their values are held in our IR, and how they lie in memory on AMDGPU.

use amdc_ir::{Space, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::layout::{Layout, usual_align};

/// How deeply types and constants may nest. It bounds every recursion in this crate.
pub(crate) const MAX_DEPTH: u32 = 64;
/// The most members, at all depths, of a value. Types that only describe memory may have more.
pub(crate) const MAX_MEMBERS: u32 = 1024;
/// The widest integer.
const MAX_BITS: u64 = 1024;

/// LLVM's numbers for the address spaces.
pub(crate) const SPACES: [(u64, Space); 5] =
    [(0, Space::Flat), (1, Space::Global), (3, Space::Local), (4, Space::Constant), (5, Space::Private)];
/// The address space whose pointers are buffer descriptors.
pub(crate) const BUFFER_SPACE: u64 = 8;
/// The address space whose pointers are a descriptor and an offset.
pub(crate) const BUFFER_POINTER_SPACE: u64 = 7;

/// An LLVM type. A vector of one lane is its scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    /// One that our IR has too.
    Plain(Type),
    /// Integer lanes of this many bits, held in the next wider type with the spare bits zero.
    Odd(Type, u8),
    /// An integer of more than 64 bits, held as `i64` limbs, lowest first, with the spare bits zero.
    Wide(u16),
    /// A vector of more than 16 lanes or of wide integers, held as its scalars: the type that holds each or its limbs,
    /// how many there are, and their width.
    Long(Type, u16, u16),
    /// A struct or an array, held as its members.
    Aggregate(u32),
}

impl Ty {
    pub const VOID: Ty = Ty::Plain(Type::VOID);
    pub const BOOL: Ty = Ty::Plain(Type::BOOL);
    pub const I32: Ty = Ty::Plain(Type::I32);

    pub fn int(bits: u64) -> Option<Ty> {
        match bits {
            1..=64 => Type::int(bits as u32)
                .map(Ty::Plain)
                .or_else(|| Some(Ty::Odd(Type::int(bits.next_power_of_two().max(8) as u32)?, bits as u8))),
            65..=MAX_BITS => Some(Ty::Wide(bits as u16)),
            _ => None,
        }
    }

    /// The vector of `lanes` of this scalar.
    pub fn vector(self, lanes: u64) -> Option<Ty> {
        let short = lanes <= u64::from(Type::MAX_LANES);
        match self {
            _ if lanes == 0 || lanes > u64::from(MAX_MEMBERS) || self.lanes() != 1 => None,
            Ty::Plain(lane) if !lane.with_lanes(2).is_valid() => None,
            Ty::Plain(lane) if short => Some(Ty::Plain(lane.with_lanes(lanes as u32))),
            Ty::Odd(lane, bits) if short => Some(Ty::Odd(lane.with_lanes(lanes as u32), bits)),
            Ty::Wide(_) if lanes == 1 => Some(self),
            Ty::Wide(bits) => (lanes * u64::from(bits.div_ceil(64)) <= MAX_MEMBERS.into()).then_some(Ty::Long(
                Type::I64,
                lanes as u16,
                bits,
            )),
            _ => Some(Ty::Long(self.single()?, lanes as u16, self.bits() as u16)),
        }
    }

    /// The type of the one value that holds it, if one does.
    pub fn single(self) -> Option<Type> {
        match self {
            Ty::Plain(ty) | Ty::Odd(ty, _) => Some(ty),
            _ => None,
        }
    }

    pub fn lanes(self) -> u32 {
        match self {
            Ty::Plain(ty) | Ty::Odd(ty, _) => ty.lanes(),
            Ty::Long(_, lanes, _) => lanes.into(),
            Ty::Wide(_) | Ty::Aggregate(_) => 1,
        }
    }

    pub fn lane(self) -> Ty {
        match self {
            Ty::Long(ty, _, bits) if ty.is_int() => Ty::int(bits.into()).unwrap_or(self),
            Ty::Plain(ty) | Ty::Long(ty, ..) => Ty::Plain(ty.lane()),
            Ty::Odd(ty, bits) => Ty::Odd(ty.lane(), bits),
            Ty::Wide(_) | Ty::Aggregate(_) => self,
        }
    }

    pub fn lane_bits(self) -> u32 {
        match self {
            Ty::Plain(ty) => ty.lane_bits(),
            Ty::Odd(_, bits) => bits.into(),
            Ty::Wide(bits) | Ty::Long(_, _, bits) => bits.into(),
            Ty::Aggregate(_) => 0,
        }
    }

    pub fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// Whether its lanes are integers, `i1` included.
    pub fn is_int(self) -> bool {
        match self {
            Ty::Plain(ty) | Ty::Long(ty, ..) => ty.is_int() || ty.is_bool(),
            Ty::Odd(..) | Ty::Wide(_) => true,
            Ty::Aggregate(_) => false,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::Plain(ty) | Ty::Long(ty, ..) if ty.is_float())
    }

    /// The address space, if its lanes are pointers.
    pub fn space(self) -> Option<Space> {
        if let Ty::Plain(ty) | Ty::Long(ty, ..) = self { ty.space() } else { None }
    }

    /// The type of a comparison's result.
    pub fn compared(self) -> Ty {
        Ty::BOOL.vector(self.lanes().into()).unwrap_or(Ty::BOOL)
    }
}

/// What makes two aggregates the same type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Array(Ty, u64),
    Struct { members: SmallVec<[Ty; 4]>, packed: bool },
}

struct Aggregate {
    shape: Shape,
    offsets: Vec<u64>,
    bytes: u64,
    align: u64,
    weight: u64,
    depth: u32,
}

/// The structs and arrays of a module, each once.
#[derive(Default)]
pub(crate) struct Types {
    aggregates: Vec<Aggregate>,
    known: FxHashMap<Shape, u32>,
    buffer_pointer: Option<Ty>,
    /// The data layout, unless it is the usual one.
    pub layout: Option<Box<Layout>>,
}

impl Types {
    /// The type with this shape, unless its size overflows or it nests too deeply.
    pub fn aggregate(&mut self, shape: Shape) -> Option<Ty> {
        if let Some(&index) = self.known.get(&shape) {
            return Some(Ty::Aggregate(index));
        }
        let mut new = Aggregate { shape: shape.clone(), offsets: Vec::new(), bytes: 0, align: 1, weight: 0, depth: 0 };
        let (members, copies, packed) = match &shape {
            Shape::Array(element, count) => (std::slice::from_ref(element), *count, false),
            Shape::Struct { members, packed } => (&members[..], 1, *packed),
        };
        if let (Shape::Struct { packed: false, .. }, Some(layout)) = (&shape, &self.layout) {
            new.align = layout.struct_align().into();
        }
        for &member in members {
            let align = if packed { 1 } else { self.align(member) };
            let offset = new.bytes.checked_next_multiple_of(align)?;
            new.offsets.push(offset);
            new.bytes = offset.checked_add(self.bytes(member).checked_mul(copies)?)?;
            new.align = new.align.max(align);
            new.weight = new.weight.saturating_add(self.weight(member).saturating_add(1).saturating_mul(copies));
            new.depth = new.depth.max(1 + self.get(member).map_or(0, |inner| inner.depth));
        }
        new.bytes = new.bytes.checked_next_multiple_of(new.align)?;
        if new.depth > MAX_DEPTH {
            return None;
        }
        let index = self.aggregates.len() as u32;
        self.aggregates.push(new);
        self.known.insert(shape, index);
        Some(Ty::Aggregate(index))
    }

    /// `ptr addrspace(7)`. It is held like a struct, but equals none that the text can spell.
    pub fn buffer_pointer(&mut self) -> Ty {
        *self.buffer_pointer.get_or_insert_with(|| {
            let shape =
                Shape::Struct { members: [Ty::I32, Ty::Plain(Type::BUFFER)].into_iter().collect(), packed: true };
            self.aggregates.push(Aggregate { shape, offsets: vec![0, 4], bytes: 32, align: 32, weight: 2, depth: 1 });
            Ty::Aggregate(self.aggregates.len() as u32 - 1)
        })
    }

    pub fn is_buffer_pointer(&self, ty: Ty) -> bool {
        self.buffer_pointer == Some(ty)
    }

    fn get(&self, ty: Ty) -> Option<&Aggregate> {
        if let Ty::Aggregate(index) = ty { Some(&self.aggregates[index as usize]) } else { None }
    }

    /// The distance between two of them in an array.
    pub fn bytes(&self, ty: Ty) -> u64 {
        match self.get(ty) {
            Some(aggregate) => aggregate.bytes,
            None => u64::from(ty.bits().div_ceil(8)).next_multiple_of(self.align(ty)),
        }
    }

    pub fn align(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Aggregate(index) => self.aggregates[index as usize].align,
            _ => self.layout.as_ref().map_or_else(|| usual_align(ty), |layout| layout.align(ty)).into(),
        }
    }

    /// Its members at all depths.
    pub fn weight(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Aggregate(index) => self.aggregates[index as usize].weight,
            Ty::Long(..) => self.count(ty) * (1 + self.count(ty.lane())),
            _ => self.count(ty),
        }
    }

    /// How many members hold it; 0 if a single value does.
    pub fn count(&self, ty: Ty) -> u64 {
        match ty {
            Ty::Plain(_) | Ty::Odd(..) => 0,
            Ty::Wide(bits) => bits.div_ceil(64).into(),
            Ty::Long(_, lanes, _) => lanes.into(),
            Ty::Aggregate(index) => match &self.aggregates[index as usize].shape {
                Shape::Array(_, count) => *count,
                Shape::Struct { members, .. } => members.len() as u64,
            },
        }
    }

    /// The type and offset of a member below [`Types::count`], or of a vector's lane.
    pub fn member(&self, ty: Ty, index: u64) -> (Ty, u64) {
        match (ty, self.get(ty)) {
            (_, Some(Aggregate { shape: Shape::Struct { members, .. }, offsets, .. })) => {
                (members[index as usize], offsets[index as usize])
            }
            (_, Some(Aggregate { shape: Shape::Array(element, _), .. })) => (*element, index * self.bytes(*element)),
            (Ty::Wide(bits), _) => match u64::from(bits) - 64 * index {
                rest @ ..64 => (Ty::Odd(Type::I64, rest as u8), 8 * index),
                _ => (Ty::Plain(Type::I64), 8 * index),
            },
            _ => (ty.lane(), index * u64::from(ty.lane_bits() / 8)),
        }
    }

    /// What an index of `getelementptr` steps over, unless this is a struct.
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        match self.get(ty).map(|aggregate| &aggregate.shape) {
            Some(Shape::Array(element, _)) => Some(*element),
            Some(Shape::Struct { .. }) => None,
            None => Some(ty.lane()),
        }
    }
}
