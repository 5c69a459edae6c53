//! What a module says of its target: the triple and the data layout.

use amdc_ir::{Error, Result};
use memchr::memmem;

use super::cursor::{Cursor, decimal};
use super::dropped;
use crate::layout::{Kind, Layout};
use crate::types::SPACES;

/// The GPU, or the family of GPUs, that a triple such as `amdgpu9.42-amd-amdhsa` names.
#[derive(Clone)]
pub(super) struct Subarchitecture {
    /// Such as `gfx942`, or `gfx11` for a family.
    pub name: String,
    pub is_family: bool,
}

pub(super) fn triple(text: &mut Cursor) -> Result<Option<Subarchitecture>> {
    let pos = text.pos();
    let triple = String::from_utf8_lossy(text.string()?);
    let mut parts = triple.split('-');
    let architecture = parts.next().unwrap_or_default();
    // Release 0.1 took whatever follows `amdgcn`.
    let names_no_gpu = architecture.is_empty() || architecture.starts_with("amdgcn");
    let version = if names_no_gpu { Some("") } else { architecture.strip_prefix("amdgpu") };
    let is_version = |version: &&str| version.bytes().all(|byte| byte == b'.' || byte.is_ascii_hexdigit());
    match version.filter(is_version).filter(|_| !parts.any(|part| matches!(part, "mesa3d" | "amdpal"))) {
        Some("") => Ok(None),
        Some(version) => {
            let (major, minor) = version.split_once('.').unwrap_or((version, ""));
            Ok(Some(Subarchitecture { name: ["gfx", major, minor].concat(), is_family: minor.len() < 2 }))
        }
        None => {
            let message = format!("this IR is for `{}`, not for AMD GPUs under HSA", triple.escape_debug());
            Err(Error::new(pos, message).with_help("compile its source again with `-target amdgcn-amd-amdhsa`"))
        }
    }
}

/// The data layout, unless it is AMDGPU's usual one. `module` is the whole text.
pub(super) fn data_layout(text: &mut Cursor, module: &[u8]) -> Result<Option<Box<Layout>>> {
    let start = *text;
    let string = text.string()?;
    if string.is_empty() {
        return Ok(None);
    }
    let (mut layout, mut widths) = (Layout::default(), [None; 6]);
    for entry in string.split(|&byte| byte == b'-') {
        if layout_entry(entry, &mut layout, &mut widths).is_none() {
            let cause = if entry == b"E" { "AMD GPUs are little-endian" } else { "it is not known" };
            return start.refuse(format!("`{}` in the data layout is not supported: {cause}", entry.escape_ascii()));
        }
    }
    for (number, space) in SPACES {
        let bits = u64::from(space.pointer_bits());
        let is_used = || number == 0 || memmem::find(module, format!("addrspace({number})").as_bytes()).is_some();
        if widths[number as usize].unwrap_or([64; 2]) != [bits; 2] && is_used() {
            return start
                .refuse(format!("the data layout must give the pointers of address space {number} {bits} bits"));
        }
    }
    Ok((!layout.is_usual()).then(|| Box::new(layout)))
}

/// `widths` gets the bits of the pointers, and of their indices, in each of the first address spaces.
fn layout_entry(entry: &[u8], layout: &mut Layout, widths: &mut [Option<[u64; 2]>]) -> Option<()> {
    let (&letter, rest) = entry.split_first()?;
    if dropped::is_layout_entry(letter) {
        return Some(());
    }
    let mut fields =
        rest.split(|&byte| byte == b':').map(|field| if field.is_empty() { Some(0) } else { decimal(field) });
    let subject = fields.next()??;
    let pointer_bits = if letter == b'p' { fields.next()?? } else { 0 };
    let align = Some(fields.next()??.max(8)).filter(|bits| bits.is_power_of_two() && *bits <= 1 << 16)? / 8;
    let kind = match letter {
        b'i' => Kind::Int,
        b'f' => Kind::Float,
        b'v' => Kind::Vector,
        b'a' => Kind::Struct,
        b'p' if SPACES.iter().any(|&(number, _)| number == subject) => {
            widths[subject as usize] = Some([pointer_bits, fields.nth(1).unwrap_or(Some(pointer_bits))?]);
            Kind::Pointer
        }
        b'p' => return Some(()),
        _ => return None,
    };
    layout.set(kind, subject.try_into().ok()?, align as u32)
}
