//! Sets a launch up, and gives its workgroups and their waves turns.

use std::collections::VecDeque;

use super::memory::{Cell, Memory, aperture};
use super::plan::Plan;
use super::wave::{Runner, Status, Storage, Wave};
use super::{Launch, Report};
use crate::{Error, FuncId, Function, Module, Pos, Result, Space, limits};

/// The most host memory that the registers, stacks and LDS of the running workgroups may take.
pub(super) const CAPACITY: usize = 2 << 30;
/// The most workgroups that run at once. Another starts only while the running ones poll memory.
const RESIDENT_GROUPS: usize = 1024;
const HIDDEN_BYTES: usize = 256;

/// What all waves of a launch share.
pub(super) struct Machine<'a, 'l> {
    pub(super) module: &'a Module,
    pub(super) kernel: FuncId,
    pub(super) launch: Launch<'l>,
    pub(super) memory: &'a mut dyn Memory,
    pub(super) report: Report,
    pub(super) kernarg_address: u64,
    pub(super) packet_address: u64,
    /// Whether the running workgroup has done something that waiting loops do.
    pub(super) polled: bool,
    /// The lanes that a wave has room for.
    pub(super) width: usize,
    pub(super) variable_bytes: Vec<u8>,
    /// The host memory that the registers and stacks of all waves take.
    pub(super) storage_bytes: usize,
    noise: u64,
    spare: Vec<Storage>,
}

struct Group {
    waves: Vec<Wave>,
    lds: Vec<Cell>,
}

/// Verifies `module` and runs one of its kernels. A fault ends the launch, and leaves memory as it was by then.
pub fn run(module: &Module, kernel: FuncId, mut launch: Launch, memory: &mut dyn Memory) -> Result<Report> {
    crate::verify(module)?;
    let function = module.functions.get(kernel).ok_or_else(|| Error::new(Pos::NONE, "there is no such kernel"))?;
    settle(function, &mut launch).map_err(|cause| Error::new(function.pos, cause))?;
    let (mut plan, variable_bytes) = Plan::new(module, kernel, &launch);
    let kernarg_address = plan.add_constant(&kernarg_segment(function, &launch), limits::ALIGNMENT);
    let packet_address = plan.add_constant(&dispatch_packet(&launch, &plan, kernarg_address), 64);

    let items = launch.block.iter().product::<u32>() as usize;
    let group_bytes =
        items.next_multiple_of(64) * (8 * plan.register_count + 2 * plan.stack_bytes) + 2 * plan.lds.bytes;
    if group_bytes > CAPACITY || plan.lds.end > u32::MAX.into() {
        return Err(Error::new(
            function.pos,
            "too large: the interpreter has 2 GiB for the values and stacks of a workgroup",
        ));
    }
    let (width, noise) = (items.min(launch.wave_size as usize), launch.noise.unwrap_or(0));
    let (report, polled, spare) = Default::default();
    let mut machine = Machine {
        module,
        kernel,
        launch,
        memory,
        report,
        kernarg_address,
        packet_address,
        polled,
        width,
        variable_bytes,
        storage_bytes: 0,
        noise,
        spare,
    };
    machine.run_groups(&plan, RESIDENT_GROUPS.min(CAPACITY / group_bytes.max(1)))?;
    Ok(machine.report)
}

/// Applies the kernel's options to the launch, and checks that the two agree.
fn settle(function: &Function, launch: &mut Launch) -> std::result::Result<(), String> {
    let name = &function.name;
    let options = &function.kernel.as_ref().ok_or_else(|| format!("`{name}` is no kernel"))?.options;
    launch.wave_size = options.wave_size.unwrap_or(launch.wave_size);
    launch.float_mode = launch.float_mode.with(options);
    let (items, most) = (launch.block.into_iter().fold(1, u32::saturating_mul), options.max_group_size);
    let is_partial = launch.grid.iter().zip(launch.block).any(|(&grid, block)| !grid.is_multiple_of(block));
    if !matches!(launch.wave_size, 32 | 64) {
        Err("a wave has 32 or 64 lanes".into())
    } else if !(1..=most.unwrap_or(limits::GROUP_SIZE)).contains(&items) {
        Err(format!("a workgroup of `{name}` has 1 to {} work-items, not {items}", most.unwrap_or(limits::GROUP_SIZE)))
    } else if let Some(size) = options.group_size.filter(|&size| size != launch.block) {
        Err(format!("`{name}` needs workgroups of {size:?}, not {:?}", launch.block))
    } else if options.whole_groups == Some(true) && is_partial {
        Err(format!("`{name}` needs a grid of whole workgroups"))
    } else if launch.arguments.len() < function.argument_bytes() as usize {
        Err(format!("`{name}` takes {} bytes of arguments, not {}", function.argument_bytes(), launch.arguments.len()))
    } else {
        Ok(())
    }
}

