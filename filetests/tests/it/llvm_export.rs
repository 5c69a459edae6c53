//! `--emit llvm` keeps the meaning of every operation: when we read it back, and when `llc` compiles it.

use amdc::{CodeObject, Device, Grid, Jit, Library, Options, Program, Source, Target};
use amdc_filetests::tools;
use amdc_ir::{Combine, FloatCond, Op};

const INTS: &str = "i8 i16x2 i32 i64x2";
const FLOATS: &str = "f16x2 bf16 f32 f64x2";
const NARROW: &str = "f16x2 bf16 f32";
const ANY: &str = "i8x3 f16 i32 f64x3";

/// Operations, the types `T` to try each with, and the statements that give `r` from `a`, `b` and `c` of that type.
/// `n` is a small `i32`, `id` the work-item, and `q` points to its own 64 bytes.
const EXACT: &[(&str, &str, &str)] = &[
    ("iadd isub imul umulhi smulhi udiv sdiv urem srem and or xor shl ushr sshr", INTS, "r = OP a, (b | 1)"),
    ("umin umax smin smax uadd_sat sadd_sat usub_sat ssub_sat", INTS, "r = OP a, b"),
    ("fshl fshr", INTS, "r = OP a, b, c"),
    ("iabs clz ctz popcount bitreverse bswap", INTS, "r = OP a"),
    ("fadd fsub fmul fdiv copysign fmin fmax", FLOATS, "r = OP a, -b"),
    ("fma", "f16x2 f32 f64x2", "r = OP a, b, c"),
    ("fmedian", "f16x2 bf16 f32x2 f64", "r = OP a, b, c"),
    ("sqrt fneg fabs floor ceil ftrunc nearest canonicalize frexp_mant frexp_exp fract", FLOATS, "r = OP a"),
    ("ldexp", "f16 bf16 f32 f64", "r = OP a, n"),
    ("trig_preop", "f64", "r = OP a, n"),
    ("fclass", FLOATS, "r = zext.i8 (OP a, n << 6)"),
    ("icmp", INTS, "r = zext.i8 ((OP slt a, b) ^ (OP uge a, c))"),
    ("zext sext", "i8x3 i32", "r = OP.i64 a"),
    ("trunc", "i16x2 i64", "r = (sext.i8 (OP.bool a)) ^ (OP.i8 a)"),
    ("uitofp sitofp", INTS, "r = OP.f32 a"),
    ("fptoui fptosi", "f32 f64x2", "r = (OP.i32 ((a - b) * 1e9)) + (trunc.i32 (OP.i64 a))"),
    ("fconvert", FLOATS, "r = OP.f64 (OP.bf16 (OP.f16 a))"),
    ("bitcast", "i32x4", "r = OP.f16x8 (OP.ptr.localx4 (OP.buffer a))"),
    ("select", ANY, "r = OP n == 1, a, b"),
    ("vector", "i8 f64", "r = OP a, b, c"),
    ("extract", "i8x4 f64x4", "r = OP a, n"),
    ("insert", "i8x4 f64x4", "r = OP a, b[0], n"),
    (
        "space_cast in_space",
        "i32",
        "f = space_cast.ptr.flat (ptr_add shared, 4 * id)\n store f, a\n r = (load.T f) + (zext.i32 (in_space local f))",
    ),
    ("ptr_add load store", ANY, "store (ptr_add q, 32 inbounds nuw), a volatile\n r = load.T q + 32 nontemporal"),
    (
        "load",
        "i16x2 f32 i64",
        "store q, a release agent\n fence seq_cst workgroup local\n r = load.T q acquire system one_space",
    ),
    ("cmpxchg", "f16x2 f32 i64", "store q, a\n _ = OP q, a, b acq_rel agent\n r = OP q, c, a relaxed wavefront"),
    (
        "make_buffer buffer_load buffer_store",
        ANY,
        "d = make_buffer out, 1 << 14\n buffer_store d, 64 * id, 32, a\n r = buffer_load.T d, 64 * id + 32, 0 volatile",
    ),
    (
        "barrier sleep fence",
        "i32",
        "store shared[id], a\n fence release workgroup\n barrier\n sleep 1\n fence acquire workgroup\n r = load.T shared[id ^ 1]",
    ),
    ("permute_bytes", "i32", "r = OP a, b, c & 0x0f0f0f0f"),
    ("dot_add", "i32", "r = [OP i8 u8 a, b, c, OP clamp i16 i16 a, b, c, OP clamp u4 u4 a, b, c, OP i8 i8 a, b, c]"),
    ("dpp", "i32 f16x2", "r = OP 0x113, 15, 5, (OP zero 0x101, 15, 15, a, b), c"),
    ("async_mark", "i32", "store q, a\n OP\n wait marks 0\n wait stores 0\n set_priority 1\n r = load.T q"),
    ("freeze opaque", ANY, "r = OP a"),
    ("end_wave", "i32", "r = a\n if seven == 8 { OP }"),
    ("hardware_register", "i32", "r = OP 0x1901"),
    ("atomic", "i8 i16", "store q, a\n _ = OP smax q, b relaxed agent\n r = cmpxchg q, a, c relaxed agent"),
    (
        "buffer_atomic",
        "i32 i64",
        "d = make_buffer out, 1 << 14\n buffer_store d, 64 * id, 32, a relaxed agent\n _ = OP umin d, 64 * id, 32, b relaxed agent
         r = buffer_cmpxchg d, 64 * id + 32, 0, a, c seq_cst agent",
    ),
    ("lane_id wave_id wave_size", "i32", "r = OP"),
    ("local_id group_id global_id group_size group_count grid_size", "i32", "r = [OP x, OP y, OP z]"),
    ("ballot", "i32", "r = OP n == 1"),
    ("broadcast_first per_lane", ANY, "r = OP a"),
    ("broadcast", ANY, "r = OP a, 64 + 7"),
    ("shuffle", ANY, "r = OP a, id ^ 5"),
    ("kernarg_ptr hidden_args_ptr dispatch_ptr", "i32", "r = load.i16 OP + 12"),
    ("call", "i32", "x, y = swap(a, load.T table[n])\n r = x - y"),
    ("loop", "i32", "var r = a\n for i in 0..n no_unroll { r = r * b + i }"),
];

