"""The peer that pretraining's speed is compared with: stock transformers, set up as a careful user would.

It uses SDPA attention and the fused AdamW, and its batches are collated before the clock starts.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, DataCollatorForLanguageModeling

from pretrain.distributed.precision import autocast
from pretrain.modeling.loading import quiet_transformers
from pretrain.training.inputs import PretrainInputs


class StockTrainer:
    """Train the same model on the same tokens as bingli, with `AutoModelForMaskedLM` and its usual collator."""

    def __init__(self, inputs: PretrainInputs, device: torch.device, precision: str) -> None:
        self._inputs = inputs
        self._precision = precision
        self._scaler = torch.GradScaler(device.type, enabled=precision == "fp16")
        self._device = device
        # cuDNN's attention plans again for every new shape, which would slow padded batches down.
        torch.backends.cuda.enable_cudnn_sdp(False)
        with quiet_transformers():
            self.model = AutoModelForMaskedLM.from_pretrained(
                inputs.base_model.path, config=inputs.config, attn_implementation="sdpa", dtype=torch.float32
            )
        self.model.to(device).train()
        self._optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5, fused=True)
        self._collator = DataCollatorForLanguageModeling(
            inputs.tokenizer, mlm_probability=0.15, pad_to_multiple_of=8 if device.type == "cuda" else None
        )

    def padded_batches(self, num_rows: int) -> Iterator[tuple[Any, int]]:
        """Yield batches padded to their longest document, each with its number of real tokens."""
        documents = self._documents()
        while True:
            rows = list(islice(documents, num_rows))
            yield self._collator([{"input_ids": ids} for ids in rows]), sum(map(len, rows))

    def concatenated_batches(self, num_rows: int) -> Iterator[tuple[Any, int]]:
        """Yield batches of full rows, in which documents attend to their neighbours. No mask slows attention down."""
        tokens = chain.from_iterable(self._documents())
        length = self._inputs.store.max_length
        while True:
            batch = self._collator([{"input_ids": list(islice(tokens, length))} for _ in range(num_rows)])
            yield {"input_ids": batch["input_ids"], "labels": batch["labels"]}, num_rows * length

    def train_step(self, micro_batches: list[Any]) -> None:
        for batch in micro_batches:
            with autocast(self._device, self._precision):
                loss = self.model(**{name: value.to(self._device) for name, value in batch.items()}).loss
            self._scaler.scale(loss / len(micro_batches)).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()

    def _documents(self) -> Iterator[list[int]]:
        store, tokenizer = self._inputs.store, self._inputs.tokenizer
        rng = np.random.default_rng(0)
        while True:
            for piece in rng.permutation(len(store)):
                ids, _ = store.piece(piece)
                yield [tokenizer.cls_token_id, *ids.tolist(), tokenizer.sep_token_id]
