"""The fine-tuning loop: its updates, the weights that it keeps, and resuming."""

import json

import pytest
import torch
from safetensors.torch import load_file

import bingli
from tagging.training.loop import Finetuning
from tests.support.labelled import QUICK


class EpochSpy:
    """Records the epochs that are trained, and can interrupt training or act after each epoch."""

    def __init__(self):
        self.epochs = []
        self.interrupt_once_before = None
        self.after_epoch = lambda epoch, model: None


@pytest.fixture
def spy(monkeypatch):
    spy = EpochSpy()
    train_epoch = Finetuning._train_epoch

    def watched_train_epoch(trainer, epoch, progress):
        if epoch == spy.interrupt_once_before:
            spy.interrupt_once_before = None
            raise KeyboardInterrupt
        loss = train_epoch(trainer, epoch, progress)
        spy.epochs.append(epoch)
        spy.after_epoch(epoch, trainer.engine.module)
        return loss

    monkeypatch.setattr(Finetuning, "_train_epoch", watched_train_epoch)
    return spy


def read_report(folder):
    return json.loads((folder / "report.json").read_text())


def assert_same_weights(first_file, second_file):
    torch.testing.assert_close(load_file(first_file), load_file(second_file), atol=0, rtol=0)


def test_the_best_epoch_is_kept(tmp_path, labelled, bert, spy):
    def ruin_the_last_epoch(epoch, model):
        if epoch == QUICK["epochs"]:
            model.model.classifier.bias.data[0] = 1e3

    spy.after_epoch = ruin_the_last_epoch
    out = bingli.finetune(*labelled, tmp_path / "out", bert, bingli.FinetuneSettings(**QUICK))

    _, dev = labelled
    report = read_report(out)
    scores = bingli.score(dev, bingli.predict(out, [dev], tmp_path / "dev.jsonl"))
    assert report["epochs"][-1]["dev"]["f1"] < 0.1
    assert scores["f1"] == report["dev"]["f1"] > 0.9


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, labelled, bert, spy):
    settings = bingli.FinetuneSettings(epochs=3, batch_size=32, save_minutes=0)
    uninterrupted = bingli.finetune(*labelled, tmp_path / "uninterrupted", bert, settings)

    spy.epochs.clear()
    spy.interrupt_once_before = 3
    with pytest.raises(KeyboardInterrupt):
        bingli.finetune(*labelled, tmp_path / "resumed", bert, settings)
    resumed = bingli.finetune(*labelled, tmp_path / "resumed", bert, settings)

    assert spy.epochs == [1, 2, 3]
    assert_same_weights(resumed / "model.safetensors", uninterrupted / "model.safetensors")


@pytest.mark.parametrize("optimizer", ["adamw", "adadelta"])
def test_averaging_gives_the_mean_of_the_last_epochs_even_after_resuming(tmp_path, labelled, spy, optimizer):
    settings = bingli.FinetuneSettings(
        epochs=4, average_last=0.75, optimizer=optimizer, hidden_size=8, batch_size=64, substitution=0.5, save_minutes=0
    )
    weights = {}
    spy.after_epoch = lambda epoch, model: weights.setdefault(epoch, model.classifier.weight.detach().clone())
    uninterrupted = bingli.finetune(*labelled, tmp_path / "uninterrupted", "cnn", settings)

    spy.interrupt_once_before = 4
    with pytest.raises(KeyboardInterrupt):
        bingli.finetune(*labelled, tmp_path / "resumed", "cnn", settings)
    resumed = bingli.finetune(*labelled, tmp_path / "resumed", "cnn", settings)

    assert_same_weights(resumed / "weights.safetensors", uninterrupted / "weights.safetensors")
    averaged = load_file(resumed / "weights.safetensors")["classifier.weight"]
    torch.testing.assert_close(averaged, (weights[2] + weights[3] + weights[4]) / 3)
    assert not torch.equal(weights[2], weights[4])
