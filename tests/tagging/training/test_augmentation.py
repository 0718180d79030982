"""Mention substitution and text smoothing."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch

import bingli
from corpus.document import Document, Span
from corpus.synthetic.notes import Hospital
from tagging.models.token_classifier import Example
from tagging.models.token_windows import TokenMixture
from tagging.models.transformer import TransformerTokenClassifier
from tagging.tags import TagSet
from tagging.training.smoothing import TextSmoother
from tagging.training.substitution import substitute_mentions
from tests.support.labelled import FILLER
from tests.support.models import write_other
from tokenization.hub import find_model


def text_between_spans(note):
    starts = [0, *(span.end for span in note.spans)]
    ends = [*(span.start for span in note.spans), len(note.text)]
    return [note.text[start:end] for start, end in zip(starts, ends, strict=True)]


def mentions(note):
    return [note.text[span.start : span.end] for span in note.spans]


def mask_numbers(text):
    return re.sub(r"\d+", "0", text)


@pytest.mark.parametrize("hospital", ["lakeside", "harbour"])
def test_substitution_changes_only_the_mentions(hospital):
    notes = list(Hospital(hospital, 0).notes(5))
    substituted = substitute_mentions(notes, share=1, seed=0)
    assert substituted == substitute_mentions(notes, share=1, seed=0)
    assert substituted != substitute_mentions(notes, share=1, seed=1)

    is_changed = []
    for before, after in zip(notes, substituted, strict=True):
        assert text_between_spans(before) == text_between_spans(after)
        for span, old, new in zip(after.spans, mentions(before), mentions(after), strict=True):
            is_changed.append(old != new)
            if span.type in ("DATE", "AGE"):
                assert mask_numbers(old) == mask_numbers(new)
    assert np.mean(is_changed) > 0.9


def test_a_type_that_is_not_phi_is_swapped_among_the_notes():
    diseases = ["flu", "gout"] * 9
    notes = [Document(name, f"has {name}", spans=(Span(4, 4 + len(name), "disease"),)) for name in diseases]
    swapped = [mentions(note)[0] for note in substitute_mentions(notes, share=1, seed=0)]
    assert set(swapped) == {"flu", "gout"}
    assert swapped != diseases


@pytest.mark.parametrize("architecture", ["bert", "modernbert", "electra"])
def test_smoothing_mixes_the_inputs_of_only_the_chosen_windows(tmp_path, bert, architecture):
    folder = bert if architecture == "bert" else write_other(tmp_path, architecture, " ".join(FILLER))
    base_model = find_model(folder)
    settings = bingli.FinetuneSettings(layers=1)
    model = TransformerTokenClassifier.create(TagSet(("A",)), base_model, settings).eval()
    (chosen,), (other,) = model.make_windows(FILLER[:2])
    examples = [Example(chosen, None), Example(other, None)]
    smoothed = [example.window for example in TextSmoother(base_model, model, settings).smooth(examples, [True, False])]

    ids, weights = smoothed[0].mixture
    assert (ids[:, 0] == chosen.ids).all()
    assert np.allclose(weights.sum(axis=1), 1)
    assert np.allclose(weights[1:-1, 0], 0.1)

    plain_logits, _ = model.forward_windows([chosen, other])
    smoothed_logits, _ = model.forward_windows(smoothed)
    num_chosen = len(chosen.units.starts)
    assert not torch.allclose(smoothed_logits[:num_chosen], plain_logits[:num_chosen], atol=1e-3)
    torch.testing.assert_close(smoothed_logits[num_chosen:], plain_logits[num_chosen:])

    all_on_original = np.zeros_like(weights)
    all_on_original[:, 0] = 1
    unmixed_logits, _ = model.forward_windows([replace(chosen, mixture=TokenMixture(ids, all_on_original)), other])
    torch.testing.assert_close(unmixed_logits, plain_logits)
