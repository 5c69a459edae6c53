//! Holds each signature and constant that the HIP device uses against HIP's own headers.

use amdc_filetests::tools;

const API: &str = include_str!("../../../../runtime/jit/src/backend/hip/api.rs");
pub const PLATFORM: &str = "-D__HIP_PLATFORM_AMD__";

/// `hip_ext.h` has a template that only HIP's own compiler takes, for want of this.
const INCLUDES: &str = "#include <cstddef>\n#include <type_traits>\n#include <hip/hip_runtime.h>\n\
                        template <size_t, class... T> void pArgs(T...);\n#include <hip/hip_ext.h>\n";

const CONSTANTS: [(&str, &str); 12] = [
    ("SUCCESS", "hipSuccess =="),
    ("NO_DEVICE", "hipErrorNoDevice =="),
    ("INVALID_DEVICE", "hipErrorInvalidDevice =="),
    ("NO_BINARY_FOR_GPU", "hipErrorNoBinaryForGpu =="),
    ("NOT_FOUND", "hipErrorNotFound =="),
    ("HOST_TO_DEVICE", "hipMemcpyHostToDevice =="),
    ("DEVICE_TO_HOST", "hipMemcpyDeviceToHost =="),
    ("PARAM_BUFFER_POINTER", "(size_t)HIP_LAUNCH_PARAM_BUFFER_POINTER =="),
    ("PARAM_BUFFER_SIZE", "(size_t)HIP_LAUNCH_PARAM_BUFFER_SIZE =="),
    ("PARAM_END", "(size_t)HIP_LAUNCH_PARAM_END =="),
    ("NAME_BYTES", "offsetof(hipDeviceProp_t, name) == 0 && sizeof(hipDeviceProp_t::name) =="),
    ("PROPERTIES_BYTES", "alignof(hipDeviceProp_t) <= 16 && sizeof(hipDeviceProp_t) <="),
];

/// Whether a C++ compiler finds HIP's headers. If not, the test is skipped.
pub fn are_installed() -> bool {
    let probe = || tools::try_run("c++", &["-xc++", PLATFORM, "-E", "-"], b"#include <hip/hip_version.h>");
    tools::available(&["c++"]) && {
        let found = probe().status.success();
        if !found {
            tools::skip("HIP's headers (libamdhip64-dev) are not installed");
        }
        found
    }
}

fn c_type(rust: &str) -> String {
    match rust.trim().split_once(' ') {
        Some(("*mut", pointee)) => format!("{} *", c_type(pointee)),
        Some(("*const", pointee)) => format!("{} const *", c_type(pointee)),
        _ => match rust.trim() {
            "Status" => "hipError_t".into(),
            "CopyKind" => "hipMemcpyKind".into(),
            "Properties" => "hipDeviceProp_t".into(),
            "c_uint" => "unsigned".into(),
            "usize" => "size_t".into(),
            "f32" => "float".into(),
            name => name.strip_prefix("c_").map_or_else(|| format!("hip{name}_t"), str::to_owned),
        },
    }
}

#[test]
fn signatures_and_constants_are_those_of_the_headers() {
    if !are_installed() {
        return;
    }
    let table = API.split_once("\napi! {").unwrap().1.split_once("\n}").unwrap().0;
    let mut checks = vec!["sizeof(hipError_t) == sizeof(int) && sizeof(hipMemcpyKind) == sizeof(int)".to_owned()];
    for entry in table.split_terminator(';') {
        let (head, rest) = entry.split_once(" = ").unwrap().1.split_once('(').unwrap();
        let (parameters, result) = rest.split_once(") -> ").unwrap();
        let (name, parameters) = (head.split_whitespace().next().unwrap(), parameters.split(',').map(c_type));
        let signature = format!("{}({})", c_type(result), parameters.collect::<Vec<_>>().join(", "));
        // The cast picks among C++'s overloads, and fails unless one has exactly this type.
        checks.push(format!("sizeof(static_cast<std::add_pointer_t<{signature}>>(::{name})) > 0"));
    }
    assert_eq!(checks.len(), 20);
    for line in API.lines().filter_map(|line| line.strip_prefix("pub const ")) {
        let (name, value) = (line.split_once(':').unwrap().0, line.split_once("= ").unwrap().1.trim_end_matches(';'));
        checks.push(format!("{} {value}", CONSTANTS.iter().find(|constant| constant.0 == name).unwrap().1));
    }

    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("checks").display().to_string();
    let body: String = checks.iter().map(|check| format!("if (!({check})) puts(\"{check}\");\n")).collect();
    let text = format!("{INCLUDES}#include <cstdio>\nint main() {{\n{body}}}\n");
    tools::run("c++", &["-xc++", "-std=c++17", PLATFORM, "-o", &program, "-"], text.as_bytes());
    assert_eq!(String::from_utf8_lossy(&tools::run(&program, &[], b"")), "", "these do not hold");
}
