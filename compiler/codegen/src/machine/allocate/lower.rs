//! The two ends of allocation that face the ABI: where the inputs arrive, and the flat kernel that finishing takes.

use amdc_ir::{Access, Counter, Error, Result, Space, Wait};
use amdc_isa::{self as isa, Flags, Op};
use cranelift_entity::{EntityRef, EntitySet};

use super::internal_error;
use super::scan::Entry;
use crate::abi::{self, HiddenSet, Inputs, Mode, Needs};
use crate::machine::mir::{Assembly, Bank, Block, Input, InstRef, Kernel, Kind, Operand, Terminator, Test};
use crate::machine::physical::{self, Code, Writer};

fn needs(kernel: &Kernel) -> Needs {
    let mut needs = Needs {
        group_id: kernel.group_ids,
        local_id: [0, 1, 2].map(|dimension| dimension < kernel.local_id_dims),
        scratch: kernel.scratch_bytes > 0 || kernel.interface.is_some(),
        flat_scratch: kernel.flat_scratch,
        ..Needs::default()
    };
    for &(_, input) in &kernel.inputs {
        match input {
            Input::KernargPtr(_) => needs.kernarg_ptr = true,
            Input::DispatchPtr(_) => needs.dispatch_ptr = true,
            Input::Argument(dword) => needs.preload_dwords = needs.preload_dwords.max(u32::from(dword) + 1),
            Input::GroupId(dimension) => needs.group_id[dimension as usize] = true,
            Input::LocalId(_) | Input::Parameter(_) => {}
        }
    }
    needs.hidden = HiddenSet::in_dwords(kernel.hidden_dwords);
    needs
}

/// Where the kernel's inputs of one bank are.
pub fn entry(kernel: &Kernel, mode: &Mode, bank: Bank) -> Entry {
    let layout = (bank == Bank::Scalar).then(|| Inputs::new(mode, &needs(kernel)));
    let sgpr = |input, dword: u8| match layout?.place(input)?.register {
        isa::Operand::Sgpr(first, _) => Some(u16::from(first + dword)),
        _ => None,
    };
    let inputs = kernel.inputs.iter().filter(|&&(reg, _)| kernel.bank(reg) == bank).map(|&(reg, input)| {
        let register = match input {
            Input::KernargPtr(half) => sgpr(abi::Input::KernargPtr, half),
            Input::DispatchPtr(half) => sgpr(abi::Input::DispatchPtr, half),
            Input::Argument(dword) => sgpr(abi::Input::Kernarg(dword.into()), 0),
            Input::GroupId(dimension) => sgpr(abi::Input::GroupId(dimension as usize), 0),
            Input::LocalId(dimension) => Some(dimension as u16),
            Input::Parameter(vgpr) => Some(vgpr.into()),
        };
        (reg, register.expect("selection asks only for inputs that the target passes in registers"))
    });
    Entry { inputs: inputs.collect(), reserved: sgpr(abi::Input::ScratchDescriptor, 4).unwrap_or(0) }
}

pub fn lower(kernel: &Kernel, mode: &Mode, spare: Code) -> Result<physical::Kernel> {
    let most = mode.target.max_scratch_bytes(mode.wave);
    if kernel.scratch_bytes > most {
        let (bytes, target) = (kernel.scratch_bytes, mode.target);
        let message = format!("this kernel needs {bytes} bytes of scratch for each work-item, and {target} has {most}");
        return Err(Error::new(kernel.pos, message));
    }
    let exits = exits(kernel)?;
    // Most blocks are only fallen into, and need no label.
    let mut is_target = EntitySet::with_capacity(kernel.blocks.len());
    exits.iter().flat_map(|(_, branches)| branches).flatten().for_each(|&(_, target)| _ = is_target.insert(target));
    let mut out = match kernel.interface {
        Some(_) => Writer::without_prologue(*mode, needs(kernel), kernel.blocks.len(), spare),
        None => Writer::new(*mode, needs(kernel), kernel.blocks.len(), spare),
    };
    out.reserve(kernel.blocks.values().map(|block| block.insts.len() + 2).sum());
    for (block, branches) in exits {
        if is_target.contains(block) {
            out.label(block.as_u32());
        }
        for &inst in &kernel[block].insts {
            lower_inst(kernel, kernel.inst(inst), mode, &mut out)?;
        }
        branches.into_iter().flatten().for_each(|(op, target)| out.branch(op, target.as_u32()));
        if matches!(kernel[block].terminator, Terminator::Return) && kernel.interface.is_none() {
            out.end();
        }
    }
    let saved_bytes = kernel.interface.map_or(0, |interface| out.enclose_function(interface, kernel.pos));
    let scratch_bytes = mode.frame_bytes(kernel.scratch_bytes).saturating_add(saved_bytes);
    Ok(physical::Kernel { lds_bytes: kernel.lds_bytes, scratch_bytes, ..out.into_kernel() })
}

