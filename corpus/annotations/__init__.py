"""The one entry point for labelled notes. The format is told from the content."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from corpus.annotations.brat import read_brat
from corpus.annotations.conll import is_conll, read_conll
from corpus.annotations.i2b2 import is_i2b2, read_i2b2
from corpus.annotations.json_shapes import has_hidden_text, read_json_shapes
from corpus.annotations.labels import LabelMap
from corpus.annotations.offsets import SpanChecker
from corpus.document import METADATA, Document
from corpus.readers import naming_damage
from corpus.readers.discovery import all_sources
from corpus.readers.encoding import open_text
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.files import AnyPath, read_json
from runkit.progress import say_once, warn_once

# Beside BRAT files, which have no place for ids and patients.
BRAT_NOTES = "notes.meta"
_FORMATS = "JSON Lines, HwaMei-Privacy, Doccano, Label Studio, BRAT, CoNLL or i2b2 XML"
_NEVER_NOTES = (".conf", ".meta", ".md", ".html", ".htm", ".csv", ".xlsx", ".docx", ".parquet", ".pdf", ".dtd")


@dataclass(frozen=True)
class LabelledFile:
    format: str
    source: Source
    # Its path below the folder that was named, without the suffix.
    name: str
    text_file: Source | None = None

    def documents(self, checker: SpanChecker) -> list[Document]:
        with naming_damage(self.source):
            if self.text_file:
                return [read_brat(self.name, self.text_file, self.source, checker)]
            if self.format == "i2b2":
                return [read_i2b2(self.name, self.source, checker)]
            if self.format == "conll":
                return read_conll(self.name, self.source, checker.settings.encoding)
            return read_json_shapes(self.source, checker)


def read_annotated(path: AnyPath, settings: AnnotationSettings | None = None) -> list[Document]:
    """The labelled notes in a file, a folder, a glob or an archive."""
    path, settings = Path(path), settings or AnnotationSettings()
    label_map = LabelMap.load(settings.label_map) if settings.label_map else None
    files, others = find_labelled(path, settings.encoding)
    if not files:
        raise UserError(f"{path} holds no labelled notes. bingli reads {_FORMATS}.")
    if others:
        warn_once(f"skipping {len(others)} file(s) without labels, such as {others[0]}")
    checker = SpanChecker(settings)
    documents = [document for file in files for document in file.documents(checker)]
    if checker.skipped:
        warn_once(f"skipped {len(checker.skipped):,} bad span(s) in {path}; the first is at {checker.skipped[0]}")
    if (path / BRAT_NOTES).is_file():
        documents = list(_with_kept_metadata(documents, path / BRAT_NOTES))
    return _mapped(documents, label_map, path) if label_map else documents


def find_labelled(path: Path, encoding: str | None) -> tuple[list[LabelledFile], list[Source]]:
    """The files that look labelled, and the other files that may hold notes."""
    if path.suffix.lower() in (".ann", ".txt") and all(path.with_suffix(each).is_file() for each in (".ann", ".txt")):
        sources, top = [Source(path.with_suffix(each)) for each in (".ann", ".txt")], path.parent
    else:
        sources, top = all_sources(path), path if path.is_dir() else path.parent
    by_name = {(_stem(source, top), source.suffix): source for source in sources}
    files, others = [], []
    for source in sources:
        name = _stem(source, top)
        if source.suffix == ".ann":
            if (name, ".txt") not in by_name:
                raise UserError(f"{source} has no .txt file of the same name beside it. Copy that too.")
            files.append(LabelledFile("brat", source, name, by_name[name, ".txt"]))
        elif (source.suffix == ".txt" and (name, ".ann") in by_name) or source.suffix in _NEVER_NOTES:
            continue
        elif kind := _sniff(source, encoding):
            files.append(LabelledFile(kind, source, name))
        else:
            others.append(source)
    return files, others


def needs_this_reader(path: Path, encoding: str | None) -> bool:
    """Whether the corpus readers would miss or misread the notes here. Only a few files are looked at."""
    sources = all_sources(path)
    if any(source.suffix == ".ann" for source in sources):
        return True
    for source in [source for source in sources if source.suffix not in _NEVER_NOTES][:3]:
        kind = _sniff(source, encoding)
        if kind == "conll" or (kind and (is_i2b2 if kind == "i2b2" else has_hidden_text)(source, encoding)):
            return True
    return False


def _stem(source: Source, top: Path) -> str:
    inside = source.path.relative_to(top) if source.path.is_relative_to(top) else source.path
    name = PurePosixPath((source.member or inside.as_posix()).removesuffix(".gz"))
    return str(name.with_suffix(""))


def _sniff(source: Source, encoding: str | None) -> str | None:
    with naming_damage(source):
        if source.size and is_conll(source, encoding):
            return "conll"
        with open_text(source, encoding) as stream:
            first = stream.read(1 << 12).lstrip()[:1]
    if first in ("{", "[") or source.suffix in (".json", ".jsonl"):
        return "json" if source.suffix != ".txt" or first == "{" else None
    return "i2b2" if first == "<" else None


def _with_kept_metadata(documents: Iterable[Document], path: Path) -> Iterator[Document]:
    by_file = read_json(path).get("notes", {})
    for document in documents:
        kept = by_file.get(document.id, {})
        metadata = {key: kept[key] for key in METADATA if key in kept}
        yield replace(document, id=kept.get("id", document.id), metadata=metadata, record=dict(metadata))


def _mapped(documents: list[Document], label_map: LabelMap, path: Path) -> list[Document]:
    counts = Counter(span.type for document in documents for span in document.spans)
    if unknown := sorted(kind for kind in counts if not label_map.knows(kind)):
        say_once(f"{path}: the label map leaves these types as they are: {', '.join(unknown)}")
    if dropped := sorted(kind for kind in counts if label_map.get(kind) is None):
        warn_once(
            f"{path}: the label map drops {sum(counts[kind] for kind in dropped):,} span(s): {', '.join(dropped)}"
        )
    return [replace(document, spans=label_map.apply(document.spans)) for document in documents]
