//! Sets of physical registers: the few that one instruction touches, and any number.
//!
//! Scalar registers are bits, by their encodings. Vector registers are numbered through: the VGPRs, then the AGPRs.

use std::ops::{BitOr, Range};

use amdc_isa::Operand;

// The bits above the numbered SGPRs. `flat_scratch` is named only on targets that stop at s101.
pub const FLAT_SCRATCH: u128 = 3 << 102;
pub const VCC: u128 = 3 << 106;
const FIRST_TTMP: u8 = 108;
pub const M0: u128 = 1 << 124;
pub const SCC: u128 = 1 << 125;
pub const EXEC: u128 = 3 << 126;
/// The numbered SGPRs and VCC.
pub const GENERAL: u128 = (1 << FIRST_TTMP) - 1;
pub const EVEN: u128 = u128::MAX / 3;

/// The whole of each aligned pair that `scalar` has a register of.
pub fn pairs(scalar: u128) -> u128 {
    ((scalar | scalar >> 1) & EVEN) * 3
}

/// The scalar registers that an operand names.
pub fn scalar_bits(operand: Operand) -> u128 {
    let ones = |count: u8| u128::from((1u64 << count) - 1);
    match operand {
        Operand::Sgpr(first, count) => ones(count) << first,
        Operand::Ttmp(first, count) => ones(count) << (FIRST_TTMP + first),
        Operand::Vcc => VCC,
        Operand::VccLo => VCC & EVEN,
        Operand::VccHi => VCC & !EVEN,
        Operand::Exec => EXEC,
        Operand::ExecLo => EXEC & EVEN,
        Operand::ExecHi => EXEC & !EVEN,
        Operand::FlatScratch => FLAT_SCRATCH,
        Operand::FlatScratchLo => FLAT_SCRATCH & EVEN,
        Operand::FlatScratchHi => FLAT_SCRATCH & !EVEN,
        Operand::M0 => M0,
        Operand::Scc => SCC,
        _ => 0,
    }
}

/// Up to 32 neighbouring vector registers: the first in the high bits, and their number in the low six.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(u16);

impl Span {
    pub const FIRST_AGPR: u16 = 256;

    /// Empty if the operand is no vector register.
    #[inline]
    pub fn of(operand: Operand) -> Span {
        match operand {
            Operand::Vgpr(first, count) => Span(u16::from(first) << 6 | u16::from(count)),
            Operand::Agpr(first, count) => Span((Span::FIRST_AGPR + u16::from(first)) << 6 | u16::from(count)),
            _ => Span(0),
        }
    }

    #[inline]
    pub fn range(self) -> Range<u16> {
        self.0 >> 6..(self.0 >> 6) + (self.0 & 63)
    }

    #[inline]
    pub fn meets(self, other: Span) -> bool {
        let (own, other) = (self.range(), other.range());
        own.start < other.end && other.start < own.end
    }

    /// A bit for each register, from the first.
    #[inline]
    fn ones(self) -> u64 {
        (1 << (self.0 & 63)) - 1
    }

    /// A bit for each register, by its number modulo 64.
    #[inline]
    fn summary(self) -> u64 {
        self.ones().rotate_left((self.0 >> 6).into())
    }
}

/// The vector operands that a dual-issue pair reads.
const MOST_SPANS: usize = 6;

/// What one node reads, or what it writes: any scalar registers, and a few spans.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(2))]
pub struct Touched {
    pub scalar: u128,
    /// The union of the spans' summaries, which shows at once that most sets do not meet.
    summary: u64,
    spans: [Span; MOST_SPANS],
    count: u8,
}

impl Touched {
    pub const NONE: Self = Touched { scalar: 0, summary: 0, spans: [Span(0); MOST_SPANS], count: 0 };

