"""Build a `Trainer`: load the model, choose the micro-batch size, compile, and start the engine."""

import math
import os
from typing import Any

import torch

from pretrain.data.collator import MlmCollator
from pretrain.data.replay import CombinedStore
from pretrain.data.sampler import MicroBatchSampler
from pretrain.distributed.ddp import DdpEngine
from pretrain.distributed.engine import Engine, parameter_groups
from pretrain.distributed.launcher_settings import find_deepspeed_config
from pretrain.distributed.precision import DTYPES, resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.distributed.zero import ZeroEngine
from pretrain.modeling.architectures import find_architecture
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.gpu_attention import flash_works
from pretrain.settings import PretrainSettings
from pretrain.training.batch_size import find_micro_batch_size
from pretrain.training.heldout import HeldoutSet
from pretrain.training.inputs import PretrainInputs
from pretrain.training.objective import MlmObjective
from pretrain.training.trainer import Trainer
from runkit.progress import warn

_PADDED_KERNELS = ("stock-padded", "sdpa-padded")


def build_trainer(
    inputs: PretrainInputs,
    settings: PretrainSettings,
    distributed: DistributedState,
    max_micro_batch_size: int | None = None,
) -> Trainer:
    """Return a trainer that is ready for its first step. Every process of the job must call this."""
    schedule = inputs.schedule(settings)
    store = CombinedStore(inputs.store, inputs.replay)
    if settings.deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    device = distributed.device
    objective = _load_objective(inputs, settings, device)
    precision = resolve_precision(settings.precision)
    collator = MlmCollator(store, inputs.tokenizer, settings.mask_rate)

    # Processes may have different devices, so they agree on what the weakest one can do.
    attention_kernels = distributed.all_gather_object(_name_attention_kernel(inputs.config, device, precision))
    padded_kernels = [kernel for kernel in attention_kernels if kernel in _PADDED_KERNELS]
    is_padded = bool(padded_kernels)
    max_micro_batch_size = max_micro_batch_size or math.ceil(settings.batch_size / distributed.world_size)
    micro_batch_size = settings.micro_batch_size or find_micro_batch_size(
        objective, collator, max_micro_batch_size, device, precision
    )
    micro_batch_size = min(distributed.all_gather_object(micro_batch_size))
    sampler = MicroBatchSampler.balanced(
        distributed.rank,
        distributed.world_size,
        schedule.batch_tokens,
        max_tokens=micro_batch_size * inputs.store.max_length,
        is_padded=is_padded,
    )

    deepspeed_config = find_deepspeed_config(settings)
    pad_to = None
    if _should_compile(settings, device, can_compile=not is_padded and not deepspeed_config):
        example_batch = collator.empty_batch(sampler.micro_batch_tokens).to(device)
        if objective.try_compile(example_batch, precision):
            pad_to = sampler.micro_batch_tokens

    engine = _create_engine(objective, settings, distributed, deepspeed_config)
    engine.warm_up(collator.empty_batch(pad_to).to(device))
    return Trainer(
        settings=settings,
        config=objective.model.config,
        store=store,
        distributed=distributed,
        engine=engine,
        schedule=schedule,
        sampler=sampler,
        collator=collator,
        heldout=HeldoutSet(inputs.store, schedule.heldout_pieces, inputs.tokenizer),
        other_heldout=inputs.other_heldout_sets(schedule.split, settings.heldout_tokens),
        micro_batch_size=micro_batch_size,
        pad_to=pad_to,
        attention_kernel=(padded_kernels or attention_kernels)[0],
    )


def _load_objective(inputs: PretrainInputs, settings: PretrainSettings, device: torch.device) -> MlmObjective:
    model, has_pretrained_head = inputs.load_base_model(settings.seed)
    if not has_pretrained_head:
        warn(f"{inputs.base_model.name} has no trained MLM head. It starts at random, so the loss will start high.")
    objective = MlmObjective(model).train().to(device)
    use_fastest_matmul(objective)
    if settings.activation_checkpointing:
        objective.enable_activation_checkpointing()
    return objective


def _name_attention_kernel(config: Any, device: torch.device, precision: str) -> str:
    """Return the name of the kernel that `packed_attention` chooses, or "stock-padded" for a model's own attention."""
    architecture = find_architecture(config)
    if architecture is None:
        return "stock-padded"
    if device.type == "cpu":
        return "cpu-per-document"
    head_dim = config.hidden_size // config.num_attention_heads
    windows = {architecture.window(config, index) for index in range(config.num_hidden_layers)}
    has_flash = all(flash_works(device, DTYPES[precision], head_dim, window) for window in windows)
    return "flash" if has_flash else "sdpa-padded"


def _should_compile(settings: PretrainSettings, device: torch.device, can_compile: bool) -> bool:
    if settings.compile is None:
        return can_compile and device.type == "cuda"
    if settings.compile and not can_compile:
        warn("--compile has no effect here: it needs a packed model, flash attention on a GPU, and no DeepSpeed")
    return can_compile and settings.compile


def _create_engine(
    objective: MlmObjective,
    settings: PretrainSettings,
    distributed: DistributedState,
    deepspeed_config: dict[str, Any] | None,
) -> Engine:
    adam_settings = {"betas": (settings.adam_beta1, settings.adam_beta2), "eps": settings.adam_epsilon}
    groups = [group | adam_settings for group in parameter_groups(objective.parameters(), settings.weight_decay)]
    if deepspeed_config:
        return ZeroEngine(objective, groups, settings, distributed, deepspeed_config)
    return DdpEngine(objective, groups, settings, world_size=distributed.world_size)
