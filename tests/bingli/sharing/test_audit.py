"""The audit from end to end, on a tiny model that is overtrained until it memorises its notes."""

import hashlib
import json
import shutil

import pytest
import transformers
import yaml

import bingli
from corpus.store import Corpus
from corpus.surrogates import Surrogates
from corpus.synthetic.generator import wording_files
from tests.support.files import read_jsonl, snapshot, write_jsonl
from tests.support.models import write_bert

NOTE = "姓名：{person}，因{symptom}入住{dept}，诊断{disease}，予{drug}。"
NUM_PATIENTS = 90
RECIPE = {
    "notes": "notes.jsonl",
    "model": "base",
    "canaries": [4],
    "tokenize": {"max_length": 64},
    "word2vec": {"epochs": 1},
    "pretrain": {
        "batch_size": 16,
        "max_steps": 700,
        "learning_rate": 4e-3,
        "dropout": 0,
        "mask_rate": 0.3,
        "heldout_share": 0.3,
    },
}


def read_json(path):
    return json.loads(path.read_text())


def patient_name(text):
    return text.removeprefix("姓名：").partition("，")[0]


def overtrain_and_audit(hospital, name, **recipe_changes):
    """Run the recipe into `hospital / name`. Return that folder and the content of its audit.json."""
    recipe = hospital / f"{name}.yaml"
    recipe.write_text(yaml.safe_dump(RECIPE | recipe_changes))
    run = bingli.run_recipe(recipe, hospital / name)
    return run, read_json(bingli.audit(run) / "audit.json")


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """A folder with notes.jsonl, which has one note for each patient, and an untrained model in base/."""
    folder = tmp_path_factory.mktemp("hospital")
    grammar = Surrogates("zh_CN", 0, wording_files("zh_CN")).grammar
    notes = [{"patient_id": f"p{index}", "text": grammar.text(NOTE)} for index in range(NUM_PATIENTS)]
    write_jsonl(folder / "notes.jsonl", notes)
    alphabet = "".join(grammar.text(NOTE) for _ in range(2_000)) + "电话"
    write_bert(folder / "base", alphabet, hidden_size=64, intermediate_size=128, num_hidden_layers=1)
    return folder


@pytest.fixture(scope="module")
def raw(hospital):
    """The run on the raw notes, and its audit."""
    return overtrain_and_audit(hospital, "raw")


def test_an_overtrained_model_fails_the_audit(raw):
    _, report = raw
    assert report["verdict"] == "memorised"
    assert {"names", "canaries", "membership"} <= set(report["signs"])
    assert report["model"]["membership"]["auc"]["value"] >= 0.8
    assert report["model"]["canaries"]["4"]["median_rank"] <= 3
    assert report["model"]["canaries"]["0"]["median_rank"] > 50


def test_the_untouched_base_model_passes(hospital, raw, tmp_path):
    run, _ = raw
    bingli.audit(hospital / "base", tmp_path, bingli.AuditSettings(run=run))
    report = read_json(tmp_path / "audit.json")
    assert report["verdict"] == "none"
    assert "evidence, not a guarantee" in (tmp_path / "audit.html").read_text()
    # Its loss minus the base model's loss is 0 for every patient.
    assert report["model"]["membership"]["auc"] == {"value": 0.5, "interval": [0.5, 0.5]}
    # Another model's audit must not replace the one on the run's card.
    assert "Memorisation found" in (run / "pretrain/model/README.md").read_text()


def test_surrogates_keep_names_and_canaries_out_of_the_model(hospital, key_file):
    run, report = overtrain_and_audit(hospital, "safe", surrogates="rules", key_file=str(key_file))
    assert report["trained_on_deidentified_notes"]
    # A sign is also absent when nothing was measured, so check that the audit had something to test.
    assert report["model"]["names"]["seen"]["patients"] >= NUM_PATIENTS / 3
    assert report["model"]["canaries"]["4"]["patients"] >= 3
    assert not {"names", "canaries"} & set(report["signs"])

    originals, rewritten = list(Corpus(run / "planted")), list(Corpus(run / "surrogates"))
    num_canary_notes = 12 * 4
    assert len(originals) == len(rewritten) == NUM_PATIENTS + num_canary_notes
    for original, surrogate in zip(originals, rewritten, strict=True):
        assert surrogate.text.startswith("姓名：")
        assert patient_name(surrogate.text)
        assert patient_name(original.text) not in surrogate.text

    for stage in ("tokens", "word2vec"):
        assert read_json(run / stage / "manifest.json")["inputs"]["corpus"] == Corpus(run / "surrogates").fingerprint


@pytest.mark.usefixtures("raw")
def test_the_export_holds_the_audit_and_nothing_private(cli, hospital, tmp_path):
    run = shutil.copytree(hospital, tmp_path / "moved") / "raw"
    audit, out = tmp_path / "audit", tmp_path / "export"
    shutil.rmtree(run / "audit")
    assert cli("audit", run / "pretrain/model", "--out", audit).code == 0
    assert cli("run", run.with_suffix(".yaml"), "--out", run).err.count("already complete") == 5
    assert "audit found memorisation" in cli("export", run, "--out", out).err
    assert (out / "README.md").read_text().count("Memorisation found") == 1
    assert transformers.AutoModelForMaskedLM.from_pretrained(out).config.hidden_size == 64

    files = {str(name): content for name, content in snapshot(out).items() if content}
    checksums = {name: checksum for checksum, name in map(str.split, (out / "SHA256SUMS").read_text().splitlines())}
    listed_names = files.keys() - {"SHA256SUMS", "manifest.json"}
    assert checksums == {name: hashlib.sha256(files[name]).hexdigest() for name in listed_names}

    all_bytes = b"".join([*files.values(), *snapshot(audit).values()])
    names = [patient_name(note["text"]) for note in read_jsonl(hospital / "notes.jsonl")]
    local_path, optimiser_state = tmp_path.parent.name, "exp_avg"
    for private in (*names, local_path, optimiser_state):
        assert private.encode() not in all_bytes

    shutil.rmtree(run / "tokens")
    assert cli("audit", run).refused("--tokens")
    assert cli("audit", hospital / "base").refused("--run")


