"""The BERT tagger's network: a stock token classifier, and a small head for the characters inside a token.

A token can cross the edge of a span, as `150` does in 2020-01-1508:30, so tags belong to characters. A token's first
character takes the classifier's answer. The others continue it, unless the inner head has learned to say otherwise.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu

from pretrain.encoder.dropout import drop
from pretrain.encoder.forward import encode_packed, outputs_at_wanted, runs_packed
from tagging.windows import WindowBatch

_INNER_WIDTH = 64
_PLACES = 8
# How unlikely, in log-probability, a span is to begin inside a token before any training.
_INNER_START_PENALTY = 5.0


class InnerHead(nn.Module):
    def __init__(self, width: int, tags: int) -> None:
        super().__init__()
        self.token = nn.Linear(width, _INNER_WIDTH)
        self.before = nn.Embedding(_PLACES, _INNER_WIDTH)
        self.after = nn.Embedding(_PLACES, _INNER_WIDTH)
        self.correction = nn.Linear(_INNER_WIDTH, tags)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, hidden: Tensor, logits: Tensor, before: Tensor, after: Tensor) -> Tensor:
        inside = torch.logaddexp(logits[:, 1::2], logits[:, 2::2])  # (characters, types)
        pairs = torch.stack([inside - _INNER_START_PENALTY, inside], dim=2).flatten(1)
        place = self.before(before.clamp(max=_PLACES - 1)) + self.after(after.clamp(max=_PLACES - 1))
        return torch.cat([logits[:, :1], pairs], dim=1) + self.correction(gelu(self.token(hidden) + place))


class TaggerNetwork(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.inner = InnerHead(model.classifier.in_features, model.classifier.out_features)

    def logits(self, batch: WindowBatch) -> Tensor:
        """(characters, tags)"""
        if runs_packed(self.model.config):
            hidden = drop(encode_packed(self.model.bert, batch.packed), self.model.dropout)
            by_token = self.model.classifier(hidden)
        else:
            hidden, by_token = outputs_at_wanted(self.model, self.model.classifier, batch.packed)
        logits = by_token.float().index_select(0, batch.token)
        inner_hidden = hidden.index_select(0, batch.token[batch.inner])
        inner = self.inner(inner_hidden, logits.index_select(0, batch.inner), batch.before, batch.after)
        return logits.index_copy(0, batch.inner, inner.float())

    def forward(self, labelled: tuple[WindowBatch, Tensor]) -> tuple[Tensor]:
        """The summed loss."""
        batch, tags = labelled
        return (cross_entropy(self.logits(batch), tags, reduction="sum"),)
