"""Run, save and load the detectors of one de-identifier."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Self

from corpus.document import Document
from corpus.text_view import repaired_view
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.detectors.lists import read_hospital_lists
from redaction.detection.detectors.plugin import DETECTOR_NAME, PluginDetector, is_plugin
from redaction.detection.detectors.rule_book import RuleBook, shipped_rules
from redaction.detection.detectors.rules import AllowList, RuleDetector
from redaction.detection.findings import Detector, Finding, Findings, merge_overlaps
from redaction.detection.visible import VisibleText
from redaction.settings import ListSettings
from runkit.errors import UserError

# The class of each built-in kind, in the module of that name. They are imported lazily: rules and lists need no torch.
_DETECTOR_CLASSES = {
    "rules": "RuleDetector",
    "gazetteer": "Gazetteer",
    "tagger": "TaggerDetector",
    "bilstm": "BiLstmDetector",
    "seq2seq": "Seq2SeqDetector",
}


class DetectorEnsemble:
    """Named detectors, in order of trust.

    When they disagree, the first one decides a span's type, and where one mention ends and the next begins.
    """

    def __init__(self, detectors: dict[str, Detector]) -> None:
        self.detectors = dict(detectors)
        bilstm = detectors.get("bilstm")
        if bilstm and hasattr(bilstm, "with_gazetteer"):  # Not `isinstance`, which would import torch.
            self.detectors["bilstm"] = bilstm.with_gazetteer(detectors.get("gazetteer") or Gazetteer.shipped())
        rules = detectors.get("rules")
        rule_book = rules.book if isinstance(rules, RuleDetector) else shipped_rules()
        self.allow_list = AllowList(rule_book.keep)

    @classmethod
    def untrained(cls) -> Self:
        """Return the detectors that need no training: the built-in rules and gazetteer."""
        return cls({"rules": RuleDetector(shipped_rules()), "gazetteer": Gazetteer.shipped()})

    def save(self, folder: Path) -> dict[str, str]:
        """Save each detector in a subfolder of its name, and return each detector's kind."""
        for name, detector in self.detectors.items():
            detector.save(folder / name)
        return {name: detector.kind for name, detector in self.detectors.items()}

    def with_hospital_lists(self, settings: ListSettings) -> "DetectorEnsemble":
        """Return an ensemble that also has the hospital's own rules and lists."""
        listed_mentions = read_hospital_lists(settings)
        if not settings.rules and not listed_mentions:
            return self
        detectors = dict(self.detectors)
        if settings.rules:
            rules = detectors.get("rules")
            rule_book = rules.book if isinstance(rules, RuleDetector) else RuleBook(parts=shipped_rules().parts)
            detectors["rules"] = RuleDetector(rule_book.with_files(settings.rules))
        if listed_mentions:
            gazetteer = detectors.get("gazetteer")
            if not isinstance(gazetteer, Gazetteer):
                gazetteer = Gazetteer({})
            detectors["gazetteer"] = gazetteer.with_mentions(listed_mentions)
        return DetectorEnsemble(detectors)

    def find(self, notes: Sequence[Document]) -> list[Findings]:
        """Run every detector on the notes' visible text. The findings' offsets refer to the original text."""
        views = [VisibleText.from_text(note.text) for note in notes]
        visible_notes = [replace(note, text=view.text) for note, view in zip(notes, views, strict=True)]
        by_detector = {name: detector.find(visible_notes) for name, detector in self.detectors.items()}
        self._add_findings_in_repaired_text(visible_notes, by_detector)
        by_note = zip(*by_detector.values(), strict=True)
        results = []
        for view, note_findings in zip(views, by_note, strict=True):
            findings = dict(zip(self.detectors, note_findings, strict=True))
            findings = self.allow_list.filter(view.text, findings)
            results.append({name: view.to_original_offsets(found) for name, found in findings.items()})
        return results

    def _add_findings_in_repaired_text(
        self, notes: Sequence[Document], by_detector: dict[str, list[list[Finding]]]
    ) -> None:
        """Run the rules and lists again on each note that `repaired_view` changes. A tagger repairs its own input.

        They read both texts, because a hospital's own rule may expect the very letter or space that a repair changes.
        """
        for index, note in enumerate(notes):
            view = repaired_view(note.text)
            if view.text == note.text:
                continue
            for name, detector in self.detectors.items():
                if isinstance(detector, RuleDetector | Gazetteer):
                    (found,) = detector.find([replace(note, text=view.text)])
                    in_both_texts = [*by_detector[name][index], *view.to_original_offsets(found)]
                    by_detector[name][index] = merge_overlaps(in_both_texts)


def load_detector(folder: Path, name: str, kind: str) -> Detector:
    """Load the detector that is saved in `folder / name`."""
    if not DETECTOR_NAME.fullmatch(name):
        raise UserError(f"{folder} holds a detector that this version of bingli does not know. Upgrade bingli.")
    try:
        if is_plugin(kind):
            return PluginDetector.load(kind, folder / name)
        class_name = _DETECTOR_CLASSES[kind]
        module = import_module(f"redaction.detection.detectors.{kind}")
        return getattr(module, class_name).load(folder / name)
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder / name} lacks a file or is damaged. Copy the folder again.") from error
