//! The type rules of the operations, shared by the parser, the printer, the builder and the verifier.

use crate::{Combine, Flags, Function, Op, Ordering, Scalar, Space, Type, Value};

/// A cause, to which the caller adds the position.
pub(crate) type Checked<T> = Result<T, String>;

/// The types that an operation works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Any,
    Int,
    Bits,
    Comparable,
    Float,
    NarrowFloat,
    Double,
    Vector,
    Pointer,
    Flat,
    Stored,
    Texel,
}

impl Class {
    fn admits(self, ty: Type) -> bool {
        match self {
            Class::Any => true,
            Class::Int => ty.is_int(),
            Class::Bits => ty.is_int() || ty.is_bool(),
            Class::Comparable => ty.is_int() || ty.is_bool() || ty.space().is_some(),
            Class::Float => ty.is_float(),
            Class::NarrowFloat => ty.is_float() && ty.lane_bits() < 64,
            Class::Double => ty.scalar() == Scalar::F64,
            Class::Vector => ty.is_vector(),
            Class::Pointer => ty.space().is_some(),
            Class::Flat => ty.space() == Some(Space::Flat),
            Class::Stored => !ty.is_bool(),
            Class::Texel => ty == Type::I32.with_lanes(4) || ty == Type::F32.with_lanes(4),
        }
    }

    fn description(self) -> &'static str {
        match self {
            Class::Any => "values",
            Class::Int => "integers",
            Class::Bits => "integers or bool",
            Class::Comparable => "integers, pointers or bool",
            Class::Float => "floats",
            Class::NarrowFloat => "f16, bf16 or f32",
            Class::Double => "f64",
            Class::Vector => "vectors",
            Class::Pointer => "pointers",
            Class::Flat => "ptr.flat",
            Class::Stored => "types that have a form in memory",
            Class::Texel => "i32x4 or f32x4",
        }
    }
}

/// What an operand must be. The main type is that of the first `Main` operand, or else the result's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Main,
    Fixed(Type),
    /// One lane of the main type.
    Lane,
    /// One of this for each lane.
    EachLane(Type),
    /// One of this, or one for each lane.
    OneOrEach(Type),
    /// Integers as wide as the main type.
    Offset,
    /// One pointer.
    Address,
    /// Numbers that the operation reads as its details say.
    Packed,
}

impl Role {
    /// The type that a literal takes here.
    pub(crate) fn implied(self, main: Type) -> Type {
        match self {
            Role::Main => main,
            Role::Fixed(ty) | Role::OneOrEach(ty) => ty,
            Role::Lane => main.lane(),
            Role::EachLane(lane) => main.with_lane(lane),
            Role::Offset => main.as_int(),
            Role::Address => Type::ptr(Space::Global),
            Role::Packed => Type::I32,
        }
    }

    fn admits(self, main: Type, ty: Type) -> bool {
        match self {
            Role::Address => ty.space().is_some() && !ty.is_vector(),
            Role::Packed => true,
            Role::OneOrEach(lane) => ty == lane || ty == main.with_lane(lane),
            _ => ty == self.implied(main),
        }
    }
}

/// Where the result's type comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Yields {
    /// What an operand of this role would have.
    Like(Role),
    /// The author states it.
    Stated,
}

#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub(crate) class: Class,
    pub(crate) roles: &'static [Role],
    pub(crate) yields: Yields,
}

