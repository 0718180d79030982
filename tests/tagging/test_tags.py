"""Converting between spans and BIO tags."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpus.document import Span, without_overlaps
from tagging.tags import TagSet, Units, find_words

TAGS = TagSet(("A", "B"))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6), st.sampled_from("AB"))))
def test_spans_survive_encoding_and_decoding(drawn_spans):
    spans = without_overlaps(Span(start, start + length, entity_type) for start, length, entity_type in drawn_spans)
    characters = Units(np.arange(40), np.arange(1, 41))
    assert TAGS.decode(TAGS.encode(spans, characters), characters) == spans


def test_words_are_runs_of_letters_or_digits():
    text = "Dr. Gómez-RuizEmail: a1@x 患者\u200b52años McB"
    expected = "Dr . Gómez - Ruiz Email : a 1 @ x 患 者 52 años Mc B"
    starts, ends = find_words(text)
    assert [text[start:end] for start, end in zip(starts, ends, strict=True)] == expected.split()
