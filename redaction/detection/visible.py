"""Remove what a reader does not see before detection, and map the findings back afterwards.

HTML tags, escaped line breaks and zero-width characters would otherwise split a mention in two.
"""

import re
from typing import Self

import numpy as np

from corpus.cleaning.markup import TAG
from corpus.text_view import TextView

_INVISIBLE = re.compile(rf"{TAG.pattern}|(?P<space>&nbsp;|\\t)|(?P<line>(?:\\r)?\\n)|[\u200b-\u200d\ufeff]", TAG.flags)
# The first characters of `_INVISIBLE`: a quick test that most notes fail.
_MAY_START_INVISIBLE = re.compile(r"[<\\&\u200b-\u200d\ufeff]")
# A tag that may itself hold PHI is not removed, so that the detectors see it.
_MAY_HOLD_PHI = re.compile(r"\d{5}|@|(?:alt|title|value|href)\s*=|data-", re.IGNORECASE)


class VisibleText(TextView):
    """A note's visible text, and where each of its characters came from."""

    @classmethod
    def from_text(cls, original: str) -> Self:
        if not _MAY_START_INVISIBLE.search(original):
            return cls(original)
        pieces, offsets = [], []
        position = 0
        for match in _INVISIBLE.finditer(original):
            if _MAY_HOLD_PHI.search(match[0]):
                continue
            pieces.append(original[position : match.start()])
            offsets.append(_character_offsets(position, match.start()))
            if whitespace := _displayed_whitespace(match):
                pieces.append(whitespace)
                offsets.append(np.array([match.span()]))
            position = match.end()
        pieces.append(original[position:])
        offsets.append(_character_offsets(position, len(original)))
        return cls("".join(pieces), np.concatenate(offsets))


def _character_offsets(start: int, end: int) -> np.ndarray:
    starts = np.arange(start, end)
    return np.column_stack([starts, starts + 1])


def _displayed_whitespace(match: re.Match[str]) -> str:
    block_tag, cell_tag = match[1], match[2]  # The two groups of `TAG`.
    if block_tag or match["line"]:
        return "\n"
    if cell_tag or match["space"]:
        return " "
    return ""
