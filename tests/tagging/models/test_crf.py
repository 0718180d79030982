from itertools import product

import numpy as np
import pytest
import torch

from tagging.models.crf import Crf, best_tags, tag_probabilities
from tagging.tags import TagSet

TAGS = TagSet(("A", "B"))


def legal_paths(length):
    def is_legal(path):
        names = ["O", *(TAGS.names[tag] for tag in path)]
        return all(name[0] != "I" or names[index][2:] == name[2:] for index, name in enumerate(names[1:]))

    return torch.tensor(list(filter(is_legal, product(range(5), repeat=length))))


def path_scores(crf, logits, paths):
    total = logits[torch.arange(len(logits)), paths].sum(1)
    if crf:
        total = total + crf.opening[paths[:, 0]] + crf.closing[paths[:, -1]]
        total = total + crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    return total


def random_case(seed):
    torch.manual_seed(seed)
    crf = Crf(TAGS)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter, std=2)
    lengths = torch.randint(1, 6, (4,)).tolist()
    return crf, (3 * torch.randn(sum(lengths), 5)).requires_grad_(), lengths


@pytest.mark.parametrize("seed", range(10))
def test_the_likelihood_and_its_gradients_agree_with_brute_force(seed):
    crf, logits, lengths = random_case(seed)
    expected, gold = 0, []
    for own in logits.split(lengths):
        paths = legal_paths(len(own))
        chosen = torch.randint(len(paths), ())
        expected -= path_scores(crf, own, paths).log_softmax(0)[chosen]
        gold.append(paths[chosen])
    loss = crf.loss(logits, torch.cat(gold), lengths)
    torch.testing.assert_close(loss, expected)
    gradients = (torch.autograd.grad(each, [logits, *crf.parameters()]) for each in (loss, expected))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("has_crf", [True, False])
@pytest.mark.parametrize("seed", range(10))
@torch.no_grad()
def test_decoding_and_marginals_agree_with_brute_force(seed, has_crf):
    crf, logits, lengths = random_case(seed)
    crf, notes = crf if has_crf else None, [each.numpy() for each in logits.split([0, *lengths])]
    found, chances = best_tags(TAGS, crf, notes), tag_probabilities(TAGS, crf, notes)
    assert len(found[0]) == len(chances[0]) == 0
    for own, path, chance in zip(logits.split(lengths), found[1:], chances[1:], strict=True):
        paths = legal_paths(len(own))
        weights = path_scores(crf, own, paths).softmax(0)
        assert path.tolist() == paths[weights.argmax()].tolist()
        np.testing.assert_allclose(chance, (torch.eye(5)[paths] * weights[:, None, None]).sum(0), atol=1e-5)


def test_long_and_very_sure_sequences_stay_finite_and_legal():
    crf, logits = Crf(TAGS), 300 * torch.randn(3000, 5, generator=torch.Generator().manual_seed(0))
    assert crf.loss(logits, torch.zeros(3000, dtype=torch.long), [2000, 1000]).isfinite()
    for path in best_tags(TAGS, crf, [each.numpy() for each in logits.split([2000, 1000])]):
        assert TAGS.legal[[0, *path[:-1]], path].all()


def test_a_window_may_begin_inside_a_span():
    assert Crf(TAGS).loss(torch.zeros(3, 5), torch.tensor([2, 2, 0]), [3]).isfinite()
