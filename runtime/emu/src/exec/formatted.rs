//! Image and buffer accesses that convert texels as their descriptor says.

use amdc_isa::{Dim, Form, Format, Kind, slot};

use super::Context;
use super::address::{Descriptor, Reach, Space};
use super::memory::Trail;
use crate::ImageFormat;
use crate::effects::{Effects, Span};
use crate::fault::{Outcome, fault};
use crate::image::ImageView;
use crate::texel::Numbering;
use crate::wave::{Place, lanes};

/// How registers and texels correspond.
struct Conversion {
    format: ImageFormat,
    /// For x, y, z and w: 0 or 1 for that constant, or 4 more than a channel.
    selectors: [usize; 4],
    /// Which of the four the instruction has registers for.
    present: u8,
}

impl Conversion {
    fn selected(&self) -> impl Iterator<Item = usize> {
        (0..4).filter(|component| self.present >> component & 1 != 0).map(|component| self.selectors[component])
    }

    /// A texel that is out of range reads as zeros.
    fn load(&self, texel: u128) -> impl Iterator<Item = u32> {
        self.selected().map(move |selector| match selector {
            1 => self.format.one(),
            4.. if selector - 4 < self.format.channels() => self.format.unpack(texel, selector - 4),
            _ => 0,
        })
    }

    fn store(&self, registers: u128) -> u128 {
        let channels =
            self.selected().enumerate().filter(|(_, selector)| (4..4 + self.format.channels()).contains(selector));
        channels.fold(0, |texel, (index, selector)| {
            texel | self.format.pack((registers >> (32 * index)) as u32, selector - 4)
        })
    }
}

impl Context<'_> {
    pub(super) fn formatted(&mut self, trail: &mut Trail) -> Outcome {
        let (inst, resource) = (&self.step.inst, self.step.operands.srcs[slot::BASE]);
        if self.exec() == 0 {
            return Ok(());
        }
        if inst.op.info().format == Format::Image {
            let view = ImageView::read(self.hardware.target, self.wave.descriptor(resource))?;
            let conversion =
                Conversion { format: view.image.format, selectors: view.selectors, present: inst.mods.dmask };
            let (rows, len) = (self.coordinate_rows(view.image.dim)?, conversion.format.bytes());
            return self.convert(&conversion, trail, |context, lane| {
                let address = view.texel(rows.map(|row| row.map_or(0, |row| context.wave.vgprs[row][lane])));
                Ok(Reach::new(Space::Global, address.unwrap_or(0), if address.is_some() { len } else { 0 }))
            });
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

    fn convert(
        &mut self,
        conversion: &Conversion,
        trail: &mut Trail,
        reach: impl Fn(&Self, usize) -> Outcome<Reach>,
    ) -> Outcome {
        let exec = self.exec();
        let mut one = |lane| {
            let reach = reach(self, lane)?;
            if self.step.inst.op.info().kind == Kind::FormatStore {
                return self.write(reach, &conversion.store(self.data(slot::DATA, lane)).to_le_bytes(), trail);
            }
            let mut texel = [0; 16];
            self.read(reach, &mut texel, trail)?;
            self.set_data(lane, conversion.load(u128::from_le_bytes(texel)));
            Ok(())
        };
        lanes(exec).try_for_each(|lane| one(lane).map_err(|fault: crate::Fault| fault.in_lane(lane)))
    }

    /// The rows that hold x, y and the layer. Before gfx10 it is the image, not the instruction, that says how many.
    fn coordinate_rows(&mut self, image: Dim) -> Outcome<[Option<usize>; 3]> {
        let inst = &self.step.inst;
        let dim = match image {
            _ if self.hardware.is_rdna() => inst.mods.dim,
            Dim::D1Array if !inst.mods.dim.is_array() => Dim::D1,
            Dim::D2Array | Dim::Cube if !inst.mods.dim.is_array() => Dim::D2,
            _ => image,
        };
        let first = if let Place::Rows(first, _) = self.step.operands.srcs[slot::ADDRESS] { first.into() } else { 0 };
        let mut used = Effects::default();
        let mut rows = [None; 3];
        for index in 0..usize::from(dim.coordinates()) {
            let scattered = index > 0 && inst.form == Form::ScatteredAddress;
            let row = if scattered { inst.mods.more_addresses[index - 1].into() } else { first + index };
            if row >= self.hardware.vgprs {
                return fault!(
                    Register,
                    "the coordinate in v{row} is beyond the descriptor's count of {}",
                    self.hardware.vgprs
                );
            }
            used.vgpr_reads.push(Span::whole(row, 1));
            rows[if dim == Dim::D1Array { 2 * index } else { index }] = Some(row);
        }
        self.wave.counters.check(&used).map(|()| rows)
    }
}
