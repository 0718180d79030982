"""Run an encoder on a packed batch. Pretraining, fine-tuning and prediction all use this module.

The models in `architectures` run packed: no padding is computed, and the last layer computes its outputs only at the
batch's output positions. Any other model runs its own `forward` on a padded batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from pretrain.modeling.architectures import Architecture, find_architecture
from pretrain.modeling.attention import packed_attention
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.gpu_attention import without_cudnn_attention

CompileBackend = str | Callable[..., Any]


def runs_packed(config: Any) -> bool:
    """Return whether `encode_packed` can run a model with this configuration."""
    return find_architecture(config) is not None


@dataclass(frozen=True)
class Kernels:
    """How a layer is computed: eagerly or compiled, and with or without activation checkpointing.

    A layer is split around attention, which is never compiled because document lengths differ in every batch.
    """

    compile_backend: CompileBackend | None = None
    activation_checkpointing: bool = False

    def compiled(self, backend: CompileBackend = "inductor") -> Self:
        """Return kernels compiled for one fixed batch shape. All layers share a few graphs, so compiling is quick."""
        return replace(self, compile_backend=backend)

    def run(self, half_layer: Callable[..., Any], *arguments: Any) -> Any:
        if self.compile_backend:
            half_layer = _compile(half_layer, self.compile_backend)
        return half_layer(*arguments)


EAGER = Kernels()


@cache
def _compile(function: Callable[..., Any], backend: CompileBackend) -> Callable[..., Any]:
    return torch.compile(function, dynamic=False, backend=backend)


def encode_packed(encoder: Any, batch: PackedBatch, kernels: Kernels = EAGER) -> Tensor:
    """Return the last hidden states of a model's `base_model` at the output positions: (outputs, hidden_size)."""
    architecture = find_architecture(encoder.config)
    assert architecture
    hidden = architecture.embed(encoder, batch)  # (tokens, hidden_size)
    for index in range(len(architecture.layers(encoder))):
        run_layer = partial(_run_layer, architecture, encoder, index, batch, kernels)
        if kernels.activation_checkpointing:
            # Non-reentrant checkpointing fails on the parameters that ZeRO-3 has released.
            hidden = checkpoint(run_layer, hidden, use_reentrant=True)
        else:
            hidden = run_layer(hidden)
    return architecture.final_norm(encoder, hidden)


def _run_layer(
    architecture: Architecture, encoder: Any, index: int, batch: PackedBatch, kernels: Kernels, hidden: Tensor
) -> Tensor:
    layers = architecture.layers(encoder)
    layer, is_last = layers[index], index == len(layers) - 1
    window = architecture.window(encoder.config, index)
    # A window is placed by the query's index in its document, so a layer with a window computes every query.
    skips_queries = is_last and window is None
    query_positions = batch.output_positions if skips_queries else None
    query_segments = batch.output_segments if skips_queries else batch.documents

    rotary = architecture.rotary(encoder, layer, hidden, batch)
    residual, query, key, value = kernels.run(architecture.before_attention, layer, hidden, query_positions, rotary)
    dropout_p = architecture.attention_dropout(layer)
    context = packed_attention(query, key, value, query_segments, batch.documents, dropout_p, window)
    if is_last and not skips_queries:
        context, residual = (tensor.index_select(0, batch.output_positions) for tensor in (context, residual))
    return kernels.run(architecture.after_attention, layer, context, residual)


def forward_padded(model: Any, head: torch.nn.Module, batch: PackedBatch) -> tuple[Tensor, Tensor]:
    """Pad the batch and run the model's own `forward`. Return the head's input and the logits at the output positions.

    `head` is the model's last projection. It receives only the output positions, which avoids computing logits over
    a large vocabulary for every token.
    """
    documents = batch.input_ids.split(batch.documents.lengths)
    input_ids = pad_sequence(list(documents), batch_first=True, padding_value=model.config.pad_token_id or 0)
    lengths = batch.documents.cu_seqlens.diff()
    attention_mask = torch.arange(input_ids.shape[1], device=input_ids.device) < lengths[:, None]

    # Where each output position lies in the padded batch.
    rows = torch.searchsorted(batch.documents.cu_seqlens[1:], batch.output_positions, right=True)
    columns = batch.position_ids[batch.output_positions]
    head_inputs = []

    def select_output_positions(_: torch.nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
        head_inputs.append(arguments[0][rows, columns])
        return head_inputs[0]

    with head.register_forward_pre_hook(select_output_positions), without_cudnn_attention():
        logits = model(input_ids=input_ids, attention_mask=attention_mask.long()).logits
    if not head_inputs:
        # A few models multiply by the head's weights without calling it, so the hook never ran.
        return logits[rows, columns], logits[rows, columns]
    return head_inputs[0], logits
