"""What databases, spreadsheets and editors leave in a note, and how it is read."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus.cleaning.rules import Cleaner
from corpus.settings import CorpusSettings
from tests.corpus.readers.helpers import as_csv, read_documents, read_rows, read_texts, write


def element(kind, *children, style=0, **values):
    inner = "".join(f"<{name}>{value}</{name}>" for name, value in values.items())
    return (
        f'<Element xsi:type="{kind}" StyleIndex="{style}"><XElements>{"".join(children)}</XElements>{inner}</Element>'
    )


def run(text, style=0):
    return element("XString", style=style, Text=text)


EDITOR_BODY = element(
    "XTextBody",
    run("右肩"),
    run("左肩", style=1),
    element("XInputField", run("酸痛"), InnerValue="酸痛", BackgroundText="症状"),
    element("XInputField", InnerValue="2", UnitText="周"),
    element("XInputField", BackgroundText="诱因", UnitText="次"),
    element("XParagraphFlag"),
    element("XTextCheckBox", Caption="吸烟"),
    element("XTextCheckBox", Caption="饮酒", Checked="true"),
    element(
        "XTextTable",
        element(
            "XTextTableRow",
            element("XTextTableCell", run("WBC")),
            element("XTextTableCell", run("10"), run("9", style=2)),
        ),
    ),
)
EDITOR_DOCUMENT = (
    f"<XTextDocument><XElements>{element('XTextHeader', run('青禾医院'))}{EDITOR_BODY}</XElements>"
    '<ContentStyles><Styles><Style Index="1"><DeleterIndex>0</DeleterIndex></Style>'
    '<Style Index="2"><Superscript>true</Superscript></Style></Styles></ContentStyles></XTextDocument>'
)
EDITOR_TEXT = "右肩酸痛2周\n饮酒\nWBC 10⁹"
RTF = r"{\rtf1\ansi\ansicpg936 \'d1\'ca\'cd\'b4\par\tab no cough}"


def clean(text, **settings):
    return Cleaner(CorpusSettings(**settings))(text)


def test_an_editor_document_is_one_note_in_a_file_or_inside_an_export(tmp_path):
    assert read_texts(write(tmp_path / "a.xml", EDITOR_DOCUMENT, "gbk")) == [EDITOR_TEXT]
    rows = "".join(
        f"<row><mrn>{n}</mrn><{tag}>{EDITOR_DOCUMENT}</{tag}></row>" for n, tag in [(1, "content"), (2, "doc")]
    )
    notes = read_rows(write(tmp_path / "b.xml", f"<rows>{rows}</rows>"))
    assert [note[1:] for note in notes] == [("1", EDITOR_TEXT), ("2", EDITOR_TEXT)]


@pytest.mark.parametrize(
    ("rule", "raw", "expected"),
    [
        ("markup", '<?xml version="1.0"?>\n' + EDITOR_DOCUMENT, EDITOR_TEXT),
        ("markup", EDITOR_DOCUMENT.replace("<", "&lt;"), EDITOR_TEXT),
        ("markup", f"首程\n{EDITOR_DOCUMENT}\n{RTF}", f"首程\n{EDITOR_TEXT}\n咽痛\nno cough"),
        (
            "markup",
            "<记录><姓名>阮青</姓名><主诉>心悸</主诉><结论>P<0.05 & 好转</结论></记录>",
            "主诉：心悸\n结论：P<0.05 & 好转",
        ),
        ("markup", '<section name="主诉">心悸</section><para>夜间<b>加重</b></para>', "主诉：心悸\n夜间加重"),
        (
            "markup",
            "<w:document><w:p><w:r><w:t>心悸</w:t></w:r><w:r><w:t>两天</w:t></w:r></w:p></w:document>",
            "心悸两天",
        ),
        ("markup", RTF, "咽痛\nno cough"),
        ("markup", "MSH|^~\\&|A\rPID|1||7||阮青\rOBX|1|TX|||心悸两天\\.br\\无晕厥", "心悸两天\n无晕厥"),
        (
            "markup",
            "<xml><w:WordDocument><w:View>Normal</w:View></w:WordDocument></xml><p class=MsoNormal>"
            '<![if !supportLists]>1.<![endif]>肿块<st1:chmetcnv w:st="on" UnitName="cm">2cm</st1:chmetcnv>'
            '<v:shape id="a"/></p><td x:str>质硬</td>',
            "1.肿块2cm\n质硬",
        ),
        ("markup", '<st1:chsdate Year="2020">次日</st1:chsdate>复查<chmetcnv>3cm</chmetcnv>', "次日复查3cm"),
        ("escapes", r"心悸\r\n自述\"发慌\"\tT 36\\37", '心悸\n自述"发慌" T 36\\37'),
        ("escapes", r"no fever.\nno cough\nplan: rest", "no fever.\nno cough\nplan: rest"),
        ("escapes", r"阴性\阳性\n复查 bid\tid", "阴性\\阳性\n复查 bid\\tid"),
        ("escapes", r"\u5fc3\u60b8\\n两天", "心悸\n两天"),
        ("escapes", "心悸_x000D_\n两天_x005F_x000d__x000A_好转", "心悸\n两天\n好转"),
        ("escapes", RTF.replace("\\", "\\\\"), "咽痛\nno cough"),
        ("placeholders", "NULL\n心悸两天\n\\N\nnan", "心悸两天"),
    ],
    ids=range(17),
)
def test_a_field_is_reduced_to_its_text_unless_the_rule_is_off(rule, raw, expected):
    assert clean(raw) == (expected, None)
    assert clean(raw, without=[rule])[0] != expected


@pytest.mark.parametrize(
    "text",
    [
        r"口服 bid\tid",
        r"见 D:\notes\report",
        r"pain and\nor fever",
        "Allergies:\nNone",
        "null cell 腺瘤",
        "<主诉>心悸<两天>",
    ],
)
def test_text_that_only_looks_like_an_escape_or_markup_stays(text):
    assert clean(text) == (text, None)


def test_a_missing_or_damaged_document_is_dropped_with_a_reason():
    assert [clean(text)[1] for text in ("NULL", "None", EDITOR_DOCUMENT[:300])] == ["empty", "empty", "markup"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "spark.csv",
            'id,text\r\n1,"诉\\"头晕\\",乏力\r\n伴恶心" \r\n2,"左\\\\" \r\n',
            ['诉"头晕",乏力\r\n伴恶心 ', "左\\ "],
        ),
        (
            "mysql.tsv",
            "id\ttext\n1\t头晕\\\n乏力\r\\\n恶心\\\t呕吐\n2\t左\\右\n",
            ["头晕\n乏力\r\n恶心\t呕吐", "左\\右"],
        ),
        (
            "standard.csv",
            as_csv([("id", "text"), (1, "头晕,乏力\\"), (2, '诉\\"恶心\\"'), (3, "左\\\\")]),
            ["头晕,乏力\\", '诉\\"恶心\\"', "左\\\\"],
        ),
    ],
    ids=["spark", "mysql", "standard"],
)
def test_a_backslash_escapes_only_in_a_file_that_is_written_so(tmp_path, name, content, expected, encoding):
    assert read_texts(write(tmp_path / name, content, encoding)) == expected


def test_a_merged_html_cell_applies_to_every_row_that_it_covers(tmp_path):
    rows = [
        "<th>住院号<th>科室<th>床号<th>内容",
        '<td rowspan="2">p1<td colspan=2>骨科<td>第一天',
        "<td>骨科<td>3<td>第二天",
        "<td rowspan=9>p2<td>眼科<td>4<td>第三天",
    ]
    content = f"<table><tr>{'<tr>'.join(rows)}</table><table><tr><td>p3<td>眼科<td>5<td>第四天</table>"
    notes = read_rows(write(tmp_path / "a.html", content))
    assert [note[1:] for note in notes] == [("p1", "第一天"), ("p1", "第二天"), ("p2", "第三天"), ("p3", "第四天")]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
@pytest.mark.parametrize("column_type", [pa.binary(), pa.string()])
def test_parquet_bytes_become_text_in_every_field(tmp_path, encoding, column_type):
    note_id = uuid.UUID("9f1c0a52-7be4-4d03-a1c8-00e5b2f6d917")
    text = "今日精神尚可，大小便正常，切口未有出血。"
    cells = {"patient_id": "007", "科室": "外科", "text": text}
    columns = {name: pa.array([cell.encode(encoding)]).view(column_type) for name, cell in cells.items()}
    pq.write_table(pa.table(columns | {"id": pa.array([note_id.bytes], pa.binary(16))}), tmp_path / "a.parquet")
    (note,) = read_documents(tmp_path / "a.parquet")
    assert (note.id, note.text, note.metadata) == (str(note_id), text, {"patient_id": "007", "department": "外科"})
