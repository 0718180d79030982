"""Pretraining jobs that are killed, interrupted or run out of disk space, tested with real processes."""

import ipaddress
import os
import random
import resource
import signal
import time

import psutil
import pytest
import torch

from pretrain.training.checkpoints import Checkpoints
from tests.support.jobs import Job, column, free_port, last_step, run, weights

ENDLESS_STEPS = 100_000


def newest_checkpoint(out):
    return Checkpoints(out / "checkpoints", keep=3).load_latest()


@pytest.mark.parametrize(
    ("launcher", "num_kills"),
    [
        ([], 2),
        pytest.param([], 20, marks=pytest.mark.slow),
        pytest.param(["launch", "--nproc", 3], 4, marks=pytest.mark.slow),
        pytest.param(["launch", "--nproc", 2, "--deepspeed", "zero3"], 4, marks=pytest.mark.slow),
    ],
    ids=["2 kills", "20 kills", "ddp", "zero3"],
)
def test_a_killed_run_ends_bit_identical(tmp_path, tokens, bert, launcher, num_kills):
    steps = 12 * num_kills + 30
    command = [*launcher, "pretrain", tokens, "--model", bert]
    command += ["--batch-size", 6, "--max-steps", steps, "--save-every", 3]
    uninterrupted, out = tmp_path / "uninterrupted", tmp_path / "out"
    run(*command, "--out", uninterrupted)

    rng = random.Random(0)
    partial_checkpoint = out / "checkpoints" / "step-partial"
    kills_during_save = 0
    for attempt in range(num_kills):
        with Job(*command, "--out", out) as job:
            job.wait_for_step(out, last_step(out) + rng.randint(1, 6))
            # Every other kill is timed to hit a checkpoint that is being written.
            if attempt % 2:
                job.until(partial_checkpoint.exists)
            else:
                time.sleep(rng.uniform(0, 0.03))
            job.kill()
            assert job.finish().code == -signal.SIGKILL
        kills_during_save += partial_checkpoint.exists()
    run(*command, "--out", out)

    assert kills_during_save > 0
    assert max(column(out, "epoch")) > 2
    assert column(out, "step") == list(range(1, steps + 1))
    assert column(out, "loss") == column(uninterrupted, "loss")
    torch.testing.assert_close(weights(out), weights(uninterrupted), atol=0, rtol=0)


def test_a_job_stays_on_loopback_locks_its_folder_and_ends_when_a_worker_dies(cli, tmp_path, pretrain_arguments):
    with Job("launch", "--nproc", 2, *pretrain_arguments(tmp_path, ENDLESS_STEPS), "--save-every", 2) as job:
        job.wait_for_step(tmp_path, 3)
        connections = [connection for worker in job.workers() for connection in worker.net_connections()]
        listening_ips = [connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN]
        assert listening_ips
        assert all(ipaddress.ip_address(ip).is_loopback for ip in listening_ips)

        assert cli(*pretrain_arguments(tmp_path, ENDLESS_STEPS)).refused("Another job")

        rank_1 = next(worker for worker in job.workers() if worker.environ()["RANK"] == "1")
        rank_1.kill()
        result = job.finish()
        assert not job.survivors()
    assert result.code == 1
    assert "Process 1 was killed by SIGKILL" in result.err and "Traceback" not in result.err
    assert newest_checkpoint(tmp_path).step >= 2


@pytest.mark.slow
def test_a_killed_launcher_ends_its_workers_and_the_other_node(tmp_path, pretrain_arguments):
    launcher = ("launch", "--nproc", 1, "--nnodes", 2, "--rendezvous", f"localhost:{free_port()}")
    arguments = pretrain_arguments(tmp_path, ENDLESS_STEPS)
    with Job(*launcher, "--node-rank", 0, *arguments) as node_0, Job(*launcher, "--node-rank", 1, *arguments) as node_1:
        node_0.wait_for_step(tmp_path, 2)
        assert node_1.workers()
        node_1.process.kill()
        result = node_0.finish()
        assert not node_0.survivors() and not node_1.survivors()
    assert result.code == 3
    assert "Another process of the job has died" in result.err and "Traceback" not in result.err


@pytest.mark.slow
def test_a_full_disk_ends_the_job_with_one_message(cli, tmp_path, pretrain_arguments):
    def limit_file_size():
        # Too small for a checkpoint.
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    arguments = (*pretrain_arguments(tmp_path, ENDLESS_STEPS), "--save-every", 2)
    with Job(*arguments) as job:
        job.wait_for_step(tmp_path, 3)
        job.process.terminate()
        assert job.finish().code == 143
    saved_step = newest_checkpoint(tmp_path).step
    with Job("launch", "--nproc", 2, *arguments, preexec_fn=limit_file_size) as job:
        job.until(job.workers)
        assert job.finish().refused("could not be written", "disk space")
        assert not job.survivors()
    assert newest_checkpoint(tmp_path).step == saved_step
    assert not (tmp_path / "checkpoints" / "step-partial").exists()


def test_ctrl_c_saves_even_when_standard_error_is_a_closed_pipe(tmp_path, pretrain_arguments):
    """With `2>&1 | tee log`, Ctrl-C also ends `tee`."""
    reader, writer = os.pipe()
    arguments = pretrain_arguments(tmp_path, ENDLESS_STEPS)
    with Job("launch", "--nproc", 1, *arguments, preexec_fn=lambda: os.dup2(writer, 2)) as job:
        job.wait_for_step(tmp_path, 2)
        os.close(reader)
        os.close(writer)
        job.process.send_signal(signal.SIGINT)
        job.finish()
    assert newest_checkpoint(tmp_path).step == last_step(tmp_path)


def test_user_errors_are_reported_before_any_process_starts(cli, tmp_path, pretrain_arguments):
    arguments = pretrain_arguments(tmp_path / "out")
    assert cli("launch", "--nproc", 2).refused("pretrain")
    assert cli("launch", "--nproc", 2, *arguments, "--bach-size", 3).refused("--bach-size")
    missing_tokens = ("pretrain", tmp_path / "none", "--out", tmp_path / "out")
    assert cli("launch", "--nproc", 2, *missing_tokens).refused("does not exist")
    assert cli("launch", "--deepspeed", "zero4", *arguments).refused("zero1, zero2, zero3")
    assert cli("launch", "--nproc", 1, "--nnodes", 2, *arguments).refused("--rendezvous")
    assert cli("launch", "--nnodes", 2, "--node-rank", 2, *arguments).refused("at most 1")
    assert cli("launch", "--partition", "gpu", *arguments).refused("only with --slurm")
    assert not (tmp_path / "out").exists()
