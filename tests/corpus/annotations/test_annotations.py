import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bingli
from corpus.annotations import read_annotated
from corpus.annotations.convert import write_annotated
from corpus.annotations.inputs import open_notes
from corpus.document import Document, Span, without_overlaps
from corpus.settings import AnnotationSettings, ConvertSettings, ReadSettings
from runkit.errors import UserError
from tests.support.files import read_jsonl, write_jsonl

AWKWARD = ["患", "者", "𠮷", "Ann", "é", "O", "B-A", "#", "0", "12", " ", " ", "\n", "\r\n", "\t", "\u3000", "\u200b"]
AWKWARD += ["<", "&", "]]>", '"', ";", "\\n", "\u2028", "_"]


@st.composite
def notes(draw, may_overlap):
    documents = []
    for number in range(draw(st.integers(1, 3))):
        text = "".join(draw(st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=25)))
        places = st.integers(0, len(text))
        raw = draw(st.lists(st.tuples(places, places, st.sampled_from(["A", "LOC-X", "姓名"])), max_size=5))
        spans = {Span(a, b, kind) for a, b, kind in raw if text[a:b] and text[a:b] == text[a:b].strip()}
        spans = sorted(spans) if may_overlap else without_overlaps(spans)
        patient = {"patient_id": f"p{number // 2}"}
        documents.append(Document(f"n/{number}", text, metadata=patient, spans=tuple(spans), record=patient))
    return documents


def round_trip(documents, to, **options):
    with tempfile.TemporaryDirectory() as folder:
        write_annotated(documents, Path(folder) / "out", to, ConvertSettings(**options))
        return read_annotated(Path(folder) / "out")


@pytest.mark.parametrize("to", ["jsonl", "brat", "i2b2", "doccano", "label-studio", "hwamei"])
@settings(max_examples=60)
@given(documents=notes(may_overlap=True))
def test_a_round_trip_keeps_texts_spans_and_patients(to, documents):
    kept = [(each.id, each.text, each.spans, each.patient_id) for each in round_trip(documents, to)]
    assert kept == [(each.id, each.text, each.spans, each.patient_id) for each in documents]


@pytest.mark.parametrize("scheme", ["bio", "iob1", "bioes", "bmes"])
@settings(max_examples=60)
@given(documents=notes(may_overlap=False))
def test_a_round_trip_through_conll_keeps_texts_and_spans(scheme, documents):
    kept = [(each.text, each.spans) for each in round_trip(documents, "conll", scheme=scheme)]
    assert kept == [(each.text, each.spans) for each in documents]


def mentions(path, **options):
    documents = read_annotated(path, AnnotationSettings(**options))
    return [(each.text[span.start : span.end], span.type) for each in documents for span in each.spans]


