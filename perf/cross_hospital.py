"""Score a de-identifier on test hospitals, and measure how much it hides in text that has almost no PHI.

python -m perf.cross_hospital scores DEIDENTIFIER LABELLED...
python -m perf.cross_hospital overreach DEIDENTIFIER NOTES [--text-field F]...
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
from redaction.training.inputs import sample_notes
from tagging.analysis.errors import pair_spans
from tagging.scores.intervals import BootstrapScores
from tagging.scores.spans import Predictions, covered_offsets, score_spans

app = cyclopts.App()


def _format_scores(notes: list[Document], predicted: Predictions) -> str:
    span_scores = score_spans(zip((note.spans for note in notes), predicted, strict=True))
    runs = BootstrapScores.from_predictions(notes, [predicted])

    def format_interval(measure: str) -> str:
        # With a single patient there is no interval.
        low, high = runs.interval(measure) or (0, 1)
        return f"{100 * low:.1f}-{100 * high:.1f}"

    return (
        f"precision {span_scores['precision']:.1%}, F1 {100 * span_scores['f1']:.1f} ({format_interval('f1')}), "
        f"covered {span_scores['char_recall']:.2%} ({format_interval('char_recall')}), "
        f"hidden outside PHI {_share_hidden_outside_phi(notes, predicted):.2%}"
    )


def _share_hidden_outside_phi(notes: list[Document], predicted: Predictions) -> float:
    num_hidden = num_outside = 0
    for note, spans in zip(notes, predicted, strict=True):
        phi_offsets = covered_offsets(note.spans)
        num_hidden += len(covered_offsets(spans) - phi_offsets)
        num_outside += len(note.text) - len(phi_offsets)
    return num_hidden / num_outside


@app.command
def scores(deidentifier: Path, /, *labelled: Path) -> None:
    """Score each labelled set whole and in two halves. A half takes every second patient, in the order of their IDs."""
    system = Deidentifier.load(deidentifier)
    for path in labelled:
        notes = read_annotated(path)
        predicted = [hidden_spans(decisions) for decisions in system.decide(notes)]
        print(f"{path.stem}: {_format_scores(notes, predicted)}")

        patient_ids = sorted({note.patient_id or "" for note in notes})
        for name, half in (("first", patient_ids[::2]), ("second", patient_ids[1::2])):
            indices = [index for index, note in enumerate(notes) if note.patient_id in half]
            half_notes = [notes[index] for index in indices]
            half_predicted = [predicted[index] for index in indices]
            print(f"  {name} half: {_format_scores(half_notes, half_predicted)}")

        errors = Counter(pair.kind for pair in pair_spans(notes, predicted))
        print("  errors:", dict(errors.most_common()), flush=True)


@app.command
def overreach(deidentifier: Path, source: Path, /, *, count: int = 500, text_field: list[str] | None = None) -> None:
    """Print the share of characters hidden in `count` notes. Everything hidden counts, PHI or not."""
    all_notes = open_notes([source], ReadSettings(text_field=text_field or []))
    notes = sample_notes(all_notes, count)
    hidden_by_type = Counter[str]()
    for decisions in Deidentifier.load(deidentifier).decide(notes):
        for span in hidden_spans(decisions):
            hidden_by_type[span.type] += span.end - span.start

    num_characters = sum(len(note.text) for note in notes)
    hidden_share = hidden_by_type.total() / num_characters
    share_without_ages = (hidden_by_type.total() - hidden_by_type["AGE"]) / num_characters
    print(
        f"{num_characters:,} characters; hidden {hidden_share:.3%}, "
        f"or {share_without_ages:.3%} without ages: {dict(hidden_by_type.most_common())}"
    )


if __name__ == "__main__":
    app()
