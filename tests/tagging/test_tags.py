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


def tag_names(tag_ids):
    return [TAGS.names[tag_id] for tag_id in tag_ids]


def test_of_two_spans_that_meet_inside_a_word_the_first_keeps_the_word():
    words = find_words("on 1508 h")
    assert tag_names(TAGS.encode([Span(0, 5, "A"), Span(5, 9, "B")], words)) == ["B-A", "I-A", "B-B"]


def test_a_span_continues_into_the_next_window():
    windows = [Units(offsets, offsets + 1) for offsets in (np.arange(0, 2), np.arange(2, 5))]
    first, second = TAGS.encode_windows([Span(1, 4, "A")], windows)
    assert tag_names(first) == ["O", "B-A"]
    assert tag_names(second) == ["I-A", "I-A", "O"]
