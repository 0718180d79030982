"""De-identifiers on test hospitals, whole and by halves; and how much they hide of text that has hardly any PHI.

python -m perf.cross_hospital scores DEIDENTIFIER LABELLED...
python -m perf.cross_hospital overreach DEIDENTIFIER CONSULTATIONS
"""

from collections import Counter
from pathlib import Path

import cyclopts

from corpus.annotations import read_annotated
from corpus.annotations.inputs import open_notes
from corpus.document import Document
from corpus.settings import ReadSettings
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import hidden_spans
from redaction.training.inputs import drawn
from tagging.analysis.errors import pair_up
from tagging.scores.intervals import Runs
from tagging.scores.spans import Predictions, score_spans

app = cyclopts.App()


def _line(notes: list[Document], predicted: Predictions) -> str:
    scores, runs = score_spans(zip((note.spans for note in notes), predicted, strict=True)), Runs.of(notes, [predicted])
    f1, covered = (
        "{:.1f}-{:.1f}".format(*(100 * each for each in runs.interval(name) or (0, 1))) for name in runs.values
    )
    return (
        f"precision {scores['precision']:.1%}, F1 {100 * scores['f1']:.1f} ({f1}), "
        f"covered {scores['char_recall']:.2%} ({covered})"
    )


@app.command
def scores(deidentifier: Path, /, *labelled: Path) -> None:
    """The halves take every second patient, in the order of their ids."""
    system = Deidentifier.load(deidentifier)
    for path in labelled:
        notes = read_annotated(path)
        predicted = list(map(hidden_spans, system.decide(notes)))
        print(f"{path.stem}: {_line(notes, predicted)}")
        patients = sorted({note.patient_id or "" for note in notes})
        for name, half in (("first", patients[::2]), ("second", patients[1::2])):
            own = [index for index, note in enumerate(notes) if note.patient_id in half]
            print(f"  {name} half: {_line([notes[at] for at in own], [predicted[at] for at in own])}")
        print("  errors:", dict(Counter(pair.kind for pair in pair_up(notes, predicted)).most_common()), flush=True)


@app.command
def overreach(deidentifier: Path, consultations: Path, /, *, count: int = 500) -> None:
    """Everything hidden counts, whether it is PHI or not."""
    notes = drawn(open_notes([consultations], ReadSettings(text_field=["title", "ask", "answer"])), count)
    hidden, characters = Counter[str](), sum(len(note.text) for note in notes)
    for decisions in Deidentifier.load(deidentifier).decide(notes):
        for span in hidden_spans(decisions):
            hidden[span.type] += span.end - span.start
    print(f"{characters:,} characters; hidden {hidden.total() / characters:.3%}", end="")
    print(f", or {(hidden.total() - hidden['AGE']) / characters:.3%} without ages: {dict(hidden.most_common())}")


if __name__ == "__main__":
    app()
