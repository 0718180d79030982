"""The sentences at the top of a run's report."""

from pathlib import Path
from string import Formatter

import pytest

from bingli.pipeline.conclusion import draw_conclusion, loss_trend
from bingli.pipeline.recipe import Recipe
from bingli.pipeline.report import PAGES, Messages

LABELS = {"train": Path("train"), "dev": Path("dev"), "within": [Path("east")]}


def curve(*losses):
    return [{"step": 10 * index, "loss": loss} for index, loss in enumerate(losses)]


def benchmark(verdict, difference, interval, seeds=5):
    rows = [{"model": name, "label": name, "series": name, "cells": [{}] * seeds} for name in ("base", "adapted")]
    comparison = {"row": "adapted", "test": "east", "verdict": verdict, "difference": difference, "interval": interval}
    return {"rows": rows, "comparisons": [comparison], "snapshots": [], "labels_saved": []}


def conclude(results, losses=(5, 3, 3, 3), language="en", **recipe):
    conclusion = draw_conclusion(Recipe(labels=LABELS, **recipe), {"heldout_curve": curve(*losses)}, results)
    sentences = [*conclusion.verdicts, *conclusion.findings]
    return " ".join(map(Messages(language).render, sentences)), [sentence.key for sentence in conclusion.advice]


@pytest.mark.parametrize(
    ("losses", "trend"),
    [
        ((5, 3), "unknown"),
        ((5, 4, 3), "falling"),
        ((5, 4, 3.01, 3), "flat"),
        ((5, 3, 3.2, 3.1), "rising"),
        # The last interval alone is flat, because the learning rate has decayed.
        ((5, 4, 3.8, 3.6, 3.4, 3.2, 3.2), "falling"),
    ],
)
def test_the_trend_of_the_loss(losses, trend):
    assert loss_trend(curve(*losses)) == trend


@pytest.mark.parametrize(
    ("results", "english", "chinese", "advice"),
    [
        (
            benchmark("better", 0.021, [0.01, 0.033]),
            "better than the base: +2.1 strict F1 (95% interval +1.0 to +3.3)",
            "优于基础模型：严格 F1 +2.1",
            ["use_it"],
        ),
        (benchmark("worse", -0.02, [-0.03, -0.01]), "worse than the base: -2.0", "不如基础模型", ["train_less"]),
        (benchmark("no clear difference", 0.02, [0.001, 0.04]), "can exclude zero", "区间不含零", ["add_budget"]),
        (benchmark("no clear difference", 0, None, seeds=1), "one seed", "一个随机种子", ["add_seeds", "add_budget"]),
    ],
)
def test_the_verdict_and_the_advice(results, english, chinese, advice):
    text, keys = conclude(results)
    assert english in text
    assert keys == advice
    assert chinese in conclude(results, language="zh-CN")[0]


@pytest.mark.parametrize(("schedule", "advice"), [("linear", "train_longer"), ("wsd", "extend")])
def test_a_falling_loss_calls_for_more_steps(schedule, advice):
    text, keys = conclude(benchmark("better", 0.02, [0.01, 0.03]), (5, 4, 3.5, 3), pretrain={"schedule": schedule})
    assert "still falling near the end: at step 20 it was 3.50" in text
    assert keys[0] == advice


@pytest.mark.parametrize(("saved", "phrase"), [(17.6, "about 18 more labelled notes"), (None, "even with all")])
def test_the_saving_is_that_of_the_smallest_budget(saved, phrase):
    results = benchmark("no clear difference", 0, [-0.01, 0.01])
    few = {"row": "adapted, 25 notes", "verdict": "better"}
    results["rows"].append(results["rows"][1] | {"label": few["row"]})
    results["comparisons"].append(results["comparisons"][0] | few | {"difference": 0.04, "interval": [0.02, 0.06]})
    results["labels_saved"] = [{"row": "adapted"}, few | {"notes": 25, "notes_saved": saved}]
    text, _ = conclude(results)
    assert "With only 25 labelled notes, the adapted checkpoint is better on east: +4.0" in text
    assert phrase in text


def test_every_language_has_the_same_messages_and_placeholders():
    def placeholders(language):
        texts = {key: text for key, text in Messages(language).by_key.items() if isinstance(text, str)}
        return {key: {part[1:3] for part in Formatter().parse(text) if part[1]} for key, text in texts.items()}

    english, *others = map(placeholders, PAGES)
    assert others == [english]
