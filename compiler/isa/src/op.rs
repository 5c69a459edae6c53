//! Questions about an [`Op`]: what a target makes of it, and which instruction has a given meaning.

use std::fmt;

use crate::info::ABSENT;
use crate::table::ROWS;
use crate::{
    AtomicOp, Cond, Element, Flags, Form, Format, Generation, Kind, Matrix, Mods, Number, Op, OpInfo, Part, Revision,
    Target, Transfer, Type, Unit,
};

/// A 32-bit VALU encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Short {
    Vop1,
    Vop2,
    Vopc,
}

impl Short {
    /// The VOP3 opcode of the encoding's opcode 0.
    pub(crate) fn base(self, target: Target) -> u16 {
        match self {
            Short::Vopc => 0,
            Short::Vop2 => 0x100,
            Short::Vop1 if target.generation() < Generation::Gfx10 => 0x140,
            Short::Vop1 => 0x180,
        }
    }
}

/// The modifiers that an instruction takes in one form. The masks are those of [`Mods`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accepts {
    /// Sources that take `neg`, and in a packed instruction `neg_hi`.
    pub neg: u8,
    /// Sources that take `abs`.
    pub abs: u8,
    /// Sources that take SDWA's `sext`.
    pub sext: u8,
    /// The bits of `op_sel` that may be set, and in VOP3P those of `hi_from_lo` or `mix_f16`.
    pub op_sel: u8,
    /// Whether it takes `clamp`.
    pub clamp: bool,
    /// Whether it takes `omod`.
    pub omod: bool,
}

/// The opcodes of the instructions that can be half of a dual-issue pair. Those from 16 up can only be the second.
pub(crate) const DUAL_OPCODES: [(Op, u8); 17] = [
    (Op::v_fmac_f32, 0),
    (Op::v_fmaak_f32, 1),
    (Op::v_fmamk_f32, 2),
    (Op::v_mul_f32, 3),
    (Op::v_add_f32, 4),
    (Op::v_sub_f32, 5),
    (Op::v_subrev_f32, 6),
    (Op::v_mul_dx9_zero_f32, 7),
    (Op::v_mov_b32, 8),
    (Op::v_cndmask_b32, 9),
    (Op::v_max_f32, 10),
    (Op::v_min_f32, 11),
    (Op::v_dot2acc_f32_f16, 12),
    (Op::v_dot2acc_f32_bf16, 13),
    (Op::v_add_nc_u32, 16),
    (Op::v_lshlrev_b32, 17),
    (Op::v_and_b32, 18),
];

const FORMATS: usize = Format::Image as usize + 1;

/// The range of rows of each format.
static FORMAT_ROWS: [(u16, u16); FORMATS] = {
    let mut ranges = [(0, 0); FORMATS];
    let mut index = 0;
    while index < ROWS.len() {
        let range = &mut ranges[ROWS[index].format as usize];
        *range = (if range.1 == 0 { index as u16 } else { range.0 }, index as u16 + 1);
        index += 1;
    }
    ranges
};

const fn compare_group(info: &OpInfo) -> usize {
    match info.format {
        Format::Sopc => 2,
        Format::Sopk => 3,
        _ => info.has(Flags::WRITES_EXEC) as usize,
    }
}

/// The compares by group, type and condition.
static COMPARES: [[[Option<Op>; 15]; Number::Bf16x2 as usize + 1]; 4] = {
    let mut table = [[[None; _]; _]; _];
    let mut index = 0;
    while index < ROWS.len() {
        if let Kind::Compare(cond, ty) = ROWS[index].kind {
            table[compare_group(&ROWS[index])][ty as usize][cond as usize] = Some(Op::ALL[index]);
        }
        index += 1;
    }
    table
};

/// The place of a plain load or store in a format's row of [`TRANSFERS`], if it has one.
const fn transfer_column(kind: Kind) -> Option<usize> {
    let (Kind::Load(transfer) | Kind::Store(transfer)) = kind else { return None };
    let Transfer { bytes: bytes @ 0..=16, signed: false, part: Part::Whole, pair_stride: 0 } = transfer else {
        return None;
    };
    Some(2 * bytes as usize + matches!(kind, Kind::Store(_)) as usize)
}

/// Whether another row has the same format and meaning, and is the usual one.
const fn is_variant(info: &OpInfo) -> bool {
    match info.format {
        Format::Smem => matches!(info.srcs[crate::slot::BASE], Type::B128),
        _ => info.loads() && matches!(info.defs[0], Type::None) && !matches!(info.kind, Kind::LoadToLds(_)),
    }
}

