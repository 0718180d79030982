"""The commands for planning, checking and launching a long job."""

import shlex
import sys
from dataclasses import asdict
from itertools import chain
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bingli.cli.flags import AS_FLAGS, Json, Model, Tokens
from bingli.cli.launched import parse_launched_command
from bingli.cli.tables import format_plan
from launch.settings import LaunchSettings, SlurmSettings
from pretrain.settings import PretrainSettings
from runkit import job
from runkit.errors import UserError
from runkit.progress import say
from tokenization.settings import DEFAULT_MODEL

_SUBJECT_WIDTH = 13


def launch(
    *command: Annotated[
        str, Parameter(allow_leading_hyphen=True, help="`pretrain`, `train-embedder` or `run`, and its arguments.")
    ],
    settings: Annotated[LaunchSettings | None, AS_FLAGS] = None,
    slurm: Annotated[bool, Parameter(negative=(), group="Slurm", help="Submit the command as a Slurm job.")] = False,
    dry_run: Annotated[
        bool, Parameter(negative=(), help="Print the command or the Slurm script without running it.")
    ] = False,
    slurm_settings: Annotated[SlurmSettings | None, Parameter(name="*", group="Slurm")] = None,
) -> None:
    """Run `pretrain`, `train-embedder` or a whole recipe on many GPUs, processes or nodes."""
    from launch.local import BINGLI, launch_here
    from launch.slurm import slurm_script, submit

    settings = settings or LaunchSettings()
    launched = parse_launched_command(command)
    if slurm_settings and not slurm:
        flag = min(slurm_settings.model_fields_set).replace("_", "-")
        raise UserError(f"--{flag} has an effect only with --slurm.")
    if slurm:
        script = slurm_script(command, settings, slurm_settings or SlurmSettings())
        if dry_run:
            print(script, end="")
            return
        launched.check_inputs()
        job_id = submit(script)
        say(f"submitted; the log is bingli-{job_id}.log")
        print(job_id)
    elif dry_run:
        print(shlex.join([*BINGLI, *command]))
    else:
        launched.fetch_model()
        outcome = launch_here(command, settings)
        if outcome.code:
            job.exit_with(outcome.message, outcome.code)


def plan(
    tokens: Tokens,
    /,
    *,
    model: Model = DEFAULT_MODEL,
    nproc: Annotated[int, Parameter(help="Number of devices like this one to plan for.")] = 1,
    out: Annotated[Path, Parameter(help="The run's output folder, to check its free disk space.")] = Path(),
    settings: Annotated[PretrainSettings | None, AS_FLAGS] = None,
    json: Json = False,
) -> None:
    """Estimate the time, memory and disk space of a pretraining run."""
    from pretrain.plan import plan as make_plan
    from runkit.files import free_disk_bytes

    if nproc < 1:
        raise UserError("--nproc must be at least 1.")
    estimates = make_plan(tokens, model, settings or PretrainSettings(), nproc)
    estimates["free_disk_bytes"] = free_disk_bytes(out)
    print(dumps(estimates, indent=2) if json else format_plan(estimates))


def doctor(
    *,
    model: Annotated[
        str | None, Parameter(help=f"The model to look for. Default: {DEFAULT_MODEL}, or none with --self-test.")
    ] = None,
    out: Annotated[Path, Parameter(help="The folder that runs will write to, to check its free disk space.")] = Path(),
    self_test: Annotated[
        bool,
        Parameter(
            negative=(),
            help="Also train and predict with random weights on this machine's devices, to check every fast path. "
            "It takes a few minutes, and needs no model or network.",
        ),
    ] = False,
    json: Json = False,
) -> None:
    """Check this machine's devices, optional packages, disk space and access to the model."""
    from bingli.diagnostics.doctor import run_checks
    from bingli.diagnostics.self_test import run_self_test

    # The self-test brings its own models, so it looks for one only if the user names it.
    checks = run_checks(model or (None if self_test else DEFAULT_MODEL), out)
    results = []
    for result in chain(checks, run_self_test() if self_test else ()):
        results.append(result)
        line = f"{result.status:5} {result.subject:{_SUBJECT_WIDTH}} {result.detail}"
        print(line, file=sys.stderr if json else sys.stdout, flush=True)
    if json:
        print(dumps([asdict(result) for result in results], indent=2))
    if failed := [result.subject for result in results if result.status == "FAIL"]:
        raise UserError(f"This machine is not ready: see {' and '.join(failed)} above.")
