"""Detect the label format of one file, from its suffix or else from its content."""

import re
from typing import Literal

from corpus.annotations import webanno
from corpus.annotations.conll_reader import first_lines, is_conll
from corpus.annotations.layouts import UserKeys
from corpus.annotations.record_files import starts_with_labels
from corpus.annotations.sentence_table import is_sentence_table
from corpus.readers import translate_archive_errors
from corpus.readers.file_formats import JSON, is_read_by_plugin
from corpus.readers.formats.arrow import TABLE_SUFFIXES
from corpus.readers.source import Source
from runkit.errors import UserError

# json stands for every layout in JSON, and table for the same layouts in Parquet or Arrow.
LabelFormat = Literal["json", "table", "conll", "sentence-table", "brat", "ccks2017", "i2b2", "xmi", "webanno"]

_NEVER_LABELLED_SUFFIXES = (".md", ".html", ".htm", ".csv", ".xlsx", ".docx", ".pdf", ".dtd")
_XMI_ROOT = re.compile(rb"<xmi:XMI\s")
_XML_SAMPLE_BYTES = 1024


def detect_format(source: Source, encoding: str | None, may_be_notes: bool, user_keys: UserKeys) -> LabelFormat | None:
    """Return the format of a file that holds both its notes and their labels, or None if it has no labels.

    With `may_be_notes`, a file that could also be plain notes must show its labels more clearly.
    """
    if is_read_by_plugin(source):
        # Its content may look like JSON or CoNLL, but only the plug-in knows where its notes are.
        return None
    if source.suffix in JSON.suffixes:
        return "json"
    if source.suffix == ".xml":
        with translate_archive_errors(source), source.open() as stream:
            return "xmi" if _XMI_ROOT.search(stream.read(_XML_SAMPLE_BYTES)) else "i2b2"
    if source.suffix in _NEVER_LABELLED_SUFFIXES or not source.size:
        return None
    if source.suffix == ".xmi":
        return "xmi"

    try:
        with translate_archive_errors(source):
            if source.suffix in TABLE_SUFFIXES:
                return "table" if not may_be_notes or starts_with_labels(source, encoding, user_keys) else None
            return _detect_text_format(source, encoding, may_be_notes, user_keys)
    except UserError:
        # Among other files, one that is not text is reported with those that have no labels.
        if may_be_notes:
            return None
        raise


def _detect_text_format(
    source: Source, encoding: str | None, may_be_notes: bool, user_keys: UserKeys
) -> LabelFormat | None:
    lines = first_lines(source, encoding)
    first_line = next((line.strip() for line in lines if line.strip()), "")
    if first_line.startswith(webanno.SIGNATURE):
        return "webanno"
    if first_line.startswith("#FORMAT=WebAnno"):
        raise UserError(f"{source} is in a version of WebAnno TSV other than 3. Export it as WebAnno TSV 3.")

    beginning = "".join("".join(lines[:50]).split())
    is_json = beginning.startswith(('{"', '[{"'))
    may_be_plain_text = may_be_notes and source.suffix == ".txt"
    if is_json and starts_with_labels(source, encoding, user_keys):
        return "json"
    if is_sentence_table(lines):
        return "sentence-table"
    if is_conll(lines, may_be_a_note=may_be_notes and source.suffix in (".txt", ".tsv")):
        return "conll"
    if may_be_plain_text:
        return None
    if is_json:
        return "json"
    return "i2b2" if beginning.startswith("<") else None
