//! MFMA and WMMA: the elements are gathered from the lanes, multiplied as plain matrices, and scattered again.
//!
//! Every lane takes part, whatever EXEC holds. Products of f32 and f64 are a chain of fused multiply-adds along k. For
//! the rest AMD does not say how sums are rounded: here they are kept in `f64`, and rounded once.

mod layout;

use amdc_isa::{Broadcast, Element, Inst, Matrix};

use crate::alu::{low_bits, sign_extend};
use crate::analyse::Operands;
use crate::fault::{Outcome, fault};
use crate::float::Format;
use crate::float::narrow::Narrow;
use crate::hardware::{Family, Hardware};
use crate::wave::{Place, Row, Wave};
use layout::{Home, Panel, lane_of_b};

/// The most elements that an operand has.
const ELEMENTS: usize = 2048;

/// Where an element is: its lane, and its first bit among that lane's registers of the operand.
#[derive(Clone, Copy)]
struct Slot {
    lane: u8,
    bit: u16,
}

enum Encoding {
    Float(Format),
    Xf32,
    /// The value of each bit pattern.
    Table(Box<[f64; 256]>),
    I32,
}

/// A, B or C.
struct Source {
    place: Place,
    bits: u32,
    encoding: Encoding,
    /// Panel by panel, and row by row.
    slots: Vec<Slot>,
    /// The sign bit, if it is cleared.
    cleared: u64,
    /// What is flipped then, in the low and the high half of a register.
    flipped: [u64; 2],
}

/// How one matrix instruction is run, worked out when it is decoded.
pub(crate) struct Product {
    matrix: Matrix,
    sources: [Source; 3],
    result: usize,
    /// The rows of a panel.
    rows: usize,
    clamp: bool,
}

impl Product {
    pub fn new(inst: &Inst, operands: &Operands, hardware: &Hardware) -> Outcome<Option<Box<Self>>> {
        let (Some(named), Place::Rows(result, _)) = (inst.op.matrix(), operands.defs[0]) else { return Ok(None) };
        let (matrix, mods) = (named.resolved(&inst.mods).unwrap_or(named), &inst.mods);
        let broadcasts = !matches!(named.a, Element::F8F6F4 | Element::F64);
        let Broadcast { cbsz, abid, blgp } = Broadcast::from_imm(if broadcasts { mods.imm } else { 0 });
        if 1 << cbsz > matrix.blocks || abid >> cbsz != 0 {
            return fault!(Unsupported, "cbsz:{cbsz} abid:{abid} has no meaning with {} blocks", matrix.blocks);
        }
        let (panels, rows) = Panel::count_and_rows(matrix, hardware);
        let (columns, depth) = (usize::from(matrix.n), usize::from(matrix.k));
        let source = |index: usize,
                      element,
                      [height, width]: [usize; 2],
                      home: &dyn Fn(Panel, usize, usize) -> Home| {
            let mut source = Source::new(inst, index, element, operands.srcs[index], hardware);
            // gfx11 gives each 16-bit result a register, of which `op_sel` picks the half.
            let (step, first) = match index == 2 && hardware.family == Family::Rdna3 {
                true => (32, 4 * usize::from(mods.op_sel & 4)),
                false => (element.bits() as usize, 0),
            };
            for (panel, row) in (0..panels).flat_map(|index| (0..height).map(move |row| (index, row))) {
                let homes = (0..width).map(|column| home(Panel { matrix, hardware, index: panel }, row, column));
                source.slots.extend(homes.map(|(lane, at)| Slot { lane: lane as u8, bit: (first + at * step) as u16 }));
            }
            source
        };
        let shared = |index: usize| index >> cbsz << cbsz | usize::from(abid);
        let sources = [
            source(0, matrix.a, [rows, depth], &|panel, row, k| {
                Panel { index: shared(panel.index), ..panel }.a(row, k)
            }),
            source(1, matrix.b, [depth, columns], &|panel, k, column| {
                let (lane, number) = panel.b(k, column);
                (lane_of_b(blgp, lane), number)
            }),
            source(2, matrix.c, [rows, columns], &|panel, row, column| panel.result(row, column)),
        ];
        Ok(Some(Box::new(Self { matrix, sources, result: result.into(), rows, clamp: mods.clamp })))
    }

