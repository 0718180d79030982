"""Find the notes that share a patient or a long passage with a dev or test set.

Text is compared in runs of 12 letters and digits, so spacing, punctuation, case and width do not hide a copy.
A run that many patients' notes have is template. A shared passage counts only for what it has beyond those.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, gram_hashes, rank_among_equals

GRAM = 12
LONG_PASSAGE = 40
FEWEST_OWN_CHARACTERS = 20
# Template text is in the notes of more patients than this.
MOST_PATIENTS = 3
_NOT_COMPARED = re.compile(r"[\W_]+")
_FILTER_BITS = 26

SIGHTING = np.dtype([("gram", np.int64), ("group", np.uint64)])


def _grams(texts: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.int64], NDArray[np.int64]]:
    """The hash and the text of the run at each place, and each text's length. A NUL keeps the texts apart."""
    bare = [_NOT_COMPARED.sub("", unicodedata.normalize("NFKC", text).lower()) for text in texts]
    lengths = np.array([len(text) for text in bare], dtype=np.int64)
    hashes = gram_hashes(code_points("".join(text + "\0" for text in bare)), GRAM)
    return hashes, np.repeat(np.arange(len(bare)), lengths + 1)[: len(hashes)], lengths


def few_sightings(sightings: np.ndarray) -> np.ndarray:
    """Distinct ones, and no more for a run than it takes to call it template."""
    ordered = sightings[np.lexsort((sightings["group"], sightings["gram"]))]
    distinct = ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))[: len(ordered)]]
    return distinct[rank_among_equals(distinct["gram"]) <= MOST_PATIENTS]


@dataclass(frozen=True)
class Benchmark:
    grams: NDArray[np.uint64]  # sorted
    note_of_gram: NDArray[np.int64]
    # One flag for each leading part of a hash: it spares most runs the binary search.
    _filter: NDArray[np.bool_]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        hashes, notes, lengths = _grams(texts)
        is_whole = rank_among_equals(notes) + GRAM <= lengths[notes]
        grams, first = np.unique(hashes[is_whole], return_index=True)
        flags = np.zeros(1 << _FILTER_BITS, dtype=bool)
        flags[grams >> np.uint64(64 - _FILTER_BITS)] = True
        return cls(grams, notes[is_whole][first], flags)

    def _hits(self, hashes: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The places whose run the benchmark has, and which run it is."""
        places = np.flatnonzero(self._filter[hashes >> np.uint64(64 - _FILTER_BITS)])
        found = np.searchsorted(self.grams, hashes[places]).clip(max=len(self.grams) - 1)
        is_hit = self.grams[found] == hashes[places]
        return places[is_hit], found[is_hit]

    def sightings(self, texts: Sequence[str], groups: NDArray[np.uint64]) -> np.ndarray:
        hashes, notes, _ = _grams(texts)
        places, found = self._hits(hashes)
        sightings = np.empty(len(places), SIGHTING)
        sightings["gram"], sightings["group"] = found, groups[notes[places]]
        return few_sightings(sightings)

    def templates(self, sightings: Iterable[np.ndarray]) -> NDArray[np.bool_]:
        merged = reduce(lambda some, more: few_sightings(np.concatenate((some, more))), sightings)
        return np.bincount(merged["gram"], minlength=len(self.grams)) > MOST_PATIENTS

    def overlaps(self, texts: Sequence[str], is_template: NDArray[np.bool_]) -> dict[int, int]:
        """For each text with a shared passage, the benchmark note that it shares it with."""
        hashes, notes, lengths = _grams(texts)
        places, found = self._hits(hashes)
        if not len(places):
            return {}
        stock = places[is_template[found]]
        size = len(hashes) + GRAM
        is_stock = np.cumsum(np.bincount(stock, minlength=size) - np.bincount(stock + GRAM, minlength=size)) > 0
        own_before = np.concatenate(([0], np.cumsum(~is_stock)))
        firsts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
        starts, ends = places[firsts], places[np.append(firsts[1:], len(places)) - 1] + GRAM
        is_long = ends - starts >= np.minimum(LONG_PASSAGE, lengths[notes[starts]])
        counts = is_long & (own_before[ends] - own_before[starts] >= FEWEST_OWN_CHARACTERS)
        # The note is named by the first run that is its own.
        own_hits = np.flatnonzero(~is_template[found])
        named_by = found[own_hits[np.searchsorted(own_hits, firsts[counts])]]
        return dict(zip(notes[starts[counts]].tolist(), self.note_of_gram[named_by].tolist(), strict=True))
