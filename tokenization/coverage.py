"""Measure how well a vocabulary covers a text: the [UNK] rate by script, and the characters that are worth adding."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, is_han
from tokenization.aligner import Tokens
from tokenization.settings import TokenizeSettings
from tokenization.vocabulary import is_bert_tokenizer

SCRIPTS = ("chinese", "latin", "other")
_CHINESE, _LATIN, _OTHER = range(len(SCRIPTS))
# By default a character is added if it occurs once per million characters, or 20 times, whichever is less.
_CHARACTERS_PER_OCCURRENCE = 1_000_000
_MAX_DEFAULT_MIN_COUNT = 20


def count_by_script(texts: Sequence[str], aligned: Sequence[Tokens], unknown_id: int | None) -> Counter[str]:
    """Count tokens and [UNK] tokens by the script of their first character.

    `aligned` holds the tokens of `texts`. The result has keys such as "tokens latin" and "unknown latin".
    """
    text_offsets = np.cumsum([0, *map(len, texts)])
    token_starts = np.concatenate(
        [tokens.starts + offset for tokens, offset in zip(aligned, text_offsets, strict=False)]
    )
    # The extra space keeps the index valid for an empty token at the very end.
    first_characters = code_points("".join(texts) + " ")[token_starts]  # (tokens,)
    token_scripts = _classify_scripts(first_characters)  # (tokens,)
    is_unknown = np.concatenate([tokens.ids for tokens in aligned]) == unknown_id

    counts = Counter[str]()
    for prefix, scripts in (("tokens", token_scripts), ("unknown", token_scripts[is_unknown])):
        for script, count in zip(SCRIPTS, np.bincount(scripts), strict=False):
            counts[f"{prefix} {script}"] = int(count)
    return counts


def unknown_rates(counts: Counter[str]) -> dict[str, float]:
    """Return the fraction of tokens that are [UNK], for each script and for "all", from `count_by_script`'s result."""

    def rate(*scripts: str) -> float:
        num_unknown = sum(counts[f"unknown {script}"] for script in scripts)
        num_tokens = sum(counts[f"tokens {script}"] for script in scripts)
        return num_unknown / max(num_tokens, 1)

    return {script: rate(script) for script in SCRIPTS} | {"all": rate(*SCRIPTS)}


def find_missing_tokens(tokenizer: Any, character_counts: NDArray[np.int64], settings: TokenizeSettings) -> list[str]:
    """Return the tokens to add so that frequent characters do not become [UNK], most frequent first.

    `character_counts` is indexed by code point. The list is empty for a tokenizer that is not BERT's.
    """
    if not is_bert_tokenizer(tokenizer):
        return []
    backend = tokenizer.backend_tokenizer
    vocabulary = tokenizer.get_vocab()
    default_min_count = min(math.ceil(character_counts.sum() / _CHARACTERS_PER_OCCURRENCE), _MAX_DEFAULT_MIN_COUNT)
    min_count = settings.add_min_count or default_min_count

    missing_by_character = []
    for character, count in _count_after_normalization(backend, character_counts).most_common():
        needed_tokens = [character]
        # WordPiece turns a whole word into [UNK] if it lacks the ## form of one character inside the word.
        if _can_continue_word(backend, character):
            needed_tokens.append(f"##{character}")
        missing_tokens = [token for token in needed_tokens if token not in vocabulary]
        if missing_tokens and count >= min_count:
            missing_by_character.append(missing_tokens)
    return [token for tokens in missing_by_character[: settings.add_characters] for token in tokens]


def _classify_scripts(points: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Return the index into `SCRIPTS` of every code point."""
    lower_case = points | 0x20  # Also maps × to ÷.
    is_ascii_letter = (lower_case >= ord("a")) & (lower_case <= ord("z"))
    is_accented_letter = (points >= ord("À")) & (points <= ord("ɏ")) & (lower_case != ord("÷"))
    scripts = np.full(len(points), _OTHER, dtype=np.int64)
    scripts[is_ascii_letter | is_accented_letter] = _LATIN
    scripts[is_han(points)] = _CHINESE
    return scripts


def _count_after_normalization(backend: Any, character_counts: NDArray[np.int64]) -> Counter[str]:
    """Return the counts of the characters that the tokenizer sees after its normalizer, without whitespace."""
    normalized_counts = Counter[str]()
    for point in np.flatnonzero(character_counts).tolist():
        normalized = backend.normalizer.normalize_str(chr(point))
        for character in "".join(normalized.split()):
            normalized_counts[character] += int(character_counts[point])
    return normalized_counts


def _can_continue_word(backend: Any, character: str) -> bool:
    """Return whether the tokenizer keeps `character` in the same word as a letter before it."""
    words = backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(f"a{character}"))
    return len(words) == 1
