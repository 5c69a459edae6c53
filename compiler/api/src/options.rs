//! How to compile, and what to keep beside the code.

use amdc_codegen::Pass;
use amdc_ir::KernelOptions;

use crate::{Error, Result};

/// How to compile. Start from the default, and set fields, or [`set`](Options::set) them by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// Defaults for what a kernel leaves open. One that the target lacks is an error.
    pub kernel: KernelOptions,
    /// Keep the assembly, for [`CodeObject::listing`](crate::CodeObject::listing).
    pub listing: bool,
    /// Draw the control flow, for [`CodeObject::dot`](crate::CodeObject::dot).
    pub dot: bool,
    /// Print each kernel after the pass of this name, for [`CodeObject::dump`](crate::CodeObject::dump).
    pub print_after: Option<String>,
    /// Time each pass, for [`CodeObject::pass_times`](crate::CodeObject::pass_times).
    pub time_passes: bool,
    /// Have the compiler check its machine IR and register allocation, which is slower.
    pub validate: bool,
    /// Wait for each memory access at once, and leave out the last improvements of the code. It helps to narrow down a
    /// wrong result on a GPU.
    pub cautious: bool,
    /// Write a DWARF line table, and show source lines in the listing. The code stays the same.
    pub debug_info: bool,
    /// Let any float addition, subtraction and multiplication fuse, as if each had the flag `contract`.
    pub contract: bool,
    /// Compile a program's kernels on up to this many threads, though on no more than there are cores. With 0 or 1, the
    /// caller's thread does it all. The bytes are the same either way.
    pub threads: usize,
}

const NAMES: &str = "wave-size, cumode, tgsplit, preload, denormals, group-size, max-group-size, max-vgprs, \
                     registers-per-bank, min-agprs, max-agprs, min-waves, max-waves, whole-groups, stack-size, \
                     contract, debug-info, threads, listing, dot, print-after, time-passes, validate, cautious";

impl Options {
    /// Sets an option by its name on the command line, such as `wave-size` to `64`. A switch is `true` or `false`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let expected = |what: &str| Error::new(format!("{name} is {what}, not `{value}`"));
        let either = |yes: &str, no: &str| match value {
            _ if value == yes || value == no => Ok(value == yes),
            _ => Err(expected(&format!("{no} or {yes}"))),
        };
        let switch = || either("true", "false");
        let number = || value.parse().map(Some).map_err(|_| expected("a whole number"));
        let kernel = &mut self.kernel;
        match name {
            "wave-size" => kernel.wave_size = Some(if either("64", "32")? { 64 } else { 32 }),
            "cumode" => kernel.cumode = Some(switch()?),
            "tgsplit" => kernel.tgsplit = Some(switch()?),
            "preload" => kernel.preload = number()?,
            "denormals" => kernel.flush_denormals = Some(either("flush", "keep")?),
            "group-size" => kernel.group_size = Some(group_size(value).ok_or_else(|| expected("X[,Y[,Z]]"))?),
            "max-group-size" => kernel.max_group_size = number()?,
            "max-vgprs" => kernel.max_vgprs = number()?,
            "registers-per-bank" => kernel.registers_per_bank = number()?,
            "min-agprs" => kernel.min_agprs = number()?,
            "max-agprs" => kernel.max_agprs = number()?,
            "min-waves" => kernel.min_waves = number()?,
            "max-waves" => kernel.max_waves = number()?,
            "whole-groups" => kernel.whole_groups = Some(switch()?),
            "stack-size" => kernel.stack_size = number()?,
            "contract" => self.contract = switch()?,
            "debug-info" => self.debug_info = switch()?,
            "threads" if value == "all" => self.threads = usize::MAX,
            "threads" => self.threads = value.parse().map_err(|_| expected("a whole number, or all"))?,
            "listing" => self.listing = switch()?,
            "dot" => self.dot = switch()?,
            "print-after" => self.print_after = Some(pass(value)?.name().into()),
            "time-passes" => self.time_passes = switch()?,
            "cautious" => self.cautious = switch()?,
            "validate" => self.validate = switch()?,
            _ => return Err(Error::new(format!("there is no option `{name}`")).with_help(format!("there are {NAMES}"))),
        }
        Ok(())
    }

    pub(crate) fn for_codegen(&self) -> Result<amdc_codegen::Options> {
        let mut options = amdc_codegen::Options::default();
        options.kernel = self.kernel.clone();
        options.print_after = self.print_after.as_deref().map(pass).transpose()?;
        (options.listing, options.dot, options.threads) = (self.listing, self.dot, self.threads);
        (options.time_passes, options.validate, options.cautious) = (self.time_passes, self.validate, self.cautious);
        Ok(options)
    }
}

fn group_size(text: &str) -> Option<[u32; 3]> {
    let mut sizes = [1; 3];
    for (axis, size) in text.split(',').enumerate() {
        *sizes.get_mut(axis)? = size.trim().parse().ok()?;
    }
    Some(sizes)
}

fn pass(name: &str) -> Result<Pass> {
    Pass::ALL.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
        let names: Vec<_> = Pass::ALL.iter().map(|pass| pass.name()).collect();
        Error::new(format!("there is no pass `{name}`")).with_help(format!("there are {}", names.join(", ")))
    })
}
