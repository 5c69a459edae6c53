//! Multiplies two matrices of bytes with `std:matrix`, and checks the product. The same call takes matrix cores, dot
//! products or multiply-adds, as the target has them. `cargo run --example gemm [TARGET|gpu]`

use amdc::matrix::{Gemm, GemmType};
use amdc::{Device, Error, GpuOptions, Jit};

const M: usize = 200;
const N: usize = 150;
const K: usize = 333;

fn main() -> amdc::Result<()> {
    let device = match std::env::args().nth(1).as_deref() {
        Some("gpu") => Device::gpu(&GpuOptions::default())?,
        target => Device::emulator(target.unwrap_or("gfx1100").parse()?),
    };
    let bytes = |count: usize, step: usize| (0..count).map(|i| (i * step % 251) as i8).collect::<Vec<_>>();
    let (a, b) = (bytes(M * K, 37), bytes(K * N, 101));

    let gemm = Gemm::new(GemmType::I8, [M, N, K].map(|size| size as u32)).prepare(&Jit::new(&device))?;
    let c = device.allocate(M * N * size_of::<i32>())?;
    let cost = gemm.measure(&device.upload(&a)?, &device.upload(&b)?, &c)?;

    let direct = |at: usize| (0..K).map(|k| i32::from(a[at / N * K + k]) * i32::from(b[k * N + at % N])).sum();
    if !c.to_vec::<i32>()?.into_iter().eq((0..M * N).map::<i32, _>(direct)) {
        return Err(Error::new("the product is wrong"));
    }
    let time = if cost.cycles > 0 { format!("{} modelled cycles", cost.cycles) } else { format!("{:?}", cost.time) };
    println!("{M} x {K} times {K} x {N} is right on the {} for {}, in {time}", device.name(), device.target());
    Ok(())
}
