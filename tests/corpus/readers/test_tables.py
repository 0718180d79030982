"""Reading plain text, CSV, Excel and JSON, in the forms that people really save them in."""

import csv
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import UserError
from tests.corpus.readers.helpers import RECORDS, ROWS, as_csv, read_rows, read_texts, write


@given(
    texts=st.lists(st.text('患者a1,;|\t"\n ').map(lambda text: f"患者發熱{text}無咳嗽"), min_size=1, max_size=4),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030", "big5"]),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\r\n", "\n", "\r"]),
    header=st.sampled_from([["id", "patient_id", "text"], ["ID", "Patient ID", " TEXT"], ["編號", "病歷號", "內容"]]),
    title=st.sampled_from([[], [["病歷"], []], [["Export", "2024"]]]),
)
def test_a_table_reads_the_same_in_any_dialect(tmp_path_factory, texts, encoding, delimiter, line_end, header, title):
    rows = [(f"n{number}", "007", text) for number, text in enumerate(texts)]
    all_rows = [*title, header, ["", "", ""], *rows, []]
    content = as_csv(all_rows, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    path = write(tmp_path_factory.getbasetemp() / "any.csv", content, encoding)
    assert read_rows(path) == rows


@given(
    texts=st.lists(st.text(st.characters(exclude_categories=["Cs"])), min_size=1, max_size=4), ascii_only=st.booleans()
)
def test_any_text_survives_json_lines(tmp_path_factory, texts, ascii_only):
    lines = [json.dumps({"text": text}, ensure_ascii=ascii_only) for text in texts]
    path = write(tmp_path_factory.getbasetemp() / "any.jsonl", "\r\n\r\n".join(lines), "utf-8-sig")
    assert read_texts(path) == texts


JSON_SHAPES = {
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "".join(json.dumps(record, indent=1) for record in RECORDS),
    "wrapper with a remark": json.dumps({"note": "2024", "data": RECORDS}),
    "nested wrapper": json.dumps({"total": 2, "data": {"rows": RECORDS}}, indent=1),
    "wrapper with a record on each line": '{"data": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}",
    "notes under their patient": "\n".join(
        json.dumps({"patient_id": patient, "notes": [{"id": note_id, "text": text}]}) for note_id, patient, text in ROWS
    ),
}


@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_the_shapes_of_json(tmp_path, shape):
    assert read_rows(write(tmp_path / "a.json", JSON_SHAPES[shape])) == ROWS


def test_a_nested_field_is_named_with_dots(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": 1, "text": "患者发热", "meta": {"who": "p1"}}')
    assert read_rows(path, patient_field="meta.who") == [("1", "p1", "患者发热")]


def test_workbooks_with_titles_and_several_sheets(tmp_path):
    first_text, second_text = (text for _, _, text in ROWS)
    workbook = openpyxl.Workbook()
    workbook.active.append(["说明"])
    for row in (["n1", "007", first_text.replace("\n", "_x000D_\n")], ["n2", 8.0, second_text]):
        sheet = workbook.create_sheet()
        for cells in (["住院病历导出"], [], [None, "编号", "住院号", "病历内容"], [], [None, *row]):
            sheet.append(cells)
    workbook.save(tmp_path / "a.xlsx")
    assert read_rows(tmp_path / "a.xlsx") == [("n1", "007", first_text.replace("\n", "\r\n")), ROWS[1]]


def test_a_note_in_a_text_file_is_a_line_a_block_or_the_file(tmp_path):
    lines = write(tmp_path / "lines.txt", "头痛\r发热\r", "gb18030")
    blocks = write(tmp_path / "blocks.txt", "头痛\n发热\n \n咳嗽")
    assert read_texts(lines) == ["头痛", "发热"]
    assert read_texts(blocks) == ["头痛\n发热", "咳嗽"]
    assert read_texts(blocks, text_unit="line") == ["头痛", "发热", "咳嗽"]
    assert read_texts(tmp_path) == ["头痛\n发热\n \n咳嗽", "头痛\r发热\r"]


def test_a_table_saved_as_text_with_a_line_break_in_its_header(tmp_path):
    table = as_csv([["id", "住院\n号", "text"], *ROWS], delimiter="\t")
    assert read_rows(write(tmp_path / "a.txt", table, "utf-16")) == ROWS


def test_a_field_cannot_be_named_for_plain_text(tmp_path):
    with pytest.raises(UserError, match="No input has fields"):
        read_rows(write(tmp_path / "a.txt", "头痛"), patient_field="住院号")
