import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForTokenClassification

import bingli
from bingli import Span
from tagging.models.recurrent import BiLstm
from tagging.training.loop import Finetuning
from tests.support.files import write_jsonl
from tests.support.labelled import QUICK

SCRATCH = {
    "epochs": 4,
    "hidden_size": 32,
    "embedding_size": 16,
    "learning_rate": 0.02,
    "dropout": 0.1,
    "max_length": 40,
}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("cnn", SCRATCH),
        ("cnn", SCRATCH | {"crf": True}),
        ("bilstm", SCRATCH | {"crf": True}),
        ("word-bilstm", SCRATCH),
        ("dictionary", {}),
        ("encoder", QUICK | {"crf": True}),
        ("encoder", QUICK | {"crf": True, "bilstm": True, "hidden_size": 16}),
    ],
)
def test_every_kind_learns_is_saved_and_tags_long_notes(tmp_path, labelled, bert, model, options):
    out = bingli.finetune(
        *labelled, tmp_path, bert if model == "encoder" else model, bingli.FinetuneSettings(**options)
    )
    tagger, long = bingli.Tagger.load(out), "患者无发热。" * 300 + "张三，" + "继续治疗。" * 99 + "王芳，"
    assert tagger.tag_many(["", " ", long]) == [[], [], [Span(1800, 1802, "PERSON"), Span(2298, 2300, "PERSON")]]
    scores = bingli.score(labelled[1], bingli.predict(out, [labelled[1]], tmp_path / "dev.jsonl"))
    assert scores["f1"] == json.loads((out / "report.json").read_text())["dev"]["f1"]
    assert {path.suffix for path in out.rglob("[!.]*.*")} <= {".json", ".safetensors", ".txt", ".jsonl"}
    if options.get("bilstm"):
        with pytest.raises((OSError, ValueError)):
            AutoModelForTokenClassification.from_pretrained(out)


@pytest.mark.parametrize("model", ["cnn", "bilstm", "word-bilstm"])
def test_a_note_reads_the_same_alone_and_in_a_batch(tmp_path, labelled, model):
    out = bingli.finetune(*labelled, tmp_path, model, bingli.FinetuneSettings(epochs=1, hidden_size=8))
    network, texts = bingli.Tagger.load(out).model, ["张三，", "复查CT。王芳 Mary，" * 3, "于"]
    for text, together in zip(texts, network.read(texts), strict=True):
        np.testing.assert_allclose(network.read([text])[0].logits, together.logits, atol=1e-5)


def test_the_bilstm_is_torchs_own():
    ours, stock, lengths = BiLstm(3, 4), torch.nn.LSTM(3, 4, bidirectional=True), [2, 5, 1]
    stock.load_state_dict(
        ours.rightward.state_dict() | {f"{name}_reverse": each for name, each in ours.leftward.state_dict().items()}
    )
    values = torch.randn(8, 3)
    torch.testing.assert_close(ours(values, lengths), torch.cat([stock(each)[0] for each in values.split(lengths)]))


def test_vectors_start_the_embeddings_and_bring_their_characters(cli, tmp_path, labelled, corpus_folder, bert):
    vectors = bingli.train_word2vec(
        corpus_folder, tmp_path / "vectors", bingli.Word2VecSettings(dimensions=8, epochs=1)
    )
    (vectors / "twins.txt").write_text(
        "".join(f"{each} 1 2\r\n" for each in "患者无发热。，血压正常继续治疗") + "鑫 -3 1\n"
    )
    command = ("finetune", "--train", labelled[0], "--dev", labelled[1], "--model", "cnn", "--epochs", 1)
    assert cli(*command, "--vectors", vectors, "--out", tmp_path / "a").code == 0
    assert bingli.Tagger.load(tmp_path / "a").model.lookup.weight.shape[1] == 8
    assert cli(*command, "--vectors", bert, "--embedding-size", 6, "--out", tmp_path / "encoder").code == 0
    lookup = bingli.Tagger.load(tmp_path / "encoder").model.lookup
    assert lookup.weight.shape[1] == 6 and "病" in lookup.entries and "##a" not in lookup.entries
    cli(*command, "--vectors", vectors / "twins.txt", "--learning-rate", 1e-9, "--out", tmp_path / "b")
    lookup = bingli.Tagger.load(tmp_path / "b").model.lookup
    first, twin, other = lookup.weight[lookup.ids("患者鑫")].detach()
    assert torch.allclose(first, twin, atol=1e-5) and first @ other < 0
    assert cli(*command, "--vectors", vectors / "vectors.kv", "--out", tmp_path / "c").refused("pickle")
    (vectors / "twins.txt").write_text("fever 1 2\n")
    assert cli(*command, "--vectors", vectors / "twins.txt", "--out", tmp_path / "c").refused("0% of the training")


def test_the_dictionary_takes_whole_words_and_the_longest_match(tmp_path):
    entities = [{"start": 0, "end": 3, "type": "A"}, {"start": 5, "end": 12, "type": "B"}]
    notes = write_jsonl(tmp_path / "notes.jsonl", [{"text": "Ann, Ann Lee", "entities": entities}])
    tagger = bingli.Tagger.load(bingli.finetune(notes, notes, tmp_path / "out", "dictionary"))
    assert tagger.tag("Annual: Ann Lee和Ann") == [Span(8, 15, "B"), Span(16, 19, "A")]


def test_a_setting_without_effect_warns_and_a_mistyped_model_is_named(cli, tmp_path, labelled):
    command = ("finetune", "--train", labelled[0], "--dev", labelled[1], "--out", tmp_path, "--model")
    assert cli(*command, "bilsmt").refused("Did you mean 'bilstm'")
    assert "--layers: no effect on dictionary" in cli(*command, "dictionary", "--layers", 2).err


@pytest.mark.parametrize("optimizer", ["adamw", "adadelta"])
def test_averaging_is_the_mean_of_the_last_epochs_even_after_a_stop(tmp_path, labelled, monkeypatch, optimizer):
    options = {"epochs": 4, "hidden_size": 8, "batch_size": 64, "substitution": 0.5, "save_minutes": 0}
    settings = bingli.FinetuneSettings(average_last=0.75, optimizer=optimizer, **options)
    train_epoch, weights, stops = Finetuning._train_epoch, {}, []

    def watched(self, epoch, progress):
        if epoch in stops:
            raise KeyboardInterrupt(stops.pop())
        loss = train_epoch(self, epoch, progress)
        weights.setdefault(epoch, self.engine.module.classifier.weight.detach().clone())
        return loss

    monkeypatch.setattr(Finetuning, "_train_epoch", watched)
    bingli.finetune(*labelled, tmp_path / "unbroken", "cnn", settings)
    stops.append(4)
    with pytest.raises(KeyboardInterrupt):
        bingli.finetune(*labelled, tmp_path / "stopped", "cnn", settings)
    bingli.finetune(*labelled, tmp_path / "stopped", "cnn", settings)
    unbroken, stopped = (load_file(tmp_path / name / "weights.safetensors") for name in ("unbroken", "stopped"))
    torch.testing.assert_close(unbroken, stopped, atol=0, rtol=0)
    torch.testing.assert_close(stopped["classifier.weight"], (weights[2] + weights[3] + weights[4]) / 3)
    assert not torch.equal(weights[2], weights[4])
