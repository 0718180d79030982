"""Each file format is written again without its PHI, and with all else unchanged."""

import base64
import gzip
import html
import json
import zipfile

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.comments import Comment
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

import bingli
from corpus.annotations import read_annotated
from corpus.annotations.inputs import open_notes
from corpus.settings import ReadSettings
from corpus.store import Corpus
from tests.support.files import snapshot, write_jsonl

PHONE = "13812345678"
NOTE = f"姓名：王小芳，电话{PHONE}。BP 120/80"
MASKED = "姓名：[PERSON]，电话[CONTACT]。BP 120/80"


def unzipped_text(path):
    """Return the text of all the parts of a Word or Excel file."""
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    return html.unescape(content.decode(errors="ignore"))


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
        ("a.html", "<style>p{{top:13900000001px}}</style><P class=x>{note}<br><input value='{note}'>"),
        ("b.html", "<table><tr><th>患者编号<th>内容<tr><td>{id}<td> {note}</table>"),
    ],
)
def test_only_the_phi_changes(redact, name, layout, encoding):
    redacted = redact(name, layout.format(note=NOTE, id="p1"), encoding=encoding)
    assert redacted == layout.format(note=MASKED, id="NEW")


@pytest.mark.parametrize(
    ("name", "layout", "old", "new"),
    [
        (
            "a.xml",
            "<r><text>a</text><field name='姓名' value='{}'/><drug><name>阿莫西林</name></drug></r>",
            "阿禾",
            "[PERSON]",
        ),
        ("a.xml", "<r><text>a</text><x desc='电话{}'/></r>", PHONE, "[CONTACT]"),
        ("a.html", "<p>姓名：<input value='{0}'> <i aria-label='姓名：{0}'>a</i></p>", "赵敏", "[PERSON]"),
        (
            "a.html",
            "<table><tr><th>编号<th>内容<tr><td>1<td><a>头痛</a><br>姓名：{}<p>腹痛</p></table>",
            "赵敏",
            "[PERSON]",
        ),
        ("a.xml", "<r><mrn/><name>{}</name><text>a</text></r>", "阿禾", "[PERSON]"),
        ("a.xml", "<r><patientSSN>{}</patientSSN><text>a</text></r>", "p1", "NEW"),
        ("a.csv", "导出人电话{}\nid,text\n1,头痛\n", PHONE, "[CONTACT]"),
        ("a.jsonl", '{{"text": ["头痛", "电话{}"]}}', PHONE, "[CONTACT]"),
        (
            "a.json",
            '[{{"data": {{"text": "头痛"}}, "annotations": [{{"result": [{{"value": {{"text": ["电话{}"]}}}}]}}]}}]',
            PHONE,
            "[CONTACT]",
        ),
        ("a.tsv", 'id\ttext\n1\t"头痛"三天 姓名：{}\n', "赵敏", "[PERSON]"),
    ],
)
def test_phi_in_unusual_places(redact, name, layout, old, new):
    assert redact(name, layout.format(old)) == layout.format(new)


@pytest.mark.parametrize("unit", ["file", "block", "line"])
def test_a_text_file_is_redacted_in_any_unit(redact, unit):
    layout = "头痛\n{0}\n\n{0}"
    assert redact("a.txt", layout.format(NOTE), "--text-unit", unit) == layout.format(MASKED)


@pytest.mark.parametrize(
    ("name", "layout", "field"),
    [("a.csv", "who,text\n{},头痛\n", "who"), ("a.jsonl", '{{"text": "头痛", "meta": {{"who": "{}"}}}}', "meta.who")],
)
def test_a_patient_field_with_an_unusual_name_gets_pseudonyms(redact, name, layout, field):
    assert redact(name, layout.format("p1"), "--patient-field", field) == layout.format("NEW")


def test_a_mention_split_by_markup_is_hidden(redact):
    assert redact("a.html", "<p>电话138<b>1234</b>5678。a&lt;b</p>") == "<p>电话[CONTACT]<b></b>。a&lt;b</p>"


def test_an_xml_name_field_is_hidden_whole_and_also_in_the_text(redact):
    layout = "<r><患者编号>{id}</患者编号><姓名>{name}</姓名><主诉>{name}头痛</主诉></r>"
    assert redact("a.xml", layout.format(id="p1", name="阿禾")) == layout.format(id="NEW", name="[PERSON]")


