"""Find the files that hold labelled notes, and detect the format of each."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from corpus.annotations.brat import read_brat
from corpus.annotations.ccks2017 import NOTE_MARK, read_ccks2017
from corpus.annotations.conll_reader import read_conll
from corpus.annotations.detection import LabelFormat, detect_format
from corpus.annotations.i2b2 import read_i2b2
from corpus.annotations.layouts import UserKeys
from corpus.annotations.offsets import SpanValidator
from corpus.annotations.record_files import read_record_file, starts_with_tags
from corpus.annotations.sentence_table import read_sentence_table
from corpus.annotations.tag_names import DESCRIPTION_FILES
from corpus.annotations.uima import read_xmi
from corpus.annotations.webanno import read_webanno
from corpus.document import METADATA, Document
from corpus.readers import translate_archive_errors
from corpus.readers.discovery import all_sources
from corpus.readers.encoding import open_text
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.files import check_format

# BRAT cannot hold ids or patients, so `convert` writes them to this file in the same folder.
BRAT_METADATA_FILE = "notes.meta"

_BRAT_SIDECAR_SUFFIXES = (".conf", ".meta")
# These describe the labels beside them, and hold no notes.
_DESCRIPTION_FILES = (*DESCRIPTION_FILES, "typesystem.xml")
# The formats with one note to a file.
_NOTE_READERS = {"i2b2": read_i2b2, "xmi": read_xmi, "webanno": read_webanno}


@dataclass(frozen=True)
class LabelledFile:
    """A file of labelled notes. Where the note has a file of its own, `source` is the file of its spans."""

    format: LabelFormat
    source: Source
    # The file's path inside the folder or archive that the user named, without its suffix.
    name: str
    # BRAT and CCKS 2017: the note's `.txt` file.
    text_file: Source | None = None
    # BRAT: the folder's `notes.meta`, if there is one.
    notes_file: Source | None = None

    @property
    def sources(self) -> list[Source]:
        """All the files that the notes are read from."""
        return [source for source in (self.source, self.text_file, self.notes_file) if source]

    def documents(self, validator: SpanValidator) -> list[Document]:
        """Read the notes."""
        with translate_archive_errors(self.source):
            if self.text_file and self.format == "ccks2017":
                return [read_ccks2017(self.name, self.text_file, self.source, validator)]
            if self.text_file:
                document = read_brat(self.name, self.text_file, self.source, validator)
                return [self._add_brat_metadata(document)]
            if self.format in _NOTE_READERS:
                return [_NOTE_READERS[self.format](self.name, self.source, validator)]
            if self.format == "conll":
                return read_conll(self.name, self.source, validator.settings.encoding)
            if self.format == "sentence-table":
                return read_sentence_table(self.source, validator)
            return read_record_file(self.source, validator)

    def has_tags(self, settings: AnnotationSettings) -> bool:
        """Return whether the file gives each token a tag, and not each span its offsets."""
        if self.format in ("json", "table"):
            return starts_with_tags(self.source, settings)
        return self.format in ("conll", "sentence-table")

    def _add_brat_metadata(self, document: Document) -> Document:
        if not self.notes_file:
            return document
        notes_by_stem = _load_brat_metadata(self.notes_file, self.notes_file.path.stat().st_mtime_ns)
        stem = self.name.rpartition("/")[2]
        stored = notes_by_stem.get(stem, {})
        metadata = {key: stored[key] for key in METADATA if key in stored}
        return replace(document, id=stored.get("id", document.id), metadata=metadata, record=dict(metadata))


def find_labelled(
    path: Path, encoding: str | None, may_be_notes: bool = False, user_keys: UserKeys | None = None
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
        is_ccks_text = name.endswith(NOTE_MARK) and find_beside(source, name.removesuffix(NOTE_MARK), ".txt")
        if is_brat_text or is_ccks_text or source.suffix in _BRAT_SIDECAR_SUFFIXES:
            continue  # It is read together with the file of its spans.
        if source.suffix == ".ann":
            text_file = find_beside(source, name, ".txt")
            if not text_file:
                raise UserError(f"{source} has no .txt file of the same name beside it. Copy that file too.")
            metadata_path = PurePosixPath(name).with_name(BRAT_METADATA_FILE)
            notes_file = find_beside(source, str(metadata_path.with_suffix("")), metadata_path.suffix)
            labelled.append(LabelledFile("brat", source, name, text_file, notes_file))
        elif source.suffix == ".txt" and (text_file := find_beside(source, name + NOTE_MARK, ".txt")):
            labelled.append(LabelledFile("ccks2017", source, name, text_file))
        elif is_description(source):
            others.append(source)
        elif file_format := detect_format(source, encoding, may_be_notes, user_keys or {}):
            labelled.append(LabelledFile(file_format, source, name))
        else:
            others.append(source)
    return labelled, others


def is_description(source: Source) -> bool:
    """Return whether a file describes the labels beside it, as `dataset_info.json` and `TypeSystem.xml` do."""
    return PurePosixPath(source.member or source.path.name).name.lower() in _DESCRIPTION_FILES


def _list_sources(path: Path) -> list[Source]:
    """List the files at `path`. Naming either file of a BRAT or CCKS pair selects both, and BRAT's metadata."""
    if path.suffix.lower() in (".ann", ".txt"):
        pair = [path.with_suffix(".ann"), path.with_suffix(".txt")]
        if all(file.is_file() for file in pair):
            return [Source(file) for file in (*pair, path.with_name(BRAT_METADATA_FILE)) if file.is_file()]
        stem = path.stem.removesuffix(NOTE_MARK)
        pair = [path.with_name(stem + mark + path.suffix) for mark in ("", NOTE_MARK)]
        if all(file.is_file() for file in pair):
            return list(map(Source, pair))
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
