import csv
import gzip
import html
import io
import json
import zipfile

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bingli
from corpus.annotations import read_annotated
from corpus.annotations.inputs import open_notes
from corpus.settings import ReadSettings
from corpus.store import Corpus
from corpus.synthetic.generator import generate_notes
from tests.support.files import read_jsonl, snapshot, write_jsonl

NOTE, MASKED = "姓名：王小芳，电话13812345678。BP 120/80", "姓名：[PERSON]，电话[CONTACT]。BP 120/80"


@pytest.fixture
def redact(cli, tmp_path, key_file, replacer):
    """Content in, content out, with the patient's new id written as NEW."""

    def run(name, content, *flags, encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        result = cli("redact", tmp_path / name, "--out", tmp_path / "out" / name, "--key-file", key_file, *flags)
        assert result.code == 0, result.err
        return (
            (tmp_path / "out" / name).read_bytes().decode(encoding).replace(replacer.anonymizer.pseudonym("p1"), "NEW")
        )

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.txt", "\r\n{note}\r\n\r\n无发热 \r\n"),
        ("a.csv", '导出\r\n患者编号;科室;病历内容\r\n{id}; "内;科";"{note}\n""好"""\r\n\r\n{id};007;{note}'),
        ("a.tsv", "patient_id\ttext\n{id}\t{note}\n"),
        ("a.jsonl", '{{"text":"{note}",  "patient_id": "{id}", "k": 1.50, "u": "\\u00e9"}}\r\n\r\n'),
        ("a.json", '[\n {{"patient_id": "{id}", "notes": [{{"text": "{note}"}}, {{"text": null}}]}}\n]'),
        ("a.xml", "<a><!--{note}--><记录 患者编号='{id}'><内容><![CDATA[{note}]]></内容><x>a&nbsp;b</x></记录></a>"),
        ("a.html", "<style>p{{top:13812345678px}}</style><P class=x>{note}<br><input value='{note}'>"),
        ("b.html", "<table><tr><th>患者编号<th>内容<tr><td>{id}<td> {note}</table>"),
    ],
)
def test_a_file_comes_out_as_it_came_in(redact, name, layout, encoding):
    assert redact(name, layout.format(note=NOTE, id="p1"), encoding=encoding) == layout.format(note=MASKED, id="NEW")


def test_a_mention_split_by_markup_is_hidden(redact):
    assert redact("a.html", "<p>电话138<b>1234</b>5678。a&lt;b</p>") == "<p>电话[CONTACT]<b></b>。a&lt;b</p>"


def test_xml_fields_that_name_a_person_are_hidden_whole_and_known_in_the_text(redact):
    content = "<r><患者编号>{}</患者编号><姓名>{}</姓名><主诉>{}头痛</主诉></r>"
    assert redact("a.xml", content.format("p1", "阿禾", "阿禾")) == content.format("NEW", "[PERSON]", "[PERSON]")


@pytest.mark.parametrize(
    ("name", "layout", "old", "new"),
    [
        (
            "a.xml",
            "<r><text>a</text><field name='姓名' value='{}'/><drug><name>阿莫西林</name></drug></r>",
            "阿禾",
            "[PERSON]",
        ),
        ("a.xml", "<r><text>a</text><x desc='电话{}'/></r>", "13812345678", "[CONTACT]"),
        ("a.html", "<p>姓名：<input value='{0}'> <i aria-label='姓名：{0}'>a</i></p>", "赵敏", "[PERSON]"),
        (
            "a.html",
            "<table><tr><th>编号<th>内容<tr><td>1<td><a>头痛</a><br>姓名：{}<p>腹痛</p></table>",
            "赵敏",
            "[PERSON]",
        ),
        ("a.tsv", 'id\ttext\n1\t"头痛"三天 姓名：{}\n', "赵敏", "[PERSON]"),
    ],
)
def test_phi_in_odd_places(redact, name, layout, old, new):
    assert redact(name, layout.format(old)) == layout.format(new)


def test_labels_keep_no_copy_of_a_mention(cli, redact, tmp_path):
    record = {
        "text": "姓名：赵敏",
        "tokens": list("姓名：赵敏"),
        "entities": [{"start": 3, "end": 5, "type": "X", "word": "赵敏"}],
    }
    assert "敏" not in redact("a.jsonl", json.dumps(record, ensure_ascii=False))
    unknown = write_jsonl(tmp_path / "b.jsonl", [{"text": "赵敏", "label": {"name": {"赵敏": [[0, 1]]}}}])
    assert cli("redact", unknown, "--out", tmp_path / "c.jsonl").refused("cannot be moved")


