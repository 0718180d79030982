"""Train the fusion SVM on notes that no detector was trained on."""

from collections.abc import Sequence
from random import Random

from corpus.document import Document
from redaction.detection.findings import Findings
from redaction.detection.fusion.segments import Segment, split_into_segments
from redaction.detection.fusion.voting import Fusion
from redaction.training.data import TrainingData, take_first_characters
from tagging.scores.spans import covered_offsets

_MAX_DEV_TOKENS = 200_000
_MAX_SYNTHETIC_TOKENS = 12_000
# On its own hospital's notes a tagger makes few errors, so the SVM would learn to ignore the other detectors.
# Each note is therefore used three times: once as it is, and twice with some findings dropped at random.
_DROPOUT_RATES = (0, 0.15, 0.15)


def fusion_notes(data: TrainingData, dev: Sequence[Document]) -> list[Document]:
    """Return the fusion's training notes: the dev notes first, then restyled copies of them, then synthetic notes."""
    dev = take_first_characters(dev, data.tokens_to_characters(_MAX_DEV_TOKENS)) or dev[:1]
    notes = list(dev)
    if data.uses_restyling:
        notes += data.restyle(dev, "fusion")
    if data.uses_generator or not dev:
        num_tokens = min(_MAX_SYNTHETIC_TOKENS, data.settings.generated)
        notes += data.generate("fusion", data.tokens_to_characters(num_tokens))
    return notes


def learn_fusion(notes: Sequence[Document], findings: Sequence[Findings]) -> Fusion:
    """Train the SVM on labelled notes and the detectors' findings in them."""
    random = Random(0)
    segments = []
    is_phi = []
    for note, note_findings in zip(notes, findings, strict=True):
        phi_offsets = covered_offsets(note.spans)
        for dropout_rate in _DROPOUT_RATES:
            note_segments = split_into_segments(_drop_findings(note_findings, dropout_rate, random))
            segments.append(note_segments)
            is_phi += [_is_at_least_half_phi(segment, phi_offsets) for segment in note_segments]
    detector_names = list(findings[0])
    return Fusion.train(detector_names, segments, is_phi)


def _drop_findings(findings: Findings, rate: float, random: Random) -> Findings:
    return {name: [finding for finding in found if random.random() >= rate] for name, found in findings.items()}


def _is_at_least_half_phi(segment: Segment, phi_offsets: set[int]) -> bool:
    offsets = range(segment.start, segment.end)
    return 2 * len(phi_offsets.intersection(offsets)) >= len(offsets)
