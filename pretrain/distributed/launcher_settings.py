"""Honour the settings that `bingli launch` and `accelerate launch` pass in the environment, or refuse them."""

import json
import os
from typing import Any

import torch

from pretrain.distributed.deepspeed_config import load_deepspeed_config
from pretrain.distributed.precision import resolve_precision
from pretrain.settings import PretrainSettings
from runkit import job
from runkit.errors import UserError
from runkit.progress import say_once

_UNSUPPORTED_ENGINES = {
    "USE_FSDP": "FSDP",
    "USE_MEGATRON_LM": "Megatron-LM",
    "USE_PARALLELISM_CONFIG": "a parallelism configuration",
}
_ACCELERATE_DEFAULT_ZERO_STAGE = "2"


def with_launcher_settings(settings: PretrainSettings) -> PretrainSettings:
    """Return `settings` with the precision, compilation and clipping that accelerate was asked for."""
    _refuse_unsupported()
    changes: dict[str, Any] = {}
    if precision := accelerate_precision():
        changes["precision"] = precision
    elif os.environ.get("ACCELERATE_MIXED_PRECISION") and settings.precision == "auto":
        _explain_default_precision()
    if _accelerate_value("DYNAMO_BACKEND"):
        changes["compile"] = True
    if clipping := _accelerate_value("GRADIENT_CLIPPING"):
        changes["max_grad_norm"] = float(clipping)

    for name, value in changes.items():
        if getattr(settings, name) not in (value, settings.defaults()[name]):
            raise UserError(
                f"accelerate sets --{name.replace('_', '-')} to {value}, and the command sets it to "
                f"{getattr(settings, name)}. Set it in one place."
            )
    return settings.model_copy(update=changes)


def accelerate_precision() -> str | None:
    """Return the --mixed_precision of `accelerate launch`, or None if it names none."""
    precision = _accelerate_value("MIXED_PRECISION")
    if precision not in (None, "bf16", "fp16"):
        raise UserError(f"bingli cannot train in {precision}. Set accelerate's mixed_precision to bf16, fp16 or no.")
    return precision


def find_deepspeed_config(settings: PretrainSettings) -> dict[str, Any] | None:
    """Return the DeepSpeed configuration from `pretrain --deepspeed` or from the launcher. None means DDP."""
    configs = []
    if settings.deepspeed:
        configs.append(load_deepspeed_config(settings.deepspeed))
    if from_bingli_launch := os.environ.get(job.DEEPSPEED_CONFIG):
        configs.append(json.loads(from_bingli_launch))
    if _accelerate_value("USE_DEEPSPEED"):
        configs.append(_accelerate_deepspeed_config())
    if any(config != configs[0] for config in configs):
        raise UserError("The launcher and --deepspeed give different DeepSpeed settings. Set them in one place.")
    return configs[0] if configs else None


def _accelerate_deepspeed_config() -> dict[str, Any]:
    if _accelerate_value("DEEPSPEED_CONFIG_FILE"):
        return load_deepspeed_config(os.environ["ACCELERATE_DEEPSPEED_CONFIG_FILE"])
    stage = _accelerate_value("DEEPSPEED_ZERO_STAGE") or _ACCELERATE_DEFAULT_ZERO_STAGE
    if stage == "0":
        raise UserError("ZeRO stage 0 is plain DDP. Leave --use_deepspeed out, or set --zero_stage to 1, 2 or 3.")
    config = load_deepspeed_config(f"zero{stage}")
    for part in ("optimizer", "param"):
        device = _accelerate_value(f"DEEPSPEED_OFFLOAD_{part.upper()}_DEVICE")
        if device == "nvme":
            raise UserError("Offloading to NVMe needs a DeepSpeed file. Give one with --deepspeed_config_file.")
        if device:
            config["zero_optimization"][f"offload_{part}"] = {"device": device}
    return config


def _refuse_unsupported() -> None:
    for variable, engine in _UNSUPPORTED_ENGINES.items():
        if _accelerate_value(variable):
            raise UserError(f"bingli cannot train with {engine}. Configure accelerate for several GPUs, or DeepSpeed.")
    if _accelerate_value("GRADIENT_ACCUMULATION_STEPS") not in (None, "1"):
        raise UserError(
            "bingli accumulates gradients by itself until it has the global --batch-size. "
            "Remove gradient_accumulation_steps from accelerate's settings, and raise --batch-size instead."
        )
    if (backend := _accelerate_value("DYNAMO_BACKEND")) not in (None, "inductor"):
        raise UserError(f"bingli compiles with inductor, not {backend}. Set accelerate's dynamo_backend to that or no.")
    if _accelerate_value("USE_CPU") and torch.cuda.is_available():
        raise UserError("accelerate's --cpu does not hide the GPUs. To train on the CPU, set CUDA_VISIBLE_DEVICES=''.")


def _explain_default_precision() -> None:
    """accelerate passes "no" both when it was asked for and when nothing was, so "no" cannot mean fp32."""
    if resolve_precision("auto") != "fp32":
        say_once("pretrain: accelerate names no mixed precision, so bingli chooses. For fp32, pass --precision fp32.")


def _accelerate_value(name: str) -> str | None:
    """Return one of accelerate's variables in lower case, or None if it is unset or off."""
    value = os.environ.get(f"ACCELERATE_{name}", "").lower()
    return None if value in ("", "no", "none", "false", "auto") else value
