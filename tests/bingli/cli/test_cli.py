import json
import subprocess
import sys
from itertools import chain

import pytest

import bingli
from bingli.cli import COMMAND_GROUPS
from tests.support.jobs import run

COMMANDS = list(chain(*COMMAND_GROUPS.values()))
SHADOWS = ("pretrain", "tagging", "tokenization", "runkit", "launch")


@pytest.fixture
def cluttered(tmp_path):
    """A working folder whose files have the names of bingli's packages."""
    for name in SHADOWS:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the working folder')")
    (tmp_path / "corpus").mkdir()
    return tmp_path


def test_nothing_is_imported_from_the_working_folder(cluttered, hospitals, tokens, bert):
    for name in ("tokenize", "random", "numpy"):
        (cluttered / f"{name}.py").write_text("raise SystemExit('imported from the working folder')")
    run("corpus", hospitals / "lakeside-export.csv", "--out", "corpus", "--workers", 2, cwd=cluttered)
    run("launch", "--nproc", 1, "pretrain", tokens, "--model", bert, "--max-steps", 1, "--out", "out", cwd=cluttered)
    assert (cluttered / "out/model/config.json").exists()


def test_a_script_beside_such_files_gets_binglis_packages(cluttered, hospitals):
    dev = str(hospitals / "lakeside-dev.jsonl")
    (cluttered / "mine.py").write_text(f"import bingli\nprint(bingli.score({dev!r}, {dev!r})['f1'])")
    assert subprocess.check_output([sys.executable, "mine.py"], cwd=cluttered, text=True) == "1.0\n"


def test_help_loads_no_heavy_library():
    heavy = "{'torch', 'transformers', 'numpy', 'pyarrow', 'gensim'}"
    code = f"import sys; from bingli.cli import main; main(['launch', '--help']); assert not {heavy} & set(sys.modules)"
    assert "--nproc" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
def test_every_command_has_help(cli, command):
    name = command.__name__.replace("_", "-")
    assert f"Usage: bingli {name}" in cli(name, "--help").out


def test_help_lists_the_commands_under_their_headings(cli):
    text = cli("--help").out
    expected = ["Run the whole pipeline", "demo", "Prepare notes", "dropped", "Pretrain", "launch", "Share a model"]
    positions = [text.index(f" {phrase} ") for phrase in expected]
    assert positions == sorted(positions)


def test_a_wrong_flag_or_command_is_a_user_error(cli):
    assert cli("corpus", "notes", "--out", "x", "--wokers", 2).refused("--wokers")
    assert cli("pretrian").refused("pretrian")


def test_every_public_name_resolves():
    assert "pretrain_mlm" in bingli.__all__
    assert all(getattr(bingli, name).__name__ == name for name in bingli.__all__)


def test_plan_predicts_the_steps_and_tokens_of_the_run(cli, tmp_path, tokens, bert):
    flags = (tokens, "--model", bert, "--batch-size", 8, "--epochs", 2, "--out", tmp_path / "out")
    plan = json.loads(cli("plan", *flags, "--json").out)
    assert "tokens/s" in cli("plan", *flags).out and not (tmp_path / "out").exists()
    cli("pretrain", *flags)
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (plan["steps"], plan["tokens"]) == (report["steps"], report["tokens"])
    assert plan["seconds"] > 0 and plan["memory_bytes"] > 20 * plan["parameters"]


def test_doctor_fails_only_when_something_is_wrong(cli, bert):
    working = cli("doctor", "--model", bert)
    assert working.code == 0 and all(subject in working.out for subject in ("gpu", "deepspeed", "disk", "2 layers"))
    broken = cli("doctor", "--model", "nobody/no-such-model")
    assert broken.refused("model") and "FAIL  model" in broken.out
