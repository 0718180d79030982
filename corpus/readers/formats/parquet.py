"""Parquet."""

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.readers.records import Record, Records
from corpus.readers.source import Source, check_expansion
from corpus.settings import ReadSettings
from runkit.errors import UserError


def read_parquet(source: Source, settings: ReadSettings) -> Records:
    name, number = str(source), 0
    with source.open() as stream:
        try:
            file = pq.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_expansion(name, sum(group.total_byte_size for group in groups), source.size)
            for batch in file.iter_batches(batch_size=256, use_threads=False):
                for row in batch.to_pylist():
                    number += 1
                    yield Record(f"{name}:{number}", row)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise UserError(f"{source} is damaged after row {number}, or is not Parquet. Export it again.") from error
