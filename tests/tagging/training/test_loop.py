"""The fine-tuning loop: its updates, the weights that it keeps, and resuming."""

import json
from copy import deepcopy

import pytest
import torch
from safetensors.torch import load_file

import bingli
from corpus.document import Document, Span
from tagging.tagger import get_model_class
from tagging.tags import TagSet
from tagging.training.batches import BatchLoader
from tagging.training.loop import FinetuningTrainer
from tests.support.labelled import QUICK
from tokenization.hub import find_model

NOTES = [Document(str(count), "张三，" + "无发热。" * count, spans=(Span(0, 2, "PERSON"),)) for count in range(6)]


class EpochSpy:
    """Records the epochs that are trained, and can interrupt training or act after each epoch."""

    def __init__(self):
        self.epochs = []
        self.interrupt_once_before = None
        self.after_epoch = lambda epoch, model: None


@pytest.fixture
def spy(monkeypatch):
    spy = EpochSpy()
    train_epoch = FinetuningTrainer._train_epoch

    def watched_train_epoch(trainer, state, *arguments):
        epoch = len(state.history) + 1
        if epoch == spy.interrupt_once_before:
            spy.interrupt_once_before = None
            raise KeyboardInterrupt
        loss = train_epoch(trainer, state, *arguments)
        spy.epochs.append(epoch)
        spy.after_epoch(epoch, trainer.engine.module)
        return loss

    monkeypatch.setattr(FinetuningTrainer, "_train_epoch", watched_train_epoch)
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


def new_model(family, starting_point=None, **options):
    """Return an untrained model for `NOTES`, and its resolved settings."""
    settings = bingli.FinetuneSettings(batch_size=3, hidden_size=8, save_minutes=0, **options).resolved(family)
    torch.manual_seed(0)
    starting_point = starting_point or [note.text for note in NOTES]
    return get_model_class(family).create(TagSet(("PERSON",)), starting_point, settings), settings


def train_plainly(model, settings, schedule):
    """Train with plain SGD on whole batches, scaling the rates by `schedule`. Return each epoch's mean loss."""
    loader = BatchLoader(settings, model, None, NOTES)
    schedule_factors = iter(schedule)
    epoch_losses = []
    for epoch in range(1, settings.epochs + 1):
        batches = loader.batches(epoch)
        tag_counts = [sum(len(example.tag_ids) for example in batch) for batch in batches]
        losses = []
        for batch, num_tags in zip(batches, tag_counts, strict=True):
            (summed_loss,) = model(batch)
            loss = summed_loss / (sum(tag_counts) / len(batches) if model.kind == "bilstm" else num_tags)
            model.zero_grad()
            loss.backward()
            sgd_step(model, settings, next(schedule_factors))
            losses.append(loss.item())
        epoch_losses.append(sum(losses) / len(losses))
    return epoch_losses


@torch.no_grad()
def sgd_step(model, settings, schedule_factor):
    torch.nn.utils.clip_grad_norm_(model.parameters(), settings.max_grad_norm)
    for name, parameter in model.named_parameters():
        is_head = model.kind == "transformer" and not name.startswith("model.bert.")
        peak_rate = settings.head_learning_rate if is_head else settings.learning_rate
        decay = settings.weight_decay if parameter.ndim > 1 else 0
        parameter -= schedule_factor * peak_rate * (parameter.grad + decay * parameter)


