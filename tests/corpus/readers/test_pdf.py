"""Reading the text layer of PDFs."""

import pytest

from bingli import UserError
from corpus.readers.formats import pdf
from corpus.readers.formats.pdf import extract_text, pages, pdf_records
from tests.corpus.readers.helpers import read_texts, write
from tests.support.pdfs import SCAN, draw, make_pdf, page

# A line of 40 characters reaches the right edge.
FULL_LINE = "夜间阵发性胸闷" * 5 + "，由家属阮"


def text_of(*commands, **entries):
    return extract_text(make_pdf(*commands, **entries)).body


@pytest.mark.parametrize(
    "footer",
    [
        "第 {} 页 共 3 页",
        "Page {} of 3",
        "- {} -",
        "{}/3",
        "{}",
        "打印时间：09:00:0{0} 第{0}页",
        "内部资料 {}",
        "仅供参考。",
    ],
)
def test_headers_footers_and_page_numbers_are_dropped(footer):
    lines = [f"体温36.{number}℃" for number in (1, 2, 3)]
    commands = [page(line, header="青禾医院 病程记录", footer=footer.format(n)) for n, line in enumerate(lines, 1)]
    assert text_of(*commands) == "\n".join(lines)


def test_each_patient_of_a_file_may_have_another_header():
    headers = ["姓名：阮青", "姓名：阮青", "姓名：邢远", "姓名：邢远"]
    commands = [page(f"术后第{day}天", header=header) for day, header in enumerate(headers)]
    assert text_of(*commands) == "术后第0天\n术后第1天\n术后第2天\n术后第3天"


def test_a_header_may_reach_below_the_margin():
    commands = [page("姓名：阮青 床号：3", f"术后第{day}天", header="青禾医院") for day in (1, 2)]
    assert text_of(*commands) == "术后第1天\n术后第2天"


def test_a_body_that_repeats_is_kept():
    assert text_of(page("换药一次", "腹软", "120/80"), page("换药一次", "腹胀", "120/80")).count("换药一次") == 2
    assert text_of(page("腹软", header="出院记录")) == "出院记录\n腹软"
    assert text_of(page("血压", footer="120/80"), page("腹软")) == "血压\n120/80\n腹软"
    assert text_of(*[draw("复诊", y=770)] * 2) == "复诊\n复诊"


def test_wrapped_lines_are_joined_across_pages_but_paragraphs_are_not():
    first = page(FULL_LINE, "青陪同。", FULL_LINE, "既往史：无", "短行", FULL_LINE, footer="第1页")
    assert text_of(first, page("远送入。", footer="第2页")).split("\n") == [
        f"{FULL_LINE}青陪同。",
        FULL_LINE,
        "既往史：无",
        "短行",
        f"{FULL_LINE}远送入。",
    ]


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        # A form's labels are drawn before its values.
        (
            [draw("姓名：          科室："), draw("主诉：", y=580), draw("阮青", x=91), draw("骨科", x=171)],
            "姓名：阮青 科室：骨科\n主诉：",
        ),
        ([draw(character, x=60 + 14 * index) for index, character in enumerate("两端对齐")], "两端对齐"),
        ([draw("6.1×10"), draw("9", x=95, y=604, size=6), draw("/L", x=98)], "6.1×10⁹/L"),
        ([draw("病\u2f08\u2f00般情况可，\u2ed4诊随访，\uf06dg")], "病人一般情况可，门诊随访，μg"),
        ([draw("草稿", x=70, matrix="0.7 0.7 -0.7 0.7"), draw("双肺未见异常")], "双肺未见异常\n草稿"),
        (
            [draw("第一行", x=100, y=60, matrix="0 1 -1 0"), draw("第二行", x=115, y=60, matrix="0 1 -1 0")],
            "第一行\n第二行",
        ),
        ([draw(character, x=60 + 10 * index) for index, character in enumerate("渐渐好转")], "渐渐好转"),
        ([draw("no"), draw("fever", x=74)], "no fever"),
    ],
)
def test_characters_are_read_as_the_page_shows_them(commands, expected):
    assert text_of("\n".join(commands)) == expected


def test_two_columns_are_read_one_after_the_other():
    columns = [(60, "左" * 20 + "。"), (320, "右" * 20 + "。")]
    commands = [draw(line, x, 600 - 15 * row) for x, line in columns for row in range(6)]
    assert [line[0] for line in text_of("\n".join(commands)).split("\n")] == list("左左左左左左右右右右右右")


def test_the_value_of_a_form_field_is_read():
    field = "/Annots[<</Type/Annot/Subtype/Widget/FT/Tx/F 4/Rect[100 598 160 610]/AP<</N 6 0 R>>>>]"
    assert text_of(draw("过敏史："), page_entries=field) == "过敏史：无过敏"


def test_scans_are_counted_and_do_not_stop_the_corpus(tmp_path, build, capsys):
    (notes := tmp_path / "notes").mkdir()
    (notes / "mixed.PDF").write_bytes(make_pdf(page("切口愈合良好。"), SCAN, ""))
    (notes / "no-characters.pdf").write_bytes(make_pdf(draw("右膝疼痛两周", font="Unknown")))
    (notes / "outlines.pdf").write_bytes(make_pdf("10 10 5 5 re f\n" * 60))
    (notes / "stamped.pdf").write_bytes(make_pdf(SCAN + "\n" + page("副本", footer="病案室扫描归档" * 8)))
    corpus = build(notes)
    assert corpus.texts == ["切口愈合良好。"]
    assert corpus.report["dropped"] == {"needs_ocr": 4}
    assert corpus.dropped[0]["detail"].startswith("page(s) 2 have")
    assert "4 PDF(s)" in capsys.readouterr().err

    assert read_texts(notes) == corpus.texts
    assert "stamped.pdf: the PDF is a scan" in capsys.readouterr().err
    with pytest.raises(UserError, match="needs OCR"):
        build(notes / "stamped.pdf")


def test_an_unreadable_file_is_a_bad_record_with_its_cause(tmp_path, monkeypatch):
    def cause(content):
        (record,) = pdf_records(content, "a.pdf")
        return record.cause

    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<01><01>]"
    assert "password" in cause(make_pdf(page("腹软"), trailer_entries=lock))
    assert "damaged" in cause(make_pdf(page("腹软"))[:200])
    with pytest.raises(UserError, match="not a PDF"):
        read_texts(write(tmp_path / "a.pdf", "腹软"))
    monkeypatch.setattr(pages, "MAX_PAGES", 1)
    assert "pages" in cause(make_pdf("", ""))
    monkeypatch.setattr(pdf, "MAX_PDF_BYTES", 100)
    assert "larger than" in cause(make_pdf(""))
