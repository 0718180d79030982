"""The interface between a training loop and DDP or DeepSpeed, and the optimizer settings that both share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

ADAM_MOMENTS = ("exp_avg", "exp_avg_sq")

Tensors = dict[str, Tensor]


class Engine(ABC):
    """Run a module's forward and backward passes and its optimizer, on one or many processes.

    Every process of a job must make the same calls in the same order. The module's first output is a summed loss.
    """

    module: nn.Module
    device: torch.device
    precision: str
    # For the log and the report: "single-process", "ddp" or "deepspeed-zeroN".
    name: str

    @abstractmethod
    def warm_up(self, empty_batch: Any) -> None:
        """Finish lazy initialisation on a batch with no loss, so that a new and a resumed run are bit-identical."""

    @abstractmethod
    def forward(self, batch: Any) -> Any:
        """Call the module in the engine's precision."""

    @abstractmethod
    def accumulate(self, batch: Any, weight: Tensor | float, is_last: bool) -> Tensor:
        """Run one micro-batch forward and backward, and return this process's unweighted loss.

        The gradient is that of `weight * loss`. It is summed over processes after the step's last micro-batch.
        """

    @abstractmethod
    def step(self, learning_rate: float) -> Tensor:
        """Clip the gradient and update the weights. Return the gradient norm before clipping."""

    @abstractmethod
    def weights(self) -> Tensors:
        """Return the full fp32 weights by name on the main process, and nothing on the others."""

    @abstractmethod
    def optimizer_state(self) -> Tensors:
        """Return the full optimizer state on the main process.

        The keys are `step.NAME`, `exp_avg.NAME` and `exp_avg_sq.NAME` for each parameter, and `loss_scale` in fp16.
        """

    @abstractmethod
    def restore(self, weights: Tensors, state: Tensors) -> None:
        """Load the `weights` and `optimizer_state` of any engine, saved on any number of processes."""


def parameter_groups(
    parameters: Iterable[nn.Parameter], weight_decay: float, lr_multiplier: float = 1
) -> list[dict[str, Any]]:
    """Return optimizer groups in which only matrices have weight decay, and biases and norms do not."""
    parameters = list(parameters)
    matrices = [parameter for parameter in parameters if parameter.ndim > 1]
    vectors = [parameter for parameter in parameters if parameter.ndim <= 1]
    return [
        {"params": matrices, "weight_decay": weight_decay, "lr_multiplier": lr_multiplier},
        {"params": vectors, "weight_decay": 0.0, "lr_multiplier": lr_multiplier},
    ]


def make_optimizer(groups: list[dict[str, Any]]) -> torch.optim.AdamW:
    # The epsilon that BERT was trained with.
    return torch.optim.AdamW(groups, eps=1e-6, fused=True)


def set_learning_rate(optimizer: Any, learning_rate: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group["lr_multiplier"]


def seed_dropout(*key: int) -> None:
    """Seed PyTorch from the run's seed and a position in the run, so that a checkpoint needs no random state."""
    torch.manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))
