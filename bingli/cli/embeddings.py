"""The commands for word vectors and note embeddings."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import bingli
from bingli.cli.flags import AS_FLAGS, Corpus, Json, Model, Notes, Out, Overwrite
from bingli.cli.tables import format_retrieval
from pretrain.embeddings.settings import EmbedderSettings, EmbedSettings, RetrievalSettings
from pretrain.settings import Word2VecSettings
from runkit import job
from tokenization.settings import DEFAULT_MODEL

EmbedderModel = Annotated[
    str, Parameter(help="The output folder of `train-embedder`, or a sentence-transformers model's name or folder.")
]
Top = Annotated[int, Parameter(help="How many to list.")]


def word2vec(
    corpus: Corpus,
    /,
    *,
    out: Out,
    settings: Annotated[Word2VecSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train Word2Vec vectors for the characters or the words of a corpus."""
    print(bingli.train_word2vec(corpus, out, settings, overwrite=overwrite) / "vectors.txt")


def neighbours(
    vectors: Annotated[Path, Parameter(help="The output folder of `word2vec`, or a word2vec text file.")],
    terms: Annotated[list[str], Parameter(help="Words or characters.")],
    /,
    *,
    top: Top = 10,
    json: Json = False,
) -> None:
    """List the terms whose vectors are nearest to each given term."""
    neighbours_by_term = bingli.neighbours(vectors, terms, top)
    if json:
        print(dumps(neighbours_by_term, ensure_ascii=False))
        return
    for term, nearest in neighbours_by_term.items():
        print(f"{term}: " + ", ".join(f"{neighbour} {cosine:.2f}" for neighbour, cosine in nearest))


def train_embedder(
    corpus: Corpus,
    /,
    *,
    out: Out,
    model: Model = DEFAULT_MODEL,
    settings: Annotated[EmbedderSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a note embedder on a corpus, without labelled pairs."""
    folder = bingli.train_embedder(corpus, out, model, settings, overwrite=overwrite)
    if job.is_main_process():
        print(folder / "model")


def embed(
    model: EmbedderModel,
    inputs: Notes,
    /,
    *,
    out: Annotated[Path, Parameter(help="Parquet file to write.")],
    settings: Annotated[EmbedSettings | None, AS_FLAGS] = None,
    overwrite: Annotated[bool, Parameter(negative=(), help="Replace a file that `embed` did not write.")] = False,
) -> None:
    """Write the embedding of each note to a Parquet file."""
    print(bingli.embed(model, inputs, out, settings, overwrite=overwrite))


def similar(
    embeddings: Annotated[Path, Parameter(help="The Parquet file that `embed` wrote.")],
    /,
    *,
    model: EmbedderModel,
    query: Annotated[str, Parameter(help="The text to search for.", allow_leading_hyphen=True)],
    top: Top = 10,
    json: Json = False,
) -> None:
    """Find the notes that are most similar to a text."""
    matches = bingli.similar(embeddings, model, query, top)
    if json:
        print(dumps(matches, ensure_ascii=False, indent=2))
        return
    for match in matches:
        print(f"{match['cosine']:.3f}  {match['id']}")


def retrieval(
    data: Annotated[Path, Parameter(help="A file of matching pairs, or a corpus whose held-out notes to use.")],
    /,
    *,
    model: Annotated[list[str] | None, Parameter(help="A model, as in `embed`. Can be repeated.")] = None,
    settings: Annotated[RetrievalSettings | None, AS_FLAGS] = None,
    json: Json = False,
) -> None:
    """Compare embedders and BM25 on finding each query's match."""
    results = bingli.evaluate_retrieval(data, model or [], settings)
    print(dumps(results, ensure_ascii=False, indent=2) if json else format_retrieval(results))
