"""amdc in place of the last stages of Triton's pipeline: LLVM's back end, its assembler and its linker."""

import hashlib
import os
from collections.abc import Callable
from types import FunctionType
from typing import Any

from triton import knobs
from triton._C.libtriton import llvm
from triton.backends.amd.compiler import HIPBackend

import amdc
from amdc import _native

Metadata = dict[str, Any]
Stages = dict[str, Callable[[Any, Metadata], Any]]


def install(llvm_optimizer: bool) -> None:
    other = knobs.runtime.add_stages_inspection_hook
    knobs.runtime.add_stages_inspection_hook = Hook(llvm_optimizer, other.other if isinstance(other, Hook) else other)


class Hook:
    """Triton calls it with the stages, to change them, and without, for what it adds to the keys of the caches."""

    def __init__(self, llvm_optimizer: bool, other: Callable[..., Any] | None) -> None:
        self.llvm_optimizer, self.other = llvm_optimizer, other
        # Builds from a repository share a version.
        build = os.stat(_native.__file__)
        self.key = f"amdc-{amdc.__version__}-{build.st_size}-{build.st_mtime_ns}-{llvm_optimizer}"
        self.hash = hashlib.sha256(self.key.encode()).hexdigest()

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, digest = self.other() if self.other else ("", "")
            return self.key + key, f"{self.hash}{digest}"
        backend, stages, options, *_ = arguments
        if isinstance(backend, HIPBackend):
            self.replace(stages, options)
        # It comes second, so that it sees and may wrap the stages that will run.
        if self.other:
            self.other(*arguments)
        return None

    def replace(self, stages: Stages, options: Any) -> None:
        if knobs.compilation.enable_asan:
            raise ValueError("amdc cannot serve TRITON_ENABLE_ASAN; its emulator checks every access")
        back_end = BackEnd(options, stages["hsaco"])
        stages["amdgcn"], stages["hsaco"] = back_end.make_amdgcn, back_end.make_hsaco
        if not self.llvm_optimizer:
            stages["llir"] = lambda module, metadata: make_unoptimised_llir(module, metadata, options)


class BackEnd:
    """One compilation. Triton wants assembly and then bytes, and amdc makes both at once."""

    def __init__(self, options: Any, assemble: Callable[[str, Metadata], bytes]) -> None:
        self.options, self.assemble = options, assemble
        self.listing, self.binary = "", b""

    def make_amdgcn(self, text: str, metadata: Metadata) -> str:
        code = amdc.compile(
            text,
            self.options.arch,
            name="kernel.llir",
            wave_size=self.options.warp_size,
            contract=self.options.enable_fp_fusion,
            debug_info=not knobs.compilation.disable_line_info,
            listing=True,
        )
        (kernel,) = code.kernels
        metadata["name"] = kernel.name
        self.listing, self.binary = code.listing or "", bytes(code)
        if knobs.amd.dump_amdgcn:
            print(self.listing)
        return self.listing

    def make_hsaco(self, assembly: str, metadata: Metadata) -> bytes:
        # TRITON_KERNEL_OVERRIDE may have put the user's own assembly in its place.
        return self.binary if assembly == self.listing else self.assemble(assembly, metadata)


class LLVMWithoutOptimiser:
    def __getattr__(self, name: str) -> Any:
        return getattr(llvm, name)

    def optimize_module(self, *_arguments: object, **_keywords: object) -> None:
        pass


# Triton has no switch that turns off its optimiser alone. This is its stage, with another `llvm` for no one else.
make_unoptimised_llir = FunctionType(
    HIPBackend.make_llir.__code__, HIPBackend.make_llir.__globals__ | {"llvm": LLVMWithoutOptimiser()}
)
