"""Settings for reading notes and for building a corpus."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from runkit.settings import Settings


class ReadSettings(Settings):
    text_field: list[str] = Field(
        default=[], description="Column or key that holds the note. Repeat it to join several, in order."
    )
    id_field: str | None = Field(default=None, description="Column or key that identifies the note.")
    patient_field: str | None = Field(default=None, description="Column or key that identifies the patient.")
    encoding: str | None = Field(default=None, description="Encoding of the files. Detected when not given.")
    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="auto", description="What one note is in a .txt file. Blocks are separated by blank lines."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding; try utf-8, gb18030, big5 or utf-16") from None


class CorpusSettings(ReadSettings):
    min_chars: int = Field(default=4, ge=0, description="Drop notes shorter than this. 0 keeps them all.")
    near_duplicates: bool = Field(default=True, description="Drop near duplicates as well as exact ones.")
    similarity: float = Field(
        default=0.8, ge=0.5, le=1, description="Jaccard similarity of character 5-grams that makes a near duplicate."
    )
    max_bad_share: float = Field(
        default=0.01, ge=0, le=1, description="Stop when more than this share of a file's records cannot be read."
    )
    workers: int | None = Field(default=None, ge=1, description="Processes to use. All cores when not given.")

    operational = frozenset({"workers"})
