"""Turn a hospital's notes into its own language models, and score them on de-identification.

The names in `__all__` are the public API. Everything else, in this package and beside it, is internal.
Each name is imported on first use, so importing bingli is instant.
"""

import sys

if sys.argv[:1] == ["-m"] and not sys.flags.safe_path and "bingli" in sys.orig_argv[-len(sys.argv) :][:1]:
    # `python -m bingli` has put the user's folder first, where a tokenize.py or a random.py may lie.
    del sys.path[0]

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bingli._imports import pin_own_packages, prepare_for_torch

if TYPE_CHECKING:
    from bingli.pipeline.benchmark import benchmark
    from bingli.pipeline.predict import predict
    from bingli.pipeline.runner import run_recipe
    from bingli.sharing.audit import audit
    from bingli.sharing.export import export
    from bingli.sharing.settings import AuditSettings
    from corpus.annotations.convert import convert
    from corpus.build import build_corpus
    from corpus.document import Span
    from corpus.settings import ConvertSettings, CorpusSettings
    from pretrain.embeddings.word2vec import train_word2vec
    from pretrain.mlm import pretrain_mlm
    from pretrain.settings import PretrainSettings, Word2VecSettings
    from redaction.deidentifier import Deidentifier
    from redaction.release.redact import redact
    from redaction.settings import FitSettings, RedactSettings, RewriteSettings
    from redaction.training.fit import fit
    from runkit.errors import Interrupted, UserError
    from tagging.benchmark.settings import BenchmarkSettings
    from tagging.finetune import finetune
    from tagging.scores.files import score
    from tagging.settings import FinetuneSettings, PredictSettings, ScoreSettings
    from tagging.tagger import Tagger
    from tokenization.build import tokenize_corpus
    from tokenization.settings import TokenizeSettings

__all__ = [
    "AuditSettings",
    "BenchmarkSettings",
    "ConvertSettings",
    "CorpusSettings",
    "Deidentifier",
    "FinetuneSettings",
    "FitSettings",
    "Interrupted",
    "PredictSettings",
    "PretrainSettings",
    "RedactSettings",
    "RewriteSettings",
    "ScoreSettings",
    "Span",
    "Tagger",
    "TokenizeSettings",
    "UserError",
    "Word2VecSettings",
    "audit",
    "benchmark",
    "build_corpus",
    "convert",
    "export",
    "finetune",
    "fit",
    "predict",
    "pretrain_mlm",
    "redact",
    "run_recipe",
    "score",
    "tokenize_corpus",
    "train_word2vec",
]

_HOMES = {
    "AuditSettings": "bingli.sharing.settings",
    "BenchmarkSettings": "tagging.benchmark.settings",
    "ConvertSettings": "corpus.settings",
    "CorpusSettings": "corpus.settings",
    "Deidentifier": "redaction.deidentifier",
    "FinetuneSettings": "tagging.settings",
    "FitSettings": "redaction.settings",
    "Interrupted": "runkit.errors",
    "PredictSettings": "tagging.settings",
    "PretrainSettings": "pretrain.settings",
    "RedactSettings": "redaction.settings",
    "RewriteSettings": "redaction.settings",
    "ScoreSettings": "tagging.settings",
    "Span": "corpus.document",
    "Tagger": "tagging.tagger",
    "TokenizeSettings": "tokenization.settings",
    "UserError": "runkit.errors",
    "Word2VecSettings": "pretrain.settings",
    "audit": "bingli.sharing.audit",
    "benchmark": "bingli.pipeline.benchmark",
    "build_corpus": "corpus.build",
    "convert": "corpus.annotations.convert",
    "export": "bingli.sharing.export",
    "finetune": "tagging.finetune",
    "fit": "redaction.training.fit",
    "predict": "bingli.pipeline.predict",
    "pretrain_mlm": "pretrain.mlm",
    "redact": "redaction.release.redact",
    "run_recipe": "bingli.pipeline.runner",
    "score": "tagging.scores.files",
    "tokenize_corpus": "tokenization.build",
    "train_word2vec": "pretrain.embeddings.word2vec",
}

pin_own_packages()
prepare_for_torch()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bingli' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
