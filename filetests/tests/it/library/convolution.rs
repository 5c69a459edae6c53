//! `std:winograd_conv` and its host helper, against a direct convolution on tensors that are laid out here.

use amdc::convolution::{Convolution, Element, Layout, PostOp};
use amdc::{Buffer, Device, Jit};
use half::f16;

use super::emulators;

const GUARD: usize = 64;
const GUARD_VALUE: f32 = 1234.0;

/// A tensor in one of the three layouts, by their definitions.
struct Blocked {
    shape: [usize; 4],
    outer_block: usize,
    numbers: Vec<f32>,
}

impl Blocked {
    /// Multiples of 1/64, which `f16` holds; zeros in the padding.
    fn random(shape: [u32; 4], outer_block: usize, random: &mut fastrand::Rng) -> Blocked {
        let shape @ [a, b, h, w] = shape.map(|side| side as usize);
        let numbers = vec![0.0; a.next_multiple_of(outer_block) * b.next_multiple_of(16) * h * w];
        let mut tensor = Blocked { shape, outer_block, numbers };
        for index in indices(shape) {
            let place = tensor.place(index);
            tensor.numbers[place] = random.i32(-64..=64) as f32 / 64.0;
        }
        tensor
    }

    fn place(&self, [a, b, y, x]: [usize; 4]) -> usize {
        let ([_, channels, height, width], block) = (self.shape, self.outer_block);
        let digits = [(b / 16, channels.div_ceil(16)), (y, height), (x, width), (a % block, block), (b % 16, 16)];
        digits.into_iter().fold(a / block, |place, (digit, base)| place * base + digit)
    }

    fn get(&self, index: [usize; 4]) -> f64 {
        self.numbers[self.place(index)].into()
    }

    fn upload(&self, device: &Device, element: Element) -> Buffer {
        let numbers = self.numbers.iter().copied().chain([GUARD_VALUE; GUARD]);
        match element {
            Element::F16 => device.upload(&numbers.map(|it| f16::from_f32(it).to_bits()).collect::<Vec<_>>()).unwrap(),
            _ => device.upload(&numbers.collect::<Vec<_>>()).unwrap(),
        }
    }
}

fn indices([a, b, h, w]: [usize; 4]) -> impl Iterator<Item = [usize; 4]> {
    (0..a * b * h * w).map(move |i| [i / (b * h * w), i / (h * w) % b, i / w % h, i % w])
}

fn direct(layer: &Convolution, source: &Blocked, weights: &Blocked, old: f64, [n, out, y, x]: [usize; 4]) -> f64 {
    let [_, channels, height, width] = source.shape;
    let mut sum = layer.bias.as_ref().map_or(0.0, |bias| bias[out].into());
    for [_, c, dy, dx] in indices([1, channels, weights.shape[2], 3]) {
        let [row, column] = [(y + dy, 0), (x + dx, 1)].map(|(at, axis)| at.wrapping_sub(layer.padding[axis] as usize));
        if row < height && column < width {
            sum += source.get([n, c, row, column]) * weights.get([c, out, dy, dx]);
        }
    }
    layer.post_ops.iter().fold(sum, |y, op| match op {
        &PostOp::Sum(scale) => y + f64::from(scale) * old,
        &PostOp::Relu(slope) => y.max(0.0) + y.min(0.0) * f64::from(slope),
        &PostOp::Clip(low, high) => y.clamp(low.into(), high.into()),
        &PostOp::Linear(factor, addend) => y * f64::from(factor) + f64::from(addend),
        PostOp::Logistic => 1.0 / (1.0 + (-y).exp()),
        PostOp::Tanh => y.tanh(),
        PostOp::Add(vector) => y + f64::from(vector[out]),
        PostOp::Mul(vector) => y * f64::from(vector[out]),
        _ => unimplemented!(),
    })
}

fn check(layer: &Convolution, devices: &[Device]) {
    let random = &mut fastrand::Rng::with_seed(5);
    let block = if layer.layout == Layout::ChannelBlocks { 1 } else { 16 };
    let source = Blocked::random(layer.source_shape, block, random);
    let weights = Blocked::random([layer.source_shape[1], layer.out_channels, layer.filter_height, 3], 16, random);
    let mut old = Blocked::random(layer.destination_shape().unwrap(), block, random);
    let mut expected = vec![0.0; old.numbers.len()];
    for index in indices(old.shape) {
        expected[old.place(index)] = direct(layer, &source, &weights, old.get(index), index);
    }
    expected.extend([f64::from(GUARD_VALUE); GUARD]);
    if !layer.post_ops.iter().any(|op| matches!(op, PostOp::Sum(_))) {
        old.numbers.fill(f32::NAN);
    }
    for device in devices {
        let [weights, source, destination] = [&weights, &source, &old].map(|it| it.upload(device, layer.element));
        layer.prepare(&Jit::new(device), &weights).unwrap().run(&source, &destination).unwrap();
        // These inputs make every sum exact, so only post-ops and the last rounding err.
        let (got, tolerance): (Vec<f32>, _) = match layer.element {
            Element::F16 => {
                (destination.to_vec().unwrap().into_iter().map(|it| f16::from_bits(it).into()).collect(), 5e-4)
            }
            _ => (destination.to_vec().unwrap(), 1e-6),
        };
        let is_close = |(&got, exact): (&f32, &f64)| (f64::from(got) - exact).abs() <= tolerance * exact.abs().max(1.0);
        let wrong = got.iter().zip(&expected).position(|pair| !is_close(pair)).map(|at| (at, got[at], expected[at]));
        assert_eq!(wrong, None, "{} {}: {layer:?}", device.name(), device.target());
    }
}

