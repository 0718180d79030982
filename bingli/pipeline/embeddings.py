"""What a run's report says about its embedder and its word vectors."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bingli.pipeline.recipe import Recipe
from corpus.document import Document
from corpus.store import Corpus
from pretrain.embeddings.embedder import Embedder
from pretrain.embeddings.folder import EmbedderFolder
from pretrain.embeddings.neighbours import neighbours
from pretrain.embeddings.retrieval import score_models
from pretrain.embeddings.tasks import TooFewPairs, sample_patients
from runkit.errors import UserError
from runkit.files import read_json
from runkit.progress import warn
from tagging.analysis.shift import project_to_2d

_MAP_NOTES = 600
_MAP_CHARACTERS = 300
_MAX_MAP_GROUPS = 9
# A rarer department could point to a patient.
_MIN_GROUP_SIZE = 5
_OTHER_GROUP = "–"


def describe_embedder(recipe: Recipe, out: Path) -> dict[str, Any]:
    """Return the embedder's report, its `retrieval` scores beside other models, and a `map` of the corpus."""
    corpus = out / recipe.training_corpus_name
    embedder = EmbedderFolder.find(out / "embedder")
    folders = {"previous" if recipe.after else "base": EmbedderFolder.find(recipe.start_model)}
    for model in recipe.retrieval.models:
        folder = EmbedderFolder.find(model)
        folders[folder.encoder.name] = folder
    changes = {"layers": embedder.encoder.config().num_hidden_layers, "allow_pickle": recipe.allow_pickle}
    settings = recipe.retrieval.model_copy(update=changes)

    retrieval = None
    with suppress(TooFewPairs):
        retrieval = score_models(recipe.retrieval.pairs or corpus, folders | {"embedder": embedder}, settings)
    report = read_json(out / "embedder" / "report.json")
    return report | {"retrieval": retrieval, "map": _map_corpus(Corpus(corpus), Embedder(embedder))}


def list_neighbours(recipe: Recipe, out: Path) -> dict[str, list[tuple[str, float]]]:
    """Return the neighbours of the recipe's terms. A term that the corpus lacks has none."""
    nearest: dict[str, list[tuple[str, float]]] = {}
    for term in recipe.neighbours:
        try:
            nearest |= neighbours(out / "word2vec", [term])
        except UserError as error:
            warn(str(error))
            nearest[term] = []
    return nearest


def _map_corpus(corpus: Corpus, embedder: Embedder) -> dict[str, list[list[float]]]:
    """Return a point in the unit square for each note of a sample, by department or else by section."""
    notes = sample_patients(corpus, _MAP_NOTES, left_out=set())
    vectors = embedder.embed_many([note.text[:_MAP_CHARACTERS] for note in notes])
    groups = np.array(_name_groups(notes))
    return project_to_2d({str(name): vectors[groups == name] for name in np.unique(groups)}, "tsne")


def _name_groups(notes: list[Document]) -> list[str]:
    names = [note.metadata.get("department") or note.metadata.get("section") or _OTHER_GROUP for note in notes]
    shown = {name for name, size in Counter(names).most_common(_MAX_MAP_GROUPS) if size >= _MIN_GROUP_SIZE}
    return [name if name in shown else _OTHER_GROUP for name in names]
