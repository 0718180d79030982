"""The masked-language-model loss, computed at the masked positions alone."""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from pretrain.encoder.batch import PackedBatch
from pretrain.encoder.forward import encode_packed, outputs_at_wanted, runs_packed
from pretrain.training.batches import IGNORED, MicroBatch


class MaskedObjective(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def logits(self, batch: PackedBatch) -> Tensor:
        """(wanted, vocabulary)"""
        if runs_packed(self.model.config):
            return self.model.cls(encode_packed(self.model.bert, batch))
        return outputs_at_wanted(self.model, self.model.get_output_embeddings(), batch)[1]

    def forward(self, batch: MicroBatch) -> tuple[Tensor, Tensor | None]:
        """The summed loss and, out of training, the count of right answers.

        A sum, because only the whole global batch knows what to divide by.
        """
        logits = self.logits(batch.packed)
        loss = cross_entropy(logits.float(), batch.targets, ignore_index=IGNORED, reduction="sum")
        return loss, None if self.training else (logits.argmax(-1) == batch.targets).sum()