@pytest.mark.parametrize(("family", "has_crf"), [("transformer", False), ("transformer", True), ("bilstm", False)])
def test_training_agrees_with_a_plain_loop(tmp_path, bert, family, has_crf):
    model, settings = new_model(
        family,
        find_model(bert) if family == "transformer" else None,
        crf=has_crf,
        epochs=2,
        optimizer="sgd",
        learning_rate=0.1,
        head_learning_rate=0.3,
        weight_decay=0.1,
        warmup_share=0.5,
        dropout=0,
        precision="fp32",
    )
    if family == "bilstm":
        model.lookup.dropout_rates.zero_()
    reference = deepcopy(model)
    expected_losses = train_plainly(reference, settings, schedule=[1 / 2, 1, 2 / 3, 1 / 3])

    model.cpu_chunk_tokens = 10  # Several micro-batches in each step.
    (report,) = FinetuningTrainer(settings, model, None, NOTES, NOTES, tmp_path).run([0.5])

    assert [entry["loss"] for entry in report["epochs"]] == pytest.approx(expected_losses, rel=1e-4)
    torch.testing.assert_close(model.state_dict(), reference.state_dict(), atol=1e-5, rtol=0, check_device=False)


def train_cnn(scratch, average_shares, **options):
    """Train for four epochs. Return the report and the classifier's weights for each share."""
    model, settings = new_model("cnn", epochs=4, **options)
    reports = FinetuningTrainer(settings, model, None, NOTES, NOTES, scratch).run(average_shares)
    return [(report, model.classifier.weight.detach().clone()) for report in reports]


def test_one_run_serves_the_best_epoch_and_several_averages_after_resuming(tmp_path, spy, monkeypatch):
    # The four epochs, then the two averages.
    dev_f1s = iter([0.8, 0.8, 0.2, 0.3, 0.5, 0.6])
    monkeypatch.setattr(FinetuningTrainer, "_evaluate", lambda trainer: {"f1": next(dev_f1s)})
    weights = {}
    spy.after_epoch = lambda epoch, model: weights.setdefault(epoch, model.classifier.weight.detach().clone())
    average_shares = [0, 0.5, 0.01]
    spy.interrupt_once_before = 4
    with pytest.raises(KeyboardInterrupt):
        train_cnn(tmp_path, average_shares)

    reports, kept_weights = zip(*train_cnn(tmp_path, average_shares), strict=True)

    assert reports[0]["best_epoch"] == 2  # The later of two equal epochs.
    assert [report["averaged_epochs"] for report in reports[1:]] == [2, 1]
    assert [report["dev"]["f1"] for report in reports] == [0.8, 0.5, 0.6]
    torch.testing.assert_close(kept_weights, (weights[2], (weights[3] + weights[4]) / 2, weights[4]))


def test_a_checkpoint_without_the_requested_average_is_not_resumed(tmp_path, spy):
    spy.interrupt_once_before = 3
    with pytest.raises(KeyboardInterrupt):
        train_cnn(tmp_path, [0])
    train_cnn(tmp_path, [1])
    assert spy.epochs == [1, 2, 1, 2, 3, 4]


def test_every_epoch_trains_with_dropout_on(tmp_path, spy):
    modes = []
    spy.after_epoch = lambda epoch, model: modes.append(model.training)
    train_cnn(tmp_path, [0])
    assert modes == [True] * 4


def test_divergence_is_reported(tmp_path, spy):
    spy.after_epoch = lambda epoch, model: model.classifier.bias.data.fill_(torch.nan)
    with pytest.raises(bingli.UserError, match="not finite in epoch 2"):
        train_cnn(tmp_path, [0])


@pytest.mark.parametrize(("min_steps", "passes"), [(0, 1), (4, 1), (9, 3)])
def test_min_steps_repeats_the_notes_within_each_epoch(min_steps, passes):
    settings = bingli.FinetuneSettings(epochs=2, batch_size=3, min_steps=min_steps).resolved("cnn")
    model = get_model_class("cnn").create(TagSet(("PERSON",)), [note.text for note in NOTES], settings)
    loader = BatchLoader(settings, model, None, NOTES)
    batches = loader.batches(epoch=1)
    assert len(batches) == loader.steps_per_epoch == 2 * passes
    lengths = [len(example.window.ids) for batch in batches for example in batch]
    assert [lengths.count(length) for length in set(lengths)] == [passes] * len(NOTES)
