"""Draw the conclusion of a run from its results: what the checkpoint is worth, and what to try next."""

from dataclasses import dataclass, field
from typing import Any, Literal

from bingli.pipeline.comparison import checkpoint_names, share_name
from bingli.pipeline.recipe import WITH_WORD2VEC, Recipe
from tagging.benchmark.formatting import Results, format_percent

Trend = Literal["falling", "flat", "rising", "unknown"]

# A smaller change in the held-out loss, as a share of it, counts as none.
_MIN_LOSS_CHANGE = 0.01
_ENOUGH_SEEDS = 5


@dataclass(frozen=True)
class Sentence:
    """A key of the files in `messages/`, and the values for its placeholders."""

    key: str
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Conclusion:
    """The sentences at the top of the report."""

    verdicts: list[Sentence]
    findings: list[Sentence]
    advice: list[Sentence]


def draw_conclusion(recipe: Recipe, results: dict[str, Any], benchmark: Results | None) -> Conclusion:
    """Return the conclusion for the `results` of a run and of its benchmark."""
    curve = results["heldout_curve"]
    comparisons = main_comparisons(recipe, benchmark) if benchmark else []
    verdicts = [_describe_comparison("adapted", comparison) for comparison in comparisons]
    if not comparisons:
        verdicts.append(Sentence("not_scored"))
    if any(map(_is_clear_only_before_correction, comparisons)):
        verdicts.append(Sentence("corrected"))
    if comparisons and _count_seeds(recipe, benchmark) == 1:
        verdicts.append(Sentence("one_seed"))

    findings = _describe_losses(curve)
    if benchmark:
        findings += _describe_snapshots(recipe, benchmark)
        findings += _describe_label_budgets(recipe, benchmark)
    findings += _describe_corpus_shares(recipe, results, benchmark)
    if benchmark and (word2vec := comparisons_of(benchmark, WITH_WORD2VEC)):
        findings.append(_describe_comparison("word2vec", word2vec[0]))
    return Conclusion(verdicts, findings, _advise(recipe, benchmark, comparisons, loss_trend(curve)))


def main_comparisons(recipe: Recipe, benchmark: Results) -> list[dict[str, Any]]:
    """Return the comparison of the adapted checkpoint with the base on each test set, with all the labels."""
    _, adapted = checkpoint_names(recipe)
    return comparisons_of(benchmark, adapted)


def comparisons_of(benchmark: Results, model: str) -> list[dict[str, Any]]:
    """Return the comparisons of a model's first row with its reference, one for each test set."""
    label = next((row["label"] for row in benchmark["rows"] if row["model"] == model), None)
    return [comparison for comparison in benchmark["comparisons"] if comparison["row"] == label]


def loss_trend(curve: list[dict[str, Any]]) -> Trend:
    """Return how the held-out loss moved near the end of training."""
    _, *later_points = curve
    if len(later_points) < 2:
        return "unknown"
    final_loss = curve[-1]["loss"]
    if final_loss > (1 + _MIN_LOSS_CHANGE) * min(point["loss"] for point in later_points):
        return "rising"
    return "falling" if final_loss < (1 - _MIN_LOSS_CHANGE) * _late_point(curve)["loss"] else "flat"


