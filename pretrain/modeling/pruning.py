"""Structured pruning of a BERT-like encoder: keep its lower layers, and in each its most useful heads and neurons.

For the same cost, many narrow layers tag better than a few whole ones. After a layer loses heads or neurons, its
output projection is refitted by least squares, so that it reproduces the unpruned encoder on a sample of text.
"""

from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pretrain.modeling.architectures import Bert, find_architecture
from pretrain.modeling.attention import packed_attention
from pretrain.modeling.batch import PackedBatch

# The refit is pulled towards the old weights, with this share of the inputs' mean variance.
_RIDGE = 0.03


class PrunedShape(NamedTuple):
    """What to keep of an encoder."""

    num_layers: int
    head_share: float
    neuron_share: float


def can_prune(config: Any) -> bool:
    return isinstance(find_architecture(config), Bert)


@torch.no_grad()
def prune_encoder(encoder: Any, shape: PrunedShape, sample: PackedBatch) -> None:
    """Prune a model's `base_model` in place. transformers can run the result, but cannot save or load it."""
    architecture = find_architecture(encoder.config)
    assert isinstance(architecture, Bert)
    encoder.eval()
    encoder.encoder.layer = encoder.encoder.layer[: shape.num_layers]
    encoder.config.num_hidden_layers = len(encoder.encoder.layer)

    def attend(layer: Any, hidden: Tensor) -> Tensor:
        _, query, key, value = architecture.before_attention(layer, hidden, None, None)
        return packed_attention(query, key, value, sample.documents, sample.documents, 0.0).flatten(1)

    # The hidden states (tokens, width) of the unpruned encoder, and of the one that is pruned so far.
    original = pruned = architecture.embed(encoder, sample)
    for layer in encoder.encoder.layer:
        whole_layer = deepcopy(layer)
        output = layer.attention.output
        target = whole_layer.attention.output.dense(attend(whole_layer, original)) + original
        context = _prune_heads(layer, attend(layer, pruned), shape.head_share, target - pruned)
        original, pruned = output.LayerNorm(target), output.LayerNorm(output.dense(context) + pruned)

        output = layer.output
        target = whole_layer.output.dense(whole_layer.intermediate(original)) + original
        activations = _prune_neurons(layer, layer.intermediate(pruned), shape.neuron_share, target - pruned)
        original, pruned = output.LayerNorm(target), output.LayerNorm(output.dense(activations) + pruned)


def _prune_heads(layer: Any, context: Tensor, share: float, target: Tensor) -> Tensor:
    """Keep the heads that move the layer's output most, and return their part of `context`."""
    attention, projection = layer.attention.self, layer.attention.output.dense
    columns_by_head = torch.arange(context.shape[1], device=context.device).view(-1, attention.attention_head_size)
    effects = [(context[:, columns] @ projection.weight[:, columns].T).var(0).sum() for columns in columns_by_head]
    heads = _largest(torch.stack(effects), share)
    columns = columns_by_head[heads].flatten()
    for linear in (attention.query, attention.key, attention.value):
        _keep_outputs(linear, columns)
    attention.num_attention_heads, attention.all_head_size = len(heads), len(columns)
    return _keep_inputs_and_refit(projection, columns, context, target)


def _prune_neurons(layer: Any, activations: Tensor, share: float, target: Tensor) -> Tensor:
    """Keep the feed-forward neurons that move the layer's output most, and return their `activations`."""
    projection = layer.output.dense
    neurons = _largest(activations.std(0) * projection.weight.norm(dim=0), share)
    _keep_outputs(layer.intermediate.dense, neurons)
    return _keep_inputs_and_refit(projection, neurons, activations, target)


def _largest(scores: Tensor, share: float) -> Tensor:
    return scores.topk(max(round(share * len(scores)), 1)).indices.sort().values


def _keep_outputs(linear: nn.Linear, rows: Tensor) -> None:
    linear.weight, linear.bias = nn.Parameter(linear.weight[rows]), nn.Parameter(linear.bias[rows])
    linear.out_features = len(rows)


def _keep_inputs_and_refit(linear: nn.Linear, columns: Tensor, all_inputs: Tensor, target: Tensor) -> Tensor:
    """Make `linear` map only `columns` of its inputs to `target`, by ridge regression. Return those inputs."""
    inputs, weight = all_inputs[:, columns], linear.weight[:, columns]
    centred = inputs - inputs.mean(0)
    residual = target - target.mean(0) - centred @ weight.T
    gram = centred.T @ centred
    ridge = (_RIDGE * gram.diagonal().mean() + 1e-6) * torch.eye(len(columns), device=gram.device)
    weight = weight + torch.linalg.solve(gram + ridge, centred.T @ residual).T
    linear.weight = nn.Parameter(weight.contiguous())
    linear.bias = nn.Parameter(target.mean(0) - weight @ inputs.mean(0))
    linear.in_features = len(columns)
    return inputs
