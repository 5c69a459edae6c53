//! Matrix products and transposing loads, in which the lanes of a wave hold one matrix between them.

use super::elements::{SIGNED_LIMITS, field, number, set_field, sum_of_products, whole_sum};
use super::lanes;
use super::step::MOST_BYTES;
use super::wave::Runner;
use crate::{Element, Layout, Node, Product, Result, Space};

/// A lane, and the number of an element among those that it holds.
type Place = (usize, usize);

/// Where element `k` of row `line` of A lies, or that of column `line` of B.
fn factor_place(product: Product, element: Element, wave: usize, block: usize, line: usize, k: usize) -> Place {
    let (side, depth) = (usize::from(product.m), usize::from(product.k));
    let group = side * usize::from(product.blocks);
    let run = match product.layout {
        Layout::Rdna3 => depth,
        Layout::Cdna if product.mixes_widths() && element.bits() == 8 => 16,
        Layout::Cdna => depth * group / wave,
        Layout::Rdna4 => (depth * group / wave).max(32 / element.bits() as usize),
    };
    let (runs, groups) = (k / run, wave / group);
    (runs % groups * group + block * side + line, runs / groups * run + k % run)
}

/// The lane whose part of B stands in for that of `lane`.
fn with_blgp(blgp: u8, lane: usize) -> usize {
    match blgp {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * usize::from(blgp - 4),
    }
}

fn sum_place(product: Product, wave: usize, block: usize, row: usize, column: usize) -> Place {
    let (side, groups) = (usize::from(product.m), wave / usize::from(product.n));
    let (group, index) = match product.layout {
        Layout::Rdna3 if product.c.bits() == 16 => (row % groups, row / groups * 2 + usize::from(product.high)),
        Layout::Rdna3 => (row % groups, row / groups),
        Layout::Rdna4 if wave == 32 => (row / 8, row % 8),
        Layout::Rdna4 => (row / 4 % 2 * 2 + row / 8, row % 4),
        Layout::Cdna if product.c == Element::F64 && side == 4 => (4 * row + block, 0),
        Layout::Cdna => {
            let (run, row) = (if product.c == Element::F64 { 1 } else { 4 }, block * side + row);
            (row / run % groups, row / run / groups * run + row % run)
        }
    };
    (group * side + column, index)
}

impl Runner<'_, '_, '_> {
    pub(super) fn multiply(&mut self, node: &Node, product: Product, result: usize, args: [usize; 5]) -> Result<()> {
        let (wave, needed) = (self.machine.launch.wave_size as usize, product.wave_size(node.ty));
        if wave != needed as usize {
            return Err(self.fault(self.first_lane(), &format!("this `mma` is for waves of {needed}, not {wave}")));
        }
        let held = |at: usize, lane: usize| {
            (self.active >> lane & 1 == 1).then(|| self.pack(args[at], lane, self.function.ty(node.args[at])))
        };
        let [a, b, mut sums] = [0, 1, 2].map(|at| (0..wave).map(|lane| held(at, lane)).collect::<Vec<_>>());
        let read = |lanes: &[Option<[u8; MOST_BYTES]>], element: Element, (lane, index): Place| {
            let code = |lane: usize| Some(field(&lanes[lane].as_ref()?[..], index, element.bits()));
            let agree =
                product.layout != Layout::Rdna3 || (lane..wave).step_by(16).all(|copy| code(copy) == code(lane));
            code(lane).filter(|_| agree).map(|code| number(element, code))
        };
        let (side, bits, mut is_open) = (usize::from(product.m), product.c.bits(), false);
        for block in 0..usize::from(product.blocks) {
            let shared = (block >> product.cbsz << product.cbsz) + usize::from(product.abid);
            let line_of_a = |row, k| read(&a, product.a, factor_place(product, product.a, wave, shared, row, k));
            let line_of_b = |column, k| {
                let (lane, index) = factor_place(product, product.b, wave, block, column, k);
                read(&b, product.b, (with_blgp(product.blgp, lane), index))
            };
            let lines = |element: &dyn Fn(usize, usize) -> Option<f64>| -> Vec<Option<Vec<f64>>> {
                (0..side).map(|line| (0..product.k.into()).map(|k| element(line, k)).collect()).collect()
            };
            let (rows, columns) = (lines(&line_of_a), lines(&line_of_b));
            for (row, column) in (0..side * side).map(|at| (at / side, at % side)) {
                let (lane, index) = sum_place(product, wave, block, row, column);
                let Some(bytes) = &mut sums[lane] else { continue };
                let code = if let (Some(row), Some(column)) = (&rows[row], &columns[column]) {
                    let start = number(product.c, field(bytes, index, bits));
                    let pairs = row.iter().copied().zip(column.iter().copied());
                    match product.c.float_type() {
                        Some(ty) => sum_of_products(ty, start, pairs),
                        None => whole_sum(start, pairs, product.clamp.then_some(SIGNED_LIMITS)),
                    }
                } else {
                    is_open = true;
                    self.machine.noise()
                };
                set_field(bytes, index, bits, code);
            }
        }
        if is_open {
            self.note_unspecified(self.first_lane(), "part of a factor is in an inactive lane, or its copies differ");
        }
        for (lane, bytes) in sums.iter().enumerate() {
            bytes.iter().for_each(|bytes| self.unpack(result, lane, node.ty, bytes));
        }
        Ok(())
    }

    pub(super) fn load_transposed(&mut self, node: &Node, bits: u32, result: usize, pointer: usize) -> Result<()> {
        let space = self.function.ty(node.args[0]).space().unwrap_or(Space::Global);
        let (group, count) = (if space == Space::Local { 16 } else { 8 }, (node.ty.bits() / bits) as usize);
        if self.active.count_ones() != self.machine.launch.wave_size {
            return Err(self.fault(self.first_lane(), "a transposing load needs every lane of the wave"));
        }
        let mut loaded = [[0; 16]; 64];
        for lane in lanes(self.active) {
            self.read(lane, (space, self.get(pointer, lane)), &mut loaded[lane][..node.ty.bytes() as usize])?;
        }
        for lane in lanes(self.active) {
            let mut column = [0; 16];
            for row in 0..count {
                let at = row * group + lane % group;
                set_field(&mut column, row, bits, field(&loaded[lane - lane % group + at / count], at % count, bits));
            }
            self.unpack(result, lane, node.ty, &column);
        }
        Ok(())
    }
}
