"""Splitting notes into windows, and mapping characters to tokens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagging.models.token_windows import make_token_windows
from tagging.tags import visible_positions
from tokenization.aligner import Aligner
from tokenization.vocabulary import load_mended_tokenizer


@pytest.fixture(scope="module")
def aligner(bert):
    return Aligner(load_mended_tokenizer(bert))


def windows_of(text, aligner, max_length):
    (tokens,) = aligner.align([text])
    return make_token_windows(text, tokens, aligner, max_length)


@given(text=st.text("患者 \n\u200b\ue000\u0301a1Z𠮷한。", max_size=120), max_length=st.integers(8, 40))
def test_windows_tag_each_visible_character_once(aligner, text, max_length):
    text = f"{text}患"
    windows = windows_of(text, aligner, max_length)
    tagged_offsets = np.concatenate([window.units.starts for window in windows])
    assert tagged_offsets.tolist() == visible_positions(text).tolist()
    for window in windows:
        assert len(window.ids) <= max_length
        assert window.char_to_token.max() < len(window.output_positions)
        # [CLS] and [SEP] are never tagged.
        assert window.output_positions.min() > 0
        assert window.output_positions.max() < len(window.ids) - 1
