"""Tests that need a real Slurm. Run them with `make test-slurm`."""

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
    """The working folder, with a name that needs quoting in a job script."""
    path = tmp_path / '病历 "x" it\'s 100%'
    path.mkdir()
    monkeypatch.chdir(path)
    return path


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def job_status(job_id):
    return subprocess.check_output(["scontrol", "show", "job", job_id], text=True)


def output_files(folder):
    """Return the contents of all files but the manifests, which record whether Slurm was used."""
    return {path: content for path, content in snapshot(folder).items() if path.name != "manifest.json"}


def test_a_job_completes_after_one_requeue(cli, folder, pretrain_arguments):
    run("launch", "--nproc", 2, *pretrain_arguments(folder / "uninterrupted", steps=150))
    job_id = cli("launch", "--slurm", "--nproc", 2, *pretrain_arguments(folder / "out", steps=150)).out.strip()
    wait_until(lambda: last_step(folder / "out") >= 5)
    # What Slurm sends as the time limit nears.
    subprocess.run(["scancel", "--batch", "--signal=USR1", job_id], check=True)
    wait_until(lambda: "Restarts=1" in job_status(job_id) and "JobState=PENDING" in job_status(job_id))
    wait_until(lambda: "JobState=COMPLETED" in job_status(job_id) or "JobState=FAILED" in job_status(job_id))
    log = (folder / f"bingli-{job_id}.log").read_text()
    assert "JobState=COMPLETED" in job_status(job_id) and "Restarts=1" in job_status(job_id), log
    assert "Saved at step" in log and "continuing after step" in log
    assert column(folder / "out", "loss") == column(folder / "uninterrupted", "loss")
    torch.testing.assert_close(weights(folder / "out"), weights(folder / "uninterrupted"), atol=0, rtol=0)


def test_corpus_and_tokens_equal_those_of_a_local_run(cli, folder, bert):
    rng = random.Random(0)
    texts = [prose(rng, 12) for _ in range(3000)]
    write_jsonl(folder / "notes.jsonl", texts + [text + "复查" for text in texts[:200]])
    write_jsonl(folder / "test.jsonl", texts[-3:])
    for place, flags in (("local", []), ("slurm", ["--slurm"])):
        corpus = cli("corpus", "notes.jsonl", "--exclude", "test.jsonl", "--out", f"{place}/corpus", *flags)
        tokens = cli("tokenize", f"{place}/corpus", "--model", bert, "--out", f"{place}/tokens", *flags)
        assert (corpus.code, tokens.code) == (0, 0), (corpus.err, tokens.err)
    assert "clean: Slurm job" in corpus.err and "kept 2,997 of 3,200" in corpus.err
    assert output_files(folder / "local") == output_files(folder / "slurm")
