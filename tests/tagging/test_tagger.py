import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForTokenClassification, AutoTokenizer

import bingli
from bingli import Span
from tagging.training.loop import Finetuning
from tests.support.files import read_jsonl, write_jsonl
from tests.support.labelled import FILLER, PHI, QUICK
from tests.support.models import write_other


@pytest.fixture(scope="module")
def folder(tmp_path_factory, labelled, bert):
    settings = bingli.FinetuneSettings(max_length=48, **QUICK)
    return bingli.finetune(*labelled, tmp_path_factory.mktemp("tagger"), bert, settings)


@pytest.fixture(scope="module")
def tagger(folder):
    return bingli.Tagger.load(folder)


def test_a_span_can_end_inside_a_token(tagger):
    assert tagger.tag("复查CT。于2020-01-1508:30，") == [Span(6, 16, "DATE"), Span(16, 21, "TIME")]


def test_invisible_characters_shift_nothing(tagger):
    assert tagger.tag("张\u200b三，血压正常，\r\n\u3000王芳，") == [Span(0, 3, "PERSON"), Span(12, 14, "PERSON")]


def test_names_at_a_window_edge_and_at_the_end_of_a_long_note(tagger):
    for place in (33, 34, 35, 45, 46, 510):
        text = ("继续治疗。" * 200)[-place:] + "张三，" + "患者无发热。" * (3300 if place == 510 else 20) + "王芳"
        assert tagger.tag(text) == [Span(place, place + 2, "PERSON"), Span(len(text) - 2, len(text), "PERSON")]


def test_texts_without_tokens_have_no_spans(tagger):
    assert tagger.tag_many(["", " \u200b", "张三，"]) == [[], [], [Span(0, 2, "PERSON")]]


def test_the_folder_loads_in_plain_transformers(folder):
    model, loading = AutoModelForTokenClassification.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values()) and model.config.id2label[3] == "B-PERSON"


def test_prediction_gives_the_logits_of_plain_transformers(folder, tagger):
    text, stock = "患者无发热。张三，继续治疗。", AutoModelForTokenClassification.from_pretrained(folder)
    expected = stock(**AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")).logits[0, 1:-1]
    found = torch.from_numpy(tagger.model.read(["王芳，", text])[1].logits)
    torch.testing.assert_close(found, expected.detach(), atol=1e-4, rtol=0)


def test_predict_keeps_the_text_and_the_other_keys(cli, tmp_path, folder):
    record = {
        "id": 7,
        "ward": {"bed": 3},
        "text": " 张三，\r\n复查CT。",
        "entities": [{"start": 0, "end": 1, "type": "OLD"}],
    }
    notes = write_jsonl(tmp_path / "notes.jsonl", [record, ""])
    (tmp_path / "note.txt").write_bytes("血压正常，\r\n\r\n王芳，".encode("gb18030"))
    assert cli("predict", folder, notes, tmp_path / "note.txt", "--out", tmp_path / "out.jsonl").code == 0
    first, empty, plain = read_jsonl(tmp_path / "out.jsonl")
    assert first == record | {"entities": [{"start": 1, "end": 3, "type": "PERSON"}]}
    assert empty["entities"] == [] and plain["entities"] == [{"start": 9, "end": 11, "type": "PERSON"}]
    assert (tmp_path / "out.jsonl").stat().st_mode & 0o077 == 0


def test_predict_loses_nothing_on_bad_input(cli, tmp_path, folder):
    notes, out = write_jsonl(tmp_path / "notes.jsonl", ["张三"]), write_jsonl(tmp_path / "out.jsonl", ["earlier"])
    assert cli("predict", folder, notes, "--out", notes).refused("one of the inputs")
    assert cli("predict", tmp_path, notes, "--out", out).refused("not a tagger folder")
    damaged = shutil.copytree(folder, tmp_path / "damaged")
    (damaged / "inner.safetensors").unlink()
    assert cli("predict", damaged, notes, "--out", out).refused("inner.safetensors")
    notes.write_text('{"text": "张三"}\n{"text": "王芳\n')
    assert cli("predict", folder, notes, "--out", out).refused("notes.jsonl:2")
    assert read_jsonl(out) == [{"text": "earlier"}]


def test_the_best_epoch_is_kept(tmp_path, labelled, bert, monkeypatch):
    train_epoch = Finetuning._train_epoch

    def ruined_at_the_end(self, epoch, progress):
        loss = train_epoch(self, epoch, progress)
        if epoch == QUICK["epochs"]:
            self.engine.module.model.classifier.bias.data[0] = 1e3
        return loss

    monkeypatch.setattr(Finetuning, "_train_epoch", ruined_at_the_end)
    out = bingli.finetune(*labelled, tmp_path / "out", bert, bingli.FinetuneSettings(**QUICK))
    report = json.loads((out / "report.json").read_text())
    scores = bingli.score(labelled[1], bingli.predict(out, [labelled[1]], tmp_path / "dev.jsonl"))
    assert report["epochs"][-1]["dev"]["f1"] < 0.1 < 0.9 < scores["f1"] == report["dev"]["f1"]


def test_an_interrupted_run_continues_to_the_same_weights(tmp_path, labelled, bert, monkeypatch):
    settings = bingli.FinetuneSettings(epochs=3, batch_size=32, save_minutes=0)
    unbroken = bingli.finetune(*labelled, tmp_path / "unbroken", bert, settings)
    train_epoch, epochs = Finetuning._train_epoch, []

    def interrupted_once(self, epoch, progress):
        epochs.append(epoch)
        if epochs == [1, 2, 3]:
            raise KeyboardInterrupt
        return train_epoch(self, epoch, progress)

    monkeypatch.setattr(Finetuning, "_train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        bingli.finetune(*labelled, tmp_path / "out", bert, settings)
    out = bingli.finetune(*labelled, tmp_path / "out", bert, settings)
    assert epochs == [1, 2, 3, 3]
    torch.testing.assert_close(*(load_file(each / "model.safetensors") for each in (out, unbroken)), atol=0, rtol=0)


@pytest.mark.parametrize("architecture", ["xlm-roberta", "modernbert"])
def test_other_architectures_tag(tmp_path, labelled, architecture):
    model = write_other(tmp_path / "model", architecture, " ".join([*FILLER, *(mention for mention, _ in PHI), "，"]))
    out = bingli.finetune(*labelled, tmp_path / "out", model, bingli.FinetuneSettings(**QUICK))
    assert bingli.Tagger.load(out).tag("复查CT。张三，") == [Span(5, 7, "PERSON")]


def test_bad_labels_are_refused_before_training(cli, tmp_path, labelled, bert):
    outside = write_jsonl(tmp_path / "a.jsonl", [{"text": "王芳", "entities": [{"start": 1, "end": 9, "type": "X"}]}])
    empty = write_jsonl(tmp_path / "b.jsonl", [{"text": "王芳", "entities": []}])
    command = ("finetune", "--train", labelled[0], "--model", bert, "--out", tmp_path / "out", "--dev")
    assert cli(*command, outside).refused("a.jsonl:1", "outside its text")
    assert cli(*command, empty).refused("no labelled span")
    assert not (tmp_path / "out").exists()
