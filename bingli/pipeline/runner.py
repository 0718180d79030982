"""Run the stages of a recipe in order: corpus, tokenize, word2vec, pretrain, fine-tune, benchmark and report."""

from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from bingli.pipeline.comparison import BENCHMARK_FOLDER, comparison_recipe
from bingli.pipeline.preflight import check_output_folders, check_recipe_inputs
from bingli.pipeline.recipe import KEY_FILE, Recipe, load_recipe
from bingli.pipeline.report import REPORT_FILE, write_report
from bingli.pipeline.update import continue_previous_run
from bingli.sharing.canaries import plant_canaries
from corpus.build import build_corpus
from corpus.store import Corpus
from pretrain.ancestry import lineage_of
from pretrain.distributed.launcher_settings import accelerate_precision, with_launcher_settings
from pretrain.distributed.state import DistributedState, init_distributed
from pretrain.distributed.work_sharing import map_over_processes, run_on_main_process, stop_together
from pretrain.embeddings.train import train_embedder
from pretrain.embeddings.word2vec import train_word2vec
from pretrain.mlm import pretrain_mlm
from pretrain.modeling.memory import release_freed_memory
from redaction.release.redact import redact
from redaction.settings import RedactSettings
from redaction.training.fit import fit
from redaction.training.inputs import detect_language
from runkit.errors import MachineFault, UserError
from runkit.files import AnyPath, read_json
from runkit.progress import say
from runkit.stage import lock_folder
from tagging.benchmark.report import RESULTS
from tagging.benchmark.run import run_benchmark
from tagging.benchmark.settings import Labels
from tagging.evaluate import evaluate_tagger
from tagging.finetune import finetune
from tagging.training.plan import TrainingPlan
from tokenization.build import tokenize_corpus
from tokenization.hub import find_model

_NOTES_FOR_LANGUAGE_DETECTION = 200


def run_recipe(recipe: AnyPath, out: AnyPath, *, overwrite: bool = False) -> Path:
    """Run every stage of a recipe, from raw notes to a report. Finished stages are skipped.

    Under a launcher, every process calls this, and they share the work.

    Args:
        recipe: A YAML file, or the name of a shipped recipe, such as "adapt".
        out: The output folder. Each stage gets a folder inside it.
        overwrite: Redo the stages whose inputs or settings have changed.

    Returns:
        `out`, which holds `report.html`, `report.zh-CN.html` and `results.json`.

    Raises:
        UserError: The recipe or an input is invalid. Most such errors are found before the first stage starts.
        Interrupted: A signal stopped training, after a checkpoint was saved.

    Example:
        >>> report = bingli.run_recipe("recipe.yaml", "run") / "report.html"
    """
    return run_stages(load_recipe(recipe), Path(out), overwrite)


def run_stages(recipe: Recipe, out: Path, overwrite: bool) -> Path:
    """Run a recipe that is already loaded. In a launched job, every process calls this."""
    recipe = _with_launcher_settings(recipe)
    with init_distributed() as distributed:
        recipe = run_on_main_process(distributed, partial(continue_previous_run, recipe))
        run_on_main_process(distributed, partial(_check, recipe, out, overwrite))
        with lock_folder(out) if distributed.is_main_process else nullcontext():
            tokens = run_on_main_process(distributed, partial(_prepare_text, recipe, out, overwrite))
            if not tokens.is_dir():
                raise UserError(f"This node cannot see {tokens}. Put --out on a disk that all nodes share.")
            with stop_together(distributed):
                _pretrain(recipe, tokens, out, overwrite, distributed)
            if recipe.embedder:
                with stop_together(distributed):
                    corpus, settings = out / recipe.training_corpus_name, recipe.with_top_level(recipe.embedder)
                    train_embedder(corpus, out / "embedder", out / "pretrain", settings, overwrite=overwrite)
            scores = _finetune_checkpoints(recipe, out, overwrite, distributed)
            if recipe.has_test_sets:
                _compare(recipe, out, distributed)
            run_on_main_process(distributed, partial(_report, recipe, out, scores))
    return out


def _with_launcher_settings(recipe: Recipe) -> Recipe:
    changes: dict[str, Any] = {"pretrain": with_launcher_settings(recipe.pretrain)}
    if recipe.finetune.precision == "auto" and (precision := accelerate_precision()):
        changes["finetune"] = recipe.finetune.model_copy(update={"precision": precision})
    return recipe.model_copy(update=changes)


def _check(recipe: Recipe, out: Path, overwrite: bool) -> None:
    check_recipe_inputs(recipe)
    check_output_folders(recipe, out, overwrite)


def _prepare_text(recipe: Recipe, out: Path, overwrite: bool) -> Path:
    """Run the stages that come before pretraining, and return the folder of tokens."""
    corpus = _prepare_corpus(recipe, out, overwrite)
    tokens = tokenize_corpus(corpus, out / "tokens", recipe.start_model, recipe.tokenize, overwrite=overwrite)
    train_word2vec(corpus, out / "word2vec", recipe.with_top_level(recipe.word2vec), overwrite=overwrite)
    return tokens


