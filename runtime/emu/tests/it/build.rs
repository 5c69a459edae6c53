//! Makes code objects from instructions.

use amdc_emu::{Memory, Module};
use amdc_isa::Operand::{self, Sgpr, Vgpr};
use amdc_isa::code_object::{self, Argument, Image, KernelDescriptor, KernelImage, KernelMetadata, UserSgprs};
use amdc_isa::{Inst, Op, Target, Wait};

/// The kernel's one argument, a pointer.
pub const POINTER: Operand = Sgpr(4, 2);
/// The workgroup's id in x, before gfx12.
pub const GROUP: Operand = Sgpr(2, 1);

pub fn v(index: u8) -> Operand {
    Vgpr(index, 1)
}

pub fn mov(index: u8, source: Operand) -> Inst {
    Inst::new(Op::v_mov_b32, &[v(index)], &[source])
}

pub fn wait_for_all(target: Target) -> Inst {
    Inst::with_imm(Op::s_waitcnt, Wait { load: Some(0), ds: Some(0), exp: Some(0), ..Wait::default() }.pack(target))
}

/// A code object with the kernel `k`, which loads its argument and then runs `body`.
pub fn file(target: Target, body: &[Inst], adjust: impl FnOnce(&mut KernelDescriptor, &mut KernelMetadata)) -> Vec<u8> {
    let wave = target.default_wave_size();
    let load = Inst::new(Op::s_load_b64, &[POINTER], &[Operand::None, Operand::None, Sgpr(0, 2)]);
    let mut text = Vec::new();
    for inst in [load, wait_for_all(target)].iter().chain(body).chain([&Inst::new(Op::s_endpgm, &[], &[])]) {
        amdc_isa::encode(inst, target, wave, &mut text).unwrap_or_else(|error| panic!("{inst:?}: {error}"));
    }
    let mut descriptor = KernelDescriptor {
        vgprs: 16,
        accum_offset: 16,
        sgprs: 32,
        user_sgprs: UserSgprs { kernarg_segment_ptr: true, ..UserSgprs::default() },
        user_sgpr_count: 2,
        workgroup_id: [true, false, false],
        wave32: target.has_wave32(),
        ..KernelDescriptor::default()
    };
    let mut metadata = KernelMetadata {
        name: "k".into(),
        arguments: vec![Argument { size: 8, ..Argument::default() }],
        kernarg_segment_size: 8,
        wavefront_size: wave.lanes(),
        max_workgroup_size: 256,
        ..KernelMetadata::default()
    };
    adjust(&mut descriptor, &mut metadata);
    let kernels = &[KernelImage { metadata, descriptor, code: 0..text.len() }];
    code_object::write(&Image::of_code(target, &text, kernels))
}

pub fn load(memory: &mut Memory, target: Target, body: &[Inst]) -> Module {
    Module::load(memory, &file(target, body, |_, _| {})).unwrap()
}
