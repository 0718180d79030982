"""Read, split and check the inputs of `fit`, before any training starts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import Self

import xxhash

from corpus.annotations.inputs import notes_fingerprint, open_notes
from corpus.annotations.labels import LabelMap
from corpus.annotations.splitting import patient_numbers, split_by_patient, warn_about_overlap
from corpus.benchmark import without_added_formats
from corpus.document import Document
from corpus.folding import HAS_HAN
from corpus.settings import ReadSettings
from redaction.detection.detectors.lists import read_hospital_lists
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Findings
from redaction.detection.fusion.calibration import patients_needed
from redaction.settings import DistillSettings, FitSettings
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint, read_json
from runkit.progress import say, warn
from tagging.finetune import read_labelled

_DEV_SHARE = 0.2
_MAX_CARRIER_NOTES = 5_000
_MAX_UNLABELLED_NOTES = 2_000
_MIN_CHINESE_NOTE_SHARE = 0.1
# Not `corpus.sentences`: these sentences are fingerprinted, so a stored `fit` would see different carrier text.
_SENTENCE = re.compile(r"[^。！？\n]*?(?:[。！？]|[.!?](?= [A-Z]|\s*$)|$)", re.MULTILINE)
_MIN_SENTENCE_LENGTH = 8
_MAX_SENTENCE_LENGTH = 200


@dataclass(frozen=True)
class FitInputs:
    """All the notes that `fit` reads, by what they are used for."""

    language: str
    # Labelled notes for the detectors, for the fusion, and for the recall threshold.
    train: list[Document]
    dev: list[Document]
    calibration: list[Document]
    # Notes for self-training.
    unlabelled: list[Document]
    # Clinical sentences without PHI, which the generator mixes into its synthetic notes.
    carrier: list[str]

    @classmethod
    def read(
        cls, train_path: AnyPath | None, dev_path: AnyPath | None, settings: FitSettings, as_first_release: bool = False
    ) -> Self:
        """Read the inputs. `as_first_release` skips the files in formats that the first release could not read."""
        train, dev, calibration = _read_labelled_splits(train_path, dev_path, settings)
        unlabelled = read_sample(settings.unlabelled, _MAX_UNLABELLED_NOTES, settings, as_first_release)
        carrier_notes = read_sample(settings.carrier, _MAX_CARRIER_NOTES, settings, as_first_release)
        language = _choose_language([*train, *dev, *unlabelled, *carrier_notes], settings)
        return cls(language, train, dev, calibration, unlabelled, _sentences_without_phi(carrier_notes))

    def fingerprints(self, settings: FitSettings) -> dict[str, str]:
        """Return a hash of each input, by which a later run notices that it has changed."""
        detector_folders = [*settings.tagger, settings.start] if settings.start else settings.tagger
        return {
            "train notes": notes_fingerprint(self.train),
            "dev notes": notes_fingerprint(self.dev),
            "calibration notes": notes_fingerprint(self.calibration),
            "unlabelled notes": notes_fingerprint(self.unlabelled),
            "carrier text": xxhash.xxh3_128_hexdigest(repr(self.carrier).encode()),
            "rules": fingerprint(settings.rules),
            "lists": xxhash.xxh3_128_hexdigest(repr(read_hospital_lists(settings)).encode()),
            "trained detectors": fingerprint(path for folder in detector_folders for path in files_under(folder)),
        }


def labelled_notes(path: AnyPath | None, settings: FitSettings) -> list[Document]:
    """Read labelled notes, and map their labels to the eight PHI types. Unknown labels keep their names."""
    if not path:
        return []
    label_map = LabelMap.load("liu")
    notes = []
    for note in read_labelled(path, settings):
        spans = tuple(span._replace(type=label_map.get(span.type) or span.type) for span in note.spans)
        notes.append(replace(note, spans=spans))
    return notes


def sample_notes(notes: Iterable[Document], max_notes: int) -> list[Document]:
    """Return a uniform sample of a stream of notes, in their original order. This is reservoir sampling."""
    random = Random(0)
    indexed_notes = enumerate(notes)
    reservoir = list(islice(indexed_notes, max_notes))
    for index, note in indexed_notes:
        slot = random.randrange(index + 1)
        if slot < max_notes:
            reservoir[slot] = (index, note)
    reservoir.sort(key=lambda indexed_note: indexed_note[0])
    return [note for _, note in reservoir]


def detect_language(notes: Sequence[Document]) -> str:
    """Return "zh" if at least a tenth of the notes contain Chinese, or if there are no notes. Otherwise "en"."""
    num_chinese = sum(bool(HAS_HAN.search(note.text)) for note in notes)
    return "zh" if num_chinese >= _MIN_CHINESE_NOTE_SHARE * len(notes) else "en"


def _read_labelled_splits(
    train_path: AnyPath | None, dev_path: AnyPath | None, settings: FitSettings
) -> tuple[list[Document], list[Document], list[Document]]:
    """Return the train, dev and calibration notes. A set that is needed but missing is split off the one before it."""
    train = labelled_notes(train_path, settings)
    dev = labelled_notes(dev_path, settings)
    calibration = labelled_notes(settings.calibration, settings)
    if train and not dev and count_patients(train) > 1:
        train, dev = split_by_patient(train, (1 - _DEV_SHARE, _DEV_SHARE), settings.seed)
        say(f"fit: no --dev was given, so {len(dev):,} of the training notes are set aside for the fusion")
    warn_about_overlap(train, dev, "dev")
    if not settings.target_recall:
        return train, dev, calibration

    if not calibration:
        if not dev:
            raise UserError("--target-recall needs labelled notes to calibrate on. Give --calibration or --dev.")
        dev, calibration = split_by_patient(dev, (0.5, 0.5), settings.seed)
    warn_about_overlap([*train, *dev], calibration, "calibration")
    num_patients = count_patients(calibration)
    num_needed = patients_needed(settings.target_recall)
    if num_patients < num_needed:
        warn(
            f"{num_patients} calibration patients are too few to promise a recall of {settings.target_recall}: "
            f"that takes {num_needed}"
        )
    return train, dev, calibration


def count_patients(notes: Sequence[Document]) -> int:
    return patient_numbers(notes).max() + 1


def read_sample(
    paths: list[Path], max_notes: int, settings: FitSettings | DistillSettings, as_first_release: bool = False
) -> list[Document]:
    """Read a sample of the notes in `paths`, without any labels that they have."""
    if not paths:
        return []
    notes = open_notes(paths, ReadSettings(encoding=settings.encoding, text_field=settings.text_field), False)
    if as_first_release:
        notes = without_added_formats(notes)
    return [replace(note, spans=()) for note in sample_notes(notes, max_notes)]


def _choose_language(notes: Sequence[Document], settings: FitSettings) -> str:
    if settings.language != "auto":
        return settings.language
    if settings.start and (settings.start / "report.json").is_file():
        return read_json(settings.start / "report.json")["language"]
    return detect_language(notes)


def _sentences_without_phi(notes: Sequence[Document]) -> list[str]:
    """Return the distinct sentences in which the rules and the gazetteer find nothing.

    Unlabelled PHI in the carrier text would teach the tagger to miss it.
    """
    sentences = dict.fromkeys(sentence.strip() for note in notes for sentence in _SENTENCE.findall(note.text))
    candidates = [sentence for sentence in sentences if _MIN_SENTENCE_LENGTH <= len(sentence) <= _MAX_SENTENCE_LENGTH]
    findings = DetectorEnsemble.untrained().find([Document("", sentence) for sentence in candidates])
    return [sentence for sentence, found in zip(candidates, findings, strict=True) if not _may_hold_phi(found)]


def _may_hold_phi(findings: Findings) -> bool:
    # The gazetteer reports a job only as a hint, so such a hint counts too.
    return any(finding.is_positive or finding.type == "PROFESSION" for finding in chain(*findings.values()))
