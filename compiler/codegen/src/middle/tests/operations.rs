//! Every operation at every type, with its operands in memory, partly known, and constant.

use amdc_ir::{
    Access, Dim, Flags, FloatCond, Function, IntCond, Kernel, Node, Op, Parameter, Space, Terminator, Type, Value,
    Values,
};
use fastrand::Rng;

use super::{BYTES_EACH, Case, TARGETS, edge_value, effort};
use crate::middle::analysis::fold;

const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];
const ITEMS: usize = 48;
/// Where a work-item's result goes, after its operands of 8 bytes each.
const RESULT: usize = 24;

/// Where an operand comes from.
#[derive(Clone, Copy)]
enum Source {
    Memory,
    /// From memory, and then shifted right, so that its leading bits are known.
    Shifted(Op, u64),
    /// From the first work-item's memory.
    Uniform,
    Constant(u64),
}

#[derive(Clone, Copy)]
struct Operation<'a> {
    op: Op,
    flags: Flags,
    ty: Type,
    operands: &'a [Type],
    /// How many floats the result may be off by.
    ulps: u64,
}

impl Operation<'_> {
    fn kernel(self, sources: &[Source]) -> Function {
        let mut function = Function::new("operation");
        function.kernel = Some(Kernel { parameters: vec![Parameter::default()], ..Kernel::default() });
        let memory = function.add_param(Function::ENTRY, Type::ptr(Space::Global));
        let push =
            |function: &mut Function, op, ty, args: &[Value]| function.append(Function::ENTRY, Node::new(op, ty, args));
        let with = |function: &mut Function, op, a: Value, bits: u64| {
            let b = function.constant(function.ty(a).as_int(), bits);
            push(function, op, function.ty(a), &[a, b])
        };
        let id = push(&mut function, Op::LocalId(Dim::X), Type::I32, &[]);
        let id = push(&mut function, Op::Zext, Type::I64, &[id]);
        let offset = with(&mut function, Op::Imul, id, BYTES_EACH.into());
        let own = push(&mut function, Op::PtrAdd, Type::ptr(Space::Global), &[memory, offset]);
        let mut args = Values::new();
        for (index, (&ty, &source)) in (0..).zip(self.operands.iter().zip(sources)) {
            let address =
                with(&mut function, Op::PtrAdd, if let Source::Uniform = source { memory } else { own }, 8 * index);
            let loaded = push(&mut function, Op::Load(Access::aligned(8)), ty, &[address]);
            args.push(match source {
                Source::Shifted(op, count) if ty.is_int() => with(&mut function, op, loaded, count),
                Source::Constant(bits) => function.constant(ty, bits),
                _ => loaded,
            });
        }
        if matches!(self.op, Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem) {
            args[1] = with(&mut function, Op::Umax, args[1], 1);
        }
        let mut result = push(&mut function, self.op, self.ty, &args);
        function[result].flags = self.flags;
        if self.ty.is_bool() {
            result = push(&mut function, Op::Zext, Type::I8, &[result]);
        }
        let address = with(&mut function, Op::PtrAdd, own, RESULT as u64);
        push(&mut function, Op::Store(Access::aligned(8)), Type::VOID, &[address, result]);
        function[Function::ENTRY].terminator = Terminator::Return(Values::new());
        function
    }

    /// An operand for which the result is specified.
    fn operand(self, rng: &mut Rng, ty: Type) -> u64 {
        let (least, end) = match self.op {
            Op::Fptoui if self.ty != Type::I32 => (0.0, fold::power_of_two(self.ty.bits() as i32)),
            Op::Fptosi if self.ty != Type::I32 => {
                (-fold::power_of_two(self.ty.bits() as i32 - 1), fold::power_of_two(self.ty.bits() as i32 - 1))
            }
            Op::Fmin | Op::Fmax => (f64::NEG_INFINITY, f64::INFINITY),
            _ if self.flags.has(Flags::APPROX) => (1e-2, 1e2),
            _ => return edge_value(rng, ty),
        };
        std::iter::repeat_with(|| edge_value(rng, ty))
            .find(|&bits| (least..end).contains(&fold::decode(ty, bits)))
            .expect("no end")
    }

    fn check(self, rng: &mut Rng) {
        let rounds = if matches!(self.op, Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem) { 30 } else { 3 };
        for round in 0..rounds * effort() {
            let source = |&ty: &Type| match rng.u32(..6) {
                _ if round == 0 => Source::Memory,
                0 => Source::Memory,
                1 => Source::Uniform,
                2 | 3 => Source::Shifted([Op::Ushr, Op::Sshr][rng.usize(..2)], rng.u64(..u64::from(ty.bits()))),
                _ => Source::Constant(self.operand(rng, ty)),
            };
            let sources: Vec<Source> = self.operands.iter().map(source).collect();
            let mut memory = vec![0; ITEMS * BYTES_EACH as usize];
            for own in memory.chunks_mut(BYTES_EACH as usize) {
                self.operands
                    .iter()
                    .zip(own.chunks_mut(8))
                    .for_each(|(&ty, bytes)| bytes.copy_from_slice(&self.operand(rng, ty).to_le_bytes()));
            }
            let mut kernel = self.kernel(&sources);
            kernel.kernel.as_mut().expect("a kernel").options.flush_denormals =
                Some(self.ulps == 0 && rng.u32(..4) == 0);
            let case = Case::of_function(kernel, TARGETS[rng.usize(..TARGETS.len())]);
            let [before, after] = case.run(&memory);
            for (before, after) in before.chunks(BYTES_EACH as usize).zip(after.chunks(BYTES_EACH as usize)) {
                let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().expect("8 bytes"));
                let (want, got, operands) =
                    (word(before, RESULT), word(after, RESULT), [0, 8, 16].map(|at| word(before, at)));
                let both_nan =
                    self.ty.is_float() && [want, got].iter().all(|&bits| fold::decode(self.ty, bits).is_nan());
                assert!(
                    both_nan || want.abs_diff(got) <= self.ulps,
                    "{operands:x?} gave {got:#x}, not {want:#x}\n{case}"
                );
            }
        }
    }
}