def brat(folder, content, ann):
    (folder / "a.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "a.ann").write_text(ann)
    return folder


@pytest.mark.parametrize(
    ("content", "start"),
    [
        ("主诉\n\n患者王芳", 6),
        ("主诉\r\n\r\n患者王芳", 8),
        ("主诉\r\n\r\n患者王芳", 6),
        ("主诉\n\n患者王芳", 8),
        ("\ufeff主诉\n\n患者王芳", 7),
        ("\ufeff主诉\r\n\r\n患者王芳", 6),
        ("𠮷诉\n\n患者王芳", 7),
        ("主诉\n\n患者王芳".encode("gb18030"), 6),
    ],
)
def test_brat_gives_the_span_that_it_quotes(tmp_path, content, start):
    ann = f"T1\tNAME {start} {start + 2}\t王芳\r\n#1\tAnnotatorNotes T1\tsure\r\n"
    assert mentions(brat(tmp_path, content, ann)) == mentions(tmp_path / "a.ann") == [("王芳", "NAME")]


def test_a_discontinuous_brat_span_is_its_parts(tmp_path):
    assert mentions(brat(tmp_path, "Ann B. Lee", "T1\tNAME 0 3;7 10\tAnn Lee\n")) == [("Ann", "NAME"), ("Lee", "NAME")]


def test_a_span_that_disagrees_is_named_or_counted(cli, tmp_path):
    folder = brat(tmp_path, "患者王芳，52岁", "T1\tNAME 2 4\t王芳\nT2\tAGE 4 7\t52岁\n")
    refusal = cli("convert", folder, "--to", "jsonl", "--out", tmp_path / "out.jsonl")
    assert refusal.refused("a.ann:2", "--skip-bad-spans") and "52" not in refusal.err.replace(str(tmp_path), "")
    assert "skipped 1 bad span" in cli("convert", folder, "--skip-bad-spans", "--out", tmp_path / "out.jsonl").err
    assert read_jsonl(tmp_path / "out.jsonl")[0]["entities"] == [{"start": 2, "end": 4, "type": "NAME"}]


@pytest.mark.parametrize(
    ("content", "text", "expected"),
    [
        ("王 B-N\n芳 E-N\n  O\n李 S-N\n", "王芳 李", ["王芳", "李"]),
        ("王0\tI-N\n芳1\tI-N\n10\tO\n", "王芳1", ["王芳"]),
        (
            "-DOCSTART- -X- O O\n\nAnn NNP I-NP I-N\nLee NNP I-NP B-N\n\n# c\nhere RB O O\n",
            "Ann Lee\nhere",
            ["Ann", "Lee"],
        ),
        ("# sent_id = s-1\n1\tin\tO\n2\tNew York\tB-N\n", "in New York", ["New York"]),
        ("王 _ B-N\n芳 _ I-N\n", "王芳", ["王芳"]),
        ("\ufeff患者\tO\r\n王芳\tU-N\r\n", "患者王芳", ["王芳"]),
    ],
)
def test_conll_as_others_write_it(tmp_path, content, text, expected):
    (tmp_path / "a.train").write_bytes(content.encode())
    assert read_annotated(tmp_path / "a.train")[0].text == text
    assert mentions(tmp_path / "a.train") == [(each, "N") for each in expected]


@pytest.mark.parametrize("wrap", ["<![CDATA[{}]]>", "{}"])
def test_i2b2_counts_leading_line_ends(tmp_path, wrap):
    tags = '<TAGS><NAME id="P0" start="6" end="13" text="Ann Lee" TYPE="DOCTOR" comment="" /></TAGS>'
    body = wrap.format("\n\nDr. Ann\nLee")
    (tmp_path / "220-03.xml").write_text(
        f"<?xml version='1.0' encoding='utf8'?>\n<deIdi2b2><TEXT>{body}</TEXT>{tags}</deIdi2b2>"
    )
    assert mentions(tmp_path) == [("Ann\nLee", "DOCTOR")] and read_annotated(tmp_path)[0].patient_id == "220"
    assert [mentions(tmp_path, label_map=scheme)[0][1] for scheme in ("liu", "i2b2", "hwamei")] == [
        "PERSON",
        "NAME",
        "Priv_Name",
    ]
    assert [note.text for note in open_notes([tmp_path], ReadSettings())] == ["\n\nDr. Ann\nLee"]


QUOTED = {"start": 3, "end": 5, "text": "王芳", "labels": ["N"]}


@pytest.mark.parametrize(
    "record",
    [
        {"tokens": list("𠮷 王芳"), "entities": [{"type": "N", "start": 2, "end": 4}], "visit_id": 3, "section_id": 1},
        {"text": "𠮷 王芳", "mention_data": [{"mention": "王芳", "type": "N", "offset": "2"}]},
        {"text": "𠮷 王芳", "label": [[2, 4, "N"]], "Comments": []},
        {"text": "𠮷 王芳", "entities": [{"id": 1, "label": "N", "start_offset": 2, "end_offset": 4}], "relations": []},
        {"data": "𠮷 王芳", "label": [[1, 4, "N"]]},
        {"id": 1, "text": "𠮷 王芳", "label": [QUOTED]},
        {
            "data": {"text": "𠮷 王芳"},
            "annotations": [
                {"result": [{"value": QUOTED}, {"type": "relation"}]},
                {"was_cancelled": True, "result": []},
            ],
            "predictions": [{"result": [{"value": QUOTED | {"labels": ["GUESS"]}}]}],
        },
    ],
)
def test_json_of_every_tool_as_lines_or_as_an_array(tmp_path, record):
    (tmp_path / "array.json").write_text(json.dumps([record, record], indent=2))
    for path in (tmp_path / "array.json", write_jsonl(tmp_path / "lines.json", [record, record])):
        assert mentions(path) == [("王芳", "N")] * 2
        assert [note.text for note in open_notes([path], ReadSettings())] == ["𠮷 王芳"] * 2


def test_a_prediction_of_nothing_is_not_read_as_the_labels_beside_it(tmp_path):
    assert mentions(write_jsonl(tmp_path / "a.jsonl", [{"text": "王芳", "label": [[0, 2, "N"]], "entities": []}])) == []


def test_a_task_that_nobody_finished_is_no_note_without_phi(tmp_path):
    annotations = ([], [{"was_cancelled": True}], [{"result": []}])
    path = write_jsonl(
        tmp_path / "a.json", [{"data": {"text": str(n)}, "annotations": each} for n, each in enumerate(annotations)]
    )
    assert [note.text for note in read_annotated(path)] == ["2"] and len(list(open_notes([path], ReadSettings()))) == 3


def test_plain_notes_beside_labelled_ones_are_all_read_whole(tmp_path):
    brat(tmp_path, "患者王芳", "T1\tNAME 2 4\t王芳\n")
    for name, content in (
        ("b.txt", "甲减，口服 L-T4"),
        ("c.txt", "Blood type O"),
        ("d.tsv", "text\tid\n头痛\tS-001\n"),
    ):
        (tmp_path / name).write_text(content)
    notes = open_notes([tmp_path], ReadSettings(text_unit="file"))
    assert {note.text for note in notes} == {"患者王芳", "甲减，口服 L-T4", "Blood type O", "头痛"}
    assert (
        len(read_annotated(tmp_path)) == 1
        and tmp_path / "a.txt" in open_notes([tmp_path / "a.ann"], ReadSettings()).paths
    )


def test_brat_archives_keep_their_own_texts_and_patients(tmp_path):
    for name in "ab":
        note = Document("1", name, metadata={"patient_id": name}, spans=(Span(0, 1, "N"),))
        write_annotated([note], tmp_path / name / "inner", "brat", ConvertSettings())
        shutil.make_archive(tmp_path / "zips" / name, "zip", tmp_path / name)
    assert [(note.text, note.patient_id) for note in read_annotated(tmp_path / "zips")] == [("a", "a"), ("b", "b")]


def test_utf16_offsets_without_quotes_need_the_flag(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "𠮷 王芳来", "label": [[3, 5, "N"]]}])
    assert mentions(path, utf16_offsets=True) == [("王芳", "N")] != mentions(path)


