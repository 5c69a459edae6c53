//! The parser and the printer.

use amdc_ir::{Contents, Function, Global, Module, Node, Op, Pos, Terminator, Type};

use crate::support::{Files, HALF, read, read_with, round_trip};

pub const SCALE: &str = include_str!("../programs/scale.ir");
pub const TOUR: &str = include_str!("../programs/tour.ir");

#[test]
fn a_kernel_prints_with_its_shorthands_expanded() {
    let expected = "\
kernel scale(y: ptr.global noalias, a: f16x2, n: i32) {
entry:
    v0 = global_id x
    v1 = icmp ult v0, n
    brif v1, b1, b2
b1:
    v2 = sext.i64 v0
    v3 = imul v2, 4 nsw
    v4 = ptr_add y, v3 nsw inbounds
    v5 = load.f16x2 v4
    v6 = call hfma2(v5, a, [1.0, 0.5])
    store v4, v6
    fence release agent
    jump b2
b2:
    return
}

func hfma2(v0: f16x2, v1: f16x2, v2: f16x2) -> f16x2 {
entry:
    v3 = fma v0, v1, v2
    return v3
}
";
    assert_eq!(round_trip(&read(SCALE).unwrap()), expected);
}

#[test]
fn the_whole_grammar_round_trips() {
    let printed = round_trip(&read(TOUR).unwrap());
    for line in [
        "target \"gfx90a:xnack-\"",
        "data pairs: i8[8] align 8 = hex \"0100ffff07000700\"",
        "kernel transform_3_3(input: ptr.global readonly align 16",
        "[inf, nan, bits(0x7f800001), undef]), [1e-45, -0.0, 0.1, 3.0]",
        "relaxed agent one_space coarse",
        "fence acq_rel workgroup local",
        "global count: i8[16] align 4 = hex \"0100000002\"",
        "private global links: i8[32] align 8 addresses [0: @halve, 8: @count + 8, 24: @links + -1]",
        "-> (i32, f32) noinline {",
        r#"asm "v_mov_b32 $\{0:x}, 1\u{a}s_nop 0", "=&\{v3},v,n,~\{memory}" (v"#,
    ] {
        assert!(printed.contains(line), "{line} is not in\n{printed}");
    }
    assert_eq!(read(&TOUR.replace('\n', "\r\n")).unwrap().to_string(), printed);
}

#[test]
fn parameters_choose_types_sizes_and_code() {
    let with = |parameters: &[_]| read_with(TOUR, parameters, &HALF).map(|(module, _)| round_trip(&module));
    let printed = with(&[("buffer", "f16"), ("dilation", "2"), ("post_ops", "double,double")]).unwrap();
    assert!(printed.contains("buffer_load.f16") && printed.contains("lds shared: i8[512]"));
    assert_eq!((printed.matches("[2.0, 2.0, 2.0]").count(), printed.contains("fmax")), (4, false));
    let refusal = |name, value| with(&[(name, value)]).unwrap_err();
    assert_eq!(refusal("dilation", "3"), "5:7: `dilation` cannot be 3 (choose from: 1, 2)");
    assert_eq!(refusal("buffer", "7"), "7:7: `buffer` takes a type, not `7`");
    assert_eq!(refusal("dilaton", "1"), "main.ir has no parameter `dilaton` (did you mean `dilation`?)");
}

#[test]
fn imports_are_lazy_and_keep_their_private_names() {
    let library = "private func helper() -> i32 { return 1 }\nfunc one() -> i32 { return helper() }\n\
                   func unused() { not even read }\nkernel hidden() {}\nconst K = 5";
    let files =
        Files(&[("a.ir", library), ("b.ir", "func one() {}"), ("c.ir", "import d.ir"), ("d.ir", "import c.ir")]);
    let read = |text| read_with(text, &[], &files).map(|(module, _)| round_trip(&module));
    let printed = read("import \"a.ir\"\nfunc helper() -> i32 { return one() + K }").unwrap();
    assert!(printed.contains("call helper.1()") && !printed.contains("unused") && !printed.contains("hidden"));
    assert_eq!(read("import a.ir\nfunc f() { hidden() }").unwrap_err(), "2:12: `hidden` is not defined here");
    let ambiguous = read("import a.ir\nimport b.ir\nfunc f() { one() }");
    assert_eq!(ambiguous.unwrap_err(), "3:12: `one` is declared by both a.ir and b.ir");
    assert_eq!(read("import c.ir").unwrap_err(), "1:8: cannot import c.ir: the imports form a cycle");
}

