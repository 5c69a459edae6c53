"""A tinygrad device whose compiler is amdc. Import it, and put tensors on `AMDC:gfx942`, say, or on `AMDC:gpu`.

A target's name gives its emulator, and `AMDC:gfx942:1` a second one. Unless `DEV` names another, `AMDC` is the default
device, with the target of `DEV=AMDC::gfx942`, or gfx1100. tinygrad renders LLVM's IR, and amdc takes that as it is.
"""

from amdc._versions import require

require("tinygrad")

import sys
from dataclasses import replace
from typing import Any
from unittest import mock

from tinygrad import Device, dtypes
from tinygrad.device import Allocator, BufferSpec, Compiled, CompileError, Compiler, Program, TinyELF
from tinygrad.helpers import DEV, Target, amdgpu_disassemble
from tinygrad.renderer import Renderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

import amdc

__all__ = ["compile_for"]

# A buffer with an offset into it.
Pointer = tuple[amdc.Buffer, int]


def compile_for(device: str = "AMD") -> None:
    """Makes amdc the compiler of tinygrad's own driver for an AMD GPU, such as `AMD` or `AMD:1`. This opens it."""
    opened = Device[device]
    target = DEV.target(opened.device.partition(":")[0], arch=opened.arch or "")
    if not target.arch.startswith("gfx"):
        raise ValueError(f"{device} is not an AMD GPU")
    if target.renderer:
        raise ValueError(f"DEV asks for another compiler for {device}, {target.renderer}")
    opened.renderers = [AMDCRenderer]


class AMDCCompiler(Compiler):
    def __init__(self, target: str) -> None:
        super().__init__()  # Without a key, so that tinygrad's disk cache stays out of it.
        self.target = target
        self.last: amdc.CodeObject | None = None

    def __reduce__(self) -> tuple[type["AMDCCompiler"], tuple[str]]:
        return type(self), (self.target,)

    def compile(self, src: str) -> bytes:
        try:
            # tinygrad's own compilers choose CU mode too.
            self.last = code = amdc.compile(src, self.target, name="kernel.ll", cumode=is_rdna(self.target) or None)
        except amdc.Error as error:
            raise CompileError(error.report) from None
        return bytes(code)

    def disassemble(self, lib: bytes) -> None:
        if self.last is not None and bytes(self.last) == lib:
            print(self.last.listing)
        else:
            amdgpu_disassemble(lib)


def is_rdna(target: str) -> bool:
    return target.startswith("gfx1")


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
        self.kernel = dev.handle.load(amdc.CodeObject(obj.lib)).kernel(obj.name)
        self.sizes = [dtype.itemsize for _, _, dtype, _ in obj.signature]

    def __call__(
        self,
        *bufs: Pointer,
        global_size: tuple[int, int, int] = (1, 1, 1),
        local_size: tuple[int, int, int] = (1, 1, 1),
        vals: tuple[int, ...] = (),
        wait: bool = False,
        **_: object,
    ) -> float | None:
        sizes = self.sizes[len(bufs) :]
        values = [value.to_bytes(size, "little", signed=value < 0) for value, size in zip(vals, sizes, strict=True)]
        pointers = [amdc.Arg.at(*pointer) for pointer in bufs]
        items = [groups * size for groups, size in zip(global_size, local_size, strict=True)]
        if wait:
            return self.kernel.measure(items, local_size, *pointers, *values).seconds
        self.kernel.launch(items, local_size, *pointers, *values)
        return None


class AMDCAllocator(Allocator["AMDCDevice"]):
    def _alloc(self, size: int, options: BufferSpec) -> Pointer:
        if options.external_ptr is not None:
            raise RuntimeError("an AMDC device cannot adopt memory that is not its own")
        buffer = self.dev.handle.allocate(size)
        if options.zero:
            buffer.write(bytes(size))
        return buffer, 0

    def _offset(self, buf: Pointer, size: int, offset: int) -> Pointer:
        return buf[0], buf[1] + offset

    def _copyin(self, dest: Pointer, src: "memoryview[Any]") -> None:
        dest[0].write(src, dest[1])

    def _copyout(self, dest: "memoryview[Any]", src: Pointer) -> None:
        src[0].read(dest, src[1])


def open_device(name: str) -> amdc.Device:
    """`AMDC`, then a target or `gpu`, then a number. Either may be missing."""
    words = name.split(":")[1:]
    index = int(words.pop()) if words and words[-1].isdigit() else None
    target = ":".join(words) or DEV.target("AMDC").arch or "gfx1100"
    if target == "gpu":
        return amdc.Device.gpu(index)
    emulator = amdc.Device.emulator(target)
    emulator.set_step_limit(2**64 - 1)  # tinygrad's loops are counted, and a large model's run for long.
    return emulator


class AMDCDevice(Compiled):
    def __init__(self, device: str) -> None:
        self.handle = open_device(device)
        super().__init__(device, AMDCAllocator(self), [AMDCRenderer], AMDCProgram, arch=self.handle.target)
        self.own_renderer = AMDCRenderer(Target("AMDC", arch=self.handle.target))

    @property
    def renderer(self) -> Renderer:
        # The base class would let the target in `DEV` override the one in this device's name.
        return self.own_renderer

    def synchronize(self) -> None:
        self.handle.wait()


# tinygrad looks for the device AMDC under this name.
sys.modules["tinygrad.runtime.ops_amdc"] = sys.modules[__name__]
if not DEV.device:
    DEV.value = "AMDC"
