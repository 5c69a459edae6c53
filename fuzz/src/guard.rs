//! Turns panics and hangs into reports.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

/// What went wrong with one input.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The same for failures that probably have one cause.
    pub kind: String,
    /// The whole story.
    pub detail: String,
}

impl Failure {
    /// A failure whose kind is its stage and its message, less the words that hold numbers.
    pub(crate) fn new(stage: &str, message: &str, more: &str) -> Failure {
        let words = message
            .lines()
            .next()
            .unwrap_or_default()
            .split(' ')
            .filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
        Failure {
            kind: format!("{stage}: {}", words.take(9).collect::<Vec<_>>().join(" ")),
            detail: format!("{stage}: {message} {more}"),
        }
    }
}

thread_local! {
    /// While a call is guarded, where it panicked and why.
    static CAUGHT: RefCell<Option<Option<Failure>>> = const { RefCell::new(None) };
}

/// Runs `work`, and reports a panic instead of printing it.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let kind = format!("panic: {}", info.location().map(ToString::to_string).unwrap_or_default());
            let detail = format!("{kind}: {}", info.payload_as_str().unwrap_or_default());
            if CAUGHT
                .with_borrow_mut(|caught| caught.as_mut().map(|slot| *slot = Some(Failure { kind, detail })))
                .is_none()
            {
                usual(info);
            }
        }));
    });
    CAUGHT.set(Some(None));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let caught = CAUGHT.take().flatten();
    result.unwrap_or_else(|_| Err(caught.expect("the hook saw the panic")))
}

/// Ends the process, naming the seed, if one input takes too long. A thread that hangs cannot be stopped by itself.
pub struct Watchdog(Arc<Mutex<(u64, Instant)>>);

impl Watchdog {
    /// Starts watching, until it is dropped.
    pub fn new(patience: Duration) -> Watchdog {
        let state = Arc::new(Mutex::new((0, Instant::now())));
        let watched = Arc::downgrade(&state);
        std::thread::spawn(move || {
            while let Some((seed, since)) = watched.upgrade().map(|state| *state.lock().unwrap()) {
                if since.elapsed() > patience {
                    println!("seed {seed}: no end after {patience:?}");
                    std::process::exit(1);
                }
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        Watchdog(state)
    }

    /// Notes that work on an input begins.
    pub fn begin(&self, seed: u64) {
        *self.0.lock().unwrap() = (seed, Instant::now());
    }
}
