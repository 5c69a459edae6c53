//! Measures how the time and the memory of a compile grow with the size of the kernel.
//!
//! Each measurement runs in a process of its own, whose processor time and peak resident size Linux reports.

use std::error::Error;
use std::process::{Command, ExitCode};

use amdc_codegen::{Compiler, Options};
use amdc_isa::Target;
use clap::{Parser, ValueEnum};

/// What ten times the size may cost.
const MOST_GROWTH: f64 = 15.0;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Shape {
    /// One block of loads, arithmetic and stores
    Straight,
    /// Divergent branches, each inside the last
    Nested,
    /// Divergent loops, each inside the last
    NestedLoops,
    /// Uniform loops, each inside the last
    UniformLoops,
    /// Divergent loops marked `try_unroll`, each inside the last
    MarkedLoops,
    /// Divergent branches that all leave for one block, as a `switch` does
    Cases,
    /// Divergent branches, one after another
    Blocks,
    /// Divergent loops, one after another
    Loops,
    /// Loaded values that are all live at once
    Live,
}

/// Compiles kernels of about 1,000, 10,000 and 100,000 instructions
#[derive(Parser)]
struct Arguments {
    /// Only this shape
    shape: Option<Shape>,
    /// Only this size: prints nanoseconds, kilobytes and the slowest pass
    size: Option<usize>,
    #[arg(long, default_value = "gfx1100")]
    target: Target,
}

fn kernel(shape: Shape, size: usize) -> String {
    let repeat =
        |instructions: usize, piece: &dyn Fn(usize) -> String| (0..size / instructions).map(piece).collect::<String>();
    let body = match shape {
        Shape::Straight => {
            repeat(8, &|i| format!("x = (x * (load.i32 p[{i}]) + {i}) ^ (ushr x, 3)\nstore q[{i}], x\n"))
        }
        Shape::Blocks => {
            repeat(9, &|i| format!("if icmp ult x, {} {{ store q[{i}], x\nx = x * x }} else {{ x += t }}\n", i + 9))
        }
        Shape::Loops => repeat(9, &|i| format!("for i in 0..(x & 7) {{ x = x * x + {i} }}\n")),
        Shape::Nested => {
            let inwards =
                repeat(8, &|i| format!("x = x * x + t\nbrif (icmp ugt x, {}), in{i}, out{i}\nin{i}:\n", i + 9));
            inwards + &repeat(8, &|i| format!("jump out{0}\nout{0}:\nstore q[{0}], x\n", size / 8 - 1 - i))
        }
        Shape::NestedLoops | Shape::UniformLoops | Shape::MarkedLoops => {
            let (limit, depth) = (if matches!(shape, Shape::UniformLoops) { "(group_id x)" } else { "t" }, size / 10);
            let mark = if matches!(shape, Shape::MarkedLoops) { " try_unroll" } else { "" };
            let inwards = repeat(10, &|i| format!("jump in{i}(0)\nin{i}(i{i}: i32){mark}:\nx = x * x + i{i}\n"));
            let close = |i| {
                format!(
                    "store q[{i}], x\nn{i} = i{i} + 1\nbrif (icmp ult n{i}, {limit}), in{i}(n{i}), out{i}\nout{i}:\n"
                )
            };
            inwards + &repeat(10, &|i| close(depth - 1 - i))
        }
        Shape::Cases => {
            let case = |i| {
                format!(
                    "brif (icmp eq key, {i}), yes{i}, no{i}\nyes{i}:\nstore q[{i}], x\nx = x * x + {i}\njump done\nno{i}:\n"
                )
            };
            format!("key = load.i32 p\n{}jump done\ndone:\n", repeat(8, &case))
        }
        Shape::Live => {
            let loads = repeat(4, &|i| format!("v{i} = load.i32 p[{i}] volatile\n"));
            loads + &repeat(4, &|i| format!("x = x * x + v{}\n", size / 4 - 1 - i))
        }
    };
    let opening = "t = local_id x\np = index.i32 input, t\nq = index.i32 output, t\nvar x = t";
    format!("kernel test(input: ptr.global, output: ptr.global) {{\n{opening}\n{body}store q, x\n}}\n")
}

fn peak_kilobytes() -> Result<u64, Box<dyn Error>> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    Ok(status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()).ok_or("no VmHWM")?.parse()?)
}

/// Unlike the clock, this does not count what else the machine does.
fn processor_nanoseconds() -> Result<u64, Box<dyn Error>> {
    Ok(std::fs::read_to_string("/proc/self/schedstat")?.split(' ').next().unwrap_or_default().parse()?)
}

/// Prints the mean processor time from text to bytes, the memory that the first compile added, and the slowest pass.
fn measure(shape: Shape, size: usize, target: Target) -> Result<(), Box<dyn Error>> {
    let (text, mut options, before) = (kernel(shape, size), Options::default(), peak_kilobytes()?);
    let (rounds, mut slowest, mut memory) = ((50_000 / size.max(1)).max(1) as u64, "", None);
    options.time_passes = true;
    let start = processor_nanoseconds()?;
    for _ in 0..rounds {
        let output = Compiler::default().compile(&amdc_ir::parse_str(&text)?, target, &options)?;
        slowest = output.times.iter().max_by_key(|(_, time)| *time).map_or("", |(pass, _)| pass);
        memory.get_or_insert(peak_kilobytes()? - before);
    }
    println!("{} {} {slowest}", (processor_nanoseconds()? - start) / rounds, memory.unwrap_or_default());
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Arguments { shape, size, target } = Arguments::parse();
    if let Some((shape, size)) = shape.zip(size) {
        return measure(shape, size, target).map(|()| ExitCode::SUCCESS);
    }
    let mut status = ExitCode::SUCCESS;
    println!("shape           size         ms  growth        MB  growth  slowest pass");
    for shape in shape.map_or(Shape::value_variants().to_vec(), |shape| vec![shape]) {
        let (name, mut last) = (shape.to_possible_value().ok_or("a hidden shape")?.get_name().to_owned(), None);
        for size in ["1000", "10000", "100000"] {
            let output =
                Command::new(std::env::current_exe()?).args([&name, size, "--target", &target.to_string()]).output()?;
            let text = String::from_utf8(output.stdout)?;
            let [time, memory, pass] = text.split_whitespace().collect::<Vec<_>>()[..] else {
                return Err(format!("{name} {size}: {}", String::from_utf8_lossy(&output.stderr)).into());
            };
            let (time, memory) = (time.parse::<f64>()? / 1e6, memory.parse::<f64>()? / 1024.0);
            let growth = last.replace((time, memory)).map(|last| [time / last.0, memory / last.1]);
            let [slower, larger] =
                growth.map_or_else(Default::default, |growth| growth.map(|factor| format!("{factor:.1}")));
            println!("{name:13} {size:>6} {time:10.1} {slower:>7} {memory:9.1} {larger:>7}  {pass}");
            if growth.is_some_and(|growth| growth.iter().any(|&factor| factor > MOST_GROWTH)) {
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
