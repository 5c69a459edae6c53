"""How each kernel of the benchmark is launched. The inputs are seeded, and only shape the work; no answer is checked."""

import random
import struct
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    grid: str
    block: str
    arguments: list[bytes | str]
    """A buffer's contents, or a word for `amdc run`."""


def pack(code: str, values: Iterable[float]) -> bytes:
    return b"".join(struct.pack(f"<{code}", value) for value in values)


def floats(code: str, count: int, low: float = -4, high: float = 4) -> bytes:
    draw = random.Random(count)
    return pack(code, (draw.uniform(low, high) for _ in range(count)))


def noise(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def below(limit: int, count: int) -> bytes:
    draw = random.Random(count)
    return pack("I", (draw.randrange(limit) for _ in range(count)))


def rect(*figures: int) -> str:
    return "bytes:" + pack("Q", figures).hex()


def sparse_matrix(rows: int, columns: int) -> list[bytes | str]:
    draw = random.Random(rows)
    starts = [0]
    for _ in range(rows):
        starts.append(starts[-1] + draw.randrange(24))
    indices = pack("i", (draw.randrange(columns) for _ in range(starts[-1])))
    return [pack("i", starts), indices, floats("f", starts[-1]), floats("f", columns)]


def divisions(count: int) -> bytes:
    """Operands of every magnitude, none of them 0."""
    draw = random.Random(count)
    return pack("q", ((draw.getrandbits(64) - 2**63) >> draw.randrange(60) | 1 for _ in range(2 * count)))


SMALL = {
    "axpy_half2": Launch("512", "128", [floats("e", 1024), floats("e", 1024), floats("e", 32), "u32:512"]),
    "bitonic": Launch("256", "128", [noise(1024), "local:512"]),
    "black_scholes": Launch("128", "64", [bytes(1024), floats("d", 256, 1, 150), "f64:0.02", "f64:0.3"]),
    "blend_rgba": Launch("512", "256", [noise(2048), noise(2048)]),
    "copy_rect": Launch(
        "32,8,4", "16,4,2", [bytes(2048), noise(2048), rect(40, 360, 5, 0), rect(48, 400, 9, 0), rect(29, 7, 3, 0)]
    ),
    "dequant_int4": Launch("256", "64", [bytes(4096), noise(1024), floats("e", 128)]),
    "divide": Launch("256", "64", [bytes(8192), divisions(256), "i32:-37"]),
    "fill_pattern": Launch("256", "128", [bytes(24000), noise(80), "u32:5", "u64:1500"]),
    "histogram": Launch("512", "256", [bytes(1024), noise(8000), "u32:2000"]),
    "last_block": Launch("384", "64", [bytes(256), bytes(1536), bytes(4), noise(1536)]),
    "layernorm_half": Launch("384", "128", [bytes(3072), floats("e", 1536), floats("e", 512)]),
    "mandelbrot": Launch("48,32", "16,8", [bytes(6144), "f32:0.0625", "u32:60"]),
    "median": Launch("128", "64", [bytes(512), noise(600), "i32:21"]),
    "nbody": Launch("128", "64", [bytes(2048), floats("f", 512), "u32:128"]),
    "reduce_sum": Launch("512", "256", [bytes(4), noise(48000), "u32:3000"]),
    "relu_half8": Launch("256", "64", [bytes(4096), floats("e", 2048), floats("f", 4)]),
    "saxpy": Launch("1024", "256", [floats("f", 1024), floats("f", 1024), "f32:2.5", "u32:1000"]),
    "sgemm_8x8": Launch(
        "16,8", "8,8", [bytes(32768), floats("f", 3200), floats("f", 6400), "u32:8", "u32:16", "u32:50"]
    ),
    "sgemm_tiled": Launch("48,32", "16,16", [bytes(6144), floats("f", 2048), floats("f", 3072), "u32:48", "u32:64"]),
    "sha256": Launch("64", "64", [bytes(2048), noise(4096), noise(288)]),
    "softmax": Launch("256", "64", [bytes(4800), floats("f", 1200), "u32:300"]),
    "spmv": Launch("256", "64", [bytes(1000), *sparse_matrix(250, 200), "i32:250"]),
    "stencil": Launch("32,16", "32,4", [bytes(16800), floats("f", 4200), "i32:30", "i32:14", "i32:10"]),
    "transpose": Launch("96,16", "32,8", [bytes(12600), floats("f", 3150), "i32:70", "i32:45"]),
    "winograd_in": Launch("16,8", "16,4", [bytes(8192), floats("e", 1984), "i32:31"]),
    "winograd_out": Launch("128", "64", [bytes(3600), floats("f", 16900), "u32:100"]),
}

# Kernels that fill the register files.
LARGE = {
    "many_exits": Launch("64", "64", [bytes(256), below(150, 3 * 128 * 64), "i32:3", "u32:7"]),
    "phases": Launch("64", "64", [bytes(20480), noise(40960), "i32:40"]),
    "prefetch": Launch("64", "64", [bytes(256), noise(135168), "i32:32"]),
    "scalar_filter": Launch("64", "64", [bytes(49152), floats("f", 12288), floats("f", 144), "i32:16"]),
    "sgemm_12x16": Launch("8,8", "8,8", [bytes(49152), floats("f", 4608), floats("f", 6144), "i32:48"]),
    "sgemm_16x16": Launch("8,8", "8,8", [bytes(65536), floats("f", 6144), floats("f", 6144), "i32:48"]),
}

# Each class has its own folder of kernels, and its own means.
CLASSES = {"small": SMALL, "large": LARGE}
