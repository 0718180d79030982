"""The folder that holds one cell's results. Every file in it is written atomically.

tagger/                    the trained tagger, if it is kept
training.json              the dev scores, the number of parameters and the training time
test-FINGERPRINT.json      the predictions on one test set, and their cost
analysis-DIGEST.json       the domain shift analysis, in one cell of the benchmark
log.txt                    the output of the worker process
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus.document import Span
from runkit.errors import UserError
from runkit.files import check_format, read_json, write_json

TRAINING = "training"

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cell:
    """The stored results of one row and one seed. Test sets are identified by their fingerprints."""

    folder: Path

    @property
    def tagger_folder(self) -> Path:
        return self.folder / "tagger"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    def read(self, name: str) -> dict[str, Any] | None:
        """Read `name`.json. Return None if it is missing or damaged, so that it is computed again."""
        path = self.folder / f"{name}.json"
        try:
            stored = read_json(path)
        except (FileNotFoundError, UserError):
            return None
        check_format(path, stored, _FORMAT_VERSION)
        return stored

    def write(self, name: str, content: dict[str, Any]) -> None:
        write_json(self.folder / f"{name}.json", {"format_version": _FORMAT_VERSION} | content, indent=None)

    def read_test(self, fingerprint: str) -> dict[str, Any] | None:
        return self.read(f"test-{fingerprint}")

    def write_test(self, fingerprint: str, content: dict[str, Any]) -> None:
        self.write(f"test-{fingerprint}", content)

    def read_predictions(self, fingerprint: str) -> list[list[Span]]:
        """Return the predicted spans of each note of a test set. The cell must be complete."""
        stored = self.read_test(fingerprint) or {}
        return [[Span(*span) for span in note_spans] for note_spans in stored["spans"]]

    def is_complete(self, fingerprints: Iterable[str]) -> bool:
        """Return whether the cell is trained, and has predictions for all these test sets."""
        if self.read(TRAINING) is None:
            return False
        return all(self.read_test(fingerprint) is not None for fingerprint in fingerprints)

    def clear_results(self) -> None:
        """Delete the tagger and the JSON files."""
        for path in self.folder.glob("*.json"):
            path.unlink()
        shutil.rmtree(self.tagger_folder, ignore_errors=True)
