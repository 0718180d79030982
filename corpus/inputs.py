"""Open the inputs of the `corpus` stage, so that a mistake is reported before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from corpus.annotations.inputs import Notes, open_notes
from corpus.benchmark import hash_benchmark, inherited_benchmark, merge_benchmarks
from corpus.chain import open_chain, open_named_corpora
from corpus.index import IndexedPart
from corpus.readers import InputFile, open_inputs
from corpus.settings import CorpusSettings, ReadSettings
from corpus.steps.read import corpus_folder_of
from corpus.store import Corpus
from runkit.files import AnyPath, fingerprint
from runkit.progress import warn

READERS_INPUT = "version of the readers"


@dataclass(frozen=True)
class CorpusInputs:
    """The checked inputs of one corpus."""

    files: list[InputFile]
    # The dev and test notes of --exclude, or None without that flag.
    excluded: Notes | None
    # The corpora of --after and those before them, oldest first.
    earlier: list[Corpus]
    # The hashed notes that were kept out of the earlier corpora, and out of any corpus among the inputs.
    inherited_benchmark: pa.Table
    input_corpora: list[Corpus]
    # Empty for a run of the first release, which read fewer formats.
    readers_version: str = "2"

    @classmethod
    def open(cls, inputs: Sequence[AnyPath], settings: CorpusSettings) -> Self:
        read_settings = ReadSettings(**{name: getattr(settings, name) for name in ReadSettings.model_fields})
        is_query_only = settings.query and not inputs
        files = [] if is_query_only else open_inputs(inputs, read_settings)
        excluded = open_notes(settings.exclude, read_settings, expects_named_fields=False) if settings.exclude else None
        named = open_named_corpora(settings)
        earlier = open_chain(named, settings)

        input_corpora = [Corpus(folder) for folder in dict.fromkeys(map(corpus_folder_of, files)) if folder]
        benchmark = inherited_benchmark([*named, *input_corpora], excluded, settings)
        return cls(files, excluded, earlier, benchmark, input_corpora)

    def fingerprints(self) -> dict[str, str]:
        """Return the inputs for the corpus's manifest."""
        paths = dict.fromkeys(file.source.path for file in self.files)  # The members of an archive share one path.
        earlier = [corpus.fingerprint + corpus.manifest["inputs"].get("excluded sets", "") for corpus in self.earlier]
        return {
            "notes": fingerprint(paths),
            "excluded sets": fingerprint(self.excluded.paths if self.excluded else ()),
            "earlier corpora": " ".join(earlier),
        } | ({READERS_INPUT: self.readers_version} if self.readers_version else {})

    def benchmark(self, settings: CorpusSettings) -> pa.Table:
        """Return all the notes to keep out. Warn if an earlier corpus has a patient who is excluded only now."""
        benchmark = merge_benchmarks(self.inherited_benchmark, hash_benchmark(self.excluded or (), settings))
        new_patients = set(benchmark["patient_id"].to_pylist()[len(self.inherited_benchmark) :]) - {None}
        if new_patients and (num_leaked := len(new_patients & self._earlier_patients())):
            warn(
                f"{num_leaked:,} patient(s) of the excluded sets have notes in an earlier corpus. A model that was "
                "trained on it has seen them, so its scores may be too high."
            )
        return benchmark

    def _earlier_patients(self) -> set[str]:
        parts = (IndexedPart(part) for corpus in self.earlier for part in corpus.parts)
        return {patient for part in parts for patient in part.metadata["patient_id"].unique().to_pylist()}
