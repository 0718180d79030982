"""Read the inputs into shards of even size. This is the one step in which a file has a single core."""

import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from corpus.document import METADATA, BadRecord, Document
from corpus.readers import InputFile
from corpus.steps.workspace import Workspace
from corpus.store import DOCUMENTS
from runkit.errors import UserError
from runkit.files import read_json, write_json
from runkit.parallel import in_chunks
from runkit.progress import Progress, warn

RAW = DOCUMENTS.append(pa.field("fault", pa.string()))
QUERY_FILE = ".bingli-query.jsonl"

_SHARDS_WANTED = 24
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 400_000, 8_000_000
_BYTES_PER_CHARACTER = 3
# What a record costs beside its text, and a file beside its bytes.
_RECORD_WEIGHT, _FILE_WEIGHT = 50, 5000
_ENOUGH_BAD_RECORDS = 10_000


def plan_reading(files: Sequence[InputFile]) -> tuple[list[list[InputFile]], int]:
    """The files of each task, and the characters in a shard. Neither depends on the number of workers."""
    characters = sum(file.source.size * (4 if file.source.is_gzipped else 1) for file in files) // _BYTES_PER_CHARACTER
    size = min(max(characters // _SHARDS_WANTED, _FEWEST_CHARACTERS), _MOST_CHARACTERS)
    return list(in_chunks(files, lambda file: file.source.size + _FILE_WEIGHT, 4 * _BYTES_PER_CHARACTER * size)), size


def save_groups(work: Workspace, groups: Sequence[Sequence[InputFile]]) -> None:
    """Each task loads its own files. Sent along with the step, the whole list would be copied once for each task."""
    for rank, files in enumerate(groups):
        work.path("groups", str(rank)).write_bytes(pickle.dumps(files))


def read_files(work: Workspace, shard_characters: int, is_only_task: bool, rank: int) -> None:
    files: list[InputFile] = pickle.loads(work.path("groups", str(rank)).read_bytes())
    shards: list[str] = []
    tally = {"read": 0, "bad": 0}
    first_fault = None
    # Roughly, since the characters of a file are known only once it is read.
    expected = sum(file.source.size for file in files) / _BYTES_PER_CHARACTER / shard_characters
    with Progress("read", expected, is_shown=is_only_task) as progress:
        for rows in in_chunks(_rows(files), lambda row: len(row[1]) + _RECORD_WEIGHT, shard_characters):
            faults = [f"{row[-2]}: {row[-1]}" for row in rows if row[-1]]
            tally = {"read": tally["read"] + len(rows), "bad": tally["bad"] + len(faults)}
            first_fault = first_fault or next(iter(faults), None)
            if tally["bad"] > _ENOUGH_BAD_RECORDS:
                _check_share(work, tally["bad"], tally["read"], first_fault)
            shards.append(f"{rank:05}-{len(shards):05}")
            work.save_table("raw", shards[-1], pa.table(list(zip(*rows, strict=True)), schema=RAW))
            progress.advance()
    write_json(work.path("read", str(rank)), tally | {"shards": shards, "first_fault": first_fault})


def shards_read(work: Workspace, tasks: int) -> tuple[tuple[str, ...], int]:
    """The shards' names in order, and the number of records read."""
    results = [read_json(work.path("read", str(rank))) for rank in range(tasks)]
    read, bad = (sum(result[key] for result in results) for key in ("read", "bad"))
    if not read:
        raise UserError("The inputs hold no notes. Export them again.")
    if bad:
        first_fault = next(result["first_fault"] for result in results if result["bad"])
        _check_share(work, bad, read, first_fault)
        warn(f"{bad:,} bad record(s) set aside; `bingli dropped` lists them. The first is {first_fault}")
    return tuple(name for result in results for name in result["shards"]), read


def _check_share(work: Workspace, bad: int, read: int, first_fault: str | None) -> None:
    if bad > work.settings.max_bad_share * read:
        raise UserError(
            f"{bad:,} of {read:,} records cannot be read, which is more than --max-bad-share "
            f"{work.settings.max_bad_share} allows. The first is {first_fault}"
        )


def _rows(files: Sequence[InputFile]) -> Iterator[tuple]:
    no_metadata = (None,) * len(METADATA)
    for file in files:
        documents = file.documents()
        for document in _from_query(documents, file.source.path) if file.source.path.name == QUERY_FILE else documents:
            if isinstance(document, BadRecord):
                yield None, "", *no_metadata, document.source, document.cause
            else:
                yield document.id, document.text, *map(document.metadata.get, METADATA), document.source, None


def _from_query(documents: Iterator[Document | BadRecord], path: Path) -> Iterator[Document | BadRecord]:
    """A row is named by its number in the result, not by the file that held it for a moment."""
    for document in documents:
        source = "query" + document.source.removeprefix(str(path))
        if isinstance(document, BadRecord):
            yield BadRecord(source, document.cause)
        else:
            yield Document(
                source if document.id == document.source else document.id, document.text, source, document.metadata
            )
