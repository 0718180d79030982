"""Run each contender in its own process, so that none inherits another's allocator or thread settings."""

import json
import multiprocessing
import os
import signal
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

from runkit.processor import openmp_environment


def own_process(start: Callable[..., None], arguments: tuple, is_bingli: bool) -> ProcessPoolExecutor:
    """Start a process that calls `start(*arguments)`. Only bingli's gets the environment that `import bingli` sets."""
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start, arguments)
    with patch.dict(os.environ, openmp_environment() if is_bingli else {}):
        pool.submit(os.getpid).result()
    return pool


def end_process(pool: ProcessPoolExecutor) -> None:
    """Kill a contender. An orderly exit would wait for its background threads and compile workers."""
    os.kill(pool.submit(os.getpid).result(), signal.SIGKILL)
    pool.shutdown()


def run_presidio(python: Path, part: str, texts: list[str]) -> dict[str, Any]:
    """Run `presidio_peer.py` with the `python` of an environment that has presidio-analyzer and en_core_web_lg."""
    command = [str(python), "-P", str(Path(__file__).with_name("presidio_peer.py")), part]
    finished = subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(finished.stdout)
