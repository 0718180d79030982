"""Extend a `wsd` run: go back to its last stable step, and train on from there to a later end.

Up to that step, the longer run has the same data and the same learning rates. The result is therefore the same as if
it had been started with the larger number of steps and the same warm-up.
"""

from pathlib import Path

from pretrain.history import History
from pretrain.runs import PretrainRun
from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import Checkpoint
from pretrain.training.inputs import PretrainInputs
from pretrain.training.outputs import RunOutputs
from runkit.errors import UserError
from runkit.manifest import describe_changes

_LENGTH_FIELDS = {"max_steps", "epochs"}
_WARMUP_FIELDS = {"warmup_share", "warmup_steps"}


def find_extension_point(
    outputs: RunOutputs,
    inputs: PretrainInputs,
    settings: PretrainSettings,
    fingerprints: dict[str, str],
    overwrite: bool,
) -> Checkpoint | None:
    """Return the checkpoint to continue from, if `settings` only lengthen the `wsd` run in the output folder."""
    run = PretrainRun.open(outputs.folder)
    if run is None or settings.schedule != "wsd":
        return None
    old_length = run.settings.model_dump(include=_LENGTH_FIELDS | _WARMUP_FIELDS)
    if describe_changes(run.manifest, settings.model_copy(update=old_length), fingerprints):
        return None
    inputs = inputs.with_history(History.read(run.folder))
    new_schedule = inputs.schedule(settings)
    if new_schedule.total_steps <= inputs.schedule(run.settings).total_steps:
        return None

    # If the run has been extended before, only its checkpoints know its warm-up.
    old_rates = inputs.schedule(with_warmup_of(outputs.checkpoints.load_latest(), run.settings)).rates
    is_warmup_changed = settings.model_dump(include=_WARMUP_FIELDS) != run.settings.model_dump(include=_WARMUP_FIELDS)
    if is_warmup_changed and new_schedule.rates.warmup_steps != old_rates.warmup_steps:
        return None
    checkpoint = outputs.checkpoints.load_latest(up_to_step=old_rates.last_stable_step)
    if checkpoint is None and not overwrite:
        raise UserError(_describe_missing_checkpoint(outputs.folder, old_rates.last_stable_step))
    return checkpoint


def with_warmup_of(checkpoint: Checkpoint | None, settings: PretrainSettings) -> PretrainSettings:
    """Return `settings` with the warm-up that the run began with. --warmup-share would grow with an extension."""
    if checkpoint is None or settings.schedule != "wsd":
        return settings
    return settings.model_copy(update={"warmup_steps": checkpoint.notes["warmup_steps"]})


def _describe_missing_checkpoint(out: Path, last_stable_step: int) -> str:
    return (
        f"{out} cannot be extended: it has no checkpoint of step {last_stable_step}, its last stable step, or of an "
        "earlier one. Pass --overwrite to start again, or choose another --out."
    )
