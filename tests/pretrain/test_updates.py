"""Training on from an earlier run: held-out patients, replay, token ids, lineage and Word2Vec."""

import json
import shutil

import numpy as np
import pytest
from gensim.models import KeyedVectors

import bingli
from corpus.surrogates import Surrogates
from corpus.synthetic.generator import wording_files
from pretrain.data.replay import CombinedStore
from pretrain.data.split import split_pieces
from pretrain.history import History
from pretrain.lineage import Lineage
from pretrain.training.inputs import PretrainInputs
from runkit.files import read_json
from tests.support.files import read_jsonl, write_jsonl
from tokenization.shards import TokenStore
from tokenization.vocabulary import is_unused, load_tokenizer

SETTINGS = bingli.PretrainSettings(max_steps=3, batch_size=2, heldout_share=0.2, save_every=1)


def tokenize_month(folder, name, patients, rare_character, model):
    grammar = Surrogates("zh_CN", name.encode(), wording_files("zh_CN")).grammar
    template = "因{symptom}入住{dept}，诊断{disease}，予{drug}。" + rare_character
    notes = [{"patient_id": f"p{number}", "text": grammar.text(template)} for number in patients]
    corpus = bingli.build_corpus([write_jsonl(folder / f"{name}.jsonl", notes)], folder / f"{name}-corpus")
    return bingli.tokenize_corpus(corpus, folder / f"{name}-tokens", model, bingli.TokenizeSettings(max_length=64))


@pytest.fixture(scope="module")
def months(tmp_path_factory, bert):
    """Two runs. February has all of January's patients and as many new ones, and holds out a smaller share."""
    folder = tmp_path_factory.mktemp("months")
    january_tokens = tokenize_month(folder, "jan", range(40), "腘", bert)
    january = bingli.pretrain_mlm(january_tokens, folder / "jan", bert, SETTINGS)
    february_tokens = tokenize_month(folder, "feb", range(80), "癃", january)
    bingli.pretrain_mlm(february_tokens, folder / "feb", january, february_settings(folder))
    return folder


def february_settings(folder, **changes):
    return SETTINGS.model_copy(update={"heldout_share": 0.15, "replay": [folder / "jan-tokens"]} | changes)


def test_no_patient_changes_sides(months):
    january, february = (History.read(months / name).patients for name in ("jan", "feb"))
    assert set(january.heldout) < set(february.heldout)
    assert set(january.trained) < set(february.trained)
    assert not set(february.trained) & set(february.heldout)

    # Without January's record, even a larger share would hold out patients that January was trained on.
    store, settings = TokenStore(months / "feb-tokens"), february_settings(months, heldout_share=0.4)
    assert set(store.groups[split_pieces(store, settings).heldout]) & set(january.trained)
    assert not set(store.groups[split_pieces(store, settings, january).heldout]) & set(january.trained)


def test_losses_can_be_compared_from_month_to_month(months):
    january, february = (read_json(months / name / "report.json")["heldout"] for name in ("jan", "feb"))
    models = [months / "jan", months / "feb"]
    on_old, on_new = (
        [row["loss"] for row in bingli.evaluate(months / name, models)] for name in ("jan-tokens", "feb-tokens")
    )
    assert on_old == pytest.approx([january["after"]["loss"], february["after"]["replay_loss"]], abs=1e-5)
    assert on_new == pytest.approx([february["before"]["loss"], february["after"]["loss"]], abs=1e-5)
    assert "replay_loss" in read_jsonl(months / "feb/heldout.jsonl")[0]


def test_token_ids_stay_as_the_vocabulary_grows(months):
    january, february = (load_tokenizer(months / name / "model").get_vocab() for name in ("jan", "feb"))
    assert "腘" in january and "癃" in february.keys() - january.keys()
    assert all(february[token] == token_id for token, token_id in january.items() if not is_unused(token))


