"""Find the notes that share a long passage with a benchmark (a dev or test set).

Texts are compared as n-grams of 12 letters and digits, so spacing, punctuation, case and width do not hide a copy.
An n-gram that many patients' notes contain is template text. A shared passage counts as an overlap only if it
has enough text besides that.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, gram_hashes, is_first_among_equals, rank_among_equals

NGRAM_SIZE = 12
# An overlap is a shared passage of this length (or the whole note, if that is shorter) ...
MIN_PASSAGE_LENGTH = 40
# ... with at least this many characters that are not template text.
MIN_NON_TEMPLATE_LENGTH = 20
# An n-gram is template text if more patients than this have it.
MAX_PATIENTS = 3

# One patient has one n-gram. `gram` indexes `BenchmarkIndex.hashes`, and `group` is the patient's `group_hash`.
OCCURRENCE = np.dtype([("gram", np.int64), ("group", np.uint64)])

_IGNORED_CHARACTERS = re.compile(r"[\W_]+")
_PREFIX_BITS = 26


class _Ngrams(NamedTuple):
    """The n-grams of several texts, which were normalised and joined with a NUL after each."""

    hashes: NDArray[np.uint64]  # (positions,) the n-gram that starts at each position
    text_indices: NDArray[np.int64]  # (positions,) the text that each position belongs to
    text_lengths: NDArray[np.int64]  # (texts,) after normalising


@dataclass(frozen=True)
class BenchmarkIndex:
    """The distinct n-grams of a benchmark, for looking up the n-grams of other texts."""

    hashes: NDArray[np.uint64]  # (n-grams,) sorted
    note_indices: NDArray[np.int64]  # (n-grams,) the first benchmark note that has each
    # A flag for each possible hash prefix. It rejects most n-grams without a binary search.
    has_prefix: NDArray[np.bool_]

    @classmethod
    def from_ngrams(cls, ngrams: NDArray[np.uint64], ngram_notes: NDArray[np.int64]) -> Self:
        """Index the n-grams of all the benchmark's notes. `ngram_notes` has the note of each, in ascending order."""
        hashes, first_positions = np.unique(ngrams, return_index=True)
        note_indices = ngram_notes[first_positions]
        has_prefix = np.zeros(1 << _PREFIX_BITS, dtype=bool)
        has_prefix[_prefixes(hashes)] = True
        return cls(hashes, note_indices, has_prefix)

    def find_occurrences(self, texts: Sequence[str], groups: NDArray[np.uint64]) -> np.ndarray:
        """Return which patients have each benchmark n-gram, as `OCCURRENCE`s. `groups` has each text's patient."""
        ngrams = _hash_ngrams(texts)
        return self.count_patients(ngrams.hashes, groups[ngrams.text_indices])

    def count_patients(self, hashes: NDArray[np.uint64], groups: NDArray[np.uint64]) -> np.ndarray:
        """Return the `OCCURRENCE`s of the benchmark's n-grams among `hashes`. `groups` has the patient of each."""
        positions, gram_indices = self._look_up(hashes)
        occurrences = np.empty(len(positions), OCCURRENCE)
        occurrences["gram"] = gram_indices
        occurrences["group"] = groups[positions]
        return _prune_occurrences(occurrences)

    def mark_templates(self, occurrence_arrays: Iterable[np.ndarray]) -> NDArray[np.bool_]:
        """Merge results of `find_occurrences`, and return a mask of the n-grams that are template text."""
        merged = np.empty(0, OCCURRENCE)
        for occurrences in occurrence_arrays:
            merged = _prune_occurrences(np.concatenate((merged, occurrences)))
        num_patients = np.bincount(merged["gram"], minlength=len(self.hashes))
        return num_patients > MAX_PATIENTS

    def find_overlaps(self, texts: Sequence[str], is_template: NDArray[np.bool_]) -> dict[int, int]:
        """Map the index of each text that overlaps the benchmark to the index of a benchmark note that it overlaps."""
        ngrams = _hash_ngrams(texts)
        positions, gram_indices = self._look_up(ngrams.hashes)  # (matches,)
        if not len(positions):
            return {}
        is_template_match = is_template[gram_indices]

        # Matches at consecutive positions form one shared passage.
        first_matches = np.flatnonzero(np.diff(positions, prepend=-2) > 1)  # (passages,)
        last_matches = np.append(first_matches[1:], len(positions)) - 1
        starts = positions[first_matches]
        ends = positions[last_matches] + NGRAM_SIZE
        text_indices = ngrams.text_indices[starts]

        is_long = ends - starts >= np.minimum(MIN_PASSAGE_LENGTH, ngrams.text_lengths[text_indices])
        non_template_before = _count_uncovered(positions[is_template_match], len(ngrams.hashes) + NGRAM_SIZE)
        non_template_lengths = non_template_before[ends] - non_template_before[starts]
        is_overlap = is_long & (non_template_lengths >= MIN_NON_TEMPLATE_LENGTH)

        # Report the benchmark note that has the passage's first n-gram that is not template text.
        non_template_matches = np.flatnonzero(~is_template_match)
        reported_matches = non_template_matches[np.searchsorted(non_template_matches, first_matches[is_overlap])]
        note_indices = self.note_indices[gram_indices[reported_matches]]
        return dict(zip(text_indices[is_overlap].tolist(), note_indices.tolist(), strict=True))

    def _look_up(self, hashes: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the positions in `hashes` whose n-gram the benchmark has, and their indices in `self.hashes`."""
        positions = np.flatnonzero(self.has_prefix[_prefixes(hashes)])
        gram_indices = np.searchsorted(self.hashes, hashes[positions]).clip(max=len(self.hashes) - 1)
        is_match = self.hashes[gram_indices] == hashes[positions]
        return positions[is_match], gram_indices[is_match]


def ngrams_by_text(texts: Sequence[str]) -> list[NDArray[np.uint64]]:
    """Return the distinct hashes of each text's n-grams."""
    ngrams = _hash_ngrams(texts)
    starts = np.cumsum(ngrams.text_lengths + 1) - ngrams.text_lengths - 1
    counts = np.maximum(ngrams.text_lengths - NGRAM_SIZE + 1, 0)
    return [np.unique(ngrams.hashes[start : start + count]) for start, count in zip(starts, counts, strict=True)]


def _hash_ngrams(texts: Sequence[str]) -> _Ngrams:
    normalized = [_IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKC", text).lower()) for text in texts]
    text_lengths = np.array([len(text) for text in normalized], dtype=np.int64)
    joined = "".join(text + "\0" for text in normalized)
    hashes = gram_hashes(code_points(joined), NGRAM_SIZE)
    text_indices = np.repeat(np.arange(len(texts)), text_lengths + 1)[: len(hashes)]
    return _Ngrams(hashes, text_indices, text_lengths)


def _prefixes(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return hashes >> np.uint64(64 - _PREFIX_BITS)


def _prune_occurrences(occurrences: np.ndarray) -> np.ndarray:
    """Drop repeated entries, and keep only as many patients for an n-gram as it takes to call it template text."""
    ordered = occurrences[np.lexsort((occurrences["group"], occurrences["gram"]))]
    distinct = ordered[is_first_among_equals(ordered)]
    return distinct[rank_among_equals(distinct["gram"]) <= MAX_PATIENTS]


def _count_uncovered(ngram_starts: NDArray[np.int64], length: int) -> NDArray[np.int64]:
    """Return, for each position from 0 to `length`, how many characters before it lie in none of these n-grams."""
    # +1 where an n-gram starts and -1 where one ends: the running sum is the number that cover a character.
    changes = np.bincount(ngram_starts, minlength=length)
    changes -= np.bincount(ngram_starts + NGRAM_SIZE, minlength=length)
    is_uncovered = np.cumsum(changes) == 0
    return np.concatenate(([0], np.cumsum(is_uncovered)))
