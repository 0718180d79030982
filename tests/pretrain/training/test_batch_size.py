"""Finding the micro-batch size, and estimating memory."""

import pytest
import torch

import bingli
from pretrain.distributed.state import DistributedState
from pretrain.training import batch_size
from pretrain.training.build import build_trainer
from pretrain.training.inputs import PretrainInputs


@pytest.fixture
def trainer(tokens, bert):
    settings = bingli.PretrainSettings(batch_size=2, max_steps=1)
    return build_trainer(PretrainInputs.open(tokens, bert, settings), settings, DistributedState())


@pytest.mark.parametrize("limit", [0, 1, 37, 100])
def test_the_largest_micro_batch_is_found_starting_with_one_row(limit):
    tried = []
    assert batch_size.largest_that_fits(lambda rows: tried.append(rows) or rows <= limit, maximum=64) == min(limit, 64)
    assert tried[0] == 1


def test_only_a_failed_allocation_means_that_a_batch_does_not_fit(monkeypatch, trainer):
    def fits_after(message):
        def fail(_):
            raise RuntimeError(message)

        monkeypatch.setattr(trainer.engine.module, "forward", fail)
        return batch_size._fits_on_gpu(
            trainer.engine.module, trainer.collator.empty_batch(), torch.device("cpu"), "fp32"
        )

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (0, 0))
    assert not fits_after("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
    with pytest.raises(RuntimeError, match="illegal"):
        fits_after("CUDA error: an illegal memory access was encountered")


def test_the_bf16_copies_of_the_weights_are_not_charged_to_every_row(trainer):
    module, collator = trainer.engine.module, trainer.collator
    estimate = batch_size.estimate_cpu_memory(module, collator, "bf16")
    measured = [batch_size._saved_bytes(module, collator.worst_case_batch(rows), "bf16") for rows in (4, 36)]
    assert estimate(36) - estimate(4) == pytest.approx(1.5 * (measured[1] - measured[0]), rel=0.01)
