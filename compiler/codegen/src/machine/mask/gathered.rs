//! The masks of the lanes that wait at blocks ahead, as lists that share their tails.
//!
//! Each edge of the wave's graph carries one list. Lists are sorted by block, and nearly all changes are near the
//! front, so deep nesting costs neither copying nor long comparisons.

use smallvec::SmallVec;

use crate::machine::mir::{Block, Operand};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct List(u32);

impl List {
    pub const EMPTY: List = List(u32::MAX);
}

#[derive(Clone, Copy)]
struct Link {
    target: Block,
    mask: Operand,
    rest: List,
}

#[derive(Default)]
pub struct Gathered {
    links: Vec<Link>,
}

impl Gathered {
    fn first(&self, list: List) -> Option<Link> {
        self.links.get(list.0 as usize).copied()
    }

    fn iter(&self, list: List) -> impl Iterator<Item = Link> {
        std::iter::successors(self.first(list), |link| self.first(link.rest))
    }

    pub fn get(&self, list: List, target: Block) -> Option<Operand> {
        self.iter(list).find(|link| link.target >= target).filter(|link| link.target == target).map(|link| link.mask)
    }

    /// Removes the mask of `target`, if the list starts with it.
    pub fn take_first(&self, list: &mut List, target: Block) -> Option<Operand> {
        let link = self.first(*list).filter(|link| link.target == target)?;
        *list = link.rest;
        Some(link.mask)
    }

    /// `list`, with `mask` for `target`.
    pub fn with(&mut self, list: List, target: Block, mask: Operand) -> List {
        let before: SmallVec<[Link; 4]> = self.iter(list).take_while(|link| link.target < target).collect();
        let mut rest = before.last().map_or(list, |link| link.rest);
        self.take_first(&mut rest, target);
        for link in before.into_iter().chain([Link { target, mask, rest }]).rev() {
            self.links.push(Link { rest, ..link });
            rest = List(self.links.len() as u32 - 1);
        }
        rest
    }

    /// The first block in any of `lists`, unless they are all the same list.
    pub fn first_difference(&self, lists: &[List]) -> Option<Block> {
        let differ = lists.iter().any(|&list| list != lists[0]);
        lists.iter().filter_map(|&list| self.first(list)).map(|link| link.target).min().filter(|_| differ)
    }
}
