"""Word documents: a file is one note, with its tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator

from corpus.cleaning.markup import raised
from corpus.document import BadRecord
from corpus.readers.formats.xml_events import BrokenXml, End, Event, Start, xml_events
from corpus.readers.records import Record, Records
from corpus.readers.source import DAMAGE, Source, open_office_file
from corpus.settings import ReadSettings

_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# The Symbol font's codes for the signs that notes use.
_SYMBOLS = dict(zip(b"abgm~\xa3\xad\xae\xaf\xb0\xb1\xb3\xb4", "αβγμ~≤↑→↓°±≥×", strict=True))
# Fallback repeats a text box for old readers; moveFrom is the old place of moved text; pPr holds tab stops.
_SKIPPED = ("Fallback", "moveFrom", "del", "pPr")


def read_docx(source: Source, settings: ReadSettings) -> Records:
    try:
        with source.open() as stream, open_office_file(stream, source).open("word/document.xml") as part:
            text = "".join(_parts(xml_events(io.TextIOWrapper(part, encoding="utf-8-sig"))))
    except (*DAMAGE, zipfile.LargeZipFile, KeyError, BrokenXml, ValueError):
        yield BadRecord(str(source), "the file is damaged, locked, or not a Word document. Save it again as .docx.")
    else:
        yield Record(str(source), {"text": text.strip()})


def _parts(events: Iterator[Event]) -> Iterator[str]:
    path: list[str] = []
    is_raised = False
    for event in events:
        is_shown = not any(tag in _SKIPPED for tag in path)
        if isinstance(event, Start):
            path.append(event.tag)
            if event.tag in ("r", "vertAlign"):
                is_raised = event.attributes.get("val") == "superscript"
            elif is_shown and event.tag == "sym":
                is_symbol = event.attributes.get("font") == "Symbol"
                yield _SYMBOLS.get(int(event.attributes["char"], 16) & 0xFF, " ") if is_symbol else " "
            elif is_shown:
                yield _SIGNS.get(event.tag, "")
        elif isinstance(event, End):
            path.pop()
            if is_shown and event.tag in ("p", "tr"):
                yield " " if "tc" in path else "\n"
        elif is_shown and path[-1:] == ["t"]:
            yield raised(event) if is_raised else event
