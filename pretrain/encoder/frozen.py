"""Layers for prediction on a CPU, from weights that no longer change.

oneDNN gets each matrix in its own layout once, not at every product, and applies the GELU or adds the residual
while the result is in cache. The price is a second copy of the layers' weights.
"""

from typing import Any

import torch
from torch import Tensor, nn

from pretrain.encoder.forward import PLAIN, Kernels

_TYPICAL_ROWS = 1024


class _Product:
    def __init__(self, *layers: nn.Linear) -> None:
        weight = torch.cat([layer.weight.detach() for layer in layers])
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self._bias = torch.cat([layer.bias.detach() for layer in layers])

    def __call__(self, values: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(values, self._weight, self._bias, "none", [], "")

    def then_gelu(self, values: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(values, self._weight, self._bias, "gelu", [], "none")

    def plus(self, values: Tensor, residual: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(values, residual, self._weight, self._bias, "add")


class _Layer:
    def __init__(self, layer: Any) -> None:
        attention = layer.attention.self
        self._heads = (3, attention.num_attention_heads, attention.attention_head_size)
        self._projections = _Product(attention.query, attention.key, attention.value)
        self._mixer, self._widen = _Product(layer.attention.output.dense), _Product(layer.intermediate.dense)
        self._narrow = _Product(layer.output.dense)
        self._norms = layer.attention.output.LayerNorm, layer.output.LayerNorm

    def before_attention(self, hidden: Tensor, wanted: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        query, key, value = self._projections(hidden).unflatten(1, self._heads).unbind(1)
        return (hidden, query, key, value) if wanted is None else (hidden[wanted], query[wanted], key, value)

    def after_attention(self, context: Tensor, hidden: Tensor) -> Tensor:
        hidden = self._norms[0](self._mixer.plus(context.flatten(1), hidden))
        return self._norms[1](self._narrow.plus(self._widen.then_gelu(hidden), hidden))


@torch.no_grad()
def frozen_kernels(bert: Any) -> Kernels:
    """The plain ones wherever these do not apply."""
    if bert.device.type != "cpu" or bert.config.hidden_act != "gelu":
        return PLAIN
    try:
        layers = {layer: _Layer(layer) for layer in bert.encoder.layer}
        sample = torch.zeros(2, bert.config.hidden_size)
        first = layers[bert.encoder.layer[0]]
        first.after_attention(first.before_attention(sample, None)[1], sample)
    except (AttributeError, RuntimeError):
        # torch keeps these operators private, and some builds lack them.
        return PLAIN
    return Kernels(
        lambda layer, *arguments: layers[layer].before_attention(*arguments),
        lambda layer, *arguments: layers[layer].after_attention(*arguments),
    )
