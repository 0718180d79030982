"""The layout of the output folder of `pretrain`, and how to find the run that a model belongs to."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Self

import xxhash

from pretrain.history import HISTORY_FILE, PATIENTS_FILE
from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import step_folders
from pretrain.training.metrics import EVENT_FILES, HELDOUT_FILE, METRICS_FILE, read_metrics
from pretrain.training.outputs import CHECKPOINTS, SNAPSHOTS
from runkit.manifest import Manifest, StageKind, read_manifest, was_written_by
from tokenization.hub import ModelFolder

IN_PLACE_FILES = (METRICS_FILE, HELDOUT_FILE, HISTORY_FILE, PATIENTS_FILE)
PRETRAIN = StageKind(
    "pretrain",
    format_version=1,
    outputs=("model", "report.json", *IN_PLACE_FILES, CHECKPOINTS, SNAPSHOTS, "tensorboard"),
    in_place=(*IN_PLACE_FILES, f"{CHECKPOINTS}/step-*", f"{SNAPSHOTS}/step-*", EVENT_FILES),
)


def run_id(fingerprints: dict[str, str], settings: PretrainSettings) -> str:
    """Return a hash of all that decides which patients a run trains on. `fingerprints` are its manifest's inputs."""
    inputs = [fingerprints.get(name, "") for name in ("tokens", "base model", "replayed tokens")]
    split_settings = [settings.heldout_share, settings.heldout_tokens, float(settings.corpus_share)]
    return xxhash.xxh3_64_hexdigest(repr(inputs + split_settings).encode())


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
        folder = model.path.resolve()
        if folder.parent.name in (CHECKPOINTS, SNAPSHOTS):
            return cls.open(folder.parent.parent)
        return cls.open(folder.parent) if folder.name == "model" else None

    @property
    def id(self) -> str:
        return run_id(self.manifest["inputs"], self.settings)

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
