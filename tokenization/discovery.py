"""`words`: propose domain words that jieba does not know, from the corpus alone.

A word holds together (it occurs far more often than its parts would meet by chance) and stands free (many
different characters come before and after it).
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, gram_hashes, is_han
from corpus.document import group_hash
from corpus.store import Corpus
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.progress import Progress, say
from tokenization.settings import WordSettings

_LONGEST = 7
# In nats: the least pointwise mutual information over all cuts, and the lesser entropy of the two neighbours.
_LEAST_COHESION, _LEAST_FREEDOM = 4.0, 1.2
# A word neither begins nor ends with one of these.
_GRAMMAR = frozenset(
    "的了是在和与及或也都就还很吗呢啊吧呀嗯您你我他她这那有没不个些等要会能可请为对于把被再又去给到该哦祝"
)
_HEADER = "# Proposed by `bingli words`: word, count, cohesion, freedom. Remove what is not a term, and any name.\n"


def propose_words(corpus: AnyPath, out: Path, settings: WordSettings) -> Path:
    import rjieba

    if out.exists():
        raise UserError(f"{out} exists, and may hold your edits. Name another --out, or remove it.")
    text, groups = _sample(Corpus(Path(corpus)), settings.sample_chars)
    proposals = [
        (word, count, cohesion, freedom)
        for word, count, cohesion, freedom in _candidates(text, groups, settings.min_patients)
        if _GRAMMAR.isdisjoint(word[0] + word[-1]) and "的" not in word and len(rjieba.cut(word, hmm=False)) > 1
    ]
    proposals.sort(key=lambda row: (-math.log(row[1]) * row[2] * row[3], row[0]))
    with atomic_text(out) as stream:
        stream.write(_HEADER)
        stream.writelines("{}\t{}\t{:.1f}\t{:.1f}\n".format(*row) for row in proposals[: settings.top])
    say(f"words: {min(len(proposals), settings.top):,} proposed; review them before `tokenize --lexicon`")
    return out


def _sample(corpus: Corpus, characters: int) -> tuple[str, NDArray[np.int64]]:
    """Notes from all through the corpus, joined, and for each character the number of its patient."""
    stride = math.ceil(corpus.characters / characters)
    notes = [note for index, note in enumerate(corpus) if index % stride == 0]
    hashes = np.array([group_hash(note.patient_id, note.text) for note in notes], dtype=np.uint64)
    groups = np.repeat(np.unique(hashes, return_inverse=True)[1], [len(note.text) + 1 for note in notes])
    return "\n" + "".join(f"{note.text}\n" for note in notes), np.concatenate(([0], groups))


def _candidates(text: str, groups: NDArray[np.int64], min_groups: int) -> Iterator[tuple[str, int, float, float]]:
    points = code_points(text)
    others_before = np.concatenate(([0], np.cumsum(~is_han(points))))
    # For each length, how often the run at each place occurs; 0 where it is not all Han.
    frequency: dict[int, NDArray[np.int32]] = {}
    with Progress("words", _LONGEST) as progress:
        for size in range(1, _LONGEST + 1):
            places = np.flatnonzero(others_before[size:] == others_before[:-size])
            if size > 1:
                places = places[frequency[size - 1][places] >= min_groups]
            _, first, gram, counts = np.unique(gram_hashes(points, size)[places], True, True, True)
            frequency[size] = np.zeros(len(points), dtype=np.int32)
            frequency[size][places] = counts[gram]
            progress.advance()
            if size == 1 or not len(places):
                continue
            starts = places[first]
            parts = np.max(
                [frequency[cut][starts] * frequency[size - cut][starts + cut].astype(float) for cut in range(1, size)],
                0,
            )
            cohesion = np.log(counts * float(len(points)) / np.maximum(parts, 1))
            freedom = np.minimum(*(_entropy(gram, points[places + shift], counts) for shift in (-1, size)))
            spread = np.bincount(np.unique(gram << 32 | groups[places]) >> 32)
            for index in np.flatnonzero(
                (spread >= min_groups) & (cohesion >= _LEAST_COHESION) & (freedom >= _LEAST_FREEDOM)
            ):
                yield text[starts[index] : starts[index] + size], int(counts[index]), cohesion[index], freedom[index]


def _entropy(gram: NDArray[np.int64], neighbours: NDArray[np.uint32], counts: NDArray[np.int64]) -> np.ndarray:
    pairs, together = np.unique(gram << 32 | neighbours, return_counts=True)
    shares = together / counts[pairs >> 32]
    # Punctuation and digits mark an edge, so each of them counts as a neighbour not seen before.
    surprise = np.where(is_han((pairs & 0xFFFFFFFF).astype(np.uint32)), -np.log(shares), np.log(counts[pairs >> 32]))
    return np.bincount(pairs >> 32, shares * surprise)
