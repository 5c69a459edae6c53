//! Multiplies matrices with the `gemm` kernel of `std:matrix`.

use amdc_api::{Error, Options, Result, Source};

use crate::{Arg, Buffer, Grid, Jit, Kernel, Measurement};

/// The work-items of a workgroup, and the side of its block of C, as in the module.
const GROUP: u32 = 256;
const BLOCK: u32 = 128;

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GemmType {
    /// `f32`.
    F32,
    /// `f16`.
    F16,
    /// `bf16`.
    Bf16,
    /// Signed bytes, only as factors.
    I8,
    /// `i32`, only as the result of those.
    I32,
}

impl GemmType {
    fn name_and_bytes(self) -> (&'static str, u64) {
        match self {
            GemmType::F32 => ("f32", 4),
            GemmType::F16 => ("f16", 2),
            GemmType::Bf16 => ("bf16", 2),
            GemmType::I8 => ("i8", 1),
            GemmType::I32 => ("i32", 4),
        }
    }
}

/// `C = alpha * A * B + beta * C`, for an `m` by `k` matrix A and a `k` by `n` matrix B. Sums are in `f32` or `i32`.
///
/// ```
/// # use amdc_jit::{Device, Gemm, GemmType, Jit};
/// let device = Device::emulator("gfx942".parse()?);
/// let (a, b) = (device.upload(&[1i8, 2, 3, 4])?, device.upload(&[10i8, -1])?);
/// let c = device.allocate(2 * size_of::<i32>())?;
/// Gemm::new(GemmType::I8, [2, 1, 2]).prepare(&Jit::new(&device))?.run(&a, &b, &c)?;
/// assert_eq!(c.to_vec::<i32>()?, [8, 26]);
/// # Ok::<(), amdc_api::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gemm {
    /// `m`, `n` and `k`, each below 2^31.
    pub sizes: [u32; 3],
    /// The type of A and B.
    pub factors: GemmType,
    /// The type of C: `I32` for factors of `I8`, and otherwise any float.
    pub result: GemmType,
    /// Whether A, and whether B, lies in memory column by column. Otherwise it lies row by row, as C does.
    pub transposed: [bool; 2],
    /// For A, B and C, the elements from one of those rows or columns to the next, unless there are no gaps.
    pub strides: [Option<u32>; 3],
    /// The product's factor. It is rounded to `f32`; for integers it must be an `i32`.
    pub alpha: f64,
    /// The factor of what C held, likewise. With 0, C is not read.
    pub beta: f64,
}

impl Gemm {
    /// `C = A * B` on rows without gaps, with C in the type of the sums.
    pub fn new(factors: GemmType, sizes: [u32; 3]) -> Gemm {
        let result = if factors == GemmType::I8 { GemmType::I32 } else { GemmType::F32 };
        Gemm { sizes, factors, result, transposed: [false; 2], strides: [None; 3], alpha: 1.0, beta: 0.0 }
    }

    /// The stride and the bytes of A, B or C.
    fn extent(&self, matrix: usize) -> Result<(u32, u64)> {
        let [m, n, k] = self.sizes;
        let (rows, columns) = [(m, k), (k, n), (m, n)][matrix];
        let (lines, length) =
            if self.transposed.get(matrix) == Some(&true) { (columns, rows) } else { (rows, columns) };
        let stride = self.strides[matrix].unwrap_or(length);
        if stride < length || i32::try_from(stride).is_err() {
            return Err(Error::new(format!(
                "{}'s stride is {stride}, and must be from {length} to 2^31 - 1",
                NAMES[matrix]
            )));
        }
        let elements =
            if lines == 0 || length == 0 { 0 } else { u64::from(lines - 1) * u64::from(stride) + u64::from(length) };
        let (_, bytes) = if matrix == 2 { self.result } else { self.factors }.name_and_bytes();
        Ok((stride, elements * bytes))
    }

    fn scale(&self, name: &str, number: f64) -> Result<Arg<'static>> {
        if self.factors != GemmType::I8 {
            Ok((number as f32).into())
        } else if f64::from(number as i32) == number {
            Ok((number as i32).into())
        } else {
            Err(Error::new(format!("{name} is {number}, and a product of integers takes an i32")))
        }
    }

    /// Checks the sizes, and compiles the kernel unless the JIT has it. The kernel depends only on the types and on
    /// what is transposed.
    pub fn prepare(&self, jit: &Jit) -> Result<PreparedGemm> {
        let [m, n, k] = self.sizes;
        let items = m.div_ceil(BLOCK).checked_mul(n.div_ceil(BLOCK)).and_then(|blocks| blocks.checked_mul(GROUP));
        let Some(items) = items.filter(|_| i32::try_from(m | n | k).is_ok()) else {
            return Err(Error::new(format!("a product of {m} by {k} and {k} by {n} is too large"))
                .with_help("each size must be below 2^31, and C must have fewer than 2^24 blocks of 128 by 128"));
        };
        let [a, b, c] = [self.extent(0)?, self.extent(1)?, self.extent(2)?];
        let mut numbers = [m, n, k, c.0, a.0, b.0].map(Arg::from).to_vec();
        numbers.extend([self.scale("alpha", self.alpha)?, self.scale("beta", self.beta)?]);
        let module = Source::open("std:matrix")?
            .define("gemm_factors", self.factors.name_and_bytes().0)
            .define("gemm_result", self.result.name_and_bytes().0)
            .define("gemm_transposed_a", self.transposed[0])
            .define("gemm_transposed_b", self.transposed[1]);
        let kernel = jit.load(&module.parse()?, &Options::default())?.kernel("gemm")?;
        // An empty product still has a workgroup, which finds nothing to do.
        let grid = Grid::new([items.max(GROUP)], [GROUP]);
        Ok(PreparedGemm { kernel, grid, numbers, bytes: [a.1, b.1, c.1] })
    }
}

const NAMES: [&str; 3] = ["A", "B", "C"];

/// A [`Gemm`] with its kernel on a device.
#[derive(Debug)]
pub struct PreparedGemm {
    kernel: Kernel,
    grid: Grid,
    /// The arguments after the three pointers.
    numbers: Vec<Arg<'static>>,
    /// Of A, B and C.
    bytes: [u64; 3],
}

impl PreparedGemm {
    /// Launches it. On a GPU it may still be running on return. `c` may be neither `a` nor `b`.
    pub fn run(&self, a: &Buffer, b: &Buffer, c: &Buffer) -> Result<()> {
        self.kernel.launch(self.grid, &self.arguments([a, b, c])?)
    }

    /// Runs it to its end, and says what that cost.
    pub fn measure(&self, a: &Buffer, b: &Buffer, c: &Buffer) -> Result<Measurement> {
        self.kernel.measure(self.grid, &self.arguments([a, b, c])?)
    }

    fn arguments<'a>(&self, buffers @ [a, b, c]: [&'a Buffer; 3]) -> Result<Vec<Arg<'a>>> {
        for ((name, buffer), bytes) in NAMES.into_iter().zip(buffers).zip(self.bytes) {
            if (buffer.len() as u64) < bytes {
                return Err(Error::new(format!("{name}'s buffer has {} bytes, and needs {bytes}", buffer.len())));
            }
        }
        if std::ptr::eq(c, a) || std::ptr::eq(c, b) {
            return Err(Error::new("a product cannot overwrite its own factor").with_help("give C a buffer of its own"));
        }
        Ok([c, a, b].into_iter().map(Arg::from).chain(self.numbers.iter().cloned()).collect())
    }
}
