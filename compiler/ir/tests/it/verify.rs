//! What the verifier refuses.

use amdc_ir::{Block, Function, Module, Op, Terminator, Type, Value, verify};

use crate::support::read;
use crate::text::SCALE;

#[test]
fn malformed_functions_are_refused() {
    let refusal = |damage: fn(&mut Function, &[Value])| {
        let mut module: Module = read(SCALE).unwrap();
        let kernel = module.functions.values_mut().next().unwrap();
        let insts: Vec<_> = kernel.blocks.values().flat_map(|block| block.insts.clone()).collect();
        damage(kernel, &insts);
        verify(&module).unwrap_err().to_string()
    };
    assert_eq!(refusal(|f, _| f.blocks.clear()), "a function needs an entry block");
    assert_eq!(refusal(|f, v| f[v[0]].ty = Type::I64), "this `global_id` gives i32, not i64");
    assert_eq!(refusal(|f, v| f[v[1]].args[0] = Value::from_u32(999)), "a value does not belong to this function");
    assert_eq!(refusal(|f, v| f.blocks[Function::ENTRY].insts.push(v[0])), "a value is defined twice");
    assert_eq!(refusal(|f, v| f[v[0]].op = Op::Const(1)), "`const` is no instruction");
    assert_eq!(refusal(|f, v| f[v[7]].op = Op::Result(1)), "a `result` follows no such call");
    assert_eq!(refusal(|f, v| f[v[8]].args[1] = v[6]), "an operand is an instruction that has no result");
    assert_eq!(refusal(|f, _| f.results.push(Type::I32)), "a kernel returns nothing");
    let wide = |f: &mut Function, v: &[Value]| f[v[1]].args[1] = f.floating(Op::Const(1 << 32), Type::I32, &[]);
    assert_eq!(refusal(wide), "a `const` of type i32 is malformed");
    let lost = |f: &mut Function, _: &[Value]| {
        f.blocks[Function::ENTRY].terminator = Terminator::Jump(amdc_ir::Edge::new(Block::from_u32(9), &[]));
    };
    assert_eq!(refusal(lost), "a branch leads to a block that does not exist");
}

#[test]
fn kernels_and_calls_are_checked() {
    for (text, cause) in [
        ("kernel k(c: bool) {}", "parameter `c`: bool has no form in memory"),
        ("kernel k(n: i32 noalias) {}", "are for pointers, not i32"),
        ("kernel k(p: ptr.constant bytes(100000, 4)) {}", "65536 bytes of kernel arguments"),
        ("kernel k() group_size(64, 32) {}", "a workgroup has 1 to 1024 work-items"),
        ("kernel k() wave_size(16) {}", "a wave has 32 or 64 lanes"),
        ("kernel k() {}\nfunc f() { k() }", "`k` is a kernel, which cannot be called"),
        ("kernel k() {}\nfunc f() -> ptr.flat { return k }", "`k` is a kernel, which has no address"),
        ("lds s: i32\ndata d: ptr.flat = s", "only of data, device variables and functions"),
        ("data d: i8[12] addresses [0: d, 4: d]", "`d` has no room for an address at byte 4"),
        ("global g: i8[12] addresses [8: g]", "`g` has no room for an address at byte 8"),
        ("global \"k.kd\": i32\nkernel k() {}", "two symbols named `k.kd`"),
        ("global a: i8[1 << 29]\nglobal b: i8[1 << 29]\nglobal c: i8", "bytes of variables in device memory"),
        ("func f(a: i32) { asm \"\", \"=v,v\" (a) }", "the constraints are for 1 result, but this `asm` has 0"),
        ("func f(a: i32) { asm \"\", \"~{vcc}\" (a) }", "the constraints are for 0 operands, but this `asm` has 1"),
        ("func f(a: i32) { x = asm \"\", \"+v\" (a) -> i32 }", "as in `=v,0`"),
        ("data d: i32\nfunc f() { store.i32 d, 1 }", "constant memory cannot be written"),
    ] {
        assert!(read(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn wave_operations_stay_out_of_irreducible_cycles() {
    let with = |before: &str, inside: &str| {
        read(&format!(
            "func vote() {{ deeper() }}\nfunc deeper() {{ _ = ballot true }}\nfunc plain() {{}}\n\
             func f(c: bool) {{\n{before}\nbrif c, a, b\na:\n{inside}\njump b\nb:\nbrif c, a, end\nend:\n{before}\n}}"
        ))
    };
    assert!(with("while c { vote() }", "plain()").is_ok());
    for inside in ["barrier", "vote()", "while c { while c { _ = ballot c } }"] {
        assert!(with("", inside).unwrap_err().contains("inside a cycle with two entries"), "{inside}");
    }
}
