"""One row of a benchmark's grid, and the names and fingerprints that identify it."""

import json
from dataclasses import dataclass
from typing import Any

import xxhash

from pretrain.runs import PretrainRun
from tagging.settings import FinetuneSettings, model_family
from tagging.training.plan import TrainingPlan


@dataclass(frozen=True)
class Row:
    """One model with one head and at most one training method. It is trained once for each seed."""

    name: str  # the model's name in the report: "CNN"
    model: str  # the value of --model: "cnn"
    method: str  # "average-50", or "" for none
    settings: FinetuneSettings
    seeds: range
    # The label of the row that this one is compared with.
    reference: str | None = None
    # A row has either a plan to train with, or the reason why it cannot be trained.
    plan: TrainingPlan | None = None
    failure: str = ""
    # The most notes to train on, or None for all of them.
    label_budget: int | None = None
    # Set if the model is a snapshot from the pretraining of the model `name`.
    snapshot_step: int | None = None

    @property
    def system(self) -> str:
        """The model and its head: "CNN + CRF"."""
        parts = [self.name if self.snapshot_step is None else f"{self.name} at step {self.snapshot_step}"]
        if self.settings.bilstm:
            parts.append("BiLSTM")
        if self.settings.crf:
            parts.append("CRF")
        return " + ".join(parts)

    @property
    def series(self) -> str:
        """The system and its method, which the rows of one learning curve share: "CNN + CRF, average-50"."""
        return f"{self.system}, {self.method}" if self.method else self.system

    @property
    def label(self) -> str:
        """The row's unique name in the grid: "CNN + CRF, average-50, 25 notes"."""
        return label_at_budget(self.series, self.label_budget)

    @property
    def num_layers(self) -> int | None:
        """The depth at which an encoder is fine-tuned. None for other models."""
        if self.plan and self.plan.base:
            return self.settings.layers or self.plan.base.config().num_hidden_layers
        return None

    def pretraining_run(self) -> PretrainRun | None:
        """Return the run of `pretrain` whose final model this row starts from."""
        if self.plan and self.plan.base and self.plan.base.path.name == "model":
            return PretrainRun.of_model(self.plan.base)
        return None

    def fingerprint(self, **overrides: Any) -> str:
        """Hash the model and the settings that affect training, after applying `overrides` to the settings."""
        settings = self.settings.model_copy(update=overrides).result_fields()
        # Defaults are left out, so that stored cells stay valid when a later release adds a setting.
        defaults = self.settings.defaults()
        non_default = {name: value for name, value in settings.items() if value != defaults[name]}
        if self.label_budget:
            non_default["label_budget"] = self.label_budget
        model_inputs = self.plan.inputs() if self.plan else None
        return digest([model_inputs, non_default])

    def cell_name(self, seed: int, data_fingerprint: str) -> str:
        """Return the name of a cell's folder: the kind of model, and a hash of everything that affects its result."""
        family = model_family(self.model)
        prefix = "encoder" if family == "transformer" else family
        return f"{prefix}-{digest([self.fingerprint(seed=seed), data_fingerprint])}"


def digest(value: object) -> str:
    """Return a short, stable hash of a JSON-serialisable value."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def label_at_budget(series: str, budget: int | None) -> str:
    if budget is None:
        return series
    return f"{series}, {budget} {'note' if budget == 1 else 'notes'}"
