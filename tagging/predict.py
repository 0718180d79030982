"""`predict`: tag notes into annotated JSON Lines."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from corpus.annotations import annotated_line
from corpus.readers import open_inputs
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.parallel import in_chunks
from runkit.progress import Progress
from tagging.settings import PredictSettings
from tagging.tagger import Tagger

_CHUNK_CHARACTERS = 20_000


def predict(tagger: AnyPath, inputs: Sequence[AnyPath], out: AnyPath, settings: PredictSettings | None = None) -> Path:
    """Tag every note in `inputs` with a tagger folder. The file `out` is replaced only once it is whole."""
    out = Path(out)
    files = open_inputs(inputs, settings or PredictSettings())
    if out.exists() and any(out.samefile(file.source.path) for file in files):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Name another --out.")
    # Reading twice costs little beside the model, and finds a bad record before hours are spent.
    characters = sum(len(note.text) for file in files for note in file.documents_or_stop())
    model = Tagger.load(tagger)
    notes = (note for file in files for note in file.documents_or_stop())
    with atomic_text(out) as stream, Progress("predict", characters) as progress:
        for chunk in in_chunks(notes, lambda note: len(note.text) + 10, _CHUNK_CHARACTERS):
            for note, spans in zip(chunk, model.tag_many([note.text for note in chunk]), strict=True):
                stream.write(annotated_line(replace(note, spans=tuple(spans))))
            progress.advance(sum(len(note.text) for note in chunk))
    return out
