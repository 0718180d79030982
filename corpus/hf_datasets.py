"""Let the Python API take a Hugging Face `Dataset` or `IterableDataset` wherever it takes a file of notes or labels.

Stages read their inputs more than once, in several processes, and resume by a hash of their content. A stream can do
none of that, so each data set is copied to a private Parquet file for the duration of the call.
"""

import inspect
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.hf_basics import is_dataset
from corpus.readers.source import COPIES_SUFFIX
from runkit.errors import UserError
from runkit.files import atomic_path
from runkit.parallel import in_chunks
from runkit.settings import Settings
from runkit.stage import lock_folder

_BATCH_ROWS = 1024

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def accepts_datasets(stage: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a stage, so that each data set among its arguments and settings reaches it as the path of a file."""
    signature = inspect.signature(stage)

    @wraps(stage)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        with DatasetCopies(bound.arguments.get("out")) as copies:
            for name, value in bound.arguments.items():
                bound.arguments[name] = copies.replace_datasets(value, name)
            return stage(*bound.args, **bound.kwargs)

    return call


class DatasetCopies(ExitStack):
    """Holds the Parquet copies of one call. They are beside its output, where every worker sees them."""

    def __init__(self, out: str | os.PathLike[str] | None) -> None:
        super().__init__()
        self._out = out
        self._folder: Path | None = None

    def replace_datasets(self, value: Any, name: str) -> Any:
        """Return `value` with the path of a copy in place of each data set in it."""
        if is_dataset(value):
            return self.write(name, _batches(value, name))
        if isinstance(value, list | tuple) and any(map(is_dataset, value)):
            names = [name] if len(value) == 1 else [f"{name}-{number}" for number in range(1, len(value) + 1)]
            return list(map(self.replace_datasets, value, names))
        if isinstance(value, Settings):
            copied = {key: new for key, old in value if (new := self.replace_datasets(old, key)) is not old}
            return value.model_copy(update=copied) if copied else value
        return value

    def write(self, name: str, tables: Iterable[pa.Table]) -> Path:
        """Write `tables` to the Parquet file `name`, and return its path."""
        path = self._open_folder() / f"{name}.parquet"
        with atomic_path(path) as draft:
            try:
                _write_parquet(tables, draft, name)
            except pa.ArrowException as error:
                # Arrow's message can quote a value.
                raise UserError(
                    f"A column of the data set '{name}' changes its type, or has one that Parquet cannot hold. "
                    "Remove that column, or give the data set its `features`."
                ) from error
        return path

    def _open_folder(self) -> Path:
        if self._folder is None:
            out = None if self._out is None else Path(self._out).absolute()
            if out is None or (out.exists() and not out.is_dir() and not out.is_file()):
                self._folder = Path(tempfile.mkdtemp(suffix=COPIES_SUFFIX))
            else:
                # The name is fixed, so that the next run removes what a killed one has left.
                self._folder = out.with_name(f".{out.name}{COPIES_SUFFIX}")
            self.enter_context(lock_folder(self._folder))
            self.callback(shutil.rmtree, self._folder, ignore_errors=True)
            for leftover in self._folder.glob("*.parquet"):
                leftover.unlink()
        return self._folder

    def __exit__(self, error_type: Any, error: BaseException | None, traceback: Any) -> bool | None:
        if isinstance(error, UserError) and self._folder:
            error.args = (str(error).replace(f"{self._folder}{os.sep}", "the data set "),)
        with suppress(FileNotFoundError):
            return super().__exit__(error_type, error, traceback)
        return None


def _batches(dataset: Any, name: str) -> Iterator[pa.Table]:
    """Yield the rows of a data set in order, with the names of its numbered tags in each table's metadata."""
    if isinstance(dataset, dict):
        raise UserError(f"'{name}' has the splits {', '.join(dataset)}. Pass one of them, as in dataset[\"train\"].")
    has_transform = getattr(dataset, "format", {}).get("type") == "custom"
    if dataset.features and not has_transform:
        tables = dataset.with_format("arrow").iter(batch_size=_BATCH_ROWS)
    else:
        # Only the rows themselves show their columns and types.
        chunks = in_chunks(dataset if has_transform else dataset.with_format(None), lambda _: 1, _BATCH_ROWS)
        tables = (pa.Table.from_struct_array(pa.array(rows)) for rows in chunks)
    metadata = dataset.features.arrow_schema.metadata if dataset.features else None
    for table in tables:
        yield table.replace_schema_metadata(metadata)


def _write_parquet(tables: Iterable[pa.Table], path: Path, name: str) -> None:
    """Write tables whose columns may gain a type late, as `entities` does in a stream that starts with no span."""
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        schemas = {}  # The distinct ones, in order.
        for table in tables:
            with pa.ipc.new_stream(spool, table.schema) as writer:
                writer.write_table(table)
            schemas[str(table.schema)] = table.schema
        if not schemas:
            raise UserError(f"The data set '{name}' has no rows. Check its filters, or leave it out.")

        schema = pa.unify_schemas(list(schemas.values()), promote_options="permissive")
        size = spool.tell()
        spool.seek(0)
        # Without compression, repetitive notes cannot look like a decompression bomb.
        with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False) as writer:
            while spool.tell() < size:
                table = pa.ipc.open_stream(spool).read_all()
                writer.write_table(table if table.schema == schema else pa.Table.from_pylist(table.to_pylist(), schema))
