"""Keep freed memory in the process while a model runs on a CPU."""

import ctypes
import gc
import platform

import torch

# Parameters of `mallopt`, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the operating system. This does nothing when there is a GPU.

    By default glibc unmaps each large tensor when it is freed, so every step pays page faults for gigabytes.
    The cost is that the process stays at its peak size.
    """
    if platform.libc_ver()[0] == "glibc" and not torch.cuda.is_available():
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


def release_freed_memory() -> None:
    """Hand back the memory that this process has freed, so that another process can use its device."""
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    elif platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
