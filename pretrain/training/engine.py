"""The device, precision, optimiser and gradient exchange of a training run, on accelerate."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from torch import Tensor, nn

from pretrain.encoder.memory import keep_freed_memory
from pretrain.settings import EncoderSettings
from runkit.errors import UserError

MOMENTS = ("exp_avg", "exp_avg_sq")
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def resolve_precision(requested: str) -> str:
    if not torch.cuda.is_available():
        if requested == "fp16":
            raise UserError("fp16 needs a GPU, and none is visible. Leave --precision out, or use fp32.")
        return "fp32" if requested == "auto" else requested
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    if requested == "bf16" and not has_bf16:
        raise UserError("This GPU has no bf16. Leave --precision out, or use fp16.")
    return requested if requested != "auto" else "bf16" if has_bf16 else "fp16"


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


def seed_dropout(*key: int) -> None:
    """Dropout follows from the seed and the place in the run, so a checkpoint needs no random state."""
    torch.manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))


class Engine:
    def __init__(self, module: nn.Module, groups: list[dict[str, Any]], settings: EncoderSettings) -> None:
        self.precision = resolve_precision(settings.precision)
        # accelerate keeps its first precision for the life of the process otherwise.
        AcceleratorState._reset_state(reset_partial_state=True)
        self._accelerator = Accelerator(
            cpu=not torch.cuda.is_available(), mixed_precision="no" if self.precision == "fp32" else self.precision
        )
        self.device: torch.device = self._accelerator.device
        if self.device.type == "cpu":
            keep_freed_memory()
        self.module = module.to(self.device)
        self._max_grad_norm = settings.max_grad_norm
        self._adam = make_optimizer(groups)
        self._wrapped, self._optimizer = self._accelerator.prepare(self.module, self._adam)

    def forward(self, *inputs: Any) -> Any:
        return self._wrapped(*inputs)

    def accumulate(self, batch: Any, weight: Tensor | float, is_last: bool) -> Tensor:
        """Add the gradient of `weight` times the module's loss on `batch`. Returns that loss, unweighted."""
        with nullcontext() if is_last else self._accelerator.no_sync(self._wrapped):
            loss = self._wrapped(batch)[0]
            # Processes average their gradients; the weights already add up to one.
            self._accelerator.backward(loss * weight * self._accelerator.num_processes)
        return loss.detach()

    def step(self, learning_rate: float) -> Tensor:
        """Update the weights. Returns the gradient's norm before clipping."""
        for group in self._adam.param_groups:
            group["lr"] = learning_rate * group["speed"]
        norm = self._accelerator.clip_grad_norm_(self.module.parameters(), self._max_grad_norm)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return norm

    def weights(self) -> dict[str, Tensor]:
        return {name: parameter.detach().cpu() for name, parameter in self.module.named_parameters()}

    def optimizer_state(self) -> dict[str, Tensor]:
        state = {
            f"{key}.{name}": value.cpu()
            for name, parameter in self.module.named_parameters()
            for key, value in self._adam.state.get(parameter, {}).items()
        }
        if scaler := self._accelerator.scaler:
            scaling = scaler.state_dict()
            state["loss_scale"] = torch.tensor([scaling["scale"], scaling["_growth_tracker"]], dtype=torch.float64)
        return state

    @torch.no_grad()
    def restore(self, weights: dict[str, Tensor], state: dict[str, Tensor]) -> None:
        for name, parameter in self.module.named_parameters():
            parameter.copy_(weights[name])
            if f"step.{name}" in state:
                self._adam.state[parameter] = {
                    key: state[f"{key}.{name}"].to(self.device, copy=True) for key in ("step", *MOMENTS)
                }
        if (scaler := self._accelerator.scaler) and "loss_scale" in state:
            scale, clean_steps = state["loss_scale"].tolist()
            scaler.load_state_dict(scaler.state_dict() | {"scale": scale, "_growth_tracker": int(clean_steps)})
