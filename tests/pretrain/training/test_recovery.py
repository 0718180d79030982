"""Stop, damage and resume pretraining runs."""

import os
import shutil
import signal
import threading

import pytest
import torch
import torch.distributed as dist

from pretrain.distributed.heartbeat import Heartbeat
from pretrain.training.checkpoints import Checkpoints
from tests.support.jobs import column, weights


@pytest.fixture
def pretrain(cli, tmp_path, tokens, bert):
    def run(*extra, name="out", tokens=tokens):
        flags = ("--batch-size", 4, "--max-steps", 12, "--save-every", 2)
        return cli("pretrain", tokens, "--model", bert, "--out", tmp_path / name, *flags, *extra)

    return run


def saved(out):
    return [int(path.name.removeprefix("step-")) for path in sorted((out / "checkpoints").iterdir())]


def send(number):
    return lambda _: os.kill(os.getpid(), number)


def assert_same_run(first, second):
    assert column(first, "step") == list(range(1, 13)) and column(first, "loss") == column(second, "loss")
    torch.testing.assert_close(weights(first), weights(second), atol=0, rtol=0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_saves_first(pretrain, at_step, tmp_path, number):
    pretrain(name="unbroken")
    at_step(7, send(number))
    result = pretrain()
    assert result.code == 143 and "Saved at step 7" in result.err and saved(tmp_path / "out") == [4, 6, 7]
    assert "continuing after step 7" in pretrain().err
    assert_same_run(tmp_path / "out", tmp_path / "unbroken")


def test_checkpoints_by_minutes(pretrain, tmp_path):
    pretrain("--save-minutes", 1e-9, "--keep-checkpoints", 2)
    assert saved(tmp_path / "out") == [11, 12]


@pytest.mark.parametrize("name", ["weights.safetensors", "optimizer.safetensors", "state.json"])
@pytest.mark.parametrize("damage", ["truncate", "flip", "remove"])
def test_a_damaged_checkpoint_falls_back_with_a_warning(pretrain, at_step, tmp_path, name, damage):
    pretrain(name="unbroken")
    at_step(6, send(signal.SIGTERM))
    pretrain()
    path = tmp_path / "out/checkpoints/step-00000006" / name
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    if damage == "remove":
        path.unlink()
    else:
        path.write_bytes(content[:100] if damage == "truncate" else content)
    result = pretrain()
    assert "step-00000006 is damaged" in result.err and "continuing after step 4" in result.err
    assert_same_run(tmp_path / "out", tmp_path / "unbroken")


def test_a_non_finite_loss_is_never_saved(pretrain, at_step, tmp_path):
    at_step(6, lambda trainer: next(trainer.engine.module.parameters()).data.fill_(float("nan")))
    assert pretrain().refused("Non-finite loss", "step 6")
    checkpoint = Checkpoints(tmp_path / "out/checkpoints", 3).load_latest()
    assert checkpoint.step == 4 and all(tensor.isfinite().all() for tensor in checkpoint.tensors("weights").values())


def test_changed_data_is_refused_on_resume_and_under_a_running_job(pretrain, at_step, tmp_path, tokens):
    copied = shutil.copytree(tokens, tmp_path / "tokens")
    path = next(copied.glob("shards/*.ids.npy"))

    def change(_):
        with path.open("r+b") as stream:
            stream.seek(-2, os.SEEK_END)
            stream.write(b"\x01\x00")

    at_step(5, change)
    assert pretrain(tokens=copied).refused("changed while")
    assert pretrain(tokens=copied).refused("the tokens changed")
    assert saved(tmp_path / "out") == [2, 4]


def test_overwrite_starts_afresh(pretrain, tmp_path):
    pretrain()
    assert pretrain("--seed", 1).refused("seed was 0, now 1")
    assert "continuing" not in pretrain("--seed", 1, "--overwrite").err
    pretrain("--seed", 1, name="fresh")
    assert_same_run(tmp_path / "out", tmp_path / "fresh")


def test_a_silent_process_raises_the_alarm():
    store, alarms, raised = dist.HashStore(), [], threading.Event()
    heartbeats = [Heartbeat(store, rank, 2, 0.6, lambda cause: (alarms.append(cause), raised.set())) for rank in (0, 1)]
    assert not raised.wait(1.2)
    heartbeats[1].stop()
    assert raised.wait(30) and "Process 1" in alarms[0]
    heartbeats[0].stop()
