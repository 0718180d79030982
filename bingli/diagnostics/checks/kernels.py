"""Compare the packed encoder and its kernels with stock transformers and with plain arithmetic."""

import importlib.util
import shutil
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoConfig, AutoModelForMaskedLM

from bingli.diagnostics.random_inputs import SMALL_ENCODER
from bingli.diagnostics.result import CheckSkipped, require
from pretrain.data.collator import MicroBatch
from pretrain.distributed.precision import DTYPES, autocast, resolve_precision, supported_precisions
from pretrain.distributed.state import DistributedState
from pretrain.modeling import attention
from pretrain.modeling.batch import PackedBatch, Segments
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.training.objective import MlmObjective

# The largest relative error that rounding explains.
TOLERANCES = {"fp32": 1e-3, "bf16": 0.05, "fp16": 0.01}

_MODEL_TYPES = ("bert", "xlm-roberta", "modernbert")
_VOCAB_SIZE = 300
_DOCUMENT_LENGTHS = (5, 200, 3, 77, 77)
_HEAD_DIM = 64
_DROPOUT = 0.25
_FIRST_FLASH_CAPABILITY = (8, 0)

Kernel = Callable[..., Tensor]


def check_encoders() -> str:
    error = max(_compare_with_stock(model_type, "fp32") for model_type in _MODEL_TYPES)
    return f"packed {', '.join(_MODEL_TYPES)} match stock logits and gradients (error {error:.0e})"


def check_precisions() -> str:
    errors = {
        precision: max(_compare_with_stock(model_type, precision) for model_type in _MODEL_TYPES)
        for precision in supported_precisions()
    }
    listed = ", ".join(f"{precision} (error {error:.0e})" for precision, error in errors.items())
    return f"{listed} match stock fp32; auto is {resolve_precision('auto')}"


def check_compile() -> str:
    is_gpu = torch.cuda.is_available()
    if not (shutil.which("cc") and importlib.util.find_spec("triton") if is_gpu else shutil.which("g++")):
        raise CheckSkipped("needs triton and a C compiler" if is_gpu else "needs g++, and is off by default on a CPU")
    precision = resolve_precision("auto")
    error = _compare_with_stock("bert", precision, is_compiled=True)
    return f"compiled layers in {precision} match stock gradients (error {error:.0e})"


def check_attention() -> str:
    kernels = _attention_kernels()
    for name, kernel, precision in kernels:
        for window in (None, 8):
            _check_kernel(f"{name} attention in {precision}", kernel, precision, window)
        _check_kernel_dropout(f"{name} attention in {precision}", kernel, precision)
    names = ", ".join(dict.fromkeys(name for name, _, _ in kernels))
    return f"{names}: right in training and in inference, with dropout and with a window"


def require_close(what: str, actual: Tensor, expected: Tensor, precision: str) -> float:
    """Fail unless the tensors differ by no more than rounding in `precision`. Return their relative error."""
    actual, expected = (tensor.detach().to("cpu", torch.float64) for tensor in (actual, expected))
    error = float((actual - expected).norm() / expected.norm())
    require(error <= TOLERANCES[precision], f"{what}: off by {error:.1%}")
    return error


def flat_gradient(module: torch.nn.Module) -> Tensor:
    return torch.cat([parameter.grad.flatten() for parameter in module.parameters() if parameter.grad is not None])


