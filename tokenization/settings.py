"""Settings of `tokenize` and `words`."""

from pathlib import Path

from pydantic import Field

from runkit.settings import Settings
from runkit.shards.settings import ShardSettings

DEFAULT_MODEL = "google-bert/bert-base-chinese"


class TokenizeSettings(ShardSettings):
    max_length: int | None = Field(
        default=None, ge=8, description="Longest input in tokens. 512 when not given, or less if the model needs it."
    )
    lexicon: list[Path] = Field(default=[], description="File of terms to mask as whole words, one per line.")
    add_characters: int = Field(
        default=1000, ge=0, description="Add at most this many characters that the vocabulary lacks. 0 adds none."
    )
    add_min_count: int | None = Field(
        default=None, ge=1, description="How often a character must occur to be added. If not given: once in a million."
    )

    # A lexicon counts by its contents, among the inputs.
    runtime_fields = ShardSettings.runtime_fields | {"lexicon"}


class WordSettings(Settings):
    top: int = Field(default=2000, ge=1, description="Propose at most this many words.")
    min_patients: int = Field(
        default=5, ge=1, description="A word must occur for this many patients (or notes, where they are unknown)."
    )
    sample_chars: int = Field(default=8_000_000, ge=1000, description="Characters to sample from a larger corpus.")
