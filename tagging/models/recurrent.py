"""A BiLSTM over sequences that are concatenated without padding."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pretrain.modeling.batch import to_device
from tagging.models.packing import positions_in_sequence


class BiLstm(nn.Module):
    """A bidirectional LSTM with `hidden_size` units in each direction.

    It runs two one-way LSTMs on padded batches, because torch's fused CPU kernel does not take a `PackedSequence`.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_size, hidden_size)
        self.leftward = nn.LSTM(input_size, hidden_size)
        # The forget gate starts open.
        forget_gate = slice(hidden_size, 2 * hidden_size)
        with torch.no_grad():
            for lstm in (self.rightward, self.leftward):
                lstm.get_parameter("bias_hh_l0")[forget_gate] = 1

    def forward(self, inputs: Tensor, lengths: Sequence[int]) -> Tensor:
        """Map (positions, input_size) to (positions, 2 * hidden_size), with the left-to-right states first."""
        # CUDA autocast runs an LSTM in fp16 even when bf16 was asked for, and bf16 training does not scale its loss.
        with torch.autocast(inputs.device.type, enabled=False):
            return self._run_both_directions(inputs.float(), lengths)

    def _run_both_directions(self, inputs: Tensor, lengths: Sequence[int]) -> Tensor:
        steps_from_start = positions_in_sequence(lengths)
        steps_from_end = np.repeat(lengths, lengths) - 1 - steps_from_start
        rightward_states = _run_padded(self.rightward, inputs, lengths, steps_from_start)
        leftward_states = _run_padded(self.leftward, inputs, lengths, steps_from_end)
        return torch.cat([rightward_states, leftward_states], dim=1)


def _run_padded(lstm: nn.LSTM, inputs: Tensor, lengths: Sequence[int], time_steps: NDArray[np.int64]) -> Tensor:
    """Run `lstm` with each input at the given time step of its sequence, and return the states in input order."""
    batch_size = len(lengths)
    sequence_indices = np.repeat(np.arange(batch_size), lengths)
    # Each input's row in a flattened (time, batch) grid.
    rows = to_device(torch.from_numpy(time_steps * batch_size + sequence_indices), inputs.device)
    padded = inputs.new_zeros(max(lengths) * batch_size, inputs.shape[1]).index_copy(0, rows, inputs)
    states, _ = lstm(padded.unflatten(0, (-1, batch_size)))  # (time, batch, hidden_size)
    return states.flatten(0, 1).index_select(0, rows)
