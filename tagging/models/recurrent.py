"""A BiLSTM over sequences that are laid end to end."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pretrain.modeling.batch import move


class BiLstm(nn.Module):
    """Two one-way LSTMs on padded rows, as torch's fused CPU kernel does not take packed sequences."""

    def __init__(self, width: int, units_each_way: int) -> None:
        super().__init__()
        self.rightward, self.leftward = nn.LSTM(width, units_each_way), nn.LSTM(width, units_each_way)
        with torch.no_grad():
            for lstm in (self.rightward, self.leftward):
                # The forget gate starts open.
                lstm.get_parameter("bias_hh_l0")[units_each_way : 2 * units_each_way] = 1

    def forward(self, values: Tensor, lengths: Sequence[int]) -> Tensor:
        """(inputs, width) to (inputs, twice the units)."""
        if not values.is_cuda:
            return self._run_both_directions(values, lengths)
        # CUDA autocast runs an LSTM in fp16 even when bf16 was asked for, and bf16 training does not scale its loss.
        with torch.autocast("cuda", enabled=False):
            return self._run_both_directions(values.float(), lengths)

    def _run_both_directions(self, values: Tensor, lengths: Sequence[int]) -> Tensor:
        sizes = np.asarray(lengths)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        times = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]
        halves = []
        for lstm, steps in ((self.rightward, times), (self.leftward, sizes[rows] - 1 - times)):
            places = move(torch.from_numpy(steps * len(sizes) + rows), values.device)
            padded = values.new_zeros(max(lengths) * len(sizes), values.shape[1]).index_copy(0, places, values)
            halves.append(lstm(padded.unflatten(0, (-1, len(sizes))))[0].flatten(0, 1).index_select(0, places))
        return torch.cat(halves, dim=1)
