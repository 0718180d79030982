"""Reading XML, CDA, HTML, Word and FHIR."""

import base64
import json
from xml.sax.saxutils import escape

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import UserError
from corpus.document import BadRecord
from redaction.identity import identity_type
from tests.corpus.readers.helpers import read_documents, read_texts, write


def patients_and_texts(notes):
    return [(note.patient_id, note.text) for note in notes]


SECTION_NOTES = [("1", "主诉：头痛\n现病史：三天"), ("2", "主诉：发热")]
TEXT_NOTES = [("1", "头痛"), ("2", "发热")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "<列表><病历><住院号>1</住院号><姓名>王芳</姓名><主诉>头痛</主诉><现病史>三天</现病史></病历>"
            "<病历><主诉>发热</主诉><住院号>2</住院号></病历></列表>",
            SECTION_NOTES,
        ),
        (
            '<a xmlns:x="u"><病历 病案号="1"><x:section name="主诉">头痛</x:section>'
            '<section name="现病史">三天</section></病历>'
            "<病历><入院记录><主诉><![CDATA[发热]]></主诉></入院记录><患者><患者ID>2</患者ID></患者></病历></a>",
            SECTION_NOTES,
        ),
        (
            "<a><h><n>2</n></h><b><ROW><MRN>1</MRN><TEXT>头痛</TEXT></ROW><ROW><MRN>2</MRN><TEXT>发热</TEXT></ROW></b></a>",
            TEXT_NOTES,
        ),
        ('<notes>\n<note patient_id="1">头痛</note>\n<note patient_id="2">发热</note>\n</notes>', TEXT_NOTES),
        ('<a><note mrn="1">头痛</note><note mrn="2">发热</note><note>咳嗽</note></a>', [*TEXT_NOTES, (None, "咳嗽")]),
        ('<a><r mrn="1" text="头痛"/><r mrn="2" text="发热"/></a>', TEXT_NOTES),
        (
            "<a><r><mrn>1</mrn><text>头痛</text></r><r><mrn>9</mrn></r><r><text>咳嗽</text></r></a>",
            [("1", "头痛"), (None, "咳嗽")],
        ),
        (
            "<病历><主诉>头痛</主诉><过敏>无</过敏><体格检查><体温>37</体温></体格检查></病历>",
            [(None, "主诉：头痛\n过敏：无\n体格检查：体温：37")],
        ),
        ("<r><text><p>白细胞10<sup>9</sup></p><p>a&nbsp;&lt;b\x0b</p></text></r>", [(None, "白细胞10⁹\n\na\xa0<b")]),
        ("<text>头痛</text>", [(None, "头痛")]),
    ],
)
def test_the_layouts_of_xml(tmp_path, content, expected):
    notes = read_documents(write(tmp_path / "a.xml", content))
    assert patients_and_texts(notes) == expected


@pytest.mark.parametrize("tag", ["姓名", "聯繫電話", "身分證號", "出生日期", "医师签名", "Email", "PatientSSN", "City"])
def test_xml_fields_that_hold_only_phi_are_left_out(tmp_path, tag):
    path = write(tmp_path / "a.xml", f"<r><主诉>头痛</主诉><{tag}>x</{tag}></r>")
    assert read_texts(path) == ["主诉：头痛"]
    assert identity_type(tag), "redaction must hide every field that reading leaves out"


@pytest.mark.parametrize("tag", ["患者", "上级医师", "family"])
def test_xml_fields_named_for_a_person_may_hold_clinical_text_and_are_read(tmp_path, tag):
    path = write(tmp_path / "a.xml", f"<r><主诉>头痛</主诉><{tag}>无高血压</{tag}></r>")
    assert read_texts(path) == [f"主诉：头痛\n{tag}：无高血压"]
    assert identity_type(tag) == "PERSON"


@given(
    texts=st.lists(st.text('患者發熱<&>"a1\n ').map("病人{}無咳嗽".format), min_size=1, max_size=4),
    encoding=st.sampled_from(["utf-8-sig", "utf-16", "gb18030", "big5"]),
    gap=st.sampled_from(["", "\r\n  ", "<!-- x -->"]),
)
def test_xml_reads_the_same_in_any_encoding_whatever_it_declares(tmp_path_factory, texts, encoding, gap):
    body = "".join(f"{gap}<row>{gap}<text>{escape(text)}</text>{gap}</row>" for text in texts)
    content = f'\n<?xml version="1.0" encoding="GB2312"?><rows>{body}{gap}</rows>'
    path = write(tmp_path_factory.getbasetemp() / "any.xml", content, encoding)
    assert read_texts(path) == texts


def test_a_large_file_streams_in_order(tmp_path):
    content = "<a 科室='内科'>" + "".join(f"<r><text>{number}</text></r>" for number in range(2500)) + "</a>"
    notes = read_documents(write(tmp_path / "a.xml", content))
    assert [note.text for note in notes] == [str(number) for number in range(2500)]
    assert {note.metadata["department"] for note in notes} == {"内科"}