@pytest.mark.parametrize("share", [0, 0.25, 0.8])
def test_every_step_has_its_share_of_replayed_tokens_and_no_held_out_patient(months, share):
    settings = february_settings(months, replay_share=share, batch_size=8, max_steps=None, epochs=2)
    inputs = PretrainInputs.open(months / "feb-tokens", months / "jan", settings)
    schedule = inputs.with_history(History.read(months / "jan")).schedule(settings)
    steps = [schedule.step(number).pieces for number in range(1, schedule.total_steps + 1)]
    for pieces in steps:
        if schedule.count_tokens(pieces) > schedule.batch_tokens / 2:
            replayed = schedule.count_tokens(pieces[pieces >= len(inputs.store)])
            assert replayed / schedule.count_tokens(pieces) == pytest.approx(share, abs=0.1)

    pieces = np.concatenate(steps)
    assert sorted(pieces[pieces < len(inputs.store)]) == sorted([*schedule.train_pieces] * 2)
    groups = np.append(inputs.store.groups, inputs.replay[0].store.groups)
    assert not set(groups[pieces]) & set(schedule.split.patients.heldout)


def test_replayed_tokens_get_the_runs_ids(months, bert, tmp_path):
    # Tokenized for the base model, 癃 has the id that January gave to 腘.
    other = tokenize_month(tmp_path, "other", range(5), "癃", bert)
    inputs = PretrainInputs.open(months / "feb-tokens", months / "jan", february_settings(months, replay=[other]))
    ids, _ = CombinedStore(inputs.store, inputs.replay).piece(len(inputs.store))
    assert ids[-1] != TokenStore(other).piece(0)[0][-1]
    assert inputs.tokenizer.convert_ids_to_tokens(int(ids[-1])) == "癃"


def test_a_resumed_run_keeps_its_split_without_its_parents_record(months, tmp_path, capsys):
    folder = shutil.copytree(months, tmp_path / "months")
    expected = (folder / "feb/model/model.safetensors").read_bytes()
    for name in ("feb/model", "feb/checkpoints/step-00000003", "feb/checkpoints/step-00000002"):
        shutil.rmtree(folder / name)
    (folder / "jan/manifest.json").unlink()
    bingli.pretrain_mlm(folder / "feb-tokens", folder / "feb", folder / "jan", february_settings(folder))
    assert "continuing after step 1" in capsys.readouterr().err
    assert (folder / "feb/model/model.safetensors").read_bytes() == expected


def test_the_lineage_lists_every_run_and_no_path(months, bert):
    lineage = Lineage.read(months / "feb/model")
    reports = [read_json(months / name / "report.json") for name in ("jan", "feb")]
    assert (lineage.base_model, lineage.is_traced) == (bert.name, True)
    assert [(run.corpus_fingerprint, run.tokens_seen, run.surrogates) for run in lineage.runs] == [
        (report["corpus_fingerprint"], report["tokens"], False) for report in reports
    ]
    assert lineage.runs[1].replayed[0].corpus_fingerprint == reports[0]["corpus_fingerprint"]
    assert months.name not in json.dumps(lineage.model_dump())
    assert 0 < Lineage.read(months / "feb/checkpoints/step-00000001").runs[1].tokens_seen < reports[1]["tokens"]


def test_mistakes_are_refused_or_reported(cli, months, tmp_path):
    command = ("pretrain", months / "feb-tokens", "--max-steps", 1, "--batch-size", 1, "--out", tmp_path / "out")
    assert cli(*command, "--model", months / "jan", "--replay-share", 0.5).refused("without --replay")
    assert cli(*command, "--model", months / "jan", "--replay", months / "feb-tokens").refused("own tokens")
    copy = shutil.copytree(months / "jan/model", tmp_path / "copy")
    assert "earlier runs are not all known" in cli(*command, "--model", copy).err


def test_word2vec_continues_from_earlier_vectors(cli, months, tmp_path):
    settings = bingli.Word2VecSettings(epochs=20, workers=1, dimensions=16)
    first = bingli.train_word2vec(months / "jan-corpus", tmp_path / "jan", settings)
    changes = {"after": first, "seed": 1, "epochs": 5}
    second = bingli.train_word2vec(months / "feb-corpus", tmp_path / "feb", settings.model_copy(update=changes))
    january, february = (KeyedVectors.load_word2vec_format(out / "vectors.txt") for out in (first, second))

    assert "癃" in february and "癃" not in january
    assert not np.array_equal(january["诊"], february["诊"])
    assert january.get_vector("诊", norm=True) @ february.get_vector("诊", norm=True) > 0.9
    assert np.array_equal(january["腘"], february["腘"])
    assert len(Lineage.read(second).runs) == 2
    refusal = cli("word2vec", months / "feb-corpus", "--after", first, "--out", tmp_path / "other")
    assert refusal.refused("--dimensions 16")
