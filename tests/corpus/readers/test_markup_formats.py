"""XML, CDA, HTML, Word and FHIR."""

import base64
import json
from xml.sax.saxutils import escape

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bingli import UserError
from corpus.document import BadRecord
from corpus.readers import open_inputs
from corpus.settings import ReadSettings


def read(path, content=None, encoding="utf-8", **settings):
    if content is not None:
        path.write_bytes(content.encode(encoding))
    return [note for file in open_inputs([path], ReadSettings(**settings)) for note in file.documents()]


def pairs(notes):
    return [(note.patient_id, note.text) for note in notes]


SECTIONS = [("1", "主诉：头痛\n现病史：三天"), ("2", "主诉：发热")]
TEXTS = [("1", "头痛"), ("2", "发热")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "<列表><病历><住院号>1</住院号><姓名>王芳</姓名><主诉>头痛</主诉><现病史>三天</现病史></病历>"
            "<病历><主诉>发热</主诉><住院号>2</住院号></病历></列表>",
            SECTIONS,
        ),
        (
            '<a xmlns:x="u"><病历 病案号="1"><x:section name="主诉">头痛</x:section>'
            '<section name="现病史">三天</section></病历>'
            "<病历><入院记录><主诉><![CDATA[发热]]></主诉></入院记录><患者><患者ID>2</患者ID></患者></病历></a>",
            SECTIONS,
        ),
        (
            "<a><h><n>2</n></h><b><ROW><MRN>1</MRN><TEXT>头痛</TEXT></ROW><ROW><MRN>2</MRN><TEXT>发热</TEXT></ROW></b></a>",
            TEXTS,
        ),
        ('<notes>\n<note patient_id="1">头痛</note>\n<note patient_id="2">发热</note>\n</notes>', TEXTS),
        ('<a><note mrn="1">头痛</note><note mrn="2">发热</note><note>咳嗽</note></a>', [*TEXTS, (None, "咳嗽")]),
        ('<a><r mrn="1" text="头痛"/><r mrn="2" text="发热"/></a>', TEXTS),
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
    assert pairs(read(tmp_path / "a.xml", content)) == expected


@given(
    texts=st.lists(st.text('患者發熱<&>"a1\n ').map("病人{}無咳嗽".format), min_size=1, max_size=4),
    encoding=st.sampled_from(["utf-8-sig", "utf-16", "gb18030", "big5"]),
    gap=st.sampled_from(["", "\r\n  ", "<!-- x -->"]),
)
def test_any_saving_of_xml_reads_the_same(tmp_path_factory, texts, encoding, gap):
    body = "".join(f"{gap}<row>{gap}<text>{escape(text)}</text>{gap}</row>" for text in texts)
    content = f'\n<?xml version="1.0" encoding="GB2312"?><rows>{body}{gap}</rows>'
    assert [note.text for note in read(tmp_path_factory.getbasetemp() / "any.xml", content, encoding)] == texts


def test_a_large_file_streams_in_order(tmp_path):
    content = "<a 科室='内科'>" + "".join(f"<r><text>{number}</text></r>" for number in range(2500)) + "</a>"
    notes = read(tmp_path / "a.xml", content)
    assert [note.text for note in notes] == [str(number) for number in range(2500)]
    assert {note.metadata["department"] for note in notes} == {"内科"}


def test_unknown_tags_are_listed_and_can_be_named(tmp_path):
    with pytest.raises(UserError, match="'描述'"):
        read(tmp_path / "a.xml", "<a><r><号>1</号><描述>头痛</描述></r></a>")
    assert pairs(read(tmp_path / "a.xml", text_field=["描述"], patient_field="号")) == [("1", "头痛")]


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
        read(tmp_path / "a.xml", content)


def test_an_external_dtd_is_not_loaded(tmp_path):
    (tmp_path / "own.dtd").write_text('<!ENTITY x "secret">')
    assert read(tmp_path / "a.xml", f'<!DOCTYPE a SYSTEM "{tmp_path}/own.dtd"><a><text>&x;</text></a>')[0].text == "&x;"


def test_cda(tmp_path):
    (note,) = read(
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
    assert (note.id, note.text) == ("d1", "主诉\n头痛\n血钾 3.1\n既往体健\n38.5℃")
    assert note.metadata == {"patient_id": "p1", "section": "出院记录"}


def test_html_pages_and_tables(tmp_path):
    page = (
        "<html><title>x</title><style>p{}</style><h1>病程</h1><p>P<0.05，a<b，c>1&amp;10<sup>9</sup><script>x</script>"
    )
    assert pairs(read(tmp_path / "a.html", page, "gb18030")) == [(None, "病程\nP<0.05，a<b，c>1&10⁹")]
    table = "<table><tr><th>住院号<th>内容<tr><td>1<td>头痛<tr><td>2<td>发热</table>"
    assert pairs(read(tmp_path / "b.htm", table)) == TEXTS


def test_word(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("白细胞10")
    paragraph.add_run("9").font.superscript = True
    paragraph.add_run("/L\n无发热")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("血钾", "3.1"), strict=True):
        cell.text = text
    document.add_paragraph("出院")
    document.save(tmp_path / "a.docx")
    (tmp_path / "b.docx").write_text("not a document")
    good, bad = read(tmp_path)
    assert good.text == "白细胞10⁹/L\n无发热\n血钾 3.1 \n出院" and isinstance(bad, BadRecord)


def reference(patient, *attachments):
    content = [
        {"attachment": {"contentType": kind, "data": base64.b64encode(data).decode()}} for kind, data in attachments
    ]
    return {"resourceType": "DocumentReference", "subject": {"reference": f"Patient/{patient}"}, "content": content}


def test_fhir_bundles_and_ndjson(tmp_path):
    resources = [
        {"resourceType": "Patient", "text": {"div": "王芳"}},
        reference(1, ("text/html", "<p>头痛</p>".encode()), ("text/plain; charset=GBK", "头痛".encode("gbk"))),
        reference(2, ("text/html", "<p>发热</p>".encode())),
        reference(3, ("application/pdf", b"%PDF-")),
    ]
    bundle = json.dumps({"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}, indent=1)
    for name, content in (("a.json", bundle), ("a.ndjson", "\n".join(map(json.dumps, resources)))):
        *notes, bad = read(tmp_path / name, content)
        assert pairs(notes) == TEXTS and "PDFs" in bad.cause