fn put(bytes: &mut [u8], offset: usize, size: usize, value: impl Into<u64>) {
    bytes[offset..offset + size].copy_from_slice(&value.into().to_le_bytes()[..size]);
}

/// The explicit arguments, and after them the hidden ones of code object version 5.
fn kernarg_segment(function: &Function, launch: &Launch) -> Vec<u8> {
    let mut hidden = [0; HIDDEN_BYTES];
    for (axis, (grid, block)) in launch.grid.into_iter().zip(launch.block).enumerate() {
        put(&mut hidden, 4 * axis, 4, grid / block);
        put(&mut hidden, 12 + 2 * axis, 2, block);
        put(&mut hidden, 18 + 2 * axis, 2, grid % block);
    }
    put(&mut hidden, 64, 2, launch.dimensions);
    put(&mut hidden, 72, 8, launch.printf_buffer);
    put(&mut hidden, 80, 8, launch.hostcall_buffer);
    put(&mut hidden, 120, 4, launch.dynamic_lds);
    put(&mut hidden, 192, 4, aperture(Space::Private));
    put(&mut hidden, 196, 4, aperture(Space::Local));
    let mut segment = launch.arguments[..function.argument_bytes() as usize].to_vec();
    segment.resize(function.hidden_arguments_offset() as usize, 0);
    segment.extend(hidden);
    segment
}

/// An `hsa_kernel_dispatch_packet_t`.
fn dispatch_packet(launch: &Launch, plan: &Plan, kernarg_address: u64) -> [u8; 64] {
    const KERNEL_DISPATCH: u32 = 2;
    let mut packet = [0; 64];
    put(&mut packet, 0, 2, KERNEL_DISPATCH);
    put(&mut packet, 2, 2, launch.dimensions);
    for axis in 0..3 {
        put(&mut packet, 4 + 2 * axis, 2, launch.block[axis]);
        put(&mut packet, 12 + 4 * axis, 4, launch.grid[axis]);
    }
    put(&mut packet, 24, 4, plan.stack_bytes as u64);
    put(&mut packet, 28, 4, plan.lds.bytes as u64);
    put(&mut packet, 40, 8, kernarg_address);
    packet
}

impl Machine<'_, '_> {
    /// The next bits of SplitMix64.
    pub(super) fn noise(&mut self) -> u64 {
        self.noise = self.noise.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.noise ^ self.noise >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub(super) fn group_counts(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.launch.grid[axis].div_ceil(self.launch.block[axis]))
    }

    fn run_groups(&mut self, plan: &Plan, most_resident: usize) -> Result<()> {
        let [nx, ny, nz] = if self.launch.grid.contains(&0) { [0; 3] } else { self.group_counts() };
        let mut ids = (0..nz).flat_map(|z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])));
        let mut resident = VecDeque::new();
        loop {
            if resident.is_empty() || (self.polled && resident.len() < most_resident) {
                resident.extend(ids.next().map(|id| self.group(plan, id)));
            }
            let Some(mut group) = resident.pop_front() else { return Ok(()) };
            if self.launch.stop.is_some_and(|stop| stop()) {
                return Err(Error::new(Pos::NONE, "the launch was interrupted"));
            }
            self.polled = false;
            self.take_turn(plan, &mut group)?;
            if group.waves.is_empty() {
                self.polled = false;
            } else {
                resident.push_back(group);
            }
        }
    }

    fn group(&mut self, plan: &Plan, id: [u32; 3]) -> Group {
        let Launch { grid, block, wave_size, .. } = self.launch;
        let size: [u32; 3] = std::array::from_fn(|axis| block[axis].min(grid[axis] - id[axis] * block[axis]));
        let items = size.iter().product();
        let waves = (0..items)
            .step_by(wave_size as usize)
            .map(|first| Wave::new(id, size, first..items.min(first + wave_size)));
        self.report.steps += plan.lds.bytes as u64 >> 16;
        Group { waves: waves.collect(), lds: vec![None; plan.lds.bytes] }
    }

    /// Lets each wave run for a while, and opens the barrier once all that are left wait at it.
    fn take_turn(&mut self, plan: &Plan, group: &mut Group) -> Result<()> {
        for wave in group.waves.iter_mut().filter(|wave| wave.status != Status::AtBarrier) {
            if wave.status == Status::New {
                wave.storage = self.spare.pop().unwrap_or_default();
            }
            Runner::new(self, plan, wave, &mut group.lds).run()?;
            if wave.status == Status::Done {
                self.spare.push(std::mem::take(&mut wave.storage));
            }
        }
        group.waves.retain(|wave| wave.status != Status::Done);
        if group.waves.iter().all(|wave| wave.status == Status::AtBarrier) {
            group.waves.iter_mut().for_each(|wave| wave.status = Status::Running);
        }
        Ok(())
    }
}