#[test]
fn an_imported_file_hides_the_standard_librarys_names() {
    let files = Files(&[("std:new", "const K = 1\nconst L = 20"), ("own.ir", "const K = 300")]);
    for imports in ["import std:new\nimport own.ir", "import own.ir\nimport std:new"] {
        let (module, _) = read_with(&format!("{imports}\nfunc f() -> i32 {{ return K + L }}"), &[], &files).unwrap();
        assert!(module.to_string().contains("320"), "{module}");
    }
}

#[test]
fn any_name_round_trips() {
    let names =
        ["", "v0", "f32", "a b", "\"{x}\\", "é\n\u{7f}", "fadd", "x", "x", "x.1", "1", "_", "undef", "a..b", "hex"];
    let mut module = read(&format!("kernel k({}) {{}}", vec!["_: i32"; names.len()].join(", "))).unwrap();
    for (number, name) in names.into_iter().enumerate() {
        let callee = module.functions.push(Function::new(name));
        module.functions[callee].blocks[Function::ENTRY].terminator = Terminator::Return(Default::default());
        let contents = Contents::Lds(4);
        let global = module.globals.push(Global { name: name.into(), pos: Pos::NONE, align: 4, contents });
        let kernel = module.functions.values_mut().next().unwrap();
        kernel.kernel.as_mut().unwrap().parameters[number].name = name.into();
        let args =
            [kernel.floating(Op::Global(global), Type::ptr(amdc_ir::Space::Local), &[]), kernel.params()[number]];
        kernel.append(Function::ENTRY, Node::new(Op::Store(Default::default()), Type::VOID, &args));
        kernel.append(Function::ENTRY, Node::new(Op::Call(callee), Type::VOID, &[]));
    }
    let parameters = |module: &Module| module.kernels().next().unwrap().1.kernel.clone();
    assert_eq!(parameters(&read(&round_trip(&module)).unwrap()), parameters(&module));
}

#[test]
fn any_constant_keeps_its_bits() {
    let mut random = fastrand::Rng::with_seed(2);
    for name in ["bool", "i8", "i64", "f16", "bf16", "f32", "f64", "ptr.local", "ptr.flat"] {
        let ty = Type::from_name(name).unwrap();
        for _ in 0..200 {
            let bits = (random.u64(..) >> random.u32(..64)).rotate_left(random.u32(..64)) & ty.lane_mask();
            let module = read(&format!("func f() -> {ty} {{ return bits({bits}) }}")).unwrap();
            let module = read(&module.to_string()).unwrap();
            let function = module.functions.values().next().unwrap();
            let returned = function.blocks[Function::ENTRY].terminator.uses().next().unwrap();
            assert_eq!(function.as_const(returned), Some(bits));
        }
    }
}

#[test]
fn variables_become_parameters_only_where_paths_differ() {
    let text = "func f(n: i32) -> i32 {\nvar sum = 0\nvar same = n\n\
                for i in 0..n { for j in 0..same { if j == 3 { sum += same } } }\nreturn sum\n}";
    let module = read(text).unwrap();
    let parameters: usize = module.functions.values().flat_map(|it| it.blocks.values()).map(|it| it.params.len()).sum();
    assert_eq!(parameters, 1 + 2 + 3, "n, two counters, and the sum at two headers and a join:\n{module}");
}

