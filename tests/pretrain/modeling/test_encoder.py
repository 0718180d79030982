"""Compare the packed encoder and its kernels with stock transformers and PyTorch."""

import copy

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModelForMaskedLM

from pretrain.data.collator import MicroBatch
from pretrain.modeling import attention, cpu_attention, gpu_attention
from pretrain.modeling.batch import PackedBatch, Segments
from pretrain.modeling.dropout import drop, dropout_add
from pretrain.modeling.encoder import runs_packed
from pretrain.training.objective import MlmObjective
from tests.support.models import SMALL

LENGTHS = [5, 64, 3, 17, 17]
QUERIES, KEYS = Segments.from_lengths([2, 7, 1]), Segments.from_lengths([4, 7, 9])


# A ModernBERT of two layers ends with a windowed layer, and one of four with a global one.
ARCHITECTURES = [("bert", 2), ("roberta", 2), ("xlm-roberta", 2), ("modernbert", 2), ("modernbert", 4)]


def model_with(dropout, model_type="bert", num_layers=2):
    torch.manual_seed(0)
    rates = dict.fromkeys(["hidden_dropout_prob", "attention_probs_dropout_prob", "attention_dropout"], dropout)
    special_ids = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    size = SMALL | {"num_hidden_layers": num_layers, "vocab_size": 99, "local_attention": 8}
    # Wide initial weights, so that a leak between documents shows far above the tolerance.
    config = AutoConfig.for_model(model_type, initializer_range=0.3, **rates, **special_ids, **size)
    return AutoModelForMaskedLM.from_config(config).train()


def sample():
    random = np.random.default_rng(0)
    documents = [random.integers(1, 99, length) for length in LENGTHS]
    output_positions = [np.sort(random.permutation(length)[: max(length // 4, 1)]) for length in LENGTHS]
    packed = PackedBatch.from_documents(documents, output_positions)
    labels = torch.from_numpy(random.integers(1, 99, len(packed.output_positions)))
    return documents, output_positions, MicroBatch(packed, labels, len(labels), len(documents))


def qkv(dtype=torch.float32, width=8):
    torch.manual_seed(0)
    return [
        torch.randn(sum(segments.lengths), 2, width, dtype=dtype, requires_grad=True)
        for segments in (QUERIES, KEYS, KEYS)
    ]


@pytest.fixture(params=["cpu", "cpu training kernel", "gpu fallback"])
def any_attention(request, monkeypatch):
    kernels = {
        "cpu training kernel": cpu_attention.document_attention,
        "gpu fallback": gpu_attention.padded_attention,
    }
    if request.param in kernels:
        monkeypatch.setattr(attention, "looped_attention", kernels[request.param])


@pytest.mark.usefixtures("any_attention")
@pytest.mark.parametrize(("model_type", "num_layers"), ARCHITECTURES)
def test_packed_logits_and_gradients_equal_stock(model_type, num_layers):
    stock = model_with(0.0, model_type, num_layers)
    assert runs_packed(stock.config)
    packed_model = MlmObjective(copy.deepcopy(stock))
    documents, output_positions, batch = sample()
    ids = pad_sequence([torch.from_numpy(document) for document in documents], batch_first=True)
    rows = np.repeat(range(len(documents)), [len(positions) for positions in output_positions])
    columns = np.concatenate(output_positions)
    labels = torch.full_like(ids, -100)
    labels[rows, columns] = batch.labels
    expected = stock(input_ids=ids, attention_mask=ids != 0, labels=labels)
    expected.loss.backward()
    (packed_model(batch)[0] / batch.num_masked).backward()

    torch.testing.assert_close(packed_model.logits(batch.packed), expected.logits[rows, columns], atol=1e-4, rtol=0)
    for (name, plain), packed in zip(stock.named_parameters(), packed_model.model.parameters(), strict=True):
        torch.testing.assert_close(packed.grad, plain.grad, atol=1e-4, rtol=0, msg=name)


def test_attention_with_dropout_has_the_right_gradient():
    def seeded(*inputs):
        torch.manual_seed(1)
        return cpu_attention.document_attention(*inputs, QUERIES, KEYS, 0.3)

    assert torch.autograd.gradcheck(seeded, qkv(torch.float64, width=3))


def test_attention_dropout_changes_each_result_but_not_the_mean():
    inputs = qkv()
    plain = attention.packed_attention(*inputs, QUERIES, KEYS, 0.0)
    draws = torch.stack([attention.packed_attention(*inputs, QUERIES, KEYS, 0.2) for _ in range(1500)])
    assert (draws[0] - plain).abs().max() > 0.1
    torch.testing.assert_close(draws.mean(0), plain, atol=0.08, rtol=0)


def test_cheap_dropout_has_the_stated_rate_and_follows_the_seed():
    module, ones = torch.nn.Dropout(0.1), torch.ones(1000, 1000)
    torch.manual_seed(3)
    first, second = drop(ones, module), drop(ones, module)
    torch.manual_seed(3)
    torch.testing.assert_close(dropout_add(ones, ones, module), first + 1)
    assert float((first == 0).float().mean()) == pytest.approx(0.1, abs=0.001)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.01, abs=0.001)
    assert float(first.mean()) == pytest.approx(1, abs=0.002)
    assert torch.equal(drop(ones, module.eval()), ones)


@pytest.mark.parametrize("model_type", ["bert", "modernbert"])
def test_activation_checkpointing_gives_the_same_gradients_with_dropout_on(model_type):
    gradients = []
    for checkpointing in (False, True):
        objective = MlmObjective(model_with(0.1, model_type))
        if checkpointing:
            objective.enable_activation_checkpointing()
        objective(sample()[2])[0].backward()
        gradients.append([parameter.grad for parameter in objective.parameters()])
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("kernel", [gpu_attention.padded_attention, gpu_attention.flash_attention])
@pytest.mark.parametrize("model_type", ["bert", "modernbert"])
def test_the_gpu_path_never_reads_a_value_from_the_device(monkeypatch, kernel, model_type):
    """Meta tensors have shapes and no values, so any wait for a result raises."""
    monkeypatch.setattr(attention, "padded_attention", kernel)
    objective = MlmObjective(model_with(0.1, model_type)).to("meta", torch.bfloat16)
    loss = objective(sample()[2].to(torch.device("meta")))[0]
    loss.backward()
    assert objective.model.get_input_embeddings().weight.grad.shape == (99, 32)
    with pytest.raises(RuntimeError, match="meta"):
        loss.item()


def test_flash_attention_is_used_only_if_it_agrees_with_the_fallback(monkeypatch, capsys):
    works = gpu_attention.flash_works.__wrapped__
    assert not works(torch.device("cpu"), torch.bfloat16, 8)
    assert "using padded attention" in capsys.readouterr().err
    monkeypatch.setattr(gpu_attention, "flash_attention", attention.looped_attention)
    assert works(torch.device("cpu"), torch.bfloat16, 8)
    with torch.inference_mode():
        assert works(torch.device("cpu"), torch.bfloat16, 8)
    monkeypatch.setattr(gpu_attention, "flash_attention", lambda *inputs: attention.looped_attention(*inputs).flip(0))
    assert not works(torch.device("cpu"), torch.bfloat16, 8)


def test_a_model_with_bf16_weights_runs_without_autocast():
    """ZeRO casts the weights, and does not use autocast."""
    objective = MlmObjective(model_with(dropout=0.1)).bfloat16()
    batch = sample()[2]
    assert objective.logits(batch.packed).dtype == torch.bfloat16
    objective(batch)[0].backward()
    assert all(parameter.grad.isfinite().all() for parameter in objective.parameters())
