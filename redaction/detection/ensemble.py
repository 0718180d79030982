"""The detectors of one de-identifier, each with a name and a folder."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Self

from corpus.document import Document
from redaction.detection.detectors.gazetteer import Gazetteer, own_lists
from redaction.detection.detectors.plugin import DETECTOR_NAME, PluginDetector, is_plugin
from redaction.detection.detectors.rule_book import RuleBook, shipped_rules
from redaction.detection.detectors.rules import AllowList, RuleDetector
from redaction.detection.findings import Detector, Findings
from redaction.detection.visible import Visible
from redaction.settings import ListSettings
from runkit.errors import UserError

# Imported on need: rules and lists do without torch.
_CLASSES = {
    "rules": "rules.RuleDetector",
    "gazetteer": "gazetteer.Gazetteer",
    "tagger": "tagger.TaggerDetector",
    "bilstm": "bilstm.BiLstmDetector",
    "seq2seq": "seq2seq.Seq2SeqDetector",
}


class DetectorEnsemble:
    def __init__(self, detectors: dict[str, Detector]) -> None:
        """The most trusted comes first: it has the say on types and on where two mentions part."""
        self.detectors = dict(detectors)
        rules = detectors.get("rules")
        if reading := getattr(detectors.get("bilstm"), "reading", None):
            self.detectors["bilstm"] = reading(detectors.get("gazetteer") or Gazetteer.shipped())
        self._allowed = AllowList((rules.book if isinstance(rules, RuleDetector) else shipped_rules()).keep)

    @classmethod
    def untrained(cls) -> Self:
        return cls({"rules": RuleDetector(shipped_rules()), "gazetteer": Gazetteer.shipped()})

    def save(self, folder: Path) -> dict[str, str]:
        """Returns each detector's kind."""
        for name, detector in self.detectors.items():
            detector.save(folder / name)
        return {name: detector.kind for name, detector in self.detectors.items()}

    def extended(self, settings: ListSettings) -> "DetectorEnsemble":
        detectors, listed = dict(self.detectors), own_lists(settings)
        rules, gazetteer = detectors.get("rules"), detectors.get("gazetteer")
        if settings.rules:
            book = rules.book if isinstance(rules, RuleDetector) else RuleBook(parts=shipped_rules().parts)
            detectors["rules"] = RuleDetector(book.extended(settings.rules))
        if listed:
            detectors["gazetteer"] = (gazetteer if isinstance(gazetteer, Gazetteer) else Gazetteer({})).extended(listed)
        return DetectorEnsemble(detectors) if settings.rules or listed else self

    def find(self, notes: Sequence[Document]) -> list[Findings]:
        views = [Visible.of(note.text) for note in notes]
        seen = [replace(note, text=view.text) for note, view in zip(notes, views, strict=True)]
        by_note = zip(*(detector.find(seen) for detector in self.detectors.values()), strict=True)
        return [
            dict(zip(self.detectors, map(view.in_note, self._allowed.sift(view.text, own)), strict=True))
            for view, own in zip(views, by_note, strict=True)
        ]


def load_detector(folder: Path, name: str, kind: str) -> Detector:
    if not DETECTOR_NAME.fullmatch(name):
        raise UserError(f"{folder} holds a detector that this bingli does not know. Upgrade bingli.")
    try:
        if is_plugin(kind):
            return PluginDetector.load(kind, folder / name)
        module, _, detector = _CLASSES[kind].partition(".")
        return getattr(import_module(f"redaction.detection.detectors.{module}"), detector).load(folder / name)
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder / name} lacks a file or is damaged. Copy the folder again.") from error
