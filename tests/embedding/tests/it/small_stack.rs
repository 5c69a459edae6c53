//! Calls from a thread with musl's default stack, on the deepest nesting that each reader takes.

use amdc::{Device, Grid, Jit, Result, Source, Target};

const STACK_BYTES: usize = 128 << 10;

/// What the kernel `k` stores, on the interpreter and on the emulator.
fn run_on_a_small_stack(source: Source) -> Result<[i32; 2]> {
    let work = move || {
        let program = source.parse()?;
        assert!(program.to_string().contains("store") && program.to_llvm(Target::default())?.contains("store"));
        let run = |device: Device| {
            let out = device.allocate(4)?;
            Jit::new(&device).kernel(&program, "k")?.launch(Grid::new([1], [1]), &[(&out).into()])?;
            Result::Ok(out.to_vec()?[0])
        };
        Ok([run(Device::interpreter(Target::default()))?, run(Device::emulator(Target::default()))?])
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap()
}

fn nest(depth: usize, open: &str, innermost: &str, close: &str) -> String {
    open.repeat(depth) + innermost + &close.repeat(depth)
}

fn kernel(body: &str) -> Source {
    let next = "func next(x: i32) -> i32 { return x + 1 }";
    Source::new("deep.ir", format!("{next}\nkernel k(p: ptr.global) {{\nx = local_id x\n{body}\n}}"))
}

#[test]
fn expressions_and_blocks() {
    let calls = |depth| kernel(&format!("store p, {}", nest(depth, "next(", "x", ")")));
    assert_eq!(run_on_a_small_stack(calls(62)).unwrap(), [62; 2]);
    assert!(run_on_a_small_stack(calls(10_000)).unwrap_err().message().contains("too deep"));
    let branches = nest(60, "if x == 0 {\n", "store p, x + 5\n", "}\n");
    assert_eq!(run_on_a_small_stack(kernel(&branches)).unwrap(), [5; 2]);
}

#[test]
fn imports() {
    let folder = tempfile::tempdir().unwrap();
    let write = |level: usize, text: &str| std::fs::write(folder.path().join(format!("{level}.ir")), text).unwrap();
    write(0, "import \"1.ir\"\nkernel k(p: ptr.global) { store p, i32(7) }");
    (1..60).for_each(|level| write(level, &format!("import \"{}.ir\"", level + 1)));
    write(60, "const LAST = 1");
    assert_eq!(run_on_a_small_stack(Source::open(folder.path().join("0.ir")).unwrap()).unwrap(), [7; 2]);
}

#[test]
fn llvms_constants_and_types() {
    let store = |value: &str| {
        let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %p)";
        Source::new("deep.ll", format!("{kernel} {{\nstore {value}, ptr addrspace(1) %p\nret void\n}}"))
    };
    let sum = nest(61, "add (i32 ", "0", ", i32 1)");
    assert_eq!(run_on_a_small_stack(store(&format!("i32 {sum}"))).unwrap(), [61; 2]);
    let wrap = |value, depth| format!("{} {{ {value} }}", nest(depth, "{", "i32", "}"));
    assert_eq!(run_on_a_small_stack(store(&(1..62).fold("i32 9".into(), wrap))).unwrap(), [9; 2]);
}
