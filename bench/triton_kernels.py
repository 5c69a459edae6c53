"""16 Triton kernels of language models, each with a launch."""

from typing import Any, NamedTuple

import numpy as np
import triton
import triton.language as tl

from amdc.triton import tensor


@triton.jit
def add(out, x, y, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = at < count
    tl.store(out + at, tl.load(x + at, live) + tl.load(y + at, live), live)


@triton.jit
def softmax(out, x, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, live = tl.program_id(0) * width + column, column < width
    scores = tl.load(x + at, live, -float("inf")).to(tl.float32)
    weights = tl.exp(scores - tl.max(scores))
    tl.store(out + at, weights / tl.sum(weights), live)


@triton.jit
def rmsnorm(out, stream, x, residual, weight, epsilon, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + column
    total = tl.load(x + at).to(tl.float32) + tl.load(residual + at).to(tl.float32)
    tl.store(stream + at, total)
    scale = tl.rsqrt(tl.sum(total * total) / WIDTH + epsilon)
    tl.store(out + at, total * scale * tl.load(weight + column, eviction_policy="evict_last").to(tl.float32))


@triton.jit
def layernorm_backward(dx, dweight, dbias, dy, x, weight, rows, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    live = column < width
    gain = tl.load(weight + column, live, 0).to(tl.float32)
    weight_sum, bias_sum = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        at = row * width + column
        value, slope = tl.load(x + at, live, 0).to(tl.float32), tl.load(dy + at, live, 0).to(tl.float32)
        centred = tl.where(live, value - tl.sum(value) / width, 0)
        scale = 1 / tl.sqrt(tl.sum(centred * centred) / width + 1e-5)
        unit, pulled = centred * scale, slope * gain
        tl.store(dx + at, (pulled - (unit * tl.sum(unit * pulled) + tl.sum(pulled)) / width) * scale, live)
        weight_sum += slope * unit
        bias_sum += slope
    tl.atomic_add(dweight + column, weight_sum, live)
    tl.atomic_add(dbias + column, bias_sum, live)


@triton.jit
def dropout(out, x, count, rate, seed, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    kept = tl.load(x + at, at < count) / (1 - rate)
    tl.store(out + at, tl.where(tl.rand(seed, at) > rate, kept, 0), at < count)


@triton.jit
def rope(q, positions, log2_base, HEADS: tl.constexpr, HALF: tl.constexpr):
    token, pair = tl.program_id(0), tl.arange(0, HALF)
    angle = tl.load(positions + token).to(tl.float32) * tl.exp2(-log2_base * pair / HALF)
    cos, sin = tl.cos(angle)[None, :], tl.sin(angle)[None, :]
    first = q + (token * HEADS + tl.arange(0, HEADS))[:, None] * 2 * HALF + pair[None, :]
    a, b = tl.load(first).to(tl.float32), tl.load(first + HALF).to(tl.float32)
    tl.store(first, a * cos - b * sin)
    tl.store(first + HALF, a * sin + b * cos)


@triton.jit
def cross_entropy(losses, gradient, logits, labels, vocabulary, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    logits += row * vocabulary
    gradient += row * vocabulary
    label = tl.load(labels + row)
    if label < 0:
        tl.store(losses + row, 0.0)
        return
    top, total = -float("inf"), 0.0
    for start in range(0, vocabulary, BLOCK):
        at = start + tl.arange(0, BLOCK)
        scores = tl.load(logits + at, at < vocabulary, -float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(scores))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(scores - higher))
        top = higher
    log_total = top + tl.log(total)
    tl.store(losses + row, log_total - tl.load(logits + label).to(tl.float32))
    for start in range(0, vocabulary, BLOCK):
        at = start + tl.arange(0, BLOCK)
        chance = tl.exp(tl.load(logits + at, at < vocabulary).to(tl.float32) - log_total)
        tl.store(gradient + at, chance - (at == label), at < vocabulary)


@triton.jit
def top_p(ranked, kept, best, chances, mass, WIDTH: tl.constexpr):
    row = tl.program_id(0)
    at = row * WIDTH + tl.arange(0, WIDTH)
    chance = tl.load(chances + at)
    falling = tl.sort(chance, descending=True)
    tl.store(ranked + at, falling)
    tl.store(kept + row, tl.sum((tl.cumsum(falling) - falling < mass).to(tl.int32)))
    tl.store(best + row, tl.argmax(chance, 0))


@triton.jit
def histogram(counts, experts, count, BINS: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    seen = tl.histogram(tl.load(experts + at, at < count, 0), BINS, mask=at < count)
    tl.atomic_add(counts + tl.arange(0, BINS), seen, sem="relaxed")


@triton.jit
def matvec_int4(out, x, packed, scales, zeros, depth, width, GROUP: tl.constexpr, BLOCK: tl.constexpr):
    column, k = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, GROUP)
    total = tl.zeros([BLOCK], tl.float32)
    for group in range(depth // GROUP):
        words = tl.load(packed + (group * (GROUP // 8) + k // 8)[:, None] * width + column[None, :])
        nibbles = words >> (k % 8 * 4)[:, None] & 15
        zero, scale = tl.load(zeros + group * width + column), tl.load(scales + group * width + column)
        weights = (nibbles - zero[None, :]).to(tl.float16) * scale[None, :]
        total += tl.sum((weights * tl.load(x + group * GROUP + k)[:, None]).to(tl.float32), 0)
    tl.store(out + column, total)


@triton.jit
def quantize_fp8(out, scales, largest, x, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    value = tl.load(x + at).to(tl.float32)
    peak = tl.max(tl.abs(value))
    scale = tl.exp2(tl.ceil(tl.log2(peak / 448)))
    tl.store(out + at, tl.clamp(value / scale, -448, 448).to(tl.float8e4nv))
    tl.store(scales + tl.program_id(0), scale)
    tl.atomic_max(largest, peak, sem="relaxed")


@triton.jit
def matmul_f16(c, a, b, m, n, k, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr):
    across = tl.cdiv(n, TN)
    rows = tl.program_id(0) // across * TM + tl.arange(0, TM)[:, None]
    columns = tl.program_id(0) % across * TN + tl.arange(0, TN)[None, :]
    step = tl.arange(0, TK)
    left, right = a + rows * k + step[None, :], b + step[:, None] * n + columns
    total = tl.zeros([TM, TN], tl.float32)
    for done in range(0, k, TK):
        x = tl.load(left, (rows < m) & (step[None, :] < k - done), 0)
        y = tl.load(right, (columns < n) & (step[:, None] < k - done), 0)
        total = tl.dot(x, y, total)
        left += TK
        right += TK * n
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def matmul_i8(c, a, b, row_scales, column_scales, n, k, TILE: tl.constexpr, TK: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros([TILE, TILE], tl.int32)
    for done in range(0, k, TK):
        step = done + tl.arange(0, TK)
        x, y = tl.load(a + rows[:, None] * k + step[None, :]), tl.load(b + columns[None, :] * k + step[:, None])
        total = tl.dot(x, y, total, out_dtype=tl.int32)
    scales = tl.load(row_scales + rows)[:, None] * tl.load(column_scales + columns)[None, :]
    tl.store(c + rows[:, None] * n + columns[None, :], total * scales)


@triton.jit
def matmul_split_k(c, a, b, n, k, TILE: tl.constexpr, TK: tl.constexpr, SPLIT: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros([TILE, TILE], tl.float32)
    for done in range(tl.program_id(2) * TK, k, SPLIT * TK):
        step = done + tl.arange(0, TK)
        total = tl.dot(tl.load(a + rows * k + step[None, :]), tl.load(b + step[:, None] * n + columns), total)
    tl.atomic_add(c + rows * n + columns, total, sem="relaxed")


@triton.jit
def attention(out, log_sums, q, k, v, length, scale, TM: tl.constexpr, TN: tl.constexpr, DIM: tl.constexpr):
    head, dim = tl.program_id(1) * length, tl.arange(0, DIM)
    rows = tl.program_id(0) * TM + tl.arange(0, TM)
    at = (head + rows)[:, None] * DIM + dim[None, :]
    queries = tl.load(q + at)
    top, total = tl.full([TM], -float("inf"), tl.float32), tl.zeros([TM], tl.float32)
    mixed = tl.zeros([TM, DIM], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TM, TN):
        seen = start + tl.arange(0, TN)
        scores = tl.dot(queries, tl.load(k + (head + seen)[None, :] * DIM + dim[:, None])) * (scale * 1.44269504)
        scores = tl.where(seen[None, :] <= rows[:, None], scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        values = tl.load(v + (head + seen)[:, None] * DIM + dim[None, :])
        mixed = tl.dot(weights.to(tl.float16), values, mixed * fade[:, None])
        top, total = higher, total * fade + tl.sum(weights, 1)
    tl.store(out + at, mixed / total[:, None])
    tl.store(log_sums + head + rows, top + tl.log2(total))


@triton.jit
def paged_decode(out, q, k, v, tables, lengths, most_pages, scale, PAGE: tl.constexpr, DIM: tl.constexpr):
    sequence, head, heads = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    slot, dim = tl.arange(0, PAGE), tl.arange(0, DIM)
    own = (sequence * heads + head) * DIM + dim
    query, length = tl.load(q + own).to(tl.float32) * scale, tl.load(lengths + sequence)
    top, total, mixed = -float("inf"), 0.0, tl.zeros([DIM], tl.float32)
    for index in range(tl.cdiv(length, PAGE)):
        page = tl.load(tables + sequence * most_pages + index).to(tl.int64)
        at = ((page * heads + head) * PAGE + slot[:, None]) * DIM + dim[None, :]
        live = index * PAGE + slot < length
        keys = tl.load(k + at, live[:, None], 0, cache_modifier=".cg")
        scores = tl.where(live, tl.sum(keys * query[None, :], 1), -float("inf"))
        higher = tl.maximum(top, tl.max(scores))
        weights, fade = tl.exp(scores - higher), tl.exp(top - higher)
        mixed = mixed * fade + tl.sum(weights[:, None] * tl.load(v + at, live[:, None], 0, cache_modifier=".cg"), 0)
        top, total = higher, total * fade + tl.sum(weights)
    tl.store(out + own, mixed / total)


class Launch(NamedTuple):
    kernel: Any
    grid: tuple[int, ...]
    arguments: list[Any]
    keywords: dict[str, int]


def launches() -> list[Launch]:
    """The same inputs at each call."""
    random = np.random.default_rng(0)

    def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any, **keywords: int) -> Launch:
        return Launch(kernel, grid, list(arguments), keywords)

    def f32(*shape: int) -> Any:
        return random.standard_normal(shape, np.float32)

    def f16(*shape: int) -> Any:
        return f32(*shape).astype(np.float16)

    def bf16(*shape: int) -> Any:
        return triton.reinterpret(tensor((f32(*shape).view(np.uint32) >> 16).astype(np.uint16)), tl.bfloat16)

    def below(limit: int, dtype: str, *shape: int) -> Any:
        return random.integers(0, limit, shape).astype(dtype)

    fp8 = triton.reinterpret(tensor(below(1, "uint8", 4, 2048)), tl.float8e4nv)
    slopes = f16(10, 768), f32(768), f32(768), f16(10, 768)
    weights = below(2**31, "int32", 32, 128), f16(4, 128), below(16, "uint8", 4, 128)
    bytes_and_scales = below(127, "int8", 64, 192), below(127, "int8", 128, 192), f32(64), f32(128)
    cache = f16(12, 2, 32, 128), f16(12, 2, 32, 128), below(12, "int32", 3, 4), np.array([100, 7, 64], np.int32)
    heads = [f16(2, 128, 64) for _ in "qkv"]
    return [
        launch(add, (3,), f32(3001), f32(3001), f32(3001), 3001, BLOCK=1024),
        launch(softmax, (8,), f16(8, 1808), f16(8, 1808), 1808, BLOCK=2048),
        launch(rmsnorm, (4,), *(bf16(4, 4096) for _ in range(4)), bf16(4096), 1e-5, WIDTH=4096, num_warps=8),
        launch(layernorm_backward, (4,), *slopes, f16(10, 768), f16(768), 10, 768, BLOCK=1024),
        launch(dropout, (4,), f32(4000), f32(4000), 4000, 0.25, 1234, BLOCK=1024),
        launch(rope, (6,), f16(6, 8, 128), below(2000, "int64", 6), 13.25, HEADS=8, HALF=64),
        launch(cross_entropy, (4,), f32(4), bf16(4, 5003), bf16(4, 5003), below(5003, "int64", 4), 5003, BLOCK=1024),
        launch(top_p, (3,), f32(3, 512), below(1, "int32", 3), below(1, "int32", 3), f32(3, 512), 0.75, WIDTH=512),
        launch(histogram, (4,), below(1, "int32", 64), below(64, "int32", 2000), 2000, BINS=64, BLOCK=512),
        launch(matvec_int4, (2,), f16(128), f16(256), *weights, 256, 128, GROUP=64, BLOCK=64),
        launch(quantize_fp8, (4,), fp8, f32(4), f32(1), f16(4, 2048), WIDTH=2048),
        launch(
            matmul_f16,
            (2,),
            f16(150, 112),
            f16(150, 112),
            f16(112, 112),
            150,
            112,
            112,
            TM=128,
            TN=128,
            TK=32,
            num_warps=8,
        ),
        launch(matmul_i8, (1, 2), f16(64, 128), *bytes_and_scales, 128, 192, TILE=64, TK=64),
        launch(matmul_split_k, (1, 2, 4), f32(32, 64), f32(32, 192), f32(192, 64), 64, 192, TILE=32, TK=16, SPLIT=4),
        launch(attention, (2, 2), f16(2, 128, 64), f32(2, 128), *heads, 128, 0.125, TM=64, TN=32, DIM=64),
        launch(paged_decode, (3, 2), f16(3, 2, 128), f16(3, 2, 128), *cache, 4, 0.0625, PAGE=32, DIM=128),
    ]
