"""Write the made-up hospitals to files: one messy export of unlabelled notes, and several labelled sets."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from corpus.annotations.json_shapes import annotated_line
from corpus.document import Document
from corpus.synthetic.notes import Hospital

# Note id, patient id, type of note, text.
_EXPORT_HEADER = ("文书编号", "患者编号", "文书类型", "病历内容")
_HTML_SHARE = 0.3


def write_hospitals(folder: Path, unlabelled: int, training: int, testing: int) -> None:
    """Write Lakeside's export and its train, dev and test sets, and a test set from each of two other hospitals.

    The sizes are numbers of patients. No patient is in two files.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lakeside = Hospital("lakeside", seed=1)
    with (folder / "lakeside-export.csv").open("w", encoding="gb18030", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(_EXPORT_HEADER)
        writer.writerows(_make_messy_rows(lakeside.notes(unlabelled)))

    labelled_sets = {
        "lakeside-train": lakeside.notes(training),
        "lakeside-dev": lakeside.notes(testing),
        "lakeside-test": lakeside.notes(testing),
        "hillside": Hospital("hillside", seed=2).notes(testing),
        "harbour": Hospital("harbour", seed=3).notes(testing),
    }
    for name, notes in labelled_sets.items():
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8", newline="\n") as stream:
            stream.writelines(map(annotated_line, notes))


def _make_messy_rows(notes: Iterable[Document]) -> Iterator[list[str]]:
    """Yield CSV rows with the noise that record systems add: markup, duplicates and empty forms."""
    rng = Random(0)
    for note in notes:
        texts = [_to_html(note.text) if rng.random() < _HTML_SHARE else note.text]
        extra_rows = (
            (0.08, note.text),  # Saved twice.
            (0.05, note.text + "（已审核）"),  # Saved again with the stamp "reviewed".
            (0.03, "<p></p>"),  # An empty form.
            (0.02, "同上"),  # "As above".
        )
        for probability, text in extra_rows:
            if rng.random() < probability:
                texts.append(text)
        for number, text in enumerate(texts):
            yield [f"{note.id}.{number}", note.metadata["patient_id"], note.metadata["section"], text]


def _to_html(text: str) -> str:
    paragraphs = text.replace(" ", "&nbsp;").split("\n")
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
