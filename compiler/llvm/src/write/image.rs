//! Images.

use amdc_ir::{ImageShape, Node, Op, Type};

use super::function::Writer;
use super::term::Term;
use crate::lower::IMAGE_SHAPES;

impl Writer<'_, '_> {
    pub(super) fn on_image(&mut self, node: &Node, shape: ImageShape, args: &[Term]) -> Term {
        let ending = IMAGE_SHAPES.iter().find(|(_, known)| *known == shape).map_or("", |(name, _)| name);
        let call = |writer: &mut Self, action: &str, types: &[Type], ty, args: &[&[Term]]| {
            // No lane is asked whether it failed, and the cache policy is the usual one.
            let args = [&args.concat()[..], &[Term::i32(0), Term::i32(0)]].concat();
            writer.intrinsic(&format!("amdgcn.image.{action}.{ending}"), types, ty, &args)
        };
        let (ty, count, (image, args), all) = (node.ty, shape.coordinates(), args.split_at(1), &[Term::i32(15)][..]);
        // LLVM stores and samples only floats, whose bits the descriptor's format reads as it likes.
        let floats = Type::F32.with_lanes(4);
        match node.op {
            Op::ImageStore | Op::ImageWrite(_) => {
                let texel = self.reinterpret(&args[count], floats);
                call(self, "store", &[floats, Type::I32, Type::IMAGE], ty, &[&[texel], all, &args[..count], image])
            }
            Op::ImageSample(_) => {
                let is_first = self.function.as_const(node.args[count + 2]) == Some(0);
                let (action, place) = if is_first { ("sample.lz", &args[1..=count]) } else { ("sample.l", &args[1..]) };
                let (types, normalised) = ([floats, Type::F32, Type::IMAGE, args[0].ty], Term::constant(Type::BOOL, 0));
                let texel = call(self, action, &types, floats, &[all, place, image, &args[..1], &[normalised]]);
                self.reinterpret(&texel, ty)
            }
            Op::ImageSize(_) => {
                let (sizes, channels) = (ty.with_lane(Type::F32), [Term::i32((1 << count) - 1), Term::i32(0)]);
                let sizes = call(self, "getresinfo", &[sizes, Type::I32, Type::IMAGE], sizes, &[&channels, image]);
                self.reinterpret(&sizes, ty)
            }
            _ => call(self, "load", &[ty, Type::I32, Type::IMAGE], ty, &[all, args, image]),
        }
    }
}