def _report(recipe: Recipe, out: Path, scores: dict[str, Any]) -> None:
    """Write the report. Then raise if it is incomplete."""
    benchmark = read_json(out / BENCHMARK_FOLDER / RESULTS) if recipe.has_test_sets else None
    write_report(recipe, out, scores, benchmark)
    if benchmark and benchmark["failures"]:
        raise MachineFault(
            f"{len(benchmark['failures'])} training run(s) of the benchmark failed, so {out / REPORT_FILE} is "
            f"incomplete. The first failure: {benchmark['failures'][0]['cause']} Run the same command to retry them."
        )


def _checkpoints(recipe: Recipe, out: Path) -> dict[str, str]:
    return {"base": recipe.start_model, "adapted": str(out / "pretrain" / "model")}


def _pretrain(recipe: Recipe, tokens: Path, out: Path, overwrite: bool, distributed: DistributedState) -> None:
    """Pretrain on the whole corpus, and then on each of the recipe's shares of it."""
    settings = recipe.with_top_level(recipe.pretrain)
    pretrain_mlm(tokens, out / "pretrain", recipe.start_model, settings, overwrite=overwrite)
    # With the same steps and warm-up, only the amount of distinct text differs.
    report = run_on_main_process(distributed, partial(read_json, out / "pretrain" / "report.json"))
    same_steps = {"max_steps": report["steps"], "warmup_steps": report.get("warmup_steps"), "snapshot_every": None}
    for share, folder in recipe.share_folders(out).items():
        say(f"pretraining on {100 * share:g}% of the corpus")
        share_settings = settings.model_copy(update=same_steps | {"corpus_share": share})
        pretrain_mlm(tokens, folder, recipe.start_model, share_settings, overwrite=overwrite)


def _finetune_checkpoints(recipe: Recipe, out: Path, overwrite: bool, distributed: DistributedState) -> dict[str, Any]:
    """Fine-tune the base and the adapted checkpoint, and return their scores. Two processes take one each."""
    if not recipe.labels:
        return {}
    names = list(_checkpoints(recipe, out))
    finetune_and_score = partial(_finetune_and_score, recipe, recipe.labels, out, overwrite)
    return dict(zip(names, map_over_processes(distributed, finetune_and_score, names), strict=True))


def _compare(recipe: Recipe, out: Path, distributed: DistributedState) -> None:
    """Run the benchmark. The taggers in `taggers/` serve as its first seed."""
    settings = recipe.with_top_level(recipe.finetune)
    finetuned = [
        (TrainingPlan.from_settings(model, settings), out / "taggers" / name)
        for name, model in _checkpoints(recipe, out).items()
    ]
    # The cells are trained in other processes, on the same devices.
    release_freed_memory()
    # The earlier stages have refused any change that was not asked for, and a benchmark never deletes a cell.
    benchmark = comparison_recipe(recipe, out)
    run_benchmark(benchmark, out / BENCHMARK_FOLDER, overwrite=True, finetuned=finetuned, distributed=distributed)


def _prepare_corpus(recipe: Recipe, out: Path, overwrite: bool) -> Path:
    """Build the corpus, add canaries and surrogates if the recipe asks, and return the corpus to train on."""
    corpus = build_corpus(recipe.notes, out / "corpus", recipe.corpus_without_benchmark(), overwrite=overwrite)
    if recipe.canaries:
        # Each update plants other canaries, or the earlier ones would be seen more often than their records say.
        num_earlier_runs = len(lineage_of(find_model(recipe.start_model)).runs) if recipe.after else 0
        corpus = plant_canaries(corpus, out / "planted", recipe.canaries, recipe.seed + num_earlier_runs, overwrite)
    if not recipe.surrogates:
        return corpus

    if isinstance(recipe.surrogates, Path):
        deidentifier = recipe.surrogates
    elif recipe.surrogates == "rules":
        deidentifier = None
    else:
        deidentifier = _fit_deidentifier(recipe, corpus, out / "deidentifier", overwrite)
    settings = RedactSettings(mode="surrogate", key_file=recipe.key_file or out / KEY_FILE)
    return redact([corpus], out / "surrogates", deidentifier, settings, overwrite=overwrite)


def _fit_deidentifier(recipe: Recipe, corpus: Path, out: Path, overwrite: bool) -> Path:
    settings = recipe.fit_settings()
    if settings.language == "auto":
        language = detect_language(list(islice(Corpus(corpus), _NOTES_FOR_LANGUAGE_DETECTION)))
        settings = settings.model_copy(update={"language": language})
    train, dev = (recipe.labels.train, recipe.labels.dev) if recipe.labels else (None, None)
    return fit(out, train, dev, settings, overwrite=overwrite)


def _finetune_and_score(recipe: Recipe, labels: Labels, out: Path, overwrite: bool, name: str) -> dict[str, Any]:
    """Fine-tune one checkpoint, and return its scores by test set."""
    say(f"fine-tuning the {name} checkpoint")
    settings = recipe.with_top_level(recipe.finetune)
    model = _checkpoints(recipe, out)[name]
    tagger = finetune(labels.train, labels.dev, out / "taggers" / name, model, settings, overwrite=overwrite)
    return {
        test: evaluate_tagger(tagger, path, out / "scores" / name / test, settings)
        for test, path in labels.tests().items()
    }
