"""Triton's whole compile time, from Python to a code object, with LLVM's back end and with amdc; and the code's cycles."""

import argparse
import tempfile
import time
from statistics import geometric_mean

import triton
from triton_kernels import Launch, launches

import amdc.triton

WAYS = ["LLVM", "amdc", "amdc, no LLVM optimiser"]


def choose(way: str, target: str) -> None:
    amdc.triton.enable(emulate=target, llvm_optimizer=way != WAYS[2])
    if way == "LLVM":
        triton.knobs.runtime.add_stages_inspection_hook = None


def compile_ms(launch: Launch) -> float:
    """CPU time, with empty caches."""
    launch.kernel.device_caches.clear()
    with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
        start = time.process_time()
        launch.kernel.run(*launch.arguments, **launch.keywords, grid=launch.grid, warmup=True)
        return 1000 * (time.process_time() - start)


def cycles(launch: Launch) -> float:
    benchmark = triton.runtime.driver.active.get_benchmarker()
    return float(benchmark(lambda: launch.kernel[launch.grid](*launch.arguments, **launch.keywords)))


def measure(index: int, target: str, rounds: int) -> tuple[list[float], list[float]]:
    """For each way, the least time, and the cycles as a share of the first way's."""
    times, costs = [], []
    for way in WAYS:
        choose(way, target)
        launch = launches()[index]
        times.append(min(compile_ms(launch) for _ in range(rounds)))
        costs.append(cycles(launch))
    return times, [cost / costs[0] for cost in costs[1:]]


def print_row(name: str, times: list[float], shares: list[float]) -> None:
    cells = [name, *(f"{ms:.0f}" for ms in times), *(f"{share:.2f}" for share in shares)]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="gfx942")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    titles = [f"{way}: ms" for way in WAYS] + [f"{way}: cycles" for way in WAYS[1:]]
    print(f"| kernel | {' | '.join(titles)} |\n| --- |{' ---: |' * len(titles)}")
    # The first compilation of each way loads libraries.
    measure(0, options.target, 1)
    rows = []
    for index, launch in enumerate(launches()):
        rows.append(measure(index, options.target, options.rounds))
        print_row(launch.kernel.__name__, *rows[-1])
    means = ([geometric_mean(column) for column in zip(*part, strict=True)] for part in zip(*rows, strict=True))
    print_row("geometric mean", *means)


if __name__ == "__main__":
    main()
