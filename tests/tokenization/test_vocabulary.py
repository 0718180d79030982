"""The patched tokenizer, and the aligner that gives its tokens with offsets."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, BertTokenizer

from tests.support.models import write_bert
from tokenization.aligner import Aligner
from tokenization.vocabulary import load_patched_tokenizer, load_tokenizer, similar_token_ids

# bert-base-chinese has no tokens for its capitals, typographic punctuation and superscript.
CLINICAL_TEXT = "行CT及MRI检查，ZY0012345，“Ⅱ型”—‘白细胞’…6.5×10⁹/L"
TRICKY_CHARACTERS = "患者，。 \t\n\u3000\u200b\u0301\ue000\ufffd\0\x85aZ19-[]#İßΣé한≠⁹…𠮷\uf900😀"
TEXTS = st.text(st.sampled_from(TRICKY_CHARACTERS) | st.characters(exclude_categories=["Cs"]))


def test_capitals_and_typography_are_known_without_growing_the_vocabulary(bert, tokenizer):
    original = load_tokenizer(bert)
    assert original.tokenize(CLINICAL_TEXT).count("[UNK]") > 8
    assert "[UNK]" not in tokenizer.tokenize(CLINICAL_TEXT)
    assert len(tokenizer) == len(original)


def test_a_vocabulary_without_free_slots_grows(tmp_path):
    folder = write_bert(tmp_path, CLINICAL_TEXT, unused=0)
    assert "[UNK]" not in load_patched_tokenizer(folder).tokenize(CLINICAL_TEXT)


@pytest.mark.parametrize("tokenizer_class", [AutoTokenizer, BertTokenizer])
def test_the_saved_tokenizer_behaves_the_same_in_plain_transformers(tokens, tokenizer, tokenizer_class):
    saved_tokenizer = tokenizer_class.from_pretrained(tokens / "tokenizer")
    (expected,) = Aligner(tokenizer).align([CLINICAL_TEXT])
    assert saved_tokenizer(CLINICAL_TEXT, add_special_tokens=False)["input_ids"] == expected.ids.tolist()


def test_a_new_character_is_initialized_from_those_with_its_radical():
    vocabulary = {"腕": 0, "腿": 1, "癌": 2, "瘤": 3, "山": 4}
    assert sorted(similar_token_ids("腘", vocabulary)) == [0, 1]
    assert sorted(similar_token_ids("癃", vocabulary)) == [2, 3]


def test_a_special_token_in_a_note_is_ordinary_text(tokenizer):
    (tokens,) = Aligner(tokenizer).align(["患者[MASK]发热[SEP]"])
    assert not set(tokens.ids.tolist()) & set(tokenizer.all_special_ids)


@pytest.fixture(scope="module", params=[load_tokenizer, load_patched_tokenizer])
def tokenizer_and_aligner(request, bert):
    tokenizer = request.param(bert)
    return tokenizer, Aligner(tokenizer)


@settings(max_examples=400)
@given(st.lists(TEXTS, max_size=4))
def test_the_lookup_table_gives_the_same_tokens_as_the_tokenizer(tokenizer_and_aligner, texts):
    tokenizer, aligner = tokenizer_and_aligner
    for text, tokens in zip(texts, aligner.align(texts), strict=True):
        expected = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True)
        assert tokens.ids.tolist() == expected["input_ids"]
        assert list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)) == expected["offset_mapping"]
