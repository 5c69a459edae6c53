//! Reads instructions: `word.type`, its keywords, its operands, and then flags and the details of an access.

use super::lexer::Kind;
use super::operand::{Operand, Operands, untyped};
use super::parser::{Parser, as_integer, suggest};
use super::term::Term;
use crate::typing::{Class, Role, Yields, counted, natural_alignment, signature};
use crate::{
    Access, Combine, Counter, Dim, Dot, Dpp, Element, Error, Fence, Flags, FloatCond, ImageShape, IntCond, Layout,
    LdsCopy, Op, Ordering, Pos, Product, Result, Rmw, Scope, Space, Sync, Type, Value, Values, Wait,
};

/// What the first word of an instruction names.
#[derive(Clone, Copy)]
pub(super) enum Mnemonic {
    /// An operation, whose details are still to be read.
    Op(Op),
    Call,
    CallIndirect,
    Asm,
    Sync,
    Print,
    Check,
    Index,
    Splat,
    Swizzle,
    Not,
    Ineg,
    Overflows(Op, bool),
}

const ACCESS: Access = Access::aligned(1);
const COPY: LdsCopy = LdsCopy { bytes: 4, is_async: false, access: ACCESS };
const PRODUCT: Product = Product::new(Layout::Cdna, [0; 3], [Element::F32; 3]);

macro_rules! mnemonics {
    ($($word:literal => $mnemonic:expr,)*) => {
        const WORDS: &[&str] = &[$($word),*];

        fn detailed(word: &str) -> Option<Mnemonic> {
            match word {
                $($word => Some($mnemonic),)*
                _ => None,
            }
        }
    };
}

mnemonics! {
    "icmp" => Mnemonic::Op(Op::Icmp(IntCond::Eq)),
    "fcmp" => Mnemonic::Op(Op::Fcmp(FloatCond::Eq)),
    "in_space" => Mnemonic::Op(Op::InSpace(Space::Local)),
    "load" => Mnemonic::Op(Op::Load(ACCESS)),
    "store" => Mnemonic::Op(Op::Store(ACCESS)),
    "atomic" => Mnemonic::Op(Op::Atomic(Rmw { combine: Combine::Add, access: ACCESS })),
    "cmpxchg" => Mnemonic::Op(Op::Cmpxchg(ACCESS)),
    "buffer_load" => Mnemonic::Op(Op::BufferLoad(ACCESS)),
    "buffer_store" => Mnemonic::Op(Op::BufferStore(ACCESS)),
    "buffer_atomic" => Mnemonic::Op(Op::BufferAtomic(Rmw { combine: Combine::Add, access: ACCESS })),
    "buffer_cmpxchg" => Mnemonic::Op(Op::BufferCmpxchg(ACCESS)),
    "hardware_register" => Mnemonic::Op(Op::HardwareRegister(0)),
    "fence" => Mnemonic::Op(Op::Fence(Fence::new(Sync::new(Ordering::SeqCst, Scope::System)))),
    "sleep" => Mnemonic::Op(Op::Sleep(0)),
    "scheduling_barrier" => Mnemonic::Op(Op::SchedulingBarrier(0)),
    "local_id" => Mnemonic::Op(Op::LocalId(Dim::X)),
    "group_id" => Mnemonic::Op(Op::GroupId(Dim::X)),
    "global_id" => Mnemonic::Op(Op::GlobalId(Dim::X)),
    "group_size" => Mnemonic::Op(Op::GroupSize(Dim::X)),
    "group_count" => Mnemonic::Op(Op::GroupCount(Dim::X)),
    "grid_size" => Mnemonic::Op(Op::GridSize(Dim::X)),
    "reduce" => Mnemonic::Op(Op::Reduce(Combine::Add)),
    "scan" => Mnemonic::Op(Op::Scan(Combine::Add)),
    "dpp" => Mnemonic::Op(Op::Dpp(Dpp { control: 0, rows: 0, banks: 0, zero: false })),
    "swap_rows" => Mnemonic::Op(Op::SwapRows(0)),
    "mma" => Mnemonic::Op(Op::Mma(PRODUCT)),
    "has_mma" => Mnemonic::Op(Op::HasMma(PRODUCT)),
    "dot_add" => Mnemonic::Op(Op::DotAdd(Dot { a: Element::I8, b: Element::I8, clamp: false })),
    "from_fp8" => Mnemonic::Op(Op::FromFp8(Element::Fp8)),
    "to_fp8" => Mnemonic::Op(Op::ToFp8(Element::Fp8)),
    "load_transposed" => Mnemonic::Op(Op::LoadTransposed(0)),
    "load_to_lds" => Mnemonic::Op(Op::LoadToLds(COPY)),
    "buffer_load_to_lds" => Mnemonic::Op(Op::BufferLoadToLds(COPY)),
    "wait" => Mnemonic::Op(Op::Wait(Wait { counter: Counter::Loads, count: 0 })),
    "set_priority" => Mnemonic::Op(Op::SetPriority(0)),
    "image_read" => Mnemonic::Op(Op::ImageRead(ImageShape::D1)),
    "image_write" => Mnemonic::Op(Op::ImageWrite(ImageShape::D1)),
    "image_sample" => Mnemonic::Op(Op::ImageSample(ImageShape::D1)),
    "image_size" => Mnemonic::Op(Op::ImageSize(ImageShape::D1)),
    "send_message" => Mnemonic::Op(Op::SendMessage(0)),
    "call" => Mnemonic::Call,
    "call_indirect" => Mnemonic::CallIndirect,
    "asm" => Mnemonic::Asm,
    "print" => Mnemonic::Print,
    "check" => Mnemonic::Check,
    "sync" => Mnemonic::Sync,
    "index" => Mnemonic::Index,
    "splat" => Mnemonic::Splat,
    "swizzle" => Mnemonic::Swizzle,
    "not" => Mnemonic::Not,
    "ineg" => Mnemonic::Ineg,
    "uadd_overflows" => Mnemonic::Overflows(Op::Iadd, false),
    "sadd_overflows" => Mnemonic::Overflows(Op::Iadd, true),
    "usub_overflows" => Mnemonic::Overflows(Op::Isub, false),
    "ssub_overflows" => Mnemonic::Overflows(Op::Isub, true),
    "umul_overflows" => Mnemonic::Overflows(Op::Imul, false),
    "smul_overflows" => Mnemonic::Overflows(Op::Imul, true),
}

