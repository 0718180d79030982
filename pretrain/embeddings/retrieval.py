"""The `retrieval` command: score embedders and BM25 on the same search task."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from corpus.hf_datasets import accepts_datasets
from corpus.store import Corpus
from pretrain.ancestry import history_of
from pretrain.embeddings.bm25 import bm25_scorer
from pretrain.embeddings.embedder import Embedder
from pretrain.embeddings.folder import EmbedderFolder, is_embedder
from pretrain.embeddings.settings import RetrievalSettings
from pretrain.embeddings.tasks import RetrievalTask, heldout_task, read_pair_file
from runkit.files import AnyPath
from runkit.progress import say

BM25 = "BM25"

_RECALL_RANK = 10
_QUERIES_PER_BATCH = 256
_NUM_RESAMPLES = 2000

# From the queries in a slice to their (queries, candidates) scores.
_Scorer = Callable[[slice], np.ndarray]


@accepts_datasets
def evaluate_retrieval(
    data: AnyPath, models: Sequence[AnyPath], settings: RetrievalSettings | None = None
) -> dict[str, Any]:
    """Score models and BM25 on finding each query's match among all the candidates.

    Args:
        data: A file of matching pairs. Or a corpus folder, in which the first half of each held-out note must find
            its second half.
        models: Models that `Embedder.load` accepts.
        settings: The flags of `bingli retrieval`.

    Returns:
        The numbers of `queries` and `candidates`; `scores`, with the `mrr` and `recall_at_10` of each `model`; and
        `comparisons`, with their differences between every two models. Each has a `value` and a 95% `interval`.

    Raises:
        UserError: The pairs or a model cannot be read.

    Example:
        >>> results = bingli.evaluate_retrieval("pairs.tsv", ["embedder"])
        >>> print(results["comparisons"][0]["mrr"])
    """
    if isinstance(models, str | Path):
        models = [models]
    folders = {str(model): EmbedderFolder.find(model) for model in models}
    return score_models(Path(data), folders, settings or RetrievalSettings())


def score_models(data: Path, folders: dict[str, EmbedderFolder], settings: RetrievalSettings) -> dict[str, Any]:
    """Do the work of `evaluate_retrieval`, for models with the given names."""
    if data.is_dir():
        task = heldout_task(Corpus(data), [history_of(folder.encoder) for folder in folders.values()])
    else:
        task = read_pair_file(data, settings)

    score_with_bm25 = bm25_scorer(task.candidates)
    metrics = {BM25: _query_metrics(task, lambda rows: score_with_bm25(task.queries[rows]))}
    for name, folder in folders.items():
        say(f"retrieval: scoring {name}")
        layers = None if is_embedder(folder.encoder.path) else settings.layers
        metrics[name] = _query_metrics(task, _cosine_scorer(task, Embedder(folder, layers, settings.allow_pickle)))

    comparisons = [
        {"model": name, "against": reference} | _estimate(metrics[name] - metrics[reference])
        for reference, name in combinations(metrics, 2)
    ]
    return {
        "task": "held-out notes" if data.is_dir() else "pairs",
        "queries": len(task.queries),
        "candidates": len(task.candidates),
        "scores": [{"model": name} | _estimate(values) for name, values in metrics.items()],
        "comparisons": comparisons,
    }


def _cosine_scorer(task: RetrievalTask, embedder: Embedder) -> _Scorer:
    queries = normalize(embedder.embed_many(task.queries, is_query=True))
    candidates = normalize(embedder.embed_many(task.candidates))
    return lambda rows: queries[rows] @ candidates.T


def _query_metrics(task: RetrievalTask, scorer: _Scorer) -> np.ndarray:
    """Return (queries, 2): each query's reciprocal rank, and whether its match is in the top ten.

    Both are averaged over the orders of the candidates that tie with the match, so equal scores gain nothing.
    """
    harmonic_sums = np.concatenate(([0], np.cumsum(1 / np.arange(1, len(task.candidates) + 1))))
    metrics = []
    for start in range(0, len(task.queries), _QUERIES_PER_BATCH):
        rows = slice(start, start + _QUERIES_PER_BATCH)
        scores = scorer(rows)
        match_scores = np.take_along_axis(scores, task.matches[rows, None], axis=1)
        num_above, num_tied = (scores > match_scores).sum(axis=1), (scores == match_scores).sum(axis=1)
        reciprocal_ranks = (harmonic_sums[num_above + num_tied] - harmonic_sums[num_above]) / num_tied
        recalls = np.clip(_RECALL_RANK - num_above, 0, num_tied) / num_tied
        metrics.append(np.column_stack([reciprocal_ranks, recalls]))
    return np.concatenate(metrics)


def _estimate(metrics: np.ndarray) -> dict[str, Any]:
    """Return the mean of each metric, with a bootstrap interval over the queries."""
    rng = np.random.default_rng(0)
    resampled = [metrics[rng.integers(len(metrics), size=len(metrics))].mean(axis=0) for _ in range(_NUM_RESAMPLES)]
    intervals = np.quantile(resampled, (0.025, 0.975), axis=0).T
    return {
        name: {"value": float(value), "interval": interval.tolist()}
        for name, value, interval in zip(("mrr", "recall_at_10"), metrics.mean(axis=0), intervals, strict=True)
    }
