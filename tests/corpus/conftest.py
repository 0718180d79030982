import json
from itertools import count

import pyarrow.parquet as pq
import pytest

import bingli
from tests.support.files import write_jsonl


class BuiltCorpus:
    """The contents of a corpus folder. Loading it checks that the report accounts for every record."""

    def __init__(self, folder):
        self.folder = folder
        self.report = json.loads((folder / "report.json").read_text())
        self.rows = pq.read_table(folder / "documents").to_pylist()
        self.texts = [row["text"] for row in self.rows]
        self.dropped = [row for part in sorted(folder.glob("dropped/*")) for row in pq.read_table(part).to_pylist()]
        assert self.report["read"] == len(self.rows) + len(self.dropped)
        assert self.report["kept"] == len(self.rows)
        assert sum(self.report["dropped"].values()) == len(self.dropped)


@pytest.fixture
def build(tmp_path):
    """Build a corpus from a list of records, from a path, or (with None) from a query alone."""
    numbers = count()

    def build_corpus(notes, **settings):
        number = next(numbers)
        path = write_jsonl(tmp_path / f"notes-{number}.jsonl", notes) if isinstance(notes, list) else notes
        inputs = [path] if path else []
        folder = bingli.build_corpus(inputs, tmp_path / f"out-{number}", bingli.CorpusSettings(**settings))
        return BuiltCorpus(folder)

    return build_corpus
