"""The `words` command: find domain words in a corpus that jieba does not know, with no labels or dictionary.

Every n-gram of 2 to 7 Chinese characters gets two scores, and a word needs both to be high:

- Cohesion: it occurs far more often than its parts would meet by chance. This is the lowest pointwise mutual
  information over all ways to split it in two.
- Freedom: many different characters come before and after it. This is the lower of the entropies of its left and
  right neighbours, also called branching entropy.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, gram_hashes, is_han
from corpus.document import group_hash
from corpus.store import Corpus
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.progress import Progress, say
from tokenization.settings import WordSettings

_MAX_WORD_LENGTH = 7
# Both in nats.
_MIN_COHESION = 4.0
_MIN_FREEDOM = 1.2
# Particles, pronouns and other function words. A term does not begin or end with one of these.
_FUNCTION_CHARACTERS = frozenset(
    "的了是在和与及或也都就还很吗呢啊吧呀嗯您你我他她这那有没不个些等要会能可请为对于把被再又去给到该哦祝"
)
_HEADER = "# Proposed by `bingli words`: word, count, cohesion, freedom. Remove what is not a term, and any name.\n"


class Candidate(NamedTuple):
    word: str
    num_occurrences: int
    cohesion: float
    freedom: float

    @property
    def score(self) -> float:
        return math.log(self.num_occurrences) * self.cohesion * self.freedom


def propose_words(corpus: AnyPath, out: Path, settings: WordSettings) -> Path:
    """Write the best candidates to `out`, as a tab-separated lexicon for the user to review. Return `out`."""
    if out.exists():
        raise UserError(f"{out} exists, and may hold your edits. Choose another --out, or remove the file.")
    proposals = discover_words(Corpus(Path(corpus)), settings)
    with atomic_text(out) as stream:
        stream.write(_HEADER)
        for word, num_occurrences, cohesion, freedom in proposals:
            stream.write(f"{word}\t{num_occurrences}\t{cohesion:.1f}\t{freedom:.1f}\n")
    say(f"words: {len(proposals):,} proposed; review them before `tokenize --lexicon`")
    return out


def discover_words(corpus: Corpus, settings: WordSettings) -> list[Candidate]:
    """Return the best candidates, best first."""
    text, patient_at = _sample_text(corpus, settings.sample_chars)
    candidates = _find_candidates(text, patient_at, settings.min_patients)
    proposals = [candidate for candidate in candidates if _is_new_term(candidate.word)]
    proposals.sort(key=lambda candidate: (-candidate.score, candidate.word))
    return proposals[: settings.top]


def _is_new_term(word: str) -> bool:
    """Return whether `word` looks like a term and not a phrase, and jieba's dictionary would split it."""
    import rjieba

    if word[0] in _FUNCTION_CHARACTERS or word[-1] in _FUNCTION_CHARACTERS or "的" in word:
        return False
    return len(rjieba.cut(word, hmm=False)) > 1


def _sample_text(corpus: Corpus, num_characters: int) -> tuple[str, NDArray[np.int64]]:
    """Join notes taken evenly from the whole corpus. Return the text, and the patient's index for every character."""
    stride = math.ceil(corpus.characters / num_characters)
    notes = [note for index, note in enumerate(corpus) if index % stride == 0]
    # With a newline before and after every note, every n-gram has a neighbour on both sides.
    text = "\n" + "".join(f"{note.text}\n" for note in notes)

    patient_hashes = np.array([group_hash(note.patient_id, note.text) for note in notes], dtype=np.uint64)
    _, note_patients = np.unique(patient_hashes, return_inverse=True)  # (notes,)
    patient_at = np.repeat(note_patients, [len(note.text) + 1 for note in notes])
    return text, np.concatenate(([0], patient_at))


