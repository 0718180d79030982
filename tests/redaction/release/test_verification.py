"""Verification stops a release whose rewriter is broken, and raises no false alarm. The report holds no PHI."""

import json
import os
import signal
import subprocess
import sys

import pytest
from filelock import FileLock

import bingli
from corpus.synthetic.generator import generate_notes
from redaction.release.editing import Editor
from redaction.release.files import exports
from redaction.release.files.context import RewriteContext
from redaction.release.files.names import Renamer
from tests.redaction.release.rich_files import FORMATS, NAME, Planter
from tests.support.files import read_jsonl, snapshot, write_jsonl


@pytest.fixture
def break_rewriters(monkeypatch):
    """Make every rewriter find PHI as usual, and then write the file without editing it."""

    def broken(rewriter):
        def rewrite(context, out):
            with open(os.devnull, "wb") as discarded:  # noqa: PTH123
                rewriter(context, discarded)
            rewriter(RewriteContext(context.source, context.file.scopes, context.settings, Editor()), out)

        return rewrite

    monkeypatch.setattr(exports, "rewrite_plain_text", broken(exports.rewrite_plain_text))
    monkeypatch.setattr(exports, "REWRITERS", {key: broken(rewriter) for key, rewriter in exports.REWRITERS.items()})


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "a.xlsx"])
def test_a_broken_rewriter_stops_the_release(cli, tmp_path, break_rewriters, name):
    planter = Planter(0)
    (tmp_path / name).write_bytes(FORMATS[name][0](planter))

    result = cli("redact", tmp_path / name, "--out", tmp_path / "out" / name)

    assert result.refused("verification found PHI", name)
    assert not any(identifier in result.err for identifier in planter.planted)
    assert snapshot(tmp_path / "out") == {}


@pytest.mark.parametrize(
    ("content", "encoding", "leak"),
    [
        (f"姓名：{NAME}", "utf-8", "line 1 (PERSON)"),
        (f"头痛三天，无发热\n姓名：{NAME}", "gb18030", "lines 1 to 2 (PERSON)"),
        (f"頭痛三天，無發熱。姓名：{NAME}", "big5", "(PERSON)"),
        (f"姓名：{NAME}", "utf-16", "(PERSON)"),
        ("姓名：李梅，女", "utf-8", "(PERSON)"),
        ("住院号：ZY470012", "utf-8", "(ID)"),
        ("电话１３８ ００００ ４７１１", "utf-8", "(CONTACT)"),
    ],
)
def test_each_kind_of_identifier_is_a_leak(cli, tmp_path, break_rewriters, content, encoding, leak):
    (tmp_path / "a.txt").write_bytes(content.encode(encoding))
    assert cli("redact", tmp_path / "a.txt", "--out", tmp_path / "b.txt").refused(leak)


def test_a_leak_in_a_file_name_is_reported_without_the_name(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Renamer, "_rewrite", lambda _, parts: parts[-1])
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / f"{NAME}.txt").write_text(f"姓名：{NAME}")
    result = cli("redact", tmp_path / "notes", "--out", tmp_path / "out")
    assert result.refused("the name of file 1")
    assert NAME not in result.err


def test_a_surrogate_that_is_another_patients_name_is_no_leak(tmp_path, key_file, replacer):
    surrogate = replacer.redact("姓名：王小芳", "p1").removeprefix("姓名：")
    notes = [{"patient_id": "p1", "text": "姓名：王小芳"}, {"patient_id": "p2", "text": f"姓名：{surrogate}"}]
    settings = bingli.RedactSettings(mode="surrogate", key_file=key_file)
    first, second = read_jsonl(
        bingli.redact([write_jsonl(tmp_path / "a.jsonl", notes)], tmp_path / "b.jsonl", settings=settings)
    )
    assert surrogate in first["text"]
    assert surrogate not in second["text"]


