"""Tell a note's language from its script, and notice when many notes are in one that a model was not trained on."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from corpus.characters import code_points
from runkit.progress import warn

_NAMES = {
    "zh": "Chinese",
    "en": "English",
    "latin": "a language in Latin letters other than English",
    "ja": "Japanese",
    "ko": "Korean",
    "other": "another script",
}
# The first code point of each range of letters, and its script. "" is a range without letters.
_SCRIPT_RANGES = {
    **{0: "", 0x41: "latin", 0x5B: "", 0x61: "latin", 0x7B: "", 0xC0: "latin", 0x250: "", 0x370: "other"},
    **{0x1E00: "latin", 0x1F00: "", 0x3040: "ja", 0x3100: "", 0x3400: "zh", 0xA000: "other", 0xAC00: "ko"},
    **{0xD800: "", 0x20000: "zh"},
}
_RANGE_STARTS = np.array(list(_SCRIPT_RANGES))

_SAMPLE_CHARACTERS = 2_000
# A Chinese character says about as much as this many Latin letters.
_LETTERS_PER_HAN = 3
_MIN_LETTERS = 30
# Code-mixed notes count as Chinese, even if most of their words are English.
_MIN_CHINESE_SHARE = 0.05
_MIN_KANA_SHARE = 0.1
_ENGLISH_WORD = re.compile(r"\b(?:the|and|of|with|was|for|to|is|on|at|has|he|she|no|pt|in)\b")
# Frequent words of Spanish, Portuguese, French, Italian, German, Dutch, Indonesian and Vietnamese.
_FOREIGN_WORD = re.compile(
    r"\b(?:de|la|el|con|que|una|los|del|por|se|y|com|em|não|le|les|et|des|avec|il|di|che|und|der|mit|bei|ist|het|een"
    r"|van|dan|yang|dengan|và|của|không)\b"
)
_MIN_FOREIGN_WORDS = 3
# From this share of the notes, a language counts as one that a model is trained on, or that it is being used on.
_MIN_SHARE = 0.1


def note_language(text: str) -> str | None:
    """Return "zh", "en", "latin" (not English), "ja", "ko" or "other". Return None for a text that is too short."""
    sample = text[:_SAMPLE_CHARACTERS]
    range_numbers = _RANGE_STARTS.searchsorted(code_points(sample), side="right") - 1
    letters = Counter[str]()
    for script, count in zip(_SCRIPT_RANGES.values(), np.bincount(range_numbers).tolist(), strict=False):
        if script and count:
            letters[script] += count * (_LETTERS_PER_HAN if script in ("zh", "ja", "ko") else 1)
    total = letters.total()
    if total < _MIN_LETTERS:
        return None
    if letters["ja"] >= _MIN_KANA_SHARE * total:
        return "ja"
    ((script, _),) = letters.most_common(1)
    if script != "latin":
        return script
    if letters["zh"] >= _MIN_CHINESE_SHARE * total:
        return "zh"
    num_foreign = len(_FOREIGN_WORD.findall(sample.lower()))
    is_foreign = num_foreign >= _MIN_FOREIGN_WORDS and num_foreign > len(_ENGLISH_WORD.findall(sample.lower()))
    return "latin" if is_foreign else "en"


def main_languages(texts: Iterable[str]) -> list[str]:
    """Return the languages of at least a tenth of the texts."""
    counts = Counter(filter(None, map(note_language, texts)))
    return sorted(language for language, count in counts.items() if count >= _MIN_SHARE * counts.total())


class LanguageCounter:
    """Counts notes by language. `fitted` holds the model's languages, and is empty if they are unknown."""

    def __init__(self, fitted: Sequence[str]) -> None:
        self._fitted = list(fitted)
        self._counts = Counter[str]()

    def add(self, text: str) -> None:
        if language := note_language(text):
            self._counts[language] += 1

    def report(self) -> dict[str, Any]:
        num_unfitted = self._unfitted().total()
        return {
            "fitted_for": self._fitted,
            "notes": dict(self._counts.most_common()),
            "not_fitted_for": num_unfitted,
            "warned": num_unfitted > 0 and num_unfitted >= _MIN_SHARE * self._counts.total(),
        }

    def warn_if_unfitted(self) -> None:
        if not self.report()["warned"]:
            return
        unfitted = self._unfitted()
        found = " or ".join(_NAMES[language] for language, _ in unfitted.most_common())
        fitted = " and ".join(_NAMES.get(language, language) for language in self._fitted)
        warn(
            f"{unfitted.total():,} of {self._counts.total():,} notes are in {found}, but the model was fitted for "
            f"{fitted}. Much of their PHI will be missed. Use a model that was fitted on such notes."
        )

    def _unfitted(self) -> Counter[str]:
        if not self._fitted:
            return Counter()
        return Counter({language: count for language, count in self._counts.items() if language not in self._fitted})
