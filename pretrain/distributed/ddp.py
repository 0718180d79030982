"""The default engine: one process, or DDP over several, through accelerate."""

import os
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from torch import Tensor, nn

from pretrain.distributed.engine import Engine, Tensors, make_optimizer, set_learning_rate
from pretrain.distributed.precision import resolve_precision
from pretrain.settings import EncoderSettings
from runkit import job


class DdpEngine(Engine):
    """An `Engine` in which every process holds the whole model and optimizer.

    With a `world_size` of 1 it trains alone, even in a process that belongs to a larger job.
    """

    def __init__(
        self,
        module: nn.Module,
        groups: list[dict[str, Any]],
        settings: EncoderSettings,
        optimizer: Callable[[Any], torch.optim.Optimizer] = make_optimizer,
        world_size: int = 1,
    ) -> None:
        self.name = "ddp" if world_size > 1 else "single-process"
        self.precision = resolve_precision(settings.precision)
        self._accelerator = _create_accelerator(self.precision, world_size)
        self.device = self._accelerator.device
        self.module = module.to(self.device)
        self._max_grad_norm = settings.max_grad_norm
        self._base_optimizer = optimizer(groups)
        # The deprecation of `broadcast_buffers` is nothing that a user can act on.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self._ddp_module, self._optimizer = self._accelerator.prepare(self.module, self._base_optimizer)

    def warm_up(self, empty_batch: Any) -> None:
        # DDP rebuilds its buckets after the first backward pass, which changes the order in which it sums.
        if self._accelerator.num_processes > 1:
            for _ in range(2):
                self.accumulate(empty_batch, 0.0, is_last=True)
            self._base_optimizer.zero_grad()

    def forward(self, batch: Any) -> Any:
        return self._ddp_module(batch)

    def accumulate(self, batch: Any, weight: Tensor | float, is_last: bool) -> Tensor:
        with nullcontext() if is_last else self._accelerator.no_sync(self._ddp_module):
            loss = self._ddp_module(batch)[0]
            # DDP averages gradients over processes, and the engine promises their sum.
            self._accelerator.backward(loss * weight * self._accelerator.num_processes)
        return loss.detach()

    def step(self, learning_rate: float) -> Tensor:
        set_learning_rate(self._base_optimizer, learning_rate)
        norm = self._accelerator.clip_grad_norm_(self.module.parameters(), self._max_grad_norm)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return norm

    def weights(self) -> Tensors:
        return {name: parameter.detach().cpu() for name, parameter in self._parameters_to_save()}

    def optimizer_state(self) -> Tensors:
        state = {
            f"{key}.{name}": value.cpu()
            for name, parameter in self._parameters_to_save()
            for key, value in self._base_optimizer.state.get(parameter, {}).items()
        }
        if scaler := self._accelerator.scaler:
            scaler_state = scaler.state_dict()
            values = [scaler_state["scale"], scaler_state["_growth_tracker"]]
            state["loss_scale"] = torch.tensor(values, dtype=torch.float64)
        return state

    @torch.no_grad()
    def restore(self, weights: Tensors, state: Tensors) -> None:
        parameters = dict(self.module.named_parameters())
        for name, parameter in parameters.items():
            parameter.copy_(weights[name])
        for full_name, value in state.items():
            key, _, name = full_name.partition(".")
            if name in parameters:
                self._base_optimizer.state[parameters[name]][key] = value.to(self.device, copy=True)
        if (scaler := self._accelerator.scaler) and "loss_scale" in state:
            scale, growth_tracker = state["loss_scale"].tolist()
            saved = {"scale": scale, "_growth_tracker": int(growth_tracker)}
            scaler.load_state_dict(scaler.state_dict() | saved)

    def _parameters_to_save(self) -> list[tuple[str, nn.Parameter]]:
        return list(self.module.named_parameters()) if self._accelerator.is_main_process else []


def _create_accelerator(precision: str, world_size: int) -> Accelerator:
    # accelerate configures itself from the environment. `launcher_settings` has already read what applies here.
    environment = job.environment_outside_job()
    if world_size > 1:
        environment |= {name: value for name, value in os.environ.items() if not name.startswith("ACCELERATE_")}
    # Without the reset, accelerate keeps the first precision that this process used.
    AcceleratorState._reset_state(reset_partial_state=True)
    with job.use_environment(environment):
        return Accelerator(
            cpu=not torch.cuda.is_available(),
            mixed_precision="no" if precision == "fp32" else precision,
            kwargs_handlers=[DistributedDataParallelKwargs(gradient_as_bucket_view=True, broadcast_buffers=False)],
        )