def _late_point(curve: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the evaluation nearest to two thirds of the run. Nearer the end, a decaying rate flattens any curve."""
    return min(curve[1:-1], key=lambda point: abs(point["step"] - 2 / 3 * curve[-1]["step"]))


def _describe_losses(curve: list[dict[str, Any]]) -> list[Sentence]:
    first, last = curve[0], curve[-1]
    trend = loss_trend(curve)
    values = {"before": first["loss"], "after": last["loss"], "steps": last["step"]}
    if trend != "unknown":
        point = min(curve[1:], key=lambda point: point["loss"]) if trend == "rising" else _late_point(curve)
        values |= {"step": point["step"], "loss": point["loss"]}
    sentences = [Sentence(f"loss_{trend}", values)]
    for text in ("replay", "general"):
        key = f"{text}_loss"
        if key in first and key in last:
            outcome = "forgotten" if last[key] > (1 + _MIN_LOSS_CHANGE) * first[key] else "kept"
            sentences.append(Sentence(f"{text}_{outcome}", {"before": first[key], "after": last[key]}))
    return sentences


def _describe_comparison(subject: str, comparison: dict[str, Any], **values: Any) -> Sentence:
    verdict = comparison["verdict"].replace("no clear difference", "unclear")
    values |= {"test": comparison["test"], "gain": _describe_gain(comparison)}
    return Sentence(f"{subject}_{verdict}", values)


def _describe_gain(comparison: dict[str, Any]) -> Sentence:
    difference = format_percent(comparison["difference"], signed=True)
    if comparison["interval"] is None:
        return Sentence("gain_without_interval", {"difference": difference})
    low, high = (format_percent(bound, signed=True) for bound in comparison["interval"])
    return Sentence("gain", {"difference": difference, "low": low, "high": high})


def _is_clear_only_before_correction(comparison: dict[str, Any]) -> bool:
    low, high = comparison["interval"] or (0, 0)
    return comparison["verdict"] == "no clear difference" and (low > 0 or high < 0)


def _describe_snapshots(recipe: Recipe, benchmark: Results) -> list[Sentence]:
    _, adapted = checkpoint_names(recipe)
    curve = next((curve for curve in benchmark["snapshots"] if curve["model"] == adapted), None)
    if curve is None:
        return []
    final = curve["points"][-1]
    best = next(point for point in curve["points"] if point["row"] == curve["best"])
    values = {"step": best["step"], "best": format_percent(best["dev_f1"]), "final": format_percent(final["dev_f1"])}
    return [Sentence("snapshot_final" if best is final else "snapshot_earlier", values)]


def _describe_label_budgets(recipe: Recipe, benchmark: Results) -> list[Sentence]:
    """Describe the gain at the smallest label budget, on the first test set."""
    _, adapted = checkpoint_names(recipe)
    series = next(row["series"] for row in benchmark["rows"] if row["model"] == adapted)
    labels = [row["label"] for row in benchmark["rows"] if row["series"] == series]
    saving = next((saving for saving in benchmark["labels_saved"] if saving["row"] == labels[-1]), None)
    if saving is None:
        return []
    comparison = next(comparison for comparison in benchmark["comparisons"] if comparison["row"] == saving["row"])
    sentences = [_describe_comparison("budget", comparison, notes=round(saving["notes"]))]
    if saving["verdict"] == "better":
        saved = saving["notes_saved"]
        sentences.append(Sentence("saves_all") if saved is None else Sentence("saves", {"saved": round(saved)}))
    return sentences


def _describe_corpus_shares(recipe: Recipe, results: dict[str, Any], benchmark: Results | None) -> list[Sentence]:
    """Compare the whole corpus with the largest share of it, by the held-out loss and by F1 on the first test set."""
    if not recipe.corpus_shares:
        return []
    *_, share, whole = results["corpus_shares"]
    helps = whole["loss"] < (1 - _MIN_LOSS_CHANGE) * share["loss"]
    values = {"share": f"{100 * share['share']:g}", "part": share["loss"], "whole": whole["loss"]}
    sentences = [Sentence("more_text_helps" if helps else "more_text_no_help", values)]
    if benchmark and (comparisons := comparisons_of(benchmark, share_name(share["share"]))):
        sentences.append(_describe_comparison("share", comparisons[0], share=values["share"]))
    return sentences


def _count_seeds(recipe: Recipe, benchmark: Results | None) -> int:
    _, adapted = checkpoint_names(recipe)
    return next(len(row["cells"]) for row in benchmark["rows"] if row["model"] == adapted) if benchmark else 0


def _advise(
    recipe: Recipe, benchmark: Results | None, comparisons: list[dict[str, Any]], trend: Trend
) -> list[Sentence]:
    verdicts = {comparison["verdict"] for comparison in comparisons}
    keys = []
    if not recipe.has_test_sets:
        keys.append("add_labels")
    if "worse" in verdicts or trend == "rising":
        keys.append("train_less")
    elif trend == "falling":
        keys.append("extend" if recipe.pretrain.schedule == "wsd" else "train_longer")
    elif trend == "unknown":
        keys.append("evaluate_more")
    if comparisons and _count_seeds(recipe, benchmark) < _ENOUGH_SEEDS:
        keys.append("add_seeds")
    if verdicts == {"no clear difference"}:
        keys.append("add_text" if recipe.benchmark.label_budget else "add_budget")
    if "better" in verdicts and "worse" not in verdicts:
        keys.append("use_it")
    return [Sentence(key) for key in keys]
