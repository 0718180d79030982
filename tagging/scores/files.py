"""`score`: one set of labelled notes against another."""

from typing import Any

from corpus.annotations import read_annotated
from corpus.annotations.labels import LabelMap
from corpus.document import Document
from runkit.errors import UserError
from runkit.files import AnyPath
from tagging.scores.intervals import Runs, compare, verdict
from tagging.scores.spans import Predictions, score_notes
from tagging.settings import ScoreSettings


def score(
    gold: AnyPath, predicted: AnyPath, settings: ScoreSettings | None = None, *, against: AnyPath | None = None
) -> dict[str, Any]:
    """Score predictions on the notes of `gold` and, with `against`, test them against other predictions."""
    settings = settings or ScoreSettings()
    notes = read_annotated(gold, settings)
    others = _paired(notes, against, settings) if against else None
    return score_predictions(notes, _paired(notes, predicted, settings), settings, others)


def score_predictions(
    notes: list[Document], guesses: Predictions, settings: ScoreSettings, others: Predictions | None = None
) -> dict[str, Any]:
    runs = Runs.of(notes, [guesses])
    scores = score_notes(notes, guesses, settings.beta, LabelMap.load(settings.coarse))
    scores |= {"patients": runs.patients, "intervals": {name: runs.interval(name) for name in runs.values}}
    if others:
        test = compare(Runs.of(notes, [others]), runs)
        scores["comparison"] = test | {"verdict": verdict(test["difference"], test["p_bootstrap"])}
    return scores


def _paired(gold: list[Document], path: AnyPath, settings: ScoreSettings) -> Predictions:
    """By id or, where the ids cannot tell, by order."""
    predicted = read_annotated(path, settings.model_copy(update={"utf16_offsets": False, "encoding": None}))
    by_id = {document.id: document for document in predicted}
    if len(by_id) == len(predicted) == len(gold) and by_id.keys() == {document.id for document in gold}:
        predicted = [by_id[document.id] for document in gold]
    elif len(gold) != len(predicted):
        missing = next((document.source for document in gold if document.id not in by_id), None)
        which = f" The note at {missing} has no prediction." if missing else ""
        raise UserError(
            f"{path} has {len(predicted)} notes and the gold file {len(gold)}.{which} Predict on the gold file itself."
        )
    for truth, guess in zip(gold, predicted, strict=True):
        if truth.text != guess.text:
            raise UserError(
                f"The text at {guess.source} differs from that at {truth.source}, so their offsets cannot be "
                "compared. Predict on the gold file itself."
            )
    return [document.spans for document in predicted]
