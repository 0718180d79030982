"""The base class of every neural tagger: it splits notes into windows, computes the loss, and decodes spans.

A note of any length becomes overlapping windows. Each unit (see `tagging.tags`) is tagged by exactly one window, and
the overlap serves only as context. The windows' logits are joined again before a note is decoded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from corpus.document import Span
from pretrain.distributed.precision import autocast
from pretrain.modeling.batch import to_device
from runkit.errors import UserError
from runkit.parallel import in_chunks
from tagging.models.crf import Crf, decode_tags
from tagging.models.packing import start_offsets, unpack
from tagging.tags import TagSet, Units

_MAX_CONTEXT = 64
_GPU_CHUNK_TOKENS = 32_768


@dataclass(frozen=True)
class Window:
    """A part of a note that fits into the model."""

    ids: NDArray[np.int64]  # the model's input
    output_positions: NDArray[np.int64]  # indices into `ids` of the inputs that it tags; the others are context
    units: Units  # the offsets, in the note, of the units that it tags


class Example(NamedTuple):
    """A training example."""

    window: Window
    tag_ids: NDArray[np.int64]  # (units,)


class TokenClassifierOutput(NamedTuple):
    """The model's output for one note or one window."""

    units: Units
    logits: np.ndarray  # (units, tags)
    hidden: np.ndarray  # (units, width), or (units, 0) if hidden states were not requested


