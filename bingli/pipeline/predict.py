"""`predict`, for a de-identifier as well as a tagger."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from corpus.annotations.inputs import open_notes
from corpus.annotations.json_shapes import annotated_line
from redaction.deidentifier import DESCRIPTION, Deidentifier
from redaction.release.editing import Editor, TwoPasses
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.progress import Progress
from tagging.settings import PredictSettings


def predict(tagger: AnyPath, inputs: Sequence[AnyPath], out: AnyPath, settings: PredictSettings | None = None) -> Path:
    """Tag every note in `inputs` with a tagger or a de-identifier. The file `out` is replaced only once it is whole."""
    out, notes = Path(out), open_notes(inputs, settings or PredictSettings())
    if out.exists() and any(out.samefile(path) for path in notes.paths):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Name another --out.")
    # Reading twice costs little beside the model, and finds a bad record before hours are spent.
    characters = sum(len(note.text) for note in notes)
    with atomic_text(out) as stream, Progress("predict", characters) as progress:
        if not (Path(tagger) / DESCRIPTION).is_file():
            from tagging.predict import tagged_notes

            stream.writelines(map(annotated_line, tagged_notes(tagger, notes, progress)))
            return out

        def walk(editor: Editor, writes: bool) -> None:
            for note in notes:
                spans = editor.note(replace(note, spans=())).spans
                stream.write(annotated_line(replace(note, spans=tuple(spans))) if writes else "")

        TwoPasses(Deidentifier.load(tagger), lambda *_: None, progress.advance).run(walk)
    return out