const ACCESS_WORDS: &[&str] = &["align", "volatile", "coherent", "nontemporal", "invariant", "coarse"];

fn is_instruction(op: &Op) -> bool {
    !matches!(op, Op::Param | Op::Undef | Op::ConstVector)
}

/// Every word that starts an instruction.
pub(super) fn words<'w>() -> impl Iterator<Item = &'w str> {
    Op::PLAIN.iter().filter(|op| is_instruction(op)).map(|op| op.name()).chain(WORDS.iter().copied())
}

fn split_suffix(word: &str) -> (&str, Option<&str>) {
    word.bytes().position(|byte| byte == b'.').map_or((word, None), |dot| (&word[..dot], Some(&word[dot + 1..])))
}

impl Mnemonic {
    pub(super) fn from_word(word: &str) -> Option<Mnemonic> {
        let (stem, _) = split_suffix(word);
        Op::plain(stem).filter(is_instruction).map(Mnemonic::Op).or_else(|| detailed(stem))
    }

    /// Whether text that is older than this word may use it as a name, in any place.
    pub(super) fn gives_way(self) -> bool {
        use Op::*;
        matches!(
            self,
            Mnemonic::Op(PermuteBytes | Dpp(_) | SwapRows(_) | Mma(_) | HasMma(_) | DotAdd(_) | FromFp8(_) | ToFp8(_))
        ) || matches!(
            self,
            Mnemonic::Op(LoadTransposed(_) | LoadToLds(_) | BufferLoadToLds(_) | AsyncMark | Wait(_) | SetPriority(_))
        ) || matches!(
            self,
            Mnemonic::Op(Freeze | Opaque | WaveId | EndWave | HardwareRegister(_) | BufferAtomic(_) | BufferCmpxchg(_))
        ) || matches!(self, Mnemonic::Op(ImageRead(_) | ImageWrite(_) | ImageSample(_) | ImageSize(_) | SendMessage(_)))
            || matches!(
                self,
                Mnemonic::CallIndirect | Mnemonic::Asm | Mnemonic::Sync | Mnemonic::Print | Mnemonic::Check
            )
    }

    pub(super) fn has_operands(self) -> bool {
        match self {
            Mnemonic::Op(op) => matches!(op, Op::Vector) || !signature(op).roles.is_empty(),
            _ => !matches!(self, Mnemonic::Sync),
        }
    }
}

/// The first word of an instruction.
#[derive(Clone, Copy)]
struct Head<'t> {
    pos: Pos,
    stem: &'t str,
    suffix: Option<Type>,
}

