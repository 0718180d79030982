"""Write the models of a pretraining run: its checkpoints, its snapshots and the final model."""

from collections.abc import Sequence
from pathlib import Path

from pretrain.distributed.engine import Tensors
from pretrain.lineage import Lineage
from pretrain.modeling.loading import save_model
from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import Checkpoints, atomic_step_folder, remove_steps_after
from pretrain.training.inputs import PretrainInputs
from pretrain.training.objective import MlmObjective
from tokenization.vocabulary import save_tokenizer

CHECKPOINTS = "checkpoints"
SNAPSHOTS = "snapshots"


class RunOutputs:
    """The output folder of a run. Only the main process may write to it."""

    def __init__(self, folder: Path, inputs: PretrainInputs, settings: PretrainSettings, lineage: Lineage) -> None:
        """`lineage` ends with this run."""
        self.folder = folder
        self.checkpoints = Checkpoints(folder / CHECKPOINTS, settings.keep_checkpoints, self._describe_model)
        self._inputs = inputs
        self._seed = settings.seed
        self._lineage = lineage
        # The number of tokens seen after each step. The trainer sets it.
        self.tokens_seen: Sequence[int] = ()

    def lineage_at(self, step: int) -> Lineage:
        *earlier_runs, run = self._lineage.runs
        run = run.model_copy(update={"tokens_seen": self.tokens_seen[step]})
        return self._lineage.model_copy(update={"runs": (*earlier_runs, run)})

    def save_model(self, step: int, weights: Tensors, folder: Path) -> None:
        """Write the weights that an `MlmObjective` has after `step` as a Hugging Face folder."""
        # The weights go into a new model, so that every engine exports the same files.
        model, _ = self._inputs.load_base_model(self._seed)
        MlmObjective(model).load_state_dict(weights, strict=False)
        save_model(model, self._inputs.tokenizer, folder)
        self.lineage_at(step).save(folder)

    def save_snapshot(self, step: int, weights: Tensors) -> None:
        with atomic_step_folder(self.folder / SNAPSHOTS, step, "snapshot") as folder:
            self.save_model(step, weights, folder)

    def remove_after(self, step: int) -> None:
        """Remove the checkpoints and snapshots of the steps that are about to be trained again."""
        remove_steps_after(self.folder / CHECKPOINTS, step)
        remove_steps_after(self.folder / SNAPSHOTS, step)

    def _describe_model(self, checkpoint: Path, step: int) -> None:
        """Add the configuration, the tokenizer and the lineage, with which a checkpoint can be used as --model."""
        self._inputs.trained_config().save_pretrained(checkpoint)
        save_tokenizer(self._inputs.tokenizer, checkpoint)
        self.lineage_at(step).save(checkpoint)