/// The shape of `op`. Vectors, calls and values that no instruction makes have rules of their own.
pub(crate) fn signature(op: Op) -> Signature {
    use Op::*;
    use Role::{Address, EachLane, Fixed, Lane, Main, Offset, OneOrEach};
    use Yields::{Like, Stated};
    const I32: Role = Fixed(Type::I32);
    const F32: Role = Fixed(Type::F32);
    const PAIR: Role = Fixed(Type::I32.with_lanes(2));
    const BUFFER: Role = Fixed(Type::BUFFER);
    const IMAGE: Role = Fixed(Type::IMAGE);
    const SAMPLER: Role = Fixed(Type::I32.with_lanes(4));
    const SAME: Yields = Like(Main);
    const VOID: Yields = Like(Fixed(Type::VOID));
    const BOOLS: Yields = Like(EachLane(Type::BOOL));
    let (class, roles, yields): (_, &'static [Role], _) = match op {
        Iadd | Isub | Imul | Umulhi | Smulhi | Udiv | Sdiv | Urem | Srem | Shl | Ushr | Sshr | Umin | Umax | Smin
        | Smax | UaddSat | SaddSat | UsubSat | SsubSat => (Class::Int, &[Main, Main], SAME),
        And | Or | Xor => (Class::Bits, &[Main, Main], SAME),
        Fshl | Fshr => (Class::Int, &[Main, Main, Main], SAME),
        Iabs | Clz | Ctz | Popcount | Bitreverse | Bswap => (Class::Int, &[Main], SAME),
        Icmp(_) => (Class::Comparable, &[Main, Main], BOOLS),

        Fadd | Fsub | Fmul | Fdiv | Copysign | Fmin | Fmax => (Class::Float, &[Main, Main], SAME),
        Fma | Fmuladd | Fmedian => (Class::Float, &[Main, Main, Main], SAME),
        Sqrt | Fneg | Fabs | Floor | Ceil | Ftrunc | Nearest | Canonicalize | FrexpMant | Fract | NativeRcp
        | NativeRsqrt | NativeSqrt => (Class::Float, &[Main], SAME),
        Exp2 | Log2 | NativeExp2 | NativeLog2 | NativeSin | NativeCos => (Class::NarrowFloat, &[Main], SAME),
        Ldexp => (Class::Float, &[Main, EachLane(Type::I32)], SAME),
        FrexpExp => (Class::Float, &[Main], Like(EachLane(Type::I32))),
        Fclass => (Class::Float, &[Main, OneOrEach(Type::I32)], BOOLS),
        TrigPreop => (Class::Double, &[Main, EachLane(Type::I32)], SAME),
        Fcmp(_) => (Class::Float, &[Main, Main], BOOLS),

        Zext | Sext => (Class::Bits, &[Main], Stated),
        Trunc | Uitofp | Sitofp => (Class::Int, &[Main], Stated),
        Fconvert | Fptoui | Fptosi => (Class::Float, &[Main], Stated),
        Bitcast => (Class::Stored, &[Main], Stated),
        SpaceCast => (Class::Pointer, &[Main], Stated),

        Freeze | Opaque => (Class::Any, &[Main], SAME),
        Select => (Class::Any, &[OneOrEach(Type::BOOL), Main, Main], SAME),
        Extract => (Class::Vector, &[Main, I32], Like(Lane)),
        Insert => (Class::Vector, &[Main, Lane, I32], SAME),

        PtrAdd => (Class::Pointer, &[Main, Offset], SAME),
        InSpace(_) => (Class::Flat, &[Main], BOOLS),
        Load(_) => (Class::Stored, &[Address], Stated),
        Store(_) => (Class::Stored, &[Address, Main], VOID),
        Atomic(_) => (Class::Stored, &[Address, Main], SAME),
        Cmpxchg(_) => (Class::Stored, &[Address, Main, Main], SAME),
        MakeBuffer => (Class::Any, &[Address, I32], Like(BUFFER)),
        BufferLoad(_) => (Class::Stored, &[BUFFER, I32, I32], Stated),
        BufferStore(_) => (Class::Stored, &[BUFFER, I32, I32, Main], VOID),
        BufferAtomic(_) => (Class::Stored, &[BUFFER, I32, I32, Main], SAME),
        BufferCmpxchg(_) => (Class::Stored, &[BUFFER, I32, I32, Main, Main], SAME),
        ImageLoad => (Class::Texel, &[IMAGE, I32, I32, I32], Stated),
        ImageStore => (Class::Texel, &[IMAGE, I32, I32, I32, Main], VOID),
        ImageRead(shape) => (Class::Texel, &[IMAGE, I32, I32, I32][..1 + shape.coordinates()], Stated),
        ImageWrite(shape) => {
            const ROLES: [&[Role]; 3] = [&[IMAGE, I32, Main], &[IMAGE, I32, I32, Main], &[IMAGE, I32, I32, I32, Main]];
            (Class::Texel, ROLES[shape.coordinates() - 1], VOID)
        }
        ImageSample(shape) => (Class::Texel, &[IMAGE, SAMPLER, F32, F32, F32, F32][..3 + shape.coordinates()], Stated),
        ImageSize(shape) => (Class::Any, &[IMAGE], Like(Fixed(Type::I32.with_lanes(shape.coordinates() as u32)))),

        Barrier | Trap | EndWave | Fence(_) | Sleep(_) | SchedulingBarrier(_) => (Class::Any, &[], VOID),
        GwsInit | SendMessage(_) => (Class::Any, &[I32], VOID),
        Clock => (Class::Any, &[], Like(Fixed(Type::I64))),
        HardwareRegister(_) => (Class::Any, &[], Like(I32)),
        LaneId | WaveId | WaveSize | LocalId(_) | GroupId(_) | GlobalId(_) | GroupSize(_) | GroupCount(_)
        | GridSize(_) => (Class::Any, &[], Like(I32)),
        KernargPtr | HiddenArgsPtr | DispatchPtr => (Class::Any, &[], Like(Fixed(Type::ptr(Space::Constant)))),
        Ballot => (Class::Any, &[Fixed(Type::BOOL)], Like(Fixed(Type::I64))),
        BroadcastFirst | PerLane | Reduce(_) | Scan(_) => (Class::Any, &[Main], SAME),
        Broadcast | Shuffle => (Class::Any, &[Main, I32], SAME),

        PermuteBytes => (Class::Any, &[I32, I32, I32], Like(I32)),
        Mma(_) | DotAdd(_) => (Class::Any, &[Role::Packed, Role::Packed, Main], SAME),
        HasMma(_) => (Class::Any, &[], Like(Fixed(Type::BOOL))),
        FromFp8(_) => (Class::Any, &[Fixed(Type::I8)], Like(F32)),
        ToFp8(_) => (Class::Any, &[F32, F32], Like(Fixed(Type::I16))),
        Dpp(_) => (Class::Stored, &[Main, Main], SAME),
        SwapRows(_) => (Class::Any, &[PAIR], Like(PAIR)),
        LoadTransposed(_) => (Class::Stored, &[Address], Stated),
        LoadToLds(_) => (Class::Pointer, &[Address, Main], VOID),
        BufferLoadToLds(_) => (Class::Pointer, &[BUFFER, I32, I32, Main], VOID),
        AsyncMark | Wait(_) | SetPriority(_) => (Class::Any, &[], VOID),

        Vector | Param | Undef | ConstVector | Const(_) | Global(_) | Stack(_) | FunctionAddress(_) | Call(_)
        | CallIndirect(_) | Asm(_) | Result(_) => (Class::Any, &[], Stated),
    };
    Signature { class, roles, yields }
}

