//! Runs a whole convolution with the kernels of `std:winograd_conv`.
//!
//! The grids and the sizes of the work space here mirror the constants at the top of that module.

mod layout;

use amdc_api::{Error, Options, Result, Source};
pub use layout::Layout;

use crate::{Buffer, Grid, Jit, Kernel};

const GROUP: usize = 64;

/// The type of a convolution's source, weights and destination. Sums are in `f32` either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// `f32`.
    #[default]
    F32,
    /// `f16`.
    F16,
}

/// What is done to each result `y`, after the bias.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PostOp {
    /// Adds what the destination held, times this.
    Sum(f32),
    /// Multiplies a negative `y` by this slope.
    Relu(f32),
    /// Keeps `y` between a lower and an upper bound.
    Clip(f32, f32),
    /// Multiplies by the first, and adds the second.
    Linear(f32, f32),
    /// `1 / (1 + exp(-y))`.
    Logistic,
    /// `tanh(y)`.
    Tanh,
    /// Adds a number for each output channel.
    Add(Vec<f32>),
    /// Multiplies by a number for each output channel.
    Mul(Vec<f32>),
}

impl PostOp {
    /// Its name, alpha and beta among the module's parameters.
    fn parameters(&self) -> (&'static str, f32, f32) {
        match *self {
            PostOp::Sum(scale) => ("sum", scale, 0.0),
            PostOp::Relu(slope) => ("relu", slope, 0.0),
            PostOp::Clip(low, high) => ("clip", low, high),
            PostOp::Linear(factor, addend) => ("linear", factor, addend),
            PostOp::Logistic => ("logistic", 0.0, 0.0),
            PostOp::Tanh => ("tanh", 0.0, 0.0),
            PostOp::Add(_) => ("add", 0.0, 0.0),
            PostOp::Mul(_) => ("mul", 0.0, 0.0),
        }
    }
}

/// A forward 2-D convolution (a cross-correlation) with a filter 3 wide, stride 1, no dilation and one group.
///
/// ```
/// # use amdc_jit::{Convolution, Device, Jit};
/// let device = Device::emulator("gfx1100".parse()?);
/// let mut layer = Convolution::new([1, 1, 1, 4], 1, 1);
/// layer.padding = [0, 1];
/// let weights = device.upload(&layer.pack_weights(&[1f32, 10.0, 100.0])?)?;
/// let source = device.upload(&layer.pack_source(&[1f32, 2.0, 3.0, 4.0])?)?;
/// let destination = device.allocate(layer.destination_bytes()?)?;
/// layer.prepare(&Jit::new(&device), &weights)?.run(&source, &destination)?;
/// assert_eq!(layer.unpack_destination(&destination.to_vec::<f32>()?)?, [210.0, 321.0, 432.0, 43.0]);
/// # Ok::<(), amdc_api::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Convolution {
    /// The source's images, channels, height and width.
    pub source_shape: [u32; 4],
    /// The destination's channels.
    pub out_channels: u32,
    /// The filter's height.
    pub filter_height: u32,
    /// Rows of zeros above and below the source, and columns on both its sides.
    pub padding: [u32; 2],
    /// The type of the tensors.
    pub element: Element,
    /// How source and destination lie in memory.
    pub layout: Layout,
    /// A number to add for each output channel.
    pub bias: Option<Vec<f32>>,
    /// What follows the bias, in order.
    pub post_ops: Vec<PostOp>,
}

impl Convolution {
    /// A convolution on `f32` in `nChw16c`, without padding, bias or post-ops.
    pub fn new(source_shape: [u32; 4], out_channels: u32, filter_height: u32) -> Convolution {
        let (padding, element, layout, bias, post_ops) = Default::default();
        Convolution { source_shape, out_channels, filter_height, padding, element, layout, bias, post_ops }
    }

    /// The destination's images, channels, height and width; or why the shape is impossible.
    pub fn destination_shape(&self) -> Result<[u32; 4]> {
        let ([images, _, height, width], [pad_height, pad_width]) = (self.source_shape, self.padding);
        if self.source_shape.contains(&0) || self.out_channels == 0 || self.filter_height == 0 {
            return Err(Error::new("no side of a convolution's source, filter or destination may be 0"));
        }
        let side = |size: u32, pad: u32, filter: u32| {
            let padded = u64::from(size) + 2 * u64::from(pad);
            let spare = padded.checked_sub(filter.into()).ok_or_else(|| {
                Error::new(format!("a filter of {filter} does not fit in a padded source of {padded}"))
            })?;
            u32::try_from(spare + 1).map_err(|_| layout::too_large())
        };
        Ok([images, self.out_channels, side(height, pad_height, self.filter_height)?, side(width, pad_width, 3)?])
    }

