"""The decisions that need the whole corpus. They look at hashes, and at text only to confirm a near duplicate."""

import math

import numpy as np

from corpus.dedup.documents import exact_duplicates, near_duplicates
from corpus.dedup.passages import surplus
from corpus.steps.workspace import EXACT, KEPT, NEAR, VERDICT, TextLookup, Workspace

# More passages than this are sorted a part at a time, which bounds the memory.
_PASSAGES_AT_ONCE = 8_000_000


def find_duplicates(work: Workspace, _rank: int) -> None:
    work.save("duplicates", "all", _with_duplicates(work, np.zeros(work.starts[-1], VERDICT)))


def decide(work: Workspace, _rank: int) -> None:
    """The final verdict on each document, and the passages that each is to lose."""
    verdicts = work.load("duplicates")
    if work.settings.exclude:
        excluded = work.load_all("excluded")
        is_excluded = excluded["fate"] != KEPT
        orphans = ~is_excluded & (verdicts["fate"] != KEPT) & is_excluded[verdicts["original"]]
        # A document must not be dropped as the copy of one that has now been dropped too.
        verdicts = _with_duplicates(work, excluded) if orphans.any() else np.where(is_excluded, excluded, verdicts)
    is_copy = np.isin(verdicts["fate"], (EXACT, NEAR))
    verdicts["copies"] = np.bincount(verdicts["original"][is_copy], minlength=len(verdicts))
    for rank, name in enumerate(work.shards):
        work.save("verdicts", name, verdicts[work.place(rank)])
    for rule, copies in (("copied_forward", 1), ("template", work.settings.template_copies)):
        if work.settings.applies(rule):
            _mark_surplus(work, rule, copies, verdicts["fate"] == KEPT)


def _with_duplicates(work: Workspace, verdicts: np.ndarray) -> np.ndarray:
    fates, originals, settings = verdicts["fate"], verdicts["original"], work.settings
    if settings.applies("exact_duplicate"):
        repeats, firsts = exact_duplicates(np.flatnonzero(fates == KEPT), work.load_all("digests"))
        fates[repeats], originals[repeats] = EXACT, firsts
    if settings.applies("near_duplicate"):
        features = work.load_all("signatures"), work.load_all("facts"), TextLookup(work)
        for index, original in near_duplicates(np.flatnonzero(fates == KEPT), *features, settings.similarity):
            fates[index], originals[index] = NEAR, original
        # The exact copy of a near duplicate points to the document that is kept.
        chained = np.flatnonzero((fates == EXACT) & (fates[originals] == NEAR))
        originals[chained] = originals[originals[chained]]
    return verdicts


def _mark_surplus(work: Workspace, rule: str, copies: int, is_kept: np.ndarray) -> None:
    total = sum(len(np.load(work.path(rule, name), mmap_mode="r")) for name in work.shards)
    parts = max(math.ceil(total / _PASSAGES_AT_ONCE), 1)
    found: list[list[np.ndarray]] = [[] for _ in work.shards]
    for part in range(parts):
        by_shard = []
        for rank, name in enumerate(work.shards):
            passages = work.load(rule, name)
            is_mine = passages["hash"] % np.uint64(parts) == part
            by_shard.append(passages[is_mine & is_kept[work.place(rank)][passages["document"]]])
        flags = np.split(surplus(np.concatenate(by_shard), copies), np.cumsum([len(each) for each in by_shard])[:-1])
        for results, passages, is_surplus in zip(found, by_shard, flags, strict=True):
            results.append(passages[is_surplus])
    for name, results in zip(work.shards, found, strict=True):
        work.save(f"surplus-{rule}", name, np.concatenate(results))
