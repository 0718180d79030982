"""Settings of the `word2vec`, `pretrain` and `evaluate` commands."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from runkit.settings import Paths, Settings
from tokenization.settings import SegmenterSettings

Precision = Literal["auto", "fp32", "bf16", "fp16"]

_NEW_WORDS = 2000


class Word2VecSettings(SegmenterSettings):
    """Settings of `train_word2vec`. Each field is a flag of `bingli word2vec`.

    Example:
        >>> bingli.Word2VecSettings(dimensions=200, skip_gram=True)
    """

    unit: Literal["character", "word"] = Field(default="character", description="What gets a vector.")
    lexicon: Paths = Field(default=[], description="With --unit word: a file of terms to keep whole, one per line.")
    new_words: int = Field(
        default=_NEW_WORDS,
        ge=0,
        description="With --unit word: also keep whole this many words that `words` would propose.",
    )
    after: Path | None = Field(
        default=None, description="The output folder of an earlier `word2vec`, whose vectors to continue from."
    )
    dimensions: int = Field(default=100, ge=1, description="Size of each vector.")
    window: int = Field(default=15, ge=1, description="Units of context on each side. With --unit word, 5 by default.")
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the corpus. By default 5, or more for a very small corpus."
    )
    learning_rate: float | None = Field(
        default=None,
        gt=0,
        description="Initial learning rate. By default 0.001 for a billion characters, up to 0.025 for fewer.",
    )
    min_count: int = Field(
        default=1, ge=1, description="Leave out units seen fewer times than this. With --unit word, 3 by default."
    )
    skip_gram: bool = Field(default=False, description="Train skip-gram instead of CBOW. Much slower.")
    seed: int = Field(
        default=0, ge=0, lt=1 << 32, description="Random seed. Vectors are reproducible only with one worker."
    )
    workers: int | None = Field(default=None, ge=1, description="Number of threads. By default one per core.")

    # The contents of the files are fingerprinted as inputs.
    runtime_fields = frozenset({"workers", "after", "lexicon", "jieba_dictionary"})

    @model_validator(mode="before")
    @classmethod
    def _use_defaults_for_words(cls, values: Any) -> Any:
        is_for_words = isinstance(values, dict) and values.get("unit") == "word"
        return {"window": 5, "min_count": 3} | values if is_for_words else values

    @model_validator(mode="after")
    def _check_word_settings_have_words(self) -> Self:
        if self.unit == "character" and (self.lexicon or self.segmenter != "rjieba" or self.new_words != _NEW_WORDS):
            raise ValueError("--lexicon, --new-words and --segmenter need --unit word")
        return self


class EncoderSettings(Settings):
    """The settings that pretraining and fine-tuning share."""

    layers: int | None = Field(default=None, ge=1, description="Keep only the model's first N layers.")
    dropout: float | None = Field(default=None, ge=0, lt=1, description="Dropout rate. By default the model's own.")
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW weight decay, applied to weight matrices only.")
    max_grad_norm: float = Field(default=1.0, gt=0, description="Clip the gradient to this norm.")
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="Random seed.")
    precision: Precision = Field(
        default="auto",
        description="Numeric precision. auto is bf16 on a GPU or a CPU that has it in hardware. Otherwise it is fp16 "
        "on a GPU and fp32 on a CPU. A resumed run keeps its precision.",
    )
    allow_pickle: bool = Field(
        default=False,
        description="Accept a model that has only pytorch_model.bin. It is loaded with torch's weights_only loader.",
    )

    runtime_fields = frozenset({"precision", "allow_pickle"})


class PretrainSettings(EncoderSettings):
    """Settings of `pretrain_mlm`. Each field is a flag of `bingli pretrain`.

    Example:
        >>> bingli.PretrainSettings(batch_size=8, max_steps=200, layers=4)
    """

    batch_size: int = Field(
        default=384,
        ge=1,
        description="Global batch size, in rows. A row is as many tokens as the --max-length given to `tokenize`.",
    )
    epochs: int = Field(default=20, ge=1, description="Passes over the corpus.")
    max_steps: int | None = Field(
        default=None, ge=1, description="Train for exactly this many steps, instead of --epochs."
    )
    learning_rate: float = Field(default=1e-4, gt=0, description="Peak learning rate.")
    warmup_share: float = Field(default=0.2, ge=0, le=1, description="Fraction of the steps used for linear warm-up.")
    warmup_steps: int | None = Field(default=None, ge=0, description="Steps of warm-up, instead of --warmup-share.")
    schedule: Literal["linear", "cosine", "wsd"] = Field(
        default="linear",
        description="How the learning rate falls after the warm-up. wsd holds it until the last fifth of the steps, "
        "so that the same command with a larger --max-steps can extend a finished run.",
    )
    adam_beta1: float = Field(default=0.9, ge=0, lt=1, description="AdamW's decay rate for the mean gradient.")
    adam_beta2: float = Field(default=0.999, ge=0, lt=1, description="AdamW's decay rate for the squared gradient.")
    adam_epsilon: float = Field(default=1e-6, gt=0, description="AdamW's epsilon.")
    corpus_share: float = Field(
        default=1,
        gt=0,
        le=1,
        description="Train on this fraction of the training tokens, taken as whole patients. The held-out set stays "
        "the same, and a smaller share is part of every larger one.",
    )
    replay: Paths = Field(
        default=[],
        description="The output folder of `tokenize` for older or general text, to mix in so that the model does not "
        "forget it. Can be repeated.",
    )
    replay_share: float = Field(
        default=0.25,
        ge=0,
        le=0.9,
        description="Fraction of the training tokens that come from --replay. 0 only measures the loss on that text.",
    )
    mask_rate: float = Field(
        default=0.15, gt=0, lt=1, description="Fraction of the tokens to predict, chosen as whole words."
    )
    heldout_share: float = Field(
        default=0.02, gt=0, le=0.5, description="Fraction of the tokens to hold out for evaluation."
    )
    heldout_tokens: int = Field(default=100_000, ge=1, description="Maximum number of held-out tokens.")
    eval_every: int | None = Field(
        default=None,
        ge=0,
        description="Steps between held-out evaluations. By default as often as costs under 5% of the time. "
        "0 evaluates only before and after training.",
    )
    general_tokens: Path | None = Field(
        default=None,
        description="The output folder of `tokenize` for general text. It is evaluated too, to show forgetting.",
    )
    snapshot_every: int | None = Field(
        default=None, ge=1, description="Keep a copy of the model every N steps, in snapshots/."
    )
    micro_batch_size: int | None = Field(
        default=None, ge=1, description="Rows per forward pass on each process. By default the most that fit in memory."
    )
    activation_checkpointing: bool = Field(
        default=False,
        description="Recompute activations in the backward pass. Uses far less memory, and is about a third slower.",
    )
    compile: bool | None = Field(default=None, description="Use torch.compile. By default on for a GPU.")
    deterministic: bool = Field(
        default=False, description="Use only GPU kernels that give bit-identical results. Slower."
    )
    deepspeed: str | None = Field(
        default=None, description="Train with DeepSpeed: zero1, zero2, zero3, or a DeepSpeed JSON file."
    )
    save_every: int | None = Field(default=None, ge=1, description="Also save a checkpoint every N steps.")
    save_minutes: float = Field(default=30, gt=0, description="Maximum number of minutes between checkpoints.")
    keep_checkpoints: int = Field(default=3, ge=1, description="How many of the newest checkpoints to keep.")

    # These may change when a run is resumed. The replayed tokens are fingerprinted as an input.
    runtime_fields = EncoderSettings.runtime_fields | {
        "replay",
        "eval_every",
        "general_tokens",
        "snapshot_every",
        "micro_batch_size",
        "activation_checkpointing",
        "compile",
        "deterministic",
        "deepspeed",
        "save_every",
        "save_minutes",
        "keep_checkpoints",
    }


class EvaluateSettings(Settings):
    """Settings of `evaluate`. Each field is a flag of `bingli evaluate`.

    Example:
        >>> bingli.EvaluateSettings(layers=4, all_tokens=True)
    """

    all_tokens: bool = Field(
        default=False,
        description="Score all the tokens, not only the held-out ones. For text that no model was trained on.",
    )
    layers: int | None = Field(default=None, ge=1, description="Keep only each model's first N layers.")
    precision: Precision = Field(default="auto", description="Numeric precision, as in `pretrain`.")
    allow_pickle: bool = Field(default=False, description="Accept a model that has only pytorch_model.bin.")
