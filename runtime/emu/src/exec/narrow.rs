//! The conversions and dot products of floats of at most eight bits.

use amdc_isa::{Conversion, Element, Flags, Form, Op, Type};

use super::{Context, unsupported};
use crate::alu::low_bits;
use crate::fault::Outcome;
use crate::float::narrow::Narrow;
use crate::float::{Format, scale};
use crate::wave::{Mode, lanes};

fn wide_format(element: Element) -> Format {
    match element {
        Element::F16 => Format::F16,
        Element::Bf16 => Format::Bf16,
        _ => Format::F32,
    }
}

impl Context<'_> {
    pub(super) fn narrow_conversion(&mut self, conversion: Conversion) -> Outcome {
        let (inst, narrows) = (&self.step.inst, conversion.narrows());
        let (small, large) = if narrows { (conversion.to, conversion.from) } else { (conversion.from, conversion.to) };
        let plain = !matches!(inst.form, Form::Dpp | Form::Vop3Dpp);
        let Some(narrow) = Narrow::of(small, self.hardware.target).filter(|_| plain) else { return unsupported() };
        let (wide, first) = (wide_format(large), self.field(conversion) * conversion.field_bits());
        let (last, saturates) = (inst.op.info().source_count() - 1, self.wave.mode.has(Mode::FP16_OVERFLOW));
        for lane in lanes(self.exec()) {
            let power = match Format::F32.exponent(self.element(last - usize::from(narrows), 0, lane)) {
                _ if !conversion.scaled => 1.0,
                255 => f64::NAN,
                exponent => scale(1.0, exponent - 127),
            };
            let mut result = 0;
            for index in 0..u32::from(conversion.count) {
                if !narrows {
                    let bits = self.element(0, 0, lane) >> (first + index * small.bits());
                    result |= wide.bits(narrow.value(bits as u32) * power) << (index * large.bits());
                    continue;
                }
                let mut bits = if wide == Format::F32 {
                    self.element(index as usize, 0, lane)
                } else {
                    self.element(0, index, lane)
                };
                if conversion.stochastic && wide.value(bits).is_finite() {
                    // The random bits lie under those that are kept, and a carry out of them rounds up.
                    bits += self.element(1, 0, lane) >> (32 - wide.fraction_bits() + narrow.fraction_bits);
                }
                let rounded = narrow.bits(wide.value(bits) / power, !conversion.stochastic, saturates);
                result |= u64::from(rounded) << (first + index * small.bits());
            }
            if narrows {
                result |= self.element(last, 0, lane) & !(low_bits(conversion.field_bits()) << first);
            }
            self.set_data(lane, [result as u32, (result >> 32) as u32]);
        }
        Ok(())
    }

    /// Which byte or half of its register a conversion reads or writes.
    fn field(&self, conversion: Conversion) -> u32 {
        let mods = &self.step.inst.mods;
        let op_sel = u32::from(mods.op_sel);
        match (conversion.narrows(), conversion.field_bits()) {
            (_, bits) if self.step.inst.form == Form::Sdwa => mods.src_sel[0].field().0 / bits,
            (true, 16) => op_sel >> 3,
            (true, _) => op_sel >> 2,
            (false, 16) => op_sel & 1,
            _ if conversion.scaled => op_sel & 3,
            _ => (op_sel & 1) << 1 | op_sel >> 1 & 1,
        }
    }

    /// One lane's source, or one `half` of a packed one, with its sign modifiers applied.
    fn element(&self, index: usize, half: u32, lane: usize) -> u64 {
        let (inst, bits) = (&self.step.inst, self.wave.lane(self.step.operands.srcs[index], lane));
        let (ty, dot) = (inst.op.info().srcs[index], inst.op.info().has(Flags::DOT));
        let width = if matches!(ty, Type::F16x2 | Type::Bf16x2) { 16 } else { 32 };
        let sign = |mask: u8| u64::from(mask >> index & 1) << (width - 1);
        bits >> (width * half) & low_bits(width) & !sign(if dot { inst.mods.neg_hi } else { inst.mods.abs })
            ^ sign(inst.mods.neg)
    }

    /// `v_dot4_f32_*`, which adds one product at a time.
    pub(super) fn narrow_dot(&mut self) -> Outcome {
        let elements = match self.step.inst.op {
            Op::v_dot4_f32_fp8_fp8 => [Element::Fp8, Element::Fp8],
            Op::v_dot4_f32_fp8_bf8 => [Element::Fp8, Element::Bf8],
            Op::v_dot4_f32_bf8_fp8 => [Element::Bf8, Element::Fp8],
            Op::v_dot4_f32_bf8_bf8 => [Element::Bf8, Element::Bf8],
            _ => return unsupported(),
        };
        let [Some(a), Some(b)] = elements.map(|element| Narrow::of(element, self.hardware.target)) else {
            return unsupported();
        };
        for lane in lanes(self.exec()) {
            let [x, y] = [0, 1].map(|index| (self.element(index, 0, lane) as u32).to_le_bytes());
            let products = x.into_iter().zip(y).map(|(x, y)| a.value(x.into()) * b.value(y.into()));
            let add = |sum: u64, product: f64| Format::F32.bits(Format::F32.value(sum) + product);
            self.set_data(lane, [products.fold(self.element(2, 0, lane), add) as u32]);
        }
        Ok(())
    }
}
