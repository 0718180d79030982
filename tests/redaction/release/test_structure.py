"""Fields, file names and unusual files: the PHI in them is hidden, and the rest stays."""

import csv
import datetime as dt
import io
import json
import re
import warnings
import zipfile

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bingli
from tests.redaction.release import rich_files
from tests.support.files import read_jsonl, write_jsonl


@pytest.mark.parametrize(
    ("field", "value", "mask"),
    [
        ("患者姓名（必填）", "阿禾", "PERSON"),
        ("BRXM", "阿禾", "PERSON"),
        ("created_by", "tokafor", "PERSON"),
        ("phone_2", "5550142", "CONTACT"),
        ("E-mail address", "none given", "CONTACT"),
        ("现住址", "河西", "LOCATION"),
        ("入院时间", "1700000000", "DATE"),
        ("年龄", "93", "AGE"),
        ("第3列", "刘建军", "PERSON"),
    ],
)
def test_a_structured_field_is_hidden_whole(redact, field, value, mask):
    assert redact("a.csv", f"{field},text\n{value},头痛\n") == f"{field},text\n[{mask}],头痛\n"


def test_columns_without_phi_stay_byte_for_byte(redact):
    table = (
        "id,科室,诊断编码,SNOMED code,凝血酶原时间,血小板,结果,reference,随访方式,转归,联系电话,药名,text\r\n"
        'n-1, 心内科 ,I10.x00,38341003,12.5,250000,12345678,3.5-5.5,电话,好转,无,"白蛋白",头痛\r\n'
    )
    assert redact("a.csv", table) == table


def test_a_date_field_moves_with_the_dates_in_the_note(redact):
    for header, patient in (("mrn,", "p1,"), ("", "")):
        table = f"{header}入院日期,text\n{patient}2021-03-05,2021-03-07手术\n"
        admitted, operated = map(
            dt.date.fromisoformat, re.findall(r"\d{4}-\d\d-\d\d", redact("a.csv", table, "--mode", "surrogate"))
        )
        assert admitted.year < 2021
        assert (operated - admitted).days == 2


