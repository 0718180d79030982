"""Prepare a folder that `save_to_disk` wrote for redaction. It is released as one Parquet file for each split."""

from pathlib import Path

import pyarrow as pa

from corpus.hf_datasets import DatasetCopies
from corpus.readers.formats.arrow import arrow_batches, is_saved_dataset, saved_splits
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.progress import say


def copy_if_saved_dataset(paths: list[Path], out: Path, copies: DatasetCopies) -> list[Path]:
    """Return the inputs to rewrite: a folder of Parquet copies if `paths` is one saved data set, or else `paths`."""
    saved = [path for path in paths if is_saved_dataset(path)]
    if not saved:
        return paths
    folder = saved[0]
    if len(paths) > 1:
        raise UserError(f"{folder} is a saved data set, which is redacted alone. Run `redact` once for each input.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{out} is inside the input folder, among notes with PHI. Choose another --out.")

    say(f"redact: {folder} is released as Parquet, which `load_dataset` opens")
    copied = []
    for split, files in saved_splits(folder).items():
        tables = (pa.Table.from_batches([batch]) for file in files for batch in arrow_batches(Source(file)))
        copied.append(copies.write(split, tables))
    return [copied[0].parent]
