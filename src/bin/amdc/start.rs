//! The entry point under glibc. Rust's own reads `/proc/self/maps` and sets up a second stack, only to word the message
//! for a stack overflow, and that takes a tenth of a small compile. This does the rest of its work.

#![expect(unsafe_code, reason = "the C runtime calls it")]

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::AsRawFd;

/// The status of a Rust program that panics.
const PANICKED: u8 = 101;

/// About the least memory that a compile touches, and what few kernels need more than.
const LEAST_HEAP: usize = 208 << 10;
const USUAL_HEAP: usize = 640 << 10;
/// The heap's first size. It costs only addresses until it is used.
const FIRST_HEAP: usize = 16 << 20;
const HUGE_PAGE: usize = 2 << 20;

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

/// Spares the heap most of its page faults: the start is mapped by one call, and what large programs need beyond the usual
/// comes in huge pages. Any of this may fail without harm.
fn map_heap() {
    // SAFETY: the allocator has yet to start, and copes with a break that has moved. The advice changes no contents.
    unsafe {
        let unaligned = libc::sbrk(0).addr();
        libc::sbrk(((unaligned + USUAL_HEAP).next_multiple_of(HUGE_PAGE) - USUAL_HEAP - unaligned) as isize);
        let start = libc::sbrk(0);
        libc::mallopt(libc::M_TOP_PAD, FIRST_HEAP as c_int);
        libc::mallopt(libc::M_MMAP_THRESHOLD, HUGE_PAGE as c_int);
        std::hint::black_box(libc::malloc(1));
        libc::madvise(start, LEAST_HEAP, libc::MADV_POPULATE_WRITE);
        libc::madvise(start.wrapping_byte_add(USUAL_HEAP), FIRST_HEAP - USUAL_HEAP, libc::MADV_HUGEPAGE);
    }
}
