//! The `amdc` command. `docs/cli.md` is its manual.

#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

mod compile;
mod input;
mod lists;
mod output;
#[cfg(feature = "runtime")]
mod run;
#[cfg(feature = "runtime")]
mod selftest;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod start;

use std::io::Write;

use clap::{CommandFactory, Parser};

/// A fast compiler back end for AMD GPUs, from its own IR or LLVM's to loadable code objects.
#[derive(Parser)]
#[command(name = "amdc", version, defer = true)]
enum Command {
    /// Compile a program to a code object, or to text
    Compile(Box<compile::Compile>),
    /// Run a kernel on the emulator, the interpreter or a GPU
    #[cfg(feature = "runtime")]
    Run(Box<run::Run>),
    /// List the targets
    Targets,
    /// List the standard library's modules, with their parameters, kernels and functions
    Std(lists::Std),
    /// Check a device against the interpreter, with built-in kernels
    #[cfg(feature = "runtime")]
    Selftest(Box<selftest::Selftest>),
}

/// Ends the process as clap does for a wrong call, with status 2. For what only several arguments together reveal.
fn wrong_call(subcommand: &str, message: impl std::fmt::Display) -> ! {
    let mut command = Command::command();
    command.build();
    let mut subcommand = command.find_subcommand(subcommand).unwrap_or(&command).clone();
    subcommand.error(clap::error::ErrorKind::ArgumentConflict, message).exit()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> std::process::ExitCode {
    execute().into()
}

#[inline(never)]
fn parse_arguments() -> Command {
    Command::parse()
}

/// Does what the arguments say, and returns the exit status.
fn execute() -> u8 {
    let plain = compile::Compile::from_plain_call(std::env::args_os().skip(1));
    let result = match plain.map_or_else(parse_arguments, |compile| Command::Compile(compile.into())) {
        Command::Compile(compile) => compile.execute(),
        #[cfg(feature = "runtime")]
        Command::Run(run) => run.execute(),
        Command::Targets => lists::targets(),
        Command::Std(std) => std.execute(),
        #[cfg(feature = "runtime")]
        Command::Selftest(selftest) => selftest.execute(),
    };
    let Err(error) = result else { return 0 };
    // The stream drops the colours unless it is a terminal that wants them.
    writeln!(anstream::stderr(), "{}", amdc_api::internal::coloured_report(&error)).ok();
    1
}
