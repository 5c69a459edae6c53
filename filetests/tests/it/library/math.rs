//! The errors of `std:math`, against `f64`. With `--nocapture` they are printed; `AMDC_MATH_SAMPLES` sets how many
//! random arguments each function gets.

use amdc::{Device, Grid, Jit, Source};
use half::f16;

use super::emulators;

type Reference = fn(f64, f64) -> f64;

/// Each function, and the ulps that the docs promise on `f32`.
const FUNCTIONS: [(&str, f64, Reference); 10] = [
    ("exp", 1.0, |x, _| x.exp()),
    ("log", 2.0, |x, _| x.ln()),
    ("pow", 4.0, f64::powf),
    ("sin", 2.0, |x, _| x.sin()),
    ("cos", 2.0, |x, _| x.cos()),
    ("tanh", 2.0, |x, _| x.tanh()),
    ("erf", 1.5, |x, _| libm::erf(x)),
    ("rsqrt", 1.0, |x, _| 1.0 / x.sqrt()),
    ("logistic", 3.0, |x, _| 1.0 / (1.0 + (-x).exp())),
    ("gelu", 7.0, |x, _| x.clamp(f64::MIN, f64::INFINITY) / 2.0 * libm::erfc(-x / 2f64.sqrt())),
];
const F16_BOUND: f64 = 0.51;

/// A float type: its name, its functions' prefix, its significant bits, and the exponent at which it overflows.
#[derive(Clone, Copy)]
struct Format(&'static str, &'static str, i32, i32);
const F32: Format = Format("f32", "", 24, 128);
const F16: Format = Format("f16", "h", 11, 16);

/// Infinite for a wrong sign, also of a zero, and for a NaN on one side only.
fn ulps(Format(_, _, digits, top): Format, got: f64, exact: f64) -> f64 {
    if got.is_nan() || exact.is_nan() || got.is_sign_negative() != exact.is_sign_negative() {
        return if got.is_nan() && exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let [got, exact] = [got, exact].map(|number| number.abs().min(2f64.powi(top)));
    let exponent = ((exact.to_bits() >> 52) as i32 - 1022).clamp(3 - top, top);
    (got - exact).abs() / 2f64.powi(exponent - digits)
}

/// Every pair of special numbers, then random bits and moderate numbers with exponents for `pow` that keep it in range.
fn arguments(Format(_, _, digits, top): Format, samples: usize) -> Vec<[f32; 2]> {
    // The last of these is huge, and very close to a multiple of pi/2.
    let edges = [
        0.0,
        1e-45,
        1e-38,
        0.5,
        1f32.next_down(),
        1.0,
        2.0,
        3.0,
        88.7,
        8388609.0,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
        7.729179e28,
    ];
    let edges: Vec<f32> = edges.into_iter().flat_map(|x| [x, -x]).collect();
    let mut pairs: Vec<_> = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).collect();
    let mut random = fastrand::Rng::with_seed(1);
    pairs.extend((0..samples).map(|sample| {
        let moderate = (random.f32() - 0.5) * (random.f32() * 8.0).exp2();
        let x = if sample % 2 == 0 { f32::from_bits(random.u32(..)) } else { moderate };
        let y = (2.0 * random.f32() - 1.0) * (top + digits) as f32 / x.abs().log2();
        [x, if sample % 3 == 0 { y.round() } else { y }]
    }));
    pairs
}

fn samples() -> usize {
    std::env::var("AMDC_MATH_SAMPLES").map_or(40_000, |samples| samples.parse().unwrap())
}

/// Values cross as `f32`, which holds every `f16` exactly.
fn check(device: &Device, format: Format, pairs: &[[f32; 2]]) {
    let (Format(ty, prefix, ..), input) = (format, device.upload(pairs.as_flattened()).unwrap());
    for (name, bound, reference) in FUNCTIONS {
        let text = format!(
            "import std:math
             kernel k(out: ptr.global, pairs: ptr.global) {{
                 pair = fconvert.{ty} (load.f32x2 pairs[global_id x])
                 store out[global_id x], (fconvert.f32 {prefix}{name}(pair[0]{}))
             }}",
            if name == "pow" { ", pair[1]" } else { "" }
        );
        let kernel = Jit::new(device).kernel(&Source::new("math.ir", text).parse().unwrap(), "k").unwrap();
        let output = device.allocate(4 * pairs.len()).unwrap();
        kernel.launch(Grid::new([pairs.len() as u32], [256]), &[(&output).into(), (&input).into()]).unwrap();
        let results = output.to_vec::<f32>().unwrap().into_iter().zip(pairs);
        let errors = results.map(|(got, &[x, y])| (ulps(format, got.into(), reference(x.into(), y.into())), x, y));
        let (worst, x, y) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let line =
            format!("{} {}: {prefix}{name} is off by {worst:.3} ulps at {x:e}, {y:e}", device.name(), device.target());
        assert!(worst <= if prefix.is_empty() { bound } else { F16_BOUND }, "{line}");
        println!("{line}");
    }
}

fn halves(pairs: Vec<[f32; 2]>) -> Vec<[f32; 2]> {
    pairs.into_iter().map(|pair| pair.map(|number| f16::from_f32(number).to_f32())).collect()
}

#[test]
fn every_target_keeps_the_bounds() {
    let pairs = [(F32, arguments(F32, 4000)), (F16, halves(arguments(F16, 1000)))];
    for device in emulators() {
        pairs.iter().for_each(|(format, pairs)| check(&device, *format, pairs));
    }
}

#[test]
fn single_precision_keeps_the_bounds() {
    check(&emulators()[5], F32, &arguments(F32, samples()));
    check(&Device::interpreter(Default::default()), F32, &arguments(F32, 200));
}

#[test]
fn each_lane_of_a_vector_gets_what_a_scalar_gets() {
    let device = &emulators()[5];
    let pairs = arguments(F32, 240);
    let input = device.upload(&pairs.iter().map(|[x, _]| *x).collect::<Vec<_>>()).unwrap();
    for (Format(ty, prefix, ..), (name, ..)) in [F32, F16].into_iter().flat_map(|it| FUNCTIONS.map(|f| (it, f))) {
        let [scalars, vectors] = [1, 4].map(|lanes| {
            let text = format!(
                "import std:math
                 const V = vec(f32, {lanes})
                 kernel k(out: ptr.global, x: ptr.global) {{
                     store out[global_id x], (fconvert.f32 {prefix}{name}((fconvert.{ty} (load.V x[global_id x])){}))
                 }}",
                if name == "pow" { ", 3" } else { "" }
            );
            let kernel = Jit::new(device).kernel(&Source::new("math.ir", text).parse().unwrap(), "k").unwrap();
            let output = device.allocate(input.len()).unwrap();
            kernel
                .launch(Grid::new([pairs.len() as u32 / lanes], [256]), &[(&output).into(), (&input).into()])
                .unwrap();
            output
                .to_vec::<f32>()
                .unwrap()
                .into_iter()
                .map(|it| (!it.is_nan()).then(|| it.to_bits()))
                .collect::<Vec<_>>()
        });
        assert!(scalars == vectors, "{prefix}{name}");
    }
}

#[test]
fn every_half_keeps_the_bound() {
    let exponents = arguments(F16, 1 << 16).into_iter().map(|[_, y]| y);
    let pairs = (0..=u16::MAX).zip(exponents).map(|(bits, y)| [f16::from_bits(bits).to_f32(), y]);
    check(&emulators()[5], F16, &halves(pairs.collect()));
}
