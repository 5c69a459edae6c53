//! The order in which a wave walks a kernel's blocks. A block's place in it is its number in the machine IR.
//!
//! It is the dominator tree's preorder, with each loop's blocks pulled together. Since what a block dominates follows
//! it, a wave that skips the block skips all of that too, so a scalar definition still dominates its uses.

use amdc_ir::flow::{Cfg, Dominators, Loops};
use amdc_ir::{self as ir, Function};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

/// A block, numbered by its place in the layout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "bb");

/// A block in the layout.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: ir::Block,
    /// The immediate dominator; for the entry, itself.
    pub dominator: Block,
    /// The header of the innermost loop around it, which may be itself. The block before a header is its preheader.
    pub header: Option<Block>,
    /// For a header: its loop's last block, which alone jumps back.
    pub latch: Option<Block>,
    pub loop_depth: u32,
    pub successors: SmallVec<[Block; 2]>,
    /// The number of edges that lead here.
    pub entries: u32,
}

pub struct Layout {
    pub places: PrimaryMap<Block, Place>,
    numbers: SecondaryMap<ir::Block, u32>,
    dominators: Dominators,
}

impl Layout {
    /// The layout of a function in normal form.
    pub fn new(function: &Function) -> Layout {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let numbers = number_blocks(function, &dominators, &loops);
        let number = |block: ir::Block| Block::from_u32(numbers[block]);
        let mut order = cfg.order().to_vec();
        cfg.order().iter().for_each(|&block| order[numbers[block] as usize] = block);
        let place = |&source: &ir::Block| Place {
            source,
            dominator: number(dominators.idom(source).unwrap_or(source)),
            header: loops.innermost(source).map(|around| number(loops.header(around))),
            latch: loops.headed_by(source).map(|own| Block::new(number(source).index() + loops.blocks(own).len() - 1)),
            loop_depth: loops.block_depth(source),
            successors: match function[source].terminator.edges() {
                [] => SmallVec::new(),
                [only] => SmallVec::from_buf_and_len([number(only.block); 2], 1),
                [first, second, ..] => [number(first.block), number(second.block)].into(),
            },
            entries: cfg.predecessors(source).len() as u32,
        };
        let places = order.iter().map(place).collect();
        Layout { places, numbers, dominators }
    }

    /// The place of a reachable block of the function.
    pub fn place_of(&self, block: ir::Block) -> Block {
        Block::from_u32(self.numbers[block])
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        a == b || self.dominators.dominates(self[a].source, self[b].source)
    }

    /// Whether the loop of `header` contains `block`.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        header <= block && self[header].latch.is_some_and(|latch| block <= latch)
    }

    /// Whether `a` dominates `b` and no loop ends between them, so that what `a` computes is current in every lane of `b`.
    pub fn reaches_intact(&self, a: Block, b: Block) -> bool {
        a == b || (self.dominates(a, b) && self[a].header.is_none_or(|header| self.contains(header, b)))
    }

    pub fn preheader(header: Block) -> Block {
        Block::new(header.index() - 1)
    }

    /// The headers of the loops around `block`, innermost first.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self[block].header, |&header| self[Layout::preheader(header)].header)
    }

    /// The headers of the loops that an edge leaves, innermost first.
    pub fn loops_left(&self, from: Block, to: Block) -> impl Iterator<Item = Block> {
        self.loops_around(from).take_while(move |&header| !self.contains(header, to))
    }
}

impl std::ops::Index<Block> for Layout {
    type Output = Place;

    fn index(&self, block: Block) -> &Place {
        &self.places[block]
    }
}

fn number_blocks(function: &Function, dominators: &Dominators, loops: &Loops) -> SecondaryMap<ir::Block, u32> {
    let mut numbers = SecondaryMap::new();
    numbers.resize(function.blocks.len());
    // The next free place in each loop, and last in the function itself.
    let outside = loops.iter().len();
    let mut next = vec![0; outside + 1];
    let mut exit = None;
    for &block in dominators.preorder() {
        if let Some(own) = loops.headed_by(block) {
            let around = loops.parent(own).map_or(outside, EntityRef::index);
            next[own.index()] = next[around];
            next[around] += loops.blocks(own).len() as u32;
        }
        if function[block].terminator.edges().is_empty() {
            // Held back, or an endless loop could follow it.
            exit = Some(block);
            continue;
        }
        let free = &mut next[loops.innermost(block).map_or(outside, EntityRef::index)];
        numbers[block] = *free;
        *free += 1;
    }
    if let Some(exit) = exit {
        numbers[exit] = next[outside];
    }
    numbers
}
