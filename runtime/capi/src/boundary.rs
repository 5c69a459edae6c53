//! Crossing between C and Rust: pointers in, and results out.
//!
//! Each unsafe function here needs its pointer to be null, or valid as the header describes.

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use amdc_api::{Error, Options, Result};

use crate::AmdcError;

/// Runs the body of a function that can fail.
pub fn guard(body: impl FnOnce() -> Result<()>) -> *mut AmdcError {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(format!("internal error: {}", text.unwrap_or("a panic"))).with_help("please report it"))
    });
    result.err().map_or(std::ptr::null_mut(), |error| Box::into_raw(Box::new(AmdcError::new(&error))))
}

/// Runs the body of a function that makes an object.
pub unsafe fn create<T>(out: *mut *mut T, body: impl FnOnce() -> Result<T>) -> *mut AmdcError {
    guard(|| {
        let out = unsafe { out.as_mut() }.ok_or_else(|| null("the place for the result"))?;
        *out = Box::into_raw(Box::new(body()?));
        Ok(())
    })
}

pub unsafe fn destroy<T>(object: *mut T) {
    if !object.is_null() {
        catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(object) }))).ok();
    }
}

pub fn null(what: &str) -> Error {
    Error::new(format!("{what} is NULL"))
}

pub unsafe fn object<'a, T>(pointer: *const T, what: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(what))
}

pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(what)),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(Error::new(format!("{what} is impossibly long"))),
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

pub unsafe fn string<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    if pointer.is_null() {
        return Err(null(what));
    }
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| Error::new(format!("{what} is not UTF-8")))
}

/// A list of `NAME=VALUE`.
pub unsafe fn settings<'a>(mut list: *const *const c_char) -> Result<Vec<(&'a str, &'a str)>> {
    let mut settings = Vec::new();
    while let Some(&entry) = unsafe { list.as_ref() }.filter(|entry| !entry.is_null()) {
        let entry = unsafe { string(entry, "a setting") }?;
        settings.push(entry.split_once('=').ok_or_else(|| Error::new(format!("`{entry}` is not NAME=VALUE")))?);
        list = list.wrapping_add(1);
    }
    Ok(settings)
}

pub unsafe fn parse_options(list: *const *const c_char) -> Result<Options> {
    let mut options = Options::default();
    for (name, value) in unsafe { settings(list) }? {
        options.set(name, value)?;
    }
    Ok(options)
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
