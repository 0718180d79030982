"""Rewrite Parquet, one batch of rows at a time. A column keeps its type wherever that can hold its new values."""

import datetime as dt
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.encoding import decode, is_undecoded
from corpus.readers.formats.parquet import decoded_rows, text_column_encodings
from corpus.readers.source import check_compression_ratio
from redaction.identity import field_type
from redaction.release.editing import Kind
from redaction.release.files.context import RewriteContext
from redaction.release.files.json_records import rewrite_json_record
from runkit.errors import UserError

_BATCH_ROWS = 1024


def rewrite_parquet(context: RewriteContext, out: IO[bytes]) -> None:
    with context.source.open() as stream:
        try:
            _rewrite_file(context, pq.ParquetFile(stream), out)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise UserError(
                f"{context.source} is damaged, is not Parquet, or has a column of an unusual type. Export it again."
            ) from error


def _rewrite_file(context: RewriteContext, file: pq.ParquetFile, out: IO[bytes]) -> None:
    file_name = str(context.source)
    row_groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_compression_ratio(file_name, sum(group.total_byte_size for group in row_groups), context.source.size)
    old_schema = file.schema_arrow
    if len(set(old_schema.names)) < len(old_schema.names):
        raise UserError(f"{file_name} has several columns of the same name. Rename all but one.")
    schema = _new_schema(context, old_schema)
    encodings = text_column_encodings(file, context.settings, file_name) if len(old_schema) else {}

    row_number = 0
    with pq.ParquetWriter(out, schema) as writer:
        for batch in file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
            columns: list[list[Any]] = [[] for _ in schema]
            for row in decoded_rows(batch, encodings):
                row_number += 1
                record = {name: _to_json(context, value) for name, value in row.items()}
                new_record = rewrite_json_record(context, record, f"{file_name}:{row_number}", context.tag_names)
                for column, field, old, before, after in zip(
                    columns, schema, row.values(), record.values(), new_record.values(), strict=True
                ):
                    column.append(_from_json(context, after, before, old, field.type))
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _new_schema(context: RewriteContext, schema: pa.Schema) -> pa.Schema:
    """Rename the columns that are named with PHI, and make strings of those that get pseudonyms or masks."""
    text_columns = context.text_fields(dict.fromkeys(schema.names))
    fields = []
    for field in schema:
        name = field.name
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        is_hidden = context.is_id_field(name) or context.is_also_field(name) or (is_number and field_type(name))
        is_string = field.type in (pa.string(), pa.large_string())
        becomes_string = (is_hidden or name in text_columns) and not is_string and not pa.types.is_nested(field.type)
        new_type = pa.string() if becomes_string and not context.is_kept_field(name) else _new_type(context, field.type)
        fields.append(pa.field(context.rewrite_name(name), new_type))
    # What pandas and others store describes the old columns, and may hold any text.
    metadata = {key: value for key, value in (schema.metadata or {}).items() if _is_free_of_phi(context, key, value)}
    is_same = [(field.name, field.type) for field in fields] == list(zip(schema.names, schema.types, strict=True))
    return pa.schema(fields, metadata if is_same else None)


def _new_type(context: RewriteContext, data_type: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(data_type):
        return pa.struct([(context.rewrite_name(field.name), _new_type(context, field.type)) for field in data_type])
    if pa.types.is_list(data_type):
        return pa.list_(_new_type(context, data_type.value_type))
    if pa.types.is_dictionary(data_type):
        # A surrogate for each patient makes more distinct values than the old indices could number.
        return pa.dictionary(pa.int32(), data_type.value_type)
    return data_type


def _is_free_of_phi(context: RewriteContext, key: bytes, value: bytes) -> bool:
    text = f"{key.decode(errors='replace')}：{value.decode(errors='replace')}"
    is_unchanged = context.rewrite_text(text, kind=Kind.CODE) == text
    return is_unchanged and key in (b"pandas", b"huggingface")


def _to_json(context: RewriteContext, value: Any) -> Any:
    """Convert a value to what JSON has. Bytes that are not text are withheld."""
    if isinstance(value, dict):
        return {key: _to_json(context, item) for key, item in value.items()}
    if isinstance(value, list):
        is_map = bool(value) and isinstance(value[0], tuple)
        return (
            {str(key): _to_json(context, item) for key, item in value}
            if is_map
            else [_to_json(context, item) for item in value]
        )
    if isinstance(value, bytes):
        text = decode(value, context.settings.encoding)
        if is_undecoded(text) or "\0" in text:
            context.editor.withhold("undecodable values")
            return None
        return text
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=None).isoformat(" ", "seconds")
    return value if isinstance(value, str | int | float | None) else str(value)


def _from_json(context: RewriteContext, new: Any, before: Any, old: Any, data_type: pa.DataType) -> Any:
    """Convert `new` back to `data_type`. `old` is the input's value, and `before` its form in JSON."""
    if new is None:
        return None
    if pa.types.is_dictionary(data_type):
        data_type = data_type.value_type
    if data_type in (pa.string(), pa.large_string()):
        return str(new)
    if isinstance(new, dict | list):
        return _nested_from_json(context, new, before, old, data_type)
    if new is before or new == before:
        return old
    if type(new) is type(old) and isinstance(new, int | float):  # Such as the offset of a span that has moved.
        return new
    if isinstance(old, bytes) and not pa.types.is_fixed_size_binary(data_type):
        return new.encode()
    with suppress(ValueError):
        if isinstance(old, dt.date):
            return old + (dt.date.fromisoformat(new[:10]) - dt.date.fromisoformat(before[:10]))
    # A mask does not fit in a column of numbers or dates.
    return new if isinstance(old, str) else None


def _nested_from_json(context: RewriteContext, new: Any, before: Any, old: Any, data_type: pa.DataType) -> Any:
    if len(new) != len(before):
        context.editor.withhold("nested values")
        return None

    def convert(values: Iterable[Any], value_type: pa.DataType) -> Any:
        new_value, value_before, old_value = values
        return _from_json(context, new_value, value_before, old_value, value_type)

    if pa.types.is_struct(data_type):
        items = zip(data_type, new.values(), before.values(), old.values(), strict=True)
        return {field.name: convert(values, field.type) for field, *values in items}
    if pa.types.is_map(data_type):
        # Each entry as (new, before, old) keys, and (new, before, old) values.
        entries = (zip(*entry, strict=True) for entry in zip(new.items(), before.items(), old, strict=False))
        return [(convert(keys, data_type.key_type), convert(values, data_type.item_type)) for keys, values in entries]
    return [convert(values, data_type.value_type) for values in zip(new, before, old, strict=True)]
