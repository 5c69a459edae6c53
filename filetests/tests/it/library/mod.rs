//! The standard library's kernels on the emulator, against references that are written here.

mod blit_2026;
mod blit_buffers;
mod blit_helpers;
mod blit_images;
mod blit_streams;
mod convolution;
mod gemm;
mod machine;
mod math;
mod matrices;
mod tiles;
mod winograd_out;

/// One target for each family.
const TARGETS: [&str; 7] = ["gfx803", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

fn emulators() -> [amdc::Device; 7] {
    TARGETS.map(|name| amdc::Device::emulator(name.parse().unwrap()))
}

fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u8(..)).collect()
}
