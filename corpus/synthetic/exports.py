"""Write the made-up hospitals as files: one untidy export, and annotated sets."""

import csv
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from corpus.annotations.json_shapes import annotated_line
from corpus.document import Document
from corpus.synthetic.notes import Hospital


def write_hospitals(folder: Path, unlabelled: int, training: int, testing: int) -> None:
    """The sizes are in patients. No patient is in two files."""
    folder.mkdir(parents=True, exist_ok=True)
    home = Hospital("lakeside", seed=1)
    with (folder / "lakeside-export.csv").open("w", encoding="gb18030", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["文书编号", "患者编号", "文书类型", "病历内容"])
        writer.writerows(_untidy_rows(home.notes(unlabelled)))
    labelled = {
        "lakeside-train": home.notes(training),
        "lakeside-dev": home.notes(testing),
        "lakeside-test": home.notes(testing),
        "hillside": Hospital("hillside", seed=2).notes(testing),
        "harbour": Hospital("harbour", seed=3).notes(testing),
    }
    for name, notes in labelled.items():
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8", newline="\n") as stream:
            stream.writelines(map(annotated_line, notes))


def _untidy_rows(notes: Iterable[Document]) -> Iterator[list[str]]:
    """With what record systems add: markup, notes saved twice, copies with a stamp on them, and blank forms."""
    chance = random.Random(0)
    for note in notes:
        texts = [note.text]
        if chance.random() < 0.3:
            texts = ["<p>" + note.text.replace("\n", "</p><p>").replace(" ", "&nbsp;") + "</p>"]
        for share, extra in ((0.08, note.text), (0.05, note.text + "（已审核）"), (0.03, "<p></p>"), (0.02, "同上")):
            if chance.random() < share:
                texts.append(extra)
        for copy, text in enumerate(texts):
            yield [f"{note.id}.{copy}", note.metadata["patient_id"], note.metadata["section"], text]
