//! What earlier releases wrote and offered still works. Their `.ir` files run as filetests.

#[path = "../../stored/0.1/api.rs"]
mod api_0_1;
#[path = "../../stored/0.2/api.rs"]
mod api_0_2;

use std::fs;
use std::path::Path;

use amdc::{CodeObject, Device};
use amdc_harness::Case;

#[test]
fn each_releases_code_objects_open_and_run() {
    run_code_objects("0.1", 3);
    run_code_objects("0.2", 4);
}

fn run_code_objects(release: &str, case_count: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("stored").join(release);
    let cases = Case::all_in(&fs::read_to_string(folder.join("language.ir")).unwrap()).unwrap();
    assert_eq!(cases.len(), case_count);
    for target in ["gfx803", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let code = CodeObject::from_bytes(fs::read(folder.join(format!("language.{target}.hsaco"))).unwrap()).unwrap();
        assert_eq!(code.target().name(), target);
        let device = Device::emulator(code.target());
        let library = device.load(&code).unwrap();
        for case in &cases {
            let outcome = case.run(&device, &library).and_then(|results| case.check(&results, &results));
            assert_eq!(outcome, Ok(()), "`{}` on {target}", case.kernel);
        }
    }
}
