"""The `evaluate` command: score any checkpoints on the same held-out tokens, with the same masks."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from pretrain.ancestry import history_of
from pretrain.data.sampler import MicroBatchSampler
from pretrain.data.split import PatientRoles, Pieces, split_pieces
from pretrain.distributed.precision import autocast, resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.history import History
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.encoder import runs_packed
from pretrain.modeling.loading import load_config, load_model
from pretrain.modeling.token_embeddings import adapt_embeddings
from pretrain.runs import PretrainRun
from pretrain.settings import EncoderSettings, EvaluateSettings, PretrainSettings
from pretrain.training.heldout import HeldoutSet
from pretrain.training.objective import MlmObjective
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say, warn
from tokenization.hub import ModelFolder, find_model, longest_input
from tokenization.shards import TokenStore
from tokenization.vocabulary import (
    has_same_base_vocabulary,
    is_unused,
    load_patched_tokenizer,
    load_tokenizer,
    translate_ids,
)

_BATCH_TOKENS = 2048


def evaluate(
    tokens: AnyPath, models: Sequence[AnyPath], settings: EvaluateSettings | None = None
) -> list[dict[str, Any]]:
    """Measure the masked-language-model loss of checkpoints on the same held-out tokens.

    Args:
        tokens: A folder that `tokenize_corpus` wrote.
        models: Hub names, model folders, or output folders of `pretrain_mlm`, their snapshots or their checkpoints.
        settings: The flags of `bingli evaluate`.

    Returns:
        A dict for each model, with `model`, `loss`, `accuracy`, `masked_tokens` and `layers`.

    Raises:
        UserError: An input is invalid, or a model has another vocabulary, so that its loss cannot be compared.

    Example:
        >>> base, adapted = bingli.evaluate("tokens", ["google-bert/bert-base-chinese", "bert"])
        >>> print(base["loss"] - adapted["loss"])
    """
    settings = settings or EvaluateSettings()
    if isinstance(models, str | Path):
        models = [models]
    store = TokenStore(Path(tokens))
    tokenizer = load_tokenizer(store.tokenizer_folder)
    precision = resolve_precision(settings.precision)
    folders = [find_model(model) for model in models]
    loading = EncoderSettings(layers=settings.layers, allow_pickle=settings.allow_pickle)
    configs = [load_config(folder, loading) for folder in folders]
    for name, folder, config in zip(models, folders, configs, strict=True):
        _check_comparable(str(name), folder, config, store, tokenizer)
    if len({config.num_hidden_layers for config in configs}) > 1:
        warn("the models differ in depth, which changes the loss too. Pass --layers to compare them at one depth.")

    pieces = _choose_pieces(store, folders, settings.all_tokens)
    return [
        {"model": str(name)} | _evaluate_model(folder, config, store, pieces, tokenizer, precision)
        for name, folder, config in zip(models, folders, configs, strict=True)
    ]


def _check_comparable(name: str, folder: ModelFolder, config: Any, store: TokenStore, tokenizer: Any) -> None:
    if not has_same_base_vocabulary(tokenizer, load_tokenizer(folder.path), store.report["added"]):
        raise UserError(
            f"{name} has another vocabulary than the one that {store.folder} was tokenized with, so their losses "
            "cannot be compared: a loss is a mean over tokens, and two vocabularies cut a text into different tokens "
            "and offer different numbers of choices. Compare such models by their F1, with `bingli benchmark`."
        )
    if store.max_length > (limit := longest_input(config)):
        raise UserError(f"{name} takes at most {limit} tokens. Tokenize again with --max-length {limit}.")


def _choose_pieces(store: TokenStore, models: list[ModelFolder], all_tokens: bool) -> Pieces:
    """Return the pieces that all runs on these tokens held out, or else those that a run would hold out by default."""
    histories = [history_of(model) for model in models]
    trained_here = [history for history in histories if history.has_tokens(store)]
    if all_tokens:
        if trained_here:
            warn("a model was trained on these tokens, so --all-tokens makes its loss look too low")
        return np.arange(len(store))

    runs = filter(None, map(PretrainRun.of_model, models))
    own_runs = [run for run in runs if run.manifest["inputs"]["tokens"] == store.fingerprint]
    heldout_sets = [split_pieces(store, run.settings, _stored_patients(run)).heldout for run in own_runs]
    if len(trained_here) > len(own_runs):  # A model has replayed these tokens, or its ancestor was trained on them.
        heldout_sets += [
            np.flatnonzero(np.isin(store.groups, history.patients.never_trained)) for history in trained_here
        ]
    if not heldout_sets:
        return split_pieces(store, PretrainSettings(), History.merged(histories).patients).heldout
    pieces = reduce(np.intersect1d, heldout_sets)
    if len(pieces) == 0:
        raise UserError("These runs have no held-out note in common. Evaluate them on other text, with --all-tokens.")
    return pieces


def _stored_patients(run: PretrainRun) -> PatientRoles:
    """Return the patients with which a run's split can be made again."""
    return (History.read(run.folder) or History()).patients


def _evaluate_model(
    folder: ModelFolder, config: Any, store: TokenStore, pieces: Pieces, tokenizer: Any, precision: str
) -> dict[str, Any]:
    # The model gets the tokens that it lacks, as it would at the start of pretraining.
    known_tokens = load_tokenizer(folder.path).get_vocab()
    new_tokens = sorted(token for token in tokenizer.get_vocab() if token not in known_tokens and not is_unused(token))
    if new_tokens:
        say(f"evaluate: {folder.name} lacks {len(new_tokens)} of the vocabulary's tokens; they start from similar ones")
    model_tokenizer = load_patched_tokenizer(folder.path, new_tokens)

    torch.manual_seed(0)
    model, missing_weights = load_model(AutoModelForMaskedLM, folder, config)
    if missing_weights:
        warn(f"{folder.name} has no trained MLM head, so its loss says nothing about its encoder")
    adapt_embeddings(model, folder, model_tokenizer)

    one_process = DistributedState()
    objective = MlmObjective(model).eval().to(one_process.device)
    use_fastest_matmul(objective)
    heldout = HeldoutSet(store, pieces, tokenizer, translate_ids(tokenizer, model_tokenizer))
    sampler = MicroBatchSampler(0, 1, _BATCH_TOKENS, is_padded=not runs_packed(config))
    with autocast(one_process.device, precision):
        metrics = heldout.evaluate(objective, sampler, one_process)
    return metrics | {"layers": config.num_hidden_layers}