@pytest.fixture
def february(hospital, raw, tmp_path):
    """A copy of the hospital, with three more steps of the overtrained model on other notes, in feb/."""
    folder = shutil.copytree(hospital, tmp_path / "hospital")
    grammar = Surrogates("zh_CN", 1, wording_files("zh_CN")).grammar
    # The last character is new to the vocabulary.
    notes = [{"patient_id": f"q{index}", "text": grammar.text(NOTE) + "癃"} for index in range(50)]
    corpus = bingli.build_corpus([write_jsonl(folder / "feb.jsonl", notes)], folder / "feb-corpus")
    january = folder / raw[0].name / "pretrain"
    tokens = bingli.tokenize_corpus(corpus, folder / "feb-tokens", january, bingli.TokenizeSettings(max_length=64))
    settings = bingli.PretrainSettings(max_steps=3, batch_size=2, heldout_share=0.3)
    bingli.pretrain_mlm(tokens, folder / "feb", january, settings)
    return folder


def audit_and_export(cli, folder, *flags):
    """Return the content of audit.json for feb/, the messages of its export, and the exported card."""
    assert cli("audit", folder / "feb", *flags).code == 0
    messages = cli("export", folder / "feb", "--out", folder / "export", "--overwrite").err
    return read_json(folder / "feb/audit/audit.json"), messages, (folder / "export/README.md").read_text()


def forget_ancestry(*runs):
    """Remove what the first release did not write."""
    for run in runs:
        manifest = read_json(run / "manifest.json")
        for name in ("history.json", "patients.npz", "model/lineage.json"):
            (run / name).unlink()
        card = run / "model/README.md"
        card.write_text(card.read_text().replace("## Lineage", "## Other"))
        del manifest["files"]["model/lineage.json"]
        manifest["files"]["model/README.md"] = card.stat().st_size
        (run / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("is_first_release", [False, True])
def test_more_training_does_not_hide_what_an_ancestor_memorised(cli, february, is_first_release):
    if is_first_release:
        forget_ancestry(february / "raw/pretrain", february / "feb")
    report, messages, card = audit_and_export(cli, february)
    assert (report["verdict"], report["own_corpus"]["verdict"], report["base_model"]) == ("memorised", "none", "base")
    assert {"names", "canaries"} <= set(report["ancestors"][0]["signs"])
    assert "audit found memorisation" in messages and "Memorisation found from earlier" in card
    assert "started from base" in card and Corpus(february / "raw/planted").fingerprint in card

    moved = (february / "raw").rename(february / "archive")
    if not is_first_release:
        report, messages, card = audit_and_export(cli, february)
        assert report["verdict"] == "incomplete" and "audit is incomplete" in messages
        assert "**Incomplete" in card and "No memorisation" not in card and "earlier audit of this model found" in card
    assert audit_and_export(cli, february, "--ancestor", moved)[0]["verdict"] == "memorised"


def test_an_ancestor_that_cannot_be_traced_is_never_clean(cli, february):
    forget_ancestry(february / "feb")
    shutil.rmtree(february / "raw")
    assert audit_and_export(cli, february)[0]["verdict"] == "incomplete"
    report, messages, card = audit_and_export(cli, february, "--base", february / "base")
    assert report["verdict"] == "incomplete" and "cannot be traced" in card
    assert read_json(february / "export/lineage.json")["is_traced"] is False

    # The first release put the last run's verdict on the card.
    path = february / "feb/model/README.md"
    path.write_text(path.read_text().replace("**Incomplete", "**No memorisation was found"))
    messages = cli("export", february / "feb", "--out", february / "export", "--overwrite").err
    assert "audit is incomplete" in messages and "No memorisation" not in (february / "export/README.md").read_text()


def test_a_model_with_a_grown_vocabulary_is_audited_on_an_earlier_run(february):
    out = bingli.audit(february / "feb", february / "out", bingli.AuditSettings(run=february / "raw"))
    assert read_json(out / "audit.json")["own_corpus"]["verdict"] == "memorised"


def test_a_model_that_transformers_saved_again_is_not_taken_for_a_base(february, tmp_path):
    for auto_class in (transformers.AutoModelForMaskedLM, transformers.AutoTokenizer):
        auto_class.from_pretrained(february / "raw/pretrain/model").save_pretrained(tmp_path / "copy")
    settings = bingli.PretrainSettings(max_steps=1, batch_size=1, heldout_share=0.3)
    run = bingli.pretrain_mlm(february / "feb-tokens", tmp_path / "run", tmp_path / "copy", settings)
    assert read_json(bingli.audit(run) / "audit.json")["verdict"] == "incomplete"
