"""The Slurm job script, run by bash with fake Slurm commands."""

import os
import shutil
import signal
import subprocess
import time

import pytest

ODD_NAME = '病历 "x" it\'s $HOME `id` 100%'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder. Its parent is on PATH, and holds the fake commands."""
    (tmp_path / ODD_NAME).mkdir()
    monkeypatch.chdir(tmp_path / ODD_NAME)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_JOB_ID", "42")
    write_fake_command(
        tmp_path, "scontrol", 'if [ "$1" = show ]; then printf "n1\\nn2\\n"; else echo "$@" > requeued; fi'
    )
    write_fake_command(tmp_path, "sinfo", "echo gpu:8")
    return tmp_path / ODD_NAME


def write_fake_command(folder, name, body):
    (folder / name).write_text(f"#!/bin/bash\n{body}\n")
    (folder / name).chmod(0o755)


def job_script(cli, *flags):
    result = cli(
        "launch", "--slurm", "--dry-run", "--nproc", 4, *flags, "pretrain", ODD_NAME, "--out", f"{ODD_NAME}/out"
    )
    assert result.code == 0, result.err
    return result.out


def test_odd_paths_arrive_intact(cli, folder):
    write_fake_command(folder.parent, "srun", "printf '%s\\n' \"$@\" > arguments")
    script = job_script(cli, "--nnodes", 2, "--time", "12:00:00", "--deepspeed", "zero2", "--sbatch=--mem=64G")
    subprocess.run(["bash", "-c", script], cwd="/", check=True)
    arguments = (folder / "arguments").read_text().splitlines()
    assert arguments[-8:-4] == ["--rendezvous", "n1:20042", "--deepspeed", "zero2"]
    assert arguments[-4:] == ["pretrain", ODD_NAME, "--out", f"{ODD_NAME}/out"]
    for directive in ("--nodes=2", "--gres=gpu:4", "--time=12:00:00", "--mem=64G", "--requeue", "--signal=B:USR1@180"):
        assert f"#SBATCH {directive}\n" in script
    assert not (folder / "requeued").exists()


@pytest.mark.parametrize(
    ("signal_number", "exit_code", "requeues"),
    [(signal.SIGUSR1, 75, True), (signal.SIGUSR1, 0, False), (signal.SIGTERM, 143, False)],
)
def test_only_a_warned_and_unfinished_job_requeues(cli, folder, signal_number, exit_code, requeues):
    exit_on_signal = f"trap 'sleep 0.2; exit {exit_code}' USR1 TERM; touch ready; while :; do sleep 0.05; done"
    write_fake_command(folder.parent, "srun", exit_on_signal)
    with subprocess.Popen(["bash", "-c", job_script(cli)], start_new_session=True, stderr=subprocess.DEVNULL) as job:
        while not (folder / "ready").exists() and job.poll() is None:
            time.sleep(0.05)
        time.sleep(0.1)
        # Slurm sends its warning only to the shell, and a cancellation to every process.
        if signal_number == signal.SIGUSR1:
            os.kill(job.pid, signal_number)
        else:
            os.killpg(job.pid, signal_number)
        assert job.wait(30) == exit_code
    assert (folder / "requeued").exists() == requeues


def test_a_job_whose_tasks_were_pre_empted_requeues(cli, folder):
    """With a grace time, Slurm sends SIGTERM to the tasks and not to the job's shell."""
    write_fake_command(folder.parent, "srun", "exit 143")
    assert subprocess.run(["bash", "-c", job_script(cli)]).returncode == 143
    assert (folder / "requeued").read_text() == "requeue 42\n"


@pytest.mark.parametrize(("restarts", "requeues"), [(199, True), (200, False)])
def test_a_job_does_not_requeue_forever(cli, folder, monkeypatch, restarts, requeues):
    write_fake_command(folder.parent, "srun", "exit 75")
    monkeypatch.setenv("SLURM_RESTART_COUNT", str(restarts))
    assert subprocess.run(["bash", "-c", job_script(cli)]).returncode == 75
    assert (folder / "requeued").exists() == requeues


def test_a_cluster_without_gpus_is_not_asked_for_any(cli, folder):
    write_fake_command(folder.parent, "sinfo", "echo '(null)'")
    assert "--gres" not in job_script(cli)


def test_an_sbatch_error_is_shown_to_the_user(cli, folder, pretrain_arguments):
    write_fake_command(folder.parent, "sbatch", "echo 'invalid partition specified' >&2; exit 1")
    assert cli("launch", "--slurm", "--nproc", 1, *pretrain_arguments("out")).refused("invalid partition")


def test_a_pickled_model_is_refused_before_the_job_is_submitted(cli, folder, tokens, bert):
    write_fake_command(folder.parent, "sbatch", "touch submitted; echo 7")
    model = shutil.copytree(bert, folder / "pickled")
    (model / "model.safetensors").rename(model / "pytorch_model.bin")
    result = cli("launch", "--slurm", "--nproc", 1, "pretrain", tokens, "--model", model, "--out", "out")
    assert result.refused("--allow-pickle")
    assert not (folder / "submitted").exists()


def test_a_recipe_is_checked_and_then_submitted(cli, folder, hospitals, bert):
    write_fake_command(folder.parent, "sbatch", "cat > submitted; echo 7")
    # This machine has no fp16, but the job's may.
    recipe = f"model: {bert}\npretrain: {{precision: fp16}}\nnotes: "
    command = ("launch", "--slurm", "--nproc", 8, "run", "recipe.yaml", "--out", "run")
    (folder / "recipe.yaml").write_text(recipe + "missing.csv")
    assert cli(*command).refused("missing.csv")
    assert not (folder / "submitted").exists()

    (folder / "recipe.yaml").write_text(recipe + str(hospitals / "lakeside-export.csv"))
    assert cli(*command).out == "7\n"
    assert "launch --nproc 8 run recipe.yaml --out run" in (folder / "submitted").read_text()
