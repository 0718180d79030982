"""BIO tags over the visible characters of a note, to spans and back."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points
from corpus.document import Span

OUTSIDE = 0


def visible_positions(text: str) -> NDArray[np.int64]:
    """Spaces and zero-width characters get no tag. They belong to a span when they lie inside it."""
    points, which = np.unique(code_points(text), return_inverse=True)
    is_visible = [not (each.isspace() or unicodedata.category(each) in ("Cc", "Cf")) for each in map(chr, points)]
    return np.flatnonzero(np.array(is_visible, dtype=bool)[which])


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """BIO tags cannot overlap, so the longer span wins."""
    kept: list[Span] = []
    covered: set[int] = set()
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        if covered.isdisjoint(range(span.start, span.end)):
            kept.append(span)
            covered.update(range(span.start, span.end))
    return sorted(kept)


@dataclass(frozen=True)
class TagSet:
    """Tag 0 is O; type k has B at 2k + 1 and I at 2k + 2."""

    types: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return ["O", *(f"{prefix}-{kind}" for kind in self.types for prefix in "BI")]

    def encode(self, spans: Sequence[Span], positions: NDArray[np.int64]) -> NDArray[np.int64]:
        tags = np.full(len(positions), OUTSIDE, dtype=np.int64)
        for span in without_overlaps(spans):
            first, end = np.searchsorted(positions, (span.start, span.end))
            if first < end:
                tags[first] = 2 * self.types.index(span.type) + 1
                tags[first + 1 : end] = tags[first] + 1
        return tags

    def encode_parts(self, spans: Sequence[Span], parts: Sequence[NDArray[np.int64]]) -> list[NDArray[np.int64]]:
        """Tags for consecutive stretches of one note. A span may run on from one into the next."""
        if not parts:
            return []
        return np.split(
            self.encode(spans, np.concatenate(parts)), np.cumsum([len(part) for part in parts[:-1]], dtype=int)
        )

    def decode(self, tags: NDArray[np.int64], positions: NDArray[np.int64]) -> list[Span]:
        """`tags` must be a legal sequence."""
        breaks = np.append(np.flatnonzero((tags == OUTSIDE) | (tags % 2 == 1)), len(tags))
        firsts = np.flatnonzero(tags % 2 == 1)
        ends = breaks[np.searchsorted(breaks, firsts, side="right")]
        return [
            Span(int(positions[first]), int(positions[end - 1]) + 1, self.types[tags[first] // 2])
            for first, end in zip(firsts, ends, strict=True)
        ]

    @cached_property
    def legal(self) -> NDArray[np.bool_]:
        """(previous, next): an I follows only a B or an I of its own type."""
        previous, following = np.indices((len(self.names),) * 2)
        is_inside = (following != OUTSIDE) & (following % 2 == 0)
        return ~is_inside | (previous == following) | (previous == following - 1)

    def best_legal(self, scores: NDArray[np.floating]) -> NDArray[np.int64]:
        """The legal sequence with the highest total of `scores`, which is (characters, tags)."""
        tags = scores.argmax(axis=1)
        if self.legal[np.concatenate(([OUTSIDE], tags))[:-1], tags].all():
            return tags
        penalty = np.where(self.legal, 0.0, -np.inf)
        came_from = np.zeros(scores.shape, dtype=np.int16)
        best = penalty[OUTSIDE] + scores[0]
        for index in range(1, len(scores)):
            options = best[:, None] + penalty
            came_from[index] = options.argmax(axis=0)
            best = options.max(axis=0) + scores[index]
        tags[-1] = best.argmax()
        for index in range(len(scores) - 1, 0, -1):
            tags[index - 1] = came_from[index, tags[index]]
        return tags
