import csv
import json
import os
import re
import shutil
import threading

import pytest
import yaml

import bingli
from bingli.pipeline.recipe_files import SHIPPED
from tagging.benchmark import pool
from tagging.benchmark.settings import Labels
from tests.support.files import read_jsonl, snapshot, write_jsonl
from tests.support.jobs import Job

HWAMEI = {
    "train-deid": "lakeside-test",
    "dev-deid": "lakeside-dev",
    "test-deid": "lakeside-test",
    "shaoyang-v1-deid": "hillside",
    "ccks2017-v1": "harbour",
}
LABELS = ("--train", "labels/train.jsonl", "--dev", "labels/dev.jsonl", "--test", "labels/test.jsonl")


def results_of(out):
    return json.loads((out / "results.json").read_text())


def test_the_papers_whole_grid_runs_on_hwamei_files(cli, home, hospitals, corpus_folder, bert):
    for name, source in HWAMEI.items():
        settings = bingli.ConvertSettings(label_map="hwamei")
        bingli.convert([hospitals / f"{source}.jsonl"], home / "data" / f"privacy-{name}.json", "hwamei", settings)
    bingli.train_word2vec(corpus_folder, home / "data/hm-word2vec", bingli.Word2VecSettings(dimensions=8, epochs=1))
    for name in ("mc-bert", "hm-bert", "hfl/chinese-bert-wwm"):
        shutil.copytree(bert, home / "data" / name)
    shrunk = ("--seeds", 1, "--epochs", 2, "--hidden-size", 8, "--no-keep-taggers")
    assert cli("benchmark", "hwamei", "--data", "data", *shrunk, "--out", "out").out == "out/report.html\n"
    results = results_of(home / "out")
    assert not results["failures"] and results["analysis"]["row"] == "HM-BERT"
    assert [sum(bool(row["method"]) == each for row in results["rows"]) for each in (False, True)] == [15, 17]
    assert {"PERSON", "DATE"} < results["data"]["train"]["mentions"].keys()
    tables = {path.stem: path.read_text("utf-8-sig").splitlines() for path in (home / "out/tables").iterdir()}
    assert [len(tables[name]) - 1 for name in ("models", "shift", "methods", "types")] == [15, 3, 19, 45]
    near, _, far = (each["acs"] for each in results["analysis"]["shift"].values())
    assert near == pytest.approx(1) and far < near and len(results["analysis"]["plots"]["notes_pca"]) == 4
    page = (home / "out/report.html").read_text()
    assert "15 notes of privacy-test-deid share a patient" in page and page.count("<svg") == 3
    for name in ("report.html", "report.md", "results.json", "results.csv"):
        assert not re.search(r"https?:|<script|[\u4e00-\u9fff]", (home / "out" / name).read_text())


def test_cells_survive_a_kill_and_the_grid_grows_without_training_again(cli, home):
    command = ("benchmark", *LABELS, "--model", "dictionary", "--model", "cnn", "--epochs", 4, "--out", "out")
    with Job(*command, "--seeds", 2, "--workers", 1) as job:
        job.until(lambda: list(home.glob("out/cells/cnn*/test-*")))
        job.process.kill()
        assert not job.survivors()
    before = snapshot(home / "out/cells")
    done = {path: content for path, content in before.items() if path.name.startswith(("training", "test-"))}
    assert "2 cell(s) are done; 1 training(s) to go" in cli(*command, "--seeds", 2, "--workers", 1).err
    assert "already complete" in cli(*command, "--seeds", 2).err
    assert cli(*command, "--seeds", 2, "--crf").refused("row CNN", "--overwrite")
    assert cli(*command, "--seeds", 2, "--cross", "labels/dev.jsonl", "--workers", 1).code == 0
    assert done.items() <= snapshot(home / "out/cells").items()
    dictionary, cnn = results_of(home / "out")["rows"]
    assert len(dictionary["cells"]) == 1 and cnn["tests"].keys() == {"test", "labels-dev"}
    predicted = bingli.predict(home / "out" / cnn["cells"][1]["folder"] / "tagger", ["labels/test.jsonl"], "p.jsonl")
    scores = [each["f1"] for each in cnn["tests"]["test"]["seeds"]]
    assert len({path.read_bytes() for path in home.glob("out/cells/cnn*/tagger/weights.safetensors")}) == 2
    assert scores[1] == bingli.score("labels/test.jsonl", predicted)["f1"]
    assert cnn["tests"]["test"]["mean"]["f1"] == pytest.approx(sum(scores) / 2)


