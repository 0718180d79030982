"""Reading labelled notes as other tools write them."""

import json
import shutil

import pytest

from corpus.annotations import read_annotated
from corpus.annotations.convert import write_annotated
from corpus.annotations.inputs import open_notes
from corpus.document import Document, Span
from corpus.settings import AnnotationSettings, ConvertSettings, ReadSettings
from runkit.errors import UserError
from tests.support.files import read_jsonl, write_jsonl


def read_mentions(path, **options):
    """Return the text and type of every span in `path`."""
    notes = read_annotated(path, AnnotationSettings(**options))
    return [(note.text[span.start : span.end], span.type) for note in notes for span in note.spans]


def read_texts(path, **options):
    return [note.text for note in open_notes([path], ReadSettings(**options))]


def write_brat(folder, content, ann):
    (folder / "a.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "a.ann").write_text(ann)
    return folder


@pytest.mark.parametrize(
    ("content", "start"),
    [
        pytest.param("主诉\n\n患者王芳", 6, id="lf"),
        pytest.param("主诉\r\n\r\n患者王芳", 8, id="crlf"),
        pytest.param("主诉\r\n\r\n患者王芳", 6, id="crlf-counted-as-one"),
        pytest.param("主诉\n\n患者王芳", 8, id="lf-counted-as-two"),
        pytest.param("\ufeff主诉\n\n患者王芳", 7, id="bom-counted"),
        pytest.param("\ufeff主诉\r\n\r\n患者王芳", 6, id="bom-not-counted"),
        pytest.param("𠮷诉\n\n患者王芳", 7, id="utf16-units"),
        pytest.param("主诉\n\n患者王芳".encode("gb18030"), 6, id="gb18030"),
    ],
)
def test_brat_gives_the_span_that_it_quotes(tmp_path, content, start):
    write_brat(tmp_path, content, f"T1\tNAME {start} {start + 2}\t王芳\r\n#1\tAnnotatorNotes T1\tsure\r\n")
    assert read_mentions(tmp_path) == [("王芳", "NAME")]
    assert read_mentions(tmp_path / "a.ann") == [("王芳", "NAME")]


def test_a_discontinuous_brat_span_gives_one_span_for_each_fragment(tmp_path):
    write_brat(tmp_path, "Ann B. Lee", "T1\tNAME 0 3;7 10\tAnn Lee\n")
    assert read_mentions(tmp_path) == [("Ann", "NAME"), ("Lee", "NAME")]


def test_a_span_that_does_not_match_its_note_is_an_error_or_is_counted(cli, tmp_path):
    write_brat(tmp_path, "患者王芳，52岁", "T1\tNAME 2 4\t王芳\nT2\tAGE 4 7\t52岁\n")
    out = tmp_path / "out.jsonl"
    result = cli("convert", tmp_path, "--to", "jsonl", "--out", out)
    assert result.refused("a.ann:2", "--skip-bad-spans")
    assert "52" not in result.err.replace(str(tmp_path), "")

    assert "skipped 1 bad span" in cli("convert", tmp_path, "--skip-bad-spans", "--out", out).err
    assert read_jsonl(out)[0]["entities"] == [{"start": 2, "end": 4, "type": "NAME"}]


@pytest.mark.parametrize(
    ("content", "text", "mentions"),
    [
        pytest.param("王 B-N\n芳 E-N\n  O\n李 S-N\n", "王芳 李", ["王芳", "李"], id="space-as-a-token"),
        pytest.param("王0\tI-N\n芳1\tI-N\n10\tO\n", "王芳1", ["王芳"], id="weibo-suffixes"),
        pytest.param(
            "-DOCSTART- -X- O O\n\nAnn NNP I-NP I-N\nLee NNP I-NP B-N\n\n# c\nhere RB O O\n",
            "Ann Lee\nhere",
            ["Ann", "Lee"],
            id="conll-2003",
        ),
        pytest.param("# sent_id = s-1\n1\tin\tO\n2\tNew York\tB-N\n", "in New York", ["New York"], id="numbered"),
        pytest.param("王 _ B-N\n芳 _ I-N\n", "王芳", ["王芳"], id="empty-middle-column"),
        pytest.param("\ufeff患者\tO\r\n王芳\tU-N\r\n", "患者王芳", ["王芳"], id="bom-crlf-bilou"),
    ],
)
def test_conll_variants(tmp_path, content, text, mentions):
    path = tmp_path / "a.train"
    path.write_bytes(content.encode())
    assert read_annotated(path)[0].text == text
    assert read_mentions(path) == [(mention, "N") for mention in mentions]


@pytest.mark.parametrize("text_format", ["<![CDATA[{}]]>", "{}"])
def test_i2b2_counts_leading_line_ends(tmp_path, text_format):
    text = "\n\nDr. Ann\nLee"
    tags = '<TAGS><NAME id="P0" start="6" end="13" text="Ann Lee" TYPE="DOCTOR" comment="" /></TAGS>'
    (tmp_path / "220-03.xml").write_text(
        f"<?xml version='1.0' encoding='utf8'?>\n<deIdi2b2><TEXT>{text_format.format(text)}</TEXT>{tags}</deIdi2b2>"
    )
    assert read_mentions(tmp_path) == [("Ann\nLee", "DOCTOR")]
    assert read_annotated(tmp_path)[0].patient_id == "220"
    assert read_texts(tmp_path) == [text]
    for scheme, span_type in {"liu": "PERSON", "i2b2": "NAME", "hwamei": "Priv_Name"}.items():
        assert read_mentions(tmp_path, label_map=scheme) == [("Ann\nLee", span_type)]


TEXT = "𠮷 王芳"
# Its offsets count UTF-16 units.
LABEL_STUDIO_SPAN = {"start": 3, "end": 5, "text": "王芳", "labels": ["N"]}
JSON_RECORDS = {
    "hwamei": {"tokens": list(TEXT), "entities": [{"type": "N", "start": 2, "end": 4}], "visit_id": 3, "section_id": 1},
    "chinese-blue": {"text": TEXT, "mention_data": [{"mention": "王芳", "type": "N", "offset": "2"}]},
    "doccano": {"text": TEXT, "label": [[2, 4, "N"]], "Comments": []},
    "doccano-with-relations": {
        "text": TEXT,
        "entities": [{"id": 1, "label": "N", "start_offset": 2, "end_offset": 4}],
        "relations": [],
    },
    "old-doccano-with-a-selected-space": {"data": TEXT, "label": [[1, 4, "N"]]},
    "label-studio-min": {"id": 1, "text": TEXT, "label": [LABEL_STUDIO_SPAN]},
    "label-studio": {
        "data": {"text": TEXT},
        "annotations": [
            {"result": [{"value": LABEL_STUDIO_SPAN}, {"type": "relation"}]},
            {"was_cancelled": True, "result": []},
        ],
        "predictions": [{"result": [{"value": LABEL_STUDIO_SPAN | {"labels": ["GUESS"]}}]}],
    },
}


@pytest.mark.parametrize("layout", JSON_RECORDS)
def test_every_json_layout_is_read_as_lines_and_as_an_array(tmp_path, layout):
    records = [JSON_RECORDS[layout]] * 2
    (tmp_path / "array.json").write_text(json.dumps(records, indent=2))
    for path in (tmp_path / "array.json", write_jsonl(tmp_path / "lines.json", records)):
        assert read_mentions(path) == [("王芳", "N")] * 2
        assert read_texts(path) == [TEXT] * 2


def test_empty_predictions_win_over_the_true_labels_beside_them(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "王芳", "label": [[0, 2, "N"]], "entities": []}])
    assert read_mentions(path) == []


