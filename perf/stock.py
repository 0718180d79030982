"""The peer for pretraining: stock transformers, set up as a careful user would.

It has SDPA attention, the fused AdamW, and batches collated before the clock starts.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, DataCollatorForLanguageModeling

from pretrain.training.build import Ingredients


class StockTrainer:
    def __init__(self, ingredients: Ingredients, device: torch.device) -> None:
        self._ingredients, self._device = ingredients, device
        self.model = AutoModelForMaskedLM.from_pretrained(
            ingredients.base.path, config=ingredients.config, attn_implementation="sdpa"
        )
        self.model.to(device).train()
        self._optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5, fused=True)
        self._collate = DataCollatorForLanguageModeling(
            ingredients.tokenizer, mlm_probability=0.15, pad_to_multiple_of=8 if device.type == "cuda" else None
        )

    def _documents(self) -> Iterator[list[int]]:
        store, tokenizer = self._ingredients.store, self._ingredients.tokenizer
        random = np.random.default_rng(0)
        while True:
            for piece in random.permutation(len(store)):
                yield [tokenizer.cls_token_id, *store.piece(piece)[0].tolist(), tokenizer.sep_token_id]

    def padded(self, rows: int) -> Iterator[tuple[Any, int]]:
        """Batches padded to their longest document, each with its count of real tokens."""
        documents = self._documents()
        while True:
            batch = [next(documents) for _ in range(rows)]
            yield self._collate([{"input_ids": ids} for ids in batch]), sum(map(len, batch))

    def concatenated(self, rows: int) -> Iterator[tuple[Any, int]]:
        """Full rows, in which documents attend to their neighbours. There is no mask to slow attention down."""
        tokens, length = chain.from_iterable(self._documents()), self._ingredients.store.max_length
        while True:
            batch = self._collate([{"input_ids": [next(tokens) for _ in range(length)]} for _ in range(rows)])
            yield {"input_ids": batch["input_ids"], "labels": batch["labels"]}, rows * length

    def step(self, micro_batches: list[Any]) -> None:
        for batch in micro_batches:
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._device.type == "cuda"):
                loss = self.model(**{name: value.to(self._device) for name, value in batch.items()}).loss
            (loss / len(micro_batches)).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()
