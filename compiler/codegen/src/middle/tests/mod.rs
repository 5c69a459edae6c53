//! Runs kernels on the interpreter before and after the middle end, which must not change what they store.

mod operations;
mod programs;
mod random;

use amdc_ir::interp::{self, Buffer, Launch};
use amdc_ir::{Access, FuncId, Function, Module, Node, Op, Type};
use amdc_isa::Target;
use fastrand::Rng;

use super::analysis::{Known, Simplified, fold};
use super::calls::Outlining;
use super::rewrite::Pool;
use super::simplify::simplify;
use super::specialise::specialise;
use crate::abi::Mode;

/// The memory of each work-item.
const BYTES_EACH: u32 = 256;
const ADDRESS: u64 = 0x1_0000_0000;
/// One target without packed arithmetic, one with packed `f32`, and one with waves of 32.
const TARGETS: [&str; 3] = ["gfx803", "gfx942", "gfx1100"];

/// How many times the usual number of random cases to run.
fn effort() -> u64 {
    std::env::var("AMDC_EFFORT").map_or(1, |text| text.parse().expect("AMDC_EFFORT is a number"))
}

/// The bits of a scalar, with a liking for the ends of ranges.
fn edge_value(rng: &mut Rng, ty: Type) -> u64 {
    let power = 1u64 << rng.u32(..ty.bits());
    let bits = match rng.u32(..8) {
        0..=2 if ty.is_float() => {
            let numbers =
                [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, 0.1, 1e-40, 65504.0, 4294967296.0, f64::INFINITY, f64::NAN];
            fold::encode(ty, numbers[rng.usize(..numbers.len())])
        }
        3 if ty.is_float() => fold::encode(ty, rng.i64(..) as f64 / power as f64),
        0 => rng.u64(..4),
        1 => power,
        2 => power - 1,
        3 => (power - rng.u64(..2)).wrapping_neg(),
        4 => rng.u64(..) & (power - 1),
        5 => power.wrapping_add(power >> 8).wrapping_add(rng.u64(..2)),
        _ => rng.u64(..),
    };
    bits & ty.lane_mask()
}

/// A kernel before and after.
struct Case {
    before: Module,
    after: Module,
    id: FuncId,
    mode: Mode,
}

impl Case {
    fn new(before: Module, target: &str) -> amdc_ir::Result<Case> {
        amdc_ir::verify(&before).unwrap_or_else(|error| panic!("{error}\n{before}"));
        let (id, kernel) = before.kernels().next().expect("a kernel");
        let target: Target = target.parse().expect("a target");
        let mode = Mode::new(target, &kernel.kernel.as_ref().expect("a kernel").options).expect("a mode");
        let pool = &mut Pool::default();
        let simplified =
            simplify(specialise(&before, id, &Outlining::new(&before, id)?, &mode, pool)?, &before, &mode, pool)?;
        let mut after = before.clone();
        after.functions[id] = with_checks(simplified.0);
        amdc_ir::verify(&after).unwrap_or_else(|error| panic!("{error}\n{before}\n{after}"));
        Ok(Case { before, after, id, mode })
    }

    fn of_function(function: Function, target: &str) -> Case {
        let mut module = Module::default();
        module.functions.push(function);
        Case::new(module.clone(), target).unwrap_or_else(|error| panic!("{error}\n{module}"))
    }

    /// What `memory` holds after each of the two has run on it, in one workgroup.
    fn run(&self, memory: &[u8]) -> [Vec<u8>; 2] {
        [&self.before, &self.after].map(|module| {
            let (items, arguments) = ([memory.len() as u32 / BYTES_EACH, 1, 1], ADDRESS.to_le_bytes());
            let mut launch = Launch::new(items, items, &arguments);
            launch.wave_size = self.mode.wave.lanes();
            launch.gpu = self.mode.target.name();
            let mut buffers = vec![Buffer { address: ADDRESS, bytes: memory.to_vec() }];
            interp::run(module, self.id, launch, &mut buffers).unwrap_or_else(|error| panic!("{error}\n{self}"));
            buffers.remove(0).bytes
        })
    }

    fn assert_same(&self, seed: u64, items: u32) {
        let mut rng = Rng::with_seed(seed);
        let memory: Vec<u8> =
            (0..items * BYTES_EACH / 8).flat_map(|_| edge_value(&mut rng, Type::I64).to_le_bytes()).collect();
        let [before, after] = self.run(&memory);
        if let Some(at) = (0..memory.len()).find(|&at| before[at] != after[at]) {
            let (item, offset) = (at as u32 / BYTES_EACH, at as u32 % BYTES_EACH);
            panic!("seed {seed}: byte {offset} of item {item} is {:#x}, not {:#x}\n{self}", after[at], before[at]);
        }
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "on {}:\n{}\nbecame\n{}", self.mode.target, self.before, self.after)
    }
}

/// The function, made to fault wherever a value belies what is known of it: the wrong bits become part of an address.
fn with_checks(Simplified { mut function, facts }: Simplified) -> Function {
    let pointer = function.params()[0];
    for block in function.blocks.keys() {
        let data = &function[block];
        let checked: Vec<_> = data.params.iter().chain(&data.insts).map(|&value| (value, facts[value].known)).collect();
        for (value, known) in checked {
            let ty = function.ty(value);
            if !ty.is_int() || ty.is_vector() || known == Known::any(ty) {
                continue;
            }
            let [mask, one, spare] = [known.zero | known.one, known.one, u64::from(known.sign_bits) - 1]
                .map(|bits| function.constant(ty, bits));
            let (far, none) = (function.constant(Type::I64, 1 << 40), function.constant(Type::I64, 0));
            let pointer_type = function.ty(pointer);
            let mut push = |op, ty, args: &[_]| function.append(block, Node::new(op, ty, args));
            let (bits, up) = (push(Op::And, ty, &[value, mask]), push(Op::Shl, ty, &[value, spare]));
            let down = push(Op::Sshr, ty, &[up, spare]);
            let wrong =
                [[bits, one], [down, value]].map(|pair| push(Op::Icmp(amdc_ir::IntCond::Ne), Type::BOOL, &pair));
            let wrong = push(Op::Or, Type::BOOL, &wrong);
            let offset = push(Op::Select, Type::I64, &[wrong, far, none]);
            let address = push(Op::PtrAdd, pointer_type, &[pointer, offset]);
            push(Op::Load(Access::default()), Type::I8, &[address]);
        }
    }
    function
}

#[test]
fn random_kernels_keep_their_meaning() {
    for seed in 0..150 * effort() {
        Case::of_function(random::kernel(seed), TARGETS[seed as usize % TARGETS.len()]).assert_same(seed, 6);
    }
}
