import json
import shutil
from random import Random

import pytest
import torch
from safetensors.torch import load_file

import bingli
from corpus.annotations import read_annotated
from redaction.detection.detectors.seq2seq import load_seq2seq
from redaction.training import bilstm, data, encoder, fit, lora
from tagging.training.loop import FinetuningTrainer
from tests.support.files import read_jsonl, snapshot, write_jsonl
from tests.support.models import write_t5
from tokenization.hub import find_model

QUICK = ("--generated", 2_000, "--epochs", 1, "--precision", "fp32")


def read_report(folder, name="report.json"):
    return json.loads((folder / name).read_text())


def tagger_weights(folder):
    return (folder / "tagger/model.safetensors").read_bytes()


def write_notes_with_unmarked_names(path, count):
    """No label or title stands next to these names, so only a trained tagger can find them."""
    random = Random(path.name)
    notes = []
    for number in range(count):
        before = random.choice(["今日", "查房时", "血压平稳，"])
        name = random.choice("张王") + random.choice("三芳")
        text = before + name + random.choice(["无发热。", "血压高。"])
        notes.append(
            {"text": text, "patient_id": f"{path.stem}{number}", "entities": [[len(before), len(before) + 2, "PERSON"]]}
        )
    return write_jsonl(path, notes)


def test_fit_learns_to_find_names_that_the_rules_miss(tmp_path, bert, masker, monkeypatch):
    # The tiny encoder is not pretrained, so it needs a much higher learning rate.
    monkeypatch.setattr(encoder, "_LATER_LEARNING_RATE", 1e-2)
    train = write_notes_with_unmarked_names(tmp_path / "train.jsonl", 80)
    dev = write_notes_with_unmarked_names(tmp_path / "dev.jsonl", 30)
    settings = bingli.FitSettings(model=str(bert), generated=1_000, epochs=4, precision="fp32", without=["restyling"])
    trained = bingli.Deidentifier.load(bingli.fit(tmp_path / "deid", train, dev, settings))
    text = "查房时王芳无发热。"
    assert masker.redact(text) == text
    assert trained.redact(text) == "查房时[PERSON]无发热。"
    assert read_report(tmp_path / "deid")["dev"]["f1"] > 0.9


def test_a_fitted_folder_is_portable_and_every_command_agrees(cli, tmp_path, fitted, hospitals):
    moved = shutil.copytree(fitted, tmp_path / "moved")
    assert {path.suffix for path in snapshot(moved)} <= {".json", ".safetensors", ".txt", ""}

    # The stored folder scores on dev exactly what the de-identifier in memory scored during `fit`.
    dev = hospitals / "lakeside-dev.jsonl"
    predicted = bingli.predict(moved, [dev], tmp_path / "predicted.jsonl")
    scores, reported = bingli.score(dev, predicted), read_report(fitted)["dev"]
    assert (scores["f1"], scores["char_recall"]) == (reported["f1"], reported["char_recall"])
    assert scores["char_recall"] > 0.8

    notes = read_annotated(predicted)
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": note.text, "patient_id": note.patient_id} for note in notes])
    assert "will be missed" not in cli("redact", source, "--deidentifier", moved, "--out", tmp_path / "b.jsonl").err
    from_cli = [record["text"] for record in read_jsonl(tmp_path / "b.jsonl")]
    texts, patient_ids = [note.text for note in notes], [note.patient_id for note in notes]
    assert from_cli == bingli.Deidentifier.load(moved).redact_many(texts, patient_ids)


@pytest.mark.parametrize(
    ("text", "is_adapted", "message"),
    [
        ("13800000000", True, "training the tagger on the unlabelled notes"),
        ("血压平稳", False, "agree on no PHI"),
    ],
)
def test_the_tagger_adapts_only_if_the_detectors_agree_on_some_phi(cli, tmp_path, fitted, text, is_adapted, message):
    unlabelled = write_jsonl(tmp_path / "unlabelled.jsonl", [text])
    result = cli("fit", "--start", fitted, "--unlabelled", unlabelled, *QUICK, "--out", tmp_path / "out")
    assert message in result.err
    assert (tagger_weights(tmp_path / "out") != tagger_weights(fitted)) == is_adapted


def test_calibrating_an_earlier_fit(cli, tmp_path, fitted, hospitals):
    command = ("fit", "--start", fitted, "--dev", hospitals / "lakeside-dev.jsonl", *QUICK, "--out", tmp_path)
    command += ("--calibration", hospitals / "lakeside-test.jsonl", "--target-recall", 0.99)
    assert "too small to promise 0.99: that takes 99 patients" in cli(*command).err
    calibration = read_report(tmp_path)["calibration"]
    assert not calibration["is_met"]
    assert bingli.Deidentifier.load(tmp_path).resolver.threshold == calibration["threshold"] < 1

    assert "already complete" in cli(*command).err
    assert cli(*command, "--fusion", "union").refused("fusion was 'svm'")


