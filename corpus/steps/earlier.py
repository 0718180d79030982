"""Bring the corpora of `--after` into the workspace, as shards that come before the new ones.

Only the documents and passages whose hashes match a new one are brought in. The later steps then decide as if all the
notes were one input, in time and memory that depend mostly on the new notes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from corpus.dedup.hashing import HASH_KINDS, PASSAGE_KINDS, needed_hashes
from corpus.dedup.minhash import band_keys
from corpus.index import IndexedPart
from corpus.settings import CorpusSettings
from corpus.steps import shortened
from corpus.steps.workspace import VERDICT, Workspace, earlier_shard_name


def save_new_keys(workspace: Workspace, _rank: int) -> None:
    """Save the new documents' hashes in sorted order, for looking up the earlier ones."""
    kinds = needed_hashes(workspace.settings)
    hashes = {kind: workspace.load_all_shards(kind) for kind in kinds if kind in HASH_KINDS}
    for number, keys in enumerate(_document_keys(hashes, workspace.settings)):
        workspace.save_array("keys", str(number), np.unique(keys))
    for rule in set(kinds).intersection(PASSAGE_KINDS):
        by_shard = [np.unique(workspace.load_array(rule, shard)["hash"]) for shard in workspace.shards]
        workspace.save_array("keys", rule, np.unique(np.concatenate(by_shard)))


def import_part(workspace: Workspace, rank: int) -> None:
    """Save what one file of an earlier corpus has in common with the new notes, as a shard."""
    part, shard = IndexedPart(workspace.earlier_parts[rank]), earlier_shard_name(rank)
    hashes = part.hashes(needed_hashes(workspace.settings))

    is_candidate = np.zeros(len(part.metadata), bool)
    for number, keys in enumerate(_document_keys(hashes, workspace.settings)):
        is_candidate |= _is_among(keys, workspace.map_array("keys", str(number)))
    containers = shortened.find_containers(workspace, part)
    is_candidate[containers["row"]] = True
    rows = np.flatnonzero(is_candidate)

    workspace.save_texts(shard, part.texts(rows) if len(rows) else [])
    workspace.save_table("metadata", shard, part.metadata.take(rows))
    workspace.save_array("excluded", shard, np.zeros(len(rows), VERDICT))
    containers["row"] = np.searchsorted(rows, containers["row"])
    workspace.save_array("containers", shard, containers)
    for kind, values in hashes.items():
        is_needed = _is_among(values["hash"], workspace.map_array("keys", kind)) if kind in PASSAGE_KINDS else rows
        workspace.save_array(kind, shard, values[is_needed])


def _document_keys(hashes: dict[str, np.ndarray], settings: CorpusSettings) -> Iterator[NDArray[np.uint64]]:
    """Yield arrays with a key for each document. Two documents can be duplicates only if they agree in one of them."""
    yield hashes["digests"][:, 0]
    if "signatures" in hashes:
        yield from band_keys(hashes["signatures"], settings.similarity)


def _is_among(keys: NDArray[np.uint64], sorted_keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    positions = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return sorted_keys[positions] == keys
