"""A wheel and a git URL each install in a fresh environment, which then runs a recipe. This needs a package index."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.pdfs import make_pdf, page

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
RECIPE = """
notes: [notes]
labels: {{train: labels/train.jsonl, dev: labels/dev.jsonl, within: [labels/test.jsonl]}}
model: {model}
pretrain: {{max_steps: 1, batch_size: 2}}
finetune: {{epochs: 1}}
benchmark: {{models: []}}
"""


def run(*command):
    """Run a command that cannot import from the checkout, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def build_wheel(pip, folder):
    """Build the wheel, and check that it has every committed file of its packages."""
    run(pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    packages = {name.partition("/")[0] for name in packed}
    assert set(run("git", "-C", ROOT, "ls-files", *packages).splitlines()) <= packed
    return wheel


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_runs_a_recipe(source, home, bert):
    run(sys.executable, "-m", "venv", home / "venv")
    programs = home / "venv/bin"
    if source == "wheel":
        requirement = build_wheel(programs / "pip", home / "dist")
    else:
        requirement = f"git+{ROOT.as_uri()}@{run('git', '-C', ROOT, 'rev-parse', 'HEAD').strip()}"
    run(programs / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)
    assert run(programs / "python", "-c", "import corpus; print(corpus.__file__)").startswith(str(home / "venv"))

    (home / "notes/a.pdf").write_bytes(make_pdf(page("切口愈合良好。")))
    (home / "recipe.yaml").write_text(RECIPE.format(model=bert))
    run(programs / "bingli", "run", "recipe.yaml", "--out", "run")
    assert json.loads((home / "run/results.json").read_text("utf-8"))["conclusion"]
    assert "[CONTACT]" in run_redact(programs, home)


def run_redact(programs, home):
    """Redact one note, which needs the rule files that a recipe does not load."""
    (home / "note.txt").write_text("电话13900004711", "utf-8")
    run(programs / "bingli", "redact", "note.txt", "--out", "released.txt")
    return (home / "released.txt").read_text("utf-8")
