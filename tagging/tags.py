"""Convert between spans and BIO tags.

A *unit* is the piece of a note that gets one tag: a visible character for most models, and a word for `word-bilstm`.
"""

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

# The id of the tag O.
OUTSIDE = 0

# Any letter except Chinese characters and Japanese kana, with its combining accents.
_LETTER = rf"[^\W\d_{HAN}\u3040-\u30ff][\u0300-\u036f]*"
_LOWER = "[a-zà-ÿ]"
_UPPER = "[A-ZÀ-Þ]"
# A capital after a small letter starts a new word, because exports often lose the break, as in "GómezEmail".
_LETTER_RUN = rf"(?:(?!{_LOWER}{_UPPER}){_LETTER})+(?:{_LOWER}(?={_UPPER}))?"
_WORD = re.compile(rf"{_LETTER_RUN}|\d+|\S")


class Units(NamedTuple):
    """The character offsets of a note's units, in order. Ends are exclusive."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def concatenate(cls, parts: Sequence["Units"]) -> Self:
        empty = np.zeros(0, np.int64)  # np.concatenate needs at least one array.
        starts = np.concatenate([empty, *(part.starts for part in parts)])
        ends = np.concatenate([empty, *(part.ends for part in parts)])
        return cls(starts, ends)

    def within(self, span: Span) -> slice:
        """Return the range of the units that overlap `span`."""
        first = np.searchsorted(self.ends, span.start, side="right")
        stop = np.searchsorted(self.starts, span.end)
        return slice(int(first), int(stop))


def visible_positions(text: str) -> NDArray[np.int64]:
    """Return the offsets of the visible characters of `text`.

    White space and zero-width characters get no tag. They are part of a span only when they lie inside it.
    """
    points = code_points(text)
    # Most characters are in two ranges that are all visible. Only the others need the slow Unicode look-up.
    is_printable_ascii = (points > 0x20) & (points < 0x7F)
    is_east_asian = (points > 0x3000) & (points < 0xFE00)
    is_visible = is_printable_ascii | is_east_asian
    unchecked = np.flatnonzero(~is_visible)
    is_visible[unchecked] = [_is_visible(text[index]) for index in unchecked.tolist()]
    return np.flatnonzero(is_visible)


def _is_visible(character: str) -> bool:
    is_control_or_format = unicodedata.category(character) in ("Cc", "Cf")
    return not character.isspace() and not is_control_or_format


def find_words(text: str) -> Units:
    """Split `text` into words: runs of letters, runs of digits, and every other visible character on its own."""
    offsets = [match.span() for match in _WORD.finditer(text) if _is_visible(text[match.start()])]
    starts, ends = np.array(offsets, dtype=np.int64).reshape(-1, 2).T
    return Units(starts, ends)


@dataclass(frozen=True)
class TagSet:
    """The BIO tags for some entity types. Tag 0 is O. Type k has its B tag at 2k + 1 and its I tag at 2k + 2."""

    types: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """The name of each tag, by id: O, B-DATE, I-DATE and so on."""
        return ["O", *(f"{prefix}-{entity_type}" for entity_type in self.types for prefix in "BI")]

    @cached_property
    def allowed_transitions(self) -> NDArray[np.bool_]:
        """Whether one tag may follow another, as a matrix (previous tag, next tag).

        An I tag may follow only the B or I tag of its type. A note starts as if the previous tag were O.
        """
        num_tags = len(self.names)
        previous, following = np.indices((num_tags, num_tags))
        is_inside_tag = (following != OUTSIDE) & (following % 2 == 0)
        has_same_type = (previous == following) | (previous == following - 1)
        return ~is_inside_tag | has_same_type

    def encode(self, spans: Sequence[Span], units: Units) -> NDArray[np.int64]:
        """Return the tag id of each unit. Where spans overlap, the longer one is used."""
        tag_ids = np.full(len(units.starts), OUTSIDE, dtype=np.int64)
        for span in without_overlaps(spans):
            covered = units.within(span)
            first, stop = covered.start, covered.stop
            if first < stop and tag_ids[first] != OUTSIDE:
                first += 1  # Two spans meet inside a word, and the earlier span keeps it.
            if first < stop:
                begin_tag = 2 * self.types.index(span.type) + 1
                tag_ids[first] = begin_tag
                tag_ids[first + 1 : stop] = begin_tag + 1
        return tag_ids

    def encode_windows(self, spans: Sequence[Span], units_by_window: Sequence[Units]) -> list[NDArray[np.int64]]:
        """Return the tag ids for each of a note's consecutive windows. A span may continue into the next window."""
        tag_ids = self.encode(spans, Units.concatenate(units_by_window))
        window_ends = np.cumsum([len(units.starts) for units in units_by_window], dtype=int)
        return np.split(tag_ids, window_ends)[:-1]  # The piece after the last window is empty.

    def decode(self, tag_ids: NDArray[np.int64], units: Units) -> list[Span]:
        """Return the spans that `tag_ids` mark. The sequence must have only allowed transitions."""
        is_begin_tag = tag_ids % 2 == 1
        first_units = np.flatnonzero(is_begin_tag)
        # A span stops before the next O or B tag, or at the end of the note.
        stops = np.append(np.flatnonzero((tag_ids == OUTSIDE) | is_begin_tag), len(tag_ids))
        last_units = stops[np.searchsorted(stops, first_units, side="right")] - 1

        starts = units.starts[first_units].tolist()
        ends = units.ends[last_units].tolist()
        types = [self.types[tag_id // 2] for tag_id in tag_ids[first_units].tolist()]
        return [Span(*fields) for fields in zip(starts, ends, types, strict=True)]
