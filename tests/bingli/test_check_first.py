"""No command replaces one of its own inputs, or replaces anything before a refusal that it could have made first."""

import shlex
import shutil
from pathlib import Path

import pytest

import bingli
from corpus.annotations.splitting import split
from redaction.analysis.survey import survey
from tests.support.files import snapshot, write_jsonl

LABELS = "--train labels.jsonl --dev labels.jsonl"
RULES_ONLY = "--detectors rules --fusion union --generated 1000"
REDACT = "redact notes --out released --overwrite"


@pytest.fixture(scope="module")
def earlier_outputs(tmp_path_factory, hospitals, bert):
    folder = tmp_path_factory.mktemp("earlier")
    labels = shutil.copy(hospitals / "lakeside-dev.jsonl", folder / "labels.jsonl")
    (folder / "map.yaml").write_text("DOCTOR: PERSON")
    (folder / "review.html").write_text("an earlier review")
    (folder / "empty").mkdir()
    (folder / "notes").mkdir()
    # `redact` renames this file, so it knows the output's name only after a pass over the notes.
    notes = write_jsonl(folder / "notes" / "13800000000.jsonl", ["电话13800000000"])

    split([labels], folder / "split")
    bingli.finetune(labels, labels, folder / "tagger", "dictionary")
    rules_only = bingli.FitSettings(detectors=["rules"], fusion="union", generated=1000, tagger=[folder / "tagger"])
    bingli.fit(folder / "deid", settings=rules_only)
    survey(folder / "deid", [notes], folder / "survey")
    bingli.redact([notes.parent], folder / "released", settings=bingli.RedactSettings(key_file=folder / "key"))

    # Copies of the encoder stand in for trained ones, which would take seconds.
    for name in ("tagger/encoder", "deid/tagger", "search"):
        shutil.copytree(bert, folder / name)
    manifest = (folder / "tagger" / "manifest.json").read_text()
    (folder / "search" / "manifest.json").write_text(manifest.replace('"finetune"', '"search"'))
    return folder


@pytest.fixture
def folder(earlier_outputs, tmp_path, monkeypatch):
    shutil.copytree(earlier_outputs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "link").symlink_to("split")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def refuses(cli, folder):
    """Assert that a command is refused with a message that holds `phrase`, and that it changes no file."""

    def check(command, phrase):
        before = snapshot(folder)
        assert cli(*shlex.split(command)).refused(phrase)
        assert snapshot(folder) == before

    return check


@pytest.mark.parametrize(
    "command",
    [
        f"finetune {LABELS} --epochs 1 --model tagger/encoder --out tagger --overwrite",
        f"finetune {LABELS} --epochs 1 --model cnn --vectors tagger/encoder --out tagger --overwrite",
        f"search {LABELS} --epochs 1 --trials 1 --model search --out search --overwrite",
        "split split/train.jsonl --out split --overwrite",
        "split 'link/*.jsonl' --seed 1 --out notes/../split --overwrite",
        "survey deid survey/to-label --pick 1 --out survey --overwrite",
        "fit --generated 1000 --model deid/tagger --out deid --overwrite",
        f"fit {RULES_ONLY} --tagger deid/tagger-2 --out deid --overwrite",
        f"fit {RULES_ONLY} --names deid/tagger-2/mentions.json --out deid --overwrite",
        "convert labels.jsonl --label-map map.yaml --out map.yaml --overwrite",
        "predict tagger notes --out tagger/tagger.json",
        "predict deid notes --out deid/tagger-2/mentions.json",
    ],
)
def test_an_input_is_not_replaced(refuses, command):
    refuses(command, "Choose another --out")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--corrections map.yaml", "map.yaml is a file"),
        ("--corrections map.yaml/new", "map.yaml is a file"),
        ("--corrections empty --corrections-format doccano", "empty is a folder"),
        ("--corrections empty --log empty/log", "inside --corrections"),
    ],
)
def test_redact_checks_every_path_before_it_writes_one(refuses, flags, phrase):
    refuses(f"{REDACT} --review review.html {flags}", phrase)


@pytest.mark.parametrize("name", ["released.release.json", "released/z.jsonl"])
def test_redact_finds_a_folder_in_the_way_first(refuses, name):
    Path(name).unlink(missing_ok=True)
    Path(name).mkdir()
    write_jsonl(Path("notes/z.jsonl"), ["电话13900000000"])
    refuses(REDACT, "is a folder")


def test_redact_keeps_the_audit_log_if_a_renamed_file_exists(refuses):
    write_jsonl(Path("notes/13800000000.jsonl"), ["联系电话13800000000"])
    refuses("redact notes --out released --key-file key --review new.html", "Pass --overwrite")


def test_redact_does_not_replace_a_file_of_its_deidentifier(refuses):
    Path("notes/tagger").mkdir()
    write_jsonl(Path("notes/tagger/tagger.json"), ["电话13900000000"])
    Path("tagger").rename("released/tagger")
    refuses(f"{REDACT} --deidentifier released/tagger", "one of the inputs")


def test_an_empty_out_folder_does_not_stand_for_overwrite(refuses, corpus_folder):
    refuses(f"redact {corpus_folder} --out empty --review review.html", "review.html exists")


def test_redact_keeps_the_review_if_corrections_cannot_hold_a_type(refuses):
    write_jsonl(Path("ward.jsonl"), [{"text": "住在东楼", "entities": [{"start": 2, "end": 4, "type": "WARD NAME"}]}])
    bingli.finetune("ward.jsonl", "ward.jsonl", "wards", "dictionary")
    write_jsonl(Path("notes/z.jsonl"), ["住在东楼"])
    refuses(f"{REDACT} --deidentifier wards --review review.html --corrections new", "has a space")


def test_demo_checks_the_model_before_it_writes_its_data(refuses):
    Path("search/config.json").write_text("{")
    refuses("demo --model search --out demo", "config.json")


@pytest.mark.parametrize(
    "command",
    [
        "finetune --train tagger/mine.jsonl --dev labels.jsonl --model dictionary --seed 1 --out tagger --overwrite",
        "predict tagger notes --out tagger/predicted.json",
        "convert labels.jsonl --label-map i2b2 --out i2b2 --overwrite",
        f"fit {RULES_ONLY} --tagger deid/mine --out deid --overwrite",
    ],
)
def test_an_input_may_sit_beside_the_output(cli, folder, command):
    shutil.copy("labels.jsonl", "tagger/mine.jsonl")
    shutil.copytree("tagger", "deid/mine")
    for _ in range(2):
        assert cli(*command.split()).code == 0