impl Parser<'_, '_> {
    /// Reads the instruction that starts with `mnemonic`, and gives its result if it has one.
    pub(super) fn instruction(&mut self, mnemonic: Mnemonic) -> Result<Option<Term>> {
        let (pos, (stem, suffix)) = (self.lexer.pos(), split_suffix(self.lexer.text()));
        let head = Head { pos, stem, suffix: suffix.map(|name| self.named_type(name, pos)).transpose()? };
        if !self.in_function() && !matches!(mnemonic, Mnemonic::Op(Op::Select)) {
            return Err(Error::new(pos, format!("`{stem}` is an instruction, and belongs in a function")));
        }
        self.lexer.advance();
        match mnemonic {
            Mnemonic::Call
            | Mnemonic::CallIndirect
            | Mnemonic::Asm
            | Mnemonic::Sync
            | Mnemonic::Print
            | Mnemonic::Check
                if suffix.is_some() =>
            {
                Err(Error::new(pos, format!("`{stem}` takes no type")))
            }
            Mnemonic::Call => self.call(),
            Mnemonic::CallIndirect => self.call_indirect(pos),
            Mnemonic::Asm => self.asm(pos),
            Mnemonic::Print => self.print(pos).map(|()| None),
            Mnemonic::Check => self.check(pos).map(|()| None),
            Mnemonic::Sync => self.at(pos).sync().map(|_| None),
            Mnemonic::Op(op) if !matches!(op, Op::Vector) => self.operation(op, head),
            _ => self.shorthand(mnemonic, head).map(|value| Some(Term::Value(value))),
        }
    }

    fn operands(&mut self, count: usize, head: Head, operands: &mut Operands) -> Result<()> {
        let wrong = |parser: &Self| parser.lexer.error(format!("`{}` takes {}", head.stem, counted(count, "operand")));
        for number in 0..count {
            if self.lexer.at_statement_end() {
                return Err(wrong(self));
            }
            if number > 0 {
                self.lexer.expect(b',')?;
                self.lexer.skip_newlines();
            }
            operands.push(self.operand()?);
        }
        Ok(())
    }

    fn operation(&mut self, op: Op, head: Head) -> Result<Option<Term>> {
        let (mut op, mut operands) = (self.keywords(op)?, Operands::new());
        let shape = signature(op);
        self.operands(shape.roles.len(), head, &mut operands)?;
        if let (Op::Select, [Operand { term: Term::Bool(truth), .. }, a, b], None) = (op, &operands[..], head.suffix) {
            return Ok(Some(if *truth { a } else { b }.term.clone()));
        }
        if !self.in_function() {
            return Err(Error::new(head.pos, "outside functions, `select` takes a constant condition and no type"));
        }
        let converts = shape.yields == Yields::Stated && matches!(shape.roles, [Role::Main]);
        let main = self.main_type(op, shape, &operands, head.suffix.filter(|_| !converts))?;
        if head.suffix.is_none() && shape.yields == Yields::Stated {
            return Err(Error::new(head.pos, format!("`{0}` needs its result's type, as in `{0}.i32`", head.stem)));
        }
        if head.suffix.is_some() && shape.yields != Yields::Stated && !shape.roles.contains(&Role::Main) {
            return Err(Error::new(head.pos, format!("`{}` takes no type", head.stem)));
        }
        let args = self.coerce_roles(shape.roles, &operands, main)?;
        let flags = self.attributes(&mut op, main)?;
        let (body, stated) = (self.at(head.pos), head.suffix.unwrap_or(Type::VOID));
        let value =
            if converts { body.convert(op, flags, args[0], stated)? } else { body.emit(op, flags, &args, stated)? };
        Ok((body.ty(value) != Type::VOID).then_some(Term::Value(value)))
    }

