import pytest

import bingli
from pretrain.training.trainer import Trainer


@pytest.fixture
def train(tmp_path, tokens, bert):
    def run(name="out", tokens=tokens, model=bert, overwrite=False, **settings):
        values = {"batch_size": 4, "max_steps": 6, "learning_rate": 3e-3} | settings
        return bingli.pretrain_mlm(
            tokens, tmp_path / name, model, bingli.PretrainSettings(**values), overwrite=overwrite
        )

    return run


@pytest.fixture
def at_step(monkeypatch):
    """Return `at_step(number, action)`, which calls `action(trainer)` once, before that step."""
    train_step, actions = Trainer.train_step, {}

    def step_with_action(trainer, step, batches):
        actions.pop(step.number, lambda _: None)(trainer)
        return train_step(trainer, step, batches)

    monkeypatch.setattr(Trainer, "train_step", step_with_action)
    return actions.__setitem__
