//! `s.setreg`. The IR has one float mode for a whole kernel, so a change of mode must come before all that it affects.

use amdc_ir::{Denormals, FloatMode, Function, Op, Result, Value};

use super::{Builder, low_mask};

/// The number of the mode register, and its fields. Rounding, in the lowest four bits, is always 0: to nearest even.
const MODE: u64 = 1;
const F32_DENORMALS: u32 = 4;
const F16_F64_DENORMALS: u32 = 6;
const FP16_OVFL: u32 = 23;
const KNOWN_FIELDS: u64 = 0xff | 1 << FP16_OVFL;

/// In the order of their codes.
const DENORMALS: [Denormals; 4] = [Denormals::Flush, Denormals::FlushOutputs, Denormals::FlushInputs, Denormals::Keep];

impl Builder {
    pub(super) fn set_register(&mut self, operand: Value, new: Value) -> Result<Value> {
        let operand = self.function.as_const(operand).unwrap_or(0);
        let (register, offset, width) = (operand & 63, operand >> 6 & 31, (operand >> 11 & 31) + 1);
        let mask = low_mask(width as u32) << offset;
        let bits = self.function.as_const(new).map(|bits| bits << offset & mask);
        let Some(bits) = bits.filter(|bits| register == MODE && mask & !KNOWN_FIELDS == 0 && bits & 15 == 0) else {
            return self
                .refuse("`s.setreg` can only set the modes for denormals and for overflow of `half`, to constants");
        };
        let function = &self.function;
        let unchecked = function[Function::ENTRY].insts.iter().skip(self.before_floats);
        let is_late = self.block != Function::ENTRY || unchecked.clone().any(|&inst| may_follow_mode(function, inst));
        self.before_floats += if is_late { 0 } else { unchecked.len() };
        let Some(kernel) = &mut self.function.kernel else {
            return self.refuse("only a kernel can set the mode register, not a function that it calls");
        };
        let mode = FloatMode::default().with(&kernel.options);
        let code = |denormals| DENORMALS.iter().position(|&known| known == denormals).unwrap_or(3) as u64;
        let old = code(mode.f32) << F32_DENORMALS
            | code(mode.f16_f64) << F16_F64_DENORMALS
            | u64::from(mode.saturate_f16) << FP16_OVFL;
        let word = old & !mask | bits;
        if is_late && word != old {
            return self
                .refuse("a kernel can change the mode register only at its start, before it computes with floats");
        }
        let options = &mut kernel.options;
        for (field, option) in
            [(F32_DENORMALS, &mut options.f32_denormals), (F16_F64_DENORMALS, &mut options.f16_f64_denormals)]
        {
            if mask >> field & 3 != 0 {
                *option = Some(DENORMALS[(word >> field & 3) as usize]);
            }
        }
        if mask >> FP16_OVFL != 0 {
            options.saturate_f16 = Some(word >> FP16_OVFL != 0);
        }
        Ok(new)
    }
}

/// Whether an instruction may give another result in another mode.
fn may_follow_mode(function: &Function, inst: Value) -> bool {
    let node = &function[inst];
    match node.op {
        Op::Call(_) | Op::HardwareRegister(_) => true,
        Op::Load(_) | Op::Store(_) | Op::BufferLoad(_) | Op::BufferStore(_) | Op::Bitcast => false,
        Op::Select | Op::Vector | Op::Extract | Op::Insert => false,
        _ => node.ty.is_float() || node.args.iter().any(|&arg| function.ty(arg).is_float()),
    }
}
