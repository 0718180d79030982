"""The `benchmark` command from end to end, with worker processes."""

import csv
import json
import re
import shutil

import pytest
import yaml

import bingli
from bingli.pipeline.recipe_files import BENCHMARK_RECIPES, SHIPPED, read_recipe
from tagging.benchmark.experiment import Experiment
from tagging.benchmark.settings import BenchmarkRecipe
from tests.support.files import read_jsonl, snapshot, write_jsonl
from tests.support.jobs import Job
from tokenization import hub

# The files of HwaMei-Privacy, and the made-up files that stand in for them. The test set is the training set.
HWAMEI_FILES = {
    "train-deid": "lakeside-test",
    "dev-deid": "lakeside-dev",
    "test-deid": "lakeside-test",
    "shaoyang-v1-deid": "hillside",
    "ccks2017-v1": "harbour",
}
TRAIN_AND_DEV = ("--train", "labels/train.jsonl", "--dev", "labels/dev.jsonl")
LABELS = (*TRAIN_AND_DEV, "--test", "labels/test.jsonl")


def read_results(out):
    return json.loads((out / "results.json").read_text())


def read_csv(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.reader(stream))


@pytest.fixture
def hwamei_data(home, hospitals, corpus_folder, bert):
    """A folder with all the files and models that the shipped recipe needs."""
    data = home / "data"
    for name, source in HWAMEI_FILES.items():
        settings = bingli.ConvertSettings(label_map="hwamei")
        bingli.convert([hospitals / f"{source}.jsonl"], data / f"privacy-{name}.json", "hwamei", settings)
    bingli.train_word2vec(corpus_folder, data / "hm-word2vec", bingli.Word2VecSettings(dimensions=8, epochs=1))
    for name in ("mc-bert", "hm-bert", "hfl/chinese-bert-wwm"):
        shutil.copytree(bert, data / name)


@pytest.mark.usefixtures("hwamei_data")
@pytest.mark.slow
def test_the_papers_whole_grid_runs_on_hwamei_files(cli, home):
    tiny = ("--seeds", 1, "--epochs", 2, "--hidden-size", 8, "--no-keep-taggers")
    assert cli("benchmark", "hwamei", "--data", "data", *tiny, "--out", "out").out == "out/report.html\n"
    out = home / "out"

    results = read_results(out)
    assert not results["failures"]
    assert results["analysis"]["row"] == "HM-BERT"
    has_method = [bool(row["method"]) for row in results["rows"]]
    assert (has_method.count(False), has_method.count(True)) == (15, 17)
    assert {"PERSON", "DATE"} < results["data"]["train"]["mentions"].keys()
    for name, num_rows in {"models": 15, "shift": 3, "methods": 19, "types": 45}.items():
        _header, *rows = read_csv(out / "tables" / f"{name}.csv")
        assert len(rows) == num_rows, name

    same_notes, _, other_hospital = (shift["acs"] for shift in results["analysis"]["shift"].values())
    assert same_notes == pytest.approx(1)
    assert other_hospital < same_notes
    assert len(results["analysis"]["plots"]["notes_pca"]) == 4

    page = (out / "report.html").read_text()
    assert "15 notes of privacy-test-deid share a patient" in page
    assert page.count("<svg") == 3
    link_script_or_chinese = re.compile(r"https?:|<script|[\u4e00-\u9fff]")
    for name in ("report.html", "report.md", "results.json", "results.csv"):
        assert not link_script_or_chinese.search((out / name).read_text())


