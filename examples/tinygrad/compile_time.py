"""The CPU time that amdc and `llc -O3` take for tinygrad's kernels, from the same text to bytes."""

import argparse
import re
import resource
import subprocess
from statistics import geometric_mean
from unittest import mock

from tinygrad import Context

import ops_amdc
from operations import OPERATIONS

ROUNDS = 3


def kernels(name: str, target: str) -> list[str]:
    """The texts that tinygrad hands to its compiler for an operation."""
    original = ops_amdc.AMDCCompiler.compile
    with Context(PARALLEL=0), mock.patch.object(ops_amdc.AMDCCompiler, "compile", autospec=True) as spy:
        spy.side_effect = original
        OPERATIONS[name].run(f"AMDC:{target}")
    return [call.args[1] for call in spy.call_args_list]


def cpu_ms(command: list[str], text: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def kernel_ms(command: list[str], text: str, copies: int) -> float:
    """The time of one more kernel in a running process, from a module with more copies of it."""
    kernel = re.search(r"^define .*?^\s*}$", text, re.MULTILINE | re.DOTALL)
    assert kernel
    many = "\n".join([text, *(kernel[0].replace("void @", f"void @copy{copy}_", 1) for copy in range(copies))])
    one_ms, many_ms = (min(cpu_ms(command, module) for _ in range(ROUNDS)) for module in (text, many))
    return (many_ms - one_ms) / copies


def for_llc(text: str) -> str:
    """`llc` does not take tinygrad's stack arrays. The time of this step is not counted."""
    command = ["opt-22", "-passes=sroa", "-S"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="gfx1201")
    parser.add_argument("--amdc", default="target/release/amdc", help="the command")
    options = parser.parse_args()
    target, ratios = options.target, []
    amdc = [options.amdc, "compile", "-", "--target", target, "--threads", "1"]
    llc = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", "-o", "-"]
    print("| operation | kernels | lines | amdc, ms | LLVM, ms | ratio |\n| --- | ---: | ---: | ---: | ---: | ---: |")
    for name in OPERATIONS:
        texts = kernels(name, target)
        ours = sum(kernel_ms(amdc, text, 50) for text in texts)
        theirs = sum(kernel_ms(llc, for_llc(text), 4) for text in texts)
        ratios.append(theirs / ours)
        lines = sum(text.count("\n") for text in texts)
        print(f"| {name} | {len(texts)} | {lines} | {ours:.2f} | {theirs:.1f} | {ratios[-1]:.0f} |", flush=True)
    print(f"| geometric mean | | | | | {geometric_mean(ratios):.0f} |")


if __name__ == "__main__":
    main()
