"""The masked-language-model loss, computed at the masked positions alone."""

from dataclasses import replace
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from pretrain.data.collator import IGNORED, MicroBatch
from pretrain.distributed.engine import autocast
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.encoder import PLAIN, encode_packed, outputs_at_wanted, runs_packed
from runkit.errors import first_line
from runkit.progress import say, warn


class MaskedObjective(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        # Used in training only.
        self.kernels = PLAIN

    def recompute_activations(self) -> None:
        if runs_packed(self.model.config):
            self.kernels = replace(self.kernels, recomputes=True)
        else:
            # transformers renamed it within the range that bingli supports.
            enable = getattr(self.model, "activation_checkpointing_enable", self.model.gradient_checkpointing_enable)
            enable({"use_reentrant": True})

    def try_compiling(self, sample: MicroBatch, precision: str) -> bool:
        """Compile for the shape of `sample`. A machine without a C compiler trains all the same."""
        say("pretrain: compiling")
        plain, self.kernels = self.kernels, self.kernels.compiled()
        try:
            with autocast(sample.targets.device, precision):
                loss = self(sample)[0]
            loss.backward()
        except Exception as error:
            warn(f"torch.compile failed ({first_line(error)}); training without it")
            self.kernels = plain
        self.zero_grad()
        return self.kernels is not plain

    def logits(self, batch: PackedBatch) -> Tensor:
        """(wanted, vocabulary)"""
        if runs_packed(self.model.config):
            return self.model.cls(encode_packed(self.model.bert, batch, self.kernels if self.training else PLAIN))
        return outputs_at_wanted(self.model, self.model.get_output_embeddings(), batch)[1]

    def forward(self, batch: MicroBatch) -> tuple[Tensor, Tensor | None]:
        """The summed loss and, out of training, the count of right answers.

        A sum, because only the whole global batch knows what to divide by.
        """
        logits = self.logits(batch.packed)
        loss = cross_entropy(logits.float(), batch.targets, ignore_index=IGNORED, reduction="sum")
        return loss, None if self.training else (logits.argmax(-1) == batch.targets).sum()
