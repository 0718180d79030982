"""`doctor --self-test`: run each check in a process of its own, so that a crash or a hang fails only that check."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bingli.diagnostics.result import CheckResult
from runkit import job
from runkit.parallel import usable_cores

# These are small, so several run at once.
SHARED_CHECKS = ("encoders", "attention", "precision", "compile", "resume", "ddp", "zero", "finetune")
# These need a whole device.
EXCLUSIVE_CHECKS = ("micro-batches", "speed")

_MAX_PROCESSES = 4
_TIMEOUT_SECONDS = 280


def run_self_test(names: Sequence[str] = (*SHARED_CHECKS, *EXCLUSIVE_CHECKS)) -> Iterator[CheckResult]:
    """Yield the result of each check in `names`."""
    num_processes = min(usable_cores(), _MAX_PROCESSES)
    run_shared = partial(_run_check, num_threads=usable_cores() // num_processes)
    with ThreadPoolExecutor(num_processes) as threads:
        yield from threads.map(run_shared, [name for name in names if name in SHARED_CHECKS])
    yield from (_run_check(name) for name in names if name in EXCLUSIVE_CHECKS)


def _run_check(name: str, num_threads: int | None = None) -> CheckResult:
    environment = job.environment_outside_job() | {"HF_HUB_OFFLINE": "1"}
    if num_threads:
        environment["OMP_NUM_THREADS"] = str(num_threads)
    with tempfile.TemporaryDirectory(prefix="bingli-") as folder:
        result_file = Path(folder) / "result.json"
        command = [sys.executable, "-P", "-m", "bingli.diagnostics.checks", name, str(result_file)]
        try:
            process = subprocess.run(
                command, env=environment, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return CheckResult("FAIL", name, f"did not finish in {_TIMEOUT_SECONDS} seconds")
        if process.returncode == 0 and result_file.exists():
            return CheckResult(**json.loads(result_file.read_text()))
    return CheckResult("FAIL", name, _describe_crash(process))


def _describe_crash(process: subprocess.CompletedProcess[str]) -> str:
    if process.returncode < 0:
        return f"was killed by {signal.Signals(-process.returncode).name}"
    last_lines = process.stderr.strip().splitlines()[-1:]
    return f"crashed with exit code {process.returncode}: {''.join(last_lines)}"
