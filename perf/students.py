"""Compare a student from `distill` with its teacher, with a CNN, and with a cascade of that CNN and the teacher.

python -m perf.students cnn TEACHER UNLABELLED --out CNN
python -m perf.students compare TEACHER STUDENT CNN LABELLED...
"""

import re
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cyclopts

from corpus.annotations import read_annotated
from corpus.document import Document
from redaction.deidentifier import Deidentifier
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Detector, Finding, hidden_spans
from redaction.settings import DistillSettings, FitSettings
from redaction.training.data import TrainingData
from redaction.training.inputs import read_sample
from tagging.models.quantised import QuantisedTokenClassifier
from tagging.models.transformer import TransformerTokenClassifier
from tagging.scores.spans import score_spans
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.training.plan import TrainingPlan

app = cyclopts.App()

_CNN_EPOCHS = 12
_SYNTHETIC_CHARACTERS_PER_EPOCH = 150_000
_PASSAGE = re.compile(r"[^。；\n]+[。；\n]*")
_SUSPICIOUS_VOTE = 0.05


class Cascade:
    """The large tagger reads only the sentences in which the cheap one suspects PHI."""

    kind = "tagger"

    def __init__(self, cheap: Detector, large: Detector) -> None:
        self._cheap = cheap
        self._large = large

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        return [self._find_in(note.text, hints) for note, hints in zip(notes, self._cheap.find(notes), strict=True)]

    def save(self, folder: Path) -> None:
        raise NotImplementedError("The cascade exists only for this comparison.")

    def _find_in(self, text: str, hints: list[Finding]) -> list[Finding]:
        starts = [hint.start for hint in hints if hint.confidence >= _SUSPICIOUS_VOTE]
        passages = [
            match for match in _PASSAGE.finditer(text) if any(match.start() <= at < match.end() for at in starts)
        ]
        by_passage = self._large.find([Document("", passage[0]) for passage in passages])
        return [
            finding._replace(start=finding.start + passage.start(), end=finding.end + passage.start())
            for passage, findings in zip(passages, by_passage, strict=True)
            for finding in findings
        ]


def _tagger_of(deidentifier: Deidentifier) -> Tagger:
    detector = deidentifier.ensemble.detectors["tagger"]
    assert isinstance(detector, TaggerDetector)
    return detector.tagger


@app.command
def cnn(teacher: Path, unlabelled: Path, /, *, out: Path) -> None:
    """Train the CNN on synthetic notes, and on the teacher's labels for the unlabelled ones."""
    system = Deidentifier.load(teacher)
    notes = read_sample([unlabelled], 2_000, DistillSettings())
    by_note = system.decide(notes)
    notes = [replace(note, spans=tuple(hidden_spans(found))) for note, found in zip(notes, by_note, strict=True)]
    data = TrainingData(FitSettings(), "zh")
    preprocessing = _tagger_of(system).preprocessing

    def notes_of_epoch(epoch: int) -> list[Document]:
        synthetic = data.generate(f"cnn {epoch}", _SYNTHETIC_CHARACTERS_PER_EPOCH)
        return preprocessing.apply(data.restyle(notes, f"cnn {epoch}") + synthetic)

    settings = FinetuneSettings(epochs=_CNN_EPOCHS, dropout=0.1, hidden_size=400, average_last=1 / _CNN_EPOCHS)
    with tempfile.TemporaryDirectory() as scratch:
        plan = TrainingPlan.from_settings("cnn", settings)
        tagger, _ = plan.train(notes_of_epoch, preprocessing.apply(notes[:20]), Path(scratch))
    tagger.preprocessing = preprocessing
    tagger.save(out)


@app.command
def compare(teacher: Path, student: Path, cnn: Path, /, *labelled: Path) -> None:
    """Print each system's F1 and coverage on each set and on its second half, and its speed from text to spans."""
    large = Deidentifier.load(teacher)
    large_tagger = _tagger_of(large)
    assert isinstance(large_tagger.model, TransformerTokenClassifier)
    large_tagger.model.precision = "fp32"
    int8_model = QuantisedTokenClassifier.from_model(large_tagger.model)
    int8 = TaggerDetector(Tagger(int8_model, preprocessing=large_tagger.preprocessing))
    cheap = TaggerDetector.load(cnn)

    def with_tagger(tagger: Detector) -> Deidentifier:
        return Deidentifier(DetectorEnsemble(large.ensemble.detectors | {"tagger": tagger}), large.resolver)

    systems = {
        "teacher, fp32": large,
        "teacher, int8": with_tagger(int8),
        "student": Deidentifier.load(student),
        "cascade": with_tagger(Cascade(cheap, int8)),
        "CNN": with_tagger(cheap),
    }
    test_sets = [read_annotated(path) for path in labelled]
    num_characters = sum(len(note.text) for notes in test_sets for note in notes)
    for name, system in systems.items():
        system.decide(test_sets[0][:1])
        start = time.perf_counter()
        decisions_by_set = [system.decide(notes) for notes in test_sets]
        print(f"{name:15}{num_characters / (time.perf_counter() - start):8,.0f} characters/s", end="")
        for notes, decisions in zip(test_sets, decisions_by_set, strict=True):
            second_half = sorted({note.patient_id or "" for note in notes})[1::2]
            pairs = [(note, hidden_spans(found)) for note, found in zip(notes, decisions, strict=True)]
            for part in (pairs, [pair for pair in pairs if pair[0].patient_id in second_half]):
                scores = score_spans((note.spans, spans) for note, spans in part)
                print(f" | {100 * scores['f1']:.1f}; {scores['char_recall']:.2%}", end="")
        print(flush=True)


if __name__ == "__main__":
    app()
