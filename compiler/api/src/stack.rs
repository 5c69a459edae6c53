//! Room on the stack for the deepest nesting that a program may have, whatever thread the caller is on.

use std::thread;

use crate::{Error, Result};

/// Well above what the readers and the passes take at their limits of nesting, which is more without optimisation.
const NEEDED_BYTES: usize = if cfg!(debug_assertions) { 1536 << 10 } else { 448 << 10 };

/// Does `work`: on this thread if its stack has the room, and else on one that is made for it.
pub fn with_room<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if has_room() {
        return work();
    }
    thread::scope(|scope| {
        let helper = thread::Builder::new().name("amdc".into()).stack_size(4 * NEEDED_BYTES).spawn_scoped(scope, work);
        let helper = helper.map_err(|error| {
            Error::new(format!("this thread's stack is too small, and no other thread can be started: {error}"))
                .with_help(format!("call from a thread with {} KiB of stack free", NEEDED_BYTES >> 10))
        })?;
        helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(target_os = "linux")]
fn has_room() -> bool {
    thread_local! {
        // For the main thread, asking takes a read of `/proc/self/maps`.
        static STACK: std::ops::Range<usize> = thread_stack().unwrap_or_default();
    }
    let marker = 0u8;
    let here = std::ptr::from_ref(&marker).addr();
    // A coroutine runs outside its thread's stack, on one of unknown size.
    STACK.with(|stack| stack.contains(&here) && here - stack.start >= NEEDED_BYTES)
}

/// Threads of macOS and Windows have 512 KiB or more, unless their maker asks for less.
#[cfg(not(target_os = "linux"))]
fn has_room() -> bool {
    true
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it calls C")]
fn thread_stack() -> Option<std::ops::Range<usize>> {
    let (mut attributes, mut start, mut bytes) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (status == 0).then(|| start.addr()..start.addr() + bytes)
    }
}
