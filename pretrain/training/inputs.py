"""Open a run's tokens and base model, and check that they belong together."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from pretrain.data.replay import OtherTokens
from pretrain.data.schedule import Schedule
from pretrain.data.split import NO_PATIENTS, PatientRoles, Pieces, Split, take_corpus_share
from pretrain.history import History
from pretrain.lineage import TRAINED_MARK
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
    general: OtherTokens | None = None
    replay: tuple[OtherTokens, ...] = ()
    # The patients whose side of the held-out split is already settled.
    known_patients: PatientRoles = NO_PATIENTS

    @classmethod
    def open(cls, tokens: AnyPath, model: AnyPath, settings: PretrainSettings) -> Self:
        """Open and check the inputs, without loading any weights."""
        store = TokenStore(Path(tokens))
        base_model = find_model(model)
        config = load_config(base_model, settings)
        config.update({TRAINED_MARK: True})
        tokenizer = load_tokenizer(store.tokenizer_folder)
        name = base_model.name
        if not _was_tokenized_for(store, tokenizer, base_model):
            raise UserError(
                f"{tokens} was tokenized with another vocabulary than that of {name}. "
                "Give `tokenize` and `pretrain` the same --model."
            )
        if store.max_length > (limit := longest_input(config)):
            raise UserError(f"{name} takes at most {limit} tokens. Tokenize again with --max-length {limit}.")
        check_has_mask_token(tokenizer, name)
        general, replay = open_other_tokens(settings, tokenizer, store.max_length)
        for other in replay:
            if other.store.fingerprint == store.fingerprint:
                raise UserError(f"{other.store.folder} holds the run's own tokens. Give other text as --replay.")
        return cls(store, tokenizer, base_model, config, general, replay)

    def fingerprints(self) -> dict[str, str]:
        """Return the inputs for the run's manifest."""
        return {
            "tokens": self.store.fingerprint,
            "base model": self.base_model.fingerprint(),
            "replayed tokens": " ".join(other.store.fingerprint for other in self.replay),
        }

    def with_history(self, history: History | None) -> Self:
        """Return these inputs with the held-out split that continues `history`."""
        return replace(self, known_patients=history.patients) if history else self

    def schedule(self, settings: PretrainSettings) -> Schedule:
        return Schedule(self.store, settings, self.known_patients, [other.store for other in self.replay])

    def other_heldout_sets(self, split: Split, max_tokens: int) -> dict[str, list[HeldoutSet]]:
        """Return up to `max_tokens` of the general text and of the replayed text to evaluate on, by name."""
        texts = {"replay": list(zip(self.replay, split.replay_heldout, strict=True))}
        if self.general:
            texts["general"] = [(self.general, np.arange(len(self.general.store)))]
        heldout_sets = {name: _sample_heldout_sets(parts, max_tokens) for name, parts in texts.items()}
        return {name: sets for name, sets in heldout_sets.items() if sets}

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


def check_has_mask_token(tokenizer: Any, name: str) -> None:
    if tokenizer.mask_token_id is None:
        raise UserError(f"{name} has no mask token, so it is not a masked language model. Choose another --model.")


def open_other_tokens(
    settings: PretrainSettings, run_tokenizer: Any, max_length: int
) -> tuple[OtherTokens | None, tuple[OtherTokens, ...]]:
    """Open the folder of --general-tokens, and those of --replay. One that is replayed twice counts once."""
    if not settings.replay and settings.replay_share != PretrainSettings().replay_share:
        raise UserError("--replay-share has no effect without --replay. Name the older tokens, or leave it out.")
    general = _open_tokens(settings.general_tokens, run_tokenizer, max_length) if settings.general_tokens else None
    replay = [_open_tokens(folder, run_tokenizer, max_length) for folder in settings.replay]
    return general, tuple({other.store.fingerprint: other for other in replay}.values())


def _open_tokens(folder: Path, run_tokenizer: Any, max_length: int) -> OtherTokens:
    store = TokenStore(folder)
    tokenizer = load_tokenizer(store.tokenizer_folder)
    if not has_same_base_vocabulary(tokenizer, run_tokenizer, store.report["added"]):
        raise UserError(
            f"{store.folder} has another vocabulary than the notes. "
            "Tokenize both with the same --model, and without --trim-vocabulary."
        )
    if store.max_length > max_length:
        raise UserError(f"{store.folder} has longer pieces than the notes. Tokenize it with --max-length {max_length}.")
    return OtherTokens(store, tokenizer, translate_ids(tokenizer, run_tokenizer))


def _sample_heldout_sets(parts: list[tuple[OtherTokens, Pieces]], max_tokens: int) -> list[HeldoutSet]:
    """Take the same share of each part's pieces, so that they hold about `max_tokens` together."""
    num_tokens = sum(int(other.store.lengths[pieces].sum()) for other, pieces in parts)
    share = min(max_tokens / max(num_tokens, 1), 1)
    return [
        HeldoutSet(other.store, take_corpus_share(other.store, pieces, share), other.tokenizer, other.run_ids)
        for other, pieces in parts
        if len(pieces)
    ]
