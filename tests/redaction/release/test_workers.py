"""`redact` on several workers, and after an interruption."""

import base64
import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

import bingli
from corpus.synthetic.generator import generate_notes
from redaction.detection.ensemble import DetectorEnsemble
from redaction.release import finding
from redaction.release.rewriting import RewritingEditor
from runkit.errors import MachineFault
from runkit.workers import ObjectPool
from tests.support.files import write_jsonl


@pytest.fixture
def notes(tmp_path, monkeypatch):
    """An export of many small batches. Its first note has a name that only its last note gives away."""
    monkeypatch.setattr(finding, "BATCH_CHARACTERS", 500)
    texts = [note.text for note in generate_notes("zh", 5_000, "workers")]
    encoded = base64.b64encode("姓名：韩小梅，联系电话13912345678".encode()).decode()
    texts = ["林小禾今日好转", *texts, f"附件 {encoded}", "姓名：林小禾，女"]
    records = [
        {"id": f"n{number}", "patient_id": f"p{number % 7}", "科室": "内科", "text": text}
        for number, text in enumerate(texts)
    ]
    return write_jsonl(tmp_path / "notes.jsonl", records)


def release(notes, folder, key_file, deidentifier=None, **flags):
    settings = bingli.RedactSettings(mode="surrogate", key_file=key_file, **flags)
    bingli.redact([notes], folder / "out.jsonl", deidentifier, settings)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("uses_model", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_two_workers_write_what_one_does(notes, tmp_path, key_file, monkeypatch, request, uses_model):
    deidentifier = request.getfixturevalue("fitted") if uses_model else None
    expected = release(notes, tmp_path / "one", key_file, deidentifier, workers=1)
    assert "林小禾".encode() not in expected["out.jsonl"]

    decide, notes_in_main_process = RewritingEditor._decide, []

    def record_note(editor, text, reading):
        notes_in_main_process.extend([text.text] if text.kind.value == "note" else [])
        return decide(editor, text, reading)

    monkeypatch.setattr(RewritingEditor, "_decide", record_note)
    monkeypatch.setattr(DetectorEnsemble, "find", None)
    assert release(notes, tmp_path / "two", key_file, deidentifier, workers=2) == expected
    assert notes_in_main_process == []


@pytest.mark.parametrize("change", ["nothing", "a torn line", "the first note", "the lists"])
def test_an_interrupted_job_searches_only_what_it_had_not(notes, tmp_path, key_file, monkeypatch, change):
    find, batches = DetectorEnsemble.find, []

    def count_batch(ensemble, batch, limit=None):
        if len(batches) == limit:
            raise KeyboardInterrupt
        batches.append(batch)
        return find(ensemble, batch)

    folder = tmp_path / "resumed"
    monkeypatch.setattr(DetectorEnsemble, "find", lambda *arguments: count_batch(*arguments, limit=4))
    with pytest.raises(KeyboardInterrupt):
        release(notes, folder, key_file, workers=1)
    (journal,) = folder.iterdir()
    assert journal.read_text().isascii() and "\\u" not in journal.read_text()

    flags = {}
    if change == "a torn line":
        journal.write_bytes(journal.read_bytes()[:-5])
    elif change == "the first note":
        notes.write_text(notes.read_text().replace("今日好转", "今日电话13700000000"))
    elif change == "the lists":
        (tmp_path / "names.txt").write_text("今日好转")
        flags["names"] = [tmp_path / "names.txt"]
    monkeypatch.setattr(DetectorEnsemble, "find", count_batch)
    batches.clear()
    expected = release(notes, tmp_path / "unbroken", key_file, workers=1, **flags)
    num_batches = len(batches)
    batches.clear()
    assert release(notes, folder, key_file, workers=1, **flags) == expected
    assert num_batches - len(batches) == {"nothing": 4, "a torn line": 3}.get(change, 0)


@pytest.mark.slow
def test_a_killed_job_leaves_no_note_text_and_resumes(notes, tmp_path, key_file, capsys):
    program = (
        "import os, sys, bingli; from redaction.release import finding, identifiers; finding.BATCH_CHARACTERS = 500;"
        "identifiers.Identifiers.finish = lambda _: os.kill(os.getpid(), 9);"
        "bingli.redact([sys.argv[1]], sys.argv[2], None, bingli.RedactSettings(workers=2))"
    )
    folder = tmp_path / "killed"
    assert subprocess.run([sys.executable, "-c", program, notes, folder / "out.jsonl"]).returncode == -signal.SIGKILL
    assert not (folder / "out.jsonl").exists()
    assert not any("林小禾".encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    resumed = release(notes, folder, key_file, workers=2)
    assert "searched by an interrupted run" in capsys.readouterr().err
    assert resumed["out.jsonl"] == release(notes, tmp_path / "unbroken", key_file)["out.jsonl"]


def test_a_workers_failure_is_reported_without_its_message():
    pool = ObjectPool(partial(dict, pid=0), [{}])
    try:
        with pytest.raises(MachineFault, match="raised KeyError") as error:
            pool.submit("pop", "林小禾").result()
        assert "林小禾" not in str(error.value)
        os.kill(pool._workers[0]._process.pid, signal.SIGKILL)
        with pytest.raises(MachineFault, match="was killed"):
            pool.submit("pop", "pid").result()
    finally:
        pool.close()


def test_notes_in_an_unfitted_language_are_reported(cli, tmp_path, fitted):
    source = write_jsonl(tmp_path / "english.jsonl", ["The patient has had a fever for three days."])
    warning = "1 of 1 notes are in English, but the model was fitted for Chinese"
    assert warning in cli("redact", source, "--deidentifier", fitted, "--out", tmp_path / "out.jsonl").err
    report = json.loads((tmp_path / "out.jsonl.release.json").read_text())
    assert report["languages"] == {"fitted_for": ["zh"], "notes": {"en": 1}, "not_fitted_for": 1, "warned": True}
    for model in (fitted, fitted / "tagger"):
        assert warning in cli("predict", model, source, "--out", tmp_path / "predicted.jsonl").err