fn layer(source_shape: [u32; 4], out_channels: u32, filter_height: u32, padding: [u32; 2]) -> Convolution {
    let mut layer = Convolution::new(source_shape, out_channels, filter_height);
    layer.padding = padding;
    layer
}

#[test]
fn every_target_runs_both_types_and_layouts_with_every_post_op() {
    let channels = |scale: f32| (0..19).map(|channel| (channel as f32 - 9.0) * scale).collect::<Vec<_>>();
    let mut layer = layer([2, 5, 3, 5], 19, 3, [1, 1]);
    layer.bias = Some(channels(0.125));
    layer.post_ops = vec![PostOp::Sum(0.5), PostOp::Relu(0.25), PostOp::Mul(channels(0.25)), PostOp::Tanh];
    check(&layer, &emulators());
    (layer.element, layer.layout, layer.bias) = (Element::F16, Layout::ImageAndChannelBlocks, None);
    let clip = PostOp::Clip(-2.0, f32::INFINITY);
    layer.post_ops =
        vec![PostOp::Add(channels(0.5)), clip, PostOp::Logistic, PostOp::Linear(-3.0, 0.1), PostOp::Mul(channels(0.1))];
    check(&layer, &emulators());
}

#[test]
fn awkward_shapes() {
    let shapes = [
        layer([1, 1, 1, 1], 1, 1, [0, 1]),
        layer([1, 3, 5, 3], 2, 5, [0, 0]),
        layer([1, 33, 9, 4], 17, 2, [1, 0]),
        layer([1, 2, 17, 7], 40, 3, [1, 1]),
        layer([17, 2, 2, 2], 3, 1, [2, 3]),
        layer([1, 16, 8, 6], 32, 3, [1, 1]),
        layer([3, 50, 1, 5], 1, 4, [3, 2]),
    ];
    let devices = emulators();
    for (number, mut layer) in shapes.into_iter().enumerate() {
        check(&layer, &devices[number..][..1]);
        layer.layout = Layout::ImageAndChannelBlocks;
        layer.element = if number % 2 == 0 { Element::F32 } else { Element::F16 };
        check(&layer, &devices[6 - number..][..1]);
    }
    check(&layer([1, 2, 1, 3], 2, 1, [0, 0]), &[Device::interpreter(Default::default())]);
}

#[test]
fn packing_follows_the_layouts() {
    let mut layer = layer([18, 17, 2, 3], 20, 2, [1, 1]);
    layer.layout = Layout::ImageAndChannelBlocks;
    let random = &mut fastrand::Rng::with_seed(6);
    let shapes = [layer.source_shape, [17, 20, 2, 3], layer.destination_shape().unwrap()];
    let [source, weights, result] = shapes.map(|shape| Blocked::random(shape, 16, random));
    let plain = |tensor: &Blocked| indices(tensor.shape).map(|index| tensor.get(index) as f32).collect::<Vec<_>>();
    let filter: Vec<_> = indices([20, 17, 2, 3]).map(|[o, i, y, x]| weights.get([i, o, y, x]) as f32).collect();
    assert_eq!(layer.pack_source(&plain(&source)).unwrap(), source.numbers);
    assert_eq!(layer.pack_weights(&filter).unwrap(), weights.numbers);
    assert_eq!(layer.pack_destination(&plain(&result)).unwrap(), result.numbers);
    assert_eq!(layer.unpack_destination(&result.numbers).unwrap(), plain(&result));
    assert!(layer.pack_source(&filter).is_err());
}

#[test]
fn impossible_shapes_are_errors() {
    let device = &emulators()[0];
    let (jit, buffer) = (Jit::new(device), device.allocate(3072).unwrap());
    let refusal = |layer: &Convolution| {
        let outcome = layer.prepare(&jit, &buffer).and_then(|mut prepared| prepared.run(&buffer, &buffer));
        outcome.unwrap_err().message().to_owned()
    };
    assert_eq!(refusal(&layer([1, 1, 4, 2], 1, 1, [0, 0])), "a filter of 3 does not fit in a padded source of 2");
    assert!(refusal(&layer([0, 1, 4, 4], 1, 1, [0, 0])).ends_with("may be 0"));
    assert!(refusal(&layer([u32::MAX; 4], u32::MAX, 1, [0, 0])).ends_with("2^31 elements or more"));
    assert!(refusal(&layer([1, 1, 1, 1 << 25], 1, 1, [0, 1])).ends_with("the limit is 2^31"));
    assert_eq!(refusal(&layer([1, 1, 4, 4], 1, 2, [0, 0])), "the weights buffer has 3072 bytes, and needs 6144");
    let mut large = layer([1, 1, 8, 8], 1, 1, [0, 0]);
    assert_eq!(refusal(&large), "the source buffer has 3072 bytes, and needs 4096");
    large.bias = Some(vec![0.0; 2]);
    assert_eq!(refusal(&large), "a bias or post-op has 2 numbers for 1 output channels");
}
