"""`redact` releases a PDF as plain text, or withholds it."""

import gzip
import json
import zipfile

from tests.support.pdfs import SCAN, draw, make_pdf, page

# The line break cuts the phone number, and the name is labelled only in the header.
WRAPPED = ["阮青禾今日无胸闷，" * 3 + "家属留下联系方式以便随访1390", "0004711，明日出院。"]
HEADER = "姓名：阮青禾"
LETTER = make_pdf(
    page(*WRAPPED, header=HEADER), page("继续服药。", header=HEADER), SCAN, trailer_entries="/Info<</Author(Okafor)>>"
)


def test_a_pdf_leaves_only_as_checked_text(cli, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "阮青禾.pdf").write_bytes(LETTER)
    (notes / "b.PDF.gz").write_bytes(gzip.compress(make_pdf(page("腹软。"))))
    (notes / "scan.pdf").write_bytes(make_pdf(SCAN))
    (notes / "unknown.pdf").write_bytes(make_pdf(page("切口干燥，家属姓阮") + "\n" + draw("青", y=500, font="Unknown")))
    with zipfile.ZipFile(notes / "c.zip", "w") as archive:
        archive.writestr("c.pdf", make_pdf(page("腹胀。")))
        archive.writestr("c.pdf.txt", "腹痛。")
    result = cli("redact", notes, "--out", tmp_path / "out")
    assert result.code == 0, result.err

    letter, packed, archived = sorted((tmp_path / "out").iterdir())
    assert letter.name.endswith(".pdf.txt") and "阮" not in letter.name
    body = "[PERSON]今日无胸闷，" * 3 + "家属留下联系方式以便随访[CONTACT]，明日出院。"
    assert letter.read_text("utf-8") == f"姓名：[PERSON]\n{body}\n继续服药。\n"
    assert (packed.name, gzip.decompress(packed.read_bytes()).decode()) == ("b.PDF.txt.gz", "腹软。\n")
    with zipfile.ZipFile(archived) as archive:
        assert sorted(archive.read(name).decode() for name in set(archive.namelist())) == ["腹痛。", "腹胀。\n"]

    report = json.loads((tmp_path / "out.release.json").read_text("utf-8"))
    assert report["files"]["withheld"] == {".pdf": 2}
    assert report["withheld"] == {"pictures": 1, "PDF pages that need OCR": 1}
    assert "is a scan" in result.err and "fonts do not identify" in result.err


def test_one_pdf_gives_one_text_file_or_nothing(cli, tmp_path):
    (tmp_path / "a.pdf").write_bytes(LETTER)
    (tmp_path / "scan.pdf").write_bytes(make_pdf(SCAN))
    (out := tmp_path / "out").mkdir()
    assert cli("redact", tmp_path / "scan.pdf", "--out", out).refused("Nothing was written")
    result = cli("redact", tmp_path / "a.pdf", "--out", out)
    assert "new path" not in result.err
    assert "[CONTACT]" in (out / "a.pdf.txt").read_text("utf-8")
