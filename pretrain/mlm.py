"""The `pretrain` stage: continue a masked language model on a token folder."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch

from pretrain.distributed.state import DistributedState, init_distributed
from pretrain.modeling.loading import save_model
from pretrain.settings import PretrainSettings
from pretrain.training.build import Ingredients
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.loop import Loop
from pretrain.training.metrics import EVENTS, METRICS
from pretrain.training.model_card import model_card
from pretrain.training.trainer import Trainer
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import StageKind, link_to
from runkit.progress import say
from runkit.stage import Stage, open_stage
from tokenization.settings import DEFAULT_MODEL

PRETRAIN = StageKind(
    "pretrain",
    format_version=1,
    outputs=("model", "report.json", METRICS, "checkpoints", "tensorboard"),
    live=(METRICS, "checkpoints/step-*", EVENTS),
)
_SLOW_CPU_STEP = 50_000


def pretrain_mlm(
    tokens: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: PretrainSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Continue pretraining `model` on a token folder. The result is the Hugging Face folder `out/model`."""
    settings, out = settings or PretrainSettings(), Path(out)
    ingredients = Ingredients.from_settings(tokens, model, settings)
    if ingredients.base.path.resolve() == (out / "model").resolve():
        raise UserError(f"The base model lies in {out}, where this run would replace it. Name another --out.")
    inputs = {"tokens": ingredients.store.fingerprint, "base model": ingredients.base.fingerprint()}
    with (
        init_distributed() as distributed,
        open_stage(out, PRETRAIN, settings, inputs, overwrite)
        if distributed.is_main_process
        else nullcontext() as stage,
    ):
        _check_same_job(distributed, settings, inputs)
        if distributed.broadcast_object(stage and stage.complete):
            return out
        checkpoints = Checkpoints(out / "checkpoints", settings.keep_checkpoints)
        checkpoint = distributed.broadcast_object(checkpoints.newest() if stage and stage.continues else None)
        if checkpoint and not checkpoint.folder.is_dir():
            raise UserError(f"This node cannot see {checkpoint.folder}. Put --out on a disk that all nodes share.")
        try:
            trainer = ingredients.assemble(settings, distributed, _rows_before(checkpoint, distributed))
            if stage:
                stage.go_live()
            say(_opening_line(trainer))
            Loop(trainer, out, checkpoints).run(checkpoint, partial(_finish, stage, ingredients, trainer))
        except torch.OutOfMemoryError as error:
            raise UserError(
                "The GPU ran out of memory. Checkpoints are whole: continue with a smaller --micro-batch-size, or "
                "with --activation-checkpointing."
            ) from error
    return out


def _check_same_job(distributed: DistributedState, settings: PretrainSettings, inputs: dict[str, str]) -> None:
    first, *others = distributed.all_gather_object(settings.model_dump() | inputs)
    if differing := sorted({name for other in others for name in first if other[name] != first[name]}):
        raise UserError(f"The nodes disagree about: {', '.join(differing)}. Run the same command on the same files.")


def _rows_before(checkpoint: Checkpoint | None, distributed: DistributedState) -> int | None:
    """Larger micro-batches would sum in another order, and a resumed run would drift from an unbroken one."""
    return (
        checkpoint.notes["micro_rows"]
        if checkpoint and checkpoint.notes["processes"] == distributed.world_size
        else None
    )


def _opening_line(trainer: Trainer) -> str:
    schedule, engine = trainer.schedule, trainer.engine
    line = (
        f"pretrain: {schedule.total_steps:,} steps, {schedule.total_tokens:,} tokens; "
        f"{trainer.distributed.world_size} x "
        f"{engine.device.type}, {engine.precision}, micro-batches of {trainer.micro_rows} row(s)"
    )
    if engine.device.type == "cpu" and schedule.batch_tokens > _SLOW_CPU_STEP:
        line += "\nwarning: a step of this size takes minutes on a CPU. Try --batch-size 8 --max-steps 200 --layers 4."
    return line


def _finish(stage: Stage | None, ingredients: Ingredients, trainer: Trainer, heldout: dict[str, Any]) -> None:
    weights = trainer.engine.weights()
    if stage is None:
        return
    # Into a fresh model, so that every engine exports the same thing.
    objective, _ = ingredients.objective(trainer.settings.seed)
    objective.load_state_dict(weights, strict=False)
    schedule = trainer.schedule
    report = {
        "base_model": ingredients.base.name,
        "corpus_fingerprint": ingredients.store.corpus_fingerprint,
        "max_length": ingredients.store.max_length,
        "steps": schedule.total_steps,
        "tokens": schedule.total_tokens,
        "training_pieces": len(schedule.training),
        "heldout_pieces": len(schedule.heldout),
        "heldout": heldout,
    }
    save_model(objective.model, ingredients.tokenizer, stage.draft / "model")
    (stage.draft / "model" / "README.md").write_text(model_card(report, trainer.settings), encoding="utf-8")
    write_json(stage.draft / "report.json", report)
    base = ingredients.base
    stage.publish(
        precision=trainer.engine.precision,
        processes=trainer.distributed.world_size,
        micro_batch_size=trainer.micro_rows,
        # For `audit`, which finds a hub model by its name.
        tokens=link_to(ingredients.store.folder, stage.out),
        base=None if base.is_from_hub else link_to(base.path, stage.out),
    )
