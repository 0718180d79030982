"""Which files hold labelled notes, and in which format."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from corpus.annotations.brat import read_brat
from corpus.annotations.conll import is_conll, read_conll
from corpus.annotations.i2b2 import read_i2b2
from corpus.annotations.json_shapes import read_json_shapes
from corpus.annotations.offsets import SpanChecker
from corpus.document import METADATA, Document
from corpus.readers import naming_damage
from corpus.readers.discovery import all_sources
from corpus.readers.encoding import open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import check_format

# Beside BRAT files, which have no place for ids and patients.
BRAT_NOTES = "notes.meta"

_BESIDE_BRAT = (".conf", ".meta")
_NEVER_LABELLED = (".md", ".html", ".htm", ".csv", ".xlsx", ".docx", ".parquet", ".pdf", ".dtd")


@dataclass(frozen=True)
class LabelledFile:
    format: str
    source: Source
    # Its path below the folder that was named, without the suffix.
    name: str
    text_file: Source | None = None
    notes_file: Source | None = None

    @property
    def sources(self) -> list[Source]:
        return [each for each in (self.source, self.text_file, self.notes_file) if each]

    def documents(self, checker: SpanChecker, with_unlabelled: bool = False) -> list[Document]:
        with naming_damage(self.source):
            if self.text_file:
                return [self._with_kept_metadata(read_brat(self.name, self.text_file, self.source, checker))]
            if self.format == "i2b2":
                return [read_i2b2(self.name, self.source, checker)]
            if self.format == "conll":
                return read_conll(self.name, self.source, checker.settings.encoding)
            return read_json_shapes(self.source, checker, with_unlabelled)

    def _with_kept_metadata(self, document: Document) -> Document:
        if not self.notes_file:
            return document
        kept = _kept_notes(self.notes_file, self.notes_file.path.stat().st_mtime_ns).get(
            self.name.rpartition("/")[2], {}
        )
        metadata = {key: kept[key] for key in METADATA if key in kept}
        return replace(document, id=kept.get("id", document.id), metadata=metadata, record=dict(metadata))


def find_labelled(
    path: Path, encoding: str | None, may_be_notes: bool = False
) -> tuple[list[LabelledFile], list[Source]]:
    """The files that look labelled, and the others."""
    if path.suffix.lower() in (".ann", ".txt") and all(path.with_suffix(each).is_file() for each in (".ann", ".txt")):
        beside = (path.with_suffix(".ann"), path.with_suffix(".txt"), path.with_name(BRAT_NOTES))
        sources = [Source(each) for each in beside if each.is_file()]
    else:
        sources = all_sources(path)
    top = path if path.is_dir() else path.parent
    by_name = {(source.member and source.path, _stem(source, top), source.suffix): source for source in sources}
    files, others = [], []
    for source in sources:
        archive, name = source.member and source.path, _stem(source, top)
        if source.suffix == ".ann":
            if not (text_file := by_name.get((archive, name, ".txt"))):
                raise UserError(f"{source} has no .txt file of the same name beside it. Copy that too.")
            notes_file = by_name.get((archive, str(PurePosixPath(name).with_name("notes")), ".meta"))
            files.append(LabelledFile("brat", source, name, text_file, notes_file))
        elif (source.suffix == ".txt" and (archive, name, ".ann") in by_name) or source.suffix in _BESIDE_BRAT:
            continue
        elif kind := _sniff(source, encoding, may_be_notes or len(sources) > 1):
            files.append(LabelledFile(kind, source, name))
        else:
            others.append(source)
    return files, others


def _stem(source: Source, top: Path) -> str:
    inside = source.path.relative_to(top) if source.path.is_relative_to(top) else source.path
    return str(PurePosixPath((source.member or inside.as_posix()).removesuffix(".gz")).with_suffix(""))


def _sniff(source: Source, encoding: str | None, may_be_notes: bool) -> str | None:
    if source.suffix in (".json", ".jsonl", ".ndjson", ".xml"):
        return "i2b2" if source.suffix == ".xml" else "json"
    if source.suffix in _NEVER_LABELLED or not source.size:
        return None
    try:
        with naming_damage(source):
            if is_conll(source, encoding, may_be_notes and source.suffix in (".txt", ".tsv")):
                return "conll"
            with open_text(source, encoding) as stream:
                beginning = "".join(stream.read(1 << 12).split())
    except UserError:
        # Among other files, one that is not text is reported with those that have no labels.
        if may_be_notes:
            return None
        raise
    if may_be_notes and source.suffix == ".txt":
        return None
    return "json" if beginning.startswith(('{"', '[{"')) else "i2b2" if beginning.startswith("<") else None


@lru_cache(maxsize=2)
def _kept_notes(source: Source, _modified: int) -> dict[str, Any]:
    try:
        with open_text(source, None) as stream:
            stored = json.load(stream)
        check_format(source.path, stored, 1)
        return dict(stored["notes"])
    except (ValueError, KeyError, AttributeError) as error:
        raise UserError(f"{source} is damaged. Restore it, or remove it to do without ids and patients.") from error
