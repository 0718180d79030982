"""DeepSpeed ZeRO, stages 1 to 3.

DeepSpeed's own checkpoints are pickles that load at one world size only. This engine gathers and scatters whole
tensors instead, so its checkpoints are those of the default engine.
"""

import logging
import sys
from contextlib import redirect_stdout
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from pretrain.distributed.engine import MOMENTS, Engine, Tensors, make_optimizer, resolve_precision, set_learning_rate
from pretrain.distributed.state import DistributedState
from pretrain.settings import EncoderSettings
from runkit.errors import UserError, first_line


class ZeroEngine(Engine):
    def __init__(
        self,
        module: nn.Module,
        groups: list[dict[str, Any]],
        settings: EncoderSettings,
        distributed: DistributedState,
        config: dict[str, Any],
    ) -> None:
        self.module, self.device, self._distributed = module, distributed.device, distributed
        self.precision = resolve_precision(settings.precision)
        self._adam = make_optimizer(groups)
        # DeepSpeed takes its fp32 master weights from the model after rounding that to 16 bits.
        self._exact = {name: parameter.detach().to("cpu", copy=True) for name, parameter in module.named_parameters()}
        ours = {
            "train_micro_batch_size_per_gpu": 1,
            # Any value over 1 makes it accumulate. Each step says where it ends.
            "gradient_accumulation_steps": 2,
            "gradient_clipping": settings.max_grad_norm,
            "bf16": {"enabled": self.precision == "bf16"},
            "fp16": {"enabled": self.precision == "fp16"},
            "zero_force_ds_cpu_optimizer": False,
        }
        with redirect_stdout(sys.stderr):
            deepspeed = _import_deepspeed(self.device)
            self._fragments = deepspeed.utils
            try:
                self._engine = deepspeed.initialize(model=module, optimizer=self._adam, config=config | ours)[0]
            except (ValueError, AssertionError) as error:
                cause = " ".join(str(error).split("\n")[:3]) or first_line(error)
                raise UserError(f"DeepSpeed refused its settings: {cause}. Mend the --deepspeed file.") from error

    def start(self, blank: Any) -> None:
        self._blank = blank
        # Stages 1 and 2 index the optimiser's state as soon as the first group has stepped, and would miss the others'.
        for flat in (flat for group in self._adam.param_groups for flat in group["params"]):
            moments = {moment: torch.zeros_like(flat) for moment in MOMENTS}
            self._adam.state[flat] = moments | {"step": torch.zeros((), device=flat.device)}
        # The state can be reached only after a step.
        self._idle_step()
        self.restore(self._exact, {})
        self._exact = {}

    def forward(self, batch: Any) -> Any:
        return self._engine(batch)

    def accumulate(self, batch: Any, weight: Tensor | float, is_last: bool) -> Tensor:
        self._engine.set_gradient_accumulation_boundary(is_last)
        loss = self._engine(batch)[0]
        self._engine.backward(loss * weight * self._distributed.world_size, scale_wrt_gas=False)
        if not is_last:
            # Not an update: it tells DeepSpeed that a micro-batch has ended.
            self._engine.step()
        return loss.detach()

    def step(self, learning_rate: float) -> Tensor:
        set_learning_rate(self._adam, learning_rate)
        self._engine.step()
        norm = self._engine.get_global_grad_norm()
        overflowed = norm is None or getattr(self._engine.optimizer, "overflow", False)
        return torch.as_tensor(float("inf") if overflowed else norm)

    def weights(self) -> Tensors:
        return self._gathered("", self._fragments.safe_get_full_fp32_param)

    def optimizer_state(self) -> Tensors:
        state: Tensors = {}
        for moment in MOMENTS:
            state |= self._gathered(f"{moment}.", self._fragments.safe_get_full_optimizer_state, moment)
        steps = next(iter(self._adam.state.values()))["step"]
        state |= {f"step.{name}": steps.to("cpu", copy=True) for name, _ in self.module.named_parameters()}
        if self.precision == "fp16":
            state["loss_scale"] = torch.tensor([self._engine.optimizer.loss_scaler.cur_scale, 0], dtype=torch.float64)
        return state

    def restore(self, weights: Tensors, state: Tensors) -> None:
        for name, parameter in self.module.named_parameters():
            self._scatter(parameter, weights[name], None)
        # Only a step copies the master weights into the model.
        self._idle_step()
        steps = 0.0
        for name, parameter in self.module.named_parameters():
            if f"step.{name}" in state:
                steps = float(state[f"step.{name}"])
                for moment in MOMENTS:
                    self._scatter(parameter, state[f"{moment}.{name}"], moment)
        for flat in self._adam.state.values():
            flat["step"].fill_(steps)
        if self.precision == "fp16" and "loss_scale" in state:
            self._engine.optimizer.loss_scaler.cur_scale = float(state["loss_scale"][0])

    def _idle_step(self) -> None:
        self.accumulate(self._blank, 0.0, is_last=True)
        self.step(learning_rate=0.0)

    def _gathered(self, prefix: str, gather: Any, *key: str) -> Tensors:
        tensors = {}
        for name, parameter in self.module.named_parameters():
            whole = gather(parameter, *key)
            if self._distributed.is_main_process:
                tensors[prefix + name] = whole.to("cpu", copy=True)
        return tensors

    def _scatter(self, parameter: Any, whole: Tensor, moment: str | None) -> None:
        fragments, key = self._fragments, [moment] if moment else []
        if hasattr(parameter, "ds_tensor"):
            # Stage 3's setter for whole tensors fails on a size that the processes do not divide.
            size = parameter.ds_tensor.numel()
            whole = pad(whole.flatten(), (0, size * self._distributed.world_size - whole.numel())).split(size)[
                self._distributed.rank
            ]
            put = fragments.safe_set_local_optimizer_state if moment else fragments.safe_set_local_fp32_param
        else:
            put = fragments.safe_set_full_optimizer_state if moment else fragments.safe_set_full_fp32_param
        put(parameter, whole, *key)


def _import_deepspeed(device: torch.device) -> Any:
    import deepspeed

    logging.getLogger("DeepSpeed").setLevel(logging.ERROR)
    if device.type == "cpu":
        # Its shared-memory collectives need a C++ compiler, and spin for ever when a peer dies. gloo does neither.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    return deepspeed
