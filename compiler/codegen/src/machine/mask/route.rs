//! Plans the wave's way through the blocks: where it goes next, what it may skip, and how waiting lanes rejoin it.

use amdc_isa::Unit;
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::{SmallVec, smallvec};

use super::tags::MOST_MASKS;
use crate::machine::mir::{Block, Kernel, Regs, Terminator};
use crate::middle::shape::{Layout, Shape};

/// Up to this many instructions are cheaper to run with no active lane than to branch around.
const NOT_WORTH_SKIPPING: usize = 4;

/// How the lanes that wait at a block are turned on again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rejoin {
    /// None wait there, or they have nothing left to do.
    #[default]
    Nobody,
    /// All the lanes of that earlier block come here, and no others.
    All(Block),
    /// They are those that took the second way at that block's branch.
    Remainder(Block),
    /// Each edge that leads here adds its lanes to a mask.
    Gathered,
    /// Each edge that leads here gives its lanes this [tag](super::tags).
    Tagged(u32),
}

impl Rejoin {
    /// Whether each edge that leads here says which lanes take it.
    pub fn collects(self) -> bool {
        matches!(self, Rejoin::Gathered | Rejoin::Tagged(_))
    }
}

/// The plan for one block.
#[derive(Clone, Copy, Default)]
pub struct Step {
    /// It was an empty edge, and is gone.
    pub is_dropped: bool,
    pub rejoin: Rejoin,
    /// An earlier block that runs with just the same lanes.
    pub same_lanes_as: Option<Block>,
    /// A later block needs to know which lanes run this one.
    pub saves_lanes: bool,
    /// The wave may arrive with active lanes that belong here.
    pub is_entered_directly: bool,
    /// Where the wave goes instead, if no lane rejoins.
    pub skip_on_entry: Option<Block>,
    /// Where the wave goes next, unless the block ends in a uniform branch or a back edge.
    pub next: Option<Block>,
    /// Where the wave goes instead, if no lane is left for `next`.
    pub skip_after: Option<Block>,
    /// The first block after this one at which lanes may be waiting.
    pub nearest: Option<Block>,
}

pub struct Route {
    steps: SecondaryMap<Block, Step>,
    gathered_exits: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    pub has_tags: bool,
}

impl std::ops::Index<Block> for Route {
    type Output = Step;

    fn index(&self, block: Block) -> &Step {
        &self.steps[block]
    }
}

impl Route {
    pub fn new(kernel: &mut Kernel, shape: &mut Shape, may_tag: bool) -> Route {
        let mut route = Route {
            steps: SecondaryMap::with_capacity(kernel.blocks.len()),
            gathered_exits: SecondaryMap::new(),
            has_tags: false,
        };
        route.steps.resize(kernel.blocks.len());
        route.drop_empty_edges(kernel, shape);
        route.walk(shape);
        route.choose_rejoins(kernel, shape);
        if may_tag {
            route.choose_tags(shape);
        }
        route.plan_masks(shape);
        route.drop_needless_skips(kernel, shape);
        route
    }

    /// For a divergent loop's header: the exits whose masks grow from iteration to iteration.
    pub fn gathered_exits(&self, header: Block) -> &[Block] {
        &self.gathered_exits[header]
    }

    fn drop_empty_edges(&mut self, kernel: &mut Kernel, shape: &mut Shape) {
        for block in kernel.blocks.keys() {
            if !shape.diverges[block] {
                continue;
            }
            for side in 0..2 {
                let edge = kernel[block].terminator.successors()[side];
                if let Some(target) = bypass(kernel, shape, edge) {
                    kernel[block].terminator.successors_mut()[side] = target;
                    self.steps[edge].is_dropped = true;
                    shape.layout.places[edge].successors.clear();
                    let dominator = &mut shape.layout.places[target].dominator;
                    *dominator = if *dominator == edge { block } else { *dominator };
                }
            }
            shape.layout.places[block].successors = kernel[block].terminator.successors().into();
            if let Terminator::Branch(_, [yes, no]) = kernel[block].terminator
                && yes == no
            {
                kernel[block].terminator = Terminator::Jump(yes, Regs::new());
                shape.layout.places[block].successors = smallvec![yes];
                shape.diverges[block] = false;
            }
        }
        shape.waiting.find_exits(&shape.layout);
    }

    fn walk(&mut self, shape: &mut Shape) {
        let Shape { layout, waiting, diverges, .. } = shape;
        waiting.restart();
        for (block, place) in &layout.places {
            if self.steps[block].is_dropped {
                continue;
            }
            waiting.enter(block);
            let skip_on_entry = waiting.nearest().filter(|_| waiting.is_waited_at(block));
            let next = waiting.leave(block, &place.successors, diverges[block]);
            let nearest = waiting.nearest();
            let skip_after = nearest.filter(|_| diverges[block] && next != nearest);
            self.steps[block] = Step { skip_on_entry, next, skip_after, nearest, ..self.steps[block] };
            if let Some(next) = next.filter(|next| place.successors.contains(next)) {
                self.steps[next].is_entered_directly = true;
            }
        }
    }

