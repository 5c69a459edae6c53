//! How one arithmetic instruction is run, worked out when it is decoded.

use amdc_isa::{Cond, Flags, Form, Inst, Kind, Mods, Omod, Op, Type, Unit};
use smallvec::SmallVec;

use super::operands::{Destination, Element, Source};
use super::{Column, Denormals, Lanes, Meaning, dpp, integer, low_bits, real, sign_extend};
use crate::analyse::Operands;
use crate::effects::{EXEC, VCC};
use crate::fault::{Outcome, fault};
use crate::float::{Format, NanRule, Rounding};
use crate::hardware::{Family, Hardware};
use crate::wave::{Mode, Place, Wave};

/// The rows that relative addressing adds to sources 0 to 2 and to the result.
pub(crate) type Relative = [usize; 4];

type Sources = SmallVec<[Source; 3]>;

pub(crate) struct Plan {
    meaning: Meaning,
    mods: Mods,
    condition: Cond,
    /// What the low lane of a packed instruction reads, or the only lane of another.
    low: Sources,
    /// What the high lane reads. In a dot product, the other halves of the factors.
    high: Sources,
    /// The kernel runs once for each lane of a pair.
    packed: bool,
    /// f16 sources are widened to f32.
    mixed: bool,
    dpp: bool,
    /// One lane is computed, whatever EXEC holds.
    scalar: bool,
    result: Element,
    destination: Option<Destination>,
    /// Where the lane mask goes; SCC for a scalar compare.
    mask: Place,
    writes_exec: bool,
    /// How many f16 values one run of the kernel gives a lane. Two come from a source each.
    f16_results: usize,
    /// The source that gives a true infinity when it is zero.
    pole: Option<usize>,
}

impl Plan {
    /// The plan of a vector instruction whose lanes are independent, or of a scalar float instruction.
    pub fn new(inst: &Inst, operands: &Operands, hardware: &Hardware) -> Option<Self> {
        let (op, info) = (inst.op, inst.op.info());
        let (meaning, condition) = match info.kind {
            Kind::Compare(condition, number) if number.is_float() => (real::COMPARE, condition),
            Kind::Compare(condition, number) if info.unit() == Unit::Valu => {
                (integer::compare(number.is_signed()), condition)
            }
            Kind::Class(_) => (real::CLASS, Cond::Eq),
            _ => (integer::meaning(op).or_else(|| real::meaning(op, hardware.family))?, Cond::Eq),
        };
        let source = |index: usize, high| Source::new(inst, index, operands.srcs[index], high, hardware);
        let all = |count: usize, high| (0..count.min(3)).map(|index| source(index, high)).collect::<Sources>();
        let packed = info.srcs[0].is_packed() && info.defs[0].is_packed();
        let (low, high) = match op {
            Op::v_pk_mov_b32 => (all(1, false), Sources::from_slice(&[source(1, false)])),
            _ if packed => (all(info.source_count(), false), all(info.source_count(), true)),
            _ => (all(info.source_count(), false), all(if info.srcs[0].is_packed() { 2 } else { 0 }, true)),
        };
        let whole = info.defs[0].is_packed() && !packed && !info.has(Flags::WRITES_HALF);
        let mask = info.defs.iter().position(|&ty| ty == Type::Mask).map_or(Place::None, |index| operands.defs[index]);
        let mixed_signs = matches!(op, Op::v_dot4_i32_iu8 | Op::v_dot8_i32_iu4);
        Some(Self {
            meaning,
            mods: Mods { imm: if mixed_signs { inst.mods.neg.into() } else { inst.mods.imm }, ..inst.mods },
            condition,
            low,
            high,
            packed,
            mixed: info.has(Flags::MIX),
            dpp: matches!(inst.form, Form::Dpp | Form::Vop3Dpp),
            scalar: info.unit() == Unit::Salu || info.has(Flags::SCALAR_RESULT),
            result: if whole { Element::DWORD } else { Element::of(info.defs[0]) },
            destination: (!matches!(info.defs[0], Type::Mask | Type::None))
                .then(|| Destination::new(inst, operands.defs[0], hardware)),
            mask: if info.has(Flags::WRITES_SCC) { Place::Scc } else { mask },
            writes_exec: info.has(Flags::WRITES_EXEC),
            f16_results: match op {
                Op::v_cvt_pk_f16_f32 => 2,
                _ => usize::from(!whole && Element::of(info.defs[0]).format == Some(Format::F16)),
            },
            pole: match op {
                Op::v_div_fixup_f16 | Op::v_div_fixup_legacy_f16 => Some(1),
                _ => info.has(Flags::TRANSCENDENTAL).then_some(0),
            },
        })
    }

