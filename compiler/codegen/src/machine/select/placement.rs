//! Gives stack slots, LDS variables and constant data their addresses. Only those in use get one.

use amdc_ir::{Contents, Error, Global, GlobalId, Module, Node, Op, Result, Slot, Value};
use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::values::Words;
use super::word::Word;
use super::{Job, Selector};
use crate::machine::mir::Kernel;

/// The constant data that a module's kernels use, as one block.
#[derive(Default)]
pub struct ConstantData {
    pub bytes: Vec<u8>,
    pub align: u32,
    offsets: SecondaryMap<GlobalId, Option<u32>>,
}

impl ConstantData {
    /// Places all that the host may fill, used or not, and gives each with its offset and size.
    pub fn exports<'m>(&mut self, module: &'m Module) -> Vec<(&'m Global, u32, u32)> {
        let export = |(id, global): (GlobalId, &'m Global)| match &global.contents {
            Contents::Extern(bytes) => Some((global, self.place(module, id, bytes), bytes.len() as u32)),
            _ => None,
        };
        module.globals.iter().filter_map(export).collect()
    }

    fn place(&mut self, module: &Module, global: GlobalId, contents: &[u8]) -> u32 {
        *self.offsets[global].get_or_insert_with(|| {
            // Scalar loads read whole dwords.
            let align = module.globals[global].align.max(4);
            let offset = self.bytes.len().next_multiple_of(align as usize);
            self.align = self.align.max(align);
            self.bytes.resize(offset, 0);
            self.bytes.extend_from_slice(contents);
            self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
            offset as u32
        })
    }
}

#[derive(Default)]
pub struct Placement {
    slots: SecondaryMap<Slot, Option<u32>>,
    globals: rustc_hash::FxHashMap<GlobalId, u32>,
}

impl Placement {
    pub fn new(job: Job, data: &mut ConstantData, kernel: &mut Kernel) -> Result<Placement> {
        let Job { module, function, mode, .. } = job;
        let mut placement = Placement::default();
        if module.globals.is_empty() && function.slots.is_empty() {
            return Ok(placement);
        }
        let is_new = |&(id, it): &(GlobalId, &Global)| {
            matches!(it.contents, Contents::Variable(_)) || !module.addresses[id].is_empty()
        };
        if let Some((_, global)) = module.globals.iter().find(is_new) {
            return Err(Error::new(global.pos, "device variables and addresses in data are not supported"));
        }
        let (mut scratch, mut lds) = (0u64, 0u64);
        let mut dynamic = Vec::new();
        let take = |end: &mut u64, bytes: u32, align: u32| {
            let offset = end.next_multiple_of(align.max(1).into());
            *end = offset + u64::from(bytes);
            offset as u32
        };
        let mut place = |value: Value| match function[value].op {
            Op::Stack(slot) if placement.slots[slot].is_none() => {
                placement.slots[slot] =
                    Some(take(&mut scratch, function.slots[slot].bytes, function.slots[slot].align));
            }
            Op::Global(id) if !placement.globals.contains_key(&id) => {
                let offset = match &module.globals[id].contents {
                    Contents::Data(bytes) | Contents::Extern(bytes) => data.place(module, id, bytes),
                    Contents::Variable(_) => unreachable!("refused above"),
                    Contents::Lds(0) => {
                        dynamic.push(id);
                        0
                    }
                    Contents::Lds(bytes) => take(&mut lds, *bytes, module.globals[id].align),
                };
                placement.globals.insert(id, offset);
            }
            _ => {}
        };
        for block in job.shape.layout.places.values().map(|place| &function[place.source]) {
            block.insts.iter().for_each(|&inst| function[inst].args.iter().copied().for_each(&mut place));
            block.terminator.uses().for_each(&mut place);
        }
        // An atomic on a byte works on the dword around it.
        lds = lds.next_multiple_of(4);
        // Variables without a size all name the LDS that the launch adds after the rest.
        if let Some(align) = dynamic.iter().map(|&id| module.globals[id].align).max() {
            let start = take(&mut lds, 0, align);
            placement.globals.extend(dynamic.into_iter().map(|id| (id, start)));
        }
        let within = |bytes: u64, most: u32, what: &str| {
            let message =
                || format!("`{}` needs {bytes} bytes of {what}, and {} has {most}", function.name, mode.target.name());
            u32::try_from(bytes).ok().filter(|&bytes| bytes <= most).ok_or_else(|| Error::new(function.pos, message()))
        };
        kernel.lds_bytes = within(lds, mode.target.max_lds_bytes(), "LDS")?;
        kernel.scratch_bytes =
            within(scratch.next_multiple_of(4), mode.target.max_scratch_bytes(mode.wave), "scratch for each lane")?;
        Ok(placement)
    }
}

impl Selector<'_> {
    /// The address of a slot or a global.
    pub fn address_of(&mut self, node: &Node) -> Words {
        let offset = match node.op {
            Op::Stack(slot) => self.placement.slots[slot],
            Op::Global(global) => self.placement.globals.get(&global).copied(),
            _ => None,
        };
        let offset = offset.expect("whatever an instruction uses has been placed");
        if node.ty.bits() == 32 {
            return smallvec![Word::Const(offset)];
        }
        let address = self.e.data_address(offset);
        self.e.words_of(address)
    }
}
