"""Check a recipe before its first stage, so that a mistake does not appear after hours of pretraining."""

from pathlib import Path

from bingli.pipeline.comparison import BENCHMARK_FOLDER, checkpoint_names, comparison_recipe
from bingli.pipeline.recipe import Recipe
from bingli.pipeline.report import PAGES, RESULTS_FILE
from corpus.annotations import read_annotated
from corpus.annotations.labels import LabelMap
from corpus.annotations.splitting import warn_about_overlap
from corpus.build import check_inputs
from corpus.settings import AnnotationSettings
from corpus.store import CORPUS
from pretrain.distributed.launcher_settings import find_deepspeed_config
from pretrain.distributed.precision import resolve_precision
from pretrain.embeddings.word2vec import WORD2VEC
from pretrain.modeling.loading import load_config
from pretrain.runs import PRETRAIN
from redaction.deidentifier import Deidentifier
from runkit.errors import UserError
from runkit.manifest import read_manifest
from runkit.stage import check_reusable
from tagging.benchmark.grid import plan_models
from tagging.benchmark.run import BENCHMARK
from tagging.benchmark.settings import Labels
from tagging.finetune import FINETUNE, label_fingerprints, read_labelled
from tokenization.hub import find_model, resolve_length
from tokenization.lexicon import read_lexicons
from tokenization.shards import TOKENS


def check_recipe_inputs(recipe: Recipe) -> None:
    """Raise `UserError` if a file or model that the recipe names cannot be used. What is loaded here is discarded."""
    if isinstance(recipe.surrogates, Path):
        Deidentifier.load(recipe.surrogates)
    check_inputs(recipe.notes, recipe.corpus)
    read_lexicons(recipe.tokenize.lexicon)
    if recipe.labels:
        _check_labels(recipe.labels, recipe.finetune)
    _check_model(recipe)
    find_deepspeed_config(recipe.pretrain)
    if recipe.has_test_sets:
        _check_benchmark(recipe)


def _check_labels(labels: Labels, settings: AnnotationSettings) -> None:
    train = read_labelled(labels.train, settings)
    read_labelled(labels.dev, settings)
    for name, path in labels.tests().items():
        warn_about_overlap(train, read_annotated(path, settings), name)


def _check_benchmark(recipe: Recipe) -> None:
    benchmark = comparison_recipe(recipe, Path(), is_trained=False)
    LabelMap.load(benchmark.coarse)
    for row in plan_models(benchmark):
        if row.failure:
            raise UserError(f"The benchmark's model {row.name} cannot be trained: {row.failure}")


def _check_model(recipe: Recipe) -> None:
    model = find_model(recipe.model)
    pretraining = recipe.with_top_level(recipe.pretrain)
    finetuning = recipe.with_top_level(recipe.finetune)
    for settings in (pretraining, finetuning):
        load_config(model, settings)
        resolve_precision(settings.precision)
    for max_length in (recipe.tokenize.max_length, finetuning.max_length):
        resolve_length(max_length, model)

    finetuned_layers = load_config(model, finetuning).num_hidden_layers
    if recipe.labels and pretraining.layers and pretraining.layers < finetuned_layers:
        raise UserError(
            "The recipe pretrains fewer layers than it fine-tunes, so the base and adapted models would differ in "
            "size. Set 'layers' once, at the top of the recipe."
        )


def check_output_folders(recipe: Recipe, out: Path, overwrite: bool) -> None:
    """Raise `UserError` if a stage would refuse the folder that an earlier run left in `out`."""
    for name in (*PAGES.values(), RESULTS_FILE):
        if (out / name).exists() and not (out / "corpus").exists():
            raise UserError(f"{out / name} exists and `bingli run` did not write it. Move it, or choose another --out.")
    check_reusable(out / "corpus", CORPUS, recipe.corpus, inputs={}, overwrite=overwrite)

    tokens_manifest = check_reusable(out / "tokens", TOKENS, recipe.tokenize, inputs={}, overwrite=overwrite) or {}
    earlier_corpus = tokens_manifest.get("resolved", {}).get("corpus")
    if earlier_corpus and earlier_corpus != f"../{_training_corpus_name(recipe)}" and not overwrite:
        raise UserError(
            f"{out} was run with other 'surrogates' or 'canaries'. Pass --overwrite, or choose another --out."
        )

    check_reusable(out / "word2vec", WORD2VEC, recipe.with_top_level(recipe.word2vec), inputs={}, overwrite=overwrite)
    check_reusable(out / "pretrain", PRETRAIN, recipe.with_top_level(recipe.pretrain), inputs={}, overwrite=overwrite)
    if recipe.labels:
        train = read_labelled(recipe.labels.train, recipe.finetune)
        dev = read_labelled(recipe.labels.dev, recipe.finetune)
        inputs = label_fingerprints(train, dev)
        for name in ("base", "adapted"):
            check_reusable(out / "taggers" / name, FINETUNE, recipe.with_top_level(recipe.finetune), inputs, overwrite)
    if recipe.has_test_sets and not overwrite:
        _check_benchmark_folder(recipe, out / BENCHMARK_FOLDER)


def _check_benchmark_folder(recipe: Recipe, folder: Path) -> None:
    """Refuse to replace the report of a benchmark that compares other models, such as one that the user ran."""
    manifest = read_manifest(folder, BENCHMARK)
    if manifest and tuple(entry["name"] for entry in manifest["settings"]["models"][:2]) != checkpoint_names(recipe):
        raise UserError(f"{folder} holds another benchmark. Move it, or pass --overwrite to replace its report.")


def _training_corpus_name(recipe: Recipe) -> str:
    """Return the folder in `out` that the `tokenize` stage reads."""
    if recipe.surrogates:
        return "surrogates"
    # Canaries are synthetic records that are planted in the corpus, so that `audit` can test for memorisation.
    return "planted" if recipe.canaries else "corpus"
