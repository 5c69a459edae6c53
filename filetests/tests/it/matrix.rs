//! Every matrix product of every generation: our code and LLVM's agree with the interpreter on random operands.

use amdc::{CodeObject, Device, Grid, Jit, Library, Options, Program, Source, Target};
use amdc_filetests::tools;
use amdc_ir::{Element, Layout, Product};

const MACHINES: [(&str, u32); 8] = [
    ("gfx908", 64),
    ("gfx90a", 64),
    ("gfx942", 64),
    ("gfx950", 64),
    ("gfx1100", 32),
    ("gfx1100", 64),
    ("gfx1201", 32),
    ("gfx1201", 64),
];

/// The bytes that each lane has for each operand.
const STRIDE: usize = 128;

/// The GPU's products, without modifiers.
fn products(gpu: &str) -> Vec<Product> {
    let mut all = Vec::new();
    let pairs = Element::ALL.iter().flat_map(|&a| Element::ALL.iter().map(move |&b| [a, b]));
    let sums = [Element::F64, Element::F32, Element::F16, Element::Bf16, Element::I32];
    for elements in pairs.flat_map(|[a, b]| sums.map(|c| [a, b, c])) {
        for (side, blocks) in [(32, 1), (32, 2), (16, 1), (16, 4), (4, 4), (4, 16)] {
            for (&layout, depth) in Layout::ALL.iter().flat_map(|layout| (0..8).map(move |depth| (layout, depth))) {
                let mut product = Product::new(layout, [side, side, 1 << depth], elements);
                product.blocks = blocks;
                all.extend(product.is_on(gpu).then_some(product));
            }
        }
    }
    all
}

/// `product`, and the same with each kind of modifier that it takes.
fn variants(product: Product, random: &mut fastrand::Rng) -> Vec<Product> {
    let mut all = [product; 5];
    all[1].cbsz = random.u8(1..=product.blocks.ilog2().max(1) as u8);
    all[1].abid = random.u8(..1 << all[1].cbsz);
    (all[2].blgp, all[3].clamp, all[4].high) = (random.u8(1..8), true, true);
    all.into_iter().filter(|product| product.check().is_ok()).collect()
}

fn kernel(number: usize, product: Product, lanes: u32) -> String {
    let [a, b, c] = product.operand_bits(lanes).map(|bits| match bits {
        32 => "i32".into(),
        1024 => "i64x16".into(),
        _ => format!("i32x{}", bits / 32),
    });
    let copies = if product.layout == Layout::Rdna3 { 15 } else { 63 };
    format!(
        "kernel k{number}(a: ptr.global, b: ptr.global, c: ptr.global) wave_size({lanes}) group_size({lanes}) {{
            own = zext.i64 local_id x * {STRIDE}
            first = zext.i64 (local_id x & {copies}) * {STRIDE}
            store c + own, (mma {product} (load.{a} a + first), (load.{b} b + first), (load.{c} c + own))
        }}\n"
    )
}

/// Any integer, or a float of so few digits that no order of addition rounds.
fn code(element: Element, random: &mut fastrand::Rng) -> u64 {
    use Element::*;
    let fraction = match element {
        I32 => return (i32::MAX as u32).wrapping_add(random.u32(..40_000)).wrapping_sub(20_000).into(),
        F64 => 52,
        F32 | Xf32 => 23,
        F16 => 10,
        Bf16 => 7,
        Fp8 | Fp8Fnuz | Fp6 => 3,
        Bf8 | Bf8Fnuz | Bf6 => 2,
        Fp4 => 1,
        _ => return random.u64(..),
    };
    let sign = element.bits() - 1;
    let bias = (1 << (sign - fraction - 1)) - 1;
    random.u64(..2) << sign | (2 * bias + random.u64(..6)) << (fraction - 1)
}

