//! Turns mutable variables into SSA values, once the whole graph is known.
//!
//! A read that no write in its block answers gets a stand-in. At the end, each variable's writes and their iterated
//! dominance frontier are laid out along the dominator tree, where a stand-in finds its value by binary search. So a
//! variable costs nothing in the blocks that it only lives through. A join gets a parameter only if a read needs it.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::flow::{Cfg, Dominators, Frontiers};
use crate::verify::check_size;
use crate::{Block, Error, Function, Node, Op, Pos, Result, Type, Value, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable(u32);

struct History {
    ty: Type,
    /// The blocks that write it.
    writers: SmallVec<[Block; 2]>,
    /// What it holds when these blocks begin.
    stand_ins: SmallVec<[(Block, Value); 2]>,
}

#[derive(Default)]
pub(super) struct Variables {
    histories: Vec<History>,
    /// What a variable holds at the end of a block so far, and whether the block wrote it.
    latest: FxHashMap<(Block, Variable), (Value, bool)>,
}

fn unattached(function: &mut Function, ty: Type, pos: Pos) -> Value {
    function.values.push(Node { pos, ..Node::new(Op::Param, ty, &[]) })
}

impl Variables {
    pub(super) fn declare(&mut self, ty: Type) -> Variable {
        self.histories.push(History { ty, writers: SmallVec::new(), stand_ins: SmallVec::new() });
        Variable(self.histories.len() as u32 - 1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.histories.is_empty()
    }

    pub(super) fn ty(&self, variable: Variable) -> Type {
        self.histories[variable.0 as usize].ty
    }

    pub(super) fn write(&mut self, block: Block, variable: Variable, value: Value) {
        if !matches!(self.latest.insert((block, variable), (value, true)), Some((_, true))) {
            self.histories[variable.0 as usize].writers.push(block);
        }
    }

    pub(super) fn read(&mut self, function: &mut Function, block: Block, variable: Variable, pos: Pos) -> Value {
        let history = &mut self.histories[variable.0 as usize];
        let (value, _) = *self.latest.entry((block, variable)).or_insert_with(|| {
            let value = unattached(function, history.ty, pos);
            history.stand_ins.push((block, value));
            (value, false)
        });
        value
    }

    pub(super) fn resolve(self, function: &mut Function, cfg: &Cfg) -> Result<()> {
        if self.histories.iter().all(|history| history.stand_ins.is_empty()) {
            return Ok(());
        }
        let dominators = Dominators::new(cfg);
        let mut aliases = Aliases(function.values.keys().collect());
        let mut spread = Spread::new(cfg, &dominators, Work { done: 0, pos: function.pos });
        for (number, history) in (0..).zip(&self.histories).filter(|(_, history)| !history.stand_ins.is_empty()) {
            let writers = history.writers.iter().filter(|&&block| cfg.is_reachable(block));
            spread.mark(writers.map(|&block| (block, self.latest[&(block, Variable(number))].0)))?;
            for &(block, stand_in) in history.stand_ins.iter().filter(|(block, _)| cfg.is_reachable(*block)) {
                let value = spread.at_start(function, block, stand_in)?;
                aliases.0[stand_in.index()] = aliases.find(value);
            }
        }
        for arg in function.values.values_mut().flat_map(|node| &mut node.args) {
            *arg = aliases.find(*arg);
        }
        function.blocks.values_mut().for_each(|block| block.terminator.map_uses(|value| aliases.find(value)));
        Ok(())
    }
}

/// Bounds the graphs in which SSA form itself is quadratic.
struct Work {
    done: usize,
    pos: Pos,
}

impl Work {
    fn add(&mut self, steps: usize) -> Result<()> {
        self.done += steps;
        check_size(self.done as u64, limits::VALUES as u64, "steps to merge variables where paths join", self.pos)
    }
}

/// What a block does to the variable at hand.
#[derive(Clone, Copy, Default)]
struct Mark {
    written: Option<Value>,
    is_join: bool,
    parameter: Option<Value>,
}

/// Where one variable's values come from.
struct Spread<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: Frontiers<'a>,
    marks: SecondaryMap<Block, Mark>,
    marked: Vec<Block>,
    /// From each of these places in the dominator tree's preorder on, the nearest marked dominator.
    nearest: Vec<(u32, Option<Block>)>,
    /// Joins whose new parameter has no arguments yet.
    unfed: Vec<Block>,
    work: Work,
}

impl<'a> Spread<'a> {
    fn new(cfg: &'a Cfg, dominators: &'a Dominators, work: Work) -> Self {
        let (marks, marked, nearest, unfed) = Default::default();
        Spread { cfg, dominators, frontiers: Frontiers::new(cfg, dominators), marks, marked, nearest, unfed, work }
    }

    /// Starts on the variable with these writes.
    fn mark(&mut self, writes: impl Iterator<Item = (Block, Value)>) -> Result<()> {
        self.marked.drain(..).for_each(|block| self.marks[block] = Mark::default());
        for (block, value) in writes {
            self.marks[block].written = Some(value);
            self.marked.push(block);
        }
        self.frontiers.restart();
        let (mut next, mut steps) = (0, 0);
        while let Some(&block) = self.marked.get(next) {
            self.frontiers.take(block, 0, |join| {
                let mark = &mut self.marks[join];
                self.marked.extend((!mark.is_join && mark.written.is_none()).then_some(join));
                mark.is_join = true;
                steps += 1;
            });
            next += 1;
        }
        self.work.add(steps)?;

        self.marked.sort_unstable_by_key(|&block| self.dominators.span(block).start);
        self.nearest.clear();
        let mut above = SmallVec::<[Block; 8]>::new();
        for block in self.marked.iter().copied().map(Some).chain([None]) {
            let start = block.map_or(u32::MAX, |block| self.dominators.span(block).start);
            while let Some(end) = above.last().map(|&top| self.dominators.span(top).end).filter(|&end| end <= start) {
                above.pop();
                self.nearest.push((end, above.last().copied()));
            }
            self.nearest.push((start, block));
            above.extend(block);
        }
        Ok(())
    }

    /// What the variable holds when `block` begins. `read` gives new parameters their type, and errors their place.
    fn at_start(&mut self, function: &mut Function, block: Block, read: Value) -> Result<Value> {
        let value = match self.marks[block].is_join {
            true => self.parameter(function, block, read),
            false => self.at_end(function, self.dominators.idom(block), read)?,
        };
        while let Some(join) = self.unfed.pop() {
            self.work.add(self.cfg.predecessors(join).len())?;
            for from in self.cfg.predecessors(join).chunk_by(Block::eq).map(|same| same[0]) {
                let argument = self.at_end(function, Some(from), read)?;
                let edges = function.blocks[from].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.block == join).for_each(|edge| edge.args.push(argument));
            }
        }
        Ok(value)
    }

    fn at_end(&mut self, function: &mut Function, block: Option<Block>, read: Value) -> Result<Value> {
        let source = block.and_then(|block| {
            let place = self.dominators.span(block).start;
            self.nearest[self.nearest.partition_point(|&(from, _)| from <= place).checked_sub(1)?].1
        });
        let unset =
            || Error::new(function[read].pos, "a variable is read here that is not set on every path to this place");
        let source = source.ok_or_else(unset)?;
        Ok(self.marks[source].written.unwrap_or_else(|| self.parameter(function, source, read)))
    }

    fn parameter(&mut self, function: &mut Function, join: Block, read: Value) -> Value {
        *self.marks[join].parameter.get_or_insert_with(|| {
            let parameter = unattached(function, function.ty(read), function[read].pos);
            function.blocks[join].params.push(parameter);
            self.unfed.push(join);
            parameter
        })
    }
}

/// A union-find forest: what each stand-in has turned out to be. Values beyond its end are themselves.
struct Aliases(Vec<Value>);

impl Aliases {
    fn find(&mut self, mut value: Value) -> Value {
        while let Some(&parent) = self.0.get(value.index()).filter(|&&parent| parent != value) {
            let grandparent = self.0.get(parent.index()).copied().unwrap_or(parent);
            self.0[value.index()] = grandparent;
            value = grandparent;
        }
        value
    }
}
