"""Settings of `finetune`, `predict`, `score`, `search` and `check-labels`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from corpus.settings import AnnotationSettings, ReadSettings
from pretrain.settings import EncoderSettings

# The built-in values of --model. Each is a model family, and every other value is in the family "transformer".
SMALL_MODELS = ("cnn", "bilstm", "word-bilstm", "dictionary")

_NEURAL_SETTINGS = {
    "average_last",
    "batch_size",
    "crf",
    "dropout",
    "epochs",
    "hidden_size",
    "learning_rate",
    "max_grad_norm",
    "max_length",
    "min_steps",
    "optimizer",
    "seed",
    "substitution",
    "warmup_share",
    "weight_decay",
}
_ENCODER_SETTINGS = {"layers", "freeze", "head_learning_rate", "head_dropout", "bilstm", "smoothing"}
_SCRATCH_SETTINGS = {"vectors", "embedding_size"}
# The settings that have an effect on each model family.
_SETTINGS_BY_FAMILY = {
    "transformer": _NEURAL_SETTINGS | _ENCODER_SETTINGS,
    "cnn": _NEURAL_SETTINGS | _SCRATCH_SETTINGS | {"kernel_size"},
    "bilstm": _NEURAL_SETTINGS | _SCRATCH_SETTINGS,
    "word-bilstm": _NEURAL_SETTINGS | _SCRATCH_SETTINGS | {"char_embedding_size", "char_hidden_size"},
    "dictionary": set(),
}
_MODEL_SETTINGS = set().union(*_SETTINGS_BY_FAMILY.values())

_ENCODER_DEFAULTS = {"epochs": 5, "learning_rate": 5e-5, "batch_size": 4}
_SCRATCH_DEFAULTS = {"epochs": 30, "learning_rate": 5e-3, "dropout": 0.5, "max_length": 512}


def model_family(model: object) -> str:
    """Return the family of a --model value: one of `SMALL_MODELS`, or "transformer".

    A built-in name takes priority over a folder with that name. Write `./cnn` to mean the folder.
    """
    if isinstance(model, str) and model.lower() in SMALL_MODELS:
        return model.lower()
    return "transformer"


class FinetuneSettings(AnnotationSettings, EncoderSettings):
    """Settings of `finetune`. The fields are the flags of `bingli finetune`, with underscores.

    A field that is left as None gets a default that depends on the model.

    Raises:
        ValueError: A field is unknown or has an invalid value.

    Example:
        >>> settings = bingli.FinetuneSettings(epochs=3, learning_rate=3e-5, crf=True)
    """

    epochs: int | None = Field(
        default=None,
        ge=1,
        description="Number of epochs. The best one on the dev set is kept. Default: 5 for an encoder, 30 otherwise.",
    )
    min_steps: int = Field(
        default=0,
        ge=0,
        description="Train for at least this many steps in all. With few notes, each epoch then passes over them "
        "several times.",
    )
    batch_size: int | None = Field(
        default=None,
        ge=1,
        description="Windows per step. Default: 4 for an encoder; otherwise 4 to 32, depending on the amount of data.",
    )
    learning_rate: float | None = Field(
        default=None, gt=0, description="Peak learning rate. Default: 5e-5 for an encoder, 5e-3 otherwise."
    )
    head_learning_rate: float = Field(
        default=1e-3, gt=0, description="Peak learning rate of the new layers on top of an encoder."
    )
    warmup_share: float = Field(
        default=0.1, ge=0, le=1, description="Fraction of the steps in which the learning rate warms up linearly."
    )
    weight_decay: float | None = Field(  # type: ignore[assignment]
        default=None, ge=0, description="Weight decay, on weight matrices only. Default: 0.01 with adamw, 0 otherwise."
    )
    optimizer: Literal["adamw", "adam", "sgd", "adadelta"] = Field(default="adamw", description="The optimiser.")
    max_length: int | None = Field(
        default=None,
        ge=8,
        description="Length of a window in tokens. Longer notes are split. Default: 512, or the model's limit if less.",
    )
    crf: bool | None = Field(default=None, description="Add a CRF layer. Default: on for word-bilstm, off otherwise.")
    bilstm: bool = Field(default=False, description="Add a BiLSTM on top of an encoder.")
    freeze: int | None = Field(
        default=None, ge=0, description="Freeze an encoder's embeddings and first N layers, which trains faster."
    )
    head_dropout: float | None = Field(default=None, ge=0, lt=1, description="Dropout rate on an encoder's output.")
    vectors: Path | None = Field(
        default=None,
        description="Initial embeddings: the --out folder of `word2vec`, a text file of vectors, or an encoder.",
    )
    embedding_size: int = Field(
        default=100, ge=1, description="Size of the embeddings. A file of --vectors sets its own size."
    )
    hidden_size: int = Field(
        default=200, ge=2, description="Number of CNN filters, or hidden size of a BiLSTM (both directions together)."
    )
    kernel_size: int = Field(default=15, ge=1, description="Width of the CNN's filters in characters. Must be odd.")
    char_embedding_size: int = Field(default=25, ge=1, description="Size of word-bilstm's character embeddings.")
    char_hidden_size: int = Field(
        default=25, ge=1, description="Hidden size of word-bilstm's character LSTM, in each direction."
    )
    substitution: float = Field(
        default=0, ge=0, le=1, description="Fraction of the mentions that are replaced with new ones in each epoch."
    )
    smoothing: float = Field(
        default=0, ge=0, le=1, description="Fraction of the windows that get text smoothing in each epoch."
    )
    average_last: float = Field(
        default=0,
        ge=0,
        le=1,
        description="Average the weights over this final fraction of the epochs, instead of keeping the best epoch.",
    )
    save_minutes: float = Field(
        default=5, ge=0, description="Minutes between checkpoints, from which an interrupted run resumes. Approximate."
    )

    # The path of the vectors may change between runs, because their contents are fingerprinted as an input.
    runtime_fields = EncoderSettings.runtime_fields | AnnotationSettings.runtime_fields | {"save_minutes", "vectors"}

    @field_validator("kernel_size")
    @classmethod
    def _require_odd_kernel_size(cls, size: int) -> int:
        if size % 2 == 0:
            raise ValueError("it must be odd")
        return size

    def ineffective_fields(self, family: str) -> list[str]:
        """Return the names of the settings that differ from their defaults but have no effect on this model family."""
        fields = type(self).model_fields
        inapplicable = _MODEL_SETTINGS - _SETTINGS_BY_FAMILY[family]
        return sorted(name for name in inapplicable if getattr(self, name) != fields[name].default)

    def resolved(self, family: str) -> Self:
        """Return a copy with this model family's defaults filled in, and with settings that have no effect reset."""
        defaults: dict[str, Any] = dict(_ENCODER_DEFAULTS if family == "transformer" else _SCRATCH_DEFAULTS)
        defaults["crf"] = family == "word-bilstm"
        # The other optimisers add the decay to the gradient, where AdamW's 0.01 would outweigh the gradient itself.
        defaults["weight_decay"] = 0.01 if self.optimizer == "adamw" else 0.0
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        filled = self.model_copy(update=unset)

        fields = type(self).model_fields
        reset = {name: fields[name].default for name in filled.ineffective_fields(family)}
        return filled.model_copy(update=reset)

    def to_finetune_settings(self, overrides: dict[str, Any] | None = None) -> "FinetuneSettings":
        """Return a validated copy without the fields that a subclass adds, and with `overrides` applied."""
        values = self.model_dump(include=set(FinetuneSettings.model_fields))
        return FinetuneSettings(**values | (overrides or {}))


