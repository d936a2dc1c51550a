import ctypes
from ctypes import byref, c_void_p

import cupy

fftune = ctypes.CDLL("libfftune.so.0")
fftune.fftune_last_error.restype = ctypes.c_char_p


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(fftune.fftune_last_error().decode())


signal = cupy.random.random((256, 3838), dtype=cupy.float32)
spectrum = cupy.empty((256, 3838 // 2 + 1), dtype=cupy.complex64)
stream = c_void_p(cupy.cuda.get_current_stream().ptr)

plan = c_void_p()
check(fftune.fftune_plan_create(byref(plan), b"r2c f32 3838 batch=256", None, stream))
check(fftune.fftune_plan_execute(plan, c_void_p(signal.data.ptr), c_void_p(spectrum.data.ptr), stream))
fftune.fftune_plan_destroy(plan)
assert cupy.allclose(spectrum, cupy.fft.rfft(signal), atol=1e-2)
