//! Diagnostics.

use std::ffi::{CString, c_char};

use amdc_api::Error;

use crate::boundary::{c_string, destroy};

/// Why a call failed.
pub struct AmdcError {
    diagnostic: AmdcDiagnostic,
    _strings: [CString; 4],
}

/// The parts of an error. Later versions may add fields at the end.
#[repr(C)]
pub struct AmdcDiagnostic {
    /// All of it, as the command line prints it: cause, position, source line and cure.
    pub report: *const c_char,
    /// The cause.
    pub message: *const c_char,
    /// The cure; empty if none is known.
    pub help: *const c_char,
    /// The file; empty if it has no position.
    pub file: *const c_char,
    /// The line, from 1; 0 if it has no position.
    pub line: u32,
    /// The column in characters, from 1; 0 if it has no position.
    pub column: u32,
}

impl AmdcError {
    pub(crate) fn new(error: &Error) -> AmdcError {
        let (file, line, column) = error.location().map_or(("", 0, 0), |at| (at.file.as_str(), at.line, at.column));
        let strings = [&error.report(), error.message(), error.help().unwrap_or_default(), file].map(c_string);
        let [report, message, help, file] = strings.each_ref().map(|string| string.as_ptr());
        AmdcError { diagnostic: AmdcDiagnostic { report, message, help, file, line, column }, _strings: strings }
    }
}

/// The parts of `error`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_error_diagnostic(error: *const AmdcError) -> *const AmdcDiagnostic {
    unsafe { error.as_ref() }.map_or(std::ptr::null(), |error| &error.diagnostic)
}

/// Frees an error. Like every `_free` function, it takes NULL too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_error_free(error: *mut AmdcError) {
    unsafe { destroy(error) }
}
