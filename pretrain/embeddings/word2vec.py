"""The `word2vec` stage: train character or word vectors with gensim.

gensim uses all cores only when it reads a file itself. The corpus is therefore first written to a temporary file, with
spaces between the units. That file is about a third larger than the text.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from corpus.store import Corpus
from pretrain.embeddings.units import Splitter, split_characters, word_splitter
from pretrain.lineage import FROM_SCRATCH, LINEAGE_FILE, Lineage, TrainingRun, lineage_of_vectors
from pretrain.settings import Word2VecSettings
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint
from runkit.manifest import StageKind, open_finished
from runkit.parallel import usable_cores
from runkit.progress import Progress, say
from runkit.stage import check_inputs_survive, open_stage
from tokenization.lexicon import read_lexicons
from tokenization.segmenters import dictionary_fingerprint, read_user_dictionary

WORD2VEC = StageKind("word2vec", format_version=1, outputs=("vectors.txt", "vectors.kv", LINEAGE_FILE))

# gensim silently ignores everything after the first 10,000 tokens of a line.
_MAX_LINE_LENGTH = 5_000
# The corpus size and the settings of the paper that the defaults follow.
_PAPER_CHARACTERS = 1.1e9
_PAPER_RATE = 1e-3
_PAPER_EPOCHS = 5
_GENSIM_RATE = 0.025
# With fewer updates than this, the vectors of rare units all point the same way.
_MIN_TRAINED_UNITS = {"character": 5_000_000, "word": 20_000_000}
_MAX_EPOCHS = 50


def train_word2vec(
    corpus: AnyPath, out: AnyPath, settings: Word2VecSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Train Word2Vec vectors for the characters or the words of a corpus.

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
    earlier = _open_earlier(settings, out)
    terms = read_lexicons(settings.lexicon)
    inputs = {
        "corpus": documents.fingerprint,
        "earlier vectors": earlier.fingerprint if earlier else "",
        "lexicon": dictionary_fingerprint("\n".join(terms)),
        "jieba dictionary": dictionary_fingerprint(read_user_dictionary(settings)),
    }
    with open_stage(out, WORD2VEC, settings, inputs, overwrite) as stage:
        if stage.complete:
            return out
        training_file = stage.draft / "units.txt"
        split = split_characters if settings.unit == "character" else word_splitter(documents, terms, settings)
        counts = _write_training_file(documents, split, training_file)
        if max(counts.values(), default=0) < settings.min_count:
            raise UserError(f"No {settings.unit} occurs {settings.min_count} times in {corpus}. Lower --min-count.")
        total = sum(counts.values())
        # The rate is that of one run on all the text so far.
        total_so_far = total + (earlier.characters if earlier else 0)
        epochs = settings.epochs or default_epochs(total_so_far, settings.unit)
        rate = settings.learning_rate or default_learning_rate(total_so_far)
        vectors = _train(training_file, counts, epochs, rate, settings, earlier.vectors if earlier else None)
        training_file.unlink()

        vectors.save_word2vec_format(str(stage.draft / "vectors.txt"))
        vectors.save(str(stage.draft / "vectors.kv"), separately=[])
        _lineage(documents, epochs * total, earlier).save(stage.draft)
        stage.publish(
            epochs=epochs, learning_rate=rate, characters=total, characters_so_far=total_so_far, vocabulary=len(vectors)
        )
        say(f"word2vec: {len(vectors):,} vectors from {total:,} {settings.unit}s")
    return out


@dataclass(frozen=True)
class EarlierVectors:
    """The output of the run that --after names."""

    vectors: KeyedVectors
    fingerprint: str
    # The size of all the text that they have been trained on.
    characters: int
    lineage: Lineage

    @classmethod
    def open(cls, folder: Path, settings: Word2VecSettings) -> Self:
        manifest = open_finished(folder, WORD2VEC)
        resolved, unit = manifest["resolved"], manifest["settings"].get("unit", "character")
        if unit != settings.unit:
            raise UserError(f"The vectors in {folder} are for {unit}s. Pass --unit {unit} to continue from them.")
        path = folder / "vectors.txt"
        vectors = KeyedVectors.load_word2vec_format(str(path))
        if vectors.vector_size != settings.dimensions:
            raise UserError(
                f"The vectors in {folder} have {vectors.vector_size} dimensions. "
                f"Pass --dimensions {vectors.vector_size} to continue from them."
            )
        characters = resolved.get("characters_so_far", resolved["characters"])
        return cls(vectors, fingerprint([path]), characters, lineage_of_vectors(path))


def _open_earlier(settings: Word2VecSettings, out: Path) -> EarlierVectors | None:
    if settings.after is None:
        return None
    check_inputs_survive([settings.after], out, WORD2VEC)
    return EarlierVectors.open(settings.after, settings)


def _train(
    training_file: Path,
    counts: dict[str, int],
    epochs: int,
    rate: float,
    settings: Word2VecSettings,
    earlier: KeyedVectors | None,
) -> KeyedVectors:
    """Train on the file. An `earlier` vector is kept as it is if its unit does not occur there."""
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
    earlier_keys = earlier.index_to_key if earlier else []
    model.build_vocab_from_freq(counts | {key: max(counts.get(key, 0), settings.min_count) for key in earlier_keys})
    train = partial(model.train, corpus_file=str(training_file), total_words=sum(counts.values()))

    if earlier:
        rows = [model.wv.key_to_index[key] for key in earlier_keys]
        model.wv.vectors[rows] = earlier.vectors
        # The output layer is not stored. Learning it first, with these vectors frozen, keeps them from being scrambled.
        model.wv.vectors_lockf = np.ones(len(model.wv), np.float32)
        model.wv.vectors_lockf[rows] = 0
        with Progress("word2vec: restoring the output layer", epochs) as progress:
            train(epochs=epochs, callbacks=[_ProgressCallback(progress)])
        model.wv.vectors_lockf[rows] = 1

    with Progress("word2vec", epochs) as progress:
        train(epochs=epochs, callbacks=[_ProgressCallback(progress)])
    return model.wv


def _lineage(documents: Corpus, characters_seen: int, earlier: EarlierVectors | None) -> Lineage:
    run = TrainingRun(
        stage="word2vec",
        corpus_fingerprint=documents.fingerprint,
        surrogates=bool(documents.surrogate_key),
        tokens_seen=characters_seen,
    )
    return (earlier.lineage if earlier else Lineage(base_model=FROM_SCRATCH)).followed_by(run)


def default_learning_rate(characters: int) -> float:
    """Return a learning rate that rises from the paper's to gensim's default as the corpus gets smaller.

    On a thousandth of the paper's corpus, the paper's rate leaves the vectors near their random start.
    """
    scaled = _PAPER_RATE * math.sqrt(_PAPER_CHARACTERS / characters)
    return min(max(scaled, _PAPER_RATE), _GENSIM_RATE)


def default_epochs(num_units: int, unit: str = "character") -> int:
    """Return the paper's number of epochs, or more for a very small corpus."""
    needed = math.ceil(_MIN_TRAINED_UNITS[unit] / num_units)
    return min(max(needed, _PAPER_EPOCHS), _MAX_EPOCHS)


def _write_training_file(corpus: Corpus, split: Splitter, path: Path) -> dict[str, int]:
    """Write the corpus with spaces between its units. Return each unit's count, in alphabetical order."""
    counts = Counter[str]()
    with (
        path.open("w", encoding="utf-8", newline="\n") as stream,
        Progress("word2vec: reading", corpus.size) as progress,
    ):
        for document in corpus:
            units = split(document.text)
            counts.update(units)
            for start in range(0, len(units), _MAX_LINE_LENGTH):
                stream.write(" ".join(units[start : start + _MAX_LINE_LENGTH]) + "\n")
            progress.advance()
    return dict(sorted(counts.items()))


class _ProgressCallback(CallbackAny2Vec):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._progress.advance()
