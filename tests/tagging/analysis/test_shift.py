"""The two measures of domain shift."""

import numpy as np
import pytest

from tagging.analysis.shift import average_cosine_similarity, far95


def test_acs_uses_the_nearest_training_note():
    train, test = np.eye(2), np.array([[3, 0], [1, 1]])
    assert average_cosine_similarity(train, test) == pytest.approx((1 + 0.5**0.5) / 2)


def test_acs_is_a_mean_over_the_test_notes():
    assert average_cosine_similarity(train=np.eye(2), test=np.array([[3, 0]])) == 1


@pytest.mark.parametrize(("shift", "expected"), [(0, 0.96), (60, 0.36), (100, 0)])
def test_far95_falls_as_the_test_set_gets_more_uncertain(shift, expected):
    dev_uncertainty = np.arange(100.0)
    assert far95(dev_uncertainty, dev_uncertainty + shift) == expected
