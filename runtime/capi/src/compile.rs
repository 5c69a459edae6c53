//! From text to a code object.

use std::ffi::c_char;

use amdc_api::{Compiler, Program, Source};

use crate::boundary::{create, destroy, object, parse_options, settings, slice, string};
use crate::{AmdcCode, AmdcError};

/// A program that has been read and verified.
pub struct AmdcProgram(pub(crate) Program);

/// A compiler. It reuses its memory from kernel to kernel, and many threads may use it at once.
pub struct AmdcCompiler(Compiler);

/// The version, such as `0.1.0`. With the text, target, parameters and options, it makes a key for a cache.
#[unsafe(no_mangle)]
pub extern "C" fn amdc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

unsafe fn parse(source: Source, parameters: *const *const c_char) -> amdc_api::Result<AmdcProgram> {
    let define = |source: Source, (name, value)| source.define(name, value);
    unsafe { settings(parameters) }?.into_iter().fold(source, define).parse().map(AmdcProgram)
}

/// Reads `length` bytes of amdc's IR or LLVM's, with or without a final NUL. Errors call it `name`. `parameters` is a
/// list of `NAME=VALUE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_program_parse(
    name: *const c_char,
    text: *const c_char,
    length: usize,
    parameters: *const *const c_char,
    program: *mut *mut AmdcProgram,
) -> *mut AmdcError {
    unsafe {
        create(program, || {
            let text = slice(text.cast::<u8>(), length, "the text")?;
            parse(Source::from_bytes(string(name, "the name")?, text.to_vec())?, parameters)
        })
    }
}

/// Reads a file, or a library module such as `std:blit`. `parameters` is a list of `NAME=VALUE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_program_open(
    path: *const c_char,
    parameters: *const *const c_char,
    program: *mut *mut AmdcProgram,
) -> *mut AmdcError {
    unsafe { create(program, || parse(Source::open(string(path, "the path")?)?, parameters)) }
}

/// Frees a program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_program_free(program: *mut AmdcProgram) {
    unsafe { destroy(program) }
}

/// Makes a compiler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_compiler_new(compiler: *mut *mut AmdcCompiler) -> *mut AmdcError {
    unsafe { create(compiler, || Ok(AmdcCompiler(Compiler::new()))) }
}

/// Compiles for `target`, such as `gfx1100`. `options` is a list such as `wave-size=64`, `listing=true`, with the
/// names of the command line's options; `-g` is `debug-info=true`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_compile(
    compiler: *const AmdcCompiler,
    program: *const AmdcProgram,
    target: *const c_char,
    options: *const *const c_char,
    code: *mut *mut AmdcCode,
) -> *mut AmdcError {
    unsafe {
        create(code, || {
            let (compiler, program) = (object(compiler, "the compiler")?, object(program, "the program")?);
            let target = string(target, "the target")?.parse()?;
            compiler.0.compile(&program.0, target, &parse_options(options)?).map(AmdcCode::new)
        })
    }
}

/// Frees a compiler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn amdc_compiler_free(compiler: *mut AmdcCompiler) {
    unsafe { destroy(compiler) }
}
