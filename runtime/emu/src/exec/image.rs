//! The image instructions: loads, stores, samples and sizes. An image has one level.

use amdc_isa::{Dim, Flags, Form, Kind, slot};

use super::Context;
use super::address::{Reach, Space};
use super::formatted::Conversion;
use super::memory::Trail;
use crate::effects::{Effects, Span};
use crate::fault::{Outcome, fault};
use crate::sampler::Taps;
use crate::wave::{Place, lanes};
use crate::{ImageView, Numeric, Sampler};

/// The rows that hold x, y, the slice or layer, and the level.
type Address = [Option<usize>; 4];

impl Context<'_> {
    pub(super) fn image(&mut self, trail: &mut Trail) -> Outcome {
        let (inst, sources) = (&self.step.inst, &self.step.operands.srcs);
        if self.exec() == 0 {
            return Ok(());
        }
        let view = ImageView::read(self.hardware.target, self.wave.descriptor(sources[slot::BASE]))?;
        let conversion = Conversion { format: view.image.format, selectors: view.selectors, present: inst.mods.dmask };
        let dim = self.dim(view.image.dim);
        let rows = self.address_rows(dim)?;
        let address = |context: &Self, lane: usize| rows.map(|row| row.map_or(0, |row| context.wave.vgprs[row][lane]));
        match inst.op.info().kind {
            Kind::ImageSize => {
                for lane in lanes(self.exec()) {
                    let sizes = sizes(&view, address(self, lane)[3]).into_iter().enumerate();
                    self.set_data(lane, sizes.filter(|(at, _)| inst.mods.dmask >> at & 1 != 0).map(|(_, size)| size));
                }
                Ok(())
            }
            Kind::Sample => {
                let sampler = Sampler::checked(self.wave.descriptor(sources[slot::SAMPLER]))?;
                for lane in lanes(self.exec()) {
                    let taps = taps(&view, sampler, dim, address(self, lane), inst.mods.unorm);
                    let channels = self.sample(&view, sampler, taps, trail).map_err(|fault| fault.in_lane(lane))?;
                    self.set_data(lane, conversion.select(|channel| channels[channel]));
                }
                Ok(())
            }
            _ => self.convert(&conversion, trail, |context, lane| {
                let [x, y, layer, level] = address(context, lane);
                let texel = view.texel([x, y, layer]).filter(|_| level == 0);
                Ok(Reach::new(Space::Global, texel.unwrap_or(0), texel.map_or(0, |_| view.image.format.bytes())))
            }),
        }
    }

    /// The channels of one sample. They are summed in `f64`, and rounded once.
    fn sample(&mut self, view: &ImageView, sampler: Sampler, taps: [Taps; 3], trail: &mut Trail) -> Outcome<[u32; 4]> {
        let format = view.image.format;
        // The sum of no terms, which keeps the sign of a zero.
        let mut sums = [-0.0; 4];
        for corner in 0..8 {
            let [(x, across), (y, down), (z, deep)] = [0, 1, 2].map(|axis| taps[axis][corner >> axis & 1]);
            let weight = across * down * deep;
            if weight == 0.0 {
                continue;
            }
            let mut channels = sampler.border().map(|is_one| if is_one { format.one() } else { 0 });
            if let Some(address) = x.zip(y).zip(z).and_then(|((x, y), z)| view.texel([x, y, z])) {
                let mut texel = [0; 16];
                self.read(Reach::new(Space::Global, address, format.bytes()), &mut texel, trail)?;
                channels = std::array::from_fn(|channel| format.unpack(u128::from_le_bytes(texel), channel));
            }
            if weight == 1.0 {
                return Ok(channels);
            }
            if matches!(format.numeric(), Numeric::Uint | Numeric::Sint) {
                return fault!(Access, "a linear filter has no meaning for an image of integers");
            }
            sums.iter_mut().zip(channels).for_each(|(sum, bits)| *sum += weight * f64::from(f32::from_bits(bits)));
        }
        Ok(sums.map(|sum| crate::float::Format::F32.bits(sum) as u32))
    }

    /// Before gfx10 it is the image, not the instruction, that says how many coordinates there are.
    fn dim(&self, image: Dim) -> Dim {
        let own = self.step.inst.mods.dim;
        match image {
            _ if self.hardware.is_rdna() => own,
            Dim::D1Array if !own.is_array() => Dim::D1,
            Dim::D2Array | Dim::Cube if !own.is_array() => Dim::D2,
            _ => image,
        }
    }

    fn address_rows(&mut self, dim: Dim) -> Outcome<Address> {
        let (inst, info) = (&self.step.inst, self.step.inst.op.info());
        let first = if let Place::Rows(first, _) = self.step.operands.srcs[slot::ADDRESS] { first.into() } else { 0 };
        let coordinates = if info.kind == Kind::ImageSize { 0 } else { usize::from(dim.coordinates()) };
        let places = (0..coordinates).map(|axis| if dim == Dim::D1Array { 2 * axis } else { axis });
        let (mut used, mut rows) = (Effects::default(), [None; 4]);
        for (index, place) in places.chain(info.has(Flags::IMAGE_LEVEL).then_some(3)).enumerate() {
            let scattered = index > 0 && inst.form == Form::ScatteredAddress;
            let row = if scattered { inst.mods.more_addresses[index - 1].into() } else { first + index };
            if row >= self.hardware.vgprs {
                let count = self.hardware.vgprs;
                return fault!(Register, "the coordinate in v{row} is beyond the descriptor's count of {count}");
            }
            used.vgpr_reads.push(Span::whole(row, 1));
            rows[place] = Some(row);
        }
        used.gather_rows();
        self.wave.counters.check(&used).map(|()| rows)
    }
}

/// The texels along each axis. A layer is not filtered, and not normalised.
fn taps(view: &ImageView, sampler: Sampler, dim: Dim, address: [u32; 4], unnormalized: bool) -> [Taps; 3] {
    let filtered = usize::from(dim.coordinates() - u8::from(dim.is_array()));
    std::array::from_fn(|axis| {
        let (position, size) = (f64::from(f32::from_bits(address[axis])), view.size()[axis].max(1));
        if axis >= filtered {
            return [(Some((position.round_ties_even() as u32).min(size - 1)), 1.0), (None, 0.0)];
        }
        let scale = if sampler.is_normalized() && !unnormalized { size } else { 1 };
        sampler.taps(axis, position * f64::from(scale), size)
    })
}

/// The sides, then the count of levels. A level that is not there has no sides.
fn sizes(view: &ImageView, level: u32) -> [u32; 4] {
    let [width, height, layers] = if level == 0 { view.size() } else { [0; 3] };
    if view.image.dim == Dim::D1Array { [width, layers, 0, 1] } else { [width, height, layers, 1] }
}
