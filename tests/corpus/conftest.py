import json
from itertools import count

import pyarrow.parquet as pq
import pytest

import bingli
from tests.support.files import write_jsonl


class Built:
    def __init__(self, folder):
        self.folder = folder
        self.report = json.loads((folder / "report.json").read_text())
        self.rows = pq.read_table(folder / "documents").to_pylist()
        self.texts = [row["text"] for row in self.rows]
        self.dropped = [row for part in sorted(folder.glob("dropped/*")) for row in pq.read_table(part).to_pylist()]
        assert self.report["read"] == len(self.rows) + len(self.dropped)
        assert (self.report["kept"], sum(self.report["dropped"].values())) == (len(self.rows), len(self.dropped))


@pytest.fixture
def build(tmp_path):
    """A corpus from records, or from a path. Every one is checked to add up."""
    numbers = count()

    def run(notes, **settings):
        number = next(numbers)
        path = write_jsonl(tmp_path / f"notes-{number}.jsonl", notes) if isinstance(notes, list) else notes
        inputs = [path] if path else []
        return Built(bingli.build_corpus(inputs, tmp_path / f"out-{number}", bingli.CorpusSettings(**settings)))

    return run
