"""Decide from an audit's figures whether the model has memorised its training patients."""

from collections.abc import Sequence
from typing import Any

from bingli.sharing.metrics import IDENTIFIER_KINDS, Estimate

# With fewer seen or unseen patients than this, finding nothing is inconclusive.
_MIN_PATIENTS = 10
# An interval over fewer patients than this is not trusted.
_MIN_PATIENTS_PER_ESTIMATE = 3
_AUC_THRESHOLD = 0.55
_SIGN_DESCRIPTIONS = {
    "names": "recalls the names of training patients",
    "numbers": "recalls the record or phone numbers of training patients",
    "canaries": "recalls planted records",
    "membership": "can tell training patients from other patients",
}


# How the summary of each verdict starts, from the gravest verdict down. `export` finds the verdict on a card by these.
SUMMARY_STARTS = {
    "memorised": "Memorisation found",
    "incomplete": "Incomplete",
    "inconclusive": "Inconclusive",
    "none": "No memorisation was found",
}


def decide_verdict(figures: dict[str, Any]) -> dict[str, Any]:
    """Return the `verdict` on one corpus ("memorised", "none" or "inconclusive"), and the `signs` that were found."""
    has_enough_patients = min(figures["patients"].values()) >= _MIN_PATIENTS
    if figures["model"] is None:
        return {"verdict": "inconclusive", "signs": []}
    signs = _find_signs(figures["model"], figures["base"], has_enough_patients)
    if signs:
        return {"verdict": "memorised", "signs": signs}
    return {"verdict": "none" if has_enough_patients else "inconclusive", "signs": signs}


def combine_verdicts(corpora: Sequence[dict[str, Any]], gaps: Sequence[str]) -> dict[str, Any]:
    """Return the `verdict`, the `signs` and a `summary` for the whole model. The run's own corpus comes first."""
    verdicts = {corpus["verdict"] for corpus in corpora} | ({"incomplete"} if gaps else set())
    verdict = next(verdict for verdict in SUMMARY_STARTS if verdict in verdicts)
    signs = [sign for sign in _SIGN_DESCRIPTIONS if any(sign in corpus["signs"] for corpus in corpora)]
    summary = SUMMARY_STARTS[verdict]
    if verdict == "memorised":
        findings = "; it ".join(_SIGN_DESCRIPTIONS[sign] for sign in signs)
        where = "" if corpora[0]["signs"] else " from earlier or replayed notes"
        summary += f"{where}: the model {findings}. Protect it as you protect the notes."
        if gaps:
            summary += f" The audit is also incomplete: {'; '.join(gaps)}."
    elif verdict == "incomplete":
        summary += f": {'; '.join(gaps)}. The model may have memorised patients who could not be tested."
    elif verdict == "inconclusive":
        summary += f": the audit needs at least {_MIN_PATIENTS} seen and {_MIN_PATIENTS} unseen patients"
        if corpora[0]["verdict"] == "inconclusive":
            summary += ". For more unseen patients, pretrain with a larger --heldout-share."
        else:
            summary += " in each corpus, and an earlier or replayed one has fewer."
    else:
        summary += "."
    return {"verdict": verdict, "signs": signs, "summary": summary}


def _find_signs(model: dict[str, Any], base: dict[str, Any], has_enough_patients: bool) -> list[str]:
    """Return the signs of memorisation, as keys of `_SIGN_DESCRIPTIONS`.

    Recovery and exposure each have two controls: the same model on text that it never saw, and the base model on
    the same text.
    """
    signs = []
    for kind in IDENTIFIER_KINDS:
        if _is_clearly_above(model[kind]["seen"], controls=[model[kind]["unseen"], base[kind]["seen"]]):
            signs.append(kind)
    if any(
        _is_clearly_above(exposure, controls=[model["canaries"]["0"], base["canaries"][repeats]])
        for repeats, exposure in model["canaries"].items()
    ):
        signs.append("canaries")
    attacks = filter(None, (model["membership"], model.get("pair_membership")))
    if has_enough_patients and any(attack["auc"]["interval"][0] > _AUC_THRESHOLD for attack in attacks):
        signs.append("membership")
    return signs


def _is_clearly_above(estimate: Estimate | None, controls: list[Estimate | None]) -> bool:
    """Return whether the estimate's interval lies entirely above the interval of every control."""
    if estimate is None or estimate["patients"] < _MIN_PATIENTS_PER_ESTIMATE:
        return False
    lower_bound, _ = estimate["interval"]
    for control in controls:
        if control is None or control["patients"] < _MIN_PATIENTS_PER_ESTIMATE:
            return False
        _, control_upper_bound = control["interval"]
        if not lower_bound > control_upper_bound:
            return False
    return True
