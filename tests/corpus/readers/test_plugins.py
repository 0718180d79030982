"""Reader plug-ins: formats that another package adds through the entry point group `bingli.readers`."""

import gzip
import json
import zipfile
from importlib.metadata import EntryPoint

import pytest

from bingli import UserError
from corpus.annotations.inputs import open_notes
from corpus.readers.file_formats import ARROW, BUILT_IN_FORMATS
from corpus.settings import ReadSettings
from redaction.release.files.exports import REWRITERS
from runkit import plugins, progress
from tests.corpus.readers.helpers import read_documents, read_rows, read_texts, write
from tests.support.files import snapshot

CONTENT = "n1|p1|姓名：王芳，头痛三天\nn2|p2|患者发热两天\n"
ROWS = [("n1", "p1", "姓名：王芳，头痛三天"), ("n2", "p2", "患者发热两天")]


def read_bars(stream):
    for line in stream:
        note_id, patient_id, text = line.decode().strip().split("|")
        yield {"id": note_id, "patient_id": patient_id, "text": text}


def read_json(stream):
    """Return whatever the file holds, so that a test can choose the plug-in's records."""
    return json.load(stream)


def fail_with_note_text(stream):
    yield {"text": "头痛"}
    raise ValueError(stream.read().decode())


def refuse(stream):
    raise UserError("version 1 files are not supported. Export as version 2.")


@pytest.fixture
def register(monkeypatch):
    """Register a function of this module as the only reader plug-in."""

    def register_reader(function_name, name="note"):
        entry_point = EntryPoint(name, f"{__name__}:{function_name}", plugins.READERS)
        installed = {plugins.READERS: (entry_point,)}
        monkeypatch.setattr(plugins, "_entry_points", lambda group: installed.get(group, ()))
        progress.say_once.cache_clear()

    return register_reader


@pytest.mark.parametrize("name", ["note", ".NOTE"])
def test_a_plugin_reads_its_files_in_folders_and_archives(register, tmp_path, name):
    register("read_bars", name)
    write(tmp_path / "a.note", CONTENT)
    (tmp_path / "b.NOTE.gz").write_bytes(gzip.compress(CONTENT.encode()))
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("ward/c.note", CONTENT)

    assert read_rows(tmp_path / "a.note") == ROWS
    assert read_rows(tmp_path) == ROWS * 3
    assert [note.id for note in open_notes([tmp_path], ReadSettings())] == ["n1", "n2"] * 3


def test_a_corpus_is_built_from_a_plugins_files(register, build, tmp_path):
    register("read_bars")
    built = build(write(tmp_path / "a.note", CONTENT))
    assert [(row["id"], row["patient_id"], row["text"]) for row in built.rows] == ROWS


@pytest.mark.parametrize(
    ("record", "phrase"),
    [
        ("王芳头痛", "not a dict"),
        ({"王芳": "头痛"}, "'text'"),
        ({"text": ["王芳"]}, "'text'"),
        ({"text": "头痛", "patient_id": {"name": "王芳"}}, "'patient_id'"),
    ],
)
def test_a_bad_record_names_the_plugin_and_quotes_no_note(register, tmp_path, record, phrase):
    register("read_json")
    good, bad = read_documents(write(tmp_path / "a.note", json.dumps([{"text": "发热"}, record])))
    assert good.text == "发热"
    assert "a.note#2: the reader plug-in 'note'" in str(bad)
    assert phrase in str(bad)
    assert "王芳" not in str(bad)


@pytest.mark.parametrize(
    ("function_name", "phrases"),
    [
        ("fail_with_note_text", ["a.note", "raised ValueError (test_plugins.py, line", "after 1 record"]),
        ("refuse", ["a.note", "Export as version 2."]),
        ("missing", ["could not be imported"]),
        ("CONTENT", ["is not a function"]),
    ],
)
def test_a_failing_plugin_is_named_and_no_note_is_quoted(register, cli, tmp_path, function_name, phrases):
    register(function_name)
    result = cli("corpus", write(tmp_path / "a.note", CONTENT), "--out", tmp_path / "out")
    assert result.refused("plug-in 'note'", *phrases)
    assert "王芳" not in result.out + result.err


def test_a_plugin_cannot_take_a_built_in_suffix(register, tmp_path, capfd):
    register("refuse", name="csv")
    assert read_texts(write(tmp_path / "a.csv", "text\n头痛\n")) == ["头痛"]
    assert "plug-in 'csv' is not used" in capfd.readouterr().err


def test_every_built_in_format_can_be_rewritten():
    # A saved data set is copied to Parquet first.
    assert set(REWRITERS) == set(BUILT_IN_FORMATS) - {ARROW}


@pytest.mark.parametrize(
    ("function_name", "content"),
    [("read_bars", CONTENT), ("read_json", json.dumps([{"text": "头痛", "private": "王芳"}]))],
    ids=["own syntax", "looks like JSON"],
)
def test_redact_withholds_a_plugins_files(register, cli, tmp_path, function_name, content):
    register(function_name)
    notes, out = tmp_path / "notes", tmp_path / "out"
    notes.mkdir()
    write(notes / "a.note", content)
    with zipfile.ZipFile(notes / "b.zip", "w") as archive:
        archive.writestr("b.note", content)
        archive.writestr("c.txt", "头痛")

    assert cli("redact", notes / "a.note", "--out", out).refused("withheld 1 file(s)", "a.note")
    assert not out.exists()

    result = cli("redact", notes, "--out", out)
    assert result.code == 0
    for phrase in ("warning: withheld 2 file(s)", "a.note", "b.zip/b.note"):
        assert phrase in result.err
    assert [path.name for path in snapshot(out)] == ["b.zip"]
    assert zipfile.ZipFile(out / "b.zip").namelist() == ["c.txt"]
