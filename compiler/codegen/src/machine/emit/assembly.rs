//! The text of an assembly file, in the syntax of LLVM's assembler.
//!
//! Our own labels start with `.L`, which no kernel's name may, and hold the kernel's number.

use std::fmt::Write;

use amdc_isa::Target;
use amdc_isa::code_object::{
    self, Area, Data, DataReference, DataSymbol, KernelDescriptor, KernelImage, StoredAddress,
};
use rustc_hash::FxHashMap;

use super::lines::Tracker;
use super::{Tail, filler};
use crate::abi::Registers;
use crate::machine::physical::{Kernel, Role};

macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        // Writing to a string cannot fail.
        writeln!($out, $($format)*).ok();
    }};
}

/// The text of the kernels so far.
#[derive(Debug, Default)]
pub struct Listing {
    out: String,
    /// The source files that it has named, with their numbers.
    files: FxHashMap<u32, usize>,
}

impl Listing {
    /// Appends a kernel's code and descriptor. `references` are those of its `Role::Data`s.
    pub fn kernel(
        &mut self,
        number: usize,
        kernel: &Kernel,
        image: &KernelImage,
        references: &[DataReference],
        mut tracker: Option<Tracker>,
    ) {
        let Listing { out, files } = self;
        let Kernel { mode, code, registers, .. } = kernel;
        let (target, name) = (mode.target, symbol(&image.metadata.name));
        put!(out, "\n\t; llvm-mc needs -mattr={}", target.assembler_features(mode.wave));
        put!(out, "\t.text\n\t.protected {name}\n\t.globl {name}\n\t.p2align 8\n\t.type {name},@function\n{name}:");
        let mut references = references.iter();
        code.spell_with_positions(target, |inst, role, pos| {
            if let Some(tracker) = tracker.as_mut().filter(|_| !matches!(role, Role::Label(_))) {
                tracker.show(pos, files, out);
            }
            match role {
                Role::Label(label) if let Some(name) = code.functions.get(label as usize) => {
                    put!(out, ".L{number}_{label}: ; {}", symbol(name))
                }
                Role::Call(callee) => {
                    put!(out, "\t{} ; {}", inst.display(target), symbol(&code.functions[callee as usize]))
                }
                Role::Label(label) => put!(out, ".L{number}_{label}:"),
                Role::Dual(pair) => put!(out, "\t{}", inst.display(target).with_dual(code.second_half(pair))),
                Role::Branch(label) => {
                    put!(out, "\t{}", inst.display(target).with_label(&format!(".L{number}_{label}")))
                }
                Role::Data { .. } => {
                    let &DataReference { literal, from, to, high } = references.next().expect("each was encoded");
                    // The relocation measures from the literal itself.
                    let (label, half) = (label(to.area()), if high { "hi" } else { "lo" });
                    let distance = format!("{label}@rel32@{half}+{}", to.offset() as usize + literal - from);
                    put!(out, "\t{}", inst.display(target).with_label(&distance));
                }
                _ => put!(out, "\t{}", inst.display(target)),
            }
        });
        put!(out, ".L{number}_end:\n\t.size {name}, .L{number}_end-{name}\n");
        put!(out, "\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n\t.amdhsa_kernel {name}");
        for (_, directive, value) in directives(target, &image.descriptor, *registers).into_iter().filter(|row| row.0) {
            put!(out, "\t\t.amdhsa_{directive} {value}");
        }
        put!(out, "\t.end_amdhsa_kernel");
    }

    /// The whole file around the kernels' text.
    pub fn module(self, target: Target, kernels: &[KernelImage], tail: Option<Tail>, data: &Data) -> String {
        let mut out =
            format!("\t.amdgcn_target \"{}--{target}\"\n\t.amdhsa_code_object_version 5\n{}", Target::TRIPLE, self.out);
        if let Some(Tail { op, align, dwords }) = tail {
            let filler = filler(op, target);
            put!(out, "\n\t.text\n\t.p2alignl {}, {filler:#x}\n\t.fill {dwords}, 4, {filler:#x}", align.ilog2());
        }
        Area::ALL.into_iter().filter(|&area| data.block(area).size > 0).for_each(|area| section(&mut out, data, area));
        for DataSymbol { name, place, size } in &data.symbols {
            let name = symbol(name);
            put!(out, "\t.protected {name}\n\t.globl {name}\n\t.type {name},@object");
            put!(out, "\t.set {name}, {}+{}\n\t.size {name}, {size}", label(place.area()), place.offset());
        }
        let metadata: Vec<_> = kernels.iter().map(|kernel| &kernel.metadata).collect();
        let yaml = code_object::metadata_yaml(target, &metadata, &data.printf);
        put!(out, "\n\t.amdgpu_metadata\n{yaml}\t.end_amdgpu_metadata");
        out
    }
}

