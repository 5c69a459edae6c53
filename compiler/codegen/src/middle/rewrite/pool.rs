//! Memory that the rewriting walk reuses, from walk to walk and from kernel to kernel.

use amdc_ir::{Function, Value};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::late::Change;
use crate::middle::analysis::{Facts, Simplified};

/// How many of each kind are kept. A walk reads one function while it makes another.
const FUNCTIONS: usize = 2;
const LISTS: usize = 64;

/// Empty tables.
#[derive(Default)]
pub struct Pool {
    functions: Vec<Function>,
    facts: Vec<PrimaryMap<Value, Facts>>,
    lists: Vec<Vec<Value>>,
    pub(super) numbered: Vec<PackedOption<Value>>,
    pub(super) map: SecondaryMap<Value, PackedOption<Value>>,
    pub(super) changes: SecondaryMap<Value, Change>,
}

impl Pool {
    /// Takes the tables of a function that is no longer needed.
    pub fn recycle(&mut self, Simplified { mut function, mut facts }: Simplified) {
        if self.functions.len() == FUNCTIONS {
            return;
        }
        let lists = function.blocks.values_mut().rev().map(|block| std::mem::take(&mut block.insts));
        self.lists.extend(lists.filter(|list| list.capacity() > 0).take(LISTS - self.lists.len()));
        function.clear();
        facts.clear();
        self.functions.push(function);
        self.facts.push(facts);
    }

    /// A function with the name and interface of `source`, an empty entry block, and no facts yet.
    pub fn function_like(&mut self, source: &Function) -> Simplified {
        let mut function = self.functions.pop().unwrap_or_default();
        function.name.clone_from(&source.name);
        function.pos = source.pos;
        function.results.clone_from(&source.results);
        match (&mut function.kernel, &source.kernel) {
            (Some(own), Some(kernel)) => {
                own.parameters.clone_from(&kernel.parameters);
                own.never_reads.clone_from(&kernel.never_reads);
                (own.options, own.requires) = (kernel.options.clone(), kernel.requires.clone());
            }
            (own, kernel) => *own = kernel.clone(),
        }
        function.add_block();
        Simplified { function, facts: self.facts.pop().unwrap_or_default() }
    }

    /// Makes room in a block's list of instructions.
    pub fn reserve(&mut self, list: &mut Vec<Value>, more: usize) {
        if list.capacity() == 0 && more > 0 {
            *list = self.lists.pop().unwrap_or_default();
            list.clear();
        }
        list.reserve(more);
    }
}
