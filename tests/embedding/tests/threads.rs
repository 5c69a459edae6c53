//! Eight threads that share a compiler give the same bytes as one, and its memory stays flat.
//!
//! `KERNELS=10000` makes it long. It is a program of its own, so that it counts no other test's memory.
#![expect(unsafe_code, reason = "it stands between Rust and C's allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use amdc::{Compiler, Options, Source, Target};

const THREADS: usize = 8;
/// The kernels repeat their size and target, though not their numbers, after this many.
const SHAPES: usize = 50;

struct Counting(AtomicUsize);

#[global_allocator]
static LIVE_BYTES: Counting = Counting(AtomicUsize::new(0));

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

const TEXT: &str = "
param seed = 0
param terms = 1

kernel mix(values: ptr.global, out: ptr.global) {
    i = global_id x
    var sum = i
    for round in 0..(i & 7) {
        for const k in 0..terms {
            sum = sum * (1001 + 2 * seed) + (load.i32 values[i + k * 100 + round])
        }
    }
    store out[i], sum
}";

/// A hash of the code of kernel `number`.
fn compile(compiler: &Compiler, number: usize) -> u64 {
    let shape = number % SHAPES;
    let program = Source::new("mix.ir", TEXT).define("seed", number).define("terms", 1 + shape % 11).parse().unwrap();
    let target = Target::all().nth(shape % Target::all().count()).unwrap();
    let mut hasher = DefaultHasher::new();
    compiler.compile(&program, target, &Options::default()).unwrap().bytes().hash(&mut hasher);
    hasher.finish()
}

#[test]
fn threads_agree_and_memory_stays_flat() {
    let count = std::env::var("KERNELS").map_or(4 * SHAPES, |count| count.parse().unwrap());
    let (mut alone, mut together) = (Vec::with_capacity(count), vec![0; count]);
    let start = LIVE_BYTES.0.load(Relaxed);
    let held = || LIVE_BYTES.0.load(Relaxed).saturating_sub(start);

    let compiler = Compiler::new();
    alone.extend((0..2 * SHAPES).map(|number| compile(&compiler, number)));
    let warm = held();
    alone.extend((2 * SHAPES..count).map(|number| compile(&compiler, number)));
    let after_one = held();
    assert!(after_one <= warm + 4096, "the compiler grew from {warm} to {after_one} bytes");

    let share = count.div_ceil(THREADS);
    std::thread::scope(|scope| {
        for (thread, hashes) in together.chunks_mut(share).enumerate() {
            let compiler = &compiler;
            scope.spawn(move || {
                (thread * share..).zip(hashes).for_each(|(number, hash)| *hash = compile(compiler, number))
            });
        }
    });
    let after_all = held();
    println!("{count} kernels: {warm} bytes held when warm, {after_one} after one thread, {after_all} after {THREADS}");
    assert!(after_all <= (THREADS + 1) * warm, "{THREADS} threads left {after_all} bytes, and one {warm}");
    assert!(alone == together);
    alone.sort_unstable();
    alone.dedup();
    assert_eq!(alone.len(), count, "the kernels are all different");
}
