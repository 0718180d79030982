"""Read pretrained vectors (--vectors), which initialise the embeddings of a model that is trained from scratch."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from corpus.readers.source import Source
from pretrain.embeddings.vector_files import find_vector_file, read_vector_file
from runkit.files import fingerprint
from tagging.settings import FinetuneSettings
from tokenization.hub import ModelFolder, find_model

Vectors = dict[str, np.ndarray]

_MAX_VECTORS = 100_000


def find_vectors(path: Path) -> Path | ModelFolder:
    """Resolve --vectors to a text file or an encoder. The folder that `word2vec` wrote resolves to its vectors.txt."""
    is_encoder = path.is_dir() and not (path / "vectors.txt").exists()
    return find_model(str(path)) if is_encoder or _looks_like_hub_name(path) else find_vector_file(path)


def _looks_like_hub_name(path: Path) -> bool:
    has_owner_and_name = len(path.parts) == 2 and not path.is_absolute()
    return has_owner_and_name and not path.parent.exists() and not path.suffix


def vectors_fingerprint(path: Path) -> str:
    location = find_vectors(path)
    return fingerprint([location]) if isinstance(location, Path) else location.fingerprint()


def read_vectors(
    path: Path, settings: FinetuneSettings, is_usable: Callable[[str], bool]
) -> list[tuple[str, np.ndarray]]:
    """Return (token, vector) pairs for the usable tokens, in the source's order, which is the most frequent first."""
    location = find_vectors(path)
    if not isinstance(location, Path):
        return _read_encoder_embeddings(location, settings, is_usable)
    usable = ((token, vector) for token, vector in read_vector_file(Source(location)) if is_usable(token))
    return list(islice(usable, _MAX_VECTORS))


def _read_encoder_embeddings(
    folder: ModelFolder, settings: FinetuneSettings, is_usable: Callable[[str], bool]
) -> list[tuple[str, np.ndarray]]:
    """Return an encoder's input embeddings of whole words or characters, reduced to `embedding_size` by PCA."""
    from transformers import AutoModel

    from pretrain.modeling.loading import load_config, load_model
    from tokenization.vocabulary import load_tokenizer

    one_layer_config = load_config(folder, settings.model_copy(update={"layers": 1}))
    model, _ = load_model(AutoModel, folder, one_layer_config)
    vocabulary = load_tokenizer(folder.path).get_vocab()
    in_id_order = sorted(vocabulary.items(), key=lambda item: item[1])
    # SentencePiece and byte-level vocabularies mark the start of a word, and that mark is removed.
    # WordPiece marks the other pieces with ##, which makes them unusable.
    unmarked = [(token.lstrip("▁Ġ"), token_id) for token, token_id in in_id_order]
    usable = [(token, token_id) for token, token_id in unmarked if is_usable(token)][:_MAX_VECTORS]
    if not usable:
        return []

    tokens, token_ids = zip(*usable, strict=True)
    embeddings = model.get_input_embeddings().weight.detach()[list(token_ids)]
    reduced = _project_on_principal_axes(embeddings, settings.embedding_size)
    return list(zip(tokens, reduced.numpy(), strict=True))


def _project_on_principal_axes(embeddings: Tensor, num_axes: int) -> Tensor:
    centred = embeddings - embeddings.mean(0)
    # eigh returns the axes in order of increasing variance.
    axes = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -num_axes:]
    return centred @ axes
