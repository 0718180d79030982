"""`Embedder`, `embed`, `similar` and `retrieval`. sentence-transformers is the reference for the vectors."""

import json
import stat

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import bingli
from pretrain.embeddings import search
from pretrain.embeddings.retrieval import _query_metrics
from pretrain.embeddings.settings import RetrievalSettings
from pretrain.embeddings.tasks import RetrievalTask, read_pair_file
from tests.support.files import read_jsonl, write_jsonl
from tests.support.models import write_other
from tests.support.prose import COMMON_CHARACTERS

TEXTS = ["啊阿埃挨", "", " 哎唉 CT 哀皑\n癌", "".join(COMMON_CHARACTERS[:20])]


def test_sentence_transformers_loads_the_folder_and_gives_the_same_vectors(embedder):
    expected = SentenceTransformer(str(embedder / "model")).encode(TEXTS)
    assert bingli.Embedder.load(embedder).embed_many(TEXTS) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("architecture", "pooling"), [("xlm-roberta", "cls"), ("electra", "max"), ("roberta", "mean")])
def test_an_ordinary_sentence_transformers_model_gives_its_own_vectors(tmp_path, architecture, pooling):
    encoder = modules.Transformer(str(write_other(tmp_path / "base", architecture, "q: d: " + "".join(TEXTS))))
    layers = [encoder, modules.Pooling(32, pooling), modules.Dense(32, 8)]
    reference = SentenceTransformer(modules=layers, prompts={"query": "q: ", "document": "d: "})
    reference.save(str(tmp_path / "model"), create_model_card=False)
    loaded = bingli.Embedder.load(tmp_path / "model")
    assert loaded.dimensions == 8
    assert loaded.embed_many(TEXTS) == pytest.approx(reference.encode_document(TEXTS), abs=1e-5)
    assert loaded.embed(TEXTS[0], is_query=True) == pytest.approx(reference.encode_query(TEXTS[0]), abs=1e-5)

    path = tmp_path / "model/modules.json"
    path.write_text(json.dumps([*json.loads(path.read_text()), {"path": "3_LSTM", "type": "os.LSTM"}]))
    with pytest.raises(bingli.UserError, match="LSTM"):
        bingli.Embedder.load(tmp_path / "model")


def test_the_whole_of_a_long_note_counts(embedder):
    loaded = bingli.Embedder.load(embedder)
    start, end = "啊" * 30, "哎" * 30
    first, second, long_note = loaded.embed_many([start, end, start + end * 500])
    assert long_note @ second > 0.999 > first @ second


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, clinic, embedder):
    folder = tmp_path_factory.mktemp("embedded")
    notes = [{"id": "blank", "text": " "}]
    notes += [
        {"id": f"n{number}", "text": note["text"]} for number, note in enumerate(read_jsonl(clinic / "notes.jsonl"))
    ]
    return notes, bingli.embed(embedder, [write_jsonl(folder / "notes.jsonl", notes)], folder / "notes.parquet")


def test_embed_writes_every_note_in_order_and_similar_is_exact(cli, embedder, embedded, monkeypatch):
    notes, path = embedded
    table = pq.read_table(path)
    vectors = bingli.Embedder.load(embedder).embed_many([note["text"] for note in notes])
    assert table["id"].to_pylist() == [note["id"] for note in notes]
    assert np.array(table["embedding"].to_pylist()) == pytest.approx(vectors, abs=1e-5)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    monkeypatch.setattr(search, "_BATCH_ROWS", 7)
    matches = json.loads(
        cli("similar", path, "--model", embedder, "--query", notes[99]["text"], "--top", 999, "--json").out
    )
    assert matches[0]["id"] == "n98" and "blank" not in [match["id"] for match in matches]
    assert [match["cosine"] for match in matches] == pytest.approx(sorted(vectors[1:] @ vectors[99])[::-1], abs=1e-5)


def test_mistakes_in_a_search_are_refused(cli, clinic, embedder, embedded, tmp_path):
    _, path = embedded
    assert cli("similar", path, "--model", clinic / "base", "--query", "啊").refused("another model")
    assert cli("similar", path, "--model", embedder, "--query", " ").refused("query is empty")
    assert cli("similar", clinic / "pairs.tsv", "--model", embedder, "--query", "啊").refused("not a Parquet")
    foreign = tmp_path / "foreign.parquet"
    pq.write_table(pa.table({"id": ["a"], "embedding": [[1.0, 2.0]], "text": ["啊阿"]}), foreign)
    assert cli("similar", foreign, "--model", embedder, "--query", "啊").refused("32 dimensions")
    assert cli("embed", embedder, foreign, "--out", foreign, "--overwrite").refused("one of the inputs")
    assert cli("embed", embedder, clinic / "corpus", "--out", foreign).refused("--overwrite")


def test_ranks_and_ties_are_scored_as_by_hand():
    task = RetrievalTask(["a", "b", "c"], list("abcdefghijklmnopqrst"), np.array([0, 1, 2]))
    scores = np.array([-np.arange(20), -np.arange(20), np.zeros(20)])
    chance = np.mean(1 / np.arange(1, 21))
    assert _query_metrics(task, lambda rows: scores[rows]) == pytest.approx(np.array([[1, 1], [0.5, 1], [chance, 0.5]]))


def test_bm25_tells_word_order_and_ignores_case(tmp_path):
    pairs = [("患者高血压", "高血压病"), ("患者血压高", "血压高了"), ("Chest CT", "ct normal")]
    path = write_jsonl(tmp_path / "pairs.jsonl", [{"query": query, "match": match} for query, match in pairs])
    assert bingli.evaluate_retrieval(path, [])["scores"][0]["mrr"]["value"] == 1


@pytest.mark.parametrize(
    ("name", "content", "fields"),
    [
        ("pairs.txt", '1\t头痛\t"头疼\n\n0\t发热\t咳嗽\r\n', {}),
        ("pairs.tsv", '"1"\t"头痛"\t"""头疼"\t\n"0"\t"发热"\t"咳嗽"\t\n', {}),
        ("pairs.tsv", '头痛\t"头疼\t1\n发热\t咳嗽\t0\n', {}),
        ("pairs.csv", '\ufeffID,Sentence1,Sentence2,Label\n7,头痛,"""头疼",1\n8,发热,咳嗽,0\n', {}),
        (
            "pairs.json",
            '[{"问":"头痛","答":"\\"头疼"},{"问":"发热","答":"咳嗽","label":false}]',
            {"query_field": "问", "match_field": "答"},
        ),
    ],
)
def test_pair_files_read_alike(tmp_path, name, content, fields):
    (tmp_path / name).write_bytes(content.encode())
    task = read_pair_file(tmp_path / name, RetrievalSettings(**fields))
    assert (task.queries, task.candidates, task.matches.tolist()) == (["头痛"], ['"头疼', "咳嗽"], [0])


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("1\t甲\t乙\n2\t丙\t丁\n", "pairs.tsv:2"),
        ("甲\t乙\n丙\n", "needs two texts"),
        ("甲\t乙\t丙\n", "--query-field"),
        ("甲\t乙\n", "too few"),
        ("match;label\n甲;1\n乙;1\n", "--query-field"),
    ],
)
def test_a_bad_pair_file_is_refused(cli, tmp_path, content, phrase):
    (tmp_path / "pairs.tsv").write_text(content)
    assert cli("retrieval", tmp_path / "pairs.tsv").refused(phrase)
