"""tinygrad's tensors on the emulator."""

from pathlib import Path

import numpy as np
import pytest
from conftest import Python
from tinygrad import Context, Device, Tensor, TinyJit, Variable, dtypes
from tinygrad.runtime.support.elf import elf_loader

import amdc.tinygrad

random = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("target", "instruction"),
    [("gfx90a", "v_mfma"), ("gfx942", "v_mfma"), ("gfx1100", "v_wmma"), ("gfx1201", "v_wmma"), ("gfx1030", None)],
)
def test_a_product_takes_the_tensor_cores(target: str, instruction: str, capsys: pytest.CaptureFixture[str]) -> None:
    a, b = random.integers(-4, 5, (2, 32, 32)).astype(np.float16)
    left, right = (Tensor(array, device=f"AMDC:{target}").realize() for array in (a, b))
    with Context(DEBUG=7):
        product = left.matmul(right, dtype=dtypes.float32).realize()
    listing = capsys.readouterr().out
    assert (product.numpy() == a @ b).all()
    assert "s_endpgm" in listing
    assert [name for name in ("v_mfma", "v_wmma") if name in listing] == [instruction] * bool(instruction)


def test_a_tensor_is_sharded_over_devices() -> None:
    devices = ("AMDC:gfx942", "AMDC:gfx942:1")
    x = random.integers(0, 9, (8, 6)).astype(np.float32)
    sharded = Tensor(x, device=devices[0]).shard(devices, axis=0)
    assert ((sharded.T @ sharded).to(devices[0]).numpy() == x.T @ x).all()
    assert Device[devices[0]].handle is not Device[devices[1]].handle


def test_a_devices_name_comes_before_dev() -> None:
    with Context(DEV="AMDC::gfx803"):
        assert (Device["AMDC:3"].arch, Device["AMDC:gfx90a:xnack-:2"].arch) == ("gfx803", "gfx90a:xnack-")
        assert (Tensor([1, 2], device="AMDC:gfx906") + 1).tolist() == [2, 3]


def test_variables_reach_a_replayed_kernel() -> None:
    total, x = TinyJit(lambda x, length: x[:length].sum().realize()), Tensor(list(range(8))).realize()
    assert [total(x, Variable("length", 1, 8).bind(length)).item() for length in (2, 4, 6, 8)] == [1, 6, 15, 28]


def test_tinygrads_own_driver_can_load_the_code() -> None:
    """Its loader takes the descriptor from the start of `.rodata`, and knows no dynamic relocation."""
    with Context(DEV="NULL::gfx1100"):
        amdc.tinygrad.compile_for("NULL")
        (Tensor.empty(64) + 1).realize()
        code = Device["NULL"].compiler.last
    image, sections, relocations = elf_loader(bytes(code))
    start = {section.name: section.header.sh_addr for section in sections}
    entry = int.from_bytes(image[start[".rodata"] + 16 :][:8], "little", signed=True)
    assert (start[".rodata"] + entry, relocations) == (start[".text"], [])


def test_the_example_imports_the_package_and_its_workers_compile(python: Python) -> None:
    script = """
        import ops_amdc, amdc, tinygrad
        print(amdc.targets()[0], tinygrad.Tensor([1.0, 1.0]).softmax().tolist())
    """
    result = python(script, PYTHONPATH=str(Path(__file__).parents[2] / "examples/tinygrad"), PARALLEL="1")
    assert result.stdout == "gfx803 [0.5, 0.5]\n", result.stderr
