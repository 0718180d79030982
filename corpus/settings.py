"""Settings for reading notes and for building a corpus."""

import codecs
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from runkit.settings import Settings
from runkit.shards.settings import ShardSettings

Rule = Literal[
    "mojibake",
    "markup",
    "entities",
    "controls",
    "placeholders",
    "whitespace",
    "garbled",
    "no_prose",
    "repetitive",
    "exact_duplicate",
    "near_duplicate",
    "copied_forward",
    "template",
]


AnnotationFormat = Literal["jsonl", "brat", "conll", "i2b2", "doccano", "label-studio", "hwamei"]


class FileSettings(Settings):
    encoding: str | None = Field(default=None, description="Encoding of the files. Detected when not given.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding; try utf-8, gb18030, big5 or utf-16") from None


class AnnotationSettings(FileSettings):
    label_map: str | None = Field(
        default=None, description="Rename types: to the scheme liu, hwamei, i2b2 or ye, or by a YAML file of FROM: TO."
    )
    skip_bad_spans: bool = Field(
        default=False, description="Leave out and count the spans that disagree with their note, instead of stopping."
    )
    utf16_offsets: bool = Field(default=False, description="Offsets count UTF-16 units, as browsers do.")

    # The labelled notes count among a stage's inputs as they were read.
    runtime_fields = frozenset({"encoding", "label_map", "skip_bad_spans", "utf16_offsets"})


class ConvertSettings(AnnotationSettings):
    scheme: Literal["bio", "iob1", "bioes", "bmes"] = Field(default="bio", description="Tags to write in CoNLL.")


class SplitSettings(AnnotationSettings):
    dev: float = Field(default=0.2, ge=0, lt=1, description="Share of the patients for the dev set.")
    test: float = Field(default=0.2, ge=0, lt=1, description="Share of the patients for the test set.")
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="Seed of the draw.")

    @model_validator(mode="after")
    def _leaves_some(self) -> Self:
        if self.dev + self.test >= 1:
            raise ValueError("--dev and --test leave no patient to train on")
        return self


class ReadSettings(FileSettings):
    text_field: list[str] = Field(
        default=[], description="Column, key or tag that holds the note. Repeat it to join several, in order."
    )
    id_field: str | None = Field(default=None, description="The field that identifies the note.")
    patient_field: str | None = Field(default=None, description="The field that identifies the patient.")
    visit_field: str | None = Field(default=None, description="The field that identifies the visit.")
    department_field: str | None = Field(default=None, description="The field that names the department.")
    section_field: str | None = Field(default=None, description="The field that names the section or kind of note.")
    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="auto", description="What one note is in a .txt file. Blocks are separated by blank lines."
    )

    # Whether a small text file is one note even when it comes alone.
    keeps_small_files_whole: ClassVar[bool] = False

    def field_of(self, role: str) -> str | None:
        return getattr(self, f"{role.removesuffix('_id')}_field")

    def named_fields(self) -> list[str]:
        others = (self.id_field, self.patient_field, self.visit_field, self.department_field, self.section_field)
        return [*self.text_field, *filter(None, others)]


class CorpusSettings(ShardSettings, ReadSettings):
    query: str | None = Field(default=None, description="Also read the rows of this SQL query, or of this .sql file.")
    # Left out of manifests, as it may hold a password.
    database: str | None = Field(
        default=None, exclude=True, repr=False, description="SQLAlchemy URL or SQLite file; or set BINGLI_DATABASE."
    )
    exclude: list[Path] = Field(
        default=[], description="A dev or test set. Notes that share a patient or a long passage with it are dropped."
    )
    without: list[Rule] = Field(default=[], description="A rule to switch off. Repeat it for several.")
    simplify: bool = Field(default=False, description="Convert Traditional Chinese characters to Simplified.")
    min_chars: int = Field(default=4, ge=0, description="Drop notes shorter than this. 0 keeps them all.")
    similarity: float = Field(
        default=0.8, ge=0.5, le=1, description="Jaccard similarity of character 5-grams that makes a near duplicate."
    )
    template_copies: int = Field(default=5, ge=1, description="Keep a sentence in at most this many notes.")
    max_bad_share: float = Field(
        default=0.05, ge=0, le=1, description="Stop when more than this share of the records cannot be read."
    )

    # Excluded sets and the query count by their contents, among the inputs.
    runtime_fields = ShardSettings.runtime_fields | {"exclude", "query"}

    @field_validator("without")
    @classmethod
    def _in_any_order(cls, rules: list[Rule]) -> list[Rule]:
        return sorted(set(rules))

    @model_validator(mode="after")
    def _database_has_a_query(self) -> Self:
        if self.database and not self.query:
            raise ValueError("--database needs a --query")
        return self

    def applies(self, rule: str) -> bool:
        return rule not in self.without
