import json
from typing import NamedTuple


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def refused(self, *phrases):
        """A user's mistake: exit 2 and one message that holds these phrases."""
        errors = [line for line in self.err.splitlines() if line.startswith("error:")]
        assert self.code == 2 and len(errors) == 1 and "Traceback" not in self.err, self
        assert all(str(phrase) in errors[0] for phrase in phrases), errors[0]
        return True


def write_jsonl(path, records):
    rows = ({"text": record} if isinstance(record, str) else record for record in records)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