def test_lora_lowers_the_loss_and_changes_only_linear_layers(tmp_path):
    folder = write_t5(tmp_path)
    model, tokenizer = load_seq2seq(find_model(folder))
    batch = [lora._TrainingPair("Ann came", "person: Ann"), lora._TrainingPair("He left", "none")]
    inputs = lora._collate(batch, tokenizer).to(model.device)
    loss_before = model.eval()(**inputs).loss.item()
    model = lora._train_with_lora(model, tokenizer, [batch] * 20, bingli.FitSettings(precision="fp32"))
    assert model(**inputs).loss.item() < loss_before - 0.2
    assert torch.equal(model.shared.weight.cpu(), load_file(folder / "model.safetensors")["shared.weight"])


def test_every_detector_in_english_without_labels_and_its_ablation(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(bilstm, "_EPOCHS", 2)
    monkeypatch.setattr("redaction.detection.detectors.seq2seq._MAX_NEW_TOKENS", 4)
    monkeypatch.setattr("redaction.training.fusing._MAX_SYNTHETIC_TOKENS", 500)
    monkeypatch.setattr("redaction.analysis.ablation._cost", lambda *_: dict.fromkeys("abc", 0))
    detectors = [part for name in ("rules", "gazetteer", "bilstm", "seq2seq") for part in ("--detectors", name)]
    command = ("fit", *detectors, "--seq2seq-model", write_t5(tmp_path / "t5"), *QUICK, "--out", tmp_path / "deid")
    assert cli(*command).refused("no token for", "script")
    assert cli(*command, "--language", "en").code == 0

    test = write_jsonl(tmp_path / "test.jsonl", [{"text": "SSN 123-45-6789.", "entities": [[4, 15, "SSN"]]}])
    ablation = bingli.benchmark(tmp_path / "ablation", within=[test], deidentifier=tmp_path / "deid")
    rows = read_report(ablation, "results.json")["rows"]
    assert {"bilstm alone", "Fused by majority", "Without rules", "Without retrieved examples"} < rows.keys()
    assert rows["rules alone"]["test"]["leakage"] == 0
    assert rows["gazetteer alone"]["test"]["leakage"] == 1
    assert cli("export", tmp_path / "deid", "--out", tmp_path / "exported").refused("passages of notes")


def test_the_ablation_measures_memory(cli, tmp_path, hospitals):
    folder, out = tmp_path / "deid", tmp_path / "out"
    cli("fit", "--detectors", "rules", *QUICK, "--out", folder)
    assert cli("benchmark", "--deidentifier", folder, "--test", hospitals / "harbour.jsonl", "--out", out).code == 0
    assert 20 < read_report(out, "results.json")["costs"]["all"]["peak_mb"] < 500


def test_the_survey_tells_the_training_hospital_from_another_and_picks_notes(cli, tmp_path, fitted, hospitals):
    for name, verdict in (("lakeside-test", "near"), ("harbour", "far")):
        assert cli("survey", fitted, hospitals / f"{name}.jsonl", "--pick", 3, "--out", tmp_path / name).code == 0
        assert read_report(tmp_path / name)["verdict"] == verdict
    assert len(read_annotated(tmp_path / "harbour/to-label")) == 3


def test_mistakes_are_refused_before_training(cli, tmp_path, bert):
    command = ("fit", "--model", bert, "--out", tmp_path / "out")
    assert cli(*command, "--target-recall", 0.9).refused("--calibration")
    assert cli(*command, "--without", "generator").refused("nothing to learn")
    assert not (tmp_path / "out").exists()


def test_a_plain_model_is_not_a_deidentifier(cli, tmp_path, bert):
    notes = write_jsonl(tmp_path / "a.jsonl", ["a"])
    assert cli("redact", notes, "--deidentifier", bert, "--out", tmp_path / "b.jsonl").refused("not a de-identifier")


def test_an_english_fit_of_the_first_release_is_still_complete(cli, tmp_path, bert, monkeypatch):
    monkeypatch.setattr(fit, "_FIRST_RELEASE_ENGLISH_ENCODER", str(bert))
    command = ("fit", "--language", "en", "--generated", 1_000, "--fusion", "union", "--out", tmp_path / "deid")
    assert cli(*command, "--model", bert).code == 0
    manifest = read_report(tmp_path / "deid", "manifest.json")
    del manifest["inputs"]["defaults of bingli"]
    (tmp_path / "deid/manifest.json").write_text(json.dumps(manifest))
    assert "already complete" in cli(*command).err


def test_an_interrupted_fit_continues_although_fewer_epochs_are_planned_now(tmp_path, bert, hospitals, monkeypatch):
    settings = bingli.FitSettings(model=str(bert), generated=1_000, without=["generator"], fusion="union")
    train = write_notes_with_unmarked_names(tmp_path / "train.jsonl", 10)
    train_epoch = FinetuningTrainer._train_epoch

    def stop_in_the_fourth_epoch(trainer, state, progress, stop_request):
        if len(state.history) == 3:
            stop_request.set()
        return train_epoch(trainer, state, progress, stop_request)

    with monkeypatch.context() as patch, pytest.raises(bingli.Interrupted):
        patch.setattr(FinetuningTrainer, "_train_epoch", stop_in_the_fourth_epoch)
        bingli.fit(tmp_path / "deid", train, None, settings)
    monkeypatch.setattr(data, "_MAX_LABELLED_EPOCHS", 2)
    assert bingli.Deidentifier.load(bingli.fit(tmp_path / "deid", train, None, settings)).find("电话13800000000")
