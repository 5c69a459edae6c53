//! `alloca`, `stacksave` and `stackrestore`.
//!
//! Nearly every `alloca` is a stack slot. One whose size is not constant, or that runs again while an older object of its
//! own may still be reached, takes its bytes from an *arena*: one more slot, with a top that moves. A full arena traps.

use amdc_ir::flow::{Cfg, Dominators, Loops};
use amdc_ir::{Access, Edge, Flags, Function, IntCond, Node, Op, Result, SlotData, Space, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builder, Cast, Operand, Region};
use crate::types::Ty;

/// An arena has room for this many of each object of a constant size, within these bounds.
const ROUNDS: u64 = 64;
const MIN_ARENA_BYTES: u64 = 4 << 10;
const MAX_ARENA_BYTES: u64 = 32 << 10;

const PRIVATE: Type = Type::ptr(Space::Private);

/// An `alloca` that may need the arena.
struct Object {
    /// A `ptr_add` of 0 to the object's own slot, until the whole function is known.
    address: Value,
    /// An `i64`.
    bytes: Value,
    align: u32,
}

#[derive(Default)]
pub(super) struct Stack {
    objects: Vec<Object>,
    /// Where the `i32` offset of the arena's first free byte is kept.
    top: Option<Region>,
}

impl Builder {
    /// The address of a new stack slot.
    pub fn stack_slot(&mut self, bytes: u64, align: u32) -> Result<Value> {
        let Ok(bytes) = u32::try_from(bytes) else { return self.refuse("this stack object is larger than 4 GiB") };
        let slot = self.function.slots.push(SlotData { bytes, align });
        Ok(self.function.floating(Op::Stack(slot), PRIVATE, &[]))
    }

    /// `alloca` of `count` elements of `bytes` each.
    pub fn allocate(&mut self, bytes: u64, count: Option<Operand>, align: u32, runs_once: bool) -> Result<Value> {
        let count = match count {
            Some(count) if !count.ty.is_int() || count.ty.lanes() > 1 => {
                return self.refuse("a count must be an integer");
            }
            Some(count) => self.cast_int(Op::Zext, count, Ty::Plain(Type::I64)),
            None if runs_once => return self.stack_slot(bytes, align),
            None => self.int(Type::I64, 1),
        };
        let known = self.function.as_const(count).map(|count| count.saturating_mul(bytes));
        let slot = self.stack_slot(known.unwrap_or(0), align)?;
        let bytes = match known {
            Some(_) if runs_once => return Ok(slot),
            Some(bytes) => self.int(Type::I64, bytes),
            None => {
                // Either limit alone overflows any arena, and with both the product cannot wrap.
                let count = self.binary(Op::Umin, count, 1 << 31);
                self.binary(Op::Imul, count, bytes.min(1 << 31))
            }
        };
        let zero = self.int(Type::I32, 0);
        let address = self.op(Op::PtrAdd, PRIVATE, &[slot, zero]);
        self.stack.objects.push(Object { address, bytes, align });
        Ok(address)
    }

    fn arena_top(&mut self) -> Result<Region> {
        if let Some(top) = self.stack.top {
            return Ok(top);
        }
        let (top, zero) =
            (Region { pointer: self.stack_slot(4, 4)?, access: Access::aligned(4) }, self.int(Type::I32, 0));
        let start = Node { pos: self.pos, ..Node::new(Op::Store(top.access), Type::VOID, &[top.pointer, zero]) };
        let start = self.function.values.push(start);
        self.function[Function::ENTRY].insts.insert(0, start);
        Ok(*self.stack.top.insert(top))
    }

    /// `stacksave`. Its pointer is good for nothing but `stackrestore`, so it holds the offset.
    pub(super) fn save_stack(&mut self, ty: Ty) -> Result<Value> {
        let top = self.arena_top()?;
        let offset = Operand { value: self.load_plain(top, Type::I32), ty: Ty::I32 };
        self.cast(Cast::ToPointer, Flags::NONE, offset, ty)
    }

