"""Write and submit a Slurm job script. Shortly before its time limit, the job saves and requeues itself."""

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from launch.local import BINGLI
from launch.settings import LaunchSettings, SlurmSettings
from pretrain.distributed.deepspeed_config import load_deepspeed_config
from runkit import job
from runkit.errors import UserError

_CORES_PER_GPU = 4
# Without a limit, a job that cannot finish one step within its time limit would requeue forever.
_MAX_REQUEUES = 200

_SCRIPT_TEMPLATE = """\
{header}

cd {folder} || exit 1
{set_rendezvous}
# Slurm signals this shell: USR1 before the time limit, TERM on cancellation. In both cases the job gets time to save.
warned=0 cancelled=0
trap 'warned=1; kill -USR1 "$step"' USR1
trap 'cancelled=1' TERM
srun --kill-on-bad-exit=1 --cpus-per-task={cpus} {command} &
step=$!
# A signal interrupts `wait`, so repeat it until srun has exited.
while wait "$step"; status=$?; kill -0 "$step" 2>/dev/null; do :; done

# Requeue a job that the time limit stopped, unless it finished or had a user error. Also requeue one whose tasks got
# TERM while this shell did not, which is pre-emption with a grace time. Never requeue a cancelled job.
stopped=$((status == {requeue} || status == {stopped} || (warned && status != 0 && status != {user_error})))
if ((stopped && !cancelled)) &&
    ((${{SLURM_RESTART_COUNT:-0}} < {max_requeues})); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
"""
# The job's first node, and a port that depends on the job id, so that two jobs on one node use different ports.
_SET_RENDEZVOUS = """\
rendezvous="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1):$((20000 + SLURM_JOB_ID % 10000))"
"""


def slurm_script(arguments: Sequence[str], settings: LaunchSettings, slurm: SlurmSettings) -> str:
    """Return an sbatch script that runs `bingli launch ARGUMENTS` once on every node of the job."""
    if settings.node_rank is not None or settings.rendezvous:
        raise UserError("Slurm chooses the nodes. Leave --node-rank and --rendezvous out with --slurm.")
    num_processes = settings.nproc or slurm.gpus
    if not num_processes:
        raise UserError("With --slurm, give the number of processes per node: --nproc N.")
    num_gpus = slurm.gpus
    if num_gpus is None:
        num_gpus = num_processes if _cluster_has_gpus(slurm.partition) else 0
    num_cpus = slurm.cpus or max(_CORES_PER_GPU * num_gpus, num_processes)

    job_options = {
        "nodes": settings.nnodes,
        # The one task is the launcher, which starts the node's processes.
        "ntasks-per-node": 1,
        "cpus-per-task": num_cpus,
        "gres": f"gpu:{num_gpus}" if num_gpus else None,
        # "B:" sends the signal to the batch shell only.
        "signal": f"B:USR1@{slurm.warning_seconds}",
        "output": "bingli-%j.log",
        "open-mode": "append",
    }
    return _SCRIPT_TEMPLATE.format(
        header=slurm.script_header(job_options),
        folder=shlex.quote(str(Path.cwd())),
        set_rendezvous=_SET_RENDEZVOUS if settings.nnodes > 1 else "",
        cpus=num_cpus,
        command=_node_command(arguments, settings, num_processes),
        requeue=job.EXIT_REQUEUE,
        stopped=job.STOPPED,
        user_error=job.USER_ERROR,
        max_requeues=_MAX_REQUEUES,
    )


def submit(script: str) -> str:
    """Submit a job script with sbatch, and return the job's id."""
    try:
        result = subprocess.run(["sbatch", "--parsable"], input=script, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        raise UserError(
            "sbatch was not found on this machine. Use a Slurm login node, or --dry-run to see the script."
        ) from None
    if result.returncode:
        reason = " ".join(result.stderr.split())
        raise UserError(f"Slurm refused the job: {reason}. See the script with --dry-run.")
    # sbatch prints JOB_ID or JOB_ID;CLUSTER.
    return result.stdout.strip().split(";")[0]


def _node_command(arguments: Sequence[str], settings: LaunchSettings, num_processes: int) -> str:
    """Return the shell command that srun starts on every node."""
    command = shlex.join([*BINGLI, "launch", "--nproc", str(num_processes)])
    if settings.nnodes > 1:
        command += f' --nnodes {settings.nnodes} --rendezvous "$rendezvous"'
    if settings.deepspeed:
        load_deepspeed_config(settings.deepspeed)  # Only to report an invalid file before the job waits in the queue.
        command += f" --deepspeed {shlex.quote(settings.deepspeed)}"
    return f"{command} {shlex.join(arguments)}"


def _cluster_has_gpus(partition: str | None) -> bool:
    """Ask Slurm, because a login node has no GPUs itself. If Slurm does not answer, assume that there are GPUs."""
    command = ["sinfo", "--noheader", "--format=%G"]
    if partition:
        command.append(f"--partition={partition}")
    try:
        result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=5)
    except (OSError, subprocess.SubprocessError):
        return True
    return "gpu" in result.stdout
