//! A function: values in SSA form, in blocks with parameters.
//!
//! An instruction and its result are one [`Value`]. Constants and addresses live in no block and are interned, so two
//! equal ones are the same value. Values and blocks that nothing reaches any more may stay in the tables.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::{Flags, Kernel, Op, Pos, Type};

/// An instruction and its result, a block parameter, or a constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A stack slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A copy of `values`. For the usual lengths it spares the call of `memcpy`.
#[inline(always)]
pub fn values_of(values: &[Value]) -> Values {
    match *values {
        [] => Values::new(),
        [a] => Values::from_buf_and_len([a; 4], 1),
        [a, b] => Values::from_buf_and_len([a, b, a, b], 2),
        _ => Values::from_slice(values),
    }
}

/// The definition of a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The operation.
    pub op: Op,
    /// The result's type.
    pub ty: Type,
    /// Its promises and permissions.
    pub flags: Flags,
    /// The operands.
    pub args: Values,
    /// Where it was written.
    pub pos: Pos,
}

impl Node {
    /// A node without flags or position.
    #[inline]
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Node {
        Node { op, ty, flags: Flags::NONE, args: values_of(args), pos: Pos::NONE }
    }
}

/// A branch's target, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Edge {
    /// The target.
    pub block: Block,
    /// The arguments.
    pub args: Values,
}

impl Edge {
    /// An edge to `block`.
    pub fn new(block: Block, args: &[Value]) -> Edge {
        Edge { block, args: values_of(args) }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub enum Terminator {
    /// Goes on along the edge.
    Jump(Edge),
    /// Takes the first edge where the `bool` is true, else the second.
    Branch(Value, [Edge; 2]),
    /// Leaves the function with these results.
    Return(Values),
    /// Is never reached.
    #[default]
    Unreachable,
}

impl Terminator {
    /// Its edges.
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    /// Its edges, to change.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) | Terminator::Unreachable => &mut [],
        }
    }

    /// Every value that it uses, the edges' arguments included.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let own: &[Value] = match self {
            Terminator::Branch(condition, _) => std::slice::from_ref(condition),
            Terminator::Return(results) => results,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        };
        own.iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    /// Replaces every value that it uses.
    pub fn map_uses(&mut self, mut replace: impl FnMut(Value) -> Value) {
        match self {
            Terminator::Branch(condition, _) => *condition = replace(*condition),
            Terminator::Return(results) => results.iter_mut().for_each(|value| *value = replace(*value)),
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *value = replace(*value);
        }
    }
}

/// What the author asks for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unroll {
    /// The compiler decides.
    #[default]
    Auto,
    /// Unroll it completely. Its trip count must be a constant once calls are inlined.
    Full,
    /// Unroll it completely if its trip count turns out to be a constant.
    IfPossible,
    /// Leave it.
    Never,
    /// Make this many iterations into one, from 2 up, if it is an innermost loop that counts.
    By(u8),
}

impl Unroll {
    /// What is wrong with a count that [`Unroll::by`] refuses.
    pub const COUNTS: &str = "a loop is unrolled by a count from 1 to 255";

    /// The mark for a count of iterations.
    pub fn by(count: u32) -> Option<Unroll> {
        match u8::try_from(count).ok()? {
            0 => None,
            1 => Some(Unroll::Never),
            count => Some(Unroll::By(count)),
        }
    }
}

/// What the author asks for the calls of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Inlining {
    /// They are inlined, unless they are recursive.
    #[default]
    Always,
    /// Likewise, unless the copies would make the kernel much larger.
    UnlessLarge,
    /// They stay calls.
    Never,
}

/// The contents of a block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    /// Its parameters.
    pub params: Values,
    /// Its instructions, in order.
    pub insts: Vec<Value>,
    /// How it ends.
    pub terminator: Terminator,
    /// Where the terminator was written.
    pub end_pos: Pos,
    /// Applies if the block heads a loop.
    pub unroll: Unroll,
}

/// Private memory that lives as long as its function runs, and starts unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotData {
    /// Its size.
    pub bytes: u32,
    /// Its alignment in bytes, a power of two.
    pub align: u32,
}

/// A kernel, or a function that others call.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub pos: Pos,
    /// Present if it is a kernel.
    pub kernel: Option<Kernel>,
    /// What becomes of calls of it.
    pub inlining: Inlining,
    /// The types that it returns.
    pub results: SmallVec<[Type; 2]>,
    /// Every value.
    pub values: PrimaryMap<Value, Node>,
    /// Every block. The first is the entry: its parameters are the function's, and no edge leads to it.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Every stack slot.
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The values that live in no block.
    pub(crate) interned: HashTable<Value>,
}

impl Function {
    /// The block where every function starts.
    pub const ENTRY: Block = Block(0);

    /// A function with an empty entry block.
    pub fn new(name: impl Into<String>) -> Function {
        let mut function = Function { name: name.into(), ..Function::default() };
        function.add_block();
        function
    }

    /// Leaves it without blocks, values or slots, and keeps the memory of their tables.
    pub fn clear(&mut self) {
        self.values.clear();
        self.blocks.clear();
        self.slots.clear();
        self.interned.clear();
        // A large table would cost its time in every later clearing.
        self.interned.shrink_to(16 * USUAL_CONSTANTS, |_| 0);
    }

    /// The function's parameters.
    pub fn params(&self) -> &[Value] {
        &self.blocks[Function::ENTRY].params
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Adds a parameter to `block`.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(Node::new(Op::Param, ty, &[]));
        self.blocks[block].params.push(value);
        value
    }

    /// Adds an instruction at the end of `block`.
    #[inline(always)]
    pub fn append(&mut self, block: Block, node: Node) -> Value {
        let value = self.values.push(node);
        self.blocks[block].insts.push(value);
        value
    }

    /// The one value for an operation that lives in no block.
    pub fn floating(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        debug_assert!(op.is_floating());
        let (values, hash) = (&mut self.values, floating_hash(op, ty, args));
        let is_it = |&value: &Value| values[value].ty == ty && values[value].op == op && *values[value].args == *args;
        if let Some(&value) = self.interned.find(hash, is_it) {
            return value;
        }
        let value = values.push(Node::new(op, ty, args));
        let rehash = |&value: &Value| floating_hash(values[value].op, values[value].ty, &values[value].args);
        if self.interned.is_empty() {
            self.interned.reserve(USUAL_CONSTANTS, rehash);
        }
        *self.interned.insert_unique(hash, value, rehash).get()
    }

    /// The constant with `bits`, cut to size, in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let lane = self.floating(Op::Const(bits & ty.lane_mask()), ty.lane(), &[]);
        if ty.is_vector() { self.floating(Op::ConstVector, ty, &vec![lane; ty.lanes() as usize]) } else { lane }
    }

    /// An unspecified value.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.floating(Op::Undef, ty, &[])
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The bits of `value`, if it is a scalar constant.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.values[value].op { Some(bits) } else { None }
    }
}

/// Most kernels have no more, and then their table never grows.
const USUAL_CONSTANTS: usize = 56;

#[inline]
fn floating_hash(op: Op, ty: Type, args: &[Value]) -> u64 {
    let detail = match op {
        Op::Const(bits) => bits,
        Op::Global(global) => global.as_u32().into(),
        Op::FunctionAddress(function) => function.as_u32().into(),
        Op::Stack(slot) => slot.as_u32().into(),
        _ => FxBuildHasher.hash_one(args),
    };
    FxBuildHasher.hash_one((detail, ty))
}

impl Index<Value> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
