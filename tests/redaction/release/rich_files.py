"""A rich file of each format, and ways to plant an identifier at every string in it without knowing the format."""

import base64
import csv
import gzip
import html
import io
import json
import random
import re
import warnings
import zipfile
from functools import cache

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from fhir.resources.R4B.bundle import Bundle
from lxml import etree
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table
from PIL import Image as Pictures

from redaction.anonymization.identity_numbers import check_character

# Only the note's label says that this is a name.
NAME = "柏雨桐"
CLINICAL = "双肺呼吸音清"
NOTE = f"姓名：{NAME}，{CLINICAL}。"


class Planter:
    """Makes unique identifiers, and remembers them."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self.planted = [NAME]

    def identifier(self):
        kind = self._random.choice(["mobile", "id", "email", "name"])
        number = f"{self._random.randrange(1_000):03}{len(self.planted):05}"
        first_digits = f"4{number[-5:]}19750312{number[:3]}"
        values = {
            "mobile": f"139{number}",
            "id": first_digits + check_character(first_digits),
            "email": f"user{number}@mail.test",
            "name": NAME,
        }
        self.planted.append(values[kind])
        return values[kind]

    def __call__(self, text):
        return f"{text} {self.identifier()}"


def all_text(content):
    """Return what can be read in a file, with its archives, character references and base64 opened."""
    if content[:2] == b"\x1f\x8b":
        return all_text(gzip.decompress(content))
    if content[:2] == b"PK":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return "\n".join(name + all_text(archive.read(name)) for name in archive.namelist())
    if content[:4] == b"PAR1":
        table = pq.read_table(io.BytesIO(content))
        metadata = b"".join(b"".join(item) for item in (table.schema.metadata or {}).items())
        return f"{table.to_pylist()}{table.schema.names}{metadata.decode()}"
    text = html.unescape(content.decode(errors="ignore"))
    runs = (run for run in re.findall(r"[A-Za-z\d+/]{24,}={0,2}", text) if len(run) % 4 == 0)
    return text + "".join(base64.b64decode(run).decode(errors="ignore") for run in runs)


def plant_in_json(value, plant, keeps=lambda key: False):
    """Plant in every string, and give every object another key."""
    if isinstance(value, dict):
        planted = {key: item if keeps(key) else plant_in_json(item, plant, keeps) for key, item in value.items()}
        return planted | {plant("key"): plant("value")}
    if isinstance(value, list):
        return [plant_in_json(item, plant, keeps) for item in value]
    return plant(value) if isinstance(value, str) else value


def plant_in_xml(content, plant, keeps=lambda tag, key: False, parser=etree.XMLParser):
    """Plant in every text and attribute, and add a comment and a processing instruction."""
    root = etree.fromstring(content, parser(encoding="utf-8"))
    for element in root.iter(etree.Element):
        if (element.text or "").strip() and not keeps(element.tag, None):
            element.text = plant(element.text)
        if (element.tail or "").strip():
            element.tail = plant(element.tail)
        for key, value in element.items():
            if not keeps(element.tag, key):
                element.set(key, plant(value))
    root.addprevious(etree.Comment(plant("comment")))
    root.addprevious(etree.ProcessingInstruction("made-for", plant("")))
    return etree.tostring(root.getroottree(), encoding="utf-8")


def plant_in_office_file(content, plant, open_file, keeps):
    """Plant in every string of every part, except those without which `open_file` fails. Add an unknown part."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for name, part in parts.items():
        if name.endswith((".xml", ".rels", ".vml")):
            parts[name] = plant_in_xml(part, plant, lambda tag, key, name=name: keeps(name, tag, key))
    parts[f"custom/{plant.identifier()}.bin"] = plant("").encode()
    planted = pack(parts)
    open_file(io.BytesIO(planted))
    return planted


