"""Run a recipe: check everything that is quick to check, then each stage in turn."""

from itertools import islice
from pathlib import Path

from bingli.pipeline.recipe import Recipe, load_recipe
from bingli.pipeline.report import REPORT, RESULTS, write_report
from bingli.sharing.canaries import plant_canaries
from corpus.annotations import read_annotated
from corpus.annotations.splitting import warn_about_overlap
from corpus.build import build_corpus, check_inputs
from corpus.settings import AnnotationSettings
from corpus.store import CORPUS, Corpus
from pretrain.distributed.engine import resolve_precision
from pretrain.embeddings.word2vec import WORD2VEC, train_word2vec
from pretrain.mlm import PRETRAIN, pretrain_mlm
from pretrain.modeling.loading import checked_config
from redaction.deidentifier import Deidentifier
from redaction.release.redact import redact
from redaction.settings import RedactSettings
from redaction.training.fit import fit
from redaction.training.inputs import language_of
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say
from runkit.stage import check_reusable, locked
from tagging.benchmark.settings import Labels
from tagging.evaluate import evaluate_tagger
from tagging.finetune import FINETUNE, finetune, label_inputs, read_labelled
from tokenization.build import tokenize_corpus
from tokenization.hub import find_model, resolve_length
from tokenization.lexicon import read_lexicons
from tokenization.settings import DEFAULT_MODEL
from tokenization.shards import TOKENS

CHECKPOINTS = ("base", "adapted")


def run_recipe(recipe: AnyPath, out: AnyPath, *, overwrite: bool = False) -> Path:
    """Run a recipe file, or a shipped recipe by name, into `out`. Finished stages are skipped."""
    return run_stages(load_recipe(recipe), Path(out), overwrite)


def run_stages(recipe: Recipe, out: Path, overwrite: bool) -> Path:
    _check_inputs(recipe)
    _check_folders(recipe, out, overwrite)
    with locked(out):
        corpus = build_corpus(recipe.notes, out / "corpus", recipe.corpus_without_benchmark(), overwrite=overwrite)
        if recipe.canaries:
            corpus = plant_canaries(corpus, out / "planted", recipe.canaries, recipe.seed, overwrite)
        if recipe.surrogates:
            corpus = _with_surrogates(recipe, corpus, out, overwrite)
        tokens = tokenize_corpus(corpus, out / "tokens", recipe.model, recipe.tokenize, overwrite=overwrite)
        train_word2vec(corpus, out / "word2vec", recipe.with_shared(recipe.word2vec), overwrite=overwrite)
        pretrain_mlm(tokens, out / "pretrain", recipe.model, recipe.with_shared(recipe.pretrain), overwrite=overwrite)
        scores = {}
        if labels := recipe.labels:
            for name, model in zip(CHECKPOINTS, (recipe.model, str(out / "pretrain" / "model")), strict=True):
                say(f"the {name} checkpoint")
                tagger, settings = out / "taggers" / name, recipe.with_shared(recipe.finetune)
                finetune(labels.train, labels.dev, tagger, model, settings, overwrite=overwrite)
                scores[name] = {
                    test: evaluate_tagger(tagger, path, out / "scores" / name / test, settings)
                    for test, path in labels.tests().items()
                }
        write_report(recipe, out, scores)
    return out


def _with_surrogates(recipe: Recipe, corpus: Path, out: Path, overwrite: bool) -> Path:
    folder = recipe.surrogates if isinstance(recipe.surrogates, Path) else None
    if recipe.surrogates is True:
        labels, settings = recipe.labels, recipe.with_shared(recipe.fit)
        reading = recipe.finetune.model_dump(include=set(AnnotationSettings.model_fields), exclude_unset=True)
        language = language_of(list(islice(Corpus(corpus), 200))) if settings.language == "auto" else settings.language
        # A model that the recipe names may be the only one on this machine.
        model = settings.model or (None if recipe.model == DEFAULT_MODEL else recipe.model)
        settings = settings.model_copy(update=reading | {"language": language, "model": model})
        train, dev = (labels.train, labels.dev) if labels else (None, None)
        folder = fit(out / "deidentifier", train, dev, settings, overwrite=overwrite)
    rewriting = RedactSettings(mode="surrogate", key_file=recipe.key_file or out / "surrogates.key")
    return redact([corpus], out / "surrogates", folder, rewriting, overwrite=overwrite)


def _check_inputs(recipe: Recipe) -> None:
    if isinstance(recipe.surrogates, Path):
        Deidentifier.load(recipe.surrogates)
    check_inputs(recipe.notes, recipe.corpus)
    read_lexicons(recipe.tokenize.lexicon)
    if recipe.labels:
        _check_labels(recipe.labels, recipe.finetune)
    base = find_model(recipe.model)
    pretraining, finetuning = recipe.with_shared(recipe.pretrain), recipe.with_shared(recipe.finetune)
    for settings in (pretraining, finetuning):
        checked_config(base, settings)
        resolve_precision(settings.precision)
    for max_length in (recipe.tokenize.max_length, finetuning.max_length):
        resolve_length(max_length, base)
    if recipe.labels and pretraining.layers and pretraining.layers < checked_config(base, finetuning).num_hidden_layers:
        raise UserError(
            "The recipe pretrains fewer layers than it fine-tunes, so base and adapted would differ in size. "
            "Set 'layers' once, at the top of the recipe."
        )


def _check_labels(labels: Labels, reading: AnnotationSettings) -> None:
    train = read_labelled(labels.train, reading)
    read_labelled(labels.dev, reading)
    for name, path in labels.tests().items():
        warn_about_overlap(train, read_annotated(path, reading), name)


def _check_folders(recipe: Recipe, out: Path, overwrite: bool) -> None:
    """A late stage that would refuse its folder does so now, not after hours of pretraining."""
    for name in (REPORT, RESULTS):
        if (out / name).exists() and not (out / "corpus").exists():
            raise UserError(f"{out / name} exists and `bingli run` did not write it. Move it, or name another --out.")
    check_reusable(out / "corpus", CORPUS, recipe.corpus, {}, overwrite)
    tokens = check_reusable(out / "tokens", TOKENS, recipe.tokenize, {}, overwrite) or {}
    source = "../surrogates" if recipe.surrogates else "../planted" if recipe.canaries else "../corpus"
    if tokens.get("resolved", {}).get("corpus", source) != source and not overwrite:
        raise UserError(
            f"{out} was run with other 'surrogates' or 'canaries'. Pass --overwrite, or name another --out."
        )
    check_reusable(out / "word2vec", WORD2VEC, recipe.with_shared(recipe.word2vec), {}, overwrite)
    check_reusable(out / "pretrain", PRETRAIN, recipe.with_shared(recipe.pretrain), {}, overwrite)
    if labels := recipe.labels:
        inputs = label_inputs(read_labelled(labels.train, recipe.finetune), read_labelled(labels.dev, recipe.finetune))
        for name in CHECKPOINTS:
            check_reusable(out / "taggers" / name, FINETUNE, recipe.with_shared(recipe.finetune), inputs, overwrite)
