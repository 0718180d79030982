"""The README's commands and the Python page's example run as written, on a tiny model."""

import re
import shlex
from pathlib import Path

import pytest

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
    for line in (
        block("README.md", "## One stage at a time", "sh").replace("--max-steps 200", "--max-steps 2").splitlines()
    ):
        result = cli(*shlex.split(line)[1:])
        assert result.code == 0, (line, result.err)
    assert "overall" in result.out


def test_the_python_example(home):
    exec(block("docs/python.md", "# Python API", "python").replace("max_steps=200", "max_steps=2"), {})
    assert (home / "tagger/tagger.json").exists()


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
