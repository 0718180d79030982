"""Install `example_plugin` with pip, and use its reader and detector through the command line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corpus.store import Corpus
from tests.support.files import Result, write_jsonl

NOTE = "输液前已核对腕带红七，生命体征平稳。"


@pytest.fixture(scope="module")
def cli_with_plugin(tmp_path_factory):
    """Run a command in a new process that has the plug-in installed."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(Path(__file__).with_name("example_plugin"), folder / "source")
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", folder / "site", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    search_path = os.pathsep.join([str(folder / "site"), str(Path(__file__).parents[2])])

    def run(*arguments):
        command = [sys.executable, "-m", "bingli", *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": search_path}, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="module")
def deidentifier(cli_with_plugin, tmp_path_factory):
    out = tmp_path_factory.mktemp("deidentifier")
    result = cli_with_plugin(
        "fit", "--detectors", "rules", "--detectors", "wristband", "--generated", 2000, "--out", out
    )
    assert result.code == 0, result.err
    return out


@pytest.fixture
def ward_file(tmp_path):
    path = tmp_path / "notes.ward"
    path.write_text(f"n1|p1|{NOTE}\n", encoding="utf-8")
    return path


def test_corpus_reads_the_plugins_format(cli_with_plugin, ward_file, tmp_path):
    assert cli_with_plugin("corpus", ward_file, "--out", tmp_path / "corpus").code == 0
    (note,) = Corpus(tmp_path / "corpus")
    assert (note.id, note.patient_id, note.text) == ("n1", "p1", NOTE)


def test_predict_uses_the_reader_and_the_detector_together(cli_with_plugin, deidentifier, ward_file, tmp_path):
    assert cli_with_plugin("predict", deidentifier, ward_file, "--out", tmp_path / "spans.jsonl").code == 0
    (entity,) = json.loads((tmp_path / "spans.jsonl").read_text("utf-8"))["entities"]
    assert (NOTE[entity["start"] : entity["end"]], entity["type"]) == ("红七", "WRISTBAND")


def test_redact_masks_what_the_detector_finds(cli_with_plugin, deidentifier, tmp_path):
    notes, out = write_jsonl(tmp_path / "notes.jsonl", [NOTE]), tmp_path / "masked.jsonl"
    assert cli_with_plugin("redact", notes, "--deidentifier", deidentifier, "--out", out).code == 0
    assert json.loads(out.read_text("utf-8"))["text"] == NOTE.replace("红七", "[WRISTBAND]")


def test_redact_withholds_a_format_that_it_cannot_rewrite(cli_with_plugin, deidentifier, ward_file, tmp_path):
    result = cli_with_plugin("redact", ward_file, "--deidentifier", deidentifier, "--out", tmp_path / "masked.ward")
    assert result.refused("notes.ward")
    assert not (tmp_path / "masked.ward").exists()


def test_a_deidentifier_is_refused_where_its_plugin_is_not_installed(cli, deidentifier, tmp_path):
    notes, out = write_jsonl(tmp_path / "notes.jsonl", [NOTE]), tmp_path / "masked.jsonl"
    assert cli("redact", notes, "--deidentifier", deidentifier, "--out", out).refused("wristband")
    assert not out.exists()
