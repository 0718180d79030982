"""Read pretrained vectors (--vectors), which initialise the embeddings of a model that is trained from scratch."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from corpus.readers.encoding import UNDECODED_MARK, bounded_lines, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import fingerprint, require_file
from tagging.settings import FinetuneSettings
from tokenization.hub import ModelFolder, find_model

Vectors = dict[str, np.ndarray]

_MAX_VECTORS = 100_000


def find_vectors(path: Path) -> Path | ModelFolder:
    """Resolve --vectors to a text file or an encoder. The folder that `word2vec` wrote resolves to its vectors.txt."""
    if path.suffix in (".kv", ".model", ".bin") and path.is_file():
        raise UserError(f"{path} is a pickle or a binary file, which bingli never opens. Use vectors.txt instead.")
    if (path / "vectors.txt").exists():
        return require_file(path / "vectors.txt")
    if path.is_dir() or _looks_like_hub_name(path):
        return find_model(str(path))
    return require_file(path)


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
    usable = ((token, vector) for token, vector in _read_text_file(Source(location)) if is_usable(token))
    return list(islice(usable, _MAX_VECTORS))


def _read_text_file(source: Source) -> Iterator[tuple[str, np.ndarray]]:
    """Read the text format of Word2Vec or GloVe. The first vector sets the size of all of them."""
    size = 0
    with open_text(source, None) as stream:
        for line_number, line in enumerate(bounded_lines(stream, source), 1):
            token, *values = line.rstrip().replace("\t", " ").split(" ")
            is_word2vec_header = line_number == 1 and len(values) == 1 and token.isdigit()
            # The original word2vec tool cuts a long key at a fixed number of bytes, even inside a character.
            is_cut = UNDECODED_MARK in token
            if not values or is_word2vec_header or is_cut:
                continue
            size = size or len(values)
            vector = _parse_vector(values, size)
            if vector is None:
                raise UserError(
                    f"{source}:{line_number} is not a token followed by {size} numbers. Use a word2vec text file."
                )
            yield token, vector


def _parse_vector(values: list[str], size: int) -> np.ndarray | None:
    """Return None unless `values` are exactly `size` finite numbers."""
    try:
        vector = np.array(values, dtype=np.float32)
    except ValueError:
        return None
    return vector if len(vector) == size and np.isfinite(vector).all() else None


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
