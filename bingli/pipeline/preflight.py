"""Check a recipe before its first stage, so that a mistake does not appear after hours of pretraining."""

from pathlib import Path

from bingli.pipeline.comparison import BENCHMARK_FOLDER, checkpoint_names, comparison_recipe
from bingli.pipeline.recipe import Recipe
from bingli.pipeline.report import PAGES, RESULTS_FILE
from corpus.annotations import read_annotated
from corpus.annotations.labels import LabelMap
from corpus.annotations.splitting import warn_about_overlap
from corpus.inputs import CorpusInputs
from corpus.settings import AnnotationSettings
from corpus.store import CORPUS
from pretrain.ancestry import history_of
from pretrain.distributed.launcher_settings import find_deepspeed_config
from pretrain.distributed.precision import resolve_precision
from pretrain.embeddings.folder import EmbedderFolder
from pretrain.embeddings.settings import EmbedderSettings
from pretrain.embeddings.tasks import read_pair_file
from pretrain.embeddings.train import EMBEDDER, EmbedderBase
from pretrain.embeddings.word2vec import WORD2VEC, EarlierVectors
from pretrain.modeling.loading import load_config
from pretrain.runs import PRETRAIN
from pretrain.training.inputs import check_has_mask_token, open_other_tokens
from redaction.anonymization.keys import SecretKey
from redaction.deidentifier import Deidentifier
from redaction.training.data import TrainingData
from redaction.training.detectors import check_models, create_plugins
from redaction.training.fit import FIT, check_settings
from redaction.training.inputs import FitInputs
from runkit.errors import UserError
from runkit.manifest import StageKind, read_manifest
from runkit.stage import check_inputs_survive, check_no_foreign_files, check_reusable
from tagging.benchmark.grid import plan_models
from tagging.benchmark.run import BENCHMARK
from tagging.benchmark.settings import Labels
from tagging.finetune import FINETUNE, label_fingerprints, read_labelled
from tokenization.hub import find_model, resolve_length
from tokenization.lexicon import read_lexicons
from tokenization.segmenters import read_user_dictionary
from tokenization.shards import TOKENS
from tokenization.vocabulary import load_patched_tokenizer


def check_recipe_inputs(recipe: Recipe) -> None:
    """Raise `UserError` if a file or model that the recipe names cannot be used. What is loaded here is discarded."""
    _check_surrogates(recipe)
    CorpusInputs.open(recipe.notes, recipe.corpus_without_benchmark() if recipe.after else recipe.corpus)
    for settings in (recipe.tokenize, recipe.word2vec):
        read_lexicons(settings.lexicon)
        read_user_dictionary(settings)
    if recipe.word2vec.after:
        EarlierVectors.open(recipe.word2vec.after, recipe.word2vec)
    if recipe.labels:
        _check_labels(recipe.labels, recipe.finetune)
    _check_model(recipe)
    _check_tokenizer(recipe)
    find_deepspeed_config(recipe.pretrain)
    if recipe.embedder:
        _check_embedder(recipe, recipe.with_top_level(recipe.embedder))
    if recipe.has_test_sets:
        _check_benchmark(recipe)


def _check_surrogates(recipe: Recipe) -> None:
    if recipe.surrogates and recipe.key_file and recipe.key_file.exists():
        SecretKey(recipe.key_file)
    if isinstance(recipe.surrogates, Path):
        Deidentifier.load(recipe.surrogates)
    elif recipe.surrogates is True:
        settings = recipe.fit_settings()
        check_settings(settings)
        create_plugins(settings)
        train, dev = (recipe.labels.train, recipe.labels.dev) if recipe.labels else (None, None)
        inputs = FitInputs.read(train, dev, settings)
        # The default model depends on the language, which only the corpus may tell.
        if settings.model or settings.language != "auto":
            check_models(TrainingData(settings, inputs.language, inputs.train, inputs.carrier))


def _check_embedder(recipe: Recipe, settings: EmbedderSettings) -> None:
    EmbedderBase.open(recipe.start_model, settings)
    pretrained_layers = recipe.with_top_level(recipe.pretrain).layers
    if pretrained_layers and (settings.layers or 0) > pretrained_layers:
        raise UserError("The recipe's embedder has more layers than its pretraining. Lower 'embedder.layers'.")
    if recipe.retrieval.pairs:
        read_pair_file(recipe.retrieval.pairs, recipe.retrieval)
    for model in recipe.retrieval.models:
        EmbedderFolder.find(model)


