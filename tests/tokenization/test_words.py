"""Word boundaries, lexicon files and the `words` command."""

import random

import numpy as np
import pytest

import bingli
from tests.support.files import write_jsonl
from tests.support.prose import prose
from tokenization.aligner import Aligner, Tokens
from tokenization.lexicon import read_lexicons
from tokenization.word_boundaries import WordSegmenter, WordSplitter


def split_words(text, tokenizer, terms=()):
    (tokens,) = Aligner(tokenizer).align([text])
    first_tokens = np.flatnonzero(WordSegmenter(tokenizer, WordSplitter(terms)).word_starts(text, tokens))
    last_tokens = [*(first_tokens[1:] - 1), -1]
    return [text[start:end] for start, end in zip(tokens.starts[first_tokens], tokens.ends[last_tokens], strict=True)]


def test_words_come_from_jieba(tokenizer):
    assert split_words("患者有高血压，行CT检查", tokenizer) == ["患者", "有", "高血压", "，", "行", "CT", "检查"]


def test_a_wordpiece_continuation_never_starts_a_word(tokenizer):
    # jieba splits around ×, but the tokens are 6, ##× and ##5.
    assert split_words("6×5 mm", tokenizer) == ["6×5", "mm"]


def test_a_word_with_non_ascii_letters_stays_whole(tokenizer):
    text = "Sjögren病"
    offsets = np.arange(len(text))
    one_token_per_character = Tokens(ids=np.zeros_like(offsets), starts=offsets, ends=offsets + 1)
    word_starts = WordSegmenter(tokenizer, WordSplitter([])).word_starts(text, one_token_per_character)
    assert np.flatnonzero(word_starts).tolist() == [0, 7]


@pytest.mark.parametrize("term", ["α-干扰素", "Ⅱ型糖尿病", "CA 125", "巴宾斯基征"])
def test_a_lexicon_term_is_one_word(tokenizer, term):
    assert term in split_words(f"查{term}后出院", tokenizer, [term])


def test_a_term_matches_in_any_case(tokenizer):
    # İ is there because lower-casing it would shift the offsets of the match.
    assert split_words("İ，查Ca 125后", tokenizer, ["cA 125"]) == ["İ", "，", "查", "Ca 125", "后"]


def test_a_chance_match_does_not_break_the_words_around_it(tokenizer):
    words = split_words("病人参加，高血压，SCAN 125", tokenizer, ["人参", "血压", "AN 125"])
    assert words[:5] == ["病人", "参加", "，", "高血压", "，"]
    assert "SCAN" in split_words("SCAN 125", tokenizer, ["AN 125"])
    assert split_words("CA 1250", tokenizer, ["CA 125"]) == ["CA", "1250"]


def test_a_term_does_not_split_a_longer_word(tokenizer):
    assert split_words("中华人民共和国", tokenizer, ["人民共和"]) == ["中华人民共和国"]


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("中华人民共和国成立", "共和国成", ["中华人民", "共和国成", "立"]),
        ("CT检查", "CT检", ["CT检", "查"]),
    ],
    ids=["four Chinese characters", "mixed scripts"],
)
def test_a_distinctive_term_overrides_jieba(tokenizer, text, term, expected):
    assert split_words(text, tokenizer, [term]) == expected


def test_lexicons_are_read_in_common_encodings_and_layouts(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeff高血压\t3?\rCA 125\r\r# note\r干扰素 12 n\r".encode())
    (tmp_path / "b.txt").write_bytes("糖尿病 100\r\n1,25-二羟维生素D\r\n".encode("gb18030"))
    (tmp_path / "c.csv").write_bytes('"肺炎",疾病\n'.encode())
    expected_terms = {"高血压", "CA 125", "干扰素", "糖尿病", "1,25-二羟维生素D", "肺炎"}
    assert set(read_lexicons(sorted(tmp_path.iterdir()))) == expected_terms


def test_proposed_words_are_unknown_to_jieba_and_occur_for_several_patients(cli, tmp_path):
    rng = random.Random(0)

    def in_random_context(word):
        return prose(rng, 1)[:-1] + word + prose(rng, 1)

    words = ["达格列净", "高血压", "腘窝囊肿"]  # jieba knows 高血压.
    notes = [{"patient_id": patient, "text": "".join(map(in_random_context, words))} for patient in range(40)]
    notes += [{"patient_id": 0, "text": in_random_context("欧阳芷珊")} for _ in range(40)]  # One patient's name.
    corpus = bingli.build_corpus([write_jsonl(tmp_path / "notes.jsonl", notes)], tmp_path / "corpus")

    assert cli("words", corpus, "--out", tmp_path / "words.txt").code == 0
    assert set(read_lexicons([tmp_path / "words.txt"])) == {"达格列净", "腘窝囊肿"}
    assert cli("words", corpus, "--out", tmp_path / "words.txt").refused("your edits")
