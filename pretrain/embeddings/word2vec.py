"""The `word2vec` stage: character vectors with gensim.

gensim reaches all cores only when it reads a file itself, so the corpus is first spelled out into one, which takes
about a third more disk than the text and is removed afterwards.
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

# gensim silently drops what lies past 10,000 tokens of a line.
_LINE = 5_000
_PAPER_CHARACTERS, _PAPER_RATE, _PAPER_EPOCHS = 1.1e9, 1e-3, 5
_GENSIM_RATE = 0.025
_FEWEST_UPDATES, _MOST_EPOCHS = 5_000_000, 50


def train_word2vec(
    corpus: AnyPath, out: AnyPath, settings: Word2VecSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Train character vectors on a corpus folder, into `out/vectors.txt` and `out/vectors.kv`."""
    settings, out = settings or Word2VecSettings(), Path(out)
    documents = Corpus(Path(corpus))
    with open_stage(out, WORD2VEC, settings, {"corpus": documents.fingerprint}, overwrite) as stage:
        if stage.complete:
            return out
        spelled = stage.draft / "characters.txt"
        counts = _spell_out(documents, spelled)
        if max(counts.values()) < settings.min_count:
            raise UserError(f"No character occurs {settings.min_count} times in {corpus}. Lower --min-count.")
        total = sum(counts.values())
        epochs = settings.epochs or automatic_epochs(total)
        rate = settings.learning_rate or automatic_rate(total)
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
            model.train(corpus_file=str(spelled), total_words=total, epochs=epochs, callbacks=[_Ticker(progress)])
        spelled.unlink()
        model.wv.save_word2vec_format(str(stage.draft / "vectors.txt"))
        model.wv.save(str(stage.draft / "vectors.kv"), separately=[])
        stage.publish(epochs=epochs, learning_rate=rate, characters=total, vocabulary=len(model.wv))
        say(f"word2vec: {len(model.wv):,} vectors from {total:,} characters")
    return out


def automatic_rate(characters: int) -> float:
    """The paper's rate suits its corpus; on a thousandth of that it leaves the vectors near their random start."""
    return min(max(_PAPER_RATE * math.sqrt(_PAPER_CHARACTERS / characters), _PAPER_RATE), _GENSIM_RATE)


def automatic_epochs(characters: int) -> int:
    return min(max(math.ceil(_FEWEST_UPDATES / characters), _PAPER_EPOCHS), _MOST_EPOCHS)


def _spell_out(corpus: Corpus, path: Path) -> dict[str, int]:
    def spelled(stream: TextIO, progress: Progress) -> Iterator[str]:
        for document in corpus:
            # White space would break the text format of the vectors.
            text = "".join(document.text.split())
            stream.writelines(" ".join(text[start : start + _LINE]) + "\n" for start in range(0, len(text), _LINE))
            progress.advance()
            yield text

    with (
        path.open("w", encoding="utf-8", newline="\n") as stream,
        Progress("word2vec: reading", corpus.size) as progress,
    ):
        counts = count_characters(spelled(stream, progress))
    return {chr(point): int(counts[point]) for point in np.flatnonzero(counts)}


class _Ticker(CallbackAny2Vec):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._progress.advance()
