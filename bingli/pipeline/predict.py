"""The `predict` entry point: label notes with either a tagger or a de-identifier."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from corpus.annotations.inputs import open_notes
from corpus.annotations.json_shapes import annotated_line
from corpus.hf_datasets import accepts_datasets
from redaction.deidentifier import DESCRIPTION, Deidentifier
from redaction.release.spans import find_spans
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text, files_under
from runkit.progress import Progress
from tagging.settings import PredictSettings


@accepts_datasets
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
        UserError: The tagger or a note cannot be read, or `out` is one of the inputs or a file of the tagger.

    Example:
        >>> predicted = bingli.predict("tagger", ["labels/test.jsonl"], "predicted.jsonl")
        >>> bingli.score("labels/test.jsonl", predicted)["f1"]
    """
    out = Path(out)
    notes = open_notes(inputs, settings or PredictSettings())
    if out.exists() and any(out.samefile(path) for path in notes.paths):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Choose another --out.")
    if _is_tagger_file(out, Path(tagger)):
        raise UserError(f"{out} is a file of the tagger, and would be replaced. Choose another --out.")
    # This extra pass costs little beside the model, and finds a bad record before hours are spent.
    num_characters = sum(len(note.text) for note in notes)
    with atomic_text(out) as stream, Progress("predict", num_characters) as progress:
        if (Path(tagger) / DESCRIPTION).is_file():
            for note, spans in find_spans(Deidentifier.load(tagger), notes, progress.advance):
                stream.write(annotated_line(replace(note, spans=tuple(spans))))
        else:
            from tagging.predict import tag_notes

            stream.writelines(map(annotated_line, tag_notes(tagger, notes, progress)))
    return out


def _is_tagger_file(path: Path, tagger: Path) -> bool:
    """Return whether `path` is a file in a tagger's folder, other than an earlier output of `predict`."""
    is_tagger = (tagger / DESCRIPTION).is_file() or (tagger / "tagger.json").is_file()
    if not (is_tagger and path.is_file() and any(map(path.samefile, files_under(tagger)))):
        return False
    with path.open("rb") as stream:
        first_line = stream.readline()
    return bool(first_line) and b'"entities": [' not in first_line
