//! Finds the values that are the same in all lanes, and decides which of them the scalar unit holds.
//!
//! It starts from "all is scalar" and walks the layout until nothing changes; classes only ever rise.

use amdc_ir::{Dim, Edge, Function, IntCond, Module, Node, Op, Space, Terminator, Type, Value};
use amdc_isa::Target;
use cranelift_entity::SecondaryMap;

use super::{Block, Shape};
use crate::abi::Mode;
use crate::middle::analysis::{kernarg_offset, result_class};

/// Where a value lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// The same in all lanes, and in SGPRs.
    #[default]
    Scalar,
    /// The same in all lanes, but made by the vector unit, and left there.
    Uniform,
    /// Each lane has its own.
    Divergent,
}

pub fn classify(function: &Function, module: &Module, mode: &Mode, shape: &mut Shape) {
    shape.classes.resize(function.values.len());
    if function.kernel.is_none() {
        function.params().iter().for_each(|&param| shape.classes[param] = Class::Divergent);
    }
    let mut classifier = Classifier {
        function,
        module,
        mode,
        shape,
        homes: SecondaryMap::new(),
        uniform_loops: Vec::new(),
        changed: false,
        any_divergent_loop: false,
    };
    // A chain of loop parameters takes a round for each link. Past this bound, giving up keeps the time linear.
    let rounds = 12 + 100_000 / function.values.len().max(1);
    for _ in 0..rounds {
        if !classifier.round() {
            return;
        }
    }
    classifier.make_all_loops_divergent();
    classifier.round();
}

struct Classifier<'a> {
    function: &'a Function,
    module: &'a Module,
    mode: &'a Mode,
    shape: &'a mut Shape,
    /// For a value that is defined in a divergent loop: the header of the innermost one.
    homes: SecondaryMap<Value, Option<Block>>,
    /// The loops around the present block that no lane is known to leave early, outermost first.
    uniform_loops: Vec<Block>,
    changed: bool,
    any_divergent_loop: bool,
}

