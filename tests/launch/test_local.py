"""The launcher's environment and exit codes, with small Python programs in place of bingli."""

import json
import signal
import sys

import pytest

from launch import local
from launch.rendezvous import open_rendezvous
from launch.settings import LaunchSettings
from pretrain.distributed.deepspeed_config import load_deepspeed_config
from runkit.errors import UserError

PRELUDE = """
import json, os, signal, sys, time
from pathlib import Path

rank = int(os.environ["RANK"])

def fail(message, code):
    Path(os.environ["BINGLI_MESSAGE_FILE"]).write_text(message)
    os._exit(code)
"""


@pytest.fixture
def launch(monkeypatch, tmp_path):
    """Return a function that runs Python code in every worker."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(local, "BINGLI", (sys.executable, "-S", "-c"))
    return lambda code, **settings: local.launch_here([PRELUDE + code], LaunchSettings(**settings))


def test_workers_on_the_second_node_get_their_ranks(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.setenv("WORLD_SIZE", "99")
    code = "Path(f'{rank}.json').write_text(json.dumps(dict(os.environ)))"
    assert launch(code, nproc=2, nnodes=3, node_rank=1, rendezvous="127.0.0.1:1234").code == 0

    assert sorted(path.name for path in tmp_path.iterdir()) == ["2.json", "3.json"]
    environment = json.loads((tmp_path / "3.json").read_text())
    expected = {"LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2", "WORLD_SIZE": "6", "OMP_NUM_THREADS": "7"}
    expected |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "1234"}
    assert {name: environment[name] for name in expected} == expected


def test_the_worker_that_caused_a_failure_is_reported(launch, monkeypatch):
    monkeypatch.setattr(local, "_GRACE_SECONDS", 60)
    result = launch("fail('lost contact', 3) if rank == 0 else fail('bad input', 2)", nproc=2)
    assert (result.code, result.message) == (2, "bad input")


@pytest.mark.parametrize(("signal_number", "exit_code"), [(signal.SIGTERM, 143), (signal.SIGUSR1, 75)])
def test_only_the_time_limit_warning_asks_for_a_requeue(launch, signal_number, exit_code):
    code = f"""
signal.signal(signal.SIGTERM, lambda *_: fail("saved", 143))
os.kill(int(os.environ["BINGLI_LAUNCHER_PID"]), {int(signal_number)})
time.sleep(30)
"""
    result = launch(code, nproc=1)
    assert (result.code, result.message) == (exit_code, "saved")


def test_a_port_that_is_in_use_is_a_user_error():
    first = open_rendezvous(LaunchSettings())
    with first.listener, pytest.raises(UserError, match="no other job is using"):
        open_rendezvous(LaunchSettings(rendezvous=f"127.0.0.1:{first.port}"))


def test_a_deepspeed_file_loses_auto_values_and_the_keys_that_pretrain_sets(tmp_path):
    config = {"zero_optimization": {"stage": 2, "reduce_bucket_size": "auto"}, "fp16": {}, "gradient_clipping": 5}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert load_deepspeed_config(str(tmp_path / "config.json")) == {"zero_optimization": {"stage": 2}}
