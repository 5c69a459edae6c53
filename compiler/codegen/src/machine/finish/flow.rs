//! Runs a forward analysis over all paths, back edges included, in a bounded number of sweeps.
//!
//! A step both updates the state and decides what its node needs, afresh each time. The state at a label only grows, so
//! in the end every decision was made from a state that covers all ways to get there.

use crate::machine::physical::{Code, Node, Role};

/// After this many sweeps, loops are entered in the worst state, which one more sweep settles. Only deep nests get there.
const MAX_SWEEPS: usize = 10;

pub trait Analysis {
    /// The default is the state at the kernel's start, and adds nothing to another.
    type State: Clone + Default;

    /// Adds `from` to `into`, and returns whether that changed it.
    fn join(into: &mut Self::State, from: &Self::State) -> bool;

    /// [`Analysis::join`], along a back edge.
    fn join_backwards(into: &mut Self::State, from: &Self::State) -> bool {
        Self::join(into, from)
    }

    /// A state that covers every other.
    fn worst() -> Self::State;

    fn step(&self, state: &mut Self::State, nodes: &mut [Node], at: usize);
}

#[derive(Default)]
struct Entry<State> {
    state: State,
    /// The code after the label has been visited in this state.
    settled: bool,
    /// Where the label is, once it has been passed.
    place: Option<usize>,
    heads_loop: bool,
}

pub fn solve<A: Analysis>(analysis: &A, code: &mut Code) {
    let nodes = &mut code.nodes[..];
    // Labels are numbered sparsely, and a state is large.
    let (mut numbers, mut entries) = (vec![0u32; code.labels], Vec::<Entry<A::State>>::new());
    for label in nodes.iter().filter_map(Node::label) {
        numbers[label as usize] = entries.len() as u32;
        entries.push(Entry::default());
    }
    for sweep in 0..=MAX_SWEEPS {
        if sweep == MAX_SWEEPS {
            for entry in entries.iter_mut().filter(|entry| entry.heads_loop) {
                (entry.state, entry.settled) = (A::worst(), false);
            }
        }
        let (mut state, mut running, mut again) = (A::State::default(), sweep == 0, false);
        for at in 0..nodes.len() {
            if running {
                analysis.step(&mut state, nodes, at);
            }
            match nodes[at].role {
                Role::Label(label) => {
                    let entry = &mut entries[numbers[label as usize] as usize];
                    running = (running && A::join(&mut entry.state, &state)) || !entry.settled;
                    (entry.settled, entry.place) = (true, Some(at));
                    if running {
                        state.clone_from(&entry.state);
                    }
                }
                Role::Branch(label) if running => {
                    let entry = &mut entries[numbers[label as usize] as usize];
                    let goes_back = entry.place.is_some_and(|place| place < at);
                    entry.heads_loop |= goes_back;
                    let join = if goes_back { A::join_backwards } else { A::join };
                    if join(&mut entry.state, &state) {
                        entry.settled = false;
                        again |= entry.heads_loop;
                    }
                }
                _ => {}
            }
            if running && nodes[at].ends_path() {
                state = A::State::default();
            } else if running && nodes[at].is_call() {
                state = A::worst();
            }
        }
        if !again {
            break;
        }
    }
}

/// Adds `from` to a set, and returns whether that changed it.
pub fn grow<T: Copy + PartialEq + std::ops::BitOr<Output = T>>(into: &mut T, from: T) -> bool {
    let old = *into;
    *into = old | from;
    *into != old
}
