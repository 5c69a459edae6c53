//! The GPU device, on a stand-in for HIP whose GPUs are emulators, and on the real library.
#![expect(unsafe_code, reason = "it plays a host that calls HIP itself")]

use std::ffi::{c_int, c_void};
use std::ptr::without_provenance_mut;

use amdc::{Arg, Device, GpuOptions, Grid, Jit};
use amdc_filetests::tools;

use crate::{hip_headers, launches, project, reverse_through_lds, scale, shared_library_flags};

/// The stand-in, as a host that has loaded it sees it.
struct Host(libloading::Library);

impl Host {
    fn load() -> Host {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("stand-in.so").display().to_string();
        let (source, include) = (project("tests/embedding/tests/it/hip_stand_in.cpp"), project("runtime/capi/include"));
        let mut flags = vec!["-std=c++17", "-shared", "-fPIC", "-Wall", "-Werror", hip_headers::PLATFORM];
        let link = shared_library_flags();
        flags.extend(["-Wl,-soname,libamdhip64.so.7", "-o", &path, "-I", &include, &source]);
        flags.extend(link.iter().map(String::as_str));
        tools::run("c++", &flags, b"");
        Host(unsafe { libloading::Library::new(path) }.unwrap())
    }

    fn ask<T>(&self, name: &str) -> T {
        unsafe { self.0.get::<extern "C" fn() -> T>(name.as_bytes()) }.unwrap()()
    }

    fn current_gpu(&self) -> c_int {
        let mut index = -1;
        unsafe { self.0.get::<extern "C" fn(&mut c_int) -> c_int>(b"hipGetDevice") }.unwrap()(&mut index);
        index
    }
}

#[test]
fn the_whole_path_works_on_the_library_that_the_host_has_loaded() {
    if !hip_headers::are_installed() {
        return;
    }
    let host = Host::load();
    let first = Device::gpu(&GpuOptions::default()).unwrap();
    assert_eq!((first.name(), &*first.target().to_string()), ("Stand-in 0 (not a gfx803)", "gfx90a:sramecc+:xnack-"));
    let missing = Device::gpu(&GpuOptions::default().index(2)).unwrap_err();
    assert_eq!(missing.message(), "there is no GPU 2: HIP finds 2, numbered from 0");

    let stream = without_provenance_mut::<c_void>(0x5700);
    let second = Device::gpu(&unsafe { GpuOptions::default().index(1).stream(stream) }).unwrap();
    assert_eq!(second.target().name(), "gfx1100");
    for (device, stream) in [(first, std::ptr::null_mut()), (second, stream)] {
        reverse_through_lds(&device, "variable", &[32]).unwrap();
        reverse_through_lds(&device, "argument", &[32]).unwrap();
        reverse_through_lds(&device, "both", &[32, 32]).unwrap();

        crate::programs::check_variables(&device);
        launches::check_small_grids(&device);
        let refusal = launches::small_grid_of_fixed_groups(&device).unwrap_err();
        assert!(refusal.message().starts_with("HIP would shrink the workgroup"), "{refusal}");
        assert_eq!(launches::tall_grid(&device, 65537).unwrap(), 65536);

        let kernel = Jit::new(&device).kernel(&scale(3), "scale").unwrap();
        let y = device.upload(&[1; 100]).unwrap();
        kernel.launch(Grid::new([100], [50]), &[(&y).into(), 1.into()]).unwrap();
        assert_eq!(host.ask::<*mut c_void>("stand_in_last_stream"), stream);
        // A partial workgroup, on a pointer that the host owns.
        let cost = kernel.measure(Grid::new([70], [64]), &[Arg::address(y.address() + 8), 2.into()]).unwrap();
        assert!(!cost.time.is_zero());
        assert_eq!(y.to_vec::<i32>().unwrap(), [&[4; 2][..], &[14; 70], &[4; 28]].concat());

        kernel.launch(Grid::new([128], [64]), &[(&y).into(), 1.into()]).unwrap();
        let fault = "HIP could not finish its work: an illegal memory access was encountered (error 700)";
        assert_eq!(device.wait().unwrap_err().message(), fault);
        assert_eq!((host.ask::<c_int>("stand_in_live_objects"), host.current_gpu()), (2, 0));
    }
    assert_eq!(host.ask::<c_int>("stand_in_live_objects"), 0);
}

#[test]
fn a_missing_or_wrong_library_is_named() {
    let open = |path| Device::gpu(&GpuOptions::default().library(path)).unwrap_err();
    let missing = open("/no/such/libamdhip64.so");
    assert!(missing.message().starts_with("cannot load the HIP library: /no/such/libamdhip64.so"), "{missing}");
    assert!(missing.help().unwrap().contains("AMDC_HIP_LIBRARY"));
    assert!(open("libm.so.6").message().starts_with("this is not a HIP library"));
}

#[test]
fn the_real_library_has_every_symbol_and_says_when_there_is_no_gpu() {
    // Not by its soname, which the stand-in may share.
    if hip_headers::are_installed() {
        match Device::gpu(&GpuOptions::default().library("libamdhip64.so")) {
            Ok(device) => assert_eq!(device.upload(&[1, 2]).unwrap().to_vec::<i32>().unwrap(), [1, 2]),
            Err(error) => assert_eq!(error.message(), "HIP finds no AMD GPU"),
        }
    }
}
