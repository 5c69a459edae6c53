//! Small programs, each aimed at one transformation: it must happen, and change no result.

use amdc_ir::{Op, Space, Type};

use super::{Case, TARGETS};

/// Compiles a kernel in which `own` points at the work-item's memory, `t` is its id, and `x` is its first `i32`.
fn compile(items: &str, body: &str, target: &str) -> amdc_ir::Result<Case> {
    let prologue = "t = local_id x\nown = ptr_add memory, (zext.i64 (t * 256))\nv = load.i32 own";
    let text = format!("{items}\nkernel k(memory: ptr.global) {{\n{prologue}\n{body}\n}}\n");
    Case::new(amdc_ir::parse_str(&text).unwrap_or_else(|error| panic!("{error}\n{text}")), target)
}

/// Checks the kernel on every target, and returns it for the last.
fn checked(items: &str, body: &str) -> Case {
    let [.., last] = TARGETS.map(|target| {
        let case = compile(items, body, target).expect("a kernel that compiles");
        case.assert_same(7, 40);
        case
    });
    last
}

fn refusal(items: &str, body: &str) -> String {
    compile(items, body, TARGETS[0]).err().expect("a refusal").to_string()
}

impl Case {
    fn blocks(&self) -> usize {
        self.after.functions[self.id].blocks.len()
    }

    /// The address space and type of each load, or each store. The checks' own byte loads are left out.
    fn accesses(&self, stores: bool) -> Vec<(Space, Type)> {
        let function = &self.after.functions[self.id];
        let nodes = function.blocks.values().flat_map(|block| &block.insts).map(|&value| &function[value]);
        let describe = |node: &amdc_ir::Node| match node.op {
            Op::Load(_) if !stores && node.ty != Type::I8 => Some((function.ty(node.args[0]).space()?, node.ty)),
            Op::Store(_) if stores => Some((function.ty(node.args[0]).space()?, function.ty(node.args[1]))),
            _ => None,
        };
        nodes.filter_map(describe).collect()
    }

    fn uses_space(&self, space: Space) -> bool {
        [false, true].into_iter().flat_map(|stores| self.accesses(stores)).any(|access| access.0 == space)
    }
}

#[test]
fn nested_loops_unroll_and_free_their_slot() {
    let items = "func triangle(a: ptr.private, n: i32) -> i32 {
        var sum: i32 = 0
        for i in 0..n unroll { for j in i..n unroll { if (i + j) & 1 == 0 { sum = sum * 3 + (load.i32 a[j]) } } }
        return sum
    }";
    let case = checked(
        items,
        "stack a: i32[20]\nfor i in 0..20 { store a[i], v * i }\nstore own, triangle(a, 20) ^ triangle(a, 3)",
    );
    assert!(!case.uses_space(Space::Private) && case.blocks() == 1, "{case}");
}

#[test]
fn values_leave_an_unrolled_loop_by_any_exit() {
    checked(
        "",
        "jump head(0, v)\nhead(i: i32, a: i32) unroll:\nb = a * 5 + i\nbrif (b & 6) == 0, done, rest\nrest:\nbrif (icmp slt i, 5), head(i + 1, b), done\ndone:\nstore own, b",
    );
}

#[test]
fn loops_without_a_constant_end_are_refused() {
    assert!(refusal("", "for i in 0..v unroll { store own, i }").contains("not a constant"));
}

#[test]
fn an_exponential_call_tree_is_refused() {
    let level = |n: u32| format!("func g{}(a: i32) -> i32 {{ return g{n}(g{n}(a)) }}\n", n + 1);
    let items = format!("func g0(a: i32) -> i32 {{ return a * a }}\n{}", (0..60).map(level).collect::<String>());
    assert!(refusal(&items, "store own, g60(v)").contains("inlining makes"));
}

#[test]
fn a_cycle_with_several_entries_gets_one() {
    let body = "n = v & 15\nbrif (t & 1) == 0, a(v, 0), side\nside:\nbrif (t & 2) == 0, b(t, 1), c(2)
        a(p: i32, i: i32):\nq = p * 3\nbrif (icmp slt i, n), b(q, i + 1), out(q)
        b(r: i32, j: i32):\ns = r + 7\nbrif (s & 4) == 0, a(s, j + 1), inner
        inner:\nstore.i32 own[1], s\nbrif (icmp slt j, n), c(j + 1), out(s)
        c(l: i32):\nbrif (l & 1) == 0, b(l, l + 1), a(n, l + 1)
        out(z: i32):\nstore own, z";
    let case = checked("", body);
    assert!(!crate::middle::analysis::Flow::new(&case.after.functions[case.id]).loops.is_irreducible());
}

#[test]
fn a_merged_load_stays_after_a_merged_store() {
    // The byte loads push the first store out of what the rewriting walk remembers.
    let filler = (0..16).map(|n| format!("f{n} = load.i8 own[{}]\n", 100 + 3 * n)).collect::<String>();
    checked(
        "",
        &format!(
            "store.i32 own[9], v\n{filler}a = load.i32 own[8]\nstore.i32 own[10], t\nstore own, a + (load.i32 own[9])"
        ),
    );
}

#[test]
fn loops_that_test_first_are_rotated() {
    let case = checked(
        "",
        "var sum = v\nfor i in 0..(t & 7) { for j in i..(v & 7) { if j == 5 { break }\nsum += (reduce add j) } }\nstore own, sum",
    );
    let function = &case.after.functions[case.id];
    let jumps_back = |(block, data): (_, &amdc_ir::BlockData)| matches!(&data.terminator, amdc_ir::Terminator::Jump(edge) if edge.block <= block);
    assert!(!function.blocks.iter().any(jumps_back), "{case}");
}

#[test]
fn a_folded_branch_keeps_a_ballot_in_its_loop() {
    checked(
        "",
        "var i: i32 = 0\nloop { if i == (t & 3) { store own, (ballot bool(true))\nif (t & 0) == 0 { break } }\ni += 1 }",
    );
}

#[test]
fn atomics_become_loops_or_plain_accesses() {
    for combine in ["xor", "umin", "sub", "inc", "dec"] {
        let private = format!(
            "stack a: i32[64]\nstore a[t], v\nold = atomic {combine} a[t], t relaxed agent\nstore.i32 own[2], old + (load.i32 a[t])"
        );
        checked("", &format!("store.i32 own[1], (atomic {combine} own, t seq_cst system)\n{private}"));
    }
    checked("", "store own, f32(1.5)\nstore.f32 own[1], (atomic fadd own, (uitofp.f32 t) relaxed agent)");
}

#[test]
fn launch_sizes_come_from_hidden_arguments() {
    checked(
        "",
        "store own, [global_id x, group_size x, group_count x, grid_size x, grid_size y, group_size z, wave_size] align 4",
    );
}
