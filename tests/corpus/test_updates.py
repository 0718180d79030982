"""Corpora that are built after earlier ones, and corpus folders as inputs."""

import json
import random
import shutil

import pytest

import bingli
from tests.support.files import snapshot, write_jsonl

TEMPLATE = "以上内容已向患者及家属详细告知并取得理解，签字为证，如有不适请随时来院就诊。"


def sentence(seed, length=40):
    rng = random.Random(seed)
    return "".join(chr(rng.randrange(0x4E00, 0x6000)) for _ in range(length)) + "。"


def note(number, text, patient=None):
    return {"id": f"n{number}", "patient_id": patient or f"p{number}", "text": text}


def as_first_release(folder):
    """Remove what the first release did not write."""
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"] = {name: size for name, size in manifest["files"].items() if not name.startswith("index/")}
    del manifest["resolved"]["after"], manifest["inputs"]["earlier corpora"], manifest["settings"]["after"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.rmtree(folder / "index")
    return folder


@pytest.fixture
def notes():
    """Notes with templates, copied paragraphs, and exact and near copies, most of them of a much earlier note."""
    rng = random.Random(0)
    texts, records = [], []
    for number in range(150):
        patient = f"p{number % 20}"
        kind = rng.choice(["new", "new", "copy", "edited"]) if texts else "new"
        if kind == "new":
            text = f"{sentence(patient)}\n{sentence(number, 90)}{TEMPLATE}"
        else:
            text = rng.choice(texts) + ("" if kind == "copy" else rng.choice("甲乙丙"))
        texts.append(text)
        records.append(note(number, text, patient))
    return records


def kept(*corpora):
    return [(row["id"], row["text"]) for corpus in corpora for row in corpus.rows]


def reasons(*corpora):
    return sorted((row["id"], row["reason"]) for corpus in corpora for row in corpus.dropped)


def test_three_months_keep_what_one_build_keeps(build, notes):
    whole, january = build(notes), build(notes[:50])
    before = snapshot(january.folder)
    february = build(notes[50:100], after=january.folder)
    march = build(notes[100:], after=february.folder)

    assert kept(january, february, march) == kept(whole)
    assert [name for name, _ in reasons(january, february, march)] == [name for name, _ in reasons(whole)]
    assert march.report["trimmed"]["paragraphs"] and TEMPLATE not in "".join(march.texts)
    originals = {row["duplicate_of"] for row in march.dropped}
    assert originals & {row["id"] for row in january.rows} and originals & {row["id"] for row in february.rows}
    assert 0 < march.report["repeated"] <= len(march.dropped)
    assert snapshot(january.folder) == before


@pytest.mark.parametrize("has_index", [True, False])
def test_an_export_that_repeats_the_earlier_notes_adds_only_the_new_one(build, notes, has_index):
    # What is left of these is far too short to resemble the whole note.
    short = [note(200 + day, f"第{day}天。\n{sentence('p1')}\n{TEMPLATE}", "p1") for day in range(3)]
    originals = [record for record in notes if record["text"].endswith("。")]
    january = build(originals + short[:2])
    if not has_index:
        as_first_release(january.folder)
    february = build(originals + short, after=january.folder)
    assert kept(february) == [("n202", "第2天。")]


def test_a_corpus_that_skipped_a_rule_is_indexed_for_it_later(build):
    january = build([sentence(1, 200)], without=["near_duplicate"])
    february = build([sentence(1, 200) + "复诊", sentence(2)], after=january.folder)
    assert february.texts == [sentence(2)]


@pytest.mark.parametrize("has_index", [True, False])
def test_excluded_sets_stay_excluded(build, tmp_path, has_index):
    test_text = sentence("test", 80)
    test_set = write_jsonl(tmp_path / "test.jsonl", [note(0, test_text + TEMPLATE, "held")])
    january = build([note(number, sentence(number) + TEMPLATE) for number in range(1, 6)], exclude=[test_set])
    if not has_index:
        as_first_release(january.folder)
    february = build([note(number, sentence(number) + TEMPLATE) for number in range(6, 11)], after=january.folder)
    test_set.unlink()

    leaks = [note(11, sentence(11), "held"), note(12, sentence(12) + test_text)]
    march = build([*leaks, note(13, sentence(13) + TEMPLATE)], after=february.folder, without=["template"])
    assert reasons(march) == [("n11", "benchmark_patient"), ("n12", "benchmark_passage")]
    assert test_text[:20].encode() not in b"".join(snapshot(march.folder).values())
    if not has_index:
        with pytest.raises(bingli.UserError, match=r"must stay excluded.*--exclude"):
            build([sentence(14)], after=january.folder)


def test_a_newly_excluded_patient_of_an_earlier_corpus_is_reported(build, tmp_path, capsys):
    january = build([note(1, sentence(1))])
    test_set = write_jsonl(tmp_path / "test.jsonl", [note(2, sentence(2), "p1")])
    build([sentence(3)], after=january.folder, exclude=[test_set])
    assert "1 patient(s) of the excluded sets have notes in an earlier corpus" in capsys.readouterr().err


def test_a_corpus_folder_is_an_input(cli, build, notes, tmp_path):
    whole, old = build(notes), build(notes[:70])
    assert old.dropped
    new_notes = write_jsonl(tmp_path / "new.jsonl", notes[70:])
    assert cli("corpus", old.folder, new_notes, "--out", tmp_path / "merged").code == 0
    merged = build(tmp_path / "merged")
    assert kept(merged) == kept(whole)
    assert merged.rows[0]["source"] == old.rows[0]["source"]


def test_a_broken_chain_and_other_mistakes_are_refused(cli, build, tmp_path):
    january = build([sentence(1)]).folder
    february = build([sentence(2)], after=january).folder
    new_notes, out = write_jsonl(tmp_path / "march.jsonl", [sentence(1), sentence(3)]), tmp_path / "march"
    assert cli("corpus", new_notes, "--after", february, "--out", january, "--overwrite").refused("is an input")
    assert cli("corpus", january, "--after", february, "--out", out).refused("No note is new")

    moved = january.rename(tmp_path / "moved")
    assert cli("corpus", new_notes, "--after", february, "--out", out).refused("is gone", "another --after")
    assert "kept 1 of 2" in cli("corpus", new_notes, "--after", february, "--after", moved, "--out", out).err
    assert cli("corpus", new_notes, "--out", out).refused("the earlier corpora changed")
    # If January is gone for good, a merged corpus starts a new chain.
    assert len(build(new_notes, after=[build(february).folder, february]).texts) == 2
