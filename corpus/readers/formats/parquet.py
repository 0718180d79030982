"""Read Parquet. A row is one note."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.encoding import decode, detect_column_encoding
from corpus.readers.fields import find_fields
from corpus.readers.records import Record, Records
from corpus.readers.source import Source, check_compression_ratio
from corpus.settings import ReadSettings
from runkit.errors import UserError

_BATCH_ROWS = 256


def read_parquet(source: Source, settings: ReadSettings) -> Records:
    file_name, num_rows = str(source), 0
    with source.open() as stream:
        try:
            file = pq.ParquetFile(stream)
            row_groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_compression_ratio(file_name, sum(group.total_byte_size for group in row_groups), source.size)
            encodings = text_column_encodings(file, settings, file_name)
            for batch in file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                for row in decoded_rows(batch, encodings):
                    num_rows += 1
                    yield Record(f"{file_name}:{num_rows}", row)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{source} is damaged after row {num_rows}, or is not Parquet. Export it again.") from error


def text_column_encodings(file: pq.ParquetFile, settings: ReadSettings, location: str) -> dict[str, str]:
    """Return the encoding of each text column that is stored as bytes."""
    binary_columns = [column.name for column in file.schema_arrow if _is_binary(column.type)]
    if not binary_columns:
        return {}
    text_columns = find_fields(dict.fromkeys(file.schema_arrow.names), settings, location).text
    return {name: settings.encoding or _detect_encoding(file, name) for name in text_columns if name in binary_columns}


def decoded_rows(batch: pa.RecordBatch, encodings: dict[str, str]) -> list[dict[str, Any]]:
    """Return the rows of `batch`, with the columns in `encodings` decoded to strings."""
    rows = batch.to_pylist()
    for name, encoding in encodings.items():
        for row in rows:
            if isinstance(row[name], bytes):
                row[name] = decode(row[name], encoding)
    return rows


def _is_binary(data_type: pa.DataType) -> bool:
    if pa.types.is_dictionary(data_type):
        data_type = data_type.value_type
    return data_type in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(data_type)


def _detect_encoding(file: pq.ParquetFile, column: str) -> str:
    batches = file.iter_batches(batch_size=_BATCH_ROWS, columns=[column], use_threads=False)
    cells = (row[column] for batch in batches for row in batch.to_pylist())
    return detect_column_encoding(cell for cell in cells if isinstance(cell, bytes))
