//! Matrix and dot products: their elements, their shapes, and which GPUs have which.

use std::fmt;

use crate::keyword::keywords;
use crate::{Scalar, Type};

keywords! {
    /// The numbers that are packed into an operand of a product, the first lowest.
    #[non_exhaustive]
    pub enum Element {
        /// An `f64`.
        F64 = "f64",
        /// An `f32`.
        F32 = "f32",
        /// An `f32` of which only ten bits of the fraction count.
        Xf32 = "xf32",
        /// An `f16`.
        F16 = "f16",
        /// A `bf16`.
        Bf16 = "bf16",
        /// The Open Compute Project's E4M3.
        Fp8 = "fp8",
        /// Its E5M2.
        Bf8 = "bf8",
        /// gfx942's E4M3, with one zero, one NaN and no infinity.
        Fp8Fnuz = "fp8_fnuz",
        /// gfx942's E5M2, likewise.
        Bf8Fnuz = "bf8_fnuz",
        /// E2M3.
        Fp6 = "fp6",
        /// E3M2.
        Bf6 = "bf6",
        /// E2M1.
        Fp4 = "fp4",
        /// 32 bits, signed.
        I32 = "i32",
        /// 16 bits, signed.
        I16 = "i16",
        /// 16 bits, unsigned.
        U16 = "u16",
        /// 8 bits, signed.
        I8 = "i8",
        /// 8 bits, unsigned.
        U8 = "u8",
        /// 4 bits, signed.
        I4 = "i4",
        /// 4 bits, unsigned.
        U4 = "u4",
    }
}

impl Element {
    /// Its width.
    pub const fn bits(self) -> u32 {
        use Element::*;
        match self {
            F64 => 64,
            F32 | Xf32 | I32 => 32,
            F16 | Bf16 | I16 | U16 => 16,
            Fp8 | Bf8 | Fp8Fnuz | Bf8Fnuz | I8 | U8 => 8,
            Fp6 | Bf6 => 6,
            Fp4 | I4 | U4 => 4,
        }
    }

    /// Whether it is an integer.
    #[doc(hidden)]
    pub fn is_int(self) -> bool {
        self >= Element::I32
    }

    /// Whether it is an integer without a sign.
    #[doc(hidden)]
    pub fn is_unsigned(self) -> bool {
        matches!(self, Element::U16 | Element::U8 | Element::U4)
    }

    /// Whether it is a float of 8 bits.
    #[doc(hidden)]
    pub fn is_fp8(self) -> bool {
        self.bits() == 8 && !self.is_int()
    }

    /// Whether it is one of gfx942's floats of 8 bits.
    #[doc(hidden)]
    pub fn is_fnuz(self) -> bool {
        matches!(self, Element::Fp8Fnuz | Element::Bf8Fnuz)
    }

    /// The type that it is, if it is a float that the IR has.
    #[doc(hidden)]
    pub fn float_type(self) -> Option<Type> {
        match self {
            Element::F64 => Some(Type::F64),
            Element::F32 | Element::Xf32 => Some(Type::F32),
            Element::F16 => Some(Type::F16),
            Element::Bf16 => Some(Type::BF16),
            _ => None,
        }
    }
}

keywords! {
    /// How the matrices of a [`Product`] lie in the lanes of a wave.
    #[non_exhaustive]
    pub enum Layout {
        /// As in MFMA instructions.
        Cdna = "cdna",
        /// As in gfx11's WMMA instructions.
        Rdna3 = "rdna3",
        /// As in gfx12's WMMA instructions.
        Rdna4 = "rdna4",
    }
}

/// A generation of matrix cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatrixCores {
    /// gfx908.
    Cdna1,
    /// gfx90a.
    Cdna2,
    /// gfx942.
    Cdna3,
    /// gfx950.
    Cdna4,
    /// gfx11.
    Rdna3,
    /// gfx12.
    Rdna4,
}

impl MatrixCores {
    /// Those of the GPU with this name, such as `gfx90a`.
    pub fn of(gpu: &str) -> Option<MatrixCores> {
        Some(match gpu.strip_prefix("gfx")?.as_bytes() {
            b"908" => MatrixCores::Cdna1,
            b"90a" => MatrixCores::Cdna2,
            [b'9', b'4', _] => MatrixCores::Cdna3,
            [b'9', b'5', _] => MatrixCores::Cdna4,
            [b'1', b'1', ..] => MatrixCores::Rdna3,
            [b'1', b'2', ..] => MatrixCores::Rdna4,
            _ => return None,
        })
    }
}

