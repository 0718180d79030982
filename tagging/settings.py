"""Settings of `finetune` and `predict`."""

from typing import Literal

from pydantic import Field

from corpus.settings import ReadSettings
from pretrain.settings import EncoderSettings


class FinetuneSettings(EncoderSettings):
    epochs: int = Field(default=5, ge=1, description="Passes over the training notes. The best on dev is kept.")
    batch_size: int = Field(default=4, ge=1, description="Windows in a step. A note that fits the model is one window.")
    learning_rate: float = Field(default=5e-5, gt=0, description="Peak learning rate of the encoder.")
    head_learning_rate: float = Field(default=1e-3, gt=0, description="Peak learning rate of the new layers.")
    warmup_share: float = Field(default=0.1, ge=0, le=1, description="Share of the steps that warm up linearly.")
    max_length: int | None = Field(
        default=None, ge=8, description="Window in tokens. 512 when not given, or less if the model needs it."
    )
    save_minutes: float = Field(default=5, ge=0, description="Save a point to continue from about this often.")

    operational = EncoderSettings.operational | {"save_minutes"}


class PredictSettings(ReadSettings):
    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="file", description="What one note is in a .txt file. Blocks are separated by blank lines."
    )
