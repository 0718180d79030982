"""Reading HL7 v2 messages, FHIR reports, and the files that they embed."""

import base64
import json

import pytest

from bingli import UserError
from corpus.readers.formats import hl7
from tests.corpus.readers.helpers import read_documents, read_rows, read_texts, write
from tests.support.pdfs import SCAN, make_pdf, page

HEADER = [
    "MSH|^~\\&|RIS|A|EMR|A|20240102||ORU^R01|m1|P|2.4",
    "PID|1||p1^^^HIS~x9||阮^青",
    "PV1|1|I|骨科^3" + "|" * 16 + "v1",
]
REPORT = [
    *HEADER,
    "OBR|1||r1|DR^膝关节正位片",
    "OBX|1|TX|F^所见||关节间隙变窄\\.br\\内侧\\T\\外侧均受累~积液3~5mm",
    "OBX|2|NM|W^宽度||4|mm",
    "OBX|3|ST|N^患者姓名||阮青",
    "OBX|4|TX|I^印象||写错的结论||||||W",
    "OBX|5|FT|I^印象||\\H\\退行性改变\\N\\",
    "OBR|2||r2|BR^血常规",
    "NTE|1||白细胞6×10^9/L，\\XE5A48DE69FA5\\",
]
NOTES = [
    ("r1", "p1", "所见：关节间隙变窄\n内侧&外侧均受累\n积液3~5mm\n印象：退行性改变"),
    ("r2", "p1", "白细胞6×10^9/L，复查"),
]


def encoded(content):
    return base64.b64encode(content).decode()


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.hl7", "\r".join(REPORT), "utf-8"),
        ("a.HL7", "\r\n\r\n".join(["BHS|^~\\&|RIS", *REPORT, "BTS|1"]), "utf-8-sig"),
        ("a.hl7", "\x0b" + "\r".join(REPORT) + "\r\x1c\r", "gbk"),
        ("a.hl7", "12:00 received " + "<CR>".join(REPORT), "utf-8"),
        ("a.hl7", " \n".join(REPORT).replace("|", "#"), "utf-8"),
        ("a.txt", "\r\n".join(REPORT), "utf-16"),
    ],
    ids=["plain", "batch", "framed", "log", "separator", "txt"],
)
def test_each_order_is_a_note_however_the_message_is_saved(tmp_path, name, content, encoding):
    path = write(tmp_path / name, content, encoding)
    assert read_rows(path) == NOTES
    assert read_documents(path)[0].metadata == {
        "patient_id": "p1",
        "visit_id": "v1",
        "department": "骨科",
        "section": "膝关节正位片",
    }


def test_every_message_is_kept_or_counted(tmp_path, build):
    pdf = encoded(make_pdf(page("胃窦黏膜充血。")))
    pieces = [f"OBX|1|ED|P||^application^pdf^Base64^{pdf[start : start + 5000]}" for start in range(0, len(pdf), 5000)]
    bodies = [
        [],
        ["TXA|1|DS" + "|" * 10 + "d1", "OBX|1|TX|||好转出院，", "两周后复诊。"],
        ["PID|2||p2", *pieces],
        [f"OBX|1|ED|P||^application^pdf^Base64^{encoded(make_pdf(SCAN))}"],
    ]
    corpus = build(write(tmp_path / "a.hl7", "\r".join(line for body in bodies for line in [*HEADER, *body])))
    assert [(row["id"], row["patient_id"], row["text"]) for row in corpus.rows] == [
        ("d1", "p1", "好转出院，\n两周后复诊。"),
        ("m1", "p2", "胃窦黏膜充血。"),
    ]
    assert corpus.report["dropped"] == {"not_a_note": 1, "needs_ocr": 1}


@pytest.mark.parametrize(
    ("lines", "phrase"),
    [
        (["腹痛"], "no MSH"),
        (HEADER, "no text observation"),
        ([*HEADER, "OBX|1|ED|P||^^^Base64^?"], "base64"),
        (REPORT, "more than"),
    ],
)
def test_a_file_without_a_readable_message_names_the_cause(tmp_path, monkeypatch, lines, phrase):
    monkeypatch.setattr(hl7, "MAX_RECORD_CHARS", 200)
    with pytest.raises(UserError, match=phrase):
        read_texts(write(tmp_path / "a.hl7", "\r".join(lines)))


def report(content_type=None, content=b"", **fields):
    forms = [{"contentType": content_type, "data": encoded(content)}] if content_type else []
    return {"resourceType": "DiagnosticReport", "subject": {"reference": "Patient/p1"}, "presentedForm": forms} | fields


def test_every_fhir_resource_is_kept_or_counted(tmp_path, build):
    section = {"title": "现病史", "section": [{"text": {"div": "<div>腰痛一月</div>"}}]}
    resources = [
        report("text/plain", "肝内未见占位".encode(), encounter={"reference": "Encounter/v1"}, code={"text": "超声"}),
        report("application/pdf", make_pdf(page("窦性心律不齐"))),
        report("application/rtf", rb"{\rtf1 mild ascites}"),
        report("application/pdf", make_pdf(SCAN), conclusion="慢性浅表性胃炎"),
        report("image/png", b"\x89PNG"),
        report(presentedForm=[{"url": "Binary/1"}]),
        {"resourceType": "Composition", "section": [section]},
        {"resourceType": "Encounter", "contained": [report(text={"div": "<div>结节较前缩小</div>"})]},
        *[{"resourceType": "Observation"}] * 250,
    ]
    bundle = {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in reversed(resources)]}
    corpus = build(write(tmp_path / "a.json", json.dumps(bundle)))
    assert corpus.texts[::-1] == [
        "肝内未见占位",
        "窦性心律不齐",
        "mild ascites",
        "慢性浅表性胃炎",
        "现病史\n腰痛一月",
        "结节较前缩小",
    ]
    assert [corpus.rows[-1][key] for key in ("patient_id", "visit_id", "section")] == ["p1", "v1", "超声"]
    assert corpus.report["dropped"] == {"not_a_note": 252, "needs_ocr": 2}

    # The resources that are not notes do not make the share of broken ones look small.
    bundle["entry"].append({"resource": report(presentedForm=[{"data": "?"}])})
    with pytest.raises(UserError, match="max-bad-share"):
        build(write(tmp_path / "b.json", json.dumps(bundle)))


def test_a_cda_body_may_be_a_pdf(tmp_path):
    body = f'<text mediaType="application/pdf" representation="B64">{encoded(make_pdf(page("甲状腺未见结节")))}</text>'
    content = f"<ClinicalDocument><component><nonXMLBody>{body}</nonXMLBody></component></ClinicalDocument>"
    assert read_texts(write(tmp_path / "a.xml", content)) == ["甲状腺未见结节"]
