"""Make the decisions that need the whole corpus: which documents to drop, and which passages to remove.

These steps work on hashes. They read text only to confirm a near duplicate.
"""

import math

import numpy as np
from numpy.typing import NDArray

from corpus.dedup.documents import find_exact_duplicates, find_near_duplicates
from corpus.dedup.passages import mark_surplus
from corpus.steps.workspace import EXACT_DUPLICATE, KEPT, NEAR_DUPLICATE, VERDICT, TextLookup, Workspace

# With more passages than this, they are sorted one partition at a time, which bounds the memory.
_MAX_PASSAGES_IN_MEMORY = 8_000_000


def find_duplicates(workspace: Workspace, _rank: int) -> None:
    """Save a first verdict for each document: kept, exact duplicate or near duplicate."""
    verdicts = np.zeros(workspace.num_documents, VERDICT)
    _mark_duplicates(workspace, verdicts)
    workspace.save_array("duplicates", "all", verdicts)


def finalize_verdicts(workspace: Workspace, _rank: int) -> None:
    """Save the final verdict for each document, and the repeated passages to remove from the kept ones."""
    settings = workspace.settings
    verdicts = workspace.load_array("duplicates")
    if workspace.has_benchmark:
        verdicts = _apply_exclusions(workspace, verdicts)

    is_duplicate = np.isin(verdicts["fate"], (EXACT_DUPLICATE, NEAR_DUPLICATE))
    verdicts["copies"] = np.bincount(verdicts["original"][is_duplicate], minlength=len(verdicts))
    for rank, shard in enumerate(workspace.shards):
        workspace.save_array("verdicts", shard, verdicts[workspace.shard_slice(rank)])

    is_kept = verdicts["fate"] == KEPT
    if settings.is_enabled("copied_forward"):
        _save_surplus_passages(workspace, "copied_forward", is_kept, max_copies=1)
    if settings.is_enabled("template"):
        _save_surplus_passages(workspace, "template", is_kept, max_copies=settings.template_copies)


def _apply_exclusions(workspace: Workspace, verdicts: np.ndarray) -> np.ndarray:
    """Return the verdicts with the documents that overlap the benchmark dropped as well."""
    exclusions = workspace.load_all_shards("excluded")
    is_excluded = exclusions["fate"] != KEPT
    is_duplicate = verdicts["fate"] != KEPT
    lost_its_original = is_duplicate & ~is_excluded & is_excluded[verdicts["original"]]
    if not lost_its_original.any():
        return np.where(is_excluded, exclusions, verdicts)
    # A document must not be dropped as the duplicate of an excluded one. Deduplicate again without those.
    _mark_duplicates(workspace, exclusions)
    return exclusions


def _mark_duplicates(workspace: Workspace, verdicts: np.ndarray) -> None:
    """Find the duplicates among the documents that are still kept, and update `verdicts` in place."""
    settings = workspace.settings
    statuses, originals = verdicts["fate"], verdicts["original"]  # Views: writing to them changes `verdicts`.

    if settings.is_enabled("exact_duplicate"):
        kept_indices = np.flatnonzero(statuses == KEPT)
        duplicates, first_copies = find_exact_duplicates(kept_indices, workspace.load_all_shards("digests"))
        statuses[duplicates] = EXACT_DUPLICATE
        originals[duplicates] = first_copies

    if settings.is_enabled("near_duplicate"):
        kept_indices = np.flatnonzero(statuses == KEPT)
        pairs = find_near_duplicates(
            kept_indices,
            signatures=workspace.load_all_shards("signatures"),
            fact_hashes=workspace.load_all_shards("facts"),
            get_text=TextLookup(workspace),
            similarity=settings.similarity,
        )
        for duplicate, original in pairs:
            statuses[duplicate] = NEAR_DUPLICATE
            originals[duplicate] = original
        # An exact copy of a near duplicate must point to the document that is kept.
        chained = np.flatnonzero((statuses == EXACT_DUPLICATE) & (statuses[originals] == NEAR_DUPLICATE))
        originals[chained] = originals[originals[chained]]


def _save_surplus_passages(workspace: Workspace, rule: str, is_kept: NDArray[np.bool_], max_copies: int) -> None:
    """Save, for each shard, the passages that `max_copies` earlier kept documents already have."""
    num_passages = sum(len(workspace.map_array(rule, shard)) for shard in workspace.shards)
    num_partitions = max(math.ceil(num_passages / _MAX_PASSAGES_IN_MEMORY), 1)

    surplus: dict[str, list[np.ndarray]] = {shard: [] for shard in workspace.shards}
    for partition in range(num_partitions):
        # Partitioning by hash puts all the copies of a passage in the same partition.
        passages_by_shard = {}
        for rank, shard in enumerate(workspace.shards):
            passages = workspace.load_array(rule, shard)
            is_counted = passages["hash"] % np.uint64(num_partitions) == partition
            # The passages of an earlier corpus all come from kept documents.
            if rank >= workspace.num_earlier_shards:
                is_counted &= is_kept[workspace.shard_slice(rank)][passages["document"]]
            passages_by_shard[shard] = passages[is_counted]

        is_surplus = mark_surplus(np.concatenate(list(passages_by_shard.values())), max_copies)
        start = 0
        for shard, passages in passages_by_shard.items():
            end = start + len(passages)
            surplus[shard].append(passages[is_surplus[start:end]])
            start = end

    for shard in workspace.new_shards:
        workspace.save_array(f"surplus-{rule}", shard, np.concatenate(surplus[shard]))
