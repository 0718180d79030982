"""Notes from any input, labelled or not, for work that needs only their text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import xxhash

from corpus.annotations import needs_this_reader, read_annotated
from corpus.document import Document
from corpus.readers import InputFile, open_inputs
from corpus.readers.discovery import all_sources
from corpus.settings import AnnotationSettings, ReadSettings
from runkit.files import AnyPath


@dataclass(frozen=True)
class Notes:
    """Can be gone through many times. A bad record stops it."""

    parts: Sequence[InputFile | list[Document]]
    paths: Sequence[Path]

    def __iter__(self) -> Iterator[Document]:
        for part in self.parts:
            yield from part.documents_or_stop() if isinstance(part, InputFile) else part


def open_notes(inputs: Iterable[AnyPath], settings: ReadSettings, expects_named_fields: bool = True) -> Notes:
    given = [Path(each) for each in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    labelled = [path for path in given if needs_this_reader(path, settings.encoding)]
    plain = [path for path in given if path not in labelled]
    files = open_inputs(plain, settings, expects_named_fields) if plain or not labelled else []
    lenient = AnnotationSettings(encoding=settings.encoding, skip_bad_spans=True)
    paths = [source.path for path in labelled for source in all_sources(path)] + [file.source.path for file in files]
    return Notes([*files, *(read_annotated(path, lenient) for path in labelled)], list(dict.fromkeys(paths)))


def notes_fingerprint(documents: Iterable[Document]) -> str:
    """Of texts, spans and patients, so the same notes count as the same in any format."""
    digest = xxhash.xxh3_128()
    for document in documents:
        digest.update(repr((document.text, [tuple(span) for span in document.spans], document.patient_id)).encode())
    return digest.hexdigest()
