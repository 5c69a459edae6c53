"""The part of amdc's C API that tinygrad needs, through ctypes. `runtime/capi/include/amdc.h` declares it."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path

DEFAULT_LIBRARY = Path(__file__).parents[2] / "target/release/libamdc_capi.so"
try:
    lib = ctypes.CDLL(os.environ.get("AMDC_LIBRARY", str(DEFAULT_LIBRARY)))
except OSError as error:
    raise ImportError(f"{error}; run `cargo build --release -p amdc-capi`, or set AMDC_LIBRARY") from error

ARG_BUFFER, ARG_VALUE = 0, 1


class CodeInfo(ctypes.Structure):
    _fields_ = [("bytes", c_void_p), ("size", c_size_t)]


class Arg(ctypes.Structure):
    _fields_ = [("kind", c_uint32), ("pointer", c_void_p), ("number", c_uint64)]


class Measurement(ctypes.Structure):
    _fields_ = [("nanoseconds", c_uint64), ("instructions", c_uint64), ("cycles", c_uint64), ("reserved", c_uint64 * 5)]


lib.amdc_code_info.restype = POINTER(CodeInfo)
lib.amdc_device_target.restype = c_char_p
lib.amdc_error_diagnostic.restype = POINTER(c_char_p)  # Its first field is the whole report.


class Error(RuntimeError):
    """What amdc refused, with its position and cure."""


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


class Compiler(Handle):
    def __init__(self) -> None:
        super().__init__("compiler", "amdc_compiler_new")

    def compile(self, text: str, target: str) -> bytes:
        """A code object, from LLVM's IR or amdc's."""
        data = text.encode()
        program = Handle("program", "amdc_program_parse", b"kernel.ll", data, c_size_t(len(data)), None)
        code = Handle("code", "amdc_compile", self, program, target.encode(), None)
        info = lib.amdc_code_info(code).contents
        return ctypes.string_at(info.bytes, info.size)


class Device(Handle):
    def __init__(self, target: str) -> None:
        """The emulator of a target such as `gfx942`; or for `gpu`, the current GPU."""
        if target == "gpu":
            super().__init__("device", "amdc_device_gpu", c_int32(-1), None, None)
        else:
            super().__init__("device", "amdc_device_emulator", target.encode())
        self.target: str = lib.amdc_device_target(self).decode()

    def wait(self) -> None:
        call("amdc_device_wait", self)


class Buffer(Handle):
    def __init__(self, device: Device, size: int) -> None:
        super().__init__("buffer", "amdc_buffer_new", device, c_size_t(size))

    def write(self, offset: int, data: bytes) -> None:
        call("amdc_buffer_write", self, c_size_t(offset), data, c_size_t(len(data)))

    def read(self, offset: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        call("amdc_buffer_read", self, c_size_t(offset), data, c_size_t(size))
        return data.raw


# A buffer with an offset into it.
Pointer = tuple[Buffer, int]


class Library(Handle):
    def __init__(self, device: Device, code: bytes) -> None:
        read = Handle("code", "amdc_code_read", code, c_size_t(len(code)))
        super().__init__("library", "amdc_library_load", device, read)

    def launch(
        self, kernel: str, items: Sequence[int], group: Sequence[int], arguments: Sequence[Pointer | bytes], wait: bool
    ) -> float | None:
        """Starts a kernel. With `wait`, returns the seconds that it took."""
        words = [
            Arg(ARG_VALUE, ctypes.cast(c_char_p(argument), c_void_p), len(argument))
            if isinstance(argument, bytes)
            else Arg(ARG_BUFFER, argument[0]._as_parameter_, argument[1])
            for argument in arguments
        ]
        grid, measurement = (c_uint32 * 6)(*items, *group), Measurement()
        array, count = (Arg * len(words))(*words), c_size_t(len(words))
        call("amdc_launch", self, kernel.encode(), grid, array, count, byref(measurement) if wait else None)
        return float(measurement.nanoseconds) * 1e-9 if wait else None
