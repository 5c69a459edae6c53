//! Measures how the time, the memory and the code of a compile grow with the size of the kernel.
//!
//! Each measurement runs in a process of its own, whose processor time and peak resident size Linux reports.

mod shapes;

use std::error::Error;
use std::process::{Command, ExitCode};

use amdc_codegen::{Compiler, Options};
use amdc_isa::Target;
use clap::{Parser, ValueEnum};
use shapes::{Shape, kernel};

/// What ten times the size may cost.
const MOST_GROWTH: f64 = 20.0;

/// Compiles kernels of about 1,000, 10,000 and 100,000 instructions
#[derive(Parser)]
struct Arguments {
    /// Only this shape
    shape: Option<Shape>,
    /// Only this size: prints nanoseconds, kilobytes of memory, bytes of code and the slowest pass
    size: Option<usize>,
    /// Prints the kernel's text instead
    #[arg(long, requires = "size")]
    print: bool,
    #[arg(long, default_value = "gfx1100")]
    target: Target,
}

fn peak_kilobytes() -> Result<u64, Box<dyn Error>> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    Ok(status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()).ok_or("no VmHWM")?.parse()?)
}

/// Unlike the clock, this does not count what else the machine does.
fn processor_nanoseconds() -> Result<u64, Box<dyn Error>> {
    Ok(std::fs::read_to_string("/proc/self/schedstat")?.split(' ').next().unwrap_or_default().parse()?)
}

/// Prints the mean processor time from text to bytes, the memory that the first compile added, the size of the
/// code object, and the slowest pass.
fn measure(shape: Shape, size: usize, target: Target) -> Result<(), Box<dyn Error>> {
    let (text, mut options, before) = (kernel(shape, size), Options::default(), peak_kilobytes()?);
    let (rounds, mut slowest, mut memory) = ((50_000 / size.max(1)).max(1) as u64, "", None);
    let mut code = 0;
    options.time_passes = true;
    let start = processor_nanoseconds()?;
    for _ in 0..rounds {
        let output = Compiler::default().compile(&amdc_ir::parse_str(&text)?, target, &options)?;
        slowest = output.times.iter().max_by_key(|(_, time)| *time).map_or("", |(pass, _)| pass);
        code = output.bytes.len();
        memory.get_or_insert(peak_kilobytes()? - before);
    }
    println!("{} {} {code} {slowest}", (processor_nanoseconds()? - start) / rounds, memory.unwrap_or_default());
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Arguments { shape, size, print, target } = Arguments::parse();
    if let Some((shape, size)) = shape.zip(size) {
        if print {
            print!("{}", kernel(shape, size));
            return Ok(ExitCode::SUCCESS);
        }
        return measure(shape, size, target).map(|()| ExitCode::SUCCESS);
    }
    let mut status = ExitCode::SUCCESS;
    println!("shape             size        ms  growth        MB  growth   code KB  growth  slowest pass");
    for shape in shape.map_or(Shape::value_variants().to_vec(), |shape| vec![shape]) {
        let (name, mut last) = (shape.to_possible_value().ok_or("a hidden shape")?.get_name().to_owned(), None);
        for size in ["1000", "10000", "100000"] {
            let output =
                Command::new(std::env::current_exe()?).args([&name, size, "--target", &target.to_string()]).output()?;
            let text = String::from_utf8(output.stdout)?;
            let [time, memory, code, pass] = text.split_whitespace().collect::<Vec<_>>()[..] else {
                return Err(format!("{name} {size}: {}", String::from_utf8_lossy(&output.stderr)).into());
            };
            let costs = [time.parse::<f64>()? / 1e6, memory.parse::<f64>()? / 1024.0, code.parse::<f64>()? / 1024.0];
            let before: Option<[f64; 3]> = last.replace(costs);
            print!("{name:15} {size:>6}");
            for (index, cost) in costs.into_iter().enumerate() {
                let growth = before.map(|before| cost / before[index]);
                print!(" {cost:9.1} {:>7}", growth.map(|factor| format!("{factor:.1}")).unwrap_or_default());
                if growth.is_some_and(|factor| factor > MOST_GROWTH) {
                    status = ExitCode::FAILURE;
                }
            }
            println!("  {pass}");
        }
    }
    Ok(status)
}
