"""Helpers for tests that write input files, and that check a command's result and output files."""

import json
from typing import NamedTuple


class Result(NamedTuple):
    """The exit code, standard output and standard error of a command."""

    code: int
    out: str
    err: str

    def refused(self, *phrases):
        """Assert a user error: exit code 2, no traceback, and one error message that holds all the phrases."""
        errors = [line for line in self.err.splitlines() if line.startswith("error:")]
        assert self.code == 2, self
        assert len(errors) == 1, self
        assert "Traceback" not in self.err, self
        for phrase in phrases:
            assert str(phrase) in errors[0], errors[0]
        return True


def write_jsonl(path, records):
    """Write the records as JSON Lines, and return `path`. A string stands for {"text": string}."""
    rows = ({"text": record} if isinstance(record, str) else record for record in records)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def snapshot(folder):
    """Return the content of every file under `folder`, by relative path."""
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
