"""The engine for DeepSpeed ZeRO, stages 1 to 3.

DeepSpeed's own checkpoints are pickles that load only at the same world size. This engine gathers and scatters full
tensors instead, so its checkpoints are interchangeable with those of the default engine.
"""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from pretrain.distributed.engine import ADAM_MOMENTS, Engine, Tensors, make_optimizer, set_learning_rate
from pretrain.distributed.precision import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.settings import EncoderSettings
from runkit.errors import UserError, first_line


class ZeroEngine(Engine):
    """An `Engine` that shards the optimizer state, and optionally the gradients and weights, over processes."""

    def __init__(
        self,
        module: nn.Module,
        groups: list[dict[str, Any]],
        settings: EncoderSettings,
        distributed: DistributedState,
        config: dict[str, Any],
    ) -> None:
        self.name = f"deepspeed-zero{config['zero_optimization']['stage']}"
        self.module = module
        self.device = distributed.device
        self._distributed = distributed
        self.precision = resolve_precision(settings.precision)
        self._adam = make_optimizer(groups)
        # DeepSpeed rounds the model to 16 bits before it copies the fp32 master weights. `warm_up` restores them.
        self._initial_weights = {
            name: parameter.detach().to("cpu", copy=True) for name, parameter in module.named_parameters()
        }
        overrides = {
            "train_micro_batch_size_per_gpu": 1,
            # Any value above 1 turns accumulation on. `accumulate` marks where each step ends.
            "gradient_accumulation_steps": 2,
            "gradient_clipping": settings.max_grad_norm,
            "bf16": {"enabled": self.precision == "bf16"},
            "fp16": {"enabled": self.precision == "fp16"},
            "zero_force_ds_cpu_optimizer": False,
        }
        with redirect_stdout(sys.stderr):
            deepspeed = _import_deepspeed(self.device)
            self._tensor_utils = deepspeed.utils
            try:
                self._engine = deepspeed.initialize(model=module, optimizer=self._adam, config=config | overrides)[0]
            except (ValueError, AssertionError) as error:
                cause = " ".join(str(error).split("\n")[:3]) or first_line(error)
                raise UserError(f"DeepSpeed refused its settings: {cause}. Correct the --deepspeed file.") from error

    def warm_up(self, empty_batch: Any) -> None:
        self._empty_batch = empty_batch
        # Stages 1 and 2 index the optimizer state once the first group has stepped, so all of it must exist by then.
        for group in self._adam.param_groups:
            for partition in group["params"]:
                moments = {moment: torch.zeros_like(partition) for moment in ADAM_MOMENTS}
                self._adam.state[partition] = moments | {"step": torch.zeros((), device=partition.device)}
        # DeepSpeed's getters and setters work only after a step.
        self._step_without_update()
        self.restore(self._initial_weights, {})
        self._initial_weights = {}

    def forward(self, batch: Any) -> Any:
        return self._engine(batch)

    def accumulate(self, batch: Any, weight: Tensor | float, is_last: bool) -> Tensor:
        self._engine.set_gradient_accumulation_boundary(is_last)
        loss = self._engine(batch)[0]
        self._engine.backward(loss * weight * self._distributed.world_size, scale_wrt_gas=False)
        if not is_last:
            # This does not update the weights. It tells DeepSpeed that a micro-batch has ended.
            self._engine.step()
        return loss.detach()

    def step(self, learning_rate: float) -> Tensor:
        set_learning_rate(self._adam, learning_rate)
        self._engine.step()
        norm = self._engine.get_global_grad_norm()
        overflowed = norm is None or getattr(self._engine.optimizer, "overflow", False)
        return torch.as_tensor(float("inf") if overflowed else norm)

    def weights(self) -> Tensors:
        return self._gather_all("", self._tensor_utils.safe_get_full_fp32_param)

    def optimizer_state(self) -> Tensors:
        state: Tensors = {}
        for moment in ADAM_MOMENTS:
            state |= self._gather_all(f"{moment}.", self._tensor_utils.safe_get_full_optimizer_state, moment)
        steps = next(iter(self._adam.state.values()))["step"]
        state |= {f"step.{name}": steps.to("cpu", copy=True) for name, _ in self.module.named_parameters()}
        if self.precision == "fp16":
            state["loss_scale"] = torch.tensor([self._engine.optimizer.loss_scaler.cur_scale, 0], dtype=torch.float64)
        return state

    def restore(self, weights: Tensors, state: Tensors) -> None:
        for name, parameter in self.module.named_parameters():
            self._scatter(parameter, weights[name], None)
        # Only a step copies the master weights into the model.
        self._step_without_update()
        steps = 0.0
        for name, parameter in self.module.named_parameters():
            if f"step.{name}" in state:
                steps = float(state[f"step.{name}"])
                for moment in ADAM_MOMENTS:
                    self._scatter(parameter, state[f"{moment}.{name}"], moment)
        for partition_state in self._adam.state.values():
            partition_state["step"].fill_(steps)
        if self.precision == "fp16" and "loss_scale" in state:
            self._engine.optimizer.loss_scaler.cur_scale = float(state["loss_scale"][0])

    def _step_without_update(self) -> None:
        self.accumulate(self._empty_batch, 0.0, is_last=True)
        self.step(learning_rate=0.0)

    def _gather_all(self, prefix: str, gather: Any, *key: str) -> Tensors:
        """Call a DeepSpeed getter on every parameter. Only the main process keeps the results."""
        tensors = {}
        for name, parameter in self.module.named_parameters():
            full = gather(parameter, *key)
            if self._distributed.is_main_process:
                tensors[prefix + name] = full.to("cpu", copy=True)
        return tensors

    def _scatter(self, parameter: Any, full: Tensor, moment: str | None) -> None:
        """Set this process's shard of a parameter, or of its Adam `moment`, from the full tensor."""
        utils = self._tensor_utils
        is_stage_3 = hasattr(parameter, "ds_tensor")
        if is_stage_3:
            # Stage 3's setter for full tensors fails when the size is not a multiple of the world size.
            value = self._local_shard(full, parameter.ds_tensor.numel())
            set_weight, set_moment = utils.safe_set_local_fp32_param, utils.safe_set_local_optimizer_state
        else:
            value = full
            set_weight, set_moment = utils.safe_set_full_fp32_param, utils.safe_set_full_optimizer_state
        if moment:
            set_moment(parameter, value, moment)
        else:
            set_weight(parameter, value)

    def _local_shard(self, full: Tensor, shard_size: int) -> Tensor:
        padding = shard_size * self._distributed.world_size - full.numel()
        shards = pad(full.flatten(), (0, padding)).split(shard_size)
        return shards[self._distributed.rank]


def _import_deepspeed(device: torch.device) -> Any:
    import deepspeed

    logging.getLogger("DeepSpeed").setLevel(logging.ERROR)
    # Stage 3 calls deprecated collectives, and PyTorch would say so at every layer of every step.
    warnings.filterwarnings("ignore", r"`torch\.distributed\.\w+` is deprecated", FutureWarning)
    if device.type == "cpu":
        # DeepSpeed's shared-memory collectives need a C++ compiler and hang when a peer dies. gloo does neither.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    return deepspeed
