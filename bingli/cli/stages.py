"""The commands that turn raw notes into a pretrained model, one stage each."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import bingli
from bingli.cli.flags import AS_FLAGS, Corpus, Json, Model, Out, Overwrite, Tokens
from bingli.cli.tables import format_losses
from corpus.settings import CorpusSettings
from pretrain.settings import EvaluateSettings, PretrainSettings
from runkit import job
from runkit.progress import say
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings, WordSettings


def corpus(
    inputs: Annotated[list[Path] | None, Parameter(help="Files, folders, globs or archives of notes.")] = None,
    /,
    *,
    out: Out,
    settings: Annotated[CorpusSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Clean and deduplicate raw notes into a corpus."""
    print(bingli.build_corpus(inputs or [], out, settings, overwrite=overwrite))


def dropped(
    corpus: Corpus,
    name: Annotated[
        str | None, Parameter(help="The id or FILE:LINE of a record, or of the note that it duplicates.")
    ] = None,
    /,
    *,
    reason: Annotated[
        str | None, Parameter(help="List only records dropped for this reason, as in report.json.")
    ] = None,
) -> None:
    """List the records that `corpus` dropped, with the reasons, as JSON Lines."""
    from corpus.store import find_dropped

    row = None
    for row in find_dropped(corpus, name, reason):
        print(dumps(row, ensure_ascii=False))
    if row is None:
        say("no dropped record matches")


def words(
    corpus: Corpus,
    /,
    *,
    out: Annotated[Path, Parameter(help="Lexicon file to write, for you to review.")],
    settings: Annotated[WordSettings | None, AS_FLAGS] = None,
) -> None:
    """Find domain terms in a corpus, as a lexicon for whole-word masking."""
    from tokenization.discovery import propose_words

    print(propose_words(corpus, out, settings or WordSettings()))


def tokenize(
    corpus: Corpus,
    /,
    *,
    out: Out,
    model: Model = DEFAULT_MODEL,
    settings: Annotated[TokenizeSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Tokenize a corpus for pretraining, and mark its word boundaries."""
    print(bingli.tokenize_corpus(corpus, out, model, settings, overwrite=overwrite))


def pretrain(
    tokens: Tokens,
    /,
    *,
    out: Out,
    model: Model = DEFAULT_MODEL,
    settings: Annotated[PretrainSettings | None, AS_FLAGS] = None,
    overwrite: Overwrite = False,
) -> None:
    """Continue pretraining a masked language model, such as BERT, on your tokens."""
    folder = bingli.pretrain_mlm(tokens, out, model, settings, overwrite=overwrite)
    if job.is_main_process():
        print(folder / "model")


def evaluate(
    tokens: Tokens,
    /,
    *,
    model: Annotated[
        list[str], Parameter(help="A model, as in `pretrain`, or a snapshot or checkpoint of a run. Can be repeated.")
    ],
    settings: Annotated[EvaluateSettings | None, AS_FLAGS] = None,
    json: Json = False,
) -> None:
    """Compare the held-out loss of checkpoints on the same tokens."""
    losses = bingli.evaluate(tokens, model, settings)
    print(dumps(losses, ensure_ascii=False, indent=2) if json else format_losses(losses))
