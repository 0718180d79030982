"""Held-out curves, snapshots, and checkpoints that are used as models."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM

import bingli
from pretrain.data.schedule import Schedule
from pretrain.training.heldout import default_eval_interval
from tests.support.files import read_jsonl, write_jsonl
from tests.support.jobs import column, weights
from tests.support.models import write_bert, write_other
from tokenization.shards import TokenStore


def crash(_):
    raise KeyboardInterrupt


def test_the_curve_changes_no_weight_and_ends_at_the_reported_losses(train):
    plain, out = train("plain", eval_every=0), train(eval_every=2, snapshot_every=1)
    torch.testing.assert_close(weights(out), weights(plain), atol=0, rtol=0)
    curve = read_jsonl(out / "heldout.jsonl")
    assert [list(row) for row in curve] == [["step", "tokens_seen", "loss", "accuracy"]] * 4
    assert [row["tokens_seen"] for row in curve] == [sum(column(out, "tokens")[:step]) for step in (0, 2, 4, 6)]
    report = json.loads((out / "report.json").read_text())["heldout"]
    assert (curve[0]["loss"], curve[-1]["loss"]) == (report["before"]["loss"], report["after"]["loss"])
    assert read_jsonl(plain / "heldout.jsonl") == [curve[0], curve[-1]]


@pytest.mark.parametrize(("steps", "heldout_tokens", "evaluations"), [(100, 100_000, 0), (100, 1000, 2), (100, 1, 49)])
def test_the_default_interval_follows_the_cost(tokens, steps, heldout_tokens, evaluations):
    schedule = Schedule(TokenStore(tokens), bingli.PretrainSettings(batch_size=4, max_steps=steps))
    interval = default_eval_interval(schedule, heldout_tokens)
    assert len(range(interval, steps, interval)) == evaluations


def test_a_resumed_run_has_the_same_curve_and_snapshots(train, at_step):
    settings = {"eval_every": 1, "snapshot_every": 1, "save_every": 3}
    unbroken = train("unbroken", **settings)
    at_step(6, crash)
    with pytest.raises(KeyboardInterrupt):
        train(**settings)
    out = train(**settings)
    assert read_jsonl(out / "heldout.jsonl") == read_jsonl(unbroken / "heldout.jsonl")
    for step in range(1, 7):
        name = f"snapshots/step-{step:08}/model.safetensors"
        assert (out / name).read_bytes() == (unbroken / name).read_bytes()

    train(seed=1, overwrite=True, eval_every=0)
    assert not list(out.glob("snapshots/*"))
    assert [row["step"] for row in read_jsonl(out / "heldout.jsonl")] == [0, 6]


def test_general_text_gets_its_own_curve_even_with_other_added_characters(train, tmp_path, bert):
    notes = write_jsonl(tmp_path / "general.jsonl", [f"第{number}天，张三参加腘癃。" for number in range(9)])
    corpus = bingli.build_corpus([notes], tmp_path / "corpus", bingli.CorpusSettings(without=["template"]))
    general = bingli.tokenize_corpus(corpus, tmp_path / "general", bert, bingli.TokenizeSettings(max_length=64))
    curve = read_jsonl(train(general_tokens=general, eval_every=3) / "heldout.jsonl")
    assert len({row[name] for row in curve for name in ("loss", "general_loss")}) == 6

    other = bingli.tokenize_corpus(corpus, tmp_path / "other", write_bert(tmp_path / "model", "别"))
    with pytest.raises(bingli.UserError, match="another vocabulary"):
        train("refused", general_tokens=other)


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta", "modernbert"])
def test_snapshots_and_checkpoints_are_models(train, tmp_path, corpus_folder, hospitals, architecture):
    if architecture == "bert":
        # Without unused entries, the vocabulary grows.
        base = write_bert(tmp_path / "base", "患者", unused=0)
    else:
        base = write_other(tmp_path / "base", architecture, (hospitals / "lakeside-train.jsonl").read_text())
    tokens = bingli.tokenize_corpus(corpus_folder, tmp_path / "tokens", base, bingli.TokenizeSettings(max_length=64))
    out = train(tokens=tokens, model=base, eval_every=3, snapshot_every=3, save_every=3, heldout_share=0.2)
    snapshot, checkpoint = out / "snapshots/step-00000003", out / "checkpoints/step-00000003"
    assert not any(AutoModelForMaskedLM.from_pretrained(snapshot, output_loading_info=True)[1].values())

    before, middle, after = (row["loss"] for row in read_jsonl(out / "heldout.jsonl"))
    losses = [row["loss"] for row in bingli.evaluate(tokens, [base, snapshot, checkpoint, out])]
    assert losses == pytest.approx([before, middle, middle, after], abs=1e-5)

    labels = hospitals / "lakeside-test.jsonl"
    taggers = [
        bingli.finetune(labels, labels, tmp_path / model.parent.name, model, bingli.FinetuneSettings(epochs=1))
        for model in (snapshot, checkpoint)
    ]
    torch.testing.assert_close(*(load_file(tagger / "model.safetensors") for tagger in taggers), atol=0, rtol=0)
    assert bingli.Tagger.load(taggers[1]).types
    continued = train("continued", tokens=tokens, model=checkpoint, heldout_share=0.2, max_steps=1)
    assert read_jsonl(continued / "heldout.jsonl")[0]["loss"] == pytest.approx(middle, abs=1e-5)
    assert not any(AutoModelForMaskedLM.from_pretrained(continued / "model", output_loading_info=True)[1].values())


def test_a_checkpoint_is_never_exported_or_overwritten_by_its_own_continuation(cli, train, tokens, tmp_path):
    out = train(save_every=3)
    checkpoint = out / "checkpoints/step-00000003"
    assert cli("export", checkpoint, "--out", tmp_path / "shared").refused("checkpoint for resuming")
    assert cli("pretrain", tokens, "--model", checkpoint, "--out", out, "--overwrite").refused("would replace it")


def test_a_checkpoint_without_a_tokenizer_is_explained(cli, tokens, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[2] / "formats/v1/pretrain", tmp_path / "run")
    assert cli("evaluate", tokens, "--model", stored / "checkpoints/step-00000002").refused("continue the run")
