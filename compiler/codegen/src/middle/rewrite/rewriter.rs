//! The rewriting walk: rebuilds a function through the [`Builder`], folding branches and unrolling loops on the way.
//!
//! Blocks are visited with each loop in one run, so every forward edge into a block is known when it is reached: a block
//! without any is dead, one with a single jump is merged, and a parameter with a single value is that value. Unrolling a
//! loop is walking its run again. In the result every block is reachable, and only back edges lead to a lower number.

use amdc_ir::flow::Loop;
use amdc_ir::{Block, Edge, Function, Module, Op, Result, Slot, Space, Terminator, Type, Value, Values, limits};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use super::builder::{Builder, Inst, Rules};
use super::late::Change;
use super::pieces::{lanes_in_piece, pieces};
use super::pool::Pool;
use super::unroll::Unrolling;
use crate::abi::Mode;
use crate::middle::analysis::{Facts, Flow, Known, Object, Simplified};
use crate::middle::edit::Demand;

/// What a walk does beside simplifying.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// Unrolls loops.
    Early,
    /// Narrows what is partly unused, and expands what selection lacks. The facts are the early walk's.
    Late(&'a Demand, &'a PrimaryMap<Value, Facts>),
}

/// An edge of the result whose target has not been made yet: its source, and which of that block's edges it is.
type Arrival = (Block, usize);

/// A new header, and which pieces of the old one's parameters it has.
type Header = (Block, SmallVec<[bool; 16]>);

/// A loop that the walk is inside.
pub(super) struct Open {
    pub of: Loop,
    /// Its run in the order.
    pub run: std::ops::Range<usize>,
    /// The innermost loop, this one included, that is not being unrolled, and whether another such is around that.
    pub kept: Option<(Loop, bool)>,
    /// Present if it is being unrolled.
    pub unrolling: Option<Unrolling>,
}

pub(super) struct Rewriter<'a> {
    pub source: &'a Function,
    pub flow: &'a Flow,
    pub builder: Builder<'a>,
    pub stage: Stage<'a>,
    /// What each of the source's values has become.
    pub map: SecondaryMap<Value, PackedOption<Value>>,
    /// The block of each of the source's values, if it has loops.
    pub homes: SecondaryMap<Value, Block>,
    pub open: SmallVec<[Open; 4]>,
    /// Instructions and blocks visited so far.
    pub work: usize,
    /// The blocks and the edge arguments made so far.
    control_size: usize,
    /// What has become of the header of each loop that stays.
    pub headers: SecondaryMap<Block, Option<Header>>,
    /// In the late walk: what has happened to each of the source's values.
    pub changes: SecondaryMap<Value, Change>,
    arrivals: PrimaryMap<Block, SmallVec<[Arrival; 2]>>,
    slots: SecondaryMap<Slot, PackedOption<Slot>>,
    /// Conditions whose outcome is settled wherever a block dominates.
    settled: SecondaryMap<Value, Option<(Block, bool)>>,
    has_wave_operations: Option<bool>,
    pool: &'a mut Pool,
}

/// Rebuilds `source`, which is reducible.
pub fn rewrite(
    source: &Function,
    flow: &Flow,
    module: &Module,
    mode: &Mode,
    rules: &Rules,
    stage: Stage,
    pool: &mut Pool,
) -> Result<Simplified> {
    let mut rewriter = Rewriter {
        source,
        flow,
        builder: Builder::new(source, module, mode, rules, matches!(stage, Stage::Late(..)), pool),
        stage,
        map: std::mem::take(&mut pool.map),
        homes: if flow.loops.iter().len() == 0 {
            SecondaryMap::with_default(Function::ENTRY)
        } else {
            flow.homes(source)
        },
        open: SmallVec::new(),
        work: 0,
        control_size: 0,
        headers: SecondaryMap::new(),
        changes: std::mem::take(&mut pool.changes),
        arrivals: source.blocks.keys().map(|_| SmallVec::new()).collect(),
        slots: SecondaryMap::new(),
        settled: SecondaryMap::with_capacity(if source.blocks.len() > 1 { source.values.len() } else { 0 }),
        has_wave_operations: None,
        pool,
    };
    rewriter.map.resize(source.values.len());
    if let Stage::Late(..) = stage {
        rewriter.changes.resize(source.values.len());
    }
    rewriter.run()?;
    let Rewriter { builder, mut map, mut changes, pool, .. } = rewriter;
    map.clear();
    changes.clear();
    (pool.map, pool.changes) = (map, changes);
    Ok(builder.finish(pool))
}

