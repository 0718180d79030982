"""The private side of a lineage: which patients a model's runs trained on, and where their text is.

A later run needs it to keep the held-out patients held out, and `audit` needs it to find every ancestor's notes. It
holds local paths and hashes of patient ids, so it stays in the run's folder and is never exported.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, Self

import numpy as np
from xxhash import xxh3_64_hexdigest

from pretrain.data.split import NO_PATIENTS, Groups, PatientRoles
from runkit.errors import UserError
from runkit.files import atomic_path, check_format, read_json, write_json
from runkit.manifest import link_target, link_to
from tokenization.shards import TokenStore

HISTORY_FILE = "history.json"
PATIENTS_FILE = "patients.npz"

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class TokenSource:
    """A token folder that a run trained on. It and its corpus may have moved or changed since."""

    fingerprint: str
    folder: Path
    corpus_fingerprint: str
    corpus_folder: Path | None
    surrogate_key: str | None

    @classmethod
    def of(cls, store: TokenStore) -> Self:
        return cls(store.fingerprint, store.folder, store.corpus_fingerprint, store.corpus_folder, store.surrogate_key)


@dataclass(frozen=True)
class Cohort:
    """The patients of one corpus that one run trained on, or that any run replayed."""

    corpus_fingerprint: str
    patients: Groups
    is_replayed: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """Cohorts with the same key are merged."""
        return self.corpus_fingerprint, "" if self.is_replayed else xxh3_64_hexdigest(self.patients.tobytes())


@dataclass(frozen=True)
class History:
    """What is known about the data of some of a model's runs. `|` merges two, and prefers the second one's paths."""

    # The `id`s of the runs that it covers, as in the lineage.
    run_ids: frozenset[str] = frozenset()
    sources: tuple[TokenSource, ...] = ()  # Oldest first.
    patients: PatientRoles = NO_PATIENTS
    cohorts: tuple[Cohort, ...] = ()
    # The original base model, unless it came from the Hub.
    base_folder: Path | None = None

    def __or__(self, other: Self) -> Self:
        sources = {source.fingerprint: source for source in (*self.sources, *other.sources)}
        cohorts: dict[tuple[str, str], Cohort] = {}
        for cohort in (*self.cohorts, *other.cohorts):
            known_patients = cohorts.get(cohort.key, cohort).patients
            cohorts[cohort.key] = replace(cohort, patients=np.union1d(known_patients, cohort.patients))
        return type(self)(
            self.run_ids | other.run_ids,
            tuple(sources.values()),
            self.patients | other.patients,
            tuple(cohorts.values()),
            other.base_folder or self.base_folder,
        )

    @classmethod
    def merged(cls, histories: Iterable[Self]) -> Self:
        return reduce(or_, histories, cls())

    def has_tokens(self, store: TokenStore) -> bool:
        return any(source.fingerprint == store.fingerprint for source in self.sources)

    @classmethod
    def read(cls, run: Path) -> Self | None:
        """Return the history in a run's folder. A run of the first release has none."""
        path = run / HISTORY_FILE
        if not path.is_file():
            return None
        stored = read_json(path)
        check_format(path, stored, _FORMAT_VERSION)
        sources = []
        for source in stored["sources"]:
            folders = {key: link_target(run, source[key]) for key in ("folder", "corpus_folder")}
            sources.append(TokenSource(**source | folders))
        arrays = _read_arrays(run / PATIENTS_FILE)
        patients = PatientRoles(arrays["trained"], arrays["heldout"])
        cohorts = [Cohort(patients=arrays[f"cohort-{index}"], **entry) for index, entry in enumerate(stored["cohorts"])]
        base_folder = link_target(run, stored["base_folder"])
        return cls(frozenset(stored["run_ids"]), tuple(sources), patients, tuple(cohorts), base_folder)

    def save(self, run: Path) -> None:
        def link(folder: Path | None) -> str | None:
            return link_to(folder, run) if folder else None

        arrays: dict[str, Any] = {f"cohort-{index}": cohort.patients for index, cohort in enumerate(self.cohorts)}
        with atomic_path(run / PATIENTS_FILE) as path, path.open("wb") as stream:
            np.savez(stream, trained=self.patients.trained, heldout=self.patients.heldout, **arrays)
        sources = [
            vars(source) | {"folder": link(source.folder), "corpus_folder": link(source.corpus_folder)}
            for source in self.sources
        ]
        cohorts = [
            {"corpus_fingerprint": cohort.corpus_fingerprint, "is_replayed": cohort.is_replayed}
            for cohort in self.cohorts
        ]
        stored = {"format_version": _FORMAT_VERSION, "run_ids": sorted(self.run_ids), "sources": sources}
        write_json(run / HISTORY_FILE, stored | {"cohorts": cohorts, "base_folder": link(self.base_folder)})


def _read_arrays(path: Path) -> dict[str, Groups]:
    try:
        with np.load(path) as arrays:
            return dict(arrays)
    except Exception as error:
        raise UserError(f"{path}, the record of the run's patients, is missing or damaged. Restore it.") from error
