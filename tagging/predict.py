"""Tag a stream of notes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from corpus.document import Document
from runkit.files import AnyPath
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tagging.models.scratch import ScratchTokenClassifier
from tagging.tagger import Tagger

# An encoder on a CPU takes some seconds over the first. The others decode faster in larger chunks.
_ENCODER_CHUNK, _CHUNK = 30_000, 200_000


def tagged_notes(folder: AnyPath, notes: Iterable[Document], progress: Progress) -> Iterator[Document]:
    tagger = Tagger.load(folder)
    is_small = isinstance(tagger.model, ScratchTokenClassifier) or tagger.model.kind == "dictionary"
    for chunk in in_chunks(notes, lambda note: len(note.text) + 10, _CHUNK if is_small else _ENCODER_CHUNK):
        for note, spans in zip(chunk, tagger.tag_many([note.text for note in chunk]), strict=True):
            yield replace(note, spans=tuple(spans))
        progress.advance(sum(len(note.text) for note in chunk))
