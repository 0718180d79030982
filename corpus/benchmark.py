"""The dev and test notes to keep out of a corpus, which together are called the benchmark.

A corpus stores them as hashes in `index/excluded.parquet`, so that they stay excluded from the corpora built on it.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.annotations.inputs import Notes, open_notes
from corpus.cleaning.rules import Cleaner
from corpus.dedup.decontamination import ngrams_by_text
from corpus.document import Document, group_hash
from corpus.index import INDEX_FOLDER
from corpus.readers.file_formats import is_added_format
from corpus.readers.source import Source
from corpus.settings import CorpusSettings, ReadSettings
from corpus.store import Corpus
from runkit.errors import UserError
from runkit.files import fingerprint
from runkit.progress import warn_once

EXCLUDED_FILE = "excluded.parquet"
# `group` is the patient's `group_hash`. `templates` are those of the `ngrams` that are known to be template text.
BENCHMARK_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("id", "source", "patient_id")]
    + [("group", pa.uint64()), ("ngrams", pa.list_(pa.uint64())), ("templates", pa.list_(pa.uint64()))]
)


def hash_benchmark(notes: Iterable[Document], settings: CorpusSettings) -> pa.Table:
    """Clean the notes in the same way as the corpus, and return a row of `BENCHMARK_SCHEMA` for each."""
    cleaner = Cleaner(settings)
    notes = list(notes)
    texts = [cleaner(note.text)[0] for note in notes]
    rows = []
    for note, text, ngrams in zip(notes, texts, ngrams_by_text(texts), strict=True):
        names = {"id": note.id, "source": note.source, "patient_id": note.patient_id}
        rows.append(names | {"group": group_hash(note.patient_id, text), "ngrams": ngrams, "templates": []})
    return pa.Table.from_pylist(rows, BENCHMARK_SCHEMA)


def inherited_benchmark(corpora: Sequence[Corpus], given: Notes | None, settings: CorpusSettings) -> pa.Table:
    """Return the notes that were kept out of `corpora`. `given` are the notes of this run's --exclude."""
    tables = [BENCHMARK_SCHEMA.empty_table()]
    for corpus in corpora:
        path = corpus.folder / INDEX_FOLDER / EXCLUDED_FILE
        if path.is_file():
            tables.append(pq.read_table(path, use_threads=False).cast(BENCHMARK_SCHEMA))
        elif corpus.manifest["settings"].get("exclude"):
            tables.append(hash_benchmark(_reopen_excluded_sets(corpus, given), settings))
    return pa.concat_tables(tables)


def merge_benchmarks(inherited: pa.Table, given: pa.Table) -> pa.Table:
    """Return the inherited notes, followed by those of `given` that are not among them."""
    known = set(_note_keys(inherited))
    is_new = pa.array([key not in known for key in _note_keys(given)], pa.bool_())
    return pa.concat_tables([inherited, given.filter(is_new)])


def _note_keys(table: pa.Table) -> list[Any]:
    ngram_hashes = (hash(ngrams.values.to_numpy().tobytes()) for ngrams in table["ngrams"])
    return list(zip(table["group"].to_pylist(), ngram_hashes, strict=True))


def without_added_formats(notes: Notes) -> Notes:
    """Return the excluded notes that the first release found. It skipped a PDF of guidelines, for example."""
    files = [file for file in notes.plain_files if not is_added_format(file.source)]
    paths = [path for path in notes.paths if not is_added_format(Source(path))]
    return replace(notes, plain_files=files, paths=paths)


def _reopen_excluded_sets(corpus: Corpus, given: Notes | None) -> Iterable[Document]:
    """Return the excluded notes of a corpus of the first release, which recorded only their paths."""
    stored, expected = corpus.manifest["settings"], corpus.manifest["inputs"]["excluded sets"]
    read_settings = ReadSettings(**{name: stored[name] for name in ReadSettings.model_fields if name in stored})
    # A relative path started at the working folder, which usually held the corpus.
    for start in (Path(), *corpus.folder.resolve().parents):
        with suppress(UserError):
            notes = open_notes([start / path for path in stored["exclude"]], read_settings, expects_named_fields=False)
            notes = without_added_formats(notes)
            if fingerprint(notes.paths) == expected:
                return notes

    names = ", ".join(stored["exclude"])
    if given is None:
        raise UserError(
            f"{corpus.folder} was built without the notes of {names}, which must stay excluded but have moved or "
            "changed. Give them with --exclude."
        )
    if fingerprint(given.paths) != expected:
        warn_once(f"{corpus.folder} excluded {names}, which cannot be found. Check that --exclude covers them.")
    return []