def test_failed_cells_are_shown_and_note_text_stays_text(cli, home, bert):
    hostile = {"id": "=1+1", "text": "<script>x</script>|", "entities": [{"start": 0, "end": 8, "type": "@<b>"}]}
    write_jsonl(home / "labels/test.jsonl", [*read_jsonl(home / "labels/test.jsonl"), hostile])
    (home / "words.txt").write_text("fever 1 2\n")
    (shutil.copytree(bert, home / "broken") / "tokenizer.json").write_text("{")
    models = ["./gone", "broken", {"model": "cnn", "finetune": {"vectors": "words.txt"}}, "dictionary"]
    labels = {"train": "labels/train.jsonl", "dev": "labels/dev.jsonl", "cross": "labels/test.jsonl"}
    (home / "grid.yaml").write_text(yaml.safe_dump({"labels": labels, "models": models, "seeds": 1}))
    assert "3 cell(s) failed" in cli("benchmark", "grid.yaml", "--errors", "--out", "out").err
    assert [row["status"] for row in results_of(home / "out")["rows"]] == ["failed"] * 3 + ["done"]
    page, markdown = ((home / "out" / name).read_text() for name in ("report.html", "report.md"))
    assert "gone does not exist" in page and "0% of the training text" in page
    assert (
        '<mark class="missed">&lt;script&gt;</mark>' in page and "<script" not in page and "@<b>" not in page + markdown
    )
    for path in (home / "out").rglob("*.csv"):
        assert not any(
            cell.startswith(("=", "@")) for row in csv.reader(path.open(encoding="utf-8-sig")) for cell in row
        )
    assert "'=1+1" in (home / "out/errors.csv").read_text()


def test_a_worker_that_dies_fails_its_job_alone(tmp_path):
    # Stands in for a cell that the kernel kills: opening a pipe for its log blocks until then.
    os.mkfifo(tmp_path / "log")
    jobs = [pool.Job("stuck", "", {}, tmp_path / "log"), pool.Job("next", "", {}, tmp_path)]
    with pool.WorkerPool([{}]) as workers:
        threading.Timer(0.5, lambda: workers._workers[0]._process.kill()).start()
        (_, first), (_, second) = workers.run(jobs)
    assert "was killed" in first and "Is a directory" in second


def test_test_sets_of_one_name_are_told_apart():
    labels = Labels(
        train="a", dev="b", within=["east/test.jsonl"], cross=["south/test.jsonl", "south/test.xml", "x.json"]
    )
    assert list(labels.tests()) == ["east-test", "south-test", "south-test-2", "x"]


def test_each_gpu_gets_a_worker(monkeypatch):
    monkeypatch.setattr(pool.torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,7")

    def devices(requested, jobs):
        return [each["CUDA_VISIBLE_DEVICES"] for each in pool.worker_environments(requested, jobs)]

    assert (devices(None, 9), devices(None, 2), devices(4, 9)) == (["4", "5", "7"], ["4", "5"], ["4", "5", "7", "4"])


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ((*LABELS, "--model", "cnn", "--methods", "average"), "average-50"),
        ((*LABELS, "--model", "cnn", "--analyse", "CNNN"), "Did you mean 'CNN'"),
        ((*LABELS, "--model", "./gone"), "does not exist"),
        ((*LABELS[:4], "--model", "cnn"), "no test set"),
        (LABELS, "--model"),
        (("hwamei",), "privacy-train-deid.json does not exist"),
        ((SHIPPED / "cpu.yaml",), "`bingli run`"),
    ],
)
def test_a_mistake_shows_before_any_work(cli, home, arguments, phrase):
    assert cli("benchmark", *arguments, "--out", "out").refused(phrase)
    assert not (home / "out").exists()
