"""The `pretrain` stage: continue training a masked language model on a token folder."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch

from pretrain.distributed.state import DistributedState, init_distributed
from pretrain.modeling.loading import save_model
from pretrain.settings import PretrainSettings
from pretrain.training.build import build_trainer
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.inputs import PretrainInputs
from pretrain.training.metrics import EVENT_FILES, METRICS_FILE
from pretrain.training.model_card import model_card
from pretrain.training.objective import MlmObjective
from pretrain.training.trainer import Trainer
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import StageKind, link_to
from runkit.progress import say, warn
from runkit.stage import Stage, open_stage
from tokenization.settings import DEFAULT_MODEL

PRETRAIN = StageKind(
    "pretrain",
    format_version=1,
    outputs=("model", "report.json", METRICS_FILE, "checkpoints", "tensorboard"),
    in_place=(METRICS_FILE, "checkpoints/step-*", EVENT_FILES),
)
_SLOW_CPU_STEP_TOKENS = 50_000


def pretrain_mlm(
    tokens: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: PretrainSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Continue pretraining a masked language model, with dynamic whole-word masking.

    Calling it again resumes from the newest checkpoint, or does nothing if the run is complete.

    Args:
        tokens: A folder that `tokenize_corpus` wrote for the same `model`.
        out: The output folder.
        model: The base model, as a local folder or a name on the Hugging Face Hub.
        settings: The batch size, the number of steps and the other flags of `bingli pretrain`.
        overwrite: Start again if `out` holds a run with other inputs or settings.

    Returns:
        `out`. The trained model is the Hugging Face folder `out / "model"`.

    Raises:
        UserError: An input or a setting is invalid, or training diverged.
        Interrupted: A signal stopped the run, after a checkpoint was saved.

    Example:
        >>> settings = bingli.PretrainSettings(batch_size=8, max_steps=200)
        >>> out = bingli.pretrain_mlm("tokens", "bert", settings=settings)
        >>> model = transformers.AutoModelForMaskedLM.from_pretrained(out / "model")
    """
    settings = settings or PretrainSettings()
    out = Path(out)
    inputs = PretrainInputs.open(tokens, model, settings)
    if inputs.base_model.path.resolve() == (out / "model").resolve():
        raise UserError(f"The base model is in {out}, where this run would replace it. Choose another --out.")
    fingerprints = {"tokens": inputs.store.fingerprint, "base model": inputs.base_model.fingerprint()}

    with init_distributed() as distributed:
        # Only the main process writes to `out`. On the others, `stage` is None.
        is_main = distributed.is_main_process
        with open_stage(out, PRETRAIN, settings, fingerprints, overwrite) if is_main else nullcontext() as stage:
            _check_processes_agree(distributed, settings, fingerprints)
            is_complete = distributed.broadcast_object(stage and stage.complete)
            if not is_complete:
                _train(inputs, settings, distributed, stage, out)
    return out


def _check_processes_agree(
    distributed: DistributedState, settings: PretrainSettings, fingerprints: dict[str, str]
) -> None:
    first, *others = distributed.all_gather_object(settings.model_dump() | fingerprints)
    differing = sorted({name for other in others for name in first if other[name] != first[name]})
    if differing:
        raise UserError(f"The nodes disagree about: {', '.join(differing)}. Run the same command on the same files.")


def _train(
    inputs: PretrainInputs, settings: PretrainSettings, distributed: DistributedState, stage: Stage | None, out: Path
) -> None:
    checkpoints = Checkpoints(out / "checkpoints", settings.keep_checkpoints)
    resume_from = distributed.broadcast_object(checkpoints.load_latest() if stage and stage.continues else None)
    if resume_from and not resume_from.folder.is_dir():
        raise UserError(f"This node cannot see {resume_from.folder}. Put --out on a disk that all nodes share.")
    try:
        trainer = build_trainer(inputs, settings, distributed, _previous_micro_batch_size(resume_from, distributed))
        if stage:
            stage.mark_in_progress()
        _describe_run(trainer)
        trainer.train(out, checkpoints, resume_from, on_train_end=partial(_export, stage, inputs, trainer))
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The GPU ran out of memory. The checkpoints are intact: continue with a smaller --micro-batch-size, or "
            "with --activation-checkpointing."
        ) from error


def _previous_micro_batch_size(checkpoint: Checkpoint | None, distributed: DistributedState) -> int | None:
    """Return the micro-batch size that a resumed run must not exceed, if it has the same number of processes.

    Larger micro-batches would sum in another order, and the run would drift from an uninterrupted one.
    """
    if checkpoint and checkpoint.notes["processes"] == distributed.world_size:
        return checkpoint.notes["micro_rows"]
    return None


def _describe_run(trainer: Trainer) -> None:
    schedule, engine = trainer.schedule, trainer.engine
    say(
        f"pretrain: {schedule.total_steps:,} steps, {schedule.total_tokens:,} tokens; "
        f"{trainer.distributed.world_size} x {engine.device.type}, {engine.precision}, "
        f"micro-batches of {trainer.micro_batch_size} row(s)"
    )
    if engine.device.type == "cpu" and schedule.batch_tokens > _SLOW_CPU_STEP_TOKENS:
        warn("a step of this size takes minutes on a CPU. Try --batch-size 8 --max-steps 200 --layers 4.")


def _export(stage: Stage | None, inputs: PretrainInputs, trainer: Trainer, heldout: dict[str, Any]) -> None:
    """Write the trained model, its card and the report, and mark the stage as complete."""
    # Under ZeRO this is a collective call, so every process makes it.
    weights = trainer.engine.weights()
    if stage is None:
        return
    # The weights go into a new model, so that every engine exports the same files.
    model, _ = inputs.load_base_model(trainer.settings.seed)
    MlmObjective(model).load_state_dict(weights, strict=False)

    schedule, base_model = trainer.schedule, inputs.base_model
    report = {
        "base_model": base_model.name,
        "corpus_fingerprint": inputs.store.corpus_fingerprint,
        "max_length": inputs.store.max_length,
        "steps": schedule.total_steps,
        "tokens": schedule.total_tokens,
        "training_pieces": len(schedule.train_pieces),
        "heldout_pieces": len(schedule.heldout_pieces),
        "heldout": heldout,
    }
    save_model(model, inputs.tokenizer, stage.draft / "model")
    (stage.draft / "model" / "README.md").write_text(model_card(report, trainer.settings), encoding="utf-8")
    write_json(stage.draft / "report.json", report)
    stage.publish(
        precision=trainer.engine.precision,
        processes=trainer.distributed.world_size,
        micro_batch_size=trainer.micro_batch_size,
        # `audit` follows these links. It finds a model from the Hub by its name.
        tokens=link_to(inputs.store.folder, stage.out),
        base=None if base_model.is_from_hub else link_to(base_model.path, stage.out),
    )
