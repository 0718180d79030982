"""Read the text layer of PDFs. A file is one note. Pages that are only pictures are counted as needing OCR."""

import re
from typing import NamedTuple

from corpus.document import NEEDS_OCR, BadRecord
from corpus.readers.encoding import common_share
from corpus.readers.formats.pdf.layout import Page, is_in_margin, join_wrapped_lines, split_running_lines
from corpus.readers.records import Record, Records, Unreadable
from corpus.readers.source import Source
from corpus.settings import ReadSettings

MAX_PDF_BYTES = 200_000_000
# A scanner or an archive stamps text on the picture of each page: in the margins, and a few words elsewhere.
_MAX_STAMP_CHARS = 50
_MIN_SCAN_SHARE = 0.5
# A page without text that has this many drawn shapes has its letters as outlines. A blank form has fewer.
_MIN_OUTLINES = 50
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_MAX_UNREADABLE_SHARE = 0.2
_MAX_PAGES_NAMED = 10


class PdfText(NamedTuple):
    """What the text layer of a PDF holds."""

    # Empty if every page needs OCR.
    body: str
    # The repeated headers and footers, each once.
    running_lines: list[str]
    # The numbers, from 1, of the pages that are scans or whose fonts do not tell their characters.
    pages_needing_ocr: list[int]
    num_pictures: int


def read_pdf(source: Source, settings: ReadSettings) -> Records:
    yield from pdf_records(load_pdf(source), str(source))


def load_pdf(source: Source) -> bytes:
    """Return the bytes of a file, or just enough of them to show that it is over the limit."""
    with source.open() as stream:
        return stream.read(MAX_PDF_BYTES + 1)


def pdf_records(content: bytes, location: str) -> Records:
    """Yield the PDF's note, and a skipped record if some or all of its pages need OCR."""
    try:
        pdf = extract_text(content)
    except Unreadable as error:
        yield BadRecord(location, str(error))
        return
    if pdf.body or not pdf.pages_needing_ocr:
        yield Record(location, {"text": pdf.body})
    if pdf.pages_needing_ocr:
        yield BadRecord(location, describe_missing_text(pdf), NEEDS_OCR)


def describe_missing_text(pdf: PdfText) -> str:
    if not pdf.body:
        return "the PDF is a scan, or has no readable text layer. It needs OCR."
    numbers = ", ".join(map(str, pdf.pages_needing_ocr[:_MAX_PAGES_NAMED]))
    more = " and more" if len(pdf.pages_needing_ocr) > _MAX_PAGES_NAMED else ""
    return f"page(s) {numbers}{more} have no readable text layer, and need OCR. The other pages were read."


def has_unreadable_characters(text: str) -> bool:
    return _UNREADABLE.search(text) is not None


def extract_text(content: bytes) -> PdfText:
    """Read the bytes of a PDF. Raise `Unreadable` if it is damaged, locked or too large."""
    # Imported here, because loading PDFium would slow the start of every command.
    from corpus.readers.formats.pdf.pages import read_pages

    if len(content) > MAX_PDF_BYTES:
        raise Unreadable(f"the PDF is larger than {MAX_PDF_BYTES // 10**6} MB. Split it.")
    pages = read_pages(content)
    garbled = {index for index, page in enumerate(pages) if _is_garbled(page)}
    pages = [page._replace(lines=[]) if index in garbled else page for index, page in enumerate(pages)]
    pages, running_lines = split_running_lines(pages)
    needing_ocr = garbled | {index for index, page in enumerate(pages) if _is_scan(page)}
    has_text_page = any(page.lines and index not in needing_ocr for index, page in enumerate(pages))
    return PdfText(
        body=join_wrapped_lines(pages) if has_text_page else "",
        running_lines=running_lines,
        pages_needing_ocr=[index + 1 for index in sorted(needing_ocr)],
        num_pictures=sum(page.artwork.num_pictures for page in pages),
    )


def _is_scan(page: Page) -> bool:
    """Return whether a page, without its header and footer, shows its text only as a picture or as outlines."""
    if page.lines:
        num_characters = sum(len(line.text) for line in page.lines if not is_in_margin(line, page))
        return num_characters <= _MAX_STAMP_CHARS and page.artwork.picture_share >= _MIN_SCAN_SHARE
    return page.artwork.num_pictures > 0 or page.artwork.num_shapes >= _MIN_OUTLINES


def _is_garbled(page: Page) -> bool:
    """Return whether the page's fonts give no characters, or the wrong ones: nearly all rare."""
    text = "".join(line.text for line in page.lines)
    chinese = "".join(re.findall("[\u3400-\u9fff]+", text))
    is_random_chinese = len(chinese) >= 20 and common_share(chinese) < 0.5
    return is_random_chinese or len(_UNREADABLE.findall(text)) > _MAX_UNREADABLE_SHARE * len(text)
