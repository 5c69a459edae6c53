//! One argument of a launch, as a word.

use amdc_api::{Error, Result};
use amdc_jit::{Arg, Device, sampler_descriptor};

use crate::Uploaded;
use crate::number::Number;

/// An argument. How a buffer is written, and so what `M` is, is the caller's matter.
#[derive(Clone, Debug)]
pub enum Word<M> {
    /// A buffer or an image.
    Memory(M),
    /// A sampler's descriptor.
    Sampler([u32; 4]),
    /// An offset into another argument's buffer.
    At(usize, u64),
    /// A number, bytes, LDS or null.
    Plain(Arg<'static>),
}

impl<M> Word<M> {
    /// Reads `word`. `memory` gets the text around its first colon, and gives `None` for a kind that it does not know.
    pub fn parse(word: &str, memory: impl FnOnce(&str, &str) -> Option<Result<M, String>>) -> Result<Word<M>, String> {
        let unknown = || {
            "an argument is in:FILE, inout:FILE, out:FILE:BYTES, TYPE:VALUE (as in u32:7), bytes:HEX, local:BYTES, \
             at:I+BYTES, image:..., sampler:... or null"
                .to_owned()
        };
        if word == "null" {
            return Ok(Word::Plain(Arg::address(0)));
        }
        let (kind, rest) = word.split_once(':').ok_or_else(unknown)?;
        if let Some(memory) = memory(kind, rest) {
            return memory.map(Word::Memory);
        }
        Ok(match kind {
            "bytes" => Word::Plain(Arg::bytes(parse_hex(rest)?)),
            "sampler" => Word::Sampler(sampler_descriptor(rest).map_err(|error| error.to_string())?),
            "local" => Word::Plain(Arg::local(Number::Unsigned(32).parse(rest)? as u32)),
            "at" => {
                let (index, offset) = rest.split_once('+').unwrap_or((rest, "0"));
                Word::At(Number::Unsigned(32).parse(index)? as usize, Number::Unsigned(64).parse(offset)?)
            }
            _ => {
                let (lane, lanes) = kind.split_once('x').unwrap_or((kind, "1"));
                let lanes = lanes.parse().ok().filter(|lanes| (1..=16).contains(lanes));
                let (number, lanes) = Number::from_name(lane).zip(lanes).ok_or_else(unknown)?;
                Word::Plain(parse_value(number, lanes, rest)?)
            }
        })
    }

    /// Puts it in the device's memory, if it lies there.
    pub fn upload(&self, device: &Device, memory: impl FnOnce(&M) -> Result<Uploaded>) -> Result<Option<Uploaded>> {
        match self {
            Word::Memory(own) => memory(own).map(Some),
            Word::Sampler(descriptor) => Ok(Some(Uploaded::Buffer(device.upload(descriptor)?))),
            _ => Ok(None),
        }
    }

    /// Its buffer or image, if it is one.
    pub fn memory(&self) -> Option<&M> {
        if let Word::Memory(memory) = self { Some(memory) } else { None }
    }
}

fn parse_hex(text: &str) -> Result<Vec<u8>, String> {
    let digit = |digit: u8| char::from(digit).to_digit(16);
    let bytes = text.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8));
    bytes.collect::<Option<_>>().ok_or_else(|| "each byte is two hexadecimal digits".into())
}

fn parse_value(number: Number, lanes: usize, text: &str) -> Result<Arg<'static>, String> {
    let mut values = text.split(',').map(|lane| number.parse(lane.trim())).collect::<Result<Vec<_>, _>>()?;
    if values.len() != lanes {
        return Err(format!(
            "this type takes {lanes} number{}, not {}",
            if lanes == 1 { "" } else { "s" },
            values.len()
        ));
    }
    Ok(match (number, &values[..]) {
        (Number::F32, &[bits]) => f32::from_bits(bits as u32).into(),
        (Number::F64, &[bits]) => f64::from_bits(bits).into(),
        (Number::Signed(32) | Number::Unsigned(32), &[bits]) => (bits as u32).into(),
        (Number::Signed(64) | Number::Unsigned(64), &[bits]) => bits.into(),
        _ => {
            values.resize(lanes.next_power_of_two(), 0);
            Arg::bytes(number.pack(values))
        }
    })
}

/// The launch's arguments, given what [`Word::upload`] made of each.
pub fn arguments<'a, M>(words: &[Word<M>], uploaded: &'a [Option<Uploaded>]) -> Result<Vec<Arg<'a>>> {
    let resolve = |(own, word): (usize, &Word<M>)| {
        let (index, offset) = match *word {
            Word::Plain(ref plain) => return Ok(plain.clone()),
            Word::Memory(_) | Word::Sampler(_) => (own, 0),
            Word::At(index, offset) => (index, offset),
        };
        let missing = || Error::new(format!("argument {own} points into argument {index}, which is not a buffer"));
        uploaded.get(index).and_then(Option::as_ref).map(|it| Arg::at(it.buffer(), offset)).ok_or_else(missing)
    };
    words.iter().enumerate().map(resolve).collect()
}

/// Reads `X[,Y[,Z]]`.
pub fn parse_sizes(text: &str) -> Result<Vec<u32>, String> {
    let sizes = text.split(',').map(|size| size.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    sizes
        .filter(|sizes| sizes.len() <= 3)
        .ok_or_else(|| "expected one to three whole numbers, as in 64 or 16,16".into())
}
