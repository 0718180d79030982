"""The one-layer character CNN and BiLSTM of Liu et al. White space is part of their input, but gets no tag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from pretrain.modeling.dropout import drop
from tagging.models.packing import start_offsets
from tagging.models.recurrent import BiLstm
from tagging.models.scratch import ScratchTokenClassifier
from tagging.models.token_classifier import Window, sliding_windows
from tagging.tags import TagSet, Units, visible_positions


class _CharacterTokenClassifier(ScratchTokenClassifier):
    """Character embeddings, then a subclass's `encode`, then a linear classifier."""

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        # The entries are already characters, so there is no second vocabulary.
        super().__init__(tags, options, entries, characters=())
        self.dropout = nn.Dropout(options["dropout"])
        self.width = options["hidden_size"] // 2 * 2  # Even, so that a BiLSTM's directions get half each.
        self.classifier = nn.Linear(self.width, len(tags.names))

    @staticmethod
    def tokenize(text: str) -> str:
        return text  # A string is already a sequence of characters.

    def make_windows(self, texts: Sequence[str]) -> list[list[Window]]:
        return [self._make_windows(text) for text in texts]

    def _make_windows(self, text: str) -> list[Window]:
        ids = self.lookup.to_ids(text)
        visible = visible_positions(text)
        windows = []
        for inputs, outputs in sliding_windows(len(text), self.options["max_length"]):
            first, stop = np.searchsorted(visible, (outputs.start, outputs.stop))
            offsets = visible[first:stop]
            if len(offsets) > 0:
                windows.append(Window(ids[inputs], offsets - inputs.start, Units(offsets, offsets + 1)))
        return windows

    def forward_windows(self, windows: Sequence[Window], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        ids = self.to_tensor([window.ids for window in windows])
        embedded = drop(self.lookup(ids), self.dropout)
        hidden = self.encode(embedded, windows)
        return self.classifier(drop(hidden, self.dropout)), hidden

    def encode(self, embedded: Tensor, windows: Sequence[Window]) -> Tensor:
        """Map the embeddings (characters, embedding_size) of all inputs to hidden states (units, width)."""
        raise NotImplementedError


class CnnTokenClassifier(_CharacterTokenClassifier):
    """One convolution over the characters, with a ReLU."""

    kind = "cnn"

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        kernel_size = options["kernel_size"]
        self.convolution = nn.Conv1d(options["embedding_size"], self.width, kernel_size, padding=kernel_size // 2)

    def encode(self, embedded: Tensor, windows: Sequence[Window]) -> Tensor:
        # All windows go into one long sequence, with enough zeros after each that no filter reaches the next.
        padding = self.options["kernel_size"] // 2
        padded_lengths = [len(window.ids) + padding for window in windows]
        placed_windows = list(zip(start_offsets(padded_lengths), windows, strict=True))
        input_rows = self.to_tensor([start + np.arange(len(window.ids)) for start, window in placed_windows])
        output_rows = self.to_tensor([start + window.output_positions for start, window in placed_windows])
        sequence = embedded.new_zeros(sum(padded_lengths), embedded.shape[1]).index_copy(0, input_rows, embedded)

        # conv2d on a channels-last image of height 1 needs no transposed copy of the input or the output.
        filters = self.convolution.weight[:, :, None]  # (width, embedding_size, 1, kernel_size)
        image = sequence[None, None].permute(0, 3, 1, 2)  # (1, embedding_size, 1, length)
        convolved = nn.functional.conv2d(image, filters, self.convolution.bias, padding=(0, padding))
        features = convolved[0, :, 0].T  # (length, width)
        return features.index_select(0, output_rows).relu()


class BiLstmTokenClassifier(_CharacterTokenClassifier):
    """One BiLSTM layer over the characters."""

    kind = "bilstm"
    uses_padding = True

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        self.lstm = BiLstm(options["embedding_size"], self.width // 2)

    def encode(self, embedded: Tensor, windows: Sequence[Window]) -> Tensor:
        states = self.lstm(embedded, [len(window.ids) for window in windows])
        return states.index_select(0, self.packed_output_positions(windows))