def pack(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


def picture():
    stream = io.BytesIO()
    Pictures.new("RGB", (4, 4)).save(stream, "PNG")
    stream.seek(0)
    return stream


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def word_document():
    document = docx.Document()
    document.core_properties.title = "病历"
    document.add_heading("入院记录")
    document.add_comment(document.add_paragraph(NOTE).runs[0], text="已阅", author="甲")
    document.add_picture(picture())
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("体温", "36.5"), strict=True):
        cell.text = text
    document.sections[0].header.paragraphs[0].text = "页眉"
    # Most of the template's styles only make the test slower.
    for style in list(document.styles)[12:]:
        style.delete()
    document.styles.latent_styles.element.clear()
    with zipfile.ZipFile(io.BytesIO(saved(document))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return pack(parts | {"word/stylesWithEffects.xml": b"<styles/>"})


def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["标题"], ["住院号", "text", "备注", "n"], ["Z7", NOTE, "无", 2.5], ["Z8", "头痛", "复诊", 3]):
        sheet.append(row)
    sheet["C3"].comment = Comment("批注", "甲")
    sheet["C4"].hyperlink = "https://intranet.test/a"
    sheet["D3"].number_format = '0.0"毫克"'
    sheet["D4"].font = Font(name="楷体")
    sheet.oddFooter.center.text = "页脚"
    sheet.add_data_validation(DataValidation(type="list", formula1='"甲,乙"', sqref="C3", prompt="提示"))
    sheet.conditional_formatting.add("C3", FormulaRule(formula=['C3="甲"'], font=Font(bold=True)))
    sheet.add_table(Table(displayName="Notes", ref="A2:D4"))
    sheet.add_image(Image(picture()), "F1")
    chart = LineChart()
    chart.title = "图"
    chart.add_data(Reference(sheet, 4, 3, 4, 4))
    sheet.add_chart(chart)
    book.defined_names["remark"] = DefinedName("remark", attr_text='"甲"')
    book.create_sheet("隐藏").append(["其他"])
    return saved(book)


RECORD = {
    "patient_id": "p1",
    "text": NOTE,
    "department": "内科",
    "labs": [{"name": "血钾", "value": "3.1", "flags": ["低", ["复查"]]}],
    "meta": {"source": {"system": "his"}},
}
XML = f"""<export tool="his"><record kind="a"><住院号>Z7</住院号><科室>内科</科室><code>I10</code>
<text>{NOTE}<b class="x">加粗</b>之后</text><item name="体温" value="36.5"/>
<raw><![CDATA[原文]]></raw></record></export>"""
CDA = f"""<ClinicalDocument xmlns="urn:hl7-org:v3"><typeId root="2.16.840" extension="POCD"/><title>记录</title>
<recordTarget><patientRole><id root="1.2" extension="Z7"/><telecom value="tel:1" use="HP"/></patientRole></recordTarget>
<component><section><code code="1" displayName="主诉"/><text>{NOTE}<content ID="a">一</content></text>
<entry><observation classCode="OBS"><value unit="mg" value="5"/><reference value="#a"/></observation></entry>
</section></component></ClinicalDocument>"""
PAGE = f"""<html><head><title>记录</title><meta name="a" content="b"><style>p {{color: red}}</style>
<script>var a = "b";</script></head><body><p class="a" style="top:0" title="b">{NOTE}<a href="c">链接</a>之后</p>
<input type="text" value="a"><img alt="图" width="1"><table border="1"><tr><td colspan="1">体温</td></tr></table>
</body></html>"""
MESSAGE = f"""MSH|^~\\&|LIS|H|EMR|H|20230101||ORU^R01|7|P|2.5\rPID|1||Z7^^^H||{NAME}||19700101|F|a|b|c^d|e|f
PV1|1|I|W^1|a|b|c|1^d\rOBR|1|2|3|a^b\rOBX|1|TX|a^b|1|{CLINICAL}|u|r|N|||F\rNTE|1|L|a\rZXY|a^b&c~d\r"""
# The elements whose values FHIR fixes. Any other value there is an error, and nothing is released.
_FHIR_FIXED = ("resourceType", "status", "data", "contentType", "gender")


def _table(plant):
    rows = [
        ["导出"],
        ["住院号", "text", "备注", "编码"],
        ["Z7", NOTE, "无", "I10"],
        ["Z8", "头痛", "复诊", "E11"],
        ["制表"],
    ]
    planted = [[plant(cell) for cell in row] for row in rows]
    # Without its name, the text column could not be found.
    planted[1][1] = "text"
    return planted


def _csv(plant):
    stream = io.StringIO()
    csv.writer(stream).writerows(_table(plant))
    return stream.getvalue().encode()


def _parquet(plant):
    record = plant_in_json(RECORD | {"labs": [{"name": "血钾", "flags": ["低"]}]}, plant)
    record |= {"blob": plant("").encode(), "number": int(f"137{len(plant.planted):08}")}
    plant.planted.append(str(record["number"]))
    table = pa.Table.from_pylist([record]).replace_schema_metadata({plant("a"): plant("b"), "pandas": plant("c")})
    table = table.append_column("map", pa.array([[(plant("a"), plant("b"))]], pa.map_(pa.string(), pa.string())))
    stream = io.BytesIO()
    pq.write_table(table, stream)
    return stream.getvalue()


