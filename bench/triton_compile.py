"""Triton with LLVM's back end and with amdc: the time from Python to a code object, the back end's part, and the code."""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import triton
from triton_kernels import Launch, launches

import amdc.triton

WAYS = ["LLVM", "amdc", "amdc, no LLVM optimiser"]
FIGURES = ["whole, ms", "back end, ms", "instructions", "cycles"]
# No-ops are left out too: only amdc's listing spells out those that pad the code for preloaded arguments.
HINTS = ("s_nop", "s_code_end", "s_delay_alu", "s_clause", "s_set_inst_prefetch", "s_inst_prefetch")


class Stopwatch:
    """A hook that adds up the CPU time of the back end's stages, after `first` has had its way with them."""

    def __init__(self, first: Callable[..., Any] | None) -> None:
        self.first, self.seconds = first, 0.0

    def __call__(self, *arguments: Any) -> Any:
        key = self.first(*arguments) if self.first else ("", "")
        for name in ["amdgcn", "hsaco"] if arguments else []:
            arguments[1][name] = self.timed(arguments[1][name])
        return key

    def timed(self, stage: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            start = time.process_time()
            result = stage(*arguments)
            self.seconds += time.process_time() - start
            return result

        return run


def choose(way: str, target: str) -> Stopwatch:
    runtime = triton.knobs.runtime
    runtime.add_stages_inspection_hook = None
    amdc.triton.enable(emulate=target, llvm_optimizer=way != WAYS[2])
    stopwatch = Stopwatch(None if way == "LLVM" else runtime.add_stages_inspection_hook)
    runtime.add_stages_inspection_hook = stopwatch
    return stopwatch


def compile_once(launch: Launch, stopwatch: Stopwatch) -> tuple[float, float, int]:
    """CPU time with empty caches, the back end's part of it, and the instructions."""
    launch.kernel.device_caches.clear()
    with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
        start, stopwatch.seconds = time.process_time(), 0
        kernel = launch.kernel.run(*launch.arguments, **launch.keywords, grid=launch.grid, warmup=True)
        seconds, names = time.process_time() - start, re.findall(r"^\t([a-z]\w+)", kernel.asm["amdgcn"], re.MULTILINE)
        return 1000 * seconds, 1000 * stopwatch.seconds, sum(not name.startswith(HINTS) for name in names)


def measure(index: int, way: str, target: str, rounds: int) -> list[float]:
    stopwatch, launch = choose(way, target), launches()[index]
    least = [min(column) for column in zip(*(compile_once(launch, stopwatch) for _ in range(rounds)), strict=True)]
    benchmark = triton.runtime.driver.active.get_benchmarker()
    return [*least, float(benchmark(lambda: launch.kernel[launch.grid](*launch.arguments, **launch.keywords)))]


def print_row(name: str, times: list[float], shares: list[float]) -> None:
    print(f"| {' | '.join([name, *(f'{ms:.1f}' for ms in times), *(f'{share:.2f}' for share in shares)])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="gfx942")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--each", action="store_true", help="also print a row for each kernel")
    options = parser.parse_args()
    print(f"| {options.target} | {' | '.join(FIGURES)} |\n| --- |{' ---: |' * len(FIGURES)}")
    names = [launch.kernel.__name__ for launch in launches()]
    llvms: list[list[float]] = []
    for way in WAYS:
        # The first compilation loads libraries.
        measure(0, way, options.target, 1)
        rows = [measure(index, way, options.target, options.rounds) for index in range(len(names))]
        llvms = rows if way == "LLVM" else llvms
        rows = [[*row[:2], row[2] / llvm[2], row[3] / llvm[3]] for row, llvm in zip(rows, llvms, strict=True)]
        for name, row in zip(names, rows, strict=True) if options.each else []:
            print_row(f"{way}: {name}", row[:2], row[2:])
        means = [geometric_mean(column) for column in zip(*rows, strict=True)]
        print_row(way, means[:2], means[2:])


if __name__ == "__main__":
    main()
