import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

import bingli
from tests.support.files import write_jsonl
from tests.support.prose import prose
from tokenization.aligner import Aligner
from tokenization.lexicon import read_lexicons
from tokenization.vocabulary import load_mended_tokenizer, load_tokenizer, stand_ins

TRICKY = "患者，。 \t\n\u3000\u200b\u0301\ue000\ufffd\0\x85aZ19-[]#İßΣé한≠⁹…𠮷\uf900😀"


@pytest.fixture(scope="module", params=[load_tokenizer, load_mended_tokenizer])
def pair(request, bert):
    tokenizer = request.param(bert)
    return tokenizer, Aligner(tokenizer)


@settings(max_examples=400)
@given(st.lists(st.text(st.sampled_from(TRICKY) | st.characters(exclude_categories=["Cs"])), max_size=4))
def test_the_table_gives_what_the_tokenizer_gives(pair, texts):
    tokenizer, aligner = pair
    for text, tokens in zip(texts, aligner.align(texts), strict=True):
        plain = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True)
        assert tokens.ids.tolist() == plain["input_ids"]
        assert list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)) == plain["offset_mapping"]


def test_frequent_missing_characters_are_added_and_the_rates_reported(tmp_path, bert):
    notes = write_jsonl(tmp_path / "a.jsonl", ["左腘CT，癃，10Ω", "右腘MRI，癃，5Ω，囧"])
    corpus = bingli.build_corpus([notes], tmp_path / "corpus")
    out = bingli.tokenize_corpus(corpus, tmp_path / "tokens", bert, bingli.TokenizeSettings(add_min_count=2))
    report = json.loads((out / "report.json").read_text())
    assert set(report["added"]) == {"腘", "癃", "ω", "##ω"} and report["unknown"] == 1
    assert report["unknown_rate"]["before"] == pytest.approx(
        {"chinese": 5 / 7, "latin": 1, "other": 2 / 7, "all": 9 / 16}
    )
    assert report["unknown_rate"]["after"]["chinese"] == pytest.approx(1 / 7)
    assert AutoTokenizer.from_pretrained(out / "tokenizer").tokenize("腘癃5Ω") == ["腘", "癃", "5", "##ω"]


def test_a_new_character_starts_from_those_with_its_radical():
    vocabulary = {"腕": 0, "腿": 1, "癌": 2, "瘤": 3, "山": 4}
    assert sorted(stand_ins("腘", vocabulary)) == [0, 1] and sorted(stand_ins("癃", vocabulary)) == [2, 3]


def test_proposed_words_are_a_lexicon_of_what_jieba_lacks(cli, tmp_path):
    chance = random.Random(0)

    def around(word):
        return prose(chance, 1)[:-1] + word + prose(chance, 1)

    notes = [
        {"patient_id": number, "text": around("达格列净") + around("高血压") + around("腘窝囊肿")}
        for number in range(40)
    ]
    notes += [{"patient_id": 0, "text": around("欧阳芷珊")} for _ in range(40)]
    corpus = bingli.build_corpus([write_jsonl(tmp_path / "a.jsonl", notes)], tmp_path / "corpus")
    assert cli("words", corpus, "--out", tmp_path / "words.txt").code == 0
    assert set(read_lexicons([tmp_path / "words.txt"])) == {"达格列净", "腘窝囊肿"}
    assert cli("words", corpus, "--out", tmp_path / "words.txt").refused("your edits")
