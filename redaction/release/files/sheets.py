"""Excel workbooks, which are held in memory, and Parquet, which streams."""

import warnings
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.formats.rows import ROWS_SEARCHED, filled, find_header
from corpus.readers.formats.xlsx import cell_value
from redaction.release.files.lines import changed_cells
from redaction.release.files.records import Walk


def rewrite_xlsx(walk: Walk, out: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.packaging.core import DocumentProperties
    from openpyxl.packaging.custom import CustomPropertyList
    from openpyxl.worksheet.datavalidation import DataValidationList
    from openpyxl.worksheet.header_footer import HeaderFooter

    with walk.source.open() as stream, warnings.catch_warnings(action="ignore"):
        book: Any = openpyxl.load_workbook(stream, data_only=True, keep_links=False)
    book.properties, book.custom_doc_props = DocumentProperties(creator=""), CustomPropertyList()
    book.defined_names.clear()
    for sheet in book.worksheets:
        rows = list(sheet.iter_rows())
        values = [[cell_value(cell.value) for cell in row] for row in rows]
        if (header := find_header(values[:ROWS_SEARCHED], walk.settings)) is None:
            book.remove(sheet)
            continue
        names = ["" if name is None else str(name).strip() for name in values[header]]
        # A sheet's name cannot hold square brackets.
        sheet.title = walk.text(sheet.title).translate(str.maketrans("[]/:", "()--"))[:31]
        sheet.HeaderFooter, sheet.auto_filter.filterColumn, sheet.data_validations = (
            HeaderFooter(),
            [],
            DataValidationList(),
        )
        for index, (row, own) in enumerate(zip(rows, values, strict=True)):
            place = f"{walk.source}:{index + 1}"
            if index < header:
                changes = {at: walk.text(each, place) for at, each in enumerate(own) if isinstance(each, str)}
            else:
                changes = {} if filled(own) in ([], filled(names)) else changed_cells(walk, names, own, place)
            for column, cell in enumerate(row):
                _update(walk, cell, changes.get(column, own[column]), own[column], place)
    book.active = 0
    book.save(out)


def _update(walk: Walk, cell: Any, new: Any, old: Any, place: str) -> None:
    from openpyxl.utils.escape import escape

    if new != old:
        cell.value = "\n".join(map(escape, new.split("\n")))
    if cell.hyperlink:
        cell.hyperlink = None
    if cell.data_type == "f":
        # Text that begins with = stays text.
        cell.data_type = "s"
    if cell.comment:
        cell.comment.text, cell.comment.author = walk.text(cell.comment.text, place), ""


def rewrite_parquet(walk: Walk, out: IO[bytes]) -> None:
    with walk.source.open() as stream:
        file, number = pq.ParquetFile(stream), 0
        schema = file.schema_arrow
        texts = walk.fields(dict.fromkeys(schema.names), str(walk.source)).text
        changing = [name for name in schema.names if name in texts or walk.is_id(name) or walk.is_also_hidden(name)]
        for name in changing:
            if schema.field(name).type not in (pa.string(), pa.large_string()):
                schema = schema.set(schema.get_field_index(name), pa.field(name, pa.string())).remove_metadata()
        with pq.ParquetWriter(out, schema) as writer:
            for batch in file.iter_batches(batch_size=1024, use_threads=False):
                rows = [row | walk.record(row, f"{walk.source}:{(number := number + 1)}") for row in batch.to_pylist()]
                new = {name: [None if row[name] is None else str(row[name]) for row in rows] for name in changing}
                writer.write_batch(
                    pa.record_batch([new.get(name, batch[name]) for name in schema.names], schema=schema)
                )
