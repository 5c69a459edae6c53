//! The `amdc` command. Its code is in the library, so that the Python package can offer it too.

fn main() -> std::process::ExitCode {
    amdc::run_command(std::env::args_os().collect()).into()
}
