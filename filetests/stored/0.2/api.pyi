from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, Protocol, Self, SupportsIndex, TypeAlias, TypeVar, final

__all__ = [
    "VERSION",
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
    "run_command",
    "targets",
]

class _HasBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...

# NumPy declares the buffer protocol only from Python 3.12 on.
class _NumPyValue(Protocol):
    @property
    def __array_interface__(self) -> dict[str, Any]: ...

class _TorchTensor(Protocol):
    def data_ptr(self) -> int: ...

class _GpuArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...

_Data: TypeAlias = _HasBuffer | _NumPyValue
_Out = TypeVar("_Out", bound=_Data)
_Text: TypeAlias = str | bytes
_Option: TypeAlias = bool | int | str | Sequence[int] | None
_Sizes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Argument: TypeAlias = Buffer | Arg | int | float | _Data | _TorchTensor | _GpuArray | None

VERSION: str

class Error(RuntimeError):
    """What amdc refused, or a kernel's fault: its cause, and where they are known, its position and its cure."""

    message: str
    help: str | None
    file: str | None
    line: int | None
    column: int | None
    report: str
    """All of it, as the command shows it, with the source line and a caret."""

def compile(
    program: _Text | Program,
    target: str | None = None,
    *,
    name: str | None = None,
    parameters: dict[str, Any] | None = None,
    **options: _Option,
) -> CodeObject:
    """Compiles every kernel of a text, in amdc's IR or LLVM's, or of a `Program`.

    `target` defaults to the one that the text names, else this machine's GPU, else gfx1100. Errors call the text
    `name`. `options` are the command line's, such as `wave_size=64`.
    """

def targets() -> list[str]:
    """The name of every GPU, oldest first."""

def run_command(arguments: Sequence[str]) -> int: ...

@final
class Program:
    """Kernels that have been read and verified. It suits any target. `str()` prints it in amdc's IR."""

    def __new__(cls, text: _Text, *, name: str | None = None, parameters: dict[str, Any] | None = None) -> Self: ...
    @staticmethod
    def open(path: str | PathLike[str], *, parameters: dict[str, Any] | None = None) -> Program:
        """A file, which may import others; or a module of the standard library, such as `std:blit`."""
    def to_llvm(self, target: str) -> str:
        """It in LLVM's IR, without the kernels that require what `target` lacks."""

@final
class CodeObject:
    """A loadable HSA code object. `bytes()` of it is the ELF file, from which `CodeObject(data)` makes one again."""

    def __new__(cls, data: _Data) -> Self: ...
    def __bytes__(self) -> bytes: ...
    @property
    def target(self) -> str: ...
    @property
    def kernels(self) -> list[KernelInfo]: ...
    @property
    def notes(self) -> list[str]:
        """A sentence for each kernel that was left out, as the target lacks what it requires."""
    @property
    def listing(self) -> str | None:
        """Assembly that `llvm-mc` takes; `None` for one that was read from bytes.

        Without the option `listing`, each look at it compiles the program again.
        """
    @property
    def dot(self) -> str | None:
        """The control flow for Graphviz, under the option `dot`."""
    @property
    def dump(self) -> str | None:
        """The kernels after the pass that the option `print_after` names."""
    @property
    def pass_times(self) -> list[tuple[str, float]]:
        """Each pass with its seconds, under the option `time_passes`."""

@final
class KernelInfo:
    """A kernel's signature, limits and resources. On the interpreter, the resources are 0."""

    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> list[ArgumentInfo]: ...
    @property
    def wave_size(self) -> int: ...
    @property
    def group_size(self) -> tuple[int, int, int] | None:
        """The only workgroup size that it may be launched with."""
    @property
    def max_group_size(self) -> int: ...
    @property
    def whole_groups(self) -> bool:
        """Whether a grid must be a whole number of workgroups."""
    @property
    def local_bytes(self) -> int:
        """LDS for each workgroup, beside that of its arguments."""
    @property
    def scratch_bytes(self) -> int:
        """For each work-item."""
    @property
    def code_bytes(self) -> int: ...
    @property
    def sgprs(self) -> int: ...
    @property
    def vgprs(self) -> int:
        """With the AGPRs, where the two share a file."""
    @property
    def agprs(self) -> int: ...
    @property
    def sgpr_spills(self) -> int: ...
    @property
    def vgpr_spills(self) -> int: ...
    @property
    def occupancy(self) -> int:
        """The waves that one SIMD can hold, with the largest workgroup."""
    @property
    def occupancy_limit(self) -> str | None:
        """What keeps that below the target's most, in words."""