/// The alignment of an access that states none: the largest power of two that divides the size, at most 16.
pub(crate) fn natural_alignment(ty: Type) -> u32 {
    1 << ty.bytes().trailing_zeros().min(4)
}

/// Checks an instruction and gives its result's type. `stated` counts only where the operands leave that open.
pub(crate) fn result_type(function: &Function, op: Op, flags: Flags, args: &[Value], stated: Type) -> Checked<Type> {
    let name = || op.name();
    if matches!(op, Op::Vector) && flags == Flags::NONE {
        return vector_type(function, args);
    }
    let Signature { class, roles, yields } = signature(op);
    if args.len() != roles.len() || (roles.is_empty() && yields == Yields::Stated) {
        return Err(format!("`{}` takes {}, not {}", name(), counted(roles.len(), "operand"), args.len()));
    }
    if yields == Yields::Stated && !stated.is_valid() {
        return Err(format!("`{0}` needs its result's type, as in `{0}.i32`", name()));
    }
    let main = roles.iter().position(|role| matches!(role, Role::Main)).map_or(stated, |at| function.ty(args[at]));
    if !class.admits(main) {
        return Err(format!("`{}` works on {}, not {main}", name(), class.description()));
    }
    for (number, (role, &arg)) in roles.iter().zip(args).enumerate() {
        let ty = function.ty(arg);
        if !role.admits(main, ty) {
            let wanted = if *role == Role::Address { "a pointer".into() } else { role.implied(main).to_string() };
            return Err(format!("operand {} of `{}` must be {wanted}, not {ty}", number + 1, name()));
        }
    }
    let result = match yields {
        Yields::Like(role) => role.implied(main),
        Yields::Stated => stated,
    };
    match (op, args) {
        (Op::Mma(product), &[a, b, _]) => product.check_operands([function.ty(a), function.ty(b), main])?,
        (Op::DotAdd(dot), &[a, b, _]) => dot.check_operands([function.ty(a), function.ty(b), main])?,
        _ => {}
    }
    // For arithmetic, the signature has said it all.
    if !matches!((class, yields), (Class::Int | Class::Bits | Class::Float, Yields::Like(_))) {
        check_details(op, main, result, args.first().and_then(|&first| function.ty(first).space()))?;
    }
    if flags != Flags::NONE {
        check_flags(op, flags, main.is_float() || result.is_float())?;
    }
    Ok(result)
}