fn operand(element: Element, random: &mut fastrand::Rng) -> Vec<u8> {
    let (mut bytes, bits) = (vec![0; 64 * STRIDE], element.bits() as usize);
    for lane in bytes.chunks_mut(STRIDE) {
        for first in (0..=8 * STRIDE - bits).step_by(bits) {
            let code = code(element, random);
            (0..bits)
                .for_each(|bit| lane[(first + bit) / 8] |= (code >> bit & 1) as u8 * 2u8.pow((first + bit) as u32 % 8));
        }
    }
    bytes
}

fn run(device: &Device, library: &Library, number: usize, operands: &[Vec<u8>; 3], lanes: u32) -> Vec<u8> {
    let [a, b, c] = operands.each_ref().map(|bytes| device.upload(bytes).unwrap());
    let kernel = library.kernel(&format!("k{number}")).unwrap();
    kernel.launch(Grid::new([lanes], [lanes]), &[(&a).into(), (&b).into(), (&c).into()]).unwrap();
    c.to_vec().unwrap()
}

fn parse(name: &str, text: String) -> Program {
    Source::new(name, text).parse().unwrap_or_else(|error| panic!("{error}"))
}

fn compile_with_llc(text: &str, gpu: &str) -> CodeObject {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("all.o");
    let arguments = ["-O1", &format!("-mcpu={gpu}"), "-filetype=obj", "-o", object.to_str().unwrap()];
    tools::run("llc-22", &arguments, text.as_bytes());
    CodeObject::from_bytes(tools::run("ld.lld-22", &["-shared", arguments[4], "-o", "-"], b"")).unwrap()
}

#[test]
fn our_code_and_llvms_agree_with_the_interpreter() {
    let (mut random, mut wrong) = (fastrand::Rng::with_seed(14), Vec::new());
    let has_llc = tools::available(&["llc-22", "ld.lld-22"]);
    for (gpu, lanes) in MACHINES {
        let all: Vec<Product> = products(gpu).into_iter().flat_map(|product| variants(product, &mut random)).collect();
        let text = all.iter().enumerate().map(|(number, &product)| kernel(number, product, lanes)).collect();
        let (original, target): (_, Target) = (parse("all.ir", text), gpu.parse().unwrap());
        let (interpreter, emulator) = (Device::interpreter(target), Device::emulator(target));
        let load = |device, program| Jit::new(device).load(program, &Options::default()).unwrap();
        let llvm_text = original.to_llvm(target).unwrap();
        let read_back = parse("all.ll", llvm_text.clone());
        let mut libraries = vec![("ours", load(&emulator, &original)), ("read back", load(&emulator, &read_back))];
        libraries.extend(has_llc.then(|| ("LLVM's", emulator.load(&compile_with_llc(&llvm_text, gpu)).unwrap())));
        let reference = load(&interpreter, &original);
        for (number, product) in all.iter().enumerate() {
            let operands = [product.a, product.b, product.c].map(|element| operand(element, &mut random));
            let expected = run(&interpreter, &reference, number, &operands, lanes);
            assert_ne!(expected, operands[2], "{product} adds nothing");
            let differing = libraries.iter().filter(|it| run(&emulator, &it.1, number, &operands, lanes) != expected);
            wrong.extend(differing.map(|(whose, _)| format!("{gpu}/{lanes}: {product}: {whose}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_target_has_the_products_of_its_instructions() {
    for target in amdc_isa::Target::all() {
        let shape = |[m, n, k, blocks]: [u8; 4], a: u32, c: u32| (m, n, k, blocks, a, c);
        let widest = |product: &Product| if product.mixes_widths() { 8 } else { product.a.bits() };
        let products = products(target.name());
        let ours = products.iter().map(|it| shape([it.m, it.n, it.k, it.blocks], widest(it), it.c.bits()));
        let matrices = amdc_isa::Op::matrix_ops(target).filter_map(amdc_isa::Op::matrix);
        let tabled = matrices.map(|it| shape([it.m, it.n, it.k, it.blocks], it.a.bits(), it.c.bits()));
        assert_eq!(std::collections::BTreeSet::from_iter(ours), tabled.collect(), "{target}");
    }
}
