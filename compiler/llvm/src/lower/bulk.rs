//! `memcpy`, `memmove` and `memset`: wide accesses in a row when short and of a known length, else loops.

use amdc_ir::{Access, Edge, Flags, IntCond, Op, Space, Terminator, Type, Value};

use super::{Builder, Region};

/// The most bytes that are moved without a loop.
const MAX_UNROLLED: u64 = 256;
/// What one access moves, where it can.
const CHUNK: Type = Type::I32.with_lanes(4);

/// Where the bytes come from.
#[derive(Clone, Copy)]
enum Source {
    Memory(Region),
    /// An `i32` with the same four bytes.
    Pattern(Value),
}

impl Builder {
    /// `memcpy`.
    pub fn copy(&mut self, to: Region, from: Region, length: Value) {
        self.transfer(to, Source::Memory(from), length);
    }

    /// `memset`.
    pub(super) fn fill(&mut self, to: Region, byte: Value, length: Value) {
        let byte = self.resize(Op::Zext, byte, Type::I32);
        let pattern = match self.function.as_const(byte) {
            Some(byte) => self.int(Type::I32, byte * 0x0101_0101),
            None => self.binary(Op::Imul, byte, 0x0101_0101),
        };
        self.transfer(to, Source::Pattern(pattern), length);
    }

    /// `memmove`.
    pub(super) fn copy_overlapping(&mut self, to: Region, from: Region, length: Value) {
        let spaces = [to, from].map(|region| self.ty(region.pointer).space());
        let same_space = spaces[0] == spaces[1];
        let disjoint = !same_space && !spaces.contains(&Some(Space::Flat));
        if disjoint || self.function.as_const(length).is_some_and(|length| length <= MAX_UNROLLED) {
            return self.copy(to, from, length);
        }
        let [target, source] = [to, from].map(|end| if same_space { end.pointer } else { self.as_flat(end.pointer) });
        let backwards = self.icmp(IntCond::Ugt, target, source);
        let (zero, last) = (self.int(self.ty(length), 0), self.binary(Op::Isub, length, 1));
        self.count(zero, length, 1, |builder, done| {
            let mirrored = builder.binary(Op::Isub, last, done);
            let offset = builder.select(backwards, mirrored, done);
            builder.move_one(to, Source::Memory(from), offset, Type::I8);
        });
    }

    fn transfer(&mut self, to: Region, from: Source, length: Value) {
        let (ty, chunk) = (self.ty(length), u64::from(CHUNK.bytes()));
        let known = self.function.as_const(length);
        if let Some(length @ ..=MAX_UNROLLED) = known {
            return self.move_unrolled(to, from, 0, length);
        }
        let zero = self.int(ty, 0);
        let whole = match known {
            Some(length) => self.int(ty, length / chunk * chunk),
            None => self.binary(Op::And, length, !(chunk - 1)),
        };
        self.count(zero, whole, chunk, |builder, offset| builder.move_one(to, from, offset, CHUNK));
        match known {
            Some(length) => self.move_unrolled(to, from, length / chunk * chunk, length),
            None => self.count(whole, length, 1, |builder, offset| builder.move_one(to, from, offset, Type::I8)),
        }
    }

    /// Every load comes before every store, so the regions may overlap.
    fn move_unrolled(&mut self, to: Region, from: Source, mut offset: u64, end: u64) {
        let mut loaded = Vec::new();
        while offset < end {
            let ty = match end - offset {
                1 => Type::I8,
                2 | 3 => Type::I16,
                rest => Type::I32.with_lanes((rest / 4).min(CHUNK.lanes().into()) as u32),
            };
            loaded.push((offset, self.fetch(from, ty, |builder, region| builder.within(region, offset))));
            offset += u64::from(ty.bytes());
        }
        for (offset, value) in loaded {
            let region = self.within(to, offset);
            self.store_plain(region, value);
        }
    }

    /// `offset` is a multiple of the size of `ty`.
    fn move_one(&mut self, to: Region, from: Source, offset: Value, ty: Type) {
        let place = |builder: &mut Builder, region: Region| {
            let offset = builder.resize(Op::Zext, offset, builder.offset_type(region.pointer));
            let align_log2 = region.access.align_log2.min(ty.bytes().ilog2() as u8);
            let pointer = builder.advanced(Flags::INBOUNDS | Flags::NUW, region.pointer, offset);
            Region { pointer, access: Access { align_log2, ..region.access } }
        };
        let value = self.fetch(from, ty, place);
        let region = place(self, to);
        self.store_plain(region, value);
    }

    fn fetch(&mut self, from: Source, ty: Type, place: impl Fn(&mut Builder, Region) -> Region) -> Value {
        match from {
            Source::Memory(region) => {
                let region = place(self, region);
                self.load_plain(region, ty)
            }
            Source::Pattern(pattern) => {
                let lane = self.resize(Op::Zext, pattern, ty);
                self.vector(&vec![lane; ty.lanes() as usize])
            }
        }
    }

    /// Runs `body` for `start`, `start + step`, ... below `end`.
    fn count(&mut self, start: Value, end: Value, step: u64, body: impl FnOnce(&mut Builder, Value)) {
        let (enter, done) = (self.function.add_block(), self.function.add_block());
        let any = self.icmp(IntCond::Ult, start, end);
        self.end(Terminator::Branch(any, [Edge::new(enter, &[]), Edge::new(done, &[])]));
        self.block = enter;
        self.repeat(start, |builder, offset| {
            body(builder, offset);
            let next = builder.binary(Op::Iadd, offset, step);
            (builder.icmp(IntCond::Ult, next, end), next)
        });
        self.end(Terminator::Jump(Edge::new(done, &[])));
        self.block = done;
    }
}
