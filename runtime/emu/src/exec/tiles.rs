//! The loads that bring tiles to the matrix cores: those that transpose, and those that go straight to LDS.

use amdc_isa::{Format, Transfer};

use super::address::{Reach, Space};
use super::memory::{Trail, extend};
use super::{Context, unsupported};
use crate::effects::M0;
use crate::fault::{Outcome, fault};
use crate::wave::lanes;

impl Context<'_> {
    pub(super) fn load_transposed(&mut self, bits: usize, trail: &mut Trail) -> Outcome {
        let (inst, from_lds) = (&self.step.inst, self.step.inst.op.info().format == Format::Ds);
        if self.exec() != self.hardware.all_lanes() && self.exec() != 0 {
            return fault!(Access, "a transposing load needs every lane to be active");
        }
        if !bits.is_power_of_two() {
            return unsupported();
        }
        // In a wave of 64, gfx12 takes addresses from the first 32 lanes, and shares their results with the others.
        let (sources, len) = if from_lds { (64, 8) } else { (32, bits) };
        let mut loaded = [0u128; 64];
        for lane in lanes(self.exec()).take(sources) {
            let mut data = [0; 16];
            let reach = self.reach(lane, inst.mods.offset, len)?;
            if from_lds && !reach.address.is_multiple_of(8) {
                return fault!(Access, "LDS address {:#x} is not aligned for a transposing load", reach.address);
            }
            self.read(reach, &mut data, trail).map_err(|fault| fault.in_lane(lane))?;
            loaded[lane] = u128::from_le_bytes(data);
        }
        // A group of lanes holds a matrix row by row, with a column for each lane to take.
        let (group, held) = (if from_lds { 16 } else { 8 }, 8 * len / bits);
        let taken = held * sources / self.hardware.lanes;
        for lane in lanes(self.exec()) {
            let (first_lane, first_row) = (lane % sources / group * group, lane / sources * taken);
            let column = (first_row..first_row + taken).rfold(0, |column, row| {
                let at = row * group + lane % group;
                column << bits | loaded[first_lane + at / held] >> (at % held * bits) & ((1 << bits) - 1)
            });
            self.set_data(lane, [0, 32, 64, 96].map(|shift| (column >> shift) as u32));
        }
        Ok(())
    }

    /// A lane beyond its buffer's range writes zeros.
    pub(super) fn load_to_lds(&mut self, lane: usize, transfer: Transfer, trail: &mut Trail) -> Outcome {
        let (len, offset, mut data) = (usize::from(transfer.bytes), self.step.inst.mods.offset, [0; 16]);
        self.read(self.reach(lane, offset, len)?, &mut data, trail)?;
        let first = &mut data.as_chunks_mut().0[0];
        *first = extend(u32::from_le_bytes(*first), transfer.bytes, transfer.signed).to_le_bytes();
        let base = self.wave.sgprs[M0] % self.hardware.target.max_lds_bytes().next_power_of_two();
        let address = (base + lane as u32 * if len > 4 { 16 } else { 4 }).wrapping_add_signed(offset);
        self.write(Reach::new(Space::Lds, address.into(), len.max(4)), &data, trail)
    }
}
