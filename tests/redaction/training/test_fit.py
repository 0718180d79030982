import json
import shutil

import bingli
from corpus.annotations import read_annotated
from corpus.synthetic.generator import generate_notes
from redaction.detection.detectors.rule_book import shipped_rules
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.detectors.seq2seq import Prompter, located, passages
from redaction.training import recurrent
from redaction.training.exemplars import choose_examples, learn_gate
from redaction.training.inputs import FitInputs
from tests.support.files import snapshot, write_jsonl
from tests.support.models import write_t5

QUICK = ("--generated", 2_000, "--epochs", 1, "--precision", "fp32")


def report(folder, name="report.json"):
    return json.loads((folder / name).read_text())


def test_a_fitted_folder_is_portable_and_every_command_agrees(cli, tmp_path, fitted, hospitals):
    moved, test = shutil.copytree(fitted, tmp_path / "moved"), hospitals / "lakeside-test.jsonl"
    predicted = read_annotated(bingli.predict(moved, [test], tmp_path / "predicted.jsonl"))
    assert bingli.score(test, tmp_path / "predicted.jsonl")["char_recall"] > 0.8
    source = write_jsonl(
        tmp_path / "a.jsonl", [{"text": note.text, "patient_id": note.patient_id} for note in predicted]
    )
    assert "will be missed" not in cli("redact", source, "--deidentifier", moved, "--out", tmp_path / "b.jsonl").err
    texts = bingli.Deidentifier.load(moved).redact_many(
        *zip(*((note.text, note.patient_id) for note in predicted), strict=True)
    )
    assert [json.loads(line)["text"] for line in (tmp_path / "b.jsonl").read_text().splitlines()] == texts
    assert {path.suffix for path in snapshot(moved)} <= {".json", ".safetensors", ".txt", ""}


def test_adapting_and_calibrating_from_an_earlier_fit(cli, tmp_path, fitted, hospitals):
    flags = (
        "--start",
        fitted,
        "--unlabelled",
        hospitals / "hillside.jsonl",
        "--dev",
        hospitals / "lakeside-dev.jsonl",
        *QUICK,
    )
    dial = ("--calibration", hospitals / "lakeside-test.jsonl", "--target-recall", 0.99, "--out", tmp_path)
    err = cli("fit", *flags, *dial).err
    assert "too small to promise 0.99: that takes 99 patients" in err and not report(tmp_path)["calibration"]["is_met"]
    assert "where the detectors agree" in err or "agree on no PHI" in err
    assert "already complete" in cli("fit", *flags, *dial).err
    assert cli("fit", *flags, *dial, "--fusion", "union").refused("fusion was 'svm'")


def test_every_detector_in_english_without_labels_and_its_ablation(cli, tmp_path, bert, monkeypatch):
    monkeypatch.setattr(recurrent, "_EPOCHS", 2)
    monkeypatch.setattr("redaction.detection.detectors.seq2seq._LONGEST_ANSWER", 4)
    monkeypatch.setattr("redaction.training.fusing._GENERATED_TOKENS", 500)
    monkeypatch.setattr("redaction.analysis.ablation._cost", lambda *_: dict.fromkeys("abc", 0))
    chosen = [part for name in ("rules", "gazetteer", "bilstm", "seq2seq") for part in ("--detectors", name)]
    flags = (*chosen, "--seq2seq-model", write_t5(tmp_path / "t5"), *QUICK, "--out", tmp_path / "out")
    assert cli("fit", *flags).refused("no token for", "script")
    assert cli("fit", *flags, "--language", "en").code == 0
    test = write_jsonl(tmp_path / "test.jsonl", [{"text": "SSN 123-45-6789.", "entities": [[4, 15, "SSN"]]}])
    rows = report(
        bingli.benchmark(tmp_path / "ablation", within=[test], deidentifier=tmp_path / "out"), "results.json"
    )["rows"]
    assert {"bilstm alone", "Fused by majority", "Without rules", "Without retrieved examples"} < rows.keys()
    assert (rows["rules alone"]["test"]["leakage"], rows["gazetteer alone"]["test"]["leakage"]) == (0, 1)
    assert cli("export", tmp_path / "out", "--out", tmp_path / "gift").refused("passages of notes")


def test_the_ablation_measures_memory(cli, tmp_path, hospitals):
    cli("fit", "--detectors", "rules", *QUICK, "--out", tmp_path / "rules")
    page = cli(
        "benchmark",
        "--deidentifier",
        tmp_path / "rules",
        "--test",
        hospitals / "harbour.jsonl",
        "--out",
        tmp_path / "out",
    )
    assert page.code == 0 and 20 < report(tmp_path / "out", "results.json")["costs"]["all"]["peak_mb"] < 500


def test_the_survey_tells_home_from_far_away_and_picks_notes(cli, tmp_path, fitted, hospitals):
    for name, test in (("home", "lakeside-test"), ("away", "harbour")):
        assert cli("survey", fitted, hospitals / f"{test}.jsonl", "--pick", 3, "--out", tmp_path / name).code == 0
    assert (report(tmp_path / "home")["verdict"], report(tmp_path / "away")["verdict"]) == ("near", "far")
    assert len(read_annotated(tmp_path / "away/to-label")) == 3


def test_carrier_sentences_with_phi_are_left_out(tmp_path):
    carrier = write_jsonl(tmp_path / "a.jsonl", ["She denies any fever. Call 617-555-0142 today. Lungs are clear."])
    inputs = FitInputs.read(None, None, bingli.FitSettings(carrier=[carrier]))
    assert (inputs.language, inputs.carrier) == ("en", ["She denies any fever.", "Lungs are clear."])


def test_the_gate_rejects_an_example_with_an_overlooked_name():
    rules = RuleDetector(shipped_rules())
    gate, notes = (
        learn_gate(list(generate_notes("en", 150_000, "gate")), rules),
        list(generate_notes("en", 20_000, "other")),
    )
    clean, rejected = choose_examples(notes, rules, gate)
    for note in notes:
        note.spans = tuple(span for span in note.spans if span.type != "PERSON")
    leaky, _ = choose_examples(notes, rules, gate)
    assert len(clean) > rejected / 2 and len(set(leaky) - set(clean)) < 0.1 * len(clean)


def test_retrieval_and_generated_mentions():
    examples = ["[PERSON] had a stroke", "call [CONTACT]", "fax [CONTACT] or call"]
    assert "stroke" not in Prompter(examples).prompt("please call") and "stroke" in Prompter(examples).prompt("had one")
    text, answer = (
        "Anna S. and Annabel",
        [("person: Anna S .", 0.9), ("person: Bob", 0.9), ("x: and", 0.9), ("person: Ann", 1)],
    )
    assert [text[each.start : each.end] for each in located(answer, ["PERSON"], text, 0, len(text))] == ["Anna S."]
    text = "Dr. Lee came. He left now"
    assert [text[slice(*each)] for each in passages(text, 20)] == [
        "Dr. Lee came. ",
        "He left now",
    ]


def test_mistakes_are_refused_before_training(cli, tmp_path, bert):
    flags = ("--model", bert, "--out", tmp_path / "out")
    assert cli("fit", *flags, "--target-recall", 0.9).refused("--calibration")
    assert cli("fit", *flags, "--without", "generator").refused("nothing to learn")
    assert cli(
        "redact", write_jsonl(tmp_path / "a.jsonl", ["a"]), "--deidentifier", bert, "--out", tmp_path / "b.jsonl"
    ).refused("not a de-identifier")
    assert not (tmp_path / "out").exists()
