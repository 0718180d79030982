"""Splitting notes into windows, and mapping characters to tokens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagging.models.characters import CnnTokenClassifier
from tagging.models.token_classifier import sliding_windows
from tagging.models.token_windows import make_token_windows
from tagging.models.words import WordTokenClassifier
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet, visible_positions
from tokenization.aligner import Aligner
from tokenization.vocabulary import load_patched_tokenizer


@pytest.fixture(scope="module")
def aligner(bert):
    return Aligner(load_patched_tokenizer(bert))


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


@pytest.mark.parametrize(("window_size", "context"), [(16, 4), (512, 64)])
@given(num_inputs=st.integers(1, 2000))
def test_each_input_is_tagged_once_with_context_on_both_sides(num_inputs, window_size, context):
    tagged = []
    for inputs, outputs in sliding_windows(num_inputs, window_size):
        tagged += range(outputs.start, outputs.stop)
        assert inputs.stop - inputs.start <= window_size
        assert inputs.start <= max(outputs.start - context, 0)
        assert inputs.stop >= min(outputs.stop + context, num_inputs)
    assert tagged == list(range(num_inputs))


def test_each_character_knows_its_token_and_its_place_in_it(aligner):
    # The tokens are 患, 2020 and 者. The tokenizer drops the private-use character.
    (window,) = windows_of("患\ue000 2020者", aligner, max_length=16)
    assert window.char_to_token.tolist() == [0, 0, 1, 1, 1, 1, 2]
    assert window.chars_before.tolist() == [0, 1, 0, 1, 2, 3, 0]
    assert window.chars_after.tolist() == [1, 0, 3, 2, 1, 0, 0]


def test_joined_windows_give_the_logits_of_one_long_window():
    # A filter sees two characters on each side, which is within a window's context.
    texts = ["患者 张三，复查CT。\n体温37.5℃。" * 4, "王芳", "血压正常，继续治疗。" * 3]
    settings = FinetuneSettings(kernel_size=5, hidden_size=8).resolved("cnn")
    model = CnnTokenClassifier.create(TagSet(("A",)), texts, settings)
    whole_outputs = model.read(texts)
    model.options["max_length"] = 12
    model.cpu_chunk_tokens = 30
    for whole, joined in zip(whole_outputs, model.read(texts), strict=True):
        np.testing.assert_array_equal(joined.units, whole.units)
        np.testing.assert_allclose(joined.logits, whole.logits, atol=1e-5)


def test_word_windows_tag_the_words_at_their_offsets():
    text = "Seen by Dr. Ann Lee at 8 on Monday,\nand then sent home with her son."
    settings = FinetuneSettings(max_length=8).resolved("word-bilstm")
    (windows,) = WordTokenClassifier.create(TagSet(("A",)), [text], settings).make_windows([text])
    assert len(windows) > 2
    for window in windows:
        words_at_offsets = [text[start:end] for start, end in zip(*window.units, strict=True)]
        assert [window.words[position] for position in window.output_positions] == words_at_offsets
