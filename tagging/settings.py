"""Settings of `finetune`, `predict`, `score`, `search` and `check-labels`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from corpus.settings import AnnotationSettings, ReadSettings
from pretrain.settings import EncoderSettings

SMALL_MODELS = ("cnn", "bilstm", "word-bilstm", "dictionary")

_FOR_EVERY_NETWORK = {
    *("epochs", "batch_size", "learning_rate", "warmup_share", "max_length", "optimizer", "dropout", "crf"),
    *("weight_decay", "max_grad_norm", "seed", "substitution", "average_last", "hidden_size"),
}
_FOR_ENCODERS = {"layers", "freeze", "head_learning_rate", "head_dropout", "bilstm", "smoothing"}
_FROM_SCRATCH = _FOR_EVERY_NETWORK | {"vectors", "embedding_size"}
_APPLICABLE = {
    "transformer": _FOR_EVERY_NETWORK | _FOR_ENCODERS,
    "cnn": _FROM_SCRATCH | {"kernel_size"},
    "bilstm": _FROM_SCRATCH,
    "word-bilstm": _FROM_SCRATCH | {"char_embedding_size", "char_hidden_size"},
    "dictionary": set(),
}
_ENCODER_DEFAULTS = {"epochs": 5, "learning_rate": 5e-5, "batch_size": 4, "crf": False}
_SCRATCH_DEFAULTS = {"epochs": 30, "learning_rate": 5e-3, "dropout": 0.5, "max_length": 512}


def family_of(model: object) -> str:
    """A built-in name wins over a folder of that name; `./cnn` is the folder."""
    return model.lower() if isinstance(model, str) and model.lower() in SMALL_MODELS else "transformer"


class FinetuneSettings(AnnotationSettings, EncoderSettings):
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the notes: 5, or 30 from scratch. The best on dev is kept."
    )
    batch_size: int | None = Field(
        default=None, ge=1, description="Windows in a step: 4, or 4 to 32 from scratch by the size of the data."
    )
    learning_rate: float | None = Field(default=None, gt=0, description="Peak rate: 5e-5, or 5e-3 from scratch.")
    head_learning_rate: float = Field(default=1e-3, gt=0, description="Peak rate of the layers on top of an encoder.")
    warmup_share: float = Field(default=0.1, ge=0, le=1, description="Share of the steps that warm up linearly.")
    weight_decay: float | None = Field(  # type: ignore[assignment]
        default=None, ge=0, description="Decay of the weight matrices: 0.01 under adamw, else none."
    )
    optimizer: Literal["adamw", "adam", "sgd", "adadelta"] = Field(default="adamw", description="The optimiser.")
    max_length: int | None = Field(
        default=None, ge=8, description="Window in tokens. 512 when not given, or less if the model needs it."
    )
    crf: bool | None = Field(default=None, description="Add a CRF. On for word-bilstm alone when not given.")
    bilstm: bool = Field(default=False, description="Add a BiLSTM on top of an encoder.")
    freeze: int | None = Field(
        default=None, ge=0, description="Keep an encoder's embeddings and first N layers as they are. Faster."
    )
    head_dropout: float | None = Field(default=None, ge=0, lt=1, description="Dropout on an encoder's output.")
    vectors: Path | None = Field(
        default=None, description="Start from these: the --out of `word2vec`, a text file, or an encoder."
    )
    embedding_size: int = Field(default=100, ge=1, description="Width of the embeddings, unless a file sets it.")
    hidden_size: int = Field(
        default=200, ge=2, description="Filters of the CNN, or units of a BiLSTM in both directions."
    )
    kernel_size: int = Field(default=15, ge=1, description="Characters that the CNN sees at once.")
    char_embedding_size: int = Field(default=25, ge=1, description="Width of word-bilstm's character embeddings.")
    char_hidden_size: int = Field(default=25, ge=1, description="Units of its character LSTM, in each direction.")
    substitution: float = Field(default=0, ge=0, le=1, description="Share of mentions made up afresh in each epoch.")
    smoothing: float = Field(
        default=0, ge=0, le=1, description="Share of windows that get text smoothing in each epoch."
    )
    average_last: float = Field(
        default=0, ge=0, le=1, description="Keep the mean weights of this last share of the epochs, not the best epoch."
    )
    save_minutes: float = Field(default=5, ge=0, description="Save a point to continue from about this often.")

    # Vectors count by their contents, among the inputs.
    runtime_fields = EncoderSettings.runtime_fields | AnnotationSettings.runtime_fields | {"save_minutes", "vectors"}

    @field_validator("kernel_size")
    @classmethod
    def _has_a_middle(cls, size: int) -> int:
        if size % 2 == 0:
            raise ValueError("it must be odd")
        return size

    def without_effect(self, family: str) -> list[str]:
        """The settings that differ from their defaults and that this kind of model does not have."""
        names = set().union(*_APPLICABLE.values()) - _APPLICABLE[family]
        return sorted(name for name in names if getattr(self, name) != type(self).model_fields[name].default)

    def resolved(self, family: str) -> Self:
        """With this kind of model's own defaults, and nothing that it does not have."""
        automatic: dict[str, Any] = _SCRATCH_DEFAULTS | {"crf": family == "word-bilstm"}
        automatic = _ENCODER_DEFAULTS if family == "transformer" else automatic
        # The others add the decay to the gradient, where AdamW's 0.01 would swamp it.
        decay = {"weight_decay": 0.01 if self.optimizer == "adamw" else 0.0}
        automatic = automatic | decay
        filled = self.model_copy(update={name: each for name, each in automatic.items() if getattr(self, name) is None})
        fields = type(self).model_fields
        return filled.model_copy(update={name: fields[name].default for name in filled.without_effect(family)})


class PredictSettings(ReadSettings):
    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="file", description="What one note is in a .txt file. Blocks are separated by blank lines."
    )


class ScoreSettings(AnnotationSettings):
    beta: float = Field(default=2, gt=0, description="How many times recall outweighs precision in f_beta.")
    coarse: str = Field(default="i2b2", description="The label map for the coarse scores.")


class SearchSettings(FinetuneSettings):
    space: str = Field(default="default", description="default, i2b2, or a YAML file of settings and their ranges.")
    trials: int = Field(default=10, ge=1, description="How many settings to draw and train.")

    # The space counts by its contents, among the inputs.
    runtime_fields = FinetuneSettings.runtime_fields | {"space"}


class LabelCheckSettings(FinetuneSettings):
    folds: int = Field(default=5, ge=2, description="Parts to divide the patients into.")
