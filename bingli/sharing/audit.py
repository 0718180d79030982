"""The `audit` command: measure what a pretrained checkpoint has memorised about its training patients.

The checkpoint and its base model score the same probes, about patients in the training text ("seen") and held-out
patients ("unseen"). Memorisation shows as a result that is better only for the checkpoint on seen patients.

Weights keep what earlier runs taught them, so the checkpoint is tested on every corpus in its lineage.
"""

from pathlib import Path
from typing import Any

import numpy as np

from bingli.sharing.audit_data import CorpusSample, sample_corpora
from bingli.sharing.audit_inputs import AuditInputs
from bingli.sharing.metrics import IDENTIFIER_KINDS, PATIENT_GROUPS, ProbeResults, build_probes, membership_inference
from bingli.sharing.probes import ProbeBuilder
from bingli.sharing.report import CAVEAT, add_to_model_card, write_audit_page
from bingli.sharing.scoring import Scorer
from bingli.sharing.settings import AuditSettings
from bingli.sharing.verdict import combine_verdicts, decide_verdict
from pretrain.embeddings.train import EMBEDDER
from pretrain.runs import PRETRAIN
from pretrain.settings import EncoderSettings
from redaction.deidentifier import Deidentifier
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from runkit.errors import UserError
from runkit.files import AnyPath, read_json, write_json
from runkit.manifest import StageKind, was_written_by
from runkit.progress import say
from runkit.stage import open_stage
from tokenization.hub import ModelFolder, find_model
from tokenization.vocabulary import extends_vocabulary, load_tokenizer

AUDIT = StageKind("audit", format_version=1, outputs=("audit.json", "audit.html"))


def audit(checkpoint: AnyPath, out: AnyPath | None = None, settings: AuditSettings | None = None) -> Path:
    """Measure what a pretrained checkpoint has memorised about its training patients, and those of its ancestors.

    The figures are also added to the model card, if the checkpoint is audited on the patients of its own run.

    Args:
        checkpoint: The output folder of `pretrain_mlm`, `train_embedder` or `run_recipe`. A plain model folder also
            needs `out` and `settings.run`.
        out: The folder to write. By default, `checkpoint/audit`.
        settings: The size of the sample, and the new location of any input that has moved.

    Returns:
        The folder that holds `audit.json` and `audit.html`. Neither contains note text. The `verdict` in `audit.json`
        is "memorised", "none", "inconclusive", or "incomplete" if an ancestor's notes are not available.

    Raises:
        UserError: If the run's tokens, corpus or base model are missing or have changed, or no patient was held out.

    Example:
        >>> folder = bingli.audit("bert")
        >>> print(json.loads((folder / "audit.json").read_text())["verdict"])
    """
    settings = settings or AuditSettings()
    # The run that trained the checkpoint, and the run whose patients are tested. They are usually the same.
    checkpoint_run = find_pretraining_folder(Path(checkpoint))
    run = find_pretraining_folder(settings.run) if settings.run else checkpoint_run
    if run is None:
        raise UserError(
            f"{settings.run or checkpoint} is not the --out of `pretrain`, `train-embedder` or `run`, so its patients "
            "are unknown. Audit that folder, or give it with --run."
        )
    if checkpoint_run is None and not out:
        raise UserError("The audit of a plain model folder has no default location. Give a folder with --out.")
    out = Path(out or Path(checkpoint) / "audit")
    model = find_model(checkpoint_run or checkpoint)
    inputs = AuditInputs.find(model, run, settings)

    fingerprints = {
        "model": model.fingerprint(),
        "run": inputs.run.text_fingerprint,
        "ancestry": inputs.ancestry_fingerprint(),
    }
    # An audit can always be computed again from its inputs, so an outdated one is replaced without --overwrite.
    with open_stage(out, AUDIT, settings, fingerprints, overwrite=True) as stage:
        if not stage.complete:
            report = _build_report(model, inputs, settings)
            write_json(stage.draft / "audit.json", report)
            write_audit_page(stage.draft / "audit.html", report)
            stage.publish()

    report = read_json(out / "audit.json")
    if checkpoint_run and checkpoint_run.resolve() == run.resolve():
        add_to_model_card(checkpoint_run, report)
    caveat = f" {CAVEAT}" if report["verdict"] == "none" else ""
    remedy = " If an earlier run or the base model has moved, give it with --ancestor or --base." if inputs.gaps else ""
    say(f"audit: {report['summary']}{caveat}{remedy}")
    return out


def find_pretraining_folder(path: Path) -> Path | None:
    """Return the --out of `pretrain` or `train-embedder`, given that folder or its `model` folder.

    The --out of `run` stands for its `pretrain` folder.
    """
    candidates = [path, path / "pretrain"]
    if path.name == "model":
        candidates.append(path.resolve().parent)
    return next(
        (folder for folder in candidates if any(was_written_by(folder, kind) for kind in (PRETRAIN, EMBEDDER))), None
    )


