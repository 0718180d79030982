"""The `similar` command: an exact search of a file of embeddings, a few thousand rows at a time."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pretrain.embeddings.embed import read_description
from pretrain.embeddings.embedder import Embedder
from pretrain.embeddings.folder import EmbedderFolder
from runkit.errors import UserError
from runkit.files import AnyPath, require_file
from runkit.progress import warn

_BATCH_ROWS = 4096
_READ_BUFFER_BYTES = 1 << 20
# With this cosine to the vector of an empty text, a note is empty. It allows for another precision or device.
_EMPTY_NOTE_COSINE = 0.9999


def similar(embeddings: AnyPath, model: AnyPath, query: str, top: int = 10) -> list[dict[str, Any]]:
    """Find the notes whose embeddings are nearest to that of a query.

    Args:
        embeddings: A Parquet file that `embed` wrote.
        model: The model that it was written with.
        query: A text of any length, such as a complaint or a whole note.
        top: The number of notes to return.

    Returns:
        A dict with `id` and `cosine` for each note, nearest first. Empty notes are left out.

    Raises:
        UserError: The file cannot be read or was made with another model, or the query is empty.

    Example:
        >>> for match in bingli.similar("notes.parquet", "embedder", "反复头晕，血压偏高", top=3):
        ...     print(match["id"], match["cosine"])
    """
    path = require_file(Path(embeddings))
    if not query.strip():
        raise UserError("The query is empty. Give a text with --query.")
    if top < 1:
        raise UserError("--top must be at least 1.")
    folder = EmbedderFolder.find(model)
    try:
        _check_file(path, folder)
        embedder = Embedder(folder)
        targets = np.stack([embedder.embed(query, is_query=True), embedder.embed("")])
        nearest = _search(path, targets / np.linalg.norm(targets, axis=1, keepdims=True), top)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is damaged, or is not a Parquet file. Write it again with `bingli embed`.") from error
    return [{"id": note_id, "cosine": cosine} for cosine, note_id in nearest]


def _check_file(path: Path, folder: EmbedderFolder) -> None:
    if not {"id", "embedding"} <= set(pq.read_schema(path).names):
        raise UserError(f"{path} has no columns 'id' and 'embedding'. Give a file that `bingli embed` wrote.")
    description = read_description(path)
    if description is None:
        warn(f"{path} does not say which model made it. The result is meaningless unless that was this one.")
    elif description["fingerprint"] != folder.fingerprint():
        raise UserError(
            f"{path} was made with another model ({description['model']}, as it was then), so its vectors cannot be "
            "compared with this one's. Give that model, or run `bingli embed` again."
        )


def _search(path: Path, targets: NDArray[np.float32], top: int) -> list[tuple[float, Any]]:
    """Return the best (cosine, id) pairs. `targets` are the unit vectors of the query and of an empty note."""
    nearest: list[tuple[float, Any]] = []
    for ids, vectors in _read_batches(path, targets.shape[1]):
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)
        cosines, cosines_to_empty = targets @ vectors.T / norms
        rows = np.flatnonzero(cosines_to_empty < _EMPTY_NOTE_COSINE)
        best_rows = rows[np.argsort(-cosines[rows], kind="stable")[:top]]
        nearest += zip(cosines[best_rows].tolist(), ids.take(best_rows).to_pylist(), strict=True)
        nearest = heapq.nlargest(top, nearest, key=lambda match: match[0])
    return nearest


def _read_batches(path: Path, dimensions: int) -> Iterator[tuple[pa.Array, NDArray[np.float32]]]:
    # With a buffer, even a file of one huge row group is read a part at a time.
    with pq.ParquetFile(path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as file:
        for batch in file.iter_batches(_BATCH_ROWS, columns=["id", "embedding"]):
            values = batch["embedding"].flatten().to_numpy(zero_copy_only=False)
            if len(values) != len(batch) * dimensions:
                raise UserError(
                    f"The vectors in {path} do not all have the {dimensions} dimensions of this model. "
                    "Give the model that made them."
                )
            yield batch["id"], values.astype(np.float32, copy=False).reshape(-1, dimensions)
