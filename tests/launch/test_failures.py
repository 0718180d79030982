"""Real processes that are killed, or that meet a fault."""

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

ENDLESS = 100_000


def newest_checkpoint(out):
    return Checkpoints(out / "checkpoints", keep=3).newest()


@pytest.mark.parametrize(
    ("launcher", "kills"),
    [
        ([], 4),
        pytest.param([], 20, marks=pytest.mark.slow),
        pytest.param(["launch", "--nproc", 3], 4, marks=pytest.mark.slow),
        pytest.param(["launch", "--nproc", 2, "--deepspeed", "zero3"], 4, marks=pytest.mark.slow),
    ],
    ids=["4 kills", "20 kills", "ddp", "zero3"],
)
def test_a_killed_run_ends_bit_identical(tmp_path, tokens, bert, launcher, kills):
    steps = 12 * kills + 30
    command = (
        *launcher,
        "pretrain",
        tokens,
        "--model",
        bert,
        "--batch-size",
        6,
        "--max-steps",
        steps,
        "--save-every",
        3,
    )
    unbroken, out = tmp_path / "unbroken", tmp_path / "out"
    run(*command, "--out", unbroken)
    chance, killed_saving = random.Random(0), 0
    saving = out / "checkpoints" / "step-partial"
    for kill in range(kills):
        with Job(*command, "--out", out) as job:
            job.until_step(out, last_step(out) + chance.randint(1, 6))
            if kill % 2:
                job.until(saving.exists)
            else:
                time.sleep(chance.uniform(0, 0.03))
            job.kill()
            assert job.finish().code == -signal.SIGKILL
        killed_saving += saving.exists()
    run(*command, "--out", out)

    assert killed_saving and max(column(out, "epoch")) > 2
    assert column(out, "step") == list(range(1, steps + 1))
    assert column(out, "loss") == column(unbroken, "loss")
    torch.testing.assert_close(weights(out), weights(unbroken), atol=0, rtol=0)


def test_a_job_stays_on_loopback_refuses_a_second_and_ends_with_a_dead_process(cli, tmp_path, pretraining):
    with Job("launch", "--nproc", 2, *pretraining(tmp_path, ENDLESS), "--save-every", 2) as job:
        job.until_step(tmp_path, 3)
        sockets = [
            each for worker in job.workers() for each in worker.net_connections() if each.status == psutil.CONN_LISTEN
        ]
        assert sockets and all(ipaddress.ip_address(each.laddr.ip).is_loopback for each in sockets)
        assert cli(*pretraining(tmp_path, ENDLESS)).refused("Another job")
        next(worker for worker in job.workers() if worker.environ()["RANK"] == "1").kill()
        result = job.finish()
        assert not job.survivors()
    assert result.code == 1 and "Process 1 was killed by SIGKILL" in result.err and "Traceback" not in result.err
    assert newest_checkpoint(tmp_path).step >= 2


def test_a_killed_launcher_takes_its_processes_and_the_other_node_along(tmp_path, pretraining):
    nodes = ("launch", "--nproc", 1, "--nnodes", 2, "--rendezvous", f"localhost:{free_port()}", "--node-rank")
    arguments = pretraining(tmp_path, ENDLESS)
    with Job(*nodes, 0, *arguments) as first, Job(*nodes, 1, *arguments) as second:
        first.until_step(tmp_path, 2)
        assert second.workers()
        second.process.kill()
        result = first.finish()
        assert not first.survivors() and not second.survivors()
    assert result.code == 3 and "Another process of the job has died" in result.err and "Traceback" not in result.err


def test_a_full_disk_ends_the_job_with_one_message(cli, tmp_path, pretraining):
    def no_room_for_a_checkpoint():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    arguments = (*pretraining(tmp_path, ENDLESS), "--save-every", 2)
    with Job(*arguments) as job:
        job.until_step(tmp_path, 3)
        job.process.terminate()
        assert job.finish().code == 143
    saved = newest_checkpoint(tmp_path).step
    with Job("launch", "--nproc", 2, *arguments, preexec_fn=no_room_for_a_checkpoint) as job:
        job.until(job.workers)
        assert job.finish().refused("could not be written", "disk space")
        assert not job.survivors()
    assert newest_checkpoint(tmp_path).step == saved and not (tmp_path / "checkpoints" / "step-partial").exists()


def test_ctrl_c_saves_even_when_it_has_ended_the_logs_reader(tmp_path, pretraining):
    reader, writer = os.pipe()
    with Job("launch", "--nproc", 1, *pretraining(tmp_path, ENDLESS), preexec_fn=lambda: os.dup2(writer, 2)) as job:
        job.until_step(tmp_path, 2)
        for end in (reader, writer):
            os.close(end)
        job.process.send_signal(signal.SIGINT)
        job.finish()
    assert newest_checkpoint(tmp_path).step == last_step(tmp_path)


def test_mistakes_are_caught_before_any_process_starts(cli, tmp_path, pretraining):
    arguments = pretraining(tmp_path / "out")
    assert cli("launch", "--nproc", 2).refused("pretrain")
    assert cli("launch", "--nproc", 2, *arguments, "--bach-size", 3).refused("--bach-size")
    assert cli("launch", "--nproc", 2, "pretrain", tmp_path / "none", "--out", tmp_path / "out").refused(
        "does not exist"
    )
    assert cli("launch", "--deepspeed", "zero4", *arguments).refused("zero1, zero2, zero3")
    assert cli("launch", "--nproc", 1, "--nnodes", 2, *arguments).refused("--rendezvous")
    assert cli("launch", "--nnodes", 2, "--node-rank", 2, *arguments).refused("at most 1")
    assert cli("launch", "--partition", "gpu", *arguments).refused("only with --slurm")
    assert not (tmp_path / "out").exists()
