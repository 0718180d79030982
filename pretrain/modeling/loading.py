"""Load and save plain Hugging Face encoders, without running anything from their folders."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers.utils import logging as transformers_logging

from pretrain.settings import EncoderSettings
from runkit.errors import MachineFault, UserError, first_line
from tokenization.hub import ModelFolder
from tokenization.vocabulary import load_tokenizer, save_tokenizer, stand_ins

_DROPOUTS = (
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "classifier_dropout",
    "dropout",
    "attention_dropout",
    "embedding_dropout",
    "mlp_dropout",
)


def checked_config(folder: ModelFolder, settings: EncoderSettings) -> Any:
    """The model's configuration under `settings`. Quick enough to call before any long work."""
    if not settings.allow_pickle and not any("safetensors" in path.name for path in folder.weights()):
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
    for name in _DROPOUTS if settings.dropout is not None else ():
        if hasattr(config, name):
            setattr(config, name, settings.dropout)
    return config


def load_model(auto_class: Any, folder: ModelFolder, config: Any, **options: Any) -> tuple[Any, list[str]]:
    """The model in fp32, and the names of the head's weights that the folder could not supply."""
    # accelerate imports DeepSpeed if it is installed, which prints to standard output unless it is told the device.
    os.environ.setdefault("DS_ACCELERATOR", "cuda" if torch.cuda.is_available() else "cpu")
    try:
        with quiet_transformers():
            model, loaded = auto_class.from_pretrained(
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
    fresh = sorted({*loaded["missing_keys"], *(name for name, *_ in loaded["mismatched_keys"])})
    if lost := [name for name in fresh if name.startswith(f"{model.base_model_prefix}.") and "pooler" not in name]:
        raise UserError(f"{folder.path} lacks {len(lost)} of the encoder's weights, such as {lost[0]}. Copy it again.")
    return model, fresh


@torch.no_grad()
def adopt_vocabulary(model: Any, folder: ModelFolder, tokenizer: Any) -> None:
    """Give each entry that `tokenizer` added the embedding of its nearest known token, or else the mean one."""
    known = load_tokenizer(folder.path).get_vocab()
    added = {token: index for token, index in tokenizer.get_vocab().items() if known.get(token) != index}
    if not added:
        return
    size = model.get_input_embeddings().num_embeddings
    if max(added.values()) >= size:
        model.resize_token_embeddings(max(added.values()) + 1, mean_resizing=False)
    head = model.get_output_embeddings()
    tables = [model.get_input_embeddings().weight, *(head.parameters() if head else ())]
    for table in {id(table): table for table in tables}.values():
        mean = table[:size].mean(0)
        for token, index in added.items():
            alike = stand_ins(token, known)
            table[index] = table[alike].mean(0) if alike else mean


def save_model(model: Any, tokenizer: Any, folder: Path) -> None:
    try:
        with quiet_transformers():
            # Old checkpoints name LayerNorm's weights gamma and beta; the present names load everywhere.
            model.save_pretrained(folder, save_original_format=False)
    except SafetensorError as error:
        raise MachineFault(
            f"The model could not be written: {first_line(error)}. Free some disk space and run the same command again."
        ) from error
    save_tokenizer(tokenizer, folder)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Its load report lists the layers and heads that were left out on purpose as if they were faults."""
    verbosity, had_bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
