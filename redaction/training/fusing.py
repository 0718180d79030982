"""Train the fusion, on notes that no detector has learned from."""

from collections.abc import Sequence
from random import Random

from corpus.document import Document
from redaction.detection.findings import Findings
from redaction.detection.fusion.segments import cut
from redaction.detection.fusion.voting import Fusion
from redaction.training.data import TrainingData, leading
from tagging.scores.spans import characters_of

_GENERATED_TOKENS, _MOST_DEV_TOKENS = 12_000, 200_000
# At home a tagger hardly errs, and the SVM would learn to hear no one else. So it also sees the votes with some lost.
_LOST_SHARE, _COPIES = 0.15, 2


def fusion_notes(material: TrainingData, dev: Sequence[Document]) -> list[Document]:
    dev = leading(dev, material.in_characters(_MOST_DEV_TOKENS)) or dev[:1]
    restyled = material.restyled(dev, "fusion") if "restyling" not in material.settings.without else []
    made_up = material.generated("fusion", material.in_characters(min(_GENERATED_TOKENS, material.settings.generated)))
    return [*dev, *restyled, *(made_up if material.uses_generator or not dev else [])]


def learn_fusion(notes: Sequence[Document], findings: Sequence[Findings]) -> Fusion:
    random, segments, is_phi = Random(0), [], []
    for note, own in zip(notes, findings, strict=True):
        phi = characters_of(note.spans)
        for lost in (0, *[_LOST_SHARE] * _COPIES):
            segments.append(
                cut({name: [each for each in found if random.random() >= lost] for name, found in own.items()})
            )
            is_phi += [2 * len(phi.intersection(range(start, end))) >= end - start for start, end, _ in segments[-1]]
    return Fusion.learn(list(findings[0]), segments, is_phi)
