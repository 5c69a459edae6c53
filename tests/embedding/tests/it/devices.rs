//! The Rust API: devices, their checks, and the JIT's cache.

use amdc::{Arg, Compiler, Device, Grid, Jit, Options, Source, Target};

use crate::{reverse_through_lds, scale};

pub fn devices() -> [Device; 2] {
    [Device::interpreter(Target::default()), Device::emulator("gfx906".parse().unwrap())]
}

#[test]
fn every_device_launches_measures_and_traces() {
    for device in devices() {
        let kernel = Jit::new(&device).kernel(&scale(2), "scale").unwrap();
        let y = device.upload(&[1, 2, 3, 4]).unwrap();
        kernel.launch(Grid::new([3], [2]), &[Arg::at(&y, 4), 10.into()]).unwrap();
        assert_eq!(y.to_vec::<i32>().unwrap(), [1, 14, 16, 18]);

        let arguments = [(&y).into(), 0.into()];
        let [one, four] = [1, 4].map(|items| kernel.measure(Grid::new([items], [1]), &arguments).unwrap());
        assert!(one.instructions > 0 && four.instructions == 4 * one.instructions);
        let mut trace = String::new();
        kernel.trace(Grid::new([4], [2]), &arguments, [3, 0, 0], |line| trace += line).unwrap();
        assert!(trace.contains("store"), "{trace}");
    }
}

#[test]
fn arguments_are_checked_against_the_signature() {
    for device in devices() {
        let kernel = Jit::new(&device).kernel(&scale(2), "scale").unwrap();
        let y = device.upload(&[5]).unwrap();
        let foreign = Device::emulator(device.target()).allocate(4).unwrap();
        let cases: [(&[Arg], &str); 9] = [
            (&[(&y).into()], "`scale` takes 2 arguments, not 1; it is scale(y: ptr.global, add: i32)"),
            (&[1.into(), (&y).into()], "argument 0 of `scale` (y: ptr.global) takes a buffer, not a number"),
            (&[(&y).into(), (&y).into()], "takes a value, not an address"),
            (&[(&y).into(), 1f32.into()], "takes an integer, not a float"),
            (&[(&y).into(), 1i64.into()], "has 4 bytes, not 8"),
            (&[(&y).into(), Arg::bytes(&[0; 3])], "has 4 bytes, not 3"),
            (&[Arg::local(4), 1.into()], "is not a pointer to LDS"),
            (&[Arg::at(&y, 5), 1.into()], "is at offset 5 of a buffer of 4 bytes"),
            (&[(&foreign).into(), 1.into()], "is a buffer of another device"),
        ];
        for (arguments, expected) in cases {
            let error = kernel.launch(Grid::new([1], [1]), arguments).unwrap_err().to_string();
            assert!(error.ends_with(expected), "{error}");
        }
        assert_eq!(y.to_vec::<i32>().unwrap(), [5]);
    }
}

#[test]
fn a_launch_sizes_lds_for_arguments_and_for_variables() {
    for device in devices() {
        let reverse = |kernel, sizes: &[u32]| reverse_through_lds(&device, kernel, sizes);
        reverse("variable", &[32]).unwrap();
        reverse("argument", &[32]).unwrap();
        reverse("both", &[32, 32]).unwrap();
        reverse("variable", &[]).unwrap_err();
        assert!(reverse("variable", &[u32::MAX]).unwrap_err().message().contains("bytes of LDS, and there are 65536"));
        assert_eq!(reverse("variable", &[32, 32]).unwrap_err().message(), "`variable` takes 1 argument, not 3");
    }
}

#[test]
fn sizes_are_checked_against_the_kernels_limits() {
    for device in devices() {
        let y = device.allocate(4096).unwrap();
        for (option, value, grid, expected) in [
            ("validate", "true", Grid::new([0], [1]), "is empty"),
            ("validate", "true", Grid::new([1; 4], [1]), "one to three axes"),
            ("validate", "true", Grid::new([1], [u32::MAX; 3]), "at most 1024 work-items"),
            ("max-group-size", "64", Grid::new([128], [16, 8]), "at most 64 work-items, not 16 x 8"),
            ("group-size", "64", Grid::new([128], [32]), "requires workgroups of 64, not 32"),
            ("whole-groups", "true", Grid::new([100], [64]), "64 does not divide 100"),
        ] {
            let mut options = Options::default();
            options.set(option, value).unwrap();
            let kernel = Jit::new(&device).load(&scale(2), &options).unwrap().kernel("scale").unwrap();
            let error = kernel.launch(grid, &[(&y).into(), 0.into()]).unwrap_err();
            assert!(error.message().contains(expected), "{error}");
        }
    }
}

#[test]
fn a_fault_or_an_endless_kernel_leaves_the_device_usable() {
    let endless = Source::new("spin.ir", "kernel spin() {\nentry:\n jump again\nagain:\n sleep 1\n jump again\n}")
        .parse()
        .unwrap();
    for device in devices() {
        let (jit, y, grid) = (Jit::new(&device), device.upload(&[1]).unwrap(), Grid::new([1], [1]));
        device.set_step_limit(1000);
        let error = jit.kernel(&endless, "spin").unwrap().launch(grid, &[]).unwrap_err();
        assert!(error.to_string().contains("limit"), "{error}");
        let kernel = jit.kernel(&scale(2), "scale").unwrap();
        kernel.launch(grid, &[Arg::at(&y, 4), 0.into()]).unwrap_err();
        kernel.launch(grid, &[(&y).into(), 0.into()]).unwrap();
        assert_eq!(y.to_vec::<i32>().unwrap(), [2]);
    }
}

#[test]
fn code_for_another_gpu_is_refused() {
    let code = Compiler::new().compile(&scale(2), "gfx803".parse().unwrap(), &Options::default()).unwrap();
    let error = Device::emulator(Target::default()).load(&code).unwrap_err();
    assert_eq!(error.message(), "the code object is for gfx803, and the device is a gfx1100");
}

#[test]
fn the_cache_goes_by_content_and_options_and_keeps_the_latest() {
    let device = Device::emulator(Target::default());
    let jit = Jit::with_capacity(&device, 3);
    let load = |factor, options: &Options| jit.load(&scale(factor), options).unwrap();
    let is_same = |a: &amdc::Library, b: &amdc::Library| std::ptr::eq(a.kernels(), b.kernels());
    let (plain, mut wide) = (Options::default(), Options::default());
    wide.kernel.wave_size = Some(64);

    let (two, three) = (load(2, &plain), load(3, &plain));
    assert_eq!(load(2, &wide).kernels()[0].wave_size, 64);
    assert!(is_same(&two, &load(2, &plain)));
    load(4, &plain);
    assert_eq!(jit.cached(), 3);
    assert!(is_same(&two, &load(2, &plain)) && !is_same(&three, &load(3, &plain)));

    // What the cache has let go of still runs.
    let y = device.upload(&[5]).unwrap();
    three.kernel("scale").unwrap().launch(Grid::new([1], [1]), &[(&y).into(), 0.into()]).unwrap();
    assert_eq!(y.to_vec::<i32>().unwrap(), [15]);
}