    #[inline(always)]
    pub fn insert(&mut self, operand: Operand) {
        match operand {
            Operand::None | Operand::Int(_) => {}
            Operand::Vgpr(..) | Operand::Agpr(..) => self.push(Span::of(operand)),
            _ => self.scalar |= scalar_bits(operand),
        }
    }

    #[inline]
    fn push(&mut self, span: Span) {
        self.spans[usize::from(self.count)] = span;
        self.count += 1;
        self.summary |= span.summary();
    }

    pub fn extend(&mut self, other: &Self) {
        self.scalar |= other.scalar;
        other.spans().iter().for_each(|&span| self.push(span));
    }

    #[inline]
    pub fn spans(&self) -> &[Span] {
        &self.spans[..self.count.into()]
    }

    #[inline]
    pub fn meets(&self, other: &Touched) -> bool {
        self.scalar & other.scalar != 0 || self.meets_in_vectors(other)
    }

    #[inline]
    pub fn meets_in_vectors(&self, other: &Touched) -> bool {
        self.summary & other.summary != 0 && other.spans().iter().any(|&span| self.meets_span(span))
    }

    #[inline]
    pub fn meets_span(&self, span: Span) -> bool {
        self.spans().iter().any(|own| own.meets(span))
    }
}

/// Any set of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet {
    pub scalar: u128,
    /// The union of the words of `vector`, which is the set's summary.
    summary: u64,
    /// The last word takes what a span that ends with the last AGPR carries out: nothing.
    vector: [u64; 9],
}

impl RegSet {
    pub const NONE: RegSet = RegSet { scalar: 0, summary: 0, vector: [0; 9] };
    pub const ALL: RegSet = RegSet { scalar: !0, summary: !0, vector: [!0; 9] };

    pub fn of(touched: &Touched) -> RegSet {
        let mut set = RegSet::NONE;
        set.insert(touched);
        set
    }

    #[inline]
    pub fn insert(&mut self, touched: &Touched) {
        self.scalar |= touched.scalar;
        touched.spans().iter().for_each(|&span| self.insert_span(span));
    }

    #[inline]
    pub fn insert_span(&mut self, span: Span) {
        let (word, [low, high]) = Self::words(span);
        self.vector[word] |= low;
        self.vector[word + 1] |= high;
        self.summary |= low | high;
    }

    /// The first word that a span lies in, and its bits there and in the next.
    #[inline]
    fn words(span: Span) -> (usize, [u64; 2]) {
        let first = span.range().start;
        let low = span.ones() << (first % 64);
        (usize::from(first / 64 % 8), [low, span.summary() ^ low])
    }

    pub fn is_empty(&self) -> bool {
        self.scalar == 0 && self.summary == 0
    }

    #[inline]
    pub fn meets(&self, touched: &Touched) -> bool {
        self.scalar & touched.scalar != 0 || self.meets_in_vectors(touched)
    }

    #[inline]
    pub fn meets_in_vectors(&self, touched: &Touched) -> bool {
        self.summary & touched.summary != 0 && touched.spans().iter().any(|&span| self.meets_span(span))
    }

    #[inline]
    pub fn meets_span(&self, span: Span) -> bool {
        let (word, [low, high]) = Self::words(span);
        self.vector[word] & low | self.vector[word + 1] & high != 0
    }

    pub fn without(&self, other: &RegSet) -> RegSet {
        let vector = std::array::from_fn(|word| self.vector[word] & !other.vector[word]);
        RegSet { scalar: self.scalar & !other.scalar, summary: vector.iter().fold(0, |all, word| all | word), vector }
    }

    pub fn vector_count(&self) -> u32 {
        self.vector.iter().map(|word| word.count_ones()).sum()
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    fn bitor(mut self, other: RegSet) -> RegSet {
        self.scalar |= other.scalar;
        if other.summary != 0 {
            self.summary |= other.summary;
            self.vector.iter_mut().zip(&other.vector).for_each(|(own, other)| *own |= other);
        }
        self
    }
}
