//! Instructions that move data between lanes, on the VALU and through the LDS crossbar.

use amdc_isa::Op::*;
use amdc_isa::slot;

use super::{Context, unsupported};
use crate::check::counters::Queue;
use crate::effects::M0;
use crate::fault::Outcome;
use crate::wave::{Place, Row, lanes};

impl Context<'_> {
    /// The dword that each lane has in source `index`.
    fn row(&self, index: usize) -> Row {
        std::array::from_fn(|lane| self.wave.lane(self.step.operands.srcs[index], lane) as u32)
    }

    /// Writes result `index` in those lanes of `mask` for which there is a value.
    fn write_lanes(&mut self, index: usize, mask: u64, value: impl Fn(usize) -> Option<u32>) {
        if let Place::Rows(row, _) = self.step.operands.defs[index] {
            let row = &mut self.wave.vgprs[usize::from(row)];
            lanes(mask).for_each(|lane| row[lane] = value(lane).unwrap_or(row[lane]));
        }
    }

    pub(super) fn cross_lane(&mut self) -> Outcome {
        let (inst, exec, data) = (&self.step.inst, self.exec(), self.row(0));
        let chosen = self.source(1) as usize % self.hardware.lanes;
        match inst.op {
            v_nop => {}
            v_readfirstlane_b32 => self.set_result(data[lanes(exec).next().unwrap_or(0)].into()),
            v_readlane_b32 => self.set_result(data[chosen].into()),
            v_writelane_b32 => self.write_lanes(0, 1 << chosen, |_| Some(data[0])),
            v_swap_b32 => {
                let other = self.row(1);
                self.write_lanes(0, exec, |lane| Some(data[lane]));
                self.write_lanes(1, exec, |lane| Some(other[lane]));
            }
            v_permlane16_swap_b32 | v_permlane32_swap_b32 => {
                // The even rows, or the low half, of the source change places with the others of the result.
                let (other, distance) = (self.row(1), if inst.op == v_permlane16_swap_b32 { 16 } else { 32 });
                let (fetch_inactive, bound_ctrl) = (inst.mods.op_sel & 1 != 0, inst.mods.op_sel & 2 != 0);
                let across = |row: &Row, lane: usize| match fetch_inactive || exec >> (lane ^ distance) & 1 != 0 {
                    true => Some(row[lane ^ distance]),
                    false => bound_ctrl.then_some(0),
                };
                self.write_lanes(0, exec, |lane| across(&data, lane).filter(|_| lane & distance != 0));
                self.write_lanes(1, exec, |lane| across(&other, lane).filter(|_| lane & distance == 0));
            }
            v_permlane64_b32 if self.hardware.lanes == 32 => {}
            v_permlane64_b32 => self.write_lanes(0, exec, |lane| Some(data[lane ^ 32])),
            v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32 => {
                let other_row = if matches!(inst.op, v_permlanex16_b32 | v_permlanex16_var_b32) { 16 } else { 0 };
                let shared = self.source(1) | self.source(2) << 32;
                let selects = match inst.op {
                    v_permlane16_b32 | v_permlanex16_b32 => {
                        std::array::from_fn(|lane| (shared >> (lane % 16 * 4)) as u32)
                    }
                    _ => self.row(1),
                };
                let (fetch_inactive, bound_ctrl) = (inst.mods.op_sel & 1 != 0, inst.mods.op_sel & 2 != 0);
                self.write_lanes(0, exec, |lane| {
                    let source = (lane & !15 ^ other_row) + selects[lane] as usize % 16;
                    if fetch_inactive || exec >> source & 1 != 0 { Some(data[source]) } else { bound_ctrl.then_some(0) }
                });
            }
            _ => return unsupported(),
        }
        Ok(())
    }

    /// The DS instructions that touch no memory.
    pub(super) fn crossbar(&mut self) -> Outcome {
        let (inst, exec) = (&self.step.inst, self.exec());
        let (addresses, data, offset) = (self.row(slot::ADDRESS), self.row(slot::DATA), inst.mods.offset as u32);
        let reach = if self.hardware.target.has_wave64_permute() { self.hardware.lanes } else { 32 };
        let addressed =
            |lane: usize| lane / reach * reach + (addresses[lane].wrapping_add(offset) / 4) as usize % reach;
        let if_active = |row: &Row, lane: usize| Some(if exec >> lane & 1 != 0 { row[lane] } else { 0 });
        match inst.op {
            ds_bpermute_b32 => self.write_lanes(0, exec, |lane| if_active(&data, addressed(lane))),
            ds_bpermute_fi_b32 => self.write_lanes(0, exec, |lane| Some(data[addressed(lane)])),
            ds_permute_b32 => {
                let mut sent = [0; 64];
                lanes(exec).for_each(|lane| sent[addressed(lane)] = data[lane]);
                self.write_lanes(0, exec, |lane| Some(sent[lane]));
            }
            ds_swizzle_b32 => {
                self.write_lanes(0, exec, |lane| if_active(&addresses, lane & 32 | swizzle(offset as usize, lane & 31)))
            }
            ds_gws_init if inst.mods.gds => {
                let resource = ((self.wave.sgprs[M0] >> 16) + offset) % 64;
                *self.gws_init = Some((resource, data[lanes(exec).next().unwrap_or(0)]));
            }
            _ => return unsupported(),
        }
        self.expect(&[Queue::Lds]).map(drop)
    }
}

/// The lane of 32 that `lane` reads in `ds_swizzle_b32`.
fn swizzle(pattern: usize, lane: usize) -> usize {
    let [low, middle, high] = [0, 5, 10].map(|first| pattern >> first & 31);
    match pattern {
        // The order of a fast Fourier transform.
        0xe000.. => (lane.reverse_bits() >> (usize::BITS - 5) >> low.count_ones()) | lane & low,
        // A rotation, to the right if bit 10 is set, of the bits outside the mask.
        0xc000.. => lane & low | (if high & 1 == 0 { lane + middle } else { lane + 32 - middle }) & !low & 31,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}
