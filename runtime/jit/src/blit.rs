//! Fills and copies device memory with the kernels of `std:blit`, choosing them as ROCm's runtime does.

use std::ops::Range;

use amdc_api::{Error, Options, Result, Source};

use crate::{Arg, Buffer, Device, Grid, Jit, Library};

/// The most workgroups of a fill or a copy: enough for the largest GPU. Their work-items loop over the rest.
const MOST_GROUPS: usize = 512;
const WIDEST: usize = 16;
const LONGEST_PATTERN: usize = 4096;

/// Fills and copies buffers on their device.
///
/// ```
/// # use amdc_jit::{Blitter, Device, Jit};
/// let device = Device::emulator("gfx90a".parse()?);
/// let blitter = Blitter::new(&Jit::new(&device))?;
/// let (a, b) = (device.allocate(6)?, device.upload(&[0u8; 4])?);
/// blitter.fill(&a, 0..6, &[1, 2, 3])?;
/// blitter.copy(&a, 1..4, &b, 1)?;
/// assert_eq!(b.to_vec::<u8>()?, [0, 2, 3, 1]);
/// # Ok::<(), amdc_api::Error>(())
/// ```
#[derive(Debug)]
pub struct Blitter {
    device: Device,
    library: Library,
}

/// Where the rows of a rectangle, or of a box, lie in a buffer. All figures are bytes.
#[derive(Clone, Copy, Debug)]
pub struct Rect<'a> {
    buffer: &'a Buffer,
    start: usize,
    row_pitch: usize,
    slice_pitch: usize,
}

impl<'a> Rect<'a> {
    /// The first row begins at `start`, and each further one `row_pitch` later.
    pub fn new(buffer: &'a Buffer, start: usize, row_pitch: usize) -> Rect<'a> {
        Rect { buffer, start, row_pitch, slice_pitch: 0 }
    }

    /// For a box: each further slice of rows begins `slice_pitch` later.
    pub fn with_slice_pitch(self, slice_pitch: usize) -> Rect<'a> {
        Rect { slice_pitch, ..self }
    }

    /// The addresses from its first byte to its last, if its rows follow each other and lie in the buffer.
    fn span(self, [width, rows, slices]: [usize; 3]) -> Result<Range<u64>> {
        let repeat = |bytes: usize, pitch: usize, count: usize| {
            pitch.checked_mul(count - 1)?.checked_add(bytes).filter(|_| count == 1 || pitch >= bytes)
        };
        let bytes = repeat(width, self.row_pitch, rows).and_then(|slice| repeat(slice, self.slice_pitch, slices));
        let Some(end) = bytes.and_then(|bytes| self.start.checked_add(bytes)) else {
            let Rect { row_pitch, slice_pitch, .. } = self;
            return Err(Error::new(format!(
                "{width} x {rows} x {slices} bytes do not fit pitches of {row_pitch} and {slice_pitch}"
            )));
        };
        addresses(self.buffer, &(self.start..end))
    }

    /// The address of each row, rising.
    fn rows(self, [_, rows, slices]: [usize; 3]) -> impl Iterator<Item = u64> {
        let start = self.buffer.address() + self.start as u64;
        (0..slices)
            .flat_map(move |z| (0..rows).map(move |y| start + (y * self.row_pitch + z * self.slice_pitch) as u64))
    }

    fn in_elements_of(self, bytes: usize) -> Arg<'static> {
        vector([self.row_pitch, self.slice_pitch, self.start, 0].map(|figure| figure / bytes))
    }
}

impl Blitter {
    /// Compiles the kernels for the JIT's device, unless it has them.
    pub fn new(jit: &Jit) -> Result<Blitter> {
        let library = jit.load(&Source::open("std:blit")?.parse()?, &Options::default())?;
        Ok(Blitter { device: jit.device().clone(), library })
    }

    /// Repeats `pattern`, of 1 to 4,096 bytes, over the `bytes` of `buffer`, which must hold it a whole number of times.
    /// Returns when that is done.
    pub fn fill(&self, buffer: &Buffer, bytes: Range<usize>, pattern: &[u8]) -> Result<()> {
        let start = addresses(buffer, &bytes)?.start as usize;
        if !(1..=LONGEST_PATTERN).contains(&pattern.len()) || !bytes.len().is_multiple_of(pattern.len()) {
            return Err(Error::new(format!("a pattern of {} bytes cannot fill {} bytes", pattern.len(), bytes.len())));
        }
        if !WIDEST.is_multiple_of(pattern.len()) || !start.is_multiple_of(pattern.len()) {
            return self.fill_part(buffer, bytes, pattern);
        }
        // The aligned middle takes the widest stores.
        let body_start = bytes.end.min(bytes.start + (start.next_multiple_of(WIDEST) - start));
        let body_end = bytes.end - (bytes.end - body_start) % WIDEST;
        self.fill_part(buffer, bytes.start..body_start, pattern)?;
        self.fill_part(buffer, body_start..body_end, &pattern.repeat(WIDEST / pattern.len()))?;
        self.fill_part(buffer, body_end..bytes.end, pattern)
    }

