"""How the transformer tagger is built from an encoder, and how it uses its CRF and its inner head."""

import numpy as np
import pytest
import torch

from corpus.document import Span
from tagging.models.token_classifier import Example
from tagging.models.transformer import TransformerTokenClassifier
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet
from tokenization.hub import find_model


def new_model(folder, types=("A",), **settings):
    torch.manual_seed(0)
    return TransformerTokenClassifier.create(TagSet(types), find_model(folder), FinetuneSettings(**settings)).eval()


def set_token_logits(model, logits):
    """Make the classifier give every token the same logits for O, B-A and I-A."""
    model.model.classifier.weight.data.zero_()
    model.model.classifier.bias.data = torch.tensor(logits)


def test_an_untrained_inner_head_continues_the_tag_of_its_token(bert):
    model = new_model(bert)
    set_token_logits(model, [0.0, 9.0, 0.0])
    assert model.find(["2020患"]) == [[Span(0, 4, "A"), Span(4, 5, "A")]]


@pytest.mark.parametrize(("has_crf", "num_sequences"), [(False, 3**2), (True, 5)])
def test_the_loss_of_uniform_logits_counts_the_possible_sequences(bert, has_crf, num_sequences):
    # With a CRF, only five pairs of tags are valid: O O, O B, B O, B B and B I.
    model = new_model(bert, crf=has_crf)
    set_token_logits(model, [0.0, 0.0, 0.0])
    ((window,),) = model.make_windows(["患者"])
    (loss,) = model([Example(window, np.array([1, 2]))] * 3)
    assert loss.item() == pytest.approx(3 * np.log(num_sequences))


def test_prediction_uses_the_transitions_of_the_crf(bert):
    model = new_model(bert, crf=True)
    set_token_logits(model, [1.0, 0.0, 0.0])
    assert model.find(["患者"]) == [[]]
    model.crf.transitions.data[1, 2] = 9
    assert model.find(["患者"]) == [[Span(0, 2, "A")]]


def test_freeze_covers_the_embeddings_and_the_first_layers(bert):
    model = new_model(bert, freeze=1)
    encoder = model.model.bert
    expected = {*encoder.embeddings.parameters(), *encoder.encoder.layer[0].parameters()}
    assert {parameter for parameter in model.parameters() if not parameter.requires_grad} == expected


@pytest.mark.parametrize(("types", "is_kept"), [(("A",), True), (("B",), False)])
def test_a_tagger_keeps_its_heads_only_for_the_same_tags(tmp_path, bert, types, is_kept):
    earlier = new_model(bert)
    set_token_logits(earlier, [1.0, 2.0, 3.0])
    earlier.inner.correction.bias.data.fill_(1)
    earlier.save(tmp_path)

    model = new_model(tmp_path, types)

    assert torch.equal(model.model.classifier.bias, earlier.model.classifier.bias) == is_kept
    assert torch.equal(model.inner.correction.bias, earlier.inner.correction.bias) == is_kept
