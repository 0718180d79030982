"""Format the results of `score`, `evaluate`, `retrieval` and `plan` for a terminal."""

from typing import Any

from runkit.progress import format_duration


def format_scores(scores: dict[str, Any]) -> str:
    """Return a table by entity type, followed by a summary and any significance test."""
    rows = [*scores["by_type"].items(), ("overall", scores)]
    width = max(len(name) for name, _ in rows)
    lines = [f"{'':{width}}  precision     recall         F1    covered      spans"]
    for name, row in rows:
        percentages = "".join(f"{100 * row[key]:11.1f}" for key in ("precision", "recall", "f1", "char_recall"))
        lines.append(f"{name:{width}}{percentages}{row['gold']:11}")

    lines.append(
        f"\nF1 {100 * scores['f1']:.1f}{_format_interval(scores['intervals']['f1'])}, "
        f"macro {100 * scores['macro']['f1']:.1f}, type-blind {100 * scores['type_blind']['f1']:.1f}. "
        f"No leak in {scores['leak_free_notes']:.1%} of the notes with PHI."
    )
    if test := scores.get("comparison"):
        lines.append(
            f"Against the other predictions: {100 * test['difference']:+.1f} F1{_format_interval(test['interval'])}, "
            f"bootstrap p {test['p_bootstrap']:.3f}, McNemar p {test['p_mcnemar']:.3f}: {test['verdict']}."
        )
    return "\n".join(lines)


def _format_interval(interval: list[float] | None) -> str:
    if not interval:
        return ""
    low, high = interval
    return f" (95% interval {100 * low:.1f} to {100 * high:.1f})"


def format_losses(losses: list[dict[str, Any]]) -> str:
    """Return a line for each model that `evaluate` scored."""
    lines = [f"  loss  accuracy  layers  model, on {losses[0]['masked_tokens']:,} masked tokens"]
    lines += [f"{row['loss']:6.3f}  {row['accuracy']:8.1%}  {row['layers']:6}  {row['model']}" for row in losses]
    return "\n".join(lines)


def format_retrieval(results: dict[str, Any]) -> str:
    """Return a line for each model that `retrieval` scored, and then one for each pair of models."""

    def figures(row: dict[str, Any], sign: str) -> str:
        estimates = ((row[metric]["value"], *row[metric]["interval"]) for metric in ("mrr", "recall_at_10"))
        return "  ".join(f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})" for value, low, high in estimates)

    lines = [f" {'MRR':27}{'recall at 10':26}{results['queries']:,} queries, {results['candidates']:,} candidates"]
    lines += [f"{figures(row, ' ')}  {row['model']}" for row in results["scores"]]
    lines += [f"{figures(row, '+')}  {row['model']} minus {row['against']}" for row in results["comparisons"]]
    return "\n".join(lines)


def format_plan(plan: dict[str, Any]) -> str:
    """Return one line each for a run's tokens, steps, devices, memory, disk and time."""

    def gigabytes(name: str) -> str:
        return f"{plan[name + '_bytes'] / 1e9:,.2f} GB"

    assumption = ", if each process has its own device like this one" if plan["processes"] > 1 else ""
    lines = [
        f"tokens   {plan['tokens']:,} in all, from a corpus of {plan['corpus_tokens']:,}",
        f"steps    {plan['steps']:,}, in micro-batches of {plan['micro_batch_size']} row(s)",
        f"devices  {plan['processes']} x {plan['device']}, {plan['precision']}, {plan['parameters']:,} parameters",
        f"memory   about {gigabytes('memory')} for each process, of {gigabytes('free_memory')} free",
        f"disk     up to {gigabytes('disk')}, of {gigabytes('free_disk')} free",
        f"time     about {format_duration(plan['seconds'])} at {plan['tokens_per_second']:,.0f} tokens/s{assumption}",
    ]
    return "\n".join(lines)
