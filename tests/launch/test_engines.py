"""Every way of running a job gives the same job."""

import json
import signal
from collections import Counter

import pytest
import torch
from transformers import AutoModelForMaskedLM

from pretrain.training.metrics import read_metrics
from tests.support.jobs import Job, column, free_port, last_step, run


def report(out):
    return json.loads((out / "report.json").read_text())


def logits(out):
    model, loading = AutoModelForMaskedLM.from_pretrained(out / "model", output_loading_info=True)
    assert not any(loading.values())
    return model(torch.arange(100, 140)[None]).logits


def assert_matches(out, reference):
    for name in ("step", "lr", "tokens"):
        assert column(out, name) == column(reference, name)
    assert column(out, "loss") == pytest.approx(column(reference, "loss"), abs=1e-4)
    assert column(out, "grad_norm") == pytest.approx(column(reference, "grad_norm"), rel=1e-3)
    assert report(out)["heldout"]["after"] == pytest.approx(report(reference)["heldout"]["after"], abs=1e-4)
    torch.testing.assert_close(logits(out), logits(reference), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("engine", "extra"),
    [
        ([], ["--micro-batch-size", 1]),
        pytest.param(["--deepspeed", "zero1"], ["--micro-batch-size", 2], marks=pytest.mark.slow),
        pytest.param(["--deepspeed", "zero2"], ["--micro-batch-size", 2], marks=pytest.mark.slow),
        (["--deepspeed", "zero3"], ["--micro-batch-size", 2, "--activation-checkpointing"]),
    ],
    ids=["ddp", "zero1", "zero2", "zero3"],
)
def test_two_processes_match_one(tmp_path, pretraining, reference, engine, extra, monkeypatch):
    # At this size, the reference has torch's products.
    monkeypatch.setenv("BINGLI_BLAS", "numpy")
    result = run("launch", "--nproc", 2, *engine, *pretraining(tmp_path), *extra)
    assert result.out == f"{tmp_path / 'model'}\n"
    assert_matches(tmp_path, reference)


@pytest.mark.parametrize(
    "legs",
    [
        [(2, None), (1, None), (2, None)],
        pytest.param([(2, "zero3"), (1, "zero2"), (2, "zero1"), (2, "zero3")], marks=pytest.mark.slow),
        pytest.param([(1, None), (3, "zero3"), (2, "zero2"), (3, None)], marks=pytest.mark.slow),
    ],
    ids=["ddp", "zero", "mixed"],
)
def test_a_run_moves_between_process_counts(tmp_path, pretraining, reference, legs):
    stops = []
    for leg, (processes, stage) in enumerate(legs, 1):
        engine = ["--deepspeed", stage] if stage else []
        # Saving each step slows the job enough for the signal to land inside it.
        with Job("launch", "--nproc", processes, *engine, *pretraining(tmp_path), "--save-every", 1) as job:
            if leg < len(legs):
                job.until_step(tmp_path, last_step(tmp_path) + 1)
                job.process.send_signal(signal.SIGTERM)
            result = job.finish()
        assert result.code == (143 if leg < len(legs) else 0), result.err
        assert not stops or f"continuing after step {stops[-1]} " in result.err
        stops.append(last_step(tmp_path))
    assert stops == sorted(set(stops))
    assert_matches(tmp_path, reference)
    seen = Counter()
    for row in read_metrics(tmp_path):
        seen[row["epoch"]] += row["examples"]
    assert seen[1] == seen[2] == report(tmp_path)["training_pieces"]


def test_two_launchers_act_as_two_nodes(tmp_path, pretraining, reference):
    nodes = ("launch", "--nproc", 1, "--nnodes", 2, "--rendezvous", f"127.0.0.1:{free_port()}", "--node-rank")
    with Job(*nodes, 1, *pretraining(tmp_path)) as second, Job(*nodes, 0, *pretraining(tmp_path)) as first:
        results = [first.finish(), second.finish()]
    assert [result.code for result in results] == [0, 0], results
    assert_matches(tmp_path, reference)


@pytest.mark.slow
def test_a_users_own_deepspeed_file(tmp_path, pretraining, reference):
    zero = {"stage": 2, "reduce_bucket_size": "auto", "offload_optimizer": {"device": "cpu"}}
    settings = {"zero_optimization": zero, "train_batch_size": "auto", "optimizer": {"type": "SGD"}}
    (tmp_path / "own.json").write_text(json.dumps(settings))
    result = run("launch", "--nproc", 2, "--deepspeed", tmp_path / "own.json", *pretraining(tmp_path / "out"))
    assert "optimizer ignored" in result.err
    assert_matches(tmp_path / "out", reference)
