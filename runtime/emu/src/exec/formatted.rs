//! Accesses that convert texels as their descriptor says.

use amdc_isa::{Kind, slot};

use super::Context;
use super::address::{Descriptor, Reach};
use super::memory::Trail;
use crate::ImageFormat;
use crate::fault::{Outcome, fault};
use crate::hardware::Family;
use crate::texel::Numbering;
use crate::wave::lanes;

/// How registers and texels correspond.
pub(super) struct Conversion {
    pub format: ImageFormat,
    /// For x, y, z and w: 0 or 1 for that constant, or 4 more than a channel.
    pub selectors: [usize; 4],
    /// Which of the four the instruction has registers for.
    pub present: u8,
}

impl Conversion {
    fn selected(&self) -> impl Iterator<Item = usize> {
        (0..4).filter(|component| self.present >> component & 1 != 0).map(|component| self.selectors[component])
    }

    /// The registers for a texel with these channels.
    pub fn select(&self, channel: impl Fn(usize) -> u32) -> impl Iterator<Item = u32> {
        self.selected().map(move |selector| match selector {
            1 => self.format.one(),
            4.. if selector - 4 < self.format.channels() => channel(selector - 4),
            _ => 0,
        })
    }

    /// A component without a register is zero, and from gfx12 the first register.
    fn store(&self, registers: u128, family: Family) -> u128 {
        let register = |component: usize| match self.present >> component & 1 {
            0 if family < Family::Rdna4 => 0,
            0 => registers as u32,
            _ => (registers >> (32 * (self.present % (1 << component)).count_ones())) as u32,
        };
        let channels = self.selectors.into_iter().enumerate();
        let channels = channels.filter(|(_, selector)| (4..4 + self.format.channels()).contains(selector));
        channels.fold(0, |texel, (component, selector)| texel | self.format.pack(register(component), selector - 4))
    }
}

impl Context<'_> {
    pub(super) fn formatted_buffer(&mut self, trail: &mut Trail) -> Outcome {
        let (inst, resource) = (&self.step.inst, self.step.operands.srcs[slot::BASE]);
        if self.exec() == 0 {
            return Ok(());
        }
        let descriptor = Descriptor(self.wave.descriptor(resource));
        let (number, numbering) = (descriptor.format(self.hardware.family), Numbering::of(self.hardware.target));
        let Some(format) = ImageFormat::all().find(|format| format.number(numbering) == number) else {
            return fault!(Unsupported, "the emulator does not have buffer format {number:#x}");
        };
        let selectors = std::array::from_fn(|component| descriptor.0[3] as usize >> (3 * component) & 7);
        let present = (1 << inst.defs[0].dwords().max(inst.srcs[slot::DATA].dwords())) - 1;
        self.convert(&Conversion { format, selectors, present }, trail, |context, lane| {
            let reach = context.reach(lane, inst.mods.offset, format.bytes())?;
            Ok(Reach { valid: reach.valid - reach.valid % format.bytes(), ..reach })
        })
    }

    /// A texel that is out of range reads as zeros.
    pub(super) fn convert(
        &mut self,
        conversion: &Conversion,
        trail: &mut Trail,
        reach: impl Fn(&Self, usize) -> Outcome<Reach>,
    ) -> Outcome {
        let exec = self.exec();
        let mut one = |lane| {
            let reach = reach(self, lane)?;
            if self.step.inst.op.info().kind == Kind::FormatStore {
                let texel = conversion.store(self.data(slot::DATA, lane), self.hardware.family);
                return self.write(reach, &texel.to_le_bytes(), trail);
            }
            let mut texel = [0; 16];
            self.read(reach, &mut texel, trail)?;
            self.set_data(
                lane,
                conversion.select(|channel| conversion.format.unpack(u128::from_le_bytes(texel), channel)),
            );
            Ok(())
        };
        lanes(exec).try_for_each(|lane| one(lane).map_err(|fault: crate::Fault| fault.in_lane(lane)))
    }
}
