"""The emulator as Triton's driver: it loads code objects, takes launches, and measures them for the autotuner."""

import functools
import math
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase, decompose_descriptor, expand_signature
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

import amdc
from amdc.triton._tensors import Mirror, Span, span_of, with_tensors

DEFAULT_STEP_LIMIT = 200_000_000
SCALARS = {"i1": "b", "u1": "B", "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I"}
SCALARS |= {"i64": "q", "u64": "Q", "fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}


class Clock(threading.local):
    """The modelled cycles of this thread's launches."""

    cycles = 0


clock = Clock()


def activate(target: str, step_limit: int | None) -> None:
    emulator = driver_for(target)
    emulator.device.set_step_limit(DEFAULT_STEP_LIMIT if step_limit is None else step_limit)
    accept_numpy()
    driver.set_active(emulator)


@functools.cache
def driver_for(target: str) -> "EmulatorDriver":
    return EmulatorDriver(amdc.Device.emulator(target))


@functools.cache
def accept_numpy() -> None:
    """Triton has no hook for a new kind of argument: it reads their types before a driver sees them."""

    def converting(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def run_with_tensors(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
            return run(self, *with_tensors(arguments), **{name: with_tensors(it) for name, it in keywords.items()})

        return run_with_tensors

    JITFunction.run, Autotuner.run = converting(JITFunction.run), converting(Autotuner.run)


class EmulatorDriver(DriverBase):
    def __init__(self, device: amdc.Device) -> None:
        self.device, self.utils = device, self
        self.launcher_cls = functools.partial(Launcher, device)
        self.target = GPUTarget("hip", device.target.partition(":")[0], device.wave_sizes[0])

    @classmethod
    def is_active(cls) -> bool:
        return isinstance(driver.active, cls)

    def get_current_device(self) -> str:
        # Triton keeps kernels by device, so each target is another one, and none is a GPU's number.
        return self.device.target

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return self.target

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_benchmarker(self) -> Callable[..., float | list[float]]:
        return benchmark

    def get_device_interface(self) -> NoReturn:
        raise NotImplementedError(
            "triton.testing.do_bench needs a GPU; on the emulator, call triton.runtime.driver.active.get_benchmarker()"
        )

    def get_device_properties(self, device: object = None) -> dict[str, int | str]:
        """The model has one compute unit, whose cycle counts as a nanosecond."""
        return {
            "arch": self.device.target,
            "warpSize": self.target.warp_size,
            "max_shared_mem": self.device.local_bytes,
            "max_num_regs": 65536,
            "max_threads_per_sm": 2048,
            "multiprocessor_count": 1,
            "sm_clock_rate": 1_000_000,
            "cooperativeLaunch": 0,
        }

    def load_binary(self, name: str, binary: bytes, shared: int, device: object) -> tuple[object, ...]:
        library = self.device.load(amdc.CodeObject(binary))
        kernel = library.kernel(name)
        return library, kernel, kernel.info.vgprs, kernel.info.scratch_bytes // 4, kernel.info.max_group_size

    def unload_module(self, module: object) -> None:
        """A library is unloaded with its last reference."""


def benchmark(
    call: Callable[[], object], *, quantiles: Sequence[float] | None = None, **_: object
) -> float | list[float]:
    """The modelled cycles of the launches in `call`, in millions, where Triton expects milliseconds. One run tells."""
    before = clock.cycles
    call()
    time = (clock.cycles - before) / 1e6
    return time if quantiles is None else [time] * len(quantiles)


def flatten(ty: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """What the kernel is passed for one of its Python arguments, with the types."""
    if isinstance(ty, tuple):
        for pair in zip(ty, value, strict=True):
            yield from flatten(*pair)
    elif ty.startswith("tensordesc"):
        yield from zip(expand_signature([ty], None, "tensordesc"), decompose_descriptor(value), strict=True)
    elif ty != "constexpr":
        yield ty, value


def convert(ty: str, value: Any) -> Span | amdc.Arg | bytes:
    if ty.startswith("*"):
        return amdc.Arg.address(value or 0) if value is None or isinstance(value, int) else span_of(value)
    if ty == "bf16":
        return pack("f", value)[2:]  # Triton's launcher truncates too.
    return pack(SCALARS[ty], value)


def pack(code: str, number: float) -> bytes:
    try:
        return struct.pack(f"<{code}", number)
    except OverflowError:
        return struct.pack(f"<{code}", math.copysign(math.inf, number))


class Launcher:
    def __init__(self, device: amdc.Device, source: Any, metadata: Any) -> None:
        if metadata.launch_cooperative_grid:
            raise NotImplementedError("the emulator cannot launch a cooperative grid")
        self.device, self.metadata, self.types = device, metadata, tuple(source.signature.values())

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        kernel: amdc.Kernel,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Callable[[object], None] | None,
        exit_hook: Callable[[object], None] | None,
        *arguments: Any,
    ) -> None:
        if enter_hook is not None:
            enter_hook(launch_metadata)
        if x * y * z:
            self.launch(kernel, x, y, z, [convert(*pair) for pair in flatten(self.types, arguments)])
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def launch(self, kernel: amdc.Kernel, x: int, y: int, z: int, values: list[Span | amdc.Arg | bytes]) -> None:
        metadata = self.metadata
        mirror = Mirror(self.device, (value for value in values if isinstance(value, Span)))
        own = [mirror.pointer(value) if isinstance(value, Span) else value for value in values]
        # Every kernel ends with these two pointers.
        sizes = metadata.global_scratch_size, metadata.profile_scratch_size
        scratch = [self.device.upload(bytes(size * x * y * z)) if size else None for size in sizes]
        threads = metadata.num_warps * metadata.warp_size
        cost = kernel.measure((x * threads, y, z), (threads, 1, 1), *own, *scratch, amdc.Arg.local(metadata.shared))
        clock.cycles += cost.cycles
        mirror.copy_back()
