"""The two ways to train a tagger with fewer operations: pruning, and the sparse backward pass."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers

from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.encoder import encode_packed
from pretrain.modeling.pruning import PrunedShape, prune_encoder
from pretrain.modeling.sparse_backward import use_sparse_backward


@torch.no_grad()
def test_pruning_removes_the_heads_and_neurons_that_do_nothing():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 4, "intermediate_size": 32, "initializer_range": 0.3}
    encoder = transformers.BertModel(transformers.BertConfig(vocab_size=50, num_hidden_layers=2, **sizes)).eval()
    for layer in encoder.encoder.layer:
        layer.attention.output.dense.weight[:, 4:12] = 0
        layer.output.dense.weight[:, ::2] = 0
    documents = list(np.random.default_rng(0).integers(1, 50, (21, 30)))
    sample = PackedBatch.from_documents(documents[1:], [np.arange(30)] * 20)
    unseen = PackedBatch.from_documents(documents[:1], [np.arange(30)])
    expected = encode_packed(encoder, unseen)

    prune_encoder(encoder, PrunedShape(num_layers=2, head_share=0.5, neuron_share=0.5), sample)
    assert encoder.encoder.layer[1].attention.self.query.weight.shape == (8, 16)
    assert encoder.encoder.layer[1].output.dense.weight.shape == (16, 16)
    torch.testing.assert_close(encode_packed(encoder, unseen), expected, atol=1e-4, rtol=0)
    # The ONNX export runs the stock forward pass.
    torch.testing.assert_close(encoder(unseen.input_ids[None])[0][0], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("in_bf16", [False, True])
def test_the_sparse_backward_pass_skips_only_the_smallest_gradients(in_bf16):
    torch.manual_seed(0)
    exact = torch.nn.Linear(256, 256)
    sparse = deepcopy(exact)
    use_sparse_backward(sparse)
    inputs = torch.randn(20, 256, requires_grad=True)
    gradient = torch.randn(20, 256) * torch.tensor([1.0] * 4 + [1e-3] * 16)[:, None]

    (expected,) = torch.autograd.grad(exact(inputs), exact.weight, gradient)
    with torch.autocast("cpu", enabled=in_bf16):
        outputs = sparse(inputs)
    input_gradient, weight_gradient = torch.autograd.grad(outputs.float(), (inputs, sparse.weight), gradient)
    assert input_gradient.any(dim=1).tolist() == [True] * 4 + [False] * 16
    assert (weight_gradient - expected).norm() < 0.02 * expected.norm()
