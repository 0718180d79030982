"""Pairs, the contrastive loss, resuming, and what `audit`, `export` and a recipe do with an embedder."""

import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import transformers

import bingli
from corpus.store import Corpus
from pretrain.distributed.state import DistributedState
from pretrain.embeddings.objective import ContrastiveObjective, PairBatch, pair_losses
from pretrain.embeddings.pairs import Cropper, NoteStore, PairSampler, find_negatives
from pretrain.embeddings.pooling import PooledEncoder
from pretrain.embeddings.trainer import EmbedderTrainer
from pretrain.lineage import Lineage
from runkit.files import read_json
from tests.support.files import write_jsonl
from tests.support.jobs import Job, column, run, weights
from tests.support.models import write_bert
from tokenization.aligner import Aligner
from tokenization.vocabulary import load_tokenizer


def test_training_learns_what_word_overlap_cannot(clinic, embedder):
    results = bingli.evaluate_retrieval(clinic / "pairs.tsv", [clinic / "base", embedder])
    bm25, base, trained = (row["mrr"]["value"] for row in results["scores"])
    assert max(bm25, base) < 0.2 and trained > 0.5
    assert results["comparisons"][1]["mrr"]["interval"][0] > 0.3
    assert bingli.evaluate_retrieval(clinic / "corpus", [embedder])["queries"] == 40


def test_pairs_come_from_fields_and_from_the_sections_of_one_visit(tmp_path):
    notes = [
        {"patient_id": "a", "visit_id": "1", "text": "甲乙甲丙甲丁"},
        {"patient_id": "a", "visit_id": "1", "text": "戊己戊庚戊辛"},
        {"patient_id": "b", "visit_id": "1", "text": "子丑子寅子卯\n辰巳辰午辰未"},
    ]
    corpus = Corpus(bingli.build_corpus([write_jsonl(tmp_path / "notes.jsonl", notes)], tmp_path / "corpus"))
    NoteStore.write(corpus, tmp_path)
    tokenizer = load_tokenizer(write_bert(tmp_path / "bert", "".join(note["text"] for note in notes)))
    settings = bingli.EmbedderSettings(field_share=1)
    sampler = PairSampler(NoteStore.open(corpus, tmp_path), np.arange(3), Cropper(Aligner(tokenizer), 24), settings)
    first_characters = [tokenizer.decode(crop[1]) for crop in sampler.step(1).crops]
    pairs = sorted("".join(sorted(first_characters[start : start + 2])) for start in (0, 2, 4))
    assert pairs == ["子辰", "戊甲", "戊甲"]


def test_notes_of_one_patient_and_duplicates_are_not_negatives():
    crops = [np.array([token]) for token in (1, 2, 3, 4, 5, 6, 7, 2, 8, 9)]
    groups, texts = np.array([1, 1, 2, 3, 4], np.uint64), ["a", "b", "a", "c", "d"]
    is_negative = find_negatives(crops, groups, texts)
    # Pair 1 has the same patient, pair 2 the same note, and crop 7 equals crop 1.
    assert np.flatnonzero(is_negative[0]).tolist() == np.flatnonzero(is_negative[1]).tolist() == [6, 8, 9]
    losses = pair_losses(torch.ones(10, 1), torch.from_numpy(is_negative), temperature=1)
    assert losses[0] == pytest.approx(np.log(4))


@dataclass(frozen=True)
class OneOfTwo(DistributedState):
    """A process whose partner has computed `all_vectors` too."""

    all_vectors: torch.Tensor | None = None

    def all_reduce(self, values):
        values[1 - self.rank :: 2] += self.all_vectors[1 - self.rank :: 2]
        return values


def test_two_processes_have_the_gradient_of_one(clinic):
    encoder = PooledEncoder(transformers.AutoModel.from_pretrained(clinic / "base"), "mean").eval()
    crops = list(np.random.default_rng(0).integers(105, 150, (8, 6)))
    is_negative = torch.from_numpy(find_negatives(crops, np.arange(4, dtype=np.uint64), list("abcd")))
    all_vectors = torch.nn.functional.normalize(encoder(encoder.pack(crops))).detach()

    def gradient(*processes):
        encoder.zero_grad()
        for process in processes:
            batch = PairBatch(encoder.pack(crops[process.rank :: process.world_size]), is_negative)
            ContrastiveObjective(encoder, 0.05, process)(batch)[0].backward()
        return encoder.model.embeddings.word_embeddings.weight.grad.clone()

    halves = [OneOfTwo(rank, 2, all_vectors=all_vectors) for rank in (0, 1)]
    torch.testing.assert_close(gradient(*halves), gradient(DistributedState()), atol=1e-4, rtol=1e-3)


def train_command(clinic, out, steps):
    flags = ("--max-steps", steps, "--batch-size", 5, "--save-every", 4, "--learning-rate", 1e-3)
    return "train-embedder", clinic / "corpus", "--model", clinic / "base", "--out", out, *flags


