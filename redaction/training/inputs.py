"""What `fit` reads, checked before any training."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import Self

import xxhash

from corpus.annotations.inputs import notes_fingerprint, open_notes
from corpus.annotations.labels import LabelMap
from corpus.annotations.splitting import patient_numbers, split_by_patient, warn_about_overlap
from corpus.document import Document
from corpus.folding import HAS_HAN
from corpus.settings import ReadSettings
from redaction.detection.detectors.gazetteer import own_lists
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import SURE
from redaction.detection.fusion.calibration import patients_needed
from redaction.settings import FitSettings
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint
from runkit.progress import say, warn
from tagging.finetune import read_labelled

_MOST_CARRIER_NOTES, _MOST_UNLABELLED_NOTES = 5_000, 2_000
# Not `corpus.sentences`: these sentences are fingerprinted, so a stored `fit` would see different carrier text.
_SENTENCE = re.compile(r"[^。！？\n]*?(?:[。！？]|[.!?](?= [A-Z]|\s*$)|$)", re.MULTILINE)
_SHORTEST_SENTENCE, _LONGEST_SENTENCE = 8, 200
_DEV_SHARE = 0.2


@dataclass(frozen=True)
class FitInputs:
    language: str
    train: list[Document]
    dev: list[Document]
    calibration: list[Document]
    unlabelled: list[Document]
    carrier: list[str]

    @classmethod
    def read(cls, train: AnyPath | None, dev: AnyPath | None, settings: FitSettings) -> Self:
        training, tuning, calibration = (labelled_notes(each, settings) for each in (train, dev, settings.calibration))
        if training and not tuning and patient_numbers(training).max():
            training, tuning = split_by_patient(training, (1 - _DEV_SHARE, _DEV_SHARE), settings.seed)
            say(f"fit: no --dev was given, so {len(tuning):,} of the training notes are set aside for the fusion")
        warn_about_overlap(training, tuning, "dev")
        if settings.target_recall and not calibration:
            if not tuning:
                raise UserError("--target-recall needs labelled notes to calibrate on. Give --calibration or --dev.")
            tuning, calibration = split_by_patient(tuning, (0.5, 0.5), settings.seed)
        if settings.target_recall:
            warn_about_overlap([*training, *tuning], calibration, "calibration")
            if (count := patient_numbers(calibration).max() + 1) < (needed := patients_needed(settings.target_recall)):
                warn(f"{count} calibration patients are too few to promise {settings.target_recall}: it takes {needed}")
        reading = ReadSettings(encoding=settings.encoding, text_field=settings.text_field)
        unlabelled, carrier = (
            [replace(note, spans=()) for note in drawn(open_notes(paths, reading, False), most)] if paths else []
            for paths, most in ((settings.unlabelled, _MOST_UNLABELLED_NOTES), (settings.carrier, _MOST_CARRIER_NOTES))
        )
        language = (
            settings.language
            if settings.language != "auto"
            else language_of([*training, *tuning, *unlabelled, *carrier])
        )
        return cls(language, training, tuning, calibration, unlabelled, _sentences_without_phi(carrier))

    def fingerprints(self, settings: FitSettings) -> dict[str, str]:
        notes = {
            f"{name} notes": notes_fingerprint(getattr(self, name))
            for name in ("train", "dev", "calibration", "unlabelled")
        }
        folders: list[Path] = [*settings.tagger, *filter(None, [settings.start])]
        return notes | {
            "carrier text": xxhash.xxh3_128_hexdigest(repr(self.carrier).encode()),
            "rules": fingerprint(settings.rules),
            "lists": xxhash.xxh3_128_hexdigest(repr(own_lists(settings)).encode()),
            "trained detectors": fingerprint(path for folder in folders for path in files_under(folder)),
        }


def labelled_notes(path: AnyPath | None, settings: FitSettings) -> list[Document]:
    """In the eight types that the rules and the surrogates know. Other types keep their names."""
    kinds = LabelMap.load("liu")
    return [
        replace(note, spans=tuple(span._replace(type=kinds.get(span.type) or span.type) for span in note.spans))
        for note in (read_labelled(path, settings) if path else ())
    ]


def drawn(notes: Iterable[Document], most: int) -> list[Document]:
    """An even sample of a stream, in its order."""
    random, numbered = Random(0), enumerate(notes)
    kept = list(islice(numbered, most))
    for number, note in numbered:
        if (place := random.randrange(number + 1)) < most:
            kept[place] = (number, note)
    return [note for _, note in sorted(kept, key=lambda pair: pair[0])]


def language_of(notes: Sequence[Document]) -> str:
    return "zh" if sum(bool(HAS_HAN.search(note.text)) for note in notes) >= 0.1 * len(notes) else "en"


def _sentences_without_phi(notes: Sequence[Document]) -> list[str]:
    """Unlabelled PHI in the carrier would teach the tagger to overlook it."""
    sentences = dict.fromkeys(each.strip() for note in notes for each in _SENTENCE.findall(note.text))
    fitting = [Document("", each) for each in sentences if _SHORTEST_SENTENCE <= len(each) <= _LONGEST_SENTENCE]
    return [
        note.text
        for note, findings in zip(fitting, DetectorEnsemble.untrained().find(fitting), strict=True)
        if all(each.confidence < SURE and each.type != "PROFESSION" for own in findings.values() for each in own)
    ]