/// The conditional branch and the jump that end a block, where it needs them.
type Branches = [Option<(Op, Block)>; 2];

/// The blocks that have code, in order.
fn exits(kernel: &Kernel) -> Result<Vec<(Block, Branches)>> {
    let landing = landings(kernel);
    let mut exits = Vec::with_capacity(landing.len());
    let mut blocks = kernel.blocks.iter().filter(|&(block, _)| landing[block.index()] == block).peekable();
    while let Some((block, data)) = blocks.next() {
        let next = blocks.peek().map(|&(next, _)| next);
        let (conditional, last) = match data.terminator {
            Terminator::Return => (None, None),
            Terminator::Jump(target, _) => (None, Some(landing[target.index()])),
            Terminator::Branch(test, edges) => {
                let [yes, no] = edges.map(|edge| landing[edge.index()]);
                let [if_set, if_clear] = match test {
                    Test::Scc => [Op::s_cbranch_scc1, Op::s_cbranch_scc0],
                    Test::Vcc(_) => [Op::s_cbranch_vccnz, Op::s_cbranch_vccz],
                    Test::Exec => [Op::s_cbranch_execnz, Op::s_cbranch_execz],
                    Test::Lanes(_) => return Err(internal_error(kernel, "a divergent branch is left")),
                };
                let inverts = Some(yes) == next || (Some(no) != next && no <= block);
                let (op, taken, other) = if inverts { (if_clear, no, yes) } else { (if_set, yes, no) };
                ((taken != other).then_some((op, taken)), Some(other))
            }
        };
        exits.push((block, [conditional, last.filter(|_| last != next).map(|target| (Op::s_branch, target))]));
    }
    Ok(exits)
}

/// For each block, where control that enters it first meets an instruction or a choice.
fn landings(kernel: &Kernel) -> Vec<Block> {
    let mut landing: Vec<Block> = kernel.blocks.keys().collect();
    let passes_to = |block: Block| match kernel[block].terminator {
        Terminator::Jump(target, _) if kernel[block].insts.is_empty() && kernel[block].latch.is_none() => Some(target),
        _ => None,
    };
    // A header is its own landing, so one backward pass settles all.
    for block in kernel.blocks.keys().skip(1).rev() {
        if let Some(target) = passes_to(block) {
            landing[block.index()] = landing[target.index()];
        }
    }
    landing
}

#[inline]
fn lower_inst(kernel: &Kernel, inst: InstRef, mode: &Mode, out: &mut Writer) -> Result<()> {
    out.pos = inst.pos;
    if let Kind::Assembly { index, .. } = inst.kind {
        return assembly(kernel, inst, &kernel.assemblies[index as usize], mode, out);
    }
    let mut is_physical = true;
    let mut physical = |operand| match operand {
        Operand::Fixed(fixed) => fixed,
        _ => {
            is_physical &= operand.is_none();
            isa::Operand::None
        }
    };
    let (defs, mut srcs) =
        ([0, 1].map(|slot| physical(inst.def(slot))), [0, 1, 2, 3].map(|slot| physical(inst.src(slot))));
    match (inst.kind, defs[0]) {
        _ if !is_physical => return Err(unallocated(kernel, inst)),
        (Kind::Op(Op::v_swap_b32), a) if !Op::v_swap_b32.is_on(mode.target) => {
            let mut xor = |to, from| out.inst(isa::Inst::new(Op::v_xor_b32, &[to], &[from, to]));
            xor(a, defs[1]);
            xor(defs[1], a);
            xor(a, defs[1]);
        }
        (Kind::Op(op), _) => {
            if op.info().has(Flags::READS_VCC) {
                srcs[3] = isa::Operand::None;
            }
            if let Some(tied) = op.info().tied_source().filter(|&tied| srcs[tied] == isa::Operand::None) {
                srcs[tied] = defs[0];
            }
            let lowered = isa::Inst { op, form: inst.form, defs, srcs, mods: *inst.mods() };
            match inst.memory() {
                Some(memory) if matches!(op.info().kind, isa::Kind::LoadToLds(_)) => {
                    load_to_lds(lowered, memory.access, out)
                }
                Some(memory) => out.access(lowered, memory.access, memory.space),
                None => out.inst(lowered),
            }
        }
        (Kind::SchedulingBarrier(_) | Kind::Results, _) => {}
        (Kind::Call(number), results) => {
            out.call(number, results, mode.frame_bytes(kernel.scratch_bytes), kernel.interface.is_none());
        }
        (Kind::FarFramePlace(bytes), _) => out.far_frame_place(bytes),
        (Kind::Fence(fence), _) => out.fence(fence),
        (Kind::AsyncMark, _) => out.async_mark(),
        (Kind::Wait(asked), _) => wait(asked, mode.target, out),
        (Kind::Barrier, _) => out.barrier(),
        (Kind::DataAddress(index), isa::Operand::Sgpr(sgpr, _)) => {
            out.data_address(sgpr, kernel.symbols[index as usize])
        }
        (Kind::SendMessage(message), _) => out.send_message(message, srcs[0]),
        (Kind::Trap, _) => out.trap(srcs[0]),
        (Kind::GwsInit, _) => out.gws_init(srcs[0]),
        (Kind::DataAddress(_) | Kind::Assembly { .. } | Kind::Spill | Kind::Reload | Kind::Undefined(_), _) => {
            return Err(unallocated(kernel, inst));
        }
    }
    Ok(())
}

