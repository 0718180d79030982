"""The table of file formats: the suffixes of each format, and the function that reads it.

Redaction uses the same table: `redaction.release.files.exports` pairs each format with the function that rewrites it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from corpus.readers.formats.arrow import read_arrow
from corpus.readers.formats.delimited import read_delimited
from corpus.readers.formats.docx import read_docx
from corpus.readers.formats.hl7 import read_hl7
from corpus.readers.formats.html_page import read_html
from corpus.readers.formats.json_records import read_json_records
from corpus.readers.formats.parquet import read_parquet
from corpus.readers.formats.pdf import read_pdf
from corpus.readers.formats.plain_text import read_plain_text
from corpus.readers.formats.plugin import load_reader_plugin, plugin_names_by_suffix, read_with_plugin
from corpus.readers.formats.rtf import read_rtf
from corpus.readers.formats.xlsx import read_xlsx
from corpus.readers.formats.xml_records import read_xml
from corpus.readers.records import Records
from corpus.readers.source import Source
from corpus.settings import ReadSettings
from runkit.progress import warn_once


@dataclass(frozen=True)
class FileFormat:
    """A kind of file that holds notes."""

    suffixes: tuple[str, ...]
    read: Callable[[Source, ReadSettings], Records]
    # False if the file holds only text, so that flags such as --patient-field cannot apply to it.
    has_fields: bool = True


PLAIN_TEXT = FileFormat((".txt",), read_plain_text, has_fields=False)
DELIMITED = FileFormat((".csv", ".tsv"), read_delimited)
XLSX = FileFormat((".xlsx",), read_xlsx)
JSON = FileFormat((".jsonl", ".ndjson", ".json"), read_json_records)
PARQUET = FileFormat((".parquet",), read_parquet)
ARROW = FileFormat((".arrow",), read_arrow)
XML = FileFormat((".xml",), read_xml)
HTML = FileFormat((".html", ".htm"), read_html)
DOCX = FileFormat((".docx",), read_docx, has_fields=False)
RTF = FileFormat((".rtf",), read_rtf, has_fields=False)
PDF = FileFormat((".pdf",), read_pdf, has_fields=False)
HL7 = FileFormat((".hl7",), read_hl7, has_fields=False)

BUILT_IN_FORMATS = (PLAIN_TEXT, DELIMITED, XLSX, JSON, PARQUET, ARROW, XML, HTML, DOCX)

_BUILT_IN_BY_SUFFIX = {suffix: file_format for file_format in BUILT_IN_FORMATS for suffix in file_format.suffixes}
# No plug-in can take these: installing a package must not change how files that bingli knows are read or redacted.
# Besides the formats above, they are the suffixes of archives and of BRAT folders.
_RESERVED_SUFFIXES = frozenset([*_BUILT_IN_BY_SUFFIX, ".zip", ".gz", ".ann", ".conf", ".meta"])

# The first release skipped these formats, and left them to plug-ins. A plug-in for one of them is still used.
_ADDED_BY_SUFFIX = {suffix: file_format for file_format in (RTF, PDF, HL7) for suffix in file_format.suffixes}


def readable_suffixes() -> list[str]:
    """Return the suffixes of the built-in formats and of the installed plug-ins, and warn of each ignored plug-in."""
    suffixes = list(_BUILT_IN_BY_SUFFIX)
    for suffix, name in plugin_names_by_suffix().items():
        if suffix in _RESERVED_SUFFIXES:
            warn_once(
                f"the reader plug-in '{name}' is not used, because bingli reads {suffix} files itself. "
                "Register it under another suffix, and give its files that suffix."
            )
        else:
            suffixes.append(suffix)
    return suffixes + [suffix for suffix in _ADDED_BY_SUFFIX if suffix not in suffixes]


def is_read_by_plugin(source: Source) -> bool:
    return source.suffix not in _RESERVED_SUFFIXES and source.suffix in plugin_names_by_suffix()


def is_added_format(source: Source) -> bool:
    """Return whether the first release skipped this file, because it had no reader for the format."""
    return source.suffix in _ADDED_BY_SUFFIX and not is_read_by_plugin(source)


def format_of(source: Source) -> FileFormat:
    """Return the format of a file whose suffix is one of `readable_suffixes()`."""
    if not is_read_by_plugin(source):
        return _ADDED_BY_SUFFIX.get(source.suffix) or _BUILT_IN_BY_SUFFIX[source.suffix]
    # Imported early, so that a broken plug-in gives one error and not a bad record for each file.
    load_reader_plugin(source.suffix)
    return FileFormat((source.suffix,), read_with_plugin)
