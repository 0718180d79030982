"""How far each set of notes lies from the training notes, as a trained network sees them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale, normalize

from corpus.document import Document
from runkit.parallel import in_chunks
from tagging.models.token_classifier import TokenClassifier

_MOST_NOTES = 5_000
_MOST_POINTS, _MOST_GROUPS = 300, 10
_CHUNK_CHARACTERS = 20_000


class View(NamedTuple):
    notes: np.ndarray  # (notes, width), the mean state of each
    doubt: np.ndarray  # (notes,) one less the mean of its units' highest probabilities
    mentions: list[tuple[str, np.ndarray]]


def view_of(network: TokenClassifier, notes: Sequence[Document]) -> View:
    vectors, doubts, mentions = [], [], []
    chosen = np.random.default_rng(0).permutation(len(notes))[:_MOST_NOTES]
    for chunk in in_chunks((notes[index] for index in chosen), lambda note: len(note.text), _CHUNK_CHARACTERS):
        for note, reading in zip(chunk, network.read([note.text for note in chunk], with_hidden=True), strict=True):
            if len(reading.logits):
                vectors.append(reading.hidden.mean(axis=0))
                doubts.append(1 - softmax(reading.logits.astype(float), axis=1).max(axis=1).mean())
                states = ((span.type, reading.hidden[reading.units.within(span)]) for span in note.spans)
                mentions += [(kind, own.mean(axis=0)) for kind, own in states if len(own)]
    return View(np.array(vectors), np.array(doubts), mentions)


def measure_shift(
    network: TokenClassifier, train: Sequence[Document], dev: Sequence[Document], tests: dict[str, list[Document]]
) -> dict[str, Any]:
    home, held_out = view_of(network, train), view_of(network, dev)
    views = {name: view for name, notes in tests.items() if len((view := view_of(network, notes)).notes)}
    notes = {"train": home.notes} | {name: view.notes for name, view in views.items()}
    mentions = [mention for view in views.values() for mention in view.mentions]
    types = [kind for kind, _ in Counter(kind for kind, _ in mentions).most_common(_MOST_GROUPS)]
    by_type = {kind: np.array([vector for own, vector in mentions if own == kind]) for kind in types}
    return {
        "sets": {
            name: {"acs": average_cosine_similarity(home.notes, view.notes), "far95": far95(held_out.doubt, view.doubt)}
            for name, view in views.items()
        },
        "plots": {
            "notes_pca": _flatten(notes, "pca"),
            "notes_tsne": _flatten(notes, "tsne"),
            "mentions_tsne": _flatten(by_type, "tsne"),
        },
    }


def average_cosine_similarity(train: np.ndarray, test: np.ndarray) -> float:
    """Of each test note to its nearest training note."""
    return float((normalize(test) @ normalize(train).T).max(axis=1).mean())


def far95(home_doubt: np.ndarray, other_doubt: np.ndarray) -> float:
    """The share of home notes that raise an alarm, when it is set to catch 95% of the others."""
    return float(np.mean(home_doubt >= np.quantile(other_doubt, 0.05, method="lower")))


def _flatten(groups: dict[str, np.ndarray], method: str) -> dict[str, list[list[float]]]:
    """Each group's points in the unit square. Empty when there are too few to lay out."""
    random = np.random.default_rng(0)
    sampled = {name: random.permutation(vectors)[:_MOST_POINTS] for name, vectors in groups.items()}
    sizes = [len(vectors) for vectors in sampled.values()]
    if sum(sizes) < 5 or not (vectors := np.concatenate(list(sampled.values()))).std(axis=0).any():
        return {}
    points = PCA(min(50, *vectors.shape), random_state=0).fit_transform(vectors)
    if method == "tsne":
        points = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=500, random_state=0).fit_transform(points)
    points = minmax_scale(points[:, :2].astype(float)).round(3)
    return {name: part.tolist() for name, part in zip(sampled, np.split(points, np.cumsum(sizes)[:-1]), strict=True)}
