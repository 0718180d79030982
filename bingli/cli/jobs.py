"""The commands for planning, checking and launching a long job."""

import shlex
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from bingli.cli import stages
from bingli.cli.flags import SPREAD, Json, Model, Tokens
from launch.settings import LaunchSettings, SlurmSettings
from pretrain.settings import PretrainSettings
from runkit import job
from runkit.errors import UserError
from runkit.progress import duration, say
from tokenization.settings import DEFAULT_MODEL


def launch(
    *command: Annotated[str, Parameter(allow_leading_hyphen=True, help="`pretrain` and its arguments.")],
    settings: Annotated[LaunchSettings | None, SPREAD] = None,
    slurm: Annotated[bool, Parameter(negative=(), group="Slurm", help="Submit it as a Slurm job.")] = False,
    dry_run: Annotated[bool, Parameter(negative=(), help="Print what would run, and run nothing.")] = False,
    slurm_settings: Annotated[SlurmSettings | None, Parameter(name="*", group="Slurm")] = None,
) -> None:
    """Run `pretrain` on many GPUs, processes or nodes."""
    from launch.local import BINGLI, launch_here
    from launch.slurm import slurm_script, submit

    settings = settings or LaunchSettings()
    tokens, model = _check_pretrain(command)
    if slurm_settings and not slurm:
        raise UserError(f"--{min(slurm_settings.model_fields_set).replace('_', '-')} has an effect only with --slurm.")
    if slurm:
        script = slurm_script(command, settings, slurm_settings or SlurmSettings())
        if dry_run:
            print(script, end="")
            return
        _check_inputs(tokens, model)
        number = submit(script)
        say(f"submitted; the log is bingli-{number}.log")
        print(number)
    elif dry_run:
        print(shlex.join([*BINGLI, *command]))
    else:
        _check_inputs(tokens, model)
        outcome = launch_here(command, settings)
        if outcome.code:
            job.leave(outcome.message, outcome.code)


def _check_pretrain(command: tuple[str, ...]) -> tuple[Path, str]:
    if command[:1] != ("pretrain",):
        found = f"'{command[0]}' is not a flag of `launch`, nor `pretrain`" if command else "The command is missing"
        raise UserError(f"{found}. Write: bingli launch --nproc 2 pretrain TOKENS --out DIR")
    parser = App(default_command=stages.pretrain)
    _, bound, _ = parser.parse_args(command[1:], exit_on_error=False, print_error=False)
    bound.apply_defaults()
    return bound.arguments["tokens"], bound.arguments["model"]


def _check_inputs(tokens: Path, model: str) -> None:
    """Before any queueing. This also downloads the model once, on the node most likely to have a network."""
    from runkit.manifest import open_finished
    from tokenization.hub import find_model
    from tokenization.shards import TOKENS

    open_finished(tokens, TOKENS)
    find_model(model)


def plan(
    tokens: Tokens,
    /,
    *,
    model: Model = DEFAULT_MODEL,
    nproc: Annotated[int, Parameter(help="Devices like this one to plan for.")] = 1,
    out: Annotated[Path, Parameter(help="Where the run would write, to check the room there.")] = Path(),
    settings: Annotated[PretrainSettings | None, SPREAD] = None,
    json: Json = False,
) -> None:
    """Say how long a pretraining run will take, and how much memory."""
    from pretrain.plan import plan as make_plan
    from runkit.files import free_disk_bytes

    if nproc < 1:
        raise UserError("--nproc must be at least 1.")
    figures = make_plan(tokens, model, settings or PretrainSettings(), nproc) | {
        "free_disk_bytes": free_disk_bytes(out)
    }
    if json:
        print(dumps(figures, indent=2))
        return
    size = {name.removesuffix("_bytes"): f"{value / 1e9:,.2f} GB" for name, value in figures.items() if "bytes" in name}
    print(f"tokens   {figures['tokens']:,} in all, from a corpus of {figures['corpus_tokens']:,}")
    print(f"steps    {figures['steps']:,}, in micro-batches of {figures['micro_batch_size']} row(s)")
    print(f"devices  {nproc} x {figures['device']}, {figures['precision']}, {figures['parameters']:,} parameters")
    print(f"memory   about {size['memory']} for each process, of {size['free_memory']} free")
    print(f"disk     up to {size['disk']}, of {size['free_disk']} free")
    scaling = ", if each process has a device like this one to itself" if nproc > 1 else ""
    print(f"time     about {duration(figures['seconds'])} at {figures['tokens_per_second']:,.0f} tokens/s{scaling}")


def doctor(
    *,
    model: Model = DEFAULT_MODEL,
    out: Annotated[Path, Parameter(help="Where runs will write, to check the room there.")] = Path(),
) -> None:
    """Check this machine's devices, extras, disk space and access to the model."""
    from bingli.diagnostics.doctor import examine

    failed = []
    for verdict, subject, detail in examine(model, out):
        print(f"{verdict:5} {subject:10} {detail}", flush=True)
        if verdict == "FAIL":
            failed.append(subject)
    if failed:
        raise UserError(f"This machine is not ready: see {' and '.join(failed)} above.")