def test_cells_survive_a_kill_and_the_grid_grows_without_training_again(cli, home):
    models = ("--model", "dictionary", "--model", "cnn")
    command = ("benchmark", *LABELS, *models, "--epochs", 4, "--seeds", 2, "--out", "out")
    with Job(*command, "--workers", 1) as job:
        job.until(lambda: list(home.glob("out/cells/cnn*/test-*")))
        job.process.kill()
        assert not job.survivors()
    files = snapshot(home / "out/cells")
    finished = {path: content for path, content in files.items() if path.name.startswith(("training", "test-"))}

    assert "2 cell(s) are done; 1 training(s) to go" in cli(*command, "--workers", 1).err
    assert "already complete" in cli(*command).err
    assert cli(*command, "--crf").refused("row CNN", "--overwrite")
    assert cli(*command, "--cross", "labels/dev.jsonl", "--workers", 1).code == 0
    assert finished.items() <= snapshot(home / "out/cells").items()

    dictionary, cnn = read_results(home / "out")["rows"]
    assert len(dictionary["cells"]) == 1
    assert cnn["tests"].keys() == {"test", "labels-dev"}
    distinct_weights = {path.read_bytes() for path in home.glob("out/cells/cnn*/tagger/weights.safetensors")}
    assert len(distinct_weights) == 2

    f1_by_seed = [scores["f1"] for scores in cnn["tests"]["test"]["seeds"]]
    second_tagger = home / "out" / cnn["cells"][1]["folder"] / "tagger"
    predicted = bingli.predict(second_tagger, ["labels/test.jsonl"], "p.jsonl")
    assert f1_by_seed[1] == bingli.score("labels/test.jsonl", predicted)["f1"]
    assert cnn["tests"]["test"]["mean"]["f1"] == pytest.approx(sum(f1_by_seed) / 2)


def test_failed_cells_are_shown_and_note_text_is_escaped(cli, home, bert):
    markup = {"id": "=1+1", "text": "<script>x</script>|", "entities": [{"start": 0, "end": 8, "type": "@<b>"}]}
    write_jsonl(home / "labels/test.jsonl", [*read_jsonl(home / "labels/test.jsonl"), markup])
    (home / "words.txt").write_text("fever 1 2\n")
    broken_model = shutil.copytree(bert, home / "broken")
    (broken_model / "tokenizer.json").write_text("{")
    recipe = {
        "labels": {"train": "labels/train.jsonl", "dev": "labels/dev.jsonl", "cross": "labels/test.jsonl"},
        "models": ["./gone", "broken", {"model": "cnn", "finetune": {"vectors": "words.txt"}}, "dictionary"],
        "seeds": 1,
    }
    (home / "grid.yaml").write_text(yaml.safe_dump(recipe))

    assert "3 cell(s) failed" in cli("benchmark", "grid.yaml", "--errors", "--out", "out").err
    out = home / "out"
    assert [row["status"] for row in read_results(out)["rows"]] == ["failed", "failed", "failed", "done"]
    page, markdown = (out / "report.html").read_text(), (out / "report.md").read_text()
    assert "gone does not exist" in page
    assert "0% of the training text" in page

    assert '<mark class="missed">&lt;script&gt;</mark>' in page
    assert "<script" not in page
    assert "@<b>" not in page + markdown
    for path in out.rglob("*.csv"):
        assert not any(value.startswith(("=", "@")) for row in read_csv(path) for value in row)
    assert "'=1+1" in (out / "errors.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ((*LABELS, "--model", "cnn", "--methods", "average"), "average-50"),
        ((*LABELS, "--model", "cnn", "--analyse", "CNNN"), "Did you mean 'CNN'"),
        ((*LABELS, "--model", "./gone"), "does not exist"),
        ((*TRAIN_AND_DEV, "--model", "cnn"), "no test set"),
        (LABELS, "--model"),
        (("hwamei",), "privacy-train-deid.json does not exist"),
        ((SHIPPED / "cpu.yaml",), "`bingli run`"),
    ],
)
def test_a_mistake_is_reported_before_any_work(cli, home, arguments, phrase):
    assert cli("benchmark", *arguments, "--out", "out").refused(phrase)
    assert not (home / "out").exists()


@pytest.mark.parametrize(("name", "num_rows"), [("i2b2", 13), ("code-mixed", 4)])
def test_the_other_papers_recipes_can_be_trained(home, hospitals, bert, monkeypatch, name, num_rows):
    monkeypatch.setattr(hub, "_from_hub", lambda name, _: hub.ModelFolder(name, bert))
    for part in ("train", "dev", "test"):
        bingli.convert([hospitals / f"lakeside-{part}.jsonl"], home / "labels" / part, "i2b2")
    experiment = Experiment.from_recipe(read_recipe(name, BenchmarkRecipe, BENCHMARK_RECIPES, home / "labels"), home)
    assert [row.failure for row in experiment.rows] == [""] * num_rows