    /// Runs an instruction, or the two halves of a pair, which both read before either writes.
    #[inline]
    pub fn run(plans: &[Self], wave: &mut Wave, lanes: &mut Lanes, relative: Relative, hardware: &Hardware) -> Outcome {
        let [first, rest @ ..] = plans else { return Ok(()) };
        let enabled = first.evaluate(wave, lanes, relative, hardware)?;
        let Some(second) = rest.first() else {
            first.commit(wave, &lanes.results, lanes.mask, enabled, relative[3], hardware);
            return Ok(());
        };
        let held = lanes.results;
        second.evaluate(wave, lanes, relative, hardware)?;
        first.commit(wave, &held, 0, enabled, 0, hardware);
        second.commit(wave, &lanes.results, 0, enabled, 0, hardware);
        Ok(())
    }

    /// Computes the results, and returns the lanes that write theirs.
    fn evaluate(&self, wave: &Wave, lanes: &mut Lanes, relative: Relative, hardware: &Hardware) -> Outcome<u64> {
        self.configure(wave, lanes, hardware)?;
        let exec = if self.scalar { 1 } else { wave.exec(hardware) };
        // Only DPP has any use for the lanes above the last active one.
        lanes.count = if self.dpp { hardware.lanes } else { 64 - exec.leading_zeros() as usize };
        let mut enabled = exec;
        if !self.high.is_empty() {
            self.load(&self.high, wave, lanes, relative, exec);
        }
        if self.packed {
            self.compute(lanes, wave.mode);
            let high = lanes.results;
            enabled &= self.load(&self.low, wave, lanes, relative, exec);
            self.compute(lanes, wave.mode);
            join(&mut lanes.results, &high, self.result.width);
        } else {
            let high = (!self.high.is_empty()).then(|| [lanes.sources[0], lanes.sources[1]]);
            enabled &= self.load(&self.low, wave, lanes, relative, exec);
            lanes.sources.iter_mut().zip(high.iter().flatten()).for_each(|(low, high)| join(low, high, 16));
            self.compute(lanes, wave.mode);
        }
        Ok(enabled)
    }

    fn configure(&self, wave: &Wave, lanes: &mut Lanes, hardware: &Hardware) -> Outcome {
        let (mode, result) = (wave.mode, self.result.format.unwrap_or(Format::F32));
        if self.meaning.rounds && mode.rounding(result) != Rounding::NearestEven {
            return fault!(
                Unsupported,
                "the emulator rounds only conversions between floats in another mode than to nearest"
            );
        }
        lanes.mask = wave.pair(VCC);
        lanes.width = self.result.width;
        lanes.format = self.low[0].element.format.unwrap_or(result);
        lanes.result_format = result;
        let ieee = mode.has(Mode::IEEE) && hardware.family != Family::Rdna4;
        lanes.nan_rule = if ieee { NanRule::PropagateSignalling } else { NanRule::Ignore };
        lanes.rounding = mode.rounding(Format::F16);
        (lanes.condition, lanes.immediate, lanes.clamp) = (self.condition, self.mods.imm, self.mods.clamp);
        Ok(())
    }

