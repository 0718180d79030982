"""Text, CSV, xlsx, JSON and Parquet, as people really save them."""

import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import UserError
from corpus.readers import open_inputs
from corpus.settings import ReadSettings

NOTES = ['患者發熱, 體溫"38.5"; 無咳嗽\n建議複查', "血壓正常|繼續服藥治療"]
ROWS = [["n1", "007", NOTES[0]], ["n2", "8", NOTES[1]]]
EXPECTED = [tuple(row) for row in ROWS]


def read(path, **settings):
    files = open_inputs([path], ReadSettings(**settings))
    return [(note.id, note.patient_id, note.text) for file in files for note in file.documents_or_stop()]


def as_csv(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


@given(
    texts=st.lists(st.text('患者a1,;|\t"\n ').map(lambda text: f"患者發熱{text}無咳嗽"), min_size=1, max_size=4),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030", "big5"]),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\r\n", "\n", "\r"]),
    header=st.sampled_from([["id", "patient_id", "text"], ["ID", "Patient ID", " TEXT"], ["編號", "病歷號", "內容"]]),
    title=st.sampled_from([[], [["病歷"], []], [["Export", "2024"]]]),
)
def test_any_saving_of_a_table_reads_the_same(tmp_path_factory, texts, encoding, separator, line_end, header, title):
    rows = [[f"n{number}", "007", text] for number, text in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    content = as_csv(
        [*title, header, ["", "", ""], *rows, []], delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_ALL
    )
    path.write_bytes(content.encode(encoding))
    assert read(path) == [tuple(row) for row in rows]


@given(
    texts=st.lists(st.text(st.characters(exclude_categories=["Cs"])), min_size=1, max_size=4), ascii_only=st.booleans()
)
def test_any_text_survives_json_lines(tmp_path_factory, texts, ascii_only):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text("\r\n\r\n".join(json.dumps({"text": text}, ensure_ascii=ascii_only) for text in texts), "utf-8-sig")
    assert [text for _, _, text in read(path)] == texts


RECORDS = [dict(zip(("id", "patient_id", "text"), row, strict=True)) for row in ROWS]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"note": "2024", "data": RECORDS}),
        json.dumps({"total": 2, "data": {"rows": RECORDS}}, indent=1),
        '{"data": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}",
        "\n".join(json.dumps({"patient_id": who, "notes": [{"id": name, "text": text}]}) for name, who, text in ROWS),
    ],
)
def test_the_shapes_of_json(tmp_path, content):
    (tmp_path / "a.json").write_text(content)
    assert read(tmp_path / "a.json") == EXPECTED


def test_a_nested_field_is_named_with_dots(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": "患者发热", "meta": {"who": "p1"}}')
    assert read(tmp_path / "a.jsonl", patient_field="meta.who") == [("1", "p1", "患者发热")]


def test_workbooks_with_titles_and_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["说明"])
    for row in (["n1", "007", NOTES[0].replace("\n", "_x000D_\n")], ["n2", 8.0, NOTES[1]]):
        sheet = book.create_sheet()
        for cells in (["住院病历导出"], [], [None, "编号", "住院号", "病历内容"], [], [None, *row]):
            sheet.append(cells)
    book.save(tmp_path / "a.xlsx")
    assert [(name, who, text.replace("\r", "")) for name, who, text in read(tmp_path / "a.xlsx")] == EXPECTED


