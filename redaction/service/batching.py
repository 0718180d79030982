"""Run the detectors once for all the requests that are waiting, which is faster than once for each."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from corpus.document import Document
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Findings
from redaction.release.finding import BATCH_CHARACTERS


class _Call(NamedTuple):
    notes: Sequence[Document]
    result: Future[list[Findings]]


class BatchingEnsemble(DetectorEnsemble):
    """Wraps an ensemble for several threads. The calls that arrive while the detectors are busy form the next batch.

    A call never waits for others to arrive, so a lone request is not delayed.
    """

    def __init__(self, ensemble: DetectorEnsemble) -> None:
        super().__init__(ensemble.detectors)
        self._ensemble = ensemble
        self._waiting: deque[_Call] = deque()
        # One thread runs every batch, because the models use all the cores for a single one.
        self._runner = ThreadPoolExecutor(max_workers=1)

    def find(self, notes: Sequence[Document]) -> list[Findings]:
        call = _Call(notes, Future())
        self._waiting.append(call)
        # This task finds nothing to do if an earlier one has taken the call along.
        self._runner.submit(lambda: self._run(self._take_batch()))
        return call.result.result()

    def _take_batch(self) -> list[_Call]:
        calls: list[_Call] = []
        num_characters = 0
        while self._waiting and num_characters < BATCH_CHARACTERS:
            calls.append(self._waiting.popleft())
            num_characters += sum(len(note.text) for note in calls[-1].notes)
        return calls

    def _run(self, calls: list[_Call]) -> None:
        if not calls:
            return
        try:
            findings = iter(self._ensemble.find([note for call in calls for note in call.notes]))
        except Exception as error:
            if len(calls) == 1:
                calls[0].result.set_exception(error)
                return
            # One request's text must not fail the others.
            for call in calls:
                self._run([call])
            return
        for call in calls:
            call.result.set_result(list(islice(findings, len(call.notes))))
