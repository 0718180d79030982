"""A de-identifier: detectors, the judge of their votes, and the folder that holds both."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from corpus.document import Document, Span
from redaction.anonymization.anonymizer import Anonymizer
from redaction.detection.ensemble import DetectorEnsemble, load_detector
from redaction.detection.findings import Decision, hidden_spans
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.settings import RewriteSettings
from runkit.errors import UserError
from runkit.files import AnyPath, check_format, read_json, write_json
from runkit.progress import warn_once

DESCRIPTION = "deidentifier.json"
_FORMAT_VERSION = 1


class Deidentifier:
    """Finds PHI and rewrites it. `load`, `find`, `redact` and `redact_many` are public; the rest is internal."""

    def __init__(
        self, ensemble: DetectorEnsemble, resolver: SpanResolver, settings: RewriteSettings | None = None
    ) -> None:
        self.settings = settings or RewriteSettings()
        self.ensemble, self.resolver = ensemble.extended(self.settings), resolver
        self.anonymizer = Anonymizer(self.settings)

    @classmethod
    def load(cls, folder: AnyPath | None = None, settings: RewriteSettings | None = None) -> Self:
        """Open a folder that `fit` wrote. A tagger's folder is joined with the rules; no folder is the rules alone."""
        if folder is not None and (Path(folder) / DESCRIPTION).is_file():
            return cls(*_read(Path(folder)), settings)
        ensemble = DetectorEnsemble.untrained()
        if folder is None:
            warn_once(
                "no de-identifier was given, so only rules and gazetteers are used. Names in running text will be "
                "missed, and many places and jobs. Train one with `bingli fit`, which needs no labels."
            )
        elif (Path(folder) / "tagger.json").is_file():
            from redaction.detection.detectors.tagger import TaggerDetector

            ensemble = DetectorEnsemble({"tagger": TaggerDetector.load(Path(folder)), **ensemble.detectors})
        else:
            raise UserError(f"{folder} is not a de-identifier or a tagger. Name the --out of a finished `bingli fit`.")
        return cls(ensemble, SpanResolver(Fusion("union", list(ensemble.detectors))), settings)

    def find(self, text: str) -> list[Span]:
        """The spans of PHI, in order."""
        return hidden_spans(self.decide([Document("", text)])[0])

    def redact(self, text: str, patient_id: str | None = None) -> str:
        """The text with its PHI masked or replaced. One patient's surrogates stay the same from call to call."""
        return self.redact_many([text], [patient_id])[0]

    def redact_many(self, texts: Sequence[str], patient_ids: Sequence[str | None] | None = None) -> list[str]:
        """Faster than one call for each, and a name found in one of a patient's texts is hidden in them all."""
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise UserError("The texts must be a list of strings.")
        if patient_ids is not None and len(patient_ids) != len(texts):
            raise UserError(f"There are {len(texts)} texts and {len(patient_ids)} patient ids. Give one for each.")
        notes = [
            Document("", text, metadata={} if patient in (None, "") else {"patient_id": str(patient)})
            for text, patient in zip(texts, patient_ids or [None] * len(texts), strict=True)
        ]
        pairs = zip(notes, self.decide(notes), strict=True)
        return [self.anonymizer.change(note, hidden_spans(decisions)).text for note, decisions in pairs]

    def decide(self, notes: Sequence[Document]) -> list[list[Decision]]:
        return self.resolver.decide(notes, self.ensemble.find(notes))


def write_deidentifier(folder: Path, ensemble: DetectorEnsemble, resolver: SpanResolver) -> None:
    description = {"format_version": _FORMAT_VERSION, "detectors": ensemble.save(folder), "judge": asdict(resolver)}
    write_json(folder / DESCRIPTION, description, indent=None)


def read_description(folder: Path) -> dict[str, Any]:
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{folder} is not a de-identifier. Name the --out of a finished `bingli fit`.")
    description = read_json(folder / DESCRIPTION)
    check_format(folder / DESCRIPTION, description, _FORMAT_VERSION)
    return description


def _read(folder: Path) -> tuple[DetectorEnsemble, SpanResolver]:
    description = read_description(folder)
    try:
        kinds, resolver = description["detectors"], SpanResolver(**description["judge"])
        resolver = replace(resolver, fusion=Fusion(**description["judge"]["fusion"]))
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / DESCRIPTION} is damaged. Copy the folder again.") from error
    return DetectorEnsemble({name: load_detector(folder, name, kind) for name, kind in kinds.items()}), resolver
