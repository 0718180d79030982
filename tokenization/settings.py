"""Settings of the `tokenize` and `words` commands."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from runkit.settings import Settings
from runkit.shards.settings import ShardSettings

DEFAULT_MODEL = "google-bert/bert-base-chinese"


class SegmenterSettings(Settings):
    """Settings of every command that cuts Chinese into words."""

    segmenter: Literal["rjieba", "jieba"] = Field(
        default="rjieba", description="The word segmenter. jieba itself is slower, and needs the `jieba` extra."
    )
    jieba_dictionary: Path | None = Field(
        default=None, description="A user dictionary for --segmenter jieba, whose word frequencies apply as they are."
    )

    @model_validator(mode="after")
    def _check_dictionary_has_jieba(self) -> Self:
        if self.jieba_dictionary and self.segmenter != "jieba":
            raise ValueError("--jieba-dictionary needs --segmenter jieba")
        return self


class TokenizeSettings(SegmenterSettings, ShardSettings):
    """Settings of `tokenize_corpus`.

    The fields are the flags of `bingli tokenize`, with underscores, and its `--help` describes them. An unknown field
    or an invalid value raises `ValueError`.

    Example:
        settings = bingli.TokenizeSettings(max_length=256, lexicon=["drugs.txt"], workers=8)
    """

    max_length: int | None = Field(
        default=None,
        ge=8,
        description="Maximum sequence length in tokens. Default: 512, or the model's limit if that is lower.",
    )
    lexicon: list[Path] = Field(default=[], description="File of terms to mask as whole words, one per line.")
    add_characters: int = Field(
        default=1000, ge=0, description="Add at most this many characters that the vocabulary lacks. 0 adds none."
    )
    add_min_count: int | None = Field(
        default=None,
        ge=1,
        description="Add only characters that occur at least this many times. "
        "Default: once per million characters of the corpus, up to 20.",
    )
    trim_vocabulary: bool = Field(
        default=False,
        description="Keep only the tokens that the corpus uses, and every single character. "
        "It makes a multilingual model much smaller and faster.",
    )

    # The contents of these files affect the result, and are fingerprinted as inputs. Their paths do not.
    runtime_fields = ShardSettings.runtime_fields | {"lexicon", "jieba_dictionary"}


class WordSettings(Settings):
    """Settings of the `words` command."""

    top: int = Field(default=2000, ge=1, description="Propose at most this many words.")
    min_patients: int = Field(
        default=5,
        ge=1,
        description="Propose only words that occur in the notes of this many patients. "
        "A note with no patient id counts as one patient.",
    )
    sample_chars: int = Field(
        default=8_000_000, ge=1000, description="Number of characters to sample if the corpus is larger."
    )
