"""Under a real Slurm: `make test-slurm`."""

import random
import subprocess
import time

import pytest
import torch

from tests.support.files import snapshot, write_jsonl
from tests.support.jobs import column, last_step, run, weights
from tests.support.prose import prose

pytestmark = pytest.mark.slurm


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (odd := tmp_path / '病历 "x" it\'s 100%').mkdir()
    monkeypatch.chdir(odd)
    return odd


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def shown(job):
    return subprocess.check_output(["scontrol", "show", "job", job], text=True)


def test_a_job_completes_after_one_requeue(cli, folder, pretraining):
    run("launch", "--nproc", 2, *pretraining(folder / "unbroken", steps=150))
    job = cli("launch", "--slurm", "--nproc", 2, *pretraining(folder / "out", steps=150)).out.strip()
    wait_until(lambda: last_step(folder / "out") >= 5)
    # What Slurm sends as the time limit nears.
    subprocess.run(["scancel", "--batch", "--signal=USR1", job], check=True)
    wait_until(lambda: "Restarts=1" in shown(job) and "JobState=PENDING" in shown(job))
    wait_until(lambda: "JobState=COMPLETED" in shown(job) or "JobState=FAILED" in shown(job))
    log = (folder / f"bingli-{job}.log").read_text()
    assert "JobState=COMPLETED" in shown(job) and "Restarts=1" in shown(job), log
    assert "Saved at step" in log and "continuing after step" in log
    assert column(folder / "out", "loss") == column(folder / "unbroken", "loss")
    torch.testing.assert_close(weights(folder / "out"), weights(folder / "unbroken"), atol=0, rtol=0)


def test_corpus_and_tokens_equal_those_of_a_local_run(cli, folder, bert):
    chance = random.Random(0)
    texts = [prose(chance, 12) for _ in range(3000)]
    write_jsonl(folder / "notes.jsonl", texts + [text + "复查" for text in texts[:200]])
    write_jsonl(folder / "test.jsonl", texts[-3:])
    for place, flags in (("local", []), ("slurm", ["--slurm"])):
        corpus = cli("corpus", "notes.jsonl", "--exclude", "test.jsonl", "--out", f"{place}/corpus", *flags)
        tokens = cli("tokenize", f"{place}/corpus", "--model", bert, "--out", f"{place}/tokens", *flags)
        assert (corpus.code, tokens.code) == (0, 0), (corpus.err, tokens.err)
    assert "clean: Slurm job" in corpus.err and "kept 2,997 of 3,200" in corpus.err
    local, slurm = (
        {name: content for name, content in snapshot(folder / place).items() if name.name != "manifest.json"}
        for place in ("local", "slurm")
    )
    assert local == slurm
