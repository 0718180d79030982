"""The examples in the README and the docs run as written, with a tiny local model in place of the default one."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from bingli.cli import app
from bingli.pipeline import demo
from bingli.pipeline.recipe_files import read_recipe
from corpus.synthetic.exports import write_hospitals
from tagging.benchmark.settings import BenchmarkRecipe
from tokenization import hub

ROOT = Path(__file__).parents[2]
PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture(autouse=True)
def tiny_default_model(monkeypatch, bert):
    monkeypatch.setattr(hub, "_from_hub", lambda name, _: hub.ModelFolder(name, bert))


def read_page(page):
    return (ROOT / page).read_text("utf-8")


def code_blocks(page, language, heading=""):
    """Return the page's fenced blocks in `language`, starting at `heading`."""
    text = read_page(page)
    return re.findall(rf"```{language}\n(.*?)```", text[text.index(heading) :], re.DOTALL)


def split_commands(script):
    """Return each command of a shell script as a list of arguments."""
    lines = script.replace("\\\n", "").splitlines()
    return [arguments for line in lines if (arguments := shlex.split(line, comments=True))]


def all_commands(page):
    return split_commands("".join(code_blocks(page, "sh")))


def heading_anchors(text):
    """Return the anchors that GitHub gives to the headings of a Markdown text."""
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_tutorial_runs(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    # Far fewer patients than the real demo has.
    monkeypatch.setattr(demo, "write_hospitals", lambda folder, **_: write_hospitals(folder, 12, 6, 3))
    for command in all_commands("docs/tutorial.md"):
        if command[0] != "bingli":
            subprocess.run(command, check=True)
            continue
        # Starting a benchmark worker takes longer than all of its training here.
        extra_flags = ["--workers", 1] if command[1] == "benchmark" else []
        result = cli(*command[1:], *extra_flags)
        assert result.code == 0, (command, result.err)

    comparison = json.loads(Path("comparison/results.json").read_text("utf-8"))
    assert not comparison["failures"]
    compared = [(entry["row"], entry["against"], entry["test"]) for entry in comparison["comparisons"]]
    assert compared == [("bert", "bert-base-chinese", "test"), ("bert", "bert-base-chinese", "other")]
    assert "[PERSON]" in Path("masked.jsonl").read_text("utf-8")


@pytest.mark.usefixtures("home")
def test_readme_pretraining_runs(cli):
    corpus, tokenize, plan, launch, benchmark = split_commands(code_blocks("README.md", "sh", "## Pretrain and")[0])
    # The job that `launch` would start on eight GPUs runs in this process.
    pretrain = ["bingli", *launch[launch.index("pretrain") :]]
    for command in (
        corpus,
        tokenize,
        [*plan, "--max-steps", 2],
        ["bingli", "launch", "--dry-run", *launch[2:]],
        [*pretrain, "--max-steps", 2],
        [*benchmark, "--seeds", 1, "--epochs", 1],
    ):
        result = cli(*command[1:])
        assert result.code == 0, (command, result.err)

    assert Path("bert/model/config.json").exists()
    assert "Is it really better?" in Path("comparison/report.html").read_text("utf-8")


def test_readme_release_runs(home, cli):
    recipe = "notes: notes\nsurrogates: true\nfit: {generated: 1000}\npretrain: {max_steps: 1, batch_size: 1}"
    (home / "recipe.yaml").write_text(recipe)
    assert cli("run", "recipe.yaml", "--out", "run").code == 0

    fit, *other_commands = split_commands(code_blocks("README.md", "sh", "## Release notes")[0])
    for command in ([*fit, "--generated", 1_000, "--epochs", 1], *other_commands):
        result = cli(*command[1:])
        assert result.code == 0, (command, result.err)
    assert "de-identified notes" in (home / "handover/README.md").read_text()
    assert (home / "released/lakeside-export.csv").read_text("gb18030").startswith("文书编号,")

    (home / "recipe.yaml").write_text(recipe.replace("true", "false"))
    assert cli("run", "recipe.yaml", "--out", "run").refused("other 'surrogates'")


def test_chinese_readme_has_the_same_commands():
    english = [command for command in all_commands("README.md") if command[0] == "bingli"]
    chinese = [command for command in all_commands("README.zh-CN.md") if command[0] == "bingli"]
    assert chinese == [["bingli", "doctor"], *english]


@pytest.mark.parametrize("page", PAGES)
def test_documented_commands_have_valid_flags(page):
    for program, *arguments in all_commands(page):
        if program != "bingli":
            continue
        _, parsed, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        if arguments[0] == "launch":
            # `launch` passes every argument that it does not know to the command that it starts.
            assert parsed.args[0] in ("pretrain", "run")
            app.parse_args(parsed.args, exit_on_error=False, print_error=False)


def test_benchmark_recipe_is_valid(tmp_path):
    path = tmp_path / "grid.yaml"
    path.write_text(code_blocks("docs/benchmark.md", "yaml", "## Recipes")[0])
    recipe = read_recipe(path, BenchmarkRecipe, {}, None)
    assert recipe.models[1].finetune.learning_rate == 3e-5


def test_python_pipeline_example_runs(home):
    example = code_blocks("docs/python.md", "python")[0]
    exec(example.replace("max_steps=200", "max_steps=2"), {})
    assert (home / "tagger/tagger.json").exists()


def test_python_redaction_example_runs_with_the_example_rules(home, cli, capfd):
    (home / "rules.yaml").write_text(code_blocks("docs/rules.md", "yaml")[0])
    cli("fit", "--detectors", "rules", "--rules", "rules.yaml", "--generated", 1_000, "--out", "deid")
    example = code_blocks("docs/python.md", "python", "## Redacting a string")[0]
    documented_output = code_blocks("docs/python.md", "text", "## Redacting a string")[0]

    exec(example, {})
    assert capfd.readouterr().out == documented_output

    exec(example.replace("姓名：李梅", "腕带号：AB1234"), {})
    assert capfd.readouterr().out == "腕带号：[ID]，电话[CONTACT]\n"


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    source = ROOT / page
    for file_name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", read_page(page)):
        target = source.parent / file_name if file_name else source
        assert target.is_file(), file_name
        if anchor:
            assert anchor in heading_anchors(target.read_text("utf-8")), f"{file_name}#{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_source_paths_exist(page):
    # `corpus/` is also the name of an output folder, so only Python files and nested paths count.
    packages = "bingli|launch|redaction|tagging|pretrain|tokenization|corpus|runkit|perf|tests"
    for path in re.findall(rf"`((?:{packages})/(?:\w+\.py|\w+/[\w./-]+))`", read_page(page)):
        assert (ROOT / path).exists(), path
