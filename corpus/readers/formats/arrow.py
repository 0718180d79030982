"""Read Arrow files, and the folders that `save_to_disk` of Hugging Face `datasets` writes. A row is one note."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.records import Record, Records
from corpus.readers.source import Source, check_compression_ratio
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.files import read_json
from runkit.progress import warn_once

TABLE_SUFFIXES = (".parquet", ".arrow")

_SPLITS_FILE = "dataset_dict.json"
_STATE_FILE = "state.json"
_INFO_FILE = "dataset_info.json"
# Arrow has two layouts. `datasets` writes the stream layout, which does not start with this.
_FILE_LAYOUT_SIGNATURE = b"ARROW1"
_BATCH_ROWS = 256


def read_arrow(source: Source, _settings: ReadSettings) -> Records:
    file_name, num_rows = str(source), 0
    for batch in arrow_batches(source):
        for start in range(0, len(batch), _BATCH_ROWS):
            with _translate_errors(source):
                rows = batch.slice(start, _BATCH_ROWS).to_pylist()
            for row in rows:
                num_rows += 1
                yield Record(f"{file_name}:{num_rows}", row)


def arrow_batches(source: Source) -> Iterator[pa.RecordBatch]:
    """Yield the batches of an Arrow file, one at a time."""
    with source.open() as stream, _translate_errors(source):
        reader = _open_reader(stream)
        is_file_layout = isinstance(reader, pa.RecordBatchFileReader)
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file_layout else reader
        num_bytes = 0
        for batch in batches:
            # Arrow trusts the offsets in a file, and a damaged one would crash the process.
            batch.validate(full=True)
            num_bytes += batch.nbytes
            check_compression_ratio(str(source), num_bytes, source.size)
            yield batch


def read_schema(source: Source) -> pa.Schema:
    """Return the columns and the metadata of a Parquet or an Arrow file."""
    with source.open() as stream, _translate_errors(source):
        return pq.read_schema(stream) if source.suffix == ".parquet" else _open_reader(stream).schema


def _open_reader(stream: IO[bytes]) -> pa.RecordBatchFileReader | pa.RecordBatchStreamReader:
    is_file_layout = stream.read(len(_FILE_LAYOUT_SIGNATURE)) == _FILE_LAYOUT_SIGNATURE
    stream.seek(0)
    return pa.ipc.open_file(stream) if is_file_layout else pa.ipc.open_stream(stream)


@contextmanager
def _translate_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise UserError(f"{source} is damaged, cut short, or not what its name says. Save it again.") from error


def is_saved_dataset(folder: Path) -> bool:
    """Return whether `save_to_disk` wrote this folder, for a `Dataset` or a `DatasetDict`."""
    return (folder / _SPLITS_FILE).is_file() or ((folder / _STATE_FILE).is_file() and (folder / _INFO_FILE).is_file())


def saved_splits(folder: Path) -> dict[str, list[Path]]:
    """Return the Arrow files of each split of a saved data set. Those that `map` has cached there are left out."""
    try:
        if not (folder / _SPLITS_FILE).is_file():
            return {"train": _listed_files(folder)}
        names = [Path(name).name for name in read_json(folder / _SPLITS_FILE)["splits"]]
        return {name: _listed_files(folder / name) for name in names}
    except (KeyError, TypeError, FileNotFoundError) as error:
        raise UserError(f"{folder} is not a whole data set. Copy it again, or run `save_to_disk` again.") from error


def saved_files(folder: Path) -> list[Path]:
    """Return the Arrow files of all the splits of a saved data set."""
    splits = saved_splits(folder)
    if len(splits) > 1:
        warn_once(f"reading all splits of {folder}: {', '.join(splits)}. To read one, name its subfolder.")
    return [path for paths in splits.values() for path in paths]


def _listed_files(folder: Path) -> list[Path]:
    paths = [folder / Path(file["filename"]).name for file in read_json(folder / _STATE_FILE)["_data_files"]]
    if not all(path.is_file() for path in paths):
        raise FileNotFoundError(folder)
    return paths
