"""The `pretrain` stage: continue a masked language model on a token folder."""

from pathlib import Path
from typing import Any

from pretrain.card import model_card
from pretrain.models import save_model
from pretrain.settings import PretrainSettings
from pretrain.training.assembly import Ingredients
from pretrain.training.loop import Training
from pretrain.training.metrics import METRICS
from pretrain.training.team import Team
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import StageKind
from runkit.progress import say
from runkit.stage import Stage, open_stage
from tokenization.settings import DEFAULT_MODEL

PRETRAIN = StageKind(
    "pretrain",
    format_version=1,
    outputs=("model", "report.json", METRICS, "checkpoints", "tensorboard"),
    live=(METRICS, "checkpoints/step-*", "tensorboard/events.out.tfevents.*"),
)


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
    ingredients = Ingredients.checked(tokens, model, settings)
    if ingredients.base.path.resolve() == (out / "model").resolve():
        raise UserError(f"The base model lies in {out}, where this run would replace it. Name another --out.")
    inputs = {"tokens": ingredients.store.fingerprint, "base model": ingredients.base.fingerprint()}
    with open_stage(out, PRETRAIN, settings, inputs, overwrite) as stage:
        if stage.complete:
            return out
        training = ingredients.assemble(settings, Team())
        stage.go_live()
        schedule = training.schedule
        say(f"pretrain: {schedule.total_steps:,} steps, {schedule.total_tokens:,} tokens, on {training.engine.device}")
        _publish(stage, ingredients, training, training.run(out))
    return out


def _publish(stage: Stage, ingredients: Ingredients, training: Training, heldout: dict[str, Any]) -> None:
    schedule = training.schedule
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
    save_model(training.engine.module.model, ingredients.tokenizer, stage.draft / "model")
    (stage.draft / "model" / "README.md").write_text(model_card(report, training.settings), encoding="utf-8")
    write_json(stage.draft / "report.json", report)
    stage.publish(precision=training.engine.precision)
