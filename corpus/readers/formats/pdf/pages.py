"""Open a PDF with PDFium, and read the lines and the artwork of each page."""

from contextlib import closing
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from corpus.readers.formats.pdf.layout import Artwork, Page
from corpus.readers.formats.pdf.lines import page_lines
from corpus.readers.records import Unreadable
from corpus.readers.source import MAX_RECORD_CHARS

MAX_PAGES = 5_000
_MAX_PAGE_CHARS = 200_000
_MIN_TEXT_SIZE = 0.1


def read_pages(content: bytes) -> list[Page]:
    """Return the pages of a PDF. Raise `Unreadable` if it is damaged, locked or too long."""
    try:
        with pypdfium2.PdfDocument(content) as document:
            return _read_document(document)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise Unreadable("the PDF is protected by a password. Save a copy without it.") from None
        raise Unreadable("the file is damaged, or is not a PDF. Export it again.") from None


def _read_document(document: Any) -> list[Page]:
    if len(document) > MAX_PAGES:
        raise Unreadable(f"the PDF has more than {MAX_PAGES:,} pages. Split it.")
    pages, num_characters = [], 0
    for index in range(len(document)):
        with closing(_load_page(document, index)) as page, closing(_load_text(page)) as text_page:
            num_characters += text_page.count_chars()
            if text_page.count_chars() > _MAX_PAGE_CHARS or num_characters > MAX_RECORD_CHARS:
                limits = f"{MAX_RECORD_CHARS:,} characters, or more than {_MAX_PAGE_CHARS:,} on one page"
                raise Unreadable(f"the PDF has more than {limits}. Split it.")
            width, height = (max(length, 1) for length in page.get_size())
            pages.append(Page(page_lines(text_page, width), width, height, _find_artwork(page, width * height)))
    return pages


def _load_page(document: Any, index: int) -> Any:
    """Load a page with its filled-in form fields and typed comments, which are not part of its text until flattened."""
    page = document[index]
    if not pdfium.FPDFPage_GetAnnotCount(page):
        return page
    pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
    page.close()
    return document[index]


def _load_text(page: Any) -> Any:
    """Load a page's characters, also those of a font that is neither embedded nor installed.

    Such characters have no outline, and PDFium skips text that has no width. A stroke around the text gives it one.
    """
    for item in page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]):
        left, bottom, right, top = item.get_bounds()
        if min(right - left, top - bottom) < _MIN_TEXT_SIZE:
            pdfium.FPDFTextObj_SetTextRenderMode(item, pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE)
            pdfium.FPDFPageObj_SetStrokeWidth(item, 1)
            item.transform(pypdfium2.PdfMatrix())  # Makes PDFium measure it again.
    return page.get_textpage()


def _find_artwork(page: Any, page_area: float) -> Artwork:
    num_pictures, picture_area, num_shapes = 0, 0.0, 0
    for item in page.get_objects():
        num_shapes += item.type == pdfium.FPDF_PAGEOBJ_PATH
        if item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            num_pictures += 1
            picture_area += _area_on_page(item)
    return Artwork(num_pictures, picture_area / page_area, num_shapes)


def _area_on_page(picture: Any) -> float:
    """Return the area of a picture: a unit square, scaled by its own matrix and by those of the groups around it."""
    area, item = 1.0, picture
    while item is not None:
        matrix = item.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        item = item.container
    return area
