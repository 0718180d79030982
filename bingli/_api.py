"""The public API, as one list of imports.

Type checkers and editors read this file. It is never run: `bingli/__init__.py` parses it, and imports each name on
first use. `import X as X` is how a type checker is told that a name is exported.
"""

from bingli.pipeline.benchmark import benchmark as benchmark
from bingli.pipeline.predict import predict as predict
from bingli.pipeline.runner import run_recipe as run_recipe
from bingli.sharing.audit import audit as audit
from bingli.sharing.export import export as export
from bingli.sharing.settings import AuditSettings as AuditSettings
from corpus.annotations.convert import convert as convert
from corpus.build import build_corpus as build_corpus
from corpus.document import Span as Span
from corpus.settings import ConvertSettings as ConvertSettings
from corpus.settings import CorpusSettings as CorpusSettings
from pretrain.embeddings.embed import embed as embed
from pretrain.embeddings.embedder import Embedder as Embedder
from pretrain.embeddings.neighbours import neighbours as neighbours
from pretrain.embeddings.retrieval import evaluate_retrieval as evaluate_retrieval
from pretrain.embeddings.search import similar as similar
from pretrain.embeddings.settings import EmbedderSettings as EmbedderSettings
from pretrain.embeddings.settings import EmbedSettings as EmbedSettings
from pretrain.embeddings.settings import RetrievalSettings as RetrievalSettings
from pretrain.embeddings.train import train_embedder as train_embedder
from pretrain.embeddings.word2vec import train_word2vec as train_word2vec
from pretrain.evaluate import evaluate as evaluate
from pretrain.mlm import pretrain_mlm as pretrain_mlm
from pretrain.settings import EvaluateSettings as EvaluateSettings
from pretrain.settings import PretrainSettings as PretrainSettings
from pretrain.settings import Word2VecSettings as Word2VecSettings
from redaction.deidentifier import Deidentifier as Deidentifier
from redaction.release.redact import redact as redact
from redaction.settings import DistillSettings as DistillSettings
from redaction.settings import FitSettings as FitSettings
from redaction.settings import RedactSettings as RedactSettings
from redaction.settings import RewriteSettings as RewriteSettings
from redaction.training.distill import distill as distill
from redaction.training.fit import fit as fit
from runkit.errors import Interrupted as Interrupted
from runkit.errors import UserError as UserError
from tagging.benchmark.settings import BenchmarkSettings as BenchmarkSettings
from tagging.finetune import finetune as finetune
from tagging.scores.files import score as score
from tagging.settings import FinetuneSettings as FinetuneSettings
from tagging.settings import PredictSettings as PredictSettings
from tagging.settings import ScoreSettings as ScoreSettings
from tagging.tagger import Tagger as Tagger
from tokenization.build import tokenize_corpus as tokenize_corpus
from tokenization.dataset import load_tokens as load_tokens
from tokenization.settings import TokenizeSettings as TokenizeSettings
