"""What this machine's processor needs before torch is loaded."""

import os
from functools import cache
from pathlib import Path


@cache
def prefers_numpy_products() -> bool:
    """torch's MKL takes slower kernels on an AMD processor, and NumPy's OpenBLAS does not."""
    if choice := os.environ.get("BINGLI_BLAS"):
        return choice == "numpy"
    return "AuthenticAMD" in _description()


def multiplies_bf16() -> bool:
    """Whether bf16 products are done in hardware, and so beat fp32."""
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(_description().split())


def has_vnni() -> bool:
    """Whether int8 products are summed in 32 bits."""
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(_description().split())


def peak_memory_bytes() -> int:
    """Of this process. getrusage would count that of the process that started it."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _description() -> str:
    try:
        with Path("/proc/cpuinfo").open() as description:
            return description.read(1 << 13)
    except OSError:
        return ""


def openmp_environment() -> dict[str, str]:
    """torch's idle threads would otherwise spin for milliseconds on the cores that those products need."""
    return {"GOMP_SPINCOUNT": "2000"} if prefers_numpy_products() and "OMP_WAIT_POLICY" not in os.environ else {}
