import json
import random

import pytest
from gensim.models import KeyedVectors

import bingli
from pretrain.embeddings.word2vec import default_epochs, default_learning_rate
from tests.support.files import write_jsonl


def vectors_for(tmp_path, texts, **settings):
    notes = write_jsonl(tmp_path / "notes.jsonl", texts)
    corpus = bingli.build_corpus([notes], tmp_path / "corpus", bingli.CorpusSettings(without=["near_duplicate"]))
    out = bingli.train_word2vec(corpus, tmp_path / "vectors", bingli.Word2VecSettings(workers=1, **settings))
    return KeyedVectors.load_word2vec_format(out / "vectors.txt")


def filler(rng, length, first=0x5000):
    return "".join(chr(first + rng.randrange(60)) for _ in range(length))


def test_defaults_find_like_characters_in_a_small_corpus(tmp_path):
    rng = random.Random(0)
    topics = [(0x5000, "左右"), (0x6000, "阴阳"), (0x7000, "男女")]
    texts = [filler(rng, 12, first) + rng.choice(pair) + filler(rng, 12, first) for first, pair in topics * 300]
    vectors = vectors_for(tmp_path, texts)
    assert vectors.vector_size == 100
    assert vectors.similarity("左", "右") > 0.5 + max(vectors.similarity("左", "阴"), vectors.similarity("左", "男"))


def test_characters_late_in_a_long_note_are_trained(tmp_path):
    rng = random.Random(0)
    vectors = vectors_for(tmp_path, [filler(rng, 12_000) + "癃" + filler(rng, 3000, 0x6000)], epochs=10)
    assert "癃" in vectors
    assert vectors.similarity("\u6001", "\u6002") > 0.8


def test_white_space_gets_no_vector_and_both_files_agree(tmp_path):
    vectors = vectors_for(tmp_path, ["血压 120\t80\u3000mmHg\n正常"])
    assert set(vectors.index_to_key) == set("血压12080mmHg正常")
    assert KeyedVectors.load(str(tmp_path / "vectors/vectors.kv"))["血"] == pytest.approx(vectors["血"])
    assert json.loads((tmp_path / "vectors/manifest.json").read_text())["resolved"]["learning_rate"] == 0.025


def test_the_papers_corpus_gets_the_papers_values():
    assert (default_learning_rate(1_100_000_000), default_epochs(1_100_000_000)) == (pytest.approx(1e-3), 5)
