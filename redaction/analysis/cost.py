"""Measure the speed and peak memory of one detector, or of "all". The ablation runs this in a new process.

    python -m redaction.analysis.cost DEIDENTIFIER DETECTOR

It reads a JSON list of texts from standard input, and prints a JSON object.
"""

import json
import sys
import time
from pathlib import Path

from corpus.document import Document
from redaction.deidentifier import read_description
from redaction.detection.ensemble import DetectorEnsemble, load_detector
from runkit.processor import peak_memory_bytes


def main(folder: Path, detector_name: str) -> None:
    kinds = read_description(folder)["detectors"]
    notes = [Document("", text) for text in json.load(sys.stdin)]
    names = [name for name in kinds if detector_name in (name, "all")]
    ensemble = DetectorEnsemble({name: load_detector(folder, name, kinds[name]) for name in names})

    ensemble.find(notes[:1])  # Warm up.
    start = time.perf_counter()
    ensemble.find(notes)
    seconds = time.perf_counter() - start

    # Importing torch only to ask would add to the memory of a detector that does not use it.
    torch = sys.modules.get("torch")
    peak_gpu_bytes = torch.cuda.max_memory_allocated() if torch else 0
    cost = {
        "characters_a_second": sum(len(note.text) for note in notes) / seconds,
        "peak_mb": peak_memory_bytes() / 1e6,
        "peak_gpu_mb": peak_gpu_bytes / 1e6,
    }
    print(json.dumps(cost))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