def _find_candidates(text: str, patient_at: NDArray[np.int64], min_patients: int) -> Iterator[Candidate]:
    """Yield the n-grams that have enough cohesion, freedom and patients, from the shortest to the longest."""
    points = code_points(text)  # (characters,)
    num_non_chinese_before = np.concatenate(([0], np.cumsum(~is_han(points))))  # (characters + 1,)
    # count_at[n][i] is how often the n-gram that starts at position i occurs, or 0 if that n-gram was skipped.
    count_at: dict[int, NDArray[np.int32]] = {}
    with Progress("words", total=_MAX_WORD_LENGTH) as progress:
        for length in range(1, _MAX_WORD_LENGTH + 1):
            is_all_chinese = num_non_chinese_before[length:] == num_non_chinese_before[:-length]
            positions = np.flatnonzero(is_all_chinese)  # (occurrences,)
            if length > 1:
                # An n-gram cannot occur more often than its prefix, so skip those with a rare prefix.
                positions = positions[count_at[length - 1][positions] >= min_patients]
            # ngram_ids has shape (occurrences,). The other two have shape (n-grams,).
            _, first_occurrences, ngram_ids, counts = np.unique(
                gram_hashes(points, length)[positions], return_index=True, return_inverse=True, return_counts=True
            )
            count_at[length] = np.zeros(len(points), dtype=np.int32)
            count_at[length][positions] = counts[ngram_ids]
            progress.advance()
            if length == 1 or not len(positions):
                continue

            starts = positions[first_occurrences]
            cohesion = _cohesion(starts, length, counts, count_at, len(points))
            left_entropy = _neighbour_entropy(ngram_ids, points[positions - 1], counts)
            right_entropy = _neighbour_entropy(ngram_ids, points[positions + length], counts)
            freedom = np.minimum(left_entropy, right_entropy)
            num_patients = _count_patients(ngram_ids, patient_at[positions])
            is_word = (num_patients >= min_patients) & (cohesion >= _MIN_COHESION) & (freedom >= _MIN_FREEDOM)
            for ngram_id in np.flatnonzero(is_word):
                word = text[starts[ngram_id] : starts[ngram_id] + length]
                yield Candidate(word, int(counts[ngram_id]), cohesion[ngram_id], freedom[ngram_id])


def _cohesion(
    starts: NDArray[np.int64],
    length: int,
    counts: NDArray[np.int64],
    count_at: dict[int, NDArray[np.int32]],
    text_length: int,
) -> np.ndarray:
    """Return each n-gram's lowest pointwise mutual information over its splits. `starts` has one position of each."""
    products = []  # (splits, n-grams)
    for split in range(1, length):
        left_counts = count_at[split][starts]
        right_counts = count_at[length - split][starts + split]
        products.append(left_counts * right_counts.astype(float))
    largest_product = np.max(products, axis=0)
    return np.log(counts * float(text_length) / np.maximum(largest_product, 1))


def _neighbour_entropy(
    ngram_ids: NDArray[np.int64], neighbours: NDArray[np.uint32], counts: NDArray[np.int64]
) -> np.ndarray:
    """Return the entropy of the characters on one side of each n-gram. `neighbours` has one per occurrence."""
    # Pack (n-gram id, neighbour) into one integer, so that `np.unique` counts the pairs.
    pairs, pair_counts = np.unique(ngram_ids << 32 | neighbours, return_counts=True)
    pair_ngrams = pairs >> 32
    pair_neighbours = (pairs & 0xFFFFFFFF).astype(np.uint32)
    probabilities = pair_counts / counts[pair_ngrams]
    # Punctuation and digits mark the edge of a word, so each occurrence of one counts as a different neighbour.
    surprisal = np.where(is_han(pair_neighbours), -np.log(probabilities), np.log(counts[pair_ngrams]))
    return np.bincount(pair_ngrams, weights=probabilities * surprisal)


def _count_patients(ngram_ids: NDArray[np.int64], patients: NDArray[np.int64]) -> np.ndarray:
    """Return the number of different patients for each n-gram. Both arguments have one item per occurrence."""
    distinct_pairs = np.unique(ngram_ids << 32 | patients)
    return np.bincount(distinct_pairs >> 32)