def _compare_with_stock(model_type: str, precision: str, is_compiled: bool = False) -> float:
    """Compare the packed model on this device with the stock one in fp32 on the CPU. Return the largest error."""
    device = DistributedState().device
    stock = _random_model(model_type)
    packed = MlmObjective(deepcopy(stock)).to(device)
    use_fastest_matmul(packed)

    rng = np.random.default_rng(0)
    documents = [rng.integers(5, _VOCAB_SIZE, length) for length in _DOCUMENT_LENGTHS]
    positions = [np.sort(rng.permutation(length)[: length // 3]) for length in _DOCUMENT_LENGTHS]
    labels = torch.from_numpy(rng.integers(5, _VOCAB_SIZE, sum(map(len, positions))))
    batch = MicroBatch(PackedBatch.from_documents(documents, positions), labels, len(labels), len(documents)).to(device)

    logits_by_document = [stock(torch.from_numpy(ids)[None]).logits[0] for ids in documents]
    stock_logits = torch.cat([logits[rows] for logits, rows in zip(logits_by_document, positions, strict=True)])
    cross_entropy(stock_logits, labels, reduction="sum").backward()

    if is_compiled:
        packed.compile_for(batch, precision)
    with autocast(device, precision):
        loss, _ = packed(batch)
    loss.backward()
    with torch.inference_mode(), autocast(device, precision):
        logits = packed.eval().logits(batch.packed)
    what = f"{model_type} in {precision}"
    return max(
        require_close(f"the logits of {what}", logits, stock_logits, precision),
        require_close(f"the gradients of {what}", flat_gradient(packed), flat_gradient(stock), precision),
    )


def _random_model(model_type: str) -> Any:
    special_ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}
    # Wide initial weights, so that a wrong attention pattern shows far above the rounding.
    options = {"initializer_range": 0.06, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, vocab_size=_VOCAB_SIZE, **SMALL_ENCODER, **special_ids, **options)
    return AutoModelForMaskedLM.from_config(config).train()


def _attention_kernels() -> list[tuple[str, Kernel, str]]:
    """Return the name, function and precision of every kernel that this device should have."""
    precisions = supported_precisions()
    if not torch.cuda.is_available():
        by_name = {"per-document": attention.document_attention, "sdpa": attention.looped_attention}
        return [(name, kernel, precision) for name, kernel in by_name.items() for precision in precisions]
    kernels: list[tuple[str, Kernel, str]] = [("padded", attention.padded_attention, name) for name in precisions]
    if torch.cuda.get_device_capability() >= _FIRST_FLASH_CAPABILITY:
        kernels += [("flash", attention.flash_attention, name) for name in precisions if name != "fp32"]
    return kernels


def _check_kernel(what: str, kernel: Kernel, precision: str, window: int | None) -> None:
    key_lengths = (5, 130, 70)
    query_lengths = key_lengths if window else (2, 1, 70)
    torch.manual_seed(0)
    inputs = [torch.randn(sum(lengths), 2, _HEAD_DIM) for lengths in (query_lengths, key_lengths, key_lengths)]

    def plain(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        probs = _attention_probs(query, key, query_lengths, key_lengths, window)
        return torch.einsum("hqk,khd->qhd", probs, value)

    def fast(*tensors: Tensor) -> Tensor:
        return _run_kernel(kernel, tensors, precision, query_lengths, key_lengths, 0.0, window)

    expected = _output_and_gradients(plain, inputs)
    with torch.inference_mode():
        require_close(f"{what}, in inference", fast(*inputs), expected[0], precision)
    for actual, wanted in zip(_output_and_gradients(fast, inputs), expected, strict=True):
        require_close(f"{what}, in training", actual, wanted, precision)


def _check_kernel_dropout(what: str, kernel: Kernel, precision: str) -> None:
    """Use one-hot values, so that the output shows which attention weights were dropped."""
    lengths = (_HEAD_DIM,)
    torch.manual_seed(0)
    query, key = torch.randn(2, _HEAD_DIM, 2, _HEAD_DIM)
    inputs = [query, key, torch.eye(_HEAD_DIM)[:, None].repeat(1, 2, 1)]
    actual = _output_and_gradients(
        lambda *tensors: _run_kernel(kernel, tensors, precision, lengths, lengths, _DROPOUT, None), inputs
    )
    is_kept = (actual[0] != 0).transpose(0, 1)  # (heads, queries, keys)
    dropped_share = 1 - float(is_kept.float().mean())
    require(abs(dropped_share - _DROPOUT) < 0.03, f"{what} dropped {dropped_share:.0%}, not {_DROPOUT:.0%}")

    def plain(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        kept_probs = _attention_probs(query, key, lengths, lengths, None) * is_kept / (1 - _DROPOUT)
        return torch.einsum("hqk,khd->qhd", kept_probs, value)

    for result, wanted in zip(actual, _output_and_gradients(plain, inputs), strict=True):
        require_close(f"{what}, with dropout", result, wanted, precision)


def _run_kernel(
    kernel: Kernel,
    tensors: tuple[Tensor, ...],
    precision: str,
    query_lengths: tuple[int, ...],
    key_lengths: tuple[int, ...],
    dropout_p: float,
    window: int | None,
) -> Tensor:
    """Run a kernel on this device in `precision`, from and to fp32 tensors on the CPU."""
    device = DistributedState().device
    segments = [Segments.from_lengths(lengths).to(device) for lengths in (query_lengths, key_lengths)]
    on_device = [tensor.to(device, DTYPES[precision]) for tensor in tensors]
    return kernel(*on_device, *segments, dropout_p, window).to("cpu", torch.float32)


def _attention_probs(
    query: Tensor, key: Tensor, query_lengths: tuple[int, ...], key_lengths: tuple[int, ...], window: int | None
) -> Tensor:
    """Return the attention weights (heads, queries, keys), from one large matrix and a mask."""
    is_allowed = torch.block_diag(*map(torch.ones, zip(query_lengths, key_lengths, strict=True))).bool()
    if window:
        is_allowed &= (torch.arange(len(query))[:, None] - torch.arange(len(key))).abs() <= window
    scores = torch.einsum("qhd,khd->hqk", query, key) / _HEAD_DIM**0.5
    return scores.masked_fill(~is_allowed, -torch.inf).softmax(-1)


def _output_and_gradients(function: Kernel, inputs: list[Tensor]) -> list[Tensor]:
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    output = function(*inputs)
    return [output, *torch.autograd.grad(output.square().sum(), inputs)]
