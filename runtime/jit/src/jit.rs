//! Compiles and loads programs on demand, and keeps the most recently used.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use amdc_api::{Compiler, Options, Program, Result, internal};
use lru::LruCache;

use crate::backend::Code;
use crate::{Device, Kernel, Library};

/// A compiler in front of a [`Device`], with a bounded cache.
///
/// Programs are kept by a 128-bit hash of their content, and by their options, for the device's target. Threads compile side by side.
///
/// All who ask for a program while it is kept get the same [`Library`], and so share its variables. Once it has been
/// let go, the next request loads it afresh: hold on to a library whose variables matter.
#[derive(Debug)]
pub struct Jit {
    device: Device,
    compiler: Compiler,
    cache: Mutex<LruCache<(u128, Options), Library>>,
}

impl Jit {
    /// A JIT that keeps 1,024 programs.
    pub fn new(device: &Device) -> Jit {
        Jit::with_capacity(device, 1024)
    }

    /// A JIT that keeps this many programs, at least one. Beyond that it lets go of the one least recently asked for,
    /// which stays loaded for as long as the caller holds it.
    pub fn with_capacity(device: &Device, programs: usize) -> Jit {
        let mut cache = LruCache::unbounded();
        cache.resize(NonZeroUsize::new(programs).unwrap_or(NonZeroUsize::MIN));
        Jit { device: device.clone(), compiler: Compiler::new(), cache: Mutex::new(cache) }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// How many programs it keeps now.
    pub fn cached(&self) -> usize {
        self.cache().len()
    }

    /// The kernel `name` of `program`, with the default options.
    pub fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        self.load(program, &Options::default())?.kernel(name)
    }

    /// All kernels of `program`, compiled and loaded unless they are at hand.
    pub fn load(&self, program: &Program, options: &Options) -> Result<Library> {
        let fingerprint = if options.debug_info { internal::fingerprint_with_lines } else { internal::fingerprint };
        let key = (fingerprint(program), options.clone());
        if let Some(library) = self.cache().get(&key) {
            return Ok(library.clone());
        }
        let library = if self.device.runs_ir() {
            self.device.load_code(Code::Ir(program, options), Vec::new())?
        } else {
            self.device.load(&self.compiler.compile(program, self.device.target(), options)?)?
        };
        // Unloading waits for the device, so it must not happen under the lock.
        let mut cache = self.cache();
        // Another thread may have loaded it meanwhile, and both must have the same variables.
        let earlier = cache.get(&key).cloned();
        let evicted = earlier.is_none().then(|| cache.push(key, library.clone()));
        drop(cache);
        drop(evicted);
        Ok(earlier.unwrap_or(library))
    }

    fn cache(&self) -> MutexGuard<'_, LruCache<(u128, Options), Library>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
