"""`predict`: tag notes into annotated JSON Lines."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from corpus.annotations.inputs import open_notes
from corpus.annotations.json_shapes import annotated_line
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tagging.settings import PredictSettings
from tagging.tagger import Tagger

# An encoder on a CPU takes some seconds over the first. The others decode faster in larger chunks.
_ENCODER_CHUNK, _CHUNK = 30_000, 200_000


def predict(tagger: AnyPath, inputs: Sequence[AnyPath], out: AnyPath, settings: PredictSettings | None = None) -> Path:
    """Tag every note in `inputs` with a tagger folder. The file `out` is replaced only once it is whole."""
    out = Path(out)
    notes = open_notes(inputs, settings or PredictSettings())
    if out.exists() and any(out.samefile(path) for path in notes.paths):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Name another --out.")
    # Reading twice costs little beside the model, and finds a bad record before hours are spent.
    characters = sum(len(note.text) for note in notes)
    loaded = Tagger.load(tagger)
    size = _ENCODER_CHUNK if loaded.model.kind == "transformer" else _CHUNK
    with atomic_text(out) as stream, Progress("predict", characters) as progress:
        for chunk in in_chunks(notes, lambda note: len(note.text) + 10, size):
            for note, spans in zip(chunk, loaded.tag_many([note.text for note in chunk]), strict=True):
                stream.write(annotated_line(replace(note, spans=tuple(spans))))
            progress.advance(sum(len(note.text) for note in chunk))
    return out