    pub fn run(&self, wave: &mut Wave, room: &mut Vec<f64>) {
        room.resize(3 * ELEMENTS, 0.0);
        let [a, b, c] = room.as_chunks_mut::<ELEMENTS>().0 else { return };
        let is_single = self.matrix.a == Element::F32;
        for (source, values) in self.sources.iter().zip([&mut *a, &mut *b, &mut *c]) {
            source.gather(&wave.vgprs, values, is_single && wave.mode.flushes_operands(Format::F32));
        }
        match self.matrix.a {
            Element::F64 => self.multiply(a, b, c, f64::mul_add),
            Element::F32 => self.multiply(a, b, c, |a, b, c| (a as f32).mul_add(b as f32, c as f32).into()),
            _ => self.multiply(a, b, c, |a, b, c| a * b + c),
        }
        let flushes = is_single && wave.mode.flushes_results(Format::F32);
        let (addend, rows) = (&self.sources[2], &mut wave.vgprs[self.result..]);
        for (&Slot { lane, bit }, &sum) in addend.slots.iter().zip(&*c) {
            let bits = match addend.encoding {
                Encoding::Float(format) if flushes => format.flush(format.bits(sum)),
                Encoding::Float(format) => format.bits(sum),
                _ if self.clamp => sum as i32 as u64,
                _ => sum as i64 as u64,
            };
            let (row, lane) = (usize::from(bit / 32), usize::from(lane));
            let kept = if addend.bits == 16 { rows[row][lane] & !(0xffff << (bit % 32)) } else { 0 };
            rows[row][lane] = kept | (bits as u32) << (bit % 32);
            if addend.bits == 64 {
                rows[row + 1][lane] = (bits >> 32) as u32;
            }
        }
    }

    #[inline(always)]
    fn multiply(&self, a: &[f64], b: &[f64], c: &mut [f64], multiply_add: impl Fn(f64, f64, f64) -> f64) {
        let (columns, depth) = (usize::from(self.matrix.n), usize::from(self.matrix.k));
        let sums = c[..self.sources[2].slots.len()].chunks_exact_mut(columns);
        for (row, (sums, a)) in sums.zip(a.chunks_exact(depth)).enumerate() {
            for (&a, b) in a.iter().zip(b[row / self.rows * depth * columns..].chunks_exact(columns)) {
                sums.iter_mut().zip(b).for_each(|(sum, &b)| *sum = multiply_add(a, b, *sum));
            }
        }
    }
}

impl Source {
    /// Source `index`, so far without slots.
    fn new(inst: &Inst, index: usize, element: Element, place: Place, hardware: &Hardware) -> Self {
        let (bits, is_set) = (element.bits(), |mask: u8| mask >> index & 1 != 0);
        let table = |value: &dyn Fn(u32) -> f64| Encoding::Table(Box::new(std::array::from_fn(|at| value(at as u32))));
        let encoding = match (element, Narrow::of(element, hardware.target)) {
            (_, Some(narrow)) => table(&|at| narrow.value(at)),
            (Element::F64, _) => Encoding::Float(Format::F64),
            (Element::F32, _) => Encoding::Float(Format::F32),
            (Element::F16, _) => Encoding::Float(Format::F16),
            (Element::Bf16, _) => Encoding::Float(Format::Bf16),
            (Element::Xf32, _) => Encoding::Xf32,
            (Element::I32, _) => Encoding::I32,
            _ if hardware.is_rdna() && !is_set(inst.mods.neg) => table(&f64::from),
            _ => table(&|at| sign_extend(at.into(), bits) as i64 as f64),
        };
        let sign = |mask: u8| u64::from(is_set(mask) && !element.is_integer()) << (bits - 1);
        let (low, high) = (sign(inst.mods.neg), sign(inst.mods.neg_hi));
        let (cleared, flipped) = if index == 2 { (high, [low, low]) } else { (0, [low, high]) };
        let constant = inst.op.matrix().and_then(|matrix| inst.srcs[index].value(matrix.constant_type()));
        Self { place: constant.map_or(place, Place::Constant), bits, encoding, slots: Vec::new(), cleared, flipped }
    }

    fn gather(&self, file: &[Row], values: &mut [f64], flushes: bool) {
        match &self.encoding {
            Encoding::Float(Format::F32) if flushes => {
                self.fill(file, values, |x| Format::F32.value(Format::F32.flush(x)))
            }
            Encoding::Float(Format::F32) => self.fill(file, values, |bits| Format::F32.value(bits)),
            Encoding::Float(format) => self.fill(file, values, |bits| format.value(bits)),
            Encoding::Xf32 => self.fill(file, values, |bits| {
                Format::F32.value(if Format::F32.is_nan(bits) { bits } else { bits & !low_bits(13) })
            }),
            Encoding::Table(table) => self.fill(file, values, |bits| table[usize::from(bits as u8)]),
            Encoding::I32 => self.fill(file, values, |bits| f64::from(bits as i32)),
        }
    }

    #[inline(always)]
    fn fill(&self, file: &[Row], values: &mut [f64], value: impl Fn(u64) -> f64) {
        let kept = low_bits(self.bits) & !self.cleared;
        let first = match self.place {
            Place::Rows(first, _) => usize::from(first),
            Place::Constant(bits) => return values[..self.slots.len()].fill(value(bits & kept ^ self.flipped[0])),
            _ => return,
        };
        for (&Slot { lane, bit }, into) in self.slots.iter().zip(values) {
            let (row, lane, shift) = (first + usize::from(bit / 32), usize::from(lane % 64), u32::from(bit % 32));
            let above = if shift + self.bits > 32 { u64::from(file[row + 1][lane]) << 32 } else { 0 };
            let bits = (above | u64::from(file[row][lane])) >> shift;
            *into = value(bits & kept ^ self.flipped[shift as usize / 16]);
        }
    }
}
