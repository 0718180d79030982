"""A recipe that continues the previous run, and the checks that protect that run."""

import pytest

import bingli
from pretrain.lineage import Lineage
from runkit.files import read_json
from tests.bingli.pipeline.test_recipes import write_small_recipe
from tests.support.files import read_jsonl, snapshot, write_jsonl


def test_one_recipe_updates_the_previous_run(cli, home, bert, hospitals):
    changes = {"surrogates": "rules", "tokenize": {"max_length": 64}, "word2vec": {"epochs": 1}}
    assert cli("run", write_small_recipe(home, bert, **changes), "--out", "jan").code == 0
    before = snapshot(home / "jan")

    new_notes = [
        {"patient_id": note["patient_id"], "text": note["text"]}
        for note in read_jsonl(hospitals / "lakeside-train.jsonl")
    ]
    write_jsonl(home / "notes/february.jsonl", new_notes)
    result = cli("run", write_small_recipe(home, bert, after="jan", **changes), "--out", "feb")
    assert result.code == 0 and "held out may be" not in result.err
    assert snapshot(home / "jan") == before

    january, february = (read_json(home / name / "results.json") for name in ("jan", "feb"))
    assert february["corpus"]["repeated"] >= january["corpus"]["kept"]
    losses = february["update"]
    assert losses["old_notes"]["adapted"] == pytest.approx(bingli.evaluate("jan/tokens", ["feb/pretrain"])[0]["loss"])
    assert losses["new_notes"]["adapted"] == february["pretrain"]["heldout"]["after"]["loss"]
    assert february["comparisons"][0]["against"] == "previous" and february["comparisons"][0]["interval"]
    assert "the previous one" in february["conclusion"][0]
    assert f"{losses['old_notes']['adapted']:.3f}" in (home / "feb/report.html").read_text()
    assert "上一版" in (home / "feb/report.zh-CN.html").read_text()
    assert len(Lineage.read(home / "feb/word2vec").runs) == 2

    assert cli("export", "feb/taggers/adapted", "--out", "handover").code == 0
    runs = Lineage.read(home / "handover").runs
    assert [(run.stage, run.surrogates) for run in runs] == [("pretrain", True), ("pretrain", True), ("finetune", None)]
    assert all(run.corpus_fingerprint in (home / "handover/README.md").read_text() for run in runs)
    assert cli("run", "recipe.yaml", "--out", "feb").err.count("already complete") == 10


def test_a_run_is_not_replaced_before_a_refusal(cli, home, bert, tmp_path):
    small = {"labels": None, "word2vec": {"epochs": 1}}
    assert cli("run", write_small_recipe(home, bert, **small), "--out", "run").code == 0
    assert cli("pretrain", "run/tokens", "--model", "run/pretrain", "--max-steps", 1, "--out", "child").code == 0
    before = snapshot(home / "run")
    (home / "empty.key").touch()
    write_jsonl(home / "notes/february.jsonl", ["二月入院，咳嗽三天，无发热。"])

    for changes, phrase in (
        ({"model": "run/pretrain"}, "'after: run'"),
        ({"after": "run"}, "would replace it"),
        ({"model": "child"}, "could not be audited"),
        ({"after": "notes"}, "is not the --out"),
        ({"notes": ["run/corpus", "notes"]}, "is an input"),
        ({"pretrain": {"general_tokens": "missing"}}, "does not exist"),
        ({"pretrain": {"replay_share": 0.5}}, "without --replay"),
        ({"surrogates": "rules", "key_file": "empty.key"}, "is empty"),
        ({"surrogates": True, "fit": {"model": "./missing"}}, "does not exist"),
    ):
        recipe = write_small_recipe(home, bert, **small | changes)
        assert cli("run", recipe, "--out", "run", "--overwrite").refused(phrase)
        assert snapshot(home / "run") == before
    recipe = write_small_recipe(home, bert, **small, after="run", model="child")
    assert cli("run", recipe, "--out", tmp_path / "next").refused("Remove one of the two keys")
