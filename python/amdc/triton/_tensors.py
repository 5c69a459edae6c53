"""NumPy arrays as the tensors that Triton expects, and the host's tensors on the emulator for one launch."""

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from triton.runtime.jit import TensorWrapper

import amdc

# Triton specialises a kernel on whether an address is a multiple of this.
ALIGNMENT = 16


class Tensor(np.ndarray):
    """An array with those methods of PyTorch's tensors that Triton calls."""

    def data_ptr(self) -> int:
        return int(self.__array_interface__["data"][0])

    def ptr_range(self) -> int:
        """Below 2 GiB, Triton uses buffer instructions. Their offsets have no sign."""
        span = span_of(self)
        return span.end - span.start if span.start == span.address else 2**32

    def element_size(self) -> int:
        return self.itemsize

    def stride(self, axis: int | None = None) -> int | tuple[int, ...]:
        strides = tuple(stride // self.itemsize for stride in self.strides)
        return strides if axis is None else strides[axis]

    def clone(self) -> "Tensor":
        return self.copy()

    def copy_(self, other: NDArray[Any]) -> None:
        self[...] = other

    def zero_(self) -> None:
        self[...] = 0


def tensor(array: NDArray[Any]) -> Tensor:
    """A view of `array` for Triton's functions that want a tensor, such as `reinterpret`. A launch needs none."""
    if array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(f"a kernel cannot take an array of {array.dtype}")
    return array.view(Tensor)


def with_tensors(value: Any) -> Any:
    """An argument with each NumPy array in it as a `Tensor`."""
    if isinstance(value, np.ndarray):
        return tensor(value)
    if isinstance(value, tuple):
        items = [with_tensors(item) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value


@dataclass(frozen=True)
class Span:
    """The host's memory from a tensor's lowest byte to its highest, and the address of its first element."""

    start: int
    end: int
    address: int
    is_writable: bool

    def memory(self) -> ctypes.Array[ctypes.c_char]:
        return (ctypes.c_char * (self.end - self.start)).from_address(self.start)


def span_of(value: Any) -> Span:
    if isinstance(value, TensorWrapper):
        return span_of(value.base)
    if isinstance(value, np.ndarray):
        address, size, is_writable = tensor(value).data_ptr(), value.itemsize, value.flags.writeable
        strides = list(value.strides)
    elif getattr(value, "is_cpu", False):
        address, size, is_writable = value.data_ptr(), value.element_size(), True
        strides = [stride * size for stride in value.stride()]
    else:
        where = f" on {value.device}" if hasattr(value, "device") else ""
        raise TypeError(f"the emulator takes NumPy arrays and CPU tensors, not a {type(value).__name__}{where}")
    if 0 in value.shape:
        return Span(address, address, address, is_writable)
    reaches = [(length - 1) * stride for length, stride in zip(value.shape, strides, strict=True)]
    below, above = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
    return Span(address + below, address + above + size, address, is_writable)


@dataclass
class Region:
    """Spans that overlap, and so share a buffer."""

    start: int
    end: int
    spans: list[Span] = field(default_factory=list)


class Mirror:
    """A copy of the spans on the device. A buffer ends where its span does, so that a stray access faults."""

    def __init__(self, device: amdc.Device, spans: Iterable[Span]) -> None:
        regions: list[Region] = []
        for span in sorted(set(spans), key=lambda span: (span.start, span.end)):
            if not regions or span.start >= regions[-1].end:
                regions.append(Region(span.start - span.start % ALIGNMENT, span.end))
            regions[-1].end = max(regions[-1].end, span.end)
            regions[-1].spans.append(span)
        self.places: dict[Span, tuple[amdc.Buffer, int]] = {}
        for region in regions:
            buffer = device.allocate(region.end - region.start)
            for span in region.spans:
                buffer.write(span.memory(), span.start - region.start)
                self.places[span] = buffer, span.start - region.start

    def pointer(self, span: Span) -> amdc.Arg:
        buffer, offset = self.places[span]
        return amdc.Arg.at(buffer, offset + span.address - span.start)

    def copy_back(self) -> None:
        # The writable go first, since a read-only view may share their memory.
        for span, (buffer, offset) in sorted(self.places.items(), key=lambda item: not item[0].is_writable):
            if span.is_writable:
                buffer.read(span.memory(), offset)
            elif buffer.read(bytearray(span.end - span.start), offset) != span.memory().raw:
                raise ValueError("the kernel wrote to a read-only array")
