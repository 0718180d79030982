"""What every tagging network shares: notes of any length as windows, the loss, and decoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from corpus.document import Span
from pretrain.distributed.engine import autocast
from pretrain.modeling.batch import move
from runkit.errors import UserError
from runkit.parallel import in_chunks
from tagging.models.crf import Crf, best_tags
from tagging.tags import TagSet, Units

_LONGEST_MARGIN = 64
_GPU_CHUNK_TOKENS = 32_768


@dataclass(frozen=True)
class Window:
    ids: NDArray[np.int64]  # the network's input
    output_positions: NDArray[np.int64]  # the inputs that this window decides, as indices into `ids`
    units: Units


Example = tuple[Window, NDArray[np.int64]]


class TokenClassifierOutput(NamedTuple):
    """A network's view of one note."""

    units: Units
    logits: np.ndarray  # (units, tags)
    hidden: np.ndarray  # (units, width), or of width 0 when not asked for


def sliding_windows(count: int, room: int) -> Iterator[tuple[slice, slice]]:
    """What each window sees and what it decides. Every input is decided once, with context on both sides."""
    margin, decided = min(room // 4, _LONGEST_MARGIN), 0
    while decided < count:
        start = max(decided - margin, 0)
        end = min(start + room, count)
        upto = end if end == count else end - margin
        yield slice(start, end), slice(decided, upto)
        decided = upto


class TokenClassifier(nn.Module):
    kind: str
    # Inputs to compute at once on a CPU.
    batch_inputs = 8192
    # Whether windows of unlike length waste work on padding.
    pads = False

    def __init__(self, tags: TagSet, options: dict[str, Any]) -> None:
        super().__init__()
        self.tags, self.options, self.precision = tags, options, "fp32"
        self.crf = Crf(tags) if options.get("crf") else None

    def cut(self, texts: Sequence[str]) -> list[list[Any]]:
        """Each text's windows."""
        raise NotImplementedError

    def outputs(self, windows: Sequence[Any], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        """The logits of every unit and, if asked for, the states that they came from."""
        raise NotImplementedError

    def window_flops(self, window: Any) -> int:
        return 2 * len(window.ids) * matrix_weights(self)

    def head_parameters(self) -> list[nn.Parameter]:
        """Those that are new on top of a pretrained encoder, and learn faster."""
        return []

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def chunk_tokens(self) -> int:
        """How many input tokens one forward pass takes on the model's device."""
        return self.batch_inputs if self.device.type == "cpu" else _GPU_CHUNK_TOKENS

    def tensor(self, parts: Sequence[np.ndarray]) -> Tensor:
        return move(torch.from_numpy(np.concatenate(parts)), self.device)

    def output_positions(self, windows: Sequence[Window]) -> Tensor:
        """As indices into the windows' inputs, laid end to end."""
        starts = np.cumsum([0, *(len(window.ids) for window in windows)])
        return self.tensor([window.output_positions + start for window, start in zip(windows, starts, strict=False)])

    def forward(self, examples: Sequence[Example]) -> tuple[Tensor]:
        """The summed loss."""
        logits = self.outputs([window for window, _ in examples])[0].float()
        tags = self.tensor([tags for _, tags in examples])
        if self.crf:
            return (self.crf.loss(logits, tags, [len(tags) for _, tags in examples]),)
        return (cross_entropy(logits, tags, reduction="sum"),)

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        return self.decode(self.read(texts))

    def decode(self, readings: Sequence[TokenClassifierOutput]) -> list[list[Span]]:
        paths = best_tags(self.tags, self.crf, [reading.logits for reading in readings])
        return [self.tags.decode(path, reading.units) for path, reading in zip(paths, readings, strict=True)]

    @torch.inference_mode()
    def read(self, texts: Sequence[str], with_hidden: bool = False) -> list[TokenClassifierOutput]:
        self.eval()
        by_text = self.cut(texts)
        windows = [window for own in by_text for window in own]
        found: dict[int, tuple[np.ndarray, ...]] = {}
        # Like lengths go together, for the networks that pad.
        order = sorted(range(len(windows)), key=lambda index: len(windows[index].ids))
        for chunk in in_chunks(order, lambda index: len(windows[index].ids), self.chunk_tokens):
            with autocast(self.device, self.precision):
                logits, hidden = self.outputs([windows[index] for index in chunk], with_hidden)
            cuts = np.cumsum([len(windows[index].units.starts) for index in chunk])[:-1]
            parts = [
                np.split(each.float().cpu().numpy(), cuts)
                for each in (logits, hidden if with_hidden else logits[:, :0])
            ]
            found.update(zip(chunk, zip(*parts, strict=True), strict=True))
        readings, indices = [], iter(range(len(windows)))
        nothing = [(np.zeros((0, len(self.tags.names)), np.float32), np.zeros((0, 0), np.float32))]
        for own in by_text:
            arrays = zip(*([found[next(indices)] for _ in own] or nothing), strict=True)
            readings.append(
                TokenClassifierOutput(Units.joined([window.units for window in own]), *map(np.concatenate, arrays))
            )
        return readings

    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def flops(self, texts: Sequence[str]) -> int:
        """Of the matrix products that tag these texts."""
        return sum(self.window_flops(window) for own in self.cut(texts) for window in own)


def matrix_weights(module: nn.Module) -> int:
    """Each is multiplied once for each input."""
    layers = (layer for layer in module.modules() if isinstance(layer, nn.Linear | nn.Conv1d | nn.LSTM))
    return sum(weight.numel() for layer in layers for weight in layer.parameters() if weight.ndim > 1)


def load_weights(module: nn.Module, path: Path) -> None:
    try:
        module.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UserError(f"{path} is missing or damaged. Copy the folder again.") from error
