"""The report's tables, from `results.json`."""

from collections.abc import Callable, Iterable
from typing import Any

from runkit.tables import Table
from tagging.analysis.errors import NOTHING

Results = dict[str, Any]
Figure = Callable[[dict[str, Any]], str]

_NONE = "–"


def build_tables(results: Results) -> dict[str, Table]:
    builders = (_verdicts, _main, _hiding, _methods, _by_type, _other_scores, _seen, _data, _shift, _kinds, _unknown)
    tables = [*(build(results) for build in builders), *_confusions(results)]
    return {table.name: table for table in tables if table.rows}


def _percent(share: float | None, sign: str = "") -> str:
    return _NONE if share is None else f"{100 * share:{sign}.1f}"


def _range(interval: list[float] | None, sign: str = "") -> str:
    return " to ".join(_percent(edge, sign) for edge in interval) if interval else _NONE


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _short(number: float) -> str:
    unit, size = next(
        ((unit, size) for unit, size in zip("TGMK", (1e12, 1e9, 1e6, 1e3), strict=True) if number >= size), ("", 1)
    )
    return f"{number / size:.1f}{unit}" if unit else f"{number:.0f}"


def _mean(*keys: str) -> Figure:
    def figure(test: dict[str, Any]) -> str:
        value = test["mean"]
        for key in keys[:-1]:
            value = value[key]
        return _percent(value[keys[-1]] if value.get("gold", 1) else None)

    return figure


def _f1(test: dict[str, Any]) -> str:
    spread = test["std"]["f1"]
    return _percent(test["mean"]["f1"]) + ("" if spread is None else f" ±{_percent(spread)}")


def _label(row: dict[str, Any]) -> str:
    return row["label"] + (
        f" ({len(row['cells'])} seed(s); the rest failed)" if row["status"] == "partly failed" else ""
    )


def _by_test(
    results: Results, rows: Iterable[Any], figures: dict[str, Figure], name: str, title: str, note: str
) -> Table:
    table = Table(
        name, title, note, [("", "Model"), *((test, heading) for test in results["tests"] for heading in figures)]
    )
    for row in rows:
        tests = (row["tests"].get(test) for test in results["tests"])
        table.rows.append(
            [_label(row), *(show(test) if test else "failed" for test in tests for show in figures.values())]
        )
    return table


def _systems(results: Results) -> list[dict[str, Any]]:
    return [row for row in results["rows"] if not row["method"]]


def _verdicts(results: Results) -> Table:
    note = (
        "The difference in strict F1, with a 95% interval over patients and seeds. The bootstrap p is paired "
        "by patient, and adjusted (Holm) for all the comparisons on its test set; the verdict needs it under "
        "0.05. McNemar's p counts the spans that only one side finds. It ignores precision, patients and seeds."
    )
    if any(len(row["cells"]) == 1 and row["cost"]["parameters"] for row in results["rows"]):
        note += " Where a model has one seed, the verdict is about that one training, and another seed may reverse it."
    headings = ("Model", "Against", "Test set", "Difference", "95% interval", "Bootstrap p", "McNemar p", "Verdict")
    order = [row["label"] for row in results["rows"]]
    rows = [
        [
            *(each["row"], each["against"], each["test"]),
            *(_percent(each["difference"], "+"), _range(each["interval"], "+")),
            *(_p(each["p_adjusted"]), _p(each["p_mcnemar"]), each["verdict"]),
        ]
        for each in sorted(results["comparisons"], key=lambda each: order.index(each["row"]))
    ]
    return Table("comparisons", "Is it really better?", note, [("", heading) for heading in headings], rows, labels=3)


def _main(results: Results) -> Table:
    devices = sorted({device for row in results["rows"] if "cost" in row for device in row["cost"]["devices"]})
    note = (
        "Strict precision, recall and F1: the mean over seeds, with F1's standard deviation. FLOPs are those of the "
        f"matrix products for one test note. Speed was timed on {' and '.join(devices)}, beside any other cells."
    )
    figures = {"P": _mean("precision"), "R": _mean("recall"), "F1": _f1}
    table = _by_test(results, _systems(results), figures, "models", "Within and across hospitals", note)
    table.columns.extend(("", heading) for heading in ("Seeds", "Params", "FLOPs", "Notes/s"))
    for cells, row in zip(table.rows, _systems(results), strict=True):
        costs = (row.get("cost", {}).get(key) for key in ("parameters", "flops_per_note", "notes_per_second"))
        cells += [str(len(row["cells"])), *(_NONE if cost is None else _short(cost) for cost in costs)]
    return table


def _hiding(results: Results) -> Table:
    note = (
        "The interval is strict F1's, over patients and seeds. Covered is the share of PHI characters inside any "
        "predicted span. No leak is the share of the notes with PHI in which all of it is covered."
    )
    figures: dict[str, Figure] = {
        "F1 interval": lambda test: _range(test["intervals"]["f1"]),
        "Covered": _mean("char_recall"),
        "No leak": _mean("leak_free_notes"),
    }
    return _by_test(results, results["rows"], figures, "hiding", "Intervals, and what stays hidden", note)


