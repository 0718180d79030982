"""The `Deidentifier`, which finds and replaces PHI, and the folder that it is stored in."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from corpus.document import Document, Span
from corpus.folding import HAS_HAN
from redaction.anonymization.anonymizer import Anonymizer
from redaction.detection.ensemble import DetectorEnsemble, load_detector
from redaction.detection.findings import Decision, hidden_spans
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.detection.profile import PROFILE, Profile
from redaction.settings import RULE_DETECTORS, RewriteSettings
from runkit.errors import UserError
from runkit.files import AnyPath, check_format, read_json, write_json
from runkit.progress import warn_once

# The file that lists a de-identifier's detectors and holds its resolver. Each detector has a subfolder.
DESCRIPTION = "deidentifier.json"
_FORMAT_VERSION = 1
_RULE_LANGUAGES = ("en", "zh")


class Deidentifier:
    """Finds the PHI in a text, and masks it or replaces it with surrogates.

    The `ensemble` of detectors proposes spans, the `resolver` decides which to hide, and the `anonymizer` rewrites
    them. Only `load`, `find`, `redact` and `redact_many` are public.

    Example:
        >>> deidentifier = bingli.Deidentifier.load("deid")
        >>> deidentifier.redact("姓名：王芳，电话13800000000")
        '姓名：[PERSON]，电话[CONTACT]'
    """

    def __init__(
        self,
        ensemble: DetectorEnsemble,
        resolver: SpanResolver,
        settings: RewriteSettings | None = None,
        languages: Sequence[str] = (),
    ) -> None:
        # The languages that it was fitted for. Empty if they are unknown.
        self.languages = languages
        self.settings = settings or RewriteSettings()
        self.ensemble = ensemble.with_hospital_lists(self.settings)
        self.resolver = resolver
        self.anonymizer = Anonymizer(self.settings)

    @classmethod
    def load(cls, folder: AnyPath | None = None, settings: RewriteSettings | None = None) -> Self:
        """Load a de-identifier.

        Args:
            folder: The output of `fit`, or a tagger from `finetune`, which is combined with the built-in rules and
                gazetteer. Without a folder, only the rules and the gazetteer are used, and they miss many names.
            settings: How to rewrite PHI, and any further rules and lists. By default, PHI is masked.

        Returns:
            The de-identifier.

        Raises:
            UserError: The folder is not a de-identifier or a tagger, is damaged, or needs a detector plug-in that
                is not installed; or a file in `settings` is invalid.

        Example:
            >>> settings = bingli.RewriteSettings(mode="surrogate", key_file="secret.key")
            >>> deidentifier = bingli.Deidentifier.load("deid", settings)
        """
        return cls._load(folder, settings, with_models=True)

    @classmethod
    def load_without_models(cls, folder: AnyPath | None, settings: RewriteSettings) -> Self:
        """Load all but the trained detectors and plug-ins, to rewrite what another process finds with them."""
        return cls._load(folder, settings, with_models=False)

    @classmethod
    def _load(cls, folder: AnyPath | None, settings: RewriteSettings | None, with_models: bool) -> Self:
        detectors = {}
        languages: Sequence[str] = _RULE_LANGUAGES
        if folder is None:
            warn_once(
                "no de-identifier was given, so only rules and gazetteers are used. Names in running text will be "
                "missed, as will many places and jobs. Train one with `bingli fit`, which needs no labels."
            )
        elif (Path(folder) / DESCRIPTION).is_file():
            ensemble, resolver = _read_deidentifier(Path(folder), with_models)
            return cls(ensemble, resolver, settings, _read_languages(Path(folder)))
        elif (Path(folder) / "tagger.json").is_file():
            languages = read_json(Path(folder) / "tagger.json").get("languages", ())
            if with_models:
                from redaction.detection.detectors.tagger import TaggerDetector

                detectors["tagger"] = TaggerDetector.load(Path(folder))
        else:
            raise UserError(
                f"{folder} is not a de-identifier or a tagger. Give the --out folder of a finished `bingli fit`."
            )
        ensemble = DetectorEnsemble({**detectors, **DetectorEnsemble.untrained().detectors})
        return cls(ensemble, SpanResolver(Fusion("union", list(ensemble.detectors))), settings, languages)

    def find(self, text: str) -> list[Span]:
        """Find the PHI in a text.

        Args:
            text: One note.

        Returns:
            The spans of PHI, sorted and without overlaps.

        Example:
            >>> deidentifier.find("电话13800000000")
            [Span(start=2, end=13, type='CONTACT')]
        """
        (decisions,) = self.decide([Document("", text)])
        return hidden_spans(decisions)

    def redact(self, text: str, patient_id: str | None = None) -> str:
        """Mask or replace the PHI in a text.

        Args:
            text: One note.
            patient_id: Whose note it is. A patient's surrogates stay the same from call to call.

        Returns:
            The de-identified text.

        Raises:
            UserError: `text` is not a string.

        Example:
            >>> deidentifier.redact("电话13800000000", patient_id="p1")
            '电话[CONTACT]'
        """
        return self.redact_many([text], [patient_id])[0]

    def redact_many(self, texts: Sequence[str], patient_ids: Sequence[str | None] | None = None) -> list[str]:
        """Mask or replace the PHI in several texts.

        This is faster than calling `redact` on each, and a name that is found in one of a patient's texts is hidden
        in all of them.

        Args:
            texts: The notes.
            patient_ids: The patient of each text, or None where that is unknown.

        Returns:
            The de-identified texts, in the same order.

        Raises:
            UserError: `texts` is not a list of strings, or `patient_ids` has a different length.

        Example:
            >>> deidentifier.redact_many(["姓名：林小禾，女", "林小禾今日好转"], ["p1", "p1"])
            ['姓名：[PERSON]，女', '[PERSON]今日好转']
        """
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise UserError("The texts must be a list of strings.")
        if patient_ids is None:
            patient_ids = [None] * len(texts)
        if len(patient_ids) != len(texts):
            raise UserError(
                f"There are {len(texts)} texts and {len(patient_ids)} patient ids. Give one id for each text."
            )
        notes = [_make_note(text, patient_id) for text, patient_id in zip(texts, patient_ids, strict=True)]
        return [
            self.anonymizer.anonymize(note, hidden_spans(decisions)).text
            for note, decisions in zip(notes, self.decide(notes), strict=True)
        ]

    def decide(self, notes: Sequence[Document]) -> list[list[Decision]]:
        """Return each note's decisions, including the spans that a detector proposed but that are not hidden."""
        return self.resolver.decide(notes, self.ensemble.find(notes), self.ensemble.allow_list)


