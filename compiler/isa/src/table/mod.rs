//! The instruction table, which the encoder, the decoder and the printer share.
//!
//! A row reads `name (results = sources) [flags] kind { revision: opcode mnemonic, ... }`. Each entry in the braces
//! holds until the next; `ABSENT` ends a run, and a mnemonic is given where it is not the row's name. Each file adds
//! its rows and hands them on to the next macro of the chain.

mod compare;
mod ds;
mod matrix;
mod memory;
mod narrow;
mod scalar;
mod vector;

use crate::info::{ABSENT, Span};
use crate::pipe::{Rate, pipe_of};
use crate::{
    AtomicOp, Cond, Conversion, Element as E, Flags, Format, Kind, Matrix, Number, OpInfo, Revision, Transfer, Type,
    Unit,
};

macro_rules! define {
    ([] $($format:ident {$(
        $name:ident ($($def:ident),* = $($src:tt),*) [$($flag:ident)*] $($kind:ident $(($($detail:expr),*))?)?
        { $($from:ident: $opcode:tt $($mnemonic:ident)?),* }
    )*})*) => {
        /// An instruction, named for its meaning by its gfx11 mnemonic, or by that of the newest GPU that has it.
        ///
        /// So `v_add_co_u32` is what gfx803 calls `v_add_u32`, and `v_min_f32` is gfx12's `v_min_num_f32`. gfx803's
        /// `v_fma_f16`, `v_mad_f16`, `v_mad_u16`, `v_mad_i16` and `v_div_fixup_f16` go by those names, though they take
        /// no `op_sel` and zero the high half there ([`Op::zeroes_high_half`]); the `*_legacy_*` names stand for the
        /// same encodings on gfx9 only.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[expect(non_camel_case_types, missing_docs, reason = "the variants are mnemonics")]
        pub enum Op {
            $($($name,)*)*
        }

        impl Op {
            /// Every instruction, in the order of their values. Those of one format are together.
            pub const ALL: &'static [Op] = &[$($(Op::$name,)*)*];
        }

        pub(crate) static ROWS: [OpInfo; Op::ALL.len()] = {
            use {AtomicOp::*, Cond::*, Number::*, Op::*};
            [$($(row(
                (Op::$name, stringify!($name)),
                Format::$format,
                &[$(Type::$def),*],
                &[$(define!(@type $src)),*],
                Flags::NONE$(.union(Flags::$flag))*,
                define!(@kind $($kind $(($($detail),*))?)?),
                &[$(Span { from: Revision::$from, opcode: $opcode, mnemonic: concat!($(stringify!($mnemonic))?) }),*],
            ),)*)*]
        };
    };
    (@type _) => { Type::None };
    (@type $name:ident) => { Type::$name };
    (@kind) => { Kind::Other };
    (@kind $($kind:tt)+) => { Kind::$($kind)+ };
}

scalar::rows!([matrix::rows, vector::rows, narrow::rows, compare::rows, ds::rows, memory::rows, define]);

const fn bytes(count: u8) -> Transfer {
    Transfer::of(count)
}

const fn product([m, n, k, blocks]: [u8; 4], [a, b, c]: [E; 3]) -> Matrix {
    Matrix { m, n, k, blocks, a, b, c }
}

const fn converts(count: u8, from: E, to: E) -> Conversion {
    Conversion { from, to, count, scaled: false, stochastic: false }
}

const fn scaled(count: u8, from: E, to: E) -> Conversion {
    Conversion { scaled: true, ..converts(count, from, to) }
}

const fn stochastic(to: E) -> Conversion {
    Conversion { stochastic: true, ..converts(1, E::F32, to) }
}

const fn padded<const N: usize>(given: &[Type]) -> [Type; N] {
    let mut types = [Type::None; N];
    types.split_at_mut(given.len()).0.copy_from_slice(given);
    types
}

const fn row(
    (op, name): (Op, &'static str),
    format: Format,
    defs: &[Type],
    srcs: &[Type],
    mut flags: Flags,
    kind: Kind,
    spans: &'static [Span],
) -> OpInfo {
    let mut opcodes = [ABSENT; Revision::COUNT];
    let (mut revision, mut next, mut opcode) = (0, 0, ABSENT);
    while revision < Revision::COUNT {
        if next < spans.len() && spans[next].from as usize == revision {
            opcode = spans[next].opcode;
            next += 1;
        }
        opcodes[revision] = opcode;
        revision += 1;
    }
    assert!(next == spans.len(), "the revisions of a row are out of order");
    if matches!(format.unit(), Unit::Valu | Unit::Ds | Unit::Vmem) && !flags.intersects(Flags::ANY_LANE) {
        flags = flags.union(Flags::READS_EXEC);
    }
    let (unit, mut source_count) = (format.unit(), srcs.len() as u8);
    while source_count > 0 && matches!(srcs[source_count as usize - 1], Type::None) {
        source_count -= 1;
    }
    let (mask_source, mask_result) = match unit {
        Unit::Valu if flags.intersects(Flags::READS_VCC) => (Some(3), mask_among(defs)),
        Unit::Valu => (mask_among(srcs), mask_among(defs)),
        _ => (None, None),
    };
    let (defs, srcs) = (padded(defs), padded(srcs));
    let rate = Rate::of(op, flags, defs[0], srcs[0]);
    let pipe = pipe_of(unit, kind, rate);
    OpInfo {
        name,
        format,
        unit,
        pipe,
        rate,
        defs,
        srcs,
        flags,
        mask_source,
        mask_result,
        kind,
        opcodes,
        spans,
        source_count,
    }
}

const fn mask_among(types: &[Type]) -> Option<u8> {
    let mut slot = 0;
    while slot < types.len() {
        if matches!(types[slot], Type::Mask) {
            return Some(slot as u8);
        }
        slot += 1;
    }
    None
}
