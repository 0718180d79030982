"""DDP, DeepSpeed and any number of processes or nodes train the same model as one process."""

import json
import signal
from collections import Counter

import pytest
import torch
from transformers import AutoModelForMaskedLM

from bingli.cli import main
from pretrain.training.metrics import read_metrics
from tests.support.jobs import Job, column, free_port, last_step, run


def read_report(out):
    return json.loads((out / "report.json").read_text())


def compute_logits(folder):
    model, loading_problems = AutoModelForMaskedLM.from_pretrained(folder, output_loading_info=True)
    assert not any(loading_problems.values())
    return model(torch.arange(100, 140)[None]).logits


def assert_same_run(out, reference_run):
    for name in ("step", "lr", "tokens"):
        assert column(out, name) == column(reference_run, name)
    assert column(out, "loss") == pytest.approx(column(reference_run, "loss"), abs=1e-4)
    assert column(out, "grad_norm") == pytest.approx(column(reference_run, "grad_norm"), rel=1e-3)
    expected_heldout = read_report(reference_run)["heldout"]["after"]
    assert read_report(out)["heldout"]["after"] == pytest.approx(expected_heldout, abs=1e-4)
    curve, expected_curve = (read_metrics(folder, "heldout.jsonl") for folder in (out, reference_run))
    assert curve == [pytest.approx(row, abs=1e-4) for row in expected_curve]
    for name in ("model", "snapshots/step-00000020"):
        torch.testing.assert_close(compute_logits(out / name), compute_logits(reference_run / name), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("launch_flags", "pretrain_flags"),
    [
        ([], ["--micro-batch-size", 1]),
        pytest.param(["--deepspeed", "zero1"], ["--micro-batch-size", 2], marks=pytest.mark.slow),
        pytest.param(["--deepspeed", "zero2"], ["--micro-batch-size", 2], marks=pytest.mark.slow),
        (["--deepspeed", "zero3"], ["--micro-batch-size", 2, "--activation-checkpointing"]),
    ],
    ids=["ddp", "zero1", "zero2", "zero3"],
)
def test_two_processes_match_one(
    tmp_path, pretrain_arguments, reference_run, launch_flags, pretrain_flags, monkeypatch
):
    # At this model size the reference run multiplies with torch, so this also compares NumPy's results with torch's.
    monkeypatch.setenv("BINGLI_BLAS", "numpy")
    result = run("launch", "--nproc", 2, *launch_flags, *pretrain_arguments(tmp_path), *pretrain_flags)
    assert result.out == f"{tmp_path / 'model'}\n"
    assert_same_run(tmp_path, reference_run)


@pytest.mark.parametrize(
    "segments",
    [
        [(2, None), (1, None), (2, None)],
        pytest.param([(2, "zero3"), (1, "zero2"), (2, "zero1"), (2, "zero3")], marks=pytest.mark.slow),
        pytest.param([(1, None), (3, "zero3"), (2, "zero2"), (3, None)], marks=pytest.mark.slow),
    ],
    ids=["ddp", "zero", "mixed"],
)
def test_a_run_resumes_with_another_process_count_or_engine(tmp_path, pretrain_arguments, reference_run, segments):
    """A segment is a number of processes and a ZeRO stage. Every segment but the last is stopped with SIGTERM."""
    stopped_at = []
    for number, (num_processes, zero_stage) in enumerate(segments, start=1):
        is_last = number == len(segments)
        launcher = ["launch", "--nproc", num_processes]
        if zero_stage:
            launcher += ["--deepspeed", zero_stage]
        # Saving at every step slows the job enough for the signal to arrive before it finishes.
        with Job(*launcher, *pretrain_arguments(tmp_path), "--save-every", 1) as job:
            if not is_last:
                job.wait_for_step(tmp_path, last_step(tmp_path) + 1)
                job.process.send_signal(signal.SIGTERM)
            result = job.finish()
        assert result.code == (0 if is_last else 143), result.err
        if stopped_at:
            assert f"continuing after step {stopped_at[-1]} " in result.err
        stopped_at.append(last_step(tmp_path))

    assert stopped_at == sorted(set(stopped_at))
    assert_same_run(tmp_path, reference_run)
    examples_by_epoch = Counter()
    for row in read_metrics(tmp_path):
        examples_by_epoch[row["epoch"]] += row["examples"]
    assert examples_by_epoch[1] == examples_by_epoch[2] == read_report(tmp_path)["training_pieces"]


