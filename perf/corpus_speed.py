"""Whole `corpus` and `tokenize` runs, from the files read to the files written.

    python -m perf.corpus_speed peer|scale|cluster|planted NOTES... [--text-field F]...

NOTES are real Chinese notes, which the generated ones are made from.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

import cyclopts
import psutil

from corpus.settings import Rule
from corpus.store import Corpus, find_dropped
from perf.generated import edited, read_texts, recombined, write_notes
from runkit.files import read_json
from runkit.parallel import usable_cores

BINGLI = (sys.executable, "-m", "bingli")
DUPLICATES_ONLY = [f"--without={rule}" for rule in get_args(Rule) if "duplicate" not in rule]


def timed(*command: object) -> dict[str, float]:
    """Seconds, and the peak resident memory of the largest process."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):
                for member in (process, *process.children(recursive=True)):
                    peak = max(peak, int(Path(f"/proc/{member.pid}/status").read_text().split("VmHWM:")[1].split()[0]))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.25)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read())
    return {"seconds": round(time.perf_counter() - started, 1), "peak_gigabytes": round(peak * 1024 / 1e9, 2)}


def _corpus(notes: Path, out: Path, *flags: str) -> dict[str, float]:
    figures = timed(*BINGLI, "corpus", notes, "--out", out, *flags)
    return figures | {key: read_json(out / "report.json")[key] for key in ("read", "kept")}


def against_peer(texts: Sequence[str], folder: Path, megabytes: float, peer_python: Path) -> dict[str, Any]:
    cores, notes = usable_cores(), recombined(texts)
    # datatrove gives each task whole files.
    for number in range(cores):
        write_notes(folder / "notes" / f"{number}.jsonl", notes, megabytes / cores)
    ours = {
        "bingli, duplicates only": _corpus(folder / "notes", folder / "plain", *DUPLICATES_ONLY),
        "bingli, every rule": _corpus(folder / "notes", folder / "full"),
    }
    script = Path(__file__).with_name("datatrove_peer.py")
    peer = timed(peer_python, "-P", script, folder / "notes", folder / "peer", cores)
    peer["kept"] = sum(path.read_bytes().count(b"\n") for path in folder.glob("peer/kept/*"))
    return {"datatrove": peer} | {
        name: row | {"faster_by": round(peer["seconds"] / row["seconds"], 1)} for name, row in ours.items()
    }


def at_scale(texts: Sequence[str], folder: Path, megabytes: float) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for size in (megabytes / 10, megabytes):
        own = folder / str(size)
        stages = {
            "corpus": _corpus(write_notes(own / "notes.jsonl", recombined(texts), size), own / "corpus"),
            "tokenize": timed(*BINGLI, "tokenize", own / "corpus", "--out", own / "tokens"),
        }
        results[f"{size:.0f} MB"] = stages | {"seconds": sum(stage["seconds"] for stage in stages.values())}
    small, large = results.values()
    return results | {"growth": round(large["seconds"] / small["seconds"], 1)}


def on_one_cluster(texts: Sequence[str], folder: Path) -> dict[str, Any]:
    """Near-identical notes, which are merged, and notes just under the threshold, which are the harder case."""
    chance, base = random.Random(0), next(text for text in texts if 300 < len(text) < 320)
    results = {}
    for edits in (2, 8):
        for size in (10_000, 100_000):
            notes = write_notes(folder / f"{edits}-{size}.jsonl", (edited(chance, base, edits) for _ in range(size)))
            results[f"{size:,} notes, {edits} edits each"] = _corpus(notes, folder / notes.stem, *DUPLICATES_ONLY)
    return results


def _similarity(first: str, second: str) -> float:
    """With Python's own sets, not the product's hashes."""
    one, other = ({text[start : start + 5] for start in range(max(len(text) - 4, 1))} for text in (first, second))
    return len(one & other) / len(one | other)


def on_planted(texts: Sequence[str], folder: Path) -> dict[str, Any]:
    chance, originals = random.Random(0), list(dict.fromkeys(texts))
    everything = originals + [edited(chance, text, chance.randint(1, 8)) for text in originals]
    _corpus(write_notes(folder / "n.jsonl", iter(everything)), folder / "corpus", *DUPLICATES_ONLY)
    kept = {int(note.id[2:]) for note in Corpus(folder / "corpus")}
    dropped = {int(row["id"][2:]): int(row["duplicate_of"][2:]) for row in find_dropped(folder / "corpus", None, None)}
    pairs = [(index, index + len(originals)) for index in range(len(originals))]
    close = [pair for pair in pairs if 0.9 <= _similarity(*(everything[index] for index in pair)) < 1]
    unjustified = [
        index
        for index, original in dropped.items()
        if original not in kept or _similarity(everything[index], everything[original]) < 0.8
    ]
    return {
        "pairs_from_0.9": len(close),
        "share_merged": round(
            sum(dropped.get(first, first) == dropped.get(second, second) for first, second in close) / len(close), 4
        ),
        "dropped": len(dropped),
        "dropped_without_a_kept_one_at_0.8": len(unjustified),
    }


def main(
    trial: Literal["peer", "scale", "cluster", "planted"],
    *notes: Path,
    text_field: list[str] | None = None,
    megabytes: float | None = None,
    peer_python: Path = Path(".venv/peer/bin/python"),
) -> None:
    texts = read_texts(notes, text_field)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trials = {
            "peer": lambda: against_peer(texts, folder, megabytes or 100, peer_python),
            "scale": lambda: at_scale(texts, folder, megabytes or 1000),
            "cluster": lambda: on_one_cluster(texts, folder),
            "planted": lambda: on_planted(texts, folder),
        }
        print(json.dumps(trials[trial](), indent=2))


if __name__ == "__main__":
    cyclopts.run(main)