def test_cda(redact):
    header = "<recordTarget><patientRole><id root='1.2' extension='{}'/><telecom value='{}'/><patient><name>{}</name>"
    body = "<birthTime value='{}'/></patient></patientRole></recordTarget><section><text>{}</text></section>"
    content = f"<ClinicalDocument>{header}{body}</ClinicalDocument>"
    redacted = redact("a.xml", content.format("p1", "tel:555", "阿禾", "19700101", "阿禾头痛"))
    assert redacted == content.format("NEW", "tel:[CONTACT]", "[PERSON]", "[DATE]", "[PERSON]头痛")


def test_office_files_parquet_and_archives(cli, tmp_path):
    notes = tmp_path / "notes"
    (notes / "inner").mkdir(parents=True)
    book = openpyxl.Workbook()
    for row in (["patient_id", "text", "n"], [4711, NOTE, 2.5], [4711, "x", 1]):
        book.active.append(row)
    book.active["B3"].value, book.active["B3"].data_type = "=1+1 电话13812345678", "s"
    book.active.oddHeader.center.text = "王小芳"
    book.create_sheet().append(["姓名", "王小芳"])
    book.save(notes / "a.xlsx")
    word = docx.Document()
    word.core_properties.author, word.sections[0].header.paragraphs[0].text = "王小芳", "王小芳的病历"
    word.add_paragraph(NOTE[:4]).add_run(NOTE[4:]).bold = True
    for cell, text in zip(word.sections[0].footer.add_table(1, 2, 9).rows[0].cells, ("签名", "李强"), strict=True):
        cell.text = text
    word.save(notes / "inner/a.docx")
    pq.write_table(pa.table({"patient_id": [4711], "text": [NOTE], "n": [2.5]}), notes / "a.parquet")
    (notes / "a.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": NOTE}).encode()))
    with zipfile.ZipFile(notes / "a.zip", "w") as archive:
        archive.writestr("x/a.txt", NOTE)
        archive.writestr("scan.pdf", NOTE)
    before = snapshot(notes)
    assert "skipping 1" in cli("redact", notes, "--out", tmp_path / "out").err
    assert snapshot(notes) == before and snapshot(tmp_path / "out").keys() == before.keys()
    redacted = list(open_notes([tmp_path / "out"], ReadSettings()))
    assert sorted(note.text for note in redacted) == ["=1+1 电话[CONTACT]", *[MASKED] * 5]
    assert len({note.patient_id for note in redacted} - {None, "4711"}) == 1
    for path in ("inner/a.docx", "a.xlsx"):
        with zipfile.ZipFile(tmp_path / "out" / path) as archive:
            content = html.unescape(b"".join(map(archive.read, archive.namelist())).decode(errors="ignore"))
        assert "王小芳" not in content and "李强" not in content
    assert zipfile.ZipFile(tmp_path / "out/a.zip").namelist() == ["x/a.txt"]
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "out").rglob("*"))