/// What `mma` computes: `A * B + C`, for an `m` by `k` matrix A and a `k` by `n` matrix B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Product {
    /// Where the elements lie.
    pub layout: Layout,
    /// The rows of A and C.
    pub m: u8,
    /// The columns of B and C.
    pub n: u8,
    /// The columns of A and the rows of B.
    pub k: u8,
    /// The elements of A.
    pub a: Element,
    /// The elements of B.
    pub b: Element,
    /// The elements of C and of the result.
    pub c: Element,
    /// How many independent products there are.
    pub blocks: u8,
    /// Each `1 << cbsz` blocks share one A.
    pub cbsz: u8,
    /// Whose A that is.
    pub abid: u8,
    /// The pattern by which lanes take B from other lanes.
    pub blgp: u8,
    /// An integer result saturates.
    pub clamp: bool,
    /// Elements of 16 bits that have a dword each lie in its upper half.
    pub high: bool,
}

impl Product {
    /// One product without modifiers.
    pub const fn new(layout: Layout, [m, n, k]: [u8; 3], [a, b, c]: [Element; 3]) -> Product {
        Product { layout, m, n, k, a, b, c, blocks: 1, cbsz: 0, abid: 0, blgp: 0, clamp: false, high: false }
    }

    /// The bits that each lane holds of A, of B and of C, in a wave of `lanes`.
    pub fn operand_bits(self, lanes: u32) -> [u32; 3] {
        let [m, n, k, blocks] = [self.m, self.n, self.k, self.blocks].map(u32::from);
        let (sharing, sum_bits) = if self.layout == Layout::Rdna3 { (16, 32) } else { (lanes, self.c.bits()) };
        let factor = |side: u32, element: Element| (side * k * blocks / sharing * element.bits()).max(32);
        [factor(m, self.a), factor(n, self.b), m * n * blocks / lanes * sum_bits]
    }

    /// The size of the waves in which C has this type.
    #[doc(hidden)]
    pub fn wave_size(self, sum: Type) -> u32 {
        if self.layout != Layout::Cdna && self.operand_bits(32)[2] == sum.bits() { 32 } else { 64 }
    }

    /// Whether the GPU with this name has an instruction for it.
    pub fn is_on(self, gpu: &str) -> bool {
        self.cores().zip(MatrixCores::of(gpu)).is_some_and(|([first, last], cores)| (first..=last).contains(&cores))
    }

    /// The first and the last generation that has this shape and these elements.
    fn cores(self) -> Option<[MatrixCores; 2]> {
        use {Element::*, MatrixCores::*};
        let Product { m, n, k, blocks, a, b, c, .. } = self;
        let is_ocp = |element| matches!(element, Fp8 | Bf8);
        if self.layout != Layout::Cdna {
            let is_rdna4 = self.layout == Layout::Rdna4;
            let exists = match (a, b, c, k) {
                (F16, F16, F32 | F16, 16) | (Bf16, Bf16, F32 | Bf16, 16) => true,
                (I8 | U8, I8 | U8, I32, 16) | (I4 | U4, I4 | U4, I32, 16) => true,
                (I4 | U4, I4 | U4, I32, 32) | (Fp8 | Bf8, Fp8 | Bf8, F32, 16) => is_rdna4,
                _ => false,
            };
            return (exists && (m, n, blocks) == (16, 16, 1)).then_some([if is_rdna4 { Rdna4 } else { Rdna3 }; 2]);
        }
        if [a, b, c] == [F64; 3] {
            return matches!((m, n, k, blocks), (16, 16, 4, 1) | (4, 4, 4, 4)).then_some([Cdna2, Cdna4]);
        }
        let elements = u32::from(m) * u32::from(k) * u32::from(blocks);
        if m != n || !matches!((m, blocks), (32, 1 | 2) | (16, 1 | 4) | (4, 16)) || elements % 64 != 0 {
            return None;
        }
        let is_small = |element: Element| is_ocp(element) || matches!(element, Fp6 | Bf6 | Fp4);
        Some(match (a, b, c, elements / 64, blocks) {
            (F32, F32, F32, 1, _) | (F16, F16, F32, 4, _) | (I8, I8, I32, 4, 2..) => [Cdna1, Cdna4],
            (Bf16, Bf16, F32, 2, _) | (I8, I8, I32, 4, 1) => [Cdna1, Cdna2],
            (Bf16, Bf16, F32, 4, _) => [Cdna2, Cdna4],
            (I8, I8, I32, 8, 1) => [Cdna3, Cdna4],
            (Xf32, Xf32, F32, 2, 1) | (Fp8Fnuz | Bf8Fnuz, Fp8Fnuz | Bf8Fnuz, F32, 8, 1) => [Cdna3; 2],
            (F16, F16, F32, 8, 1) | (Bf16, Bf16, F32, 8, 1) | (I8, I8, I32, 16, 1) => [Cdna4; 2],
            (Fp8 | Bf8, Fp8 | Bf8, F32, 8, 1) => [Cdna4; 2],
            (_, _, F32, 32, 1) if is_small(a) && is_small(b) => [Cdna4; 2],
            _ => return None,
        })
    }

