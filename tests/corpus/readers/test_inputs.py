"""Finding the input files, choosing their fields, and refusing what cannot be read."""

import gzip
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bingli import UserError
from tests.corpus.readers.helpers import HEADER, RECORDS, ROWS, as_csv, read_rows, write


def test_folders_globs_and_archives(tmp_path):
    table = as_csv([HEADER, *ROWS]).encode("gb18030")
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.CSV.gz").write_bytes(gzip.compress(table))
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "b.parquet")
    with zipfile.ZipFile(tmp_path / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("导出/a.csv", table)
        archive.writestr("__MACOSX/._a.csv", b"\0\1")
        archive.write(tmp_path / "b.parquet", "b.parquet")
    write(tmp_path / "~$lock.xlsx", "x")

    assert read_rows(tmp_path) == ROWS * 4
    assert read_rows(tmp_path / "**" / "*.gz") == ROWS


def test_one_bad_file_among_many_is_a_bad_record(build, tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    write(folder / "0.xml", "<r><x>1</x></r>")
    for day in range(1, 30):
        write(folder / f"{day}.xml", f"<r><text>第{day}天无发热</text></r>")
    assert build(folder).report["dropped"] == {"bad_record": 1}


def test_named_fields_are_joined_and_may_differ_between_files(tmp_path):
    write(tmp_path / "a.csv", "ask,answer,who\n问,答,p1\n")
    write(tmp_path / "b.jsonl", '{"text": "对话"}')
    rows = read_rows(tmp_path, text_field=["Ask", "answer"], patient_field="who")
    assert [(patient, text) for _, patient, text in rows] == [("p1", "问\n答"), (None, "对话")]
    with pytest.raises(UserError, match="no field 'anser'"):
        read_rows(tmp_path, text_field=["ask", "anser"])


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
        ("a.dcm", b"DICM", "unknown kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_the_cause_and_quotes_no_note(tmp_path, name, content, phrase):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError) as error:
        read_rows(tmp_path / name)
    assert phrase in str(error.value)
    assert "王芳" not in str(error.value)


def test_decompression_bombs_are_refused(tmp_path):
    zeros = b"0" * 60_000_000
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(zeros))
    for name in ("a.zip", "a.xlsx", "a.docx"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.txt", zeros)
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match="400 times"):
            read_rows(path)


def test_an_oversized_record_is_refused(tmp_path):
    path = write(tmp_path / "a.txt", "患" * 20_000_001)
    with pytest.raises(UserError, match="20,000,000 characters"):
        read_rows(path)
