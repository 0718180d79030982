"""Rewrite Parquet, one batch of rows at a time."""

from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.formats.parquet import decoded_rows, text_column_encodings
from redaction.release.files.context import RewriteContext

_BATCH_ROWS = 1024


def rewrite_parquet(context: RewriteContext, out: IO[bytes]) -> None:
    """Write the notes, the ids and the --also-field columns as strings, and copy the other columns."""
    file_name = str(context.source)
    with context.source.open() as stream:
        file = pq.ParquetFile(stream)
        names = file.schema_arrow.names
        text_columns = context.text_fields(dict.fromkeys(names), file_name)
        rewritten_columns = [
            name for name in names if name in text_columns or context.is_id_field(name) or context.is_also_field(name)
        ]
        schema = _with_string_columns(file.schema_arrow, rewritten_columns)
        encodings = text_column_encodings(file, context.settings, file_name)

        row_number = 0
        with pq.ParquetWriter(out, schema) as writer:
            for batch in file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                rows = decoded_rows(batch, encodings)
                for row in rows:
                    row_number += 1
                    row.update(context.changed_fields(row, f"{file_name}:{row_number}"))
                columns = {name: batch[name] for name in names}
                for name in rewritten_columns:
                    columns[name] = [None if row[name] is None else str(row[name]) for row in rows]
                writer.write_batch(pa.record_batch([columns[name] for name in names], schema=schema))


def _with_string_columns(schema: pa.Schema, names: list[str]) -> pa.Schema:
    for name in names:
        if schema.field(name).type not in (pa.string(), pa.large_string()):
            schema = schema.set(schema.get_field_index(name), pa.field(name, pa.string()))
            # The metadata that pandas stores would still give the old type.
            schema = schema.remove_metadata()
    return schema