    /// Whether each lane has 32 elements of A, which may then be of another width than those of B.
    #[doc(hidden)]
    pub fn mixes_widths(self) -> bool {
        self.layout == Layout::Cdna && u32::from(self.m) * u32::from(self.k) == 32 * 64
    }

    /// Says what is wrong with it, if no GPU has it.
    #[doc(hidden)]
    pub fn check(self) -> Result<(), String> {
        let takes_blgp = self.layout == Layout::Cdna && self.a != Element::F64 && !self.mixes_widths();
        let most_cbsz = if self.a == Element::F64 { 0 } else { self.blocks.max(1).ilog2() };
        let fault = if self.cores().is_none() {
            "no GPU has this shape with these elements"
        } else if u32::from(self.cbsz) > most_cbsz || self.abid >> self.cbsz != 0 {
            "`cbsz` and `abid` name a block that it lacks"
        } else if self.blgp > if takes_blgp { 7 } else { 0 } {
            "it has no such `blgp`"
        } else if self.clamp && (self.layout == Layout::Cdna || !self.c.is_int()) {
            "only integer products of RDNA take `clamp`"
        } else if self.high && (self.layout != Layout::Rdna3 || self.c.bits() != 16) {
            "only 16-bit sums of `rdna3` take `high`"
        } else {
            return Ok(());
        };
        Err(format!("there is no matrix product `{self}`: {fault}"))
    }

    /// Checks the types of the three operands.
    pub(crate) fn check_operands(self, types: [Type; 3]) -> Result<(), String> {
        self.check()?;
        let wanted = self.operand_bits(self.wave_size(types[2]));
        let is_wrong = |&at: &usize| types[at].bits() != wanted[at] || !holds_numbers(types[at]);
        let Some(at) = (0..3).rev().find(is_wrong) else { return Ok(()) };
        let narrow = self.operand_bits(32)[2];
        let other = if at == 2 && self.layout != Layout::Cdna {
            format!(", or {narrow} in waves of 32")
        } else {
            String::new()
        };
        Err(format!(
            "operand {} of this `mma` must be {} bits of numbers{other}, not {}",
            at + 1,
            wanted[at],
            types[at]
        ))
    }
}

fn holds_numbers(ty: Type) -> bool {
    ty.is_int() || ty.is_float()
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Product { layout, m, n, k, a, b, c, .. } = *self;
        write!(f, "{layout}({m}, {n}, {k}, {a}, {b}, {c}")?;
        let numbers =
            [("blocks", self.blocks, 1), ("cbsz", self.cbsz, 0), ("abid", self.abid, 0), ("blgp", self.blgp, 0)];
        for (word, number, _) in numbers.into_iter().filter(|(_, number, usual)| number != usual) {
            write!(f, ", {word} {number}")?;
        }
        write!(f, "{}{})", if self.clamp { ", clamp" } else { "" }, if self.high { ", high" } else { "" })
    }
}

/// What `dot_add` multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dot {
    /// The elements of the first dword.
    pub a: Element,
    /// The elements of the second.
    pub b: Element,
    /// An integer result saturates: as an unsigned number if both are unsigned.
    pub clamp: bool,
}

impl Dot {
    /// Checks the types of the three operands.
    pub fn check_operands(self, [first, second, sum]: [Type; 3]) -> Result<(), String> {
        use Element::*;
        let exists = match (self.a, self.b, sum.scalar()) {
            (I16, I16, Scalar::I32) | (U16, U16, Scalar::I32) => true,
            (I8 | U8, I8 | U8, Scalar::I32) | (I4 | U4, I4 | U4, Scalar::I32) => true,
            (F16, F16, Scalar::F32 | Scalar::F16) | (Bf16, Bf16, Scalar::F32 | Scalar::Bf16) => !self.clamp,
            (Fp8 | Bf8, Fp8 | Bf8, Scalar::F32) => !self.clamp,
            _ => false,
        };
        match [first, second].into_iter().find(|&ty| ty.bits() != 32 || !holds_numbers(ty)) {
            _ if !exists || sum.is_vector() => Err(format!("there is no `dot_add {self}` into {sum}")),
            Some(ty) => Err(format!("a factor of `dot_add` must be 32 bits of numbers, not {ty}")),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Dot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{} {}", if self.clamp { "clamp " } else { "" }, self.a, self.b)
    }
}
