"""Measure whole `corpus` and `tokenize` runs, from reading the input files to writing the output.

    python -m perf.corpus_speed peer|scale|cluster|planted|update|months NOTES... [--text-field F]...

    peer      Speed against datatrove's MinHash deduplication
    scale     How time and memory grow with ten times the input
    cluster   Time on one large cluster of similar notes
    planted   Accuracy on planted near duplicates
    update    Time and memory of adding a tenth with --after, against a rebuild
    months    Notes kept when NOTES are split into three months, against one build

NOTES are real Chinese notes. Except for `months`, the measured notes are generated from them.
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
from runkit.files import files_under, read_json
from runkit.parallel import usable_cores

BINGLI = (sys.executable, "-m", "bingli")
# The flags that turn off every rule except exact and near deduplication.
DUPLICATES_ONLY = [f"--without={rule}" for rule in get_args(Rule) if "duplicate" not in rule]


def measure_command(*command: object) -> dict[str, float]:
    """Run a command. Return its wall time, and the peak resident memory of its largest process."""
    started = time.perf_counter()
    peak_kib = 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):  # A process can exit at any moment.
                for member in (process, *process.children(recursive=True)):
                    peak_kib = max(peak_kib, _read_peak_memory_kib(member.pid))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.25)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read())
    seconds = time.perf_counter() - started
    return {"seconds": round(seconds, 1), "peak_gigabytes": round(peak_kib * 1024 / 1e9, 2)}


def _read_peak_memory_kib(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0])


def _measure_corpus(notes: Path, out: Path, *flags: str) -> dict[str, float]:
    figures = measure_command(*BINGLI, "corpus", notes, "--out", out, *flags)
    report = read_json(out / "report.json")
    return figures | {"read": report["read"], "kept": report["kept"]}


def compare_with_datatrove(texts: Sequence[str], folder: Path, megabytes: float, peer_python: Path) -> dict[str, Any]:
    """Time bingli and datatrove on the same generated notes."""
    num_cores = usable_cores()
    notes = recombined(texts)
    # One file for each core, because datatrove gives each task whole files.
    for number in range(num_cores):
        write_notes(folder / "notes" / f"{number}.jsonl", notes, megabytes / num_cores)

    bingli_runs = {
        "bingli, duplicates only": _measure_corpus(folder / "notes", folder / "plain", *DUPLICATES_ONLY),
        "bingli, every rule": _measure_corpus(folder / "notes", folder / "full"),
    }
    script = Path(__file__).with_name("datatrove_peer.py")
    datatrove = measure_command(peer_python, "-P", script, folder / "notes", folder / "peer", num_cores)
    datatrove["kept"] = sum(path.read_bytes().count(b"\n") for path in folder.glob("peer/kept/*"))
    for figures in bingli_runs.values():
        figures["faster_by"] = round(datatrove["seconds"] / figures["seconds"], 1)
    return {"datatrove": datatrove} | bingli_runs


def measure_scaling(texts: Sequence[str], folder: Path, megabytes: float) -> dict[str, Any]:
    """Time `corpus` and `tokenize` on `megabytes` of notes and on a tenth of that."""
    results: dict[str, Any] = {}
    for size in (megabytes / 10, megabytes):
        run_folder = folder / str(size)
        notes = write_notes(run_folder / "notes.jsonl", recombined(texts), size)
        corpus = _measure_corpus(notes, run_folder / "corpus")
        tokenize = measure_command(*BINGLI, "tokenize", run_folder / "corpus", "--out", run_folder / "tokens")
        seconds = corpus["seconds"] + tokenize["seconds"]
        results[f"{size:.0f} MB"] = {"corpus": corpus, "tokenize": tokenize, "seconds": seconds}
    small, large = results.values()
    return results | {"growth": round(large["seconds"] / small["seconds"], 1)}


def measure_update(texts: Sequence[str], folder: Path, megabytes: float) -> dict[str, Any]:
    """Time adding a tenth to a corpus of `megabytes`, and building a corpus of all the notes again."""
    notes = recombined(texts)
    old_notes = write_notes(folder / "notes" / "1-old.jsonl", notes, megabytes)
    new_notes = write_notes(folder / "notes" / "2-new.jsonl", notes, megabytes / 10)
    old = _measure_corpus(old_notes, folder / "old")
    update = _measure_corpus(new_notes, folder / "update", f"--after={folder / 'old'}")
    rebuild = _measure_corpus(folder / "notes", folder / "rebuild")
    megabytes_on_disk = {
        name: round(sum(path.stat().st_size for path in files_under(folder / "old" / name)) / 1e6)
        for name in ("documents", "index")
    }
    time_share = round(update["seconds"] / rebuild["seconds"], 2)
    return {"old": old | megabytes_on_disk, "update": update, "rebuild": rebuild, "time_share": time_share}


def compare_months(texts: Sequence[str], folder: Path) -> dict[str, Any]:
    """Deal the notes into three months at random. Count those kept month by month, and in one build."""
    shuffled = random.Random(0).sample(texts, len(texts))
    kept_by_month = []
    for month in range(3):
        notes = write_notes(folder / "notes" / f"{month}.jsonl", iter(shuffled[month::3]))
        after = [f"--after={folder / str(month - 1)}"] if month else []
        kept_by_month.append(_measure_corpus(notes, folder / str(month), *after)["kept"])
    one_build = _measure_corpus(folder / "notes", folder / "whole")["kept"]
    return {"read": len(texts), "by_month": kept_by_month, "in_all_months": sum(kept_by_month), "one_build": one_build}


def measure_one_cluster(texts: Sequence[str], folder: Path) -> dict[str, Any]:
    """Time deduplication of many edited copies of one note.

    With 2 edits the copies are merged. With 8 they are just under the threshold, which is the harder case.
    """
    rng = random.Random(0)
    original = next(text for text in texts if 300 < len(text) < 320)
    results = {}
    for num_edits in (2, 8):
        for num_notes in (10_000, 100_000):
            copies = (edited(rng, original, num_edits) for _ in range(num_notes))
            notes = write_notes(folder / f"{num_edits}-{num_notes}.jsonl", copies)
            figures = _measure_corpus(notes, folder / notes.stem, *DUPLICATES_ONLY)
            results[f"{num_notes:,} notes, {num_edits} edits each"] = figures
    return results


def check_planted_duplicates(texts: Sequence[str], folder: Path) -> dict[str, Any]:
    """Add an edited copy of each note. Count the close pairs that were merged, and the notes wrongly dropped."""
    rng = random.Random(0)
    originals = list(dict.fromkeys(texts))
    notes = originals + [edited(rng, text, rng.randint(1, 8)) for text in originals]
    corpus = folder / "corpus"
    _measure_corpus(write_notes(folder / "n.jsonl", iter(notes)), corpus, *DUPLICATES_ONLY)

    def index_of(note_id: str) -> int:
        return int(note_id.removeprefix("n-"))

    def similarity(first: int, second: int) -> float:
        return _reference_jaccard(notes[first], notes[second])

    kept = {index_of(note.id) for note in Corpus(corpus)}
    original_of = {index_of(row["id"]): index_of(row["duplicate_of"]) for row in find_dropped(corpus, None, None)}

    planted_pairs = [(index, index + len(originals)) for index in range(len(originals))]
    close_pairs = [pair for pair in planted_pairs if 0.9 <= similarity(*pair) < 1]
    num_merged = sum(original_of.get(first, first) == original_of.get(second, second) for first, second in close_pairs)
    num_wrongly_dropped = sum(
        original not in kept or similarity(index, original) < 0.8 for index, original in original_of.items()
    )
    return {
        "pairs_from_0.9": len(close_pairs),
        "share_merged": round(num_merged / len(close_pairs), 4),
        "dropped": len(original_of),
        "dropped_without_a_kept_one_at_0.8": num_wrongly_dropped,
    }


def _reference_jaccard(first: str, second: str) -> float:
    """Compute the Jaccard similarity of character 5-grams with Python's sets, independently of bingli's hashes."""

    def shingles(text: str) -> set[str]:
        return {text[start : start + 5] for start in range(max(len(text) - 4, 1))}

    first_shingles, second_shingles = shingles(first), shingles(second)
    return len(first_shingles & second_shingles) / len(first_shingles | second_shingles)


def main(
    trial: Literal["peer", "scale", "cluster", "planted", "update", "months"],
    *notes: Path,
    text_field: list[str] | None = None,
    megabytes: float | None = None,
    peer_python: Path = Path(".venv/peer/bin/python"),
) -> None:
    """Run one measurement and print its results as JSON."""
    texts = read_texts(notes, text_field)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trials = {
            "peer": lambda: compare_with_datatrove(texts, folder, megabytes or 100, peer_python),
            "scale": lambda: measure_scaling(texts, folder, megabytes or 1000),
            "cluster": lambda: measure_one_cluster(texts, folder),
            "planted": lambda: check_planted_duplicates(texts, folder),
            "update": lambda: measure_update(texts, folder, megabytes or 1000),
            "months": lambda: compare_months(texts, folder),
        }
        print(json.dumps(trials[trial](), indent=2))


if __name__ == "__main__":
    cyclopts.run(main)
