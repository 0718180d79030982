"""Whole `corpus` jobs: shards and workers, interruptions, bad records, and the report."""

import os
import random
import re
import signal

import pytest

import bingli
from corpus import build as corpus_build
from corpus.steps import decide, read
from tests.support.files import snapshot, write_jsonl
from tests.support.jobs import Job
from tests.support.prose import prose, replace_characters


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """One file that fills several shards, with duplicates and repeated passages across them."""
    rng = random.Random(0)
    templates = [prose(rng, 2) for _ in range(20)]
    texts = [prose(rng, 12) for _ in range(8000)]
    texts += [replace_characters(rng, text, rng.randint(0, 2)) for text in rng.sample(texts, 500)]
    rng.shuffle(texts)
    notes = [{"patient_id": rng.randrange(900), "text": f"{text}\n{rng.choice(templates)}"} for text in texts]
    return write_jsonl(tmp_path_factory.mktemp("export") / "notes.jsonl", notes)


@pytest.fixture(scope="module")
def serial_corpus(tmp_path_factory, export):
    """The corpus of `export`, built by one worker without interruption."""
    return bingli.build_corpus([export], tmp_path_factory.mktemp("serial"), bingli.CorpusSettings(workers=1))


def read_outputs(folder):
    return {path: content for path, content in snapshot(folder).items() if path.name != "manifest.json"}


def test_the_result_does_not_depend_on_the_workers(build, export, serial_corpus, bert, tmp_path, monkeypatch):
    monkeypatch.setattr(decide, "_MAX_PASSAGES_IN_MEMORY", 10_000)
    parallel = build(export, workers=3)
    assert len(list(serial_corpus.glob("documents/*"))) > 4
    assert len(parallel.report["dropped"]) == 2
    assert read_outputs(parallel.folder) == read_outputs(serial_corpus)

    one_worker = bingli.tokenize_corpus(serial_corpus, tmp_path / "1", bert, bingli.TokenizeSettings(workers=1))
    two_workers = bingli.tokenize_corpus(serial_corpus, tmp_path / "2", bert, bingli.TokenizeSettings(workers=2))
    assert read_outputs(one_worker) == read_outputs(two_workers)


def test_a_killed_job_continues_from_its_finished_shards(cli, tmp_path, export, serial_corpus):
    command = ("corpus", export, "--out", tmp_path / "out", "--workers", 2)
    with Job(*command) as job:
        job.until(lambda: any(tmp_path.glob("out/.bingli-work/scratch/steps/clean/finished/*")))
        job.process.kill()
        assert job.finish().code == -signal.SIGKILL
        assert not job.survivors()
    assert re.search(r"clean: \d+ of \d+ shard\(s\) were already finished", cli(*command).err)
    assert read_outputs(tmp_path / "out") == read_outputs(serial_corpus)


@pytest.mark.parametrize(("failure", "phrase"), [("killed", "worker was killed"), ("raises", "KeyError")])
def test_a_failed_worker_ends_the_job_without_quoting_a_note(
    cli, tmp_path, export, serial_corpus, monkeypatch, failure, phrase
):
    clean_shard = corpus_build.clean_shard

    def fail_on_one_shard(workspace, rank):
        if rank == 3 and failure == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if rank == 3:
            raise KeyError("王芳")
        clean_shard(workspace, rank)

    command = ("corpus", export, "--out", tmp_path / "out", "--workers", 2)
    with monkeypatch.context() as patch:
        patch.setattr(corpus_build, "clean_shard", fail_on_one_shard)
        result = cli(*command)
    assert result.refused(phrase, "same command")
    assert "王芳" not in result.err

    assert "already finished" in cli(*command).err
    assert read_outputs(tmp_path / "out") == read_outputs(serial_corpus)


def test_bad_records_are_skipped_up_to_a_share(build, cli, tmp_path):
    path = write_jsonl(tmp_path / "notes.jsonl", [f"第{day}天无发热" for day in range(40)])
    good_lines, bad_line = path.read_text(), "{王芳\n"
    path.write_text(good_lines + bad_line)
    corpus = build(path)
    assert [(row["source"], row["reason"]) for row in corpus.dropped] == [(f"{path}:41", "bad_record")]

    before = snapshot(corpus.folder)
    path.write_text(good_lines + bad_line * 5)
    assert cli("corpus", path, "--out", corpus.folder, "--overwrite").refused("5 of 45", "notes.jsonl:41")
    assert snapshot(corpus.folder) == before


def test_a_file_of_mostly_bad_records_is_not_read_to_its_end(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "_EARLY_CHECK_BAD_RECORDS", 100)
    (tmp_path / "a.jsonl").write_text('{"text": "患者发热"}\n' + "x\n" * 50_000)
    assert cli("corpus", tmp_path / "a.jsonl", "--out", tmp_path / "out").refused("of 8,000 records")


def test_dropping_every_note_is_an_error(cli, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", ["无", ""])
    assert cli("corpus", path, "--out", tmp_path / "out").refused("1 too_short", "1 empty")
    assert not (tmp_path / "out").exists()


def test_an_output_inside_the_input_folder_is_not_read_back(cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ["患者发热"])
    assert cli("corpus", tmp_path, "--out", tmp_path).refused("is an input")
    cli("corpus", tmp_path, "--out", tmp_path / "out")
    assert "already complete" in cli("corpus", tmp_path, "--out", tmp_path / "out").err


def test_the_report_escapes_departments_and_quotes_no_note(build):
    corpus = build([{"科室": "<b>内科</b>", "text": "患者王芳发热"}] * 2)
    page = (corpus.folder / "report.html").read_text()
    assert "&lt;b&gt;内科" in page
    assert "exact duplicate" in page
    assert "notes-0.jsonl:1" in page
    assert "王芳" not in page
