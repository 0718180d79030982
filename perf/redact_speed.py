"""Measure the speed of the rules and gazetteers on one core, and the cost of verification, workers and the service.

python -m perf.redact_speed rules LABELLED... [--presidio PYTHON]
python -m perf.redact_speed verification INPUT [--text-field F]...
python -m perf.redact_speed memory [--deidentifier DIR] [--workers N]
python -m perf.redact_speed workers NOTES [--deidentifier DIR] [--copies N]
python -m perf.redact_speed service DEIDENTIFIER NOTES
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import cyclopts
import psutil

from corpus.annotations import read_annotated
from corpus.annotations.inputs import open_notes
from corpus.document import Document
from corpus.settings import ReadSettings
from corpus.synthetic.generator import generate_notes
from perf.contenders import run_presidio
from redaction.deidentifier import Deidentifier
from redaction.detection.ensemble import DetectorEnsemble
from redaction.release.redact import redact
from redaction.release.verification.verify import Verifier
from redaction.service.app import RedactionService
from redaction.settings import RedactSettings
from runkit.files import fingerprint

app = cyclopts.App()

_REPEATS = 3
_NOTES_PER_PATIENT = 5
_POLL_SECONDS = 0.5
_SERVICE_CLIENTS = 16


def _megabytes(texts: list[str]) -> float:
    return len("".join(texts).encode()) / 1e6


def _megabytes_per_second(ensemble: DetectorEnsemble, texts: list[str]) -> float:
    """Time the detectors in CPU seconds, and take the best of several runs."""
    notes = [Document("", text) for text in texts]
    seconds = []
    for _ in range(_REPEATS):
        start = time.process_time()
        ensemble.find(notes)
        seconds.append(time.process_time() - start)
    return _megabytes(texts) / min(seconds)


@app.command
def rules(*labelled: Path, presidio: Path | None = None) -> None:
    """Print the speed on each labelled set, on generated English, and on long runs of digits and spaces."""
    ensemble = DetectorEnsemble.untrained()
    text_sets = {path.stem: [note.text for note in read_annotated(path)] for path in labelled}
    text_sets["generated English"] = [note.text for note in generate_notes("en", 300_000, "speed")]
    for name, texts in text_sets.items():
        speed = _megabytes_per_second(ensemble, texts)
        line = f"{name:20}{speed:6.2f} MB/s"
        if presidio:
            presidio_speed = _megabytes(texts) / run_presidio(presidio, "patterns", texts)["seconds"]
            line += f", {speed / presidio_speed:.1f}x Presidio's patterns"
        print(line)

    # A pattern that backtracks would be much slower on the longer run.
    for filler in ("1", " ", "1 "):
        short_speed = _megabytes_per_second(ensemble, [filler * 20_000])
        long_speed = _megabytes_per_second(ensemble, [filler * 200_000])
        print(f"a run of {filler!r}: {short_speed:.2f} MB/s, and {long_speed:.2f} at ten times the length")


@app.command
def verification(notes: Path, *, text_field: list[str] | None = None) -> None:
    """Print how much verification adds to a run of `redact` with rules alone. Start-up is not counted."""
    verify = Verifier.verify
    verification_seconds = []

    def timed_verify(*arguments: Any, **options: Any) -> Any:
        start = time.process_time()
        counts = verify(*arguments, **options)
        verification_seconds.append(time.process_time() - start)
        return counts

    total_seconds = []
    with tempfile.TemporaryDirectory() as folder, patch.object(Verifier, "verify", timed_verify):
        for _ in range(_REPEATS):
            start = time.process_time()
            out = Path(folder) / notes.name
            redact([notes], out, settings=RedactSettings(text_field=text_field or [], workers=1), overwrite=True)
            total_seconds.append(time.process_time() - start)
    total, verifying = min(total_seconds), min(verification_seconds)
    print(f"{total:.2f} s, of which verification {verifying:.2f} s: it adds {verifying / (total - verifying):.0%}")


@app.command
def memory(*, deidentifier: Path | None = None, workers: int = 1) -> None:
    """Print the time and peak memory of `redact` on one huge note and, with rules alone, on many short ones."""
    generated = [note.text for note in generate_notes("zh", 500_000, "memory")]
    huge_note = "\n".join(generated).encode()[:1_000_000].decode(errors="ignore")
    cases = {"a note of 1 MB": [huge_note]}
    if not deidentifier:
        for count in (10_000, 100_000):
            cases[f"{count:,} notes"] = list(islice(cycle(generated), count))
    for name, texts in cases.items():
        run = _redact_in_new_process(texts, deidentifier, workers)
        print(f"{name:20}{run.seconds:7.1f} s{run.peak_bytes / 1e6:8.0f} MB")


@app.command
def workers(notes: Path, *, deidentifier: Path | None = None, copies: int = 1) -> None:
    """Time the whole `redact` command with one worker and with two. Each copy of a note has another patient."""
    texts = [note.text for note in open_notes([notes], ReadSettings())] * copies
    one, two = (_redact_in_new_process(texts, deidentifier, count) for count in (1, 2))
    print(
        f"{sum(map(len, texts)):,} characters: {one.seconds:.1f} s with one worker and {two.seconds:.1f} s with two, "
        f"{one.seconds / two.seconds:.2f}x. Same output: {one.output == two.output}"
    )


@app.command
def service(deidentifier: Path, notes: Path, /, *, count: int = 300) -> None:
    """Compare the service's requests per second, one at a time and from many clients. A request is one sentence."""
    sentences = [sentence for note in open_notes([notes], ReadSettings()) for sentence in note.text.split("。")]
    redaction_service = RedactionService(Deidentifier.load(deidentifier), log=None)

    def request(text: str) -> None:
        redaction_service.run(lambda records: records.rewrite_text(text))

    request(sentences[0])
    for num_clients in (1, _SERVICE_CLIENTS):
        start = time.perf_counter()
        with ThreadPoolExecutor(num_clients) as clients:
            num_requests = len(list(clients.map(request, sentences[:count])))
        print(f"{num_clients} client(s): {num_requests / (time.perf_counter() - start):.1f} requests per second")


class _Run(NamedTuple):
    seconds: float
    # Of the main process and its workers together.
    peak_bytes: int
    # A hash of the released file and of the audit log.
    output: str


def _redact_in_new_process(texts: list[str], deidentifier: Path | None, num_workers: int) -> _Run:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "notes.jsonl"), Path(folder, "out.jsonl")
        records = ({"patient_id": number // _NOTES_PER_PATIENT, "text": text} for number, text in enumerate(texts))
        source.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
        Path(folder, "key").write_text("the same key in every run")
        command = [sys.executable, "-m", "bingli", "redact", source, "--out", out, "--key-file", Path(folder, "key")]
        command += ["--workers", str(num_workers), *(["--deidentifier", deidentifier] if deidentifier else [])]

        start = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peak_bytes = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                peak_bytes = max(peak_bytes, sum(part.memory_info().rss for part in (process, *process.children())))
                process.wait(_POLL_SECONDS)
        seconds = time.perf_counter() - start
        return _Run(seconds, peak_bytes, fingerprint([out, Path(f"{out}.audit.jsonl")]))


if __name__ == "__main__":
    app()
