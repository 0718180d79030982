"""Read the input files into shards of similar size. This is the only step in which a file is limited to one core."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from corpus.document import BAD_RECORD, METADATA, NEEDS_OCR, NOT_A_NOTE, BadRecord, Document
from corpus.index import IndexedPart
from corpus.readers import InputFile
from corpus.steps.workspace import Workspace
from corpus.store import DOCUMENTS, is_corpus_folder, read_part
from runkit.errors import UserError
from runkit.files import read_json, write_json
from runkit.parallel import in_chunks
from runkit.progress import Progress, warn

# The rows of `--query` are saved under this name in the output folder, and then read like any other input.
QUERY_FILE = ".bingli-query.jsonl"

# The columns of a document. For a record that gives no note, `fault` and `reason` are its cause and its drop reason.
_RAW_SCHEMA = pa.schema([*DOCUMENTS, ("fault", pa.string()), ("reason", pa.string())])

_TARGET_NUM_SHARDS = 24
_MIN_SHARD_CHARACTERS = 400_000
_MAX_SHARD_CHARACTERS = 8_000_000
_SHARDS_PER_TASK = 4
# Estimates for planning, before any file is read.
_BYTES_PER_CHARACTER = 3
_GZIP_RATIO = 4
# The fixed cost of a record beside its text, and of a file beside its content.
_RECORD_OVERHEAD_CHARACTERS = 50
_FILE_OVERHEAD_BYTES = 5000
# With more bad records than this, a task checks `--max-bad-share` without waiting for the end of the input.
_EARLY_CHECK_BAD_RECORDS = 10_000


def plan_reading(files: Sequence[InputFile]) -> tuple[list[list[InputFile]], int]:
    """Return the group of files for each reading task, and the size of a shard in characters.

    Neither depends on the number of workers, so the corpus does not either.
    """
    total_bytes = sum(file.source.size * (_GZIP_RATIO if file.source.is_gzipped else 1) for file in files)
    total_characters = total_bytes // _BYTES_PER_CHARACTER
    shard_characters = total_characters // _TARGET_NUM_SHARDS
    shard_characters = min(max(shard_characters, _MIN_SHARD_CHARACTERS), _MAX_SHARD_CHARACTERS)

    group_bytes = _SHARDS_PER_TASK * _BYTES_PER_CHARACTER * shard_characters
    groups = in_chunks(files, lambda file: file.source.size + _FILE_OVERHEAD_BYTES, group_bytes)
    return list(groups), shard_characters


def save_file_groups(workspace: Workspace, groups: Sequence[Sequence[InputFile]]) -> None:
    """Save each task's list of files, for that task to load.

    Passing the lists as an argument of the step would copy all of them once for each task.
    """
    for rank, files in enumerate(groups):
        workspace.path("groups", str(rank)).write_bytes(pickle.dumps(files))


def read_file_group(workspace: Workspace, shard_characters: int, show_progress: bool, rank: int) -> None:
    """Read one group of files into `raw` shards, and save a summary for `collect_shards`."""
    files: list[InputFile] = pickle.loads(workspace.path("groups", str(rank)).read_bytes())
    shards: list[str] = []
    num_read = num_bad = 0
    skipped = Counter[str]()
    first_error = None
    # An estimate: a file's length in characters is known only after it is read.
    expected_shards = sum(file.source.size for file in files) / _BYTES_PER_CHARACTER / shard_characters

    with Progress("read", expected_shards, is_shown=show_progress) as progress:
        for rows in in_chunks(_read_rows(files), _row_size, shard_characters):
            errors = [f"{source}: {cause}" for *_, source, cause, reason in rows if reason == BAD_RECORD]
            skipped.update(reason for *_, reason in rows if reason in (NEEDS_OCR, NOT_A_NOTE))
            num_read += len(rows)
            num_bad += len(errors)
            if errors and not first_error:
                first_error = errors[0]
            if num_bad > _EARLY_CHECK_BAD_RECORDS:
                _check_bad_share(workspace, num_bad, num_read - skipped[NOT_A_NOTE], first_error)

            shard = f"{rank:05}-{len(shards):05}"
            columns = list(zip(*rows, strict=True))
            workspace.save_table("raw", shard, pa.table(columns, schema=_RAW_SCHEMA))
            shards.append(shard)
            progress.advance()

    summary = {"read": num_read, "bad": num_bad, "skipped": skipped, "shards": shards, "first_fault": first_error}
    write_json(workspace.path("read", str(rank)), summary)


def collect_shards(workspace: Workspace, num_tasks: int) -> tuple[tuple[str, ...], int]:
    """Check what the reading tasks read. Return the shards' names in input order, and the number of records."""
    summaries = [read_json(workspace.path("read", str(rank))) for rank in range(num_tasks)]
    num_read = sum(summary["read"] for summary in summaries)
    num_bad = sum(summary["bad"] for summary in summaries)
    # A task that an earlier release finished has no such counts.
    skipped = sum((Counter(summary.get("skipped")) for summary in summaries), Counter[str]())
    if num_read == skipped.total():
        remedy = "They are scans, which need OCR." if skipped[NEEDS_OCR] else "Export them again."
        raise UserError(f"The inputs hold no notes. {remedy}")
    if skipped[NEEDS_OCR]:
        warn(
            f"{skipped[NEEDS_OCR]:,} PDF(s) or picture(s) have pages without readable text, which need OCR; "
            f"`bingli dropped --reason {NEEDS_OCR}` lists them"
        )
    if num_bad:
        first_error = next(summary["first_fault"] for summary in summaries if summary["bad"])
        _check_bad_share(workspace, num_bad, num_read - skipped[NOT_A_NOTE], first_error)
        warn(f"skipped {num_bad:,} bad record(s); `bingli dropped` lists them. The first is {first_error}")
    shards = tuple(shard for summary in summaries for shard in summary["shards"])
    return shards, num_read


