"""Splitting a long document into pieces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenization.aligner import Aligner, Tokens
from tokenization.pieces import find_piece_ends


@given(text=st.text("患者高血压。，\n a1.", max_size=200), max_tokens=st.integers(2, 30))
def test_pieces_fit_and_cover_every_token(tokenizer, text, max_tokens):
    (tokens,) = Aligner(tokenizer).align([text])
    every_token_is_a_word = np.ones(len(tokens), dtype=bool)
    boundaries = [0, *find_piece_ends(text, tokens, every_token_is_a_word, max_tokens)]
    assert all(0 < length <= max_tokens for length in np.diff(boundaries))
    assert boundaries[-1] == len(tokens)


@pytest.mark.parametrize(
    ("words", "first_piece"),
    [
        ("发热 。 咳 ， 咳痰 三天", "发热。"),
        ("热 。 咳嗽 痰 。 三天", "热。咳嗽痰。"),
        ("发热 ， 咳嗽 咳痰 三天", "发热，"),
        ("患者 曾有 高血压 病史", "患者曾有"),
        ("患者 甲，乙丙丁 病史", "患者"),
        ("冠状动脉粥样硬化", "冠状动脉粥样"),
    ],
    ids=["sentence", "last sentence that fits", "clause", "word", "comma inside a word", "inside a word"],
)
def test_a_piece_ends_at_the_best_boundary_that_fits(words, first_piece):
    text = words.replace(" ", "")
    offsets = np.arange(len(text))
    one_token_per_character = Tokens(ids=offsets, starts=offsets, ends=offsets + 1)
    word_starts = np.array([index == 0 for word in words.split() for index in range(len(word))])
    piece_ends = find_piece_ends(text, one_token_per_character, word_starts, max_tokens=6)
    assert text[: piece_ends[0]] == first_piece
