"""The patients and canaries that an audit tests, and its checks of the run's inputs."""

import shutil

import pytest

import bingli
from bingli.sharing.audit_data import sample_corpora
from bingli.sharing.audit_inputs import AuditInputs
from bingli.sharing.canaries import plant_canaries, read_canaries
from corpus.document import Document, group_hash
from corpus.sampling import PatientSampler
from corpus.store import Corpus
from pretrain.data.split import split_pieces
from tests.support.models import write_bert
from tokenization.hub import find_model
from tokenization.shards import TokenStore

PRETRAIN_SETTINGS = bingli.PretrainSettings(max_steps=1, batch_size=1, heldout_share=0.3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus_folder, bert):
    """A folder with the corpus/, the tokens/ and the run/ of one step of pretraining with canaries."""
    folder = tmp_path_factory.mktemp("pretraining")
    plant_canaries(corpus_folder, folder / "corpus", counts=[3], seed=0, overwrite=False)
    bingli.tokenize_corpus(folder / "corpus", folder / "tokens", bert, bingli.TokenizeSettings(max_length=64))
    bingli.pretrain_mlm(folder / "tokens", folder / "run", bert, PRETRAIN_SETTINGS)
    return folder


def sample_of(run):
    settings = bingli.AuditSettings()
    (sample,) = sample_corpora(AuditInputs.find(find_model(run), run, settings), settings)
    return sample


def test_each_canary_is_planted_as_often_as_it_says(folder):
    canaries = read_canaries(folder / "corpus")
    texts = [note.text for note in Corpus(folder / "corpus")]
    assert sorted(repeats for _, repeats in canaries) == [0] * 12 + [3] * 12
    assert [texts.count(note.text) for note, _ in canaries] == [repeats for _, repeats in canaries]


def test_patients_and_canaries_follow_the_held_out_split(folder, corpus_folder):
    store = TokenStore(folder / "tokens")
    heldout_indices = split_pieces(store, PRETRAIN_SETTINGS).heldout
    heldout_hashes = set(store.groups[heldout_indices].tolist())
    heldout = {
        note.patient_id
        for note in Corpus(folder / "corpus")
        if group_hash(note.patient_id, note.text) in heldout_hashes
    }
    real_patients = {note.patient_id for note in Corpus(corpus_folder)}
    planted = {note.id for note, repeats in read_canaries(folder / "corpus") if repeats}
    assert heldout & real_patients and heldout & planted

    data = sample_of(folder / "run")
    assert {notes[0].patient_id for notes in data.unseen} == real_patients & heldout
    assert {notes[0].patient_id for notes in data.seen} == real_patients - heldout
    # A canary that was held out becomes a control.
    assert {note.id for note, repeats in data.canaries if repeats} == planted - heldout


def test_the_sample_is_limited_in_patients_and_in_characters():
    sampler = PatientSampler(max_patients=2, max_characters=5)
    for patient_hash, text in [(2, "abc"), (1, "x"), (3, "uvwxyz"), (2, "def"), (1, "y"), (2, "ghi")]:
        sampler.add(patient_hash, Document("", text))
    assert [[note.text for note in notes] for notes in sampler.patients()] == [["abc", "de"], ["uvwxy"]]


def test_inputs_other_than_those_of_the_run_are_refused(cli, folder, tokens, tmp_path):
    other_model = write_bert(tmp_path / "other", "别的字")
    run, out = folder / "run", tmp_path / "out"
    assert cli("audit", run, "--tokens", tokens, "--out", out).refused("was not trained on", "--tokens")
    assert cli("audit", run, "--base", other_model, "--out", out).refused("is not the model", "--base")
    assert cli("audit", other_model, "--run", run, "--out", out).refused("vocabulary")
    assert cli("audit", other_model, "--run", run).refused("--out")


def test_an_audit_of_few_patients_is_inconclusive_and_export_warns(cli, folder, bert, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    moved = ("--tokens", folder / "tokens", "--base", bert)
    assert "Inconclusive" in cli("audit", run, *moved, "--patients", 2, "--characters", 50).err
    assert "audit was inconclusive" in cli("export", run, "--out", tmp_path / "export").err


def test_patients_outside_the_corpus_share_do_not_count_as_seen(folder, tmp_path, bert):
    run = bingli.pretrain_mlm(
        folder / "tokens", tmp_path, bert, PRETRAIN_SETTINGS.model_copy(update={"corpus_share": 0.5})
    )
    whole, half = (sample_of(out) for out in (folder / "run", run))
    assert len(half.seen) < len(whole.seen)
    assert len(half.seen) + len(half.unseen) == len(whole.seen) + len(whole.unseen)


def test_a_later_run_on_more_patients_does_not_dilute_an_earlier_runs_sample(folder, tmp_path, bert):
    half_settings = PRETRAIN_SETTINGS.model_copy(update={"corpus_share": 0.5})
    half = bingli.pretrain_mlm(folder / "tokens", tmp_path / "half", bert, half_settings)
    whole = bingli.pretrain_mlm(folder / "tokens", tmp_path / "whole", half, PRETRAIN_SETTINGS)
    settings = bingli.AuditSettings()
    later, earlier = sample_corpora(AuditInputs.find(find_model(whole), whole, settings), settings)
    assert earlier.seen == sample_of(half).seen and len(later.seen) > len(earlier.seen)
    assert earlier.unseen == later.unseen
