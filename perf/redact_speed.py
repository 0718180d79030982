"""Measure the speed of the rules and gazetteers on one core, the cost of verification, and peak memory.

python -m perf.redact_speed rules LABELLED... [--presidio PYTHON]
python -m perf.redact_speed verification INPUT [--text-field F]...
python -m perf.redact_speed memory [--deidentifier DIR]
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cyclopts

from corpus.annotations import read_annotated
from corpus.document import Document
from corpus.synthetic.generator import generate_notes
from perf.contenders import run_presidio
from redaction.detection.ensemble import DetectorEnsemble
from redaction.release.redact import redact
from redaction.release.verification.verify import Verifier
from redaction.settings import RedactSettings

app = cyclopts.App()

_REPEATS = 3
_NOTES_PER_PATIENT = 5
_REDACT_AND_PRINT_PEAK = """
import sys, bingli
from runkit.processor import peak_memory_bytes
bingli.redact(*sys.argv[1:])
print(peak_memory_bytes())
"""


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
            redact([notes], out, settings=RedactSettings(text_field=text_field or []), overwrite=True)
            total_seconds.append(time.process_time() - start)
    total, verifying = min(total_seconds), min(verification_seconds)
    print(f"{total:.2f} s, of which verification {verifying:.2f} s: it adds {verifying / (total - verifying):.0%}")


@app.command
def memory(*, deidentifier: Path | None = None) -> None:
    """Print the time and peak memory of `redact` on one huge note and, with rules alone, on many short ones."""
    generated = [note.text for note in generate_notes("zh", 500_000, "memory")]
    huge_note = "\n".join(generated).encode()[:1_000_000].decode(errors="ignore")
    cases = {"a note of 1 MB": [huge_note]}
    if not deidentifier:
        for count in (10_000, 100_000):
            cases[f"{count:,} notes"] = list(islice(cycle(generated), count))
    for name, texts in cases.items():
        start = time.perf_counter()
        peak_bytes = _redact_in_new_process(texts, deidentifier)
        print(f"{name:20}{time.perf_counter() - start:7.1f} s{peak_bytes / 1e6:8.0f} MB")


def _redact_in_new_process(texts: list[str], deidentifier: Path | None) -> int:
    """Return the peak memory of that process, in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "notes.jsonl"
        records = ({"patient_id": number // _NOTES_PER_PATIENT, "text": text} for number, text in enumerate(texts))
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        command = [sys.executable, "-c", _REDACT_AND_PRINT_PEAK, str(source), str(source.with_name("out.jsonl"))]
        if deidentifier:
            command.append(str(deidentifier))
        return int(subprocess.check_output(command, stderr=subprocess.DEVNULL))


if __name__ == "__main__":
    app()
