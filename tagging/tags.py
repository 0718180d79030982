"""BIO tags over the units of a note (visible characters, or words), to spans and back."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from corpus.characters import HAN, code_points
from corpus.document import Span, without_overlaps

OUTSIDE = 0

_LETTER = rf"[^\W\d_{HAN}\u3040-\u30ff]"
# A capital after a small letter begins a word, as exports often lose the break in "GómezEmail".
_WORD = re.compile(rf"(?:(?![a-zà-ÿ][A-ZÀ-Þ]){_LETTER}[\u0300-\u036f]*)+(?:[a-zà-ÿ](?=[A-ZÀ-Þ]))?|\d+|\S")


class Units(NamedTuple):
    """Where each tagged unit lies in its note."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def joined(cls, parts: Sequence["Units"]) -> Self:
        return cls(*(np.concatenate([np.zeros(0, np.int64), *(part[side] for part in parts)]) for side in (0, 1)))

    def within(self, span: Span) -> slice:
        """Those that a span touches."""
        return slice(int(np.searchsorted(self.ends, span.start, "right")), int(np.searchsorted(self.starts, span.end)))


def visible_positions(text: str) -> NDArray[np.int64]:
    """Spaces and zero-width characters get no tag. They belong to a span when they lie inside it."""
    points = code_points(text)
    # Most characters are plainly visible, and only the rest are looked up.
    doubtful = np.flatnonzero((points <= 0x20) | ((points >= 0x7F) & ((points <= 0x3000) | (points >= 0xFE00))))
    is_visible = np.ones(len(points), dtype=bool)
    is_visible[doubtful] = [_is_visible(text[index]) for index in doubtful.tolist()]
    return np.flatnonzero(is_visible)


def _is_visible(character: str) -> bool:
    return not character.isspace() and unicodedata.category(character) not in ("Cc", "Cf")


def find_words(text: str) -> Units:
    """Runs of letters, runs of digits, and every other visible character alone."""
    edges = [match.span() for match in _WORD.finditer(text) if _is_visible(match[0][0])]
    return Units(*np.array(edges, dtype=np.int64).reshape(-1, 2).T)


@dataclass(frozen=True)
class TagSet:
    """Tag 0 is O; type k has B at 2k + 1 and I at 2k + 2."""

    types: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return ["O", *(f"{prefix}-{kind}" for kind in self.types for prefix in "BI")]

    def encode(self, spans: Sequence[Span], units: Units) -> NDArray[np.int64]:
        tags = np.full(len(units.starts), OUTSIDE, dtype=np.int64)
        for span in without_overlaps(spans):
            own = units.within(span)
            # Of two spans that meet inside a word, the first has the word.
            first = own.start + int(own.start < own.stop and tags[own.start] != OUTSIDE)
            if first < own.stop:
                tags[first] = 2 * self.types.index(span.type) + 1
                tags[first + 1 : own.stop] = tags[first] + 1
        return tags

    def encode_parts(self, spans: Sequence[Span], parts: Sequence[Units]) -> list[NDArray[np.int64]]:
        """Tags for consecutive stretches of one note. A span may run on from one into the next."""
        cuts = np.cumsum([len(part.starts) for part in parts], dtype=int)
        return np.split(self.encode(spans, Units.joined(parts)), cuts)[:-1]

    def decode(self, tags: NDArray[np.int64], units: Units) -> list[Span]:
        """`tags` must be a legal sequence."""
        breaks = np.append(np.flatnonzero((tags == OUTSIDE) | (tags % 2 == 1)), len(tags))
        firsts = np.flatnonzero(tags % 2 == 1)
        lasts = breaks[np.searchsorted(breaks, firsts, side="right")] - 1
        columns = (units.starts[firsts].tolist(), units.ends[lasts].tolist(), (tags[firsts] // 2).tolist())
        return [Span(start, end, self.types[kind]) for start, end, kind in zip(*columns, strict=True)]

    @cached_property
    def legal(self) -> NDArray[np.bool_]:
        """(previous, next): an I follows only a B or an I of its own type. A note begins as if after an O."""
        previous, following = np.indices((len(self.names),) * 2)
        is_inside = (following != OUTSIDE) & (following % 2 == 0)
        return ~is_inside | (previous == following) | (previous == following - 1)
