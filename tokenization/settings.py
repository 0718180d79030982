"""Settings of the `tokenize` stage."""

from pathlib import Path

from pydantic import Field

from runkit.settings import Settings

DEFAULT_MODEL = "google-bert/bert-base-chinese"


class TokenizeSettings(Settings):
    max_length: int | None = Field(
        default=None, ge=8, description="Longest input in tokens. 512 when not given, or less if the model needs it."
    )
    lexicon: list[Path] = Field(default=[], description="File of terms to mask as whole words, one per line.")
    workers: int | None = Field(default=None, ge=1, description="Processes to use. All cores when not given.")

    # A lexicon counts by its contents, among the inputs.
    operational = frozenset({"workers", "lexicon"})
