"""`bingli doctor`: can this machine do the job?"""

import importlib.util
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

import psutil
import torch

from pretrain.distributed.engine import DTYPES, resolve_precision
from pretrain.modeling.gpu_attention import flash_works
from runkit.errors import UserError
from runkit.files import free_disk_bytes, nearest_existing
from runkit.parallel import usable_cores
from tokenization.hub import find_model
from tokenization.vocabulary import load_tokenizer

# A base-size model with its checkpoints and two taggers.
_ADVISED_DISK = 7e9
_LEAST_DISK = 1e9
_HEAD_WIDTH = 64


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    detail: str


def examine(model: str, out: Path) -> Iterator[Finding]:
    versions = ", ".join(
        f"{name} {metadata.version(name)}" for name in ("bingli", "torch", "transformers", "accelerate")
    )
    yield Finding("ok", "versions", versions)
    yield Finding(
        "ok", "cpu", f"{usable_cores()} cores, {psutil.virtual_memory().available / 1e9:.1f} GB of memory free"
    )
    yield from _gpus()
    yield from _extras()
    yield _disk(out)
    yield _model(model)


def _gpus() -> Iterator[Finding]:
    if not torch.cuda.is_available():
        cause = (
            "no GPU is visible, or its driver is too old" if torch.version.cuda else "this torch is built without CUDA"
        )
        yield Finding("note", "gpu", f"{cause}; everything runs on the CPU")
        return
    precision = resolve_precision("auto")
    for index in range(torch.cuda.device_count()):
        free, total = torch.cuda.mem_get_info(index)
        has_flash = flash_works(torch.device("cuda", index), DTYPES[precision], _HEAD_WIDTH)
        detail = f"{torch.cuda.get_device_name(index)}, {free / 1e9:.0f} of {total / 1e9:.0f} GB free, {precision}"
        yield Finding("ok", f"gpu {index}", f"{detail}, {'flash' if has_flash else 'padded'} attention")
    if not (shutil.which("cc") and importlib.util.find_spec("triton")):
        yield Finding("note", "compile", "needs triton and a C compiler; training runs without it, slower")


def _extras() -> Iterator[Finding]:
    if importlib.util.find_spec("deepspeed"):
        yield Finding("ok", "deepspeed", metadata.version("deepspeed"))
    else:
        yield Finding("note", "deepspeed", "not installed; `launch --deepspeed` needs: pip install '.[deepspeed]'")
    sbatch = shutil.which("sbatch")
    yield Finding("ok", "slurm", sbatch) if sbatch else Finding("note", "slurm", "no sbatch; only --slurm needs it")


def _disk(out: Path) -> Finding:
    folder = nearest_existing(out)
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding("FAIL", "disk", f"cannot write to {folder}: {error.strerror}")
    free = free_disk_bytes(folder)
    detail = f"{free / 1e9:.1f} GB free in {folder}"
    if free >= _ADVISED_DISK:
        return Finding("ok", "disk", detail)
    advice = f"{detail}; a base-size run takes about {_ADVISED_DISK / 1e9:.0f} GB beside its corpus"
    return Finding("note" if free >= _LEAST_DISK else "FAIL", "disk", advice)


def _model(model: str) -> Finding:
    try:
        folder = find_model(model)
        config = folder.config()
        load_tokenizer(folder.path)
    except UserError as error:
        return Finding("FAIL", "model", str(error))
    return Finding("ok", "model", f"{config.model_type} with {config.num_hidden_layers} layers, in {folder.path}")
