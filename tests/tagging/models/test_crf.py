"""The CRF and constrained decoding, checked by enumerating every valid tag sequence."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from tagging.models.crf import Crf, decode_tags, tag_probabilities
from tagging.tags import TagSet

TAGS = TagSet(("A", "B"))
NUM_TAGS = len(TAGS.names)


def is_valid(path):
    names = ["O", *(TAGS.names[tag_id] for tag_id in path)]
    return all(previous[2:] == name[2:] for previous, name in pairwise(names) if name.startswith("I-"))


def valid_paths(length):
    """Return every valid sequence of tag ids, as (paths, length)."""
    return torch.tensor([path for path in product(range(NUM_TAGS), repeat=length) if is_valid(path)])


def path_scores(crf, logits, paths):
    scores = logits[torch.arange(len(logits)), paths].sum(1)
    if crf:
        scores = scores + crf.opening[paths[:, 0]] + crf.closing[paths[:, -1]]
        scores = scores + crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    return scores


def random_case(seed):
    """Return a CRF with random weights, and the packed logits and the lengths of four short sequences."""
    torch.manual_seed(seed)
    crf = Crf(TAGS)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter, std=2)
    lengths = torch.randint(1, 6, (4,)).tolist()
    logits = 3 * torch.randn(sum(lengths), NUM_TAGS)
    return crf, logits.requires_grad_(), lengths


@pytest.mark.parametrize("seed", range(10))
def test_the_likelihood_and_its_gradients_agree_with_brute_force(seed):
    crf, logits, lengths = random_case(seed)
    expected_loss = 0
    gold_paths = []
    for sequence_logits in logits.split(lengths):
        paths = valid_paths(len(sequence_logits))
        gold_index = torch.randint(len(paths), ())
        expected_loss -= path_scores(crf, sequence_logits, paths).log_softmax(0)[gold_index]
        gold_paths.append(paths[gold_index])

    loss = crf.loss(logits, torch.cat(gold_paths), lengths)

    torch.testing.assert_close(loss, expected_loss)
    inputs = [logits, *crf.parameters()]
    gradients = torch.autograd.grad(loss, inputs)
    expected_gradients = torch.autograd.grad(expected_loss, inputs)
    torch.testing.assert_close(gradients, expected_gradients, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("has_crf", [True, False])
@pytest.mark.parametrize("seed", range(10))
@torch.no_grad()
def test_decoding_and_marginals_agree_with_brute_force(seed, has_crf):
    crf, logits, lengths = random_case(seed)
    if not has_crf:
        crf = None
    logits_by_note = [note_logits.numpy() for note_logits in logits.split([0, *lengths])]  # The first note is empty.

    empty_path, *best_paths = decode_tags(TAGS, crf, logits_by_note)
    empty_marginals, *marginals_by_note = tag_probabilities(TAGS, crf, logits_by_note)

    assert len(empty_path) == len(empty_marginals) == 0
    for note_logits, best_path, marginals in zip(logits.split(lengths), best_paths, marginals_by_note, strict=True):
        paths = valid_paths(len(note_logits))
        probabilities = path_scores(crf, note_logits, paths).softmax(0)
        assert best_path.tolist() == paths[probabilities.argmax()].tolist()
        one_hot_paths = torch.eye(NUM_TAGS)[paths]  # (paths, units, tags)
        np.testing.assert_allclose(marginals, (one_hot_paths * probabilities[:, None, None]).sum(0), atol=1e-5)


def test_long_sequences_with_extreme_logits_stay_finite_and_valid():
    crf = Crf(TAGS)
    lengths = [2000, 1000]
    logits = 300 * torch.randn(sum(lengths), NUM_TAGS, generator=torch.Generator().manual_seed(0))
    assert crf.loss(logits, torch.zeros(sum(lengths), dtype=torch.long), lengths).isfinite()
    for path in decode_tags(TAGS, crf, [note_logits.numpy() for note_logits in logits.split(lengths)]):
        assert is_valid(path)


def test_a_window_may_begin_inside_a_span():
    tag_ids = torch.tensor([TAGS.names.index(name) for name in ("I-A", "I-A", "O")])
    assert Crf(TAGS).loss(torch.zeros(3, NUM_TAGS), tag_ids, [3]).isfinite()
