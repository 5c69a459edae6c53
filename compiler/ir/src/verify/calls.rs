//! The check that spans the call graph: no wave operation runs inside an irreducible cycle.

use cranelift_entity::EntityRef;

use crate::flow::{Cfg, Dominators, Loops};
use crate::{Error, FuncId, Function, Module, Node, Op, Pos, Result};

/// What one function adds to the call graph.
#[derive(Default)]
pub(super) struct Summary {
    convergent: bool,
    calls: Vec<Call>,
}

struct Call {
    /// None for an indirect call.
    callee: Option<FuncId>,
    pos: Pos,
    in_irreducible_cycle: bool,
}

impl Summary {
    pub(super) fn note(&mut self, node: &Node, in_irreducible_cycle: bool) -> Result<()> {
        match node.op {
            Op::Call(callee) => self.calls.push(Call { callee: Some(callee), pos: node.pos, in_irreducible_cycle }),
            Op::CallIndirect(_) => self.calls.push(Call { callee: None, pos: node.pos, in_irreducible_cycle }),
            op if op.is_convergent() && in_irreducible_cycle => {
                return Err(no_reconvergence(node.pos, &format!("`{}`", op.name())));
            }
            op => self.convergent |= op.is_convergent(),
        }
        Ok(())
    }
}

fn no_reconvergence(pos: Pos, what: &str) -> Error {
    Error::new(pos, format!("{what} is inside a cycle with two entries, where lanes have no rule for reconverging"))
        .with_help("enter the cycle through one header block")
}

pub(super) fn check(module: &Module, summaries: &[Summary]) -> Result<()> {
    let mut in_cycles = summaries.iter().flat_map(|it| &it.calls).filter(|call| call.in_irreducible_cycle).peekable();
    if in_cycles.peek().is_none() {
        return Ok(());
    }
    // One more node stands for all indirect calls, and calls every function whose address is taken.
    let indirect = summaries.len();
    let node_of = |call: &Call| call.callee.map_or(indirect, FuncId::index);
    let mut callers = vec![Vec::new(); indirect + 1];
    for (caller, summary) in summaries.iter().enumerate() {
        summary.calls.iter().for_each(|call| callers[node_of(call)].push(caller));
    }
    for id in module.addressed_functions().filter(|&id| module.functions.is_valid(id)) {
        callers[id.index()].push(indirect);
    }
    let mut convergent = vec![false; indirect + 1];
    let mut pending: Vec<_> = (0..indirect).filter(|&node| summaries[node].convergent).collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut convergent[node], true) {
            pending.extend(&callers[node]);
        }
    }
    let Some(call) = in_cycles.find(|call| convergent[node_of(call)]) else { return Ok(()) };
    let what = match call.callee {
        Some(id) => format!("`{}` has a wave operation or barrier, and", module.functions[id].name),
        None => "this call may reach a wave operation or barrier, and".into(),
    };
    Err(no_reconvergence(call.pos, &what))
}

/// For each block, whether it is inside an irreducible cycle. Empty if there is none.
pub(super) fn irreducible_blocks(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Vec<bool> {
    let entries = |to| cfg.predecessors(to).iter().copied().filter(move |&from| !dominators.dominates(to, from));
    if cfg.order().iter().all(|&to| entries(to).all(|from| cfg.number(from) < cfg.number(to))) {
        return Vec::new();
    }
    // The strongly connected components that remain without back edges, by Kosaraju's second pass.
    let mut seen = vec![false; function.blocks.len()];
    let mut inside = seen.clone();
    let mut pending = Vec::new();
    for &root in cfg.order() {
        pending.extend((!std::mem::replace(&mut seen[root.index()], true)).then_some(root));
        while let Some(block) = pending.pop() {
            for from in entries(block).filter(|from| !std::mem::replace(&mut seen[from.index()], true)) {
                (inside[root.index()], inside[from.index()]) = (true, true);
                pending.push(from);
            }
        }
    }
    // A natural loop lies in such a cycle as a whole.
    let loops = Loops::new(cfg, dominators);
    for &block in cfg.order() {
        let around = loops.headed_by(block).map_or(loops.innermost(block), |own| loops.parent(own));
        inside[block.index()] |= around.is_some_and(|around| inside[loops.header(around).index()]);
    }
    inside
}
