import hashlib
import json
import shutil

import numpy as np
import pytest
import transformers
import yaml

import bingli
from bingli.sharing.metrics import membership_inference
from corpus.store import Corpus
from corpus.surrogates import Surrogates
from corpus.synthetic.generator import wording_files
from tests.support.files import snapshot, write_jsonl
from tests.support.models import write_bert

NOTE = "姓名：{person}，因{symptom}入住{dept}，诊断{disease}，予{drug}。"


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder, grammar = tmp_path_factory.mktemp("hospital"), Surrogates("zh_CN", 0, wording_files("zh_CN")).grammar
    notes = [{"patient_id": f"p{number}", "text": grammar.text(NOTE)} for number in range(90)]
    write_jsonl(folder / "notes.jsonl", notes)
    alphabet = "".join(grammar.text(NOTE) for _ in range(2_000)) + "电话"
    write_bert(folder / "base", alphabet, hidden_size=64, intermediate_size=128, num_hidden_layers=1)
    return folder, [note["text"][3:].partition("，")[0] for note in notes]


def overtrained(hospital, name, **changes):
    pretrain = {
        "batch_size": 16,
        "max_steps": 700,
        "learning_rate": 4e-3,
        "dropout": 0,
        "mask_rate": 0.3,
        "heldout_share": 0.3,
    }
    recipe = {
        "notes": "notes.jsonl",
        "model": "base",
        "canaries": [4],
        "tokenize": {"max_length": 64},
        "word2vec": {"epochs": 1},
    }
    (hospital[0] / f"{name}.yaml").write_text(yaml.safe_dump(recipe | {"pretrain": pretrain} | changes))
    run = bingli.run_recipe(hospital[0] / f"{name}.yaml", hospital[0] / name)
    return run, json.loads((bingli.audit(run) / "audit.json").read_text())


@pytest.fixture(scope="module")
def raw(hospital):
    return overtrained(hospital, "raw")


def test_an_overtrained_model_fails_the_audit(raw):
    _, report = raw
    assert report["verdict"] == "memorised" and {"names", "canaries", "membership"} <= set(report["signs"])
    assert report["model"]["membership"]["auc"]["value"] >= 0.8
    assert report["model"]["canaries"]["4"]["median_rank"] <= 3 < 50 < report["model"]["canaries"]["0"]["median_rank"]


def test_the_untouched_base_model_passes(hospital, raw, tmp_path):
    bingli.audit(hospital[0] / "base", tmp_path, bingli.AuditSettings(run=raw[0]))
    assert json.loads((tmp_path / "audit.json").read_text())["verdict"] == "none"
    assert "evidence, not a guarantee" in (tmp_path / "audit.html").read_text()


def test_surrogates_keep_names_and_canaries_out_of_the_model(hospital, key_file):
    run, report = overtrained(hospital, "safe", surrogates="rules", key_file=str(key_file))
    assert report["trained_on_deidentified_notes"] and not {"names", "canaries"} & set(report["signs"])
    assert not any(
        f"：{name}，" in note.text for name, note in zip(hospital[1], Corpus(run / "surrogates"), strict=False)
    )
    for stage in ("tokens", "word2vec"):
        assert (
            json.loads((run / stage / "manifest.json").read_text())["inputs"]["corpus"]
            == Corpus(run / "surrogates").fingerprint
        )


def test_membership_figures():
    found = membership_inference(np.array([0.0, 1, 2, 9]), np.array([1.5, 5, 6, 7]))
    assert (found["auc"]["value"], found["true_positives"]["value"]) == (11 / 16, 0.5)


def test_the_export_holds_the_audit_and_nothing_private(cli, hospital, raw, tmp_path):
    run, out = shutil.copytree(hospital[0], tmp_path / "moved") / "raw", tmp_path / "gift"
    shutil.rmtree(run / "audit")
    assert cli("audit", run / "pretrain/model", "--out", tmp_path / "audit").code == 0
    assert cli("run", run.with_suffix(".yaml"), "--out", run).err.count("already complete") == 5
    assert "audit found memorisation" in cli("export", run, "--out", out).err
    assert (out / "README.md").read_text().count("Memorisation found") == 1
    sums = dict(line.split()[::-1] for line in (out / "SHA256SUMS").read_text().splitlines())
    files = {str(name): content for name, content in snapshot(out).items() if content}
    assert sums == {
        name: hashlib.sha256(files[name]).hexdigest() for name in files.keys() - {"SHA256SUMS", "manifest.json"}
    }
    everything = b"".join([*files.values(), *snapshot(tmp_path / "audit").values()])
    assert not any(each.encode() in everything for each in (*hospital[1], tmp_path.parent.name, "exp_avg"))
    assert transformers.AutoModelForMaskedLM.from_pretrained(out).config.hidden_size == 64
    shutil.rmtree(run / "tokens")
    assert cli("audit", run).refused("--tokens") and cli("audit", hospital[0] / "base").refused("--run")


def test_an_int8_export_predicts_and_redacts_like_its_source(cli, tmp_path, fitted, hospitals):
    test = hospitals / "lakeside-test.jsonl"
    for name, source in (("system", fitted), ("tagger", fitted / "tagger")):
        out = bingli.export(source, tmp_path / name, onnx=True)
        assert not any(b"site-packages" in content for content in snapshot(out).values())
        assert list(out.rglob("*.onnx")) and not list(out.rglob("model.safetensors"))
        predicted = [
            bingli.predict(each, [test], tmp_path / f"{name}-{each.name}-{at}.jsonl")
            for at, each in enumerate((source, out))
        ]
        assert bingli.score(*predicted)["f1"] > 0.9
        assert bingli.Deidentifier.load(out).redact("电话13812345678").endswith("[CONTACT]")


def test_a_hospitals_lists_are_not_exported(cli, tmp_path):
    (tmp_path / "staff.txt").write_text("林小禾\n")
    cli(
        "fit",
        "--detectors",
        "gazetteer",
        "--fusion",
        "union",
        "--names",
        tmp_path / "staff.txt",
        "--generated",
        1_000,
        "--out",
        tmp_path / "own",
    )
    assert bingli.Deidentifier.load(tmp_path / "own").redact("林小禾") == "[PERSON]"
    assert "are not exported" in cli("export", tmp_path / "own", "--out", tmp_path / "gift").err
    assert not any("林小禾".encode() in content for content in snapshot(tmp_path / "gift").values())
