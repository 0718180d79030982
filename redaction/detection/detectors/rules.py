"""The rule detector. Most rules are tried only at their cue words or where a number begins, which keeps it fast."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Self

from corpus.document import Document
from corpus.folding import fold
from corpus.surrogates.numerals import CHINESE_NUMERALS
from redaction.detection.detectors.rule_book import CUE, Rule, RuleBook, compiled
from redaction.detection.detectors.terms import Terms, lowered
from redaction.detection.findings import Finding, united
from runkit.files import read_json, write_json

_BOOK = "rules.json"
# Characters on each side of a cue in which its rule looks.
_REACH = 72
_NUMBER = re.compile(rf"\d+|[{CHINESE_NUMERALS}]+(?=[年月岁周])")

_Ready = tuple[Rule, re.Pattern[str]]


class RuleDetector:
    kind = "rules"

    def __init__(self, book: RuleBook) -> None:
        self.book = book
        self._by_cue: dict[str, list[_Ready]] = {}
        self._at: dict[str, list[_Ready]] = {"number": [], "anywhere": []}
        for rule in book.rules:
            ready = (rule, compiled(rule))
            for cue in {lowered(fold(cue)) for cue in rule.cues}:
                self._by_cue.setdefault(cue, []).append(ready)
            if not rule.cues:
                self._at[rule.at].append(ready)
        self._cues = Terms(self._by_cue)
        # One call tells whether any of them fits, and at most numbers none does.
        self._any_number = re.compile("|".join(_unnamed(pattern.pattern) for _, pattern in self._at["number"]))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(RuleBook.model_validate(read_json(folder / _BOOK)))

    def save(self, folder: Path) -> None:
        write_json(folder / _BOOK, self.book.model_dump())

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        return [self.find_in(note.text) for note in notes]

    def find_in(self, text: str) -> list[Finding]:
        return united(
            Finding(*match.span(group), rule.type, rule.confidence)
            for rule, match in self._matches(fold(text))
            for group in range(1, match.re.groups + 1) or (0,)
            if match[group]
        )

    def _matches(self, text: str) -> Iterator[tuple[Rule, re.Match[str]]]:
        for rule, pattern in self._at["anywhere"]:
            yield from ((rule, match) for match in pattern.finditer(text))
        for number in _NUMBER.finditer(text):
            if self._any_number.match(text, start := number.start()):
                yield from ((rule, match) for rule, each in self._at["number"] if (match := each.match(text, start)))
        for cue, start, end in self._cues.find(text):
            for rule, pattern in self._by_cue[cue]:
                if rule.pattern.startswith((CUE, f"({CUE}")):
                    match = pattern.match(text, start)
                else:
                    near = pattern.finditer(text, max(start - _REACH, 0), end + _REACH)
                    match = next((each for each in near if each.start() <= start and end <= each.end()), None)
                if match:
                    yield rule, match


def _unnamed(pattern: str) -> str:
    """Fit to stand beside others. One with names, back-references or flags is simply always tried."""
    return "" if re.search(r"\(\?P|\\[1-9]|^\(\?[a-z]+\)", pattern) else f"(?:{pattern})"


class AllowList:
    """Terms such as 帕金森病, inside which no detector's finding counts."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms = Terms(map(fold, terms))

    def sift(self, text: str, by_detector: Sequence[list[Finding]]) -> Sequence[list[Finding]]:
        if not any(by_detector) or not (kept := sorted(place[1:] for place in self._terms.find(fold(text)))):
            return by_detector
        starts, reach = [start for start, _ in kept], [0, *accumulate((end for _, end in kept), max)]
        return [[each for each in own if reach[bisect_right(starts, each.start)] < each.end] for own in by_detector]
