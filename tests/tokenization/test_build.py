"""The `tokenize` stage and the folder that it writes."""

import json

import numpy as np
import pytest
from transformers import AutoTokenizer

import bingli
from corpus.store import Corpus
from tests.support.files import write_jsonl
from tokenization.shards import TokenStore


@pytest.fixture
def tokenize(tmp_path, bert):
    """Return a function that builds a corpus from notes, tokenizes it, and returns the output folder."""

    def tokenize_notes(notes, **settings):
        corpus = bingli.build_corpus([write_jsonl(tmp_path / "notes.jsonl", notes)], tmp_path / "corpus")
        return bingli.tokenize_corpus(corpus, tmp_path / "tokens", bert, bingli.TokenizeSettings(**settings))

    return tokenize_notes


def read_pieces(folder):
    """Return the ids of every piece, and the word starts of every piece."""
    store = TokenStore(folder)
    return zip(*(store.piece(index) for index in range(len(store))), strict=True)


def test_the_shards_hold_every_token_of_the_corpus(corpus_folder, tokens):
    saved_tokenizer = AutoTokenizer.from_pretrained(tokens / "tokenizer")
    expected_ids = []
    for note in Corpus(corpus_folder):
        expected_ids += saved_tokenizer(note.text, add_special_tokens=False)["input_ids"]
    piece_ids, _ = read_pieces(tokens)
    assert np.concatenate(piece_ids).tolist() == expected_ids


def test_a_long_note_is_split_at_sentence_ends(tokenize, tokenizer):
    text = "".join(f"第{day}天体温37.5℃，患者无发热。" for day in range(60))
    piece_ids, _ = read_pieces(tokenize([text], max_length=64))
    assert len(piece_ids) > 10
    assert {ids[-1] for ids in piece_ids} == {tokenizer.convert_tokens_to_ids("。")}


def test_a_word_that_is_longer_than_a_piece_starts_again_in_every_piece(tokenize):
    _, word_starts = read_pieces(tokenize(["abcdefghijklmn"], max_length=8))
    # Two of the eight positions are left for [CLS] and [SEP].
    assert [starts.tolist() for starts in word_starts] == [[1, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0], [1, 0]]


def test_the_lexicon_sets_the_stored_word_starts_and_counts_as_an_input(tokenize, tmp_path):
    notes, lexicon = ["患者有高血压，行CT检查"], tmp_path / "terms.txt"
    lexicon.write_text("CT检查", encoding="utf-8")
    _, (word_starts,) = read_pieces(tokenize(notes, lexicon=[lexicon]))
    assert np.flatnonzero(word_starts).tolist() == [0, 2, 3, 6, 7, 8]  # 患者|有|高血压|，|行|CT检查

    lexicon.write_text("高血压", encoding="utf-8")
    with pytest.raises(bingli.UserError, match="the lexicon changed"):
        tokenize(notes, lexicon=[lexicon])


def test_the_notes_of_one_patient_share_a_group(tokenize):
    notes = [
        {"patient_id": "a", "text": "患者有高血压，行CT检查"},
        {"patient_id": "a", "text": "今日体温正常，无发热咳嗽"},
        {"patient_id": "b", "text": "术后恢复良好，准予出院"},
    ]
    first, second, third = TokenStore(tokenize(notes)).groups
    assert first == second != third


def test_frequent_missing_characters_are_added_and_the_rates_reported(tokenize):
    out = tokenize(["左腘CT，癃，10Ω", "右腘MRI，癃，5Ω，囧"], add_min_count=2)
    report = json.loads((out / "report.json").read_text())
    assert set(report["added"]) == {"腘", "癃", "ω", "##ω"}
    assert report["unknown"] == 1
    rates_before = {"chinese": 5 / 7, "latin": 1, "other": 2 / 7, "all": 9 / 16}
    assert report["unknown_rate"]["before"] == pytest.approx(rates_before)
    assert report["unknown_rate"]["after"]["chinese"] == pytest.approx(1 / 7)
    assert AutoTokenizer.from_pretrained(out / "tokenizer").tokenize("腘癃5Ω") == ["腘", "癃", "5", "##ω"]


def test_bad_input_is_refused_before_any_output(cli, tmp_path, corpus_folder, bert):
    command = ("tokenize", corpus_folder, "--out", tmp_path / "out", "--model")
    assert cli(*command, "nobody/no-such-model").refused("nobody/no-such-model", "hf download")
    assert cli(*command, tmp_path / "typo").refused("does not exist")
    assert cli(*command, bert, "--max-length", 9000).refused("at most 512")
    assert cli(*command, bert, "--lexicon", tmp_path / "terms.txt").refused("terms.txt")
    assert cli("tokenize", tmp_path, "--out", tmp_path / "out", "--model", bert).refused("bingli corpus")
    assert not (tmp_path / "out").exists()