    /// Fills the kernel's sources, and returns the lanes that DPP leaves enabled.
    fn load(&self, sources: &Sources, wave: &Wave, lanes: &mut Lanes, relative: Relative, exec: u64) -> u64 {
        let mut enabled = u64::MAX;
        for (index, (source, column)) in sources.iter().zip(&mut lanes.sources).enumerate() {
            source.fetch(wave, relative[index], &mut column[..lanes.count]);
            if self.dpp && index == 0 {
                enabled = dpp::shuffle(self.mods.dpp, column, lanes.count, exec);
            }
            let (values, Element { width, format }) = (&mut column[..lanes.count], source.element);
            source.select(values);
            let Some(format) = format else {
                if self.meaning.signed {
                    change(values, |value| sign_extend(value, width));
                }
                continue;
            };
            let denormals = self.meaning.denormals;
            if denormals == Denormals::Flush || denormals == Denormals::ByMode && wave.mode.flushes_operands(format) {
                change(values, |value| format.flush(value));
            }
            if self.mixed && format == Format::F16 {
                change(values, |value| format.convert(value, Format::F32, Rounding::NearestEven));
            }
        }
        enabled
    }

    /// Runs the kernel, and finishes its results as the mode and the output modifiers say.
    fn compute(&self, lanes: &mut Lanes, mode: Mode) {
        (self.meaning.kernel)(lanes);
        if mode.has(Mode::FP16_OVERFLOW) {
            self.saturate_f16(lanes);
        }
        let (results, Element { width, format }) = (&mut lanes.results[..lanes.count], self.result);
        let Some(format) = format else {
            if self.mods.clamp && width < 64 && self.low[0].element.format.is_none() {
                let most = low_bits(width - u32::from(self.meaning.signed)) as i64;
                let least = if self.meaning.signed { !most } else { 0 };
                change(results, |value| (value as i64).clamp(least, most) as u64);
            }
            return;
        };
        // The hardware ignores the output modifier in IEEE mode, and where it keeps denormals.
        if self.mods.omod != Omod::None && !mode.has(Mode::IEEE) && mode.flushes_results(format) {
            let factor = [1.0, 2.0, 4.0, 0.5][self.mods.omod as usize];
            change(results, |value| format.result(format.value(value) * factor + 0.0, &[value]));
        }
        let denormals = self.meaning.denormals;
        if denormals == Denormals::Flush || denormals != Denormals::Keep && mode.flushes_results(format) {
            change(results, |value| format.flush(value));
        }
        if self.mods.clamp {
            change(results, |value| format.clamp(value, mode.has(Mode::DX10_CLAMP)));
        }
    }

    /// Makes each f16 result that has overflowed the largest finite one. A true infinity comes from another, or from a pole.
    fn saturate_f16(&self, lanes: &mut Lanes) {
        let is_infinite = |lanes: &Lanes, index: usize, lane: usize| {
            let format = self.low[index].element.format.map(|format| if self.mixed { Format::F32 } else { format });
            let value = format.map(|format| format.value(lanes.sources[index][lane]));
            value.is_some_and(|value| value.is_infinite() || (value == 0.0 && self.pole == Some(index)))
        };
        for lane in 0..lanes.count {
            for half in 0..self.f16_results {
                let mut sources = if self.f16_results == 2 { half..half + 1 } else { 0..self.low.len() };
                let overflowed = Format::F16.value(lanes.results[lane] >> (16 * half) & 0xffff).is_infinite()
                    && !sources.any(|index| is_infinite(lanes, index, lane));
                lanes.results[lane] -= u64::from(overflowed) << (16 * half);
            }
        }
    }

    fn commit(&self, wave: &mut Wave, results: &Column, mask: u64, enabled: u64, offset: usize, hardware: &Hardware) {
        if let Some(destination) = &self.destination {
            destination.write(wave, offset, enabled, results);
        }
        match self.mask {
            Place::Scc => wave.scc = mask & 1 != 0,
            place => wave.set(place, mask & enabled),
        }
        if self.writes_exec {
            wave.set_mask(EXEC, mask & enabled, hardware);
        }
    }
}

#[inline(always)]
fn change(values: &mut [u64], function: impl Fn(u64) -> u64) {
    values.iter_mut().for_each(|value| *value = function(*value));
}

/// Puts `high` above the `width` bits of `low`.
fn join(low: &mut Column, high: &Column, width: u32) {
    low.iter_mut().zip(high).for_each(|(low, high)| *low = *low & low_bits(width) | (high & low_bits(width)) << width);
}
