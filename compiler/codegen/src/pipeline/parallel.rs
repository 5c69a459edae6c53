//! Compiles a module's kernels on several threads. They are emitted in their order, so the bytes and the first error are
//! those of one thread.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use amdc_ir::{FuncId, Module, Result};

use super::unit::Unit;
use super::{Compiler, Finished, Options, Task};

/// Well above what the passes take at their limits of nesting.
const STACK_BYTES: usize = 8 << 20;

/// How many threads are to compile `module`. A report on the passes is made by one.
pub fn threads(module: &Module, options: &Options) -> usize {
    let has_report = options.dot || options.time_passes || options.print_after.is_some();
    match module.kernels().take(options.threads).count() {
        wanted @ 2.. if !has_report => wanted.min(thread::available_parallelism().map_or(1, NonZero::get)),
        _ => 1,
    }
}

/// Kernels that wait for earlier ones to be emitted.
struct Queue<'a, 'm> {
    unit: &'a mut Unit<'m>,
    waiting: BTreeMap<usize, Result<Option<Finished>>>,
    emitted: usize,
    outcome: Result<()>,
}

impl Compiler {
    pub(super) fn compile_in_parallel(&mut self, task: &Task, unit: &mut Unit, threads: usize) -> Result<()> {
        let kernels: Vec<FuncId> = task.module.kernels().map(|(id, _)| id).collect();
        let queue = Mutex::new(Queue { unit, waiting: BTreeMap::new(), emitted: 0, outcome: Ok(()) });
        let (next, &Task { module, target, options, .. }) = (AtomicUsize::new(0), task);
        let work = |compiler: &mut Compiler| compiler.work(Task::new(module, target, options), &kernels, &next, &queue);
        let mut helpers = std::mem::take(&mut self.helpers);
        helpers.resize_with(helpers.len().max(threads - 1), Compiler::default);
        thread::scope(|scope| {
            for helper in &mut helpers[..threads - 1] {
                // If a thread cannot start, the others do its part.
                _ = thread::Builder::new()
                    .name("amdc".into())
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, || work(helper));
            }
            work(self);
        });
        self.helpers = helpers;
        queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
    }

    /// Takes the `next` of the `kernels`, until none is left or one has failed.
    fn work(&mut self, mut task: Task, kernels: &[FuncId], next: &AtomicUsize, queue: &Mutex<Queue>) {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(&id) = kernels.get(index) else { return };
            let finished = self.compile_kernel(&mut task, id);
            let queue = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue.waiting.insert(index, finished);
            while queue.outcome.is_ok()
                && let Some(finished) = queue.waiting.remove(&queue.emitted)
            {
                let id = kernels[queue.emitted];
                queue.outcome = finished.and_then(|finished| self.emit(queue.unit, id, finished, &mut task.observer));
                queue.emitted += 1;
            }
            if queue.outcome.is_err() {
                return;
            }
        }
    }
}
