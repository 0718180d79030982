import pytest

from bingli.cli import main


@pytest.fixture(scope="session")
def pretraining(tokens, bert):
    """The arguments of a run that crosses epochs, with dropout off so that every engine must agree."""

    def arguments(out, steps=30):
        flags = (
            "--batch-size",
            8,
            "--max-steps",
            steps,
            "--learning-rate",
            2e-3,
            "--dropout",
            0,
            "--heldout-share",
            0.1,
        )
        return [str(each) for each in ("pretrain", tokens, "--model", bert, "--out", out, *flags)]

    return arguments


@pytest.fixture(scope="session")
def reference(tmp_path_factory, pretraining):
    """That run, unbroken, in one process."""
    out = tmp_path_factory.mktemp("reference")
    main(pretraining(out))
    return out
