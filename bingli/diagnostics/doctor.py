"""The `doctor` command: check that this machine can run bingli."""

import importlib.util
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import psutil
import torch

from bingli.diagnostics.result import CheckResult
from pretrain.distributed.precision import DTYPES, resolve_precision
from pretrain.modeling.cpu_matmul import has_fast_bf16
from pretrain.modeling.gpu_attention import flash_works
from runkit.errors import UserError, first_line
from runkit.files import free_disk_bytes, nearest_existing
from runkit.parallel import usable_cores
from tokenization.hub import find_model
from tokenization.vocabulary import load_tokenizer

# Enough for a base-size model with its checkpoints and two taggers.
_RECOMMENDED_DISK_BYTES = 7e9
_MIN_DISK_BYTES = 1e9
_BERT_HEAD_DIM = 64


def run_checks(model: str | None, out: Path) -> Iterator[CheckResult]:
    """Yield the result of each check as soon as it is known."""
    versions = [f"{name} {_version(name)}" for name in ("bingli", "torch", "transformers", "accelerate")]
    yield CheckResult("ok", "versions", ", ".join(versions))
    bf16 = "bf16 in hardware" if has_fast_bf16() else "no bf16 in hardware"
    free_memory = psutil.virtual_memory().available
    yield CheckResult("ok", "cpu", f"{usable_cores()} cores, {free_memory / 1e9:.1f} GB of memory free, {bf16}")
    yield from _check_gpus()
    yield _check_deepspeed()
    yield _check_slurm()
    yield _check_disk(out)
    if model:
        yield _check_model(model)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _check_gpus() -> Iterator[CheckResult]:
    if not torch.version.cuda:
        yield CheckResult("note", "gpu", "this torch is built without CUDA; everything runs on the CPU")
    elif not torch.cuda.is_available() and torch.cuda.device_count():
        # The count comes from the driver's management library, which works when CUDA does not.
        advice = "Update the driver, or install an older build of PyTorch, such as that for CUDA 12.6"
        yield CheckResult("FAIL", "gpu", f"there is a GPU, but CUDA {torch.version.cuda} cannot start on it. {advice}")
    elif not torch.cuda.is_available():
        yield CheckResult("note", "gpu", "no GPU is visible; everything runs on the CPU")
    else:
        yield from map(_check_gpu, range(torch.cuda.device_count()))
        if not (shutil.which("cc") and importlib.util.find_spec("triton")):
            yield CheckResult("note", "compile", "needs triton and a C compiler; training works without, but slower")


def _check_gpu(index: int) -> CheckResult:
    device = torch.device("cuda", index)
    name = torch.cuda.get_device_name(index)
    try:
        # A GPU is listed even when this build of PyTorch has no kernels for it.
        matrix = torch.ones(8, 8, device=device)
        (matrix @ matrix).sum().item()
    except torch.OutOfMemoryError:
        return CheckResult("FAIL", f"gpu {index}", f"{name} has no free memory. Check who else is using it")
    except RuntimeError as error:
        advice = "An older GPU, such as a V100, needs PyTorch's CUDA 12.6 build"
        return CheckResult("FAIL", f"gpu {index}", f"{name} cannot compute: {first_line(error)}. {advice}")
    precision = resolve_precision("auto")
    free, total = torch.cuda.mem_get_info(index)
    attention = "flash" if flash_works(device, DTYPES[precision], _BERT_HEAD_DIM) else "padded"
    detail = f"{name}, {free / 1e9:.0f} of {total / 1e9:.0f} GB free, {precision}, {attention} attention"
    return CheckResult("ok", f"gpu {index}", detail)


def _check_deepspeed() -> CheckResult:
    if importlib.util.find_spec("deepspeed"):
        return CheckResult("ok", "deepspeed", _version("deepspeed"))
    return CheckResult("note", "deepspeed", "not installed; --deepspeed needs: pip install '.[deepspeed]'")


def _check_slurm() -> CheckResult:
    if sbatch := shutil.which("sbatch"):
        return CheckResult("ok", "slurm", sbatch)
    return CheckResult("note", "slurm", "no sbatch; only --slurm needs it")


def _check_disk(out: Path) -> CheckResult:
    folder = nearest_existing(out)
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return CheckResult("FAIL", "disk", f"cannot write to {folder}: {error.strerror}")
    free = free_disk_bytes(folder)
    detail = f"{free / 1e9:.1f} GB free in {folder}"
    if free >= _RECOMMENDED_DISK_BYTES:
        return CheckResult("ok", "disk", detail)
    advice = f"a base-size run needs about {_RECOMMENDED_DISK_BYTES / 1e9:.0f} GB in addition to its corpus"
    return CheckResult("note" if free >= _MIN_DISK_BYTES else "FAIL", "disk", f"{detail}; {advice}")


def _check_model(model: str) -> CheckResult:
    try:
        folder = find_model(model)
        config = folder.config()
        load_tokenizer(folder.path)
    except UserError as error:
        return CheckResult("FAIL", "model", str(error))
    return CheckResult("ok", "model", f"{config.model_type} with {config.num_hidden_layers} layers, in {folder.path}")
