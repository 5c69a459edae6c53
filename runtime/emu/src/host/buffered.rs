//! The records of OpenCL's `printf` and of HIP's buffered one, as ROCclr's `rocprintf.cpp` reads them.
//!
//! The buffer starts with the bytes that are used and those that there are. Constant formats are not in the records,
//! but in the metadata: `ID:COUNT:SIZE:...:FORMAT` for OpenCL, whose ids start at 1, and `0:0:HASH,FORMAT` for HIP.

use std::collections::HashMap;

use super::format::{Arguments, format};
use super::{Console, HostError, Served, Stream, little_endian};
use crate::Memory;

/// ROCclr's size. A `printf` that finds no room prints nothing.
const BYTES: u32 = 4 << 20;
const HEADER_BYTES: u32 = 8;
const HIP_PREFIX: &str = "0:0:";

const CUT_SHORT: HostError = HostError::Protocol("a record is cut short");
const NO_FORMAT: HostError = HostError::Protocol("a record names a format that the metadata lacks");

pub(super) fn allocate(memory: &mut Memory) -> Served<u64> {
    let address = memory.allocate(BYTES.into())?;
    memory.write(address + 4, &(BYTES - HEADER_BYTES).to_le_bytes())?;
    Ok(address)
}

pub(super) fn print(memory: &Memory, address: u64, formats: &[String], console: &mut Console) -> Served {
    let used = little_endian(memory.read(address, 4)?);
    let records = memory.read(address + u64::from(HEADER_BYTES), used as usize)?;
    match formats.iter().all(|entry| entry.starts_with(HIP_PREFIX)) {
        _ if records.is_empty() => Ok(()),
        true => print_hip(records, formats, console),
        false => print_opencl(records, formats, console),
    }
}

fn print_hip(mut records: &[u8], formats: &[String], console: &mut Console) -> Served {
    const HAS_HASH: u64 = 2;
    let entry = |entry: &String| {
        let (hash, format) = entry.strip_prefix(HIP_PREFIX)?.split_once(',')?;
        Some((u64::from_str_radix(hash.trim_start_matches("0x"), 16).ok()?, unescape(format)))
    };
    let formats: HashMap<_, _> = formats.iter().filter_map(entry).collect();
    while let Some(control) = records.get(..4).map(little_endian) {
        let record = records.split_off(..(control >> 2) as usize).and_then(|record| record.get(4..));
        let mut arguments = Arguments::in_words(record.ok_or(CUT_SHORT)?);
        let pattern = match control & HAS_HASH {
            0 => arguments.string().ok_or(CUT_SHORT)?,
            _ => &formats.get(&little_endian(arguments.value().ok_or(CUT_SHORT)?)).ok_or(NO_FORMAT)?[..],
        };
        console.write(Stream::of(control), format(pattern, arguments), true);
    }
    Ok(())
}

fn print_opencl(mut records: &[u8], formats: &[String], console: &mut Console) -> Served {
    let formats: HashMap<_, _> = formats.iter().filter_map(|entry| opencl_entry(entry)).collect();
    while let Some(id) = records.split_off(..4).map(little_endian) {
        let OpenclFormat { sizes, pattern } = formats.get(&id).ok_or(NO_FORMAT)?;
        let record = records.split_off(..sizes.iter().map(|&size| size as usize).sum::<usize>()).ok_or(CUT_SHORT)?;
        console.write(Stream::Out, format(pattern, Arguments::of_sizes(record, sizes)), true);
    }
    Ok(())
}

struct OpenclFormat {
    /// Of each argument, in bytes.
    sizes: Vec<u32>,
    /// ROCclr makes it a whole line.
    pattern: Vec<u8>,
}

/// Its id, and the format that it gives that id.
fn opencl_entry(entry: &str) -> Option<(u64, OpenclFormat)> {
    let mut rest = entry;
    let mut number = || {
        let (number, after) = rest.split_once(':')?;
        rest = after;
        number.parse::<u32>().ok()
    };
    let (id, count) = (number()?, number()?);
    let sizes = (0..count).map(|_| number()).collect::<Option<_>>()?;
    let mut pattern = unescape(rest);
    pattern.extend((!pattern.ends_with(b"\n")).then_some(b'\n'));
    Some((id.into(), OpenclFormat { sizes, pattern }))
}

fn unescape(text: &str) -> Vec<u8> {
    let escapes = [("a", "\x07"), ("b", "\x08"), ("f", "\x0c"), ("n", "\n"), ("r", "\r"), ("v", "\x0b"), ("72", ":")];
    let replace = |text: String, (name, meaning)| text.replace(&format!("\\{name}"), meaning);
    escapes.into_iter().fold(text.into(), replace).into_bytes()
}