@pytest.mark.parametrize("launch_flags", [[], ["--deepspeed", "zero3"]])
@pytest.mark.slow
def test_two_processes_extend_a_finished_run(tmp_path, pretrain_arguments, reference_run, launch_flags):
    main(pretrain_arguments(tmp_path, steps=20))
    result = run("launch", "--nproc", 2, *launch_flags, *pretrain_arguments(tmp_path))
    assert "continuing after step 16 of 30" in result.err
    assert_same_run(tmp_path, reference_run)


@pytest.mark.slow
def test_torchrun_gives_the_same_run(tmp_path, pretrain_arguments, reference_run):
    torchrun = ("torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}")
    run(*torchrun, "-m", "bingli", *pretrain_arguments(tmp_path), module="tests.support.loopback_launcher")
    assert_same_run(tmp_path, reference_run)
    assert (read_report(tmp_path)["engine"], read_report(tmp_path)["processes"]) == ("ddp", 2)


def accelerate_launch(*arguments):
    address = ("--main_process_ip=127.0.0.1", f"--main_process_port={free_port()}")
    return run("accelerate", "--num_processes=2", *address, *arguments, module="tests.support.loopback_launcher")


@pytest.mark.slow
def test_accelerate_gives_the_same_run(tmp_path, pretrain_arguments, reference_run):
    accelerate_launch("--multi_gpu", "-m", "bingli", *pretrain_arguments(tmp_path))
    assert_same_run(tmp_path, reference_run)
    assert (read_report(tmp_path)["engine"], read_report(tmp_path)["processes"]) == ("ddp", 2)


@pytest.mark.slow
def test_accelerates_deepspeed_file_and_precision_are_used(tmp_path, pretrain_arguments, reference_run):
    config_file, out = tmp_path / "DS.json", tmp_path / "out"
    config_file.write_text(json.dumps({"zero_optimization": {"stage": 2}, "bf16": {"enabled": "auto"}}))
    flags = ("--use_deepspeed", "--deepspeed_config_file", config_file, "--mixed_precision=bf16")
    result = accelerate_launch(*flags, "-m", "bingli", *pretrain_arguments(out))

    assert "2 x cpu, bf16, deepspeed-zero2, cpu-per-document attention" in result.err
    report = read_report(out)
    assert (report["engine"], report["precision"], report["attention"]) == (
        "deepspeed-zero2",
        "bf16",
        "cpu-per-document",
    )
    assert column(out, "loss") != column(reference_run, "loss")
    assert column(out, "loss") == pytest.approx(column(reference_run, "loss"), abs=0.05)


@pytest.mark.slow
def test_deepspeed_needs_no_launcher(tmp_path, pretrain_arguments, reference_run):
    run(*pretrain_arguments(tmp_path), "--deepspeed", "zero1")
    assert_same_run(tmp_path, reference_run)
    assert [read_report(out)["engine"] for out in (tmp_path, reference_run)] == ["deepspeed-zero1", "single-process"]


@pytest.mark.slow
def test_two_launchers_act_as_two_nodes(tmp_path, pretrain_arguments, reference_run):
    launcher = ("launch", "--nproc", 1, "--nnodes", 2, "--rendezvous", f"127.0.0.1:{free_port()}")
    arguments = pretrain_arguments(tmp_path)
    with Job(*launcher, "--node-rank", 1, *arguments) as node_1, Job(*launcher, "--node-rank", 0, *arguments) as node_0:
        results = [node_0.finish(), node_1.finish()]
    assert [result.code for result in results] == [0, 0], results
    assert_same_run(tmp_path, reference_run)


@pytest.mark.slow
def test_a_custom_deepspeed_file_gives_the_same_run(tmp_path, pretrain_arguments, reference_run):
    zero_config = {"stage": 2, "reduce_bucket_size": "auto", "offload_optimizer": {"device": "cpu"}}
    config = {"zero_optimization": zero_config, "train_batch_size": "auto", "optimizer": {"type": "SGD"}}
    config_file = tmp_path / "deepspeed.json"
    config_file.write_text(json.dumps(config))
    result = run("launch", "--nproc", 2, "--deepspeed", config_file, *pretrain_arguments(tmp_path / "out"))
    assert "optimizer ignored" in result.err
    assert_same_run(tmp_path / "out", reference_run)
