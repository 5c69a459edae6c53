//! Chooses the functions that stay calls. Sizes are worked out before anything is inlined, so a call tree that is too
//! large costs no time.

use amdc_ir::{Error, FuncId, Function, Inlining, Module, Op, Result};
use rustc_hash::FxHashMap;

use crate::middle::rewrite::MOST_INSTRUCTIONS;

/// A `try_inline` function stays a call if its further copies would have more instructions than this.
const MOST_COPIED: usize = 2000;

/// The function that each call in `function` names.
pub fn callees(function: &Function) -> impl Iterator<Item = FuncId> {
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    insts.filter_map(|&inst| if let Op::Call(callee) = function[inst].op { Some(callee) } else { None })
}

#[derive(Default)]
struct Reached {
    /// The calls that name it.
    calls: usize,
    /// It is on the search's stack.
    is_open: bool,
    is_outlined: bool,
    /// Its place in postorder.
    rank: usize,
    /// Its values, blocks and edge arguments, once its calls are inlined.
    size: usize,
}

/// What becomes of the functions that one kernel reaches.
#[derive(Default)]
pub struct Outlining {
    reached: FxHashMap<FuncId, Reached>,
    keeps_calls: bool,
}

impl Outlining {
    /// Refuses a kernel that grows too large, with the functions that it calls.
    pub fn new(module: &Module, kernel: FuncId) -> Result<Outlining> {
        let mut outlining = Outlining::default();
        if callees(&module.functions[kernel]).next().is_none() {
            return Ok(outlining);
        }
        let mut total = 0;
        for (rank, id) in outlining.search(module, kernel).into_iter().enumerate() {
            let function = &module.functions[id];
            let edges = function.blocks.values().flat_map(|block| block.terminator.edges());
            let own = function.values.len() + function.blocks.len() + edges.map(|edge| edge.args.len()).sum::<usize>();
            let inlined =
                callees(function).map(|callee| &outlining.reached[&callee]).filter(|callee| !callee.is_outlined);
            let size = own + inlined.map(|callee| callee.size).sum::<usize>();

            let reached = outlining.reached.entry(id).or_default();
            (reached.rank, reached.size) = (rank, size);
            reached.is_outlined |= match function.inlining {
                Inlining::Never => true,
                Inlining::UnlessLarge => size * reached.calls.saturating_sub(1) > MOST_COPIED,
                _ => false,
            };
            outlining.keeps_calls |= reached.is_outlined;
            let is_compiled = reached.is_outlined || id == kernel;
            total += if is_compiled { size } else { 0 };
            if size.max(total) > MOST_INSTRUCTIONS {
                let Function { name, pos, .. } =
                    if size > MOST_INSTRUCTIONS { function } else { &module.functions[kernel] };
                let message = format!("inlining makes `{name}` larger than {MOST_INSTRUCTIONS} instructions");
                return Err(Error::new(*pos, message).with_help("mark functions that are called often `noinline`"));
            }
        }
        Ok(outlining)
    }

    /// Counts the calls, breaks each cycle of them, and returns the functions in postorder.
    fn search(&mut self, module: &Module, kernel: FuncId) -> Vec<FuncId> {
        let (mut stack, mut postorder) = (vec![(kernel, callees(&module.functions[kernel]))], Vec::new());
        while let Some((id, rest)) = stack.last_mut() {
            let Some(callee) = rest.next() else {
                self.reached.entry(*id).or_default().is_open = false;
                postorder.push(*id);
                stack.pop();
                continue;
            };
            let reached = self.reached.entry(callee).or_default();
            reached.calls += 1;
            reached.is_outlined |= reached.is_open;
            if reached.calls == 1 {
                reached.is_open = true;
                stack.push((callee, callees(&module.functions[callee])));
            }
        }
        postorder
    }

    /// Whether the kernel calls anything, inlined or not.
    pub fn has_calls(&self) -> bool {
        !self.reached.is_empty()
    }

    /// Whether any function stays a call.
    pub fn keeps_calls(&self) -> bool {
        self.keeps_calls
    }

    pub fn stays_call(&self, id: FuncId) -> bool {
        self.reached[&id].is_outlined
    }

    /// A bound on the function's values, once its calls are inlined.
    pub fn size(&self, id: FuncId) -> usize {
        self.reached[&id].size
    }

    /// A function ranks above all that it calls, unless it may recurse through them.
    pub fn rank(&self, id: FuncId) -> usize {
        self.reached[&id].rank
    }
}
