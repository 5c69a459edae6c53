//! Loads, stores, sampling and sizes of images.

use amdc_ir::{self as ir, Access, Error, ImageShape, Node, Result, Space};
use amdc_isa::{Dim, Mods, Op, Target, slot};

use super::Selector;
use super::values::{Words, dwords};
use super::word::Word;
use crate::machine::mir::{Bank, Draft, Memory};

/// Before gfx10 an instruction only says whether it has a layer, and the descriptor has the rest.
fn dim(shape: ImageShape, target: Target) -> Dim {
    let dim = match shape {
        ImageShape::D1 => Dim::D1,
        ImageShape::D2 => Dim::D2,
        ImageShape::D3 => Dim::D3,
        ImageShape::D1Array => Dim::D1Array,
        _ => Dim::D2Array,
    };
    match dim.is_array() {
        _ if target.has_image_dim() => dim,
        true => Dim::D1Array,
        false => Dim::D1,
    }
}

impl Selector<'_> {
    #[inline(never)]
    pub fn select_image(&mut self, node: &Node) -> Result<Words> {
        let target = self.e.target;
        if !target.has_images() {
            return self.unsupported(node);
        }
        let (mut op, shape) = match node.op {
            ir::Op::ImageRead(shape) => (Op::image_load, shape),
            ir::Op::ImageWrite(shape) => (Op::image_store, shape),
            ir::Op::ImageSample(shape) => (Op::image_sample_l, shape),
            ir::Op::ImageSize(shape) => (Op::image_get_resinfo, shape),
            ir::Op::ImageLoad => (Op::image_load, ImageShape::D2Array),
            _ => (Op::image_store, ImageShape::D2Array),
        };
        let (samples, stores) = (op == Op::image_sample_l, op == Op::image_store);
        let operands = &node.args[1 + usize::from(samples)..node.args.len() - usize::from(stores)];
        let mut address: Words = operands.iter().map(|&operand| self.word(operand)).collect();
        if op == Op::image_get_resinfo {
            address.push(Word::ZERO);
        }
        // A level of zero has either sign.
        if samples && address.last().and_then(|level| level.constant()).is_some_and(|bits| bits << 1 == 0) {
            address.pop();
            // ROCm's device libraries make the same choice. The plain one finds the level itself.
            op = if self.e.has(Op::image_sample_lz) { Op::image_sample_lz } else { Op::image_sample };
        }
        if !self.e.has(op) {
            return Err(Error::new(
                node.pos,
                format!("{} samples an image only at the constant level 0", target.name()),
            ));
        }

        let channels = if stores { 4 } else { dwords(node.ty) as u32 };
        let unorm = target.has_image_unorm() && !samples;
        let mods = Mods { dmask: (1 << channels) - 1, dim: dim(shape, target), unorm, ..Mods::default() };
        let access = Access { invariant: op == Op::image_get_resinfo, ..Access::default() };
        let memory = Memory { access, space: Space::Global, region: Memory::ANYWHERE };
        let mut inst = Draft { mods, memory: Some(memory), ..Draft::new(op, &[], &[]) };
        let descriptor = self.words(node.args[0]);
        inst.srcs[slot::ADDRESS] = self.e.vgprs(&address);
        inst.srcs[slot::BASE] = self.e.sgprs(&descriptor);
        if samples {
            let sampler = self.words(node.args[1]);
            inst.srcs[slot::SAMPLER] = self.e.sgprs(&sampler);
        }
        if stores {
            let texel = self.words(node.args[node.args.len() - 1]);
            inst.srcs[slot::DATA] = self.e.vgprs(&texel);
        } else {
            inst.defs[0] = self.e.kernel.new_operand(Bank::Vector, channels);
        }
        let result = self.e.push(inst);
        Ok(self.e.words_of(result))
    }
}
