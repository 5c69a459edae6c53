//! `std:matrix`'s `gemm` and its host helper, against products by the definition, and beside LLVM's code.

use amdc::matrix::{Gemm, GemmType};
use amdc::{Arg, CodeObject, Device, Grid, Jit, Library, Options, Source, Target};
use amdc_filetests::tools;

use super::matrices::{Matrix, product};

/// Every buffer ends with its matrix, so the emulator faults on any access beyond. C's gaps must stay.
fn check(gemm: &Gemm, jit: &Jit) {
    let (random, [m, n, k]) = (&mut fastrand::Rng::with_seed(14), gemm.sizes.map(|size| size as usize));
    let [a_stride, b_stride, c_stride] = gemm.strides.map(|stride| stride.map(|stride| stride as usize));
    let a = Matrix::random(gemm.factors, [m, k], gemm.transposed[0], a_stride, random);
    let b = Matrix::random(gemm.factors, [k, n], gemm.transposed[1], b_stride, random);
    let mut c = Matrix::random(gemm.result, [m, n], false, c_stride, random);
    let expected = c.with(|at| gemm.alpha * product(&a, &b, at) + gemm.beta * c.get(at));
    if gemm.beta == 0.0 {
        c = c.with(|_| f64::NAN);
    }
    let device = jit.device();
    let [a, b, c] = [&a, &b, &c].map(|matrix| matrix.upload(device));
    let case = format!("{device:?}: {gemm:?}");
    gemm.prepare(jit).and_then(|it| it.run(&a, &b, &c)).unwrap_or_else(|error| panic!("{case}: {error}"));
    expected.expect(&c, &case);
}

const TYPES: [(GemmType, GemmType); 7] = [
    (GemmType::F16, GemmType::F32),
    (GemmType::I8, GemmType::I32),
    (GemmType::Bf16, GemmType::F32),
    (GemmType::F32, GemmType::F32),
    (GemmType::F16, GemmType::F16),
    (GemmType::Bf16, GemmType::Bf16),
    (GemmType::F32, GemmType::F16),
];

/// The number picks the types and what is transposed.
fn variant(number: usize, sizes: [u32; 3]) -> Gemm {
    let (factors, result) = TYPES[number % TYPES.len()];
    let mut gemm = Gemm::new(factors, sizes);
    (gemm.result, gemm.transposed) = (result, [number & 1 != 0, number & 2 != 0]);
    gemm
}

#[test]
fn every_target_multiplies_ragged_matrices() {
    for (number, target) in Target::all().enumerate() {
        let jit = Jit::new(&Device::emulator(target));
        check(&Gemm::new(GemmType::F16, [70, 131, 69]), &jit);
        let mut other = variant(number + 1, [130, 67, 70]);
        (other.alpha, other.beta, other.strides) = (-2.0, 3.0, [Some(133), Some(71), Some(69)]);
        check(&other, &jit);
    }
}

#[test]
fn sizes_at_the_edges() {
    let sizes =
        [[1, 1, 1], [1, 1, 33], [2, 1, 66], [1, 3, 67], [5, 6, 0], [0, 3, 2], [3, 0, 2], [128, 128, 64], [129, 257, 3]];
    for (number, target) in ["gfx942", "gfx1201", "gfx950", "gfx1100"].into_iter().enumerate() {
        let jit = Jit::new(&Device::emulator(target.parse().unwrap()));
        for (case, sizes) in sizes.into_iter().enumerate() {
            let mut gemm = variant(number, sizes);
            gemm.beta = (case % 2) as f64;
            check(&gemm, &jit);
        }
    }
    check(&variant(0, [17, 5, 36]), &Jit::new(&Device::interpreter(Default::default())));
}

#[test]
fn impossible_products_are_errors() {
    let device = Device::emulator(Default::default());
    let (jit, [small, other]) = (Jit::new(&device), [16; 2].map(|bytes| device.allocate(bytes).unwrap()));
    let refusal = |change: fn(&mut Gemm), c| {
        let mut gemm = Gemm::new(GemmType::I8, [2, 2, 8]);
        change(&mut gemm);
        gemm.prepare(&jit).and_then(|it| it.run(&small, &small, c)).unwrap_err().message().to_owned()
    };
    assert_eq!(refusal(|_| (), &small), "a product cannot overwrite its own factor");
    assert_eq!(refusal(|it| it.strides[2] = Some(3), &other), "C's buffer has 16 bytes, and needs 20");
    assert_eq!(refusal(|it| it.strides[0] = Some(7), &other), "A's stride is 7, and must be from 8 to 2^31 - 1");
    assert_eq!(refusal(|it| it.beta = 0.5, &other), "beta is 0.5, and a product of integers takes an i32");
    assert_eq!(refusal(|it| it.result = GemmType::F32, &other), "a product of i8 cannot give f32");
    assert!(refusal(|it| it.sizes = [1, 1, 1 << 31], &other).ends_with("is too large"));
    assert!(refusal(|it| it.sizes = [1 << 19, 1 << 19, 1], &other).ends_with("is too large"));
}

