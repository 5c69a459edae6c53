"""Triton's own launches, on the emulator."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.tools.tensor_descriptor import TensorDescriptor

import amdc.triton

random = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def emulator(tmp_path: Path) -> Iterator[None]:
    with triton.knobs.cache.scope(), triton.knobs.runtime.scope():
        triton.knobs.cache.dir = str(tmp_path)
        amdc.triton.enable(emulate="gfx942")
        yield


@triton.jit
def add(out, x, y, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + at, at < count) + tl.load(y + at, at < count)
    tl.store(out + at, total, at < count)


@triton.jit
def matmul(c, a, b, depth, TILE: tl.constexpr):
    side = tl.arange(0, TILE)
    total = tl.zeros([TILE, TILE], tl.float32)
    for done in range(0, depth, TILE):
        left = tl.load(a + side[:, None] * depth + done + side[None, :])
        total = tl.dot(left, tl.load(b + (done + side[:, None]) * TILE + side[None, :]), total)
    tl.store(c + side[:, None] * TILE + side[None, :], tl.exp(total / 64))


@pytest.mark.parametrize("llvm_optimizer", [True, False])
@pytest.mark.parametrize("target", ["gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_a_matrix_product_matches_numpy(target: str, llvm_optimizer: bool) -> None:
    amdc.triton.enable(emulate=target, llvm_optimizer=llvm_optimizer)
    a, b = (random.integers(-4, 5, shape).astype(np.float16) for shape in [(32, 96), (96, 32)])
    c = np.zeros((32, 32), np.float32)
    compiled = matmul[(1,)](c, a, b, 96, TILE=32)
    np.testing.assert_allclose(c, np.exp(a.astype(float) @ b / 64), rtol=1e-5)
    assert ("v_mfma" if target.startswith("gfx9") else "v_wmma") in compiled.asm["amdgcn"]
    # Only LLVM's optimiser adds this.
    assert ("local_unnamed_addr #" in compiled.asm["llir"].split("amdgpu_kernel")[1].split("\n")[0]) == llvm_optimizer


def test_the_code_is_amdcs_and_obeys_fp_fusion() -> None:
    @triton.jit
    def square_less(out, x, y):
        tl.store(out, x * x - y)

    out, x = np.zeros(1, np.float32), 1 + 2**-12
    for fusion, wanted in [(True, 2**-24), (False, 0)]:
        compiled = square_less[(1,)](out, x, 1 + 2**-11, enable_fp_fusion=fusion)
        assert out[0] == wanted
    own = amdc.compile(compiled.asm["llir"], "gfx942", name="kernel.llir", debug_info=True)
    assert compiled.asm["hsaco"] == bytes(own)


def test_it_compiles_for_a_gpu_that_is_not_here() -> None:
    signature = {"out": "*fp32", "x": "*fp32", "y": "*fp32", "count": "i32", "BLOCK": "constexpr"}
    source = triton.compiler.ASTSource(add, signature, {"BLOCK": 64})
    compiled = triton.compile(source, target=GPUTarget("hip", "gfx90a", 64))
    assert (compiled.name, amdc.CodeObject(compiled.asm["hsaco"]).target) == ("add", "gfx90a")


def test_views_keep_their_overlap_and_their_alignment() -> None:
    @triton.jit
    def store_then_load(first, second):
        tl.store(first + 2, 7.0)
        tl.debug_barrier()
        tl.store(second + 1, tl.load(second, volatile=True) + 1)

    values = np.zeros(6, np.float32)
    store_then_load[(1,)](values[1:4], values[3:], num_warps=1)
    assert values.tolist() == [0, 0, 0, 7, 8, 0]


def test_a_read_only_array_can_only_be_read() -> None:
    x, out = np.arange(100, dtype=np.int32), np.zeros(100, np.int32)
    x.flags.writeable = False
    add[(2,)](out, x, y=x, count=100, BLOCK=64)
    assert (out == 2 * x).all()
    with pytest.raises(ValueError, match="read-only"):
        add[(2,)](x, out, out, 100, BLOCK=64)


def test_a_stray_access_is_reported_at_its_line() -> None:
    x = np.zeros(100, np.float32)
    with pytest.raises(amdc.Error) as raised:
        add[(2,)](np.zeros(99, np.float32), x, x, 100, BLOCK=64)
    lines, first = inspect.getsourcelines(add.fn)
    assert raised.value.file == __file__
    assert "tl.store" in lines[raised.value.line - first]


def test_every_kind_of_argument_arrives() -> None:
    @triton.jit
    def gather(out, pair, nothing, flag, wide, half: tl.float16, bits, tile):
        tl.store(out, tl.load(pair[0]) + pair[1] + flag + (wide >> 40) + half + tl.load(bits))
        tl.store(out + 1, tl.sum(tile.load([2, 0])))

    out, table = np.zeros(2, np.float32), np.arange(16, dtype=np.float32).reshape(4, 4)
    bits = triton.reinterpret(amdc.triton.tensor(np.uint16([0x4200])), tl.bfloat16)
    tile = TensorDescriptor.from_tensor(amdc.triton.tensor(table), [2, 4])
    gather[(1,)](out, (np.float32([2]), 4), None, True, 8 << 40, 0.5, bits, tile)
    assert out.tolist() == [2 + 4 + 1 + 8 + 0.5 + 32, table[2:].sum()]


def test_the_autotuner_picks_by_modelled_cycles() -> None:
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (2, 256, 8)]

    @triton.autotune(configs, key=["count"], reset_to_zero=["total"], restore_value=["x"])
    @triton.jit
    def double_and_sum(total, x, count, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        doubled = 2 * tl.load(x + at)
        tl.store(x + at, doubled)
        tl.atomic_add(total, tl.sum(doubled))

    total, x = np.zeros(1, np.int32), np.ones(512, np.int32)
    double_and_sum[lambda meta: (512 // meta["BLOCK"],)](total, x, 512)
    assert (double_and_sum.best_config.kwargs, total[0], x.max()) == ({"BLOCK": 256}, 1024, 2)


def test_an_earlier_hook_still_runs() -> None:
    seen = []
    triton.knobs.runtime.add_stages_inspection_hook = lambda *given: seen.append(given[1]) if given else ("key", "1")
    amdc.triton.enable()
    amdc.triton.enable()
    x = np.ones(4, np.float32)
    add[(1,)](x, x, x, 4, BLOCK=4)
    assert x.tolist() == [2] * 4 and len(seen) == 1
