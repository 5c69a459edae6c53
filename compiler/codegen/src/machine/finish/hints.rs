//! Issue hints, which change no result: `s_clause` keeps a run of loads together, and `s_delay_alu` lets another wave
//! run while this one's operand is still in the ALU.

use amdc_isa::{Delay, Dependency, Kind, Op, Target, Unit};

use crate::abi::Mode;
use crate::machine::physical::{Code, Cures, Node, Role, Touched};

/// The longest clause that is safe on every target.
const LONGEST_CLAUSE: usize = 32;
/// The most instructions between the two that one `s_delay_alu` serves.
const LONGEST_SKIP: u8 = 5;

pub fn run(mode: &Mode, code: &mut Code) {
    if Op::s_clause.is_on(mode.target) {
        clauses(&mut code.nodes);
    }
    if mode.target.has_delay_alu() {
        delays(&mut code.nodes, mode.target);
    }
}

fn clauses(nodes: &mut [Node]) {
    let is_load = |node: &Node| {
        matches!(node.unit, Unit::Smem | Unit::Vmem)
            && matches!(node.info().kind, Kind::Load(_) | Kind::LoadTransposed(_))
    };
    let continues = |last: &Node, next: &Node| {
        is_load(last) && is_load(next) && last.info().format == next.info().format && next.before.is_nothing()
    };
    for clause in nodes.chunk_by_mut(continues).flat_map(|run| run.chunks_mut(LONGEST_CLAUSE)) {
        if clause.len() > 1 {
            clause[0].before.clause = clause.len() as u8;
        }
    }
}

/// The nodes whose results may still be in the ALU, newest first.
#[derive(Default)]
struct InFlight {
    valu: [Option<usize>; 4],
    transcendental: [Option<usize>; 3],
    /// Only if it was the very last instruction.
    salu: Option<usize>,
}

impl InFlight {
    /// What a VALU instruction that reads these registers waits for, most useful first.
    fn dependencies(&mut self, nodes: &[Node], reads: &Touched) -> [Dependency; 2] {
        let newest = |queue: &mut [Option<usize>]| {
            let back = queue.iter().position(|at| at.is_some_and(|at| nodes[at].writes.meets(reads)))?;
            // Results arrive in order, so the older ones will be there too.
            queue[back..].fill(None);
            Some(back as u8 + 1)
        };
        let found = [
            newest(&mut self.transcendental).map(Dependency::Transcendental),
            newest(&mut self.valu).map(Dependency::Valu),
            newest(std::slice::from_mut(&mut self.salu)).map(Dependency::Salu),
        ];
        let mut found = found.into_iter().flatten();
        [found.next(), found.next()].map(Option::unwrap_or_default)
    }

    fn issue(&mut self, node: &Node, at: usize) {
        self.salu = (node.unit == Unit::Salu).then_some(at);
        match node.unit {
            Unit::Valu if node.is_transcendental() => {
                self.transcendental = [Some(at), self.transcendental[0], self.transcendental[1]]
            }
            Unit::Valu => self.valu = [Some(at), self.valu[0], self.valu[1], self.valu[2]],
            // These wait for the VALU to drain.
            Unit::Vmem | Unit::Ds => *self = InFlight::default(),
            _ => {}
        }
    }
}

fn delays(nodes: &mut [Node], target: Target) {
    let mut in_flight = InFlight::default();
    // A hint with room for a second dependency, and the instructions since the one that it serves.
    let mut open: Option<(usize, u8)> = None;
    for at in 0..nodes.len() {
        let Node { before, unit, role, .. } = nodes[at];
        if before.has(Cures::VA_VDST) {
            in_flight = InFlight::default();
        }
        if let Some((hint, skip)) = open {
            let others =
                [Cures::ALU_WAIT, Cures::VECTOR_FILLER, Cures::VECTOR_NOP].map(|cure| u8::from(before.has(cure)));
            let extra = before.wait_count(target) + others.iter().sum::<u8>() + u8::from(before.clause > 0);
            let skip = skip + extra + u8::from(nodes[at].is_inst());
            open = (skip <= LONGEST_SKIP).then_some((hint, skip));
        }
        if matches!(role, Role::Label(_) | Role::Branch(_)) {
            open = None;
        }
        if unit == Unit::Valu {
            match (in_flight.dependencies(nodes, &nodes[at].reads), open) {
                ([Dependency::None, _], _) => {}
                ([second, Dependency::None], Some((hint, skip))) => {
                    nodes[hint].before.delay |= Delay { first: Dependency::None, skip, second }.pack();
                    open = None;
                }
                ([first, second], _) => {
                    nodes[at].before.delay = Delay { first, skip: 0, second }.pack();
                    open = (second == Dependency::None).then_some((at, 0));
                }
            }
        }
        if nodes[at].is_inst() {
            in_flight.issue(&nodes[at], at);
        }
    }
}