def test_a_name_in_a_table_of_patients_is_hidden_in_other_files(tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    (notes / "people.csv").write_text("住院号,姓名\n47110,高峰\n4712,邬立新\n")
    write_jsonl(notes / "a.jsonl", [{"mrn": 47110, "text": "高峰好转"}, {"mrn": 9, "text": "高峰时段，同室邬立新"}])
    (notes / "47110.txt").write_text("高峰出院")
    (notes / "visits.csv").write_text("visit_id,mrn\nV470001,47110\n")
    (notes / "by_visit.csv").write_text("visit_id,text\nV470001,高峰复诊\n")
    (notes / "quoted.html").write_text("住院号：47110。<p>高峰随访")

    out = bingli.redact([notes], tmp_path / "out")

    assert [note["text"] for note in read_jsonl(out / "a.jsonl")] == ["[PERSON]好转", "高峰时段，同室[PERSON]"]
    assert "[PERSON]复诊" in (out / "by_visit.csv").read_text()
    assert "[PERSON]随访" in (out / "quoted.html").read_text()
    (text_file,) = out.glob("*.txt")
    assert text_file.read_text() == "[PERSON]出院"
    assert f"{text_file.stem},[PERSON]" in (out / "people.csv").read_text()


def test_json_values_that_are_not_strings(redact):
    record = {
        "text": "2021-03-07手术",
        "in": [2021, 3, 5],
        "out": {"year": 2021, "month": 3, "day": 9},
        "raw": list("电话13900004711".encode()),
        "pulse": [52, 53, 54, 55, 56, 57, 52, 53],
        "ops": [{"insert": "电话139000"}, {"insert": "04712"}],
    }
    masked = json.loads(redact("a.json", json.dumps(record)))
    assert (masked["in"], masked["out"]["day"], masked["pulse"]) == ([None] * 3, None, record["pulse"])
    assert bytes(masked["raw"]).decode() == "".join(run["insert"] for run in masked["ops"]) == "电话[CONTACT]"
    shifted = json.loads(redact("a.json", json.dumps(record), "--mode", "surrogate"))
    assert (dt.date.fromisoformat(shifted["text"][:10]) - dt.date(*shifted["in"])).days == 2


@pytest.mark.parametrize(
    "body",
    [
        "<w:sdt><w:sdtPr><w:alias w:val='患者姓名'/></w:sdtPr><w:sdtContent><w:t>邬翀</w:t></w:sdtContent></w:sdt>",
        "<w:t>姓名：</w:t><w:del><w:delText>邬翀</w:delText></w:del><w:t>，头痛</w:t><w:instrText>PAGE</w:instrText>",
        "<w:instrText>MERGEFIELD 姓名</w:instrText><w:t>邬翀</w:t><w:fldChar w:fldCharType='end'/>",
        "<w:t>姓名：邬</w:t><w:rt><w:t>chong</w:t></w:rt><w:t>翀</w:t>",
    ],
)
def test_a_name_in_a_word_field_is_hidden(tmp_path, body):
    (tmp_path / "a.docx").write_bytes(rich_files.pack({"word/document.xml": f"<w:p>{body}</w:p>"}))
    released = rich_files.all_text(bingli.redact([tmp_path / "a.docx"], tmp_path / "b.docx").read_bytes())
    assert "[PERSON]" in released
    assert not re.search("邬|翀|chong", released)


def test_a_label_after_an_emoji_is_hidden_in_both_of_its_meanings(redact):
    assert "邬" not in redact(
        "a.jsonl", json.dumps({"text": "😀😀邬翀明天来院", "label": [[4, 6, "PER"]]}, ensure_ascii=False)
    )


def test_a_title_row_gives_the_patient_of_the_rows_below(redact):
    table = "住院号,470012\n日期,内容\n2021-03-05,头痛\n2021-03-07,好转\n"
    _, _, first, second = csv.reader(io.StringIO(redact("a.csv", table, "--mode", "surrogate")))
    assert (dt.date.fromisoformat(second[0]) - dt.date.fromisoformat(first[0])).days == 2
    assert "470012" not in redact("a.csv", table)


def test_json_keys_stay_distinct(redact):
    record = {"patients": {"13800004711": {"text": "头痛"}, "13800004712": {"text": "发热"}}}
    patients = json.loads(redact("a.json", json.dumps(record)))["patients"]
    assert list(patients.values()) == [{"text": "头痛"}, {"text": "发热"}]
    assert all(key.startswith("P") for key in patients)


@pytest.mark.parametrize("label", ["PER", "loc", "姓名", "ORG"])
def test_a_labelled_span_is_hidden_with_its_copies(redact, label):
    record = {
        "text": "阿禾头痛",
        "entities": [[0, 2, label], [2, 4, "symptom"]],
        "meta": {"mentions": ["阿禾", "头痛"]},
    }
    redacted = redact("a.jsonl", json.dumps(record, ensure_ascii=False))
    assert "阿禾" not in redacted
    assert redacted.count("头痛") == 2


def test_tokens_keep_their_number(redact):
    record = {"tokens": list("阿禾头痛"), "tags": ["B-PER", "I-PER", "O", "O"]}
    assert json.loads(redact("a.jsonl", json.dumps(record)))["tokens"] == ["[PERSON]", "", "头", "痛"]


def test_names_of_files_lose_only_their_phi(cli, tmp_path):
    notes = tmp_path / "notes"
    for name in ("2023-05/内科/邬翀/入院.txt", "2023-05/内科/邬翀/出院_2023-05-09.txt", "2023-05/外科/notes_01.txt"):
        (notes / name).parent.mkdir(parents=True, exist_ok=True)
        (notes / name).write_text("姓名：邬翀" if "入院" in name else "头痛")

    def released(out, *flags):
        assert cli("redact", notes, "--out", out, *flags).code == 0
        return sorted(str(path.relative_to(out)) for path in out.rglob("*.txt"))

    paths = released(tmp_path / "out")
    assert [re.sub("P[0-9a-f]{20}", "P", path) for path in paths] == [
        "2023-05/内科/P/入院.txt",
        "2023-05/内科/P/出院_P.txt",
        "2023-05/外科/notes_01.txt",
    ]
    assert len(list((tmp_path / "out/2023-05/内科").iterdir())) == 1
    assert released(tmp_path / "kept", "--keep-file-names") == sorted(
        str(path.relative_to(notes)) for path in notes.rglob("*.txt")
    )


def test_a_zip_with_gbk_and_repeated_names_loses_no_note(tmp_path):
    placeholder, gbk_name = b"XXXX.txt", "内科.txt".encode("gbk")
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive, warnings.catch_warnings(action="ignore"):
        for text in ("头痛", "发热"):
            archive.writestr(placeholder.decode(), text)
    (tmp_path / "a.zip").write_bytes(stream.getvalue().replace(placeholder, gbk_name))

    with zipfile.ZipFile(bingli.redact([tmp_path / "a.zip"], tmp_path / "b.zip")) as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == {
            "内科.txt": "头痛",
            "内科 (2).txt": "发热",
        }


def test_a_workbook_keeps_its_dates_layout_and_far_cells(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (
        ["mrn", "姓名", "when", "text"],
        ["p1", "邬翀", dt.datetime(2021, 3, 5, 8), "头痛"],
        [None, None, None, "邬翀好转"],
    ):
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    sheet.column_dimensions["D"].width = 60
    sheet["XFD1048576"] = "终"
    book.save(tmp_path / "a.xlsx")

    out = bingli.redact([tmp_path / "a.xlsx"], tmp_path / "b.xlsx", settings=bingli.RedactSettings(mode="surrogate"))

    sheet = openpyxl.load_workbook(out).active
    assert sheet["C2"].value.year < 2021 and sheet["C2"].value.hour == 8
    assert "邬翀" not in sheet["D3"].value
    assert (str(sheet.merged_cells), sheet.column_dimensions["D"].width, sheet["XFD1048576"].value) == (
        "B2:B3",
        60,
        "终",
    )


def test_parquet_keeps_the_types_that_can_hold_the_new_values(tmp_path):
    columns = {"text": ["头痛"], "day": [dt.date(2021, 3, 5)], "n": [2.5], "x": [13800004711], "photo": [b"\xff\xd8\0"]}
    pq.write_table(table := pa.table(columns), tmp_path / "a.parquet")
    shifted = pq.read_table(
        bingli.redact(
            [tmp_path / "a.parquet"], tmp_path / "b.parquet", settings=bingli.RedactSettings(mode="surrogate")
        )
    )
    assert shifted.schema == table.schema
    (row,) = shifted.to_pylist()
    assert row["day"].year < 2021
    assert (row["n"], row["x"], row["photo"]) == (2.5, None, None)


@pytest.mark.parametrize(("name", "build"), [("a.docx", rich_files.word_document), ("a.xlsx", rich_files.workbook)])
def test_pictures_are_withheld_unless_they_are_kept_knowingly(cli, tmp_path, name, build):
    (tmp_path / name).write_bytes(build())

    def count_pictures(*flags):
        result = cli("redact", tmp_path / name, "--out", tmp_path / "out" / name, "--overwrite", *flags)
        with zipfile.ZipFile(tmp_path / "out" / name) as archive:
            return sum("media/" in part for part in archive.namelist()), result.err

    num_pictures, messages = count_pictures()
    assert num_pictures == 0 and "pictures (1)" in messages
    num_pictures, messages = count_pictures("--keep-pictures")
    assert num_pictures == 1 and "1 picture(s) were copied unchecked" in messages


def test_a_word_document_refers_to_no_withheld_part(tmp_path):
    with zipfile.ZipFile(io.BytesIO(rich_files.word_document())) as archive:
        # As Word Online names the body.
        parts = {
            name.replace("document.xml", "document2.xml"): archive.read(name).replace(b"document.xml", b"document2.xml")
            for name in archive.namelist()
        }
    (tmp_path / "a.docx").write_bytes(rich_files.pack(parts))

    document = docx.Document(bingli.redact([tmp_path / "a.docx"], tmp_path / "b.docx"))

    assert document.paragraphs[1].text == f"姓名：[PERSON]，{rich_files.CLINICAL}。"
    assert set(document.element.xpath("//@r:id | //@r:embed")) <= set(document.part.rels)


def test_a_grid_without_any_known_label_is_refused(cli, tmp_path):
    (tmp_path / "a.csv").write_text("邬翀,头痛\n")
    assert cli("redact", tmp_path / "a.csv", "--out", tmp_path / "b.csv").refused("--text-field")
