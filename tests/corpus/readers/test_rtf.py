"""Reading RTF files."""

import pytest

from bingli import UserError
from corpus.readers.formats import rtf
from tests.corpus.readers.helpers import read_texts, write

FONTS = r"{\fonttbl{\f0\fnil Arial;}{\f1\fnil\fcharset134 Song;}{\f2\fcharset136 Ming;}{\f3\froman\fcharset2 Symbol;}}"


def escaped(text, encoding="gbk"):
    """Write text as RTF writers do: only the bytes above 127 are escaped."""
    return "".join(f"\\'{byte:02x}" if byte > 127 or byte in b"\\{}" else chr(byte) for byte in text.encode(encoding))


def document(body, header=r"\ansi\ansicpg1252\deff1" + FONTS):
    return "{\\rtf1" + header + "\r\n" + body + "}\r\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (escaped("咽痛") + r"\par\plain " + escaped("无痰"), "咽痛\n无痰"),
        (r"\f2 " + escaped("許多功能恢復", "big5"), "許多功能恢復"),
        (escaped("腘窝") + "\\'d6\r\n\\'d7", "腘窝肿"),
        (r"\uc2\u21693\'d1\'ca\uc1\u-10174?\u-8265?", "咽𠮷"),
        (r"4.2x10{\super\insrsid7 9}/L, 10\up6 12\up0 /L", "4.2x10⁹/L, 10¹²/L"),
        (r"50{\f3 m}g {\f3 \'b3}3 \u-3933?5", "50μg ≥3 ≤5"),
        (r"{\deleted\revauthdel1 left}{\revised right} \v prompt\v0 knee", "right knee"),
        (r"{\header Ward 3}{\info{\author Li}}K\cell 3.9\cell\row \{a\\par\}", "K\t3.9\t\n{a\\par}"),
        (r'{\field{\*\fldinst{HYPERLINK "x"}}{\fldrslt{ see}}} CT', "see CT"),
        (r"{\shp{\*\shpinst{\sp{\sn fLine}{\sv 0}}{\shptxt boxed}}{\shprslt boxed}}", "boxed"),
        (r"a{\pict\pngblip " + "0f" * 99 + r"}b{\pict\bin3 }}{}c", "abc"),
    ],
)
def test_the_text_is_what_a_word_processor_shows(tmp_path, body, expected):
    assert read_texts(write(tmp_path / "a.rtf", document(body))) == [expected]


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.RTF", document(escaped("患者咽痛三天"), r"\ansi\ansicpg936"), "utf-8-sig"),
        ("a.rtf", "\n\n" + document(escaped("患者咽痛三天"), r"\ansi"), "utf-16"),
        ("a.rtf", document("患者咽痛三天"), "gbk"),
        ("a.txt", document(escaped("患者咽痛三天")), "ascii"),
    ],
)
def test_any_way_of_saving_gives_the_same_note(tmp_path, name, content, encoding):
    assert read_texts(write(tmp_path / name, content, encoding)) == ["患者咽痛三天"]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (document("fever")[:-4], "cut short"),
        ("fever", "not RTF"),
        (document(r"\u99999999?"), "damaged"),
        (document("a" * 999), "larger"),
    ],
    ids=["cut", "text", "damaged", "large"],
)
def test_an_unreadable_file_names_its_cause(tmp_path, monkeypatch, content, phrase):
    monkeypatch.setattr(rtf, "MAX_RTF_BYTES", 999)
    with pytest.raises(UserError, match=phrase):
        read_texts(write(tmp_path / "a.rtf", content))