def test_kept_terms_and_chance_matches_are_no_leaks(redact):
    rows = [
        "姓名,住院号,text,值",
        "John Parkinson,4711258,Parkinson disease,0.4711258",
        "马方,2,马方综合征,14711258",
        "李梅,3,电话13800004711,1",
        "高峰,4,食用桃李梅杏,2",
    ]
    redacted = redact("a.csv", "\n".join(rows), "--keep", "CONTACT")
    assert [row.split(",")[2:] for row in redacted.split("\n")] == [row.split(",")[2:] for row in rows]


def test_a_short_name_that_stands_alone_only_beside_a_mask_is_no_leak(redact):
    assert redact("a.csv", "姓名,text\n李梅,a\n,李梅二〇二一年三月五日\n") == "姓名,text\n[PERSON],a\n,李梅[DATE]\n"


@pytest.mark.parametrize("mode", ["mask", "surrogate"])
@pytest.mark.parametrize("language", ["zh", "en"])
def test_generated_notes_raise_no_false_alarm(tmp_path, language, mode):
    notes = [
        {"patient_id": index // 3, "text": note.text}
        for index, note in enumerate(generate_notes(language, 40_000, "a"))
    ]
    bingli.redact(
        [write_jsonl(tmp_path / "a.jsonl", notes)], tmp_path / "b.jsonl", settings=bingli.RedactSettings(mode=mode)
    )
    assert json.loads((tmp_path / "b.jsonl.release.json").read_text())["verified"]["identifiers"] > 20


def test_the_report_counts_everything_and_holds_no_phi(cli, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    write_jsonl(notes / f"{NAME}.jsonl", [{"姓名": NAME, "科室": "内科", "text": f"{NAME}电话13800004711", NAME: 1}])
    (notes / f"{NAME}.pdf").write_text("a")

    assert cli("redact", notes, "--out", tmp_path / "out").code == 0

    text = (tmp_path / "out.release.json").read_text()
    report = json.loads(text)
    assert NAME not in text and "13800004711" not in text
    assert report["files"] == {"rewritten": 1, "renamed": 1, "withheld": {".pdf": 1}}
    assert report["spans"]["CONTACT"] == {"mask": 1}
    assert [report["fields"][name] for name in ("姓名", "科室", "text")] == [
        {"hidden": 1},
        {"unchanged": 1},
        {"rewritten": 1},
    ]
    # The phone number, the name, and the name's two orders in pinyin.
    assert (report["verified"]["files"], report["verified"]["identifiers"]) == (1, 4)


def test_other_outputs_replace_nothing_and_stay_out_of_the_release(cli, tmp_path):
    source, other = write_jsonl(tmp_path / "a.jsonl", ["头痛"]), write_jsonl(tmp_path / "other.jsonl", ["发热"])
    inputs, out = (source, write_jsonl(tmp_path / "b.jsonl", ["头痛"])), tmp_path / "out"
    before = snapshot(tmp_path)
    assert cli("redact", *inputs, "--out", out, "--log", other).refused("--overwrite")
    for flag in ("--log", "--review", "--key-file"):
        assert cli("redact", *inputs, "--out", out, flag, out / "file").refused("inside the output")
    assert cli("redact", *inputs, "--out", out, "--deidentifier", "model", "--log", "model/a").refused(
        "de-identifier's"
    )
    assert snapshot(tmp_path) == before


def test_two_runs_cannot_write_one_output(cli, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", ["头痛"])
    with FileLock(tmp_path / ".b.jsonl.lock"):
        assert cli("redact", source, "--out", tmp_path / "b.jsonl").refused("Another job")


def test_sigterm_leaves_no_draft(tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", ["头痛"])
    program = (
        "import os, signal, sys, bingli; from redaction.release.verification.verify import Verifier;"
        "Verifier.verify = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM); bingli.redact(*sys.argv[1:])"
    )
    finished = subprocess.run([sys.executable, "-c", program, source, tmp_path / "b.jsonl"], capture_output=True)
    assert finished.returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [source]