def test_a_label_map_of_ones_own(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "abc", "label": [[0, 1, "x"], [1, 2, "Y"], [2, 3, "Z"]]}])
    (tmp_path / "map.yaml").write_text("X: 姓名\nY:\n")
    assert mentions(path, label_map=str(tmp_path / "map.yaml")) == [("a", "姓名"), ("c", "Z")]
    with pytest.raises(UserError, match="Did you mean 'i2b2'"):
        mentions(path, label_map="i2b3")


def test_convert_loses_nothing(cli, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"id": "../x", "text": "abc", "label": [[0, 2, "A"], [1, 3, "A"]]}] * 2)
    assert cli("convert", path, "--to", "doccano", "--out", path, "--overwrite").refused("one of the inputs")
    assert cli("convert", path, "--to", "conll", "--out", tmp_path / "a.conll").refused("a.jsonl:1", "overlapping")
    assert cli("convert", path, "--to", "brat", "--out", tmp_path).refused("not an empty folder")
    folder = bingli.convert([path], tmp_path / "brat", "brat")
    assert len(list(folder.glob("*.ann"))) == 2 and all(each.stat().st_mode & 0o077 == 0 for each in folder.iterdir())
    assert cli("convert", folder, "--out", path).refused("--overwrite")


def test_a_split_keeps_each_patient_in_one_part(cli, tmp_path, hospitals):
    assert cli("split", hospitals / "lakeside-train.jsonl", "--dev", 0.1, "--out", tmp_path).code == 0
    parts = [read_jsonl(tmp_path / f"{part}.jsonl") for part in ("train", "dev", "test")]
    assert [len({note["patient_id"] for note in part}) for part in parts] == [21, 3, 6]
    assert sum(map(len, parts)) == 90 and len({note["patient_id"] for part in parts for note in part}) == 30


def test_a_test_set_in_any_format_stays_out_of_the_corpus(tmp_path, hospitals):
    test = bingli.convert([hospitals / "lakeside-test.jsonl"], tmp_path / "test.json", "hwamei")
    notes = [hospitals / f"lakeside-{part}.jsonl" for part in ("dev", "test")]
    out = bingli.build_corpus(notes, tmp_path / "corpus", bingli.CorpusSettings(exclude=[test]))
    assert json.loads((out / "report.json").read_text())["excluded"] >= 15
