#!/usr/bin/env python3
"""Lists the functions that `amdc compile` runs, so that `build.rs` can have the linker put them side by side.

Run it when the passes have changed much: a stale list only makes the command start a little slower. It needs cargo,
valgrind, and what bench.py needs.
"""

import argparse
import os
import re
from collections import Counter
from pathlib import Path

from bench import ROOT, TARGETS, WORK, call, llvm_ir
from launches import LAUNCHES

LIST = ROOT / "src/bin/amdc/hot_functions.txt"


def functions_run(amdc: Path, source: Path, target: str) -> set[str]:
    trace = WORK / "order.callgrind"
    tool = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={trace}"]
    call([*tool, amdc, "compile", source, "--target", target, "-o", os.path.relpath(WORK / "order.hsaco")])
    return set(re.findall(r"^fn=(main|_ZN[^'\n]+|_R[^'\n]+)", trace.read_text(), re.MULTILINE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device-libs", metavar="DIR", help="the folder of ocml.bc, if clang does not find it")
    options = parser.parse_args()
    # Keeping the symbols by a change of the profile would change their hashes.
    call(["cargo", "rustc", "--release", "--bin=amdc", "--manifest-path", ROOT / "Cargo.toml", "--", "-Cstrip=none"])
    WORK.mkdir(parents=True, exist_ok=True)

    jobs = [(kernel, TARGETS[number % len(TARGETS)]) for number, kernel in enumerate(LAUNCHES)]
    sources = [(llvm_ir(kernel, target, options.device_libs), target) for kernel, target in jobs]
    sources += [(path, "gfx1100") for path in sorted((ROOT / "examples").glob("*.ir"))]
    runs: Counter[str] = Counter()
    for source, target in sources:
        runs.update(functions_run(ROOT / "target/release/amdc", source, target))
    names = sorted(runs, key=lambda name: (-runs[name], name))
    LIST.write_text("".join(f"{line}\n" for line in ["# Written by bench/order.py.", *names]))


if __name__ == "__main__":
    main()
