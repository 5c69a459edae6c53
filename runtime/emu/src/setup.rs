//! What the runtime and the command processor do before a wave starts: the arguments, the dispatch packet and the
//! first registers. It follows "Initial Kernel Execution State" in LLVM's `AMDGPUUsage`.

use amdc_isa::code_object::{Hidden, Kernel, KernelDescriptor, KernelMetadata, ValueKind};
use smallvec::SmallVec;

use crate::Launch;
use crate::effects::{EXEC, FLAT_SCRATCH, TTMP};
use crate::fault::{Outcome, fault};
use crate::hardware::{Family, Hardware};
use crate::memory::{Buffer, grow_with_junk};
use crate::spaces::{KERNARG, PACKET, PRIVATE_APERTURE, QUEUE, SCRATCH, SHARED_APERTURE};
use crate::wave::Wave;

const MAX_KERNARG_SIZE: u32 = 1 << 20;
/// The bytes that a lane's stack may grow by, where the compiler could not bound it.
const DYNAMIC_STACK: u32 = 16 << 10;
/// The code that firmware skips when it preloads arguments.
const PRELOAD_PROLOGUE: u64 = 256;
/// Where the queue's scratch lies above the hidden private base of gfx8.
const SCRATCH_QUEUE_OFFSET: u32 = 0x1_0000;

/// The shape of a launch and what all its waves start with.
pub(crate) struct Setup {
    grid: [u32; 3],
    block: [u32; 3],
    /// Workgroups in each dimension.
    pub groups: [u32; 3],
    pub lds_bytes: u32,
    /// For one lane.
    private_bytes: u32,
    entry: u64,
    user_sgprs: SmallVec<[u32; 32]>,
    /// The arguments, the packet and the queue.
    pub buffers: [Buffer; 3],
}

impl Setup {
    pub fn new(hardware: &Hardware, kernel: &Kernel, base: u64, launch: &Launch) -> Outcome<Self> {
        check_shape(&kernel.metadata, launch)?;
        let (descriptor, target) = (&hardware.descriptor, hardware.target);
        check_descriptor(hardware, &kernel.metadata)?;
        let groups: [u32; 3] = std::array::from_fn(|axis| launch.grid[axis].div_ceil(launch.block[axis]));
        if target.has_workgroup_ids_in_ttmps() && groups[1].max(groups[2]) > 1 << 16 {
            return fault!(Launch, "{target} has at most 65536 workgroups in y and in z, not {groups:?}");
        }
        let lds_bytes = descriptor.group_segment_size.saturating_add(launch.dynamic_lds);
        if lds_bytes > target.max_lds_bytes() {
            return fault!(
                Launch,
                "the launch needs {lds_bytes} bytes of LDS; {target} has {}",
                target.max_lds_bytes()
            );
        }
        let stack = if descriptor.uses_dynamic_stack { DYNAMIC_STACK } else { 0 };
        let private_bytes = (descriptor.private_segment_size + stack).next_multiple_of(4);
        let read_only = |base, bytes| Buffer { base, bytes, writable: false };
        let mut setup = Self {
            grid: launch.grid,
            block: launch.block,
            groups,
            lds_bytes,
            private_bytes: if descriptor.private_segment { private_bytes } else { 0 },
            entry: base + kernel.entry + if descriptor.kernarg_preload_length > 0 { PRELOAD_PROLOGUE } else { 0 },
            user_sgprs: SmallVec::new(),
            buffers: [
                read_only(KERNARG, arguments(&kernel.metadata, launch)?),
                read_only(PACKET, packet(launch, private_bytes, lds_bytes, base + kernel.descriptor_address)),
                read_only(QUEUE, queue()),
            ],
        };
        setup.add_user_sgprs(hardware)?;
        Ok(setup)
    }