#[test]
fn errors_say_where_and_why() {
    let cases = [
        ("x = iadd a, f", "2:5: operand 2 of `iadd` must be i32, not f32"),
        ("x = fadd a, a", "2:5: `fadd` works on floats, not i32"),
        ("x = iad a, a", "2:5: `iad` is not defined here (did you mean `iadd`?)"),
        ("x = iadd a", "2:11: `iadd` takes 2 operands"),
        ("x = iadd a, 1.5", "2:13: expected i32, found `1.5`"),
        ("x = a + 0x1_0000_0000", "2:9: 4294967296 does not fit in i32"),
        ("x = f * 1e39", "2:9: 1e39 does not fit in f32"),
        ("x = fadd f, f nsw", "2:5: `nsw` does not apply to this `fadd`"),
        ("x = load p", "2:5: `load` needs its result's type, as in `load.i32`"),
        (
            "x = load.i32 p volatil",
            "2:16: `volatil` is no flag or attribute of this instruction (did you mean `volatile`?)",
        ),
        ("x = load.i32 p align 3", "2:22: an alignment is a power of two up to 65536, not 3"),
        ("x = load.i32 p release agent", "2:5: a load cannot release"),
        ("x = atomic add p, a", "2:5: an atomic needs an ordering and a scope, as in `relaxed agent`"),
        ("x = zext.i16 a", "2:5: `zext` cannot make i16 from i32"),
        ("store p, 0", "2:10: nothing here gives `0` a type (write it as in `store.i32`)"),
        ("x = store p, a", "2:5: this `store` has no result"),
        ("x = a / 2", "2:7: `/` does not say whether these integers are signed (write `udiv a, b` or `sdiv a, b`)"),
        ("x = a + load.i32 p", "2:9: an instruction needs brackets to be an operand (write `(load.i32 ...)`)"),
        ("x = 1 / 0", "2:7: this divides by zero"),
        ("a = 1", "2:1: `a` is defined twice (choose another name, or declare a variable with `var`)"),
        ("var v = a\nv = f", "3:1: this variable holds i32, not f32"),
        ("if a { }", "2:4: expected bool, found i32"),
        ("if a == 0 { x = a }\nstore p, x", "3:10: `x` is not defined here"),
        ("break", "2:1: `break` and `continue` belong in a loop that runs at run time"),
        ("jump dome\ndone:", "2:6: there is no block `dome` (did you mean `done`?)"),
        ("jump b\nb(x: i32):", "2:6: expected 1 argument, found 0"),
        ("x = a\nb:", "3:1: a block ends here without a jump, a branch or a return"),
        ("e:\njump e", "3:6: no branch may lead to the entry block"),
        ("return a", "2:1: expected 0 results, found 1"),
        ("x = \"abc", "2:5: this string is not closed on its line"),
        ("assert 1 > 2, \"no\"", "2:1: no"),
        ("for const i in 0..1 << 40 { }", "2:1: too large: the limit is 16777216 bytes of expanded text"),
        ("call_indirect p(a)", "2:15: expected ptr.flat, found ptr.global"),
        ("print \"%d %d\", a", "2:1: this format takes 2 values, not 1"),
        ("print \"%d\", f", "2:1: `%d` cannot print f32"),
        ("var v = f32x2(0)\nv[2] = f", "3:3: index 2 is beyond the last of 2"),
        ("var v = f32x2(0)\nv[1] = a", "3:8: expected f32, found i32"),
        (
            "brif a == 0, l, r\nl:\nx = a + 1\njump r\nr:\nstore p, x",
            "7:1: a value is used here that is not defined on every path to this place",
        ),
        (
            "brif a == 0, l, r\nl:\nvar x = a\njump r\nr:\nstore p, x",
            "7:10: a variable is read here that is not set on every path to this place",
        ),
    ];
    let wrong = cases.map(|(body, expected)| {
        let found = read(&format!("func f(a: i32, f: f32, p: ptr.global) {{\n{body}\n}}")).err();
        (found.as_deref() != Some(expected)).then_some((body, found))
    });
    assert_eq!(wrong.into_iter().flatten().collect::<Vec<_>>(), []);
}