    pub(super) fn restore_stack(&mut self, saved: Operand) -> Result<Value> {
        let (top, offset) = (self.arena_top()?, self.cast(Cast::ToInt, Flags::NONE, saved, Ty::I32)?);
        Ok(self.store_plain(top, offset))
    }

    /// Gives the objects that need it their place in an arena. The function must be complete.
    #[inline]
    pub fn finish_stack(&mut self) -> Result<()> {
        if !self.stack.objects.is_empty() {
            let mut objects = std::mem::take(&mut self.stack.objects);
            let repeated = self.objects_with_older_selves(&objects);
            objects
                .retain(|object| repeated.contains(&object.address) || self.function.as_const(object.bytes).is_none());
            if !objects.is_empty() {
                self.place_in_arena(&objects)?;
            }
        }
        self.stack.top = None;
        Ok(())
    }

    /// Those in a cycle whose address is kept somewhere. Without that, every use is of the newest object.
    fn objects_with_older_selves(&self, objects: &[Object]) -> FxHashSet<Value> {
        let function = &self.function;
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let addresses: FxHashSet<Value> = objects.iter().map(|object| object.address).collect();
        let (mut roots, mut kept) = (FxHashMap::default(), FxHashSet::default());
        for &block in cfg.order() {
            for &inst in &function[block].insts {
                let node = &function[inst];
                let passing = match node.op {
                    _ if addresses.contains(&inst) => {
                        if loops.is_irreducible() || loops.innermost(block).is_some() {
                            roots.insert(inst, inst);
                        }
                        continue;
                    }
                    Op::PtrAdd | Op::SpaceCast => {
                        if let Some(&root) = roots.get(&node.args[0]) {
                            roots.insert(inst, root);
                        }
                        1
                    }
                    Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::Cmpxchg(_) => 1,
                    _ => 0,
                };
                kept.extend(node.args.iter().skip(passing).filter_map(|arg| roots.get(arg)));
            }
            kept.extend(function[block].terminator.uses().filter_map(|used| roots.get(&used).copied()));
        }
        kept
    }

    fn place_in_arena(&mut self, objects: &[Object]) -> Result<()> {
        let fixed = |object: &Object| self.function.as_const(object.bytes).unwrap_or(0) + u64::from(object.align);
        let round: u64 = objects.iter().map(fixed).sum();
        let size = round.saturating_mul(ROUNDS).clamp(MIN_ARENA_BYTES, MAX_ARENA_BYTES).max(round);
        let arena = self.stack_slot(size, objects.iter().map(|object| object.align).max().unwrap_or(1))?;
        let (top, full) = (self.arena_top()?, self.function.add_block());
        self.block = full;
        self.op(Op::Trap, Type::VOID, &[]);
        self.end(Terminator::Unreachable);
        let objects: FxHashMap<Value, &Object> = objects.iter().map(|object| (object.address, object)).collect();
        for block in self.function.blocks.keys() {
            let data = &mut self.function[block];
            let (insts, terminator, end_pos) =
                (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator), data.end_pos);
            self.block = block;
            for inst in insts {
                if let Some(object) = objects.get(&inst) {
                    self.pos = self.function[inst].pos;
                    let (free, spare) = (self.load_plain(top, Type::I32), u64::from(object.align) - 1);
                    let start = self.binary(Op::Iadd, free, spare);
                    let start = self.binary(Op::And, start, !spare);
                    let wide = self.resize(Op::Zext, start, Type::I64);
                    let end = self.binary(Op::Iadd, wide, object.bytes);
                    let (fits, rest) = (self.icmp(IntCond::Ule, end, size), self.function.add_block());
                    self.end(Terminator::Branch(fits, [Edge::new(rest, &[]), Edge::new(full, &[])]));
                    self.block = rest;
                    let end = self.resize(Op::Zext, end, Type::I32);
                    self.store_plain(top, end);
                    self.function[inst].args = amdc_ir::values_of(&[arena, start]);
                }
                self.function[self.block].insts.push(inst);
            }
            self.pos = end_pos;
            self.end(terminator);
        }
        Ok(())
    }
}
