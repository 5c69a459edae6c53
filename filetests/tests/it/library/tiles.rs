//! The tiles of `std:matrix`, for each type on each kind of matrix core, in both wave sizes.

use amdc::matrix::GemmType;
use amdc::{Device, Grid, Jit, Options, Source};

use super::matrices::{Matrix, product};

/// `loaded` takes whole tiles, and `gathered` a ragged one. Both add each sum's place, as the module reports it.
const KERNELS: &str = r#"
import std:matrix
param T = f16
const Sum = select T == i8, i32, f32

func at(p: ptr.global, elements: i32) -> ptr.flat { return space_cast.ptr.flat (index.T p, elements) }

for name in ["loaded", "gathered"] {
    kernel "{name}"(c: ptr.global, a: ptr.global, b: ptr.global, m: i32, n: i32, k: i32, a_steps: i32x2, b_steps: i32x2) {
        var sums = call "tile_load_sums_{Sum}"((space_cast.ptr.flat c), 17, m, n)
        for i in 0..tile_columns() unroll {
            place = 16 * tile_row() + tile_column() + i
            if T == i8 { sums = insert sums, sums[i] + place, i } else { sums = insert sums, sums[i] + (sitofp.f32 place), i }
        }
        for first in 0..k step (call "tile_depth_{T}"()) {
            var x = TileFactor(0)
            var y = TileFactor(0)
            if name == "loaded" {
                x = call "tile_load_a_{T}"(at(a, first), a_steps[0])
                y = call "tile_load_b_{T}"(at(b, first), b_steps[1])
            } else {
                x = call "tile_gather_a_{T}"(at(a, first * a_steps[1]), a_steps[0], a_steps[1], m, k - first)
                y = call "tile_gather_b_{T}"(at(b, first * b_steps[0]), b_steps[0], b_steps[1], k - first, n)
            }
            sums = call "tile_multiply_{T}"(x, y, sums)
        }
        call "tile_store_sums_{Sum}"((space_cast.ptr.flat c), 17, m, n, sums)
    }
}
"#;

#[test]
fn tiles_multiply_on_every_kind_of_core() {
    let random = &mut fastrand::Rng::with_seed(16);
    for (name, ty) in [("f16", GemmType::F16), ("bf16", GemmType::Bf16), ("i8", GemmType::I8), ("f32", GemmType::F32)] {
        let program = Source::new("tiles.ir", KERNELS).define("T", name).parse().unwrap();
        let targets = ["gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];
        for device in targets.map(|target| Device::emulator(target.parse().unwrap())) {
            for &lanes in device.target().wave_sizes() {
                let mut options = Options::default();
                (options.kernel.wave_size, options.validate) = (Some(lanes), true);
                let library = Jit::new(&device).load(&program, &options).unwrap();
                for (kernel, [m, n, k], stride) in [("loaded", [16, 16, 128], 144), ("gathered", [13, 11, 71], 15)] {
                    let a = Matrix::random(ty, [m, k], kernel == "gathered", Some(stride), random);
                    let b = Matrix::random(ty, [k, n], kernel == "loaded", Some(stride), random);
                    let sum = if ty == GemmType::I8 { GemmType::I32 } else { GemmType::F32 };
                    let c = Matrix::random(sum, [m, n], false, Some(17), random);
                    let expected = c.with(|at| c.get(at) + product(&a, &b, at) + (16 * at[0] + at[1]) as f64);

                    let buffers = [&c, &a, &b].map(|matrix| matrix.upload(&device));
                    let mut arguments: Vec<_> = buffers.iter().map(Into::into).collect();
                    arguments.extend([m, n, k].map(|size| amdc::Arg::from(size as u32)));
                    arguments.extend(
                        [a.strides, b.strides].map(|[low, high]| amdc::Arg::from(low as u64 | (high as u64) << 32)),
                    );
                    library.kernel(kernel).unwrap().launch(Grid::new([lanes], [lanes]), &arguments).unwrap();
                    expected.expect(&buffers[0], &format!("{kernel} {name} on {device:?}, waves of {lanes}"));
                }
            }
        }
    }
}
