//! The buffer that OpenCL's `printf` and HIP's buffered one write records to, and the host reads after the launch.
//!
//! It starts with two `i32`: the bytes that are used, and its size. A record is the number of a format in the module's
//! table, and then the arguments, each a multiple of four bytes long.

use amdc_ir::{Access, Flags, IntCond, Op, Ordering, Result, Scope, Space, Sync, Type, Value};

use super::{Builder, Operand, Region};
use crate::types::Ty;

/// Where the hidden arguments have the buffer's address.
const BUFFER_OFFSET: u64 = 72;
const HEADER_BYTES: u64 = 8;

pub(crate) const RECORD: Type = Type::ptr(Space::Global);
const WORD: Access = Access::aligned(4);

impl Builder {
    /// `__printf_alloc`: room for a record of `bytes`, or null if the buffer is full.
    pub fn allocate_record(&mut self, bytes: Value) -> Value {
        let hidden = self.op(Op::HiddenArgsPtr, Type::ptr(Space::Constant), &[]);
        let field = self.within(Region { pointer: hidden, access: Access::aligned(8) }, BUFFER_OFFSET);
        let header = Region { pointer: self.load_plain(field, RECORD), access: WORD };
        let size = self.within(header, 4);
        let size = self.load_plain(size, Type::I32);
        let atomic = Access { sync: Some(Sync::new(Ordering::Relaxed, Scope::Agent)), ..WORD };
        let used = self.load_plain(Region { access: atomic, ..header }, Type::I32);
        let first = [Operand { value: used, ty: Ty::I32 }, Operand { value: self.int(Type::BOOL, 0), ty: Ty::BOOL }];
        let [used, fits] = self.repeat_with(first, |builder, [used, fits]| {
            let end = builder.binary(Op::UaddSat, used.value, bytes);
            let needed = builder.binary(Op::UaddSat, end, HEADER_BYTES);
            let fits = Operand { value: builder.icmp(IntCond::Ule, needed, size), ..fits };
            let new = builder.select(fits.value, end, used.value);
            let found = builder.update(Op::Cmpxchg(atomic), Type::I32, header.pointer, &[used.value, new]);
            let lost = builder.icmp(IntCond::Ne, found, used.value);
            (builder.binary(Op::And, lost, fits.value), [Operand { value: found, ..used }, fits])
        });
        let offset = self.resize(Op::Zext, used.value, Type::I64);
        let record = self.advanced(Flags::NONE, header.pointer, offset);
        let record = self.address(Flags::NONE, record, &[], HEADER_BYTES);
        let null = self.int(RECORD, 0);
        self.select(fits.value, record, null)
    }

    /// Writes a record of these fields. Gives what `printf` does: 0, or -1 if there was no room.
    pub fn write_record(&mut self, fields: &[Operand]) -> Result<Value> {
        let Ok(bytes) = u32::try_from(fields.iter().map(|field| self.types.bytes(field.ty)).sum::<u64>()) else {
            return self.refuse("this prints more than 4 GiB");
        };
        let bytes = self.int(Type::I32, bytes.into());
        let record = Region { pointer: self.allocate_record(bytes), access: WORD };
        let has_room = self.icmp(IntCond::Ne, record.pointer, 0);
        let failure = Operand { value: self.int(Type::I32, u64::MAX), ty: Ty::I32 };
        Ok(self.only_if(has_room, failure, |builder| {
            let mut offset = 0;
            for &field in fields {
                let place = builder.within(record, offset);
                builder.store(place, field);
                offset += builder.types.bytes(field.ty);
            }
            builder.int(Type::I32, 0)
        }))
    }

    /// Lowers the alignment of the stores to `records`, for which LLVM claims that of their types, to what it is.
    pub fn realign_stores(&mut self, records: &[Value]) {
        let mut inside: rustc_hash::FxHashSet<Value> = records.iter().copied().collect();
        for (value, node) in &mut self.function.values {
            match &mut node.op {
                Op::PtrAdd if inside.contains(&node.args[0]) => _ = inside.insert(value),
                Op::Store(access) if inside.contains(&node.args[0]) => {
                    access.align_log2 = access.align_log2.min(WORD.align_log2);
                }
                _ => {}
            }
        }
    }
}
