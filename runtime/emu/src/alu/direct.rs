//! A short cut for the commonest instructions, which works on whole dwords, 32 lanes at a time, in loops that the
//! host can vectorise.
//!
//! It gives the very bits that a [`Plan`](super::Plan) gives, or leaves the instruction to that: on a NaN, in another
//! float mode than the usual, or with a modifier that it lacks.

use amdc_isa::{Flags, Form, Inst, Kind, Mods, Type};
use smallvec::SmallVec;

use self::kernels::{Kernel, SIGN, WORDS, kernel};
use crate::analyse::Operands;
use crate::hardware::Hardware;
use crate::simd::{BITS, Half, merge, vectorised};
use crate::wave::{Mode, Place, Wave};

mod kernels;
#[cfg(test)]
mod tests;

/// One dword of a source, with its sign modifiers.
#[derive(Clone, Copy)]
struct Word {
    place: Place,
    keep: u32,
    flip: u32,
}

/// An instruction, a half of a dual-issue pair, or a lane of a packed one.
pub(crate) struct Direct {
    kernel: Kernel,
    words: SmallVec<[Word; WORDS]>,
    /// The mask that is read, or for a compare the outcomes that make it true.
    mask_in: Place,
    mask_out: Place,
    result: Place,
    is_float: bool,
    /// The mask that the kernel makes is of the lanes that it may have got wrong.
    doubts: bool,
}

/// Room for the sources that are not plain rows, and for the results of two [`Direct`]s in each half of a wave.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Room {
    sources: [Half; WORDS],
    results: [[[Half; 2]; 2]; 2],
}

impl Direct {
    /// One for the instruction or two for its packed lanes, or none if it has no short cut.
    pub fn all(inst: &Inst, operands: &Operands, hardware: &Hardware) -> SmallVec<[Self; 2]> {
        let (info, mods) = (inst.op.info(), inst.mods);
        let packed = info.defs[0] == Type::F32x2;
        let others = Mods { neg: 0, abs: 0, ..mods };
        let others = if packed { Mods { neg_hi: 0, op_sel: 0, hi_from_lo: 0, ..others } } else { others };
        let plain = matches!(inst.form, Form::Native | Form::Vop3 | Form::DualX | Form::DualY) && others.is_none();
        let Some(kernel) = kernel(inst.op).filter(|_| plain && !info.has(Flags::WRITES_EXEC)) else {
            return SmallVec::new();
        };
        let lane = |high: bool| {
            let mut words = SmallVec::new();
            for (index, ty) in info.srcs.into_iter().enumerate().filter(|&(_, ty)| ty != Type::Mask) {
                let bit = |mask: u8| mask >> index & 1 != 0;
                let sign = |mask: u8| if bit(mask) { SIGN } else { 0 };
                let picked = u8::from(if high { !bit(mods.hi_from_lo) } else { bit(mods.op_sel) });
                let (keep, flip) = (!sign(mods.abs), sign(if high { mods.neg_hi } else { mods.neg }));
                let dwords = if packed && ty != Type::None { picked..picked + 1 } else { 0..ty.dwords(hardware.wave) };
                words.extend(dwords.map(|at| Word { place: dword(operands.srcs[index], at), keep, flip }));
            }
            let mask_in = match (info.kind, info.mask_source) {
                (Kind::Compare(condition, _), _) => Place::Constant(condition as u64 * 0x1_0000_0001),
                (_, slot) => slot.map_or(Place::None, |slot| operands.srcs[usize::from(slot)]),
            };
            let mask_out = info.mask_result.map_or(Place::None, |slot| operands.defs[usize::from(slot)]);
            let result = if packed { dword(operands.defs[0], high.into()) } else { operands.defs[0] };
            let is_float = info.srcs[0].is_float() || info.defs[0].is_float();
            Self { kernel, words, mask_in, mask_out, result, is_float, doubts: info.mask_result.is_none() }
        };
        [false, true].into_iter().take(1 + usize::from(packed)).map(lane).collect()
    }

    /// Runs one or two, which both read before either writes. Does nothing and returns false if it cannot.
    #[inline]
    pub fn run(parts: &[Self], wave: &mut Wave, room: &mut Room, hardware: &Hardware) -> bool {
        if wave.mode.has(Mode::GPR_INDEX) {
            return false;
        }
        let exec = wave.exec(hardware);
        vectorised(
            room,
            #[inline(always)]
            |room| match (parts, hardware.lanes) {
                ([part], 32) => Self::run_all::<1, 1>([part], wave, room, exec),
                ([part], _) => Self::run_all::<1, 2>([part], wave, room, exec),
                ([x, y], 32) => Self::run_all::<2, 1>([x, y], wave, room, exec),
                ([x, y], _) => Self::run_all::<2, 2>([x, y], wave, room, exec),
                _ => false,
            },
        )
    }

    #[inline(always)]
    fn run_all<const PARTS: usize, const HALVES: usize>(
        parts: [&Self; PARTS],
        wave: &mut Wave,
        room: &mut Room,
        exec: u64,
    ) -> bool {
        let (active, mut flags) = ([exec as u32, (exec >> 32) as u32], 0);
        for (part, results) in parts.into_iter().zip(&mut room.results) {
            flags = 0;
            for half in (0..HALVES).filter(|&half| active[half] != 0) {
                let made = part.evaluate(wave, half, &mut room.sources, &mut results[half]);
                flags |= u64::from(made & active[half]) << (32 * half);
            }
            if part.doubts && flags != 0 || part.is_float && !wave.mode.is_plain_for_f32() {
                return false;
            }
        }
        for (part, results) in parts.into_iter().zip(&room.results) {
            if let Place::Rows(first, count) = part.result {
                for (dword, row) in wave.vgprs[first.into()..][..count.into()].iter_mut().enumerate().take(2) {
                    for half in 0..HALVES {
                        let (row, result) = (&mut row.as_chunks_mut().0[half], &results[half][dword]);
                        match active[half] {
                            u32::MAX => *row = *result,
                            active => merge(row, active, |lane| result[lane]),
                        }
                    }
                }
            }
            if !part.doubts {
                wave.set(part.mask_out, flags);
            }
        }
        true
    }

    #[inline(always)]
    fn evaluate(&self, wave: &Wave, half: usize, spare: &mut [Half; WORDS], result: &mut [Half; 2]) -> u32 {
        let mut words = [&BITS; WORDS];
        for ((&Word { place, keep, flip }, spare), word) in self.words.iter().zip(spare).zip(&mut words) {
            if let Place::Rows(first, _) = place {
                let row = &wave.vgprs[usize::from(first)].as_chunks().0[half];
                if !keep | flip == 0 {
                    *word = row;
                    continue;
                }
                spare.iter_mut().zip(row).for_each(|(spare, bits)| *spare = bits & keep ^ flip);
            } else {
                *spare = [wave.get(place) as u32 & keep ^ flip; 32];
            }
            *word = spare;
        }
        let mask = if matches!(self.mask_in, Place::None) { 0 } else { wave.get(self.mask_in) >> (32 * half) };
        (self.kernel)(&words, mask as u32, result)
    }
}

fn dword(place: Place, at: u8) -> Place {
    match place {
        Place::Rows(first, _) => Place::Rows(first + u16::from(at), 1),
        Place::SgprPair(first) => Place::Sgpr(first + at),
        Place::Constant(value) => Place::Constant(value >> (32 * at)),
        _ if at == 0 => place,
        _ => Place::None,
    }
}
