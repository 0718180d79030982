from copy import deepcopy

import pytest
import torch

from pretrain.modeling import cpu_matmul


@pytest.mark.parametrize("threads", [1, 2, 3, 6])
@pytest.mark.parametrize("shape", [(1, 5), (2, 9, 5), (0, 5)])
def test_numpys_products_give_torchs_outputs_and_gradients(monkeypatch, threads, shape):
    monkeypatch.setattr(cpu_matmul, "prefers_numpy_matmul", lambda: True)
    monkeypatch.setattr(cpu_matmul, "_MIN_MULTIPLY_ADDS", 0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    stock = torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Linear(7, 2, bias=False))
    cpu_matmul.use_fastest_matmul(patched := deepcopy(stock))
    values = torch.randn(shape, requires_grad=True)
    outputs = [model(values) for model in (patched, stock)]
    assert type(patched[0]) is not torch.nn.Linear and patched.state_dict().keys() == stock.state_dict().keys()
    torch.testing.assert_close(*outputs)
    gradients = (
        torch.autograd.grad(output.sum(), [values, *model.parameters()])
        for output, model in zip(outputs, (patched, stock), strict=True)
    )
    torch.testing.assert_close(*gradients)


@pytest.mark.skipif(not cpu_matmul.has_fast_bf16(), reason="needs a processor with bf16")
def test_prediction_in_bf16_follows_changes_to_the_weights():
    cpu_matmul.use_fastest_matmul(layer := torch.nn.Linear(256, 256))
    values = torch.randn(7, 256)

    def assert_predicts_with_current_weights():
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            outputs = layer.eval()(values)
        assert layer in cpu_matmul._packed_weights
        torch.testing.assert_close(outputs.float(), values @ layer.weight.T + layer.bias, atol=0.05, rtol=0)

    assert_predicts_with_current_weights()
    layer.load_state_dict(torch.nn.Linear(256, 256).state_dict())
    assert_predicts_with_current_weights()
    layer.train()(values).sum().backward()
    torch.optim.AdamW(layer.parameters(), lr=0.02, fused=True).step()
    assert_predicts_with_current_weights()
