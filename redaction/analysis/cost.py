"""A process that runs one detector, or all, on the texts of its standard input, and prints what that cost."""

import json
import sys
import time
from pathlib import Path

from corpus.document import Document
from redaction.deidentifier import read_description
from redaction.detection.ensemble import DetectorEnsemble, load_detector
from runkit.processor import peak_memory_bytes


def main(folder: Path, chosen: str) -> None:
    kinds, notes = read_description(folder)["detectors"], [Document("", text) for text in json.load(sys.stdin)]
    ensemble = DetectorEnsemble(
        {name: load_detector(folder, name, kind) for name, kind in kinds.items() if chosen in (name, "all")}
    )
    ensemble.find(notes[:1])
    start = time.perf_counter()
    ensemble.find(notes)
    speed = sum(len(note.text) for note in notes) / (time.perf_counter() - start)
    on_gpu = sys.modules["torch"].cuda.max_memory_allocated() if "torch" in sys.modules else 0
    print(json.dumps({"characters_a_second": speed, "peak_mb": peak_memory_bytes() / 1e6, "peak_gpu_mb": on_gpu / 1e6}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
