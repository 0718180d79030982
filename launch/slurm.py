"""Write and submit a Slurm job that saves on the scheduler's warning and puts itself back in the queue."""

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from launch.deepspeed_settings import deepspeed_settings
from launch.local import BINGLI
from launch.settings import LaunchSettings, SlurmSettings
from runkit import job
from runkit.errors import UserError

_CORES_PER_GPU = 4
# A job that cannot take one step within its time limit would otherwise requeue for ever.
_MOST_REQUEUES = 200

_SCRIPT = """\
{header}

cd {folder} || exit 1
{meeting}
# The warning and a cancellation reach this shell. Either way the job gets the time to save.
trap 'warned=1; kill -USR1 "$step"' USR1
trap 'cancelled=1' TERM
srun --kill-on-bad-exit=1 --cpus-per-task={cpus} {command} &
step=$!
while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done

if [[ -z $cancelled && ($status == {requeue} || (-n $warned && $status != 0 && $status != {user_error})) ]] &&
    ((${{SLURM_RESTART_COUNT:-0}} < {most_requeues})); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
"""
_MEETING = """\
meeting="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1):$((20000 + SLURM_JOB_ID % 10000))"
"""


def slurm_script(arguments: Sequence[str], settings: LaunchSettings, slurm: SlurmSettings) -> str:
    if settings.node_rank is not None or settings.rendezvous:
        raise UserError("Slurm chooses the nodes. Leave --node-rank and --rendezvous out with --slurm.")
    processes = settings.nproc or slurm.gpus
    if not processes:
        raise UserError("With --slurm, say how many processes each node runs: --nproc N.")
    gpus = slurm.gpus if slurm.gpus is not None else processes if _has_gpus(slurm.partition) else 0
    cpus = slurm.cpus or max(_CORES_PER_GPU * gpus, processes)
    options = {
        "nodes": settings.nnodes,
        "ntasks-per-node": 1,
        "cpus-per-task": cpus,
        "gres": gpus and f"gpu:{gpus}",
        "signal": f"B:USR1@{slurm.warning_seconds}",
        "output": "bingli-%j.log",
        "open-mode": "append",
    }
    command = shlex.join([*BINGLI, "launch", "--nproc", str(processes)])
    if settings.nnodes > 1:
        command += f' --nnodes {settings.nnodes} --rendezvous "$meeting"'
    if settings.deepspeed:
        deepspeed_settings(settings.deepspeed)
        command += f" --deepspeed {shlex.quote(settings.deepspeed)}"
    return _SCRIPT.format(
        header=slurm.script_header(options),
        folder=shlex.quote(str(Path.cwd())),
        meeting=_MEETING if settings.nnodes > 1 else "",
        cpus=cpus,
        command=f"{command} {shlex.join(arguments)}",
        requeue=job.REQUEUE,
        user_error=job.USER_ERROR,
        most_requeues=_MOST_REQUEUES,
    )


def submit(script: str) -> str:
    """The job's id."""
    try:
        result = subprocess.run(["sbatch", "--parsable"], input=script, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        raise UserError(
            "sbatch is not on this machine. Use a Slurm login node, or --dry-run to see the script."
        ) from None
    if result.returncode:
        raise UserError(f"Slurm refused the job: {' '.join(result.stderr.split())}. See the script with --dry-run.")
    return result.stdout.strip().split(";")[0]


def _has_gpus(partition: str | None) -> bool:
    """A login node has none of its own, so Slurm is asked. Where it cannot be, a cluster is taken to have them."""
    command = ["sinfo", "--noheader", "--format=%G", *([f"--partition={partition}"] if partition else [])]
    try:
        return "gpu" in subprocess.run(command, capture_output=True, text=True, check=True, timeout=5).stdout
    except (OSError, subprocess.SubprocessError):
        return True
