"""Settings for reading notes and labels, and for the `corpus`, `convert` and `split` commands."""

import codecs
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from corpus.hf_basics import NotesPaths
from runkit.settings import Paths, Settings
from runkit.shards.settings import ShardSettings

# The rules that `--without` can turn off.
Rule = Literal[
    # These change a note's text.
    "escapes",
    "mojibake",
    "markup",
    "entities",
    "controls",
    "placeholders",
    "whitespace",
    # These drop a note because of its own text.
    "garbled",
    "no_prose",
    "repetitive",
    # These drop or shorten a note that repeats earlier notes.
    "exact_duplicate",
    "near_duplicate",
    "copied_forward",
    "template",
]

AnnotationFormat = Literal["jsonl", "brat", "conll", "i2b2", "doccano", "label-studio", "hwamei", "datasets"]
# The settings that say how to read offsets.
OFFSET_FIELDS = ("utf16_offsets", "span_ends", "crlf_width")
# What --label-key can name the key of.
_LABEL_KEY_ROLES = ("text", "tokens", "tags", "spans", "start", "end", "type", "mention", "id", "patient")


class FileSettings(Settings):
    """Settings of every command that reads text files."""

    encoding: str | None = Field(default=None, description="Encoding of the input files. By default it is detected.")

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str | None) -> str | None:
        if not name:
            return name
        try:
            "".encode(name)  # Rejects the codecs that are not text encodings, such as base64.
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is not an encoding; try utf-8, gb18030, big5 or utf-16") from None


class AnnotationSettings(FileSettings):
    """Settings of every command that reads labelled notes."""

    label_map: str | None = Field(
        default=None,
        description="Rename the span types: to a built-in scheme (liu, hwamei, i2b2 or ye), "
        "or with a YAML file of FROM: TO lines.",
    )
    skip_bad_spans: bool = Field(
        default=False, description="Skip and count the spans that do not match their note's text, instead of stopping."
    )
    utf16_offsets: bool = Field(
        default=False, description="Read offsets as UTF-16 code units, which browser-based labelling tools use."
    )
    span_ends: Literal["exclusive", "inclusive"] | None = Field(
        default=None,
        description="Whether a span's end is the offset after its last character, or that of its last character. "
        "By default the quoted mentions or the format decide.",
    )
    crlf_width: int | None = Field(
        default=None,
        ge=1,
        le=2,
        description="Whether offsets count CRLF as one character, as Doccano does, or as two. "
        "By default the quoted mentions or the format decide.",
    )
    label_key: list[str] = Field(
        default=[],
        description="A key of your own label format, as ROLE=KEY. Repeat the flag for several. "
        f"The roles are {', '.join(_LABEL_KEY_ROLES)}.",
    )
    tag_names: str | None = Field(
        default=None, description="The names of numbered tags, in order: a list such as O,B-PER,I-PER, or a file."
    )

    # A stage fingerprints the labelled notes after reading them, which already covers the effect of these fields.
    runtime_fields = frozenset({"encoding", "label_map", "label_key", "tag_names", "skip_bad_spans", *OFFSET_FIELDS})

    @field_validator("label_key")
    @classmethod
    def _check_label_keys(cls, entries: list[str]) -> list[str]:
        roles = [entry.partition("=")[0] for entry in entries]
        for entry, role in zip(entries, roles, strict=True):
            if role not in _LABEL_KEY_ROLES or not entry.partition("=")[2]:
                raise ValueError(f"'{entry}' is not ROLE=KEY with one of the roles {', '.join(_LABEL_KEY_ROLES)}")
            if roles.count(role) > 1:
                raise ValueError(f"the role '{role}' is given twice")
        return entries

    def label_keys(self) -> dict[str, str]:
        """Return the keys of `label_key`, by their role."""
        return dict(entry.split("=", 1) for entry in self.label_key)


class ConvertSettings(AnnotationSettings):
    """Settings of `convert`. The fields are the flags of `bingli convert`, with underscores.

    Raises:
        ValueError: A field is unknown or has an invalid value.

    Example:
        >>> settings = bingli.ConvertSettings(scheme="bioes", label_map="i2b2")
    """

    scheme: Literal["bio", "iob1", "bioes", "bmes"] = Field(
        default="bio", description="Tagging scheme of CoNLL and datasets output."
    )
    max_tokens: int | None = Field(
        default=None,
        ge=16,
        description="For datasets output: cut longer notes into rows of at most this many tokens, between sentences.",
    )