/// The label at the start of an area.
fn label(area: Area) -> &'static str {
    match area {
        Area::Constants => ".Ldata",
        Area::Variables => ".Lvariables",
        Area::Zeros => ".Lzeros",
    }
}

fn section(out: &mut String, data: &Data, area: Area) {
    let (name, addresses) = match area {
        Area::Constants => (".rodata,\"a\",@progbits", &[][..]),
        Area::Variables => (".data,\"aw\",@progbits", &data.addresses[..]),
        Area::Zeros => (".bss,\"aw\",@nobits", &[][..]),
    };
    let (block, mut done) = (data.block(area), 0);
    put!(out, "\n\t.section {name}\n\t.p2align {}\n{}:", block.align.ilog2(), label(area));
    for &StoredAddress { offset, to, addend } in addresses {
        bytes(out, &block.bytes[done..offset]);
        put!(out, "\t.quad {}{:+}", label(to.area()), addend.wrapping_add(to.offset().into()));
        done = offset + size_of::<u64>();
    }
    bytes(out, &block.bytes[done..]);
    if block.size > block.bytes.len() {
        put!(out, "\t.zero {}", block.size - block.bytes.len());
    }
}

fn bytes(out: &mut String, mut bytes: &[u8]) {
    const ROW: usize = 16;
    while !bytes.is_empty() {
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let row = bytes.split_off(..if zeros > ROW { zeros } else { ROW.min(bytes.len()) }).unwrap_or_default();
        if zeros > ROW {
            put!(out, "\t.zero {zeros}");
        } else {
            put!(out, "\t.byte {}", row.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", "));
        }
    }
}

/// A name as the assembler reads it.
fn symbol(name: &str) -> String {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !name.starts_with(|c: char| c.is_ascii_digit()) {
        return name.into();
    }
    let mut quoted = String::from('"');
    for c in name.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_control() => quoted.extend(c.escape_default()),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Each directive, with whether the target has it.
fn directives(target: Target, descriptor: &KernelDescriptor, registers: Registers) -> Vec<(bool, &'static str, u32)> {
    let (d, user) = (descriptor, descriptor.user_sgprs);
    let (by_hand, unified) = (!target.has_architected_scratch(), target.has_unified_agprs());
    vec![
        (true, "group_segment_fixed_size", d.group_segment_size),
        (true, "private_segment_fixed_size", d.private_segment_size),
        (true, "kernarg_size", d.kernarg_size),
        (true, "user_sgpr_count", d.user_sgpr_count),
        (by_hand, "user_sgpr_private_segment_buffer", user.private_segment_buffer.into()),
        (true, "user_sgpr_dispatch_ptr", user.dispatch_ptr.into()),
        (true, "user_sgpr_queue_ptr", user.queue_ptr.into()),
        (true, "user_sgpr_kernarg_segment_ptr", user.kernarg_segment_ptr.into()),
        (true, "user_sgpr_dispatch_id", user.dispatch_id.into()),
        (by_hand, "user_sgpr_flat_scratch_init", user.flat_scratch_init.into()),
        (target.has_kernarg_preload(), "user_sgpr_kernarg_preload_length", d.kernarg_preload_length),
        (target.has_wave32(), "wavefront_size32", d.wave32.into()),
        (by_hand, "system_sgpr_private_segment_wavefront_offset", d.private_segment.into()),
        (!by_hand, "enable_private_segment", d.private_segment.into()),
        (true, "system_sgpr_workgroup_id_x", d.workgroup_id[0].into()),
        (true, "system_sgpr_workgroup_id_y", d.workgroup_id[1].into()),
        (true, "system_sgpr_workgroup_id_z", d.workgroup_id[2].into()),
        (true, "system_vgpr_workitem_id", d.workitem_id),
        (true, "next_free_vgpr", registers.all_vgprs(target)),
        (true, "next_free_sgpr", registers.sgprs),
        (unified, "accum_offset", d.accum_offset),
        (true, "reserve_vcc", registers.vcc.into()),
        (by_hand, "reserve_flat_scratch", registers.flat_scratch.into()),
        (true, "float_denorm_mode_32", d.denormal_mode_32 as u32),
        (true, "float_denorm_mode_16_64", d.denormal_mode_16_64 as u32),
        (target.has_ieee_mode(), "dx10_clamp", d.dx10_clamp.into()),
        (target.has_ieee_mode(), "ieee_mode", d.ieee_mode.into()),
        (d.fp16_overflow, "fp16_overflow", 1),
        (target.has_tgsplit(), "tg_split", d.tgsplit.into()),
        (target.has_wgp_mode(), "workgroup_processor_mode", d.wgp_mode.into()),
        (target.has_ordering_modes(), "memory_ordered", d.memory_ordered.into()),
        (target.has_ordering_modes(), "forward_progress", d.forward_progress.into()),
        (target.has_instruction_prefetch(), "inst_pref_size", d.instruction_prefetch),
    ]
}
