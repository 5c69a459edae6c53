//! Each operation as LLVM's instructions and intrinsics. Those on memory and across waves have their own modules.

use amdc_ir::{Dim, Flags, Node, Op, Space, Type};

use super::function::Writer;
use super::term::{Term, spelled};
use crate::read::FLOAT_PREDICATES;

const CONSTANT: Type = Type::ptr(Space::Constant);

/// Where code object version 5 has these hidden arguments for the x axis. The other axes follow.
const WHOLE_GROUPS: (u64, Type) = (0, Type::I32);
const GROUP_SIZE: (u64, Type) = (12, Type::I16);
const REMAINDER: (u64, Type) = (18, Type::I16);

/// The words of `flags`, each after a blank.
fn words(flags: Flags) -> String {
    let word = |&(flag, word): &(Flags, &str)| match flag {
        _ if !flags.has(flag) => None,
        Flags::APPROX => Some(" afn".to_owned()),
        Flags::NONZERO | Flags::LOOSE => None,
        _ => Some(format!(" {word}")),
    };
    Flags::NAMED.iter().filter_map(word).collect()
}

/// What stands for an operation, apart from those that take several instructions.
enum Spelling {
    Binary(&'static str),
    Shift(&'static str),
    Cast(&'static str),
    /// Overloaded on the result's type.
    Intrinsic(&'static str),
    /// An intrinsic of AMDGPU that takes scalars of its own floating-point types.
    Hardware(&'static str),
    /// An intrinsic that is not overloaded.
    Fixed(&'static str),
    Other,
}

fn spelling(op: Op) -> Spelling {
    use Spelling::*;
    match op {
        Op::Iadd => Binary("add"),
        Op::Isub => Binary("sub"),
        Op::Imul => Binary("mul"),
        Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem | Op::And | Op::Or | Op::Xor => Binary(op.name()),
        Op::Fadd | Op::Fsub | Op::Fmul | Op::Fdiv => Binary(op.name()),
        Op::Shl => Shift("shl"),
        Op::Ushr => Shift("lshr"),
        Op::Sshr => Shift("ashr"),
        Op::Zext | Op::Sext | Op::Trunc | Op::Uitofp | Op::Sitofp | Op::Fptoui | Op::Fptosi => Cast(op.name()),
        Op::SpaceCast => Cast("addrspacecast"),
        Op::Fshl | Op::Fshr | Op::Umin | Op::Umax | Op::Smin | Op::Smax | Op::Bitreverse => Intrinsic(op.name()),
        Op::Fma | Op::Fmuladd | Op::Sqrt | Op::Fabs | Op::Copysign | Op::Floor | Op::Ceil => Intrinsic(op.name()),
        Op::Bswap | Op::Canonicalize | Op::Exp2 | Op::Log2 => Intrinsic(op.name()),
        Op::UaddSat => Intrinsic("uadd.sat"),
        Op::SaddSat => Intrinsic("sadd.sat"),
        Op::UsubSat => Intrinsic("usub.sat"),
        Op::SsubSat => Intrinsic("ssub.sat"),
        Op::Popcount => Intrinsic("ctpop"),
        Op::Fmin => Intrinsic("minnum"),
        Op::Fmax => Intrinsic("maxnum"),
        Op::Ftrunc => Intrinsic("trunc"),
        Op::Nearest => Intrinsic("roundeven"),
        Op::FrexpMant => Hardware("frexp.mant"),
        Op::FrexpExp => Hardware("frexp.exp.i32"),
        Op::Fract => Hardware("fract"),
        Op::Fclass => Hardware("class"),
        Op::NativeRcp => Hardware("rcp"),
        Op::NativeRsqrt => Hardware("rsq"),
        Op::NativeSqrt => Hardware("sqrt"),
        Op::NativeExp2 => Hardware("exp2"),
        Op::NativeLog2 => Hardware("log"),
        Op::NativeSin => Hardware("sin"),
        Op::NativeCos => Hardware("cos"),
        Op::TrigPreop => Hardware("trig.preop"),
        Op::Barrier => Fixed("amdgcn.s.barrier"),
        Op::Trap => Fixed("trap"),
        Op::EndWave => Fixed("amdgcn.endpgm"),
        Op::Clock => Fixed("readcyclecounter"),
        Op::WaveSize => Fixed("amdgcn.wavefrontsize"),
        Op::Ballot => Intrinsic("amdgcn.ballot"),
        Op::KernargPtr => Fixed("amdgcn.kernarg.segment.ptr"),
        Op::HiddenArgsPtr => Fixed("amdgcn.implicitarg.ptr"),
        Op::DispatchPtr => Fixed("amdgcn.dispatch.ptr"),
        _ => Other,
    }
}

impl Writer<'_, '_> {
    pub(super) fn compute(&mut self, node: &Node, args: &[Term]) -> Term {
        let (op, ty, flags) = (node.op, node.ty, words(node.flags));
        match spelling(op) {
            _ if op == Op::Bswap && ty.lane() == Type::I8 => args[0].clone(),
            Spelling::Cast(name) if matches!(op, Op::Fptoui | Op::Fptosi) && ty.lane() == Type::I32 => {
                self.intrinsic(&format!("{name}.sat"), &[ty, args[0].ty], ty, args)
            }
            Spelling::Cast(name) => {
                let promises = node.flags & (Flags::NSW | Flags::NUW | Flags::NNEG);
                self.cast(&format!("{name}{}", words(promises)), &args[0], ty)
            }
            Spelling::Binary(name) => {
                let accuracy = self.accuracy(node, Op::Fdiv, "2.5");
                self.emit(ty, format!("{name}{flags} {}, {}{accuracy}", args[0], args[1].text))
            }
            Spelling::Shift(name) => {
                let mask = u64::from(ty.lane_bits() - 1);
                let count = match self.function.as_const(node.args[1]) {
                    Some(count) => Term::constant(ty, count & mask),
                    None => self.binary("and", &args[1], &Term::constant(ty, mask)),
                };
                self.binary(&format!("{name}{flags}"), &args[0], &count)
            }
            Spelling::Intrinsic(name) => {
                let (invocation, accuracy) =
                    (self.invocation(name, &[ty], ty, args), self.accuracy(node, Op::Sqrt, "3.0"));
                self.emit(ty, format!("call{flags} {invocation}{accuracy}"))
            }
            Spelling::Hardware(name) => self.per_lane(args, |writer, args| writer.hardware(op, name, ty.lane(), args)),
            Spelling::Fixed(name) => self.intrinsic(name, &[], ty, &[]),
            Spelling::Other => self.composed(node, args),
        }
    }

    /// What lets `node` be off by `ulps`, if it is a loose `op`.
    fn accuracy(&mut self, node: &Node, op: Op, ulps: &str) -> String {
        let loose = node.op == op && node.flags.has(Flags::LOOSE);
        if loose { format!(", !fpmath {}", self.unit.node(format!("float {ulps}"))) } else { String::new() }
    }

    fn hardware(&mut self, op: Op, name: &str, ty: Type, args: &[Term]) -> Term {
        let mut args = args.to_vec();
        let given = args[0].ty;
        if given == Type::BF16 {
            // By its bits, so that a signalling NaN stays one.
            let bits = self.reinterpret(&args[0], Type::I16);
            let bits = self.cast("zext", &bits, Type::I32);
            let bits = self.binary("shl", &bits, &Term::i32(16));
            args[0] = self.reinterpret(&bits, Type::F32);
        } else if given == Type::F16 && op == Op::FrexpExp {
            args[0] = self.cast("fpext", &args[0], Type::F32);
        }
        let computed = if ty == given { args[0].ty } else { ty };
        let result = self.intrinsic(&format!("amdgcn.{name}"), &[args[0].ty], computed, &args);
        let result = self.cast("fptrunc", &result, ty);
        if (op, ty) != (Op::Fract, Type::BF16) {
            return result;
        }
        let one = u64::from(half::bf16::ONE.to_bits());
        let rounded_up = self.binary("fcmp oeq", &result, &Term::constant(ty, one));
        self.select(&rounded_up, &Term::constant(ty, one - 1), &result)
    }

    /// LLVM's intrinsic is for scalars, and not for all types.
    fn median(&mut self, args: &[Term]) -> Term {
        let ([a, b, c], ty) = ([&args[0], &args[1], &args[2]], args[0].ty);
        if ty.lane() == Type::F32 {
            return self.per_lane(args, |writer, args| writer.intrinsic("amdgcn.fmed3", &[Type::F32], Type::F32, args));
        }
        let mut extreme = |name, a: &Term, b: &Term| self.intrinsic(name, &[ty], ty, &[a.clone(), b.clone()]);
        let (low, high) = (extreme("minnum", a, b), extreme("maxnum", a, b));
        let capped = extreme("minnum", &high, c);
        let (middle, least) = (extreme("maxnum", &low, &capped), extreme("minnum", &low, c));
        let (first, second) = (self.binary("fcmp uno", a, b), self.binary("fcmp uno", c, c));
        let has_nan = self.binary("or", &first, &second);
        self.select(&has_nan, &least, &middle)
    }

    fn composed(&mut self, node: &Node, args: &[Term]) -> Term {
        let (ty, flags) = (node.ty, words(node.flags));
        let promise = Term::constant(Type::BOOL, node.flags.has(Flags::NONZERO).into());
        match (node.op, args) {
            (Op::Umulhi, _) => self.high_product("zext", args),
            (Op::Smulhi, _) => self.high_product("sext", args),
            (Op::Iabs, [a]) => self.intrinsic("abs", &[ty], ty, &[a.clone(), promise]),
            (Op::Clz, [a]) => self.intrinsic("ctlz", &[ty], ty, &[a.clone(), promise]),
            (Op::Ctz, [a]) => self.intrinsic("cttz", &[ty], ty, &[a.clone(), promise]),
            (Op::Fmedian, _) => self.median(args),
            (Op::Fneg, [a]) => self.emit(ty, format!("fneg{flags} {a}")),
            (Op::Ldexp, [_, power]) => self.intrinsic("ldexp", &[ty, power.ty], ty, args),
            (Op::Fconvert, [a]) if a.ty.lane_bits() == ty.lane_bits() => {
                let wide = self.cast("fpext", a, ty.with_lane(Type::F32));
                self.cast("fptrunc", &wide, ty)
            }
            (Op::Fconvert, [a]) => self.cast(if a.ty.bits() < ty.bits() { "fpext" } else { "fptrunc" }, a, ty),
            (Op::Bitcast | Op::PerLane, [a]) => self.reinterpret(a, ty),
            (Op::Freeze, [a]) => self.emit(ty, format!("freeze {a}")),
            (Op::Opaque, [a]) => {
                let frozen = self.emit(ty, format!("freeze {a}"));
                self.per_word(&frozen, |writer, word| {
                    writer.emit(word.ty, format!("call i32 asm \"\", \"=v,0\"({word})"))
                })
            }
            (Op::HardwareRegister(field), _) => self.intrinsic("amdgcn.s.getreg", &[], ty, &[Term::i32(field.into())]),
            (Op::Icmp(cond), [a, b]) => self.binary(&format!("icmp {cond}"), a, b),
            (Op::Fcmp(cond), [a, b]) => {
                self.binary(&format!("fcmp{flags} {}", FLOAT_PREDICATES[usize::from(cond.outcomes())]), a, b)
            }
            (Op::Select, [condition, a, b]) => self.emit(ty, format!("select{flags} {condition}, {a}, {b}")),
            (Op::Vector, _) => self.vector(args),
            (Op::Extract, [vector, index]) => self.emit(ty, format!("extractelement {vector}, {index}")),
            (Op::Insert, [vector, lane, index]) => self.emit(ty, format!("insertelement {vector}, {lane}, {index}")),
            (Op::SchedulingBarrier(mask), _) => {
                self.intrinsic("amdgcn.sched.barrier", &[], ty, &[Term::i32(mask.into())])
            }
            (Op::Sleep(time), _) => self.intrinsic("amdgcn.s.sleep", &[], ty, &[Term::i32(time.into())]),
            (Op::SendMessage(message), [data]) => {
                self.intrinsic("amdgcn.s.sendmsg", &[], ty, &[Term::i32(message.into()), data.clone()])
            }
            (Op::GwsInit, [count]) => self.intrinsic("amdgcn.ds.gws.init", &[], ty, &[count.clone(), Term::i32(0)]),
            (Op::Mma(product), _) => self.mma(product, args),
            (Op::HasMma(product), _) => Term::constant(ty, product.is_on(self.unit.gpu).into()),
            (Op::DotAdd(dot), _) => self.dot_add(dot, args),
            (Op::PermuteBytes, _) => self.intrinsic("amdgcn.perm", &[], ty, args),
            (Op::FromFp8(element) | Op::ToFp8(element), _) => self.convert_fp8(element, args),
            (Op::LoadTransposed(bits), [pointer]) => self.load_transposed(bits, ty, pointer),
            (Op::LoadToLds(copy) | Op::BufferLoadToLds(copy), _) => self.load_to_lds(copy, args),
            (Op::AsyncMark, _) => Term::new(ty, ""),
            (Op::Wait(wait), _) => self.wait(wait),
            (Op::SetPriority(level), _) => {
                self.intrinsic("amdgcn.s.setprio", &[], ty, &[Term::constant(Type::I16, level.into())])
            }
            (op, []) if !matches!(op, Op::Fence(_)) => self.launch_value(op),
            (op, _) if op.is_convergent() => self.across_wave(op, args),
            _ => self.on_memory(node, args),
        }
    }

    fn high_product(&mut self, extend: &str, args: &[Term]) -> Term {
        self.per_lane(args, |writer, args| {
            let (ty, bits) = (args[0].ty, args[0].ty.bits());
            let wide = format!("i{}", 2 * bits);
            let [a, b] = [0, 1].map(|index| writer.emit(ty, format!("{extend} {} to {wide}", args[index])).text);
            let product = writer.emit(ty, format!("mul {wide} {a}, {b}")).text;
            let high = writer.emit(ty, format!("lshr {wide} {product}, {bits}")).text;
            writer.emit(ty, format!("trunc {wide} {high} to {}", spelled(ty)))
        })
    }

    /// The ids and sizes.
    pub(super) fn launch_value(&mut self, op: Op) -> Term {
        let required = self.function.kernel.as_ref().and_then(|kernel| kernel.options.group_size);
        match op {
            Op::LocalId(dim) => self.intrinsic(&format!("amdgcn.workitem.id.{dim}"), &[], Type::I32, &[]),
            Op::GroupId(dim) => self.intrinsic(&format!("amdgcn.workgroup.id.{dim}"), &[], Type::I32, &[]),
            Op::GroupSize(dim) => match required {
                Some(size) => Term::i32(size[dim as usize].into()),
                None => self.hidden_argument(GROUP_SIZE, dim),
            },
            Op::GlobalId(dim) => {
                let [group, size, local] =
                    [Op::GroupId, Op::GroupSize, Op::LocalId].map(|op| self.launch_value(op(dim)));
                let start = self.binary("mul", &group, &size);
                self.binary("add", &start, &local)
            }
            Op::GroupCount(dim) => {
                let (whole, rest) = (self.hidden_argument(WHOLE_GROUPS, dim), self.hidden_argument(REMAINDER, dim));
                let partial = self.intrinsic("umin", &[Type::I32], Type::I32, &[rest, Term::i32(1)]);
                self.binary("add", &whole, &partial)
            }
            Op::GridSize(dim) => {
                let (whole, rest) = (self.hidden_argument(WHOLE_GROUPS, dim), self.hidden_argument(REMAINDER, dim));
                let size = self.launch_value(Op::GroupSize(dim));
                let covered = self.binary("mul", &whole, &size);
                self.binary("add", &covered, &rest)
            }
            Op::WaveId if self.unit.generation() >= 12 => self.intrinsic("amdgcn.wave.id", &[], Type::I32, &[]),
            Op::WaveId => {
                let mut item = self.launch_value(Op::LocalId(Dim::Z));
                for dim in [Dim::Y, Dim::X] {
                    let [group, size, local] =
                        [Op::GroupId, Op::GroupSize, Op::LocalId].map(|op| self.launch_value(op(dim)));
                    let (whole, rest) = (self.hidden_argument(WHOLE_GROUPS, dim), self.hidden_argument(REMAINDER, dim));
                    let is_whole = self.binary("icmp ult", &group, &whole);
                    let size = self.select(&is_whole, &size, &rest);
                    let before = self.binary("mul", &item, &size);
                    item = self.binary("add", &before, &local);
                }
                let lanes = self.intrinsic("amdgcn.wavefrontsize", &[], Type::I32, &[]);
                self.binary("udiv", &item, &lanes)
            }
            _ => ["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"]
                .into_iter()
                .fold(Term::i32(0), |sum, half| self.intrinsic(half, &[], Type::I32, &[Term::i32(u64::MAX), sum])),
        }
    }

    fn hidden_argument(&mut self, (first, ty): (u64, Type), dim: Dim) -> Term {
        let base = self.intrinsic("amdgcn.implicitarg.ptr", &[], CONSTANT, &[]);
        let offset = first + dim as u64 * u64::from(ty.bytes());
        let address = self.emit(CONSTANT, format!("getelementptr inbounds i8, {base}, i64 {offset}"));
        let value =
            self.emit(ty, format!("load {}, {address}, align {}", spelled(ty), 1 << (offset | 4).trailing_zeros()));
        self.cast("zext", &value, Type::I32)
    }
}
