"""Notes from any input, labelled or not, for work that needs only their text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import xxhash

from corpus.annotations.files import LabelledFile, find_labelled
from corpus.annotations.i2b2 import is_i2b2
from corpus.annotations.json_shapes import has_hidden_text
from corpus.annotations.offsets import SpanChecker
from corpus.document import Document
from corpus.readers import InputFile, naming_damage, open_inputs, readable_sources
from corpus.readers.source import Source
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
    labelled: list[LabelledFile] = []
    plain: list[Path | Source] = []
    for path in given:
        files, others = find_labelled(path, settings.encoding, may_be_notes=True)
        own = dict.fromkeys(file for file in files if _needs_its_own_reader(file, settings))
        labelled += own
        plain += readable_sources([*others, *(file.source for file in files if file not in own)]) if own else [path]
    opened = open_inputs(plain, settings, expects_named_fields) if plain or not labelled else []
    checker = SpanChecker(AnnotationSettings(encoding=settings.encoding)).lenient()
    sources = [*(file.source for file in opened), *(source for file in labelled for source in file.sources)]
    parts: list[InputFile | list[Document]] = [
        *opened,
        *(file.documents(checker, with_unlabelled=True) for file in labelled),
    ]
    return Notes(parts, list(dict.fromkeys(source.path for source in sources)))


def _needs_its_own_reader(file: LabelledFile, settings: ReadSettings) -> bool:
    """Whether the corpus readers would miss or misread its notes."""
    with naming_damage(file.source):
        if file.format == "i2b2":
            return is_i2b2(file.source, settings.encoding)
        return file.format != "json" or has_hidden_text(file.source, settings)


def notes_fingerprint(documents: Iterable[Document]) -> str:
    """Of texts, spans and patients, so the same notes count as the same in any format."""
    digest = xxhash.xxh3_128()
    for document in documents:
        digest.update(repr((document.text, [tuple(span) for span in document.spans], document.patient_id)).encode())
    return digest.hexdigest()
