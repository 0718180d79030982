"""What a vocabulary lacks: the share of [UNK] by script, and the characters that would mend it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, is_han
from tokenization.aligner import Tokens
from tokenization.settings import TokenizeSettings
from tokenization.vocabulary import is_mendable

SCRIPTS = ("chinese", "latin", "other")
_FREQUENT_IS_ONE_IN, _ALWAYS_FREQUENT = 1_000_000, 20


def count_by_script(texts: Sequence[str], aligned: Sequence[Tokens], unknown_id: int | None) -> Counter[str]:
    """Tokens and unknown tokens, by the script of each token's first character."""
    firsts = np.cumsum([0, *map(len, texts)])
    starts = np.concatenate([tokens.starts + first for tokens, first in zip(aligned, firsts, strict=False)])
    points = code_points("".join(texts) + " ")[starts]
    lower = points | 0x20
    is_latin = ((lower >= ord("a")) & (lower <= ord("z"))) | ((points >= 0xC0) & (points <= 0x24F) & (lower != 0xF7))
    script = np.where(is_han(points), 0, np.where(is_latin, 1, 2))
    is_unknown = np.concatenate([tokens.ids for tokens in aligned]) == unknown_id
    counts = Counter[str]()
    for kind, values in (("tokens", script), ("unknown", script[is_unknown])):
        counts.update({f"{kind} {name}": int(count) for name, count in zip(SCRIPTS, np.bincount(values), strict=False)})
    return counts


def unknown_rates(counts: Counter[str]) -> dict[str, float]:
    def rate(*scripts: str) -> float:
        return sum(counts[f"unknown {name}"] for name in scripts) / max(
            sum(counts[f"tokens {name}"] for name in scripts), 1
        )

    return {name: rate(name) for name in SCRIPTS} | {"all": rate(*SCRIPTS)}


def missing_entries(tokenizer: Any, counts: NDArray[np.int64], settings: TokenizeSettings) -> list[str]:
    """Entries for the commonest characters that become [UNK]. `counts` is by code point."""
    if not is_mendable(tokenizer):
        return []
    backend, vocabulary = tokenizer.backend_tokenizer, tokenizer.get_vocab()
    normalised = Counter[str]()
    for point in np.flatnonzero(counts).tolist():
        for character in "".join(backend.normalizer.normalize_str(chr(point)).split()):
            normalised[character] += int(counts[point])
    least = settings.add_min_count or min(math.ceil(counts.sum() / _FREQUENT_IS_ONE_IN), _ALWAYS_FREQUENT)
    missing = []
    for character, count in normalised.most_common():
        # A letter or sign that can continue a word needs that form too, or the whole word is lost.
        joins_words = (
            len(backend.pre_tokenizer.pre_tokenize_str(backend.normalizer.normalize_str(f"a{character}"))) == 1
        )
        forms = [form for form in (character, *[f"##{character}"] * joins_words) if form not in vocabulary]
        if forms and count >= least:
            missing.append(forms)
    return [form for forms in missing[: settings.add_characters] for form in forms]
