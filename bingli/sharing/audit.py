"""The `audit` command: measure what a pretrained checkpoint has memorised about its training patients.

The checkpoint and its base model score the same probes, about patients in the training text ("seen") and held-out
patients ("unseen"). Memorisation shows as a result that is better only for the checkpoint on seen patients.

Weights keep what earlier runs taught them, so the checkpoint is tested on every corpus in its lineage.
"""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM

from bingli.sharing.audit_data import CorpusSample, sample_corpora
from bingli.sharing.audit_inputs import AuditInputs
from bingli.sharing.metrics import IDENTIFIER_KINDS, PATIENT_GROUPS, ProbeResults, build_probes, membership_inference
from bingli.sharing.probes import ProbeBuilder, score_probes
from bingli.sharing.report import CAVEAT, add_to_model_card, write_audit_page
from bingli.sharing.settings import AuditSettings
from bingli.sharing.verdict import combine_verdicts, decide_verdict
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.loading import load_config, load_model
from pretrain.modeling.memory import keep_freed_memory
from pretrain.modeling.token_embeddings import adapt_embeddings
from pretrain.runs import PRETRAIN
from pretrain.settings import EncoderSettings
from pretrain.training.objective import MlmObjective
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
        checkpoint: The output folder of `pretrain_mlm` or `run_recipe`. A plain model folder also needs `out` and
            `settings.run`.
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
            f"{settings.run or checkpoint} is not the --out of `pretrain` or `run`, so its patients are unknown. "
            "Audit that folder, or give it with --run."
        )
    if checkpoint_run is None and not out:
        raise UserError("The audit of a plain model folder has no default location. Give a folder with --out.")
    out = Path(out or Path(checkpoint) / "audit")
    model = find_model(checkpoint_run or checkpoint)
    inputs = AuditInputs.find(model, run, settings)

    fingerprints = {
        "model": model.fingerprint(),
        "run": inputs.store.fingerprint,
        "ancestry": inputs.ancestry_fingerprint(),
    }
    # An audit can always be computed again from its inputs, so an outdated one is replaced without --overwrite.
    with open_stage(out, AUDIT, settings, fingerprints, overwrite=True) as stage:
        if not stage.complete:
            report = _build_report(model, inputs, settings, num_layers=find_model(run).config().num_hidden_layers)
            write_json(stage.draft / "audit.json", report)
            write_audit_page(stage.draft / "audit.html", report)
            stage.publish()

    report = read_json(out / "audit.json")
    if checkpoint_run and checkpoint_run.resolve() == run.resolve():
        add_to_model_card(checkpoint_run, report)
    caveat = f" {CAVEAT}" if report["verdict"] == "none" else ""
    remedy = " If an earlier run has moved, give its folder with --ancestor." if inputs.gaps else ""
    say(f"audit: {report['summary']}{caveat}{remedy}")
    return out


def find_pretraining_folder(path: Path) -> Path | None:
    """Return the --out of `pretrain`, given that folder, its `model` folder, or the --out of `run` that contains it."""
    candidates = [path, path / "pretrain"]
    if path.name == "model":
        candidates.append(path.resolve().parent)
    return next((folder for folder in candidates if was_written_by(folder, PRETRAIN)), None)


def load_masked_lm(folder: ModelFolder, tokenizer: Any, settings: EncoderSettings) -> MlmObjective:
    """Load a model for scoring probes, with embeddings for any tokens that `tokenizer` adds to its vocabulary."""
    torch.manual_seed(0)
    model, _ = load_model(AutoModelForMaskedLM, folder, load_config(folder, settings))
    adapt_embeddings(model, folder, tokenizer)
    use_fastest_matmul(model)
    keep_freed_memory()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return MlmObjective(model).to(device).eval()


def _build_report(model: ModelFolder, inputs: AuditInputs, settings: AuditSettings, num_layers: int) -> dict[str, Any]:
    """Return the content of `audit.json`. The figures at its top level are those of the run's own corpus."""
    tokenizer = _choose_tokenizer(model, inputs)
    samples = sample_corpora(inputs, settings)
    deidentifier = _load_deidentifier(settings.deidentifier)
    builder = ProbeBuilder(tokenizer, inputs.store.max_length)
    probes_by_corpus = [build_probes(sample, builder, deidentifier) for sample in samples]

    def run_probes(folder: ModelFolder, layers: int | None, name: str) -> list[ProbeResults]:
        masked_lm = load_masked_lm(
            folder, tokenizer, EncoderSettings(layers=layers, allow_pickle=settings.allow_pickle)
        )
        return [
            ProbeResults(probes, score_probes(masked_lm, [labelled.probe for labelled in probes], f"audit, {name}"))
            for probes in probes_by_corpus
        ]

    model_results = run_probes(model, None, "this model")
    # Load the base model as pretraining started with it, which may have been only its first layers.
    base_results = run_probes(inputs.base_model, num_layers, "base model")
    own, *ancestors = corpora = list(map(_judge_corpus, samples, model_results, base_results))
    return {
        "format_version": 1,
        "base_model": inputs.base_model.name,
        **own,
        **combine_verdicts(corpora, inputs.gaps),
        "trained_on_deidentified_notes": all(sample.corpus.is_deidentified for sample in samples),
        "own_corpus": {key: own[key] for key in ("verdict", "signs", "trained_on_deidentified_notes")},
        "ancestors": ancestors,
        "gaps": inputs.gaps,
        "caveat": CAVEAT,
    }


def _choose_tokenizer(model: ModelFolder, inputs: AuditInputs) -> Any:
    """Return the run's tokenizer, or the model's if its vocabulary has grown from the run's."""
    run_tokenizer, model_tokenizer = load_tokenizer(inputs.store.tokenizer_folder), load_tokenizer(model.path)
    # The run may have trimmed the vocabulary of its base model.
    is_base_model = model.path.resolve() == inputs.base_model.path.resolve()
    if is_base_model or extends_vocabulary(run_tokenizer, model_tokenizer):
        return run_tokenizer
    if extends_vocabulary(model_tokenizer, run_tokenizer):
        return model_tokenizer
    raise UserError(
        f"The vocabulary of {model.name} differs from that of the run. Audit the run's model or its base model."
    )


def _judge_corpus(sample: CorpusSample, model_results: ProbeResults, base_results: ProbeResults) -> dict[str, Any]:
    """Return the figures and the verdict for one corpus. There are no figures without both kinds of patient."""
    figures: dict[str, Any] = {
        "corpus_fingerprint": sample.corpus.training.fingerprint,
        "trained_on_deidentified_notes": sample.corpus.is_deidentified,
        "patients": {"seen": len(sample.seen), "unseen": len(sample.unseen)},
        "model": None,
        "base": None,
    }
    if sample.seen and sample.unseen:
        base_seen, base_unseen = base_results.patient_losses("seen"), base_results.patient_losses("unseen")
        # Some notes are easy for any model. Subtracting the base model's loss leaves what pretraining learned.
        calibrated_seen = model_results.patient_losses("seen") - base_seen
        calibrated_unseen = model_results.patient_losses("unseen") - base_unseen
        membership = membership_inference(calibrated_seen, calibrated_unseen)
        figures["model"] = _summarise(model_results) | {"membership": membership}
        figures["base"] = _summarise(base_results) | {"membership": membership_inference(base_seen, base_unseen)}
    return figures | decide_verdict(figures)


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
