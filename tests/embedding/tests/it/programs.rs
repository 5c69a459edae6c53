//! What a host sees of whole programs: their variables, their printing and their lines, and how it stops them.

use std::sync::mpsc;
use std::time::Duration;

use amdc::{Arg, CodeObject, Compiler, Device, Grid, Jit, Options, Program, Source, Stream, Target};

use crate::devices::devices;

fn parse(text: &str) -> Program {
    Source::new("k.ir", text).parse().unwrap()
}

fn one() -> Grid {
    Grid::new([1], [1])
}

const COUNTER: &str = "
global counter: i32 = 5
global unset: i32[1000]
private global pointer: ptr.global = counter

kernel count() {
    at = load.ptr.global pointer
    store unset[999], (load.i32 at)
    store at, (load.i32 at) + 1
}
";

pub fn check_variables(device: &Device) {
    let (jit, program) = (Jit::new(device), parse(COUNTER));
    let library = jit.load(&program, &Options::default()).unwrap();
    let [counter, unset] = ["counter", "unset"].map(|name| library.variable(name).unwrap());
    assert_eq!((counter.to_vec::<i32>().unwrap(), unset.to_vec::<i32>().unwrap()), (vec![5], vec![0; 1000]));
    assert_eq!(library.variable("pointer").unwrap_err().message(), "there is no variable `pointer`");
    assert!(counter.write(0, &[1, 2]).is_err());

    counter.write(0, &[40]).unwrap();
    library.kernel("count").unwrap().launch(one(), &[]).unwrap();
    // The cache gives the same library, and another JIT one of its own.
    jit.kernel(&parse(COUNTER), "count").unwrap().launch(one(), &[]).unwrap();
    Jit::new(device).kernel(&program, "count").unwrap().launch(one(), &[]).unwrap();
    drop((library.variable("counter"), library, jit));
    assert_eq!((counter.to_vec::<i32>().unwrap()[0], unset.to_vec::<i32>().unwrap()[999]), (42, 41));
}

#[test]
fn variables_last_as_long_as_their_library() {
    devices().iter().for_each(check_variables);
}

#[test]
fn printing_is_captured_and_a_failed_check_is_an_error() {
    let text = "kernel k(limit: i32) {\n i = global_id x\n print \"item %d\\n\", i\n check (icmp slt i, limit), \"over %d\", limit\n}";
    for device in devices() {
        let (sender, output) = mpsc::channel();
        device.set_output(move |stream, text| sender.send((stream, String::from_utf8(text.into()).unwrap())).unwrap());
        let kernel = Jit::new(&device).kernel(&parse(text), "k").unwrap();

        let error = kernel.launch(Grid::new([8], [8]), &[3.into()]).unwrap_err();
        assert!(error.message().contains("over 3"), "{error}");
        assert_eq!(output.try_iter().map(|(stream, _)| stream).collect::<Vec<_>>(), [Stream::Out; 8]);

        kernel.launch(Grid::new([1000], [128]), &[1000.into()]).unwrap();
        let mut lines: Vec<_> = output.try_iter().map(|(_, line)| line).collect();
        lines.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        assert_eq!(lines, (0..1000).map(|item| format!("item {item}\n")).collect::<Vec<_>>());
    }
}

#[test]
fn a_fault_names_its_line_from_the_bytes_alone() {
    let (mut options, text) = (Options::default(), "kernel k(p: ptr.global) {\n    store p, i32(1)\n}");
    options.debug_info = true;
    let device = Device::emulator(Target::default());
    let line = |library: amdc::Library| {
        let error = library.kernel("k").unwrap().launch(one(), &[Arg::address(0)]).unwrap_err();
        error.location().map(|at| (at.file.clone(), at.line))
    };
    let code = Compiler::new().compile(&parse(text), device.target(), &options).unwrap();
    let read = CodeObject::from_bytes(code.bytes().into()).unwrap();
    assert_eq!(line(device.load(&read).unwrap()), Some(("k.ir".into(), 2)));
    // Programs that differ only in their lines are not the same to the cache.
    let jit = Jit::new(&device);
    for (text, number) in [(text.to_owned(), 2), (format!("\n\n{text}"), 4)] {
        assert_eq!(line(jit.load(&parse(&text), &options).unwrap()), Some(("k.ir".into(), number)));
    }
}

#[test]
fn another_thread_interrupts_a_launch_and_no_later_one() {
    let text = "kernel k(flag: ptr.global) { while (load.i32 flag volatile) == 0 {} }";
    for device in devices() {
        device.set_step_limit(u64::MAX);
        let (kernel, flag) = (Jit::new(&device).kernel(&parse(text), "k").unwrap(), device.upload(&[0]).unwrap());
        let launch = || kernel.launch(one(), &[(&flag).into()]);
        let result = std::thread::scope(|scope| {
            let running = scope.spawn(launch);
            while !running.is_finished() {
                device.interrupt();
                std::thread::sleep(Duration::from_millis(1));
            }
            running.join().unwrap()
        });
        assert!(result.unwrap_err().message().contains("interrupted"));
        flag.write(0, &[1]).unwrap();
        launch().unwrap();
    }
}
