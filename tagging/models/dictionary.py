"""The dictionary baseline, which finds only the mentions that were labelled in the training notes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from ahocorasick_rs import AhoCorasick

from corpus.document import Document, Span, without_overlaps
from runkit.files import read_json, write_json
from tagging.tags import TagSet, find_words

_MENTIONS_FILE = "mentions.json"


class DictionaryMatcher:
    """Finds known mentions by exact match. It has the methods of `TokenClassifier` that a `Tagger` needs."""

    kind = "dictionary"

    def __init__(self, tags: TagSet, type_by_mention: dict[str, str]) -> None:
        self.tags = tags
        self.options: dict[str, Any] = {}
        self._type_by_mention = type_by_mention
        self._automaton = AhoCorasick(list(type_by_mention))

    @classmethod
    def from_notes(cls, tags: TagSet, notes: Sequence[Document]) -> Self:
        """Collect the labelled mentions, and give each one its most frequent type."""
        counts = Counter((note.text[span.start : span.end], span.type) for note in notes for span in note.spans)
        # Rarest first, so that a more frequent type overwrites a rarer one.
        rarest_first = reversed(counts.most_common())
        return cls(tags, {mention: entity_type for (mention, entity_type), _ in rarest_first})

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        return cls(tags, read_json(folder / _MENTIONS_FILE))

    def save(self, folder: Path) -> None:
        write_json(folder / _MENTIONS_FILE, self._type_by_mention)

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return, for each text, the longest matches that do not start or end inside a word or a number."""
        return [self._find_in_text(text) for text in texts]

    def _find_in_text(self, text: str) -> list[Span]:
        words = find_words(text)
        word_starts = set(words.starts.tolist())
        word_ends = set(words.ends.tolist())
        spans = [
            Span(start, end, self._type_by_mention[text[start:end]])
            for _, start, end in self._automaton.find_matches_as_indexes(text, overlapping=True)
            if start in word_starts and end in word_ends
        ]
        return without_overlaps(spans)

    def size(self) -> int:
        """Return the number of parameters."""
        return 0

    def flops(self, texts: Sequence[str]) -> int:
        return 0
