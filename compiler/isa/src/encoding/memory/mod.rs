//! The memory formats, by their `Layout`: what they share, and the rules that both directions need.

mod read;
mod write;

use super::words::{Field, field};
use crate::{AtomicOp, Format, Generation, Inst, Kind, Op, Target, Type, WaveSize, slot};

/// The offsets of a two-address DS access.
const PAIR_OFFSETS: [Field; 2] = [field(0, 8), field(8, 8)];
/// The registers of an image's address after the first, where gfx10 and gfx11 have a dword for them.
const MORE_ADDRESSES: [Field; 3] = [field(64, 8), field(72, 8), field(80, 8)];
/// The same on gfx12, where the first is in that dword too.
const MORE_ADDRESSES_GFX12: [Field; 3] = [field(72, 8), field(80, 8), field(88, 8)];
/// On gfx1030, the base of a scratch instruction that has no address at all.
const NO_SCRATCH_ADDRESS: u32 = 0x7f;

/// What the table adds to the opcode of a load whose `to_lds` bit is set.
pub(crate) const TO_LDS: u32 = 0x200;

/// Whether it is an atomic that returns the old value if a bit says so.
fn may_return(op: Op) -> bool {
    matches!(op.info().kind, Kind::Atomic(..)) && op.info().format != Format::Ds
}

/// Whether it is a DS compare-and-swap that has the expected value first, as all have before gfx11.
pub(crate) fn expected_comes_first(op: Op, target: Target) -> bool {
    let info = op.info();
    info.format == Format::Ds
        && matches!(info.kind, Kind::Atomic(AtomicOp::CompareSwap, _))
        && target.generation() < Generation::Gfx11
}

/// Whether it is a GWS instruction, which has its data where other DS instructions have their address.
pub(crate) fn is_gws(op: Op) -> bool {
    op.info().format == Format::Ds && op.info().srcs[slot::ADDRESS] == Type::None
}

/// The registers of a result or a data operand of this type.
fn data_dwords(inst: &Inst, ty: Type, wave: WaveSize) -> u8 {
    match ty {
        Type::Varies => inst.mods.dmask.count_ones() as u8,
        _ => ty.dwords(wave),
    }
}

/// The registers of the address, given the base and the modifiers. Scratch may also go without.
fn address_dwords(inst: &Inst) -> u8 {
    let info = inst.op.info();
    match info.format {
        _ if info.srcs[slot::ADDRESS] != Type::Varies => info.srcs[slot::ADDRESS].dwords(WaveSize::Wave64),
        Format::Buffer => u8::from(inst.mods.offen) + u8::from(inst.mods.idxen),
        Format::Image => inst.image_addresses(),
        _ => 1 + u8::from(inst.srcs[slot::BASE].is_none()),
    }
}
