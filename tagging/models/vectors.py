"""Pretrained vectors for a network that is otherwise trained from scratch."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import fingerprint, require_file
from tagging.settings import FinetuneSettings
from tokenization.hub import ModelFolder, find_model

Vectors = dict[str, np.ndarray]

_MOST_VECTORS = 100_000


def find_vectors(path: Path) -> Path | ModelFolder:
    """A text file, the folder that `word2vec` wrote, or an encoder."""
    if path.suffix in (".kv", ".model", ".bin") and path.is_file():
        raise UserError(f"{path} is a pickle or a binary file, which bingli never opens. Name vectors.txt.")
    if (path / "vectors.txt").exists():
        return require_file(path / "vectors.txt")
    is_hub_name = len(path.parts) == 2 and not path.is_absolute() and not path.parent.exists() and not path.suffix
    return find_model(str(path)) if path.is_dir() or is_hub_name else require_file(path)


def vectors_fingerprint(path: Path) -> str:
    found = find_vectors(path)
    return fingerprint([found]) if isinstance(found, Path) else found.fingerprint()


def read_vectors(
    path: Path, settings: FinetuneSettings, is_entry: Callable[[str], bool]
) -> list[tuple[str, np.ndarray]]:
    """The commonest first."""
    found = find_vectors(path)
    if isinstance(found, Path):
        return list(islice((pair for pair in _from_text(Source(found)) if is_entry(pair[0])), _MOST_VECTORS))
    return _from_encoder(found, settings, is_entry)


def _from_text(source: Source) -> Iterator[tuple[str, np.ndarray]]:
    """Word2Vec's or GloVe's format."""
    width = 0
    with open_text(source, None) as stream:
        for number, line in enumerate(bounded_lines(stream, source), 1):
            entry, *values = line.rstrip().replace("\t", " ").split(" ")
            if not values or (number == 1 and len(values) == 1 and entry.isdigit()):
                continue
            width = width or len(values)
            try:
                vector = np.array(values, dtype=np.float32).reshape(width)
            except ValueError:
                vector = np.array(np.nan)
            if not np.isfinite(vector).all():
                raise UserError(f"{source}:{number} is not an entry and {width} numbers. Name a word2vec text file.")
            yield entry, vector


def _from_encoder(
    folder: ModelFolder, settings: FinetuneSettings, is_entry: Callable[[str], bool]
) -> list[tuple[str, np.ndarray]]:
    """Its input embeddings of whole words or characters, along their main axes."""
    from transformers import AutoModel

    from pretrain.modeling.loading import checked_config, load_model
    from tokenization.vocabulary import load_tokenizer

    model, _ = load_model(AutoModel, folder, checked_config(folder, settings.model_copy(update={"layers": 1})))
    vocabulary = load_tokenizer(folder.path).get_vocab()
    # SentencePiece and byte-level vocabularies mark the start of a word; WordPiece marks the rest, with ##.
    entries = [(token.lstrip("▁Ġ"), index) for token, index in sorted(vocabulary.items(), key=lambda pair: pair[1])]
    entries = [pair for pair in entries if is_entry(pair[0])][:_MOST_VECTORS]
    if not entries:
        return []
    table = model.get_input_embeddings().weight.detach()[[index for _, index in entries]]
    table = table - table.mean(0)
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -settings.embedding_size :]
    return [(entry, vector) for (entry, _), vector in zip(entries, (table @ axes).numpy(), strict=True)]
