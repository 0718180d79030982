"""A whole recipe on two processes."""

import json
import signal

import pytest
import torch
from safetensors.torch import load_file

from tests.support.jobs import Job, free_port, last_step, run

RECIPE = """
notes: notes
labels: {{train: labels/train.jsonl, dev: labels/dev.jsonl, within: labels/test.jsonl}}
model: {model}
seeds: 2
word2vec: {{workers: 1}}
tokenize: {{max_length: 64}}
pretrain: {{batch_size: 4, max_steps: 20, save_every: 2}}
finetune: {{epochs: 4, save_minutes: 0}}
benchmark: {{models: []}}
"""
LAUNCH = ("launch", "--nproc", 2)


@pytest.fixture(autouse=True)
def recipe(home, bert):
    (home / "recipe.yaml").write_text(RECIPE.format(model=bert))


def all_weights(out):
    files = [*out.glob("pretrain/model/model.safetensors"), *out.glob("taggers/*/model.safetensors")]
    files += out.glob("benchmark/cells/*/tagger/model.safetensors")
    return {str(path.relative_to(out)): load_file(path) for path in files}


def stage_starts(out):
    """Return, for each stage, a function that tells whether it is under way."""
    return {
        "corpus": (out / "corpus/.bingli-work").exists,
        "tokens": (out / "tokens/.bingli-work").exists,
        "word2vec": (out / "word2vec/.bingli-work").exists,
        "pretrain": lambda: last_step(out / "pretrain") >= 5,
        "taggers/adapted": lambda: any(out.glob("taggers/adapted/.bingli-work/scratch/saved/step-0*")),
        "benchmark": lambda: any(out.glob("benchmark/cells/*/saved/step-0*")),
    }


def is_complete(folder):
    manifest = folder / "manifest.json"
    return manifest.exists() and json.loads(manifest.read_text())["complete"]


@pytest.mark.parametrize(
    "killed_stages",
    [
        ["taggers/adapted"],
        ["corpus", "tokens", "word2vec", "pretrain", "taggers/adapted", "benchmark"],
    ],
    ids=["once", "in every stage"],
)
@pytest.mark.slow
def test_a_killed_job_ends_with_the_weights_of_an_unbroken_one(home, killed_stages):
    unbroken, out = home / "unbroken", home / "killed"
    result = run(*LAUNCH, "run", "recipe.yaml", "--out", unbroken)
    assert result.out == f"{unbroken / 'report.html'}\n"
    assert result.err.count("corpus: kept") == 1
    assert json.loads((unbroken / "pretrain/report.json").read_text())["processes"] == 2
    # The main process reports only its own cells, so the other process took the rest.
    assert 0 < result.err.count("benchmark: training ") < 4

    for stage in killed_stages:
        with Job(*LAUNCH, "run", "recipe.yaml", "--out", out) as job:
            job.until(stage_starts(out)[stage])
        assert not is_complete(out / stage)
    assert "is already complete" in run(*LAUNCH, "run", "recipe.yaml", "--out", out).err

    assert len(all_weights(unbroken)) == 7
    torch.testing.assert_close(all_weights(out), all_weights(unbroken), atol=0, rtol=0)
    scores = [json.loads((folder / "results.json").read_text())["scores"] for folder in (out, unbroken)]
    assert scores[0] == scores[1]


def test_an_error_of_the_main_process_ends_the_job_with_one_message(home):
    (home / "labels/dev.jsonl").unlink()
    with Job(*LAUNCH, "run", "recipe.yaml", "--out", "run") as job:
        assert job.finish().refused("dev.jsonl")


@pytest.mark.slow
def test_both_fine_tuning_processes_save_at_the_time_limit(home, bert):
    (home / "recipe.yaml").write_text(RECIPE.format(model=bert).replace("epochs: 4, save_minutes: 0", "epochs: 500"))
    with Job(*LAUNCH, "run", "recipe.yaml", "--out", "run") as job:
        job.until(lambda: "finetune: epoch 20," in job.error_output())
        job.process.send_signal(signal.SIGUSR1)
        assert job.finish().code == 75
    assert len(list(home.glob("run/taggers/*/.bingli-work/scratch/saved/step-0*"))) == 2


@pytest.mark.slow
def test_two_nodes_with_deepspeed_run_a_recipe_and_then_find_it_complete(home):
    for expected_message in ("deepspeed-zero2", "benchmark: run/benchmark is already complete"):
        launcher = ("launch", "--nproc", 1, "--nnodes", 2, "--rendezvous", f"127.0.0.1:{free_port()}")
        command = ("--deepspeed", "zero2", "run", "recipe.yaml", "--out", "run")
        with Job(*launcher, "--node-rank", 1, *command) as node_1, Job(*launcher, "--node-rank", 0, *command) as node_0:
            results = [node_0.finish(), node_1.finish()]
        assert [result.code for result in results] == [0, 0], results
        assert expected_message in results[0].err
    assert len(all_weights(home / "run")) == 7
