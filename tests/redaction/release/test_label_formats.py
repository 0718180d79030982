"""Every label format that bingli reads is safe in `redact`: its labels move with the text, or nothing is released."""

import pyarrow.parquet as pq
import pytest

import bingli
from corpus.annotations import read_annotated
from runkit.errors import UserError
from tests.support.files import write_jsonl
from tests.support.label_files import MOVABLE, UNMOVABLE, write_files


def test_labels_move_with_the_text_and_no_mention_is_left(tmp_path):
    # Each format has its own name and place, so that no file's labels hide those of another.
    first_characters = zip(
        "甲乙丙丁戊己庚辛壬癸子丑寅卯辰巳午未申", "东西南北前后左右上下大小新旧红黄蓝白黑", strict=False
    )
    renamed = dict(zip(MOVABLE, first_characters, strict=True))
    (tmp_path / "in").mkdir()
    for name, (person, place) in renamed.items():
        table = str.maketrans("阿清", person + place)
        write_files(tmp_path / "in" / name, MOVABLE[name], lambda text, table=table: text.translate(table).encode())

    out = bingli.redact([tmp_path / "in"], tmp_path / "out")

    for name in MOVABLE:
        (note,) = read_annotated(out / name)
        assert note.text == "[PERSON]在[LOCATION]摔伤，左腕肿痛。", name
        mentions = [(note.text[span.start : span.end], span.type) for span in note.spans]
        assert mentions == [("[PERSON]", "PER"), ("[LOCATION]", "LOC"), ("左腕", "BODY")], name
        for path in (out / name).iterdir():
            content = str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_text("utf-8")
            assert not set("禾坞") & set(content), name


@pytest.mark.parametrize("name", UNMOVABLE)
def test_labels_that_cannot_move_are_not_released(tmp_path, capsys, name):
    with pytest.raises(UserError) as error:
        bingli.redact([write_files(tmp_path / "in", UNMOVABLE[name])], tmp_path / "out")
    assert "bingli convert" in str(error.value) + capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_offsets_are_never_guessed(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "Seen\r\nby Ida Voss today", "label": [[8, 16, "PER"]]}])
    with pytest.raises(UserError, match=r"--crlf-width.*bingli convert"):
        bingli.redact([path], tmp_path / "b.jsonl")


def test_labels_whose_text_cannot_be_found_are_refused(tmp_path):
    span = {"start": 0, "end": 2, "text": "阿禾", "labels": ["PER"]}
    path = write_jsonl(tmp_path / "a.jsonl", [{"morning": "阿禾好转", "evening": "阿禾出院", "ner": [span]}])
    with pytest.raises(UserError, match="--text-field"):
        bingli.redact([path], tmp_path / "b.jsonl")


def test_offsets_that_are_not_labels_of_a_text_are_left_alone(tmp_path):
    path = write_jsonl(
        tmp_path / "a.jsonl", [{"lead": "II", "annotations": [{"start": 40, "end": 90, "label": "PVC"}]}]
    )
    assert bingli.redact([path], tmp_path / "b.jsonl").read_bytes() == path.read_bytes()


def test_a_type_that_is_a_number_is_refused_and_a_short_name_for_hospital_is_hidden(tmp_path):
    span = {"start_offset": 2, "end_offset": 4}
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "曾在清坞住过", "annotations": [span | {"label": 1}]}])
    with pytest.raises(UserError, match="--label-map"):
        bingli.redact([path], tmp_path / "b.jsonl")
    write_jsonl(path, [{"text": "曾在清坞住过", "annotations": [span | {"label": "HOS"}]}])
    assert read_annotated(bingli.redact([path], tmp_path / "b.jsonl"))[0].text == "曾在[HOSPITAL]住过"
