"""Read and write labelled notes. `read_annotated` reads every supported format, detecting it from the content."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from corpus.annotations.files import find_labelled, is_description
from corpus.annotations.labels import LabelMap
from corpus.annotations.layouts import user_keys_of
from corpus.annotations.offsets import SpanValidator
from corpus.document import Document
from corpus.readers.fields import canonical_name
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say_once, warn_once

_FORMAT_NAMES = (
    "spans or tagged tokens in JSON, Parquet or Arrow, BRAT, CoNLL, i2b2 XML, CCKS 2017, UER and PaddleNLP TSV, "
    "UIMA XMI and WebAnno TSV"
)


def read_annotated(path: AnyPath, settings: AnnotationSettings | None = None) -> list[Document]:
    """Read the labelled notes in a file, a folder, a glob or an archive, and check their spans."""
    path = Path(path)
    settings = settings or AnnotationSettings()
    label_map = LabelMap.load(settings.label_map) if settings.label_map else None

    files, others = find_labelled(path, settings.encoding, user_keys=user_keys_of(settings))
    unlabelled = [source for source in others if not is_description(source)]
    if files and unlabelled:
        warn_once(f"skipping {len(unlabelled)} file(s) without labels, such as {unlabelled[0]}")

    validator = SpanValidator(settings)
    documents = [document for file in files for document in file.documents(validator)]
    if not documents:
        raise UserError(f"{path} holds no labelled notes. bingli reads {_FORMAT_NAMES}.")
    if validator.skipped:
        warn_once(f"skipped {len(validator.skipped):,} bad span(s) in {path}; the first is at {validator.skipped[0]}")

    if label_map:
        documents = _apply_label_map(documents, label_map, path)
    _warn_about_similar_types(documents, path)
    return documents


def _apply_label_map(documents: list[Document], label_map: LabelMap, path: Path) -> list[Document]:
    """Rename the span types, and tell the user which types the map does not know and which it drops."""
    counts = Counter(span.type for document in documents for span in document.spans)
    unknown_types = sorted(span_type for span_type in counts if not label_map.knows(span_type))
    if unknown_types:
        say_once(f"{path}: these types are not in the label map and stay unchanged: {', '.join(unknown_types)}")

    dropped_types = sorted(span_type for span_type in counts if label_map.get(span_type) is None)
    if dropped_types:
        num_dropped = sum(counts[span_type] for span_type in dropped_types)
        warn_once(f"{path}: the label map drops {num_dropped:,} span(s): {', '.join(dropped_types)}")
    return [replace(document, spans=label_map.apply(document.spans)) for document in documents]


def _warn_about_similar_types(documents: list[Document], path: Path) -> None:
    """Warn about types such as `Name` and `NAME`, which are probably meant to be one."""
    types = {span.type for document in documents for span in document.spans}
    num_spellings = Counter(map(canonical_name, types))
    similar = sorted(span_type for span_type in types if num_spellings[canonical_name(span_type)] > 1)
    if similar:
        warn_once(
            f"{path} has types that differ only in spelling: {', '.join(similar)}. Use --label-map to merge them."
        )
