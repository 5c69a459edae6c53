//! The builder through which every instruction is rewritten: it applies the rules, numbers values and keeps their facts.
//!
//! What it returns is always in canonical form, so a rule looks one step into its operands and no further. It may leave
//! unused instructions behind.

use std::hash::{Hash, Hasher};

use amdc_ir::{Block, Flags, Function, IntCond, Module, Node, Op, Pos, Space, Type, Value, values_of};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHasher;

use super::pool::Pool;
use super::recent::Recent;
use super::tree::Tree;
use crate::abi::Mode;
use crate::middle::analysis::{Facts, Known, Object, Simplified};

/// An instruction that is not built yet.
#[derive(Clone, Copy)]
pub struct Inst<'a> {
    /// The operation.
    pub op: Op,
    /// The result's type.
    pub ty: Type,
    /// Its promises and permissions.
    pub flags: Flags,
    /// The operands.
    pub args: &'a [Value],
}

/// The rules that a walk applies. They build through the [`Builder`] in turn, which knows none of them.
pub struct Rules {
    /// Builds an instruction, or something better that gives its result.
    pub build: fn(&mut Builder, Inst) -> Value,
    /// Builds something cheaper that agrees with an instruction in some bits, if it can.
    pub build_partly: fn(&mut Builder, Inst, u64) -> Option<Value>,
    /// Whether the late walk can copy an instruction whose operands are as the early walk left them.
    pub is_settled: fn(&Builder, Inst) -> bool,
}

/// Builds a function in an order where definitions come before uses.
pub struct Builder<'a> {
    /// The function so far.
    pub function: Function,
    /// The module that it belongs to.
    pub module: &'a Module,
    /// How the kernel is compiled.
    pub mode: &'a Mode,
    /// One entry for each value.
    pub facts: PrimaryMap<Value, Facts>,
    /// The dominators of its blocks.
    pub tree: Tree,
    /// The block that is being filled.
    pub block: Block,
    /// The position that new instructions get.
    pub pos: Pos,
    /// Whether what selection lacks is expanded.
    pub expanding: bool,
    /// The memory contents that are at hand.
    pub recent: Recent,
    /// What is certain of the values whose facts are `promised`, in the order of their numbers.
    pub(super) certain: Vec<(Value, Known)>,
    /// The `freeze` and `opaque` instructions so far.
    pub freezes: Vec<Value>,
    /// An open-addressed set of the instructions that may be reused. Its size is a power of two.
    numbered: Vec<PackedOption<Value>>,
    numbered_count: usize,
    /// The rules that every instruction goes through.
    pub(super) rules: &'a Rules,
    /// How many calls of [`build`](Builder::build) are under way.
    pub depth: u32,
}

