"""Run one check and write its result: python -m bingli.diagnostics.checks NAME RESULT_FILE"""

import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from bingli.diagnostics.checks import kernels, speed, tagging, training
from bingli.diagnostics.result import CheckFailed, CheckResult, CheckSkipped
from runkit.errors import first_line
from runkit.files import write_json
from runkit.job import on_parent_exit


def run_check(name: str, folder: Path) -> CheckResult:
    """Run a check in this process, with `folder` for its files."""
    checks: dict[str, Callable[[], str | CheckResult]] = {
        "encoders": kernels.check_encoders,
        "attention": kernels.check_attention,
        "precision": kernels.check_precisions,
        "compile": kernels.check_compile,
        "resume": partial(training.check_resume, folder),
        "ddp": partial(training.check_ddp, folder),
        "zero": partial(training.check_zero, folder),
        "finetune": partial(tagging.check_finetuning, folder),
        "micro-batches": partial(training.check_micro_batches, folder),
        "speed": partial(speed.measure_speed, folder),
    }
    try:
        outcome = checks[name]()
    except CheckSkipped as reason:
        return CheckResult("note", name, f"skipped: {reason}")
    except CheckFailed as failure:
        return CheckResult("FAIL", name, str(failure))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        return CheckResult("FAIL", name, f"{type(error).__name__} at {where}: {first_line(error)}")
    return outcome if isinstance(outcome, CheckResult) else CheckResult("ok", name, outcome)


if __name__ == "__main__":
    on_parent_exit(os.getppid(), lambda: os._exit(1))
    check_name, result_file = sys.argv[1], Path(sys.argv[2])
    write_json(result_file, asdict(run_check(check_name, result_file.parent)))
    # An orderly exit would take seconds, and wait for background threads.
    os._exit(0)
