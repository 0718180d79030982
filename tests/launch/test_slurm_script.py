"""The job script, run by bash with stand-ins for Slurm's commands."""

import os
import signal
import subprocess
import time

import pytest

ODD = '病历 "x" it\'s $HOME `id` 100%'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / ODD).mkdir()
    monkeypatch.chdir(tmp_path / ODD)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_JOB_ID", "42")
    command(tmp_path, "scontrol", 'if [ "$1" = show ]; then printf "n1\\nn2\\n"; else echo "$@" > requeued; fi')
    command(tmp_path, "sinfo", "echo gpu:8")
    return tmp_path / ODD


def command(folder, name, body):
    (folder / name).write_text(f"#!/bin/bash\n{body}\n")
    (folder / name).chmod(0o755)


def script(cli, *flags):
    result = cli("launch", "--slurm", "--dry-run", "--nproc", 4, *flags, "pretrain", ODD, "--out", f"{ODD}/out")
    assert result.code == 0, result.err
    return result.out


def test_odd_paths_arrive_intact(cli, folder):
    command(folder.parent, "srun", "printf '%s\\n' \"$@\" > arguments")
    text = script(cli, "--nnodes", 2, "--time", "12:00:00", "--deepspeed", "zero2", "--sbatch=--mem=64G")
    subprocess.run(["bash", "-c", text], cwd="/", check=True)
    arguments = (folder / "arguments").read_text().splitlines()
    assert arguments[-8:] == [
        "--rendezvous",
        "n1:20042",
        "--deepspeed",
        "zero2",
        "pretrain",
        ODD,
        "--out",
        f"{ODD}/out",
    ]
    for directive in ("--nodes=2", "--gres=gpu:4", "--time=12:00:00", "--mem=64G", "--requeue", "--signal=B:USR1@180"):
        assert f"#SBATCH {directive}\n" in text
    assert not (folder / "requeued").exists()


@pytest.mark.parametrize(
    ("number", "code", "requeues"),
    [(signal.SIGUSR1, 75, True), (signal.SIGUSR1, 0, False), (signal.SIGTERM, 143, False)],
)
def test_only_a_warned_and_unfinished_job_requeues(cli, folder, number, code, requeues):
    command(
        folder.parent, "srun", f"trap 'sleep 0.2; exit {code}' USR1 TERM; touch ready; while :; do sleep 0.05; done"
    )
    with subprocess.Popen(["bash", "-c", script(cli)], start_new_session=True, stderr=subprocess.DEVNULL) as job:
        while not (folder / "ready").exists() and job.poll() is None:
            time.sleep(0.05)
        time.sleep(0.1)
        # Slurm warns the shell alone, and cancels everything.
        (os.kill if number == signal.SIGUSR1 else os.killpg)(job.pid, number)
        assert job.wait(30) == code
    assert (folder / "requeued").exists() == requeues


def test_a_cluster_without_gpus_is_not_asked_for_any(cli, folder):
    command(folder.parent, "sinfo", "echo '(null)'")
    assert "--gres" not in script(cli)


def test_a_refusal_is_passed_on(cli, folder, pretraining):
    command(folder.parent, "sbatch", "echo 'invalid partition specified' >&2; exit 1")
    assert cli("launch", "--slurm", "--nproc", 1, *pretraining("out")).refused("invalid partition")
