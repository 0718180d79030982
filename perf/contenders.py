"""Each contender in a process of its own, so that none inherits another's allocator or thread settings."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from runkit.processor import openmp_environment


def own_process(start: Callable[..., None], arguments: tuple, is_bingli: bool) -> ProcessPoolExecutor:
    """bingli's gets what `import bingli` sets, and a peer's the libraries' defaults."""
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start, arguments)
    with patch.dict(os.environ, openmp_environment() if is_bingli else {}):
        pool.submit(os.getpid).result()
    return pool
