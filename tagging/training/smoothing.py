"""Text smoothing (Wu et al., 2022): each token becomes a blend of what a masked language model finds likely there.

The model is the whole base checkpoint, frozen. A window's blend is computed once and cut to its likeliest tokens.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from pretrain.distributed.engine import autocast
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.cpu_matmul import use_fastest_products
from pretrain.modeling.loading import adopt_vocabulary, checked_config, load_model
from pretrain.settings import EncoderSettings
from pretrain.training.objective import MaskedObjective
from runkit.errors import UserError
from runkit.parallel import in_chunks
from tagging.models.token_classifier import Example
from tagging.settings import FinetuneSettings
from tokenization.hub import ModelFolder

# The paper's share for the token that is really there.
_OWN_SHARE = 0.1
_LIKELIEST = 8
_BATCH_TOKENS = 1024


class Smoother:
    def __init__(self, base: ModelFolder, network: Any, settings: FinetuneSettings) -> None:
        config = checked_config(base, EncoderSettings(allow_pickle=settings.allow_pickle))
        model, fresh = load_model(AutoModelForMaskedLM, base, config)
        if any("pooler" not in name for name in fresh):
            raise UserError(f"{base.name} has no trained MLM head, which text smoothing needs. Leave --smoothing out.")
        adopt_vocabulary(model, base, network.tokenizer)
        use_fastest_products(model)
        self._teacher = MaskedObjective(model).to(network.device).eval()
        self._device, self._precision = network.device, network.precision
        self._blends: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def smooth(self, examples: Sequence[Example], is_chosen: np.ndarray) -> list[Example]:
        keys = [window.ids.tobytes() for window, _ in examples]
        self._blends = {key: self._blends[key] for key in keys if key in self._blends}
        new = {key: each[0].ids for key, each, chosen in zip(keys, examples, is_chosen, strict=True) if chosen}
        for chunk in in_chunks((ids for key, ids in new.items() if key not in self._blends), len, _BATCH_TOKENS):
            self._blend(chunk)
        smoothed: list[Any] = list(examples)
        for index in np.flatnonzero(is_chosen):
            window, tags = smoothed[index]
            smoothed[index] = replace(window, blend=self._blends[keys[index]]), tags
        return smoothed

    @torch.no_grad()
    def _blend(self, windows: list[np.ndarray]) -> None:
        batch = PackedBatch.of(windows, [np.arange(len(ids)) for ids in windows]).to(self._device)
        with autocast(self._device, self._precision):
            best = self._teacher.logits(batch).float().topk(_LIKELIEST)
        lengths = list(map(len, windows))
        parts = (each.cpu().split(lengths) for each in (best.indices, best.values.softmax(dim=1)))
        for own, likely, shares in zip(windows, *parts, strict=True):
            blend = np.column_stack([np.full(len(own), _OWN_SHARE), (1 - _OWN_SHARE) * shares.numpy()])
            # [CLS] and [SEP] stay themselves.
            blend[[0, -1]] = np.eye(1, _LIKELIEST + 1)
            self._blends[own.tobytes()] = np.column_stack([own, likely.numpy()]), blend.astype(np.float32)