    /// Reads the words between the mnemonic and the operands.
    fn keywords(&mut self, op: Op) -> Result<Op> {
        let dim = |parser: &mut Self| parser.keyword(Dim::from_name, Dim::ALL);
        let combine = |parser: &mut Self| parser.keyword(Combine::from_name, Combine::ALL);
        let across_lanes = |parser: &mut Self| {
            let named = |word: &str| Combine::from_name(word).filter(|combine| Combine::ACROSS_LANES.contains(combine));
            parser.keyword(named, Combine::ACROSS_LANES)
        };
        Ok(match op {
            Op::Icmp(_) => Op::Icmp(self.keyword(IntCond::from_name, IntCond::ALL)?),
            Op::Fcmp(_) => Op::Fcmp(self.keyword(FloatCond::from_name, FloatCond::ALL)?),
            Op::InSpace(_) => Op::InSpace(self.keyword(Space::from_name, &[Space::Local, Space::Private])?),
            Op::Atomic(rmw) => Op::Atomic(Rmw { combine: combine(self)?, ..rmw }),
            Op::BufferAtomic(rmw) => Op::BufferAtomic(Rmw { combine: combine(self)?, ..rmw }),
            Op::Reduce(_) => Op::Reduce(across_lanes(self)?),
            Op::Scan(_) => Op::Scan(across_lanes(self)?),
            Op::ImageRead(_) => Op::ImageRead(self.image_shape()?),
            Op::ImageWrite(_) => Op::ImageWrite(self.image_shape()?),
            Op::ImageSample(_) => Op::ImageSample(self.image_shape()?),
            Op::ImageSize(_) => Op::ImageSize(self.image_shape()?),
            Op::SendMessage(_) => Op::SendMessage(self.leading()?),
            Op::LocalId(_) => Op::LocalId(dim(self)?),
            Op::GroupId(_) => Op::GroupId(dim(self)?),
            Op::GlobalId(_) => Op::GlobalId(dim(self)?),
            Op::GroupSize(_) => Op::GroupSize(dim(self)?),
            Op::GroupCount(_) => Op::GroupCount(dim(self)?),
            Op::GridSize(_) => Op::GridSize(dim(self)?),
            Op::SchedulingBarrier(_) => Op::SchedulingBarrier(self.nested(Self::integer)?),
            Op::Sleep(_) => Op::Sleep(self.nested(Self::integer)?),
            Op::HardwareRegister(_) => Op::HardwareRegister(self.nested(Self::integer)?),
            Op::Dpp(_) => Op::Dpp(self.dpp()?),
            Op::SwapRows(_) => Op::SwapRows(self.leading()?),
            Op::Mma(_) => Op::Mma(self.product()?),
            Op::HasMma(_) => Op::HasMma(self.product()?),
            Op::DotAdd(_) => Op::DotAdd(self.dot()?),
            Op::FromFp8(_) => Op::FromFp8(self.element()?),
            Op::ToFp8(_) => Op::ToFp8(self.element()?),
            Op::LoadTransposed(_) => Op::LoadTransposed(self.leading()?),
            Op::LoadToLds(_) | Op::BufferLoadToLds(_) => {
                let copy = LdsCopy { is_async: self.lexer.eat_word("async"), bytes: self.leading()?, ..COPY };
                if op.takes_descriptor() { Op::BufferLoadToLds(copy) } else { Op::LoadToLds(copy) }
            }
            Op::Wait(_) => {
                let counter = self.keyword(Counter::from_name, Counter::ALL)?;
                Op::Wait(Wait { counter, count: self.nested(Self::integer)? })
            }
            Op::SetPriority(_) => Op::SetPriority(self.nested(Self::integer)?),
            Op::Fence(_) => {
                let ordering = self.keyword(Ordering::from_name, &Ordering::ALL[1..])?;
                let sync = self.sync(ordering)?;
                let only =
                    self.lexer.eat_keyword(|word| ["global", "local", "none"].into_iter().find(|it| *it == word));
                let orders = |space| only.is_none_or(|only| only == space);
                Op::Fence(Fence { sync, global: orders("global"), local: orders("local") })
            }
            _ => op,
        })
    }

    fn sync(&mut self, ordering: Ordering) -> Result<Sync> {
        let scope = self.keyword(Scope::from_name, Scope::ALL)?;
        Ok(Sync { ordering, scope, one_space: self.lexer.eat_word("one_space") })
    }

    /// Reads the words after the operands, and completes the access of `op`, which moves a `ty`.
    fn attributes(&mut self, op: &mut Op, ty: Type) -> Result<Flags> {
        let mut access = op.access_mut();
        if let Some(access) = &mut access {
            **access = Access::aligned(natural_alignment(ty));
        }
        let mut flags = Flags::NONE;
        while self.lexer.kind == Kind::Word && ty != Type::VOID {
            let (pos, word) = (self.lexer.pos(), self.lexer.text());
            if super::print::UNROLL_MARKS.iter().any(|(_, mark)| *mark == word) {
                break;
            }
            self.lexer.advance();
            match (word, &mut access, Ordering::from_name(word)) {
                ("align", Some(access), _) => access.align_log2 = self.nested(Self::alignment)?.ilog2() as u8,
                ("volatile", Some(access), _) => access.volatile = true,
                ("coherent", Some(access), _) => access.coherent = Some(self.keyword(Scope::from_name, Scope::ALL)?),
                ("nontemporal", Some(access), _) => access.nontemporal = true,
                ("invariant", Some(access), _) => access.invariant = true,
                ("coarse", Some(access), _) => access.coarse = true,
                (_, Some(access), Some(ordering)) => access.sync = Some(self.sync(ordering)?),
                _ => {
                    flags |= Flags::NAMED.iter().find(|it| it.1 == word).ok_or_else(|| unknown_attribute(word, pos))?.0
                }
            }
        }
        Ok(flags)
    }

