//! Runs the fuzzers over a range of seeds.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use amdc_fuzz::{Corpus, Failure, Judge, Language, Reach, Watchdog, generate, shrink};
use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Compare the interpreter with compiled code, on random programs
    Programs,
    /// Damage IR text, LLVM IR text and code objects, and look for crashes
    Inputs,
}

/// Runs a fuzzer, and saves what fails
#[derive(Parser)]
struct Arguments {
    mode: Mode,
    /// How many seeds to try
    #[arg(default_value_t = 1000)]
    count: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Only print the input of the first seed
    #[arg(long)]
    show: bool,
    /// How many seeds to try at once
    #[arg(long, default_value_t = 1)]
    threads: u32,
    /// How many failures of each kind to shrink and save
    #[arg(long, default_value_t = 2)]
    keep: usize,
    /// Stop after this many failures
    #[arg(long, default_value_t = 1000)]
    most: usize,
    /// More `.ir`, `.ll` and `.hsaco` files to damage
    #[arg(long)]
    corpus: Vec<PathBuf>,
    /// Where to save them
    #[arg(long, default_value = "target/fuzz")]
    out: PathBuf,
}

struct Run {
    arguments: Arguments,
    corpus: Option<Corpus>,
    tried: AtomicU64,
    /// How many damaged inputs of each language got how far.
    reached: Mutex<BTreeMap<(Language, Reach), u64>>,
    /// The seeds of each kind of failure.
    failures: Mutex<BTreeMap<String, Vec<u64>>>,
}

impl Run {
    fn next_seed(&self) -> Option<u64> {
        let failures: usize = self.failures.lock().unwrap().values().map(Vec::len).sum();
        let more = |tried| (tried < self.arguments.count && failures < self.arguments.most).then_some(tried + 1);
        self.tried
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, more)
            .ok()
            .map(|tried| self.arguments.first + tried)
    }

    /// Counts a failure, and says whether to save it.
    fn record(&self, seed: u64, failure: &Failure) -> bool {
        let mut failures = self.failures.lock().unwrap();
        let seeds = failures.entry(failure.kind.clone()).or_default();
        seeds.push(seed);
        seeds.len() <= self.arguments.keep
    }

    fn save(&self, name: &str, bytes: &[u8]) -> std::io::Result<()> {
        std::fs::create_dir_all(&self.arguments.out)?;
        std::fs::write(self.arguments.out.join(name), bytes)
    }

    fn work(&self) -> std::io::Result<()> {
        let (mut judge, watchdog) = (Judge::default(), Watchdog::new(Duration::from_secs(60)));
        while let Some(seed) = self.next_seed() {
            watchdog.begin(seed);
            match &self.corpus {
                None => self.program(seed, &mut judge, &watchdog)?,
                Some(corpus) => self.input(seed, corpus, &mut judge)?,
            }
        }
        Ok(())
    }

    fn input(&self, seed: u64, corpus: &Corpus, judge: &mut Judge) -> std::io::Result<()> {
        let input = corpus.mutant(seed);
        match judge.survives(&input) {
            Ok(reach) => *self.reached.lock().unwrap().entry((input.language, reach)).or_default() += 1,
            Err(failure) if self.record(seed, &failure) => {
                println!("seed {seed}, {}: {}", input.target, failure.detail);
                self.save(&format!("input-{seed}.{}", input.language.extension()), &input.bytes)?;
            }
            Err(_) => {}
        }
        Ok(())
    }

    fn program(&self, seed: u64, judge: &mut Judge, watchdog: &Watchdog) -> std::io::Result<()> {
        let case = generate(seed);
        let Some(failure) = judge.check(&case).err().filter(|failure| self.record(seed, failure)) else {
            return Ok(());
        };
        let case = shrink(judge, case, &failure.kind, || watchdog.begin(seed));
        let detail = judge.check(&case).err().unwrap_or(failure).detail.replace('\n', "\n; ");
        println!("seed {seed}, {}: {}", case.target, detail.lines().next().unwrap_or_default());
        self.save(&format!("{seed}.ir"), format!("; Seed {seed}, {detail}\n{}", case.filetest()).as_bytes())?;
        Judge::default().listing(&case).map_or(Ok(()), |listing| self.save(&format!("{seed}.s"), listing.as_bytes()))
    }
}

fn main() -> std::io::Result<ExitCode> {
    let (arguments, start) = (Arguments::parse(), Instant::now());
    let corpus = matches!(arguments.mode, Mode::Inputs).then(|| Corpus::new(48, &arguments.corpus)).transpose()?;
    if arguments.show {
        let seed = arguments.first;
        let bytes = corpus.map_or_else(|| generate(seed).filetest().into_bytes(), |corpus| corpus.mutant(seed).bytes);
        return std::io::stdout().write_all(&bytes).map(|()| ExitCode::SUCCESS);
    }
    let run = Run { arguments, corpus, tried: 0.into(), reached: Mutex::default(), failures: Mutex::default() };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..run.arguments.threads).map(|_| scope.spawn(|| run.work())).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("the fuzzer itself panicked"))
    })?;
    for ((language, reach), count) in run.reached.into_inner().unwrap() {
        println!("{count:7} .{} {reach:?}", language.extension());
    }
    let failures = run.failures.into_inner().unwrap();
    for (kind, seeds) in &failures {
        println!("{:6} {kind}; seeds {:?}", seeds.len(), &seeds[..seeds.len().min(6)]);
    }
    let failed: usize = failures.values().map(Vec::len).sum();
    println!("{} tried, {failed} failed, in {:.1?}", run.tried.into_inner(), start.elapsed());
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