def test_folders_globs_and_archives(tmp_path):
    table = as_csv([["id", "patient_id", "text"], *ROWS]).encode("gb18030")
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.CSV.gz").write_bytes(gzip.compress(table))
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "b.parquet")
    with zipfile.ZipFile(tmp_path / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("导出/a.csv", table)
        archive.writestr("__MACOSX/._a.csv", b"\0\1")
        archive.write(tmp_path / "b.parquet", "b.parquet")
    (tmp_path / "~$lock.xlsx").write_text("x")
    assert read(tmp_path) == EXPECTED * 4
    assert read(tmp_path / "**" / "*.gz") == EXPECTED


def test_what_a_note_is_in_a_text_file(tmp_path):
    def texts(path, **settings):
        return [text for _, _, text in read(path, **settings)]

    (tmp_path / "lines.txt").write_bytes("头痛\r发热\r".encode("gb18030"))
    (tmp_path / "blocks.txt").write_text("头痛\n发热\n \n咳嗽")
    assert texts(tmp_path / "lines.txt") == ["头痛", "发热"]
    assert texts(tmp_path / "blocks.txt") == ["头痛\n发热", "咳嗽"]
    assert texts(tmp_path / "blocks.txt", text_unit="line") == ["头痛", "发热", "咳嗽"]
    assert texts(tmp_path) == ["头痛\n发热\n \n咳嗽", "头痛\r发热\r"]


def test_a_table_saved_as_text_with_a_wrapped_header(tmp_path):
    (tmp_path / "a.txt").write_bytes(as_csv([["id", "住院\n号", "text"], *ROWS], delimiter="\t").encode("utf-16"))
    assert read(tmp_path / "a.txt") == EXPECTED
    (tmp_path / "a.txt").write_text("头痛")
    with pytest.raises(UserError, match="No input has fields"):
        read(tmp_path / "a.txt", patient_field="住院号")


def test_one_bad_file_among_many_is_a_bad_record(build, tmp_path):
    (tmp_path / "notes").mkdir()
    for day in range(30):
        (tmp_path / "notes" / f"{day}.xml").write_text(
            f"<r><text>第{day}天无发热</text></r>" if day else "<r><x>1</x></r>"
        )
    assert build(tmp_path / "notes").report["dropped"] == {"bad_record": 1}


def test_named_fields_are_joined_and_may_differ_between_files(tmp_path):
    (tmp_path / "a.csv").write_text("ask,answer,who\n问,答,p1\n")
    (tmp_path / "b.jsonl").write_text('{"text": "对话"}')
    assert [row[1:] for row in read(tmp_path, text_field=["Ask", "answer"], patient_field="who")] == [
        ("p1", "问\n答"),
        (None, "对话"),
    ]
    with pytest.raises(UserError, match="no field 'anser'"):
        read(tmp_path, text_field=["ask", "anser"])


def test_long_cells_late_chinese_and_western_text(tmp_path):
    (tmp_path / "a.csv").write_bytes(("text\n" + "fever, cough\n" * 20_000 + "患者发热" * 100_000).encode("gb18030"))
    notes = read(tmp_path / "a.csv")
    assert notes[0][2] == "fever, cough" and notes[-1][2] == "患者发热" * 100_000
    (tmp_path / "b.csv").write_bytes("text\nNiño de 3 años, 38°C, patient’s".encode("cp1252"))
    assert read(tmp_path / "b.csv")[0][2] == "Niño de 3 años, 38°C, patient’s"


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"text\n", "holds no notes"),
        ("a.csv", b"title,ask\n1,2\n", "'title', 'ask'"),
        ("a.csv", b"note,content\n1,2\n", "several fields"),
        ("a.csv", "住院号,文书类型,描述\nZY甲,病程记录,王芳发热\n".encode(), "'描述'"),
        ("a.csv", "王芳,女,肺癌晚期伴咯血\n".encode(), "looks like data"),
        ("a.csv", '住院号,"病历内容\n（必填）"\n1,王芳\n'.encode(), "no field with a usual name"),
        ("a.csv", "id,text,科室\n1,发热\n王芳咳嗽。,内科\n".encode(), "a.csv:3: the row has 2 cells"),
        ("a.csv", f"id,report,note\n1,{'王芳' * 30},ok\n".encode(), "'note', 'report'"),
        ("a.csv", b"text,text\n1,2\n", "several columns"),
        ("a.csv", "1,患者王芳，发热三天\n".encode(), "looks like data"),
        ("a.csv", 'id,text\n1,"王芳\n2,好\n3,"也好"\n'.encode(), "a.csv:2: a quoted cell"),
        ("a.csv", "id,text\n1,王芳,发热\n".encode(), "a.csv:2: the row has 3 cells"),
        ("a.csv", "id,text\n1,发热\n王芳，咳嗽。\n".encode(), "a.csv:3: the row has 1 cells"),
        ("a.csv", "text\n患者发热咳嗽三天王芳\n无特殊".encode() + b"\xff", "a.csv:3: some bytes"),
        ("a.csv", "text\nbольной жалуется на кашель".encode("cp866"), "--encoding"),
        ("a.csv", b"PK\x03\x04", "is not text"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"fever\n" * 999)[:-20], "cut short"),
        ("a.jsonl", '{"text": "好"}\n{"text": "王芳\n'.encode(), "a.jsonl:2"),
        ("a.jsonl", b'{"text": "\\ud800"}', "some bytes"),
        ("a.jsonl", b'{"text": ' + b"[" * 100_000 + b"}", "deeply nested"),
        ("a.xlsx", b"text\n1", "not what its name says"),
        ("a.parquet", b"text\n1", "not Parquet"),
        ("a.zip", b"text\n1", "not a whole zip"),
        ("a.pdf", b"%PDF-", "unknown kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_and_no_note_is_quoted(tmp_path, name, content, phrase):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError) as error:
        read(tmp_path / name)
    assert phrase in str(error.value) and "王芳" not in str(error.value)


def test_archives_that_swell_are_refused(tmp_path):
    swollen = b"0" * 60_000_000
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(swollen))
    for name in ("a.zip", "a.xlsx", "a.docx"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.txt", swollen)
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match="400 times"):
            read(path)


def test_an_oversized_record_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("患" * 20_000_001)
    with pytest.raises(UserError, match="20,000,000 characters"):
        read(tmp_path / "a.txt")