def _check_bad_share(workspace: Workspace, num_bad: int, num_read: int, first_error: str | None) -> None:
    max_bad_share = workspace.settings.max_bad_share
    if num_bad > max_bad_share * num_read:
        raise UserError(
            f"{num_bad:,} of {num_read:,} records cannot be read, which is more than --max-bad-share "
            f"{max_bad_share} allows. The first is {first_error}"
        )


def _read_rows(files: Sequence[InputFile]) -> Iterator[tuple]:
    """Yield each record as a tuple with the columns of `_RAW_SCHEMA`."""
    no_metadata = (None,) * len(METADATA)
    for file in files:
        records = _corpus_documents(file.source.path) if corpus_folder_of(file) else file.documents()
        if file.source.path.name == QUERY_FILE:
            records = _rename_query_rows(records, file.source.path)
        for record in records:
            if isinstance(record, BadRecord):
                yield None, "", *no_metadata, record.source, record.cause, record.reason
            else:
                metadata = map(record.metadata.get, METADATA)
                yield record.id, record.text, *metadata, record.source, None, None


def corpus_folder_of(file: InputFile) -> Path | None:
    """Return the corpus folder that an input file holds the documents of, if any."""
    folder = file.source.path.parent
    return folder.parent if folder.name == "documents" and is_corpus_folder(folder.parent) else None


def _corpus_documents(part: Path) -> Iterator[Document | BadRecord]:
    """Yield a corpus's notes as they were before repeated passages were removed, so that their copies are found."""
    for document, text in zip(read_part(part), IndexedPart(part).texts(), strict=True):
        yield replace(document, text=text)


def _row_size(row: tuple) -> int:
    text = row[1]
    return len(text) + _RECORD_OVERHEAD_CHARACTERS


def _rename_query_rows(records: Iterator[Document | BadRecord], path: Path) -> Iterator[Document | BadRecord]:
    """Name each row `query:N`, by its number in the result, and not by the temporary file that held it."""
    for record in records:
        source = "query" + record.source.removeprefix(str(path))
        if isinstance(record, BadRecord):
            yield replace(record, source=source)
        else:
            has_id = record.id != record.source
            yield Document(record.id if has_id else source, record.text, source, record.metadata)
