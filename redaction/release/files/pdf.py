"""Release a PDF as plain text. Only its text layer leaves: no picture, font, attachment or property."""

from typing import IO

from corpus.readers import translate_archive_errors
from corpus.readers.formats.pdf import PdfText, describe_missing_text, extract_text, has_unreadable_characters, load_pdf
from corpus.readers.records import Unreadable
from corpus.readers.source import Source
from redaction.release.files.context import RewriteContext
from runkit.errors import UserError


def why_withheld(source: Source) -> str | None:
    """Return why a PDF cannot be released, or None if it can."""
    try:
        _checked_text(source)
    except Unreadable as error:
        return str(error)
    return None


def rewrite_pdf(context: RewriteContext, out: IO[bytes]) -> None:
    try:
        pdf = _checked_text(context.source)
    except Unreadable as error:
        raise UserError(f"{context.source} has changed during the run: {error}") from None
    for _ in range(pdf.num_pictures):
        context.editor.withhold("pictures")
    for _ in pdf.pages_needing_ocr:
        context.editor.withhold("PDF pages that need OCR")
    out.write(context.rewrite_text(_released_text(pdf), context.file).encode())


def _checked_text(source: Source) -> PdfText:
    with translate_archive_errors(source):
        pdf = extract_text(load_pdf(source))
    if not pdf.body:
        raise Unreadable(describe_missing_text(pdf))
    if has_unreadable_characters(_released_text(pdf)):
        # With one character unknown, a name would pass the detectors, and a reader could still guess it.
        raise Unreadable("the PDF has characters that its fonts do not identify. It needs OCR.")
    return pdf


def _released_text(pdf: PdfText) -> str:
    """Return the body after its headers and footers, which often name the patient whom the body mentions."""
    return "\n".join([*pdf.running_lines, pdf.body]) + "\n"