/// The multiply-adds on `f16` that a compute unit has in each cycle of the emulator's model: its SIMDs, times what the
/// best instruction makes, over that instruction's cycles.
const PEAKS: [(&str, u64); 9] = [
    ("gfx803", 4 * 64 / 4),
    ("gfx906", 4 * 128 / 4),
    ("gfx908", 4 * 4096 / 32),
    ("gfx90a", 4 * 4096 / 32),
    ("gfx942", 4 * 4096 / 16),
    ("gfx950", 4 * 8192 / 16),
    ("gfx1030", 2 * 64),
    ("gfx1100", 2 * 4096 / 32),
    ("gfx1201", 2 * 4096 / 16),
];

/// `opt` comes first: `llc` alone would not unroll the loops over tiles.
fn compile_with_llvm(text: &str, gpu: &str) -> CodeObject {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), format!("-mcpu={gpu}"));
    let object = folder.path().join("gemm.o").display().to_string();
    let optimised = tools::run("opt-22", &["-O3", &cpu], text.as_bytes());
    tools::run("llc-22", &["-O3", &cpu, "-filetype=obj", "-o", &object], &optimised);
    CodeObject::from_bytes(tools::run("ld.lld-22", &["-shared", &object, "-o", "-"], b"")).unwrap()
}

/// The cycles and the result of a product of square matrices.
fn measure(device: &Device, library: &Library, side: u32) -> (u64, Vec<f32>) {
    let random = &mut fastrand::Rng::with_seed(15);
    let [a, b] =
        [(); 2].map(|()| Matrix::random(GemmType::F16, [side as usize; 2], false, None, random).upload(device));
    let c = device.allocate(4 * (side as usize).pow(2)).unwrap();
    let mut arguments = vec![(&c).into(), (&a).into(), (&b).into()];
    arguments.extend([side; 6].map(Arg::from));
    arguments.extend([1f32, 0.0].map(Arg::from));
    let grid = Grid::new([256 * side.div_ceil(128).pow(2)], [256]);
    (library.kernel("gemm").unwrap().measure(grid, &arguments).unwrap().cycles, c.to_vec().unwrap())
}

/// It adds up three sizes. One alone can move by a fifth, for either compiler, with how the waves of its last workgroup
/// happen to fall on the SIMDs. With `--nocapture` it prints each.
#[test]
fn halves_take_no_more_cycles_than_llvms_code() {
    if !tools::available(&["opt-22", "llc-22", "ld.lld-22"]) {
        return;
    }
    let (program, mut slower) = (Source::open("std:matrix").unwrap().parse().unwrap(), Vec::new());
    for (gpu, peak) in PEAKS {
        let device = Device::emulator(gpu.parse().unwrap());
        let our_code = Jit::new(&device).load(&program, &Options::default()).unwrap();
        let llvms_code = device.load(&compile_with_llvm(&program.to_llvm(device.target()).unwrap(), gpu)).unwrap();
        let (mut our_total, mut llvms_total) = (0, 0);
        for side in [128, 256, 384] {
            let [(ours, our_result), (llvms, llvms_result)] =
                [&our_code, &llvms_code].map(|library| measure(&device, library, side));
            assert!(our_result == llvms_result, "the results differ on {gpu}");
            let (share, ratio) = (100.0 * f64::from(side).powi(3) / (peak * ours) as f64, ours as f64 / llvms as f64);
            println!("{gpu}, side {side}: {ours} cycles, {share:.0}% of {peak} a cycle, {ratio:.2} of LLVM's");
            (our_total, llvms_total) = (our_total + ours, llvms_total + llvms);
        }
        slower.extend((our_total > llvms_total).then_some((gpu, our_total, llvms_total)));
    }
    assert_eq!(slower, []);
}