def _methods(results: Results) -> Table:
    changes = {(each["row"], each["test"]): each["difference"] for each in results["comparisons"]}
    tried = {row["system"] for row in results["rows"] if row["method"]}
    rows = [row for row in results["rows"] if row["system"] in tried]
    note = "Strict F1, and its change from the same model without the method."
    table = _by_test(results, rows, {"F1": _f1, "Change": _f1}, "methods", "Generalisation methods", note)
    for cells, row in zip(table.rows, rows, strict=True):
        cells[2::2] = [
            _percent(changes.get((row["label"], test)), "+") if row["method"] else "" for test in results["tests"]
        ]
    return table


def _by_type(results: Results) -> Table:
    types = list(dict.fromkeys(kind for data in results["data"].values() for kind in data["mentions"]))
    columns = [("", heading) for heading in ("Model", "Test set", *types, "Overall")]
    table = Table("types", "F1 by type", "Strict, and the mean over seeds.", columns, labels=2)
    for row in _systems(results):
        for name, test in row["tests"].items():
            figures = (
                _mean("by_type", kind, "f1")(test) if kind in test["mean"]["by_type"] else _NONE for kind in types
            )
            table.rows.append([_label(row), name, *figures, _mean("f1")(test)])
    return table


def _other_scores(results: Results) -> Table:
    note = (
        "Macro is the mean F1 of the types. Blind needs the edges alone to match. Coarse is F1 after fine types are "
        "mapped to coarse ones. Tokens is the accuracy of the tags of words and Chinese characters."
    )
    figures = {
        f"F{results['beta']:g}": _mean("f_beta"),
        "Macro": _mean("macro", "f1"),
        "Blind": _mean("type_blind", "f1"),
        "Coarse": _mean("coarse", "f1"),
        "Tokens": _mean("token_accuracy"),
    }
    return _by_test(results, results["rows"], figures, "scores", "Other scores", note)


def _seen(results: Results) -> Table:
    note = "Strict F1 and recall for spans whose text is a mention in the training notes, and for the rest."
    figures = {
        f"{group.title()} {heading}": _mean(group, key)
        for group in ("seen", "unseen")
        for heading, key in (("F1", "f1"), ("R", "recall"))
    }
    return _by_test(results, _systems(results), figures, "seen", "Seen and unseen mentions", note)


def _data(results: Results) -> Table:
    sets = results["data"].values()
    types = dict.fromkeys(kind for data in sets for kind in data["mentions"])
    rows = [
        [key.title(), *(f"{data[key]:,}" for data in sets)] for key in ("patients", "notes", "sentences", "characters")
    ]
    rows += [[kind, *(f"{data['mentions'].get(kind, 0):,}" for data in sets)] for kind in types]
    rows.append(["Mentions not in training (%)", *(_percent(data["unseen_mentions"]) for data in sets)])
    shared = (data["notes_shared_with_training"] for data in sets)
    rows.append(
        ["Notes whose patient or text is in training", *(_NONE if each is None else f"{each:,}" for each in shared)]
    )
    columns = [("", ""), *((results["tests"].get(name, ""), name) for name in results["data"])]
    return Table("data", "The data", "A note that names no patient counts as a patient of its own.", columns, rows)


def _shift(results: Results) -> Table:
    note = (
        f"As {results['analysis']['row']} sees them. ACS is the mean cosine similarity of each note to its nearest "
        "training note. FAR95 is the share of dev notes that the tagger doubts enough to be flagged, when 95% of this "
        "set is. Near 95, the set cannot be told from home. For both, lower is farther."
    )
    rows = [
        [name, _percent(each["acs"]), _percent(each["far95"])] for name, each in results["analysis"]["shift"].items()
    ]
    return Table(
        "shift", "Distance from the training notes", note, [("", "Test set"), ("", "ACS"), ("", "FAR95")], rows
    )


def _kinds(results: Results) -> Table:
    analysis, kinds = results["analysis"], ("correct", "wrong edges", "wrong type", "missed", "spurious")
    rows = [[name, *(f"{counts.get(kind, 0):,}" for kind in kinds)] for name, counts in analysis["kinds"].items()]
    columns = [("", heading.capitalize()) for heading in ("test set", *kinds)]
    return Table(
        "kinds", "Kinds of error", f"Spans, for {analysis['row']} with seed {analysis['seed']}.", columns, rows
    )


def _confusions(results: Results) -> Iterable[Table]:
    for number, (name, counts) in enumerate(results["analysis"]["confusion"].items(), 1):
        types = [*sorted({*counts, *(kind for row in counts.values() for kind in row)} - {NOTHING}), NOTHING]
        rows = [[gold, *(str(counts.get(gold, {}).get(kind, "")) for kind in types)] for gold in types]
        note = "Labelled types down, predicted types across. Spans need only overlap."
        yield Table(f"confusion-{number}", f"Confusion on {name}", note, [("", each) for each in ("", *types)], rows)


def _unknown(results: Results) -> Table:
    scripts = ("chinese", "latin", "other")
    note = "The share of tokens that are [UNK] (%), with the checkpoint's own tokenizer and as bingli mends it."
    columns = [
        ("", "Model"),
        ("", "Set"),
        *((state, each.title()) for state in ("Stock", "Mended") for each in scripts),
    ]
    rows = [
        [model, name, *(f"{100 * by_set[name][script]:.2f}" for by_set in states.values() for script in scripts)]
        for model, states in results["unknown_tokens"].items()
        for name in results["data"]
    ]
    return Table("unknown", "Unknown tokens by script", note, columns, rows, labels=2)
