import json
import re

import pytest
import yaml

from bingli.pipeline.recipe import load_recipe
from bingli.pipeline.recipe_files import SHIPPED
from tests.support.files import snapshot


def write_small_recipe(home, bert, name="cpu", **changes):
    recipe = yaml.safe_load((SHIPPED / f"{name}.yaml").read_text()) | {"model": str(bert), "layers": 1}
    recipe["pretrain"] |= {"max_steps": 2}
    recipe["finetune"] |= {"epochs": 1}
    (home / "recipe.yaml").write_text(yaml.safe_dump(recipe | changes))
    return home / "recipe.yaml"


@pytest.mark.parametrize("name", ["cpu", "paper"])
def test_a_shipped_recipe_runs_and_then_is_skipped(cli, home, bert, name):
    assert cli("run", write_small_recipe(home, bert, name), "--out", "out").out == "out/report.html\n"
    results = json.loads((home / "out/results.json").read_text())
    assert results["scores"].keys() == {"base", "adapted"} and results["tests"] == {"test": "within-hospital"}
    before = snapshot(home / "out")
    assert cli("run", "recipe.yaml", "--out", "out").err.count("already complete") == 8
    assert snapshot(home / "out") == before


def test_a_changed_setting_redoes_only_its_stages(cli, home, bert):
    cli("run", write_small_recipe(home, bert), "--out", "out")
    recipe = write_small_recipe(home, bert, finetune={"epochs": 2})
    refusal = cli("run", recipe, "--out", "out")
    assert refusal.refused("epochs was 1, now 2") and "already complete" not in refusal.err
    assert cli("run", recipe, "--out", "out", "--overwrite").err.count("already complete") == 4


def test_labels_are_optional_and_the_title_stays_text(cli, home, bert):
    cli("run", write_small_recipe(home, bert, labels=None, title="<script>x</script>"), "--out", "out")
    page = (home / "out/report.html").read_text()
    assert "were not scored" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"pretrain": {"batch_sise": 8}}, "unknown key 'pretrain.batch_sise'. Did you mean 'batch_size'?"),
        ({"pretrain": {"epochs": "many"}}, "'pretrain.epochs'"),
        ({"notes": "nowhere"}, "nowhere does not exist"),
        ({"corpus": {"text_field": "body2"}}, "'病历内容'"),
        ({"labels": {"train": "labels/train.jsonl"}}, "'labels.dev' is missing"),
        ({"labels": {"train": "labels/train.jsonl", "dev": "labels/dev.jsonl", "cross": "gone.jsonl"}}, "gone.jsonl"),
        ({"model": "nobody/no-such-model"}, "no-such-model"),
        ({"layers": None, "pretrain": {"layers": 1}}, "differ in size"),
        ({"format_version": 9}, "Upgrade"),
    ],
)
def test_a_mistake_shows_before_any_work(cli, home, bert, changes, phrase):
    assert cli("run", write_small_recipe(home, bert, **changes), "--out", "out").refused(phrase)
    assert not (home / "out").exists()


@pytest.mark.parametrize(
    ("text", "phrase"), [("notes: a\nnotes: b\n", ":2"), ("notes: [a\n", "not valid YAML"), ("#\n", "no keys")]
)
def test_broken_yaml_is_named(cli, home, text, phrase):
    (home / "recipe.yaml").write_text(text)
    assert cli("run", "recipe.yaml", "--out", "out").refused(phrase)


def test_paths_count_from_the_recipe(tmp_path):
    (tmp_path / "r.yaml").write_bytes(
        "notes: 住院病历\r\ntokenize:\r\npretrain:\r\n  learning-rate: 1e-3\r\n".encode("gb18030")
    )
    recipe = load_recipe(tmp_path / "r.yaml")
    assert recipe.notes == [tmp_path / "住院病历"] and recipe.pretrain.learning_rate == 1e-3


def test_init_never_replaces_a_file(cli, home):
    assert cli("init", "--recipe", "paper").code == 0
    assert cli("init").refused("exists")
    assert load_recipe("recipe.yaml") == load_recipe("paper")


def test_the_demo_ends_in_a_self_contained_report(cli, tmp_path, bert):
    assert cli("demo", "--out", tmp_path, "--model", bert).code == 0
    page = (tmp_path / "report.html").read_text()
    for phrase in ("do not predict real ones", "<polyline", "near duplicate", "within-hospital", "cross-hospital"):
        assert phrase in page
    assert not re.search(r"https?:|<script|<link|[\u4e00-\u9fff]", page)
