import json
import random
import tempfile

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


def test_word_vectors_know_the_lexicon_and_the_corpus_own_words(cli, tmp_path):
    rng = random.Random(0)
    topics = [(0x5000, ["高血压", "冠心病"]), (0x6000, ["CA 125", "癌胚抗原"]), (0x7000, ["替诺福韦", "恩替卡韦"])]
    texts = [f"{filler(rng, 6, first)}，{rng.choice(terms)}，{filler(rng, 6, first)}" for first, terms in topics * 150]
    (tmp_path / "terms.txt").write_text("CA 125\n癌胚抗原\n")
    vectors = vectors_for(tmp_path, texts, unit="word", lexicon=tmp_path / "terms.txt", epochs=10)
    assert "替诺福韦" in vectors and "CA_125" in vectors and "，" not in vectors
    assert vectors.similarity("高血压", "冠心病") > vectors.similarity("高血压", "癌胚抗原")

    result = cli("neighbours", tmp_path / "vectors", "高血压", "ca 125", "高血压冠心病", "--top", 3, "--json")
    nearest = json.loads(result.out)
    expected = vectors.most_similar("高血压", topn=3)
    assert [word for word, _ in nearest["高血压"]] == [word for word, _ in expected]
    assert nearest["高血压"][0][1] == pytest.approx(expected[0][1], abs=1e-3)
    assert nearest["高血压冠心病"][0][0] == vectors.most_similar(["高血压", "冠心病"])[0][0]
    assert result.err.count("composed") == 1 and "高血压 + 冠心病" in result.err
    assert cli("neighbours", tmp_path / "vectors", "☃").refused("No part")
    assert cli("word2vec", tmp_path / "corpus", "--lexicon", "x", "--out", tmp_path / "x").refused("--unit word")


def test_jieba_itself_applies_a_user_dictionary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    # A frequency of 0 removes a word.
    (tmp_path / "tuned.txt").write_bytes("高血压 0\r\n血压控制 90000 n\r\n".encode("gb18030"))
    tuned = {"segmenter": "jieba", "jieba_dictionary": tmp_path / "tuned.txt"}
    vectors = vectors_for(tmp_path, ["患者有高血压，血压控制不佳"], unit="word", min_count=1, epochs=1, **tuned)
    assert "血压控制" in vectors and "高血压" not in vectors
    assert not list(tmp_path.glob("*.cache"))
