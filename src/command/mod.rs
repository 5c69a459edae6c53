//! The `amdc` command. `docs/cli.md` is its manual.

mod compile;
mod input;
mod lists;
mod output;
#[cfg(feature = "runtime")]
mod run;
#[cfg(feature = "runtime")]
mod selftest;

use std::ffi::OsString;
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

fn execute(command: Command) -> crate::Result<()> {
    match command {
        Command::Compile(compile) => compile.execute(),
        #[cfg(feature = "runtime")]
        Command::Run(run) => run.execute(),
        Command::Targets => lists::targets(),
        Command::Std(std) => std.execute(),
        #[cfg(feature = "runtime")]
        Command::Selftest(selftest) => selftest.execute(),
    }
}

/// Runs the command, given its name and its arguments, and returns its exit status. A wrong call ends the process.
pub fn run_command(arguments: Vec<OsString>) -> u8 {
    let result = match Command::try_parse_from(arguments) {
        Ok(command) => execute(command),
        Err(wrong_call) if wrong_call.use_stderr() => wrong_call.exit(),
        // clap would print the help or the version, and pass over a failure to.
        Err(help) => output::print_styled(help.render().ansi()),
    };
    let Err(error) = result else { return 0 };
    // The stream drops the colours unless it is a terminal that wants them.
    writeln!(anstream::stderr(), "{}", amdc_api::internal::coloured_report(&error)).ok();
    1
}
