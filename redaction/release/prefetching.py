"""Let workers rewrite the texts of the second pass ahead of the code that writes the files.

The first pass has already listed those texts in order. A worker records each text's side effects, such as its audit
log lines, and the main process replays them when it reaches that text.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.batches import Batch
from redaction.release.editing import Kind, Text
from redaction.release.reading import is_trivial
from redaction.release.rewriting import Listener, RewritingEditor
from redaction.release.store import FindingStore
from runkit.workers import ObjectPool

# Enough batches for each worker that it never waits for the next.
BATCHES_AHEAD_PER_WORKER = 3

# The name of a method of `Listener`, and its arguments.
_Event = tuple[str, tuple[Any, ...]]


class Rewritten(NamedTuple):
    """What `RewritingEditor.deidentify` did with a text."""

    text: Text
    anonymized: AnonymizedText
    events: list[_Event]


class Recorder:
    """A `Listener` that keeps what it is told, to be replayed in another process."""

    def __init__(self) -> None:
        self.events: list[_Event] = []

    def on_rewrite(self, text: Text, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
        self.events.append(("on_rewrite", (text, decisions, anonymized)))

    def count_span(self, phi_type: str, action: str) -> None:
        self.events.append(("count_span", (phi_type, action)))

    def count_field(self, name: str, outcome: str) -> None:
        self.events.append(("count_field", (name, outcome)))

    def withhold(self, what: str) -> None:
        self.events.append(("withhold", (what,)))

    def allow(self, term: str) -> None:
        self.events.append(("allow", (term,)))


def rewrite_batch(editor: RewritingEditor, recorder: Recorder, batch: Batch) -> list[Rewritten]:
    """Rewrite a batch in a worker. `recorder` is the editor's listener."""
    results = []
    for item in batch.items():
        if not item.is_payload:
            recorder.events = []
            results.append(Rewritten(item.text, editor.deidentify(item.text), recorder.events))
    return results


class PrefetchingEditor(RewritingEditor):
    """Takes each text's result from the workers. It rewrites a text itself if they did not expect it."""

    def __init__(
        self,
        deidentifier: Deidentifier,
        store: FindingStore,
        listener: Listener,
        keep_pictures: bool,
        pool: ObjectPool,
        batches: Iterable[Batch],
    ) -> None:
        super().__init__(deidentifier, store, listener, keep_pictures)
        self._results = _results_in_order(pool, batches)
        self._next_result = next(self._results, None)

    def deidentify(self, text: Text) -> AnonymizedText:
        result = self._next_result
        if is_trivial(text) or text.kind is Kind.SYNTAX or result is None or result.text.text != text.text:
            return super().deidentify(text)
        self._next_result = next(self._results, None)
        if result.text != text:
            return super().deidentify(text)
        for method, arguments in result.events:
            getattr(self._listener, method)(*arguments)
        return result.anonymized


def _results_in_order(pool: ObjectPool, batches: Iterable[Batch]) -> Iterator[Rewritten]:
    pending: deque[Future[list[Rewritten]]] = deque()
    for batch in batches:
        pending.append(pool.submit("rewrite", batch))
        if len(pending) >= BATCHES_AHEAD_PER_WORKER * len(pool):
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()
