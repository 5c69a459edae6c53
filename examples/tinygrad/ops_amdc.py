"""A tinygrad device whose compiler is amdc. Import it, and put tensors on `AMDC:gfx942`, say, or on `AMDC:gpu`.

A target's name gives its emulator. It is also the default device, with the target that `DEV=AMDC::gfx942` names, or
gfx1100. tinygrad renders LLVM's IR as it would for LLVM, and amdc takes that as it is.
It is written for tinygrad 0.14.0, whose interfaces for devices are internal.
"""

import sys
from dataclasses import replace
from typing import Any
from unittest import mock

from tinygrad import dtypes
from tinygrad.device import Allocator, BufferSpec, Compiled, CompileError, Compiler, Program, TinyELF
from tinygrad.helpers import DEV, Target
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

import amdc


class AMDCCompiler(Compiler):
    def __init__(self, target: str) -> None:
        super().__init__()  # Without a key, so that tinygrad's disk cache stays out of it.
        self.target, self.compiler = target, amdc.Compiler()

    def compile(self, src: str) -> bytes:
        try:
            return self.compiler.compile(src, self.target)
        except amdc.Error as error:
            raise CompileError(str(error)) from None


def relative(gpu: str) -> str | None:
    """The GPU that tinygrad knows, whose matrix instructions this one has, or has some of."""
    if gpu in ("gfx908", "gfx90a"):
        return "gfx942"
    return gpu if gpu in ("gfx942", "gfx950") else {"gfx11": "gfx1100", "gfx12": "gfx1201"}.get(gpu[:5])


class AMDCRenderer(AMDLLVMRenderer):
    def __init__(self, target: Target) -> None:
        gpu = target.arch.partition(":")[0]
        # The base class makes its compiler itself, and that one would load libLLVM.
        with mock.patch.object(compiler_llvm, "AMDLLVMCompiler", lambda _: AMDCCompiler(target.arch)):
            super().__init__(replace(target, arch=relative(gpu) or gpu))
        self.target = target
        inputs = {dtypes.half} if gpu == "gfx908" else self.supported_dtypes() if relative(gpu) else set()
        # A depth of 128 takes a scaled MFMA, which amdc lacks.
        self.tensor_cores = [core for core in self.tensor_cores if core.dtype_in in inputs and core.dims[2] < 128]


class AMDCProgram(Program["AMDCDevice"]):
    def __init__(self, dev: "AMDCDevice", obj: TinyELF) -> None:
        self.library, self.name = amdc.Library(dev.handle, obj.lib), obj.name
        self.sizes = [dtype.itemsize for _, _, dtype, _ in obj.signature]

    def __call__(
        self,
        *bufs: amdc.Pointer,
        global_size: tuple[int, int, int] = (1, 1, 1),
        local_size: tuple[int, int, int] = (1, 1, 1),
        vals: tuple[int, ...] = (),
        wait: bool = False,
        **_: object,
    ) -> float | None:
        sizes = self.sizes[len(bufs) :]
        values = [value.to_bytes(size, "little", signed=value < 0) for value, size in zip(vals, sizes, strict=True)]
        items = [groups * size for groups, size in zip(global_size, local_size, strict=True)]
        return self.library.launch(self.name, items, local_size, [*bufs, *values], wait)


class AMDCAllocator(Allocator["AMDCDevice"]):
    def _alloc(self, size: int, options: BufferSpec) -> amdc.Pointer:
        return amdc.Buffer(self.dev.handle, size), 0

    def _offset(self, buf: amdc.Pointer, size: int, offset: int) -> amdc.Pointer:
        return buf[0], buf[1] + offset

    def _copyin(self, dest: amdc.Pointer, src: "memoryview[Any]") -> None:
        dest[0].write(dest[1], src.tobytes())

    def _copyout(self, dest: "memoryview[Any]", src: amdc.Pointer) -> None:
        dest.cast("B")[:] = src[0].read(src[1], dest.nbytes)


class AMDCDevice(Compiled):
    def __init__(self, device: str) -> None:
        self.handle = amdc.Device(device.partition(":")[2] or DEV.target("AMDC").arch or "gfx1100")
        super().__init__(device, AMDCAllocator(self), [AMDCRenderer], AMDCProgram, arch=self.handle.target)

    def synchronize(self) -> None:
        self.handle.wait()


# tinygrad looks for the device AMDC under this name.
sys.modules["tinygrad.runtime.ops_amdc"] = sys.modules[__name__]
if not DEV.device:
    DEV.value = "AMDC"
