"""Compiling, devices, buffers and launches."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import amdc

SCALE = """kernel scale(values: ptr.global, factor: f32) {
  store values[global_id x], (load.f32 values[global_id x]) * factor
}"""
ECHO = "param T = i32\nkernel echo(out: ptr.global, value: T) { store out, value }"
LLVM = """define amdgpu_kernel void @one(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}"""
ENDLESS = """define amdgpu_kernel void @endless(ptr addrspace(1) %out) {
  br label %again
again:
  %count = phi i32 [1, %0], [%next, %again]
  store volatile i32 %count, ptr addrspace(1) %out
  %next = add i32 %count, 1
  br label %again
}"""
STEP_LIMIT = 200_000_000


@pytest.fixture(params=["emulator", "interpreter"])
def device(request: pytest.FixtureRequest) -> amdc.Device:
    return getattr(amdc.Device, request.param)("gfx942")


def echo(ty: str, value: object) -> bytes:
    device = amdc.Device.emulator("gfx1100")
    kernel = amdc.Jit(device).kernel(amdc.Program(ECHO, parameters={"T": ty}), "echo")
    out = device.allocate(kernel.info.arguments[1].size)
    kernel.launch(1, 1, out, value)
    return bytes(out)


@pytest.mark.parametrize("text", [SCALE, LLVM, LLVM.encode()])
def test_either_ir_compiles(text: str | bytes) -> None:
    code = amdc.compile(text, target="gfx1201", wave_size=64, group_size=(8, 2))
    (kernel,) = code.kernels
    assert (code.target, kernel.wave_size, kernel.group_size) == ("gfx1201", 64, (8, 2, 1))
    assert kernel.arguments[0].kind == "pointer" and kernel.vgprs > 0
    assert "s_endpgm" in code.listing
    assert code.listing == amdc.compile(text, "gfx1201", wave_size=64, group_size=(8, 2), listing=True).listing
    assert amdc.CodeObject(bytes(code)).kernels[0].vgprs == kernel.vgprs


def test_an_error_has_its_file_line_and_cause() -> None:
    with pytest.raises(amdc.Error) as raised:
        amdc.compile("kernel k(out: ptr.global) {\n  store ott, i32(1)\n}", name="bad.ir")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.file, error.line, error.column) == ("bad.ir", 2, 9)
        assert str(error) == f"bad.ir:2:9: {error.message}; {error.help}"
        assert "store ott" in error.report


def test_wrong_calls_are_refused() -> None:
    for wrong in ({"target": "gfx1"}, {"wave_sise": 32}, {"wave_size": 48}, {"parameters": {"n": 1}}):
        with pytest.raises(amdc.Error):
            amdc.compile(SCALE, **wrong)
    with pytest.raises(amdc.Error):
        amdc.CodeObject(b"\x7fELF")
    with pytest.raises(TypeError, match="read already"):
        amdc.compile(amdc.Program(ECHO), parameters={"T": "f32"})


def test_arrays_go_there_and_back(device: amdc.Device) -> None:
    values = device.upload(np.arange(6, dtype=np.float32).reshape(2, 3))
    cost = amdc.Jit(device).kernel(SCALE, "scale").measure((4,), 64, amdc.Arg.at(values, 8), 10)
    values.write(np.float32(7))
    assert values.read(np.empty(6, np.float32)).tolist() == [7, 1, 20, 30, 40, 50]
    assert cost.instructions > 0 and len(values) == 24
    assert bytes(device.upload(np.empty((0, 2)))) == b""


def test_arrays_that_are_not_plain_bytes_are_refused(device: amdc.Device) -> None:
    buffer = device.allocate(16)
    with pytest.raises(ValueError, match="contiguous"):
        buffer.write(np.zeros(4, np.float32)[::2])
    with pytest.raises(TypeError, match="objects"):
        buffer.read(np.empty(2, object))
    with pytest.raises(TypeError, match="read-only"):
        buffer.read(bytes(16))
    with pytest.raises(amdc.Error, match="overrun"):
        buffer.read(bytearray(16), 1)


@pytest.mark.parametrize(
    ("ty", "value", "wanted"),
    [
        ("i8", -128, np.int8(-128)),
        ("i32", 2**32 - 1, np.int32(-1)),
        ("i64", -2, np.int64(-2)),
        ("f16", 0.1, np.float16(0.1)),
        ("f32", 3, np.float32(3)),
        ("f64", 0.1, np.float64(0.1)),
        ("f32x2", np.float32([1, 2]), np.float32([1, 2])),
        ("i16", b"ab", np.frombuffer(b"ab", np.int16)),
    ],
)
def test_a_value_takes_its_parameters_type(ty: str, value: object, wanted: np.ndarray) -> None:
    assert echo(ty, value) == wanted.tobytes()


@pytest.mark.parametrize(
    ("ty", "value", "exception"),
    [
        ("i8", 256, OverflowError),
        ("i32", -(2**31) - 1, OverflowError),
        ("i64", 2**200, OverflowError),
        ("i32", 1.0, TypeError),
        ("i32", np.float32(1), TypeError),
        ("f32", np.int32(1), TypeError),
        ("f32x2", 1.0, TypeError),
        ("f32", "1", TypeError),
        ("i32", np.int64(1), amdc.Error),
    ],
)
def test_a_value_that_does_not_fit_is_refused(ty: str, value: object, exception: type[Exception]) -> None:
    with pytest.raises(exception, match="argument 1 of `echo`"):
        echo(ty, value)


def test_a_launch_is_checked(device: amdc.Device) -> None:
    scale, values = amdc.Jit(device).kernel(SCALE, "scale", debug_info=True), device.allocate(8)
    with pytest.raises(TypeError, match="Device.upload"):
        scale.launch(2, 64, np.zeros(2, np.float32), 1)
    with pytest.raises(TypeError, match="no GPU"):
        scale.launch(2, 64, SimpleNamespace(__cuda_array_interface__={"data": (4096, False)}), 1)
    with pytest.raises(amdc.Error, match="takes 2 arguments, not 3"):
        scale.launch(2, 64, values, 1, 2)
    with pytest.raises(amdc.Error) as stray:
        scale.launch(3, 64, values, 1)
    assert (stray.value.file, stray.value.line) == ("<text>", 2)


def test_ctrl_c_stops_a_launch_and_the_device_lives_on(device: amdc.Device) -> None:
    jit, out = amdc.Jit(device), device.allocate(4)
    endless = jit.kernel(ENDLESS, "endless")
    out.write(bytes(4))
    device.set_step_limit(STEP_LIMIT)
    # A shell's background job inherits a SIGINT that is ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # That this thread gets to send it shows that the launch has released the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        endless.launch(1, 1, out)
    # Had it run on to the step limit, it would have counted to millions more.
    assert 0 < int.from_bytes(bytes(out), "little") < STEP_LIMIT // 20
    jit.kernel(LLVM, "one").launch(1, 1, out)
    assert bytes(out) == b"\1\0\0\0"


def test_threads_share_a_device(device: amdc.Device) -> None:
    jit = amdc.Jit(device)

    def scaled(factor: int) -> float:
        values = device.upload(np.ones(4096, np.float32))
        jit.kernel(SCALE, "scale").launch(4096, 64, values, factor)
        return values.read(np.empty(4096, np.float32)).mean()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scaled, range(16))) == list(range(16))
