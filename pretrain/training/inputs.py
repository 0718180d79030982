"""Open a run's tokens and base model, and check that they belong together."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from pretrain.data.schedule import take_corpus_share
from pretrain.modeling.loading import load_config, load_model
from pretrain.modeling.token_embeddings import adapt_embeddings, adapted_config_values
from pretrain.settings import PretrainSettings
from pretrain.training.heldout import HeldoutSet
from runkit.errors import UserError
from runkit.files import AnyPath
from tokenization.hub import ModelFolder, find_model, longest_input
from tokenization.shards import TokenStore
from tokenization.vocabulary import (
    extends_vocabulary,
    has_same_base_vocabulary,
    load_patched_tokenizer,
    load_tokenizer,
    translate_ids,
)


@dataclass(frozen=True)
class PretrainInputs:
    """The tokens and the base model of a pretraining run."""

    store: TokenStore
    tokenizer: Any
    base_model: ModelFolder
    config: Any
    # The general text of --general-tokens, if any.
    general: HeldoutSet | None = None

    @classmethod
    def open(cls, tokens: AnyPath, model: AnyPath, settings: PretrainSettings) -> Self:
        """Open and check the inputs, without loading any weights."""
        store = TokenStore(Path(tokens))
        base_model = find_model(model)
        config = load_config(base_model, settings)
        tokenizer = load_tokenizer(store.tokenizer_folder)
        name = base_model.name
        if not _was_tokenized_for(store, tokenizer, base_model):
            raise UserError(
                f"{tokens} was tokenized with another vocabulary than that of {name}. "
                "Give `tokenize` and `pretrain` the same --model."
            )
        if store.max_length > (limit := longest_input(config)):
            raise UserError(f"{name} takes at most {limit} tokens. Tokenize again with --max-length {limit}.")
        if tokenizer.mask_token_id is None:
            raise UserError(f"{name} has no mask token, so it is not a masked language model. Choose another --model.")
        general = _open_general_text(settings, tokenizer, store.max_length)
        return cls(store, tokenizer, base_model, config, general)

    def load_base_model(self, seed: int) -> tuple[Any, bool]:
        """Load the base model with the tokens' vocabulary. Return it, and whether its MLM head is pretrained."""
        torch.manual_seed(seed)
        model, missing_weights = load_model(AutoModelForMaskedLM, self.base_model, deepcopy(self.config))
        adapt_embeddings(model, self.base_model, self.tokenizer)
        return model, not missing_weights

    def trained_config(self) -> Any:
        """Return the configuration of the model that `load_base_model` returns, with the tokens' vocabulary."""
        config = deepcopy(self.config)
        base_vocab = load_tokenizer(self.base_model.path).get_vocab()
        config.update(adapted_config_values(config, base_vocab, self.tokenizer.get_vocab()))
        return config


def _was_tokenized_for(store: TokenStore, tokenizer: Any, model: ModelFolder) -> bool:
    """Return whether the store's `tokenizer` is the model's own, extended or trimmed."""
    if extends_vocabulary(tokenizer, load_tokenizer(model.path)):
        return True
    if "trimmed_from" not in store.report:
        return False
    untrimmed = load_patched_tokenizer(model.path, store.report["added"])
    return tokenizer.get_vocab().keys() <= untrimmed.get_vocab().keys()


def _open_general_text(settings: PretrainSettings, run_tokenizer: Any, max_length: int) -> HeldoutSet | None:
    """Return up to --heldout-tokens of the general text. None of it is trained on."""
    if settings.general_tokens is None:
        return None
    store = TokenStore(settings.general_tokens)
    tokenizer = load_tokenizer(store.tokenizer_folder)
    if not has_same_base_vocabulary(tokenizer, run_tokenizer, store.report["added"]):
        raise UserError(
            f"{store.folder} has another vocabulary than the notes. "
            "Tokenize both with the same --model, and without --trim-vocabulary."
        )
    if store.max_length > max_length:
        raise UserError(f"{store.folder} has longer pieces than the notes. Tokenize it with --max-length {max_length}.")
    share = min(settings.heldout_tokens / store.lengths.sum(), 1)
    pieces = take_corpus_share(store, np.arange(len(store)), share)
    return HeldoutSet(store, pieces, tokenizer, translate_ids(tokenizer, run_tokenizer))