    fn shorthand(&mut self, mnemonic: Mnemonic, head: Head) -> Result<Value> {
        let mut operands = Operands::new();
        let count = if matches!(mnemonic, Mnemonic::Index | Mnemonic::Overflows(..)) { 2 } else { 1 };
        self.operands(count, head, &mut operands)?;
        let is_open_ended = |last: &Operand| match mnemonic {
            Mnemonic::Swizzle => !matches!(last.term, Term::List(_)),
            _ => matches!(mnemonic, Mnemonic::Op(_)),
        };
        while operands.last().is_some_and(is_open_ended) && self.lexer.eat(b',') {
            operands.push(self.operand()?);
        }
        match (mnemonic, head.suffix, &operands[..]) {
            (Mnemonic::Index, element, [pointer, index]) => {
                let (pointer, index) = (self.typed(pointer)?, self.coerce(index, Type::I64)?);
                self.at(head.pos).index(element.unwrap_or(Type::VOID), pointer, index)
            }
            (Mnemonic::Splat, Some(ty), [lane]) => {
                let lane = self.coerce_exactly(lane, ty.lane())?;
                if ty.is_vector() { self.at(head.pos).vector(&vec![lane; ty.lanes() as usize]) } else { Ok(lane) }
            }
            (Mnemonic::Splat, ..) => Err(Error::new(head.pos, "`splat` needs its result's type, as in `splat.f32x4`")),
            (Mnemonic::Swizzle, None, [sources @ .., Operand { pos, term: Term::List(picks) }])
                if sources.len().max(picks.items.len()) <= Type::MAX_LANES as usize =>
            {
                let sources = sources.iter().map(|source| self.typed(source)).collect::<Result<Values>>()?;
                let picks = picks.items.iter().map(|pick| as_integer(pick, *pos)).collect::<Result<Vec<_>>>()?;
                self.at(head.pos).swizzle(&sources, &picks)
            }
            (Mnemonic::Swizzle, ..) => Err(Error::new(head.pos, "write this as in `swizzle a, b, [0, 3]`")),
            _ => self.on_one_type(mnemonic, head, &operands),
        }
    }

    /// Expands `vector` and the shorthands whose operands all have one type.
    fn on_one_type(&mut self, mnemonic: Mnemonic, head: Head, operands: &[Operand]) -> Result<Value> {
        let stated = head.suffix.map(|ty| if matches!(mnemonic, Mnemonic::Op(_)) { ty.lane() } else { ty });
        let ty = stated.or_else(|| self.common_type(operands.iter().map(|it| &it.term), Class::Any));
        let ty = ty.ok_or_else(|| untyped(&operands[0]))?;
        let args = operands.iter().map(|operand| self.coerce_exactly(operand, ty)).collect::<Result<Values>>()?;
        let body = self.at(head.pos);
        match (mnemonic, head.suffix) {
            (Mnemonic::Not, _) => body.not(args[0]),
            (Mnemonic::Ineg, _) => body.ineg(args[0]),
            (Mnemonic::Overflows(op, signed), _) => body.overflows(op, signed, args[0], args[1]),
            (_, Some(ty)) if ty.lanes() as usize != args.len() => {
                Err(body.error(format!("{ty} has {}, not {}", counted(ty.lanes() as usize, "lane"), args.len())))
            }
            _ => body.plain(Op::Vector, &args),
        }
    }
}

fn unknown_attribute(word: &str, pos: Pos) -> Error {
    let flags = Flags::NAMED.iter().map(|&(_, word)| word);
    let known = flags.chain(ACCESS_WORDS.iter().copied()).chain(Ordering::ALL.iter().map(|it| it.name()));
    suggest(Error::new(pos, format!("`{word}` is no flag or attribute of this instruction")), word, known)
}
