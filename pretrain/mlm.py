"""The `pretrain` stage: continue training a masked language model on a token folder."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from pretrain.distributed.launcher_settings import find_deepspeed_config, with_launcher_settings
from pretrain.distributed.precision import precision_to_resume_in, resolve_precision
from pretrain.distributed.state import DistributedState, init_distributed
from pretrain.extension import find_extension_point, with_warmup_of
from pretrain.history import History
from pretrain.runs import PRETRAIN, PretrainRun, run_id
from pretrain.settings import PretrainSettings
from pretrain.training.batch_size import is_out_of_memory
from pretrain.training.build import build_trainer
from pretrain.training.checkpoints import Checkpoint
from pretrain.training.inputs import PretrainInputs
from pretrain.training.model_card import model_card
from pretrain.training.outputs import RunOutputs
from pretrain.training.trainer import Trainer
from pretrain.update import Update
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import link_to
from runkit.progress import say, warn
from runkit.stage import Stage, check_inputs_survive, lock_folder, open_locked_stage
from tokenization.settings import DEFAULT_MODEL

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

    Calling it again resumes from the newest checkpoint, or does nothing if the run is complete. Under the `wsd`
    schedule, calling it again with more steps extends the run.

    Args:
        tokens: A folder that `tokenize_corpus` wrote for the same `model`.
        out: The output folder.
        model: The model to start from: a local folder, a name on the Hugging Face Hub, or an earlier run's `out`.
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
    settings = with_launcher_settings(settings or PretrainSettings())
    uses_deepspeed = find_deepspeed_config(settings) is not None
    out = Path(out)
    inputs = PretrainInputs.open(tokens, model, settings)
    check_inputs_survive([inputs.base_model.path], out, PRETRAIN)
    fingerprints = inputs.fingerprints()
    update = Update.of(inputs, settings, run_id(fingerprints, settings))
    outputs = RunOutputs(out, inputs, settings, update.lineage)

    with init_distributed(needs_process_group=uses_deepspeed) as distributed:
        # Only the main process writes to `out`. On the others, `stage` is None.
        opened_run = _open_run(outputs, inputs, settings, fingerprints, overwrite)
        with opened_run if distributed.is_main_process else nullcontext((None, None)) as (stage, resume_from):
            _check_processes_agree(distributed, settings, fingerprints)
            is_complete = distributed.broadcast_object(stage and stage.complete)
            if not is_complete:
                resume_from = distributed.broadcast_object(resume_from)
                _train(update, inputs, settings, distributed, stage, outputs, resume_from)
    return out


@contextmanager
def _open_run(
    outputs: RunOutputs,
    inputs: PretrainInputs,
    settings: PretrainSettings,
    fingerprints: dict[str, str],
    overwrite: bool,
) -> Iterator[tuple[Stage, Checkpoint | None]]:
    """Lock the output folder. Yield its stage, and the checkpoint to continue from if there is one."""
    with lock_folder(outputs.folder):
        checkpoint = find_extension_point(outputs, inputs, settings, fingerprints, overwrite)
        may_differ = overwrite or checkpoint is not None
        with open_locked_stage(outputs.folder, PRETRAIN, settings, fingerprints, may_differ) as stage:
            if checkpoint:
                stage.continue_previous_run()
            elif stage.continues and not stage.complete:
                checkpoint = outputs.checkpoints.load_latest()
            yield stage, checkpoint


def _check_processes_agree(
    distributed: DistributedState, settings: PretrainSettings, fingerprints: dict[str, str]
) -> None:
    first, *others = distributed.all_gather_object(settings.model_dump() | fingerprints)
    differing = sorted({name for other in others for name in first if other[name] != first[name]})
    if differing:
        raise UserError(f"The nodes disagree about: {', '.join(differing)}. Run the same command on the same files.")


def _train(
    update: Update,
    inputs: PretrainInputs,
    settings: PretrainSettings,
    distributed: DistributedState,
    stage: Stage | None,
    outputs: RunOutputs,
    resume_from: Checkpoint | None,
) -> None:
    if resume_from and not resume_from.folder.is_dir():
        raise UserError(f"This node cannot see {resume_from.folder}. Put --out on a disk that all nodes share.")
    settings = with_warmup_of(resume_from, settings)
    settings = settings.model_copy(update={"precision": _choose_precision(settings, distributed, outputs, resume_from)})
    # A resumed run keeps its split, whatever has become of its ancestors' folders.
    history = History.read(outputs.folder) if resume_from else distributed.broadcast_object(update.earlier_history)
    inputs = inputs.with_history(history)
    try:
        trainer = build_trainer(inputs, settings, distributed, _previous_micro_batch_size(resume_from, distributed))
        _describe_run(trainer)
        update.warn_about_risks()
        if stage:
            # In this order, a kill cannot leave an extended run with checkpoints from the shorter run's decay.
            if stage.continues:
                outputs.remove_after(resume_from.step if resume_from else 0)
            stage.mark_in_progress(precision=trainer.engine.precision)
            if not resume_from:
                update.history(trainer.schedule.split).save(outputs.folder)
        trainer.train(outputs, resume_from, on_train_end=partial(_export, stage, inputs, outputs, trainer))
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            "The GPU ran out of memory. The checkpoints are intact: continue with a smaller --micro-batch-size, or "
            "with --activation-checkpointing."
        ) from error


def _choose_precision(
    settings: PretrainSettings, distributed: DistributedState, outputs: RunOutputs, resume_from: Checkpoint | None
) -> str:
    """Return one precision for all processes: that of the run so far, or else the main process's choice."""
    requested: str = settings.precision
    if resume_from and (run := PretrainRun.open(outputs.folder)):
        requested = precision_to_resume_in(requested, run.precision)
    return distributed.broadcast_object(resolve_precision(requested))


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
        f"{engine.name}, {trainer.attention_kernel} attention, micro-batches of {trainer.micro_batch_size} row(s)"
    )
    if schedule.rates.warmup_steps > schedule.total_steps:
        warn(f"the run ends before its warm-up of {schedule.rates.warmup_steps:,} steps. Lower --warmup-steps.")
    if (trainer.settings.snapshot_every or 0) > schedule.total_steps:
        warn("--snapshot-every is more than the number of steps, so there will be no snapshot")
    if engine.device.type == "cpu" and schedule.batch_tokens > _SLOW_CPU_STEP_TOKENS:
        warn("a step of this size takes minutes on a CPU. Try --batch-size 8 --max-steps 200 --layers 4.")


