//! Gives stack slots and LDS variables their addresses. Only those in use get one.

use std::cmp::Reverse;

use amdc_ir::{Error, GlobalId, Node, Op, Result, Slot, Space, Symbol, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::call::RECORD_BYTES;
use super::values::Words;
use super::word::Word;
use super::{Job, Selector};
use crate::machine::mir::Kernel;

#[derive(Default)]
pub struct Placement {
    slots: SecondaryMap<Slot, Option<u32>>,
    /// Those in LDS.
    globals: FxHashMap<GlobalId, u32>,
}

impl Placement {
    pub fn new(job: Job, kernel: &mut Kernel) -> Result<Placement> {
        let Job { module, function, mode, .. } = job;
        let mut placement = Placement::default();
        if module.globals.is_empty() && function.slots.is_empty() && job.family.is_none() {
            return Ok(placement);
        }
        let has_record = job.family.is_some() && function.kernel.is_some();
        let (mut scratch, mut lds) = (if has_record { RECORD_BYTES.into() } else { 0u64 }, 0u64);
        let (mut sized, mut dynamic) = (Vec::new(), Vec::new());
        let take = |end: &mut u64, bytes: u32, align: u32| {
            let offset = end.next_multiple_of(align.max(1).into());
            *end = offset + u64::from(bytes);
            offset as u32
        };
        let mut place = |op: Op| match op {
            Op::Stack(slot) if placement.slots[slot].is_none() => {
                placement.slots[slot] =
                    Some(take(&mut scratch, function.slots[slot].bytes, function.slots[slot].align));
            }
            Op::Global(id)
                if module.globals[id].space() == Space::Local && placement.globals.insert(id, 0).is_none() =>
            {
                if module.globals[id].size() == 0 { &mut dynamic } else { &mut sized }.push(id);
            }
            _ => {}
        };
        // A kernel and its functions all start with these, and so agree on their places.
        job.family.iter().flat_map(|family| &family.lds).for_each(|&id| place(Op::Global(id)));
        let mut place = |value: Value| place(function[value].op);
        for block in job.shape.layout.places.values().map(|place| &function[place.source]) {
            block.insts.iter().for_each(|&inst| function[inst].args.iter().copied().for_each(&mut place));
            block.terminator.uses().for_each(&mut place);
        }
        sized.sort_by_key(|&id| Reverse(module.globals[id].align));
        for id in sized {
            placement.globals.insert(id, take(&mut lds, module.globals[id].size(), module.globals[id].align));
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
    /// The address of a slot, a global or a function.
    pub fn address_of(&mut self, node: &Node) -> Words {
        let placed = "whatever an instruction uses has been placed";
        let symbol = match node.op {
            Op::Stack(slot) => return smallvec![self.frame_address(self.placement.slots[slot].expect(placed))],
            Op::Global(id) if node.ty.bits() == 32 => return smallvec![Word::Const(self.placement.globals[&id])],
            Op::Global(id) => Symbol::Global(id),
            Op::FunctionAddress(id) => Symbol::Function(id),
            _ => unreachable!("only these are addresses"),
        };
        let address = self.e.data_address(symbol);
        self.e.words_of(address)
    }
}