    fn fill_part(&self, buffer: &Buffer, bytes: Range<usize>, pattern: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let element = WIDEST.min(1 << pattern.len().trailing_zeros());
        let (items, elements) = (looping_items(bytes.len() / pattern.len(), 256), (pattern.len() / element) as u32);
        let pattern = self.device.upload(pattern)?;
        let [start, end] = [bytes.start, bytes.end].map(|offset| Arg::at(buffer, offset as u64));
        let arguments =
            [start, (&pattern).into(), elements.into(), (element as u32).into(), end, (items * elements).into()];
        self.launch("fillBufferAligned", Grid::new([items], [256]), &arguments)?;
        self.device.wait()
    }

    /// Copies the `bytes` of `from` to `to`, from its byte `start` on. The two ranges may not overlap.
    pub fn copy(&self, from: &Buffer, bytes: Range<usize>, to: &Buffer, start: usize) -> Result<()> {
        let (source, target) = (addresses(from, &bytes)?, addresses(to, &(start..start.saturating_add(bytes.len())))?);
        if bytes.is_empty() {
            return Ok(());
        } else if meet(&source, &target) {
            return Err(overlap());
        }
        let (element, group) =
            if (source.start | target.start).is_multiple_of(WIDEST as u64) { (WIDEST, 512) } else { (4, 1024) };
        let (items, remainder) = (looping_items(bytes.len().div_ceil(element), group), bytes.len() % element);
        let arguments = [
            Arg::at(from, bytes.start as u64),
            Arg::at(to, start as u64),
            (bytes.len() as u64).into(),
            (remainder as u32).into(),
            (element as u32).into(),
            (target.end - remainder as u64).into(),
            items.into(),
        ];
        self.launch("copyBuffer", Grid::new([items], [group as u32]), &arguments)
    }

    /// Copies `size`, which is the bytes in a row, the rows in a slice and the slices. No byte may be in both rectangles.
    pub fn copy_rect(&self, from: Rect, to: Rect, size: [usize; 3]) -> Result<()> {
        if size.contains(&0) {
            return Ok(());
        } else if meet(&from.span(size)?, &to.span(size)?) && rows_meet(from.rows(size), to.rows(size), size[0] as u64)
        {
            return Err(overlap());
        }
        let figures = [from, to].iter().fold(size[0], |all, rect| all | rect.start | rect.row_pitch | rect.slice_pitch);
        let element = [WIDEST, 4].into_iter().find(|&bytes| figures.is_multiple_of(bytes)).unwrap_or(1);
        let extent = [size[0] / element, size[1], size[2]];
        let group = match extent {
            [_, 1, 1] => [256, 1, 1],
            [_, _, 1] => [16, 16, 1],
            _ => [8, 8, 4],
        };
        let items = [0, 1, 2].map(|axis| u32::try_from(extent[axis].next_multiple_of(group[axis] as usize)).ok());
        let [Some(x), Some(y), Some(z)] = items else {
            return Err(Error::new("a rectangle has fewer than 2^32 elements a side"));
        };
        let arguments = [
            from.buffer.into(),
            to.buffer.into(),
            from.in_elements_of(element),
            to.in_elements_of(element),
            vector([extent[0], extent[1], extent[2], element]),
        ];
        self.launch(
            if element == 1 { "copyBufferRect" } else { "copyBufferRectAligned" },
            Grid::new([x, y, z], group),
            &arguments,
        )
    }

    fn launch(&self, name: &str, grid: Grid, arguments: &[Arg]) -> Result<()> {
        self.library.kernel(&format!("__amd_rocclr_{name}"))?.launch(grid, arguments)
    }
}

fn looping_items(elements: usize, group: usize) -> u32 {
    elements.min(MOST_GROUPS * group).next_multiple_of(group) as u32
}

fn vector(lanes: [usize; 4]) -> Arg<'static> {
    Arg::bytes(lanes.map(|lane| (lane as u64).to_le_bytes()).concat())
}

fn addresses(buffer: &Buffer, bytes: &Range<usize>) -> Result<Range<u64>> {
    if bytes.start > bytes.end || bytes.end > buffer.len() {
        return Err(Error::new(format!("the bytes {bytes:?} are not in a buffer of {}", buffer.len())));
    }
    Ok(buffer.address() + bytes.start as u64..buffer.address() + bytes.end as u64)
}

fn meet(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Whether any two rows of `width` bytes meet, given their rising addresses.
fn rows_meet(mut ours: impl Iterator<Item = u64>, theirs: impl Iterator<Item = u64>, width: u64) -> bool {
    let mut theirs = theirs.peekable();
    ours.any(|row| {
        while theirs.next_if(|&other| other + width <= row).is_some() {}
        theirs.peek().is_some_and(|&other| other < row + width)
    })
}

fn overlap() -> Error {
    Error::new("the source and the destination of a copy overlap").with_help("copy through a third buffer")
}