def _make_note(text: str, patient_id: str | None) -> Document:
    metadata = {} if patient_id in (None, "") else {"patient_id": str(patient_id)}
    return Document("", text, metadata=metadata)


def write_deidentifier(
    folder: Path, ensemble: DetectorEnsemble, resolver: SpanResolver, languages: Sequence[str]
) -> None:
    kinds = ensemble.save(folder)
    description = {
        "format_version": _FORMAT_VERSION,
        "detectors": kinds,
        "judge": asdict(resolver),
        "languages": languages,
    }
    write_json(folder / DESCRIPTION, description, indent=None)


def read_description(folder: Path) -> dict[str, Any]:
    """Read `deidentifier.json`: "detectors" maps each name to its kind, and "judge" holds the `SpanResolver`."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise UserError(f"{folder} is not a de-identifier. Give the --out folder of a finished `bingli fit`.")
    description = read_json(path)
    check_format(path, description, _FORMAT_VERSION)
    return description


def _read_languages(folder: Path) -> list[str]:
    """Return the languages that a de-identifier was fitted for. The first release did not store them."""
    if languages := read_description(folder).get("languages"):
        return languages
    if not (folder / PROFILE).is_file():
        return []
    has_chinese = HAS_HAN.search("".join(Profile.load(folder).characters))
    return ["zh" if has_chinese else "en"]


def _read_deidentifier(folder: Path, with_models: bool) -> tuple[DetectorEnsemble, SpanResolver]:
    description = read_description(folder)
    try:
        kinds = description["detectors"]
        resolver_fields = description["judge"]
        fusion = Fusion(**resolver_fields["fusion"])
        resolver = SpanResolver(**(resolver_fields | {"fusion": fusion}))
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / DESCRIPTION} is damaged. Copy the folder again.") from error
    detectors = {
        name: load_detector(folder, name, kind) for name, kind in kinds.items() if with_models or kind in RULE_DETECTORS
    }
    return DetectorEnsemble(detectors), resolver
