"""Decide where the batches of a job are processed: in this process, or in one worker process per core or GPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import psutil

from redaction.anonymization.anonymizer import Anonymizer
from redaction.deidentifier import DESCRIPTION, Deidentifier, read_description
from redaction.detection.detectors.plugin import is_plugin
from redaction.release.batches import Batch
from redaction.release.detecting import Detected, detect_batch
from redaction.release.prefetching import Recorder, Rewritten, rewrite_batch
from redaction.release.rewriting import RewritingEditor
from redaction.release.store import FindingStore
from redaction.settings import RULE_DETECTORS, RedactSettings
from runkit.files import read_json
from runkit.parallel import usable_cores
from runkit.workers import ObjectPool, visible_gpus

# Starting the workers takes about as long as this many batches.
_MIN_BATCHES_WITH_RULES = 20
_MIN_BATCHES_WITH_MODELS = 4
# The main process reads and writes the files, and cannot keep more workers busy on rules alone.
_MAX_WORKERS_WITH_RULES = 4
_BYTES_PER_WORKER_WITH_MODELS = 2e9
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class Workers:
    """Runs the detectors in this process, until the job proves large enough to start one process per environment."""

    def __init__(
        self,
        load: Callable[[], Deidentifier],
        environments: Sequence[dict[str, str]] = (),
        min_batches: int = 0,
        has_one_thread: bool = False,
    ) -> None:
        self._load = load
        self._environments = environments
        self._min_batches = min_batches
        self._has_one_thread = has_one_thread
        self.pool: ObjectPool | None = None

    @classmethod
    def for_job(cls, without_models: Deidentifier, folder: Path | None, settings: RedactSettings) -> Self:
        """Plan the workers for the de-identifier in `folder`, of which `without_models` is already loaded."""
        kinds = _model_kinds(folder)
        # An int8 tagger runs on the CPU.
        gpus = visible_gpus() if kinds - {"onnx"} else []
        num_workers = settings.workers or len(gpus) or _default_cpu_workers(kinds)
        if settings.workers is None and "plug-in" in kinds:
            num_workers = 1  # A plug-in may hold a resource that cannot be shared.
        if num_workers == 1:
            load = partial(Deidentifier.load, folder, settings) if kinds else lambda: without_models
            return cls(load, has_one_thread=settings.workers == 1 and bool(kinds - {"plug-in"}))

        environments = [
            _ONE_THREAD | {"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]} if gpus else _ONE_THREAD
            for index in range(num_workers)
        ]
        min_batches = _MIN_BATCHES_WITH_MODELS if kinds else _MIN_BATCHES_WITH_RULES
        return cls(partial(Deidentifier.load, folder, settings), environments, 2 if settings.workers else min_batches)

    def start_if_worthwhile(self, num_batches: int) -> None:
        if self._environments and self.pool is None and num_batches >= self._min_batches:
            self.pool = ObjectPool(partial(_Worker, self._load), self._environments)

    def check_loadable(self) -> None:
        """Load the de-identifier here if no worker does, so that a damaged one is refused even without any text."""
        if self.pool is None:
            _ = self._local_worker

    def detect(self, batch: Batch, earlier_decisions: list[str] | None) -> Future[Detected]:
        if self.pool:
            return self.pool.submit("detect", batch, earlier_decisions)
        result: Future[Detected] = Future()
        with self._limit_threads():
            result.set_result(self._local_worker.detect(batch, earlier_decisions))
        return result

    def close(self) -> None:
        if self.pool:
            self.pool.close()

    @cached_property
    def _local_worker(self) -> "_Worker":
        return _Worker(self._load)

    @contextmanager
    def _limit_threads(self) -> Iterator[None]:
        if not self._has_one_thread:
            yield
            return
        import torch

        num_threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(num_threads)


class _Worker:
    """What one process does with a batch, in each of the two passes."""

    def __init__(self, load: Callable[[], Deidentifier]) -> None:
        self._deidentifier = load()
        self._recorder = Recorder()

    def detect(self, batch: Batch, earlier_decisions: list[str] | None) -> Detected:
        return detect_batch(self._deidentifier, batch, earlier_decisions)

    def start_rewriting(self, store_copy: Path, anonymizer: Anonymizer, keep_pictures: bool) -> None:
        # The main process's anonymizer has the job's key, even if that is a one-time key.
        self._deidentifier.anonymizer = anonymizer
        store = FindingStore.open_copy(store_copy)
        self._editor = RewritingEditor(self._deidentifier, store, self._recorder, keep_pictures)

    def rewrite(self, batch: Batch) -> list[Rewritten]:
        return rewrite_batch(self._editor, self._recorder, batch)


def _model_kinds(folder: Path | None) -> set[str]:
    """Return the kinds of trained detector in a folder, such as "transformer", "onnx" or "plug-in"."""
    if folder is None:
        return set()
    detectors = read_description(folder)["detectors"] if (folder / DESCRIPTION).is_file() else {".": "tagger"}
    kinds = set()
    for name, kind in detectors.items():
        tagger_description = folder / name / "tagger.json"
        if is_plugin(kind):
            kinds.add("plug-in")
        elif kind not in RULE_DETECTORS:
            kinds.add(read_json(tagger_description).get("kind", kind) if tagger_description.is_file() else kind)
    return kinds


def _default_cpu_workers(model_kinds: set[str]) -> int:
    if not model_kinds:
        return min(usable_cores(), _MAX_WORKERS_WITH_RULES)
    fit_in_memory = int(psutil.virtual_memory().available // _BYTES_PER_WORKER_WITH_MODELS)
    return max(min(usable_cores(), fit_in_memory), 1)
