"""The layers that bingli adds on top of a transformers token classifier.

Their attribute names are keys in saved safetensors files.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from tagging.models.recurrent import BiLstm

_INNER_WIDTH = 64
# Distances from the edge of a token that have their own embedding. Larger ones share the last.
_NUM_DISTANCES = 8
# Before any training, B is this much less likely than I inside a token, in log-probability.
_INNER_BEGIN_PENALTY = 5.0


class InnerHead(nn.Module):
    """Tags the characters of a token after its first one.

    By default such a character continues its token's tag. A learned correction, which starts at zero, lets a span
    begin or end inside the token.
    """

    def __init__(self, width: int, num_tags: int) -> None:
        super().__init__()
        self.token = nn.Linear(width, _INNER_WIDTH)
        self.before = nn.Embedding(_NUM_DISTANCES, _INNER_WIDTH)
        self.after = nn.Embedding(_NUM_DISTANCES, _INNER_WIDTH)
        self.correction = nn.Linear(_INNER_WIDTH, num_tags)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, hidden: Tensor, token_logits: Tensor, chars_before: Tensor, chars_after: Tensor) -> Tensor:
        """Return logits (characters, tags). `hidden` and `token_logits` are those of each character's token."""
        # The token's B and I of a type both count towards the character's I of that type.
        inside = torch.logaddexp(token_logits[:, 1::2], token_logits[:, 2::2])  # (characters, types)
        begin = inside - _INNER_BEGIN_PENALTY
        begin_and_inside = torch.stack([begin, inside], dim=2).flatten(1)  # (characters, tags - 1)
        outside = token_logits[:, :1]
        continued_logits = torch.cat([outside, begin_and_inside], dim=1)

        max_distance = _NUM_DISTANCES - 1
        position = self.before(chars_before.clamp(max=max_distance)) + self.after(chars_after.clamp(max=max_distance))
        return continued_logits + self.correction(gelu(self.token(hidden) + position))


class RecurrentHead(nn.Module):
    """A BiLSTM and a linear layer, which take the place of the encoder's own classifier under --bilstm."""

    def __init__(self, width: int, hidden_size: int, num_tags: int) -> None:
        super().__init__()
        size_per_direction = hidden_size // 2
        self.lstm = BiLstm(width, size_per_direction)
        self.classifier = nn.Linear(2 * size_per_direction, num_tags)

    def forward(self, hidden: Tensor, lengths: Sequence[int]) -> Tensor:
        """Map packed hidden states (tokens, width) to logits (tokens, tags)."""
        return self.classifier(self.lstm(hidden, lengths))