/// "1 operand", "2 operands".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Checks what is passed to a function, a block or a caller. `what` is "argument" or "result".
pub(crate) fn check_list(
    function: &Function,
    given: &[Value],
    wanted: impl ExactSizeIterator<Item = Type>,
    what: &str,
) -> Checked<()> {
    if given.len() != wanted.len() {
        return Err(format!("expected {}, found {}", counted(wanted.len(), what), given.len()));
    }
    match given.iter().zip(wanted).enumerate().find(|&(_, (&value, ty))| function.ty(value) != ty) {
        Some((at, (&value, ty))) => Err(format!("{what} {} must be {ty}, not {}", at + 1, function.ty(value))),
        None => Ok(()),
    }
}

pub(crate) fn vector_type(function: &Function, lanes: &[Value]) -> Checked<Type> {
    if !(2..=Type::MAX_LANES as usize).contains(&lanes.len()) {
        return Err(format!("a vector has 2 to 16 lanes, not {}", lanes.len()));
    }
    let lane = function.ty(lanes[0]);
    let ty = lane.with_lanes(lanes.len() as u32);
    if lane.is_vector() || !ty.is_valid() {
        return Err(format!("{lane} cannot be a lane of a vector"));
    }
    check_list(function, lanes, std::iter::repeat_n(lane, lanes.len()), "lane").map(|()| ty)
}

fn require(holds: bool, cause: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(cause.into()) }
}

fn check_details(op: Op, main: Type, result: Type, space: Option<Space>) -> Checked<()> {
    let (from, to) = (main.lane_bits(), result.lane_bits());
    let converts = match op {
        Op::Zext | Op::Sext => result.is_int() && to > from,
        Op::Trunc => Class::Bits.admits(result) && to < from,
        Op::Fconvert => result.is_float() && result != main,
        Op::Uitofp | Op::Sitofp => result.is_float(),
        Op::Fptoui | Op::Fptosi => result.is_int(),
        Op::Bitcast => !result.is_bool() && main.bits() == result.bits(),
        Op::SpaceCast => {
            let flat = [main, result].iter().any(|&ty| Class::Flat.admits(ty));
            result.space().is_some() && result != main && (flat || (from, to) == (64, 64))
        }
        Op::InSpace(space) => return require(space.pointer_bits() == 32, "`in_space` asks for `local` or `private`"),
        Op::Sleep(time) => return require(time <= 127, "`sleep` takes at most 127"),
        Op::Fence(fence) => return require(fence.sync.ordering != Ordering::Relaxed, "a fence cannot be relaxed"),
        Op::SetPriority(level) => return require(level <= 3, "`set_priority` takes at most 3"),
        Op::HasMma(product) => return product.check(),
        Op::FromFp8(element) | Op::ToFp8(element) => return require(element.is_fp8(), "this is no float of 8 bits"),
        Op::SwapRows(lanes) => return require(matches!(lanes, 16 | 32), "`swap_rows` takes rows of 16 or 32 lanes"),
        Op::Dpp(dpp) => {
            require(dpp.is_valid(), "`dpp` has no such pattern, or no such rows or banks")?;
            return require(main.bits() == 32, "`dpp` moves 32 bits");
        }
        Op::LoadTransposed(bits) => {
            let shape = (space, bits, main.bits());
            let exists = matches!(shape, (Some(Space::Local), 4 | 8 | 16, 64))
                || matches!(shape, (Some(Space::Global), 16, 128) | (Some(Space::Global), 8, 64));
            return require(exists && main.space().is_none(), "there is no such `load_transposed` from this memory");
        }
        Op::LoadToLds(copy) | Op::BufferLoadToLds(copy) => {
            require(matches!(copy.bytes, 1 | 2 | 4 | 12 | 16), "a lane loads 1, 2, 4, 12 or 16 bytes into LDS")?;
            require(copy.access.sync.is_none(), "a load into LDS cannot be atomic")?;
            require(
                u32::from(copy.access.align_log2) <= crate::limits::ALIGNMENT.ilog2(),
                "an alignment is at most 65536",
            )?;
            let fits = main == Type::ptr(Space::Local) && matches!(space, None | Some(Space::Global));
            return require(fits, "a load into LDS goes from global memory to a `ptr.local`");
        }
        Op::MakeBuffer => {
            let fits = matches!(space, Some(Space::Global | Space::Constant));
            return require(fits, "`make_buffer` takes a global or constant pointer");
        }
        Op::Reduce(combine) | Op::Scan(combine) => {
            let bitwise = main.is_bool() && matches!(combine, Combine::And | Combine::Or | Combine::Xor);
            let fits =
                Combine::ACROSS_LANES.contains(&combine) && !main.is_vector() && (bitwise || combines(combine, main));
            return if fits { Ok(()) } else { Err(format!("there is no `{} {combine}` on {main}", op.name())) };
        }
        _ => return check_access(op, main, space),
    };
    if converts && (op == Op::Bitcast || main.lanes() == result.lanes()) {
        return Ok(());
    }
    Err(format!("`{}` cannot make {result} from {main}", op.name()))
}

