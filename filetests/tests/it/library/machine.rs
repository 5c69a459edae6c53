//! An emulator with `std:blit` loaded, driven as ROCm's runtime would: by raw argument bytes.

use std::sync::LazyLock;

use amdc::{CodeObject, Compiler, Options, Source};
use amdc_emu::{Dispatch, Launch, Memory, Module, Stats};

use super::TARGETS;

static BLITS: LazyLock<[CodeObject; 7]> = LazyLock::new(|| compile(Source::open("std:blit").unwrap()));
static BLITS_OF_2026: LazyLock<[CodeObject; 7]> =
    LazyLock::new(|| compile(Source::open("std:blit").unwrap().define("rocclr", 2026)));

fn compile(source: Source) -> [CodeObject; 7] {
    let program = source.parse().unwrap();
    let mut options = Options::default();
    options.validate = true;
    TARGETS.map(|target| Compiler::new().compile(&program, target.parse().unwrap(), &options).unwrap())
}

/// Arguments, each aligned to its size.
#[derive(Clone, Default)]
pub struct Arguments(Vec<u8>);

impl Arguments {
    pub fn push(mut self, bytes: &[u8]) -> Self {
        self.0.resize(self.0.len().next_multiple_of(bytes.len()), 0);
        self.0.extend(bytes);
        self
    }

    pub fn u32s(self, values: &[u32]) -> Self {
        values.iter().fold(self, |arguments, value| arguments.push(&value.to_le_bytes()))
    }

    pub fn u64s(self, values: &[u64]) -> Self {
        values.iter().fold(self, |arguments, value| arguments.push(&value.to_le_bytes()))
    }

    pub fn u32x4(self, lanes: [u32; 4]) -> Self {
        self.push(&lanes.map(u32::to_le_bytes).concat())
    }

    pub fn u64x4(self, lanes: [u64; 4]) -> Self {
        self.push(&lanes.map(u64::to_le_bytes).concat())
    }
}

pub fn u64s(values: &[u64]) -> Arguments {
    Arguments::default().u64s(values)
}

pub struct Machine {
    pub memory: Memory,
    pub module: Module,
}

impl Machine {
    pub fn all() -> impl Iterator<Item = Machine> {
        BLITS.iter().map(Machine::new)
    }

    pub fn of_2026() -> impl Iterator<Item = Machine> {
        BLITS_OF_2026.iter().map(Machine::new)
    }

    fn new(code: &CodeObject) -> Machine {
        let mut memory = Memory::new();
        let module = Module::load(&mut memory, code.bytes()).unwrap();
        Machine { memory, module }
    }

    pub fn has(&self, kernel: &str) -> bool {
        self.module.kernel(&format!("__amd_rocclr_{kernel}")).is_some()
    }

    pub fn upload(&mut self, bytes: &[u8]) -> u64 {
        self.memory.upload(bytes).unwrap()
    }

    /// Starts a launch over `extent`, rounded up to whole workgroups.
    pub fn start(&self, kernel: &str, extent: [u32; 3], group: [u32; 3], arguments: Arguments) -> Dispatch {
        let grid = [0, 1, 2].map(|axis| extent[axis].max(1).next_multiple_of(group[axis]));
        let name = format!("__amd_rocclr_{kernel}");
        let mut launch = Launch::new(&name, grid, group, &arguments.0);
        launch.newer_errata = true;
        self.module.start(&launch).unwrap()
    }

    pub fn run(&mut self, kernel: &str, extent: [u32; 3], group: [u32; 3], arguments: Arguments) -> Stats {
        let launch = self.start(kernel, extent, group, arguments);
        let outcome = amdc_emu::run_together(&mut self.memory, vec![launch]);
        outcome.unwrap_or_else(|fault| panic!("{kernel} on {}: {fault}", self.module.target())).remove(0)
    }

    #[track_caller]
    pub fn expect(&self, address: u64, bytes: &[u8], case: impl std::fmt::Debug) {
        assert!(
            self.memory.read(address, bytes.len()).unwrap() == bytes,
            "wrong bytes on {} for {case:?}",
            self.module.target()
        );
    }
}
