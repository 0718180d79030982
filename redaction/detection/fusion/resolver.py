"""Every step from findings to decisions. It needs no detector, so an ablation can reuse their findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from corpus.document import Document
from corpus.folding import fold
from redaction.detection.findings import Decision, Findings
from redaction.detection.fusion import calibration
from redaction.detection.fusion.boundaries import settle
from redaction.detection.fusion.consistency import confident_mentions, spread
from redaction.detection.fusion.segments import cut, decide
from redaction.detection.fusion.voting import Fusion


@dataclass(frozen=True)
class SpanResolver:
    fusion: Fusion
    settles_boundaries: bool = True
    keeps_consistent: bool = True
    threshold: float = calibration.OFF

    def decide(self, notes: Sequence[Document], findings: Sequence[Findings]) -> list[list[Decision]]:
        """For notes that are all at hand. `first` and `final` are its halves, for those that are not."""
        first = self.first(notes, findings)
        known: dict[str | int, dict[str, str]] = {}
        for index, (note, own) in enumerate(zip(notes, first, strict=True)):
            known.setdefault(note.patient_id or index, {}).update(self.mentions(note, own))
        return [self.final(note, first[index], known[note.patient_id or index]) for index, note in enumerate(notes)]

    def first(self, notes: Sequence[Document], findings: Sequence[Findings]) -> list[list[Decision]]:
        segments = list(map(cut, findings))
        decisions = list(map(decide, segments, self.fusion.beliefs(segments)))
        if not self.settles_boundaries:
            return decisions
        return [own and settle(fold(note.text), own) for note, own in zip(notes, decisions, strict=True)]

    def mentions(self, note: Document, first: Sequence[Decision]) -> dict[str, str]:
        return confident_mentions(fold(note.text), first) if self.keeps_consistent and first else {}

    def final(self, note: Document, first: Sequence[Decision], mentions: Mapping[str, str]) -> list[Decision]:
        decisions = spread(fold(note.text), first, mentions) if mentions else first
        hidden = [each for each in decisions if each.is_hidden]
        left = uncovered([each for each in decisions if not each.is_hidden], hidden)
        decisions = sorted([*hidden, *left], key=lambda each: each.start)
        return (
            decisions if self.threshold == calibration.OFF else calibration.apply_threshold(decisions, self.threshold)
        )


def uncovered(decisions: Sequence[Decision], cover: Sequence[Decision]) -> list[Decision]:
    """The parts of `decisions` that lie outside `cover`. Both are in order."""
    parts, index = [], 0
    for each in decisions:
        while index < len(cover) and cover[index].end <= each.start:
            index += 1
        start, following = each.start, index
        while following < len(cover) and cover[following].start < each.end:
            parts.append(each._replace(start=start, end=cover[following].start))
            start, following = cover[following].end, following + 1
        parts.append(each._replace(start=start))
    return [each for each in parts if each.start < each.end]