#[test]
fn deep_nesting_is_refused() {
    for opening in ["(", "[", "-", "f(", "(sleep ", "p["] {
        let text = format!("func f(p: ptr.global) {{ x = {} {}}}", opening.repeat(100_000), ")".repeat(100_000));
        assert!(read(&text).unwrap_err().contains("too deep"), "{opening}");
    }
    let text = format!("func f(c: bool) {{ {} {} }}", "if c { ".repeat(10_000), "}".repeat(10_000));
    assert!(read(&text).unwrap_err().contains("too deep"));
}

#[test]
fn the_reference_has_every_operation_and_its_examples_verify() {
    // A packaged crate comes without the docs.
    let Ok(reference) = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ir.md")) else {
        return;
    };
    let examples: Vec<_> = reference.split("```ir").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() >= 2 && examples.iter().all(|example| read(example).is_ok()));
    let words = Op::PLAIN.iter().filter(|&&op| op != Op::ConstVector).map(|op| op.name());
    for word in words.chain(amdc_ir::Flags::NAMED.iter().map(|&(_, word)| word)) {
        assert!(reference.contains(&format!("`{word}")), "{word}");
    }
}

#[test]
fn a_function_hides_the_operation_of_its_name() {
    let text = "func floor(x: f32) -> f32 { return floor x }\nfunc min(x: f32) -> f32 { return floor(x) }\n\
                func f(x: f32) -> f32 { return 2 * min(x) }";
    assert_eq!(round_trip(&read(text).unwrap()).matches("call").count(), 2);
}

#[test]
fn variables_cost_nothing_in_the_blocks_that_they_live_through() {
    let lines = |line: fn(u32) -> String| (0..3000).map(line).collect::<String>();
    let (declared, changed) = (lines(|n| format!("var x{n} = 0\n")), lines(|n| format!("if c {{ x{n} += 1 }}\n")));
    let module = read(&format!("func f(c: bool) {{\n{declared}{changed}}}")).unwrap();
    assert!(module.functions.values().all(|function| function.values.len() < 10_000));
}

#[test]
fn an_outline_lists_what_a_module_offers() {
    let mut sources = amdc_ir::Sources::default();
    let file = sources.add("tour.ir", TOUR.into()).unwrap();
    let outline = amdc_ir::outline(&mut sources, &file, &HALF).unwrap();
    assert_eq!(outline.kernels, ["transform_2_2", "transform_3_3", "rest", "whole"]);
    assert_eq!(
        outline.functions,
        ["transform(x: ptr.private, stride: i32, d: i32) -> (f32, f32, f32)", "halve(n: i32) -> (i32, f32)"]
    );
    let buffer = &outline.parameters[1];
    assert_eq!((&*buffer.name, &*buffer.default, buffer.allowed.join(" ")), ("buffer", "f32", "f32 f16 bf16".into()));
}

#[test]
fn a_place_in_a_template_is_found_behind_escapes_and_lines() {
    let text = "const N = 1000\nkernel k() { asm [\"a\\n{N} b\",\n  \"c\"] }";
    let (module, sources) = read_with(text, &[], &HALF).unwrap();
    let assembly = module.assembly.values().next().unwrap();
    let place = |letter| sources.locate(assembly.position_of(assembly.template.find(letter).unwrap())).unwrap();
    assert_eq!(['a', 'b', 'c'].map(place).map(|it| (it.line, it.column)), [(2, 20), (2, 27), (3, 4)]);
}

#[test]
fn a_text_is_its_own_origin_until_it_is_redirected() {
    let (module, sources) = read_with("kernel k() {\n  sleep 1\n  trap\n}", &[], &HALF).unwrap();
    let function = module.functions.values().next().unwrap();
    let [sleep, trap] = [0, 1].map(|at| function[function[amdc_ir::Function::ENTRY].insts[at]].pos);
    let mut lines = amdc_ir::Lines::new(&sources);
    assert_eq!(lines.locate(trap), sources.locate(trap));
    lines.redirect(trap.after(2), "user.py", 40, 7);
    assert_eq!((lines.locate(trap), lines.locate(sleep)), (Some(amdc_ir::location("user.py", 40, 7)), None));
}
