"""Accounting, shards, and jobs that are cut short."""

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
from tests.support.prose import edited, prose


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """One file of several shards, with duplicates and repeated passages across them."""
    chance = random.Random(0)
    stock, texts = [prose(chance, 2) for _ in range(20)], [prose(chance, 12) for _ in range(8000)]
    texts += [edited(chance, text, chance.randint(0, 2)) for text in chance.sample(texts, 500)]
    chance.shuffle(texts)
    notes = [{"patient_id": chance.randrange(900), "text": f"{text}\n{chance.choice(stock)}"} for text in texts]
    return write_jsonl(tmp_path_factory.mktemp("export") / "notes.jsonl", notes)


def results(folder):
    return {name: content for name, content in snapshot(folder).items() if name.name != "manifest.json"}


@pytest.fixture(scope="module")
def serial(tmp_path_factory, export):
    return bingli.build_corpus([export], tmp_path_factory.mktemp("serial"), bingli.CorpusSettings(workers=1))


def test_the_result_does_not_depend_on_the_workers(build, export, serial, bert, tmp_path, monkeypatch):
    monkeypatch.setattr(decide, "_PASSAGES_AT_ONCE", 10_000)
    parallel = build(export, workers=3)
    assert len(list(serial.glob("documents/*"))) > 4 and len(parallel.report["dropped"]) == 2
    assert results(parallel.folder) == results(serial)
    tokens = [
        bingli.tokenize_corpus(serial, tmp_path / str(n), bert, bingli.TokenizeSettings(workers=n)) for n in (1, 2)
    ]
    assert results(tokens[0]) == results(tokens[1])


def test_a_killed_job_continues_from_its_finished_shards(cli, tmp_path, export, serial):
    command = ("corpus", export, "--out", tmp_path / "out", "--workers", 2)
    with Job(*command) as job:
        job.until(lambda: any(tmp_path.glob("out/.bingli-work/scratch/steps/clean/finished/*")))
        job.process.kill()
        assert job.finish().code == -signal.SIGKILL and not job.survivors()
    assert re.search(r"clean: \d+ of \d+ shard\(s\) were already finished", cli(*command).err)
    assert results(tmp_path / "out") == results(serial)


@pytest.mark.parametrize(("fault", "phrase"), [("killed", "worker was killed"), ("raises", "KeyError")])
def test_a_failed_worker_ends_the_job_and_quotes_no_note(cli, tmp_path, export, serial, monkeypatch, fault, phrase):
    clean_shard = corpus_build.clean_shard

    def faulty(work, rank):
        if rank == 3:
            os.kill(os.getpid(), signal.SIGKILL) if fault == "killed" else {}["王芳"]
        clean_shard(work, rank)

    command = ("corpus", export, "--out", tmp_path / "out", "--workers", 2)
    with monkeypatch.context() as patch:
        patch.setattr(corpus_build, "clean_shard", faulty)
        result = cli(*command)
    assert result.refused(phrase, "same command") and "王芳" not in result.err
    assert "already finished" in cli(*command).err and results(tmp_path / "out") == results(serial)


def test_bad_records_are_set_aside_up_to_a_share(build, cli, tmp_path):
    path = write_jsonl(tmp_path / "notes.jsonl", [f"第{day}天无发热" for day in range(40)])
    good = path.read_text()
    path.write_text(good + "{王芳\n")
    built = build(path)
    assert [(row["source"], row["reason"]) for row in built.dropped] == [(f"{path}:41", "bad_record")]
    before = snapshot(built.folder)
    path.write_text(good + "{王芳\n" * 5)
    assert cli("corpus", path, "--out", built.folder, "--overwrite").refused("5 of 45", "notes.jsonl:41")
    assert snapshot(built.folder) == before


def test_a_flood_of_bad_records_stops_early(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "_ENOUGH_BAD_RECORDS", 100)
    (tmp_path / "a.jsonl").write_text('{"text": "患者发热"}\n' + "x\n" * 50_000)
    assert cli("corpus", tmp_path / "a.jsonl", "--out", tmp_path / "out").refused("of 8,000 records")


def test_nothing_left_is_an_error(cli, tmp_path):
    assert cli("corpus", write_jsonl(tmp_path / "a.jsonl", ["无", ""]), "--out", tmp_path / "out").refused(
        "1 too_short", "1 empty"
    )
    assert not (tmp_path / "out").exists()


def test_an_output_inside_the_input_folder_is_not_read_back(cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ["患者发热"])
    assert cli("corpus", tmp_path, "--out", tmp_path).refused("is an input")
    cli("corpus", tmp_path, "--out", tmp_path / "out")
    assert "already complete" in cli("corpus", tmp_path, "--out", tmp_path / "out").err


def test_the_report_shows_departments_as_text_and_no_note(build):
    built = build([{"科室": "<b>内科</b>", "text": "患者王芳发热"}] * 2)
    page = (built.folder / "report.html").read_text()
    assert "&lt;b&gt;内科" in page and "exact duplicate" in page and "notes-0.jsonl:1" in page and "王芳" not in page
