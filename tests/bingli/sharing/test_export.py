"""What `export` copies, what it leaves out, and what it refuses."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

import bingli
from runkit import plugins
from tests.support.files import snapshot

# Small trained models of every kind.
SAMPLES = Path(__file__).parents[2] / "formats" / "v1"


@pytest.fixture
def copy_sample(tmp_path):
    return lambda name: shutil.copytree(SAMPLES / name, tmp_path / "source")


def contains(folder, text):
    return any(text.encode() in content for content in snapshot(folder).values())


@pytest.mark.parametrize("name", ["taggers/dictionary", "taggers/word-bilstm", "deidentifier"])
def test_a_model_that_stores_note_text_is_refused(cli, copy_sample, tmp_path, name):
    assert cli("export", copy_sample(name), "--out", tmp_path / "out").refused("not safe to share")
    assert not (tmp_path / "out").exists()


class NameListDetector:
    """A detector plug-in whose saved file holds PHI."""

    def find(self, texts):
        return [[] for _ in texts]

    def save(self, folder):
        (folder / "names.txt").write_text("林小禾", "utf-8")

    @classmethod
    def load(cls, folder):
        return cls()


def test_a_deidentifier_with_a_plugin_is_refused(cli, tmp_path, monkeypatch):
    entry_point = SimpleNamespace(name="name_list", value="name_list", load=lambda: NameListDetector)
    monkeypatch.setattr(plugins, "_entry_points", lambda group: [entry_point] if group == plugins.DETECTORS else [])
    source = tmp_path / "source"
    assert cli("fit", "--detectors", "name_list", "--generated", 1_000, "--out", source).code == 0
    assert cli("export", source, "--out", tmp_path / "out").refused("plug-in 'name_list'")
    assert not (tmp_path / "out").exists()


def test_pickled_weights_are_refused(cli, copy_sample, tmp_path):
    model = copy_sample("base")
    torch.save(load_file(model / "model.safetensors"), model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()
    assert cli("export", model, "--out", tmp_path / "out").refused("pickle", "not safe to share")


@pytest.mark.parametrize(("name", "phrase"), [("base", "only to taggers"), ("taggers/cnn", "no BERT-like encoder")])
def test_onnx_is_refused_without_an_encoder_tagger(cli, copy_sample, tmp_path, name, phrase):
    assert cli("export", copy_sample(name), "--onnx", "--out", tmp_path / "out").refused(phrase)


def test_the_output_folder_must_be_separate_from_the_model(cli, copy_sample, tmp_path):
    model = copy_sample("taggers/cnn")
    for out in (model / "export", model, tmp_path):
        assert cli("export", model, "--out", out).refused("contains the model's folder or lies inside it")


def test_an_output_folder_with_other_files_is_refused(cli, copy_sample, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "patients.csv").write_text("张三")
    assert cli("export", copy_sample("taggers/cnn"), "--out", out, "--overwrite").refused("other files")


@pytest.mark.parametrize("name", ["base", "tagger", "taggers/bilstm-crf-encoder"])
def test_unknown_files_and_local_paths_are_left_out(copy_sample, tmp_path, name):
    model = copy_sample(name)
    for folder in [model, *(path for path in model.iterdir() if path.is_dir())]:
        (folder / "notes.txt").write_text("private note")
    for path in model.rglob("*config.json"):
        local_paths = {"_name_or_path": "/private/model", "vocab_file": "/private/vocab.txt"}
        path.write_text(json.dumps(json.loads(path.read_text()) | local_paths))
    out = bingli.export(model, tmp_path / "out")
    assert list(out.rglob("model.safetensors"))
    assert not contains(out, "private")


def test_a_model_without_an_audit_gets_a_warning_and_says_so_on_its_card(cli, copy_sample, tmp_path):
    assert "has not been audited" in cli("export", copy_sample("base"), "--out", tmp_path / "out").err
    assert "No audit was run" in (tmp_path / "out/README.md").read_text()


def test_an_int8_export_predicts_and_redacts_like_its_source(tmp_path, fitted, hospitals, monkeypatch):
    # The tiny encoder is not pretrained, and needs a much higher learning rate before its tagger finds anything.
    monkeypatch.setattr("redaction.training.encoder._LATER_LEARNING_RATE", 5e-3)
    settings = bingli.FitSettings(start=fitted, generated=1_000, epochs=3, precision="fp32", without=["restyling"])
    fitted = bingli.fit(tmp_path / "trained", hospitals / "lakeside-train.jsonl", None, settings)
    notes = hospitals / "lakeside-test.jsonl"
    for name, source in (("deidentifier", fitted), ("tagger", fitted / "tagger")):
        out = bingli.export(source, tmp_path / name, onnx=True)
        assert not contains(out, "site-packages")
        assert list(out.rglob("*.onnx"))
        assert not list(out.rglob("model.safetensors"))
        source_predictions = bingli.predict(source, [notes], tmp_path / f"{name}-source.jsonl")
        int8_predictions = bingli.predict(out, [notes], tmp_path / f"{name}-int8.jsonl")
        assert bingli.score(source_predictions, int8_predictions)["f1"] > 0.9
        assert bingli.Deidentifier.load(out).redact("电话13812345678").endswith("[CONTACT]")


def test_a_hospitals_lists_are_not_exported(cli, tmp_path):
    names, source, out = tmp_path / "staff.txt", tmp_path / "source", tmp_path / "out"
    names.write_text("林小禾\n")
    cli("fit", "--detectors", "gazetteer", "--fusion", "union", "--names", names, "--generated", 1_000, "--out", source)
    assert bingli.Deidentifier.load(source).redact("林小禾") == "[PERSON]"
    assert "are not exported" in cli("export", source, "--out", out).err
    assert not contains(out, "林小禾")
