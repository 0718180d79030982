"""De-identify in two passes, whatever file or request the texts come from.

The first pass finds PHI, in batches. The second rewrites each text, and also hides what was found in other texts.
Between the passes, the findings are kept in a temporary SQLite database that has no name on disk.

Batches depend only on the input, and their results are used in order, so the number of workers changes no output.
"""

import sqlite3
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.batches import Batch, BatchQueue, Journal
from redaction.release.detecting import Detected
from redaction.release.editing import Editor, Text
from redaction.release.finding import FindingEditor
from redaction.release.identifiers import Identifiers
from redaction.release.prefetching import BATCHES_AHEAD_PER_WORKER, PrefetchingEditor
from redaction.release.report import Tally
from redaction.release.rewriting import RewritingEditor
from redaction.release.store import FindingStore
from redaction.release.workers import Workers
from runkit.progress import Progress, say

Result = TypeVar("Result")
# Called for each text that was searched, with offsets in the text as the file has it.
RewriteCallback = Callable[[Text, Sequence[Decision], AnonymizedText], None]


class TwoPasses:
    """Runs a walk over the input twice. It is a context manager, and `identifiers` is usable until it exits.

    If `workers` run the detectors, `deidentifier` needs no models. Temporary files go into `scratch`.
    """

    def __init__(
        self,
        deidentifier: Deidentifier,
        workers: Workers | None = None,
        keep_pictures: bool = False,
        scratch: Path | None = None,
        journal: Journal | None = None,
    ) -> None:
        self._deidentifier = deidentifier
        self._workers = workers or Workers(lambda: deidentifier)
        self._keep_pictures = keep_pictures
        self._scratch = scratch
        self._journal = journal
        self._connection = sqlite3.connect("")
        self._store = FindingStore(self._connection)
        self._batches = BatchQueue(scratch)
        self.identifiers = self._store.identifiers
        self.tally = Tally()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._batches.close()

    def run(
        self,
        walk: Callable[[Editor, bool], Result],
        on_rewrite: RewriteCallback = lambda *_: None,
        shows_progress: bool = False,
    ) -> Result:
        """Call `walk(editor, is_final_pass)` for each pass, and return its second result.

        `walk` must hand over the same texts both times, and write output only in the final pass.
        """
        # The walk does not wait for the detectors, so a bad record stops the job before hours are spent.
        detection = _Detection(self._batches, self._workers, self._store, self._journal)
        finder = FindingEditor(self._store, detection.add)
        walk(finder, False)
        finder.flush()
        detection.finish(shows_progress)
        self.identifiers.finish()

        with Progress("redact, writing", self._batches.num_characters, is_shown=shows_progress) as progress:
            listener = _JobListener(self.tally, self.identifiers, on_rewrite, progress)
            return walk(self._rewriting_editor(listener), True)

    def _rewriting_editor(self, listener: "_JobListener") -> Editor:
        pool = self._workers.pool
        if pool is None:
            return RewritingEditor(self._deidentifier, self._store, listener, self._keep_pictures)
        with self._store.shared_copy(self._scratch) as store_copy:
            pool.call_all("start_rewriting", store_copy, self._deidentifier.anonymizer, self._keep_pictures)
        return PrefetchingEditor(self._deidentifier, self._store, listener, self._keep_pictures, pool, self._batches)


class _Submitted(NamedTuple):
    batch: Batch
    result: Future[Detected]
    is_resumed: bool


class _Detection:
    """Passes the batches to the workers, and stores their results in order."""

    def __init__(self, batches: BatchQueue, workers: Workers, store: FindingStore, journal: Journal | None) -> None:
        self._batches = batches
        self._workers = workers
        self._store = store
        self._journal = journal
        self._unsubmitted = iter(batches)
        self._num_submitted = 0
        self._submitted: deque[_Submitted] = deque()
        self._characters_done = 0

    def add(self, batch: Batch) -> None:
        """Queue a batch, and keep any worker processes busy without waiting for them."""
        self._batches.append(batch)
        self._workers.start_if_worthwhile(self._batches.num_batches)
        if self._workers.pool:
            while self._submitted and self._submitted[0].result.done():
                self._store_next_result()
            self._submit_waiting_batches()

    def finish(self, shows_progress: bool) -> None:
        """Process the remaining batches."""
        self._workers.check_loadable()
        with Progress("redact", self._batches.num_characters, self._characters_done, shows_progress) as progress:
            self._submit_waiting_batches()
            while self._submitted:
                progress.advance(self._store_next_result())
                self._submit_waiting_batches()
        if self._journal and self._journal.num_resumed:
            num_resumed, total = self._journal.num_resumed, self._batches.num_batches
            say(f"redact: {num_resumed:,} of the {total:,} batches had been searched by an interrupted run")

    def _submit_waiting_batches(self) -> None:
        pool = self._workers.pool
        max_submitted = BATCHES_AHEAD_PER_WORKER * len(pool) if pool else 1
        while len(self._submitted) < max_submitted and self._num_submitted < self._batches.num_batches:
            batch = next(self._unsubmitted)
            earlier_decisions = self._journal.read_next(batch) if self._journal else None
            result = self._workers.detect(batch, earlier_decisions)
            self._submitted.append(_Submitted(batch, result, earlier_decisions is not None))
            self._num_submitted += 1

    def _store_next_result(self) -> int:
        """Wait for the oldest batch, store what was found in it, and return its number of characters."""
        batch, result, is_resumed = self._submitted.popleft()
        detected = result.result()
        if self._journal and not is_resumed:
            self._journal.append(batch, list(detected.decisions.values()))
        for text_hash, decisions in detected.decisions.items():
            self._store.add_decisions(text_hash, decisions, detected.mentions[text_hash])
        for text_hash, scopes in detected.scopes:
            is_new = text_hash in detected.mentions
            if mentions := detected.mentions[text_hash] if is_new else self._store.mentions_of_text(text_hash):
                self._store.add_mentions(scopes, mentions, is_detected=True)
        self._store.identifiers.add(detected.identifiers, is_detected=True)
        self._characters_done += batch.num_characters
        return batch.num_characters


@dataclass(frozen=True)
class _JobListener:
    """The `Listener` of the main process."""

    tally: Tally
    identifiers: Identifiers
    callback: RewriteCallback
    progress: Progress

    def on_rewrite(self, text: Text, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
        self.callback(text, decisions, anonymized)
        self.progress.advance(len(text.text))

    def count_span(self, phi_type: str, action: str) -> None:
        self.tally.count_span(phi_type, action)

    def count_field(self, name: str, outcome: str) -> None:
        self.tally.count_field(name, outcome)

    def withhold(self, what: str) -> None:
        self.tally.withheld[what] += 1

    def allow(self, term: str) -> None:
        self.identifiers.allow(term)
