from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.document import Span
from tagging.tags import TagSet, visible_positions, without_overlaps
from tagging.windows import cut_windows
from tokenization.aligner import Aligner
from tokenization.vocabulary import load_mended_tokenizer

TAGS = TagSet(("A", "B"))


@pytest.fixture(scope="module")
def aligner(bert):
    return Aligner(load_mended_tokenizer(bert))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6), st.sampled_from("AB"))))
def test_spans_survive_tagging(raw):
    spans = without_overlaps(Span(start, start + length, kind) for start, length, kind in raw)
    assert TAGS.decode(TAGS.encode(spans, np.arange(40)), np.arange(40)) == spans


@pytest.mark.parametrize("seed", range(20))
def test_decoding_finds_the_best_legal_sequence(seed):
    def is_legal(tags):
        names = ["O", *(TAGS.names[tag] for tag in tags)]
        return all(name[0] != "I" or names[index][2:] == name[2:] for index, name in enumerate(names[1:]))

    scores = np.random.default_rng(seed).normal(size=(4, 5))
    best = max(filter(is_legal, product(range(5), repeat=4)), key=lambda tags: scores[range(4), tags].sum())
    assert tuple(TAGS.best_legal(scores)) == best


@given(text=st.text("患者 \n\u200b\ue000\u0301a1Z𠮷한。", max_size=120), max_length=st.integers(8, 40))
def test_windows_decide_each_visible_character_once(aligner, text, max_length):
    text = f"{text}患"
    (tokens,) = aligner.align([text])
    windows = cut_windows(text, tokens, aligner, max_length)
    assert np.concatenate([window.positions for window in windows]).tolist() == visible_positions(text).tolist()
    for window in windows:
        assert len(window.ids) <= max_length and window.token.max() < len(window.wanted)
        assert window.wanted.min() > 0 and window.wanted.max() < len(window.ids) - 1
