"""The pool of worker processes."""

import os
import threading

import torch

from tagging.benchmark.pool import Job, WorkerPool, worker_environments


def test_a_worker_that_dies_fails_only_its_own_job(tmp_path):
    # The first job stands in for one that the kernel kills. Its log is a pipe, so opening it blocks until then.
    os.mkfifo(tmp_path / "log")
    jobs = [Job("stuck", "", {}, log=tmp_path / "log"), Job("next", "", {}, log=tmp_path)]
    with WorkerPool([{}]) as pool:
        threading.Timer(0.5, lambda: pool._workers[0]._process.kill()).start()
        (_, first_failure), (_, second_failure) = pool.run(jobs)
    assert "was killed" in first_failure
    # The second job ran in a new process, and failed for its own reason.
    assert "Is a directory" in second_failure


def test_each_gpu_gets_a_worker(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,7")

    def devices(requested, num_jobs):
        return [environment["CUDA_VISIBLE_DEVICES"] for environment in worker_environments(requested, num_jobs)]

    assert devices(requested=None, num_jobs=9) == ["4", "5", "7"]
    assert devices(requested=None, num_jobs=2) == ["4", "5"]
    assert devices(requested=4, num_jobs=9) == ["4", "5", "7", "4"]
