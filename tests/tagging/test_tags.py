import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.document import Span, without_overlaps
from tagging.models.token_windows import cut_windows
from tagging.tags import TagSet, Units, find_words, visible_positions
from tokenization.aligner import Aligner
from tokenization.vocabulary import load_mended_tokenizer

TAGS = TagSet(("A", "B"))


@pytest.fixture(scope="module")
def aligner(bert):
    return Aligner(load_mended_tokenizer(bert))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6), st.sampled_from("AB"))))
def test_spans_survive_tagging(raw):
    spans = without_overlaps(Span(start, start + length, kind) for start, length, kind in raw)
    units = Units(np.arange(40), np.arange(1, 41))
    assert TAGS.decode(TAGS.encode(spans, units), units) == spans


def test_words_are_runs_of_letters_or_digits():
    text = "Dr. Gómez-RuizEmail: a1@x 患者\u200b52años McB"
    words = "Dr . Gómez - Ruiz Email : a 1 @ x 患 者 52 años Mc B"
    assert [text[start:end] for start, end in zip(*find_words(text), strict=True)] == words.split()


@given(text=st.text("患者 \n\u200b\ue000\u0301a1Z𠮷한。", max_size=120), max_length=st.integers(8, 40))
def test_windows_decide_each_visible_character_once(aligner, text, max_length):
    text = f"{text}患"
    (tokens,) = aligner.align([text])
    windows = cut_windows(text, tokens, aligner, max_length)
    assert np.concatenate([window.units.starts for window in windows]).tolist() == visible_positions(text).tolist()
    for window in windows:
        assert len(window.ids) <= max_length and window.token.max() < len(window.output_positions)
        assert window.output_positions.min() > 0 and window.output_positions.max() < len(window.ids) - 1
