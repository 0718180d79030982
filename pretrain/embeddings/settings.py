"""Settings of the `train-embedder`, `embed` and `retrieval` commands."""

from typing import Self

from pydantic import Field, model_validator

from corpus.settings import FileSettings, ReadSettings
from pretrain.settings import EncoderSettings


class EmbedderSettings(EncoderSettings):
    """Settings of `train_embedder`. Each field is a flag of `bingli train-embedder`.

    Example:
        >>> bingli.EmbedderSettings(layers=3, max_steps=500)
    """

    dropout: float | None = Field(default=0, ge=0, lt=1, description="Dropout rate.")
    batch_size: int = Field(
        default=48, ge=2, description="Pairs in each step, over all processes. They are each other's negatives."
    )
    max_steps: int = Field(default=1000, ge=1, description="Number of steps.")
    learning_rate: float = Field(default=1e-4, gt=0, description="Peak learning rate.")
    warmup_share: float = Field(default=0.1, ge=0, le=1, description="Fraction of the steps used for linear warm-up.")
    temperature: float = Field(default=0.05, gt=0, description="The cosines are divided by this in the loss.")
    crop_length: int = Field(
        default=24, ge=3, description="The most tokens in each side of a pair. The fewest are a third of this."
    )
    field_share: float = Field(
        default=1,
        ge=0,
        le=1,
        description="Fraction of the pairs taken from two fields or sections of a record, where it has several. "
        "The others are two crops of one passage.",
    )
    heldout_share: float = Field(
        default=0.02, gt=0, le=0.5, description="Fraction of the text to hold out, for `retrieval` and `audit`."
    )
    activation_checkpointing: bool = Field(
        default=False, description="Recompute activations in the backward pass, to fit a larger batch."
    )
    save_every: int | None = Field(default=None, ge=1, description="Also save a checkpoint every N steps.")
    save_minutes: float = Field(default=5, gt=0, description="Maximum number of minutes between checkpoints.")

    runtime_fields = EncoderSettings.runtime_fields | {"activation_checkpointing", "save_every", "save_minutes"}


class EmbedSettings(ReadSettings):
    """Settings of `embed`, which say how to read the notes. Each field is a flag of `bingli embed`.

    Example:
        >>> bingli.EmbedSettings(text_field=["chief_complaint", "history"])
    """


class RetrievalSettings(FileSettings):
    """Settings of `evaluate_retrieval`. Each field is a flag of `bingli retrieval`.

    Example:
        >>> bingli.RetrievalSettings(query_field="question", match_field="answer")
    """

    query_field: str | None = Field(default=None, description="Column or key that holds the query.")
    match_field: str | None = Field(default=None, description="Column or key that holds the text to retrieve.")
    layers: int | None = Field(
        default=None, ge=1, description="Keep only the first N layers of each model that is not an embedder."
    )
    allow_pickle: bool = Field(default=False, description="Accept a model that has only pytorch_model.bin.")

    @model_validator(mode="after")
    def _check_both_fields(self) -> Self:
        if bool(self.query_field) != bool(self.match_field):
            raise ValueError("give both --query-field and --match-field, or neither")
        return self
