//! A launch with its inputs and its right answer, from a `; run:` line. `filetests/README.md` gives the form.

use amdc_api::{Error, Result, Source};
use amdc_jit::{Device, Grid, Library};

use crate::elements::{self, Element};
use crate::number::Number;
use crate::{Word, arguments, parse_sizes};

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
    words: Vec<Word<Data>>,
}

#[derive(Clone, Debug)]
struct Data {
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
        let mut inside_brackets = false;
        let is_gap = |letter: char| {
            inside_brackets = letter == '[' || (inside_brackets && letter != ']');
            letter.is_whitespace() && !inside_brackets
        };
        let mut words = text.split(is_gap).filter(|word| !word.is_empty());
        let kernel = words.next().ok_or("a run starts with its kernel's name")?.to_owned();
        let mut case = Case { line, kernel, wave_size: None, grid: Grid::new([1], [1]), ulps: 0, words: Vec::new() };
        let (mut grid, mut block, mut random) = (vec![1], None, fastrand::Rng::with_seed(0));
        for word in words {
            let count = |text| Number::Unsigned(32).parse(text);
            match word.split_once('=') {
                Some(("grid", sizes)) => grid = parse_sizes(sizes)?,
                Some(("block", sizes)) => block = Some(parse_sizes(sizes)?),
                Some(("wave", size)) => case.wave_size = Some(count(size)? as u32),
                Some(("ulps", ulps)) => case.ulps = count(ulps)?,
                _ => {
                    let data = |kind: &str, rest: &str| {
                        matches!(kind, "in" | "out" | "inout").then(|| Data::parse(kind, rest, &mut random))
                    };
                    case.words.push(Word::parse(word, data).map_err(|why| format!("in `{word}`: {why}"))?);
                }
            }
        }
        case.grid = Grid::new(&grid, block.as_ref().unwrap_or(&grid));
        Ok(case)
    }

    /// Launches it from `library`, which is loaded on `device`.
    pub fn run(&self, device: &Device, library: &Library) -> Result<Results> {
        let upload = |word: &Word<Data>| word.memory().map(|data| device.upload(&data.initial)).transpose();
        let buffers = self.words.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let arguments = arguments(&self.words, |index| buffers.get(index)?.as_ref())?;
        library.kernel(&self.kernel)?.launch(self.grid, &arguments)?;
        let contents = buffers.iter().map(|buffer| buffer.as_ref().map_or(Ok(Vec::new()), |buffer| buffer.to_vec()));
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

impl Data {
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
        Ok(Data { number, initial: number.pack(bits), expected })
    }
}
