"""What a training loop asks of an engine, and the choices that all engines share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from runkit.errors import UserError

MOMENTS = ("exp_avg", "exp_avg_sq")
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

Tensors = dict[str, Tensor]


class Engine(ABC):
    """Every process of a job makes the same calls in the same order. The module's first output is a summed loss."""

    module: nn.Module
    device: torch.device
    precision: str

    @abstractmethod
    def start(self, blank: Any) -> None:
        """Get ready, with a batch that has no loss. A fresh engine and a restored one then act alike to the bit."""

    @abstractmethod
    def forward(self, batch: Any) -> Any: ...

    @abstractmethod
    def accumulate(self, batch: Any, weight: Tensor | float, is_last: bool) -> Tensor:
        """Add the gradient of `weight` times the loss, summed over processes. Returns this one's unweighted loss."""

    @abstractmethod
    def step(self, learning_rate: float) -> Tensor:
        """Update the weights. Returns the gradient's norm before clipping."""

    @abstractmethod
    def weights(self) -> Tensors:
        """Whole and in fp32, on the leading process. Empty on the others."""

    @abstractmethod
    def optimizer_state(self) -> Tensors:
        """`step.NAME` and each of `MOMENTS` likewise, and `loss_scale` under fp16. On the leading process."""

    @abstractmethod
    def restore(self, weights: Tensors, state: Tensors) -> None:
        """From what any engine gave, on any number of processes."""


def resolve_precision(requested: str) -> str:
    if not torch.cuda.is_available():
        if requested == "fp16":
            raise UserError("fp16 needs a GPU, and none is visible. Leave --precision out, or use fp32.")
        return "fp32" if requested == "auto" else requested
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    if requested == "bf16" and not has_bf16:
        raise UserError("This GPU has no bf16. Leave --precision out, or use fp16.")
    return requested if requested != "auto" else "bf16" if has_bf16 else "fp16"


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, DTYPES[precision], enabled=precision != "fp32")


def parameter_groups(parameters: Iterable[nn.Parameter], weight_decay: float, speed: float = 1) -> list[dict[str, Any]]:
    """Biases and norms do not decay. `speed` multiplies the learning rate."""
    parameters = list(parameters)
    return [
        {"params": [each for each in parameters if each.ndim > 1], "weight_decay": weight_decay, "speed": speed},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0, "speed": speed},
    ]


def make_optimizer(groups: list[dict[str, Any]]) -> torch.optim.AdamW:
    # BERT's own epsilon.
    return torch.optim.AdamW(groups, eps=1e-6, fused=True)


def set_learning_rate(optimizer: Any, learning_rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group["speed"]


def seed_dropout(*key: int) -> None:
    """Dropout follows from the seed and the place in the run, so a checkpoint needs no random state."""
    torch.manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))
