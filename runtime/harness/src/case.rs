//! A launch with its inputs and its right answer, from a `; run:` line. `filetests/README.md` gives the form.

use std::sync::mpsc;

use amdc_api::{Error, Result, Source};
use amdc_jit::{Device, Grid, ImageShape, Library, Stream};

use crate::elements::{self, Element};
use crate::number::Number;
use crate::{Uploaded, Word, arguments, parse_image, parse_sizes};

/// What an `out` buffer holds at first, so that a missing store shows.
const JUNK: u64 = 0xcdcd_cdcd_cdcd_cdcd;

/// A launch that can be run and checked.
#[derive(Clone, Debug)]
pub struct Case {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// The kernel's name.
    pub kernel: String,
    /// The only wave size that it runs with.
    pub wave_size: Option<u32>,
    grid: Grid,
    ulps: u64,
    /// What it writes to standard output, with the lines in any order.
    prints: Option<String>,
    /// Part of the error that must end it.
    fails: Option<String>,
    words: Vec<Word<Data>>,
}

#[derive(Clone, Debug)]
struct Data {
    shape: Option<ImageShape>,
    number: Number,
    initial: Vec<u8>,
    expected: Vec<Element>,
}

/// What each argument's buffer holds after a launch.
#[derive(Clone, Debug, Default)]
pub struct Results(Vec<Vec<u8>>);

/// What a file's runs launch: its own text, or the library module that a `; kernels:` line names; with the
/// parameters of its `; define:` lines.
pub fn source_of(name: &str, text: &str) -> Result<Source> {
    let module = text.lines().find_map(|line| line.strip_prefix("; kernels:"));
    let source = module.map_or_else(|| Ok(Source::new(name, text)), |module| Source::open(module.trim()))?;
    let words = text.lines().filter_map(|line| line.strip_prefix("; define:")).flat_map(str::split_whitespace);
    let parameters = words.map(|word| word.split_once('=').unwrap_or((word, "true")));
    Ok(parameters.fold(source, |source, (name, value)| source.define(name, value)))
}

impl Case {
    /// The `; run:` lines of a file. Comment lines that start with three spaces continue one.
    pub fn all_in(text: &str) -> Result<Vec<Case>> {
        let mut lines = text.lines().zip(1..).peekable();
        let mut cases = Vec::new();
        while let Some((line, number)) = lines.next() {
            let Some(mut run) = line.strip_prefix("; run:").map(str::to_owned) else { continue };
            while let Some((more, _)) = lines.next_if(|(line, _)| line.starts_with(";   ")) {
                run += &more[1..];
            }
            cases.push(Case::parse(&run, number).map_err(|why| Error::new(format!("line {number}: {why}")))?);
        }
        Ok(cases)
    }

    fn parse(text: &str, line: usize) -> Result<Case, String> {
        let mut closer = None;
        let is_gap = |letter: char| {
            closer = match (closer, letter) {
                (None, '[') => Some(']'),
                (None, '"') => Some('"'),
                _ => closer.filter(|&closer| closer != letter),
            };
            letter.is_whitespace() && closer.is_none()
        };
        let mut words = text.split(is_gap).filter(|word| !word.is_empty());
        let kernel = words.next().ok_or("a run starts with its kernel's name")?.to_owned();
        let (wave_size, prints, fails) = (None, None, None);
        let mut case =
            Case { line, kernel, wave_size, grid: Grid::new([1], [1]), ulps: 0, prints, fails, words: Vec::new() };
        let (mut grid, mut block, mut random) = (vec![1], None, fastrand::Rng::with_seed(0));
        for word in words {
            let count = |text| Number::Unsigned(32).parse(text);
            match word.split_once('=') {
                Some(("grid", sizes)) => grid = parse_sizes(sizes)?,
                Some(("block", sizes)) => block = Some(parse_sizes(sizes)?),
                Some(("wave", size)) => case.wave_size = Some(count(size)? as u32),
                Some(("ulps", ulps)) => case.ulps = count(ulps)?,
                Some(("prints", text)) => case.prints = Some(unquote(text)?),
                Some(("fails", text)) => case.fails = Some(unquote(text)?),
                _ => {
                    let data = |kind: &str, rest: &str| match kind {
                        "in" | "out" | "inout" => Some(Data::parse(kind, rest, &mut random)),
                        _ => kind.starts_with("image").then(|| Data::parse_image(kind, rest, &mut random)),
                    };
                    case.words.push(Word::parse(word, data).map_err(|why| format!("in `{word}`: {why}"))?);
                }
            }
        }
        case.grid = Grid::new(&grid, block.as_ref().unwrap_or(&grid));
        Ok(case)
    }