impl Rewriter<'_> {
    fn run(&mut self) -> Result<()> {
        let order = self.flow.loops.order();
        self.enter_function();
        self.fill(Function::ENTRY)?;
        let mut position = 1;
        loop {
            let mut repeats = false;
            if let Some(open) = self.open.last().filter(|open| open.run.end == position) {
                if self.arrivals[order[open.run.start]].is_empty() {
                    self.open.pop();
                    continue;
                }
                (position, repeats) = (open.run.start, true);
                self.next_iteration()?;
            }
            let Some(&block) = order.get(position) else { return Ok(()) };
            let headed = self.flow.loops.headed_by(block);
            self.work += 1;
            if self.arrivals[block].is_empty() {
                position += headed.map_or(1, |of| self.flow.loops.blocks(of).len());
                continue;
            }
            let mut values = self.arrive(block);
            self.bind(block, &values);
            if let Some(of) = headed.filter(|_| !repeats) {
                let unrolling = self.plan_unrolling(of)?;
                let outer = self.open.last().and_then(|open| open.kept);
                let kept = if unrolling.is_some() { outer } else { Some((of, outer.is_some())) };
                if unrolling.is_none() {
                    self.enter_loop(of, &mut values);
                    self.bind(block, &values);
                } else {
                    self.headers[block] = None;
                }
                self.open.push(Open {
                    of,
                    run: position..position + self.flow.loops.blocks(of).len(),
                    kept,
                    unrolling,
                });
            }
            self.fill(block)?;
            position += 1;
        }
    }

    fn enter_function(&mut self) {
        let source = self.source;
        for (index, &param) in source.params().iter().enumerate() {
            let ty = source.ty(param);
            let parameter = source.kernel.as_ref().map(|kernel| &kernel.parameters[index]);
            let align = parameter.and_then(|parameter| parameter.align).filter(|_| ty.space().is_some());
            let known = Known::any(ty).aligned(align.map_or(0, u32::trailing_zeros));
            let object = match ty.space().filter(|_| !ty.is_vector()) {
                Some(Space::Local) if !parameter.is_some_and(|parameter| parameter.noalias) => Object::DynamicLds,
                Some(_) => Object::Parameter(index as u32),
                None => Object::Unknown,
            };
            let mut value = self.builder.param(ty, known, object, source.kernel.is_none());
            // The host can only pass addresses of global memory.
            if ty == Type::ptr(Space::Flat) {
                let global = self.builder.cast(Op::SpaceCast, Type::ptr(Space::Global), value);
                value = self.builder.cast(Op::SpaceCast, ty, global);
                self.changes[param] = Change::Form;
            }
            self.map[param] = value.into();
        }
    }

    /// What the source's `value` has become.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Value {
        self.map[value].expand().unwrap_or_else(|| self.copy_floating(value))
    }

    #[inline(never)]
    fn copy_floating(&mut self, value: Value) -> Value {
        let node = &self.source[value];
        let mut lanes = Values::new();
        node.args.iter().for_each(|&lane| lanes.push(self.operand(lane)));
        let op = match node.op {
            Op::Stack(slot) => {
                let slots = &mut self.builder.function.slots;
                let new = self.slots[slot].expand().unwrap_or_else(|| slots.push(self.source.slots[slot]));
                self.slots[slot] = new.into();
                Op::Stack(new)
            }
            op => op,
        };
        let mapped = self.builder.floating(op, node.ty, &lanes);
        self.map[value] = mapped.into();
        mapped
    }

    /// A constant, if a branch on the way here has settled `condition`.
    fn outcome(&mut self, condition: Value) -> Value {
        match self.settled[condition] {
            Some((from, holds)) if self.builder.tree.dominates(from, self.builder.block) => {
                self.builder.constant(Type::BOOL, holds.into())
            }
            _ => condition,
        }
    }

    fn settle(&mut self, condition: Value, holds: bool) {
        let parts = self.builder.as_binary(condition, if holds { Op::And } else { Op::Or });
        for condition in parts.into_iter().flat_map(<[Value; 2]>::from).chain([condition]) {
            // Behind a constant branch that had to stay, `false` would else pass for `true`.
            if self.builder.as_const(condition).is_none() {
                self.settled[condition] = Some((self.builder.block, holds));
            }
        }
    }

    fn fill(&mut self, block: Block) -> Result<()> {
        let data = &self.source[block];
        self.work += data.insts.len();
        self.pool.reserve(&mut self.builder.function.blocks[self.builder.block].insts, data.insts.len());
        let (mut room, mut more_room) = ([Value::from_u32(0); Type::MAX_LANES as usize], Vec::new());
        for &value in &data.insts {
            let node = &self.source[value];
            // Only calls and assembly have more operands than a vector has lanes.
            let args = room.get_mut(..node.args.len()).unwrap_or_else(|| {
                more_room = node.args.to_vec();
                &mut more_room
            });
            for (new, &old) in args.iter_mut().zip(&node.args) {
                *new = self.operand(old);
            }
            if let Op::Select = node.op {
                args[0] = self.outcome(args[0]);
            }
            self.builder.pos = node.pos;
            let inst = Inst { op: node.op, ty: node.ty, flags: node.flags, args };
            let result = match self.stage {
                Stage::Early => self.builder.build(inst),
                Stage::Late(demand, facts) => self.build_demanded(value, inst, demand, facts.get(value)),
            };
            self.map[value] = result.into();
            self.check_size()?;
        }
        self.builder.pos = data.end_pos;
        self.finish(block);
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        let size = self.builder.function.values.len() + self.control_size;
        limits::check(size, limits::KERNEL_VALUES, "values, blocks and edge arguments in a kernel", self.source.pos)
    }

    fn finish(&mut self, block: Block) {
        let data = &self.source[block];
        let terminator = match &data.terminator {
            Terminator::Jump(edge) => Terminator::Jump(self.leave(edge, 0)),
            Terminator::Branch(condition, edges) => self.branch(*condition, edges),
            Terminator::Return(results) => {
                Terminator::Return(results.iter().map(|&value| self.operand(value)).collect())
            }
            Terminator::Unreachable => Terminator::Unreachable,
        };
        self.control_size += 1 + terminator.edges().iter().map(|edge| edge.args.len()).sum::<usize>();
        let end = &mut self.builder.function[self.builder.block];
        (end.terminator, end.end_pos) = (terminator, data.end_pos);
    }

    fn branch(&mut self, condition: Value, edges: &[Edge; 2]) -> Terminator {
        let condition = self.operand(condition);
        let outcome = self.outcome(condition);
        if let Some(holds) = self.builder.as_const(outcome) {
            let (taken, dropped) = (&edges[usize::from(holds == 0)], &edges[holds as usize]);
            if self.may_fold(taken.block, dropped.block) {
                self.note_folded_branch(dropped.block);
                return Terminator::Jump(self.leave(taken, 0));
            }
        }
        let (condition, first) = self.builder.as_not(condition).map_or((condition, 0), |opposite| (opposite, 1));
        Terminator::Branch(condition, [self.leave(&edges[first], 0), self.leave(&edges[1 - first], 1)])
    }

    /// Whether taking one edge for good leaves every wave operation in the loops that it is in.
    pub fn may_fold(&mut self, taken: Block, dropped: Block) -> bool {
        let Some((kept, nested)) = self.open.last().and_then(|open| open.kept) else { return true };
        let inside = |block| self.flow.loops.contains(kept, block);
        let is_wave_operation =
            |node: &amdc_ir::Node| node.op.is_convergent() && node.op != Op::Barrier || matches!(node.op, Op::Call(_));
        inside(taken) && (inside(dropped) || !nested)
            || !*self.has_wave_operations.get_or_insert_with(|| self.source.values.values().any(is_wave_operation))
    }

    /// The first lane and the type of each piece in which a parameter of the source travels.
    pub fn pieces_of(&self, param: Value) -> impl Iterator<Item = (u32, Type)> + use<> {
        let ty = self.source.ty(param);
        let narrow = matches!(self.stage, Stage::Late(demand, _) if ty == Type::I64 && demand.bits(param) >> 32 == 0);
        pieces(
            if narrow { Type::I32 } else { ty },
            if ty.is_vector() { lanes_in_piece(ty, self.builder.mode) } else { 1 },
        )
    }

    /// The current block's edge number `index`, for the source's `edge`.
    fn leave(&mut self, edge: &Edge, index: usize) -> Edge {
        let mut args = Values::new();
        for (&arg, &param) in edge.args.iter().zip(&self.source[edge.block].params) {
            let arg = self.operand(arg);
            for (lane, ty) in self.pieces_of(param) {
                args.push(if self.builder.ty(arg) == ty {
                    arg
                } else {
                    self.builder.part(arg, lane * ty.lane_bits(), ty)
                });
            }
        }
        let in_target_loop = || {
            let at =
                self.open.binary_search_by_key(&(self.flow.loops.position(edge.block) as usize), |open| open.run.start);
            at.is_ok()
        };
        if let Some((header, present)) = self.headers[edge.block].as_ref().filter(|_| in_target_loop()) {
            let mut present = present.iter();
            args.retain(|_| present.next() == Some(&true));
            return Edge { block: *header, args };
        }
        self.arrivals[edge.block].push((self.builder.block, index));
        Edge { block: Function::ENTRY, args }
    }

    /// Joins the edges that have reached `block`, goes to where they meet, and returns its parameters' pieces.
    fn arrive(&mut self, block: Block) -> Values {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let (first, index) = arrivals[0];
        if arrivals.len() > 1 || first != self.builder.block {
            self.builder.recent.clear();
        }
        let condition = match &mut self.builder.function[first].terminator {
            Terminator::Jump(edge) if arrivals.len() == 1 => {
                self.builder.block = first;
                return std::mem::take(&mut edge.args);
            }
            Terminator::Branch(condition, _) if arrivals.len() == 1 => Some(*condition),
            _ => None,
        };
        let dominator = arrivals.iter().fold(first, |common, &(from, _)| self.builder.tree.common(common, from));
        self.builder.start_block(dominator);
        // A constant that could not be folded must stay what it is, even on the edge that is never taken.
        if let Some(condition) = condition.filter(|&condition| self.builder.as_const(condition).is_none()) {
            self.settle(condition, index == 0);
        }
        let take_args = |&(from, index): &Arrival| {
            let edge = &mut self.builder.function.blocks[from].terminator.edges_mut()[index];
            edge.block = self.builder.block;
            std::mem::take(&mut edge.args)
        };
        let args: SmallVec<[Values; 2]> = arrivals.iter().map(take_args).collect();
        (0..args[0].len()).map(|piece| self.meet(&arrivals, args.iter().map(|args| args[piece]), dominator)).collect()
    }

    /// The one value that all edges bring, or else a new parameter.
    fn meet(&mut self, arrivals: &[Arrival], brought: impl Iterator<Item = Value> + Clone, dominator: Block) -> Value {
        let builder = &mut self.builder;
        let mut defined = brought.clone().filter(|&value| builder.op(value) != Op::Undef);
        let Some(first) = defined.next() else { return brought.last().expect("an edge") };
        if defined.clone().all(|value| value == first) && builder.is_available(first) {
            return if brought.clone().all(|value| value == first) { first } else { builder.in_place_of_undef(first) };
        }
        let Facts { mut known, mut object, mut varying, .. } = builder.facts[first];
        for facts in brought.clone().map(|value| builder.facts[value]) {
            (known, object, varying) =
                (known.either(facts.known), object.either(facts.object), varying || facts.varying);
        }
        varying |= matches!(builder.function[dominator].terminator, Terminator::Branch(condition, _) if builder.is_varying(condition));
        for (&(from, index), value) in arrivals.iter().zip(brought.clone()) {
            builder.function[from].terminator.edges_mut()[index].args.push(value);
        }
        let param = builder.param(builder.ty(first), known, object, varying);
        builder
            .set_certain(param, brought.fold(builder.certain(first), |all, value| all.either(builder.certain(value))));
        param
    }

    /// Maps the parameters of `block`, given their pieces.
    fn bind(&mut self, block: Block, mut values: &[Value]) {
        for &param in &self.source[block].params {
            let ty = self.source.ty(param);
            let (own, rest) = values.split_at(self.pieces_of(param).count());
            values = rest;
            self.map[param] = match *own {
                [only] if self.builder.ty(only) == ty => only,
                [low] => self.builder.cast(Op::Zext, ty, low),
                _ => self.builder.join(ty, own),
            }
            .into();
            if let Stage::Late(demand, facts) = self.stage {
                let new = self.operand(param);
                let is_copy = matches!(self.builder.op(new), Op::Param)
                    && facts.get(param).is_some_and(|old| old.known == self.builder.known(new));
                self.changes[param] = match demand.is_whole(param, ty) {
                    true if is_copy => Change::None,
                    true => Change::Form,
                    false => Change::UnusedBits,
                };
            }
        }
    }
}
