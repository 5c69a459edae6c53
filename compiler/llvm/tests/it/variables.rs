//! Which variables and functions a module gets.

use crate::support::read;

fn names(text: &str) -> String {
    let module = read(text);
    let globals = module.globals.values().map(|global| &global.name[..]);
    Vec::from_iter(globals.chain(module.functions.values().map(|function| &function.name[..]))).join(" ")
}

#[test]
fn the_host_gets_the_variables_that_can_be_read() {
    let with = |body: &str| {
        names(&format!(
            "@plain = addrspace(1) externally_initialized global ptr @inner
            @inner = internal global i8 0
            @unused = addrspace(1) global i8 0
            @broken = addrspace(1) externally_initialized global ptr @outside
            @outside = external global i8
            @hook = addrspace(1) externally_initialized global ptr @f
            define void @f() {{ ret void }}
            define amdgpu_kernel void @k(ptr %p) {{ {body} ret void }}"
        ))
    };
    assert_eq!(with(""), "plain inner k");
    assert_eq!(with("call void %p()"), "plain inner hook k f");
}

#[test]
fn a_list_may_be_longer_than_constants_nest() {
    let list: String = (0..500).map(|node| format!("@n{node} = global ptr @n{}\n", (node + 1) % 500)).collect();
    let module = read(&format!("{list}define void @f() {{ load ptr, ptr @n0  ret void }}"));
    assert_eq!(module.addresses.values().flatten().count(), 500);
}

#[test]
fn zeros_take_no_room() {
    let module = read("@v = global [500000000 x i8] zeroinitializer\ndefine void @f() { load i8, ptr @v  ret void }");
    assert_eq!(Vec::from_iter(module.globals.values().map(|it| (it.size(), it.initial().len()))), [(500_000_000, 0)]);
}