    /// Launches it from `library`, which is loaded on `device`. If it expects text or a failure, it takes the device's
    /// output over.
    pub fn run(&self, device: &Device, library: &Library) -> Result<Results> {
        let upload = |word: &Word<Data>| word.upload(device, |data| Uploaded::new(device, data.shape, &data.initial));
        let uploaded = self.words.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let (kernel, arguments) = (library.kernel(&self.kernel)?, arguments(&self.words, &uploaded)?);
        let (sender, output) = mpsc::channel();
        if self.prints.is_some() || self.fails.is_some() {
            device.set_output(move |stream, text| drop(sender.send((stream, text.to_vec()))));
        }
        match (kernel.launch(self.grid, &arguments), &self.fails) {
            (Err(error), Some(part)) if error.to_string().contains(part) => {}
            (Ok(()), Some(part)) => return Err(Error::new(format!("it does not fail with `{part}`"))),
            (result, _) => result?,
        }
        let printed: Vec<_> = output.try_iter().filter(|it| it.0 == Stream::Out).flat_map(|it| it.1).collect();
        let printed = String::from_utf8_lossy(&printed);
        if let Some(wanted) = self.prints.as_ref().filter(|wanted| sorted_lines(wanted) != sorted_lines(&printed)) {
            return Err(Error::new(format!("it prints {printed:?}, not {wanted:?}")));
        }
        let contents = uploaded.iter().map(|it| it.as_ref().map_or(Ok(Vec::new()), Uploaded::download));
        contents.collect::<Result<_>>().map(Results)
    }

    /// Compares `results` with what the line expects, and where it has `?`, with the interpreter's.
    pub fn check(&self, results: &Results, interpreted: &Results) -> Result<()> {
        for (argument, word) in self.words.iter().enumerate() {
            let Some(Data { number, expected, .. }) = word.memory() else { continue };
            let pairs = number.unpack(&results.0[argument]).zip(number.unpack(&interpreted.0[argument]));
            let mut wrong = pairs.zip(expected).enumerate().filter_map(|(index, ((got, interpreted), expected))| {
                let wanted = match *expected {
                    Element::Bits(bits) => bits,
                    Element::Interpreted => interpreted,
                    Element::Any => got,
                };
                (!number.agree(got, wanted, self.ulps)).then_some((index, got, wanted))
            });
            if let Some((index, got, wanted)) = wrong.next() {
                let (got, wanted, count, all) =
                    (number.show(got), number.show(wanted), wrong.count() + 1, expected.len());
                return Err(Error::new(format!(
                    "argument {argument}, element {index} is {got}, not {wanted}; {count} of {all} are wrong"
                )));
            }
        }
        Ok(())
    }
}

fn unquote(text: &str) -> Result<String, String> {
    let inner =
        text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).ok_or("a text stands in double quotes")?;
    Ok(inner.replace("\\n", "\n"))
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.sort_unstable();
    lines
}

impl Data {
    fn parse_image(kind: &str, text: &str, random: &mut fastrand::Rng) -> Result<Data, String> {
        let (mode, shape, contents) = parse_image(kind, text)?;
        Ok(Data { shape: Some(shape), ..Data::parse(mode, contents, random)? })
    }

    /// `TYPE[...]`, or for `inout`, `TYPE[...]->[...]`.
    fn parse(kind: &str, text: &str, random: &mut fastrand::Rng) -> Result<Data, String> {
        let form = "a buffer is in:TYPE[...], out:TYPE[...] or inout:TYPE[...]->[...]";
        let (name, lists) = text.strip_suffix(']').and_then(|text| text.split_once('[')).ok_or(form)?;
        let number = Number::from_name(name).ok_or_else(|| format!("`{name}` is not the type of a number"))?;
        let lists = lists.split("]->[").map(|list| elements::parse(number, list, random));
        let (initial, expected) = match (kind, &lists.collect::<Result<Vec<_>, _>>()?[..]) {
            ("in", [list]) => (list.clone(), list.clone()),
            ("out", [list]) => (vec![Element::Any; list.len()], list.clone()),
            ("inout", [before, after]) if before.len() == after.len() => (before.clone(), after.clone()),
            ("inout", [before, after]) => return Err(format!("{} elements become {}", before.len(), after.len())),
            _ => return Err(form.into()),
        };
        let bits = initial.into_iter().map(|element| if let Element::Bits(bits) = element { bits } else { JUNK });
        Ok(Data { shape: None, number, initial: number.pack(bits), expected })
    }
}
