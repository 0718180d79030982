"""The self-test passes here, and fails when a kernel is broken on purpose."""

import json
import os

import pytest
import torch

from bingli.diagnostics import self_test
from bingli.diagnostics.checks.__main__ import run_check
from pretrain.distributed.ddp import DdpEngine
from pretrain.modeling import architectures, attention, cpu_attention, cpu_matmul
from pretrain.modeling.batch import Segments
from tagging.training import loop


def mix_documents(monkeypatch):
    kernel = attention.looped_attention

    def mixing(query, key, value, _query_segments, _key_segments, *options):
        return kernel(query, key, value, *(Segments.from_lengths([len(tensor)]) for tensor in (query, key)), *options)

    monkeypatch.setattr(attention, "looped_attention", mixing)


def skip_rotation(monkeypatch):
    monkeypatch.setattr(architectures, "_rotate", lambda heads, _: heads)


def ignore_window(monkeypatch):
    monkeypatch.setattr(cpu_attention, "_window_bias", lambda *_: None)


def drop_too_little(monkeypatch):
    keep_mask = cpu_attention.keep_mask
    monkeypatch.setattr(cpu_attention, "keep_mask", lambda shape, rate, dtype: keep_mask(shape, rate / 2, dtype))


def swap_gradients(monkeypatch):
    backward = cpu_attention.DocumentAttention.backward

    def swapped(*arguments):
        query, key, value, *others = backward(*arguments)
        return query, value, key, *others

    monkeypatch.setattr(cpu_attention.DocumentAttention, "backward", swapped)


def forget_micro_batches(monkeypatch):
    accumulate = DdpEngine.accumulate

    def forgetful(engine, *arguments, **options):
        engine.module.zero_grad()
        return accumulate(engine, *arguments, **options)

    monkeypatch.setattr(DdpEngine, "accumulate", forgetful)


def halve_gradients(monkeypatch):
    """Make this process differ from the launched ones, as a mean in place of a sum over two processes would."""
    accumulate = DdpEngine.accumulate

    def halving(engine, batch, weight, *arguments, **options):
        return accumulate(engine, batch, weight / 2, *arguments, **options)

    monkeypatch.setattr(DdpEngine, "accumulate", halving)


def freeze_learning(monkeypatch):
    monkeypatch.setattr(loop, "linear_schedule", lambda *_: 0.0)


def forget_optimizer(monkeypatch):
    restore = DdpEngine.restore
    monkeypatch.setattr(DdpEngine, "restore", lambda engine, weights, _: restore(engine, weights, {}))


@pytest.mark.parametrize("name", ["encoders", "attention", "precision", "micro-batches", "finetune"])
def test_a_check_passes(tmp_path, name):
    result = run_check(name, tmp_path)
    assert result.status == "ok", result.detail


@pytest.mark.parametrize(
    ("name", "break_kernel", "message"),
    [
        ("encoders", mix_documents, "logits of bert in fp32"),
        ("encoders", skip_rotation, "logits of modernbert"),
        ("attention", mix_documents, "sdpa attention"),
        ("attention", ignore_window, "per-document attention"),
        ("attention", drop_too_little, "not 25%"),
        ("attention", swap_gradients, "in training"),
        ("precision", swap_gradients, "gradients of bert in bf16"),
        ("micro-batches", forget_micro_batches, "micro-batches of one row"),
        ("finetune", freeze_learning, "trivial task"),
        pytest.param("resume", forget_optimizer, "differ from those of an unbroken run", marks=pytest.mark.slow),
        pytest.param("ddp", halve_gradients, "grad_norm of each step", marks=pytest.mark.slow),
    ],
)
def test_a_broken_kernel_fails_its_check(tmp_path, monkeypatch, name, break_kernel, message):
    break_kernel(monkeypatch)
    result = run_check(name, tmp_path)
    assert (result.status, message in result.detail) == ("FAIL", True), result.detail


@pytest.mark.skipif(not cpu_matmul.has_fast_bf16(), reason="needs a processor with bf16")
def test_a_broken_prediction_kernel_fails_the_precision_check(tmp_path, monkeypatch):
    predict = cpu_matmul.CpuLinear._predict_in_bf16
    monkeypatch.setattr(cpu_matmul.CpuLinear, "_predict_in_bf16", lambda *arguments: predict(*arguments).flip(-1))
    assert "logits of bert in bf16" in run_check("precision", tmp_path).detail


def test_a_crash_fails_the_command_and_hides_no_other_check(cli, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\nif 'encoders' in sys.orig_argv: os.kill(os.getpid(), 9)"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    run_self_test = self_test.run_self_test
    monkeypatch.setattr(self_test, "run_self_test", lambda: run_self_test(["encoders", "attention"]))

    result = cli("doctor", "--self-test", "--json", "--out", tmp_path)
    checks = {check["subject"]: check for check in json.loads(result.out)}
    assert (result.code, "see encoders above" in result.err) == (2, True)
    assert (checks["encoders"]["detail"], checks["attention"]["status"]) == ("was killed by SIGKILL", "ok")
    assert "model" not in checks


def test_a_gpu_that_cuda_cannot_start_on_fails_the_doctor(cli, bert, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    result = cli("doctor", "--model", bert)
    assert (result.code, "Update the driver" in result.out) == (2, True)


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]
)
def test_the_whole_self_test_passes(cli, device):
    result = cli("doctor", "--self-test", "--json")
    assert result.code == 0, result.err
    speed = json.loads(result.out)[-1]
    assert f"1 x {device}" in speed["detail"]
    assert speed["figures"]["tokens_per_second"] > 0