impl Classifier<'_> {
    /// Returns whether something changed that an earlier block depends on.
    fn round(&mut self) -> bool {
        self.changed = false;
        self.shape.waiting.restart();
        self.uniform_loops.clear();
        let mut open_loops: Vec<Block> = Vec::new();
        for block in self.shape.layout.places.keys() {
            while open_loops.pop_if(|header| !self.shape.layout.contains(*header, block)).is_some() {}
            while self.uniform_loops.pop_if(|header| !self.shape.layout.contains(*header, block)).is_some() {}
            if self.shape.waiting.is_divergent_loop(block) {
                open_loops.push(block);
            } else if self.shape.layout[block].latch.is_some() {
                self.uniform_loops.push(block);
            }
            self.visit(block, open_loops.last().copied());
        }
        self.changed
    }

    fn visit(&mut self, block: Block, home: Option<Block>) {
        let data = &self.function[self.shape.layout[block].source];
        self.shape.waiting.enter(block);
        if self.shape.waiting.is_waited_at(block) {
            data.params.iter().for_each(|&param| self.shape.classes[param] = Class::Divergent);
        }
        if home.is_some() {
            self.homes.resize(self.function.values.len());
            data.params.iter().chain(&data.insts).for_each(|&value| self.homes[value] = home);
        }
        for &value in &data.insts {
            if matches!(self.function[value].op, Op::Mma(_)) && self.do_others_wait() {
                self.shape.others_wait.insert(block);
            }
            let old = self.shape.classes[value];
            if old != Class::Divergent {
                self.shape.classes[value] = old.max(self.class_of_result(value, block));
            }
        }
        match &data.terminator {
            Terminator::Jump(edge) => self.pass_arguments(block, edge),
            Terminator::Branch(condition, _) => self.branch(block, *condition),
            Terminator::Return(_) | Terminator::Unreachable => {}
        }
        let Shape { layout, waiting, diverges, .. } = &mut *self.shape;
        waiting.leave(block, &layout[block].successors, diverges[block]);
    }

    /// Whether lanes may be waiting for anything but the kernel's end. Only short ways there are recognised.
    fn do_others_wait(&self) -> bool {
        const LONGEST: usize = 8;
        let layout = &self.shape.layout;
        let only_ends = |block: Block| {
            let next = |&block: &Block| <[Block; 1]>::try_from(&layout[block].successors[..]).ok().map(|[next]| next);
            std::iter::successors(Some(block), next)
                .take(LONGEST)
                .take_while(|&block| self.function[layout[block].source].insts.is_empty())
                .any(|block| layout[block].successors.is_empty())
        };
        self.function.kernel.is_none()
            || self.shape.waiting.ahead().len() > LONGEST
            || !self.shape.waiting.ahead().all(only_ends)
    }

    /// Whether `node` looks only at the bits of `local_id x` that count whole waves.
    fn counts_waves(&self, node: &Node) -> bool {
        let (&[id, number], lanes) = (&node.args[..], self.mode.wave.lanes()) else { return false };
        let is_in_order = |[x, y, z]: [u32; 3]| y * z == 1 || self.mode.whole_groups && x % lanes == 0;
        self.function[id].op == Op::LocalId(Dim::X)
            && self.mode.group_size.is_some_and(is_in_order)
            && self.function.as_const(number).is_some_and(|number| match node.op {
                Op::Ushr => number % 32 >= lanes.ilog2().into(),
                _ => number.is_multiple_of(lanes.into()),
            })
    }

    fn pass_arguments(&mut self, block: Block, edge: &Edge) {
        let goes_back = self.shape.layout.place_of(edge.block) <= block;
        for (&param, &arg) in self.function[edge.block].params.iter().zip(&edge.args) {
            let class = self.class_at(arg, block);
            if class > self.shape.classes[param] {
                self.shape.classes[param] = class;
                self.changed |= goes_back;
            }
        }
    }

    fn branch(&mut self, block: Block, condition: Value) {
        let mut diverges = self.class_at(condition, block) == Class::Divergent;
        let Shape { layout, waiting, .. } = &mut *self.shape;
        let outermost = layout[block].successors.iter().filter_map(|&to| waiting.outermost_left(layout, block, to));
        if let Some(outermost) = outermost.min() {
            let first_left = self.uniform_loops.partition_point(|&header| header < outermost);
            let loops_left = (layout[block].loop_depth - layout[outermost].loop_depth + 1) as usize;
            // Even a uniform exit parts lanes if others have left one of the loops already, or are waiting inside.
            diverges |= self.uniform_loops.len() - first_left < loops_left
                || waiting.nearest().is_some_and(|nearest| layout.contains(outermost, nearest));
            if diverges {
                self.any_divergent_loop = true;
                for header in self.uniform_loops.drain(first_left..) {
                    self.changed |= waiting.mark_divergent_loop(header);
                }
            }
        }
        if diverges {
            self.shape.diverges[block] = true;
        }
    }

    fn make_all_loops_divergent(&mut self) {
        for (block, place) in self.shape.layout.places.iter().filter(|(_, place)| place.latch.is_some()) {
            self.shape.waiting.mark_divergent_loop(block);
            self.function[place.source].params.iter().for_each(|&param| self.shape.classes[param] = Class::Divergent);
        }
        self.any_divergent_loop = true;
    }

    /// The class of `value` for a use in `block`. After a divergent loop each lane sees its own last iteration.
    fn class_at(&self, value: Value, block: Block) -> Class {
        let escapes = |header| !self.shape.layout.contains(header, block);
        if self.any_divergent_loop && self.homes[value].is_some_and(escapes) {
            return Class::Divergent;
        }
        self.shape.classes[value]
    }

    fn class_of_result(&self, value: Value, block: Block) -> Class {
        let node = &self.function[value];
        let operands = node.args.iter().fold(Class::Scalar, |most, &arg| most.max(self.class_at(arg, block)));
        match node.op {
            Op::LocalId(_) | Op::LaneId | Op::PerLane | Op::Shuffle | Op::Scan(_) => Class::Divergent,
            Op::Mma(_) | Op::LoadTransposed(_) | Op::Dpp(_) | Op::SwapRows(_) | Op::Call(_) => Class::Divergent,
            Op::Ushr | Op::And | Op::Icmp(IntCond::Ult | IntCond::Uge) if self.counts_waves(node) => Class::Uniform,
            // A `bool` in SGPRs is a lane mask.
            Op::Result(_) => match result_class(self.module, self.function, node) {
                Some(class) if class.is_scalar() && !node.ty.is_bool() => Class::Scalar,
                _ => Class::Divergent,
            },
            op if op.is_atomic_update() => Class::Divergent,
            Op::Ballot | Op::BroadcastFirst | Op::Broadcast | Op::Reduce(_) => Class::Scalar,
            Op::Load(_) => match self.function.ty(node.args[0]).space() {
                Some(Space::Private | Space::Flat) => Class::Divergent,
                _ if self.shape.stable_loads.so_far.contains(value) && self.suits_scalar_load(node) => operands,
                _ => operands.max(Class::Uniform),
            },
            Op::BufferLoad(_) | Op::ImageLoad | Op::ImageRead(_) | Op::ImageSample(_) | Op::ImageSize(_) => {
                operands.max(Class::Uniform)
            }
            // What follows is integer work, typically a division's, which the scalar unit does better.
            Op::Fptoui | Op::Fptosi if operands == Class::Uniform => Class::Scalar,
            _ if operands == Class::Scalar && needs_vector_unit(self.function, node, self.mode.target) => {
                operands.max(Class::Uniform)
            }
            _ => operands,
        }
    }

    fn suits_scalar_load(&self, load: &Node) -> bool {
        let align = load.op.access().map_or(1, |access| access.align());
        let is_small =
            load.ty.bytes() <= 2 && align >= load.ty.bytes() && amdc_isa::Op::s_load_u8.is_on(self.mode.target);
        align >= 4 || is_small || kernarg_offset(self.function, load.args[0]).is_some()
    }
}

fn needs_vector_unit(function: &Function, node: &Node, target: Target) -> bool {
    use Op::*;
    match node.op {
        Fadd | Fsub | Fmul | Fma | Fmuladd | Fmin | Fmax | Floor | Ceil | Ftrunc | Nearest | Fcmp(_) | Fconvert
        | Uitofp | Sitofp => {
            let types = [node.ty, function.ty(node.args[0])];
            !(target.has_scalar_float() && types.contains(&Type::F32) && !types.contains(&Type::F64))
        }
        Fdiv | Fmedian | Canonicalize | Ldexp | FrexpMant | FrexpExp | Fract | Fclass | NativeRcp | NativeRsqrt
        | NativeSqrt | NativeExp2 | NativeLog2 | NativeSin | NativeCos | TrigPreop | DotAdd(_) | PermuteBytes
        | FromFp8(_) | ToFp8(_) => true,
        Iadd | Isub | Imul | Shl | Ushr | Sshr | Umin | Umax | Smin | Smax | UaddSat | SaddSat | UsubSat | SsubSat => {
            node.ty.is_vector()
        }
        _ => false,
    }
}
