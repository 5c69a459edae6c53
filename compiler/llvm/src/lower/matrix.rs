//! `llvm.amdgcn.mfma.*` and `llvm.amdgcn.wmma.*`.

use amdc_ir::{Element, Layout, Op, Product, Result, Scalar, Type, Value};

use super::{Builder, Call, Family, Operand};
use crate::types::Ty;

/// The types of an `f8f6f4` product, by their numbers.
pub(crate) const SMALL_FLOATS: [Element; 5] = [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4];

/// The `32x32x8` in a name, and all that follows it.
fn shape(name: &str) -> Option<([u8; 3], &str)> {
    let (sides, rest) = name.split_at(name.find('x')?);
    let (n, rest) = rest[1..].split_once('x')?;
    let (k, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    Some(([sides.rsplit('.').next()?.parse().ok()?, n.parse().ok()?, k.parse().ok()?], rest))
}

/// The elements of an operand, where its type tells. Older intrinsics spell `bfloat` as `i16`.
fn element_of(operand: Operand) -> Option<Element> {
    Some(match operand.ty.lane().single()?.scalar() {
        Scalar::F64 => Element::F64,
        Scalar::F32 => Element::F32,
        Scalar::F16 => Element::F16,
        Scalar::Bf16 | Scalar::I16 => Element::Bf16,
        Scalar::I32 => Element::I32,
        _ => return None,
    })
}

/// The two floats of 8 bits that end a name.
pub(super) fn fp8_pair(suffix: &str, dialect: &str) -> Option<[Element; 2]> {
    let (a, b) = suffix.strip_prefix('.')?.split_once('.')?;
    let named = |name| Element::from_name(&format!("{name}{dialect}")).filter(|element| element.is_fp8());
    Some([named(a)?, named(b)?])
}

impl Builder {
    pub(super) fn matrix_intrinsic(&mut self, call: Call) -> Result<Option<Value>> {
        let Some((sizes, suffix)) = str::from_utf8(call.name).ok().and_then(shape) else { return Ok(None) };
        let is_dialect_open = !matches!(self.origin.family, Some(Family::Cdna3 | Family::Cdna4));
        if call.name.starts_with(b"mfma.f32") && fp8_pair(suffix, "").is_some() && is_dialect_open {
            return self.refuse(super::fp8::NO_DIALECT);
        }
        let read = if call.name.starts_with(b"wmma") { Self::wmma } else { Self::mfma };
        let Some((product, [a, b, c])) = read(self, call, sizes, suffix) else { return Ok(None) };
        product.check().or_else(|cause| self.refuse(cause))?;
        let sum_bits = Type::I32.with_lanes(c.ty.bits() / 32);
        let wanted = product.operand_bits(product.wave_size(sum_bits));
        // Floats of fewer than 8 bits may come in registers enough for 8.
        let fits = |(operand, bits): (&Operand, u32)| {
            let is_padded = product.mixes_widths() && operand.ty == Ty::Plain(Type::I32.with_lanes(8));
            operand.ty.bits() == bits || is_padded && bits < 256
        };
        if c.ty != call.result || ![a, b, c].iter().zip(wanted).all(fits) {
            return Ok(None);
        }
        self.sees_waves = true;
        let args = [(a, wanted[0]), (b, wanted[1]), (c, wanted[2])].map(|(operand, bits)| self.packed(operand, bits));
        let sum = self.op(Op::Mma(product), self.ty(args[2]), &args);
        if c.ty.single().is_some() {
            return Ok(Some(sum));
        }
        let pair = c.ty.lane().single().unwrap_or(Type::I32).with_lanes(2);
        let mut lanes = Vec::new();
        for lane in self.lanes(Operand { value: sum, ty: Ty::Plain(self.ty(sum)) }) {
            let value = self.op(Op::Bitcast, pair, &[lane]);
            lanes.extend(self.lanes(Operand { value, ty: Ty::Plain(pair) }));
        }
        Ok(Some(self.vector(&lanes)))
    }

    pub(super) fn load_transposed(&mut self, call: Call) -> Option<Value> {
        let (&[pointer], Some(ty)) = (call.args, call.result.single()) else { return None };
        let bits = match (call.name, ty.bits()) {
            (b"ds.read.tr4", 64) => 4,
            (b"ds.read.tr8", 64) => 8,
            (b"ds.read.tr16", 64) => 16,
            // Smaller results are those of waves of 64.
            (b"global.load.tr", 64) if ty.lane_bits() == 32 => 8,
            (b"global.load.tr", 128) => 16,
            _ => return None,
        };
        self.sees_waves = true;
        Some(self.op(Op::LoadTransposed(bits), ty, &[pointer.value]))
    }

    /// The first `bits` of an operand as one value. Its lanes go in pairs if it has too many.
    fn packed(&mut self, operand: Operand, bits: u32) -> Value {
        if operand.ty.single().is_some_and(|ty| ty.bits() == bits) {
            return operand.value;
        }
        let mut lanes = self.lanes(operand);
        lanes.truncate((bits / operand.ty.lane_bits()) as usize);
        if let Ty::Long(..) = operand.ty {
            let join = |pair: &[Value]| {
                let pair = self.vector(pair);
                self.op(Op::Bitcast, Type::I64, &[pair])
            };
            lanes = lanes.chunks(2).map(join).collect();
        }
        self.vector(&lanes)
    }

    fn small_number(&self, operand: &Operand) -> Option<u8> {
        self.function.as_const(operand.value)?.try_into().ok()
    }

    fn mfma(&mut self, call: Call, sizes: [u8; 3], suffix: &str) -> Option<(Product, [Operand; 3])> {
        let (operands, numbers) = call.args.split_first_chunk::<3>()?;
        let (mut operands, sum) = (*operands, element_of(operands[2])?);
        let numbers: Vec<u8> = numbers.iter().map(|number| self.small_number(number)).collect::<Option<_>>()?;
        let dialect = if self.origin.family == Some(Family::Cdna3) { "_fnuz" } else { "" };
        let ([a, b], [cbsz, abid, mut blgp]) = match numbers[..] {
            // With no scales, this is the plain instruction.
            [a, b, _, 0, _, 0] => ([*SMALL_FLOATS.get(usize::from(a))?, *SMALL_FLOATS.get(usize::from(b))?], [0; 3]),
            [cbsz, abid, blgp] => {
                let elements = match fp8_pair(suffix, dialect) {
                    Some(pair) => pair,
                    None if sum.is_int() => [Element::I8; 2],
                    None if suffix == ".xf32" => [Element::Xf32; 2],
                    None => [element_of(operands[0])?; 2],
                };
                (elements, [cbsz, abid, blgp])
            }
            _ => return None,
        };
        if a == Element::F64 && blgp < 8 && matches!(self.origin.family, Some(Family::Cdna3 | Family::Cdna4)) {
            for (_, operand) in (0..).zip(&mut operands).filter(|(bit, _)| blgp >> bit & 1 == 1) {
                operand.value = self.unary(Op::Fneg, operand.value);
            }
            blgp = 0;
        }
        let mut product = Product::new(Layout::Cdna, sizes, [a, b, sum]);
        let blocks = (64 * operands[2].ty.lanes()).checked_div(u32::from(sizes[0]) * u32::from(sizes[1]))?;
        (product.blocks, product.cbsz, product.abid, product.blgp) = (blocks.try_into().ok()?, cbsz, abid, blgp);
        Some((product, operands))
    }

    fn wmma(&mut self, call: Call, sizes: [u8; 3], suffix: &str) -> Option<(Product, [Operand; 3])> {
        let is_set = |flag: &Operand| self.small_number(flag).map(|flag| flag != 0);
        let (mut clamp, mut high) = (false, false);
        let ([a, b], operands) = match (suffix, call.args) {
            (".iu8" | ".iu4", &[a_signed, a, b_signed, b, c, saturates]) => {
                let kinds = if suffix == ".iu8" { [Element::U8, Element::I8] } else { [Element::U4, Element::I4] };
                clamp = is_set(&saturates)?;
                ([is_set(&a_signed)?, is_set(&b_signed)?].map(|signed| kinds[usize::from(signed)]), [a, b, c])
            }
            (_, &[a, b, c]) => (fp8_pair(suffix, "").or(element_of(a).map(|element| [element; 2]))?, [a, b, c]),
            (_, &[a, b, c, upper]) => {
                high = is_set(&upper)?;
                ([element_of(a)?; 2], [a, b, c])
            }
            _ => return None,
        };
        // Only gfx11 gives each lane a whole row.
        let is_repeated = operands[0].ty.bits() == u32::from(sizes[2]) * a.bits();
        let layout = if is_repeated { Layout::Rdna3 } else { Layout::Rdna4 };
        let mut product = Product::new(layout, sizes, [a, b, element_of(operands[2])?]);
        (product.clamp, product.high) = (clamp, high);
        Some((product, operands))
    }
}
