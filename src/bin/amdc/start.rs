//! The entry point under glibc. Rust's own reads `/proc/self/maps` and sets up a second stack, only to word the message
//! for a stack overflow, and that takes a tenth of a small compile. This does the rest of its work.

#![expect(unsafe_code, reason = "the C runtime calls it")]

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::AsRawFd;

/// The status of a Rust program that panics.
const PANICKED: u8 = 101;

/// About the least memory that a compile touches.
const HEAP_BYTES: usize = 176 << 10;
const PAGE_BYTES: usize = 4096;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    map_heap();
    // SAFETY: no handler is installed, and no other thread exists yet.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // A standard stream that is closed must not hand its number to one of our files.
    let open_null = || File::options().read(true).write(true).open("/dev/null").ok();
    std::iter::from_fn(open_null).take_while(|file| file.as_raw_fd() <= libc::STDERR_FILENO).for_each(std::mem::forget);
    // Unlike returning, this flushes standard output.
    std::process::exit(std::panic::catch_unwind(crate::execute).unwrap_or(PANICKED).into())
}

/// Has the start of the heap mapped by one call, which costs less than a fault for each page. Failing does no harm.
fn map_heap() {
    // SAFETY: the first call only tunes the allocator, and the last changes no memory's contents.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 2 * HEAP_BYTES as c_int);
        let first = libc::malloc(1).map_addr(|address| address & !(PAGE_BYTES - 1));
        libc::madvise(first, HEAP_BYTES, libc::MADV_POPULATE_WRITE);
    }
}
