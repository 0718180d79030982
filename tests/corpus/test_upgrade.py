"""A corpus that the first release began, which skipped PDFs, is continued without them."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import bingli
from corpus import build as corpus_build
from corpus.inputs import CorpusInputs
from corpus.store import Corpus
from tests.support.files import snapshot, write_jsonl
from tests.support.pdfs import make_pdf, page

V1 = Path(__file__).parents[1] / "formats/v1"
PDF = make_pdf(page("切口愈合良好。"))


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    shutil.copy(V1 / "notes.jsonl", tmp_path / "notes")
    return tmp_path / "notes"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_finished_corpus_stays_finished(notes, tmp_path, capsys, overwrite):
    out = shutil.copytree(V1 / "corpus", tmp_path / "out")
    (notes / "a.pdf").write_bytes(PDF)
    bingli.build_corpus([notes], out, overwrite=overwrite)
    assert snapshot(V1 / "corpus").items() <= snapshot(out).items()
    assert "leaves out 1 RTF, PDF or HL7 file(s)" in capsys.readouterr().err


def test_a_stopped_corpus_continues_but_a_new_one_notices_a_new_pdf(notes, tmp_path, monkeypatch, capsys):
    (labels := tmp_path / "labels").mkdir()
    write_jsonl(labels / "test.jsonl", ["突发右眼视物不清。"])
    settings, out = bingli.CorpusSettings(exclude=[labels]), tmp_path / "out"

    def stop(workspace, rank):
        # The first release's shards had no reasons.
        shard = workspace.shards[rank]
        workspace.save_table("raw", shard, workspace.load_table("raw", shard).drop_columns("reason"))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        open_inputs = CorpusInputs.open
        patch.setattr(CorpusInputs, "open", lambda *arguments: replace(open_inputs(*arguments), readers_version=""))
        patch.setattr(corpus_build, "clean_shard", stop)
        bingli.build_corpus([notes], out, settings)
    for folder in (notes, labels):
        (folder / "a.pdf").write_bytes(PDF)
    bingli.build_corpus([notes], out, settings)
    assert "already finished" in capsys.readouterr().err

    new_out = bingli.build_corpus([notes], tmp_path / "new")
    assert len(list(Corpus(new_out))) == len(list(Corpus(out))) + 1
    (notes / "b.pdf").write_bytes(PDF)
    with pytest.raises(bingli.UserError, match="the notes changed"):
        bingli.build_corpus([notes], new_out)
