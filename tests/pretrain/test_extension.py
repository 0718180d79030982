"""Learning rate schedules, and extending a `wsd` run."""

import json
import shutil

import pytest
import torch

import bingli
from pretrain.data.learning_rate import LearningRateSchedule
from tests.support.files import read_jsonl, snapshot
from tests.support.jobs import column, weights

WSD = {"schedule": "wsd", "eval_every": 4, "snapshot_every": 12}


def assert_same_run(out, expected):
    for name in ("step", "lr", "loss"):
        assert column(out, name) == column(expected, name)
    torch.testing.assert_close(weights(out), weights(expected), atol=0, rtol=0)
    assert read_jsonl(out / "heldout.jsonl") == read_jsonl(expected / "heldout.jsonl")
    assert snapshot(out / "snapshots") == snapshot(expected / "snapshots")
    assert json.loads((out / "report.json").read_text()) == json.loads((expected / "report.json").read_text())


def crash(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("wsd", [1 / 2, 1, 1, 1, 1, 1, 1, 1, 2 / 3, 1 / 3]),
        ("cosine", [0.5, 1, 0.9698, 0.8830, 0.75, 0.5868, 0.4132, 0.25, 0.1170, 0.0302]),
    ],
)
def test_the_rates(train, kind, expected):
    out = train(schedule=kind, max_steps=10, learning_rate=1e-3)
    assert column(out, "lr") == pytest.approx([1e-3 * factor for factor in expected], abs=1e-7)


def test_a_long_warm_up_shortens_the_decay():
    assert [LearningRateSchedule("wsd", 10, 9).factor(step) for step in (9, 10)] == [1, 0.5]


def test_a_run_extended_from_40_to_60_steps_equals_one_of_60(train, capsys):
    # Step 32 is the last stable one. It must outlive the later checkpoints.
    train(**WSD, max_steps=40, save_every=2, keep_checkpoints=1)
    out = train(**WSD, max_steps=60)
    assert "continuing after step 32 of 60" in capsys.readouterr().err
    assert_same_run(out, train("direct", **WSD, max_steps=60, warmup_steps=8))


def test_an_extension_can_be_interrupted_and_extended_again(train, at_step):
    train(**WSD, max_steps=20, save_every=1)
    at_step(18, crash)
    with pytest.raises(KeyboardInterrupt):
        train(**WSD, max_steps=25)
    at_step(23, crash)
    with pytest.raises(KeyboardInterrupt):
        train(**WSD, max_steps=25, save_every=1)
    out = train(**WSD, max_steps=40, warmup_share=0.1)
    assert_same_run(out, train("direct", **WSD, max_steps=40, warmup_share=0.1))


@pytest.mark.parametrize(
    ("schedule", "changes", "phrase"),
    [
        ("linear", {"max_steps": 20}, "max_steps was 10"),
        ("wsd", {"max_steps": 9}, "max_steps was 10"),
        ("wsd", {"max_steps": 20, "learning_rate": 1e-4}, "learning_rate was"),
        ("wsd", {"max_steps": 20, "warmup_steps": 5}, "warmup_steps was"),
    ],
)
def test_any_other_change_is_refused(train, schedule, changes, phrase):
    out = train(schedule=schedule, max_steps=10)
    before = snapshot(out)
    with pytest.raises(bingli.UserError, match=phrase):
        train(schedule=schedule, **changes)
    assert snapshot(out) == before


def test_without_its_checkpoint_a_run_is_not_silently_started_again(train):
    out = train(schedule="wsd", max_steps=10)
    shutil.rmtree(out / "checkpoints")
    with pytest.raises(bingli.UserError, match="no checkpoint of step 8"):
        train(schedule="wsd", max_steps=20)
    assert len(column(out, "step")) == 10
    assert len(column(train(schedule="wsd", max_steps=20, overwrite=True), "step")) == 20