fn combines(combine: Combine, ty: Type) -> bool {
    match combine {
        Combine::Xchg => true,
        Combine::Fadd | Combine::Fmin | Combine::Fmax => ty.is_float(),
        _ => ty.is_int() && !ty.is_vector(),
    }
}

fn check_access(op: Op, ty: Type, space: Option<Space>) -> Checked<()> {
    let Some(access) = op.access() else { return Ok(()) };
    require(u32::from(access.align_log2) <= crate::limits::ALIGNMENT.ilog2(), "an alignment is at most 65536")?;
    require(!(op.writes_memory() && space == Some(Space::Constant)), "constant memory cannot be written")?;
    let updates = op.is_atomic_update();
    let Some(sync) = access.sync else {
        return require(!updates, "an atomic needs an ordering and a scope, as in `relaxed agent`");
    };
    require(access.coherent.is_none(), "an atomic has a scope of its own, and cannot be `coherent`")?;
    match op {
        Op::Load(_) | Op::BufferLoad(_) => {
            require(!matches!(sync.ordering, Ordering::Release | Ordering::AcqRel), "a load cannot release")?
        }
        Op::Store(_) | Op::BufferStore(_) => {
            require(!matches!(sync.ordering, Ordering::Acquire | Ordering::AcqRel), "a store cannot acquire")?
        }
        Op::Atomic(rmw) | Op::BufferAtomic(rmw) if !combines(rmw.combine, ty) => {
            return Err(format!("there is no `{} {}` on {ty}", op.name(), rmw.combine));
        }
        _ => {}
    }
    require(
        !updates || space.is_some() || matches!(ty.bits(), 32 | 64),
        "an atomic update of a buffer has 32 or 64 bits",
    )?;
    require(matches!(ty.bits(), 8 | 16 | 32 | 64), "an atomic has 8, 16, 32 or 64 bits")?;
    require(access.align() >= ty.bytes(), "an atomic must be aligned to its size")
}

fn check_flags(op: Op, flags: Flags, on_floats: bool) -> Checked<()> {
    use Op::*;
    let mut allowed = match op {
        Iadd | Isub | Imul | Shl | Trunc => Flags::NSW | Flags::NUW,
        PtrAdd => Flags::NSW | Flags::NUW | Flags::INBOUNDS,
        Udiv | Sdiv | Ushr | Sshr => Flags::EXACT,
        Or => Flags::DISJOINT,
        Zext | Uitofp => Flags::NNEG,
        Clz | Ctz => Flags::NONZERO,
        _ => Flags::NONE,
    };
    if on_floats {
        allowed |= Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::REASSOC;
        allowed |= Flags::APPROX | Flags::LOOSE;
    }
    if allowed.has(flags) {
        return Ok(());
    }
    let stray = Flags::NAMED.iter().find(|(flag, _)| flags.without(allowed).has(*flag)).map_or("", |(_, word)| word);
    Err(format!("`{stray}` does not apply to this `{}`", op.name()))
}
