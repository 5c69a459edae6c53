//! What the launch gives a kernel: ids, pointers and arguments.
//!
//! While selection runs, an argument's dword is only a register. Once it is known which of those are used, they are
//! loaded at the kernel's start by as few instructions as cover them.

use amdc_ir::{self as ir, Access, Dim, Node, Passing, Space, Value};
use amdc_isa::{Mods, Op, slot};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::{SmallVec, smallvec};

use super::values::Words;
use super::word::{Pair, Word, low_mask, pair_of};
use super::{Family, Selector};
use crate::abi::{Inputs, Needs};
use crate::machine::mir::{Bank, Block, Draft, Input, InstId, Memory, Operand, Reg};

/// Explicit arguments beyond this many dwords are loaded where they are used, as they could not all stay in SGPRs.
const EARLY_DWORDS: u32 = 56;
const HIDDEN_BYTES: u32 = 256;
const KERNARG: Memory = Memory {
    access: Access { invariant: true, ..Access::aligned(4) },
    space: Space::Constant,
    region: Memory::ANYWHERE,
};

#[derive(Default)]
pub struct Arguments {
    /// Each parameter's first byte. The parameters are in the order of their values.
    offsets: Vec<(Value, usize, u32)>,
    hidden_start: u32,
    explicit_bytes: u32,
    /// The dwords that have been asked for.
    dwords: Vec<(u32, Reg)>,
    /// Addresses of the hidden arguments that have been made, and may lead to any of them.
    hidden_pointers: Vec<Word>,
}

impl Arguments {
    pub fn dword_of(&self, reg: Reg) -> Option<usize> {
        self.dwords.iter().find(|entry| entry.1 == reg).map(|entry| entry.0 as usize)
    }
}

