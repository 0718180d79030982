"""Detect CPU features and measure memory use. This module does not import torch, so it can run before torch loads."""

import os
from functools import cache
from pathlib import Path

# /proc/cpuinfo repeats itself for every core. This is enough for the first.
_CPU_INFO_CHARACTERS = 8192


@cache
def prefers_numpy_matmul() -> bool:
    """Return whether to multiply matrices with NumPy in place of torch. BINGLI_BLAS overrides the detection.

    On an AMD CPU, torch's MKL selects slower kernels, and NumPy's OpenBLAS does not.
    """
    if choice := os.environ.get("BINGLI_BLAS"):
        return choice == "numpy"
    return "AuthenticAMD" in _read_cpu_info()


def openmp_environment() -> dict[str, str]:
    """Return the OpenMP environment variables to set before torch is imported.

    By default, torch's idle threads spin for milliseconds on the cores that NumPy's matrix multiplications need.
    """
    if prefers_numpy_matmul() and "OMP_WAIT_POLICY" not in os.environ:
        return {"GOMP_SPINCOUNT": "2000"}
    return {}


def has_native_bf16() -> bool:
    """Return whether the CPU multiplies bf16 in hardware, which makes bf16 faster than fp32."""
    return _has_any_flag("avx512_bf16", "amx_bf16")


def has_vnni() -> bool:
    """Return whether the CPU has VNNI instructions, which accumulate int8 products in 32 bits."""
    return _has_any_flag("avx512_vnni", "avx_vnni")


def peak_memory_bytes() -> int:
    """Return the peak resident memory of this process.

    `resource.getrusage` is not used, because it includes the peak of the process that started this one.
    """
    status = Path("/proc/self/status").read_text()
    kibibytes = status.partition("VmHWM:")[2].split()[0]
    return 1024 * int(kibibytes)


def _has_any_flag(*flags: str) -> bool:
    cpu_flags = _read_cpu_info().split()
    return any(flag in cpu_flags for flag in flags)


def _read_cpu_info() -> str:
    try:
        with Path("/proc/cpuinfo").open() as stream:
            return stream.read(_CPU_INFO_CHARACTERS)
    except OSError:
        return ""
