"""`--precision auto` on CPUs with and without bf16, and the precision of a resumed run."""

import json
import shutil
import signal
from pathlib import Path

import pytest
import torch

import bingli
from bingli.pipeline.recipe import load_recipe
from pretrain.distributed import precision
from pretrain.training.trainer import Trainer
from tagging.training.loop import FinetuningTrainer
from tests.support.jobs import column, weights


@pytest.fixture
def set_cpu(monkeypatch):
    monkeypatch.delenv("BINGLI_PRECISION")
    return lambda has_bf16: monkeypatch.setattr(precision, "has_fast_bf16", lambda: has_bf16)


def stop_at_call(monkeypatch, trainer_class, method_name, number):
    """Send this process SIGTERM during one call of a trainer's method."""
    method, calls = getattr(trainer_class, method_name), []

    def counted(*arguments, **options):
        calls.append(None)
        if len(calls) == number:
            signal.raise_signal(signal.SIGTERM)
        return method(*arguments, **options)

    monkeypatch.setattr(trainer_class, method_name, counted)


def precision_of(out):
    return json.loads((out / "report.json").read_text())["precision"]


def test_auto_follows_the_processor_and_the_variable(set_cpu, monkeypatch):
    set_cpu(has_bf16=False)
    assert precision.resolve_precision("auto") == "fp32"
    set_cpu(has_bf16=True)
    assert precision.resolve_precision("auto") == "bf16"
    assert precision.resolve_precision("auto", is_transformer=False) == "fp32"
    monkeypatch.setenv("BINGLI_PRECISION", "fp32")
    assert [precision.resolve_precision(requested) for requested in ("auto", "bf16")] == ["fp32", "bf16"]
    monkeypatch.setenv("BINGLI_PRECISION", "half")
    with pytest.raises(bingli.UserError, match="BINGLI_PRECISION"):
        precision.resolve_precision("auto")


@pytest.mark.parametrize("starts_with_bf16", [True, False])
def test_pretraining_keeps_its_precision_on_another_processor(
    tmp_path, tokens, bert, set_cpu, monkeypatch, starts_with_bf16
):
    settings = bingli.PretrainSettings(batch_size=4, max_steps=5)
    set_cpu(starts_with_bf16)
    unbroken = bingli.pretrain_mlm(tokens, tmp_path / "unbroken", bert, settings)
    stop_at_call(monkeypatch, Trainer, "train_step", 2)
    with pytest.raises(bingli.Interrupted):
        bingli.pretrain_mlm(tokens, tmp_path / "out", bert, settings)

    set_cpu(not starts_with_bf16)
    out = bingli.pretrain_mlm(tokens, tmp_path / "out", bert, settings)
    assert precision_of(out) == ("bf16" if starts_with_bf16 else "fp32")
    torch.testing.assert_close(weights(out), weights(unbroken), atol=0, rtol=0)


@pytest.mark.parametrize(("requested", "expected"), [("auto", "fp32"), ("bf16", "bf16")])
def test_a_run_of_format_1_continues_in_fp32_unless_told_otherwise(tmp_path, set_cpu, capsys, requested, expected):
    v1 = shutil.copytree(Path(__file__).parents[2] / "formats" / "v1", tmp_path / "v1")
    set_cpu(has_bf16=True)
    settings = load_recipe(v1 / "recipe.yaml").pretrain.model_copy(update={"precision": requested})
    out = bingli.pretrain_mlm(v1 / "tokens", v1 / "pretrain", v1 / "base", settings)
    assert precision_of(out) == expected
    assert ("started in fp32 and continues in bf16" in capsys.readouterr().err) == (requested == "bf16")
    tolerance = 1e-4 if expected == "fp32" else 0.05
    assert column(out, "loss") == pytest.approx(json.loads((v1 / "losses.json").read_text()), abs=tolerance)


@pytest.mark.parametrize(("method", "call"), [("_train_step", 3), ("_evaluate", 1), ("_evaluate", 2)])
def test_fine_tuning_saves_on_a_signal_and_keeps_its_precision(
    tmp_path, hospitals, bert, set_cpu, monkeypatch, capsys, method, call
):
    def finetune(out):
        # Few notes, because bf16 is slow on a processor that lacks it.
        notes = hospitals / "lakeside-dev.jsonl"
        return bingli.finetune(notes, notes, out, bert, bingli.FinetuneSettings(epochs=2, batch_size=4))

    set_cpu(has_bf16=True)
    unbroken = finetune(tmp_path / "unbroken")
    stop_at_call(monkeypatch, FinetuningTrainer, method, call)
    with pytest.raises(bingli.Interrupted, match="Saved at step"):
        finetune(tmp_path / "out")

    set_cpu(has_bf16=False)
    out = finetune(tmp_path / "out")
    assert "continuing after epoch" in capsys.readouterr().err
    for name in ("model.safetensors", "report.json"):
        assert (out / name).read_bytes() == (unbroken / name).read_bytes()


def test_only_a_transformer_predicts_in_bf16(set_cpu):
    set_cpu(has_bf16=True)
    v1 = Path(__file__).parents[2] / "formats" / "v1"
    taggers = [bingli.Tagger.load(v1 / name) for name in ("tagger", "taggers/bilstm", "taggers/onnx")]
    assert [tagger.model.precision for tagger in taggers] == ["bf16", "fp32", "fp32"]
    assert taggers[0].tag("张三发热3天。") == [bingli.Span(0, 2, "PERSON")]
