"""What each format version stored must open in every later release. The samples are never made again."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import bingli
from bingli.pipeline.recipe import load_recipe
from bingli.sharing.canaries import read_canaries
from corpus.annotations import read_annotated
from corpus.document import Document
from corpus.store import Corpus, find_dropped
from pretrain.lineage import Lineage
from redaction.detection.profile import Profile
from tests.support.files import read_jsonl, write_jsonl
from tests.support.jobs import column
from tokenization.shards import TokenStore
from tokenization.vocabulary import load_tokenizer

KINDS = ("cnn", "bilstm", "word-bilstm", "dictionary", "bilstm-crf-encoder", "onnx")


@pytest.fixture
def v1(tmp_path):
    shutil.copytree(Path(__file__).parent / "v1-additions", tmp_path / "v1")
    return shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1", dirs_exist_ok=True)


def test_labels_that_were_written_as_a_dataset(v1):
    (note,) = read_annotated(v1 / "labels-dataset")
    assert (note.id, note.patient_id, note.text, note.spans) == ("n1", "p1", "张三 CT 正常", ((0, 2, "PERSON"),))


def test_a_corpus(v1):
    notes = list(Corpus(v1 / "corpus"))
    assert (len(notes), notes[0].text, notes[0].patient_id) == (8, "张三发热1天。", "p1")
    assert [row["duplicate_of"] for row in find_dropped(v1 / "corpus", None, None)] == ["n1"]


def test_tokens(v1):
    store = TokenStore(v1 / "tokens")
    ids, word_starts = store.piece(0)
    assert load_tokenizer(store.tokenizer_folder).convert_ids_to_tokens(ids.tolist()) == list("张三发热1天。")
    assert word_starts.tolist() == [True, False, True, False, True, True, True]


def test_an_interrupted_run_continues_from_its_checkpoint(v1, capsys):
    bingli.pretrain_mlm(v1 / "tokens", v1 / "pretrain", v1 / "base", load_recipe(v1 / "recipe.yaml").pretrain)
    assert "continuing after step 2" in capsys.readouterr().err
    assert column(v1 / "pretrain", "loss") == pytest.approx(json.loads((v1 / "losses.json").read_text()), abs=1e-4)


def test_a_finished_wsd_run_is_extended(v1, capsys):
    settings = bingli.PretrainSettings(batch_size=2, max_steps=10, learning_rate=0.01, dropout=0, schedule="wsd")
    out = bingli.pretrain_mlm(v1 / "tokens", v1 / "wsd-run", v1 / "base", settings)
    assert "continuing after step 4 of 10" in capsys.readouterr().err
    assert [row["step"] for row in read_jsonl(out / "heldout.jsonl")][:3] == [0, 2, 4]


def test_a_snapshot_and_a_checkpoint_open_as_models(v1):
    models = [v1 / "wsd-run/snapshots/step-00000003", v1 / "wsd-run/checkpoints/step-00000004"]
    snapshot, checkpoint = bingli.evaluate(v1 / "tokens", models)
    assert checkpoint["loss"] == pytest.approx(4.046, abs=1e-3)
    assert snapshot["loss"] != checkpoint["loss"]


def test_trimmed_tokens_take_their_embeddings_from_the_whole_model(v1):
    settings = bingli.PretrainSettings(batch_size=2, max_steps=1, learning_rate=1e-12)
    out = bingli.pretrain_mlm(v1 / "trimmed-tokens", v1 / "out", v1 / "wide-base", settings)

    def embedding(model):
        token_id = load_tokenizer(model).convert_tokens_to_ids("热")
        return token_id, load_file(model / "model.safetensors")["bert.embeddings.word_embeddings.weight"][token_id]

    (old_id, old), (new_id, new) = embedding(v1 / "wide-base"), embedding(out / "model")
    assert new_id == old_id - 2
    assert new == pytest.approx(old)


def test_fine_tuning_that_stopped_within_an_epoch_continues(v1, capsys):
    notes, settings = v1 / "notes.jsonl", bingli.FinetuneSettings(epochs=2, batch_size=1)
    out = bingli.finetune(notes, notes, v1 / "stopped-finetune", v1 / "base", settings)
    assert "continuing after epoch 0 and 3 more step(s)" in capsys.readouterr().err
    epochs = json.loads((out / "report.json").read_text())["epochs"]
    assert [epoch["loss"] for epoch in epochs] == pytest.approx([1.07018, 1.05708], abs=1e-4)


@pytest.mark.parametrize("name", ["tagger", *(f"taggers/{kind}" for kind in KINDS)])
def test_a_tagger(v1, name):
    assert bingli.Tagger.load(v1 / name).tag("张三发热3天。") == [bingli.Span(0, 2, "PERSON")]


def test_a_benchmarks_cells_are_reused(v1, capsys):
    out = bingli.benchmark(v1 / "benchmark", v1 / "benchmark.yaml")
    assert "1 cell(s) are done; 0 training(s) to go" in capsys.readouterr().err
    assert json.loads((out / "results.json").read_text())["rows"][0]["tests"]["notes"]["mean"]["f1"] == 1


def test_brat_files_with_their_patients(v1):
    (note,) = read_annotated(v1 / "brat")
    assert (note.id, note.patient_id, note.spans) == ("n1", "p1", (bingli.Span(0, 2, "PERSON"),))


def test_a_deidentifier_with_every_kind_of_detector(v1):
    (decisions,) = bingli.Deidentifier.load(v1 / "deidentifier").decide([Document("", "张三发热3天。腕带77，甲乙村")])
    hidden = {each.span: each.confidence for each in decisions if each.is_hidden}
    expected = {(0, 2, "PERSON"): 0.881, (7, 8, "PERSON"): 0.725, (9, 11, "ID"): 0.940, (12, 15, "LOCATION"): 1}
    assert hidden == pytest.approx(expected, abs=1e-3)
    assert Profile.load(v1 / "deidentifier").characters["发"] == 5


def test_a_release_report_keeps_its_keys(v1):
    stored = json.loads((v1 / "released.jsonl.release.json").read_text())
    # The report of an earlier run is replaced without --overwrite, so it must still be recognised.
    bingli.redact([v1 / "notes.jsonl"], v1 / "released.jsonl")
    report = json.loads((v1 / "released.jsonl.release.json").read_text())
    for section in ("files", "kept_on_request", "verified"):
        assert stored[section].keys() <= report[section].keys()
    assert stored.keys() <= report.keys() and stored["notes"] == report["notes"]


def test_a_key_and_a_rule_file(v1):
    files = {"key_file": v1 / "secret.key", "rules": [v1 / "rules.yaml"]}
    settings = bingli.RewriteSettings(mode="surrogate", shift_ages=True, **files)
    loaded = bingli.Deidentifier.load(settings=settings)
    assert loaded.redact("2020-01-15，47岁，腕带000", "p1") == "2018-03-14，45岁，腕带000"
    assert loaded.anonymizer.pseudonym("p1") == "Pb7fe9e284dab600ca4e2" and loaded.find("腕带77") == [(2, 4, "ID")]


def test_canaries(v1):
    (_, never), (note, once) = read_canaries(v1 / "planted")
    assert (never, once, note.text[slice(*note.spans[0][:2])]) == (0, 1, "何学兴")


def test_a_corpus_index_recognises_its_notes_and_its_excluded_set(v1):
    *_, shortened = (note["text"] for note in read_jsonl(v1 / "update/notes.jsonl"))
    excluded = "李四因为反复头晕半年加重一周入院，既往有高血压病史多年，平时没有规律服用降压药物治疗。"
    texts = [shortened, shortened + "复诊", excluded, "王五腹痛。以上情况已经向患者本人详细说明。"]
    settings = bingli.CorpusSettings(after=v1 / "update/corpus", template_copies=1)
    out = bingli.build_corpus([write_jsonl(v1 / "new.jsonl", texts)], v1 / "out", settings)
    reasons = [row["reason"] for row in find_dropped(out, None, None)]
    assert reasons == ["exact_duplicate", "near_duplicate", "benchmark_passage"]
    assert [note.text for note in Corpus(out)] == ["王五腹痛。"]


def test_a_corpus_without_an_index_is_built_on(v1):
    notes = write_jsonl(v1 / "new.jsonl", ["张三发热1天。", "王五腹痛2天。"])
    out = bingli.build_corpus([notes], v1 / "out", bingli.CorpusSettings(after=v1 / "corpus"))
    assert [note.text for note in Corpus(out)] == ["王五腹痛2天。"]


def test_a_lineage_and_a_history_are_continued(v1):
    settings = bingli.PretrainSettings(batch_size=1, max_steps=1)
    out = bingli.pretrain_mlm(v1 / "update/tokens", v1 / "out", v1 / "update/pretrain", settings)
    report = json.loads((bingli.audit(out) / "audit.json").read_text())
    assert (report["base_model"], report["gaps"], report["patients"]) == ("base", [], {"seen": 9, "unseen": 1})
    assert len(Lineage.read(out / "model").runs) == 2


def test_a_tagger_without_a_lineage_is_exported_as_untraced(v1):
    assert "cannot be traced" in (bingli.export(v1 / "tagger", v1 / "out") / "README.md").read_text()


def test_an_embedder_and_its_embeddings(v1, capsys):
    (match,) = bingli.similar(v1 / "embeddings.parquet", v1 / "embedder", "张三发热3天。", top=1)
    assert match == {"id": "n3", "cosine": pytest.approx(1, abs=1e-5)}
    settings = bingli.EmbedderSettings(max_steps=2, crop_length=8)
    bingli.train_embedder(v1 / "update/corpus", v1 / "embedder", v1 / "base", settings)
    assert "already complete" in capsys.readouterr().err


def test_a_student(v1):
    student = bingli.Deidentifier.load(v1 / "student")
    assert student.languages == ["zh"]
    assert student.ensemble.detectors["tagger"].tagger.preprocessing.view("张 三 发").text == "张三发"
    ((hint,),) = student.decide([Document("", "张 三 发 热3天。")])
    assert hint.span == (0, 10, "DATE")


def test_a_deidentifier_without_stored_languages_takes_them_from_its_profile(v1):
    assert bingli.Deidentifier.load(v1 / "deidentifier").languages == ["zh"]


def test_an_interrupted_redact_job_resumes(v1, monkeypatch, capsys):
    monkeypatch.setattr("redaction.release.finding.BATCH_CHARACTERS", 40)
    monkeypatch.setattr("redaction.release.redact.version", lambda _: "0.1.0")
    bingli.redact([v1 / "notes.jsonl"], v1 / "stopped.jsonl")
    assert "searched by an interrupted run" in capsys.readouterr().err
