"""Text smoothing (Wu et al., 2022): replace each token with a mixture of the tokens that an MLM predicts there.

The masked language model is the whole base checkpoint, frozen. A window's mixture is computed once, and only its most
likely tokens are kept.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from pretrain.distributed.precision import autocast
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.loading import load_config, load_model
from pretrain.modeling.token_embeddings import adapt_embeddings
from pretrain.settings import EncoderSettings
from pretrain.training.objective import MlmObjective
from runkit.errors import UserError
from runkit.parallel import in_chunks
from tagging.models.token_classifier import Example
from tagging.models.token_windows import TokenMixture, TokenWindow
from tagging.settings import FinetuneSettings
from tokenization.hub import ModelFolder

# The paper's weight for the token that is really in the text.
_ORIGINAL_TOKEN_WEIGHT = 0.1
_TOP_K = 8
_BATCH_TOKENS = 1024


class TextSmoother:
    """Attaches a `TokenMixture` to training windows. `model` is the transformer that is being fine-tuned."""

    def __init__(self, base_model: ModelFolder, model: Any, settings: FinetuneSettings) -> None:
        config = load_config(base_model, EncoderSettings(allow_pickle=settings.allow_pickle))
        mlm, missing_weights = load_model(AutoModelForMaskedLM, base_model, config)
        if any("pooler" not in name for name in missing_weights):
            raise UserError(
                f"{base_model.name} has no trained MLM head, which text smoothing needs. Remove --smoothing."
            )
        adapt_embeddings(mlm, base_model, model.tokenizer)
        use_fastest_matmul(mlm)
        self._teacher = MlmObjective(mlm).to(model.device).eval()
        self._device = model.device
        self._precision = model.precision
        # The key is the bytes of a window's token ids.
        self._cache: dict[bytes, TokenMixture] = {}

    def smooth(self, examples: Sequence[Example], is_chosen: np.ndarray) -> list[Example]:
        """Return the examples, with a mixture attached to each window for which `is_chosen` is true."""
        keys = [example.window.ids.tobytes() for example in examples]
        # Forget the windows that this epoch does not have.
        self._cache = {key: self._cache[key] for key in keys if key in self._cache}

        chosen = np.flatnonzero(is_chosen).tolist()
        chosen_ids = {keys[index]: examples[index].window.ids for index in chosen}
        uncached_ids = [ids for key, ids in chosen_ids.items() if key not in self._cache]
        for batch in in_chunks(uncached_ids, len, _BATCH_TOKENS):
            self._cache_mixtures(batch)

        smoothed = list(examples)
        for index in chosen:
            window, tag_ids = examples[index]
            assert isinstance(window, TokenWindow)
            smoothed[index] = Example(replace(window, mixture=self._cache[keys[index]]), tag_ids)
        return smoothed

    @torch.no_grad()
    def _cache_mixtures(self, ids_by_window: list[np.ndarray]) -> None:
        all_positions = [np.arange(len(ids)) for ids in ids_by_window]
        batch = PackedBatch.from_documents(ids_by_window, all_positions).to(self._device)
        with autocast(self._device, self._precision):
            top = self._teacher.logits(batch).float().topk(_TOP_K)  # (tokens, _TOP_K)

        lengths = [len(ids) for ids in ids_by_window]
        top_ids = top.indices.cpu().split(lengths)
        top_probabilities = top.values.softmax(dim=1).cpu().split(lengths)
        for ids, predicted_ids, probabilities in zip(ids_by_window, top_ids, top_probabilities, strict=True):
            self._cache[ids.tobytes()] = _mix_tokens(ids, predicted_ids.numpy(), probabilities.numpy())


def _mix_tokens(original_ids: np.ndarray, predicted_ids: np.ndarray, probabilities: np.ndarray) -> TokenMixture:
    """Mix one window's tokens, in column 0, with the tokens that were predicted in their places."""
    original_weights = np.full(len(original_ids), _ORIGINAL_TOKEN_WEIGHT)
    weights = np.column_stack([original_weights, (1 - _ORIGINAL_TOKEN_WEIGHT) * probabilities])
    # [CLS] and [SEP] are not mixed: all their weight is in column 0.
    weights[[0, -1]] = np.eye(1, _TOP_K + 1)
    return TokenMixture(np.column_stack([original_ids, predicted_ids]), weights.astype(np.float32))
