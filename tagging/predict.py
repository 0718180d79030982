"""Tag a stream of notes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from corpus.document import Document
from corpus.languages import LanguageCounter
from runkit.files import AnyPath
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tagging.models.dictionary import DictionaryMatcher
from tagging.models.scratch import ScratchTokenClassifier
from tagging.tagger import Tagger

# An encoder on a CPU needs a few seconds for this many characters.
_ENCODER_CHUNK_CHARACTERS = 30_000
# The small models decode faster in larger chunks.
_SMALL_MODEL_CHUNK_CHARACTERS = 200_000
# Added to each note's length, so that empty notes also fill a chunk.
_CHARACTERS_PER_NOTE = 10


def tag_notes(folder: AnyPath, notes: Iterable[Document], progress: Progress) -> Iterator[Document]:
    """Yield each note with the spans that the tagger in `folder` predicts. `progress` counts characters."""
    tagger = Tagger.load(folder)
    languages = LanguageCounter(tagger.languages)
    is_small_model = isinstance(tagger.model, ScratchTokenClassifier | DictionaryMatcher)
    chunk_characters = _SMALL_MODEL_CHUNK_CHARACTERS if is_small_model else _ENCODER_CHUNK_CHARACTERS
    for chunk in in_chunks(notes, lambda note: len(note.text) + _CHARACTERS_PER_NOTE, chunk_characters):
        texts = [note.text for note in chunk]
        for note, spans in zip(chunk, tagger.tag_many(texts), strict=True):
            languages.add(note.text)
            yield replace(note, spans=tuple(spans))
        progress.advance(sum(map(len, texts)))
    languages.warn_if_unfitted()
