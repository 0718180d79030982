"""Split a note at every start and end of a finding, so that each detector has at most one vote on each segment.

For example, findings at 0-3 and 2-5 give the segments 0-2, 2-3 and 3-5, and only the middle one has two votes.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from redaction.detection.findings import CERTAIN, SURE, Decision, Finding, Findings

# From these confidences on, a rule decides the type: it tells a phone number from a record number better than a model.
_RULE_DECIDES_TYPE_FROM = {"CONTACT": 0.9, "ID": 0.99}
# The fusion cannot hide a segment whose votes are all below this: two weak hints do not add up to a finding.
_WEAK_VOTE = 0.35
_GUESSING_RULE = 0.75
_CONFIDENT_TAGGER = 0.95


class Segment(NamedTuple):
    """A piece of a note that no finding starts or ends inside."""

    start: int
    end: int
    # The findings that cover it, by detector name, the most trusted detector first.
    votes: dict[str, Finding]

    @property
    def type(self) -> str:
        """The type from a precise rule, else from the first positive finding, else from the strongest hint."""
        rule = self.votes.get("rules")
        if rule and rule.confidence >= _RULE_DECIDES_TYPE_FROM.get(rule.type, CERTAIN):
            return rule.type
        for finding in self.votes.values():
            if finding.is_positive:
                # The rules know the forms of a date. A number that they take for an ID has none of them.
                is_id = finding.type == "DATE" and rule and rule.type == "ID" and rule[:2] == finding[:2]
                return "ID" if is_id else finding.type
        return max(self.votes.values(), key=lambda finding: finding.confidence).type


def split_into_segments(findings: Findings) -> list[Segment]:
    """Return the segments of one note that have at least one vote."""
    all_findings = [(name, finding) for name, found in findings.items() for finding in found]
    edges = sorted({edge for _, finding in all_findings for edge in (finding.start, finding.end)})
    edge_index = {edge: index for index, edge in enumerate(edges)}
    segments = [Segment(start, end, {}) for start, end in pairwise(edges)]
    for name, finding in all_findings:
        for segment in segments[edge_index[finding.start] : edge_index[finding.end]]:
            segment.votes[name] = finding
    return [segment for segment in segments if segment.votes]


def decide_segments(segments: Sequence[Segment], scores: Sequence[float]) -> list[Decision]:
    """Turn the fusion's scores into decisions, and merge the hidden segments that belong to one mention."""
    decisions: list[Decision] = []
    previous = None
    name_starts = _name_starts_within_guesses(segments)
    for segment, score in zip(segments, scores, strict=True):
        if _is_before_name(segment, name_starts):
            score = min(score, _WEAK_VOTE)
        decision = _decide_segment(segment, score)
        if previous and decision.is_hidden and decisions[-1].is_hidden and _is_one_mention(previous, segment):
            decision = merge_decisions(decisions.pop(), decision)
        decisions.append(decision)
        previous = segment
    return decisions


def merge_decisions(left: Decision, right: Decision) -> Decision:
    """Return one decision that covers both. The better supported one gives the type and the confidence."""

    def support(decision: Decision) -> float:
        return (decision.end - decision.start) * sum(decision.votes.values())

    stronger = max(left, right, key=support)
    votes = {name: max(left.votes.get(name, 0), right.votes.get(name, 0)) for name in left.votes | right.votes}
    return stronger._replace(start=min(left.start, right.start), end=max(left.end, right.end), votes=votes)


def _decide_segment(segment: Segment, score: float) -> Decision:
    votes = {name: finding.confidence for name, finding in segment.votes.items()}
    if CERTAIN in votes.values():
        score = CERTAIN
    elif max(votes.values()) < _WEAK_VOTE:
        score = min(score, _WEAK_VOTE)
    return Decision(segment.start, segment.end, segment.type, score, votes, is_hidden=score >= SURE)


def _name_starts_within_guesses(segments: Sequence[Segment]) -> dict[Finding, int]:
    """Return where a confident tagger starts the place's name, for each finding of a rule that can only guess that.

    A pattern cannot tell where a Chinese name starts, so it often takes in the words before it.
    """
    name_starts: dict[Finding, int] = {}
    for segment in segments:
        rule, tagger = segment.votes.get("rules"), segment.votes.get("tagger")
        is_guess = rule and rule.type in ("LOCATION", "HOSPITAL") and rule.confidence <= _GUESSING_RULE
        if rule and is_guess and tagger and tagger.confidence >= _CONFIDENT_TAGGER:
            name_starts.setdefault(rule, segment.start)
    return name_starts


def _is_before_name(segment: Segment, name_starts: dict[Finding, int]) -> bool:
    rule = segment.votes.get("rules")
    if rule is None or segment.end > name_starts.get(rule, 0):
        return False
    return all(finding.confidence < _WEAK_VOTE for name, finding in segment.votes.items() if name != "rules")


def _is_one_mention(left: Segment, right: Segment) -> bool:
    """The most trusted detector that is positive on both segments decides. Without one, a shared type is enough."""
    if left.end != right.start:
        return False
    pairs = [(finding, right.votes[name]) for name, finding in left.votes.items() if name in right.votes]
    for left_finding, right_finding in pairs:
        if left_finding.is_positive and right_finding.is_positive:
            return left_finding == right_finding
    return any(left_finding.type == right_finding.type for left_finding, right_finding in pairs)
