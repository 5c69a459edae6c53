//! Runs a layer of ResNet-20 (3 x 3, 32 channels, 16 x 16 pixels, bias and ReLU), and checks it against a direct
//! convolution. `cargo run --example convolution [TARGET|gpu]`

use amdc::convolution::{Convolution, PostOp};
use amdc::{Device, Error, GpuOptions, Jit};

const IMAGES: usize = 2;
const CHANNELS: usize = 32;
const SIDE: usize = 16;

fn main() -> amdc::Result<()> {
    let device = match std::env::args().nth(1).as_deref() {
        Some("gpu") => Device::gpu(&GpuOptions::default())?,
        target => Device::emulator(target.unwrap_or("gfx1100").parse()?),
    };
    let numbers = |count: usize, scale: f32| (0..count).map(|i| (i as f32 * 12.9898).sin() * scale).collect::<Vec<_>>();
    let input = numbers(IMAGES * CHANNELS * SIDE * SIDE, 1.0);
    let (filter, bias) = (numbers(CHANNELS * CHANNELS * 9, 0.1), numbers(CHANNELS, 0.5));

    let mut layer = Convolution::new([IMAGES, CHANNELS, SIDE, SIDE].map(|side| side as u32), CHANNELS as u32, 3);
    layer.padding = [1, 1];
    layer.bias = Some(bias.clone());
    layer.post_ops = vec![PostOp::Relu(0.0)];

    let weights = device.upload(&layer.pack_weights(&filter)?)?;
    let source = device.upload(&layer.pack_source(&input)?)?;
    let destination = device.allocate(layer.destination_bytes()?)?;
    layer.prepare(&Jit::new(&device), &weights)?.run(&source, &destination)?;
    let output = layer.unpack_destination(&destination.to_vec::<f32>()?)?;

    let errors = output.iter().enumerate().map(|(index, got)| (got - direct(&input, &filter, &bias, index)).abs());
    let worst = errors.max_by(f32::total_cmp).unwrap_or_default();
    println!(
        "{} results on the {} for {}; the largest error is {worst:e}",
        output.len(),
        device.name(),
        device.target()
    );
    if worst < 1e-4 { Ok(()) } else { Err(Error::new("the results are wrong")) }
}

/// One element of the output, by the definition.
fn direct(input: &[f32], filter: &[f32], bias: &[f32], index: usize) -> f32 {
    let (plane, y, x) = (index / (SIDE * SIDE), index / SIDE % SIDE, index % SIDE);
    let (image, out) = (plane / CHANNELS, plane % CHANNELS);
    let mut sum = bias[out];
    for (tap, weight) in filter[out * CHANNELS * 9..][..CHANNELS * 9].iter().enumerate() {
        let (channel, row, column) = (tap / 9, (y + tap / 3 % 3).wrapping_sub(1), (x + tap % 3).wrapping_sub(1));
        if row < SIDE && column < SIDE {
            sum += weight * input[((image * CHANNELS + channel) * SIDE + row) * SIDE + column];
        }
    }
    sum.max(0.0)
}
