"""De-identify in two passes, whatever file or request the texts come from.

The first pass finds PHI, in batches. The second rewrites each text, and also hides what was found in other texts.
Between the passes, the findings are kept in a temporary SQLite database that has no name on disk.
"""

import sqlite3
from collections.abc import Callable
from typing import Self, TypeVar

from redaction.deidentifier import Deidentifier
from redaction.release.editing import Editor
from redaction.release.finding import FindingEditor, ProgressCallback
from redaction.release.report import Tally
from redaction.release.rewriting import RewriteCallback, RewritingEditor
from redaction.release.store import FindingStore

Result = TypeVar("Result")


class TwoPasses:
    """Runs a walk over the input twice. It is a context manager, and `identifiers` is usable until it exits."""

    def __init__(self, deidentifier: Deidentifier, keep_pictures: bool = False) -> None:
        self._deidentifier = deidentifier
        self._keep_pictures = keep_pictures
        self._connection = sqlite3.connect("")
        self._store = FindingStore(self._connection)
        self.identifiers = self._store.identifiers
        self.tally = Tally()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def run(
        self,
        walk: Callable[[Editor, bool], Result],
        on_rewrite: RewriteCallback = lambda *_: None,
        on_progress: ProgressCallback | None = None,
    ) -> Result:
        """Call `walk(editor, is_final_pass)` for each pass, and return its second result.

        `walk` must hand over the same texts both times, and write output only in the final pass.
        """
        finder = FindingEditor(self._deidentifier, self._store, on_progress)
        walk(finder, False)
        finder.flush()
        self.identifiers.finish()
        return walk(RewritingEditor(self._deidentifier, self._store, self.tally, on_rewrite, self._keep_pictures), True)
