"""Read Parquet. A row is one note."""

import uuid
from collections.abc import Iterator
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.encoding import common_share, decode, detect_column_encoding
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
            for row in _read_rows(file, settings, file_name):
                num_rows += 1
                yield Record(f"{file_name}:{num_rows}", row)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{source} is damaged after row {num_rows}, or is not Parquet. Export it again.") from error


def _read_rows(file: pq.ParquetFile, settings: ReadSettings, location: str) -> Iterator[dict[str, Any]]:
    """Yield the rows, with the bytes in their text and metadata columns as strings."""
    roles = find_fields(dict.fromkeys(file.schema_arrow.names), settings, location)

    @cache
    def encoding_of(*columns: str) -> str:
        return settings.encoding or _detect_encoding(file, *columns)

    for batch in file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
        for row in _with_invalid_strings_as_bytes(batch).to_pylist():
            for name in roles.text:
                if isinstance(row[name], bytes):
                    row[name] = decode(row[name], encoding_of(name))
            for name in roles.metadata.values():
                if isinstance(row[name], bytes):
                    # A column of departments alone has too little text to tell its encoding from.
                    row[name] = _metadata_from_bytes(row[name], [encoding_of(*roles.text), encoding_of(name)])
            yield row


def _with_invalid_strings_as_bytes(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Turn into bytes each column of strings that is not UTF-8. Hive and Spark write GBK there unchecked."""
    columns = []
    for column in batch.columns:
        try:
            column.validate(full=True)
        except pa.ArrowInvalid:
            column = column.cast(pa.large_binary())
        columns.append(column)
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def _metadata_from_bytes(value: bytes, encodings: list[str]) -> str:
    """Decode an id or a department. Bytes that are not text become a UUID or hexadecimal."""
    # A column of fixed size pads its values with zeros.
    unpadded = value.rstrip(b"\0")
    for encoding in encodings:
        text = decode(unpadded, encoding)
        if text.isprintable() and common_share(text) >= 0.5:
            return text
    return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()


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


def _detect_encoding(file: pq.ParquetFile, *columns: str) -> str:
    batches = file.iter_batches(batch_size=_BATCH_ROWS, columns=list(columns), use_threads=False)
    rows = (row for batch in batches for row in _with_invalid_strings_as_bytes(batch).to_pylist())
    cells = (cell for row in rows for cell in row.values())
    return detect_column_encoding(cell for cell in cells if isinstance(cell, bytes))
