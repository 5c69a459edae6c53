//! Which of the runtime's services a kernel asks for.
//!
//! Most hidden arguments cost nothing to declare, so a kernel that computes an address among them declares them all. But
//! a service is set up because it is declared: ROCclr refuses a launch with a hostcall buffer on a machine without PCIe
//! atomics. So each is declared only if some load can reach it, and the kernel has not promised otherwise.

use amdc_ir::{Function, HiddenArgument, Op, Space, Value};
use amdc_isa::code_object::Hidden;

use super::{HiddenSet, Needs};

/// Each service, with the name under which a kernel can promise not to use it.
const SERVICES: [(Hidden, Option<HiddenArgument>); 6] = [
    (Hidden::PrintfBuffer, None),
    (Hidden::HostcallBuffer, Some(HiddenArgument::Hostcall)),
    (Hidden::MultigridSyncArg, Some(HiddenArgument::MultigridSync)),
    (Hidden::Heap, Some(HiddenArgument::Heap)),
    (Hidden::DefaultQueue, Some(HiddenArgument::DefaultQueue)),
    (Hidden::CompletionAction, Some(HiddenArgument::CompletionAction)),
];

/// How many operations deep an address or an offset is followed.
const DEPTH: u32 = 6;

/// The hidden arguments that a kernel needs, without the services that it cannot be using.
pub fn trim(needs: &Needs, function: &Function) -> HiddenSet {
    let mut wanted = needs.hidden;
    if SERVICES.iter().any(|&(service, _)| wanted.contains(service)) {
        let read = services_read(function, function.hidden_arguments_offset()).union(needs.services_of_functions);
        let is_renounced = |name| function.kernel.as_ref().is_some_and(|kernel| kernel.never_reads.contains(&name));
        for (service, name) in SERVICES {
            if name.is_some_and(is_renounced) || !read.contains(service) {
                wanted.remove(service);
            }
        }
    }
    wanted
}

/// The services that `function` may read, if the hidden arguments start at this byte of the kernarg segment.
pub fn services_read(function: &Function, hidden_start: u32) -> HiddenSet {
    let (read, mut services) = (bytes_read(function, hidden_start), HiddenSet::default());
    for (service, _) in SERVICES {
        let first = i128::from(service.offset());
        if read.iter().any(|bytes| bytes.low < first + i128::from(service.size()) && first <= bytes.high) {
            services.insert(service);
        }
    }
    services
}

/// The signed numbers from one to another, both included.
#[derive(Clone, Copy)]
struct Interval {
    low: i128,
    high: i128,
}

impl Interval {
    const ANY: Interval = Interval::of_width(64);

    const fn of_width(bits: u32) -> Interval {
        Interval { low: -(1 << (bits - 1)), high: (1 << (bits - 1)) - 1 }
    }

    fn exactly(number: i128) -> Interval {
        Interval { low: number, high: number }
    }

    fn hull(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The results of an operation whose extremes lie at its operands' ends.
    fn combine(self, other: Interval, operation: fn(i128, i128) -> i128) -> Interval {
        let with = |a| Interval::exactly(operation(a, other.low)).hull(Interval::exactly(operation(a, other.high)));
        with(self.low).hull(with(self.high))
    }

    /// Itself, or all of `whole` if it would wrap there.
    fn within(self, whole: Interval) -> Interval {
        if whole.low <= self.low && self.high <= whole.high { self } else { whole }
    }
}

/// What the kernel may read, counted from the start of the hidden arguments.
fn bytes_read(function: &Function, hidden_start: u32) -> Vec<Interval> {
    let place = |value| place(function, hidden_start, value, DEPTH);
    let mut read = Vec::new();
    for block in function.blocks.values() {
        for node in block.insts.iter().map(|&inst| &function[inst]) {
            match node.op {
                // Their own users are looked at.
                Op::PtrAdd | Op::Select => {}
                Op::Load(_) => {
                    let last = i128::from(node.ty.bytes()) - 1;
                    read.extend(place(node.args[0]).map(|first| Interval { high: first.high + last, ..first }));
                }
                _ => read.extend(node.args.iter().find_map(|&arg| place(arg)).map(|_| Interval::ANY)),
            }
        }
        read.extend(block.terminator.uses().find_map(place).map(|_| Interval::ANY));
    }
    read
}

/// Where `value` points, if it may have been made from the address of the arguments.
fn place(function: &Function, hidden_start: u32, value: Value, depth: u32) -> Option<Interval> {
    let node = &function[value];
    let operand = |index: usize| place(function, hidden_start, node.args[index], depth - 1);
    match node.op {
        Op::HiddenArgsPtr => Some(Interval::exactly(0)),
        Op::KernargPtr => Some(Interval::exactly(-i128::from(hidden_start))),
        Op::PtrAdd | Op::Select if node.ty.space() != Some(Space::Constant) => None,
        Op::PtrAdd | Op::Select if depth == 0 => Some(Interval::ANY),
        Op::PtrAdd => {
            Some(operand(0)?.combine(range(function, node.args[1], DEPTH), |a, b| a + b).within(Interval::ANY))
        }
        Op::Select => operand(1).into_iter().chain(operand(2)).reduce(Interval::hull),
        _ => None,
    }
}

/// The values that an integer can have.
fn range(function: &Function, value: Value, depth: u32) -> Interval {
    let node = &function[value];
    let bits = node.ty.bits().min(64);
    let whole = Interval::of_width(bits);
    let operand = |index: usize| range(function, node.args[index], depth - 1);
    let found = match node.op {
        Op::Const(raw) => Interval::exactly(i128::from(raw) << (128 - bits) >> (128 - bits)),
        _ if depth == 0 || node.ty.is_vector() => whole,
        Op::Select => operand(1).hull(operand(2)),
        Op::Sext => operand(0),
        Op::Zext => operand(0).within(Interval { low: 0, high: (1 << function.ty(node.args[0]).bits()) - 1 }),
        Op::Iadd => operand(0).combine(operand(1), |a, b| a + b),
        Op::Isub => operand(0).combine(operand(1), |a, b| a - b),
        Op::Imul => operand(0).combine(operand(1), |a, b| a * b),
        Op::Shl => match function.as_const(node.args[1]) {
            Some(count) if count < bits.into() => operand(0).combine(Interval::exactly(1 << count), |a, b| a * b),
            _ => whole,
        },
        Op::And | Op::Umin => {
            let limit = [operand(0), operand(1)].into_iter().filter(|side| side.low >= 0).map(|side| side.high).min();
            limit.map_or(whole, |high| Interval { low: 0, high })
        }
        Op::Or | Op::Xor => match [operand(0), operand(1)] {
            [a, b] if a.low >= 0 && b.low >= 0 => Interval { low: 0, high: a.high + b.high },
            _ => whole,
        },
        _ => whole,
    };
    found.within(whole)
}
