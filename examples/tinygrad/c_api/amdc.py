"""The part of the Python package that `amdc.tinygrad` needs, on the C API through ctypes.

It stands in where the package is not installed. `runtime/capi/include/amdc.h` declares what it calls.
"""

import ctypes
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[3]
# This makes it a package, whose `tinygrad` is the real one's.
__path__ = [str(ROOT / "python/amdc")]

DEFAULT_LIBRARY = ROOT / "target/release/libamdc_capi.so"
try:
    lib = ctypes.CDLL(os.environ.get("AMDC_LIBRARY", str(DEFAULT_LIBRARY)))
except OSError as error:
    cure = "install the Python package, or run `cargo build --release -p amdc-capi`, or set AMDC_LIBRARY"
    raise ImportError(f"{error}; {cure}") from error

ARG_BUFFER, ARG_VALUE = 0, 1


class CodeInfo(ctypes.Structure):
    _fields_ = [
        ("bytes", c_void_p),
        ("size", c_size_t),
        ("target", c_char_p),
        ("kernel_count", c_size_t),
        ("notes", c_char_p),
        ("listing", c_char_p),
    ]


class Arg(ctypes.Structure):
    _fields_ = [("kind", c_uint32), ("pointer", c_void_p), ("number", c_uint64)]

    @staticmethod
    def at(buffer: "Buffer", offset: int) -> "Arg":
        return Arg(ARG_BUFFER, buffer._as_parameter_, offset)


class Measurement(ctypes.Structure):
    _fields_ = [("nanoseconds", c_uint64), ("instructions", c_uint64), ("cycles", c_uint64), ("reserved", c_uint64 * 5)]

    @property
    def seconds(self) -> float:
        return float(self.nanoseconds) * 1e-9


lib.amdc_code_info.restype = POINTER(CodeInfo)
lib.amdc_device_target.restype = c_char_p
lib.amdc_error_diagnostic.restype = POINTER(c_char_p)  # Its first field is the whole report.


class Error(RuntimeError):
    """What amdc refused, with its position and cure."""

    @property
    def report(self) -> str:
        return str(self)


def call(name: str, *arguments: object) -> None:
    function = lib[name]
    function.restype = c_void_p
    if error := function(*arguments):
        report = lib.amdc_error_diagnostic(c_void_p(error))[0].decode()
        lib.amdc_error_free(c_void_p(error))
        raise Error(report)


class Handle:
    """An object of amdc's, which `constructor` makes from `arguments`. It is freed with the last reference."""

    def __init__(self, kind: str, constructor: str, *arguments: object) -> None:
        self._as_parameter_ = c_void_p()
        call(constructor, *arguments, byref(self._as_parameter_))
        weakref.finalize(self, lib[f"amdc_{kind}_free"], self._as_parameter_)


compiler = Handle("compiler", "amdc_compiler_new")


class CodeObject(Handle):
    def __init__(self, data: bytes) -> None:
        super().__init__("code", "amdc_code_read", data, c_size_t(len(data)))


class Compiled:
    def __init__(self, program: Handle, target: str, options: list[bytes]) -> None:
        self.program, self.target, self.options = program, target, options
        self.code = self.again()

    def again(self, *more: bytes) -> Handle:
        options = [*self.options, *more, None]
        array = (c_char_p * len(options))(*options)
        return Handle("code", "amdc_compile", compiler, self.program, self.target.encode(), array)

    def __bytes__(self) -> bytes:
        info = lib.amdc_code_info(self.code).contents
        return ctypes.string_at(info.bytes, info.size)

    @property
    def listing(self) -> str:
        code = self.again(b"listing=true")
        return str(lib.amdc_code_info(code).contents.listing.decode())


def compile(text: str, target: str, *, name: str, cumode: bool | None) -> Compiled:
    data = text.encode()
    program = Handle("program", "amdc_program_parse", name.encode(), data, c_size_t(len(data)), None)
    return Compiled(program, target, [b"cumode=true"] if cumode else [])


class Device(Handle):
    @staticmethod
    def emulator(target: str) -> "Device":
        return Device("device", "amdc_device_emulator", target.encode())

    @staticmethod
    def gpu(index: int | None) -> "Device":
        return Device("device", "amdc_device_gpu", c_int32(-1 if index is None else index), None, None)

    @property
    def target(self) -> str:
        return str(lib.amdc_device_target(self).decode())

    def set_step_limit(self, steps: int) -> None:
        call("amdc_device_set_step_limit", self, c_uint64(steps))

    def allocate(self, size: int) -> "Buffer":
        return Buffer("buffer", "amdc_buffer_new", self, c_size_t(size))

    def load(self, code: CodeObject) -> "Library":
        return Library("library", "amdc_library_load", self, code)

    def wait(self) -> None:
        call("amdc_device_wait", self)


class Buffer(Handle):
    def write(self, data: "bytes | memoryview[Any]", offset: int = 0) -> None:
        copy = bytes(data)
        call("amdc_buffer_write", self, c_size_t(offset), copy, c_size_t(len(copy)))

    def read(self, out: "memoryview[Any]", offset: int = 0) -> None:
        memory = (ctypes.c_char * out.nbytes).from_buffer(out)
        call("amdc_buffer_read", self, c_size_t(offset), memory, c_size_t(out.nbytes))


class Library(Handle):
    def kernel(self, name: str) -> "Kernel":
        return Kernel(self, name)


class Kernel:
    def __init__(self, library: Library, name: str) -> None:
        self.library, self.name = library, name.encode()

    def launch(
        self, items: Sequence[int], group: Sequence[int], *arguments: Arg | bytes, cost: Measurement | None = None
    ) -> None:
        words = [
            Arg(ARG_VALUE, ctypes.cast(c_char_p(argument), c_void_p), len(argument))
            if isinstance(argument, bytes)
            else argument
            for argument in arguments
        ]
        grid, array = (c_uint32 * 6)(*items, *group), (Arg * len(words))(*words)
        call("amdc_launch", self.library, self.name, grid, array, c_size_t(len(words)), cost and byref(cost))

    def measure(self, items: Sequence[int], group: Sequence[int], *arguments: Arg | bytes) -> Measurement:
        cost = Measurement()
        self.launch(items, group, *arguments, cost=cost)
        return cost