impl<'a> Builder<'a> {
    /// A builder for a function like `source`.
    pub fn new(
        source: &Function,
        module: &'a Module,
        mode: &'a Mode,
        rules: &'a Rules,
        expanding: bool,
        pool: &mut Pool,
    ) -> Builder<'a> {
        let room = source.values.len() * 3 / 2 + 16;
        let Simplified { mut function, mut facts } = pool.function_like(source);
        let mut numbered = std::mem::take(&mut pool.numbered);
        numbered.clear();
        numbered.resize((2 * room).next_power_of_two(), None.into());
        facts.reserve(room);
        function.values.reserve(room);
        function.blocks.reserve(source.blocks.len() + 4);
        Builder {
            function,
            module,
            mode,
            facts,
            tree: Tree::with_capacity(source.blocks.len() + 4),
            block: Function::ENTRY,
            pos: source.pos,
            expanding,
            recent: Recent::default(),
            certain: Vec::new(),
            freezes: Vec::new(),
            numbered,
            numbered_count: 0,
            rules,
            depth: 0,
        }
    }

    /// What it has built.
    pub fn finish(mut self, pool: &mut Pool) -> Simplified {
        if self.expanding {
            self.leave_promises_behind();
        }
        pool.numbered = self.numbered;
        Simplified { function: self.function, facts: self.facts }
    }

    /// Builds `inst`, or something better that gives its result.
    pub fn build(&mut self, inst: Inst) -> Value {
        self.depth += 1;
        let value = match *inst.args {
            [a, b] if is_commutative(inst.op) && self.rank(a) > self.rank(b) => {
                (self.rules.build)(self, Inst { args: &[b, a], ..inst })
            }
            _ => (self.rules.build)(self, inst),
        };
        self.depth -= 1;
        value
    }

    /// Commutative operands go by age, constants last.
    fn rank(&self, value: Value) -> (bool, Value) {
        (matches!(self.op(value), Op::Const(_) | Op::ConstVector), value)
    }

    /// Builds `inst` as it is, unless an equal instruction is at hand.
    pub fn keep(&mut self, inst: Inst) -> Value {
        self.place(inst, self.infer(inst))
    }

    /// As [`keep`](Builder::keep), with what is `known` of the result.
    pub fn place(&mut self, inst: Inst, known: Known) -> Value {
        let reusable =
            inst.op.is_pure() || matches!(inst.op, Op::Load(access) if access.invariant && access.is_plain());
        if !reusable {
            return self.append(inst, known);
        }
        let index = self.find(inst.op, inst.ty, inst.args);
        match self.numbered[index].expand() {
            Some(old) if self.is_available(old) && self.weaken(old, inst) => return old,
            Some(_) => {}
            None => self.numbered_count += 1,
        }
        let value = self.append(inst, known);
        self.numbered[index] = value.into();
        if 2 * self.numbered_count > self.numbered.len() {
            self.grow();
        }
        value
    }

    /// Takes from `old` the flags that `inst` lacks. Fails if what is known of `old` rests on them.
    fn weaken(&mut self, old: Value, inst: Inst) -> bool {
        let flags = self.flags(old) & inst.flags;
        let harmless = flags == self.flags(old) || self.infer(Inst { flags, ..inst }) == self.known(old);
        if harmless {
            self.function[old].flags = flags;
        }
        harmless
    }

    /// Where the set has this instruction, or has room for it.
    #[inline(always)]
    fn find(&self, op: Op, ty: Type, args: &[Value]) -> usize {
        let mut hasher = FxHasher::default();
        std::mem::discriminant(&op).hash(&mut hasher);
        match *args {
            [a] => hasher.write_usize(a.index()),
            [a, b] => hasher.write_u64(u64::from(a.as_u32()) << 32 | u64::from(b.as_u32())),
            _ => args.hash(&mut hasher),
        }
        let mut index = hasher.finish() as usize;
        loop {
            index &= self.numbered.len() - 1;
            match self.numbered[index].expand().map(|value| &self.function[value]) {
                Some(node) if *node.args != *args || node.op != op || node.ty != ty => index += 1,
                _ => return index,
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![None.into(); 4 * self.numbered.len()];
        for value in std::mem::replace(&mut self.numbered, larger).into_iter().filter_map(PackedOption::expand) {
            let node = &self.function[value];
            let index = self.find(node.op, node.ty, &node.args);
            self.numbered[index] = value.into();
        }
    }

    /// Builds `inst` as it is.
    pub fn append(&mut self, inst: Inst, known: Known) -> Value {
        let Inst { op, ty, flags, args } = inst;
        // What the launch provides is read once, at the start.
        let at_start = match (op, args) {
            (Op::Load(access), &[pointer]) => access.is_plain() && self.launch_field(pointer).is_some(),
            (Op::PtrAdd, &[base, offset]) => {
                matches!(self.op(base), Op::HiddenArgsPtr) && self.as_const(offset).is_some()
            }
            (Op::SpaceCast, &[pointer]) => {
                self.op(pointer) == Op::Param && self.facts[pointer].block == Function::ENTRY
            }
            _ => args.is_empty() && op.is_pure(),
        };
        let block = if at_start { Function::ENTRY } else { self.block };
        let varying = match op {
            Op::LocalId(_)
            | Op::LaneId
            | Op::Scan(_)
            | Op::Mma(_)
            | Op::LoadTransposed(_)
            | Op::Result(_)
            | Op::Call(_) => true,
            _ if op.is_atomic_update() => true,
            Op::Ballot | Op::BroadcastFirst | Op::Broadcast | Op::Reduce(_) => false,
            Op::Load(_) if matches!(self.ty(args[0]).space(), Some(Space::Private | Space::Flat)) => true,
            _ => args.iter().any(|&arg| self.is_varying(arg)),
        };
        let object = match op {
            Op::PtrAdd | Op::SpaceCast | Op::Freeze => self.facts[args[0]].object,
            Op::Select => self.facts[args[1]].object.either(self.facts[args[2]].object),
            _ => Object::Unknown,
        };
        let value = self.facts.push(Facts { known, object, block, varying, uses: 0, promised: false });
        if self.expanding && (flags != Flags::NONE || args.iter().any(|&arg| self.facts[arg].promised)) {
            self.set_certain(value, self.infer_certain(inst));
        }
        self.function.append(block, Node { op, ty, flags, args: values_of(args), pos: self.pos })
    }

    /// Adds a block that `dominator` immediately dominates, and goes there.
    pub fn start_block(&mut self, dominator: Block) {
        self.tree.push(dominator);
        self.block = self.function.add_block();
    }

    /// Adds a parameter to the current block.
    pub fn param(&mut self, ty: Type, known: Known, object: Object, varying: bool) -> Value {
        self.facts.push(Facts { known, object, block: self.block, varying, uses: 0, promised: false });
        self.function.add_param(self.block, ty)
    }

    /// The value of an operation that lives in no block.
    pub fn floating(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.floating(op, ty, args);
        if !self.facts.is_valid(value) {
            let aligned = |bytes: u32| Known::any(ty).aligned(bytes.trailing_zeros());
            let (known, object) = match op {
                Op::Const(bits) => (Known::exactly(ty, bits), Object::Unknown),
                Op::Global(id) => (aligned(self.module.globals[id].align), Object::of_global(self.module, id)),
                Op::Stack(slot) => (aligned(self.function.slots[slot].align), Object::Slot(slot)),
                _ => (self.infer(Inst { op, ty, flags: Flags::NONE, args }), Object::Unknown),
            };
            self.facts.push(Facts { known, object, block: Function::ENTRY, varying: false, uses: 0, promised: false });
        }
        value
    }

    /// Whether `value` may be used in the current block.
    pub fn is_available(&self, value: Value) -> bool {
        self.tree.dominates(self.facts[value].block, self.block)
    }
}

fn is_commutative(op: Op) -> bool {
    use Op::*;
    matches!(op, Iadd | Imul | Umulhi | Smulhi | And | Or | Xor | Umin | Umax | Smin | Smax | UaddSat | SaddSat)
        || matches!(op, Fadd | Fmul | Fmin | Fmax | Icmp(IntCond::Eq | IntCond::Ne))
}
