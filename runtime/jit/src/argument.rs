//! A launch's arguments: checked against the kernel's signature, and laid out as it expects them.

use std::borrow::Cow;

use amdc_api::{ArgumentInfo, ArgumentKind, Error, KernelInfo, Result};

use crate::{Buffer, Device};

/// An argument of a launch. Numbers and `&Buffer` turn into one with `.into()`.
#[derive(Clone, Debug)]
pub struct Arg<'a>(Given<'a>);

#[derive(Clone, Debug)]
enum Given<'a> {
    Buffer(&'a Buffer, u64),
    Address(u64),
    Local(u32),
    Bytes(Cow<'a, [u8]>),
    Number { bits: u64, size: u32, float: bool },
}

impl<'a> Arg<'a> {
    /// The address `offset` bytes into `buffer`, for a pointer or a 64-bit integer.
    pub fn at(buffer: &'a Buffer, offset: u64) -> Arg<'a> {
        Arg(Given::Buffer(buffer, offset))
    }

    /// A device address that is not one of our buffers, such as that of a host's tensor; or 0, for a null pointer.
    pub fn address(address: u64) -> Arg<'a> {
        Arg(Given::Address(address))
    }

    /// This much LDS for each workgroup, for a `ptr.local`.
    ///
    /// One more of these, after the last argument, sizes the LDS variables that have no size: HIP's `extern __shared__`.
    pub fn local(bytes: u32) -> Arg<'a> {
        Arg(Given::Local(bytes))
    }

    /// A value of any type, by its bytes in memory order.
    pub fn bytes(bytes: impl Into<Cow<'a, [u8]>>) -> Arg<'a> {
        Arg(Given::Bytes(bytes.into()))
    }
}

impl<'a> From<&'a Buffer> for Arg<'a> {
    fn from(buffer: &'a Buffer) -> Arg<'a> {
        Arg::at(buffer, 0)
    }
}

macro_rules! numbers {
    ($float:literal: $($number:ty),*) => {$(
        impl From<$number> for Arg<'_> {
            fn from(number: $number) -> Self {
                let mut bytes = [0; 8];
                bytes[..size_of::<$number>()].copy_from_slice(&number.to_le_bytes());
                Arg(Given::Number { bits: u64::from_le_bytes(bytes), size: size_of::<$number>() as u32, float: $float })
            }
        }
    )*};
}

numbers!(false: u8, i8, u16, i16, u32, i32, u64, i64);
numbers!(true: f32, f64);

/// The explicit arguments, as the kernel reads them.
pub struct Packed {
    pub bytes: Vec<u8>,
    /// The LDS that they ask for, beyond the kernel's own.
    pub local_bytes: u32,
}

pub fn pack(device: &Device, kernel: &KernelInfo, arguments: &[Arg]) -> Result<Packed> {
    let name = &kernel.name;
    let (arguments, unsized_bytes) = match arguments {
        [own @ .., Arg(Given::Local(bytes))] if own.len() == kernel.arguments.len() => (own, *bytes),
        _ => (arguments, 0),
    };
    if arguments.len() != kernel.arguments.len() {
        let (wanted, given) = (kernel.arguments.len(), arguments.len());
        let plural = if wanted == 1 { "" } else { "s" };
        let signature: Vec<_> = kernel.arguments.iter().map(ToString::to_string).collect();
        return Err(Error::new(format!("`{name}` takes {wanted} argument{plural}, not {given}"))
            .with_help(format!("it is {name}({})", signature.join(", "))));
    }
    let size = kernel.arguments.iter().map(|place| place.offset as usize + place.size as usize).max();
    let mut bytes = vec![0; size.unwrap_or(0)];
    // The variables without a size start where the others end.
    let mut local_end = u64::from(kernel.local_bytes) + u64::from(unsized_bytes);
    for (index, (place, argument)) in kernel.arguments.iter().zip(arguments).enumerate() {
        let slot = &mut bytes[place.offset as usize..][..place.size as usize];
        fill(slot, place, &argument.0, device, &mut local_end)
            .map_err(|why| Error::new(format!("argument {index} of `{name}` ({place}) {why}")))?;
    }
    let most = device.target().local_bytes();
    if local_end > most.into() {
        return Err(Error::new(format!(
            "this launch of `{name}` needs {local_end} bytes of LDS, and there are {most}"
        )));
    }
    Ok(Packed { bytes, local_bytes: local_end as u32 - kernel.local_bytes })
}

fn fill(
    slot: &mut [u8],
    place: &ArgumentInfo,
    given: &Given,
    device: &Device,
    local_end: &mut u64,
) -> Result<(), String> {
    let is_local = place.kind == ArgumentKind::Local;
    let (bits, size) = match *given {
        Given::Bytes(ref bytes) => {
            // A vector of three lanes has the room of four, which its bytes may leave out.
            let three_lanes =
                place.ty.as_deref().is_some_and(|ty| ty.ends_with('3')) && bytes.len() * 4 == slot.len() * 3;
            if bytes.len() != slot.len() && !three_lanes {
                return Err(format!("has {} bytes, not {}", slot.len(), bytes.len()));
            }
            slot[..bytes.len()].copy_from_slice(bytes);
            return Ok(());
        }
        Given::Local(bytes) if is_local => {
            let start = local_end.next_multiple_of(place.local_align.max(16).into());
            *local_end = start + u64::from(bytes);
            (start, 4)
        }
        Given::Address(0) if is_local => (u32::MAX.into(), 4),
        Given::Local(_) => return Err("is not a pointer to LDS".into()),
        _ if is_local => return Err("points to LDS, so it takes a size".into()),
        Given::Buffer(buffer, _) if !buffer.device().is(device) => return Err("is a buffer of another device".into()),
        Given::Buffer(buffer, offset) if offset > buffer.len() as u64 => {
            return Err(format!("is at offset {offset} of a buffer of {} bytes", buffer.len()));
        }
        Given::Buffer(..) | Given::Address(_) if slot.len() != 8 || place.ty.as_deref() == Some("f64") => {
            return Err("takes a value, not an address".into());
        }
        Given::Buffer(buffer, offset) => (buffer.address() + offset, 8),
        Given::Address(address) => (address, 8),
        Given::Number { .. } if place.kind != ArgumentKind::Value => return Err("takes a buffer, not a number".into()),
        Given::Number { bits, size, float } => match (place.ty.as_deref(), float) {
            (Some("i32" | "i64"), true) => return Err("takes an integer, not a float".into()),
            (Some("f32" | "f64"), false) => return Err("takes a float, not an integer".into()),
            _ => (bits, size as usize),
        },
    };
    if size != slot.len() {
        return Err(format!("has {} bytes, not {size}", slot.len()));
    }
    slot.copy_from_slice(&bits.to_le_bytes()[..size]);
    Ok(())
}
