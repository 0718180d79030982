"""The speed of rules and gazetteers on one core, and the memory that `redact` takes.

python -m perf.redact_speed rules LABELLED... [--presidio PYTHON]
python -m perf.redact_speed memory [--deidentifier DIR]
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cyclopts

from corpus.annotations import read_annotated
from corpus.document import Document
from corpus.synthetic.generator import generate_notes
from perf.contenders import run_presidio
from redaction.detection.ensemble import DetectorEnsemble

app = cyclopts.App()

_PEAK = "import sys, bingli, runkit.processor as p; bingli.redact(*sys.argv[1:]); print(p.peak_memory_bytes())"


def _speed(ensemble: DetectorEnsemble, texts: list[str]) -> float:
    notes, seconds = [Document("", text) for text in texts], []
    for _ in range(3):
        start = time.process_time()
        ensemble.find(notes)
        seconds.append(time.process_time() - start)
    return len("".join(texts).encode()) / min(seconds) / 1e6


@app.command
def rules(*labelled: Path, presidio: Path | None = None) -> None:
    ensemble = DetectorEnsemble.untrained()
    sets = {path.stem: [note.text for note in read_annotated(path)] for path in labelled}
    sets["generated English"] = [note.text for note in generate_notes("en", 300_000, "speed")]
    for name, texts in sets.items():
        ours = _speed(ensemble, texts)
        theirs = presidio and len("".join(texts).encode()) / run_presidio(presidio, "patterns", texts)["seconds"] / 1e6
        print(f"{name:20}{ours:6.2f} MB/s" + (f", {ours / theirs:.1f}x Presidio's patterns" if theirs else ""))
    for filler in ("1", " ", "1 "):
        short, long = (_speed(ensemble, [filler * size]) for size in (20_000, 200_000))
        print(f"a run of {filler!r}: {short:.2f} MB/s, and {long:.2f} at ten times the length")


@app.command
def memory(*, deidentifier: Path | None = None) -> None:
    texts = [note.text for note in generate_notes("zh", 500_000, "memory")]
    cases = {"a note of 1 MB": ["\n".join(texts).encode()[:1_000_000].decode(errors="ignore")]}
    for count in () if deidentifier else (10_000, 100_000):
        cases[f"{count:,} notes"] = list(islice(cycle(texts), count))
    for name, own in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            source, start = Path(folder) / "notes.jsonl", time.perf_counter()
            source.write_text(
                "".join(json.dumps({"patient_id": at // 5, "text": text}) + "\n" for at, text in enumerate(own))
            )
            command = [
                sys.executable,
                "-c",
                _PEAK,
                source,
                source.with_name("out.jsonl"),
                *filter(None, [deidentifier]),
            ]
            peak = int(subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL))
        print(f"{name:20}{time.perf_counter() - start:7.1f} s{peak / 1e6:8.0f} MB")


if __name__ == "__main__":
    app()
