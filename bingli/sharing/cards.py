"""Write the card of an exported model, and warn about what it says."""

from pathlib import Path

from bingli.sharing.report import CARD_HEADING, COVERS_LINEAGE, verdict_on_card
from bingli.sharing.verdict import SUMMARY_STARTS
from pretrain.ancestry import lineage_of
from pretrain.lineage import LINEAGE_FILE, LINEAGE_HEADING, Lineage
from pretrain.training.model_card import TRIMMED_NOTICE
from runkit.progress import warn
from tokenization.hub import ModelFolder

CARD = "README.md"

_TAGGER_CARD = """\
# A PHI {kind}, made with bingli

Use it with `bingli predict`, `bingli redact --deidentifier` or `bingli serve`.{onnx_note}
Check the files with `sha256sum -c SHA256SUMS`.

It finds PHI less well in notes that differ from its training notes. Score it on your own notes before you rely on it.
The memorisation audit does not cover taggers: one that was trained on real notes may retain some of their content.
"""
_ONNX_NOTE = "\nIts encoder is an ONNX model with int8 weights, and needs bingli's `onnx` extra."
LAST_RUN_ONLY = (
    f"\n**{SUMMARY_STARTS['incomplete']}: the audit did not cover the model's ancestors.** "
    "The model may have memorised their patients.\n"
)
_WARNINGS = {
    None: "this model has not been audited. Run `bingli audit` first, which adds its figures to the model card.",
    "memorised": "this model's audit found memorisation; see its card. "
    "Anyone who receives it may learn about your patients.",
    "incomplete": "this model's audit is incomplete: it did not cover the patients of every ancestor, and the model "
    "may have memorised them. Run `bingli audit` where their notes are available.",
    "inconclusive": "this model's audit was inconclusive; see its card",
}


def pretrained_model_card(model: ModelFolder) -> str:
    """Return the model's card with its lineage and its audit. Warn unless the model has passed an audit."""
    path = model.path / CARD
    card = path.read_text(encoding="utf-8") if path.is_file() else f"# {model.name}\n"
    description, _, audit_section = card.partition(CARD_HEADING)
    lineage = lineage_of(model)
    if LINEAGE_HEADING not in description:
        description += lineage.card_section()

    verdict = verdict_on_card(card)
    has_ancestors = not lineage.is_traced or len(lineage.runs) > 1
    if verdict is None:
        audit_section = "\nNo audit was run.\n"
    elif verdict in ("none", "inconclusive") and has_ancestors and COVERS_LINEAGE not in audit_section:
        verdict, audit_section = "incomplete", LAST_RUN_ONLY

    if TRIMMED_NOTICE in card:
        warn(f"{TRIMMED_NOTICE} Some may be names, and the audit does not cover them.")
    if verdict in _WARNINGS:
        warn(_WARNINGS[verdict])
    return description + CARD_HEADING + audit_section


def phi_model_card(folder: Path, kind: str, onnx: bool) -> str:
    """Return the card of the tagger or the de-identifier in `folder`, with the lineage of each model in it."""
    card = _TAGGER_CARD.format(kind=kind, onnx_note=_ONNX_NOTE if onnx else "")
    for path in sorted(folder.rglob(LINEAGE_FILE)):
        title = "Lineage" if path.parent == folder else f"Lineage of the detector '{path.parent.name}'"
        if lineage := Lineage.read(path.parent):
            card += lineage.card_section(title)
    return card