/// Those whose last bits the IR leaves open.
const INEXACT: &[(&str, &str, &str)] = &[
    ("fmuladd", FLOATS, "r = OP a, b, c contract"),
    ("fdiv", "f32", "r = OP a, (sqrt b loose) loose nnan"),
    ("native_rcp native_rsqrt native_sqrt", FLOATS, "r = OP a"),
    ("exp2 log2 native_exp2 native_log2 native_sin native_cos", NARROW, "r = OP a"),
];

/// Those that are only compiled.
const UNRUN: &str = "
kernel rest(picture: ptr.constant image, block: ptr.constant bytes(24, 8), p: ptr.flat noalias align 8, n: i32)
    wave_size(64) flush_denormals max_vgprs(32) group_size(64) whole_groups
{
    image_store (load.image picture), 0, 0, 0, (image_load.i32x4 (load.image picture), n, 1, 2)
    store p, clock + (shuffle (load.i64 block), n)
    store p + 8, (vector f32(bits(0x7f800001)), undef)
    store p + 16, ptr.local(null)
    if n == 3 { trap }
    gws_init n
}
extern data filled: i32[2]
kernel modes(p: ptr.global) f32_denormals(flush_inputs) f16_f64_denormals(flush) never_reads(heap) {
    store p, (load.i32 filled) + (load.i32 hidden_args_ptr) coherent agent
}";

const ITEMS: u32 = 24;
const SLOTS: u32 = 4;

fn kernel(name: &str, types: &str, statements: &str) -> String {
    let case = |(slot, ty): (usize, &str)| {
        let bytes = ty.split_once('x').map_or("i8".into(), |(_, lanes)| format!("i8x{lanes}"));
        let operand = |at: u32| match ty.contains('f') {
            true => format!("(uitofp.{ty} (load.{bytes} own + {at})) * 0.043 + 0.3"),
            false => format!("load.{ty} own + {at}"),
        };
        let [a, b, c] = [0, 32, 64].map(operand);
        let statements = statements.replace('T', ty);
        format!(
            "if true {{\n a = {a}\n b = {b}\n c = {c}\n {statements}\n store q + {}, r\n }}\n",
            (slot as u32 + 1) * ITEMS * 64
        )
    };
    let cases: String = types.split(' ').enumerate().map(case).collect();
    format!(
        "kernel {name}(input: ptr.global readonly, seven: i64, out: ptr.global) {{
            id = local_id x\n n = (id * 7 + 1) & 3\n q = out + (zext.i64 id * 64)\n own = input + (zext.i64 id * 96)\n {cases} }}\n"
    )
}

