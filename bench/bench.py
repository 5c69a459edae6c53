#!/usr/bin/env python3
"""Measures amdc beside `llc -O3` on the same LLVM IR: compile time, memory, and what the code costs on the emulator.

It needs cargo, LLVM 22 with clang and lld, GNU time, and ROCm's device libraries. docs/performance.md has the method.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import chart
from launches import CLASSES, Launch

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
WORK = ROOT / "target/bench"
AMDC = os.environ.get("AMDC", ROOT / "target/release/amdc")
TARGETS = ["gfx803", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
FIGURES = ["kernel_ms", "memory_mb", "instructions", "executed", "cycles", "vgprs"]
HINTS = ("s_code_end", "s_delay_alu", "s_clause", "s_set_inst_prefetch", "s_inst_prefetch")
COPIES = {"amdc": 100, "llvm": 6}

Command = list[str | Path]
Figures = dict[str, float]
# amdc's figures and LLVM's, for one kernel on one target.
Pairs = list[tuple[Figures, Figures]]


def call(command: Command) -> str:
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def llvm_ir(source: Path, target: str, device_libs: str | None) -> Path:
    """The optimised IR that both compilers get."""
    kernel = source.stem
    path = WORK / f"{kernel}.{target}.ll"
    libraries = [f"--rocm-device-lib-path={device_libs}"] if device_libs else []
    flags = ["-O3", "-w", "-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-mcode-object-version=5"]
    call(["clang-22", *flags, *libraries, "-S", "-emit-llvm", source, "-o", path])
    # This drops the callable twin that clang gives every kernel.
    call(["opt-22", "-S", "-passes=internalize,globaldce", f"-internalize-public-api-list={kernel}", path, "-o", path])
    return path


def compile_command(compiler: str, ir: Path, target: str, output: Path) -> Command:
    if compiler == "amdc":
        return [AMDC, "compile", ir, "--target", target, "--threads", "1", "-o", output]
    return ["llc-22", "-O3", f"-mcpu={target}", "-filetype=obj", ir, "-o", output]


def cpu_ms(command: Command, rounds: int) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (usage.ru_utime + usage.ru_stime)

    times = []
    for _ in range(rounds):
        before = used()
        call(command)
        times.append(used() - before)
    return min(times)


def compile_cost(compiler: str, kernel: str, ir: Path, target: str, rounds: int) -> Figures:
    text, many, output = ir.read_text(), WORK / "many.ll", WORK / "timed.o"
    start = text.rindex("\ndefine ", 0, text.index(f" @{kernel}("))
    end = text.index("\n}\n", start) + 2
    # A large kernel needs few copies to rise above the cost of starting a process.
    copies = max(1, COPIES[compiler] // (1 + (end - start) // 20_000))
    renamed = (text[start:end].replace(f" @{kernel}(", f" @{kernel}.{index}(", 1) for index in range(copies))
    many.write_text(text[:end] + "".join(renamed) + text[end:])
    alone, together = (compile_command(compiler, path, target, output) for path in (ir, many))
    call(["time", "--format=%M", f"--output={WORK / 'memory'}", *alone])
    return {
        "kernel_ms": max(cpu_ms(together, rounds) - cpu_ms(alone, rounds), 0.01) / copies,
        "memory_mb": int((WORK / "memory").read_text()) / 1024,
    }


def code_cost(compiler: str, kernel: str, launch: Launch, ir: Path, target: str) -> Figures:
    code, stats = WORK / "code.hsaco", WORK / "stats.json"
    if compiler == "amdc":
        listing = call([AMDC, "compile", ir, "--target", target, "--emit", "asm"])
        call(compile_command(compiler, ir, target, code))
    else:
        listing = call(["llc-22", "-O3", f"-mcpu={target}", ir, "-o", "-"])
        call(compile_command(compiler, ir, target, WORK / "code.o"))
        call(["ld.lld-22", "-shared", WORK / "code.o", "-o", code])
    words = []
    for index, argument in enumerate(launch.arguments):
        if isinstance(argument, bytes):
            (WORK / f"{index}.bin").write_bytes(argument)
        words.append(argument if isinstance(argument, str) else f"in:{WORK}/{index}.bin")
    sizes = ["--grid", launch.grid, "--block", launch.block]
    call([AMDC, "run", code, "--kernel", kernel, *sizes, "--stats", stats, *words])
    run = json.loads(stats.read_text())
    return {
        "instructions": sum(not name.startswith(HINTS) for name in re.findall(r"^\t([a-z]\w+)", listing, re.MULTILINE)),
        "executed": run["instructions"],
        "cycles": run["cycles"],
        "vgprs": int(re.findall(r"\.vgpr_count:\s+(\d+)", listing)[0]),
        "scratch": int(re.findall(r"\.private_segment_fixed_size:\s+(\d+)", listing)[0]),
    }


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_means(name: str, pairs: Pairs) -> None:
    ratios = (geometric_mean(ours[figure] / theirs[figure] for ours, theirs in pairs) for figure in FIGURES)
    # Scratch is mostly 0, so it has no ratio.
    scratch = " / ".join(str(max(pair[side]["scratch"] for pair in pairs)) for side in range(2))
    print_row(name, *(f"{ratio:.3f}" if ratio < 0.2 else f"{ratio:.2f}" for ratio in ratios), scratch)


def measure_class(name: str, launches: dict[str, Launch], options: argparse.Namespace) -> dict[str, Pairs]:
    """Prints the table of one class, and returns each kernel's figures."""

    def measure(compiler: str, kernel: str, ir: Path, target: str) -> Figures:
        timed = compile_cost(compiler, kernel, ir, target, options.rounds)
        return timed | code_cost(compiler, kernel, launches[kernel], ir, target)

    by_kernel: dict[str, Pairs] = defaultdict(list)
    print_row(f"{name}: amdc / LLVM", *(f"`{figure}`" for figure in [*FIGURES, "scratch"]))
    print_row(*["---"] * (2 + len(FIGURES)))
    for target in options.target or TARGETS:
        for kernel in launches:
            ir = llvm_ir(HERE / f"kernels/{name}/{kernel}.cl", target, options.device_libs)
            by_kernel[kernel].append((measure("amdc", kernel, ir, target), measure("llvm", kernel, ir, target)))
        print_means(target, [pairs[-1] for pairs in by_kernel.values()])
    everything = [pair for pairs in by_kernel.values() for pair in pairs]
    print_means("all", everything)
    for side, compiler in enumerate(["amdc itself", "LLVM itself"]):
        means = (geometric_mean(pair[side][figure] for pair in everything) for figure in FIGURES)
        print_row(compiler, *(f"{mean:.0f}" if mean >= 1000 else f"{mean:.4g}" for mean in means), "")
    for kernel, pairs in by_kernel.items():
        print_means(kernel, pairs)
    print()
    return by_kernel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(CLASSES), help="only these kernels or classes")
    parser.add_argument("--target", action="append", help="only this one; may be repeated")
    parser.add_argument("--device-libs", metavar="DIR", help="the folder of ocml.bc, if clang does not find it")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs, of which the fastest counts")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write an SVG of the compile times")
    options = parser.parse_args()
    names = set(options.names)
    if unknown := names.difference(CLASSES, *CLASSES.values()):
        parser.error(f"no kernel or class is called {', '.join(sorted(unknown))}")
    if "AMDC" not in os.environ:
        call(["cargo", "build", "--release", "--manifest-path", ROOT / "Cargo.toml"])
    WORK.mkdir(parents=True, exist_ok=True)

    by_kernel: dict[str, Pairs] = {}
    for name, launches in CLASSES.items():
        if chosen := {kernel: launch for kernel, launch in launches.items() if names & {name, kernel}}:
            by_kernel |= measure_class(name, chosen, options)
    if options.chart:

        def mean_time(kernel: str, side: int) -> float:
            return geometric_mean(pair[side]["kernel_ms"] for pair in by_kernel[kernel])

        options.chart.write_text(chart.draw({name: (mean_time(name, 0), mean_time(name, 1)) for name in by_kernel}))


if __name__ == "__main__":
    main()
