//! Tidies control flow: threads jumps, drops those that go nowhere, and removes unreachable code and unused labels.
//!
//! Afterwards every label is the target of a branch, so the later passes see the longest straight runs that there are.

use amdc_isa::{Flags, Op, Unit};

use crate::machine::physical::{Code, Node, Role};

/// The most instructions that are cheaper to run with no active lane than to skip.
const LONGEST_UNSKIPPED: usize = 4;

pub fn run(code: &mut Code) {
    if !code.nodes.iter().any(|node| node.label().is_some()) {
        return;
    }
    // A removed branch can leave a block that only jumps; the second round threads through it.
    for _ in 0..2 {
        let mut uses = thread(code);
        let changed = shorten_paths(code, &mut uses);
        code.nodes.retain(|node| match node.role {
            Role::Label(label) => uses[label as usize] > 0,
            Role::Gone => false,
            _ => true,
        });
        if !changed {
            break;
        }
    }
}

/// The branch that is taken when this one is not.
pub fn inverse(op: Op) -> Option<Op> {
    use Op::{s_cbranch_execnz, s_cbranch_execz, s_cbranch_scc0, s_cbranch_scc1, s_cbranch_vccnz, s_cbranch_vccz};
    let pairs =
        [[s_cbranch_scc0, s_cbranch_scc1], [s_cbranch_vccz, s_cbranch_vccnz], [s_cbranch_execz, s_cbranch_execnz]];
    pairs.into_iter().find(|pair| pair.contains(&op)).map(|[a, b]| if op == a { b } else { a })
}

/// Where control really goes from a label.
#[derive(Clone, Copy)]
struct Destination {
    label: u32,
    /// The index of the first node there that is no label.
    at: usize,
}

/// Points each branch at the end of its chain of jumps, and counts each label's uses.
fn thread(code: &mut Code) -> Vec<u32> {
    let nodes = &mut code.nodes;
    let mut destinations: Vec<Option<Destination>> = vec![None; code.labels];
    // Backwards, so that a forward jump's destination is known. A chain stops at a backward jump's target.
    let mut next = None;
    for (at, node) in nodes.iter().enumerate().rev() {
        next = match node.role {
            Role::Label(label) => {
                destinations[label as usize] = next.or(Some(Destination { label, at: at + 1 }));
                destinations[label as usize]
            }
            Role::Branch(label) if node.ends_path() => destinations[label as usize].or(Some(Destination { label, at })),
            _ => None,
        };
    }
    let mut uses = vec![0; code.labels];
    for at in 0..nodes.len() {
        let Role::Branch(label) = nodes[at].role else { continue };
        let destination = destinations[label as usize].expect("every branch has a target");
        // A backward jump's own target may be one of several labels in a row.
        let label = destinations[destination.label as usize].map_or(destination.label, |further| further.label);
        match nodes.get(destination.at) {
            Some(end) if end.inst.op == Op::s_endpgm && nodes[at].ends_path() => nodes[at] = *end,
            _ => {
                nodes[at].role = Role::Branch(label);
                uses[label as usize] += 1;
            }
        }
    }
    uses
}

/// Marks unreachable code and needless branches as gone. Returns whether there were any.
fn shorten_paths(code: &mut Code, uses: &mut [u32]) -> bool {
    let nodes = &mut code.nodes;
    let (mut reachable, mut changed) = (true, false);
    // The nodes that stay, so far.
    let mut kept: Vec<usize> = Vec::with_capacity(nodes.len());
    for at in 0..nodes.len() {
        if let Role::Label(label) = nodes[at].role {
            if uses[label as usize] == 0 {
                continue;
            }
            reachable = true;
            while arrive(nodes, &mut kept, label) {
                uses[label as usize] -= 1;
                changed = true;
            }
            if uses[label as usize] > 0 {
                kept.push(at);
            }
        } else if reachable {
            reachable = !nodes[at].ends_path();
            kept.push(at);
        } else {
            if let Role::Branch(label) = nodes[at].role {
                uses[label as usize] -= 1;
            }
            nodes[at].remove();
            changed = true;
        }
    }
    changed
}

/// Removes one branch to `label`, which follows the kept nodes, if control can as well fall through.
fn arrive(nodes: &mut [Node], kept: &mut Vec<usize>, label: u32) -> bool {
    let is_here = |node: &Node| node.role == Role::Branch(label);
    if let [.., test, jump] = **kept
        && is_here(&nodes[test])
        && matches!(nodes[jump].role, Role::Branch(other) if other != label)
        && nodes[jump].ends_path()
        && let Some(op) = inverse(nodes[test].inst.op)
    {
        (nodes[test].inst.op, nodes[test].role) = (op, nodes[jump].role);
        nodes[jump].remove();
        kept.pop();
        return true;
    }
    let skipped = kept.iter().rev().take(LONGEST_UNSKIPPED).take_while(|&&at| needs_lanes(&nodes[at])).count();
    let Some(place) = kept.len().checked_sub(skipped + 1) else { return false };
    let branch = &mut nodes[kept[place]];
    let needless = is_here(branch) && (skipped == 0 || branch.inst.op == Op::s_cbranch_execz);
    if needless {
        branch.remove();
        kept.remove(place);
    }
    needless
}

/// Whether it is cheap, and does nothing when no lane is active.
fn needs_lanes(node: &Node) -> bool {
    let info = node.info();
    let slow = info.has(Flags::TRANSCENDENTAL | Flags::QUARTER_RATE) || info.is_f64() || node.is_matrix();
    node.unit == Unit::Valu && info.has(Flags::READS_EXEC) && node.writes.scalar == 0 && !slow
}
