"""The baseline that has learned nothing but the training mentions."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from ahocorasick_rs import AhoCorasick

from corpus.document import Document, Span, without_overlaps
from runkit.files import read_json, write_json
from tagging.tags import TagSet, find_words

MENTIONS = "mentions.json"


class Dictionary:
    kind = "dictionary"

    def __init__(self, tags: TagSet, types_by_mention: dict[str, str]) -> None:
        self.tags, self._types = tags, types_by_mention
        self.options: dict[str, Any] = {}
        self._matcher = AhoCorasick(list(types_by_mention))

    @classmethod
    def learn(cls, tags: TagSet, notes: Sequence[Document]) -> Self:
        """Each mention gets its commonest type."""
        counts = Counter((note.text[span.start : span.end], span.type) for note in notes for span in note.spans)
        return cls(tags, dict(pair for pair, _ in reversed(counts.most_common())))

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        return cls(tags, read_json(folder / MENTIONS))

    def save(self, folder: Path) -> None:
        write_json(folder / MENTIONS, self._types)

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        """The longest matches that cut no word or number in two."""
        found = []
        for text in texts:
            starts, ends = (set(edges.tolist()) for edges in find_words(text))
            matches = self._matcher.find_matches_as_indexes(text, overlapping=True)
            whole = (Span(a, b, self._types[text[a:b]]) for _, a, b in matches if a in starts and b in ends)
            found.append(without_overlaps(whole))
        return found

    def size(self) -> int:
        return 0

    def flops(self, texts: Sequence[str]) -> int:
        return 0
