"""The one-layer CNN and BiLSTM of Liu et al., over characters. White space is read but not tagged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from pretrain.modeling.dropout import drop
from tagging.models.recurrent import BiLstm
from tagging.models.scratch import ScratchTokenClassifier
from tagging.models.token_classifier import Window, sliding_windows
from tagging.tags import TagSet, Units, visible_positions


class _CharacterTokenClassifier(ScratchTokenClassifier):
    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, ())
        self.dropout = nn.Dropout(options["dropout"])
        self.width = options["hidden_size"] // 2 * 2
        self.classifier = nn.Linear(self.width, len(tags.names))

    @staticmethod
    def entries_of(text: str) -> str:
        return text

    def cut(self, texts: Sequence[str]) -> list[list[Window]]:
        by_text = []
        for text in texts:
            ids, positions, windows = self.lookup.ids(text), visible_positions(text), []
            for seen, decided in sliding_windows(len(text), self.options["max_length"]):
                own = positions[slice(*np.searchsorted(positions, (decided.start, decided.stop)))]
                if len(own):
                    windows.append(Window(ids[seen], own - seen.start, Units(own, own + 1)))
            by_text.append(windows)
        return by_text

    def outputs(self, windows: Sequence[Window], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        embedded = drop(self.lookup(self.tensor([window.ids for window in windows])), self.dropout)
        hidden = self.encode(embedded, windows)
        return self.classifier(drop(hidden, self.dropout)), hidden

    def encode(self, embedded: Tensor, windows: Sequence[Window]) -> Tensor:
        raise NotImplementedError


class CnnTokenClassifier(_CharacterTokenClassifier):
    kind = "cnn"

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        size = options["kernel_size"]
        self.convolution = nn.Conv1d(options["embedding_size"], self.width, size, padding=size // 2)

    def encode(self, embedded: Tensor, windows: Sequence[Window]) -> Tensor:
        # One long row, with enough zeros between the windows that none sees another.
        starts = np.cumsum([0, *(len(window.ids) + self.options["kernel_size"] // 2 for window in windows)])
        placed = list(zip(windows, starts, strict=False))
        places = self.tensor([start + np.arange(len(window.ids)) for window, start in placed])
        row = embedded.new_zeros(starts[-1], embedded.shape[1]).index_copy(0, places, embedded)
        weight = self.convolution.weight[:, :, None]
        # As an image with its channels last, the row needs no transposing on the way in or out.
        image = row[None, None].permute(0, 3, 1, 2)
        found = nn.functional.conv2d(image, weight, self.convolution.bias, padding=(0, weight.shape[-1] // 2))
        return (
            found[0, :, 0]
            .T.index_select(0, self.tensor([start + window.output_positions for window, start in placed]))
            .relu()
        )


class BiLstmTokenClassifier(_CharacterTokenClassifier):
    kind = "bilstm"
    pads = True

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        self.lstm = BiLstm(options["embedding_size"], self.width // 2)

    def encode(self, embedded: Tensor, windows: Sequence[Window]) -> Tensor:
        return self.lstm(embedded, [len(window.ids) for window in windows]).index_select(
            0, self.output_positions(windows)
        )
