"""amdc as Triton's back end for AMD GPUs, and its emulator as Triton's device. See `enable`."""

from amdc._versions import require

require("triton")

from amdc.triton import _driver, _stages
from amdc.triton._tensors import tensor

__all__ = ["enable", "tensor"]


def enable(*, emulate: str | None = None, llvm_optimizer: bool = True, step_limit: int | None = None) -> None:
    """Makes amdc the back end for what Triton compiles for AMD GPUs from now on.

    With `emulate`, a target such as `gfx942`, launches run on the emulator from now on, and take NumPy arrays or CPU
    tensors. A launch then ends with an error after `step_limit` wave instructions, by default 200 million.
    Without `llvm_optimizer`, amdc takes Triton's IR before LLVM optimises it: it compiles sooner, to slower code.
    """
    if emulate is not None:
        _driver.activate(emulate, step_limit)
    elif step_limit is not None:
        raise ValueError("only the emulator has a step limit: give `emulate` a target")
    _stages.install(llvm_optimizer)