def test_a_run_that_died_resumes_to_the_same_weights(cli, clinic, tmp_path, monkeypatch):
    assert cli(*train_command(clinic, tmp_path / "whole", 10), "--dropout", 0.1).code == 0
    train_step = EmbedderTrainer._train_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            EmbedderTrainer, "_train_step", lambda *arguments: (1 / (7 - arguments[1]), train_step(*arguments))[1]
        )
        cli(*train_command(clinic, tmp_path / "out", 10), "--dropout", 0.1)
    assert "continuing after step 4" in cli(*train_command(clinic, tmp_path / "out", 10), "--dropout", 0.1).err
    torch.testing.assert_close(weights(tmp_path / "out"), weights(tmp_path / "whole"), atol=0, rtol=0)
    assert column(tmp_path / "out", "loss") == column(tmp_path / "whole", "loss")
    assert Lineage.read(tmp_path / "out/model") == Lineage.read(tmp_path / "whole/model")


@pytest.mark.slow
def test_two_launched_processes_that_are_killed_give_the_losses_of_one(cli, clinic, tmp_path):
    assert cli(*train_command(clinic, tmp_path / "one", 300)).code == 0
    launch = ("launch", "--nproc", 2, *train_command(clinic, tmp_path / "two", 300))
    with Job(*launch) as job:
        job.wait_for_step(tmp_path / "two", 10)
    assert "continuing after step" in run(*launch).err
    assert column(tmp_path / "two", "loss") == pytest.approx(column(tmp_path / "one", "loss"), abs=0.02)


def test_the_audit_and_export_accept_an_embedder(cli, clinic, embedder, tmp_path):
    copy = shutil.copytree(clinic, tmp_path / "clinic") / embedder.name
    report = read_json(bingli.audit(copy) / "audit.json")
    assert (report["verdict"], report["gaps"], report["patients"]["unseen"]) == ("none", [], 40)
    assert report["model"]["membership"] and report["model"]["pair_membership"]

    texts = [line.split("\t")[0] * 5 for line in (clinic / "pairs.tsv").read_text().splitlines()]
    expected = bingli.Embedder.load(embedder).embed_many(texts)
    for flags, tolerance in (((), 1e-6), (("--onnx",), 0.02)):
        out = tmp_path / f"export-{len(flags)}"
        assert "warning" not in cli("export", copy, "--out", out, *flags).err
        vectors = bingli.Embedder.load(out).embed_many(texts)
        assert (vectors * expected).sum(1) == pytest.approx(1, abs=tolerance)
        assert np.array_equal(vectors, expected) == (not flags)
    card = (out / "README.md").read_text()
    assert "1: train-embedder" in card and "No memorisation" in card and str(tmp_path) not in card


def test_an_overtrained_embedder_without_an_mlm_head_fails_the_audit(tmp_path):
    alphabet, rng = [chr(0x4E00 + number) for number in range(300)], np.random.default_rng(0)
    notes = ["\n".join("".join(rng.choice(alphabet, 8)) for _ in range(2)) for _ in range(60)]
    corpus = bingli.build_corpus([write_jsonl(tmp_path / "notes.jsonl", notes)], tmp_path / "corpus")
    base = write_bert(tmp_path / "base", "".join(alphabet), model_class=transformers.BertModel, num_hidden_layers=1)
    settings = bingli.EmbedderSettings(max_steps=40, learning_rate=5e-3, heldout_share=0.3, field_share=1)
    report = read_json(bingli.audit(bingli.train_embedder(corpus, tmp_path / "out", base, settings)) / "audit.json")
    assert (report["verdict"], report["signs"], report["model"]["membership"]) == ("memorised", ["membership"], None)


def test_a_recipe_reports_its_embedder_and_lists_neighbours_only_on_request(cli, clinic, tmp_path):
    recipe = f"""
notes: {clinic / "notes.jsonl"}
model: {clinic / "base"}
word2vec: {{epochs: 1}}
pretrain: {{max_steps: 1, batch_size: 1, heldout_share: 0.1}}
embedder: {{max_steps: 2}}
"""
    (tmp_path / "recipe.yaml").write_text(recipe)
    assert cli("run", tmp_path / "recipe.yaml", "--out", tmp_path / "run").code == 0
    page, results = (tmp_path / "run/report.html").read_text(), read_json(tmp_path / "run/results.json")
    scores = results["embedder"]["retrieval"]["scores"]
    assert [row["model"] for row in scores] == ["BM25", "base", "embedder"]
    assert f"{scores[2]['mrr']['value']:.3f}" in page and "t-SNE" in page and "啊" not in page
    assert [run.stage for run in Lineage.read(tmp_path / "run/embedder/model").runs] == ["pretrain", "train-embedder"]

    (tmp_path / "recipe.yaml").write_text(recipe.replace("embedder: {max_steps: 2}", "neighbours: [啊]"))
    assert cli("run", tmp_path / "recipe.yaml", "--out", tmp_path / "run").code == 0
    assert "啊" in (tmp_path / "run/report.html").read_text()