def test_an_unfinished_task_is_not_read_as_a_note_without_phi(tmp_path):
    tasks = [
        {"data": {"text": "not started"}, "annotations": []},
        {"data": {"text": "skipped"}, "annotations": [{"was_cancelled": True}]},
        {"data": {"text": "no PHI"}, "annotations": [{"result": []}]},
    ]
    path = write_jsonl(tmp_path / "a.json", tasks)
    assert [note.text for note in read_annotated(path)] == ["no PHI"]
    assert read_texts(path) == ["not started", "skipped", "no PHI"]


def test_plain_notes_that_look_like_conll_are_read_whole(tmp_path):
    write_brat(tmp_path, "患者王芳", "T1\tNAME 2 4\t王芳\n")
    (tmp_path / "b.txt").write_text("甲减，口服 L-T4")
    (tmp_path / "c.txt").write_text("Blood type O")
    (tmp_path / "d.tsv").write_text("text\tid\n头痛\tS-001\n")
    assert set(read_texts(tmp_path, text_unit="file")) == {"患者王芳", "甲减，口服 L-T4", "Blood type O", "头痛"}
    assert len(read_annotated(tmp_path)) == 1
    assert tmp_path / "a.txt" in open_notes([tmp_path / "a.ann"], ReadSettings()).paths