impl Selector<'_> {
    pub fn declare_inputs(&mut self) {
        let places = self.function.params().iter().zip(self.function.argument_places()).enumerate();
        self.arguments.offsets = places.map(|(index, (&param, place))| (param, index, place.offset)).collect();
        self.arguments.offsets.sort_unstable_by_key(|entry| entry.0);
        self.arguments.dwords.reserve(EARLY_DWORDS as usize / 2);
        (self.arguments.hidden_start, self.arguments.explicit_bytes) = match self.job.family {
            Some(family) => (family.hidden_start, family.argument_bytes),
            None => (self.function.hidden_arguments_offset(), self.function.argument_bytes()),
        };
        self.e.kernel.group_ids = self.values.group_ids;
        self.e.kernel.local_id_dims =
            self.values.local_ids.iter().rposition(|&used| used).map_or(1, |last| last as u32 + 1);
    }

    pub fn input(&mut self, input: Input) -> Word {
        let kernel = &mut *self.e.kernel;
        let known = kernel.inputs.iter().find(|entry| entry.1 == input).map(|entry| entry.0);
        Word::Reg(known.unwrap_or_else(|| {
            let reg = kernel.new_reg(if matches!(input, Input::LocalId(_) | Input::Parameter(_)) {
                Bank::Vector
            } else {
                Bank::Scalar
            });
            kernel.inputs.push((reg, input));
            reg
        }))
    }

    fn kernarg_address(&mut self, offset: u32) -> Pair {
        let base = [0, 1].map(|half| self.input(Input::KernargPtr(half)));
        self.e.add_wide(base, pair_of(offset.into()))
    }

    pub fn select_input(&mut self, node: &Node) -> Words {
        match node.op {
            ir::Op::LocalId(dim) => smallvec![self.local_id(dim)],
            ir::Op::GroupId(dim) if !self.e.target.has_workgroup_ids_in_ttmps() => {
                smallvec![self.input(Input::GroupId(dim))]
            }
            ir::Op::GroupId(Dim::X) => smallvec![Word::Ttmp(9)],
            ir::Op::GroupId(Dim::Y) if !self.values.group_ids[2] => smallvec![Word::Ttmp(7)],
            ir::Op::GroupId(dim) => smallvec![self.e.field(Word::Ttmp(7), 16 * (dim as u32 - 1), 16, false)],
            ir::Op::WaveId => smallvec![self.e.field(Word::Ttmp(8), 25, 5, false)],
            ir::Op::DispatchPtr => (0..2).map(|half| self.input(Input::DispatchPtr(half))).collect(),
            ir::Op::HiddenArgsPtr => {
                let base = [0, 1].map(|half| self.input(Input::KernargPtr(half)));
                // Registers of its own, even at offset 0, tell whether it is used for more than known loads.
                let address = match self.arguments.hidden_start {
                    0 => self.e.pair(Op::s_mov_b64, &[base.into()]),
                    start => self.kernarg_address(start),
                };
                self.arguments.hidden_pointers.push(address[0]);
                address.into_iter().collect()
            }
            _ => self.kernarg_address(0).into_iter().collect(),
        }
    }

    fn local_id(&mut self, dim: Dim) -> Word {
        let dims = self.e.kernel.local_id_dims;
        let size = self.job.mode.group_size.map_or(self.job.mode.max_group_size, |size| size[dim as usize]);
        let bits = size.next_power_of_two().ilog2();
        let id = if self.e.target.has_packed_work_item_ids() && dims > 1 {
            // Ids that are not enabled read as 0.
            let all = self.input(Input::LocalId(Dim::X));
            self.e.note(all, !low_mask(10 * dims), 1);
            self.e.field(all, 10 * dim as u32, 10, false)
        } else {
            self.input(Input::LocalId(dim))
        };
        self.e.note(id, !low_mask(bits), 1)
    }

    fn place_of_parameter(&self, param: Value) -> (usize, u32) {
        let found = self.arguments.offsets.binary_search_by_key(&param, |entry| entry.0);
        let (_, index, offset) = self.arguments.offsets[found.expect("other parameters are defined by their blocks")];
        (index, offset)
    }

    /// The value of one of the kernel's parameters.
    pub fn parameter(&mut self, param: Value) -> Words {
        let (index, offset) = self.place_of_parameter(param);
        if self
            .function
            .kernel
            .as_ref()
            .is_some_and(|kernel| matches!(kernel.parameters[index].passing, Passing::Bytes { .. }))
        {
            return self.kernarg_address(offset).into_iter().collect();
        }
        self.argument_bytes(offset, self.function.ty(param).bytes())
    }

    /// Loads from a fixed place in the kernarg segment.
    pub fn load_from_kernarg(&mut self, (base, offset): (Value, u32), bytes: u32) -> Words {
        let start = match self.function[base].op {
            ir::Op::HiddenArgsPtr => self.arguments.hidden_start,
            ir::Op::KernargPtr => 0,
            _ => self.place_of_parameter(base).1,
        };
        self.argument_bytes(start + offset, bytes)
    }

    pub fn hidden_dword(&mut self, offset: u32) -> Word {
        self.argument_dword((self.arguments.hidden_start + offset) / 4)
    }

    fn argument_bytes(&mut self, offset: u32, bytes: u32) -> Words {
        let word = |index: u32| {
            let (first, shift, bits) = (offset / 4 + index, offset % 4 * 8, (bytes - 4 * index).min(4) * 8);
            let low = self.argument_dword(first);
            match shift {
                0 => low,
                _ if shift + bits <= 32 => self.e.field(low, shift, bits, false),
                _ => {
                    let high = self.argument_dword(first + 1);
                    self.e.funnel_shift(high, low, Word::Const(shift))
                }
            }
        };
        (0..bytes.div_ceil(4)).map(word).collect()
    }

    fn argument_dword(&mut self, dword: u32) -> Word {
        let hidden = self.arguments.hidden_start / 4;
        if dword >= EARLY_DWORDS && !(hidden..hidden + HIDDEN_BYTES / 4).contains(&dword) {
            let result = self.e.kernel.new_operand(Bank::Scalar, 1);
            let load = self.argument_load(result, dword);
            self.e.push(load);
            return self.e.word_of(result);
        }
        let dwords = &mut self.arguments.dwords;
        let index = dwords.binary_search_by_key(&dword, |entry| entry.0).unwrap_or_else(|index| {
            dwords.insert(index, (dword, self.e.kernel.new_reg(Bank::Scalar)));
            index
        });
        Word::Reg(dwords[index].1)
    }

    fn argument_load(&mut self, result: Operand, first_dword: u32) -> Draft {
        let op = super::memory::scalar_load(self.e.kernel.regs(&result).len() as u32);
        let mods = Mods { offset: 4 * first_dword as i32, ..Mods::default() };
        let mut load = Draft { mods, memory: Some(KERNARG), ..Draft::new(op, &[result], &[]) };
        let base = self.kernarg_address(0);
        load.srcs[slot::BASE] = self.e.sgprs(&base);
        load
    }

    /// Puts the loads of the arguments that turned out to be used at the kernel's start.
    pub fn load_arguments(&mut self, uses: &mut SecondaryMap<Reg, u32>) {
        let is_used = |reg: Reg| uses[reg] > 0;
        let mut dwords = std::mem::take(&mut self.arguments.dwords);
        dwords.retain(|entry| is_used(entry.1));
        let hidden = self.arguments.hidden_start / 4;
        let escapes = self.arguments.hidden_pointers.iter().any(|&word| matches!(word, Word::Reg(reg) if is_used(reg)));
        let read = dwords.iter().filter_map(|entry| entry.0.checked_sub(hidden)).fold(0, |set, dword| set | 1 << dword);
        let of_functions = self.job.family.map_or(0, Family::hidden_dwords);
        self.e.kernel.hidden_dwords = if escapes { u64::MAX } else { read | of_functions };
        self.e.kernel.inputs.retain(|entry| is_used(entry.0) || matches!(entry.1, Input::KernargPtr(_)));

        self.e.kernel.preload_dwords = self.preloaded_dwords();
        let preloaded = dwords.partition_point(|entry| entry.0 < self.e.kernel.preload_dwords);
        self.e
            .kernel
            .inputs
            .extend(dwords[..preloaded].iter().map(|&(dword, reg)| (reg, Input::Argument(dword as u8))));

        let has_hidden = self.e.kernel.hidden_dwords != 0;
        let bytes = if has_hidden { self.arguments.hidden_start + HIDDEN_BYTES } else { self.arguments.explicit_bytes };
        let mut first: Vec<InstId> = Vec::new();
        let mut rest = &dwords[preloaded..];
        while !rest.is_empty() {
            let (start, count) = self.next_window(rest, bytes.div_ceil(4));
            let covered = rest.split_off(..rest.partition_point(|entry| entry.0 < start + count)).unwrap_or_default();
            let reg_for = |dword| covered.iter().find(|entry| entry.0 == dword).map(|entry| entry.1);
            let regs: SmallVec<[Reg; 16]> = (start..start + count)
                .map(|dword| reg_for(dword).unwrap_or_else(|| self.e.kernel.new_reg(Bank::Scalar)))
                .collect();
            let result = self.e.kernel.operand_of(Bank::Scalar, &regs);
            let load = self.argument_load(result, start);
            self.e.kernel.for_each_reg(&load.srcs, |reg| uses[reg] += 1);
            first.push(self.e.kernel.add(&load, self.function.pos));
        }
        self.e.kernel[Block::new(0)].insts.splice(0..0, first);
        self.e.kernel.inputs.retain(|entry| uses[entry.0] > 0);
    }

    /// The first dword and the size of the load that covers most of `wanted`, from its start.
    fn next_window(&self, wanted: &[(u32, Reg)], segment_dwords: u32) -> (u32, u32) {
        let first = wanted[0].0;
        let mut best = ((first, 1), 1);
        for count in [2, 4, 8, 16] {
            // An even start keeps each pointer in an aligned pair.
            let start = segment_dwords.checked_sub(count).map(|last| first.min(last) & !1);
            let Some(start) = start.filter(|&start| first < start + count) else { continue };
            let covered = wanted.partition_point(|entry| entry.0 < start + count);
            if covered > best.1 {
                best = ((start, count), covered);
            }
        }
        best.0
    }

    /// The dwords of whole arguments that the hardware has room to preload.
    fn preloaded_dwords(&self) -> u32 {
        let mode = self.job.mode;
        let ends = || {
            self.function
                .argument_places()
                .take(mode.preload as usize)
                .map(|place| (place.offset + place.bytes).div_ceil(4))
        };
        let Some(preload_dwords) = ends().last().filter(|_| self.function.kernel.is_some()) else { return 0 };
        let dispatch_ptr = self.e.kernel.inputs.iter().any(|entry| matches!(entry.1, Input::DispatchPtr(_)));
        let needs = Needs {
            preload_dwords,
            dispatch_ptr,
            kernarg_ptr: true,
            flat_scratch: self.e.kernel.flat_scratch,
            ..Needs::default()
        };
        let room = u32::from(Inputs::new(mode, &needs).preload_dwords);
        ends().take_while(|&end| end <= room).last().unwrap_or(0)
    }
}
