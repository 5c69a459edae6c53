//! The `llvm.amdgcn.image.*` intrinsics.

use amdc_ir::{ImageShape, Op, Type, Value, Values};

use super::{Builder, Call, Family, Operand, Rounding};
use crate::types::Ty;

/// How the intrinsics' names end.
pub(crate) const IMAGE_SHAPES: [(&str, ImageShape); 5] = [
    ("1d", ImageShape::D1),
    ("2d", ImageShape::D2),
    ("3d", ImageShape::D3),
    ("1darray", ImageShape::D1Array),
    ("2darray", ImageShape::D2Array),
];

/// The bit of a sampler's first word that makes coordinates count texels.
const FORCE_UNNORMALISED: u64 = 1 << 15;

const SAMPLER: Type = Type::I32.with_lanes(4);

/// The channels that a `dmask` names.
fn channels(mask: u64) -> impl Iterator<Item = u32> {
    (0..4).filter(move |channel| mask >> channel & 1 == 1)
}

impl Builder {
    pub(super) fn image_intrinsic(&mut self, call: Call) -> Option<Value> {
        let (action, shape) = str::from_utf8(call.name.strip_prefix(b"image.")?).ok()?.rsplit_once('.')?;
        let shape = IMAGE_SHAPES.iter().find(|(name, _)| *name == shape)?.1;
        let (texel, args) = call.args.split_at_checked(action.starts_with("store").into())?;
        let &[mask, ref args @ .., failures, policy] = args else { return None };
        let mask = self.function.as_const(mask.value).filter(|mask| (1..16).contains(mask))?;
        if !self.is_zero(failures) || !self.is_zero(policy) {
            return None;
        }
        if let ("getresinfo", &[level, image]) = (action, args) {
            return self.image_size(shape, mask, level, image, call.result);
        }
        let (place, args) = args.split_at_checked(shape.coordinates())?;
        let (image, sampling) = match (action, args) {
            ("load" | "store", &[image]) => (image, None),
            ("load.mip" | "store.mip", &[level, image]) if self.is_zero(level) => (image, None),
            ("sample.lz", &[image, sampler, counts_texels]) => (image, Some((sampler, counts_texels, None))),
            ("sample", &[image, sampler, counts_texels]) if self.origin.samples_first_level => {
                (image, Some((sampler, counts_texels, None)))
            }
            ("sample.l", &[level, image, sampler, counts_texels]) => {
                (image, Some((sampler, counts_texels, Some(level))))
            }
            _ => return None,
        };
        let mut operands = Values::from_slice(&[self.convert(Op::Bitcast, image.value, Type::IMAGE)]);
        let op = if let Some((sampler, counts_texels, level)) = sampling {
            operands.push(self.sampler(sampler, counts_texels)?);
            let level = level.map_or_else(|| self.int(Type::F32, 0), |level| level.value);
            for number in place.iter().map(|coordinate| coordinate.value).chain([level]) {
                operands.push(self.convert(Op::Fconvert, number, Type::F32));
            }
            Op::ImageSample(shape)
        } else {
            for coordinate in place {
                operands.push(self.resize(Op::Zext, coordinate.value, Type::I32));
            }
            if let &[texel] = texel {
                operands.push(self.whole_texel(texel, mask)?);
                let op = if shape == ImageShape::D2Array { Op::ImageStore } else { Op::ImageWrite(shape) };
                return Some(self.op(op, Type::VOID, &operands));
            }
            if shape == ImageShape::D2Array { Op::ImageLoad } else { Op::ImageRead(shape) }
        };
        let lane = call.result.single()?.lane();
        let ty = if lane == Type::F16 { Type::F32 } else { lane }.with_lanes(4);
        let texel = Operand { value: self.op(op, ty, &operands), ty: Ty::Plain(ty) };
        self.chosen_channels(texel, mask, call.result.single()?)
    }

    fn is_zero(&self, a: Operand) -> bool {
        self.function.as_const(a.value) == Some(0)
    }

    fn sampler(&mut self, sampler: Operand, counts_texels: Operand) -> Option<Value> {
        if sampler.ty != Ty::Plain(SAMPLER) {
            return None;
        }
        if self.function.as_const(counts_texels.value)? == 0 {
            return Some(sampler.value);
        }
        let bits = [FORCE_UNNORMALISED, 0, 0, 0].map(|word| self.int(Type::I32, word));
        let bits = self.vector(&bits);
        Some(self.binary(Op::Or, sampler.value, bits))
    }

    /// The channels of `mask`, side by side in a `ty`.
    fn chosen_channels(&mut self, texel: Operand, mask: u64, ty: Type) -> Option<Value> {
        if texel.ty == Ty::Plain(ty) && mask == super::low_mask(ty.lanes()) {
            return Some(texel.value);
        }
        if ty == Type::VOID {
            return None;
        }
        let mut lanes = Values::new();
        for channel in channels(mask) {
            let lane = self.lane(texel, channel);
            // The texture unit makes a half by dropping bits.
            lanes.push(if ty.lane() == Type::F16 {
                self.rounded(Rounding::TowardsZero, lane, Type::F16)
            } else {
                lane
            });
        }
        lanes.resize(ty.lanes() as usize, self.function.undef(ty.lane()));
        Some(self.vector(&lanes))
    }

    /// The four channels that a store of those in `mask` writes. The others are zero, and from gfx12 copies of the first.
    fn whole_texel(&mut self, mut texel: Operand, mask: u64) -> Option<Value> {
        let mut ty = texel.ty.single().filter(|ty| ty.lanes() >= mask.count_ones())?;
        if ty.lane() == Type::F16 {
            ty = ty.with_lane(Type::F32);
            texel = Operand { value: self.op(Op::Fconvert, ty, &[texel.value]), ty: Ty::Plain(ty) };
        }
        if mask == 15 {
            return Some(texel.value);
        }
        let copies = self.origin.family == Some(Family::Rdna4);
        let mut lanes = [if copies { self.lane(texel, 0) } else { self.int(ty.lane(), 0) }; 4];
        for (channel, index) in channels(mask).zip(0..) {
            lanes[channel as usize] = self.lane(texel, index);
        }
        Some(self.vector(&lanes))
    }

    /// `getresinfo`, of whose channels the IR has those that are sizes.
    fn image_size(&mut self, shape: ImageShape, mask: u64, level: Operand, image: Operand, to: Ty) -> Option<Value> {
        let count = shape.coordinates() as u32;
        let to = to.single().filter(|to| to.lane_bits() == 32 && self.is_zero(level) && mask >> count == 0)?;
        let (ty, image) = (Type::I32.with_lanes(count), self.convert(Op::Bitcast, image.value, Type::IMAGE));
        let sizes = Operand { value: self.op(Op::ImageSize(shape), ty, &[image]), ty: Ty::Plain(ty) };
        let sizes = self.chosen_channels(sizes, mask, to.as_int())?;
        Some(self.convert(Op::Bitcast, sizes, to))
    }
}
