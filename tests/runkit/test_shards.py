"""Running a step shard by shard, and resuming it."""

from functools import partial

import pytest

from runkit.errors import MachineFault, UserError
from runkit.shards.runner import ShardRunner
from runkit.shards.settings import ShardSettings


def log_shard(log_file, shard, failing_shard=None, error=None):
    if shard == failing_shard:
        raise error
    with log_file.open("a") as stream:
        print(shard, file=stream)


def run_step(folder, workers, **failure):
    """Run a step of six shards, and return every shard that has been processed in this folder so far."""
    runner = ShardRunner(folder, ShardSettings(workers=workers))
    runner.run("step", partial(log_shard, folder / "log", **failure), 6)
    return sorted(int(shard) for shard in (folder / "log").read_text().split())


@pytest.mark.parametrize("workers", [1, 2])
def test_a_resumed_step_processes_only_the_unfinished_shards(tmp_path, workers):
    with pytest.raises(UserError):
        run_step(tmp_path, workers=1, failing_shard=1, error=UserError("bad line"))
    assert run_step(tmp_path, workers) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("error", "message", "is_machine_error"),
    [(UserError("bad line"), "bad line", False), (KeyError("王芳"), "KeyError at test_shards.py", True)],
    ids=["bad input", "bug"],
)
def test_a_workers_error_is_reported_without_note_text_and_can_be_retried(tmp_path, error, message, is_machine_error):
    with pytest.raises(UserError, match=message) as raised:
        run_step(tmp_path, workers=2, failing_shard=3, error=error)
    assert isinstance(raised.value, MachineFault) == is_machine_error
    assert "王芳" not in str(raised.value)
    assert set(run_step(tmp_path, workers=1)) == {0, 1, 2, 3, 4, 5}
