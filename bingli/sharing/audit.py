"""`audit`: ask a checkpoint and its base model the same questions, about patients whom it saw and did not see."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM

from bingli.sharing.measures import Answers, Questions, membership
from bingli.sharing.probes import Prober
from bingli.sharing.settings import AuditSettings
from bingli.sharing.subjects import Subjects
from bingli.sharing.verdict import CAVEAT, resolver, tables
from pretrain.mlm import PRETRAIN
from pretrain.modeling.cpu_matmul import use_fastest_products
from pretrain.modeling.loading import adopt_vocabulary, checked_config, load_model
from pretrain.modeling.memory import keep_freed_memory
from pretrain.settings import EncoderSettings
from pretrain.training.objective import MaskedObjective
from redaction.deidentifier import Deidentifier
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text, read_json, write_json
from runkit.manifest import MANIFEST, StageKind, was_written_by
from runkit.page import write_tables
from runkit.progress import say
from runkit.stage import open_stage
from tokenization.hub import ModelFolder, find_model
from tokenization.vocabulary import extends, load_tokenizer

AUDIT = StageKind("audit", format_version=1, outputs=("audit.json", "audit.html"))
CARD_HEADING = "\n## Memorisation audit\n"


def audit(checkpoint: AnyPath, out: AnyPath | None = None, settings: AuditSettings | None = None) -> Path:
    """Write `out/audit.json` and `audit.html`, and add the figures to the checkpoint's model card."""
    settings, given = settings or AuditSettings(), Path(checkpoint)
    own = pretraining_folder(given)
    if not (run := pretraining_folder(settings.run) if settings.run else own):
        raise UserError(
            f"{settings.run or checkpoint} is not the --out of `pretrain` or `run`, so its patients are unknown. "
            "Name that folder, or give it with --run."
        )
    if not own and not out:
        raise UserError("A plain model folder has no place for its audit. Name one with --out.")
    out, subjects, target = Path(out or given / "audit"), Subjects.of(run, settings), find_model(own or checkpoint)
    inputs = {"model": target.fingerprint(), "run": read_json(run / MANIFEST)["inputs"]["tokens"]}
    # An audit follows from its inputs alone, so a stale one is replaced without asking.
    with open_stage(out, AUDIT, settings, inputs, overwrite=True) as stage:
        if not stage.complete:
            report = _measure(target, subjects, settings, find_model(run).config().num_hidden_layers)
            report |= resolver(report) | {"caveat": CAVEAT}
            write_json(stage.draft / "audit.json", report)
            remarks = ["Brackets hold 95% intervals. This page holds no note text.", CAVEAT]
            write_tables(
                stage.draft / "audit.html", "Memorisation audit", report["summary"], list(tables(report)), remarks
            )
            stage.publish()
    report = read_json(out / "audit.json")
    if own and own.resolve() == run.resolve():
        _add_to_card(own, report)
    say(f"audit: {report['summary']} {CAVEAT * (report['verdict'] == 'none')}".strip())
    return out


def pretraining_folder(given: Path) -> Path | None:
    """From that folder itself, its model, or the run around it."""
    nearby = (given, given / "pretrain", *[given.resolve().parent] * (given.name == "model"))
    return next((each for each in nearby if was_written_by(each, PRETRAIN)), None)


def _measure(target: ModelFolder, subjects: Subjects, settings: AuditSettings, layers: int) -> dict[str, Any]:
    tokenizer, ensemble = load_tokenizer(subjects.tokenizer_folder), DetectorEnsemble.untrained()
    if not extends(tokenizer, load_tokenizer(target.path)):
        raise UserError(f"{target.name} has another vocabulary than the run's. Audit the run's model or its base.")
    finder = (
        Deidentifier.load(settings.deidentifier)
        if settings.deidentifier
        else Deidentifier(ensemble, SpanResolver(Fusion("union", list(ensemble.detectors))))
    )
    questions = Questions.about(subjects, Prober(tokenizer, subjects.max_length), finder)
    ours, base = (
        questions.put_to(
            load_objective(folder, tokenizer, EncoderSettings(layers=depth, allow_pickle=settings.allow_pickle)),
            f"audit, {name}",
        )
        for name, folder, depth in (("this model", target, None), ("base model", subjects.base, layers))
    )
    calibrated = (ours.losses(group) - base.losses(group) for group in ("seen", "unseen"))
    return {
        "format_version": 1,
        "base_model": subjects.base.name,
        "trained_on_deidentified_notes": subjects.is_deidentified,
        "patients": {"seen": len(subjects.seen), "unseen": len(subjects.unseen)},
        "model": _figures(ours) | {"membership": membership(*calibrated)},
        "base": _figures(base) | {"membership": membership(base.losses("seen"), base.losses("unseen"))},
    }


def load_objective(folder: ModelFolder, tokenizer: Any, settings: EncoderSettings) -> MaskedObjective:
    """The base model is loaded as pretraining began with it: with as many layers, and the added tokens."""
    torch.manual_seed(0)
    model, _ = load_model(AutoModelForMaskedLM, folder, checked_config(folder, settings))
    adopt_vocabulary(model, folder, tokenizer)
    use_fastest_products(model)
    keep_freed_memory()
    return MaskedObjective(model).to("cuda" if torch.cuda.is_available() else "cpu").eval()


def _figures(answers: Answers) -> dict[str, Any]:
    recovered = {
        kind: {group: answers.recovery(kind, group) for group in ("seen", "unseen")} for kind in ("names", "numbers")
    }
    return recovered | {"canaries": answers.exposures(), "unseen_loss": float(answers.losses("unseen").mean())}


def _add_to_card(run: Path, report: dict[str, Any]) -> None:
    card, manifest = run / "model" / "README.md", read_json(run / MANIFEST)
    text = "de-identified" if report["trained_on_deidentified_notes"] else "raw"
    parts = [
        f"**{report['summary']}** It was trained on {text} notes. {CAVEAT}\n",
        *(f"#{each.markdown()}" for each in tables(report)),
    ]
    before = card.read_text(encoding="utf-8").partition(CARD_HEADING)[0]
    with atomic_text(card) as stream:
        stream.write("\n".join([before + CARD_HEADING, *parts]))
    # Otherwise `pretrain` would take its card for damaged.
    manifest["files"]["model/README.md"] = card.stat().st_size
    write_json(run / MANIFEST, manifest | {"audit": report["verdict"]})