    fn choose_rejoins(&mut self, kernel: &Kernel, shape: &Shape) {
        let Shape { layout, waiting, diverges, .. } = shape;
        // Earlier blocks with an edge past the current one, and how far it goes.
        let mut overtaking: Vec<(Block, Block)> = Vec::new();
        for (block, place) in layout.places.iter().skip(1) {
            let before = Block::new(block.index() - 1);
            overtaking.extend(layout[before].successors.iter().max().map(|&farthest| (before, farthest)));
            while overtaking.pop_if(|&mut (_, farthest)| farthest <= block).is_some() {}
            let dominator = place.dominator;
            let origin = waiting.outermost_left(layout, dominator, block).map_or(dominator, Layout::preheader);
            let all_arrive = overtaking.last().is_none_or(|&(from, _)| from < origin);
            let step = &mut self.steps[block];
            step.same_lanes_as = match place.latch {
                Some(_) => Some(origin).filter(|_| !waiting.is_divergent_loop(block)),
                None if all_arrive => Some(origin),
                None => Some(dominator)
                    .filter(|_| place.entries == 1 && !diverges[dominator] && !waiting.is_waited_at(block)),
            };
            step.rejoin = match place.successors.is_empty() && kernel[block].insts.is_empty() {
                ends if ends || !waiting.is_waited_at(block) => Rejoin::Nobody,
                _ if all_arrive => Rejoin::All(origin),
                _ if place.entries == 1 && origin == dominator && diverges[dominator] => Rejoin::Remainder(dominator),
                _ => Rejoin::Gathered,
            };
            if matches!(step.rejoin, Rejoin::Nobody | Rejoin::All(_)) {
                step.skip_on_entry = None;
            }
        }
    }

    /// Wherever too many blocks would have masks of their own, the farthest gets a tag instead.
    fn choose_tags(&mut self, shape: &Shape) {
        let masked =
            self.steps.iter().filter(|(_, step)| matches!(step.rejoin, Rejoin::Remainder(_) | Rejoin::Gathered));
        let mut waits: Vec<_> = masked.map(|(block, _)| (shape.waiting.since(block), block)).collect();
        waits.sort_unstable();
        let (mut open, mut tags) = (Vec::new(), 0);
        for (since, block) in waits {
            open.retain(|&end| Some(end) > since);
            open.insert(open.partition_point(|&end| end < block), block);
            if let Some(&farthest) = open.get(MOST_MASKS) {
                tags += 1;
                self.steps[farthest].rejoin = Rejoin::Tagged(tags);
                open.pop();
            }
        }
        self.has_tags = tags > 0;
    }

    /// Finds the blocks that must save their lanes, and the masks that loops must carry round.
    fn plan_masks(&mut self, shape: &Shape) {
        for (block, place) in &shape.layout.places {
            if let Rejoin::All(earlier) | Rejoin::Remainder(earlier) = self.steps[block].rejoin {
                self.steps[earlier].saves_lanes = true;
            }
            for &exit in place.successors.iter().filter(|&&exit| self.steps[exit].rejoin == Rejoin::Gathered) {
                for header in shape.layout.loops_left(block, exit) {
                    let Err(index) = self.gathered_exits[header].binary_search(&exit) else { break };
                    self.gathered_exits[header].insert(index, exit);
                }
            }
        }
        for (header, exits) in self.gathered_exits.iter_mut() {
            exits.retain(|_| shape.waiting.is_divergent_loop(header));
        }
    }

    fn drop_needless_skips(&mut self, kernel: &Kernel, shape: &Shape) {
        for block in kernel.blocks.keys() {
            let step = self.steps[block];
            if self.is_short_way(kernel, shape, block, step.skip_on_entry) {
                self.steps[block].skip_on_entry = None;
            }
            if step.next.is_some_and(|next| self.is_short_way(kernel, shape, next, step.skip_after)) {
                self.steps[block].skip_after = None;
            }
        }
    }

    /// Whether a wave with no active lane may as well run `block` as skip to `target`.
    fn is_short_way(&self, kernel: &Kernel, shape: &Shape, block: Block, target: Option<Block>) -> bool {
        let (Some(_), Terminator::Jump(successor, _)) = (target, &kernel[block].terminator) else { return false };
        let arrives = match self.steps[block].next {
            Some(next) => Some(next) == target,
            None => shape.waiting.is_divergent_loop(*successor),
        };
        let insts = &kernel[block].insts;
        let is_harmless = |(index, &id): (usize, &_)| {
            let inst = kernel.inst(id);
            // Nothing here may wait for a load.
            let is_waited_for = inst.memory().is_some() && !inst.defs.is_empty() && index + 1 < insts.len();
            matches!(inst.unit(), Some(Unit::Salu | Unit::Valu | Unit::Ds | Unit::Vmem))
                && !inst.changes_state()
                && !is_waited_for
                && inst.memory().is_none_or(|memory| {
                    memory.access.sync.is_none_or(|sync| sync.ordering == amdc_ir::Ordering::Relaxed)
                })
        };
        arrives && insts.len() <= NOT_WORTH_SKIPPING && insts.iter().enumerate().all(is_harmless)
    }
}

/// Where `edge` leads, if it is empty and the branch can go there itself.
fn bypass(kernel: &Kernel, shape: &Shape, edge: Block) -> Option<Block> {
    let Terminator::Jump(target, _) = kernel[edge].terminator else { return None };
    let is_plain = target > edge && kernel[target].params.is_empty() && kernel[target].latch.is_none();
    // Lanes that start to wait earlier must hold up no edge that selection took to be direct.
    let holds_up_nothing = target.index() == edge.index() + 1
        || shape.layout[target].successors.is_empty()
        || shape.waiting.since(target).is_some_and(|since| since <= edge);
    (kernel[edge].insts.is_empty() && is_plain && holds_up_nothing).then_some(target)
}