def test_the_header_and_narrative_of_a_cda_document(redact):
    layout = """<ClinicalDocument><recordTarget><patientRole>
        <id root='1.2' extension='{ID}'/><telecom value='tel:{CONTACT}'/><addr><township>{LOCATION}</township></addr>
        <patient><name>{PERSON}</name><birthTime value='{DATE}'/><age value='{AGE}' unit='岁'/></patient>
        <providerOrganization><name>{HOSPITAL}</name></providerOrganization>
        </patientRole></recordTarget><section><text>{PERSON}头痛</text></section></ClinicalDocument>"""
    phi = {"CONTACT": "555", "LOCATION": "甲", "PERSON": "阿禾", "DATE": "19700101", "AGE": "52", "HOSPITAL": "乙"}
    masks = {phi_type: f"[{phi_type}]" for phi_type in phi}
    assert redact("a.xml", layout.format(ID="p1", **phi)) == layout.format(ID="NEW", **masks)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        (
            "a.xml",
            "<ClinicalDocument><component><nonXMLBody><text representation='B64'>BODY</text></nonXMLBody></component>"
            "</ClinicalDocument>",
        ),
        (
            "a.json",
            '{"resourceType": "DocumentReference", "status": "current", '
            '"content": [{"attachment": {"contentType": "text/plain", "data": "BODY"}}]}',
        ),
    ],
    ids=["CDA", "FHIR"],
)
def test_a_base64_body_is_redacted(redact, name, layout):
    old_body, new_body = (base64.b64encode(text.encode()).decode() for text in (NOTE, MASKED))
    redacted = redact(name, layout.replace("BODY", old_body))
    assert new_body in redacted
    assert old_body not in redacted


def test_fhir_as_xml_is_refused(cli, tmp_path):
    (tmp_path / "a.xml").write_text("<Patient xmlns='http://hl7.org/fhir'><text>头痛</text></Patient>")
    assert cli("redact", tmp_path / "a.xml", "--out", tmp_path / "b.xml").refused("FHIR as XML")


def write_workbook(path):
    """Write two notes, with a name in the print header and on a sheet without notes."""
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["patient_id", "text", "n"], [4711, NOTE, 2.5], [4711, f"=1+1 电话{PHONE}", 1]):
        sheet.append(row)
    sheet["B3"].data_type = "s"  # Text, although it looks like a formula.
    sheet.oddHeader.center.text = "王小芳"
    workbook.create_sheet().append(["姓名", "王小芳"])
    workbook.save(path)


def write_word_document(path):
    """Write one note whose name is split over two runs, with names in the properties, the header and the footer."""
    document = docx.Document()
    document.core_properties.author = "王小芳"
    document.add_paragraph(NOTE[:4]).add_run(NOTE[4:]).bold = True
    section = document.sections[0]
    section.header.paragraphs[0].text = "王小芳的病历"
    label_cell, name_cell = section.footer.add_table(1, 2, 9).rows[0].cells
    label_cell.text, name_cell.text = "签名", "李强"
    document.save(path)


def test_a_folder_of_office_files_parquet_and_archives(cli, tmp_path):
    notes, out = tmp_path / "notes", tmp_path / "out"
    (notes / "inner").mkdir(parents=True)
    write_workbook(notes / "a.xlsx")
    write_word_document(notes / "inner/a.docx")
    pq.write_table(pa.table({"patient_id": [4711], "text": [NOTE], "n": [2.5]}), notes / "a.parquet")
    (notes / "a.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": NOTE}).encode()))
    with zipfile.ZipFile(notes / "a.zip", "w") as archive:
        archive.writestr("x/a.txt", NOTE)
        archive.writestr("scan.pdf", NOTE)
    before = snapshot(notes)

    assert "withheld 1 file" in cli("redact", notes, "--out", out).err

    assert snapshot(notes) == before
    assert snapshot(out).keys() == before.keys()
    redacted = list(open_notes([out], ReadSettings()))
    assert sorted(note.text for note in redacted) == ["=1+1 电话[CONTACT]", *[MASKED] * 5]
    (pseudonym,) = {note.patient_id for note in redacted} - {None}
    assert pseudonym != "4711"
    for name in ("inner/a.docx", "a.xlsx"):
        assert "王小芳" not in unzipped_text(out / name)
        assert "李强" not in unzipped_text(out / name)
    assert zipfile.ZipFile(out / "a.zip").namelist() == ["x/a.txt"]
    assert all(path.stat().st_mode & 0o077 == 0 for path in out.rglob("*"))


def test_phi_outside_the_rows_of_a_workbook(tmp_path):
    text = f"电话{PHONE}"
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in ([text], ["id", "text"], [1, "头痛"]):
        sheet.append(row)
    sheet.title = text
    sheet["B3"].comment = Comment(text, author=text)
    sheet["B3"].hyperlink = f"tel:{PHONE}"
    sheet.add_data_validation(DataValidation(type="list", formula1=f'"{text}"', sqref="B3"))
    sheet.auto_filter.ref = "A2:B3"
    sheet.auto_filter.add_filter_column(1, [text])
    workbook.properties.title = text
    workbook.defined_names["contact"] = DefinedName("contact", attr_text=f'"{text}"')
    workbook.save(tmp_path / "a.xlsx")

    out = bingli.redact([tmp_path / "a.xlsx"], tmp_path / "b.xlsx")
    assert PHONE not in unzipped_text(out)
    assert "头痛" in unzipped_text(out)


