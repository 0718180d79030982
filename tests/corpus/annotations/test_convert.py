"""Writing labelled notes: round trips through each format, and the `convert` and `split` commands."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bingli
from corpus.annotations import read_annotated
from corpus.annotations.convert import write_annotated
from corpus.document import Document, Span, without_overlaps
from corpus.settings import ConvertSettings
from tests.support.files import read_jsonl, write_jsonl

# Strings that some format has to escape, or could mistake for its own syntax.
TRICKY_STRINGS = [
    *["患", "者", "𠮷", "Ann", "é", "O", "B-A", "#", "0", "12"],
    *[" ", " ", "\n", "\r\n", "\t", "\u3000", "\u200b"],
    *["<", "&", "]]>", '"', ";", "\\n", "\u2028", "_"],
]


@st.composite
def labelled_notes(draw, may_overlap):
    documents = []
    for number in range(draw(st.integers(1, 3))):
        text = "".join(draw(st.lists(st.sampled_from(TRICKY_STRINGS), min_size=1, max_size=25)))
        offsets = st.integers(0, len(text))
        types = st.sampled_from(["A", "LOC-X", "姓名"])
        spans = set()
        for start, end, span_type in draw(st.lists(st.tuples(offsets, offsets, types), max_size=5)):
            mention = text[start:end]
            if mention and mention == mention.strip():
                spans.add(Span(start, end, span_type))
        spans = sorted(spans) if may_overlap else without_overlaps(spans)
        metadata = {"patient_id": f"p{number // 2}"}
        documents.append(Document(f"n/{number}", text, metadata=metadata, spans=tuple(spans), record=metadata))
    return documents


def round_trip(documents, to, **options):
    with tempfile.TemporaryDirectory() as folder:
        write_annotated(documents, Path(folder) / "out", to, ConvertSettings(**options))
        return read_annotated(Path(folder) / "out")


@pytest.mark.parametrize("to", ["jsonl", "brat", "i2b2", "doccano", "label-studio", "hwamei"])
@settings(max_examples=60)
@given(documents=labelled_notes(may_overlap=True))
def test_a_round_trip_keeps_texts_spans_and_patients(to, documents):
    restored = [(note.id, note.text, note.spans, note.patient_id) for note in round_trip(documents, to)]
    assert restored == [(note.id, note.text, note.spans, note.patient_id) for note in documents]


@pytest.mark.parametrize("scheme", ["bio", "iob1", "bioes", "bmes"])
@settings(max_examples=60)
@given(documents=labelled_notes(may_overlap=False))
def test_a_round_trip_through_conll_keeps_texts_and_spans(scheme, documents):
    restored = [(note.text, note.spans) for note in round_trip(documents, "conll", scheme=scheme)]
    assert restored == [(note.text, note.spans) for note in documents]


def test_convert_refuses_to_lose_data(cli, tmp_path):
    note = {"id": "../x", "text": "abc", "label": [[0, 2, "A"], [1, 3, "A"]]}
    path = write_jsonl(tmp_path / "a.jsonl", [note, note])
    assert cli("convert", path, "--to", "doccano", "--out", path, "--overwrite").refused("one of the inputs")
    assert cli("convert", path, "--to", "conll", "--out", tmp_path / "a.conll").refused("a.jsonl:1", "overlapping")
    assert cli("convert", path, "--to", "brat", "--out", tmp_path).refused("not an empty folder")

    folder = bingli.convert([path], tmp_path / "brat", "brat")
    assert len(list(folder.glob("*.ann"))) == 2
    assert all(file.stat().st_mode & 0o077 == 0 for file in folder.iterdir())
    assert cli("convert", folder, "--out", path).refused("--overwrite")


def test_a_split_keeps_each_patient_in_one_part(cli, tmp_path, hospitals):
    assert cli("split", hospitals / "lakeside-train.jsonl", "--dev", 0.1, "--out", tmp_path).code == 0
    parts = [read_jsonl(tmp_path / f"{name}.jsonl") for name in ("train", "dev", "test")]
    patients = [{note["patient_id"] for note in part} for part in parts]
    assert list(map(len, patients)) == [21, 3, 6]
    assert len(set.union(*patients)) == 30
    assert sum(map(len, parts)) == 90


def test_a_test_set_in_any_format_stays_out_of_the_corpus(tmp_path, hospitals):
    test_set = bingli.convert([hospitals / "lakeside-test.jsonl"], tmp_path / "test.json", "hwamei")
    notes = [hospitals / "lakeside-dev.jsonl", hospitals / "lakeside-test.jsonl"]
    out = bingli.build_corpus(notes, tmp_path / "corpus", bingli.CorpusSettings(exclude=[test_set]))
    assert json.loads((out / "report.json").read_text())["excluded"] >= 15


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("bio", "B-N I-N I-N B-N O"),
        ("iob1", "I-N I-N I-N B-N O"),
        ("bioes", "B-N I-N E-N S-N O"),
        ("bmes", "B-N M-N E-N S-N O"),
    ],
)
def test_conll_is_written_in_the_chosen_scheme(tmp_path, scheme, tags):
    note = Document("1", "王小芳李来", spans=(Span(0, 3, "N"), Span(3, 4, "N")))
    write_annotated([note], tmp_path / "out", "conll", ConvertSettings(scheme=scheme))
    assert (tmp_path / "out").read_text().split()[1::2] == tags.split()


def test_conll_keeps_the_longer_of_two_overlapping_spans():
    note = Document("1", "王小芳来", spans=(Span(0, 2, "SHORT"), Span(1, 4, "LONG")))
    (restored,) = round_trip([note], "conll", skip_bad_spans=True)
    assert restored.spans == (Span(1, 4, "LONG"),)
