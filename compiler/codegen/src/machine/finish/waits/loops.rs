//! What each loop needs of the loads before it.

use amdc_isa::Unit;

use crate::machine::physical::{Code, Node, RegSet, Role};

/// What a loop uses of earlier loads before it issues any of its own. Waiting for those once, outside, is better.
#[derive(Clone, Copy, Default)]
pub struct Loop {
    /// For vector memory, and for the other counters.
    pub early: [RegSet; 2],
    loads: [bool; 2],
    pub loaded: RegSet,
}

impl Loop {
    fn append(&mut self, next: &Loop) {
        for class in 0..2 {
            if !self.loads[class] {
                self.early[class] = self.early[class] | next.early[class];
            }
            self.loads[class] |= next.loads[class];
        }
        self.loaded = self.loaded | next.loaded;
    }

    fn append_node(&mut self, node: &Node) {
        for class in 0..2 {
            if !self.loads[class] {
                self.early[class].insert(&node.reads);
                self.early[class].insert(&node.writes);
            }
        }
        if node.is_memory() && (!node.inst.defs[0].is_none() || node.loads_to_lds()) {
            self.loads[usize::from(node.unit != Unit::Vmem)] = true;
            self.loaded.insert(&node.writes);
        }
    }
}

/// The loops, by the index of their label's node.
pub fn loops(code: &Code) -> Vec<(usize, Loop)> {
    let ends = code.loop_ends();
    let mut loops = Vec::new();
    if ends.is_empty() {
        return loops;
    }
    // Each open loop's place in `loops`, and its end.
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (at, node) in code.nodes.iter().enumerate() {
        if let Role::Label(label) = node.role
            && let Some(end) = ends[label as usize]
        {
            open.push((loops.len(), end));
            loops.push((at, Loop::default()));
        }
        let Some(&(innermost, _)) = open.last() else { continue };
        loops[innermost].1.append_node(node);
        while let Some((inner, _)) = open.pop_if(|&mut (_, end)| end <= at) {
            if let (Some(&(outer, _)), (_, inner)) = (open.last(), loops[inner]) {
                loops[outer].1.append(&inner);
            }
        }
    }
    loops
}
