"""Confidence intervals and significance tests, checked against known distributions."""

import numpy as np
import pytest
from scipy import stats

from corpus.document import Document, Span
from tagging.scores.intervals import BootstrapScores, compare_systems, comparison_verdict, holm_adjust, ratio_interval

# The gold spans of every note.
SPANS = tuple(Span(start, start + 1, "A") for start in range(5))


def make_notes(num_patients, notes_per_patient=1):
    return [
        Document("", "abcde", metadata={"patient_id": str(patient)}, spans=SPANS)
        for patient in range(num_patients)
        for _ in range(notes_per_patient)
    ]


def simulate_system(rng, notes, recall, num_seeds=3, seed_spread=0.05):
    predictions_by_seed = []
    for seed_recall in recall + seed_spread * rng.normal(size=num_seeds):
        predictions_by_seed.append([[span for span in SPANS if rng.random() < seed_recall] for _ in notes])
    return BootstrapScores.from_predictions(notes, predictions_by_seed)


def system_that_finds(notes, *num_spans_by_seed):
    """Each seed finds this many spans in every note, so only the seeds vary and the patients do not."""
    return BootstrapScores.from_predictions(
        notes, [[SPANS[:num_spans]] * len(notes) for num_spans in num_spans_by_seed]
    )


def system_right_on(notes, patients):
    """It has one seed, which finds all the spans of these patients and none of the others."""
    return BootstrapScores.from_predictions(
        notes, [[SPANS if int(note.patient_id) in patients else () for note in notes]]
    )


def test_equal_systems_are_rarely_called_different_and_unequal_ones_are():
    rng, notes = np.random.default_rng(0), make_notes(40)

    def count_significant(other_recall, num_trials):
        comparisons = [
            compare_systems(simulate_system(rng, notes, 0.8), simulate_system(rng, notes, other_recall))
            for _ in range(num_trials)
        ]
        return sum(comparison["p_bootstrap"] < 0.05 for comparison in comparisons)

    assert count_significant(other_recall=0.8, num_trials=40) <= 2
    assert count_significant(other_recall=0.3, num_trials=10) >= 9


def test_more_notes_of_the_same_patients_do_not_narrow_the_interval():
    def interval(notes):
        return system_right_on(notes, range(1, 100, 2)).interval("f1")

    few = interval(make_notes(10))
    many = interval(make_notes(100))
    assert interval(make_notes(10, notes_per_patient=10)) == few
    assert few[0] < many[0] < 2 / 3 < many[1] < few[1]


def test_the_interval_over_patients_is_the_binomial_one():
    system = system_right_on(make_notes(400), range(200))
    expected = np.array(stats.binom.interval(0.95, 400, 0.5)) / 400
    assert system.interval("char_recall") == pytest.approx(expected, abs=0.003)


def test_the_interval_over_seeds_is_students():
    num_found = (2, 3, 3, 3, 4)
    recalls = np.array(num_found) / len(SPANS)
    expected = stats.t.interval(0.95, df=4, loc=recalls.mean(), scale=stats.sem(recalls))
    assert system_that_finds(make_notes(5), *num_found).interval("char_recall") == pytest.approx(expected, abs=0.007)


def test_an_interval_stays_between_0_and_1():
    assert system_that_finds(make_notes(5), 1, 5).interval("f1") == [0, 1]


def test_one_patient_gives_no_interval():
    notes = make_notes(1, notes_per_patient=20)
    reference, candidate = system_that_finds(notes, 1), system_that_finds(notes, 5)
    assert candidate.intervals() == {"f1": None, "char_recall": None}
    comparison = compare_systems(reference, candidate)
    assert (comparison["interval"], comparison["p_bootstrap"]) == (None, 1)


def test_a_handful_of_patients_proves_nothing():
    notes = make_notes(3)
    comparison = compare_systems(system_that_finds(notes, 2), system_that_finds(notes, 5))
    assert comparison["p_bootstrap"] == 0.25
    assert (comparison["gained"], comparison["lost"]) == (9, 0)
    assert comparison["p_mcnemar"] == pytest.approx(2 * 0.5**9)


def test_the_bootstrap_is_paired_by_patient_and_two_sided():
    notes = make_notes(40)
    reference, candidate = system_right_on(notes, range(20)), system_right_on(notes, range(23))
    # The two differ only in resamples that hold one of those three patients.
    chance_of_no_difference = (37 / 40) ** 40
    assert compare_systems(reference, candidate)["p_bootstrap"] == pytest.approx(2 * chance_of_no_difference, abs=0.01)


def test_seeds_are_paired_only_when_their_numbers_match():
    notes = make_notes(20)
    system = system_that_finds(notes, 2, 3, 4)
    assert compare_systems(system, system)["interval"] == [0, 0]
    # The reference's seeds vary, so one better seed is not yet a clear difference.
    assert compare_systems(system, system_that_finds(notes, 4))["p_bootstrap"] > 0.05


def test_mcnemar_counts_a_span_as_found_when_most_seeds_find_it():
    notes = make_notes(1)
    assert system_that_finds(notes, 1, 2, 3, 4).is_found.tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("difference", "p_value", "expected"),
    [(0.1, 0.049, "better"), (-0.1, 0.049, "worse"), (0.1, 0.05, "no clear difference")],
)
def test_the_verdict_of_a_comparison(difference, p_value, expected):
    assert comparison_verdict(difference, p_value) == expected


def test_holms_adjustment():
    assert holm_adjust([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert holm_adjust([0.6, 0.7]) == [1, 1]


def test_a_ratios_interval_resamples_whole_groups():
    # 100 groups of 4 items. Every item of an odd group is a hit.
    groups = np.repeat(np.arange(100), 4)
    hits_and_totals = np.column_stack([groups % 2, np.ones(400)])
    expected = np.array(stats.binom.interval(0.95, 100, 0.5)) / 100
    assert ratio_interval(hits_and_totals, groups) == pytest.approx(expected, abs=0.011)
