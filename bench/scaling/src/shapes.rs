//! The kernels whose growth is measured.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Shape {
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
    /// Conditions that are all live at once
    Booleans,
    /// A divergent loop with many exits, each of which stores and returns
    Exits,
    /// A divergent loop with many exits, which bring their own values to one block
    ExitValues,
    /// The same in a loop that is marked `try_unroll`
    MarkedExits,
    /// Divergent loops, each inside the last, with an exit from the innermost to the end of each
    NestedExits,
    /// Divergent branches that each jump over half of the others
    Crossing,
    /// A divergent `switch` in a loop, whose cases fall through
    FallThrough,
    /// States that lanes jump between
    States,
    /// The same with 16 variables, as parameters of each state
    StateVariables,
    /// Cycles with two entries, each inside the last
    NestedTangles,
}

/// The text of a kernel with about `size` instructions.
pub fn kernel(shape: Shape, size: usize) -> String {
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
        Shape::Booleans => {
            let tests = repeat(6, &|i| format!("b{i} = icmp ult (load.i32 p[{i}] volatile), x\n"));
            let uses = repeat(6, &|i| format!("x = select b{}, x * x, t\n", size / 6 - 1 - i));
            format!("{tests}if icmp ne t, 3 {{ store q[1], t }}\n{uses}")
        }
        Shape::Exits => {
            let exit = |i| format!("if icmp eq (load.i32 p[row + {i}]), t {{ store q[{i}], row\nreturn }}\n");
            format!("for row in 0..(group_id x) {{\n{}}}\n", repeat(8, &exit))
        }
        Shape::ExitValues | Shape::MarkedExits => {
            let mark = if matches!(shape, Shape::MarkedExits) { " try_unroll" } else { "" };
            let exit =
                |i| format!("v{i} = load.i32 p[row + {i}]\nif icmp ult v{i}, t {{ x = v{i} * row + {i}\nbreak }}\n");
            format!("for row in 0..(group_id x){mark} {{\n{}}}\n", repeat(8, &exit))
        }
        Shape::NestedExits => {
            let inwards = repeat(14, &|i| format!("jump in{i}\nin{i}:\nx = x * x + t\n"));
            let exits = repeat(14, &|i| {
                format!("brif (icmp eq (load.i32 p[{i}]), x), out{}, on{i}\non{i}:\n", size / 14 - 1 - i)
            });
            let close = |i| format!("brif (icmp ult x, {i} + t), in{i}, out{i}\nout{i}:\nstore q[{i}], x\n");
            inwards + &exits + &repeat(14, &|i| close(size / 14 - 1 - i))
        }
        Shape::Crossing => {
            let count = size / 8;
            let step = |i| {
                let (next, far) = (i + 1, count.min(i + count / 2));
                format!("at{i}:\nstore q[{i}], x\nx = x * x + t\nbrif (icmp ult x, {next}), at{far}, at{next}\n")
            };
            format!("jump at0\n{}at{count}:\n", repeat(8, &step))
        }
        Shape::FallThrough => {
            let cases = repeat(8, &|i| format!("{}: case{i}, ", 3 * i));
            let bodies = repeat(8, &|i| format!("case{i}:\nstore q[{i}], x\nx = x * x + t\njump case{}\n", i + 1));
            let (end, cases) = (size / 8, cases.trim_end_matches(", "));
            format!("jump top\ntop:\nswitch (load.i32 p[x]), case{end} [{cases}]\n{bodies}")
                + &format!("case{end}:\nbrif (icmp ult x, t), top, done\ndone:\n")
        }
        Shape::States => states(size / 12, 1),
        Shape::StateVariables => states(size / 50, 16),
        Shape::NestedTangles => {
            let inwards = repeat(12, &|i| {
                format!("brif (icmp ult x, {i} + t), in{i}, side{i}\nside{i}:\nx = x * x\njump in{i}\nin{i}:\nx += t\n")
            });
            let close = |i| format!("store q[{i}], x\nbrif (icmp ugt x, {i}), side{i}, out{i}\nout{i}:\n");
            inwards + &repeat(12, &|i| close(size / 12 - 1 - i))
        }
    };
    let opening = "t = local_id x\np = index.i32 input, t\nq = index.i32 output, t\nvar x = t";
    format!("kernel test(input: ptr.global, output: ptr.global) {{\n{opening}\n{body}store q, x\n}}\n")
}

/// A machine in which each state changes one variable, and goes to the next state, to one of two far ones, or to the end.
fn states(count: usize, variables: usize) -> String {
    let list = |item: &dyn Fn(usize) -> String| (0..variables).map(item).collect::<Vec<_>>().join(", ");
    let state = |i: usize| {
        let (params, own) = (list(&|v| format!("s{i}v{v}: i32")), i % variables);
        let args = list(&|v| if v == own { format!("n{i}") } else { format!("s{i}v{v}") });
        let [next, far, farther] = [i + 1, i * 7 + 3, i * 31 + 11].map(|to| format!("state{}({args})", to % count));
        format!("state{i}({params}):\nn{i} = s{i}v{own} + 1\n")
            + &format!("switch (load.i32 p[n{i}]), done({args}) [1: {next}, 2: {far}, 3: {farther}]\n")
    };
    let (start, states) = (list(&|v| format!("t + {v}")), (0..count).map(state).collect::<String>());
    let stores: String = (0..variables).map(|v| format!("store q[{v} + 1], end{v}\n")).collect();
    format!("jump state0({start})\n{states}done({}):\n{stores}", list(&|v| format!("end{v}: i32")))
}
