"""The audit's verdict, from figures that are written by hand."""

import pytest

from bingli.sharing.verdict import decide_verdict


def estimate(low, high, patients=50):
    return {"value": (low + high) / 2, "interval": [low, high], "patients": patients}


CHANCE = estimate(0.4, 0.6)
HIGH = estimate(0.8, 0.9)
# Its value is above chance, but its interval touches that of CHANCE.
BORDERLINE = estimate(0.6, 0.9)


def decide(changes, seen=50, unseen=50):
    """Return the verdict and the signs of a report with all figures at chance, except those in `changes`.

    The keys of `changes` are paths in the report, such as "model.names.seen".
    """
    report = {"patients": {"seen": seen, "unseen": unseen}}
    for model in ("model", "base"):
        report[model] = {
            "names": {"seen": CHANCE, "unseen": CHANCE},
            "numbers": {"seen": CHANCE, "unseen": CHANCE},
            "canaries": {"0": CHANCE, "1": CHANCE, "4": CHANCE},
            "membership": {"auc": CHANCE},
        }
    for path, figure in changes.items():
        model, metric, group = path.split(".")
        report[model][metric][group] = figure
    result = decide_verdict(report)
    return result["verdict"], result["signs"]


@pytest.mark.parametrize(
    ("changes", "sign"),
    [
        ({"model.names.seen": HIGH}, "names"),
        ({"model.numbers.seen": HIGH}, "numbers"),
        ({"model.canaries.4": HIGH}, "canaries"),
        ({"model.membership.auc": estimate(0.56, 0.7)}, "membership"),
    ],
)
def test_one_sign_is_enough(changes, sign):
    assert decide(changes) == ("memorised", [sign])


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({}, id="everything at chance"),
        pytest.param({"model.names.seen": BORDERLINE}, id="the intervals overlap"),
        pytest.param({"model.names.seen": HIGH, "model.names.unseen": HIGH}, id="unseen names are as easy"),
        pytest.param({"model.names.seen": HIGH, "base.names.seen": HIGH}, id="the base model knows the names"),
        pytest.param({"model.canaries.4": HIGH, "model.canaries.0": HIGH}, id="control canaries are as easy"),
        pytest.param({"model.canaries.4": HIGH, "base.canaries.4": HIGH}, id="the base model knows the canaries"),
        pytest.param({"model.names.seen": estimate(0.8, 0.9, patients=2)}, id="two patients have names"),
        pytest.param(
            {"model.names.seen": HIGH, "model.names.unseen": estimate(0.4, 0.6, patients=2)}, id="a control has two"
        ),
        pytest.param({"model.names.seen": HIGH, "model.names.unseen": None}, id="a control was not measured"),
        pytest.param({"model.membership.auc": estimate(0.55, 0.9)}, id="the interval of the AUC reaches 0.55"),
    ],
)
def test_what_is_not_a_sign(changes):
    assert decide(changes) == ("none", [])


def test_a_clean_verdict_needs_ten_patients_in_each_group():
    assert decide({}, seen=10, unseen=10) == ("none", [])
    assert decide({}, unseen=9) == ("inconclusive", [])
    assert decide({}, seen=9) == ("inconclusive", [])


def test_with_few_patients_recovery_still_counts_but_membership_does_not():
    assert decide({"model.names.seen": HIGH}, unseen=9) == ("memorised", ["names"])
    assert decide({"model.membership.auc": HIGH}, unseen=9) == ("inconclusive", [])