@final
class ArgumentInfo:
    """An explicit argument of a kernel."""

    @property
    def name(self) -> str: ...
    @property
    def ty(self) -> str | None:
        """Its type as the IR writes it. A code object's bytes do not hold that."""
    @property
    def kind(self) -> Literal["value", "pointer", "local", "image", "sampler"]: ...
    @property
    def offset(self) -> int: ...
    @property
    def size(self) -> int: ...

@final
class Device:
    """Something that runs kernels: it has memory, loads code and takes launches in order. Any thread may use it."""

    @staticmethod
    def emulator(target: str) -> Device:
        """A strict emulator of `target`, which runs a code object's bytes and reports what hardware would get wrong."""
    @staticmethod
    def interpreter(target: str) -> Device:
        """The IR's interpreter, with the wave size and features of `target`. A `Jit` loads programs on it."""
    @staticmethod
    def gpu(index: int | None = None, *, library: str | PathLike[str] | None = None, stream: int = 0) -> Device:
        """A GPU, through HIP. `stream` is the address of a `hipStream_t`, which must outlive the device."""
    @property
    def name(self) -> str:
        """`interpreter`, `emulator`, or the card's name."""
    @property
    def target(self) -> str: ...
    @property
    def wave_sizes(self) -> list[int]:
        """Its default comes first."""
    @property
    def local_bytes(self) -> int:
        """The most LDS for one workgroup."""
    def set_step_limit(self, steps: int) -> None:
        """Makes the interpreter and the emulator stop a launch, with an error, after this many wave instructions."""
    def allocate(self, size: int) -> Buffer:
        """A buffer of `size` bytes, whose contents are unspecified."""
    def upload(self, data: _Data) -> Buffer:
        """A buffer that holds the bytes of `data`, such as a NumPy array."""
    def load(self, code: CodeObject) -> Library: ...
    def wait(self) -> None:
        """Returns once every launch so far has ended."""

@final
class Buffer:
    """Memory on a device, which is freed with its last reference. `len()` and offsets count bytes."""

    def __len__(self) -> int: ...
    def __bytes__(self) -> bytes: ...
    @property
    def address(self) -> int: ...
    def write(self, data: _Data, offset: int = 0) -> None:
        """Copies the bytes of `data` in, from `offset` on."""
    def read(self, out: _Out, offset: int = 0) -> _Out:
        """Fills `out` from `offset` on, and returns it."""

@final
class Jit:
    """Compiles and loads programs for a device, and keeps the most recently used, by their content and options."""

    def __new__(cls, device: Device, capacity: int = 1024) -> Self: ...
    def load(self, program: _Text | Program, **options: _Option) -> Library: ...
    def kernel(self, program: _Text | Program, name: str, **options: _Option) -> Kernel: ...

@final
class Library:
    """Kernels that are loaded on a device."""

    @property
    def kernels(self) -> list[KernelInfo]: ...
    def kernel(self, name: str) -> Kernel: ...
    def variable(self, name: str) -> Buffer:
        """The memory of the device variable called `name`."""

@final
class Kernel:
    """A kernel that is ready to launch. It keeps its library loaded."""

    @property
    def info(self) -> KernelInfo: ...
    def launch(self, items: _Sizes, group: _Sizes, *arguments: _Argument) -> None:
        """Starts `items` work-items in workgroups of `group`. On a GPU they may still be running on return."""
    def measure(self, items: _Sizes, group: _Sizes, *arguments: _Argument) -> Measurement:
        """Runs it to its end, and says what that cost."""

@final
class Arg:
    """An argument of a launch that no plain value stands for."""

    @staticmethod
    def at(buffer: Buffer, offset: int) -> Arg:
        """The address `offset` bytes into `buffer`."""
    @staticmethod
    def address(address: int) -> Arg:
        """A device address that is not one of our buffers."""
    @staticmethod
    def local(size: int) -> Arg:
        """This much LDS for each workgroup: for a `ptr.local`, or after the last argument, for `extern __shared__`."""

@final
class Measurement:
    """What a launch cost."""

    @property
    def seconds(self) -> float:
        """On a GPU, between events. On the emulator, a nanosecond for each modelled cycle: no hardware timing."""
    @property
    def instructions(self) -> int:
        """Wave instructions; on the interpreter, IR operations. 0 on a GPU."""
    @property
    def cycles(self) -> int:
        """On one compute unit, in the emulator's model. 0 elsewhere."""