def sliding_windows(num_inputs: int, window_size: int) -> Iterator[tuple[slice, slice]]:
    """Yield the input range and the output range of each window over a sequence.

    The output ranges cover every input exactly once. Each input range adds context on both sides of its output range.
    """
    context = min(window_size // 4, _MAX_CONTEXT)
    output_start = 0
    while output_start < num_inputs:
        input_start = max(output_start - context, 0)
        input_stop = min(input_start + window_size, num_inputs)
        is_last_window = input_stop == num_inputs
        output_stop = input_stop if is_last_window else input_stop - context
        yield slice(input_start, input_stop), slice(output_start, output_stop)
        output_start = output_stop


class TokenClassifier(nn.Module):
    """A network that gives each unit of a note a BIO tag. A subclass implements `make_windows`, `forward_windows`
    and `save`.

    `options` are the settings that are needed to build the network again. They are saved in tagger.json.
    """

    # The model's name in tagger.json.
    kind: str
    # How many input tokens one forward pass takes on a CPU.
    cpu_chunk_tokens = 8192
    # Whether a batch is padded to its longest window, so that grouping windows by length saves work.
    uses_padding = False

    def __init__(self, tags: TagSet, options: dict[str, Any]) -> None:
        super().__init__()
        self.tags = tags
        self.options = options
        self.precision = "fp32"
        self.crf = Crf(tags) if options.get("crf") else None

    def make_windows(self, texts: Sequence[str]) -> list[list[Any]]:
        """Split each text into windows. A text with nothing to tag has none."""
        raise NotImplementedError

    def forward_windows(self, windows: Sequence[Any], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        """Return the logits (units, tags) and hidden states (units, width) of all the windows' units.

        Without `with_hidden`, the second tensor may have any shape and must not be used.
        """
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def head_parameters(self) -> list[nn.Parameter]:
        """Return the parameters that are new on top of a pretrained encoder. They use `head_learning_rate`."""
        return []

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def chunk_tokens(self) -> int:
        """How many input tokens one forward pass takes on the model's device."""
        return self.cpu_chunk_tokens if self.device.type == "cpu" else _GPU_CHUNK_TOKENS

    def forward(self, examples: Sequence[Example]) -> tuple[Tensor]:
        """Return the loss summed over all units, in a tuple as the training engine expects."""
        logits, _ = self.forward_windows([example.window for example in examples])
        logits = logits.float()
        tag_ids = self.to_tensor([example.tag_ids for example in examples])
        if self.crf is not None:
            lengths = [len(example.tag_ids) for example in examples]
            return (self.crf.loss(logits, tag_ids, lengths),)
        return (cross_entropy(logits, tag_ids, reduction="sum"),)

    def find(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the predicted spans of each text."""
        return self.decode(self.read(texts))

    def decode(self, note_outputs: Sequence[TokenClassifierOutput]) -> list[list[Span]]:
        """Return the spans of each note's best valid tag sequence."""
        paths = decode_tags(self.tags, self.crf, [output.logits for output in note_outputs])
        return [self.tags.decode(path, output.units) for path, output in zip(paths, note_outputs, strict=True)]

    @torch.inference_mode()
    def read(self, texts: Sequence[str], with_hidden: bool = False) -> list[TokenClassifierOutput]:
        """Run the model on whole texts, and return one output for each text."""
        self.eval()
        windows_by_text = self.make_windows(texts)
        all_windows = [window for windows in windows_by_text for window in windows]
        window_outputs = iter(self._predict_windows(all_windows, with_hidden))
        return [self._join_outputs(list(islice(window_outputs, len(windows)))) for windows in windows_by_text]

    def _predict_windows(self, windows: Sequence[Window], with_hidden: bool) -> list[TokenClassifierOutput]:
        """Return each window's output. Windows of similar length are batched together, to reduce any padding."""

        def input_length(index: int) -> int:
            return len(windows[index].ids)

        outputs_by_index: dict[int, TokenClassifierOutput] = {}
        shortest_first = sorted(range(len(windows)), key=input_length)
        for indices in in_chunks(shortest_first, input_length, self.chunk_tokens):
            batch_outputs = self._predict_batch([windows[index] for index in indices], with_hidden)
            outputs_by_index.update(zip(indices, batch_outputs, strict=True))
        return [outputs_by_index[index] for index in range(len(windows))]

    def _predict_batch(self, windows: Sequence[Window], with_hidden: bool) -> list[TokenClassifierOutput]:
        with autocast(self.device, self.precision):
            logits, hidden = self.forward_windows(windows, with_hidden)
        if not with_hidden:
            hidden = logits[:, :0]  # (units, 0)
        lengths = [len(window.units.starts) for window in windows]
        logits_by_window = unpack(logits.float().cpu().numpy(), lengths)
        hidden_by_window = unpack(hidden.float().cpu().numpy(), lengths)
        return [
            TokenClassifierOutput(window.units, window_logits, window_hidden)
            for window, window_logits, window_hidden in zip(windows, logits_by_window, hidden_by_window, strict=True)
        ]

    def _join_outputs(self, window_outputs: Sequence[TokenClassifierOutput]) -> TokenClassifierOutput:
        """Join the outputs of one note's windows."""
        units = Units.concatenate([output.units for output in window_outputs])
        if not window_outputs:
            no_logits = np.zeros((0, len(self.tags.names)), np.float32)
            return TokenClassifierOutput(units, no_logits, hidden=np.zeros((0, 0), np.float32))
        logits = np.concatenate([output.logits for output in window_outputs])
        hidden = np.concatenate([output.hidden for output in window_outputs])
        return TokenClassifierOutput(units, logits, hidden)

    def to_tensor(self, arrays: Sequence[np.ndarray]) -> Tensor:
        """Concatenate arrays into one tensor on the model's device."""
        return to_device(torch.from_numpy(np.concatenate(arrays)), self.device)

    def packed_output_positions(self, windows: Sequence[Window]) -> Tensor:
        """Return the windows' output positions as indices into their concatenated inputs."""
        starts = start_offsets([len(window.ids) for window in windows])
        return self.to_tensor([start + window.output_positions for start, window in zip(starts, windows, strict=True)])

    def size(self) -> int:
        """Return the number of parameters."""
        return sum(parameter.numel() for parameter in self.parameters())

    def flops(self, texts: Sequence[str]) -> int:
        """Return the floating-point operations in the matrix products that are needed to tag `texts`."""
        return sum(self.window_flops(window) for windows in self.make_windows(texts) for window in windows)

    def window_flops(self, window: Any) -> int:
        return 2 * len(window.ids) * count_matrix_weights(self)


def count_matrix_weights(module: nn.Module) -> int:
    """Count the weights that are multiplied once for each input: those of linear, convolution and LSTM layers."""
    layers = (layer for layer in module.modules() if isinstance(layer, nn.Linear | nn.Conv1d | nn.LSTM))
    return sum(weight.numel() for layer in layers for weight in layer.parameters() if weight.ndim > 1)


def save_weights(module: nn.Module, path: Path) -> None:
    # The weights are cloned because cuDNN keeps an LSTM's in one block, and safetensors refuses views of a block.
    save_file({name: tensor.cpu().clone() for name, tensor in module.state_dict().items()}, path)


def load_weights(module: nn.Module, path: Path) -> None:
    try:
        module.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UserError(f"{path} is missing or damaged. Copy the folder again.") from error
