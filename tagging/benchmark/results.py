"""`results.json`: every figure of a benchmark, worked out from its cells' predictions. It holds no note text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus.annotations.labels import LabelMap
from tagging.analysis.errors import confusion, mentions_of, pair_up, seen_and_unseen
from tagging.analysis.statistics import describe, unknown_tokens
from tagging.benchmark.cells import Cell
from tagging.benchmark.grid import Row
from tagging.benchmark.study import Study
from tagging.scores.intervals import Runs, compare, holm, verdict
from tagging.scores.spans import score_notes


def gather_results(study: Study, failures: dict[str, str]) -> dict[str, Any]:
    recipe, rows, runs, failed = study.recipe, [], {}, []
    for row in study.rows:
        cells = study.finished(row)
        for seed in row.seeds:
            if seed not in cells:
                cause = row.failure or failures.get(study.cell(row, seed).folder.name, "Its results are missing.")
                failed.append({"row": row.label, "seed": seed, "cause": cause})
        tests = {}
        for name in study.tests if cells else ():
            tests[name], runs[row.label, name] = _on_test(study, cells, name)
        rows.append(_describe_row(study, row, cells) | {"tests": tests})
    if "analysis" in failures:
        failed.append({"row": "analysis", "seed": None, "cause": failures["analysis"]})
    checkpoints = {row.name: row.plan.base for row in study.rows if row.plan and row.plan.base and study.finished(row)}
    within = {name for name, path in recipe.labels.tests().items() if path in recipe.labels.within}
    return {
        "format_version": 1,
        "title": recipe.title,
        "remark": recipe.remark,
        "beta": recipe.beta,
        "tests": {name: "within-hospital" if name in within else "cross-hospital" for name in study.tests},
        "data": {name: describe(notes, study.train) for name, notes in study.sets.items()},
        "rows": rows,
        "comparisons": _comparisons(study, runs),
        "analysis": _analysis(study),
        "unknown_tokens": {name: unknown_tokens(base, study.sets) for name, base in checkpoints.items()},
        "failures": failed,
    }


def _describe_row(study: Study, row: Row, cells: dict[int, Cell]) -> dict[str, Any]:
    trainings = [cell.read("training") or {} for cell in cells.values()]
    described = {
        "label": row.label,
        "model": row.name,
        "system": row.system,
        "method": row.method,
        "settings": row.settings.decisive(),
        "status": "done" if len(cells) == len(row.seeds) else "partly failed" if cells else "failed",
        "cells": [
            {
                "seed": seed,
                "folder": f"cells/{cell.folder.name}",
                "dev_f1": each["dev"]["f1"],
                "seconds": each["seconds"],
            }
            for (seed, cell), each in zip(cells.items(), trainings, strict=True)
        ],
    }
    costs = [cell.read(f"test-{test}") or {} for cell in cells.values() for test in study.fingerprints.values()]
    notes = len(cells) * sum(map(len, study.tests.values()))
    if costs:
        described["cost"] = {
            "parameters": trainings[0]["parameters"],
            "flops_per_note": sum(cost["flops"] for cost in costs) / notes,
            "notes_per_second": notes / sum(cost["seconds"] for cost in costs),
            "devices": sorted({cost["device"] for cost in costs}),
        }
    return described


def _on_test(study: Study, cells: dict[int, Cell], name: str) -> tuple[dict[str, Any], Runs]:
    notes, coarse, seen = study.tests[name], LabelMap.load(study.recipe.coarse), mentions_of(study.train)
    by_seed = [cell.predictions(study.fingerprints[name]) for cell in cells.values()]
    scores = [
        score_notes(notes, each, study.recipe.beta, coarse) | seen_and_unseen(notes, each, seen) for each in by_seed
    ]
    runs = Runs.of(notes, by_seed)
    return {
        "mean": _mean(scores),
        "std": {key: float(values.std(ddof=1)) if len(values) > 1 else None for key, values in runs.values.items()},
        "intervals": {measure: runs.interval(measure) for measure in runs.values},
        "seeds": [{"seed": seed} | each for seed, each in zip(cells, scores, strict=True)],
    }, runs


def _mean(values: Sequence[Any]) -> Any:
    """Key by key. A type that only some seeds predicted is averaged over those."""
    if not isinstance(values[0], dict):
        return float(np.mean(values))
    keys = dict.fromkeys(key for each in values for key in each)
    return {key: _mean([each[key] for each in values if key in each]) for key in keys}


def _comparisons(study: Study, runs: dict[tuple[str, str], Runs]) -> list[dict[str, Any]]:
    comparisons = []
    for name in study.tests:
        rows = [row for row in study.rows if (row.label, name) in runs and (row.reference, name) in runs]
        tests = [compare(runs[str(row.reference), name], runs[row.label, name]) for row in rows]
        for row, test, adjusted in zip(rows, tests, holm([test["p_bootstrap"] for test in tests]), strict=True):
            place = {"row": row.label, "against": row.reference, "test": name}
            comparisons.append(
                place | test | {"p_adjusted": adjusted, "verdict": verdict(test["difference"], adjusted)}
            )
    return comparisons


def _analysis(study: Study) -> dict[str, Any]:
    analysed = study.analysed()
    assert analysed
    row, cell = analysed
    pairs = {
        name: list(pair_up(notes, cell.predictions(study.fingerprints[name]))) for name, notes in study.tests.items()
    }
    shift = cell.read(study.analysis_name) or {"sets": {}, "plots": {}}
    return {
        "row": row.label,
        "seed": row.seeds[0],
        "shift": shift["sets"],
        "plots": shift["plots"],
        "confusion": {name: confusion(own) for name, own in pairs.items()},
        "kinds": {name: dict(Counter(pair.kind for pair in own)) for name, own in pairs.items()},
    }