def test_unknown_tags_are_listed_and_can_be_named(tmp_path):
    path = write(tmp_path / "a.xml", "<a><r><号>1</号><描述>头痛</描述></r></a>")
    with pytest.raises(UserError, match="'描述'"):
        read_documents(path)
    notes = read_documents(path, text_field=["描述"], patient_field="号")
    assert patients_and_texts(notes) == [("1", "头痛")]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "secret.txt">]><a><text>&x;</text></a>', "declares entities"),
        ('<!DOCTYPE a [<!ENTITY x "ha"><!ENTITY y "&x;&x;">]><a><text>&y;</text></a>', "declares entities"),
        ("<a>" * 10_000, "nested more than 200"),
        ("<a>\n" + "<r><text>好</text></r>" * 3 + "\n<r><text>P<0.05</text></r></a>", "a.xml:3"),
    ],
    ids=["external", "expanding", "deep", "malformed"],
)
def test_unsafe_or_broken_xml_is_refused(tmp_path, content, phrase):
    (tmp_path / "secret.txt").write_text("secret")
    with pytest.raises(UserError, match=phrase):
        read_documents(write(tmp_path / "a.xml", content))


def test_an_external_dtd_is_not_loaded(tmp_path):
    (tmp_path / "external.dtd").write_text('<!ENTITY x "secret">')
    path = write(tmp_path / "a.xml", f'<!DOCTYPE a SYSTEM "{tmp_path}/external.dtd"><a><text>&x;</text></a>')
    assert read_texts(path) == ["&x;"]


def test_a_cda_document_is_one_note_made_of_its_sections(tmp_path):
    path = write(
        tmp_path / "a.xml",
        """<ClinicalDocument xmlns="urn:hl7-org:v3"><id root="1.2" extension="d1"/><title>出院记录</title>
        <recordTarget><patientRole><id root="2.16" extension=""/><id extension="p1"/>
          <patient><name>王芳</name></patient></patientRole></recordTarget>
        <component><structuredBody>
          <component><section><title>主诉</title><text><paragraph>头<content>痛</content></paragraph>
            <table><tr><td>血钾</td><td>3.1</td></tr></table></text>
            <entry><observation><value>重复</value></observation></entry></section></component>
          <component><section><text/><entry><observation><value>既往体健</value>
            <value value="38.5" unit="℃"/></observation></entry></section></component>
        </structuredBody></component></ClinicalDocument>""",
    )
    (note,) = read_documents(path)
    assert (note.id, note.text) == ("d1", "主诉\n头痛\n血钾 3.1\n既往体健\n38.5℃")
    assert note.metadata == {"patient_id": "p1", "section": "出院记录"}


def test_html_pages_and_tables(tmp_path):
    page = (
        "<html><title>x</title><style>p{}</style><h1>病程</h1><p>P<0.05，a<b，c>1&amp;10<sup>9</sup><script>x</script>"
    )
    notes = read_documents(write(tmp_path / "a.html", page, "gb18030"))
    assert patients_and_texts(notes) == [(None, "病程\nP<0.05，a<b，c>1&10⁹")]

    table = "<table><tr><th>住院号<th>内容<tr><td>1<td>头痛<tr><td>2<td>发热</table>"
    notes = read_documents(write(tmp_path / "b.htm", table))
    assert patients_and_texts(notes) == TEXT_NOTES


def test_a_word_document_is_one_note_and_a_damaged_one_is_a_bad_record(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("白细胞10")
    paragraph.add_run("9").font.superscript = True
    paragraph.add_run("/L\n无发热")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("血钾", "3.1"), strict=True):
        cell.text = text
    document.add_paragraph("出院")
    document.save(tmp_path / "a.docx")
    (tmp_path / "b.docx").write_text("not a document")

    good, bad = read_documents(tmp_path)
    assert good.text == "白细胞10⁹/L\n无发热\n血钾 3.1 \n出院"
    assert isinstance(bad, BadRecord)


def document_reference(patient, *attachments):
    """Build a FHIR DocumentReference. Each attachment is a content type and its bytes."""
    content = [
        {"attachment": {"contentType": content_type, "data": base64.b64encode(data).decode()}}
        for content_type, data in attachments
    ]
    return {"resourceType": "DocumentReference", "subject": {"reference": f"Patient/{patient}"}, "content": content}


def test_fhir_bundles_and_ndjson(tmp_path):
    resources = [
        {"resourceType": "Patient", "text": {"div": "王芳"}},
        document_reference(1, ("text/html", "<p>头痛</p>".encode()), ("text/plain; charset=GBK", "头痛".encode("gbk"))),
        document_reference(2, ("text/html", "<p>发热</p>".encode())),
        document_reference(3, ("application/pdf", b"%PDF-")),
    ]
    bundle = {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]}
    bundle_file = write(tmp_path / "a.json", json.dumps(bundle, indent=1))
    ndjson_file = write(tmp_path / "a.ndjson", "\n".join(map(json.dumps, resources)))
    for path in (bundle_file, ndjson_file):
        patient, *notes, bad = read_documents(path)
        assert patient.reason == "not_a_note"
        assert patients_and_texts(notes) == TEXT_NOTES
        assert "not a PDF" in bad.cause
