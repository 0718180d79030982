"""Read Word documents. A file is one note, with its tracked changes accepted."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

from corpus.cleaning.markup import to_superscript
from corpus.document import BadRecord
from corpus.readers.formats.symbol_font import from_symbol_font
from corpus.readers.formats.xml_events import BrokenXml, End, Event, Start, xml_events
from corpus.readers.records import Record, Records
from corpus.readers.source import ARCHIVE_ERRORS, Source, open_office_file
from corpus.settings import ReadSettings

_CHARACTER_TAGS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Fallback repeats a text box for old programs; moveFrom is the old position of moved text; pPr holds tab stops.
# hdr and ftr are the page header and footer, which only Word's single-file XML has beside the body.
_SKIPPED_TAGS = ("Fallback", "moveFrom", "del", "pPr", "hdr", "ftr")


def read_docx(source: Source, settings: ReadSettings) -> Records:
    try:
        with source.open() as stream, _open_main_part(open_office_file(stream, source)) as body:
            text = word_text(xml_events(io.TextIOWrapper(body, encoding="utf-8-sig")))
    except (*ARCHIVE_ERRORS, zipfile.LargeZipFile, KeyError, BrokenXml, ValueError):
        yield BadRecord(str(source), "the file is damaged, locked, or not a Word document. Save it again as .docx.")
    else:
        yield Record(str(source), {"text": text})


def word_text(events: Iterator[Event]) -> str:
    """Return the visible text of Word's XML."""
    return "".join(_visible_text(events)).strip()


def main_part_name(part_names: Iterable[str]) -> str:
    """Return the part that holds the body, which Word Online calls document2.xml. Raise KeyError if there is none."""
    names = sorted(filter(re.compile(r"word/document\d*\.xml").fullmatch, part_names))
    if not names:
        raise KeyError("word/document.xml")
    return names[0]


def _open_main_part(archive: zipfile.ZipFile) -> IO[bytes]:
    return archive.open(main_part_name(archive.namelist()))


def _visible_text(events: Iterator[Event]) -> Iterator[str]:
    """Yield the document's text in parts. Word's tags are p (paragraph), r (run), t (text), tr (row), tc (cell)."""
    open_tags: list[str] = []
    is_superscript = False
    for event in events:
        is_visible = not any(tag in _SKIPPED_TAGS for tag in open_tags)
        if isinstance(event, Start):
            open_tags.append(event.tag)
            if event.tag in ("r", "vertAlign"):
                is_superscript = event.attributes.get("val") == "superscript"
            elif is_visible and event.tag == "sym":
                yield _symbol(event.attributes)
            elif is_visible:
                yield _CHARACTER_TAGS.get(event.tag, "")
        elif isinstance(event, End):
            open_tags.pop()
            if is_visible and event.tag in ("p", "tr"):
                yield " " if "tc" in open_tags else "\n"
        elif is_visible and open_tags[-1:] == ["t"]:
            yield to_superscript(event) if is_superscript else event


def _symbol(attributes: dict[str, str]) -> str:
    """Return the character of a <sym> element, or a space if it is not a known one."""
    if attributes.get("font") != "Symbol":
        return " "
    return from_symbol_font(int(attributes["char"], 16))