def test_brat_archives_with_the_same_file_names_are_kept_apart(tmp_path):
    for name in "ab":
        note = Document("1", name, metadata={"patient_id": name}, spans=(Span(0, 1, "N"),))
        write_annotated([note], tmp_path / name / "inner", "brat", ConvertSettings())
        shutil.make_archive(tmp_path / "zips" / name, "zip", tmp_path / name)
    assert [(note.text, note.patient_id) for note in read_annotated(tmp_path / "zips")] == [("a", "a"), ("b", "b")]


def test_utf16_offsets_without_quotes_need_the_flag(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "𠮷 王芳来", "label": [[3, 5, "N"]]}])
    assert read_mentions(path, utf16_offsets=True) == [("王芳", "N")]
    assert read_mentions(path) == [("芳来", "N")]


def test_a_custom_label_map_renames_drops_and_keeps_types(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "abc", "label": [[0, 1, "x"], [1, 2, "Y"], [2, 3, "Z"]]}])
    (tmp_path / "map.yaml").write_text("X: 姓名\nY:\n")
    assert read_mentions(path, label_map=str(tmp_path / "map.yaml")) == [("a", "姓名"), ("c", "Z")]
    with pytest.raises(UserError, match="Did you mean 'i2b2'"):
        read_mentions(path, label_map="i2b3")


def test_an_offset_inside_a_utf16_surrogate_pair_is_an_error(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "𠮷田来诊", "label": [[1, 3, "N"]]}])
    with pytest.raises(UserError, match="has the span 1-3"):
        read_mentions(path, utf16_offsets=True)


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (1, 1), (2, 5), (0.5, 2), (True, 2)])
def test_invalid_offsets_are_an_error(tmp_path, start, end):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "患者王芳", "label": [[start, end, "N"]]}])
    with pytest.raises(UserError, match="entity 1"):
        read_mentions(path)


def test_the_declared_offsets_win_if_another_convention_fits_no_more_quotes(tmp_path):
    # The first span fits both as it is and with the line end counted as two characters. The second never fits.
    write_brat(tmp_path, "a\n11111", "T1\tID 3 5\t11\nT2\tID 0 1\tx\n")
    (note,) = read_annotated(tmp_path, AnnotationSettings(skip_bad_spans=True))
    assert note.spans == (Span(3, 5, "ID"),)


def test_a_byte_order_mark_that_offsets_do_not_count_stays_outside_the_first_span(tmp_path):
    entity = {"start": 0, "end": 2, "type": "N", "text": "王芳"}
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "\ufeff王芳来诊", "entities": [entity]}])
    assert read_mentions(path) == [("王芳", "N")]


def test_brat_without_quotes_counts_the_files_byte_order_mark(tmp_path):
    write_brat(tmp_path, "\ufeff患者王芳来诊", "T1\tNAME 3 5\n")
    assert read_mentions(tmp_path) == [("王芳", "NAME")]


def test_a_conll_tag_cannot_continue_a_span_that_has_ended(tmp_path):
    (tmp_path / "a.train").write_text("王 B-N\n芳 E-N\n李 I-N\n梅 I-N\n院 I-H\n")
    assert read_mentions(tmp_path / "a.train") == [("王芳", "N"), ("李梅", "N"), ("院", "H")]


def test_the_last_annotation_of_a_task_is_used(tmp_path):
    draft = {"result": [{"value": LABEL_STUDIO_SPAN | {"labels": ["DRAFT"]}}]}
    final = {"result": [{"value": LABEL_STUDIO_SPAN}]}
    path = write_jsonl(tmp_path / "a.json", [{"data": {"text": TEXT}, "annotations": [draft, final]}])
    assert read_mentions(path) == [("王芳", "N")]


def test_conll_with_a_dos_end_of_file_mark_on_its_own_line(tmp_path):
    (tmp_path / "a.conll").write_text("王 B-PERSON\n芳 I-PERSON\n\x1a", encoding="utf-8")
    (note,) = read_annotated(tmp_path / "a.conll")
    assert (note.text, note.spans) == ("王芳", ((0, 2, "PERSON"),))
