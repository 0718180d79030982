"""The fast paths against the plain ones."""

import copy

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import BertConfig, BertForMaskedLM

from pretrain.data.collator import MicroBatch
from pretrain.modeling import attention, cpu_attention, gpu_attention
from pretrain.modeling.batch import PackedBatch, Segments
from pretrain.modeling.dropout import drop, drop_and_add, keep_mask
from pretrain.training.objective import MaskedObjective
from tests.support.models import SMALL

LENGTHS = [5, 64, 3, 17, 17]
QUERIES, KEYS = Segments.of([2, 7, 1]), Segments.of([4, 7, 9])


def model_with(dropout):
    torch.manual_seed(0)
    # Wide initial weights, so that a leak between documents shows far above the tolerance.
    rates = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout}
    return BertForMaskedLM(BertConfig(vocab_size=99, initializer_range=0.3, **rates, **SMALL)).train()


def sample():
    random = np.random.default_rng(0)
    documents = [random.integers(1, 99, length) for length in LENGTHS]
    output_positions = [np.sort(random.permutation(length)[: max(length // 4, 1)]) for length in LENGTHS]
    packed = PackedBatch.of(documents, output_positions)
    targets = torch.from_numpy(random.integers(1, 99, len(packed.output_positions)))
    return documents, output_positions, MicroBatch(packed, targets, len(targets), len(documents))


def qkv(dtype=torch.float32, width=8):
    torch.manual_seed(0)
    return [torch.randn(sum(each.lengths), 2, width, dtype=dtype, requires_grad=True) for each in (QUERIES, KEYS, KEYS)]


@pytest.fixture(params=["cpu", "cpu training kernel", "gpu fallback"])
def any_attention(request, monkeypatch):
    kernels = {
        "cpu training kernel": cpu_attention.DocumentAttention.apply,
        "gpu fallback": gpu_attention.attend_padded,
    }
    if request.param in kernels:
        monkeypatch.setattr(attention, "attend_one_by_one", kernels[request.param])


@pytest.mark.usefixtures("any_attention")
def test_packed_logits_and_gradients_equal_stock():
    stock = model_with(dropout=0.0)
    ours = MaskedObjective(copy.deepcopy(stock))
    documents, output_positions, batch = sample()
    ids = pad_sequence([torch.from_numpy(document) for document in documents], batch_first=True)
    rows, columns = (
        np.repeat(range(len(output_positions)), [len(places) for places in output_positions]),
        np.concatenate(output_positions),
    )
    labels = torch.full_like(ids, -100)
    labels[rows, columns] = batch.targets
    expected = stock(input_ids=ids, attention_mask=ids != 0, labels=labels)
    expected.loss.backward()
    (ours(batch)[0] / batch.masked).backward()

    torch.testing.assert_close(ours.logits(batch.packed), expected.logits[rows, columns], atol=1e-4, rtol=0)
    for (name, plain), packed in zip(stock.named_parameters(), ours.model.parameters(), strict=True):
        torch.testing.assert_close(packed.grad, plain.grad, atol=1e-4, rtol=0, msg=name)


def test_attention_with_dropout_has_the_right_gradient():
    def seeded(*inputs):
        torch.manual_seed(1)
        return cpu_attention.DocumentAttention.apply(*inputs, QUERIES, KEYS, 0.3)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cpu_attention, "keep_mask", lambda *arguments: keep_mask(*arguments).double())
        assert torch.autograd.gradcheck(seeded, qkv(torch.float64, width=3))


def test_attention_dropout_changes_each_result_but_not_the_mean():
    inputs = qkv()
    plain = attention.attend(*inputs, QUERIES, KEYS, 0.0)
    draws = torch.stack([attention.attend(*inputs, QUERIES, KEYS, 0.2) for _ in range(1500)])
    assert (draws[0] - plain).abs().max() > 0.1
    torch.testing.assert_close(draws.mean(0), plain, atol=0.08, rtol=0)


def test_cheap_dropout_has_the_stated_rate_and_follows_the_seed():
    module, ones = torch.nn.Dropout(0.1), torch.ones(1000, 1000)
    torch.manual_seed(3)
    first, second = drop(ones, module), drop(ones, module)
    torch.manual_seed(3)
    torch.testing.assert_close(drop_and_add(ones, ones, module), first + 1)
    assert float((first == 0).float().mean()) == pytest.approx(0.1, abs=0.001)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.01, abs=0.001)
    assert float(first.mean()) == pytest.approx(1, abs=0.002)
    assert torch.equal(drop(ones, module.eval()), ones)


def test_activation_checkpointing_gives_the_same_gradients_with_dropout_on():
    gradients = []
    for recomputes in (False, True):
        objective = MaskedObjective(model_with(dropout=0.1))
        if recomputes:
            objective.recompute_activations()
        objective(sample()[2])[0].backward()
        gradients.append([parameter.grad for parameter in objective.parameters()])
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("kernel", [gpu_attention.attend_padded, gpu_attention.attend_flash])
def test_the_gpu_path_never_reads_a_value_from_the_device(monkeypatch, kernel):
    """Meta tensors have shapes and no values, so any wait for a result raises."""
    monkeypatch.setattr(attention, "attend_padded", kernel)
    objective = MaskedObjective(model_with(dropout=0.1)).to("meta", torch.bfloat16)
    loss = objective(sample()[2].to(torch.device("meta")))[0]
    loss.backward()
    assert objective.model.bert.encoder.layer[0].attention.self.key.weight.grad.shape == (32, 32)
    with pytest.raises(RuntimeError, match="meta"):
        loss.item()


def test_flash_attention_is_used_only_if_it_agrees_with_the_fallback(monkeypatch, capsys):
    works = gpu_attention.flash_works.__wrapped__
    assert not works(torch.device("cpu"), torch.bfloat16, 8)
    assert "using padded attention" in capsys.readouterr().err
    monkeypatch.setattr(gpu_attention, "attend_flash", attention.attend_one_by_one)
    assert works(torch.device("cpu"), torch.bfloat16, 8)
    monkeypatch.setattr(gpu_attention, "attend_flash", lambda *inputs: attention.attend_one_by_one(*inputs).flip(0))
    assert not works(torch.device("cpu"), torch.bfloat16, 8)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_flash_attention_on_a_gpu():
    assert gpu_attention.flash_works(torch.device("cuda"), torch.float16, 64)
