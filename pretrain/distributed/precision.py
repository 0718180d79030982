"""Choose the numeric precision for this machine, and keep it when a run is resumed."""

import os

import torch

from pretrain.modeling.cpu_matmul import has_fast_bf16
from runkit.errors import UserError
from runkit.progress import warn

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

# Sets what `auto` means. Prediction has no --precision, so this is how it is changed there.
_AUTO_VARIABLE = "BINGLI_PRECISION"


def supported_precisions() -> list[str]:
    """Return the precisions that run on this machine, fastest first."""
    if not torch.cuda.is_available():
        # Any CPU can emulate bf16, slowly.
        return ["bf16", "fp32"] if has_fast_bf16() else ["fp32", "bf16"]
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return ["bf16", "fp16", "fp32"] if has_bf16 else ["fp16", "fp32"]


def resolve_precision(requested: str, is_transformer: bool = True) -> str:
    """Turn `auto` into this machine's fastest precision, and refuse a precision that it does not support."""
    supported = supported_precisions()
    if requested == "auto":
        requested = os.environ.get(_AUTO_VARIABLE) or "auto"
        if requested not in ("auto", *DTYPES):
            raise UserError(f"{_AUTO_VARIABLE} is '{requested}'. Set it to {', '.join(DTYPES)} or auto.")
    if requested == "auto":
        # The matrices of a CNN or a BiLSTM are too small to gain from bf16 on a CPU.
        return supported[0] if is_transformer or torch.cuda.is_available() else "fp32"
    if requested in supported:
        return requested
    if requested == "fp16":
        raise UserError("fp16 needs a GPU, and none is visible. Leave --precision out, or use fp32.")
    raise UserError("This GPU does not support bf16. Leave --precision out, or use fp16.")


def precision_to_resume_in(requested: str, started_in: str | None) -> str:
    """Return the --precision for a run that continues: the one it started in, unless the user names another.

    `started_in` is None for a run that recorded only `auto`, which then meant fp32 on every CPU.
    """
    if started_in is None:
        if torch.cuda.is_available():
            return requested
        started_in = "fp32"
    if requested == "auto" and started_in in supported_precisions():
        return started_in
    precision = resolve_precision(requested)
    if precision != started_in:
        warn(f"this run started in {started_in} and continues in {precision}, so it will differ from an unbroken run")
    return precision


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, DTYPES[precision], enabled=precision != "fp32")
