"""The one entry point for labelled notes. The format is told from the content."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from corpus.annotations.files import find_labelled
from corpus.annotations.labels import LabelMap
from corpus.annotations.offsets import SpanChecker
from corpus.document import Document
from corpus.readers.fields import canonical
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say_once, warn_once

_FORMATS = "JSON Lines, HwaMei-Privacy, Doccano, Label Studio, BRAT, CoNLL or i2b2 XML"


def read_annotated(path: AnyPath, settings: AnnotationSettings | None = None) -> list[Document]:
    """The labelled notes in a file, a folder, a glob or an archive."""
    path, settings = Path(path), settings or AnnotationSettings()
    label_map = LabelMap.load(settings.label_map) if settings.label_map else None
    files, others = find_labelled(path, settings.encoding)
    if others and files:
        warn_once(f"skipping {len(others)} file(s) without labels, such as {others[0]}")
    checker = SpanChecker(settings)
    documents = [document for file in files for document in file.documents(checker)]
    if not documents:
        raise UserError(f"{path} holds no labelled notes. bingli reads {_FORMATS}.")
    if checker.skipped:
        warn_once(f"skipped {len(checker.skipped):,} bad span(s) in {path}; the first is at {checker.skipped[0]}")
    documents = _mapped(documents, label_map, path) if label_map else documents
    _warn_about_spellings({span.type for document in documents for span in document.spans}, path)
    return documents


def _warn_about_spellings(types: set[str], path: Path) -> None:
    spellings = Counter(map(canonical, types))
    if alike := sorted(kind for kind in types if spellings[canonical(kind)] > 1):
        warn_once(f"{path} has types that differ only in spelling: {', '.join(alike)}. A --label-map can join them.")


def _mapped(documents: list[Document], label_map: LabelMap, path: Path) -> list[Document]:
    counts = Counter(span.type for document in documents for span in document.spans)
    if unknown := sorted(kind for kind in counts if not label_map.knows(kind)):
        say_once(f"{path}: the label map leaves these types as they are: {', '.join(unknown)}")
    if dropped := sorted(kind for kind in counts if label_map.get(kind) is None):
        warn_once(
            f"{path}: the label map drops {sum(counts[kind] for kind in dropped):,} span(s): {', '.join(dropped)}"
        )
    return [replace(document, spans=label_map.apply(document.spans)) for document in documents]
