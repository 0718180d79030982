"""Domain shift: how far each test set lies from the training notes, in the hidden states of a trained tagger."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale, normalize

from corpus.document import Document
from runkit.parallel import in_chunks
from tagging.models.token_classifier import TokenClassifier

_MAX_NOTES = 5_000
_CHUNK_CHARACTERS = 20_000
_MIN_POINTS = 5
_MAX_POINTS_PER_GROUP = 300
_MAX_PLOTTED_TYPES = 10


class _Embeddings(NamedTuple):
    """What a tagger computes for one set of notes."""

    notes: np.ndarray  # (notes, width) the mean hidden state of each note
    uncertainty: np.ndarray  # (notes,) 1 minus the mean probability of the most probable tags
    mentions: list[tuple[str, np.ndarray]]  # the type and the mean hidden state of each gold span


def measure_shift(
    model: TokenClassifier, train: Sequence[Document], dev: Sequence[Document], tests: dict[str, list[Document]]
) -> dict[str, Any]:
    """Return ACS and FAR95 for each test set (`sets`), and the points of three scatter plots (`plots`)."""
    train_embeddings = _embed_notes(model, train)
    dev_embeddings = _embed_notes(model, dev)
    distances = {}
    note_vectors = {"train": train_embeddings.notes}
    test_mentions = []
    for name, notes in tests.items():
        embeddings = _embed_notes(model, notes)
        if len(embeddings.notes) == 0:
            continue
        distances[name] = {
            "acs": average_cosine_similarity(train_embeddings.notes, embeddings.notes),
            "far95": far95(dev_embeddings.uncertainty, embeddings.uncertainty),
        }
        note_vectors[name] = embeddings.notes
        test_mentions += embeddings.mentions
    return {
        "sets": distances,
        "plots": {
            "notes_pca": project_to_2d(note_vectors, "pca"),
            "notes_tsne": project_to_2d(note_vectors, "tsne"),
            "mentions_tsne": project_to_2d(_group_by_type(test_mentions), "tsne"),
        },
    }


def average_cosine_similarity(train: np.ndarray, test: np.ndarray) -> float:
    """Return ACS: the mean cosine similarity of each test note to its nearest training note."""
    similarities = normalize(test) @ normalize(train).T  # (test notes, training notes)
    return float(similarities.max(axis=1).mean())


def far95(dev_uncertainty: np.ndarray, test_uncertainty: np.ndarray) -> float:
    """Return FAR95, the false alarm rate: the share of dev notes flagged by a threshold that flags 95% of test notes.

    It is near 0.95 if the test notes are like the dev notes, and near 0 if they are easy to tell apart.
    """
    threshold = np.quantile(test_uncertainty, 0.05, method="lower")
    return float(np.mean(dev_uncertainty >= threshold))


def _embed_notes(model: TokenClassifier, notes: Sequence[Document]) -> _Embeddings:
    """Run the model on a random sample of the notes. Notes without any token are skipped."""
    indices = np.random.default_rng(0).permutation(len(notes))[:_MAX_NOTES]
    sample = [notes[index] for index in indices]
    note_vectors, uncertainties, mentions = [], [], []
    for chunk in in_chunks(sample, lambda note: len(note.text), _CHUNK_CHARACTERS):
        outputs = model.read([note.text for note in chunk], with_hidden=True)
        for note, output in zip(chunk, outputs, strict=True):
            if len(output.logits) == 0:
                continue
            note_vectors.append(output.hidden.mean(axis=0))
            probabilities = softmax(output.logits.astype(float), axis=1)  # (units, tags)
            uncertainties.append(1 - probabilities.max(axis=1).mean())
            for span in note.spans:
                states = output.hidden[output.units.within(span)]  # (units of the span, width)
                if len(states):
                    mentions.append((span.type, states.mean(axis=0)))
    return _Embeddings(np.array(note_vectors), np.array(uncertainties), mentions)


def _group_by_type(mentions: Iterable[tuple[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Stack the vectors of each of the most common types."""
    vectors_by_type: dict[str, list[np.ndarray]] = {}
    for span_type, vector in mentions:
        vectors_by_type.setdefault(span_type, []).append(vector)
    counts = Counter({span_type: len(vectors) for span_type, vectors in vectors_by_type.items()})
    return {span_type: np.array(vectors_by_type[span_type]) for span_type, _ in counts.most_common(_MAX_PLOTTED_TYPES)}


def project_to_2d(groups: dict[str, np.ndarray], method: Literal["pca", "tsne"]) -> dict[str, list[list[float]]]:
    """Project a sample of each group's vectors into the unit square.

    The result is empty if there are too few vectors, or if they are all the same.
    """
    rng = np.random.default_rng(0)
    samples = [rng.permutation(vectors)[:_MAX_POINTS_PER_GROUP] for vectors in groups.values()]
    sizes = [len(sample) for sample in samples]
    if sum(sizes) < _MIN_POINTS:
        return {}
    vectors = np.concatenate(samples)  # (points, width)
    if not vectors.std(axis=0).any():
        return {}

    points = PCA(n_components=min(50, *vectors.shape), random_state=0).fit_transform(vectors)
    if method == "tsne":
        perplexity = min(30, (len(points) - 1) / 3)
        points = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(points)
    points = minmax_scale(points[:, :2].astype(float)).round(3)  # (points, 2)
    points_by_group = np.split(points, np.cumsum(sizes)[:-1])
    return {name: group_points.tolist() for name, group_points in zip(groups, points_by_group, strict=True)}
