//! Launches on which every device must agree. The tests of HIP run these too.

use amdc::{Device, Grid, Jit, Result, Source};

const KERNELS: &str = "
func report(out: ptr.global) {
    store out[0], i32(group_size x)
    store out[1], i32(group_size y)
    store out[2], i32(grid_size x)
    store out[3], i32(group_count x)
}
kernel sizes(out: ptr.global) { report(out) }
kernel sizes_of_fixed(out: ptr.global) group_size(64) { report(out) }
kernel ids_of_fixed(out: ptr.global) group_size(64) { store out[global_id x], i32(1) }
kernel last_ids(out: ptr.global) {
    if (group_id y) + 1 == (group_count y) { store out[0], group_id y }
}
";

fn run(device: &Device, kernel: &str, items: &[u32], group: &[u32]) -> Result<Vec<i32>> {
    let kernel = Jit::new(device).kernel(&Source::new("launches.ir", KERNELS).parse()?, kernel)?;
    let out = device.upload(&[0; 4])?;
    kernel.launch(Grid::new(items, group), &[(&out).into()])?;
    out.to_vec()
}

pub fn check_small_grids(device: &Device) {
    assert_eq!(run(device, "sizes", &[3], &[64]).unwrap(), [3, 1, 3, 1]);
    assert_eq!(run(device, "sizes", &[20, 2], &[16, 4]).unwrap(), [16, 2, 20, 2]);
    assert_eq!(run(device, "ids_of_fixed", &[3], &[64]).unwrap(), [1, 1, 1, 0]);
    assert_eq!(run(device, "sizes_of_fixed", &[70], &[64]).unwrap(), [64, 1, 70, 2]);
    assert!(run(device, "sizes", &[3], &[2048]).unwrap_err().message().contains("at most 1024"));
}

/// A kernel that requires its group size and reads the launch's sizes, on a grid of less than one group.
pub fn small_grid_of_fixed_groups(device: &Device) -> Result<Vec<i32>> {
    run(device, "sizes_of_fixed", &[3], &[64])
}

/// The last id, of this many workgroups along y.
pub fn tall_grid(device: &Device, groups: u32) -> Result<i32> {
    Ok(run(device, "last_ids", &[1, groups], &[1, 1])?[0])
}

fn devices(target: &str) -> [Device; 2] {
    [Device::interpreter, Device::emulator].map(|open| open(target.parse().unwrap()))
}

#[test]
fn a_workgroup_shrinks_to_a_smaller_grid_unless_its_size_is_required() {
    for device in ["gfx803", "gfx1201"].into_iter().flat_map(devices) {
        check_small_grids(&device);
        assert_eq!(small_grid_of_fixed_groups(&device).unwrap(), [64, 1, 3, 1]);
    }
}

#[test]
fn gfx12_has_16_bits_for_group_ids_in_y_and_z() {
    for device in devices("gfx1201") {
        assert_eq!(tall_grid(&device, 65536).unwrap(), 65535);
        let refusal = |items: &[u32], group: &[u32]| run(&device, "sizes", items, group).unwrap_err();
        assert_eq!(refusal(&[1, 65537], &[1]).message(), "gfx1201 has at most 65536 workgroups along y, not 65537");
        assert!(refusal(&[1, 1, 131_073], &[1, 1, 2]).message().ends_with("along z, not 65537"));
    }
}
