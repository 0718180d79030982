"""Run a detector that another package registers in the `bingli.detectors` entry point group.

The entry point's name is the detector's kind, and its object is a class like this one:

    class WristbandDetector:
        def __init__(self) -> None: ...                                # `fit` calls it without arguments
        def find(self, texts: list[str]) -> list[list[Span]]: ...      # one list of spans for each text
        def save(self, folder: Path) -> None: ...                      # the folder exists
        @classmethod
        def load(cls, folder: Path) -> Self: ...

A span is a `bingli.Span` or a plain tuple `(start, end, type)`. A confidence may follow as a fourth item.

Every failure of a plug-in stops the run, because skipping it would release the PHI that it was meant to find.
"""

import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from corpus.document import Document
from redaction.detection.findings import CERTAIN, TYPES, Finding, merge_overlaps
from redaction.settings import BUILT_IN_DETECTORS
from runkit.errors import MachineFault, UserError
from runkit.files import check_format, files_under, fingerprint, read_json, write_json
from runkit.plugins import DETECTORS, load_plugin, plugin_names

# Written beside the plug-in's own files, so that a lost folder is noticed even if the plug-in would accept it.
_MARKER_FILE = "bingli-plugin.json"
_FORMAT_VERSION = 1
_REQUIRED_METHODS = ("find", "save", "load")

# A detector's name is also the name of its folder.
DETECTOR_NAME = re.compile(r"\w[\w-]*")
# The names of `--tagger` detectors, of the consistency step in the audit log, and of the whole ensemble in reports.
_RESERVED_NAME = re.compile(r"tagger-\d+|consistency|all")


def is_plugin(kind: str) -> bool:
    return kind not in BUILT_IN_DETECTORS


def check_plugin_names(kinds: Sequence[str]) -> None:
    """Refuse a requested plug-in whose name cannot be a folder name, or is one that bingli uses itself."""
    for kind in plugin_names(DETECTORS):
        is_usable = is_plugin(kind) and DETECTOR_NAME.fullmatch(kind) and not _RESERVED_NAME.fullmatch(kind)
        if kind in kinds and not is_usable:
            raise UserError(
                f"A detector plug-in cannot be named '{kind}'. Give its entry point another name, of letters, digits, "
                "'-' and '_', that bingli does not use itself."
            )


class PluginDetector:
    """Adapts a plug-in to the `Detector` interface, and checks everything that it returns.

    A span without a confidence is `CERTAIN`, like a match of the hospital's own rules, so it is always hidden.
    With a lower default, the SVM would ignore a plug-in whose type of PHI does not occur in the dev notes.
    """

    def __init__(self, kind: str, plugin: Any) -> None:
        self.kind = kind
        self._plugin = plugin

    @classmethod
    def create(cls, kind: str) -> Self:
        """Construct a new instance of an installed plug-in."""
        plugin_class = _import_plugin_class(kind)
        with _reporting_failure(kind, "its constructor, which gets no arguments"):
            return cls(kind, plugin_class())

    @classmethod
    def load(cls, kind: str, folder: Path) -> Self:
        """Load a saved plug-in. `kind` only selects an installed entry point: the folder never names a module."""
        if kind not in plugin_names(DETECTORS):
            raise UserError(
                f"{folder.parent} needs the detector '{kind}', which is not installed. Install the package that "
                f"provides this `{DETECTORS}` plug-in, or upgrade bingli."
            )
        check_format(folder / _MARKER_FILE, read_json(folder / _MARKER_FILE), _FORMAT_VERSION)
        plugin_class = _import_plugin_class(kind)
        with _reporting_failure(kind, "load()"):
            plugin = plugin_class.load(folder)
        if not hasattr(plugin, "find"):
            raise _plugin_error(kind, "did not return a detector from load()")
        return cls(kind, plugin)

    def save(self, folder: Path) -> None:
        write_json(folder / _MARKER_FILE, {"format_version": _FORMAT_VERSION})
        with _reporting_failure(self.kind, "save()"):
            self._plugin.save(folder)

    def fingerprint(self) -> str:
        """Return a hash of the files that the plug-in saves, after checking that it can load them again."""
        with TemporaryDirectory() as temporary:
            folder = Path(temporary) / self.kind
            self.save(folder)
            self.load(self.kind, folder)
            return fingerprint(files_under(folder))

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        if not notes:
            return []
        with _reporting_failure(self.kind, "find()"):
            # A generator's code runs while it is read, so it is read here.
            spans_by_note = _as_list(self._plugin.find([note.text for note in notes]))
            if isinstance(spans_by_note, list):
                spans_by_note = [_as_list(spans) for spans in spans_by_note]
        if not isinstance(spans_by_note, list) or not all(isinstance(spans, list) for spans in spans_by_note):
            raise _plugin_error(self.kind, "did not return a list of spans for each text from find()")
        if len(spans_by_note) != len(notes):
            raise _plugin_error(self.kind, f"returned {len(spans_by_note)} list(s) of spans for {len(notes)} text(s)")
        return [
            merge_overlaps(self._to_finding(span, note.text) for span in spans)
            for note, spans in zip(notes, spans_by_note, strict=True)
        ]

    def _to_finding(self, span: object, text: str) -> Finding:
        # The messages quote nothing of the span: its numbers might be a misplaced phone or record number.
        match span:
            case (Integral() as start, Integral() as end, str(phi_type)):
                finding = Finding(int(start), int(end), phi_type, CERTAIN)
            case (Integral() as start, Integral() as end, str(phi_type), Real() as confidence):
                finding = Finding(int(start), int(end), phi_type, float(confidence))
            case _:
                raise _plugin_error(self.kind, "returned a span that is not (start, end, type[, confidence])")
        if not 0 <= finding.start < finding.end <= len(text):
            raise _plugin_error(self.kind, "returned a span that is empty or lies outside its text")
        if not 0 < finding.confidence <= CERTAIN:
            raise _plugin_error(self.kind, "returned a confidence that is not above 0 and at most 1")
        if not finding.type.strip():
            raise _plugin_error(self.kind, "returned a span without a type")
        # The mask shows the type, so this mistake would write the PHI back into the note.
        if finding.type == text[finding.start : finding.end] and finding.type not in TYPES:
            raise _plugin_error(self.kind, "returned a span's text in place of its type")
        return finding


def _import_plugin_class(kind: str) -> Any:
    plugin_class = load_plugin(DETECTORS, kind)
    for method in _REQUIRED_METHODS:
        if not callable(getattr(plugin_class, method, None)):
            raise _plugin_error(kind, f"has no {method}() method")
    return plugin_class


def _as_list(value: Any) -> Any:
    """Turn a tuple, a set or an iterator into a list. Anything else is returned unchanged."""
    return list(value) if isinstance(value, tuple | set | Iterator) else value


@contextmanager
def _reporting_failure(kind: str, where: str) -> Iterator[None]:
    """Replace a plug-in's exception with one that gives its type and location. Its message may quote a note."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise _plugin_error(kind, f"raised {type(error).__name__} in {where} ({location})") from None


def _plugin_error(kind: str, problem: str) -> MachineFault:
    # The input is not at fault, so `fit` keeps the detectors that it has already trained.
    return MachineFault(f"The detector plug-in '{kind}' {problem}. Fix the plug-in, then run the command again.")
