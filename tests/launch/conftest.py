import pytest

from bingli.cli import main


@pytest.fixture(scope="session")
def pretrain_arguments(tokens, bert):
    """Return a function that builds a `pretrain` command for a run of more than two epochs.

    Dropout is off, so that every engine and number of processes must give the same losses.
    """

    def build(out, steps=30):
        flags = f"--batch-size 8 --max-steps {steps} --learning-rate 2e-3 --dropout 0 --heldout-share 0.1".split()
        flags += ["--eval-every=10", "--snapshot-every=20", "--adam-beta2=0.9", "--schedule=wsd", "--warmup-steps=6"]
        return ["pretrain", str(tokens), "--model", str(bert), "--out", str(out), *flags]

    return build


@pytest.fixture(scope="session")
def reference_run(tmp_path_factory, pretrain_arguments):
    """The output folder of that command, run in one process without interruption."""
    out = tmp_path_factory.mktemp("reference")
    main(pretrain_arguments(out))
    return out