class SplitSettings(AnnotationSettings):
    """Settings of the `split` command."""

    dev: float = Field(default=0.2, ge=0, lt=1, description="Fraction of the patients that go to the dev set.")
    test: float = Field(default=0.2, ge=0, lt=1, description="Fraction of the patients that go to the test set.")
    seed: int = Field(default=0, ge=0, lt=1 << 32, description="Random seed of the split.")

    @model_validator(mode="after")
    def _check_training_share(self) -> Self:
        if self.dev + self.test >= 1:
            raise ValueError("--dev and --test leave no patient to train on; their sum must be less than 1")
        return self


class ReadSettings(FileSettings):
    """Settings that say where an export keeps the note and its metadata."""

    text_field: list[str] = Field(
        default=[],
        description="Column, key or tag that holds the note's text. Repeat the flag to join several, in that order.",
    )
    id_field: str | None = Field(default=None, description="Field that holds the note's id.")
    patient_field: str | None = Field(default=None, description="Field that holds the patient's id.")
    visit_field: str | None = Field(default=None, description="Field that holds the visit's id.")
    department_field: str | None = Field(default=None, description="Field that holds the department.")
    section_field: str | None = Field(default=None, description="Field that holds the section or the type of note.")
    text_unit: Literal["auto", "file", "block", "line"] = Field(
        default="auto", description="What counts as one note in a .txt file. Blocks are separated by blank lines."
    )

    # If true, a small .txt file is read as one note even when it is the only input file.
    keeps_small_files_whole: ClassVar[bool] = False

    def field_of(self, role: str) -> str | None:
        """Return the field that the user named for a role such as `patient_id` or `section`, if any."""
        return getattr(self, f"{role.removesuffix('_id')}_field")

    def named_fields(self) -> list[str]:
        """Return every field that the user named, with the text fields first."""
        metadata_fields = (
            self.id_field,
            self.patient_field,
            self.visit_field,
            self.department_field,
            self.section_field,
        )
        return [*self.text_field, *filter(None, metadata_fields)]


class CorpusSettings(ShardSettings, ReadSettings):
    """Settings of `build_corpus`. The fields are the flags of `bingli corpus`, with underscores.

    Raises:
        ValueError: A field is unknown or has an invalid value.

    Example:
        >>> settings = bingli.CorpusSettings(text_field=["note_text"], exclude=["labels/test.jsonl"], min_chars=10)
    """

    query: str | None = Field(
        default=None, description="Also read notes from a database, with this SQL query or this .sql file."
    )
    # Left out of manifests, because it can hold a password.
    database: str | None = Field(
        default=None,
        exclude=True,
        repr=False,
        description="Database for --query: a SQLAlchemy URL or a SQLite file. You can also set BINGLI_DATABASE.",
    )
    exclude: NotesPaths = Field(
        default=[],
        description="A dev or test set to keep out of the corpus. "
        "Notes that share a patient or a long passage with it are dropped.",
    )
    after: Paths = Field(
        default=[],
        description="An earlier corpus. Keep only what is new since it, and since those that it was built after.",
    )
    without: list[Rule] = Field(
        default=[], description="A cleaning or deduplication rule to turn off. Repeat the flag for several."
    )
    simplify: bool = Field(default=False, description="Convert Traditional Chinese characters to Simplified.")
    min_chars: int = Field(
        default=4, ge=0, description="Drop notes with fewer characters than this. 0 means no minimum."
    )
    similarity: float = Field(
        default=0.8,
        ge=0.5,
        le=1,
        description="Two notes are near duplicates if the Jaccard similarity of their character 5-grams reaches this.",
    )
    template_copies: int = Field(
        default=5, ge=1, description="Keep a repeated sentence in this many notes, and remove it from later ones."
    )
    max_bad_share: float = Field(
        default=0.05, ge=0, le=1, description="Stop if more than this fraction of the records cannot be read."
    )

    # These are fingerprinted with the inputs, so their content is what counts.
    runtime_fields = ShardSettings.runtime_fields | {"exclude", "query", "after"}

    @field_validator("without")
    @classmethod
    def _sort_rules(cls, rules: list[Rule]) -> list[Rule]:
        """Sort the rules, so that listing them in another order gives equal settings."""
        return sorted(set(rules))

    @model_validator(mode="after")
    def _check_database_has_query(self) -> Self:
        if self.database and not self.query:
            raise ValueError("--database needs a --query")
        return self

    def is_enabled(self, rule: str) -> bool:
        """Return whether a rule is on, that is, not listed in `--without`."""
        return rule not in self.without
