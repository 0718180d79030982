"""A note cut at every edge of a finding, so that each detector has one vote on each piece."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from redaction.detection.findings import CERTAIN, SURE, Decision, Finding, Findings

_EXACT = {"CONTACT": 0.9, "ID": 0.99}
# Two faint votes do not add up to a finding.
_FAINT = 0.35


class Segment(NamedTuple):
    start: int
    end: int
    # By detector, the most trusted first.
    votes: dict[str, Finding]

    @property
    def leader(self) -> Finding:
        """The finding that gives the type. A pattern tells a phone number from a record number better than a model."""
        rule = self.votes.get("rules")
        if rule and rule.confidence >= _EXACT.get(rule.type, CERTAIN):
            return rule
        sure = (each for each in self.votes.values() if each.confidence >= SURE)
        return next(sure, None) or max(self.votes.values(), key=lambda each: each.confidence)


def cut(findings: Findings) -> list[Segment]:
    edges = sorted({edge for own in findings.values() for each in own for edge in each[:2]})
    place = {edge: index for index, edge in enumerate(edges)}
    segments = [Segment(start, end, {}) for start, end in pairwise(edges)]
    for name, own in findings.items():
        for each in own:
            for segment in segments[place[each.start] : place[each.end]]:
                segment.votes[name] = each
    return [segment for segment in segments if segment.votes]


def decide(segments: Sequence[Segment], beliefs: Sequence[float]) -> list[Decision]:
    """Hidden segments join where they are one mention, so that overlapping findings are hidden once."""
    decisions: list[Decision] = []
    previous = None
    for segment, belief in zip(segments, beliefs, strict=True):
        votes = {name: each.confidence for name, each in segment.votes.items()}
        belief = CERTAIN if CERTAIN in votes.values() else belief
        belief = min(belief, _FAINT) if max(votes.values()) < _FAINT else belief
        decision = Decision(segment.start, segment.end, segment.leader.type, belief, votes, belief >= SURE)
        if previous and decision.is_hidden and decisions[-1].is_hidden and _is_one_mention(previous, segment):
            decision = joined(decisions.pop(), decision)
        decisions.append(decision)
        previous = segment
    return decisions


def joined(left: Decision, right: Decision) -> Decision:
    """The better supported part gives the type and the confidence."""
    leader = max(left, right, key=lambda part: (part.end - part.start) * sum(part.votes.values()))
    votes = {name: max(left.votes.get(name, 0), right.votes.get(name, 0)) for name in left.votes | right.votes}
    return leader._replace(start=min(left.start, right.start), end=max(left.end, right.end), votes=votes)


def _is_one_mention(left: Segment, right: Segment) -> bool:
    if left.end != right.start:
        return False
    pairs = [(each, right.votes[name]) for name, each in left.votes.items() if name in right.votes]
    for ours, theirs in pairs:
        if min(ours.confidence, theirs.confidence) >= SURE:
            return ours == theirs
    return any(ours.type == theirs.type for ours, theirs in pairs)