/// The program, and its kernels that are run, each with whether it is exact.
fn program() -> (String, Vec<(String, bool)>) {
    let mut text = format!(
        "lds shared: i32[64]\n data table: i32 = [3, 1, 4, 1]\n func swap(a: i32, b: i32) -> (i32, i32) {{ return b, a }}\n{UNRUN}\n"
    );
    let mut kernels = Vec::new();
    let mut add = |word: &str, types: &str, statements: &str, exact| {
        let name = format!("k{}_{word}", kernels.len());
        text += &kernel(&name, types, &statements.replace("OP", word));
        kernels.push((name, exact));
    };
    for (rows, exact) in [(EXACT, true), (INEXACT, false)] {
        for (words, types, statements) in rows {
            let count = if statements.contains("OP") { usize::MAX } else { 1 };
            words.split(' ').take(count).for_each(|word| add(word, types, statements, exact));
        }
    }
    for cond in FloatCond::ALL {
        add(cond.name(), "f32", "r = zext.i8 (fcmp OP [a, a, nan], [b, a, a])", true);
    }
    for &combine in Combine::ALL {
        let floats = combine.name().starts_with('f');
        let update = "store q, a\n _ = atomic OP q, b relaxed agent\n r = atomic OP q, c seq_cst workgroup coarse";
        add(combine.name(), if floats { "f32 f64" } else { "i32 i64" }, update, true);
        if combine < Combine::Sub {
            let types = if floats { "f16 f32" } else { "i8 i32 i64" };
            add(combine.name(), types, "r = [reduce OP a, scan OP b]", combine != Combine::Fadd);
        }
    }
    (text, kernels)
}

fn run(device: &Device, library: &Library, name: &str) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(3);
    let input = device.upload(&Vec::from_iter((0..96 * ITEMS).map(|_| random.u8(..)))).unwrap();
    let out = device.upload(&vec![0u8; (64 * ITEMS * (SLOTS + 1)) as usize]).unwrap();
    let launched =
        library.kernel(name).unwrap().launch(Grid::new([ITEMS], [32]), &[(&input).into(), 7u64.into(), (&out).into()]);
    launched.unwrap_or_else(|error| panic!("{name}: {error}"));
    out.to_vec().unwrap()
}

/// The kernels that give other bytes in `library` than in the interpreter.
fn differing(original: &Program, kernels: &[(String, bool)], device: &Device, library: &Library) -> Vec<String> {
    let interpreter = Device::interpreter(device.target());
    let reference = Jit::new(&interpreter).load(original, &Options::default()).unwrap();
    let differs =
        |(name, exact): &&(String, bool)| run(device, library, name) != run(&interpreter, &reference, name) && *exact;
    kernels.iter().filter(differs).map(|(name, _)| name.clone()).collect()
}

fn parse(name: &str, text: String) -> Program {
    Source::new(name, text).parse().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_operation_is_tried() {
    let module = amdc_ir::parse_str(&program().0).unwrap();
    let used =
        Vec::from_iter(module.functions.values().flat_map(|function| function.values.values()).map(|node| node.op));
    assert_eq!(Vec::from_iter(Op::PLAIN.iter().filter(|op| !used.contains(op))), [] as [&Op; 0]);
}

#[test]
fn we_read_our_own_text_back() {
    let (text, kernels) = program();
    let (original, target) = (parse("all.ir", text), "gfx1100".parse().unwrap());
    let device = Device::interpreter(target);
    let library =
        Jit::new(&device).load(&parse("all.ll", original.to_llvm(target).unwrap()), &Options::default()).unwrap();
    let exact = Vec::from_iter(kernels.into_iter().map(|(name, _)| (name, true)));
    assert_eq!(differing(&original, &exact, &device, &library), [""; 0]);
}

#[test]
fn a_wrong_translation_shows() {
    let original = parse("one.ir", kernel("shift", INTS, "r = ushr a, b"));
    let device = Device::interpreter("gfx1100".parse().unwrap());
    let wrong = parse("one.ll", original.to_llvm(device.target()).unwrap().replace("lshr", "ashr"));
    let library = Jit::new(&device).load(&wrong, &Options::default()).unwrap();
    assert_eq!(differing(&original, &[("shift".into(), true)], &device, &library), ["shift"]);
}

#[test]
fn llc_compiles_it_to_code_with_the_same_results() {
    if !tools::available(&["llc-22", "ld.lld-22"]) {
        return;
    }
    let (text, kernels) = program();
    let (original, folder) = (parse("all.ir", text), tempfile::tempdir().unwrap());
    let object = folder.path().join("all.o");
    for gpu in ["gfx803", "gfx1100"] {
        let target: Target = gpu.parse().unwrap();
        let arguments = ["-O1", &format!("-mcpu={gpu}"), "-filetype=obj", "-o", object.to_str().unwrap()];
        tools::run("llc-22", &arguments, original.to_llvm(target).unwrap().as_bytes());
        let code = CodeObject::from_bytes(tools::run("ld.lld-22", &["-shared", arguments[4], "-o", "-"], b"")).unwrap();
        let device = Device::emulator(target);
        assert_eq!(differing(&original, &kernels, &device, &device.load(&code).unwrap()), [""; 0], "{gpu}");
    }
}
