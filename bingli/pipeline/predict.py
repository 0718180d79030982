"""The `predict` entry point: label notes with either a tagger or a de-identifier."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from corpus.annotations.inputs import open_notes
from corpus.annotations.json_shapes import annotated_line
from corpus.document import Document
from redaction.deidentifier import DESCRIPTION, Deidentifier
from redaction.release.editing import Editor, TwoPasses
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.progress import Progress
from tagging.settings import PredictSettings


def predict(tagger: AnyPath, inputs: Sequence[AnyPath], out: AnyPath, settings: PredictSettings | None = None) -> Path:
    """Find the PHI in notes, and write them with their spans as annotated JSON Lines.

    Args:
        tagger: A folder that `finetune`, `fit` or `export` wrote.
        inputs: Files, folders or globs of notes.
        out: The file to write. An existing file is replaced only when the new one is complete.
        settings: How to read the inputs, such as the text field and the encoding.

    Returns:
        `out`.

    Raises:
        UserError: The tagger or a note cannot be read, or `out` is one of the inputs.

    Example:
        >>> predicted = bingli.predict("tagger", ["labels/test.jsonl"], "predicted.jsonl")
        >>> bingli.score("labels/test.jsonl", predicted)["f1"]
    """
    out = Path(out)
    notes = open_notes(inputs, settings or PredictSettings())
    if out.exists() and any(out.samefile(path) for path in notes.paths):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Choose another --out.")
    # This extra pass costs little beside the model, and finds a bad record before hours are spent.
    num_characters = sum(len(note.text) for note in notes)
    with atomic_text(out) as stream, Progress("predict", num_characters) as progress:
        if (Path(tagger) / DESCRIPTION).is_file():
            _predict_with_deidentifier(Deidentifier.load(tagger), notes, stream, progress)
        else:
            from tagging.predict import tag_notes

            stream.writelines(map(annotated_line, tag_notes(tagger, notes, progress)))
    return out


def _predict_with_deidentifier(
    deidentifier: Deidentifier, notes: Iterable[Document], stream: TextIO, progress: Progress
) -> None:
    """Use the two passes of `redact`, so that a name found in one note is also found in the patient's others."""

    def visit_notes(editor: Editor, is_writing: bool) -> None:
        for note in notes:
            spans = editor.deidentify_note(replace(note, spans=())).spans
            if is_writing:
                stream.write(annotated_line(replace(note, spans=tuple(spans))))

    TwoPasses(deidentifier, lambda *_: None, progress.advance).run(visit_notes)