class PredictSettings(ReadSettings):
    """Settings of `predict`. The fields are the flags of `bingli predict`, with underscores.

    Raises:
        ValueError: A field is unknown or has an invalid value.

    Example:
        >>> settings = bingli.PredictSettings(text_unit="line")
    """

    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="file", description="What counts as one note in a .txt file. Blocks are separated by blank lines."
    )


class ScoreSettings(AnnotationSettings):
    """Settings of `score`. The fields are the flags of `bingli score`, with underscores.

    Raises:
        ValueError: A field is unknown or has an invalid value.

    Example:
        >>> settings = bingli.ScoreSettings(beta=1)
    """

    beta: float = Field(
        default=2, gt=0, description="How many times more important recall is than precision in f_beta."
    )
    coarse: str = Field(default="i2b2", description="The label map that merges types for the coarse scores.")


class SearchSettings(FinetuneSettings):
    """Settings of `search`. The search space overrides the fine-tuning settings that it names."""

    space: str = Field(
        default="default", description="The search space: default, i2b2, or a YAML file of settings and their ranges."
    )
    trials: int = Field(default=10, ge=1, description="Number of random combinations of settings to train.")

    # The name of the space may change between runs, because the values sampled from it are recorded as an input.
    runtime_fields = FinetuneSettings.runtime_fields | {"space"}


class LabelCheckSettings(FinetuneSettings):
    """Settings of `check-labels`."""

    folds: int = Field(default=5, ge=2, description="Number of cross-validation folds. Notes are split by patient.")