def write_word_parts(path, body, other_parts=()):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document><w:p><w:r><w:t>头痛</w:t></w:r>{body}</w:p></w:document>")
        for name, content in other_parts:
            archive.writestr(name, content)
    return path


def test_phi_outside_the_visible_text_of_a_word_document(tmp_path):
    text = f"电话{PHONE}"
    body = f"""<w:del w:author='{text}'><w:r><w:delText>{text}</w:delText></w:r></w:del>
        <w:hyperlink w:tooltip='{text}'/><w:r><w:instrText>{text}</w:instrText></w:r>"""
    other_parts = [
        ("word/comments.xml", f"<w:comment><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:comment>"),
        ("word/_rels/document.xml.rels", f"<Relationship Target='{text}' TargetMode='External'/>"),
        ("word/settings.xml", f"<w:docVar w:val='{text}'/>"),
        ("customXml/item1.xml", f"<form>{text}</form>"),
        ("docProps/thumbnail.jpeg", text),
    ]
    out = bingli.redact([write_word_parts(tmp_path / "a.docx", body, other_parts)], tmp_path / "b.docx")
    assert PHONE not in unzipped_text(out)
    assert "头痛" in unzipped_text(out)


def test_a_word_document_that_embeds_another_is_refused(cli, tmp_path):
    source = write_word_parts(tmp_path / "a.docx", "<w:altChunk/>")
    assert cli("redact", source, "--out", tmp_path / "b.docx").refused("embeds another document")


def test_parquet_with_notes_as_bytes_and_a_column_to_hide(cli, tmp_path):
    notes = [text.encode("gbk") for text in (NOTE, "医师")]  # Alone, the second would pass for UTF-8.
    pq.write_table(pa.table({"text": notes, "入院时间": [20200101, None]}), tmp_path / "a.parquet")
    cli("redact", tmp_path / "a.parquet", "--out", tmp_path / "b.parquet", "--also-field", "入院时间")
    assert pq.read_table(tmp_path / "b.parquet").to_pydict() == {"text": [MASKED, "医师"], "入院时间": ["[DATE]", None]}


def test_labels_keep_no_copy_of_a_mention(redact):
    entity = {"start": 3, "end": 5, "type": "X", "word": "赵敏"}
    record = {"text": "姓名：赵敏", "tokens": list("姓名：赵敏"), "entities": [entity]}
    assert "敏" not in redact("a.jsonl", json.dumps(record, ensure_ascii=False))


def test_labels_in_an_unknown_shape_are_refused(cli, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [{"text": "赵敏", "label": {"name": {"赵敏": [[0, 1]]}}}])
    assert cli("redact", source, "--out", tmp_path / "b.jsonl").refused("cannot be moved")


@pytest.mark.parametrize("label_format", ["jsonl", "doccano", "label-studio", "hwamei", "brat", "i2b2", "conll"])
def test_labelled_spans_move_with_the_text(tmp_path, label_format):
    entities = [{"start": 0, "end": 2, "type": "PERSON"}, {"start": 16, "end": 19, "type": "DISEASE"}]
    record = {"id": "n", "patient_id": "MRN4711", "text": f"阿禾电话{PHONE}，高血压", "entities": entities}
    suffix = {"brat": "", "i2b2": "", "conll": ".conll"}.get(label_format, ".json")
    converted = bingli.convert([write_jsonl(tmp_path / "a.jsonl", [record])], tmp_path / f"in{suffix}", label_format)

    out = bingli.redact([converted], tmp_path / f"out{suffix}")

    (note,) = read_annotated(out)
    assert note.text == "[PERSON]电话[CONTACT]，高血压"
    mentions = [(note.text[span.start : span.end], span.type) for span in note.spans]
    assert mentions == [("[PERSON]", "PERSON"), ("高血压", "DISEASE")]
    for content in snapshot(out).values() if out.is_dir() else [out.read_bytes()]:
        assert "阿禾".encode() not in content
        assert b"MRN4711" not in content


def test_a_corpus_stays_a_corpus_with_new_ids(tmp_path, corpus_folder, key_file):
    out = bingli.redact([corpus_folder], tmp_path / "out", settings=bingli.RedactSettings(key_file=key_file))
    old_notes, new_notes = list(Corpus(corpus_folder)), list(Corpus(out))
    assert len(new_notes) == len(old_notes)
    assert "[PERSON]" in new_notes[0].text

    old_patients = {note.patient_id for note in old_notes}
    new_patients = {note.patient_id for note in new_notes}
    assert len(new_patients) == len(old_patients)
    assert new_patients.isdisjoint(old_patients)
    assert {note.id for note in new_notes}.isdisjoint(note.id for note in old_notes)
    assert not any(note.source for note in new_notes)
