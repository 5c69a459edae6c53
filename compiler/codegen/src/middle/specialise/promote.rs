//! Replaces the cells of stack slots by values: parameters where their stores' dominance frontiers lie, and one walk
//! down the dominator tree that tracks what each cell holds.

use amdc_ir::flow::Frontiers;
use amdc_ir::{Block, Function, IntCond, Op, Result, Type, Value, Values, limits};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::slots::{Plan, Touched};
use crate::middle::analysis::Flow;
use crate::middle::edit::{Splicer, bits_type};

/// Carries `plan` out. Addresses stay behind, unused.
///
/// A cell that is a parameter of the first block of one of `joins` becomes one of the second too.
pub fn promote(function: &mut Function, flow: &Flow, plan: &Plan, joins: &[(Block, Block)]) -> Result<()> {
    let carried = place_params(function, flow, plan, joins)?;
    let held = plan.cells.iter().map(|&ty| function.undef(ty)).collect();
    let mut cells = Cells { plan, held, undo: Vec::new() };
    let mut marks: Vec<usize> = Vec::new();
    for &block in flow.dominators.preorder() {
        let depth = flow.dominators.depth(block) as usize;
        if let Some(&mark) = marks.get(depth) {
            cells.undo.drain(mark..).rev().for_each(|(cell, value)| cells.held[cell as usize] = value);
        }
        marks.truncate(depth);
        marks.push(cells.undo.len());
        for &cell in &carried[block] {
            cells.set(cell, function.add_param(block, plan.cells[cell as usize]));
        }
        let old = std::mem::take(&mut function[block].insts);
        let mut insts = Vec::with_capacity(old.len());
        for value in old {
            let mut splicer = Splicer { pos: function[value].pos, function, insts: &mut insts };
            match &plan.touched[value] {
                touched if touched.cells.is_empty() => insts.push(value),
                touched if touched.computed => cells.computed_access(&mut splicer, value, touched),
                touched => cells.access(&mut splicer, value, touched),
            }
        }
        function[block].insts = insts;
        for edge in function[block].terminator.edges_mut() {
            edge.args.extend(carried[edge.block].iter().map(|&cell| cells.held[cell as usize]));
        }
    }
    Ok(())
}

/// Where a cell is used.
#[derive(Clone, Default)]
struct Life {
    stored: SmallVec<[Block; 4]>,
    /// Whether a block may read what it has not stored itself.
    crosses: bool,
    /// Whether a block that its first store does not dominate uses it. If none does, it is dead in all of those.
    wanders: bool,
}

/// The cells that each block needs as parameters.
fn place_params(
    function: &Function,
    flow: &Flow,
    plan: &Plan,
    joins: &[(Block, Block)],
) -> Result<SecondaryMap<Block, SmallVec<[u32; 4]>>> {
    let mut lives = vec![Life { wanders: !joins.is_empty(), ..Life::default() }; plan.cells.len()];
    for &block in flow.cfg.order() {
        for &value in &function[block].insts {
            let (touched, stores) = (&plan.touched[value], function[value].op.writes_memory());
            let (cells, reads) =
                (touched.cells.start as usize..touched.cells.end as usize, !stores || touched.computed);
            for life in lives[cells].iter_mut().filter(|life| life.stored.last() != Some(&block)) {
                life.crosses |= reads;
                life.wanders |= life.stored.first().map_or(reads, |&first| !flow.dominators.dominates(first, block));
                life.stored.extend(stores.then_some(block));
            }
        }
    }
    let mut frontiers = Frontiers::new(&flow.cfg, &flow.dominators);
    let mut more_joins: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    joins.iter().for_each(|&(block, join)| more_joins[block].push(join));
    let (mut carried, mut arguments) = (SecondaryMap::<Block, SmallVec<[u32; 4]>>::new(), 0);
    for (cell, Life { stored: mut stack, wanders, .. }) in (0..).zip(lives).filter(|(_, life)| life.crosses) {
        // A join that is reached from below the first store, and lies deeper than that, is dominated by it.
        let least_depth = stack.first().filter(|_| !wanders).map_or(0, |&birth| flow.dominators.depth(birth) + 1);
        frontiers.restart();
        while let Some(block) = stack.pop() {
            let mut carry = |join: Block| {
                if carried[join].last() != Some(&cell) {
                    carried[join].push(cell);
                    stack.push(join);
                    arguments += flow.cfg.predecessors(join).len();
                }
            };
            more_joins[block].iter().copied().for_each(&mut carry);
            frontiers.take(block, least_depth, carry);
        }
        limits::check(arguments, limits::VALUES, "steps to merge variables where paths join", function.pos)?;
    }
    Ok(carried)
}

