"""Run every step from the detectors' findings to the final decisions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from corpus.document import Document
from corpus.folding import fold
from redaction.detection.detectors.rules import AllowList
from redaction.detection.findings import Decision, Findings
from redaction.detection.fusion import calibration
from redaction.detection.fusion.boundaries import adjust_boundaries
from redaction.detection.fusion.consistency import confident_mentions, hide_known_mentions
from redaction.detection.fusion.segments import decide_segments, split_into_segments
from redaction.detection.fusion.voting import Fusion


@dataclass(frozen=True)
class SpanResolver:
    """Decides which spans to hide, in four steps.

    1. Split each note into segments, and fuse the detectors' votes on each (`segments`, `voting`).
    2. Adjust the boundaries of the hidden spans (`boundaries`).
    3. Hide a confident mention in all of that patient's notes (`consistency`).
    4. Hide more spans if a recall threshold is set (`calibration`).

    It holds no detector, so an ablation can run many resolvers on the same findings.
    """

    fusion: Fusion
    settles_boundaries: bool = True
    keeps_consistent: bool = True
    threshold: float = calibration.OFF

    def decide(
        self, notes: Sequence[Document], findings: Sequence[Findings], allow_list: AllowList | None = None
    ) -> list[list[Decision]]:
        """Run both passes on notes that are all in memory. To stream notes, call the three methods below."""
        initial = self.decide_within_notes(notes, findings)
        # A note without a patient id counts as a patient of its own.
        patients = [note.patient_id or index for index, note in enumerate(notes)]
        mentions_by_patient: dict[str | int, dict[str, str]] = defaultdict(dict)
        for patient, note, decisions in zip(patients, notes, initial, strict=True):
            mentions_by_patient[patient].update(self.mentions(note, decisions))
        return [
            self.finalize(note, decisions, mentions_by_patient[patient], allow_list)
            for patient, note, decisions in zip(patients, notes, initial, strict=True)
        ]

    def decide_within_notes(self, notes: Sequence[Document], findings: Sequence[Findings]) -> list[list[Decision]]:
        """Run steps 1 and 2, which look at each note alone."""
        segments = [split_into_segments(note_findings) for note_findings in findings]
        scores = self.fusion.score(segments)
        by_note = []
        for note, note_segments, note_scores in zip(notes, segments, scores, strict=True):
            decisions = decide_segments(note_segments, note_scores)
            if self.settles_boundaries and decisions:
                decisions = adjust_boundaries(fold(note.text), decisions)
            by_note.append(decisions)
        return by_note

    def mentions(self, note: Document, decisions: Sequence[Decision]) -> dict[str, str]:
        """Return the mentions, with their types, that this note adds to what is known about its patient."""
        if not self.keeps_consistent or not decisions:
            return {}
        return confident_mentions(fold(note.text), decisions)

    def finalize(
        self,
        note: Document,
        decisions: Sequence[Decision],
        mentions: Mapping[str, str],
        allow_list: AllowList | None = None,
    ) -> list[Decision]:
        """Run steps 3 and 4, given the `mentions` from all of the patient's notes. The result has no overlaps."""
        if mentions:
            decisions = hide_known_mentions(fold(note.text), decisions, mentions, allow_list)
        hidden = [decision for decision in decisions if decision.is_hidden]
        not_hidden = [decision for decision in decisions if not decision.is_hidden]
        resolved = sorted([*hidden, *subtract_decisions(not_hidden, hidden)], key=lambda decision: decision.start)
        if self.threshold == calibration.OFF:
            return resolved
        return calibration.apply_threshold(resolved, self.threshold)


def subtract_decisions(decisions: Sequence[Decision], cover: Sequence[Decision]) -> list[Decision]:
    """Return the parts of `decisions` that lie outside `cover`. Both must be sorted."""
    parts = []
    first_overlap = 0
    for decision in decisions:
        while first_overlap < len(cover) and cover[first_overlap].end <= decision.start:
            first_overlap += 1
        start = decision.start
        index = first_overlap
        while index < len(cover) and cover[index].start < decision.end:
            parts.append(decision._replace(start=start, end=cover[index].start))
            start = cover[index].end
            index += 1
        parts.append(decision._replace(start=start))
    return [part for part in parts if part.start < part.end]