def _fhir(plant):
    concept = {"coding": [{"system": "http://loinc.org", "code": "1-1", "display": "甲"}], "text": "乙"}
    subject = {"reference": "Patient/p1", "display": "丙"}
    common = {"id": "a", "status": "final", "code": concept, "subject": subject, "meta": {"source": "a"}}
    data = base64.b64encode(plant(NOTE).encode()).decode()
    resources = [
        {"resourceType": "Patient", "id": "p1", "gender": "male", "name": [{"text": "丙"}]},
        {"resourceType": "Encounter", "status": "finished", "class": concept["coding"][0], "subject": subject},
        {"resourceType": "Observation", "valueQuantity": {"value": 1, "unit": "mg"}, "note": [{"text": "甲"}]} | common,
        {"resourceType": "DiagnosticReport", "conclusion": "甲", "presentedForm": [{"data": data, "title": "甲"}]}
        | common,
        {"resourceType": "Composition", "title": "甲", "section": [{"text": {"div": "<div>甲</div>"}}]} | common,
        {"resourceType": "MedicationRequest"} | common,
    ]
    entries = plant_in_json([{"resource": resource} for resource in resources], plant, lambda key: key in _FHIR_FIXED)
    return json.dumps({"resourceType": "Bundle", "type": "collection", "entry": entries}, ensure_ascii=False).encode()


def _hl7(plant):
    header, rest = MESSAGE.split("|", 2)[:2], MESSAGE.split("|", 2)[2]
    # Segment names and the value type say what the other fields are.
    planted = re.sub(
        r"[^|^~&\r\n]+", lambda part: part[0] if re.fullmatch("[A-Z][A-Z][A-Z1]|TX", part[0]) else plant(part[0]), rest
    )
    return "|".join([*header, planted]).encode()


def _docx(plant):
    def keeps(part_name, tag, key):
        return key is not None and (part_name.endswith(".rels") or part_name.startswith("[") or "relationships" in key)

    return plant_in_office_file(word_document(), plant, docx.Document, keeps)


def _xlsx(plant):
    planted = plant_in_office_file(
        workbook(), plant, openpyxl.load_workbook, lambda *place: place in _typed_xlsx_strings()
    )
    with zipfile.ZipFile(io.BytesIO(planted)) as archive:
        # Without its name, the text column could not be found.
        return pack({name: re.sub(rb">text [^<]*<", b">text<", archive.read(name)) for name in archive.namelist()})


@cache
def _typed_xlsx_strings():
    """Find by trial the strings that must have a fixed form, as (part, tag, attribute), for the workbook to open."""
    with zipfile.ZipFile(io.BytesIO(workbook())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    expected = _numbers_in(parts)
    typed = set()
    for name in (name for name in parts if name.endswith((".xml", ".rels", ".vml")) and "theme" not in name):
        elements = list(etree.fromstring(parts[name]).iter(etree.Element))
        places = {(element.tag, key) for element in elements for key in element.attrib}
        places |= {(element.tag, None) for element in elements if (element.text or "").strip()}
        for place in places:
            trial = plant_in_xml(parts[name], lambda text: f"{text} x@1", lambda *other, place=place: other != place)
            if _numbers_in(parts | {name: trial}) != expected:
                typed.add((name, *place))
    return typed


def _numbers_in(parts):
    try:
        with warnings.catch_warnings(action="error"):
            sheet = openpyxl.load_workbook(io.BytesIO(pack(parts))).worksheets[0]
        return sheet["D3"].value, CLINICAL in sheet["B3"].value
    except Exception:
        return None


def _archive(plant):
    return pack({f"{plant('科室')}/{plant('记录')}.txt.gz": gzip.compress(plant(NOTE).encode())})


# For each format: a file name, a function that builds the planted file, and its usual library's way to open one.
FORMATS = {
    "a.txt": (lambda plant: "\n".join(map(plant, ["记录", NOTE])).encode(), bytes.decode),
    "a.csv": (_csv, lambda content: list(csv.reader(io.StringIO(content.decode()), strict=True))),
    "a.jsonl": (lambda plant: json.dumps(plant_in_json(RECORD, plant), ensure_ascii=False).encode(), json.loads),
    "a.parquet": (_parquet, lambda content: pq.read_table(io.BytesIO(content))),
    "a.xml": (lambda plant: plant_in_xml(XML.encode(), plant), etree.fromstring),
    "cda.xml": (lambda plant: plant_in_xml(CDA.encode(), plant), etree.fromstring),
    "a.html": (lambda plant: plant_in_xml(PAGE.encode(), plant, parser=etree.HTMLParser), etree.HTML),
    "fhir.json": (_fhir, Bundle.model_validate_json),
    "a.hl7": (_hl7, bytes.decode),
    "a.docx": (_docx, lambda content: docx.Document(io.BytesIO(content))),
    "a.xlsx": (_xlsx, lambda content: openpyxl.load_workbook(io.BytesIO(content))),
    "a.zip": (_archive, lambda content: zipfile.ZipFile(io.BytesIO(content)).testzip()),
}
