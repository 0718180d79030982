"""Settings of the `word2vec` and `pretrain` stages."""

from typing import Literal

from pydantic import Field

from runkit.settings import Settings


class Word2VecSettings(Settings):
    dimensions: int = Field(default=100, ge=1, description="Size of each vector.")
    window: int = Field(default=15, ge=1, description="Characters of context on each side.")
    epochs: int | None = Field(default=None, ge=1, description="5 when not given, or more for a very small corpus.")
    learning_rate: float | None = Field(
        default=None, gt=0, description="When not given: 0.001 for a billion characters, rising to 0.025 for few."
    )
    min_count: int = Field(default=1, ge=1, description="Leave out characters seen fewer times than this.")
    skip_gram: bool = Field(default=False, description="Train skip-gram instead of CBOW. Much slower.")
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="Seed. Vectors repeat exactly only with one worker.")
    workers: int | None = Field(default=None, ge=1, description="Threads to use. All cores when not given.")

    runtime_fields = frozenset({"workers"})


class EncoderSettings(Settings):
    """What pretraining and fine-tuning share."""

    layers: int | None = Field(default=None, ge=1, description="Keep only the model's first N layers.")
    dropout: float | None = Field(default=None, ge=0, lt=1, description="Dropout rate. The model's own if not given.")
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW's decay, on weight matrices only.")
    max_grad_norm: float = Field(default=1.0, gt=0, description="Clip the gradient to this norm.")
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="Seed of everything random.")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="auto is bf16 on a GPU that has it, fp16 on an older one, fp32 on a CPU."
    )
    allow_pickle: bool = Field(
        default=False,
        description="Accept a model that has only pytorch_model.bin, through torch's tensors-only loader.",
    )

    runtime_fields = frozenset({"precision", "allow_pickle"})


class PretrainSettings(EncoderSettings):
    batch_size: int = Field(default=384, ge=1, description="Global batch, in packed rows of the tokens' max length.")
    epochs: int = Field(default=20, ge=1, description="Passes over the corpus.")
    max_steps: int | None = Field(default=None, ge=1, description="Train for exactly this many steps instead.")
    learning_rate: float = Field(default=1e-4, gt=0, description="Peak learning rate.")
    warmup_share: float = Field(default=0.2, ge=0, le=1, description="Share of the steps that warm up linearly.")
    mask_rate: float = Field(default=0.15, gt=0, lt=1, description="Share of the tokens to predict, in whole words.")
    heldout_share: float = Field(default=0.02, gt=0, le=0.5, description="Share of the tokens to hold out.")
    heldout_tokens: int = Field(default=100_000, ge=1, description="Upper limit on the held-out tokens.")
    micro_batch_size: int | None = Field(
        default=None, ge=1, description="Rows that a process computes at once. Fitted to its memory when not given."
    )
    activation_checkpointing: bool = Field(
        default=False, description="Compute each layer twice instead of keeping it: far less memory, a third slower."
    )
    compile: bool | None = Field(default=None, description="Use torch.compile. On for BERT on a GPU when not given.")
    deterministic: bool = Field(default=False, description="Use only GPU kernels that repeat to the bit. Slower.")
    save_every: int | None = Field(default=None, ge=1, description="Also save a checkpoint every N steps.")
    save_minutes: float = Field(default=30, gt=0, description="Save a checkpoint at least this often.")
    keep_checkpoints: int = Field(default=3, ge=1, description="How many of the newest checkpoints to keep.")

    runtime_fields = EncoderSettings.runtime_fields | {
        "micro_batch_size",
        "activation_checkpointing",
        "compile",
        "deterministic",
        "save_every",
        "save_minutes",
        "keep_checkpoints",
    }