fn exact(op: Op, ty: Type, operands: &[Type]) -> Operation<'_> {
    Operation { op, flags: Flags::NONE, ty, operands, ulps: 0 }
}

#[test]
fn integer_operations_are_exact() {
    use Op::*;
    let rng = &mut Rng::with_seed(1);
    let binary = [Iadd, Isub, Imul, Umulhi, Smulhi, Udiv, Sdiv, Urem, Srem, And, Or, Xor, Shl, Ushr, Sshr];
    let bounded = [Umin, Umax, Smin, Smax, UaddSat, SaddSat, UsubSat, SsubSat];
    for ty in INTS {
        [Iabs, Clz, Ctz, Popcount, Bitreverse, Bswap].into_iter().for_each(|op| exact(op, ty, &[ty]).check(rng));
        binary.into_iter().chain(bounded).for_each(|op| exact(op, ty, &[ty; 2]).check(rng));
        [Fshl, Fshr].into_iter().for_each(|op| exact(op, ty, &[ty; 3]).check(rng));
        IntCond::ALL.iter().for_each(|&cond| exact(Icmp(cond), Type::BOOL, &[ty; 2]).check(rng));
    }
}

#[test]
fn float_operations_are_exact() {
    use Op::*;
    let rng = &mut Rng::with_seed(2);
    for ty in FLOATS {
        [Sqrt, Fneg, Fabs, Floor, Ceil, Ftrunc, Nearest, Canonicalize, Fract, FrexpMant]
            .into_iter()
            .for_each(|op| exact(op, ty, &[ty]).check(rng));
        [Fadd, Fsub, Fmul, Fdiv, Copysign, Fmin, Fmax].into_iter().for_each(|op| exact(op, ty, &[ty; 2]).check(rng));
        [Fma, Fmedian].into_iter().for_each(|op| exact(op, ty, &[ty; 3]).check(rng));
        exact(Ldexp, ty, &[ty, Type::I32]).check(rng);
        exact(FrexpExp, Type::I32, &[ty]).check(rng);
        exact(Fclass, Type::BOOL, &[ty, Type::I32]).check(rng);
        [FloatCond::Lt, FloatCond::Ne, FloatCond::Uge]
            .into_iter()
            .for_each(|cond| exact(Fcmp(cond), Type::BOOL, &[ty; 2]).check(rng));
    }
}

#[test]
fn conversions_round_once() {
    let rng = &mut Rng::with_seed(3);
    for float in FLOATS {
        FLOATS
            .into_iter()
            .filter(|&other| other != float)
            .for_each(|other| exact(Op::Fconvert, other, &[float]).check(rng));
        for int in INTS {
            [Op::Uitofp, Op::Sitofp].into_iter().for_each(|op| exact(op, float, &[int]).check(rng));
            [Op::Fptoui, Op::Fptosi].into_iter().for_each(|op| exact(op, int, &[float]).check(rng));
        }
    }
}

#[test]
fn approximations_stay_within_their_bounds() {
    let rng = &mut Rng::with_seed(4);
    for ty in [Type::F16, Type::F32, Type::F64] {
        for flags in [Flags::LOOSE, Flags::APPROX] {
            Operation { flags, ulps: 2, ..exact(Op::Fdiv, ty, &[ty; 2]) }.check(rng);
            Operation { flags, ulps: 2, ..exact(Op::Sqrt, ty, &[ty]) }.check(rng);
        }
    }
    for (op, ty) in [Op::Exp2, Op::Log2].into_iter().flat_map(|op| [(op, Type::F16), (op, Type::F32)]) {
        Operation { ulps: 1, ..exact(op, ty, &[ty]) }.check(rng);
    }
}
