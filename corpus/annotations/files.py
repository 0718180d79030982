"""Find the files that hold labelled notes, and detect the format of each."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from corpus.annotations.brat import read_brat
from corpus.annotations.conll_reader import is_conll, read_conll
from corpus.annotations.i2b2 import read_i2b2
from corpus.annotations.json_shapes import read_json_annotations
from corpus.annotations.offsets import SpanValidator
from corpus.document import METADATA, Document
from corpus.readers import translate_archive_errors
from corpus.readers.discovery import all_sources
from corpus.readers.encoding import open_text
from corpus.readers.file_formats import is_read_by_plugin
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import check_format

# BRAT cannot hold ids or patients, so `convert` writes them to this file in the same folder.
BRAT_METADATA_FILE = "notes.meta"

_BRAT_SIDECAR_SUFFIXES = (".conf", ".meta")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_NEVER_LABELLED_SUFFIXES = (".md", ".html", ".htm", ".csv", ".xlsx", ".docx", ".parquet", ".pdf", ".dtd")
_SAMPLE_CHARACTERS = 4096


@dataclass(frozen=True)
class LabelledFile:
    """A file of labelled notes. For BRAT, `source` is the `.ann` file."""

    # brat, conll, i2b2 or json.
    format: str
    source: Source
    # The file's path inside the folder or archive that the user named, without its suffix.
    name: str
    # BRAT only: the note's `.txt` file, and the folder's `notes.meta` if there is one.
    text_file: Source | None = None
    notes_file: Source | None = None

    @property
    def sources(self) -> list[Source]:
        """All the files that the notes are read from."""
        return [source for source in (self.source, self.text_file, self.notes_file) if source]

    def documents(self, validator: SpanValidator, with_unlabelled: bool = False) -> list[Document]:
        """Read the notes. `with_unlabelled` also accepts JSON records that have not been labelled."""
        with translate_archive_errors(self.source):
            if self.text_file:
                document = read_brat(self.name, self.text_file, self.source, validator)
                return [self._add_brat_metadata(document)]
            if self.format == "i2b2":
                return [read_i2b2(self.name, self.source, validator)]
            if self.format == "conll":
                return read_conll(self.name, self.source, validator.settings.encoding)
            return read_json_annotations(self.source, validator, with_unlabelled)

    def _add_brat_metadata(self, document: Document) -> Document:
        if not self.notes_file:
            return document
        notes_by_stem = _load_brat_metadata(self.notes_file, self.notes_file.path.stat().st_mtime_ns)
        stem = self.name.rpartition("/")[2]
        stored = notes_by_stem.get(stem, {})
        metadata = {key: stored[key] for key in METADATA if key in stored}
        return replace(document, id=stored.get("id", document.id), metadata=metadata, record=dict(metadata))


def find_labelled(
    path: Path, encoding: str | None, may_be_notes: bool = False
) -> tuple[list[LabelledFile], list[Source]]:
    """Divide the files at `path` into those that look labelled and the others.

    Set `may_be_notes` if plain notes are also valid input. Detection is then stricter.
    """
    sources = _list_sources(path)
    root = path if path.is_dir() else path.parent
    may_be_notes = may_be_notes or len(sources) > 1
    sources_by_key = {(_archive_of(source), _relative_name(source, root), source.suffix): source for source in sources}

    def find_beside(source: Source, name: str, suffix: str) -> Source | None:
        return sources_by_key.get((_archive_of(source), name, suffix))

    labelled, others = [], []
    for source in sources:
        name = _relative_name(source, root)
        is_brat_text = source.suffix == ".txt" and find_beside(source, name, ".ann")
        if is_brat_text or source.suffix in _BRAT_SIDECAR_SUFFIXES:
            continue  # It is read together with the .ann file.
        if source.suffix == ".ann":
            text_file = find_beside(source, name, ".txt")
            if not text_file:
                raise UserError(f"{source} has no .txt file of the same name beside it. Copy that file too.")
            metadata_path = PurePosixPath(name).with_name(BRAT_METADATA_FILE)
            notes_file = find_beside(source, str(metadata_path.with_suffix("")), metadata_path.suffix)
            labelled.append(LabelledFile("brat", source, name, text_file, notes_file))
        elif file_format := _detect_format(source, encoding, may_be_notes):
            labelled.append(LabelledFile(file_format, source, name))
        else:
            others.append(source)
    return labelled, others


def _list_sources(path: Path) -> list[Source]:
    """List the files at `path`. Naming either file of a BRAT pair selects both, and their metadata."""
    if path.suffix.lower() in (".ann", ".txt"):
        pair = [path.with_suffix(".ann"), path.with_suffix(".txt")]
        if all(file.is_file() for file in pair):
            return [Source(file) for file in (*pair, path.with_name(BRAT_METADATA_FILE)) if file.is_file()]
    return all_sources(path)


def _archive_of(source: Source) -> Path | None:
    return source.path if source.member else None


def _relative_name(source: Source, root: Path) -> str:
    """Return a file's path inside its archive or below `root`, without `.gz` and without its suffix."""
    if source.member:
        name = source.member_name if source.repeat else source.member
    elif source.path.is_relative_to(root):
        name = source.path.relative_to(root).as_posix()
    else:
        name = source.path.as_posix()
    return str(PurePosixPath(name.removesuffix(".gz")).with_suffix(""))


def _detect_format(source: Source, encoding: str | None, may_be_notes: bool) -> str | None:
    """Return json, i2b2 or conll, from the suffix or else from the content. None means that it has no labels."""
    if is_read_by_plugin(source):
        # Its content may look like JSON or CoNLL, but only the plug-in knows where its notes are.
        return None
    if source.suffix in _JSON_SUFFIXES:
        return "json"
    if source.suffix == ".xml":
        return "i2b2"
    if source.suffix in _NEVER_LABELLED_SUFFIXES or not source.size:
        return None

    try:
        with translate_archive_errors(source):
            if is_conll(source, encoding, may_be_a_note=may_be_notes and source.suffix in (".txt", ".tsv")):
                return "conll"
            with open_text(source, encoding) as stream:
                sample = stream.read(_SAMPLE_CHARACTERS)
    except UserError:
        # Among other files, one that is not text is reported with those that have no labels.
        if may_be_notes:
            return None
        raise

    if may_be_notes and source.suffix == ".txt":
        return None
    sample = "".join(sample.split())
    if sample.startswith(('{"', '[{"')):
        return "json"
    return "i2b2" if sample.startswith("<") else None


@lru_cache(maxsize=2)
def _load_brat_metadata(source: Source, _modified: int) -> dict[str, Any]:
    """Read `notes.meta`. `_modified` is part of the cache key, so a rewritten file is read again."""
    try:
        with open_text(source, None) as stream:
            stored = json.load(stream)
        check_format(source.path, stored, 1)
        return dict(stored["notes"])
    except (ValueError, KeyError, AttributeError) as error:
        raise UserError(
            f"{source} is damaged. Restore it, or remove it to read the notes without their ids and patients."
        ) from error
