"""The README's commands and the Python page's example run as written, on a tiny model."""

import re
import shlex
from pathlib import Path

import pytest

from bingli.pipeline.recipe_files import read_recipe
from tagging.benchmark.settings import BenchmarkRecipe
from tokenization import hub

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def tiny_default_model(monkeypatch, bert):
    monkeypatch.setattr(hub, "_from_hub", lambda name, _: hub.ModelFolder(name, bert))


def block(page, after, language):
    text = (ROOT / page).read_text("utf-8").partition(after)[2]
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.mark.usefixtures("home")
def test_the_readmes_stages(cli):
    commands = block("README.md", "## One stage at a time", "sh").replace("\\\n", "")
    for line in (
        commands.replace("--max-steps 200", "--max-steps 2").replace("--seeds 5", "--seeds 1 --epochs 1").splitlines()
    ):
        result = cli(*shlex.split(line)[1:])
        assert result.code == 0, (line, result.err)
    assert "Is it really better?" in Path(result.out.strip()).read_text()


def test_the_readmes_release(home, cli):
    english, chinese = (
        [shlex.split(line, comments=True) for line in block(page, heading, "sh").splitlines()]
        for page, heading in (("README.md", "## Releasing"), ("README.zh-CN.md", "## 病历脱敏"))
    )
    assert english == chinese
    recipe = "notes: notes\nsurrogates: true\nfit: {generated: 1000}\npretrain: {max_steps: 1, batch_size: 1}"
    (home / "recipe.yaml").write_text(recipe)
    assert cli("run", "recipe.yaml", "--out", "run").code == 0
    for command in english:
        result = cli(*command[1:], *("--generated", 1_000, "--epochs", 1) * (command[1] == "fit"))
        assert result.code == 0, (command, result.err)
    (home / "recipe.yaml").write_text(recipe.replace("true", "false"))
    assert cli("run", "recipe.yaml", "--out", "run").refused("other 'surrogates'")
    assert "de-identified notes" in (home / "handover/README.md").read_text()
    assert (home / "released/lakeside-export.csv").read_text("gb18030").startswith("文书编号,")


def test_the_benchmarks_recipe(tmp_path):
    (tmp_path / "grid.yaml").write_text(block("docs/benchmark.md", "## Recipes", "yaml"))
    assert read_recipe(tmp_path / "grid.yaml", BenchmarkRecipe, {}, None).models[1].finetune.learning_rate == 3e-5


def test_the_python_example(home):
    exec(block("docs/python.md", "# Python API", "python").replace("max_steps=200", "max_steps=2"), {})
    assert (home / "tagger/tagger.json").exists()


def test_the_rules_and_the_three_lines_of_python(home, cli, capfd):
    (home / "rules.yaml").write_text(block("docs/rules.md", "## Rules\n", "yaml"))
    cli("fit", "--detectors", "rules", "--rules", "rules.yaml", "--generated", 1_000, "--out", "deid")
    exec(block("docs/python.md", "To redact a string", "python").replace("患者李梅", "腕带号：AB1234"), {})
    assert capfd.readouterr().out == "腕带号：[ID]，电话[CONTACT]\n"


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8", "ignore"), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
