"""Turn a recipe's `after` into the settings with which each stage continues from the previous run."""

from pathlib import Path
from typing import Any

from bingli.pipeline.recipe import KEY_FILE, Recipe
from pretrain.ancestry import find_local_model, find_tokens, history_of_run, lineage_of
from pretrain.history import History
from pretrain.runs import PRETRAIN, PretrainRun
from runkit.errors import UserError
from runkit.files import read_json
from runkit.manifest import open_finished
from tokenization.hub import find_model


def continue_previous_run(recipe: Recipe) -> Recipe:
    """Return the recipe with the previous run's folders filled in."""
    if recipe.after is None:
        return recipe
    folder = recipe.after / "pretrain"
    if not folder.is_dir():
        raise UserError(f"{recipe.after} is not the --out of `bingli run`. Check the recipe's 'after'.")
    run = PretrainRun(folder, open_finished(folder, PRETRAIN))
    _check_model_is_an_ancestor(recipe, run)
    history = history_of_run(run)

    max_length = recipe.tokenize.max_length or read_json(folder / "report.json")["max_length"]
    stage_changes: dict[str, dict[str, Any]] = {
        "corpus": {"after": [*recipe.corpus.after, recipe.after / "corpus"]},
        # Trimming again would renumber the tokens, and drop those of the older notes.
        "tokenize": {"max_length": max_length, "trim_vocabulary": False},
        "word2vec": {"after": recipe.word2vec.after or recipe.after / "word2vec"},
        "pretrain": {"replay": recipe.pretrain.replay or _earlier_tokens(run, history)},
    }
    changes = {stage: getattr(recipe, stage).model_copy(update=values) for stage, values in stage_changes.items()}
    if "model" not in recipe.model_fields_set and history.base_folder:
        # A de-identifier is trained from it, and it may be the only model on this machine.
        changes["model"] = str(history.base_folder)
    if recipe.surrogates and not recipe.key_file:
        changes["key_file"] = _earlier_key(recipe.after, history)
    return recipe.model_copy(update=changes)


def _check_model_is_an_ancestor(recipe: Recipe, run: PretrainRun) -> None:
    """Allow `model` only if it names where the previous run came from, as it does in a copy of that run's recipe."""
    lineage = lineage_of(find_model(run.folder))
    if "model" not in recipe.model_fields_set or recipe.model == lineage.base_model:
        return
    ancestors = (lineage.base_fingerprint, run.manifest["inputs"]["base model"], find_model(run.folder).fingerprint())
    if not any(find_local_model(fingerprint, [Path(recipe.model)]) for fingerprint in ancestors):
        raise UserError(
            f"The recipe's 'model' is {recipe.model}, but 'after' continues the checkpoint of {recipe.after}, which "
            f"comes from {lineage.base_model}. Remove one of the two keys."
        )


def _earlier_tokens(run: PretrainRun, history: History) -> list[Path]:
    """Return every token folder that the previous checkpoint has been trained on."""
    missing = [source.folder for source in history.sources if not find_tokens(source.fingerprint, [source.folder])]
    if missing or run.id not in history.run_ids:
        raise UserError(
            f"{missing[0] if missing else 'The token folder'}, which {run.folder} was trained on, is gone or has "
            "changed, so it cannot be replayed. Move it back, or list the tokens to replay under 'pretrain.replay'."
        )
    return [source.folder for source in history.sources]


def _earlier_key(previous: Path, history: History) -> Path | None:
    """Return the key that the earlier runs made, with which each patient keeps one pseudonym."""
    if not any(source.surrogate_key for source in history.sources):
        return None
    for folder in (previous, *(source.folder.parent for source in reversed(history.sources))):
        if (folder / KEY_FILE).is_file():
            return folder / KEY_FILE
    raise UserError(f"The key that {previous} used for its surrogates cannot be found. Give it as 'key_file'.")
