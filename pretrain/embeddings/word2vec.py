"""The `word2vec` stage: train character vectors with gensim.

gensim uses all cores only when it reads a file itself. The corpus is therefore first written to a temporary file, with
spaces between the characters. That file is about a third larger than the text.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from corpus.characters import count_characters
from corpus.store import Corpus
from pretrain.settings import Word2VecSettings
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.manifest import StageKind
from runkit.parallel import usable_cores
from runkit.progress import Progress, say
from runkit.stage import open_stage

WORD2VEC = StageKind("word2vec", format_version=1, outputs=("vectors.txt", "vectors.kv"))

# gensim silently ignores everything after the first 10,000 tokens of a line.
_MAX_LINE_LENGTH = 5_000
# The corpus size and the settings of the paper that the defaults follow.
_PAPER_CHARACTERS = 1.1e9
_PAPER_RATE = 1e-3
_PAPER_EPOCHS = 5
_GENSIM_RATE = 0.025
_MIN_TRAINED_CHARACTERS = 5_000_000
_MAX_EPOCHS = 50


def train_word2vec(
    corpus: AnyPath, out: AnyPath, settings: Word2VecSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Train Word2Vec character vectors on a corpus.

    Args:
        corpus: A folder that `build_corpus` wrote.
        out: The output folder.
        settings: The vector size, the window and the other flags of `bingli word2vec`.
        overwrite: Replace vectors in `out` that were trained on other inputs or with other settings.

    Returns:
        `out`, which holds `vectors.txt` (the word2vec text format) and `vectors.kv` (gensim's `KeyedVectors`).

    Example:
        >>> out = bingli.train_word2vec("corpus", "vectors", bingli.Word2VecSettings(dimensions=200))
        >>> vectors = gensim.models.KeyedVectors.load_word2vec_format(out / "vectors.txt")
    """
    settings = settings or Word2VecSettings()
    out = Path(out)
    documents = Corpus(Path(corpus))
    with open_stage(out, WORD2VEC, settings, {"corpus": documents.fingerprint}, overwrite) as stage:
        if stage.complete:
            return out
        training_file = stage.draft / "characters.txt"
        counts = _write_training_file(documents, training_file)
        if max(counts.values()) < settings.min_count:
            raise UserError(f"No character occurs {settings.min_count} times in {corpus}. Lower --min-count.")
        total = sum(counts.values())
        epochs = settings.epochs or default_epochs(total)
        rate = settings.learning_rate or default_learning_rate(total)
        model = Word2Vec(
            vector_size=settings.dimensions,
            window=settings.window,
            min_count=settings.min_count,
            sg=settings.skip_gram,
            alpha=rate,
            min_alpha=min(1e-4, rate / 10),
            seed=settings.seed,
            workers=settings.workers or usable_cores(),
        )
        model.build_vocab_from_freq(counts)
        with Progress("word2vec", epochs) as progress:
            model.train(
                corpus_file=str(training_file),
                total_words=total,
                epochs=epochs,
                callbacks=[_ProgressCallback(progress)],
            )
        training_file.unlink()
        model.wv.save_word2vec_format(str(stage.draft / "vectors.txt"))
        model.wv.save(str(stage.draft / "vectors.kv"), separately=[])
        stage.publish(epochs=epochs, learning_rate=rate, characters=total, vocabulary=len(model.wv))
        say(f"word2vec: {len(model.wv):,} vectors from {total:,} characters")
    return out


def default_learning_rate(characters: int) -> float:
    """Return a learning rate that rises from the paper's to gensim's default as the corpus gets smaller.

    On a thousandth of the paper's corpus, the paper's rate leaves the vectors near their random start.
    """
    scaled = _PAPER_RATE * math.sqrt(_PAPER_CHARACTERS / characters)
    return min(max(scaled, _PAPER_RATE), _GENSIM_RATE)


def default_epochs(characters: int) -> int:
    """Return the paper's number of epochs, or more for a very small corpus."""
    needed = math.ceil(_MIN_TRAINED_CHARACTERS / characters)
    return min(max(needed, _PAPER_EPOCHS), _MAX_EPOCHS)


def _write_training_file(corpus: Corpus, path: Path) -> dict[str, int]:
    """Write the corpus with spaces between its characters, and return each character's count."""

    def write_and_yield(stream: TextIO, progress: Progress) -> Iterator[str]:
        for document in corpus:
            # White space would break the text format of the vectors.
            text = "".join(document.text.split())
            for start in range(0, len(text), _MAX_LINE_LENGTH):
                stream.write(" ".join(text[start : start + _MAX_LINE_LENGTH]) + "\n")
            progress.advance()
            yield text

    with (
        path.open("w", encoding="utf-8", newline="\n") as stream,
        Progress("word2vec: reading", corpus.size) as progress,
    ):
        counts = count_characters(write_and_yield(stream, progress))
    return {chr(code_point): int(counts[code_point]) for code_point in np.flatnonzero(counts)}


class _ProgressCallback(CallbackAny2Vec):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._progress.advance()
