//! Runs a case on the interpreter and on the emulator, and compares every output.

use amdc_codegen::{Compiler, Options};
use amdc_ir::{Module, Type, interp};

use crate::case::{Argument, Case};
use crate::generate::{POISON, UNSET, mentions};
use crate::guard::{Failure, guarded};

/// Far more wave instructions than any generated program runs.
const STEP_LIMIT: u64 = 5_000_000;

/// The kind of a failure that is the program's own, and says nothing about the compiler.
pub(crate) const INVALID: &str = "invalid program";

/// Judges one case after another with one compiler, so that what it carries over is tested too.
#[derive(Default)]
pub struct Judge {
    pub(crate) compiler: Compiler,
}

fn invalid(cause: impl ToString) -> Failure {
    Failure::new(INVALID, &cause.to_string(), "")
}

/// The kernarg bytes, given a way to make a buffer, and the address and size of each output.
fn lay_out(case: &Case, module: &Module, mut upload: impl FnMut(&[u8]) -> u64) -> (Vec<u8>, Vec<(u64, usize)>) {
    let (mut bytes, mut outputs) = (Vec::new(), Vec::new());
    let places = module.kernels().flat_map(|(_, kernel)| kernel.argument_places());
    for (argument, place) in case.arguments.iter().zip(places) {
        bytes.resize(place.offset as usize, 0);
        match argument {
            Argument::Input(data) => bytes.extend(upload(data).to_le_bytes()),
            Argument::Value(value) => bytes.extend(value),
            Argument::Output(_, size) => {
                let address = upload(&vec![0; *size as usize]);
                outputs.push((address, *size as usize));
                bytes.extend(address.to_le_bytes());
            }
        }
        bytes.resize((place.offset + place.bytes) as usize, 0);
    }
    (bytes, outputs)
}

fn interpret(case: &Case, module: &Module, noise: u64) -> Result<Vec<Vec<u8>>, Failure> {
    let mut memory = Vec::new();
    let (arguments, outputs) = lay_out(case, module, |bytes| {
        let address = (memory.len() as u64 + 1) << 32;
        memory.push(interp::Buffer { address, bytes: bytes.to_vec() });
        address
    });
    let mut launch = interp::Launch::new(case.grid, case.block, &arguments);
    (launch.wave_size, launch.step_limit, launch.noise) = (case.wave.lanes(), STEP_LIMIT / 100, Some(noise));
    (launch.dynamic_lds, launch.gpu) = (case.dynamic_lds, case.target.name());
    let (kernel, _) = module.kernels().next().ok_or_else(|| invalid("no kernel"))?;
    let unspecified = interp::run(module, kernel, launch, &mut memory).map_err(invalid)?.unspecified;
    if let Some(error) = unspecified.filter(|_| ![POISON, UNSET].iter().any(|name| mentions(&case.text, name))) {
        return Err(invalid(error));
    }
    memory.retain(|buffer| outputs.iter().any(|output| output.0 == buffer.address));
    Ok(memory.into_iter().map(|buffer| buffer.bytes).collect())
}

fn emulate(case: &Case, module: &Module, code: &[u8]) -> Result<Vec<Vec<u8>>, Failure> {
    let mut memory = amdc_emu::Memory::new();
    let loaded =
        amdc_emu::Module::load(&mut memory, code).map_err(|error| Failure::new("load", &error.to_string(), ""))?;
    let (arguments, outputs) = lay_out(case, module, |bytes| memory.upload(bytes).expect("the buffers are small"));
    let mut launch = amdc_emu::Launch::new("test", case.grid, case.block, &arguments);
    (launch.step_limit, launch.dynamic_lds, launch.newer_errata) = (STEP_LIMIT, case.dynamic_lds, true);
    loaded
        .run(&mut memory, &launch)
        .map_err(|fault| Failure::new("fault", &fault.message, &format!("{:?}", fault.site)))?;
    Ok(outputs.iter().map(|&(address, size)| memory.read(address, size).expect("it was uploaded").to_vec()).collect())
}

/// An element's bits, with one pattern for all NaNs.
fn element(ty: Type, bytes: &[u8]) -> u64 {
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    if crate::generate::is_nan(ty, bits) { ty.lane_mask() } else { bits }
}

fn compare(case: &Case, expected: &[Vec<u8>], found: &[Vec<u8>]) -> Result<(), Failure> {
    let types = case
        .arguments
        .iter()
        .filter_map(|argument| if let Argument::Output(ty, _) = argument { Some(*ty) } else { None });
    for (output, (ty, (expected, found))) in
        types.zip(expected.iter().zip(found)).enumerate().filter(|(_, (_, pair))| pair.0 != pair.1)
    {
        let size = ty.bytes() as usize;
        let pairs = expected.chunks(size).zip(found.chunks(size)).map(|(a, b)| (element(ty, a), element(ty, b)));
        if let Some((index, (expected, found))) = pairs.enumerate().find(|(_, (a, b))| a != b) {
            let place = format!("in output {output} at byte {}: {ty} {found:#x}, not {expected:#x}", index * size);
            return Err(Failure::new("wrong", "result", &place));
        }
    }
    Ok(())
}

impl Judge {
    /// Whether the compiled case does what the interpreter does.
    pub fn check(&mut self, case: &Case) -> Result<(), Failure> {
        self.attempt(|this| {
            let module = amdc_ir::parse_str(&case.text).map_err(invalid)?;
            let expected = interpret(case, &module, 1)?;
            let code = this.compile(case, &module, false)?.bytes;
            compare(case, &expected, &emulate(case, &module, &code)?).map_err(|failure| {
                let is_determined =
                    |noise| interpret(case, &module, noise).is_ok_and(|again| compare(case, &expected, &again).is_ok());
                if (2..8).all(is_determined) { failure } else { invalid("the result is unspecified") }
            })
        })
    }

    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut Judge) -> Result<T, Failure>) -> Result<T, Failure> {
        // A panic may have left the compiler halfway.
        guarded(|| work(self)).inspect_err(|failure| {
            if failure.kind.starts_with("panic") {
                *self = Judge::default();
            }
        })
    }

    /// The assembly text of a case, if it compiles.
    pub fn listing(&mut self, case: &Case) -> Option<String> {
        self.attempt(|this| this.compile(case, &amdc_ir::parse_str(&case.text).map_err(invalid)?, true)).ok()?.listing
    }

    pub(crate) fn compile(
        &mut self,
        case: &Case,
        module: &Module,
        listing: bool,
    ) -> Result<amdc_codegen::Output, Failure> {
        let mut options = Options::default();
        (options.validate, options.listing, options.kernel.wave_size) = (true, listing, Some(case.wave.lanes()));
        self.compiler.compile(module, case.target, &options).map_err(|error| Failure::new("error", error.message(), ""))
    }
}
