"""A fast compiler back end and JIT for AMD GPUs, from gfx803 to gfx12, without LLVM.

`compile` turns text in amdc's IR or LLVM's into a `CodeObject`. A `Device` runs it: a GPU, or a strict emulator of one.
`amdc.triton` and `amdc.tinygrad` put amdc beneath those.
"""

from amdc._native import (
    VERSION,
    Arg,
    ArgumentInfo,
    Buffer,
    CodeObject,
    Device,
    Error,
    Jit,
    Kernel,
    KernelInfo,
    Library,
    Measurement,
    Program,
    compile,
    targets,
)

__version__ = VERSION
__all__ = [
    "Arg",
    "ArgumentInfo",
    "Buffer",
    "CodeObject",
    "Device",
    "Error",
    "Jit",
    "Kernel",
    "KernelInfo",
    "Library",
    "Measurement",
    "Program",
    "compile",
    "targets",
]