    fn add_user_sgprs(&mut self, hardware: &Hardware) -> Outcome {
        let KernelDescriptor { user_sgprs: wanted, user_sgpr_count, .. } = hardware.descriptor;
        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        let flat_scratch =
            if hardware.family == Family::Gcn3 { [SCRATCH_QUEUE_OFFSET, self.private_bytes] } else { pair(SCRATCH) };
        let offered: [(bool, &[u32]); 7] = [
            (wanted.private_segment_buffer, &scratch_descriptor(hardware)),
            (wanted.dispatch_ptr, &pair(PACKET)),
            (wanted.queue_ptr, &pair(QUEUE)),
            (wanted.kernarg_segment_ptr, &pair(KERNARG)),
            (wanted.dispatch_id, &[0, 0]),
            (wanted.flat_scratch_init, &flat_scratch),
            (wanted.private_segment_size, &[self.private_bytes]),
        ];
        self.user_sgprs.extend(offered.iter().filter(|(wanted, _)| *wanted).flat_map(|(_, words)| *words).copied());
        let KernelDescriptor { kernarg_preload_offset: first, kernarg_preload_length: count, .. } = hardware.descriptor;
        let Some(preloaded) = self.buffers[0].bytes.as_chunks().0.get(first as usize..(first + count) as usize) else {
            return fault!(Launch, "the descriptor preloads more than the arguments");
        };
        self.user_sgprs.extend(preloaded.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        match self.user_sgprs.len() {
            asked if asked > user_sgpr_count.min(16) as usize => {
                fault!(Launch, "the descriptor enables {asked} user SGPRs but counts {user_sgpr_count}, of at most 16")
            }
            _ => Ok(()),
        }
    }

    /// The waves in a whole workgroup.
    pub fn waves_per_group(&self, hardware: &Hardware) -> usize {
        (self.block.iter().product::<u32>() as usize).div_ceil(hardware.lanes)
    }

    /// The waves of a workgroup. `slot` tells it from the others that run at the same time.
    pub fn waves(&self, hardware: &Hardware, id: [u32; 3], slot: usize) -> Vec<Wave> {
        let size: [u32; 3] =
            std::array::from_fn(|axis| self.block[axis].min(self.grid[axis] - id[axis] * self.block[axis]));
        let items = size.iter().product::<u32>() as usize;
        let count = items.div_ceil(hardware.lanes);
        let wave = |index: usize| {
            let mut wave = Wave::new(hardware, self.entry, index as u32);
            let first = index * hardware.lanes;
            let lanes = hardware.lanes.min(items - first);
            wave.set_pair(EXEC, u64::MAX >> (64 - lanes));
            set_work_item_ids(hardware, &mut wave, lanes, first as u32, size);
            self.set_scratch(hardware, &mut wave, slot * self.waves_per_group(hardware) + index);
            self.set_sgprs(hardware, &mut wave, id, count as u32);
            wave
        };
        (0..count).map(wave).collect()
    }

    fn set_scratch(&self, hardware: &Hardware, wave: &mut Wave, place: usize) {
        let bytes = u64::from(self.private_bytes) * hardware.lanes as u64;
        // Waves only ever see their own scratch, so its addresses may repeat where the 32-bit offset runs out.
        let offset = ((place as u64 + 1) * bytes.next_multiple_of(1024)) % (1 << 31);
        wave.scratch.base = SCRATCH + offset;
        wave.scratch.size = bytes;
        wave.scratch.is_dynamic = hardware.descriptor.uses_dynamic_stack;
        wave.scratch.flat_scratch = match hardware.family {
            Family::Gcn3 => (offset + u64::from(SCRATCH_QUEUE_OFFSET)) >> 8 << 32 | u64::from(self.private_bytes),
            _ => wave.scratch.base,
        };
        if hardware.target.has_architected_scratch() {
            wave.flat_scratch = wave.scratch.base;
            if !hardware.is_rdna() {
                wave.set_pair(FLAT_SCRATCH, wave.scratch.base);
            }
        }
    }

    fn set_sgprs(&self, hardware: &Hardware, wave: &mut Wave, id: [u32; 3], waves: u32) {
        let descriptor = &hardware.descriptor;
        wave.sgprs[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);
        let in_ttmps = hardware.target.has_workgroup_ids_in_ttmps();
        if in_ttmps {
            let [_, y, z] = descriptor.workgroup_id;
            wave.sgprs[TTMP + 9] = id[0];
            wave.sgprs[TTMP + 8] = wave.index << 25;
            if y || z {
                wave.sgprs[TTMP + 7] = id[1] & 0xffff | if z { id[2] << 16 } else { 0 };
            }
        }
        let ids = (0..3).map(|axis| (descriptor.workgroup_id[axis] && !in_ttmps, id[axis]));
        let offset = descriptor.private_segment && !hardware.target.has_architected_scratch();
        let others = [
            (descriptor.workgroup_info, u32::from(wave.index == 0) << 31 | waves),
            (offset, (wave.scratch.base - SCRATCH) as u32),
        ];
        let system = ids.chain(others).filter_map(|(enabled, value)| enabled.then_some(value));
        wave.sgprs[descriptor.user_sgpr_count as usize..]
            .iter_mut()
            .zip(system)
            .for_each(|(sgpr, value)| *sgpr = value);
    }
}

fn set_work_item_ids(hardware: &Hardware, wave: &mut Wave, lanes: usize, first: u32, size: [u32; 3]) {
    let (axes, are_packed) = (hardware.descriptor.workitem_id as usize + 1, hardware.target.has_packed_work_item_ids());
    let [mut x, mut y, mut z] = [first % size[0], first / size[0] % size[1], first / (size[0] * size[1])];
    for lane in 0..lanes {
        if are_packed {
            wave.vgprs[0][lane] = (x | y << 10 | z << 20) & ((1 << (10 * axes.min(3))) - 1);
        } else {
            wave.vgprs.iter_mut().zip([x, y, z]).take(axes).for_each(|(row, id)| row[lane] = id);
        }
        [x, y, z] = match (x + 1 < size[0], y + 1 < size[1]) {
            (true, _) => [x + 1, y, z],
            (false, true) => [0, y + 1, z],
            (false, false) => [0, 0, z + 1],
        };
    }
}

fn check_shape(metadata: &KernelMetadata, &Launch { grid, block, dimensions, .. }: &Launch) -> Outcome {
    let items = block.iter().fold(1u32, |items, &size| items.saturating_mul(size));
    let most = metadata.max_workgroup_size.min(1024);
    if items == 0 || items > most {
        return fault!(Launch, "a workgroup of {block:?} must have from 1 to {most} work-items for this kernel");
    }
    if let Some(required) = metadata.required_workgroup_size.filter(|&required| required != block) {
        return fault!(Launch, "the kernel requires a workgroup of {required:?}, not {block:?}");
    }
    if !(1..=3).contains(&dimensions) {
        return fault!(Launch, "a grid has from 1 to 3 dimensions, not {dimensions}");
    }
    if metadata.uniform_workgroup_size && grid.iter().zip(block).any(|(size, block)| size % block != 0) {
        return fault!(Launch, "the kernel requires whole workgroups, but {block:?} does not divide the grid {grid:?}");
    }
    Ok(())
}

fn check_descriptor(hardware: &Hardware, metadata: &KernelMetadata) -> Outcome {
    let (descriptor, target) = (&hardware.descriptor, hardware.target);
    let agreed = [
        ("LDS size", descriptor.group_segment_size, metadata.group_segment_size),
        ("scratch size", descriptor.private_segment_size, metadata.private_segment_size),
        ("wave size", hardware.wave.lanes(), metadata.wavefront_size),
    ];
    if let Some((what, one, other)) = agreed.into_iter().find(|(_, one, other)| one != other) {
        return fault!(Launch, "the {what} is {one} in the descriptor but {other} in the metadata");
    }
    if target.has_unified_agprs() && descriptor.accum_offset > descriptor.vgprs {
        return fault!(Launch, "the AGPRs start at {}, beyond the descriptor's count", descriptor.accum_offset);
    }
    let user = descriptor.user_sgprs;
    if target.has_architected_scratch() && (user.private_segment_buffer || user.flat_scratch_init) {
        return fault!(Launch, "the descriptor asks for scratch SGPRs, which {target} does not have");
    }
    if descriptor.private_segment_size > target.max_scratch_bytes(hardware.wave) {
        return fault!(Launch, "{} bytes of scratch are more than {target} has", descriptor.private_segment_size);
    }
    if metadata.kernarg_segment_size > MAX_KERNARG_SIZE {
        return fault!(Launch, "{} bytes of arguments are more than 1 MiB", metadata.kernarg_segment_size);
    }
    Ok(())
}

fn arguments(metadata: &KernelMetadata, launch: &Launch) -> Outcome<Vec<u8>> {
    let size = metadata.kernarg_segment_size as usize;
    let explicit = metadata.arguments.iter().filter(|argument| !argument.kind.is_hidden());
    let needed = explicit.map(|argument| argument.offset as usize + argument.size as usize).max().unwrap_or(0);
    if launch.arguments.len() < needed || needed > size {
        return fault!(
            Launch,
            "the kernel takes {needed} bytes of arguments, not {}",
            launch.arguments.len().min(size)
        );
    }
    // Compilers may read on to the end of the segment's last 16 bytes.
    let mut bytes = Vec::new();
    grow_with_junk(&mut bytes, size.next_multiple_of(16));
    bytes[..needed].copy_from_slice(&launch.arguments[..needed]);
    for argument in &metadata.arguments {
        let ValueKind::Hidden(hidden) = argument.kind else { continue };
        let Some(place) =
            bytes.get_mut(argument.offset as usize..).and_then(|rest| rest.get_mut(..argument.size as usize))
        else {
            return fault!(Launch, "the argument {} lies outside the kernarg segment", hidden.name());
        };
        place.iter_mut().zip(hidden_value(hidden, launch).to_le_bytes()).for_each(|(place, byte)| *place = byte);
    }
    Ok(bytes)
}

fn hidden_value(hidden: Hidden, launch: &Launch) -> u64 {
    let count = |axis: usize| launch.grid[axis] / launch.block[axis];
    let remainder = |axis: usize| launch.grid[axis] % launch.block[axis];
    u64::from(match hidden {
        Hidden::BlockCountX => count(0),
        Hidden::BlockCountY => count(1),
        Hidden::BlockCountZ => count(2),
        Hidden::GroupSizeX => launch.block[0],
        Hidden::GroupSizeY => launch.block[1],
        Hidden::GroupSizeZ => launch.block[2],
        Hidden::RemainderX => remainder(0),
        Hidden::RemainderY => remainder(1),
        Hidden::RemainderZ => remainder(2),
        Hidden::GridDims => launch.dimensions.into(),
        Hidden::DynamicLdsSize => launch.dynamic_lds,
        Hidden::PrivateBase => PRIVATE_APERTURE,
        Hidden::SharedBase => SHARED_APERTURE,
        Hidden::HostcallBuffer => return launch.hostcall_buffer,
        Hidden::PrintfBuffer => return launch.printf_buffer,
        Hidden::QueuePtr => return QUEUE,
        _ => 0,
    })
}

/// An `hsa_kernel_dispatch_packet_t`.
fn packet(launch: &Launch, private_bytes: u32, lds_bytes: u32, descriptor: u64) -> Vec<u8> {
    const KERNEL_DISPATCH: u16 = 2;
    let [x, y, z] = launch.block.map(|size| size as u16);
    let halves = [KERNEL_DISPATCH, launch.dimensions, x, y, z, 0].map(u16::to_le_bytes);
    let words = [launch.grid[0], launch.grid[1], launch.grid[2], private_bytes, lds_bytes].map(u32::to_le_bytes);
    let pointers = [descriptor, KERNARG, 0, 0].map(u64::to_le_bytes);
    [halves.as_flattened(), words.as_flattened(), pointers.as_flattened()].concat()
}

/// An `amd_queue_t`, of which kernels read only the apertures.
fn queue() -> Vec<u8> {
    let mut bytes = vec![0; 256];
    bytes[0x40..0x48].copy_from_slice([SHARED_APERTURE, PRIVATE_APERTURE].map(u32::to_le_bytes).as_flattened());
    bytes
}

/// The buffer descriptor of the queue's scratch: swizzled by dwords across a wave, and indexed by the lane.
fn scratch_descriptor(hardware: &Hardware) -> [u32; 4] {
    const SWIZZLE: u32 = 1 << 31;
    const ADD_TID: u32 = 1 << 23;
    let index_stride = (hardware.lanes.ilog2() - 3) << 21;
    let family_bits = match hardware.family {
        // Elements of 4 bytes.
        Family::Gcn3 => 1 << 19,
        // No range check, the resource level, and 32-bit integers.
        Family::Rdna1 | Family::Rdna2 => 2 << 28 | 1 << 24 | 20 << 12,
        _ => 0,
    };
    [SCRATCH as u32, (SCRATCH >> 32) as u32 | SWIZZLE, u32::MAX, ADD_TID | index_stride | family_bits]
}
