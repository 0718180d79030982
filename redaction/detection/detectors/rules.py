"""The rule detector, and the allow-list of terms that are never PHI."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Self

from corpus.document import Document
from corpus.folding import fold
from corpus.surrogates.numerals import CHINESE_NUMERALS
from redaction.detection.detectors.rule_book import CUE, Rule, RuleBook, compile_rule
from redaction.detection.detectors.terms import TermMatcher, lowercase
from redaction.detection.findings import Finding, Findings, merge_overlaps
from runkit.files import read_json, write_json

_RULES_FILE = "rules.json"
# How many characters on each side of a cue word its rule searches.
_CUE_WINDOW = 72
_NUMBER = re.compile(rf"\d+|[{CHINESE_NUMERALS}]+(?=[年月岁周])")
# Named groups, back-references and global flags, which break when patterns are joined with `|`.
_NOT_JOINABLE = re.compile(r"\(\?P|\\[1-9]|^\(\?[a-z]+\)")

# A printout of fixed width may break a line inside a date or a number.
_BREAK_IN_NUMBER = re.compile(r"(?<=[\d年月/.-]) *\r?\n *(?=\d)|(?<=\d) *\r?\n *(?=[年月日/-])")
_BREAK_WINDOW = 20
# Two numbers on two lines are often just two numbers, so only the most specific rules may join them.
_MIN_CONFIDENCE_OVER_BREAK = 0.97

_CompiledRule = tuple[Rule, re.Pattern[str]]
_RuleMatch = tuple[Rule, re.Match[str]]


class RuleDetector:
    """Finds PHI with regular expressions. For speed, most are tried only at cue words or where a number starts."""

    kind = "rules"

    def __init__(self, book: RuleBook) -> None:
        self.book = book
        self._rules_by_cue: dict[str, list[_CompiledRule]] = {}
        self._number_rules: list[_CompiledRule] = []
        self._anywhere_rules: list[_CompiledRule] = []
        for rule in book.rules:
            compiled_rule = (rule, compile_rule(rule))
            if rule.cues:
                for cue in {lowercase(fold(cue)) for cue in rule.cues}:
                    self._rules_by_cue.setdefault(cue, []).append(compiled_rule)
            elif rule.at == "number":
                self._number_rules.append(compiled_rule)
            else:
                self._anywhere_rules.append(compiled_rule)
        self._cue_matcher = TermMatcher(self._rules_by_cue)
        # Most numbers match no rule, and this one pattern says so in a single call.
        self._any_number_rule = _build_prefilter([pattern for _, pattern in self._number_rules])

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(RuleBook.model_validate(read_json(folder / _RULES_FILE)))

    def save(self, folder: Path) -> None:
        write_json(folder / _RULES_FILE, self.book.model_dump())

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        return [self.find_in(note.text) for note in notes]

    def find_in(self, text: str) -> list[Finding]:
        """Find PHI in one text. The spans are a pattern's groups or, if it has none, its whole match."""
        text = fold(text)
        matches = chain(self._match_anywhere(text), self._match_at_numbers(text), self._match_at_cues(text))
        findings = _to_findings(matches)
        if "\n" in text:
            findings += self._find_over_line_breaks(text)
        return merge_overlaps(findings)

    def _find_over_line_breaks(self, text: str) -> Iterator[Finding]:
        for line_break in _BREAK_IN_NUMBER.finditer(text):
            window_start = max(line_break.start() - _BREAK_WINDOW, 0)
            before = text[window_start : line_break.start()]
            after = text[line_break.end() : line_break.end() + _BREAK_WINDOW]
            for finding in _to_findings(self._match_at_numbers(before + after)):
                if finding.start < len(before) < finding.end and finding.confidence >= _MIN_CONFIDENCE_OVER_BREAK:
                    end = line_break.end() + finding.end - len(before)
                    yield finding._replace(start=window_start + finding.start, end=end)

    def _match_anywhere(self, text: str) -> Iterator[_RuleMatch]:
        for rule, pattern in self._anywhere_rules:
            for match in pattern.finditer(text):
                yield rule, match

    def _match_at_numbers(self, text: str) -> Iterator[_RuleMatch]:
        for number in _NUMBER.finditer(text):
            start = number.start()
            if not self._any_number_rule.match(text, start):
                continue
            for rule, pattern in self._number_rules:
                if match := pattern.match(text, start):
                    yield rule, match

    def _match_at_cues(self, text: str) -> Iterator[_RuleMatch]:
        for cue, start, end in self._cue_matcher.find(text):
            for rule, pattern in self._rules_by_cue[cue]:
                starts_with_cue = rule.pattern.startswith((CUE, f"({CUE}"))
                match = pattern.match(text, start) if starts_with_cue else _match_around(pattern, text, start, end)
                if match:
                    yield rule, match


def _to_findings(matches: Iterable[_RuleMatch]) -> list[Finding]:
    findings = []
    for rule, match in matches:
        groups = range(1, match.re.groups + 1) if match.re.groups else [0]
        findings += [Finding(*match.span(group), rule.type, rule.confidence) for group in groups if match[group]]
    return findings


def _match_around(pattern: re.Pattern[str], text: str, cue_start: int, cue_end: int) -> re.Match[str] | None:
    """Return the match that contains the cue word, if there is one."""
    for match in pattern.finditer(text, max(cue_start - _CUE_WINDOW, 0), cue_end + _CUE_WINDOW):
        if match.start() <= cue_start and cue_end <= match.end():
            return match
    return None


def _build_prefilter(patterns: Sequence[re.Pattern[str]]) -> re.Pattern[str]:
    """Return a pattern that matches wherever one of `patterns` may. If they cannot be joined, it matches everywhere."""
    if any(_NOT_JOINABLE.search(pattern.pattern) for pattern in patterns):
        return re.compile("")
    return re.compile("|".join(f"(?:{pattern.pattern})" for pattern in patterns))


class AllowList:
    """Terms that contain a name but are not PHI, such as "Parkinson's disease"."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._matcher = TermMatcher(fold(term) for term in terms)

    def filter(self, text: str, findings: Findings) -> Findings:
        """Drop the findings, of every detector, that lie wholly inside one of the terms."""
        if not any(findings.values()):
            return findings
        is_allowed = self.spans_in(fold(text))
        return {
            name: [finding for finding in found if not is_allowed(finding.start, finding.end)]
            for name, found in findings.items()
        }

    def spans_in(self, folded_text: str) -> Callable[[int, int], bool]:
        """Return a function that says whether a span of the text lies wholly inside one of the terms."""
        allowed = sorted((start, end) for _, start, end in self._matcher.find(folded_text))
        starts = [start for start, _ in allowed]
        # Item n is the furthest end of the first n allowed spans.
        furthest_ends = [0, *accumulate((end for _, end in allowed), max)]
        return lambda start, end: end <= furthest_ends[bisect_right(starts, start)]
