//! Integer matrix products, which have one result. Their operands are tuples of up to 32 registers.

use amdc_ir::{Element, Layout, Product, Type};
use amdc_isa::Target;

use super::{Facts, Generator, Place};

/// Registers beside a product's own: for its addresses, and for what the allocator sets aside.
const SPARE_REGISTERS: u32 = 8;

fn all_products() -> Vec<Product> {
    use Element::{I4, I8, I32, U4, U8};
    let mut all = Vec::new();
    for layout in [Layout::Cdna, Layout::Rdna3, Layout::Rdna4] {
        for (side, blocks) in [(32, 1), (32, 2), (16, 1), (16, 4), (4, 16)] {
            for [a, b] in [[I8, I8], [I8, U8], [U8, I8], [U8, U8], [I4, I4], [I4, U4], [U4, I4], [U4, U4]] {
                all.extend([4, 8, 16, 32, 64].map(|depth| {
                    let mut product = Product::new(layout, [side, side, depth], [a, b, I32]);
                    product.blocks = blocks;
                    product
                }));
            }
        }
    }
    all.retain(|product| product.check().is_ok());
    all
}

/// The products that `target` has.
pub(super) fn products_of(target: Target) -> Vec<Product> {
    all_products().into_iter().filter(|product| product.is_on(target.name())).collect()
}

fn tuple(bits: u32) -> Type {
    if bits > 32 * Type::MAX_LANES { Type::I64.with_lanes(bits / 64) } else { Type::I32.with_lanes(bits / 32) }
}

impl Generator {
    /// Whether every lane of a full wave is here.
    pub(super) fn may_multiply(&self) -> bool {
        !self.products.is_empty() && !self.place.diverged && !self.has_returned
    }

    /// A few sums, which products add to among other statements, mostly in a loop.
    pub(super) fn matrix_statement(&mut self) {
        self.uniform = false;
        let products = if self.chance(5) { all_products() } else { self.products.clone() };
        let product = self.pick(&products);
        let lanes = if product.layout == Layout::Cdna { 64 } else { self.wave_lanes };
        let types = product.operand_bits(lanes).map(tuple);
        let [a, b, sum] = types.map(|ty| ty.bits() / 32);
        self.least_vgprs = self.least_vgprs.max((a + b + 2 * sum + SPARE_REGISTERS).next_multiple_of(8));
        let sums: Vec<_> = (0..self.pick(&[1, 1, 2, 2, 3, 5])).map(|_| self.value_name(types[2])).collect();
        for sum in &sums {
            let start = if self.chance(30) { format!("{}(0)", types[2]) } else { self.operand(types[2], 0).name };
            self.line(format!("var {sum} = {start}"));
        }
        let (mut place, counter) =
            (Place { depth: self.place.depth + 1, in_loop: false, must_stay: true, ..self.place }, self.fresh("step"));
        let bound = format!("(and (broadcast_first {}), 3)", self.operand(Type::I32, 0).name);
        // Waves may go round a different number of times, so there can be no barrier.
        place.no_barrier = true;
        let opening = match self.rng.u8(..5) {
            _ if place.loops >= 2 => "if true".to_owned(),
            0 => self.choose(&format!("if <true|{bound} != 0>")),
            _ => {
                place.loops += 1;
                self.choose(&format!(
                    "for {counter} in 0..<2|3|{bound}|{bound} + 1><|| no_unroll| try_unroll| unroll(2)>"
                ))
            }
        };
        self.line(opening + " {");
        self.scope(place, |this| {
            for number in 0..sums.len() + this.rng.usize(..3) {
                let from = if this.chance(85) { number % sums.len() } else { this.rng.usize(..sums.len()) };
                this.multiply(product, types, &sums[number % sums.len()], &sums[from]);
                let count = this.rng.u32(..2);
                this.statements(count);
            }
        });
        self.line("}");
        for sum in sums {
            self.declare(sum, types[2], Facts { uniform: false, ..Facts::CONSTANT });
        }
    }

    fn multiply(&mut self, mut product: Product, [a, b, sum]: [Type; 3], to: &str, from: &str) {
        if self.chance(30) && product.layout == Layout::Cdna {
            product.cbsz = self.rng.u8(..=product.blocks.ilog2() as u8);
            (product.abid, product.blgp) = (self.rng.u8(..1 << product.cbsz), self.rng.u8(..8));
            // The deepest products have no `blgp`.
            product.blgp *= u8::from(product.check().is_ok());
        }
        product.clamp = product.layout != Layout::Cdna && self.chance(25);
        let [a, b] = [a, b].map(|ty| {
            let factor = self.operand(ty, 1).name;
            if product.layout == Layout::Rdna3 { format!("(shuffle {factor}, (and lane_id, 15))") } else { factor }
        });
        self.line(format!(
            "if has_mma {product} {{ {to} = mma {product} {a}, {b}, {from} }} else {{ {to} = not {from} }}"
        ));
        // The vector unit reads or changes a part of the tuple between two products.
        let (lane, index) = (sum.lane(), self.rng.u32(..sum.lanes()));
        match self.rng.u8(..8) {
            0 => drop(self.define(lane, Facts { uniform: false, ..Facts::CONSTANT }, format!("{to}[{index}]"))),
            1 => {
                let (value, operator) = (self.operand(lane, 1).name, self.choose("<=|+=>"));
                self.line(format!("{to}[{index}] {operator} {value}"));
            }
            2 => {
                let condition = self.operand(Type::BOOL, 1).name;
                self.line(format!("if {condition} {{ {to} = xor {to}, {index} }}"));
            }
            _ => {}
        }
    }
}
