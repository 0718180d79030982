"""Fill a benchmark's cells with predictions that a test chooses, and read its tables."""

import csv

from tagging.benchmark.cells import TRAINING

NAME = (0, 2, "PERSON")


def fill_cell(experiment, row, seed, recall, dev_f1=0.5):
    """Store predictions that find the name in this share of the notes of each test set."""
    cell = experiment.cell(row, seed)
    cell.write(TRAINING, {"dev": {"f1": dev_f1}, "parameters": 1_500_000, "seconds": 1})
    for name, notes in experiment.tests.items():
        spans = [[NAME] if index < recall * len(notes) else [] for index in range(len(notes))]
        cost = {"seconds": 1, "flops": 100 * len(notes), "device": "a CPU"}
        cell.write_test(experiment.test_fingerprints[name], cost | {"spans": spans})


def read_table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))
