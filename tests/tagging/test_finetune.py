"""The `finetune` stage: which models and inputs it accepts, and what it says about the others."""

import pytest

import bingli
from bingli import Span
from tests.support.files import write_jsonl
from tests.support.labelled import FILLER, PHI, QUICK
from tests.support.models import write_other


@pytest.mark.parametrize("architecture", ["xlm-roberta", "modernbert", "electra"])
def test_other_architectures_can_be_fine_tuned(tmp_path, labelled, architecture):
    mentions = [mention for mention, _ in PHI]
    model = write_other(tmp_path / "model", architecture, " ".join([*FILLER, *mentions, "，"]))
    out = bingli.finetune(*labelled, tmp_path / "out", model, bingli.FinetuneSettings(**QUICK))
    assert bingli.Tagger.load(out).tag("复查CT。张三，") == [Span(5, 7, "PERSON")]


def test_bad_labels_are_refused_before_training(cli, tmp_path, labelled, bert):
    train, _ = labelled
    too_long = write_jsonl(tmp_path / "a.jsonl", [{"text": "王芳", "entities": [{"start": 1, "end": 9, "type": "X"}]}])
    unlabelled = write_jsonl(tmp_path / "b.jsonl", [{"text": "王芳", "entities": []}])
    command = ("finetune", "--train", train, "--model", bert, "--out", tmp_path / "out")
    assert cli(*command, "--dev", too_long).refused("a.jsonl:1", "outside its text")
    assert cli(*command, "--dev", unlabelled).refused("no labelled span")
    assert not (tmp_path / "out").exists()


def test_a_setting_without_effect_warns_and_a_mistyped_model_gets_a_hint(cli, tmp_path, labelled):
    train, dev = labelled
    command = ("finetune", "--train", train, "--dev", dev, "--out", tmp_path)
    assert cli(*command, "--model", "bilsmt").refused("Did you mean 'bilstm'")
    assert "--layers: no effect on dictionary" in cli(*command, "--model", "dictionary", "--layers", 2).err
