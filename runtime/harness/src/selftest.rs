//! Built-in kernels that hold a device against the interpreter. They are filetests too.

use amdc_api::{Error, Options, Program, Result};
use amdc_jit::{Device, Jit};

use crate::{Case, source_of};

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../selftest/", $name, ".ir")))),*]
    };
}

const TRAP: &str = include_str!("../selftest/trap.ir");
const TRAPPING_RUN: &str = "; run: trap_in_one_lane grid=128 out:i32[_*128] i32:70";

const FILES: [(&str, &str); 17] = files![
    "integers",
    "floats",
    "memory",
    "waves",
    "atomics",
    "spills",
    "arguments",
    "forms",
    "far_branch",
    "trap",
    "library",
    "math",
    "matrix",
    "gemm",
    "blit",
    "winograd_out",
    "winograd_conv"
];

/// One launch of the self test, with one wave size.
pub struct Check {
    /// The kind of thing that it checks, such as `floats`.
    pub group: &'static str,
    /// The launch.
    pub case: Case,
    /// Lanes in a wave.
    pub wave_size: u32,
    program: Program,
}

/// Runs checks on a device.
pub struct Selftest {
    tested: Jit,
    interpreter: Jit,
}

impl Selftest {
    /// A self test of `device`.
    pub fn new(device: &Device) -> Selftest {
        Selftest { tested: Jit::new(device), interpreter: Jit::new(&Device::interpreter(device.target())) }
    }

    /// Every launch, with each wave size that the device has.
    pub fn checks(&self) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for (group, text) in FILES {
            let program = source_of(&format!("selftest/{group}.ir"), text)?.parse()?;
            for case in Case::all_in(text)? {
                let check = |&wave_size| Check { group, case: case.clone(), wave_size, program: program.clone() };
                checks.extend(self.tested.device().target().wave_sizes().iter().map(check));
            }
        }
        Ok(checks)
    }

    /// Launches a kernel that traps, and gives the error that ended it, if one did. On a GPU the runtime may abort the
    /// process instead, so `launching` is called once nothing else is left to fail.
    pub fn trap(&self, launching: impl FnOnce() -> Result<()>) -> Result<Option<Error>> {
        let program = source_of("selftest/trap.ir", TRAP)?.parse()?;
        let (device, library) = (self.tested.device(), self.tested.load(&program, &Options::default())?);
        // This leaves the trap as the only reason for the next launch to fail.
        Case::all_in(TRAP)?[0].run(device, &library)?;
        launching()?;
        Ok(Case::all_in(TRAPPING_RUN)?[0].run(device, &library).err())
    }

    /// Says what differs, or what failed.
    pub fn run(&self, check: &Check) -> Result<()> {
        let mut options = Options::default();
        options.kernel.wave_size = Some(check.wave_size);
        let run = |jit: &Jit| check.case.run(jit.device(), &jit.load(&check.program, &options)?);
        check.case.check(&run(&self.tested)?, &run(&self.interpreter)?)
    }
}
