//! MessagePack to metadata. Unknown keys are skipped without recursion, and nothing is allocated on the word of a length.

use rmp::{Marker, decode};

use super::{AccessQualifier, AddressSpace, Argument, KernelMetadata, ValueKind};

/// What the note says.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Note<'a> {
    /// Each kernel's metadata, with its descriptor's symbol.
    pub kernels: Vec<(KernelMetadata, &'a str)>,
    pub printf: Vec<String>,
}

/// `None` if the note is malformed.
pub(super) fn note(bytes: &[u8]) -> Option<Note<'_>> {
    let mut note = Note::default();
    Input(bytes).map(|input, key| match key {
        "amdhsa.kernels" => input.array(Input::kernel).map(|all| note.kernels = all),
        "amdhsa.printf" => input.array(Input::format).map(|all| note.printf = all),
        _ => input.skip(),
    })?;
    Some(note)
}

/// What is left to read.
pub(super) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    fn kernel(&mut self) -> Option<(KernelMetadata, &'a str)> {
        let (mut kernel, mut symbol) = (KernelMetadata::default(), None);
        self.map(|input, key| {
            match key {
                ".name" => kernel.name = input.text()?.into(),
                ".symbol" => symbol = Some(input.text()?),
                ".args" => kernel.arguments = input.array(Input::argument)?,
                ".kernarg_segment_size" => kernel.kernarg_segment_size = input.number()?,
                ".kernarg_segment_align" => kernel.kernarg_segment_align = input.number()?,
                ".group_segment_fixed_size" => kernel.group_segment_size = input.number()?,
                ".private_segment_fixed_size" => kernel.private_segment_size = input.number()?,
                ".wavefront_size" => kernel.wavefront_size = input.number()?,
                ".sgpr_count" => kernel.sgpr_count = input.number()?,
                ".vgpr_count" => kernel.vgpr_count = input.number()?,
                ".agpr_count" => kernel.agpr_count = Some(input.number()?),
                ".sgpr_spill_count" => kernel.sgpr_spill_count = input.number()?,
                ".vgpr_spill_count" => kernel.vgpr_spill_count = input.number()?,
                ".max_flat_workgroup_size" => kernel.max_workgroup_size = input.number()?,
                ".reqd_workgroup_size" => {
                    kernel.required_workgroup_size = Some(input.array(Input::number)?.try_into().ok()?);
                }
                ".uniform_work_group_size" => kernel.uniform_workgroup_size = input.flag()?,
                ".uses_dynamic_stack" => kernel.uses_dynamic_stack = input.flag()?,
                ".workgroup_processor_mode" => kernel.workgroup_processor_mode = Some(input.flag()?),
                _ => input.skip()?,
            }
            Some(())
        })?;
        Some((kernel, symbol?))
    }

    pub fn argument(&mut self) -> Option<Argument> {
        let (mut argument, mut kind) = (Argument::default(), None);
        self.map(|input, key| {
            match key {
                ".name" => argument.name = Some(input.text()?.into()),
                ".type_name" => argument.type_name = Some(input.text()?.into()),
                ".offset" => argument.offset = input.number()?,
                ".size" => argument.size = input.number()?,
                ".value_kind" => kind = ValueKind::from_name(input.text()?),
                ".address_space" => argument.address_space = Some(AddressSpace::from_name(input.text()?)?),
                ".pointee_align" => argument.pointee_align = Some(input.number()?),
                ".access" => argument.access = Some(AccessQualifier::from_name(input.text()?)?),
                ".actual_access" => argument.actual_access = Some(AccessQualifier::from_name(input.text()?)?),
                ".is_const" => argument.is_const = input.flag()?,
                ".is_restrict" => argument.is_restrict = input.flag()?,
                ".is_volatile" => argument.is_volatile = input.flag()?,
                _ => input.skip()?,
            }
            Some(())
        })?;
        Some(Argument { kind: kind?, ..argument })
    }

    pub fn map(&mut self, mut entry: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        for _ in 0..decode::read_map_len(&mut self.0).ok()? {
            let key = self.text()?;
            entry(self, key)?;
        }
        Some(())
    }

    pub fn array<T>(&mut self, mut element: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..decode::read_array_len(&mut self.0).ok()?).map(|_| element(self)).collect()
    }

    fn number(&mut self) -> Option<u32> {
        decode::read_int(&mut self.0).ok()
    }

    /// LLVM writes some flags as booleans and others as numbers.
    fn flag(&mut self) -> Option<bool> {
        match Marker::from_u8(*self.0.first()?) {
            Marker::True | Marker::False => decode::read_bool(&mut self.0).ok(),
            _ => Some(self.number()? != 0),
        }
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.string()?).ok()
    }

    /// A format has whatever bytes the program's source had.
    fn format(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(self.string()?).into())
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = decode::read_str_len(&mut self.0).ok()?;
        self.0.split_off(..length as usize)
    }

    pub fn skip(&mut self) -> Option<()> {
        let mut pending = 1u64;
        while pending > 0 {
            pending -= 1;
            let input = &mut self.0;
            let bytes = match Marker::from_u8(*input.first()?) {
                Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                    pending = pending.checked_add(2 * u64::from(decode::read_map_len(input).ok()?))?;
                    0
                }
                Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                    pending = pending.checked_add(decode::read_array_len(input).ok()?.into())?;
                    0
                }
                Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => decode::read_str_len(input).ok()?,
                Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => decode::read_bin_len(input).ok()?,
                Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => 1,
                Marker::U8 | Marker::I8 => 2,
                Marker::U16 | Marker::I16 => 3,
                Marker::U32 | Marker::I32 | Marker::F32 => 5,
                Marker::U64 | Marker::I64 | Marker::F64 => 9,
                _ => decode::read_ext_meta(input).ok()?.size,
            };
            input.split_off(..bytes as usize)?;
        }
        Some(())
    }
}