def _export(
    stage: Stage | None, inputs: PretrainInputs, outputs: RunOutputs, trainer: Trainer, heldout: dict[str, Any]
) -> None:
    """Write the trained model, its card and the report, and mark the stage as complete."""
    # Under ZeRO this is a collective call, so every process makes it.
    weights = trainer.engine.weights()
    if stage is None:
        return
    schedule, base_model = trainer.schedule, inputs.base_model
    report = {
        "base_model": base_model.name,
        "corpus_fingerprint": inputs.store.corpus_fingerprint,
        "max_length": inputs.store.max_length,
        "trimmed_vocabulary": "trimmed_from" in inputs.store.report,
        "steps": schedule.total_steps,
        "tokens": schedule.total_tokens,
        "warmup_steps": schedule.rates.warmup_steps,
        "training_pieces": len(schedule.train_pieces),
        "heldout_pieces": len(schedule.heldout_pieces),
        "replay_share": trainer.settings.replay_share if inputs.replay else 0,
        "heldout": heldout,
        "engine": trainer.engine.name,
        "precision": trainer.engine.precision,
        "attention": trainer.attention_kernel,
        "compiled": trainer.pad_to is not None,
        "device": trainer.engine.device.type,
        "processes": trainer.distributed.world_size,
    }
    outputs.save_model(schedule.total_steps, weights, stage.draft / "model")
    card = model_card(report, trainer.settings, outputs.lineage_at(schedule.total_steps))
    (stage.draft / "model" / "README.md").write_text(card, encoding="utf-8")
    write_json(stage.draft / "report.json", report)
    stage.publish(
        precision=trainer.engine.precision,
        processes=trainer.distributed.world_size,
        micro_batch_size=trainer.micro_batch_size,
        # `audit` follows these links. It finds a model from the Hub by its name.
        tokens=link_to(inputs.store.folder, stage.out),
        base=None if base_model.is_from_hub else link_to(base_model.path, stage.out),
    )