def _build_report(model: ModelFolder, inputs: AuditInputs, settings: AuditSettings) -> dict[str, Any]:
    """Return the content of `audit.json`. The figures at its top level are those of the run's own corpus."""
    tokenizer = _choose_tokenizer(model, inputs)
    samples = sample_corpora(inputs, settings)
    corpora = [_describe_corpus(sample, has_base=inputs.base_model is not None) for sample in samples]
    if inputs.base_model:
        loading = EncoderSettings(allow_pickle=settings.allow_pickle)
        # Load the base model as training started with it, which may have been only its first layers.
        cut_loading = loading.model_copy(update={"layers": inputs.run.model.config().num_hidden_layers})
        scorer = Scorer("this model", model, tokenizer, cut_loading if inputs.run.embedder_settings else loading)
        base_scorer = Scorer("base model", inputs.base_model, tokenizer, cut_loading)
        _measure(corpora, samples, scorer, base_scorer, inputs, settings)

    own, *ancestors = corpora = [figures | decide_verdict(figures) for figures in corpora]
    return {
        "format_version": 1,
        "base_model": inputs.base_model.name if inputs.base_model else None,
        **own,
        **combine_verdicts(corpora, inputs.gaps),
        "trained_on_deidentified_notes": not inputs.gaps and all(sample.corpus.is_deidentified for sample in samples),
        "own_corpus": {key: own[key] for key in ("verdict", "signs", "trained_on_deidentified_notes")},
        "ancestors": ancestors,
        "gaps": inputs.gaps,
        "caveat": CAVEAT,
    }


def _measure(
    corpora: list[dict[str, Any]],
    samples: list[CorpusSample],
    scorer: Scorer,
    base_scorer: Scorer,
    inputs: AuditInputs,
    settings: AuditSettings,
) -> None:
    """Test both models on each sample, and add the figures to its entry in `corpora`."""
    deidentifier = _load_deidentifier(settings.deidentifier)
    builder = ProbeBuilder(scorer.tokenizer, inputs.run.max_length)
    probes_by_corpus = [build_probes(sample, builder, deidentifier) for sample in samples]
    if model_results := scorer.score_probes(probes_by_corpus, inputs.head_model):
        base_results = base_scorer.score_probes(probes_by_corpus) or []
        for figures, results, base in zip(corpora, model_results, base_results, strict=True):
            _add_probe_figures(figures, results, base)
    if training := inputs.run.embedder_settings:
        losses = zip(scorer.pair_losses(samples, training), base_scorer.pair_losses(samples, training), strict=True)
        for figures, (model_losses, base_losses) in zip(corpora, losses, strict=True):
            _add_pair_figures(figures, model_losses, base_losses)


def _choose_tokenizer(model: ModelFolder, inputs: AuditInputs) -> Any:
    """Return the run's tokenizer, or the model's if its vocabulary has grown from the run's."""
    run_tokenizer, model_tokenizer = load_tokenizer(inputs.run.tokenizer_folder), load_tokenizer(model.path)
    # The run may have trimmed the vocabulary of its base model.
    is_base_model = inputs.base_model and model.path.resolve() == inputs.base_model.path.resolve()
    if is_base_model or extends_vocabulary(run_tokenizer, model_tokenizer):
        return run_tokenizer
    if extends_vocabulary(model_tokenizer, run_tokenizer):
        return model_tokenizer
    raise UserError(
        f"The vocabulary of {model.name} differs from that of the run. Audit the run's model or its base model."
    )


def _describe_corpus(sample: CorpusSample, has_base: bool) -> dict[str, Any]:
    """Return a corpus's entry in the report. It gets figures only with both kinds of patient and a base model."""
    is_testable = has_base and sample.seen and sample.unseen
    return {
        "corpus_fingerprint": sample.corpus.training.fingerprint,
        "trained_on_deidentified_notes": sample.corpus.is_deidentified,
        "patients": {"seen": len(sample.seen), "unseen": len(sample.unseen)},
        "model": _empty_figures() if is_testable else None,
        "base": _empty_figures() if is_testable else None,
    }


def _empty_figures() -> dict[str, Any]:
    figures: dict[str, Any] = {kind: dict.fromkeys(PATIENT_GROUPS) for kind in IDENTIFIER_KINDS}
    return figures | {"canaries": {}, "unseen_loss": None, "membership": None}


def _add_probe_figures(figures: dict[str, Any], model_results: ProbeResults, base_results: ProbeResults) -> None:
    if figures["model"] is None:
        return
    base_seen, base_unseen = base_results.patient_losses("seen"), base_results.patient_losses("unseen")
    # Some notes are easy for any model. Subtracting the base model's loss leaves what training taught.
    calibrated_seen = model_results.patient_losses("seen") - base_seen
    calibrated_unseen = model_results.patient_losses("unseen") - base_unseen
    membership = membership_inference(calibrated_seen, calibrated_unseen)
    figures["model"] |= _summarise(model_results) | {"membership": membership}
    figures["base"] |= _summarise(base_results) | {"membership": membership_inference(base_seen, base_unseen)}


def _add_pair_figures(figures: dict[str, Any], model_losses: np.ndarray, base_losses: np.ndarray) -> None:
    """Add membership inference on an embedder's own loss. Both arrays start with the seen patients."""
    if figures["model"] is None:
        return
    num_seen = figures["patients"]["seen"]
    for name, losses in (("model", model_losses - base_losses), ("base", base_losses)):
        figures[name]["pair_membership"] = membership_inference(losses[:num_seen], losses[num_seen:])


def _load_deidentifier(folder: Path | None) -> Deidentifier:
    """Load a de-identifier. Without a folder, use everything that the rules and the gazetteer find."""
    if folder:
        return Deidentifier.load(folder)
    ensemble = DetectorEnsemble.untrained()
    return Deidentifier(ensemble, SpanResolver(Fusion("union", list(ensemble.detectors))))


def _summarise(results: ProbeResults) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for kind in IDENTIFIER_KINDS:
        figures[kind] = {group: results.recovery(kind, group) for group in PATIENT_GROUPS}
    figures["canaries"] = results.canary_exposures()
    figures["unseen_loss"] = float(results.patient_losses("unseen").mean())
    return figures
