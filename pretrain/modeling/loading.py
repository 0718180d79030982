"""Load and save Hugging Face models, without running any code from their folders."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForMaskedLM
from transformers.utils import logging as transformers_logging

from pretrain.settings import EncoderSettings
from runkit.errors import MachineFault, UserError, first_line
from tokenization.hub import ModelFolder
from tokenization.vocabulary import save_tokenizer

# What the supported architectures call their dropout rates.
_DROPOUT_FIELDS = (
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "classifier_dropout",
    "dropout",
    "attention_dropout",
    "embedding_dropout",
    "mlp_dropout",
)


def load_config(folder: ModelFolder, settings: EncoderSettings) -> Any:
    """Return the model's configuration with `--layers` and `--dropout` applied.

    It loads no weights, so a stage can call it to reject a bad model before any long work.
    """
    has_safetensors = any("safetensors" in path.name for path in folder.weights())
    if not has_safetensors and not settings.allow_pickle:
        raise UserError(
            f"{folder.name} has its weights only as a pickle (pytorch_model.bin). "
            "If you trust its source, pass --allow-pickle (allow_pickle in a recipe)."
        )
    config = folder.config()
    if settings.layers:
        if settings.layers > config.num_hidden_layers:
            raise UserError(
                f"{folder.name} has {config.num_hidden_layers} layers, not {settings.layers}. Lower --layers."
            )
        config.num_hidden_layers = settings.layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: settings.layers]
    if settings.dropout is not None:
        for name in _DROPOUT_FIELDS:
            if hasattr(config, name):
                setattr(config, name, settings.dropout)
    return config


def load_model(auto_class: Any, folder: ModelFolder, config: Any, **options: Any) -> tuple[Any, list[str]]:
    """Load a model in fp32. Return it with the names of the weights that were initialised at random.

    Only weights of the head or the pooler may be missing from the folder.
    """
    # accelerate imports DeepSpeed if it is installed, which prints to standard output unless it is told the device.
    os.environ.setdefault("DS_ACCELERATOR", "cuda" if torch.cuda.is_available() else "cpu")
    try:
        if folder.is_checkpoint:
            config.transformers_weights = folder.weights()[0].name
            options["key_mapping"] = _checkpoint_key_mapping(config)
        with quiet_transformers():
            model, loading_info = auto_class.from_pretrained(
                folder.path,
                config=config,
                dtype=torch.float32,
                trust_remote_code=False,
                weights_only=True,
                output_loading_info=True,
                **options,
            )
    except Exception as error:
        raise UserError(f"The weights in {folder.path} do not load: {first_line(error)}") from error

    mismatched = {name for name, *_ in loading_info["mismatched_keys"]}
    missing = sorted({*loading_info["missing_keys"], *mismatched})
    encoder_prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
    missing_from_encoder = [name for name in missing if name.startswith(encoder_prefix) and "pooler" not in name]
    if missing_from_encoder:
        _check_architecture(folder, config, encoder_prefix, loading_info["unexpected_keys"])
        raise UserError(
            f"{folder.path} lacks {len(missing_from_encoder)} of the encoder's weights, "
            f"such as {missing_from_encoder[0]}. Copy it again."
        )
    return model, missing


def _check_architecture(folder: ModelFolder, config: Any, encoder_prefix: str, unused_weights: Iterable[str]) -> None:
    """Raise if the folder holds an encoder of another kind than its configuration says."""
    for name in sorted(unused_weights):
        if "embeddings" in name and not name.startswith(encoder_prefix):
            raise UserError(
                f"{folder.config_file} describes a {config.model_type} model, but the weights are another model's: "
                f"they have names such as {name}. Correct its model_type."
            )


def _checkpoint_key_mapping(config: Any) -> dict[str, str]:
    """Return patterns that turn the names of a training checkpoint's weights into those of transformers.

    The names start with "model.", and embeddings that are tied to the MLM head may be stored under the head's name.
    """
    with torch.device("meta"):
        model = AutoModelForMaskedLM.from_config(deepcopy(config))
    embeddings = model.get_input_embeddings().weight
    names = [name for name, weight in model.named_parameters(remove_duplicate=False) if weight is embeddings]
    name_in_encoder = next(name for name in names if name.startswith(model.base_model_prefix))
    return {rf"^model\.{names[0]}$": name_in_encoder, r"^model\.": ""}


def save_model(model: Any, tokenizer: Any, folder: Path) -> None:
    """Write a model and its tokenizer as a Hugging Face folder."""
    # transformers would write nothing on any rank but 0, where another rank may have trained a model of its own.
    model.should_save_on_this_rank = lambda _: True
    try:
        with quiet_transformers():
            # Old checkpoints name LayerNorm's weights gamma and beta. The standard names load everywhere.
            model.save_pretrained(folder, save_original_format=False)
    except SafetensorError as error:
        raise MachineFault(
            f"The model could not be written: {first_line(error)}. Free some disk space and run the same command again."
        ) from error
    save_tokenizer(tokenizer, folder)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Silence the warnings and progress bars of transformers.

    Its load report would list the layers and heads that were left out on purpose as if they were errors.
    """
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
