"""Open notes in any format, labelled or not, for commands that need only their text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import xxhash

from corpus.annotations.files import LabelledFile, find_labelled, is_description
from corpus.annotations.i2b2 import is_i2b2
from corpus.annotations.offsets import SpanValidator
from corpus.annotations.record_files import has_hidden_text
from corpus.document import Document
from corpus.readers import InputFile, open_inputs, readable_sources, translate_archive_errors
from corpus.readers.discovery import all_sources
from corpus.readers.file_formats import JSON
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings, ReadSettings
from runkit.files import AnyPath, as_paths


@dataclass(frozen=True)
class Notes:
    """Notes that can be iterated over many times. A record that cannot be read raises `UserError`."""

    # These are read again in each iteration.
    plain_files: Sequence[InputFile]
    # These come from annotation formats, and are held in memory.
    labelled_notes: Sequence[Document]
    # Every file that the notes come from.
    paths: Sequence[Path]

    def __iter__(self) -> Iterator[Document]:
        for file in self.plain_files:
            yield from file.documents_or_stop()
        yield from self.labelled_notes


def open_notes(inputs: Iterable[AnyPath], settings: ReadSettings, expects_named_fields: bool = True) -> Notes:
    """Open hospital exports and annotation files together. Spans that do not fit their note are left out.

    With `expects_named_fields`, it is an error if no file has a field that `settings` names.
    """
    labelled, plain = _divide_inputs(as_paths(inputs), settings)
    is_all_labelled = labelled and not plain
    plain_files = [] if is_all_labelled else open_inputs(plain, settings, expects_named_fields)

    validator = SpanValidator(AnnotationSettings(encoding=settings.encoding), is_text_only=True).lenient()
    labelled_notes = [note for file in labelled for note in file.documents(validator)]

    sources = [file.source for file in plain_files]
    sources += [source for file in labelled for source in file.sources]
    paths = list(dict.fromkeys(source.path for source in sources))
    return Notes(plain_files, labelled_notes, paths)


def _divide_inputs(paths: list[Path], settings: ReadSettings) -> tuple[list[LabelledFile], list[Path | Source]]:
    """Return the files that need an annotation reader, and the inputs that the plain readers can handle."""
    labelled: list[LabelledFile] = []
    plain: list[Path | Source] = []
    for path in paths:
        files, other_sources = find_labelled(path, settings.encoding, may_be_notes=True)
        # A dict, as an ordered set.
        selected = dict.fromkeys(file for file in files if _needs_annotation_reader(file, settings))
        if selected or (files and any(map(is_description, other_sources))):
            labelled += selected
            other_sources = [source for source in other_sources if not is_description(source)]
            other_sources += [file.source for file in files if file not in selected]
            plain += readable_sources(other_sources)
        else:
            plain.append(path)
    return labelled, plain


def _needs_annotation_reader(file: LabelledFile, settings: ReadSettings) -> bool:
    """Return whether the plain readers would miss or misread this file's notes."""
    with translate_archive_errors(file.source):
        if file.format == "i2b2":
            return is_i2b2(file.source, settings.encoding)
        if file.format == "table" or (file.format == "json" and file.source.suffix in JSON.suffixes):
            return has_hidden_text(file.source, settings)
        return True


def named_files(inputs: Iterable[AnyPath | None]) -> list[Path]:
    """Return the files on disk that these files, folders and globs name. None is skipped."""
    return list(dict.fromkeys(source.path for path in inputs if path for source in all_sources(Path(path))))


def notes_fingerprint(documents: Iterable[Document]) -> str:
    """Return a digest of the texts, spans and patients. The same notes give the same digest in any file format."""
    digest = xxhash.xxh3_128()
    for document in documents:
        spans = [tuple(span) for span in document.spans]
        digest.update(repr((document.text, spans, document.patient_id)).encode())
    return digest.hexdigest()
