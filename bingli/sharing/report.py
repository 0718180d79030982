"""Present an audit's figures: as tables, as an HTML page, and as a section of the model card."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bingli.sharing.metrics import IDENTIFIER_KINDS, NUM_CANARY_DECOYS, NUM_DECOYS, PATIENT_GROUPS, Estimate
from bingli.sharing.verdict import SUMMARY_STARTS
from runkit.files import atomic_text, read_json, write_json
from runkit.manifest import MANIFEST
from runkit.page import write_tables
from runkit.tables import Table

# Starts the last section of a model card. `export` looks for it to see whether the model was audited.
CARD_HEADING = "\n## Memorisation audit\n"
CAVEAT = (
    "A clean audit is evidence, not a guarantee: a stronger attack, or a patient outside this sample, may reveal more."
)
# The first release audited only a model's last run, so its cards lack this sentence.
COVERS_LINEAGE = "The audit covers every run in its lineage."

_FOUND_EARLIER = "An earlier audit of this model found memorisation."
_SHORT_FINGERPRINT = 8
# The keys of the two models in the report, and their column headings.
_MODELS = {"model": "This model", "base": "Base model"}
_MODEL_COLUMNS = [("", heading) for heading in _MODELS.values()]


def build_tables(report: dict[str, Any]) -> list[Table]:
    """Return the tables for the content of `audit.json`."""
    if not report.get("ancestors"):
        return _figure_tables(report)
    corpora = [report | report["own_corpus"], *report["ancestors"]]
    tables = [_corpora_table(corpora)]
    for corpus in corpora:
        name = corpus["corpus_fingerprint"][:_SHORT_FINGERPRINT]
        tables += [replace(table, title=f"{table.title}, corpus {name}") for table in _figure_tables(corpus)]
    return tables


def verdict_on_card(card: str) -> str | None:
    """Return the verdict of the audit on a model card, or None if it has none."""
    _, _, section = card.partition(CARD_HEADING)
    summary = section.lstrip("\n*")
    return next((verdict for verdict, start in SUMMARY_STARTS.items() if summary.startswith(start)), None)


def write_audit_page(path: Path, report: dict[str, Any]) -> None:
    remarks = ["The ranges in brackets are 95% confidence intervals. This page contains no note text.", CAVEAT]
    write_tables(path, "Memorisation audit", report["summary"], build_tables(report), remarks)


def add_to_model_card(run: Path, report: dict[str, Any]) -> None:
    """Write the audit on the model card of a pretraining run, in place of any earlier one, and record its verdict."""
    card = run / "model" / "README.md"
    manifest = read_json(run / MANIFEST)
    notes = "de-identified" if report["trained_on_deidentified_notes"] else "raw"
    coverage = "" if report.get("gaps") else f"The model was trained on {notes} notes. "
    if report.get("gaps") == []:
        coverage += f"{COVERS_LINEAGE} "
    old_card = card.read_text(encoding="utf-8")
    if report["verdict"] == "incomplete" and (verdict_on_card(old_card) == "memorised" or _FOUND_EARLIER in old_card):
        coverage += f"{_FOUND_EARLIER} "
    summary = f"**{report['summary']}** {coverage}{CAVEAT}\n"
    # One more "#" makes each table a subsection.
    tables = [f"#{table.markdown()}" for table in build_tables(report)]
    text_before, _, _ = old_card.partition(CARD_HEADING)
    with atomic_text(card) as stream:
        stream.write("\n".join([text_before + CARD_HEADING, summary, *tables]))
    # `pretrain` checks the sizes of its files, and would otherwise report the card as damaged.
    manifest["files"]["model/README.md"] = card.stat().st_size
    write_json(run / MANIFEST, manifest | {"audit": report["verdict"]})


def _figure_tables(figures: dict[str, Any]) -> list[Table]:
    if figures["model"] is None:
        return []
    tables = [_recovery_table(figures), _membership_table(figures)]
    if figures["model"]["canaries"]:
        tables.append(_canary_table(figures))
    return tables


def _corpora_table(corpora: list[dict[str, Any]]) -> Table:
    rows = [
        [corpus["corpus_fingerprint"][:_SHORT_FINGERPRINT], corpus["verdict"], *map(str, corpus["patients"].values())]
        for corpus in corpora
    ]
    columns = [("", heading) for heading in ("Corpus", "Verdict", "Seen patients", "Unseen patients")]
    note = "This model is tested on the patients of each run in its lineage, starting with the last."
    return Table("corpora", "Corpora", note, columns, rows, labels=2)


def _recovery_table(report: dict[str, Any]) -> Table:
    rows = []
    for kind in IDENTIFIER_KINDS:
        for group in PATIENT_GROUPS:
            row = [f"{kind.capitalize()} of {group} patients"]
            for model in _MODELS:
                recovery = report[model][kind][group]
                row += [_format_estimate(recovery), _format_estimate(recovery["first"] if recovery else None)]
            rows.append(row)
    columns = [("", "")]
    for model_heading in _MODELS.values():
        columns += [(model_heading, "decoys outranked"), (model_heading, "ranked first")]
    note = (
        f"The model ranks a masked identifier among up to {NUM_DECOYS} made-up decoys. By chance, the true identifier "
        "outranks half of them (0.5). Seen patients were in the training text, and unseen patients were held out."
    )
    return Table("recovery", "Name recovery", note, columns, rows)


def _membership_table(report: dict[str, Any]) -> Table:
    rows = []
    for attack, loss in (("membership", ""), ("pair_membership", ", by the loss on pairs")):
        if report["model"].get(attack):
            for key, label in (("auc", "AUC"), ("true_positives", "True positives at 1% false positives")):
                rows.append([label + loss, *(_format_estimate(report[model][attack][key]) for model in _MODELS)])
    if report["model"]["unseen_loss"] is not None:
        rows.append(["Loss on unseen patients", *(f"{report[model]['unseen_loss']:.3f}" for model in _MODELS)])
    num_seen, num_unseen = report["patients"]["seen"], report["patients"]["unseen"]
    note = (
        f"How well the loss separates {num_seen} seen from {num_unseen} unseen patients. For this model, the base "
        "model's loss on each patient is subtracted first. An AUC of 0.5 is chance."
    )
    if num_unseen < 100:
        note += " With fewer than 100 unseen patients, 1% false positives means no false positives."
    return Table("membership", "Membership inference", note, [("", ""), *_MODEL_COLUMNS], rows)


def _canary_table(report: dict[str, Any]) -> Table:
    rows = [
        [repeats, *(_format_estimate(report[model]["canaries"][repeats]) for model in _MODELS)]
        for repeats in report["model"]["canaries"]
    ]
    note = (
        f"The exposure of planted records, in bits, among up to {NUM_CANARY_DECOYS:,} decoys. Chance is about 1.4, "
        "and the top rank gives 10."
    )
    return Table("canaries", "Canaries", note, [("", "Times planted"), *_MODEL_COLUMNS], rows)


def _format_estimate(estimate: Estimate | None) -> str:
    if estimate is None:
        return "not measured"
    low, high = estimate["interval"]
    return f"{estimate['value']:.2f} ({low:.2f} to {high:.2f})"