def test_other_columns_are_listed_and_can_be_hidden(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,patient_id,visit_id,姓名,科室,text\nP001-1,P001,V9,阿禾,内科,阿禾好转\n")
    err = cli("redact", tmp_path / "a.csv", "--out", tmp_path / "b.csv").err
    assert "left alone: 'id', '姓名', '科室'" in err and "identify someone: 'id', '姓名'." in err
    flags = ("--also-field", "姓名", "--also-field", "id")
    cli("redact", tmp_path / "a.csv", "--out", tmp_path / "c.csv", *flags)
    row = list(csv.reader(io.StringIO((tmp_path / "c.csv").read_text())))[1]
    assert row[3:] == ["[PERSON]", "内科", "[PERSON]好转"] and not {"P001-1", "P001", "V9"} & set(row)
    assert cli("redact", tmp_path / "a.csv", "--out", tmp_path / "d.csv", "--also-field", "名").refused("'名'")


def test_a_name_is_hidden_in_earlier_files_and_keeps_its_surrogate(tmp_path, key_file):
    first = write_jsonl(tmp_path / "a.jsonl", [{"patient_id": 1, "text": "林小禾好转"}])
    second = write_jsonl(tmp_path / "b.jsonl", [{"patient_id": "1", "text": "姓名：林小禾"}])
    chosen = bingli.RedactSettings(mode="surrogate", key_file=key_file)
    out = bingli.redact([first, second], tmp_path / "out", settings=chosen)
    (a,), (b,) = read_jsonl(out / "a.jsonl"), read_jsonl(out / "b.jsonl")
    assert a["text"][:-2] == b["text"][3:] != "林小禾" and a["patient_id"] == b["patient_id"]
    assert read_jsonl(bingli.redact([second], tmp_path / "again.jsonl", settings=chosen)) == [b]


@pytest.mark.parametrize("form", ["jsonl", "doccano", "label-studio", "hwamei", "brat", "i2b2", "conll"])
def test_labelled_spans_move_with_the_text(tmp_path, form):
    entities = [{"start": 0, "end": 2, "type": "PERSON"}, {"start": 16, "end": 19, "type": "DISEASE"}]
    source = write_jsonl(
        tmp_path / "a.jsonl", [{"id": "n", "text": "阿禾电话13812345678，高血压", "entities": entities}]
    )
    name = {"brat": "", "i2b2": "", "conll": ".conll"}.get(form, ".json")
    converted = bingli.convert([source], tmp_path / f"in{name}", form)
    out = bingli.redact([converted], tmp_path / f"out{name}")
    (note,) = read_annotated(out)
    assert note.text == "[PERSON]电话[CONTACT]，高血压"
    assert [(note.text[start:end], kind) for start, end, kind in note.spans] == [
        ("[PERSON]", "PERSON"),
        ("高血压", "DISEASE"),
    ]
    assert not any("阿禾".encode() in each for each in (snapshot(out).values() if out.is_dir() else [out.read_bytes()]))


def test_a_corpus_stays_a_corpus(tmp_path, corpus_folder, key_file):
    out = bingli.redact([corpus_folder], tmp_path / "out", settings=bingli.RedactSettings(key_file=key_file))
    old, new = list(Corpus(corpus_folder)), list(Corpus(out))
    assert len(old) == len(new) and "[PERSON]" in new[0].text
    assert len({note.patient_id for note in new} - {note.patient_id for note in old}) == len(
        {note.patient_id for note in old}
    )


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 10**6), language=st.sampled_from(["zh", "en"]))
def test_the_log_places_every_change_and_holds_no_mention(tmp_path, seed, language):
    notes = list(generate_notes(language, 1_500, str(seed)))
    source = write_jsonl(tmp_path / "王小芳.jsonl", [{"id": note.text[:9], "text": note.text} for note in notes])
    out = read_jsonl(bingli.redact([source], tmp_path / "out.jsonl", overwrite=True))
    entries = read_jsonl(tmp_path / "out.jsonl.audit.jsonl")
    for entry in entries:
        words = {value for value in (*entry.values(), *entry["votes"]) if isinstance(value, str)}
        assert words <= {entry["type"], "mask", "left", "rules", "gazetteer", "consistency"} and entry["type"].isupper()
        if entry["decision"] == "mask":
            assert out[entry["line"] - 1]["text"][entry["new_start"] : entry["new_end"]] == f"[{entry['type']}]"
    assert entries


def test_review_and_corrections(cli, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", ["电话13812345678<script>。\n李强"])
    cli(
        "redact",
        source,
        "--out",
        tmp_path / "b.jsonl",
        "--review",
        tmp_path / "r.html",
        "--corrections",
        tmp_path / "brat",
    )
    page = (tmp_path / "r.html").read_text()
    assert "<script>" not in page and page.index(">李强</mark>") < page.index(">13812345678</mark>")
    assert [span.type for span in read_annotated(tmp_path / "brat")[0].spans] == ["CONTACT", "PERSON"]


def test_nothing_is_overwritten_or_half_written(cli, tmp_path):
    source, out = write_jsonl(tmp_path / "a.jsonl", [NOTE]), tmp_path / "b.jsonl"
    (tmp_path / "link.jsonl").symlink_to(source)
    for flags in (
        ("--out", source),
        ("--out", tmp_path / "link.jsonl"),
        ("--out", tmp_path),
        ("--out", out, "--log", source),
    ):
        assert cli("redact", source, "--overwrite", *flags).refused("never replaced")
    assert cli("redact", tmp_path, "--out", tmp_path / "inside").refused("input folder")
    assert cli("redact", source, "--out", out).code == 0 and cli("redact", source, "--out", out).refused("--overwrite")
    source.write_text(source.read_text() + "{broken\n")
    before = snapshot(tmp_path)
    assert cli("redact", source, "--out", out, "--overwrite").refused("a.jsonl:2") and snapshot(tmp_path) == before
