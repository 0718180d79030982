"""Retrieval tasks: read from a file of matching pairs, or made from the held-out notes of a corpus."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np

from corpus.annotations.record_files import read_values
from corpus.document import BadRecord, Document, group_hash
from corpus.readers.encoding import bounded_lines, is_undecoded, open_text
from corpus.readers.field_names import canonical_name
from corpus.readers.file_formats import JSON
from corpus.readers.formats.arrow import TABLE_SUFFIXES
from corpus.readers.formats.delimited import UNCLOSED_QUOTE
from corpus.readers.source import MAX_LINE_CHARS, Source, translate_archive_errors
from corpus.sampling import PatientSampler
from corpus.store import Corpus
from pretrain.embeddings.settings import RetrievalSettings
from pretrain.history import History
from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import warn

# The usual names of the two texts of a pair.
_FIELD_PAIRS = (
    ("query", "match"),
    ("query", "positive"),
    ("query", "document"),
    ("anchor", "positive"),
    ("question", "answer"),
    ("question1", "question2"),
    ("sentence1", "sentence2"),
    ("text_a", "text_b"),
    ("text1", "text2"),
    ("first", "second"),
    ("问题", "答案"),
)
_LABEL_FIELDS = ("label", "标签")
_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}
_MAX_HELDOUT_NOTES = 1000
_MIN_NOTE_LENGTH = 16
_MAX_NOTE_LENGTH = 1000

# A record's location, and its values by canonical field name.
_Row = tuple[str, dict[str, str]]


class TooFewPairs(UserError):
    """There is nothing to search for, or nothing to search among."""


@dataclass(frozen=True)
class RetrievalTask:
    """Queries, each of which must find its own match among all the distinct candidates."""

    queries: list[str]
    candidates: list[str]
    matches: np.ndarray  # (queries,) indices into `candidates`

    @classmethod
    def from_pairs(cls, pairs: Sequence[tuple[str, str]], other_candidates: Sequence[str], source: Path) -> Self:
        candidates = list(dict.fromkeys([*(match for _, match in pairs), *other_candidates]))
        if not pairs or len(candidates) < 2:
            raise TooFewPairs(f"{source} gives {len(pairs)} matching pair(s), too few to score a search. Give more.")
        index_of = {text: index for index, text in enumerate(candidates)}
        return cls([query for query, _ in pairs], candidates, np.array([index_of[match] for _, match in pairs]))


def read_pair_file(path: Path, settings: RetrievalSettings) -> RetrievalTask:
    """Read pairs from CSV, TSV, JSON or Parquet. The second text of a pair that is labelled 0 is only a candidate."""
    source = Source(require_file(path))
    with translate_archive_errors(source):
        has_records = source.suffix in (*JSON.suffixes, *TABLE_SUFFIXES)
        rows = list(_record_rows(source, settings) if has_records else _table_rows(source, settings))
    pairs, other_candidates = [], []
    for location, values in rows:
        fields = _find_text_fields(list(values), settings)
        if fields is None:
            raise UserError(f"{location} has no known pair of fields. Name them with --query-field and --match-field.")
        query, match = (values[field].strip() for field in fields)
        label = next((values[field] for field in _LABEL_FIELDS if field in values), "1").strip().lower()
        if is_undecoded(query + match):
            raise UserError(f"{location}: some bytes are not valid in the file's encoding. Check --encoding.")
        if not query or not match or label not in _LABELS:
            raise UserError(f"{location}: a pair needs two texts, and any label must be 0 or 1. Correct that row.")
        if _LABELS[label]:
            pairs.append((query, match))
        else:
            other_candidates.append(match)
    return RetrievalTask.from_pairs(pairs, other_candidates, path)


def heldout_task(corpus: Corpus, histories: Sequence[History]) -> RetrievalTask:
    """Make the first half of a note find its second half, for one note of each patient whom no model has seen."""
    trained = set(History.merged(histories).patients.trained.tolist())
    notes = sample_patients(corpus, _MAX_HELDOUT_NOTES, trained, _MIN_NOTE_LENGTH)
    if len(notes) < _MAX_HELDOUT_NOTES // 10:
        warn(
            f"only {len(notes)} patient(s) are held out, so the scores are rough. Give a file of pairs, or other notes."
        )
    halves = [(note.text[: len(note.text) // 2], note.text[len(note.text) // 2 :]) for note in notes]
    return RetrievalTask.from_pairs(halves, [], corpus.folder)


def sample_patients(corpus: Corpus, size: int, left_out: set[int], min_length: int = 0) -> list[Document]:
    """Return the start of the first note of up to `size` random patients, whose hashes are not in `left_out`."""
    sampler = PatientSampler(size, _MAX_NOTE_LENGTH)
    for note in corpus:
        patient = group_hash(note.patient_id, note.text)
        if patient not in left_out and len(note.text) >= min_length:
            sampler.add(patient, note)
    return [notes[0] for notes in sampler.patients()]


def _find_text_fields(names: list[str], settings: RetrievalSettings) -> tuple[str, str] | None:
    named = [(settings.query_field, settings.match_field)] if settings.query_field and settings.match_field else []
    for query_field, match_field in named or _FIELD_PAIRS:
        fields = canonical_name(query_field), canonical_name(match_field)
        if set(fields) <= set(names):
            return fields
    return None


def _record_rows(source: Source, settings: RetrievalSettings) -> Iterator[_Row]:
    for item in read_values(source, settings.encoding):
        if isinstance(item, BadRecord):
            raise UserError(str(item))
        location, value = item
        fields = value.items() if isinstance(value, dict) else ()
        yield location, {canonical_name(key): str(cell) for key, cell in fields if isinstance(cell, str | int | float)}


def _table_rows(source: Source, settings: RetrievalSettings) -> Iterator[_Row]:
    """Yield the rows of a table. One without a header has two texts, with or without a label before or after them."""
    names: list[str] = []
    for location, cells in _read_cells(source, settings):
        if not names:
            names = list(map(canonical_name, cells))
            if _find_text_fields(names, settings):
                continue
            names = _guess_columns(cells, location, settings)
        if len(cells) > len(names):
            raise UserError(f"{location} has {len(cells)} column(s), but the first row has {len(names)}. Correct it.")
        yield location, dict(zip_longest(names, cells, fillvalue=""))


def _guess_columns(cells: list[str], location: str, settings: RetrievalSettings) -> list[str]:
    is_label = [cell.strip().lower() in _LABELS for cell in cells]
    is_header = any(canonical_name(cell) in map(canonical_name, chain(_LABEL_FIELDS, *_FIELD_PAIRS)) for cell in cells)
    if not settings.query_field and not is_header:
        if len(cells) == 2:
            return ["query", "match"]
        if len(cells) == 3 and (is_label[0] or is_label[2]):
            return ["label", "query", "match"] if is_label[0] else ["query", "match", "label"]
    raise UserError(
        f"{location} is neither a known header nor a pair of texts. Name the two columns in the header with "
        "--query-field and --match-field."
    )


def _read_cells(source: Source, settings: RetrievalSettings) -> Iterator[tuple[str, list[str]]]:
    """Yield each row that is not blank, with its location. Between tabs, a quote is usually ordinary text."""
    csv.field_size_limit(MAX_LINE_CHARS)
    with open_text(source, settings.encoding) as stream:
        first_line = next(filter(str.strip, bounded_lines(stream, source)), "")
    delimiter = "\t" if "\t" in first_line else max(",;", key=first_line.count)
    has_quoted_cells = delimiter != "\t" or source.suffix == ".csv" or '"\t"' in first_line
    quoting: Any = csv.QUOTE_MINIMAL if has_quoted_cells else csv.QUOTE_NONE
    with open_text(source, settings.encoding, newline="") as stream:
        reader = csv.reader(bounded_lines(stream, source), delimiter=delimiter, quoting=quoting, strict=True)
        try:
            for cells in reader:
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    yield f"{source}:{reader.line_num}", cells
        except csv.Error:
            raise UserError(f"{source}:{reader.line_num}: {UNCLOSED_QUOTE}") from None