    /// `std:winograd_conv`, with its parameters set for this convolution.
    fn module(&self) -> Result<Source> {
        let [batch, in_channels, height, width] = self.source_shape;
        let list = |item: fn((&str, f32, f32)) -> String| {
            self.post_ops.iter().map(|op| item(op.parameters())).collect::<Vec<_>>().join(",")
        };
        fn exactly(number: f32) -> String {
            format!("{:?}", f64::from(number)).to_lowercase()
        }
        Ok(Source::open("std:winograd_conv")?
            .define("type", if self.element == Element::F16 { "f16" } else { "f32" })
            .define("layout", self.layout.name())
            .define("batch", batch)
            .define("in_channels", in_channels)
            .define("out_channels", self.out_channels)
            .define("height", height)
            .define("width", width)
            .define("filter_height", self.filter_height)
            .define("pad_height", self.padding[0])
            .define("pad_width", self.padding[1])
            .define("bias", self.bias.is_some())
            .define("post_ops", list(|(name, ..)| name.into()))
            .define("alpha", list(|(_, alpha, _)| exactly(alpha)))
            .define("beta", list(|(.., beta)| exactly(beta))))
    }

    /// The bias and the operands of the post-ops, each padded to whole blocks.
    fn channel_vectors(&self) -> Result<Vec<f32>> {
        let operands = self.post_ops.iter().filter_map(|op| match op {
            PostOp::Add(vector) | PostOp::Mul(vector) => Some(vector),
            _ => None,
        });
        let mut all = Vec::new();
        for vector in self.bias.iter().chain(operands) {
            if vector.len() != self.out_channels as usize {
                let (given, wanted) = (vector.len(), self.out_channels);
                return Err(Error::new(format!("a bias or post-op has {given} numbers for {wanted} output channels")));
            }
            all.extend(vector);
            all.resize(all.len().next_multiple_of(layout::BLOCK), 0.0);
        }
        Ok(all)
    }

    /// Compiles the kernels, allocates the work space, and transforms `weights`, which are in `IOhw16i16o`.
    pub fn prepare(&self, jit: &Jit, weights: &Buffer) -> Result<PreparedConvolution> {
        let [images, _, height, width] = self.destination_shape()?.map(|side| side as usize);
        let (sizes, vectors) = ([self.source_bytes()?, self.destination_bytes()?], self.channel_vectors()?);
        check_size("weights", weights, self.weights_bytes()?)?;
        // The module refuses shapes whose work space is too large, so that nothing below overflows.
        let library = jit.load(&self.module()?.parse()?, &Options::default())?;
        let stage = |name, items: usize| -> Result<_> {
            Ok((library.kernel(name)?, Grid::new([items.next_multiple_of(GROUP) as u32], [GROUP as u32])))
        };

        let [inputs, outputs] = [self.source_shape[1], self.out_channels].map(|it| (it as usize).next_multiple_of(32));
        let (filter_height, tiles, rows) = (self.filter_height as usize, width.div_ceil(2), height.next_multiple_of(8));
        // The elements of U, V and M for one of a tile's four products.
        let u = filter_height * inputs * outputs;
        let v = images * tiles * (rows + filter_height - 1) * inputs;
        let m = images * tiles * rows * outputs;
        // On `f16`, a workgroup takes a band of rows for 32 channels.
        let bands = 4 * outputs / 32 * (images * tiles * rows).div_ceil(64);
        let products = if self.element == Element::F16 { bands * GROUP } else { m / 8 };
        let results = self.layout.padded_images(images)
            * height
            * tiles
            * (self.out_channels as usize).next_multiple_of(layout::BLOCK);

        let device = jit.device();
        let prepared = PreparedConvolution {
            stages: [stage("source", v / 16)?, stage("product", products)?, stage("destination", results / 4)?],
            u: device.allocate(4 * u * self.element_bytes())?,
            v: device.allocate(4 * v * self.element_bytes())?,
            m: device.allocate(4 * m * size_of::<f32>())?,
            vectors: device.upload(&vectors)?,
            sizes,
        };
        let (kernel, grid) = stage("weights", u / 4)?;
        kernel.launch(grid, &[(&prepared.u).into(), weights.into()])?;
        device.wait().map(|()| prepared)
    }
}

/// A [`Convolution`] with its kernels, its transformed weights and its work space on a device.
#[derive(Debug)]
pub struct PreparedConvolution {
    stages: [(Kernel, Grid); 3],
    u: Buffer,
    v: Buffer,
    m: Buffer,
    vectors: Buffer,
    /// The bytes of the source and of the destination.
    sizes: [usize; 2],
}

impl PreparedConvolution {
    /// Launches its three kernels. On a GPU they may still be running on return.
    pub fn run(&mut self, source: &Buffer, destination: &Buffer) -> Result<()> {
        check_size("source", source, self.sizes[0])?;
        check_size("destination", destination, self.sizes[1])?;
        let PreparedConvolution { u, v, m, vectors, .. } = &*self;
        let arguments: [&[&Buffer]; 3] = [&[v, source], &[m, v, u], &[destination, m, vectors]];
        self.stages.iter().zip(arguments).try_for_each(|((kernel, grid), buffers)| {
            kernel.launch(*grid, &buffers.iter().map(|&buffer| buffer.into()).collect::<Vec<_>>())
        })
    }
}

fn check_size(what: &str, buffer: &Buffer, bytes: usize) -> Result<()> {
    if buffer.len() >= bytes {
        return Ok(());
    }
    Err(Error::new(format!("the {what} buffer has {} bytes, and needs {bytes}", buffer.len()))
        .with_help("tensors are padded to blocks of 16; the `pack_` methods lay them out"))
}
