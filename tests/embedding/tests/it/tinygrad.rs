//! A part of the tinygrad example, on the C library alone: `examples/tinygrad/check.py` runs all of it.

use amdc_filetests::tools;

use crate::{libraries, project};

#[test]
fn tinygrad_matches_numpy() {
    if !tools::available(&["python3", "env"]) {
        return;
    }
    let probe = "import importlib.metadata as m, numpy; assert m.version('tinygrad') == '0.14.0'";
    if !tools::try_run("python3", &["-c", probe], b"").status.success() {
        return tools::skip("tinygrad 0.14.0 or NumPy is not installed");
    }
    let library = format!("AMDC_LIBRARY={}", libraries().join("libamdc_capi.so").display());
    let script = project("examples/tinygrad/check.py");
    // An installed package would otherwise come first.
    let path = format!("PYTHONPATH={}", project("examples/tinygrad/c_api"));
    let targets = "gfx803,gfx942,gfx1201";
    let arguments = [&library, &path, "python3", "-B", &script, "--target", targets, "matmul_f16", "softmax"];
    let output = String::from_utf8(tools::run("env", &arguments, b"")).unwrap();
    assert_eq!(output.matches(" ok ").count(), 6, "{output}");
}
