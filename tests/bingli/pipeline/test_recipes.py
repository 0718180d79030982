import html
import json
import re
import shutil

import pytest
import yaml

import bingli
from bingli.pipeline.comparison import comparison_recipe
from bingli.pipeline.recipe import load_recipe
from bingli.pipeline.recipe_files import BENCHMARK_RECIPES, SHIPPED, read_recipe
from runkit.files import read_json
from tagging.benchmark.grid import plan_models
from tagging.benchmark.settings import BenchmarkRecipe
from tests.support.files import snapshot


def write_small_recipe(home, bert, name="cpu", **changes):
    recipe = yaml.safe_load((SHIPPED / f"{name}.yaml").read_text()) | {"model": str(bert), "layers": 1}
    recipe["pretrain"] |= {"max_steps": 2}
    recipe["finetune"] |= {"epochs": 1, "min_steps": 0}
    recipe["seeds"] = 1
    if changes.get("labels", True):
        # The default BiLSTMs would take most of a test's time.
        recipe["benchmark"] = {"models": [], "workers": 1}
    (home / "recipe.yaml").write_text(yaml.safe_dump(recipe | changes))
    return home / "recipe.yaml"


@pytest.mark.parametrize("name", ["adapt", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_shipped_recipe_runs_and_then_is_skipped(cli, home, bert, name):
    assert cli("run", write_small_recipe(home, bert, name), "--out", "out").out == "out/report.html\n"
    results = json.loads((home / "out/results.json").read_text())
    assert results["scores"].keys() == {"base", "adapted"} and results["tests"] == {"test": "within-hospital"}
    before = snapshot(home / "out")
    assert cli("run", "recipe.yaml", "--out", "out").err.count("already complete") == 9
    assert snapshot(home / "out") == before


@pytest.mark.slow
def test_a_changed_setting_redoes_only_its_stages(cli, home, bert):
    cli("run", write_small_recipe(home, bert), "--out", "out")
    recipe = write_small_recipe(home, bert, finetune={"epochs": 2})
    refusal = cli("run", recipe, "--out", "out")
    assert refusal.refused("epochs was 1, now 2") and "already complete" not in refusal.err
    assert cli("run", recipe, "--out", "out", "--overwrite").err.count("already complete") == 4


def test_a_run_answers_the_five_questions_and_can_be_extended(cli, home, bert):
    pretrain = {"batch_size": 2, "max_steps": 5, "schedule": "wsd", "eval_every": 2, "snapshot_every": 3}
    changes = {"seeds": 2, "corpus_shares": [0.5], "benchmark": {"label_budget": 6, "models": [], "workers": 1}}
    first = cli("run", write_small_recipe(home, bert, pretrain=pretrain, **changes), "--out", "out")
    # Three checkpoints at two budgets, and one snapshot. The first seed's two taggers are only tested.
    assert first.code == 0 and "14 training(s) to go" in first.err

    results, benchmark = (read_json(home / "out" / name) for name in ("results.json", "benchmark/results.json"))
    conclusion = " ".join(results["conclusion"])
    for phrase in ("95% interval", "held-out loss went", "snapshot", "50% of the corpus", "With only 6 labelled notes"):
        assert phrase in conclusion
    assert all(sentence in html.unescape((home / "out/report.html").read_text()) for sentence in results["conclusion"])
    assert "只用 6 份标注病历" in (home / "out/report.zh-CN.html").read_text("utf-8")
    assert [share["pieces"] for share in results["corpus_shares"]] == sorted(
        {share["pieces"] for share in results["corpus_shares"]}
    )

    for row in benchmark["rows"][:2]:
        assert [cell["seconds"] is None for cell in row["cells"]] == [True, False]
        assert row["tests"]["test"]["seeds"][0]["f1"] == results["scores"][row["label"]]["test"]["f1"]
    assert benchmark["rows"][0]["settings"] == benchmark["rows"][1]["settings"]

    recipe = write_small_recipe(home, bert, pretrain=pretrain | {"max_steps": 7})
    assert "continuing after step 4 of 7" in cli("run", recipe, "--out", "out", "--overwrite").err


def test_one_recipe_goes_from_notes_to_the_papers_grid(home, bert, corpus_folder):
    shutil.copytree(bert, home / "mc-bert")
    recipe = load_recipe("paper-grid").model_copy(update={"model": str(bert)})
    shutil.copytree(bert, home / "out/pretrain/model")
    bingli.train_word2vec(corpus_folder, home / "out/word2vec", bingli.Word2VecSettings(dimensions=8, epochs=1))
    for name, source in {
        "hm-bert": "out/pretrain/model",
        "hfl/chinese-bert-wwm": "mc-bert",
        "hm-word2vec": "out/word2vec",
    }.items():
        shutil.copytree(home / source, home / name)

    def describe(benchmark):
        return {row.label: (row.fingerprint(), row.seeds, row.failure) for row in plan_models(benchmark)}

    grid = describe(comparison_recipe(recipe, home / "out"))
    assert len(grid) == 32
    assert grid == describe(read_recipe("hwamei", BenchmarkRecipe, BENCHMARK_RECIPES, home))


@pytest.mark.slow
def test_a_failed_cell_fails_the_run_but_leaves_its_report(cli, home, bert):
    (home / "words.txt").write_text("fever 1 2\n")
    benchmark = {"models": [{"model": "cnn", "finetune": {"vectors": "words.txt"}}], "workers": 1}
    assert cli("run", write_small_recipe(home, bert, benchmark=benchmark), "--out", "out").refused("0% of the training")
    assert 'class="failed"' in (home / "out/report.html").read_text()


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
        ({"benchmark": {"models": ["./gone"]}}, "gone does not exist"),
        ({"benchmark": {"snapshots": True}}, "'pretrain.snapshot_every'"),
        ({"labels": None, "benchmark": {"label_budget": 25}}, "needs 'labels'"),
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
    assert cli("init").code == 0
    assert cli("init", "--recipe", "paper").refused("exists")
    assert load_recipe("recipe.yaml") == load_recipe("adapt")


@pytest.mark.slow
def test_the_demo_ends_in_a_self_contained_report(cli, tmp_path, bert):
    assert cli("demo", "--out", tmp_path, "--model", bert).code == 0
    page = (tmp_path / "report.html").read_text()
    for phrase in ("do not predict real ones", "<polyline", "near duplicate", "within-hospital", "cross-hospital"):
        assert phrase in page
    assert not re.search(r"https?:|<script|<link|[\u4e00-\u9fff]", page)
    assert page.index("Conclusion") < page.index("Word2Vec makes") < page.index("BiLSTM + Word2Vec")
    assert len(read_json(tmp_path / "results.json")["heldout_curve"]) > 3
    assert "剔除：近似重复" in (tmp_path / "report.zh-CN.html").read_text("utf-8")