/// The plain loads and stores of each format, which selection asks for all the time.
static TRANSFERS: [[Option<Op>; 34]; FORMATS] = {
    let mut table = [[None; _]; _];
    let mut index = ROWS.len();
    while index > 0 {
        index -= 1;
        if let (Some(column), false) = (transfer_column(ROWS[index].kind), is_variant(&ROWS[index])) {
            table[ROWS[index].format as usize][column] = Some(Op::ALL[index]);
        }
    }
    table
};

impl Op {
    /// Its row of the table.
    #[inline]
    pub const fn info(self) -> &'static OpInfo {
        &ROWS[self as usize]
    }

    /// Whether the target has it.
    #[inline]
    pub const fn is_on(self, target: Target) -> bool {
        self.opcode(target) != ABSENT
    }

    #[inline]
    pub(crate) const fn opcode(self, target: Target) -> u16 {
        self.info().opcodes[target.revision() as usize]
    }

    /// What the target's assembler calls it.
    pub fn mnemonic(self, target: Target) -> &'static str {
        let span = self.info().spans.iter().rfind(|span| span.from <= target.revision());
        span.map(|span| span.mnemonic).filter(|mnemonic| !mnemonic.is_empty()).unwrap_or(self.info().name)
    }

    /// The instructions of a format.
    pub fn of_format(format: Format) -> &'static [Op] {
        let (start, end) = FORMAT_ROWS[format as usize];
        &Op::ALL[start.into()..end.into()]
    }

    /// The load, store or atomic of a format with this meaning; ask [`Op::is_on`] whether a target has it.
    ///
    /// Of a DS atomic this is the form that returns the old value, and of a scalar load the one that takes an
    /// address. [`Op::without_result`] gives an atomic that returns nothing.
    pub fn memory(format: Format, kind: Kind) -> Option<Op> {
        match transfer_column(kind) {
            Some(column) => TRANSFERS[format as usize][column],
            None => Op::find(format, |info| info.kind == kind && !is_variant(info)),
        }
    }

    /// The form of an atomic that takes no `defs[0]`: itself, except in DS, where a swap has none.
    pub fn without_result(self) -> Option<Op> {
        match self.info() {
            OpInfo { format: Format::Ds, kind, .. } => {
                Op::find(Format::Ds, |info| info.kind == *kind && info.defs[0] == Type::None)
            }
            _ => Some(self),
        }
    }

    /// Whether the target has this flat, global or buffer atomic with a result, or without one.
    pub fn can_return(self, returns: bool, target: Target) -> bool {
        self.is_on(target)
            && match self.info().kind {
                Kind::Atomic(_, ty) if ty.is_float() && target.revision() == Revision::Gfx908 => !returns,
                Kind::Atomic(AtomicOp::SubClamp | AtomicOp::CondSub, _) => returns,
                _ => true,
            }
    }

    fn find(format: Format, wanted: impl Fn(&OpInfo) -> bool) -> Option<Op> {
        Op::of_format(format).iter().copied().find(|op| wanted(op.info()))
    }

    /// The `v_cmp_*` for a condition and a type.
    pub const fn v_cmp(cond: Cond, ty: Number) -> Option<Op> {
        COMPARES[0][ty as usize][cond as usize]
    }

    /// The `v_cmpx_*` for a condition and a type.
    pub const fn v_cmpx(cond: Cond, ty: Number) -> Option<Op> {
        COMPARES[1][ty as usize][cond as usize]
    }

    /// The `s_cmp_*` for a condition and a type.
    pub const fn s_cmp(cond: Cond, ty: Number) -> Option<Op> {
        COMPARES[2][ty as usize][cond as usize]
    }

    /// The `s_cmpk_*` for a condition and a type.
    pub const fn s_cmpk(cond: Cond, ty: Number) -> Option<Op> {
        COMPARES[3][ty as usize][cond as usize]
    }

    /// The instruction that gives the same result with sources 0 and 1 exchanged. A target may lack it.
    pub const fn commuted(self) -> Option<Op> {
        let info = self.info();
        match info.kind {
            Kind::Mirrors(op) => Some(op),
            Kind::Compare(cond, ty) if !matches!(info.format, Format::Sopk) => {
                COMPARES[compare_group(info)][ty as usize][cond.swapped() as usize]
            }
            _ if info.has(Flags::COMMUTES) => Some(self),
            _ => None,
        }
    }

    /// The compare that is true, in the active lanes, where this one is false.
    pub const fn negated(self) -> Option<Op> {
        match self.info().kind {
            Kind::Compare(cond, ty) => COMPARES[compare_group(self.info())][ty as usize][cond.negated(ty) as usize],
            _ => None,
        }
    }

    /// Its 32-bit VALU encoding on the target.
    #[inline]
    pub(crate) fn short(self, target: Target) -> Option<Short> {
        let vop1 = Short::Vop1.base(target);
        match self.opcode(target) {
            _ if self.info().format != Format::Vop => None,
            0..0x100 => Some(Short::Vopc),
            0x100..0x140 => Some(Short::Vop2),
            opcode => (vop1..vop1 + 0x80).contains(&opcode).then_some(Short::Vop1),
        }
    }

    /// Whether it is a VALU instruction with a 32-bit encoding on the target.
    #[inline]
    pub fn has_short_form(self, target: Target) -> bool {
        self.short(target).is_some()
    }

    pub(crate) fn dual_opcode(self) -> Option<u8> {
        static BY_OP: [Option<u8>; Op::ALL.len()] = {
            let (mut table, mut index) = ([None; _], 0);
            while index < DUAL_OPCODES.len() {
                table[DUAL_OPCODES[index].0 as usize] = Some(DUAL_OPCODES[index].1);
                index += 1;
            }
            table
        };
        BY_OP[self as usize]
    }

    /// Whether the target can encode it in this form.
    #[inline]
    pub fn has_form(self, form: Form, target: Target) -> bool {
        if form == Form::Native { self.is_on(target) } else { self.has_other_form(form, target) }
    }

    fn has_other_form(self, form: Form, target: Target) -> bool {
        let info = self.info();
        let short = self.has_short_form(target);
        let only_short =
            info.has(Flags::NO_VOP3) || info.has(Flags::NO_RDNA_VOP3) && target.generation() >= Generation::Gfx10;
        let vop3 = info.unit() == Unit::Valu && !(short && only_short);
        match form {
            Form::DualX => target.has_dual_issue() && self.dual_opcode().is_some_and(|opcode| opcode < 16),
            Form::DualY => target.has_dual_issue() && self.dual_opcode().is_some(),
            _ if !self.is_on(target) => false,
            Form::Native => true,
            Form::Vop3 => vop3,
            Form::Sdwa => {
                let accumulates = info.has(Flags::TIED) && target.generation() > Generation::Gfx8;
                target.has_sdwa() && short && !info.has(Flags::NO_SDWA) && !accumulates
            }
            Form::Dpp => {
                let compares = self.short(target) == Some(Short::Vopc) && !target.has_vop3_dpp();
                short && !info.has(Flags::NO_DPP) && !compares
            }
            Form::Vop3Dpp => target.has_vop3_dpp() && vop3 && !info.has(Flags::NO_DPP),
            Form::ScatteredAddress => {
                info.format == Format::Image && info.kind != Kind::ImageSize && target.has_image_dim()
            }
        }
    }

    /// How many different SGPRs and literals it may read on the target, VCC included.
    pub const fn constant_bus_limit(self, target: Target) -> usize {
        let wide_shift = matches!(self, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64);
        if target.has_vop3_literal() && !wide_shift { 2 } else { 1 }
    }

    /// Whether its 16-bit result, written without `op_sel` or SDWA, clears bits 16 to 31. Otherwise they are kept.
    pub fn zeroes_high_half(self, target: Target) -> bool {
        let info = self.info();
        if !info.defs[0].is_16_bit() {
            return false;
        }
        match target.generation() {
            _ if info.unit() == Unit::Salu || info.has(Flags::SCALAR_RESULT) => true,
            Generation::Gfx8 => true,
            Generation::Gfx9 => self.is_legacy_16_bit() || self.has_short_form(target) && info.source_count() < 3,
            _ => false,
        }
    }

    /// Whether it is gfx9's name for a 16-bit instruction of gfx803, which takes no `op_sel`.
    pub fn is_legacy_16_bit(self) -> bool {
        use Op::*;
        matches!(
            self,
            v_mad_legacy_f16 | v_mad_legacy_u16 | v_mad_legacy_i16 | v_fma_legacy_f16 | v_div_fixup_legacy_f16
        )
    }

    /// The modifiers that it takes in a form that it has.
    pub fn accepts(self, form: Form, target: Target) -> Accepts {
        let info = self.info();
        if info.unit() != Unit::Valu {
            return Accepts::default();
        }
        if let Kind::Matrix(matrix) = info.kind {
            return matrix_modifiers(matrix, target);
        }
        let encoded = self.sources(|_| true);
        let signed = match () {
            // Here `neg` says that a factor is signed.
            _ if matches!(self, Op::v_dot4_i32_iu8 | Op::v_dot8_i32_iu4) => 0b11,
            _ if info.has(Flags::NO_SIGN_MODIFIERS) => 0,
            _ if info.has(Flags::SIGN_MODIFIERS) => encoded,
            _ => self.sources(Type::is_float),
        };
        let halves = if target.has_true16() { self.halves() } else { 0 };
        let (clamp, omod) = (info.has(Flags::CLAMP), info.has(Flags::OMOD));
        let short = self.short(target);
        match form {
            Form::Native if short.is_some() => Accepts { op_sel: halves, ..Accepts::default() },
            Form::DualX | Form::DualY | Form::ScatteredAddress => Accepts::default(),
            Form::Dpp => Accepts { neg: signed, abs: signed, op_sel: halves, ..Accepts::default() },
            Form::Sdwa if matches!(info.kind, Kind::Convert(_)) => Accepts::default(),
            Form::Sdwa => Accepts {
                neg: signed,
                abs: signed,
                sext: encoded & !signed,
                op_sel: 0,
                clamp: short != Some(Short::Vopc) || !target.has_sdwa_sdst(),
                omod: omod && target.has_sdwa_omod() && info.defs[0].is_float(),
            },
            _ if info.format == Format::Vop3p => {
                let mixes = info.has(Flags::MIX);
                let selects = info.defs[0].is_packed() || target.has_dot_op_sel();
                let op_sel = if mixes { encoded } else { self.sources(|ty| selects && ty.is_packed()) };
                Accepts { neg: signed, abs: if mixes { signed } else { 0 }, op_sel, clamp, ..Accepts::default() }
            }
            _ => {
                let abs = if info.defs[1] == Type::Mask { 0 } else { signed };
                Accepts { neg: signed, abs, sext: 0, op_sel: self.vop3_op_sel(target), clamp, omod }
            }
        }
    }

    /// The encoded sources, masks aside, whose type passes the test.
    fn sources(self, test: impl Fn(Type) -> bool) -> u8 {
        let info = self.info();
        (0..info.encoded_sources()).filter(|&i| info.srcs[i] != Type::Mask && test(info.srcs[i])).map(|i| 1 << i).sum()
    }

    /// The 16-bit operands, as bits of `op_sel`.
    fn halves(self) -> u8 {
        if self.info().has(Flags::SCALAR_RESULT) {
            return 0;
        }
        self.sources(Type::is_16_bit) | if self.info().defs[0].is_16_bit() { Mods::DST_HI } else { 0 }
    }

    fn vop3_op_sel(self, target: Target) -> u8 {
        if let Kind::Convert(conversion) = self.info().kind {
            return conversion.selectors(target).map_or(0, |selectors| selectors[selectors.len() - 1]);
        }
        match self {
            Op::v_permlane16_swap_b32 | Op::v_permlane32_swap_b32 => 3,
            Op::v_permlane16_b32 | Op::v_permlanex16_b32 | Op::v_permlane16_var_b32 | Op::v_permlanex16_var_b32 => 3,
            _ if target.has_true16() => self.halves(),
            // Before true16, `op_sel` picks a byte of their count.
            Op::v_alignbit_b32 | Op::v_alignbyte_b32 => 0,
            _ if target.revision() == Revision::Gfx803 || self.has_short_form(target) || self.is_legacy_16_bit() => 0,
            _ => self.halves(),
        }
    }
}

fn matrix_modifiers(matrix: Matrix, target: Target) -> Accepts {
    let neg = match matrix.a {
        Element::F64 if target.revision() >= Revision::Gfx942 => 0b111,
        _ if target.has_agprs() => return Accepts::default(),
        Element::F16 | Element::Bf16 => 0b111,
        Element::I8 | Element::I4 => 0b011,
        _ => 0b100,
    };
    let has_halves = matrix.c.bits() == 16 && target.generation() == Generation::Gfx11;
    Accepts { neg, op_sel: if has_halves { 0b100 } else { 0 }, clamp: matrix.a.is_integer(), ..Accepts::default() }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.info().name)
    }
}
