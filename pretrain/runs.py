"""The layout of the output folder of `pretrain`, and how to find the run that a model belongs to."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Self

from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import step_folders
from pretrain.training.metrics import EVENT_FILES, HELDOUT_FILE, METRICS_FILE, read_metrics
from pretrain.training.outputs import CHECKPOINTS, SNAPSHOTS
from runkit.manifest import Manifest, StageKind, read_manifest, was_written_by
from tokenization.hub import ModelFolder

PRETRAIN = StageKind(
    "pretrain",
    format_version=1,
    outputs=("model", "report.json", METRICS_FILE, HELDOUT_FILE, CHECKPOINTS, SNAPSHOTS, "tensorboard"),
    in_place=(METRICS_FILE, HELDOUT_FILE, f"{CHECKPOINTS}/step-*", f"{SNAPSHOTS}/step-*", EVENT_FILES),
)


@dataclass(frozen=True)
class PretrainRun:
    """A pretraining run on disk, finished or not."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """Return the run in `folder`, or None if `pretrain` did not write it."""
        manifest = read_manifest(folder, PRETRAIN) if was_written_by(folder, PRETRAIN) else None
        return cls(folder, manifest) if manifest else None

    @classmethod
    def of_model(cls, model: ModelFolder) -> Self | None:
        """Return the run whose folder holds this final model, snapshot or checkpoint."""
        parent = model.path.resolve().parent
        return cls.open(parent.parent if parent.name in (CHECKPOINTS, SNAPSHOTS) else parent)

    @property
    def settings(self) -> PretrainSettings:
        return PretrainSettings(**self.manifest["settings"])

    @property
    def precision(self) -> str | None:
        """The precision of the run's latest steps, or None if the manifest says only `auto`."""
        precision = self.manifest.get("resolved", {}).get("precision", self.settings.precision)
        return None if precision == "auto" else precision

    def earlier_snapshots(self) -> dict[int, Path]:
        """Return the snapshots by their steps, oldest first. One of the last step is left out: it equals `model/`."""
        last_step = max(self.tokens_seen(), default=0)
        return {step: folder for step, folder in step_folders(self.folder / SNAPSHOTS).items() if step < last_step}

    def tokens_seen(self) -> dict[int, int]:
        """Return the number of tokens that the model had seen after each step."""
        rows = read_metrics(self.folder)
        totals = accumulate(row["tokens"] for row in rows)
        return {row["step"]: total for row, total in zip(rows, totals, strict=True)}
