"""Recognise a new copy of a note that an earlier corpus holds only in shortened form.

A corpus without an index does not keep the passages that `template` and `copied_forward` removed, so its hashes miss
such a copy. A new note counts as one if it has every sentence of an earlier note, and its other sentences are removed.
"""

from collections import defaultdict

import numpy as np
from xxhash import xxh3_64_intdigest

from corpus.dedup.passages import PASSAGE, index_passages
from corpus.index import IndexedPart
from corpus.sentences import split_sentences
from corpus.steps.workspace import TextLookup, Workspace

# The new document, numbered among the new ones, has every sentence of the earlier document in this row.
CONTAINER = np.dtype([("document", np.int64), ("row", np.int64)])
_MAX_COMPARISONS = 8


def is_needed(workspace: Workspace) -> bool:
    return not all(IndexedPart(part).has_index for part in workspace.earlier_parts)


def index_new_sentences(workspace: Workspace, _rank: int) -> None:
    """Save which new documents have each sentence, sorted by the sentence's hash."""
    by_shard = [np.zeros(0, PASSAGE)]
    for rank, shard in enumerate(workspace.shards):
        sentences = index_passages(map(_hash_sentences, workspace.load_texts(shard)))
        sentences["document"] += workspace.shard_starts[rank]
        by_shard.append(sentences)
    sentences = np.concatenate(by_shard)
    sentences = sentences[np.argsort(sentences["hash"], kind="stable")]
    for field in ("hash", "document"):
        workspace.save_array("sentences", field, np.ascontiguousarray(sentences[field]))


def find_containers(workspace: Workspace, part: IndexedPart) -> np.ndarray:
    """Return the new documents that have every sentence of a document of `part`, as `CONTAINER`s."""
    if part.has_index or not workspace.num_documents:
        return np.zeros(0, CONTAINER)
    new_hashes, new_documents = (np.asarray(workspace.map_array("sentences", field)) for field in ("hash", "document"))
    get_new_text = TextLookup(workspace)
    containers = []
    for row, text in enumerate(part.texts()):
        sentences = _hash_sentences(text)
        if not sentences:
            continue
        hashes = np.fromiter(sentences, np.uint64)
        starts, ends = new_hashes.searchsorted(hashes), new_hashes.searchsorted(hashes, side="right")
        rarest = np.argmin(ends - starts)
        for document in new_documents[starts[rarest] : ends[rarest]][:_MAX_COMPARISONS].tolist():
            if sentences <= _hash_sentences(get_new_text(document)):
                containers.append((document, row))
    return np.array(containers, CONTAINER)


def find_copies(workspace: Workspace, rank: int, trimmed_texts: dict[int, str]) -> dict[int, int]:
    """Map each row of a new shard whose trimmed text adds nothing to an earlier document to that document's index."""
    first_document = workspace.shard_starts[rank] - workspace.shard_starts[workspace.num_earlier_shards]
    originals_by_row = defaultdict(list)
    for earlier_rank, shard in enumerate(workspace.shards[: workspace.num_earlier_shards]):
        containers = workspace.load_array("containers", shard)
        is_trimmed_here = np.isin(containers["document"] - first_document, list(trimmed_texts))
        for document, earlier_row in containers[is_trimmed_here].tolist():
            originals_by_row[document - first_document].append(workspace.shard_starts[earlier_rank] + earlier_row)
    if not originals_by_row:
        return {}

    get_text = TextLookup(workspace)
    copies = {}
    for row, originals in originals_by_row.items():
        remaining = _hash_sentences(trimmed_texts[row])
        for original in originals:
            if remaining <= _hash_sentences(get_text(original)):
                copies[row] = original
                break
    return copies


def _hash_sentences(text: str) -> set[int]:
    """Hash the sentences of any length."""
    sentences = filter(None, map(str.strip, split_sentences(text)))
    return {xxh3_64_intdigest(sentence.encode()) for sentence in sentences}