def _check_tokenizer(recipe: Recipe) -> None:
    model = find_model(recipe.start_model)
    tokenizer = load_patched_tokenizer(model.path)
    check_has_mask_token(tokenizer, model.name)
    open_other_tokens(recipe.pretrain, tokenizer, resolve_length(recipe.tokenize.max_length, model))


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
    model = find_model(recipe.start_model)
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
    _check_inputs_survive(recipe, out)
    for folder, kind in _stage_folders(recipe, out).items():
        check_no_foreign_files(folder, kind)
    for name in (*PAGES.values(), RESULTS_FILE):
        if (out / name).exists() and not (out / "corpus").exists():
            raise UserError(f"{out / name} exists and `bingli run` did not write it. Move it, or choose another --out.")
    check_reusable(out / "corpus", CORPUS, recipe.corpus, inputs={}, overwrite=overwrite)

    tokens_manifest = check_reusable(out / "tokens", TOKENS, recipe.tokenize, inputs={}, overwrite=overwrite) or {}
    earlier_corpus = tokens_manifest.get("resolved", {}).get("corpus")
    if earlier_corpus and earlier_corpus != f"../{recipe.training_corpus_name}" and not overwrite:
        raise UserError(
            f"{out} was run with other 'surrogates' or 'canaries'. Pass --overwrite, or choose another --out."
        )

    check_reusable(out / "word2vec", WORD2VEC, recipe.with_top_level(recipe.word2vec), inputs={}, overwrite=overwrite)
    check_reusable(out / "pretrain", PRETRAIN, recipe.with_top_level(recipe.pretrain), inputs={}, overwrite=overwrite)
    if recipe.embedder:
        embedder_settings = recipe.with_top_level(recipe.embedder)
        check_reusable(out / "embedder", EMBEDDER, embedder_settings, inputs={}, overwrite=overwrite)
    if recipe.labels:
        train = read_labelled(recipe.labels.train, recipe.finetune)
        dev = read_labelled(recipe.labels.dev, recipe.finetune)
        inputs = label_fingerprints(train, dev)
        for name in ("base", "adapted"):
            check_reusable(out / "taggers" / name, FINETUNE, recipe.with_top_level(recipe.finetune), inputs, overwrite)
    if recipe.has_test_sets and not overwrite:
        _check_benchmark_folder(recipe, out / BENCHMARK_FOLDER)


def _stage_folders(recipe: Recipe, out: Path) -> dict[Path, StageKind]:
    """Return the folders whose contents the recipe's stages would replace."""
    folders = {out / "corpus": CORPUS, out / "tokens": TOKENS, out / "word2vec": WORD2VEC, out / "pretrain": PRETRAIN}
    folders |= dict.fromkeys(recipe.share_folders(out).values(), PRETRAIN)
    if recipe.canaries:
        folders[out / "planted"] = CORPUS
    if recipe.surrogates:
        folders[out / "surrogates"] = CORPUS
    if recipe.surrogates is True:
        folders[out / "deidentifier"] = FIT
    if recipe.embedder:
        folders[out / "embedder"] = EMBEDDER
    if recipe.labels:
        folders |= {out / "taggers" / name: FINETUNE for name in ("base", "adapted")}
    return folders


def _check_inputs_survive(recipe: Recipe, out: Path) -> None:
    """Refuse to replace an input, or the notes that an audit of the starting model would need."""
    model = find_model(recipe.start_model)
    if any(model.path.resolve().is_relative_to(folder.resolve()) for folder in _stage_folders(recipe, out)):
        raise UserError(
            f"The run starts from a model in {out}, and would replace it. To continue from that model, write "
            f"'after: {out}' in the recipe and choose another --out."
        )
    if recipe.after and out.resolve().is_relative_to(recipe.after.resolve()):
        raise UserError(f"{out} is inside {recipe.after}, which must stay as it is. Choose another --out.")

    labels = [recipe.labels.train, recipe.labels.dev, *recipe.labels.tests().values()] if recipe.labels else []
    earlier_stages = [*recipe.corpus.after, recipe.word2vec.after, *recipe.pretrain.replay]
    inputs = [*recipe.notes, *labels, *recipe.corpus.exclude, *recipe.tokenize.lexicon, *earlier_stages]
    ancestor_corpora = {source.corpus_folder for source in history_of(model).sources}
    for folder, kind in _stage_folders(recipe, out).items():
        check_inputs_survive(inputs, folder, kind)
        if folder.is_dir() and folder.resolve() in ancestor_corpora:
            raise UserError(
                f"{folder} holds notes that {model.name} was trained on, and without them it could not be audited. "
                "Choose another --out."
            )


def _check_benchmark_folder(recipe: Recipe, folder: Path) -> None:
    """Refuse to replace the report of a benchmark that compares other models, such as one that the user ran."""
    manifest = read_manifest(folder, BENCHMARK)
    if manifest and tuple(entry["name"] for entry in manifest["settings"]["models"][:2]) != checkpoint_names(recipe):
        raise UserError(f"{folder} holds another benchmark. Move it, or pass --overwrite to replace its report.")