#[inline(never)]
fn assembly(kernel: &Kernel, inst: InstRef, assembly: &Assembly, mode: &Mode, out: &mut Writer) -> Result<()> {
    let physical = |operands: &[Operand]| -> Result<Vec<isa::Operand>> {
        let fixed = |operand: &Operand| if let Operand::Fixed(fixed) = *operand { Some(fixed) } else { None };
        operands.iter().map(fixed).collect::<Option<_>>().ok_or_else(|| unallocated(kernel, inst))
    };
    let (defs, srcs) = (physical(inst.defs)?, physical(inst.srcs)?);
    let parsed = assembly.read(&defs, &srcs, mode, inst.pos)?;
    if !parsed.registers.is_empty() {
        let reserved = entry(kernel, mode, Bank::Scalar).reserved;
        let is_reserved = |register| matches!(register, isa::Operand::Sgpr(first, _) if u16::from(first) < reserved);
        if let Some(&(offset, _)) = parsed.registers.iter().find(|&&(_, register)| is_reserved(register)) {
            let message = format!("s0 to s{} are set aside, as this kernel uses scratch", reserved - 1);
            return Err(assembly.error(offset, message, inst.pos));
        }
    }
    let copy = |to: isa::Operand, from| {
        isa::Inst::new(if to.dwords() == 2 { Op::s_mov_b64 } else { Op::s_mov_b32 }, &[to], &[from])
    };
    let before = assembly.moved_in.iter().map(|&(special, slot)| copy(special, srcs[usize::from(slot)]));
    let after = assembly.moved_out.iter().map(|&(special, slot)| copy(defs[usize::from(slot)], special));
    out.assembly(before, &parsed, |offset| assembly.position(offset, inst.pos), after);
    Ok(())
}

fn load_to_lds(mut inst: isa::Inst, access: Access, out: &mut Writer) {
    let place = std::mem::take(&mut inst.srcs[isa::slot::DATA]);
    out.inst(isa::Inst::new(Op::s_mov_b32, &[isa::Operand::M0], &[place]));
    match std::mem::take(&mut inst.mods.imm) {
        0 => out.access(inst, access, Space::Global),
        _ => out.async_load(inst, access),
    }
}

fn wait(Wait { counter, count }: Wait, target: isa::Target, out: &mut Writer) {
    // A counter never passes its limit, so a larger count waits for nothing.
    let below = |limit: u8| u8::try_from(count).ok().filter(|&count| count < limit);
    let (none, vector) = (isa::Wait::default(), below(isa::Wait::vector_limit(target)));
    out.wait(match counter {
        Counter::Marks => return out.wait_for_marks(count.into()),
        Counter::Packed => isa::Wait::unpack(count, target),
        Counter::Stores => isa::Wait { store: vector, ..none },
        Counter::Lds => isa::Wait { ds: below(isa::Wait::ds_limit(target)), ..none },
        Counter::Scalar => isa::Wait { km: below(isa::Wait::km_limit(target)), ..none },
        _ => isa::Wait { load: vector, ..none },
    });
}

#[cold]
fn unallocated(kernel: &Kernel, inst: InstRef) -> Error {
    internal_error(kernel, format_args!("`{}` is left", kernel.inst_text(inst)))
}