/// What the cells hold at one point of the walk.
struct Cells<'a> {
    plan: &'a Plan,
    held: Vec<Value>,
    undo: Vec<(u32, Value)>,
}

impl Cells<'_> {
    fn set(&mut self, cell: u32, value: Value) {
        self.undo.push((cell, std::mem::replace(&mut self.held[cell as usize], value)));
    }

    fn access(&mut self, splicer: &mut Splicer, access: Value, touched: &Touched) {
        let cells = touched.cells.clone();
        let cell_type = self.plan.cells[cells.start as usize];
        let Some(&stored) = splicer.function[access].args.get(1) else {
            let loaded =
                splicer.join(splicer.function.ty(access), &self.held[cells.start as usize..cells.end as usize]);
            return splicer.redefine(access, loaded);
        };
        let mut parts = Values::new();
        if cells.len() == 1 {
            parts.push(splicer.bitcast(cell_type, stored));
        } else {
            splicer.split(stored, cell_type.bytes(), &mut parts);
        }
        cells.zip(parts).for_each(|(cell, part)| self.set(cell, part));
    }

    fn computed_access(&mut self, splicer: &mut Splicer, access: Value, touched: &Touched) {
        let (first, ty) = (touched.cells.start, self.plan.cells[touched.cells.start as usize]);
        let offset = offset_in_slot(splicer, splicer.function[access].args[0]);
        let Some(&stored) = splicer.function[access].args.get(1) else {
            let loaded = element_at(splicer, &self.held[first as usize..touched.cells.end as usize], offset);
            return splicer.redefine(access, loaded);
        };
        let stored = splicer.bitcast(ty, stored);
        for cell in touched.cells.clone() {
            let own = splicer.function.constant(Type::I32, u64::from((cell - first) * ty.bytes()));
            let here = splicer.push(Op::Icmp(IntCond::Eq), Type::BOOL, &[offset, own]);
            self.set(cell, splicer.push(Op::Select, ty, &[here, stored, self.held[cell as usize]]));
        }
    }
}

/// The one of the integers `cells` that lies `offset` bytes into them.
fn element_at(splicer: &mut Splicer, cells: &[Value], offset: Value) -> Value {
    let ty = splicer.function.ty(cells[0]);
    let (word, mut words) = (bits_type(ty.bits().max(32)), Values::new());
    let count = (word.bytes() / ty.bytes()) as usize;
    for part in cells.chunks(count) {
        // Poison in one cell must not spread to its neighbours.
        let mut part: Values =
            part.iter().map(|&cell| if count > 1 { splicer.push(Op::Freeze, ty, &[cell]) } else { cell }).collect();
        part.resize(count, splicer.function.constant(ty, 0));
        words.push(splicer.join(word, &part));
    }
    let mut chosen = words[0];
    for (index, &next) in (0..).zip(&words).skip(1) {
        let start = splicer.function.constant(Type::I32, index * u64::from(word.bytes()));
        let is_before = splicer.push(Op::Icmp(IntCond::Ult), Type::BOOL, &[offset, start]);
        chosen = splicer.push(Op::Select, word, &[is_before, chosen, next]);
    }
    if count == 1 {
        return chosen;
    }
    let three = splicer.function.constant(Type::I32, 3);
    let byte = splicer.push(Op::And, Type::I32, &[offset, three]);
    let bits = splicer.push(Op::Shl, Type::I32, &[byte, three]);
    let shifted = splicer.push(Op::Ushr, word, &[chosen, bits]);
    splicer.push(Op::Trunc, ty, &[shifted])
}

/// The sum of the offsets that lead from a slot to `pointer`.
fn offset_in_slot(splicer: &mut Splicer, mut pointer: Value) -> Value {
    let mut total = splicer.function.constant(Type::I32, 0);
    while let Some(&base) = splicer.function[pointer].args.first() {
        if let Some(&step) = splicer.function[pointer].args.get(1) {
            let step =
                if splicer.function.ty(step) == Type::I32 { step } else { splicer.push(Op::Trunc, Type::I32, &[step]) };
            total = splicer.push(Op::Iadd, Type::I32, &[total, step]);
        }
        pointer = base;
    }
    total
}
