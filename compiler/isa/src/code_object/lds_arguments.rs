//! Disguises LDS pointers among a code object's arguments as plain numbers, for HIP.
//!
//! ROCclr keeps an LDS argument's `.pointee_align` in the field that holds any other pointer's index, and HIP's
//! `captureHIPArgs` then writes to that element of its array of buffers. No alignment is safe, and OpenCL needs the true
//! one, so the file keeps it and only the copy that HIP loads is changed. The launch then passes the address itself.

use rmp::encode;

use super::unpack::Input;
use super::{NOTE_OWNER, ValueKind, reader};

/// The sizes of a note's owner and contents, and its type.
const NOTE_HEADER: usize = 12;

/// The file with each `dynamic_shared_pointer` made a `by_value`. `None` if it is damaged.
pub fn with_lds_arguments_by_value(file: &[u8]) -> Option<Vec<u8>> {
    let old = reader::metadata_note(file)?;
    let new = rewritten(old)?;
    let mut changed = file.to_vec();
    if new.len() == old.len() {
        return Some(changed);
    }
    let start = old.as_ptr().addr() - file.as_ptr().addr();
    let size_field = start.checked_sub((NOTE_OWNER.len() + 1).next_multiple_of(4) + 8)?;
    let size = changed[size_field..].first_chunk_mut().filter(|size| **size == (old.len() as u32).to_le_bytes())?;
    *size = (new.len() as u32).to_le_bytes();

    // Nothing else may move, so a note without an owner takes up the room that is left.
    let room = changed.get_mut(start..start + old.len().next_multiple_of(4))?;
    room.fill(0);
    room[..new.len()].copy_from_slice(&new);
    let filler = &mut room[new.len().next_multiple_of(4)..];
    let contents = filler.len().checked_sub(NOTE_HEADER)? as u32;
    filler[4..8].copy_from_slice(&contents.to_le_bytes());
    Some(changed)
}

fn rewritten(note: &[u8]) -> Option<Vec<u8>> {
    let (mut out, mut copied) = (Vec::with_capacity(note.len()), 0);
    let mut argument = |input: &mut Input| {
        let start = note.len() - input.0.len();
        if input.argument()?.kind == ValueKind::DynamicSharedPointer {
            out.extend_from_slice(&note[copied..start]);
            copied = note.len() - input.0.len();
            write_by_value(&note[start..copied], &mut out)?;
        }
        Some(())
    };
    each_element(&mut Input(note), "amdhsa.kernels", |kernel| each_element(kernel, ".args", &mut argument))?;
    out.extend_from_slice(&note[copied..]);
    Some(out)
}

/// Reads a map, and hands each element of the array at `key` to `element`.
fn each_element(input: &mut Input, key: &str, mut element: impl FnMut(&mut Input) -> Option<()>) -> Option<()> {
    input.map(|input, found| if found == key { input.array(&mut element).map(drop) } else { input.skip() })
}

fn write_by_value(argument: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut kept = Vec::new();
    Input(argument).map(|input, key| {
        let rest = input.0;
        input.skip()?;
        if ![".value_kind", ".address_space", ".pointee_align"].contains(&key) {
            kept.push((key, &rest[..rest.len() - input.0.len()]));
        }
        Some(())
    })?;
    encode::write_map_len(out, kept.len() as u32 + 1).ok()?;
    for (key, value) in kept {
        encode::write_str(out, key).ok()?;
        out.extend_from_slice(value);
    }
    [".value_kind", ValueKind::ByValue.name()].into_iter().try_for_each(|text| encode::write_str(out, text).ok())
}
