import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, BertTokenizer

import bingli
from corpus.store import Corpus
from tests.support.files import write_jsonl
from tests.support.models import write_bert
from tokenization.aligner import Aligner
from tokenization.lexicon import read_lexicons
from tokenization.pieces import find_piece_ends
from tokenization.shards import TokenStore
from tokenization.vocabulary import load_mended_tokenizer, load_tokenizer
from tokenization.word_boundaries import WordSegmenter

AWKWARD = "行CT及MRI检查，ZY0012345，“Ⅱ型”—‘白细胞’…6.5×10⁹/L"


@pytest.fixture(scope="module")
def tokenizer(bert):
    return load_mended_tokenizer(bert)


def words_of(text, tokenizer, terms=()):
    (tokens,) = Aligner(tokenizer).align([text])
    firsts = np.flatnonzero(WordSegmenter(tokenizer, terms).word_starts(text, tokens))
    return [
        text[start:end] for start, end in zip(tokens.starts[firsts], tokens.ends[[*(firsts[1:] - 1), -1]], strict=True)
    ]


def test_capitals_and_typography_are_known(bert, tokenizer):
    assert load_tokenizer(bert).tokenize(AWKWARD).count("[UNK]") > 8
    assert "[UNK]" not in tokenizer.tokenize(AWKWARD)
    assert len(tokenizer) == len(load_tokenizer(bert))


def test_a_vocabulary_without_free_slots_grows(tmp_path):
    folder = write_bert(tmp_path, AWKWARD, unused=0)
    assert "[UNK]" not in load_mended_tokenizer(folder).tokenize(AWKWARD)


@pytest.mark.parametrize("loader", [AutoTokenizer, BertTokenizer])
def test_the_saved_tokenizer_acts_the_same_in_plain_transformers(tokens, tokenizer, loader):
    plain = loader.from_pretrained(tokens / "tokenizer")
    assert plain(AWKWARD, add_special_tokens=False)["input_ids"] == Aligner(tokenizer).align([AWKWARD])[0].ids.tolist()


def test_a_typed_special_token_is_text(tokenizer):
    (tokens,) = Aligner(tokenizer).align(["患者[MASK]发热[SEP]"])
    assert not set(tokens.ids.tolist()) & set(tokenizer.all_special_ids)


def test_words_come_from_jieba(tokenizer):
    assert words_of("患者有高血压，行CT检查", tokenizer) == ["患者", "有", "高血压", "，", "行", "CT", "检查"]


@pytest.mark.parametrize("term", ["α-干扰素", "Ⅱ型糖尿病", "CA 125", "巴宾斯基征"])
def test_a_lexicon_term_is_one_word(tokenizer, term):
    assert term in words_of(f"查{term}后出院", tokenizer, [term])


def test_a_term_does_not_break_the_words_around_it(tokenizer):
    assert words_of("病人参加，高血压，SCAN 125", tokenizer, ["人参", "血压", "AN 125"])[:5] == [
        "病人",
        "参加",
        "，",
        "高血压",
        "，",
    ]
    assert "SCAN" in words_of("SCAN 125", tokenizer, ["AN 125"])


def test_lexicons_as_people_save_them(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeff高血压\t3?\rCA 125\r\r# note\r干扰素 12 n\r".encode())
    (tmp_path / "b.txt").write_bytes("糖尿病 100\r\n1,25-二羟维生素D\r\n".encode("gb18030"))
    assert set(read_lexicons(sorted(tmp_path.iterdir()))) == {
        "高血压",
        "CA 125",
        "干扰素",
        "糖尿病",
        "1,25-二羟维生素D",
    }


@given(text=st.text("患者高血压。，\n a1.", max_size=200), room=st.integers(2, 30))
def test_pieces_fit_and_cover_every_token(tokenizer, text, room):
    (tokens,) = Aligner(tokenizer).align([text])
    ends = find_piece_ends(text, tokens, np.ones(len(tokens), dtype=bool), room)
    assert all(0 < size <= room for size in np.diff([0, *ends]))
    assert [0, *ends][-1] == len(tokens)


def test_a_long_note_is_cut_at_sentence_ends(tmp_path, bert, tokenizer):
    text = "".join(f"第{day}天体温37.5℃，患者无发热。" for day in range(60))
    corpus = bingli.build_corpus([write_jsonl(tmp_path / "a.jsonl", [text])], tmp_path / "corpus")
    store = TokenStore(
        bingli.tokenize_corpus(corpus, tmp_path / "tokens", bert, bingli.TokenizeSettings(max_length=64))
    )
    pieces = [store.piece(index)[0] for index in range(len(store))]
    assert len(pieces) > 10 and {piece[-1] for piece in pieces} == {tokenizer.convert_tokens_to_ids("。")}


def test_the_shards_hold_every_token_of_the_corpus(corpus_folder, tokens):
    store, plain = TokenStore(tokens), AutoTokenizer.from_pretrained(tokens / "tokenizer")
    expected = [
        token for note in Corpus(corpus_folder) for token in plain(note.text, add_special_tokens=False)["input_ids"]
    ]
    assert np.concatenate([store.piece(index)[0] for index in range(len(store))]).tolist() == expected


def test_bad_input_is_refused_before_any_output(cli, tmp_path, corpus_folder, bert):
    command = ("tokenize", corpus_folder, "--out", tmp_path / "out", "--model")
    assert cli(*command, "nobody/no-such-model").refused("nobody/no-such-model", "hf download")
    assert cli(*command, tmp_path / "typo").refused("does not exist")
    assert cli(*command, bert, "--max-length", 9000).refused("at most 512")
    assert cli(*command, bert, "--lexicon", tmp_path / "terms.txt").refused("terms.txt")
    assert cli("tokenize", tmp_path, "--out", tmp_path / "out", "--model", bert).refused("bingli corpus")
    assert not (tmp_path / "out").exists()
